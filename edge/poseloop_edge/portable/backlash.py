# cython: annotation_typing=False, infer_types=True, wraparound=False
"""Where a load is within its actuator's backlash. A board loads this file only if its site has any."""

from typing import TYPE_CHECKING

from poseloop_edge.portable.drive_codes import ENABLED, FROZEN, STUCK

if TYPE_CHECKING:
    from poseloop_edge.portable.decode import Report
    from poseloop_edge.portable.trust import Trust

# A count that is the same after a gap this short, and was at rest before it, has not been away and come back.
_SHORT_GAP_NS = 100_000_000

_FLICKER = 4  # counts, of an encoder at rest


class Backlash:
    """The load lies between `_low` and `_high` counts ahead of the motor, and moves only when it is pushed.

    At first it may be anywhere. Motion narrows that, whoever commands it, down to a point once the motor has
    crossed the whole play. Whatever may have hidden some motion widens it again.
    """

    def __init__(self, counts: float, leverage: float, reports_torque: bool) -> None:
        self.half, self._reports_torque = counts / 2, reports_torque
        self.leverage = leverage  # the most that one count moves the pose
        self.missed = True  # a reading, since the last
        self._sampled_ns = -2 * _SHORT_GAP_NS
        self._span_ns = self._doubts = 0  # between the last two readings, and at the last
        self.forget()

    def forget(self) -> None:
        self._low = -self.half
        self._high = self.half
        self.ahead = self.last_ahead = 0.0  # the middle of the range, at the last two readings

    def doubt(self) -> float:
        """The most that `ahead` is wrong by."""
        return (self._high - self._low) / 2

    def follow(self, report: "Report", trust: "Trust", step: int, step_before: int) -> None:
        """Take a reading that is `step` counts from the last, and that `trust` has just judged."""
        doubts = trust.suspect
        span_ns = report.sampled_ns - self._sampled_ns
        gap = self.missed or 0 < 5 * self._span_ns < 2 * span_ns
        rested = abs(step) <= 1 and abs(step_before) <= 1 and span_ns <= _SHORT_GAP_NS
        # Without torque, it may be the load that pushes. A count that was frozen has hidden its motion.
        pushed = step != 0 and self._reports_torque and report.flags & ENABLED == 0
        doubted = doubts & ~self._doubts != 0 or self._doubts & ~doubts & (FROZEN | STUCK) != 0
        jumped_again = doubts != 0 and abs(step - step_before) > trust.noise + trust.stirred * span_ns / 1e9
        self._sampled_ns = report.sampled_ns
        self._span_ns = span_ns
        self._doubts = doubts
        self.missed = False
        if (gap and not rested) or pushed or doubted or jumped_again or report.rebased:
            self.forget()
            return
        # If it turned between two readings, it may have pushed the load further than they show.
        if step > 0 and step_before < -_FLICKER:
            self._low -= step - step_before
        if step < 0 and step_before > _FLICKER:
            self._high += step_before - step
        self._low = min(max(self._low - step, -self.half), self.half)
        self._high = min(max(self._high - step, -self.half), self.half)
        self.last_ahead = self.ahead
        self.ahead = (self._low + self._high) / 2
