"""The half of a client that only reads."""

import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Self

import numpy as np

from poseloop import PoseloopError, Status
from poseloop.files import StrPath
from poseloop.parts import AXES
from poseloop_edge.motion.codes import Cause, Progress, State, explain
from poseloop_edge.plc.connection import RuntimeConnection, Transport
from poseloop_edge.plc.layout import Block
from poseloop_edge.plc.register_map import ACTUATORS, DETAIL, MOTION, POSE, SETUP, STATE
from poseloop_edge.site import Site

_ENUMS = {
    **dict.fromkeys(("status", "work_status", "measured_status"), Status),
    **dict.fromkeys(("progress", "offset_progress"), Progress),
    **dict.fromkeys(("cause", "fault", "notice", "refused_cause", "offset_cause"), Cause),
    "state": State,
}

# A wait is given up once the cycle counter has stood still for this long, plus two periods.
_STALL_S = 3.0


class Reading(SimpleNamespace):
    """Input registers as attributes, under the names of docs/registers.md."""

    @property
    def ok(self) -> bool:
        return bool(self.status == Status.OK)

    def describe_state(self) -> str:
        """The state in words, with its fault or notice."""
        lines = [f"{self.state.name}: {self.state.meaning}"]
        causes = ((self.fault, self.fault_subject), (self.notice, self.notice_subject))
        return "\n".join(lines + [explain(cause, subject) for cause, subject in causes if cause])


class Reader:
    """One connection to a runtime, for one thread."""

    def __init__(self, site: Site, transport: Transport | None = None) -> None:
        self.site = site
        self.connection = RuntimeConnection(site, transport)
        self._poll_s = min(max(1.5 * site.period_s, 0.005), site.heartbeat_ms / 2500)

    @classmethod
    def open(cls, site: StrPath) -> Self:
        return cls(Site.load(site))

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read(self) -> Reading:
        """`read_state`, and then `work_pose`, which takes a second request and may be of the next cycle."""
        return self._with_work_pose(self.read_state())

    def read_state(self) -> Reading:
        """The pose and the state, all from one cycle."""
        return self.read_blocks(POSE, STATE)

    def read_pose(self) -> Reading:
        """The pose registers alone, which a board serves too."""
        return self.read_blocks(POSE)

    def read_details(self) -> Reading:
        """The pose in the work frame, the set-points and each drive's state, all from one cycle."""
        return self.read_blocks(DETAIL)

    def read_motion(self) -> Reading:
        """The time, the measured and commanded work poses and the velocities, all from one cycle."""
        return self.read_blocks(MOTION)

    def read_setup(self) -> Reading:
        """The pivot, the frames and the zeros."""
        return self.read_blocks(SETUP)

    def read_axis_names(self) -> list[str]:
        """For a table of work poses. Plain x y z always mean the base frame, as `status` prints them."""
        setup = self.read_setup()
        prefix = "work_" if np.any([*setup.pivot, *setup.work, *setup.tool]) else ""
        return [prefix + axis for axis in AXES]

    def wait_until(self, condition: Callable[[Reading], object], timeout_s: float = 30.0) -> Reading:
        """The first reading that meets the condition."""
        give_up = time.monotonic() + timeout_s
        while not condition(reading := self.read()):
            if time.monotonic() > give_up:
                raise PoseloopError(
                    f"still waiting after {timeout_s:g} s; the pose is {reading.status.name}, "
                    f"the state {reading.state.name} and the fault {reading.fault.name}"
                )
            time.sleep(self._poll_s)
        return reading

    def follow(
        self,
        done: Callable[[Reading], object],
        each_time: Callable[[], None] = lambda: None,
        busy: Callable[[], bool] = lambda: False,
    ) -> Reading:
        """Read until `done`, for as long as the cycle counter advances. It pauses between reads unless `busy`."""
        cycle, give_up = None, 0.0
        while not done(reading := self.read_state()):
            if reading.cycle != cycle:
                cycle, give_up = reading.cycle, time.monotonic() + _STALL_S + 2 * self.site.period_s
            elif time.monotonic() > give_up:
                raise PoseloopError("the runtime's control loop is not running; its log says why")
            each_time()
            if not busy():
                time.sleep(self._poll_s)
        return self._with_work_pose(reading)

    def _with_work_pose(self, reading: Reading) -> Reading:
        """It is NaN unless its status is the reading's, so that `ok` speaks for both poses."""
        details = self.read_details()
        agrees = details.work_status == reading.status
        reading.work_pose = details.work_pose if agrees else np.full(6, np.nan)
        return reading

    def read_blocks(self, *blocks: Block) -> Reading:
        """Neighbouring blocks of the register map, in one request."""
        values = self.connection.read(*blocks)
        for field in (field for block in blocks for field in block.fields):
            if field.name in _ENUMS:
                values[field.name] = _ENUMS[field.name](values[field.name])
            elif field.parts:
                count = len(self.site.drives) if field.parts is ACTUATORS else field.count
                values[field.name] = np.array(values[field.name][:count])
        return Reading(**values)
