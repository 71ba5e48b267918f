"""The check's answer, and its explanation in words."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poseloop import Rig
from poseloop.arrays import Floats
from poseloop.errors import PoseloopError
from poseloop.parts import AXES, Travel
from poseloop_trainer.check.faults import MARGIN_COUNTS, MAX_CONDITION, Findings, examine
from poseloop_trainer.check.survey import THOROUGH
from poseloop_trainer.check.travel import shrunk_travel


@dataclass(kw_only=True)
class Verdict(Findings):
    """Whether a rig can keep the promise behind `ok`, with the figures that its bundle needs."""

    seed: int

    @property
    def passed(self) -> bool:
        return not self.faults

    @cached_property
    def safe_travel(self) -> Travel | None:
        """A travel that passes, or None if home is at fault. Finding a new one takes a few seconds."""
        if self.passed:
            return self.rig.travel
        return shrunk_travel(self.rig, np.random.default_rng(self.seed)) if len(self.hard_poses) else None

    @property
    def headings(self) -> list[str]:
        """The pose axes with their units."""
        return [
            f"{axis} ({unit})" for axis, unit in zip(AXES, [self.rig.unit] * 3 + ["deg"] * 3, strict=True)
        ]

    @property
    def pose_errors(self) -> dict[str, Floats]:
        """The worst error on each pose axis from rounding to counts, and the margin allowed for noise."""
        return {"rounding": self.resolution_error, "margin": self.pose_margin}

    def require(self) -> None:
        """Raise PoseloopError, with the whole explanation, unless the rig passed."""
        if not self.passed:
            raise PoseloopError(self.describe())

    def describe(self) -> str:
        return "\n".join(self._approval() if self.passed else self._refusal())

    def _approval(self) -> list[str]:
        rig = self.rig
        counts = dict.fromkeys(
            f"{n:.6g} {unit}" for n, unit in zip(rig.resolutions, rig.actuator_units, strict=True)
        )
        lines = [
            f"{rig.name} passes: the search found no singularity and no two poses with the same "
            "actuator values.",
            "",
            f"The condition number is {self.home_condition:.3g} at home and {self.worst_condition:.3g} "
            f"at worst (the limit is {MAX_CONDITION:.0f}), here:",
            *self._table({"pose": self.hard_poses[0]}),
        ]
        if self.nearest_twins is not None:
            lines += [
                "",
                "The nearest that a second pose with the same actuator values comes to the workspace:",
            ]
            lines += self._table(dict(zip(["inside", "outside"], self.nearest_twins, strict=True)))
        return [
            *lines,
            "",
            f"With encoder counts of {' and '.join(counts)}, the worst pose error is:",
            *self._table(self.pose_errors, ".3g"),
            f"The edges of the travel count as inside by that margin, which allows for {MARGIN_COUNTS} counts "
            "of noise.",
        ]

    def _refusal(self) -> list[str]:
        lines = [f"{self.rig.name} is refused: a pose marked ok could be wrong."]
        for fault in self.faults:
            lines += ["", fault.summary]
            lines += self._table({f"pose {n}": pose for n, pose in enumerate(fault.poses, 1)})
            lines.append("  actuator values: " + " ".join(f"{value:.10g}" for value in fault.values[0]))
        if self.safe_travel is not None:
            lines += ["", "This travel passes. Put it in the rig file, and keep the machine within it:", ""]
            lines += ["[travel]", *(f"{axis} = {list(getattr(self.safe_travel, axis))}" for axis in AXES)]
        return lines

    def _table(self, rows: dict[str, Floats], form: str = ".7g") -> list[str]:
        def line(label: str, cells: Iterable[str]) -> str:
            return f"  {label:<9}" + "".join(f"{cell:>14}" for cell in cells)

        header = line("", self.headings)
        return [header, *(line(label, (format(value, form) for value in row)) for label, row in rows.items())]


def check_rig(rig: Rig, seed: int = 0) -> Verdict:
    """Search the workspace, with its margin for encoder noise, for singular and ambiguous poses."""
    return Verdict(seed=seed, **vars(examine(rig, THOROUGH, np.random.default_rng(seed))))
