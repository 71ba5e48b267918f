"""One runtime's service: its parts, and the snapshot that clients read."""

import math
import secrets
from typing import Any

import numpy as np

from poseloop import Solver, Status
from poseloop_edge.cycle_structs import RECORD
from poseloop_edge.motion.codes import FRAMES, NAMING, Cause, Code, Progress, State
from poseloop_edge.references import References
from poseloop_edge.service import journal
from poseloop_edge.service.arbiter import Arbiter, OffsetArbiter
from poseloop_edge.service.control_link import ControlLink
from poseloop_edge.service.jobs import Job
from poseloop_edge.service.read_back import read_back
from poseloop_edge.service.recording import Recorder
from poseloop_edge.service.saved_file import SavedFile
from poseloop_edge.service.saved_frames import SavedFrames
from poseloop_edge.service.saved_lags import SavedLags
from poseloop_edge.service.saved_names import SavedNames
from poseloop_edge.service.saved_state import SavedState
from poseloop_edge.shared_memory import Shared
from poseloop_edge.site import Site

# The fields of one cycle's record, by name, and what the service adds to them.
Snapshot = dict[str, Any]

_NO_POSE = (math.nan,) * 6


class Service:
    """`saved` is what the runtime started with."""

    def __init__(self, site: Site, solver: Solver, shared: Shared, saved: References) -> None:
        self.site = site
        self.boot_id = 1 + secrets.randbelow(0xFFFFFFFF)
        self.control = ControlLink(site, solver, shared)
        self.arbiter = Arbiter(shared, site.heartbeat_ms, site.watchdog_ms)
        self.offset_arbiter = OffsetArbiter(shared, site.heartbeat_ms, site.watchdog_ms, self.arbiter.stops)
        self.recorder = Recorder(self.control)
        self._saved_state = SavedState(site, saved, shared)
        self._saved_frames = SavedFrames(self.control)
        self.names = SavedNames(self.control)
        # These commands are done once what they changed would survive a power cut.
        self._saved_in: dict[int, SavedState | SavedFile] = {Code.ZERO: self._saved_state}
        self._saved_in |= dict.fromkeys((*FRAMES.values(), Code.USE_FRAMES), self._saved_frames)
        self._saved_in |= dict.fromkeys(NAMING, self.names)
        stops = self.arbiter.stops.restore(site)
        self._files = (self._saved_state, self._saved_frames, self.names, stops, SavedLags(site, shared))
        self._shared = shared

    def jobs(self) -> list[Job[None]]:
        """What must run for as long as the service does."""
        return [
            journal.follow(self._shared.records),
            *(file.keep() for file in self._files),
            self.recorder.run(),
            self.recorder.run_long(),
        ]

    def finish(self) -> Job[None]:
        """Save what is still to be saved, once control has ended and the jobs are closed."""
        for file in self._files:
            yield from file.save()
        yield from self.recorder.finish()

    def snapshot(self, now_ns: int) -> Snapshot:
        """The newest cycle, judged for age."""
        cycle: Snapshot = dict(zip(RECORD.names or (), self._shared.records.latest().item(), strict=True))
        cycle.update(age_ms=max(now_ns - cycle["time_ns"], 0) / 1e6, tolerance=self.control.solver.tolerance)
        if cycle["cycle"] and (cycle["age_ms"] > self.site.max_age_ms or self.control.dead):
            cycle.update(status=Status.STALE, pose=_NO_POSE, in_position=0, culprit=0)
        return cycle

    def add_progress(self, cycle: Snapshot) -> None:
        """Make a snapshot speak of the latest command, which control may not have seen yet."""
        cycle["sequence"] = self.arbiter.sequence
        if not self.arbiter.code:
            _set_progress(cycle, Progress.NONE)
        elif cycle["commands_taken"] < self._shared.orders.written:
            _set_progress(cycle, Progress.ACCEPTED)
        elif self.arbiter.code in self._saved_in and cycle["progress"] == Progress.DONE:
            saved = self._saved_in[self.arbiter.code].outcome()
            if saved is None:
                _set_progress(cycle, Progress.BUSY)
            elif not saved:
                _set_progress(cycle, Progress.ERROR, Cause.NOT_SAVED)
        if self.control.dead:
            cycle.update(state=State.FAULT, fault=Cause.CONTROL_LOST, fault_subject=0, at_rest=1)
            if cycle["progress"] in (Progress.ACCEPTED, Progress.BUSY):
                _set_progress(cycle, Progress.ERROR, Cause.CONTROL_LOST)

    def add_offset(self, cycle: Snapshot) -> None:
        """Make a snapshot speak of the latest change of offset, which control may not have seen yet."""
        arbiter, progress, cause = self.offset_arbiter, None, Cause.NONE
        if not arbiter.code:
            progress = Progress.NONE
        elif cycle["offsets_taken"] < self._shared.offsets.orders.written:
            progress = Progress.ACCEPTED
        if self.control.dead and (progress or cycle["offset_progress"] == Progress.BUSY):
            progress, cause = Progress.ERROR, Cause.CONTROL_LOST
        if progress is not None:
            cycle.update(offset_progress=progress, offset_cause=cause, offset_subject=0, offset_limit=0.0)
        cycle["offset_sequence"] = arbiter.sequence

    def add_refusal(self, cycle: Snapshot) -> None:
        """Add the last command that ended in ERROR, which `progress` may have left behind."""
        cycle["refusals"] = self._shared.refusals.written & 0xFFFF  # first, so that it is never ahead
        last = self._shared.refusals.latest()
        cycle.update(zip((f"refused_{name}" for name in last.dtype.names or ()), last.item(), strict=True))

    def add_details(self, cycle: Snapshot) -> None:
        """After `add_progress`, add the frames, the zeros, a query's answer and the pose in the work frame."""
        details = self._shared.details.latest()
        cycle.update(zip(details.dtype.names or (), details.item(), strict=True))
        cycle.update(work_status=cycle["status"], work_pose=_NO_POSE)
        frames = cycle["frames"] = self.control.frames()
        if not frames:
            cycle["work_status"] = Status.NO_DATA
        elif not math.isnan(cycle["pose"][0]):
            cycle["work_pose"] = frames.to_work(np.subtract(cycle["pose"], cycle["offset"]).tolist())
        if cycle["progress"] != Progress.DONE:
            cycle["answer"] = _NO_POSE * 2

    def add_motion(self, cycle: Snapshot) -> None:
        """After `add_details`, add the commanded pose and the velocities."""
        cycle.update(read_back(self.control, cycle, cycle["frames"]), time_s=cycle["time_ns"] / 1e9)
        cycle.update(measured_status=cycle["work_status"], measured_pose=cycle["work_pose"])
        cycle["stops"] = self._shared.stops.get() & 0xFFFF


def _set_progress(cycle: Snapshot, progress: Progress, cause: Cause = Cause.NONE) -> None:
    cycle.update(progress=progress, cause=cause, subject=0, limit=0.0)
