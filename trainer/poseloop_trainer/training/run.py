"""What the steps of one training run share, and what they record for the report."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from poseloop import Rig
from poseloop.arrays import Floats
from poseloop.files import StrPath
from poseloop_trainer.check import Verdict
from poseloop_trainer.samples import sample_workspace

# Starts a named stage, and returns the function to call with each share of it that is done.
Progress = Callable[[str], Callable[[float], None]]

# Hard and missed poses are at most this share of the training samples.
_HARD_SHARE = 8


@dataclass
class Run:
    rig: Rig
    verdict: Verdict
    rng: np.random.Generator
    stage: Progress
    period_s: float
    log: StrPath | None
    motion: Floats | None
    missed_poses: Floats
    missed_values: Floats

    network_errors: dict[str, list[float]] = field(default_factory=dict)
    generations: list[float] = field(default_factory=list)
    work: dict[str, float] = field(default_factory=dict)
    orders: list[tuple[int, int]] = field(default_factory=list)

    def training_samples(self, count: int) -> tuple[Floats, Floats]:
        """Poses and their values: fresh ones, then those that earlier designs missed and the worst conditioned."""
        poses, q = sample_workspace(self.rig, count, self.rng)
        most = count // _HARD_SHARE
        return (
            np.vstack([poses, np.vstack([self.missed_poses, self.verdict.hard_poses])[:most]]),
            np.vstack([q, np.vstack([self.missed_values, self.verdict.hard_values])[:most]]),
        )
