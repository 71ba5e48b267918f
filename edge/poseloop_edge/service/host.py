"""The service process: its tasks, what they share, and how it ends."""

import asyncio
import logging
import os
import signal
import socket
import ssl
from multiprocessing.process import BaseProcess
from pathlib import Path

import numpy as np

from poseloop import PoseloopError, Solver
from poseloop.bundle import Bundle
from poseloop_edge.control.process import EXIT_SIGNALS
from poseloop_edge.deploy.task import take_deploys
from poseloop_edge.plc.server import Server
from poseloop_edge.recorder.task import record_faults
from poseloop_edge.references import References
from poseloop_edge.service import journal
from poseloop_edge.service.desk import Desk
from poseloop_edge.service.keeper import Keeper
from poseloop_edge.service.view import View
from poseloop_edge.shared_memory import Shared
from poseloop_edge.site import Site

log = logging.getLogger("poseloop")

# Control gives up parking after 10 s. One that is still there after this is hung.
_EXIT_S = 12.0


class Host:
    """One running service. `source` is the bundle or folder that `run` was given."""

    def __init__(self, site: Site, source: Path, solver: Solver, shared: Shared, saved: References) -> None:
        self.site = site
        self.source = source
        self.solver = solver
        self.shared = shared
        self.keeper = Keeper(site, saved, shared)
        self.desk = Desk(site, shared)
        self.record_requested = self.desk.record_wanted
        self.recordings = self.recordings_failed = 0
        self._control_ended = asyncio.Event()

    @property
    def bundle(self) -> Bundle:
        return self.solver.bundle

    @property
    def control_dead(self) -> bool:
        return self._control_ended.is_set()

    def latest(self) -> np.void:
        """The newest cycle's record."""
        return self.shared.records.latest()

    def log(self, text: str) -> None:
        log.info("%s", text)

    def recorded(self, ok: bool) -> None:
        """Count a recording, saved or not, for whoever asked for it."""
        self.recordings += ok
        self.recordings_failed += not ok

    async def swap(self, bundle: Bundle, only_disabled: bool = False) -> bool:
        """Have control take a vetted bundle between two cycles. False if it would not, or has died."""
        solver = Solver(bundle)
        self.shared.handover.offer(bundle.data, only_disabled)
        while (taken := self.shared.handover.verdict()) is None and not self.control_dead:
            await asyncio.sleep(self.site.period_s)
        if taken:
            self.solver = solver
        return bool(taken)

    async def run(self, control: BaseProcess, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        """Serve until an exit signal, and then until control has stopped the motion."""
        loop = asyncio.get_running_loop()
        leaving = asyncio.Event()
        for number in EXIT_SIGNALS:
            loop.add_signal_handler(number, leaving.set)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, EXIT_SIGNALS)
        loop.add_reader(control.sentinel, self._bury, control, leaving)

        jobs = [
            Server(self.site.plc, tls, View(self)).serve(listener),
            journal.follow(self.shared.records),
            self.keeper.keep(),
            record_faults(self),
            take_deploys(self),
        ]
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in jobs]
            await leaving.wait()
            await self._end(control)
            for task in tasks:
                task.cancel()
        await self.keeper.save()
        if control.exitcode:
            raise PoseloopError(f"the control process {_fate(control)}")

    def _bury(self, control: BaseProcess, leaving: asyncio.Event) -> None:
        """Control has ended. If it died, keep serving, so that the PLC can read why."""
        asyncio.get_running_loop().remove_reader(control.sentinel)
        control.join()
        self._control_ended.set()
        if control.exitcode:
            log.error("the control process %s; the pose is stale until a restart", _fate(control))
        else:
            leaving.set()

    async def _end(self, control: BaseProcess) -> None:
        if self.control_dead or control.pid is None:
            return
        log.info("stopping")
        os.kill(control.pid, signal.SIGTERM)
        os.kill(control.pid, signal.SIGCONT)
        asyncio.get_running_loop().call_later(_EXIT_S, control.kill)
        await self._control_ended.wait()


def _fate(control: BaseProcess) -> str:
    code = control.exitcode or 0
    return f"was killed by {signal.Signals(-code).name}" if code < 0 else f"failed with exit status {code}"
