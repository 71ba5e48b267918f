"""The service's task that saves a recording after a fault, or on request."""

import asyncio
import time
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from poseloop import Status
from poseloop.bundle import Bundle
from poseloop_edge.motion.codes import Cause, State
from poseloop_edge.plc.pose_map import bundle_id
from poseloop_edge.recorder import shelf
from poseloop_edge.recorder.settings import FOLDER

if TYPE_CHECKING:
    from poseloop_edge.service.host import Host

_LENGTH_NS = 30_000_000_000
_POLL_S = 0.1

# Lets the stop that follows a fault into the recording too.
_AFTER_FAULT_S = 1.0


async def record_faults(host: "Host") -> None:
    """Run until cancelled. A fault not yet saved by then is saved first."""
    recorder = _Recorder(host)
    try:
        while True:
            await asyncio.sleep(_POLL_S)
            recorder.watch()
            if host.record_requested.is_set():
                host.record_requested.clear()
                host.recorded(await recorder.save("request"))
            elif recorder.fault and time.monotonic() > recorder.due:
                await recorder.save_fault()
    finally:
        recorder.watch()
        await recorder.save_fault()


class _Recorder:
    def __init__(self, host: "Host") -> None:
        self._host, self._seen, self._latched = host, 0, 0
        self._bundles: dict[int, Bundle] = {}
        self._bad_poses, self._quiet_until = -1, 0.0  # -1 until there has been a good pose to lose
        self.fault, self.due = "", 0.0  # the first one that is still to be saved, and when

    def watch(self) -> None:
        """Look at every new cycle, so that a fault which is reset at once is still seen."""
        host, ring = self._host, self._host.shared.records
        self._bundles[bundle_id(host.bundle.checksum)] = host.bundle
        if len(self._bundles) > 8:
            del self._bundles[next(iter(self._bundles))]
        stop = ring.written
        cycles, self._seen = ring.read(self._seen, stop), stop
        latched, lost = self._new_fault(cycles), self._lost_pose(cycles)
        if (latched or lost) and not self.fault and host.site.recorder.on_fault:
            self.fault, self.due = (latched or lost).lower(), time.monotonic() + _AFTER_FAULT_S

    def _new_fault(self, cycles: NDArray[np.void]) -> str:
        faults = [self._latched, *cycles["fault"].tolist()]
        if self._host.control_dead and Cause.SHUTDOWN not in faults:
            faults.append(Cause.CONTROL_LOST)
        self._latched = faults[-1]
        new = (now for before, now in pairwise(faults) if now != before)
        return next((Cause(fault).name for fault in new if fault not in (Cause.NONE, Cause.SHUTDOWN)), "")

    def _lost_pose(self, cycles: NDArray[np.void]) -> str:
        """With the drives not enabled nothing latches, so a pose that stays bad stands for a fault."""
        lost = ""
        for status, state in zip(cycles["status"].tolist(), cycles["state"].tolist(), strict=True):
            if status == Status.OK:
                self._bad_poses = 0
            elif self._bad_poses >= 0:
                self._bad_poses += 1
                unlatched = state in (State.READ_ONLY, State.DISABLED)
                # A chattering cable gets one recording for each 30 s, and so cannot push out all the others.
                if (
                    self._bad_poses == self._host.site.missed_cycles
                    and unlatched
                    and time.monotonic() > self._quiet_until
                ):
                    lost, self._quiet_until = Status(status).name, time.monotonic() + _LENGTH_NS / 1e9
        return lost

    async def save_fault(self) -> None:
        if self.fault:
            await self.save(self.fault)
            self.fault = ""

    async def save(self, reason: str) -> bool:
        """Write in short slices, between which the PLC is served."""
        from poseloop_edge.recorder import format  # mcap would slow the start

        host, site = self._host, self._host.site
        cycles = host.shared.records.read(0, host.shared.records.written)
        cycles = cycles[np.searchsorted(cycles["time_ns"], cycles["time_ns"].max(initial=0) - _LENGTH_NS) :]
        live = dict.fromkeys(cycles["bundle_id"].tolist())
        bundles = [self._bundles[number] for number in live if number in self._bundles] or [host.bundle]
        facts = {"rig": site.rig, "reason": reason, "period_ms": str(site.period_ms)}
        folder = site.state_dir / FOLDER
        try:
            with shelf.draft(folder) as file:
                for _ in format.write(file, cycles, bundles, facts, time.time_ns() - time.monotonic_ns()):
                    await asyncio.sleep(0)
                path = await asyncio.to_thread(
                    shelf.shelve, file, folder, reason, site.recorder.max_megabytes * 1e6
                )
        except OSError as error:
            host.log(f"could not save a recording in {folder}: {error.strerror}")
            return False
        host.log(f"saved {path}")
        return True
