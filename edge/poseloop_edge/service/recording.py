"""Saves a recording after a fault, or on request."""

import logging
import math
import time
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from poseloop import Status
from poseloop.bundle import Bundle
from poseloop_edge.motion.codes import Cause, State
from poseloop_edge.recorder import folder
from poseloop_edge.service.control_link import ControlLink
from poseloop_edge.service.jobs import Job, resume

log = logging.getLogger("poseloop")

_LENGTH_NS = 30_000_000_000
_POLL_S = 0.1
_UNLATCHED = State.READ_ONLY, State.DISABLED

# Lets the stop that follows a fault into the recording too.
_AFTER_FAULT_NS = 1_000_000_000


class Recorder:
    """Set `requested` for a recording now. Every recording is counted in `saved` or in `failed`."""

    def __init__(self, control: ControlLink) -> None:
        self._control, self._site, self._records = control, control.site, control.shared.records
        self._seen = self._latched = 0
        self._bundles: dict[int, Bundle] = {}
        self._bad_poses, self._quiet_until_ns = -1, 0  # -1 until there has been a good pose to lose
        self._fault, self._due_ns = "", 0  # the first one that is still to be saved, and when
        self.requested = False
        self.saved = self.failed = 0
        self.answered = 0  # requests, saved or not
        self.recording = False  # a long one is under way
        self._long_s, self._long_began_ns, self._long_next = 0.0, 0, 0
        self._long: Job[None] | None = None

    def record_for(self, seconds: float) -> None:
        """Start a long recording, or give the one under way another length. Anything but a length ends it."""
        self._long_s = seconds if seconds > 0 else 0.0
        if self._long_s and not self.recording:
            self._long_next = self._records.written
            self._long_began_ns = int(self._records.latest()["time_ns"])
            self.recording = True

    def run_long(self) -> Job[None]:
        """It goes on beside `run`, so that a fault still gets its own file."""
        while True:
            yield _POLL_S
            if self.recording:
                self._long = self._save("request", long=True)
                yield from self._go_on_with_long()

    def _go_on_with_long(self) -> Job[None]:
        """Unlike `yield from`, this leaves the recording open when it is closed, for `finish`."""
        outcome: object = None
        while self._long and (step := resume(self._long, outcome)) is not None:
            try:
                outcome = yield step
            except Exception as error:
                outcome = error
        self._long, self.recording = None, False

    def run(self) -> Job[None]:
        while True:
            now_ns = yield _POLL_S
            self._watch(now_ns)
            if self.requested:
                self.requested = False
                yield from self._save("request")
                self.answered += 1
            elif self._fault and now_ns > self._due_ns:
                yield from self._save(self._fault)
                self._fault = ""

    def finish(self) -> Job[None]:
        """Save a fault that `run` has not got to, and a long recording as far as it has got."""
        self._long_s = 0.0
        yield from self._go_on_with_long()
        self._watch((yield 0))
        if self._fault:
            yield from self._save(self._fault)

    def _watch(self, now_ns: int) -> None:
        """Look at every new cycle, so that a fault which is reset at once is still seen."""
        bundle = self._control.solver.bundle
        self._bundles[bundle.id] = bundle
        if len(self._bundles) > 8:
            del self._bundles[next(iter(self._bundles))]
        stop = self._records.written
        cycles, self._seen = self._records.read(self._seen, stop), stop
        latched, lost = self._new_fault(cycles), self._lost_pose(cycles, now_ns)
        if (latched or lost) and not self._fault and self._site.recorder.on_fault:
            self._fault, self._due_ns = (latched or lost).lower(), now_ns + _AFTER_FAULT_NS

    def _new_fault(self, cycles: NDArray[np.void]) -> str:
        faults = [self._latched, *cycles["fault"].tolist()]
        if self._control.crashed:
            faults.append(Cause.CONTROL_LOST)
        self._latched = faults[-1]
        new = (now for before, now in pairwise(faults) if now != before)
        return next((Cause(fault).name for fault in new if fault not in (Cause.NONE, Cause.SHUTDOWN)), "")

    def _lost_pose(self, cycles: NDArray[np.void], now_ns: int) -> str:
        """With the drives not enabled nothing latches, so a pose that stays bad stands for a fault."""
        lost = ""
        for status, state in zip(cycles["status"].tolist(), cycles["state"].tolist(), strict=True):
            if status == Status.OK:
                self._bad_poses = 0
            elif self._bad_poses >= 0:
                self._bad_poses += 1
                at_fault = self._bad_poses == self._site.missed_cycles and state in _UNLATCHED
                # A chattering cable gets one recording for each 30 s, and so cannot push out all the others.
                if at_fault and now_ns > self._quiet_until_ns:
                    lost, self._quiet_until_ns = Status(status).name, now_ns + _LENGTH_NS
        return lost

    def _save(self, reason: str, long: bool = False) -> Job[None]:
        """Write in short slices, between which the PLC is served."""
        from poseloop_edge.recorder import format  # mcap would slow the start

        site, bundles = self._site, dict[int, Bundle]()
        facts = {"rig": site.rig, "reason": reason, "period_ms": str(site.period_ms)}
        cycles = self._cycles_due() if long else self._recent_cycles()
        epoch_ns = time.time_ns() - time.monotonic_ns()
        try:
            with folder.draft(site.recordings_dir, "long" if long else "recording") as file:
                writer = format.RecordingWriter(file, self._records.dtype, facts, epoch_ns)
                while True:
                    for _ in writer.add(cycles):
                        yield 0
                    live = dict.fromkeys(cycles["bundle_id"].tolist())
                    bundles |= {number: self._bundles[number] for number in live if number in self._bundles}
                    if not (long and self._long_s):
                        break
                    yield _POLL_S
                    cycles = self._cycles_due()
                writer.finish([*bundles.values()] or [self._control.solver.bundle])
                max_bytes = site.recorder.max_megabytes * 1e6
                path = yield lambda: folder.keep(file, site.recordings_dir, reason, max_bytes)
        except OSError as error:
            log.info("could not save a recording in %s: %s", site.recordings_dir, error.strerror)
            self.failed += 1
        else:
            log.info("saved %s", path)
            self.saved += 1

    def _recent_cycles(self) -> NDArray[np.void]:
        cycles = self._records.read(0, self._records.written)
        return cycles[np.searchsorted(cycles["time_ns"], cycles["time_ns"].max(initial=0) - _LENGTH_NS) :]

    def _cycles_due(self) -> NDArray[np.void]:
        """The long recording's next cycles. With its last, its length becomes 0."""
        stop = self._records.written
        cycles, self._long_next = self._records.read(self._long_next, stop), stop
        within = cycles["time_ns"] - self._long_began_ns <= (self._long_s or math.inf) * 1e9
        if self._control.dead or not within.all():
            self._long_s = 0.0
        due: NDArray[np.void] = cycles[within]
        return due
