# cython: annotation_typing=False
"""The tasks: all that takes the drives more than one period. None of them knows the phase, or changes it."""

import math
from itertools import chain

import cython

from poseloop_edge.motion.codes import Cause, Demand, Progress
from poseloop_edge.motion.messages import Command, Refusal, first
from poseloop_edge.supervisor.homing import GroupHoming
from poseloop_edge.supervisor.outputs import ROUND_TRIP, Task
from poseloop_edge.trajectory.coupling import Group
from poseloop_edge.trajectory.moves import Motion
from poseloop_edge.trajectory.paths import Check, spread
from poseloop_edge.trajectory.planner import Plan
from poseloop_edge.trajectory.stream import Stream

if not cython.compiled:
    from poseloop_edge.motion.masks import beyond
    from poseloop_edge.supervisor.health import Health
    from poseloop_edge.supervisor.outputs import Outputs

# A drive may pause between the stages of its homing, or show the homed bit of its last one for a moment.
_HOMED_STILL_S = 0.3


class Procedures:
    """The tasks, and what each leaves behind for the next."""

    def __init__(self, health: Health, outputs: Outputs, period_s: float) -> None:
        self._health, self._period = health, period_s
        self.outputs = outputs
        self.motion: Motion | None = None  # gives the set-points, and is the one to stop
        self.commanded: list[float] | None = None  # the point of the held set-points, if known
        self.sequence, self.arrived = 0, False  # the last motion's command, and whether it got there
        self.new_zero: tuple[int, float] | None = None
        self.referenced = 0
        self.stream_stopped, self._stream_deadline = False, -math.inf

    def take_hold(self) -> Task:
        health, outputs = self._health, self.outputs
        self.commanded, self.arrived, before = None, False, health.q
        yield from outputs.engage()
        if moving := beyond(health.q, before, outputs.limits.in_position) & outputs.running:
            # It may be braking from an earlier run's motion, and the next must start from rest.
            outputs.demand(moving, Demand.HALT)
            yield from outputs.stand_still()
            yield from outputs.engage()
        self.require_torque()

    def require_torque(self) -> None:
        """A PLC may open the brakes once an enable is done, so none is while a drive is left without torque."""
        self._health.require_none_halted(~self.outputs.powered)

    def switch_off(self) -> Task:
        health, outputs = self._health, self.outputs
        try:
            yield from outputs.stand_still()
        except Refusal as moving:
            raise Refusal(Cause.BUSY, moving.subject) from None
        self.commanded, self.arrived = None, False
        outputs.release()
        # Whether enabled or not: a drive may still have the torque that an earlier run gave it.
        outputs.demand(health.all, Demand.OFF)
        try:
            yield
            yield from outputs.until_drives(
                lambda: health.all & (health.inputs.enabled | ~health.inputs.fresh)
            )
        finally:
            outputs.demand(health.all, Demand.NONE)

    def reset_drives(self) -> Task:
        health, outputs = self._health, self.outputs
        faulted = health.inputs.faulted
        outputs.demand(faulted, Demand.RESET)
        try:
            yield from outputs.until_drives(lambda: health.inputs.faulted)
        except Refusal as stuck:
            outputs.demand(faulted, Demand.HALT if outputs.enabled else Demand.NONE)
            raise Refusal(Cause.DRIVE_FAULT, stuck.subject) from None
        health.require_drives()

    def find_reference(self, mask: int, groups: list[Group]) -> Task:
        health, outputs, timeout_s = self._health, self.outputs, self.outputs.limits.given.home_timeout_s
        self.commanded = None
        outputs.demand(mask & ~sum([group.mask for group in groups]), Demand.HOME)
        for group in groups:
            if group.mask & mask:
                yield from GroupHoming(group, health, outputs).run()
        yield
        while True:
            yield from outputs.until_drives(lambda: mask & ~health.inputs.homed, timeout_s)
            yield from outputs.stand_still(_HOMED_STILL_S, timeout_s)
            if not mask & ~health.inputs.homed:
                break
        self.referenced = mask
        yield
        frozen = mask & health.inputs.left_halted
        outputs.demand(frozen, Demand.HALT)
        yield from outputs.engage()
        yield from [None] * ROUND_TRIP
        if doubted := frozen or mask & health.inputs.suspect:
            raise Refusal(Cause.NOT_FOLLOWED if frozen else Cause.IMPLAUSIBLE, first(doubted))

    def set_zero(self, index: int, value: float, needs_side: bool) -> Task:
        """`value` was measured before the command was sent, so it is of no later reading."""
        health, outputs, measured = self._health, self.outputs, self._health.q
        for _ in chain(
            outputs.stand_still(), outputs.until_drives(lambda: 1 << index & ~health.inputs.fresh)
        ):
            yield
            # Each reading counts: after a jump the drive brings its count back, and the actuator elsewhere.
            if beyond(health.q, measured, outputs.limits.in_position) >> index & 1:
                raise Refusal(Cause.ZERO_MOVED, index + 1)
        if needs_side and health.inputs.unsided >> index & 1:  # it was lost during the wait
            raise Refusal(Cause.SIDE_UNKNOWN, index + 1)
        outputs.rezero(index, value - health.q[index])
        health.rezero(index, value)
        self.new_zero, self.referenced = (index, value), 1 << index
        self.commanded, self.arrived = None, False
        yield from [None] * ROUND_TRIP
        if outputs.running and outputs.may_join():
            yield from outputs.engage()

    def set_out(self, command: Command) -> None:
        """From here on, `arrived` is about this command."""
        self.sequence, self.arrived = command.sequence, False

    def carry_out(self, command: Command, check: Check[Plan]) -> Task:
        """A refused path changes nothing, so the last motion stays in position until this one starts."""
        command.progress = Progress.ACCEPTED
        plan = yield from spread(check, self._period)
        command.progress = Progress.BUSY
        self.set_out(command)
        if isinstance(plan, list):
            for hop in plan:
                yield from self.outputs.run(hop)
                self.commanded = hop.point
        else:
            self.motion = plan
            yield from self._follow(plan)
            yield from self.outputs.settle()
        self.arrived = True

    def hear_stream(self) -> None:
        """A target has come, good or bad. A stopped stream stays so until its targets have paused."""
        now = self._health.inputs.now
        self.stream_stopped &= now <= self._stream_deadline
        self._stream_deadline = now + self.outputs.limits.given.stream_timeout_ms / 1000

    def track(self, stream: Stream) -> Task:
        self.motion = stream
        while True:
            for _ in self._follow(stream):
                if self._health.inputs.now > self._stream_deadline:
                    raise Refusal(Cause.STREAM_TIMEOUT)
                yield
            for _ in self.outputs.settle():
                if not stream.finished:
                    break  # a new target has come
                yield
            if stream.finished:
                self.arrived = True
                return

    def in_position(self) -> bool:
        return self.arrived and self.outputs.reached

    def held_back(self) -> Refusal | None:
        return self.motion.held_back if isinstance(self.motion, Stream) else None

    def settling(self) -> bool:
        """Whether the last set-point has been given."""
        return self.motion is not None and self.motion.finished

    def come_to_rest(self, halt: bool) -> Task:
        """Slow along the checked path. The drives then follow targets again, or with `halt` stay halted."""
        outputs, everyone = self.outputs, self._health.all
        if self.motion:
            motion, self.motion = self.motion, None  # if even the stop cannot be planned, the drives halt
            motion.stop()
            self.motion = motion
            yield from self._follow(motion)
        if halt or outputs.hop or outputs.running != everyone:
            outputs.demand(everyone, Demand.HALT)
            outputs.hop = self.commanded = None
        self.motion = None
        yield from outputs.stand_still()
        if not halt and outputs.running != everyone:
            yield from outputs.engage()

    def _follow(self, motion: Motion) -> Task:
        while not motion.finished:
            self.outputs.targets = motion.advance()
            if not motion.finished:
                yield
        self.commanded = motion.point
