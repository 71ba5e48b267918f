"""What the steps of one training run share, and what they record for the report."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from poseloop import Rig
from poseloop.arrays import Floats
from poseloop.files import StrPath
from poseloop_trainer.check import Verdict
from poseloop_trainer.samples import Workspace

# Starts a named stage, and returns the function to call with each share of it that is done.
Progress = Callable[[str], Callable[[float], None]]

# One sample in this many lies near a pose that is hard to solve.
_CROWDED_SHARE = 12


@dataclass
class TrainingRun:
    rig: Rig
    verdict: Verdict
    rng: np.random.Generator
    stage: Progress
    period_s: float
    log: StrPath | None
    motion: Floats | None

    network_errors: dict[str, list[float]] = field(default_factory=dict)
    generations: list[float] = field(default_factory=list)
    work: dict[str, float] = field(default_factory=dict)
    #: The summary's lines about the latest design.
    facts: dict[str, str] = field(default_factory=dict)
    #: The states that each earlier design missed.
    trouble: list[Floats] = field(default_factory=list)

    def samples(self, count: int) -> tuple[Floats, Floats]:
        """Fresh workspace poses and their values, in random order.

        Some are crowded, at every scale, around the poses that are hardest to solve: the worst conditioned,
        and any that an earlier design missed. Even sampling would meet those once in a million.
        """
        workspace, rng = Workspace(self.rig), self.rng
        states = workspace.sample(count, rng)
        crowded = rng.permutation(count)[: count // _CROWDED_SHARE]
        groups = self.verdict.hard_states, *self.trouble
        starts = np.vstack([group[rng.integers(len(group), size=len(crowded))] for group in groups])
        starts = starts[workspace.contains(starts)]
        starts = starts[rng.permutation(len(starts))[: len(crowded)]]
        steps = rng.normal(size=starts.shape) * states.std(axis=0)
        steps *= 10 ** rng.uniform(-3, -0.3, (len(starts), 1))
        states[crowded[: len(starts)]] = workspace.advance(starts, steps, bisections=12)
        return np.ascontiguousarray(states[:, :6]), workspace.values(states)
