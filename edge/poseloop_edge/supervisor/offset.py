# cython: annotation_typing=False
"""The pose offset: its changes, and the set-points that it makes of the tasks' own."""

import math
from dataclasses import replace

import cython

from poseloop_edge.motion.codes import FIRST_AXIS, Cause, Progress
from poseloop_edge.motion.limits import DRIVE_LAG_S
from poseloop_edge.motion.messages import Command, Refusal, first
from poseloop_edge.supervisor.outputs import ROUND_TRIP, Task
from poseloop_edge.trajectory.hops import Hop
from poseloop_edge.trajectory.offset_ramp import OffsetRamp
from poseloop_edge.trajectory.planner import Planner
from poseloop_edge.trajectory.ramps import Timing, slowest

if not cython.compiled:
    from math import isfinite

    from poseloop_edge.motion.masks import beyond
    from poseloop_edge.supervisor.health import Health
    from poseloop_edge.supervisor.outputs import Outputs
    from poseloop_edge.supervisor.procedures import Procedures
    from poseloop_edge.trajectory.placing import tracked_pose
    from poseloop_edge.trajectory.points import along, point_at

# A limit that is sent back in single precision may exceed itself by this factor.
_ROUNDING = 1 + 1e-6


class Offset:
    """The tasks plan and write `outputs.targets` as if there were no offset. This adds it, in `outputs.shifted`.

    Paths keep back the room and the rates that any allowed offset can need, so it may change during any of them.
    Where there is no pose to add it to, it is `folded` into the targets; it is parted from them again in READY.
    Neither moves anything.
    """

    def __init__(
        self, health: Health, outputs: Outputs, procedures: Procedures, period_s: float, streams: bool
    ) -> None:
        self._health, self._outputs, self._period, self._streams = health, outputs, period_s, streams
        self._procedures = procedures
        self.change: Command | None = None  # until it ends
        self.in_use = False  # it needs `step`
        self.hopping = False  # point-to-point drives are making the change
        self._ramp: OffsetRamp | None = None
        self._hop: Hop | None = None  # the last that has been shifted
        self._hop_from = self._hop_to = outputs.offset
        self._targets: list[float] = []  # those that `_point` and `_plain` belong to
        self._point: list[float] = []
        self._plain: list[float] = []
        self._shift: list[float] = []
        self._was_inside, self._settle_by = False, math.inf

    def fit(self, planner: Planner) -> None:
        self._planner, self._room = planner, self._outputs.limits.offset
        self._whole, self._endless = planner.whole_envelope, planner.whole_envelope.without_ends()
        self._rig, self._tracker = planner.solver.rig, planner.solver.tracker()
        self._outputs.fold()
        self._targets = []

    def moving(self) -> bool:
        return self._ramp is not None

    def removed(self) -> tuple[list[float], list[float]] | None:
        """This period's readings and pose, as the tasks would find them with no offset."""
        inputs, shift, offset = self._health.inputs, self._shift, self._outputs.offset
        if not shift:
            return None
        return along(inputs.q, shift, -1.0), along(inputs.pose, offset, -1.0)

    def offer(self, command: Command, refusal: Cause | None) -> None:
        """Start a change, in place of any under way. Raises Refusal, with the phase's `refusal` if it has one."""
        inputs, outputs, room = self._health.inputs, self._outputs, self._room
        if room is None:
            raise Refusal(Cause.OFFSET_NOT_ALLOWED)
        for axis, (amount, largest) in enumerate(zip(command.values, room.largest, strict=True)):
            if not abs(amount) <= largest * _ROUNDING:
                cause = Cause.OFFSET_TOO_LARGE if math.isfinite(amount) else Cause.BAD_PARAMETER
                raise Refusal(cause, FIRST_AXIS + axis, largest)
        if refusal or inputs.stop or not inputs.offset_alive:
            raise Refusal(Cause.STOP_HELD if inputs.stop else refusal or Cause.NO_HEARTBEAT)
        if halted := self._health.all & ~outputs.running:
            raise Refusal(Cause.LEFT_HALTED, first(halted))
        self._targets = []
        if not self._locate(outputs.targets):
            raise Refusal(Cause.NO_POSE)
        self._planner.require_room(self._point)
        if self._streams:
            ramp = self._ramp or OffsetRamp(room, outputs.offset, self._period)
            ramp.aim(command.values)
            self._ramp = ramp
        if outputs.shifted is None:  # so the offset is 0, and what is sent is the targets
            outputs.shifted = outputs.targets
            self._hop, self._was_inside = outputs.hop, False
        self.end(Progress.ABORTED, Refusal(Cause.SUPERSEDED), brake=False)
        self.change, self.in_use, self._settle_by, command.progress = command, True, math.inf, Progress.BUSY

    def end(self, progress: Progress, reason: Refusal | None, brake: bool = True) -> None:
        """End any change. The offset slows to rest, and stays as far as it has got."""
        if self.change:
            self.change.end(progress, reason)
            self.change = None
            if brake and self._ramp:
                ramp, self._ramp = self._ramp, None  # if even that cannot be planned, it stops dead
                ramp.aim(None)
                self._ramp = ramp

    def step(self, ready: bool) -> None:
        """After the tasks have had their turn. Raises Refusal for a fault."""
        outputs = self._outputs
        if outputs.shifted is None:
            self._ramp, self._shift, outputs.trailing = None, [], None
            if not (ready and self._part()):
                return None
        if self._hop and outputs.hop is self._hop:
            return self._follow_hop(self._hop)
        offset, ramp = self._hop_to if self.hopping and outputs.hop else outputs.offset, self._ramp
        if ramp:
            offset = outputs.offset = ramp.advance()
            self._ramp = None if ramp.finished else ramp
        before = self._shift
        if ramp or outputs.hop or outputs.targets is not self._targets:
            self._add(offset)
        outputs.trailing = self._trailing(before) if ramp and before else None
        if ramp or outputs.hop:
            return None
        if self.change and self._streams:
            self._settle(ready)
        elif ready and not (self.change or any(offset)):
            outputs.fold()
            self.in_use, self._shift = False, []
        return None

    def hop(self) -> Task:
        """The change that is waiting, as a run of point-to-point drives that are at rest.

        Take its first step at once: that only sets `hopping`.
        """
        outputs, command = self._outputs, self.change
        assert command and self._room
        self._hop_to, self.hopping = list(command.values), True
        change = [new - old for new, old in zip(self._hop_to, outputs.offset, strict=True)]
        needs = (slowest(change, [rate or 1.0 for rate in rates]) for rates in self._room.rates)
        self._hop_timing = Timing(*(max(need, self._period**order) for order, need in enumerate(needs, 1)))
        try:
            yield
            hop = Hop.between(outputs.targets, outputs.targets, self._hop_timing)
            yield from outputs.run(hop)
            outputs.offset = self._hop_to
            if command is self.change:
                self.end(Progress.DONE, None)
        finally:
            self.hopping = False

    def _locate(self, targets: list[float]) -> bool:
        """Find the base pose of these set-points. Returns whether they have one."""
        pose = tracked_pose(self._tracker, targets) or self._planner.solver.solve(targets).pose.tolist()
        for value in pose:
            if not isfinite(value):
                return False
        self._point = point_at(self._rig, pose, targets)
        self._plain = self._endless.place(self._point)
        return True

    def _part(self) -> bool:
        """The targets hold the offset already. Take it out of them, and leave what is sent as it is."""
        outputs, sent = self._outputs, self._outputs.targets
        if not self._locate(sent):
            return False
        without = self._endless.place(along(self._point, outputs.offset, -1.0))
        self._shift = along(self._plain, without, -1.0)
        outputs.shifted, self._procedures.commanded = sent, None
        outputs.targets = along(sent, self._shift, -1.0)
        self._was_inside = False
        return True

    def _add(self, offset: list[float]) -> None:
        outputs = self._outputs
        targets, before, fault = outputs.targets, outputs.sent(), None
        if targets is self._targets or self._locate(targets):
            point = along(self._point, offset, 1.0)
            try:
                placed, self._was_inside = self._whole.require(point), True
            except Refusal as refusal:
                # The room that paths leave should have made this impossible, unless it began outside.
                fault = (
                    Refusal(Cause.OFFSET_OUTSIDE, refusal.subject, refusal.limit)
                    if self._was_inside
                    else None
                )
                placed, self._was_inside = self._endless.place(point), False
            self._shift = along(placed, self._plain, -1.0)
        self._targets, outputs.shifted = targets, along(targets, self._shift, 1.0)
        if outputs.hop:
            self._hop_from, self._hop_to = outputs.offset, offset
            self._hop = outputs.hop = self._shifted_hop(outputs.hop, before, outputs.sent())
        if fault:
            raise fault

    def _trailing(self, before: list[float]) -> list[float]:
        """The in-position windows, widened by as much as a healthy drive trails the offset's motion."""
        windows, shift = self._outputs.limits.in_position, self._shift
        last, periods = self._outputs.trailing or windows, DRIVE_LAG_S / self._period + ROUND_TRIP
        return [
            windows[i] + max(abs(shift[i] - before[i]) * periods, (last[i] - windows[i]) * (1 - 1 / periods))
            for i in range(len(shift))
        ]

    def _shifted_hop(self, hop: Hop, start: list[float], goal: list[float]) -> Hop:
        """It takes as long as was planned, or longer if an actuator's limits need that."""
        timing, limits = self._hop_timing if self.hopping else hop.timing, self._planner.limits.actuators
        change = [b - a for a, b in zip(start, goal, strict=True)]
        seconds = max(timing.seconds, slowest(change, limits.speed))
        seconds2 = max(timing.seconds2, slowest(change, limits.acceleration))
        return replace(Hop.between(start, goal, Timing(seconds, seconds2, 0.0)), point=hop.point)

    def _follow_hop(self, hop: Hop) -> None:
        """The offset is as far along its change as the actuators are along theirs."""
        if self.hopping:
            share = hop.share_done(self._health.q, self._outputs.limits.in_position)
            pairs = zip(self._hop_from, self._hop_to, strict=True)
            self._outputs.offset = [old + share * (new - old) for old, new in pairs]

    def _settle(self, ready: bool) -> None:
        """The last set-point has been given. In a motion, that motion sees to the arrival."""
        health, outputs, now = self._health, self._outputs, self._health.inputs.now
        outside = beyond(health.q, outputs.sent(), outputs.limits.in_position) | health.inputs.taking_up
        if not (ready and outside):
            return self.end(Progress.DONE, None)
        self._settle_by = min(self._settle_by, now + outputs.limits.given.settle_timeout_ms / 1000)
        if now > self._settle_by:
            raise Refusal(Cause.NOT_SETTLED, first(outside), outputs.limits.in_position[first(outside) - 1])
