"""What an actuator takes from the site file, from the rig and from an earlier run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop.parts import MM_PER_UNIT, CrankLeg
from poseloop.rig import Rig
from poseloop_edge.drives.config import Drive
from poseloop_edge.drives.profile import Profile
from poseloop_edge.portable.drive_codes import STRANDED

# Without `max_speed` and `max_acceleration`: more than any real actuator does, and a little over 1 g.
_STROKES_PER_S = 10.0
_MM_PER_S2 = 10_000.0

# A reading may be off by this much, or by this many counts if that is more. Two steps compared hold four.
_NOISE_MM = 0.02
_NOISE_COUNTS = 1.5

# Without `refresh_ms`: a drive that is polled fast renews its position fast.
_REFRESH_MS = 1.0
_REFRESHES_PER_PERIOD = 16

# Counts are held in 64 bits and in floats. This leaves both exact.
_MAX_COUNTS = 2.0**50


@dataclass(frozen=True)
class Reference:
    """What one run hands the next of one drive."""

    zero: float | None = None  # in place of the site's
    doubts: int = 0  # those of drive_codes
    count: int | None = None  # where it was left at rest
    holding: bool = False  # with the torque that we gave it
    moving: bool = False  # so that no place of rest is known
    identity: int = -1  # its serial number
    corrections: str = ""  # the fingerprint of those that this run uses
    rough: bool = False  # `zero` may be off by half of the backlash

    def doubted(self, doubts: int) -> "Reference":
        """One that has been stranded since is no longer at its count."""
        left = replace(self, count=None, moving=True) if doubts & ~self.doubts & STRANDED else self
        return replace(left, doubts=self.doubts | doubts)


def millimetres(rig: Rig) -> list[float]:
    """One millimetre in each actuator's own unit. For a crank, that is at its tip."""
    length = 1 / MM_PER_UNIT[rig.unit]
    return [
        (math.degrees(length / part.crank) if isinstance(part, CrankLeg) else length) / abs(part.scale)
        for part in rig.actuators
    ]


def position_settings(
    drives: Sequence[Drive],
    profiles: Sequence[Profile],
    strokes: Floats,
    period_ms: float,
    mm: Sequence[float],
    corrections: Sequence[dict[str, Any]] = (),
) -> list[dict[str, Any]]:
    """For each Position, plain data that a board can load too. Refuses counts that cannot tell the stroke."""
    if len(drives) != len(strokes):
        raise InputError(f"the site has {len(drives)} [[drives]], and the rig {len(strokes)} actuators")
    found = []
    for number, (drive, profile, (low, high), one_mm) in enumerate(
        zip(drives, profiles, strokes.tolist(), mm, strict=True), 1
    ):
        counts = abs(drive.counts_per_unit)
        wrap, span = drive.wrap or profile.position.modulus, (high - low) * counts
        if span >= wrap:
            raise InputError(
                f"drives #{number}: the stroke is {span:.0f} counts, and the position wraps after {wrap}, "
                "so a reading would be ambiguous; check counts_per_unit and wrap"
            )
        if abs((low - drive.zero) * counts) > _MAX_COUNTS:
            raise InputError(
                f"drives #{number}: zero is {drive.zero}, far from the stroke [{low}, {high}]; it is q at count 0"
            )
        limits = (
            (drive.max_speed or _STROKES_PER_S * (high - low)) * counts,
            (drive.max_acceleration or _MM_PER_S2 * one_mm) * counts,
            4 * max(_NOISE_MM * one_mm * counts, _NOISE_COUNTS),
            1e6 * (drive.refresh_ms or min(_REFRESH_MS, period_ms / _REFRESHES_PER_PERIOD)),
        )
        found.append(
            {
                "counts_per_unit": drive.counts_per_unit,
                "zero": drive.zero,
                "wrap": wrap,
                "centre": (low + high) / 2,
                "limits": [math.ceil(limit) for limit in limits],  # whole numbers take none of a board's heap
                "absolute": drive.absolute,
                "reports_homed": profile.reports("homed"),
            }
        )
        found[-1] |= corrections[number - 1] if corrections else {}
        if "backlash" in found[-1]:
            found[-1]["backlash"] = [*found[-1]["backlash"], profile.reports("enabled")]
    return found
