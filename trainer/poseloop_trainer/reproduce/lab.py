"""What the experiments share: the seed, trained solvers and networks, and a stopwatch."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch

from poseloop import Rig, Solver
from poseloop.arrays import Floats
from poseloop_trainer import pipeline
from poseloop_trainer.reproduce.newtons import DualQuaternions
from poseloop_trainer.training.dq_network import features, train_network

STEWART = Rig.load("ybt6-250")
DUAL_QUATERNIONS = DualQuaternions(STEWART)

# The Stewart paper's sample counts, and the box that it draws them from.
TRAINING_SAMPLES = 4096
TEST_SAMPLES = 729
PAPER_BOX = np.repeat([300.0, 85.0], 3)

HIDDEN = 32
_NETWORK_STEPS = 400


@dataclass(frozen=True)
class Region:
    """A box of YBT6-250 poses with its test set, and what a DQ-BPNN trained on it guesses for that set."""

    name: str
    reach: Floats
    training: Floats
    test: Floats
    inputs: Floats  # the scaled leg lengths of `training`
    test_inputs: Floats
    guesses: Floats
    weights: int


@dataclass
class Lab:
    """`effort` scales the training steps; under 1 it only serves to try the code."""

    seed: int = 0
    effort: float = 1.0
    solvers: dict[str, Solver] = field(default_factory=dict)

    def rng(self, purpose: str) -> np.random.Generator:
        """Random numbers that do not depend on which other experiments have run."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def steps(self, full: int) -> int:
        return max(2, round(full * self.effort))

    def solver(self, rig: Rig) -> Solver:
        """The product itself, trained as `poseloop train` does."""
        if rig.name not in self.solvers:
            self.solvers[rig.name] = Solver(pipeline.train(rig, self.seed).bundle)
        return self.solvers[rig.name]

    @cached_property
    def regions(self) -> tuple[Region, Region]:
        """The paper's box, then the shipped rig's travel."""
        travel = STEWART.bounds[:, 1]
        return self._region("the paper's box", PAPER_BOX), self._region("the checked travel", travel)

    def _region(self, name: str, reach: Floats) -> Region:
        rng = self.rng(name)
        training, test = (rng.uniform(-reach, reach, (n, 6)) for n in (TRAINING_SAMPLES, TEST_SAMPLES))
        scale = min_max(STEWART.inverse(training))
        inputs, test_inputs = scale(STEWART.inverse(training)), scale(STEWART.inverse(test))
        targets = DUAL_QUATERNIONS.start(training)
        network, _ = train_network(inputs, targets, HIDDEN, 1, self.steps(_NETWORK_STEPS), rng)
        guesses = DUAL_QUATERNIONS.poses(network(features(torch.from_numpy(test_inputs))).detach().numpy())
        weights = sum(parameter.numel() for parameter in network.parameters())
        return Region(name, reach, training, test, inputs, test_inputs, guesses, weights)


def min_max(samples: Floats) -> Callable[[Floats], Floats]:
    """The map that takes each column of these samples to [-1, 1]."""
    low, span = samples.min(axis=0), np.ptp(samples, axis=0)
    return lambda values: 2 * (values - low) / span - 1


def microseconds_each(count: int, job: Callable[[], object], repeats: int = 5) -> float:
    """CPU time for each of the `count` poses of a job, at best."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return 1e6 * min(times) / count
