# cython: annotation_typing=False, infer_types=True, wraparound=False
"""Whether a drive is still the one, with the reference, that its zero and its last count belonged to."""

from math import inf, nan

import cython

from poseloop_edge.actuators.settings import Reference
from poseloop_edge.drives.config import Drive
from poseloop_edge.drives.profile import Profile
from poseloop_edge.portable.drive_codes import (
    ASTRAY,
    CHANGED,
    ENABLED,
    FAULT,
    HOLDING,
    HOMED,
    ROUGH_ZERO,
    STRANDED,
    STUCK,
)

if not cython.compiled:
    from poseloop_edge.actuators.course import Course
    from poseloop_edge.portable.position import Position

# A drive that is away for less than this cannot have been switched off, on, and homed by someone else.
_REHOMING_NS = 2_000_000_000

# A run's first two readings may come too close together to show a speed, by which to judge the third.
_UNJUDGED = 3


class Custody:
    """Call `check` with each good report, before it is judged. It keeps what a Reference is made from."""

    def __init__(
        self, position: Position, course: Course, drive: Drive, profile: Profile, saved: Reference
    ) -> None:
        self._position, self._course, self._site_zero = position, course, drive.zero
        self._reports_torque, self._reports_homed = profile.reports("enabled"), profile.reports("homed")
        self.holding, self.identity = saved.holding, saved.identity
        self.rough_zero = saved.rough
        self.count = saved.count or 0  # the reading, less its flicker
        self._left_moving, self._heard_ns, self._seen = saved.moving, 0, False
        self._unjudged = 0 if saved.count is None else _UNJUDGED
        position.trust.suspect = saved.doubts & ~(ASTRAY | STRANDED)
        course.recall(nan if saved.count is None else saved.count, saved.doubts & STRANDED != 0)

    def doubts(self) -> int:
        """For a restart. It cannot see an overdue count go on, and so must doubt it."""
        overdue = STUCK | STRANDED * self._course.stranded
        return self._position.trust.suspect | overdue * self._course.overdue

    def notes(self) -> int:
        """All that a restart must know."""
        return self.doubts() | HOLDING * self.holding | ROUGH_ZERO * self.rough_zero

    def check(self) -> bool:
        """Raises any doubt. Returns whether there is a zero, and its reference has ended."""
        report, trust, course = self._position.report, self._position.trust, self._course
        torque = not report.flags & FAULT and (report.flags & ENABLED != 0 or not self._reports_torque)
        if self.holding and not torque:
            self.holding = False
            course.interrupt(False)

        zeroed = self._position.scale.zero != self._site_zero
        ended = self._reports_homed and (report.rebased or not report.flags & HOMED)
        if report.identity != self.identity and report.identity >= 0:
            if self.identity >= 0:
                trust.suspect |= CHANGED
                ended = True
            self.identity = report.identity

        away_ns = report.sampled_ns - self._heard_ns if self._seen else inf
        # Someone else's homing leaves no trace but another count, and a drive without torque.
        rehomed = zeroed and self._reports_homed and not ended and away_ns > _REHOMING_NS
        if rehomed and self._left_moving and not torque:
            trust.suspect |= CHANGED
        if rehomed or (self.holding and (course.missed or self._unjudged)):
            course.require_in_place(report.raw)

        if abs(report.raw - self.count) > trust.noise:
            # Unless we lead it, another master moves it, and it is no longer ours that holds it.
            self.holding = self.holding and (course.led or not self._seen or trust.suspect != 0)
            self.count = report.raw
        self._unjudged = max(self._unjudged - 1, 0)
        self._left_moving, self._heard_ns, self._seen = False, report.sampled_ns, True
        return zeroed and ended
