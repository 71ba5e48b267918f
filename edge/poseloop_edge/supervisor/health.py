# cython: annotation_typing=False
"""What the readings say, period by period: where the actuators are, and what is wrong."""

import math

from poseloop import Status
from poseloop_edge.motion.codes import Cause
from poseloop_edge.motion.messages import Refusal, first
from poseloop_edge.portable.drive_codes import CHANGED, FORGOTTEN, FROZEN, JUMPED, STUCK

_OK = int(Status.OK)
_NO_DATA = int(Status.NO_DATA)
_ALL_WELL = Cause.NONE, 0

# Those that only a new reference ends come first.
_DOUBTS = {
    CHANGED: Cause.CHANGED_UNSEEN,
    JUMPED: Cause.IMPLAUSIBLE,
    FORGOTTEN: Cause.STATE_LOST,
    STUCK | FROZEN: Cause.NOT_FOLLOWED,
}


def _why_suspect(doubts: int) -> Cause:
    for bits, cause in _DOUBTS.items():
        if doubts & bits:
            return cause
    return Cause.IMPLAUSIBLE


class Inputs:
    """One period's readings, in an object that is filled anew each time. In a mask, bit i is actuator i + 1."""

    def __init__(self) -> None:
        self.now = 0.0  # monotonic seconds
        self.due = self.sampled = 0.0  # likewise: when the period was to start, and when the drives were read
        self.q: list[float] = []  # a new list each period; only the fresh entries are read
        self.pose: list[float] = []  # likewise, in the base frame; NaN if there is none
        self.status = _NO_DATA
        self.fresh = 0  # answered well in this period
        self.enabled = 0  # has torque
        self.armed = 0  # has taken the RUN demand, and follows targets
        self.faulted = 0
        self.homed = 0
        self.suspect = 0  # its count is in doubt
        self.stuck = 0  # only because it did not follow
        self.doubts = 0  # why, for the first of those: see drive_codes
        self.taking_up = 0  # its motor is still crossing the backlash
        self.unsided = 0  # its load may be anywhere in the backlash
        self.left_halted = 0  # it may be jammed or its register frozen, so no target is safe
        self.unready = 0  # it has not taken its part of a point-to-point move, so none has started
        self.without_offset: tuple[list[float], list[float]] | None = None  # q and pose, if there is one
        self.offset_alive = False  # the heartbeat of whoever changes the pose offset is changing
        self.alive = False  # the commander's heartbeat is changing
        self.stop = False
        self.hold = False  # hold-to-run


class Health:
    """Rides out late replies: the last good readings stand until `missed_cycles` in a row are missing."""

    def __init__(self, count: int, missed_cycles: int) -> None:
        self.all = (1 << count) - 1
        self._patience = missed_cycles
        self._missed = [missed_cycles] * count
        self._gaps = self._bad_poses = missed_cycles
        self.inputs = Inputs()
        self.q: list[float] = [math.nan] * count  # each actuator's last fresh reading
        self.lost = self.all
        self.referenced = 0
        self.complete = False  # every drive answered in this period, and the readings were solved
        self.status = _NO_DATA  # of the last complete period
        self.pose: list[float] = []

    def update(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self.referenced = inputs.homed & ~inputs.suspect
        self._bad_poses = 0 if inputs.status == _OK else self._bad_poses + 1
        self.complete = inputs.fresh == self.all and inputs.status != _NO_DATA
        if self.complete:
            self.q, self.pose, self.status = inputs.q, inputs.pose, inputs.status
            if self._gaps:
                self._gaps, self.lost, self._missed = 0, 0, [0] * len(self._missed)
            return
        self._gaps += 1
        fresh = [inputs.fresh >> i & 1 for i in range(len(self._missed))]
        self.q = [inputs.q[i] if new else self.q[i] for i, new in enumerate(fresh)]
        self._missed = [0 if new else self._missed[i] + 1 for i, new in enumerate(fresh)]
        self.lost = sum([1 << i for i, missed in enumerate(self._missed) if missed >= self._patience])
        if self._gaps >= self._patience:
            self.status = inputs.status

    def rezero(self, index: int, value: float) -> None:
        """One reading has been redefined, so the pose that went with it is void."""
        self.q = [value if i == index else q for i, q in enumerate(self.q)]
        self.status = _NO_DATA

    def require_drives(self, *, unfaulted: bool = True) -> None:
        if self.lost:
            raise Refusal(Cause.DRIVE_LOST, first(self.lost))
        if unfaulted and self.inputs.faulted:
            raise Refusal(Cause.DRIVE_FAULT, first(self.inputs.faulted))

    def require_none_halted(self, mask: int) -> None:
        if halted := mask & self.inputs.left_halted:
            raise Refusal(Cause.LEFT_HALTED, first(halted))

    def excuse_pose(self) -> None:
        """This period's pose is not good, for a reason that is no fault."""
        self._bad_poses = 0

    def pose_trouble(self) -> Refusal | None:
        """Why the pose has been bad for `missed_cycles` in a row, if it has."""
        # After a gap, a slow bus needs one more period before it can align the readings in time.
        if self._bad_poses < self._patience + (self.inputs.status == _NO_DATA):
            return None
        if self.complete:
            return Refusal(Cause.BAD_POSE)
        return Refusal(Cause.DRIVE_LOST, first(self.all & ~self.inputs.fresh))

    def recovery_reason(self, strokes: list[list[float]]) -> tuple[Cause, int]:
        """Why only recovery motion is allowed, and the actuator to look at. NONE if all is well."""
        inputs = self.inputs
        if self.lost:
            return Cause.DRIVE_LOST, first(self.lost)
        if inputs.faulted:
            return Cause.DRIVE_FAULT, first(inputs.faulted)
        if inputs.suspect:
            cause, number = _why_suspect(inputs.doubts), first(inputs.suspect)
            a_jog_will_not_do = cause == Cause.NOT_FOLLOWED and not inputs.homed >> number - 1 & 1
            return Cause.NOT_HOMED if a_jog_will_not_do else cause, number
        if self.referenced != self.all:
            return Cause.NOT_HOMED, first(self.all & ~inputs.homed)
        if self.status == _OK:
            return _ALL_WELL
        if self.status == Status.ASTRAY:
            return Cause.ASTRAY, 0
        outside = [i + 1 for i, (low, high) in enumerate(strokes) if not low <= self.q[i] <= high]
        return Cause.OUTSIDE_WORKSPACE, outside[0] if outside else 0
