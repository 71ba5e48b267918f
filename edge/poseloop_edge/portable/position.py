# cython: annotation_typing=False, infer_types=True, wraparound=False
"""Where one actuator is, and whether that can be believed: the half of an actuator that only reads."""

from typing import TYPE_CHECKING, Any

import cython

from poseloop.kernel.codes import DRIVE_FAULT, IMPLAUSIBLE, NO_DATA, NOT_HOMED, OK
from poseloop_edge.portable.drive_codes import FAULT

if not cython.compiled:
    from poseloop_edge.portable.scale import Scale
    from poseloop_edge.portable.trust import Trust

if TYPE_CHECKING:
    from poseloop_edge.portable.backlash import Backlash
    from poseloop_edge.portable.decode import Report


class Position:
    """Follows a drive's `report`, once an exchange. actuators.settings makes `settings`."""

    def __init__(self, report: "Report", settings: dict[str, Any]) -> None:
        self.report = report
        self.trust = Trust(settings["absolute"], settings["reports_homed"])
        self.status = NO_DATA
        self.counts = self.last_counts = self.sampled_ns = self.last_sampled_ns = 0
        self.aligned_counts: float = 0  # behind the last `value_at`
        self.backlash: Backlash | None = None
        if "backlash" in settings:
            from poseloop_edge.portable import backlash

            self.backlash = backlash.Backlash(*settings["backlash"])
        self.fit(settings)

    def fit(self, settings: dict[str, Any]) -> None:
        """Rebuild all that follows from the stroke. Trust is kept, since the drive is the same."""
        table = None
        if "table" in settings:
            from poseloop_edge.portable import screw

            table = screw.ScrewTable(*settings["table"])
        self._use(
            Scale(settings["counts_per_unit"], settings["zero"], settings["wrap"], settings["centre"], table)
        )
        self.trust.fit(settings["limits"])

    def set_zero(self, zero: float) -> None:
        self._use(self.scale.with_zero(zero))

    def _use(self, scale: "Scale") -> None:
        shift = scale.unwrap(self.report.raw) - self.counts
        self.scale, self.counts, self.last_counts = scale, self.counts + shift, self.last_counts + shift

    def update(self) -> None:
        report, trust = self.report, self.trust
        if report.status != OK:
            trust.miss()
            self.status = report.status
            if self.backlash is not None:
                self.backlash.missed = True
            return
        counts = self.scale.unwrap(report.raw)
        trust.judge(report, counts - self.counts, self.counts - self.last_counts)
        if self.backlash is not None:
            self.backlash.follow(report, trust, counts - self.counts, self.counts - self.last_counts)
        if report.flags & FAULT:
            self.status = DRIVE_FAULT
        elif not trust.homed:
            self.status = NOT_HOMED
        else:
            self.status = IMPLAUSIBLE if trust.suspect else NO_DATA if trust.unconfirmed else OK
        # Homing moves the count, so nothing may be compared or interpolated across it.
        self.last_sampled_ns = 0 if report.rebased else self.sampled_ns
        self.last_counts = self.counts if self.last_sampled_ns else counts
        self.counts, self.sampled_ns = counts, report.sampled_ns

    def value_at(self, time_ns: int) -> float:
        """q at an instant between the last two samples."""
        counts, share = float(self.counts), 0.0
        if time_ns < self.sampled_ns:
            share = float(self.sampled_ns - time_ns) / float(self.sampled_ns - self.last_sampled_ns)
            counts -= share * (self.counts - self.last_counts)
        self.aligned_counts = counts
        if self.backlash is not None:
            counts += self.backlash.ahead - share * (self.backlash.ahead - self.backlash.last_ahead)
        return self.scale.value(counts)

    def pose_doubt(self) -> float:
        """How far the pose may be off, while it is not known where in its backlash the load is."""
        return 0.0 if self.backlash is None else self.backlash.leverage * self.backlash.doubt()
