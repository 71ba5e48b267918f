"""The service process: the PLC's server and the service's jobs under asyncio, and how it ends."""

import asyncio
import logging
import os
import signal
import socket
import ssl
import time
from contextlib import closing
from multiprocessing.process import BaseProcess
from pathlib import Path

from poseloop import PoseloopError
from poseloop_edge.control.signals import EXIT_SIGNALS
from poseloop_edge.deploy.task import take_deploys
from poseloop_edge.plc.server import PlcServer
from poseloop_edge.service.core import Service
from poseloop_edge.service.jobs import Job, attempt, resume

log = logging.getLogger("poseloop")

# Control gives up parking after 10 s. One that is still there after this is hung.
_EXIT_S = 12.0


async def serve(
    service: Service, source: Path, control: BaseProcess, listener: socket.socket, tls: ssl.SSLContext | None
) -> None:
    """Serve until an exit signal, and then until control has stopped the motion.

    `source` is the bundle or folder that `run` was given.
    """
    loop = asyncio.get_running_loop()
    leaving, control_ended = asyncio.Event(), asyncio.Event()

    def note_control_ended() -> None:
        """If it died, keep serving, so that the PLC can read why."""
        loop.remove_reader(control.sentinel)
        control.join()
        service.control.dead, service.control.crashed = True, bool(control.exitcode)
        control_ended.set()
        if control.exitcode:
            log.error("the control process %s; the pose is stale until a restart", _fate(control))
        else:
            leaving.set()

    for number in EXIT_SIGNALS:
        loop.add_signal_handler(number, leaving.set)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, EXIT_SIGNALS)
    loop.add_reader(control.sentinel, note_control_ended)

    jobs = [*service.jobs(), take_deploys(service.control, source)]
    async with asyncio.TaskGroup() as group:
        tasks = [
            group.create_task(work) for work in (PlcServer(service, tls).serve(listener), *map(run_job, jobs))
        ]
        await leaving.wait()
        if not control_ended.is_set() and control.pid is not None:
            log.info("stopping")
            os.kill(control.pid, signal.SIGTERM)
            os.kill(control.pid, signal.SIGCONT)
            loop.call_later(_EXIT_S, control.kill)
            await control_ended.wait()
        for task in tasks:
            task.cancel()
    await run_job(service.finish())
    if control.exitcode:
        raise PoseloopError(f"the control process {_fate(control)}")


async def run_job(job: Job[None]) -> None:
    outcome: object = None
    with closing(job):
        while (step := resume(job, outcome)) is not None:
            if callable(step):
                work = asyncio.create_task(asyncio.to_thread(attempt, step))
                try:
                    outcome = await asyncio.shield(work)
                except asyncio.CancelledError:
                    # The thread goes on. Unknown to its job, an old save could replace the last one.
                    resume(job, await work)
                    raise
            else:
                await asyncio.sleep(step)
                outcome = time.monotonic_ns()


def _fate(control: BaseProcess) -> str:
    code = control.exitcode or 0
    return f"was killed by {signal.Signals(-code).name}" if code < 0 else f"failed with exit status {code}"
