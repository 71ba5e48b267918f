"""The searches of one workspace: for the worst conditioning, sensitivity, turn, swivel and clearance."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from poseloop.arrays import Floats
from poseloop.mechanisms.joints import Joints
from poseloop.rotations import turn_between
from poseloop_trainer.assembly import reciprocal_conditions
from poseloop_trainer.check.descent import Descent, Score
from poseloop_trainer.check.joints import JointFigures
from poseloop_trainer.samples import Workspace


@dataclass(frozen=True)
class Effort:
    samples: int
    searches: int
    rounds: int
    restarts: int


THOROUGH = Effort(samples=16_000, searches=96, rounds=30, restarts=2)
QUICK = Effort(samples=400, searches=24, rounds=12, restarts=0)


class Survey:
    """Samples a workspace, then refines the worst samples by local search. Results are states."""

    def __init__(self, workspace: Workspace, effort: Effort, rng: np.random.Generator) -> None:
        self.workspace, self.effort, self.rng = workspace, effort, rng
        self.rig, self.mechanism = workspace.rig, workspace.rig.mechanism
        samples = workspace.sample(effort.samples, rng, edge_fraction=0.7)
        corners = np.array(list(product(*zip(workspace.low, workspace.high, strict=True))))
        homes = np.tile(workspace.home, (len(corners), 1))
        self.samples = np.vstack([workspace.advance(homes, corners - homes), samples])
        self._descent = Descent(workspace, samples, effort.rounds, rng)

    def conditioning(self, states: Floats) -> Floats:
        """The reciprocal of the Jacobian's condition number; negative across a singularity from home."""
        states = np.vstack([self.workspace.home, states])
        q = self.workspace.values(states)
        jacobians = self.mechanism.holding_jacobians(states[:, :6], q)
        sides = self.mechanism.sides(jacobians)
        reciprocal = reciprocal_conditions(jacobians)
        reciprocal[sides * sides[0] < 0] *= -1
        return reciprocal[1:]

    def worst_conditioned(self) -> tuple[Floats, Floats]:
        """The local minima of `conditioning`, lowest first, and their values."""
        return self._lowest(self.conditioning, self.effort.searches, self.effort.restarts)

    def singular_between(self, good: Floats, beyond: Floats) -> Floats:
        """The singular state on the line from a state on home's side to one beyond.

        If the line leaves the workspace, this is the last state known to lie beyond.
        """
        for _ in range(40):
            middle = (good + beyond)[None] / 2
            if not self.workspace.contains(middle)[0]:
                break
            good, beyond = (middle[0], beyond) if self.conditioning(middle)[0] > 0 else (good, middle[0])
        return beyond

    def farthest_turn(self) -> tuple[Floats, float]:
        """The state that is turned farthest from home, and its angle."""
        home = self.mechanism.turns(self.rig.home)

        def less_turn(states: Floats) -> Floats:
            return -turn_between(self.mechanism.turns(states), home)

        states, scores = self._lowest(less_turn, self.effort.searches // 4, self.effort.restarts)
        return states[0], -float(scores[0])

    def pose_errors(self, states: Floats, noise: Floats) -> Floats:
        """(n, 6): how far each pose axis can move when every actuator is off by up to its `noise`."""
        jacobians = self.mechanism.forward_jacobian(states[:, :6], self.workspace.values(states))
        return np.asarray(np.abs(jacobians) @ noise)

    def worst_pose_errors(self, noise: Floats) -> Floats:
        """(6,): the largest of the `pose_errors` in the workspace."""
        each = self.effort.searches // 4
        axes = np.repeat(np.eye(6), each, axis=0)  # the one that each search is for

        def score(states: Floats) -> Floats:
            return np.ravel(-np.vecdot(self.pose_errors(states, noise).reshape(-1, *axes.shape), axes))

        # The axes tend to peak together, so each pass starts from where the others' searches ended too.
        known = self.pose_errors(self.samples, noise)
        for _ in range(1 + self.effort.restarts):
            starts = np.vstack([self._starts(-column, each) for column in known.T])
            ends = self._descent.minimise(score, starts)[0]
            self.samples = np.vstack([self.samples, ends])
            known = np.vstack([known, self.pose_errors(ends, noise)])
        return np.asarray(known.max(axis=0))

    def worst_joints(self) -> JointFigures:
        joints, searches = Joints(self.mechanism), self.effort.searches // 4

        def lowest(measure: Score) -> float:
            return float(self._lowest(measure, searches, restarts=0)[1][0])

        return JointFigures(
            -lowest(lambda states: -joints.swivels(states)[:, 0].max(axis=1)),
            -lowest(lambda states: -joints.swivels(states)[:, 1].max(axis=1)),
            lowest(lambda states: joints.distances(states).min(axis=1, initial=np.inf)),
        )

    def _starts(self, scores: Floats, count: int) -> Floats:
        """The lowest samples. They may share one valley, so most are the lowest of their own corner of the box."""
        order = np.argsort(scores)
        corners = self.samples[order, :6] > np.median(self.samples[:, :6], axis=0)
        champions = order[np.sort(np.unique(corners, axis=0, return_index=True)[1])][: count * 2 // 3]
        return self.samples[np.append(champions, order[: count - len(champions)])]

    def _lowest(self, measure: Score, searches: int, restarts: int) -> tuple[Floats, Floats]:
        """The local minima of `measure`, lowest first, and their values."""
        states, scores = self._descent.minimise(measure, self._starts(measure(self.samples), searches))
        # Searches stall on ridges where several limits meet, so the leaders start afresh, each twice.
        leaders = np.arange(searches // 3)
        for _ in range(restarts):
            states[leaders], scores[leaders] = self._descent.minimise(measure, states[leaders // 2])
        order = np.argsort(scores)
        return states[order], scores[order]
