"""A new target during a straight move: a rounded corner from the old line onto the new, or a stop between them."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from poseloop_edge.motion.codes import Cause
from poseloop_edge.motion.limits import Rates, Resolved
from poseloop_edge.motion.messages import Refusal, Vector
from poseloop_edge.trajectory.moves import Motion, Straight
from poseloop_edge.trajectory.paths import Check
from poseloop_edge.trajectory.ramps import Ramp, Sweep, Timing, slowest

# Gives the checked move to the new target, from rest at a point and its set-points.
Onward = Callable[[Vector, Vector], Check[Straight]]

# The shares of the acceleration and jerk limits that a corner may take. The rest is kept for a stop within it.
_ACCELERATION_SHARE, _JERK_SHARE = 0.5, 0.4

# A corner is lengthened until it keeps to those shares, this often at most.
_ATTEMPTS = 4
_SHORTEST_PERIODS = 4
_SAMPLES = 12
_SAMPLING_MARGIN = 1.05
_MOST_STRETCHES = 256
_SET_UP_US = 150


class Route:
    """Motions in a row, each of which starts at the speed at which the last one ends."""

    def __init__(self, *stages: Motion) -> None:
        self._stages = [stage for stage in stages[:-1] if not stage.finished] + [stages[-1]]
        self.finished = False

    def advance(self) -> list[float]:
        if self._stages[0].finished and len(self._stages) > 1:
            del self._stages[0]
        q = self._stages[0].advance()
        self.finished = self._stages[0].finished and len(self._stages) == 1
        return q

    def stop(self) -> None:
        # A stage that has ended at speed cannot stop, so the next one does.
        ended = self._stages[0].finished and len(self._stages) > 1
        self._stages = [self._stages[ended]]
        self._stages[0].stop()

    @property
    def point(self) -> list[float] | None:
        return self._stages[0].point

    @property
    def straight(self) -> Motion | None:
        """The last stage, once it has begun."""
        return self._stages[0] if len(self._stages) == 1 else None


def turn(old: Straight, onward: Onward, limits: Resolved, period_s: float) -> Check[Route]:
    """The way to a new target from the state that `old` is in. Raises Refusal if a stop and a move would fail."""
    braking = old.ahead(0)
    braking.stop()
    rest = braking.ahead(math.inf)
    after = yield from onward(rest.point, rest.set_points(rest.s))
    if _can_round(old, after):
        level = old.ahead(0)
        try:
            level.level_off()
            return Route(level, *(yield from _round(level.ahead(math.inf), after, onward, limits, period_s)))
        except Refusal:
            pass  # there is no room for a corner
    return Route(braking, after)


def _can_round(old: Straight, new: Straight) -> bool:
    """Not if it is braking already, if a hybrid's lift moves, or if the actuators mostly turn back."""
    if old.finished or old.braking or old.line.change[6] or new.line.change[6]:
        return False
    going, onward = (np.subtract(move.set_points(1.0), move.set_points(0.0)) for move in (old, new))
    return bool(going @ onward > -0.5 * np.linalg.norm(going) * np.linalg.norm(onward))


def _round(
    old: Straight, guess: Straight, onward: Onward, limits: Resolved, period_s: float
) -> Check[tuple["Corner", Straight]]:
    """From `old` at a steady speed. `guess` is a move much like the one that will follow the corner."""
    turned = np.multiply(guess.line.change, guess.top_rate) - np.multiply(old.line.change, old.rate)
    seconds = _longer(
        1.0, 1.5 * slowest(turned, limits.axes.acceleration), 6 * slowest(turned, limits.axes.jerk)
    )
    for _ in range(_ATTEMPTS):
        periods = max(math.ceil(seconds / period_s), _SHORTEST_PERIODS)
        seconds = periods * period_s
        apex = old.s + old.rate * seconds / 2
        if apex > 1:  # the platform must not pass the old target
            break
        new = yield from onward(old.line.point(apex), old.set_points(apex))
        if new.line.change[6]:
            break
        room_s = 1.5 * max(old.timing.braking_s(old.rate), new.timing.braking_s(new.top_rate))
        curve = _CornerCurve(old, new, seconds, min(new.top_rate, 1 / (seconds / 2 + room_s)))
        yield _SET_UP_US
        needs = curve.needs(limits)
        yield 2 * _SET_UP_US
        if needs.bend > _ACCELERATION_SHARE or needs.twist > _JERK_SHARE:
            seconds = _longer(seconds, needs.bend, needs.twist)
            continue
        span = seconds + room_s
        if needs.timing(span, 1.0).braking_s(1 / span) / 2 > room_s:
            break
        yield from curve.prove()
        corner = Corner(curve, needs, span, periods, period_s)
        return corner, new.under_way(curve.new_rate * seconds / 2, curve.new_rate)
    raise Refusal(Cause.PATH_UNPROVEN)


def _longer(seconds: float, acceleration: float, jerk: float) -> float:
    """How long a corner needs, given the shares of the limits that it takes at this length."""
    return 1.1 * seconds * max(acceleration / _ACCELERATION_SHARE, math.sqrt(jerk / _JERK_SHARE))


class _Needs(NamedTuple):
    """A curve's largest derivatives at the full rate of its clock, each over a limit."""

    slope: float  # over the acceleration limit
    bend: float
    slope_jerk: float  # over the jerk limit
    bend_jerk: float
    twist: float

    def timing(self, span: float, rate: float) -> Timing:
        """The limits left for slowing the clock c, which runs for `span`, while c' is at most `rate`.

        Acceleration is slope c'' + bend c'^2, and jerk is slope c''' + 3 bend c' c'' + twist c'^3.
        """
        spare, crossing = 1 - self.twist * rate**3, 3 * self.bend_jerk * rate
        braking = min((1 - self.bend * rate**2) / self.slope, spare / (3 * crossing or 1e-100))
        return Timing(span, span / braking, span * self.slope_jerk / (spare - crossing * braking))


class _CornerCurve:
    """The speed along the old line fades as that along the new one grows, and after `seconds` it is on the new.

    Its velocity is always a mean of the two, so it keeps their speed limits, and lies inside their corner.
    """

    def __init__(self, old: Straight, new: Straight, seconds: float, new_rate: float) -> None:
        self._old, self._new, self._seconds = old, new, seconds
        self._old_rate, self.new_rate = old.rate, new_rate

    def at(self, time: float) -> tuple[list[float], list[float]]:
        """The point and the set-points."""
        part = min(time / self._seconds, 1.0)
        return self._after(time, self._seconds * part**3 * (1 - part / 2) + max(time - self._seconds, 0.0))

    def _after(self, time: float, on_new: float) -> tuple[list[float], list[float]]:
        """Of `time`, as much as `on_new` has been spent along the new line."""
        old, new = self._old, self._new
        s_old, s_new = old.s + self._old_rate * (time - on_new), self.new_rate * on_new
        point = [a + s_new * b for a, b in zip(old.line.point(s_old), new.line.change, strict=True)]
        q, left = new.line.envelope.place(point), (1 - s_old) * (1 - s_new)
        return point, [a + left * gap for a, gap in zip(q, old.gap, strict=True)] if old.gap else q

    def needs(self, limits: Resolved) -> _Needs:
        """These are sampled. They cover the new line too, on which a stop may end."""
        # The polynomial is sampled past its ends, where its jerk peaks.
        parts = [k / _SAMPLES for k in range(-2, _SAMPLES + 3)]
        rows = [self._after(self._seconds * u, self._seconds * u**3 * (1 - u / 2)) for u in parts]
        values, step = np.array([point[:6] + q for point, q in rows]), self._seconds / _SAMPLES
        rates = np.hstack([_table(limits.axes), _table(limits.actuators)])
        on_line = np.hstack([Sweep.straight(self._new.line.change[:6]), self._new.line.sweep])
        shares = []
        for order in (1, 2, 3):
            values = np.diff(values, axis=0) / step
            most = np.maximum(np.abs(values).max(axis=0), on_line[order - 1] * self.new_rate**order)
            shares.append((_SAMPLING_MARGIN * most / rates).max(axis=1).tolist())
        slopes, bends, twists = shares
        return _Needs(slopes[1], bends[1], slopes[2], bends[2], twists[2])

    def prove(self) -> Check[None]:
        """Positions and actuator speeds, over all of it."""
        envelope, seconds = self._new.line.envelope, self._seconds
        before = [self._old_rate * change for change in self._old.line.change]
        turned = [self.new_rate * change - v for change, v in zip(self._new.line.change, before, strict=True)]
        jerk = [6 * abs(change) / seconds**2 for change in turned]
        stretches = [(0.5, 0.5)]
        for _ in range(_MOST_STRETCHES):
            u, half = stretches.pop()
            velocity = [v + u * u * (3 - 2 * u) * change for v, change in zip(before, turned, strict=True)]
            acceleration = [6 * u * (1 - u) / seconds * change for change in turned]
            if not envelope.proves_curve(
                self.at(u * seconds)[0], velocity, acceleration, jerk, half * seconds
            ):
                stretches += (u + half / 2, half / 2), (u - half / 2, half / 2)
            elif not stretches:
                return
            yield _SET_UP_US // 8
        raise Refusal(Cause.PATH_UNPROVEN)


def _table(rates: Rates) -> list[list[float]]:
    return [rates.speed, rates.acceleration, rates.jerk]


class Corner(Ramp):
    """Runs a curve's clock at its full rate for `periods`. A stop slows the clock, and so keeps to the curve."""

    def __init__(
        self, curve: _CornerCurve, needs: _Needs, span: float, periods: int, period_s: float
    ) -> None:
        super().__init__(needs.timing(span, 1.0), period_s, rate=1 / span)
        self._curve, self._needs, self._periods_left = curve, needs, periods

    def advance(self) -> list[float]:
        if self._stopping:  # the slower it goes, the less the curve takes, and the harder it may brake
            span = self.timing.seconds
            self._limit(self._needs.timing(span, max(self.rate * span, 0.0)))
            self._head_for(0.0)
        q = self._curve.at(self.step() * self.timing.seconds)[1]
        self._periods_left -= 1
        self.finished |= self._periods_left == 0 and not self._stopping
        return q

    @property
    def point(self) -> list[float]:
        return self._curve.at(self.s * self.timing.seconds)[0]
