# cython: annotation_typing=False
"""Following a streamed target, with a checked way to stop in hand at all times."""

from contextlib import suppress

import cython
import ruckig

from poseloop_edge.motion.codes import Cause
from poseloop_edge.motion.limits import Rates, Resolved
from poseloop_edge.motion.messages import Refusal, Vector, first
from poseloop_edge.trajectory.ramps import State, Sweep, Timing, calculate, slowest

if not cython.compiled:
    from poseloop_edge.motion.masks import beyond
    from poseloop_edge.trajectory.allowance import Allowance, Survey
    from poseloop_edge.trajectory.envelope import Envelope
    from poseloop_edge.trajectory.points import along
    from poseloop_edge.trajectory.ramps import Ramp

# Bounds one period's work. A stop that is not proven in this many stretches counts as having no room.
_MOST_STRETCHES = 48

# The share of each actuator's limits that closes the gap between the held set-points and the start's.
_GAP_SHARE = 0.01

# An axis may be easier on the actuators elsewhere in the workspace than where the stream starts.
_HEADROOM = 1.5

_LEAST_SHARE = 1e-6  # ruckig takes no limit of 0

# After a stop's start, the parts of its duration at which the path's curving is sampled; and its end.
_SURVEYED = (0.2, 0.45, 1.0)

_REST = [0.0] * 6


class Stream:
    """Each period, takes a step toward the target only if a stop from there keeps every limit.

    Otherwise it takes a step along the last such stop, and `held_back` says why. An extra axis is held.
    Each axis heads for its target alone, with a share of the actuators' acceleration and jerk.
    """

    def __init__(
        self, envelope: Envelope, start: Vector, held: Vector, limits: Resolved, period_s: float
    ) -> None:
        self._allowed, envelope = envelope, envelope.including(start)
        actuators, self._extra, self._period = limits.actuators, start[6], period_s
        self._envelope = envelope.limited_to([speed * (1 - 2 * _GAP_SHARE) for speed in actuators.speed])
        self._longest_steps = [speed * (1 - _GAP_SHARE) * period_s for speed in actuators.speed]
        self._q = envelope.place(start)
        self._gap = [a - b for a, b in zip(held, self._q, strict=True)]
        closing = Sweep.straight([gap / _GAP_SHARE for gap in self._gap])
        self._closing = Ramp(Timing.within([(closing, actuators)]), period_s)

        self._state: State = list(start[:6]), _REST, _REST
        self._survey = Survey(envelope, self._extra)
        self._survey.take([self._state])
        caps = _axis_caps(self._survey, limits, period_s)
        self._accelerations = Allowance(self._survey, actuators.acceleration, caps.acceleration, False)
        self._jerks = Allowance(self._survey, actuators.jerk, caps.jerk, True)
        self._speeds, self._shares_are_stale = caps.speed, True
        self._acceleration_shares, self._jerk_shares = caps.acceleration, caps.jerk
        self._look_ahead_s = slowest(caps.acceleration, caps.jerk)

        self._planner = ruckig.Ruckig(6)
        self._chase, self._brake = ruckig.InputParameter(6), ruckig.InputParameter(6)
        self._chase.synchronization = self._brake.synchronization = ruckig.Synchronization.No
        self._brake.control_interface = ruckig.ControlInterface.Velocity
        self._target: list[float] | None = self._state[0]
        self._standing: list[int] = []  # the axes whose target was not changed by the last change
        self._escape: ruckig.Trajectory | None = None  # the checked stop; None at rest
        self._escape_time, self._straight, self._blocked = 0.0, False, False
        self.held_back: Refusal | None = None
        self.finished = True

    @property
    def point(self) -> list[float]:
        return [*self._state[0], self._extra]

    @property
    def moving(self) -> bool:
        return self._escape is not None

    def follow(self, target: Vector) -> None:
        """Take a new work pose to head for. Raises Refusal, and changes nothing, if it is out of reach."""
        goal = [*target, self._extra]
        try:
            self._allowed.require(goal)
        except Refusal:
            self._allowed.including(self.point).require(goal)
        old, self._target = self._target or self._state[0], list(target)
        if self._target != old:
            self._standing = [axis for axis in range(6) if target[axis] == old[axis]]
            self._shares_are_stale, self._blocked, self._straight = True, False, False
        if self._target != old or not self._closing.finished:
            self.finished = False

    def stop(self) -> None:
        self._target, self.held_back = None, None
        self._closing.stop()

    def advance(self) -> list[float]:
        if self._blocked and self._target and not self.moving:
            # Free axes follow best, but may head into a limit that the straight line to the target misses.
            # So after being stopped by one, try the other.
            self._shares_are_stale, self._blocked, self._straight = True, False, not self._straight
        if self._target is None:
            self._stop_sooner()
        if self._target is None or self._blocked:
            self._slow_down()
        else:
            try:
                self._step_toward(self._target)
                self.held_back = None
            except Refusal as reason:
                self.held_back, self._blocked = reason, reason.cause != Cause.ACTUATOR_SPEED
                self._slow_down()
        left = 1 - (self._closing.s if self._closing.finished else self._closing.step())
        self.finished = self._closing.finished and not self.moving and self._target in (None, self._state[0])
        return along(self._q, self._gap, left) if left else self._q

    def _share_out(self, target: list[float]) -> None:
        """Give the axes new limits. From rest, limits in proportion to the distances make a straight line."""
        ahead, speeds, state, wants = self._look_ahead_s, self._speeds, self._state, []
        for axis in range(6):
            goal, position = target[axis], state[0][axis]
            velocity, acceleration = state[1][axis], state[2][axis]
            wants.append(abs(goal - position) + ahead * (abs(velocity) + ahead * abs(acceleration)))
        if self._straight:
            most = slowest(wants, speeds) or 1.0
            speeds = [max(want / most, _LEAST_SHARE * cap) for want, cap in zip(wants, speeds, strict=True)]
        accelerations = self._acceleration_shares = self._accelerations.share(wants, state[2], self._straight)
        jerks = self._jerk_shares = self._jerks.share(wants, _REST, self._straight)
        self._shares_are_stale = False
        for request in (self._chase, self._brake):
            request.max_velocity, request.max_acceleration, request.max_jerk = speeds, accelerations, jerks

    def _arriving(self, target: list[float]) -> bool:
        """Whether an axis is about to stop at a target that stands. With a smaller share, it would pass it."""
        position, velocity, _ = self._state
        for axis in self._standing:
            speed, acceleration = abs(velocity[axis]), self._acceleration_shares[axis]
            braking = speed * (speed / acceleration + 2 * acceleration / self._jerk_shares[axis])
            if speed > _LEAST_SHARE * self._speeds[axis] and abs(target[axis] - position[axis]) < braking:
                return True
        return False

    def _step_toward(self, target: list[float]) -> None:
        if self._shares_are_stale and not self._arriving(target):
            self._share_out(target)
        state, escape = self._next_state(target)
        if self._overloaded(state):
            self._share_out(target)
            state, escape = self._next_state(target)
            if overloaded := self._overloaded(state):
                raise Refusal(Cause.ACTUATOR_SPEED, overloaded)
        if escape:
            self._prove(escape)
        q = self._envelope.place([*state[0], self._extra])
        if too_far := beyond(q, self._q, self._longest_steps):
            raise Refusal(Cause.ACTUATOR_SPEED, first(too_far))
        self._q, self._state, self._escape, self._escape_time = q, state, escape, 0.0

    def _next_state(self, target: list[float]) -> tuple[State, ruckig.Trajectory | None]:
        """One period nearer to the target, and the stop from there, which is surveyed."""
        chase = self._chase
        chase.current_position, chase.current_velocity, chase.current_acceleration = self._state
        chase.target_position = target
        trajectory = calculate(self._planner, chase)
        if trajectory.duration <= self._period:
            self._survey.take([self._state, arrived := (target, _REST, _REST)])
            return arrived, None
        state = trajectory.at_time(self._period)
        return state, self._stop_from(state)

    def _stop_from(self, state: State) -> ruckig.Trajectory:
        brake = self._brake
        brake.current_position, brake.current_velocity, brake.current_acceleration = state
        escape = calculate(self._planner, brake)
        duration = escape.duration
        self._survey.take([state, *[escape.at_time(part * duration) for part in _SURVEYED]])
        return escape

    def _overloaded(self, state: State) -> int:
        overloaded = self._accelerations.overloaded(self._acceleration_shares, state[2])
        return overloaded or self._jerks.overloaded(self._jerk_shares, _REST)

    def _prove(self, escape: ruckig.Trajectory) -> None:
        # The way there may graze a limit. The place of rest may not, or no way on from it could be proven.
        duration, ends, limits = escape.duration, escape.independent_min_durations, self._jerk_shares
        self._envelope.require([*escape.at_time(duration)[0], self._extra])
        stretches = [(duration / 2, duration / 2)]
        for _ in range(_MOST_STRETCHES):
            middle, half = stretches.pop()
            position, velocity, acceleration = escape.at_time(middle)
            position.append(self._extra)
            jerk = [limits[axis] if ends[axis] > middle - half else 0.0 for axis in range(6)]
            if not self._envelope.proves_curve(position, velocity, acceleration, jerk, half):
                stretches += (middle + half / 2, half / 2), (middle - half / 2, half / 2)
            elif not stretches:
                return
        raise self._envelope.refusal()

    def _stop_sooner(self) -> None:
        """An axis that was near its target has a small share. Shared out by speed alone, all stop together."""
        if self._escape is None:
            return
        self._share_out(self._state[0])
        with suppress(Refusal):
            escape = self._stop_from(self._state)
            left_s = self._escape.duration - self._escape_time
            if escape.duration < left_s - self._period and not self._overloaded(self._state):
                self._prove(escape)
                self._escape, self._escape_time = escape, 0.0

    def _slow_down(self) -> None:
        if self._escape is None:
            return
        self._escape_time += self._period
        if self._escape_time < self._escape.duration:
            self._state = self._escape.at_time(self._escape_time)
        else:
            self._state, self._escape = (self._escape.at_time(self._escape.duration)[0], _REST, _REST), None
        self._q = self._envelope.place(self.point)


def _axis_caps(survey: Survey, limits: Resolved, period_s: float) -> Rates:
    """The axis limits, lowered to about what the actuators allow each axis alone, given its slopes.

    Without this, generous axis limits would make even the first step too fast to take.
    """
    caps, axes, actuators = Rates([], [], []), limits.axes, limits.actuators
    for axis in range(6):
        column = survey.column(axis)
        speed = min(axes.speed[axis], _HEADROOM / slowest(column, actuators.speed))
        acceleration = min(axes.acceleration[axis], _HEADROOM / slowest(column, actuators.acceleration))
        jerk = min(axes.jerk[axis], _HEADROOM / slowest(column, actuators.jerk))
        # Full speed takes a few periods at least, so that a speed short of it can be held.
        caps.speed.append(speed)
        caps.acceleration.append(min(acceleration, speed / (4 * period_s)))
        caps.jerk.append(min(jerk, speed / (4 * period_s) ** 2))
    return caps
