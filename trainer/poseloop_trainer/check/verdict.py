"""The check's answer, and its explanation in words."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poseloop import Rig
from poseloop.arrays import Floats
from poseloop.bundle import uniqueness
from poseloop.errors import PoseloopError
from poseloop.parts import AXES, Travel
from poseloop_trainer.check.faults import MARGIN_COUNTS, MAX_CONDITION, Findings, add_proof, examine
from poseloop_trainer.check.joints import reachable_share
from poseloop_trainer.check.survey import THOROUGH, Survey
from poseloop_trainer.check.travel import proved_travel, safe_travel
from poseloop_trainer.proof import BUDGET
from poseloop_trainer.samples import Workspace


@dataclass(kw_only=True)
class Verdict(Findings):
    """Whether a rig can keep the promise behind `ok`, with the figures that its bundle needs."""

    seed: int
    budget: int

    @property
    def passed(self) -> bool:
        return not self.faults

    @cached_property
    def proved_travel(self) -> Travel | None:
        """The rig's own if it is proved. Finding another takes a few seconds; there is none if home is at fault."""
        if self.proof.proved:
            return self.rig.travel
        if self.faults:
            return safe_travel(self.rig, self.seed)
        return proved_travel(self, self.budget // 8, np.random.default_rng(self.seed))

    @property
    def uniqueness(self) -> str:
        return uniqueness(self.proof.proved)

    @cached_property
    def joint_facts(self) -> dict[str, str]:
        """For a rig that passed, what it asks of its joints and legs."""
        joints = Survey(Workspace(self.rig), THOROUGH, np.random.default_rng(self.seed)).worst_joints()
        share = f"{reachable_share(self.rig):.1%} of the travel box"
        if not joints.allowed(self.rig):
            share += "; the joints or legs limit it, and moves past their limits are refused"
        return joints.facts(self.rig) | {"Reachable": share}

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

    def describe_uniqueness(self) -> list[str]:
        heading, boxes = f"Uniqueness: {self.uniqueness}", f"{self.proof.boxes:,}"
        if self.proof.proved:
            claim = "No two poses in the workspace share actuator values, and none is singular"
            return [heading, f"{claim} (boxes examined: {boxes})."]
        lines = [heading, f"The proof did not end in {boxes} boxes, and met no twins and no singularity."]
        lines.append("Allow it more with --boxes, or narrow the travel.")
        if self.proved_travel is not None:
            lines += ["This is the largest travel that was proved:", *_travel_table(self.proved_travel)]
        return lines

    def _approval(self) -> list[str]:
        rig = self.rig
        counts = dict.fromkeys(
            f"{n:.6g} {unit}" for n, unit in zip(rig.resolutions, rig.actuator_units, strict=True)
        )
        return [
            f"{rig.name} passes.",
            "",
            *self.describe_uniqueness(),
            "",
            f"The condition number is {self.home_condition:.3g} at home and {self.worst_condition:.3g} "
            f"at worst (the limit is {MAX_CONDITION:.0f}), here:",
            *self._table({"pose": self.hard_states[0, :6]}),
            "",
            f"With encoder counts of {' and '.join(counts)}, the worst pose error is:",
            *self._table(self.pose_errors, ".3g"),
            f"The edges of the travel count as inside by that margin, which allows for {MARGIN_COUNTS} counts "
            "of noise.",
            "",
            *(f"{label}: {text}" for label, text in self.joint_facts.items()),
        ]

    def _refusal(self) -> list[str]:
        lines = [f"{self.rig.name} is refused: a pose marked ok could be wrong."]
        for fault in self.faults:
            lines += ["", fault.summary]
            lines += self._table({f"pose {n}": pose for n, pose in enumerate(fault.poses, 1)})
            lines.append("  actuator values: " + " ".join(f"{value:.10g}" for value in fault.q))
        if self.proved_travel is not None:
            lines += ["", "This travel is proved. Put it in the rig file, and keep the machine within it:"]
            lines += _travel_table(self.proved_travel)
        return lines

    def _table(self, rows: dict[str, Floats], form: str = ".7g") -> list[str]:
        def line(label: str, cells: Iterable[str]) -> str:
            return f"  {label:<9}" + "".join(f"{cell:>14}" for cell in cells)

        header = line("", self.rig.pose_headings)
        return [header, *(line(label, (format(value, form) for value in row)) for label, row in rows.items())]


def _travel_table(travel: Travel) -> list[str]:
    return ["", "[travel]", *(f"{axis} = {list(getattr(travel, axis))}" for axis in AXES)]


def check_rig(rig: Rig, seed: int = 0, budget: int = BUDGET) -> Verdict:
    """Find the workspace's margins, and prove within `budget` boxes that it has no twins and no singularity."""
    found = examine(rig, THOROUGH, np.random.default_rng(seed))
    add_proof(found, budget)
    return Verdict(seed=seed, budget=budget, **vars(found))
