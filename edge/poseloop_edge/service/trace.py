"""The cycles of timed trajectories, in the work frame, for one client to read in order."""

import math
from typing import NamedTuple

import numpy as np

from poseloop import Status
from poseloop_edge.motion.messages import Vector
from poseloop_edge.service.control_link import ControlLink
from poseloop_edge.trajectory.frames import unwrapped

_SEARCHED = 32  # records at a time


class TracedCycle(NamedTuple):
    """With no arguments, the lack of one."""

    time_us: int = 0
    table_time: float = math.nan
    requested: Vector = (math.nan,) * 6
    error: Vector = (math.nan,) * 6


class Trace:
    def __init__(self, control: ControlLink) -> None:
        self._control, self._records = control, control.shared.records
        self.skip_to_now()

    def skip_to_now(self) -> None:
        self._next = self._records.written

    def take(self, count: int) -> list[TracedCycle]:
        """The oldest that have not been taken. Those that are more than the recorder's 30 s old are lost."""
        samples: list[TracedCycle] = []
        written = self._records.written
        self._next = max(self._next, written - self._records.capacity)
        while self._next < written and len(samples) < count:
            end = min(self._next + _SEARCHED, written)
            cycles, self._next = self._records.read(self._next, end), end
            for index in np.flatnonzero(~np.isnan(cycles["table_time"])).tolist():
                if len(samples) == count:
                    self._next = end - len(cycles) + index
                    break
                samples.append(self._sample(cycles[index]))
        return samples + [TracedCycle()] * (count - len(samples))

    def _sample(self, cycle: np.void) -> TracedCycle:
        frames, error = self._control.frames(), TracedCycle().error
        if not frames:
            return TracedCycle()
        requested = frames.to_work(cycle["requested"].tolist())
        if cycle["status"] == Status.OK:
            pose = unwrapped(frames.to_work((cycle["pose"] - cycle["offset"]).tolist()), requested)
            error = [a - b for a, b in zip(pose, requested, strict=True)]
        return TracedCycle(
            int(cycle["time_ns"]) // 1000 & 0xFFFFFFFF, float(cycle["table_time"]), requested, error
        )
