# cython: annotation_typing=False
"""The trapezoids that a simulated drive runs by itself."""

import math


class Trapezoid:
    """Spells of constant acceleration, from a place and a velocity to rest at `end`."""

    def __init__(self, start: float, velocity: float) -> None:
        self.end, self._velocity, self.seconds = start, velocity, 0.0
        self._spells: list[tuple[float, float, float, float]] = []

    def stop(self, decel: float) -> "Trapezoid":
        self._change(0.0, decel)
        return self

    def run(self, goal: float, speed: float, accel: float, decel: float) -> "Trapezoid":
        """If it cannot stop short of `goal`, it stops beyond and comes back."""
        way = goal - self.end
        if self._velocity * way < 0 or self._velocity**2 > 2 * decel * abs(way):
            self.stop(decel)
            way = goal - self.end
        if way:
            reachable = math.sqrt((2 * accel * abs(way) + self._velocity**2) * decel / (accel + decel))
            top = min(speed, reachable)
            self._change(math.copysign(top, way), accel if top > abs(self._velocity) else decel)
            self._add(max(abs(goal - self.end) / top - top / decel / 2, 0.0), 0.0)
            self.stop(decel)
        self.end = goal
        return self

    def at(self, seconds: float) -> tuple[float, float]:
        """The place and the velocity."""
        for ends_s, end, velocity, accel in self._spells:
            if (left := ends_s - seconds) > 0:
                return end - left * (velocity - accel * left / 2), velocity - accel * left
        return self.end, 0.0

    def _change(self, velocity: float, rate: float) -> None:
        self._add(abs(velocity - self._velocity) / rate, math.copysign(rate, velocity - self._velocity))

    def _add(self, seconds: float, accel: float) -> None:
        self.end += seconds * (self._velocity + accel * seconds / 2)
        self._velocity += accel * seconds
        self.seconds += seconds
        self._spells.append((self.seconds, self.end, self._velocity, accel))
