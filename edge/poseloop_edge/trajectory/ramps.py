# cython: annotation_typing=False
"""Jerk-limited timing: how fast a path may be run, and where along it to be in each period."""

import math
from collections.abc import Iterable
from copy import copy
from typing import NamedTuple, Self

import ruckig

from poseloop_edge.motion.codes import Cause
from poseloop_edge.motion.limits import Rates
from poseloop_edge.motion.messages import Refusal, Vector

State = tuple[list[float], list[float], list[float]]  # position, velocity and acceleration

# A move that would take less than this at full speed is timed as if it took this.
_SHORTEST_S = 1e-6

# Ruckig plans about two hours at most, so a longer move is planned on a slower clock.
_LONGEST_S = 1000.0

# A call of ruckig after a sleep costs as much as dozens in a row, so this many steps are fetched at once.
_BATCH = 32


class Sweep(NamedTuple):
    """Bounds on how some axes or actuators change along a path, as its s goes from 0 to 1."""

    slopes: list[float]  # |d/ds|
    bends: list[float]  # |d2/ds2|
    twists: list[float]  # |d3/ds3|

    @classmethod
    def straight(cls, change: Vector) -> "Sweep":
        return cls([abs(amount) for amount in change], [0.0] * len(change), [0.0] * len(change))


class Timing(NamedTuple):
    """1 / the limits on the speed, acceleration and jerk of s."""

    seconds: float
    seconds2: float
    seconds3: float

    @classmethod
    def within(
        cls, limited: Iterable[tuple[Sweep, Rates]], fraction: float = 1.0, least_s: float = 0.0
    ) -> "Timing":
        """The fastest that keeps each sweep within its rates, with the speed at `fraction` of that, and no
        higher than would cover the path in `least_s`.

        Acceleration is slope s'' + bend s'^2, and the bend may take half of its limit.
        Jerk is slope s''' + 3 bend s' s'' + twist s'^3, and the last two may take a quarter each.
        """
        needs = [
            (
                slowest(sweep.slopes, rates.speed),
                slowest(sweep.slopes, rates.acceleration),
                slowest(sweep.slopes, rates.jerk),
                slowest(sweep.bends, rates.acceleration),
                3 * slowest(sweep.bends, rates.jerk),
                slowest(sweep.twists, rates.jerk),
            )
            for sweep, rates in limited
        ]
        seconds, seconds2, seconds3, bending, crossing, twisting = map(max, zip(*needs, strict=True))
        # A short path never gets to full speed, so its curving needs no room for that.
        short, curved = math.sqrt(seconds2), max(math.sqrt(2 * bending), math.cbrt(4 * twisting))
        seconds = max(seconds / fraction, least_s, curved if curved > short else 0.0, _SHORTEST_S)
        peak = max(seconds, short)
        seconds2 = max(seconds2 / (1 - bending / peak**2), 4 * crossing / peak, _SHORTEST_S**2)
        return cls(seconds, seconds2, seconds3 / (1 - crossing / (peak * seconds2) - twisting / peak**3))

    def braking_s(self, rate: float) -> float:
        """The longest that a stop takes from this steady ds/dt."""
        return rate * self.seconds2 + self.seconds3 / self.seconds2


def slowest(amounts: Iterable[float], limits: Iterable[float]) -> float:
    """The largest amount / limit: the time, or its square or cube, that the slowest of them needs."""
    return max([abs(amount) / limit for amount, limit in zip(amounts, limits, strict=False)])


def calculate(planner: ruckig.Ruckig, request: ruckig.InputParameter) -> ruckig.Trajectory:
    """Ruckig's trajectory. Waypoints are never set: those would go to a cloud service."""
    trajectory = ruckig.Trajectory(request.degrees_of_freedom)
    try:
        if planner.calculate(request, trajectory) == ruckig.Working:
            return trajectory
    except (ruckig.RuckigError, ValueError):  # the latter for a result that its binding has no name for
        pass
    raise Refusal(Cause.PLANNER_FAILED)


class Ramp:
    """Takes s to rest at 1. It starts at `s`, with ds/dt at `rate`."""

    def __init__(self, timing: Timing, period_s: float, s: float = 0.0, rate: float = 0.0) -> None:
        seconds, seconds2, seconds3 = self.timing = timing
        # Distance is counted in seconds at full speed, which keeps ruckig's numbers near 1 in any unit.
        clock = min(_LONGEST_S / max(seconds, seconds2 ** (1 / 2), seconds3 ** (1 / 3), _SHORTEST_S), 1.0)
        self._length = length = max(seconds * clock, _SHORTEST_S)
        self._clock, self._period, self.top_rate = clock, period_s * clock, clock / length
        self._planner, self._request = ruckig.Ruckig(1), ruckig.InputParameter(1)
        self._request.target_position, self._request.max_velocity = [length], [1.0]
        self._limit(timing)
        self._request.current_position = [s * length]
        self._request.current_velocity = [min(rate / self.top_rate, 1.0)]
        self._plan()
        self._end: float | None = 1.0
        self._stopping = self.finished = False
        self.s = s

    def _limit(self, timing: Timing) -> None:
        length, clock = self._length, self._clock
        self._request.max_acceleration = [length / max(timing.seconds2 * clock**2, length * 1e-4)]
        self._request.max_jerk = [length / max(timing.seconds3 * clock**3, length * 1e-8)]

    def _plan(self) -> None:
        self._trajectory = calculate(self._planner, self._request)
        self.steps, self._last_step = 0, max(math.ceil(self._trajectory.duration / self._period), 1)
        self._positions: list[float] = []
        self._first_step = 0  # that they are for

    def step(self) -> float:
        self.steps += 1
        self.finished = self.steps >= self._last_step
        if self.finished and self._end is not None:
            self.s = self._end
        else:
            if not 0 <= self.steps - self._first_step < len(self._positions):
                self._first_step, steps = self.steps, range(self.steps, self.steps + _BATCH)
                self._positions = [self._trajectory.at_time(step * self._period)[0][0] for step in steps]
            position = self._positions[self.steps - self._first_step]
            self.s = min(max(position / self._length, self.s), 1.0)
        return self.s

    def ahead(self, periods: float) -> Self:
        """A copy, as this will be after so many more steps, or at its end."""
        later = copy(self)
        if periods and not self.finished:
            later.steps = int(min(self.steps + periods, self._last_step)) - 1
            later.step()
        return later

    @property
    def rate(self) -> float:
        return float(self._state()[1][0] * self.top_rate)

    @property
    def braking(self) -> bool:
        return bool(self._state()[2][0] < -1e-9 * self._request.max_acceleration[0])

    def stop(self) -> None:
        if not (self._stopping or self.finished):
            self._head_for(0.0)
            self._stopping = True

    def level_off(self) -> None:
        """Finish as soon as the speed can be made steady."""
        _, (speed,), (acceleration,) = self._state()
        self._head_for(speed + acceleration * abs(acceleration) / (2 * self._request.max_jerk[0]))

    def _state(self) -> State:
        state: State = self._trajectory.at_time(self.steps * self._period)
        return state

    def _head_for(self, speed: float) -> None:
        request, self._end = self._request, None
        request.current_position, request.current_velocity, request.current_acceleration = self._state()
        request.control_interface, request.target_velocity = ruckig.ControlInterface.Velocity, [speed]
        self._plan()
