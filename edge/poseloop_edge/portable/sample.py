# cython: annotation_typing=False, infer_types=True, wraparound=False
"""Brings the readings of all drives to one instant, and gives them one status."""

from typing import TYPE_CHECKING, Any

from poseloop.kernel.codes import DRIVE_BAD_REPLY, DRIVE_SILENT, NO_DATA, OK

if TYPE_CHECKING:
    from poseloop_edge.portable.position import Position

_NAN = float("nan")

# Our time stamps are no better than this, so readings closer together count as simultaneous.
_SAME_INSTANT_NS = 250_000


class Sample:
    """Fills the list or array `q` with the actuator values at `time_ns`, the instant of the earliest reading.

    Later readings are interpolated back to it. Unlike extrapolation this cannot overshoot, and it errs
    by at most acceleration * period^2 / 8.
    """

    def __init__(self, positions: "list[Position]", q: Any, period_ns: int) -> None:
        self._positions = positions
        self._q = q
        self._longest_span_ns = max(5 * period_ns // 2, 20_000_000)
        self.time_ns = 0
        self.culprit = -1

    def update(self, started_ns: int) -> int:
        """Update each position after the exchange begun at `started_ns`. Returns OK, or `culprit`'s status."""
        self.time_ns = 0
        for position in self._positions:
            position.update()
            if not position.report.missed and (not self.time_ns or position.sampled_ns < self.time_ns):
                self.time_ns = position.sampled_ns
        self.time_ns = self.time_ns or started_ns

        worst = OK
        self.culprit = -1
        for index in range(len(self._positions)):
            position = self._positions[index]
            status = position.status
            if position.report.missed:
                self._q[index] = _NAN
            elif position.sampled_ns - self.time_ns <= _SAME_INSTANT_NS:
                self._q[index] = position.value_at(position.sampled_ns)
            else:
                self._q[index] = position.value_at(self.time_ns)
                if status == OK and not self._can_interpolate(position):
                    status = NO_DATA
            if status != OK and _gravity(status) > _gravity(worst):
                worst = status
                self.culprit = index
        return worst

    def _can_interpolate(self, position: "Position") -> bool:
        if not position.last_sampled_ns:
            return False
        at_rest = abs(position.counts - position.last_counts) <= 1
        return at_rest or position.sampled_ns - position.last_sampled_ns <= self._longest_span_ns


def _gravity(status: int) -> int:
    """A drive that gave no reading outranks one whose reading is in doubt."""
    if status in (DRIVE_BAD_REPLY, DRIVE_SILENT):
        return 4 if status == DRIVE_BAD_REPLY else 3
    return 0 if status == OK else 1 if status == NO_DATA else 2
