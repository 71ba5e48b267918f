"""Many local searches of a workspace at once.

The worst poses lie on corners of the travel, on stroke limits and at dead centres, where the scores have
kinks or no derivative. So each search tries random steps that slide along those limits, and keeps the best.
"""

from collections.abc import Callable

import numpy as np

from poseloop.arrays import Floats
from poseloop_trainer.samples import Workspace

_TRIALS = 4
_BISECTIONS = 7

#: From states (n, d) to numbers (n,).
Score = Callable[[Floats], Floats]


class Descent:
    """Local searches that draw the shape of their steps from `samples` of the workspace."""

    def __init__(self, workspace: Workspace, samples: Floats, rounds: int, rng: np.random.Generator) -> None:
        self.workspace, self.samples, self.rounds, self.rng = workspace, samples, rounds, rng

    def minimise(self, score: Score, starts: Floats) -> tuple[Floats, Floats]:
        """Descend from each of n starts. Returns the best states and their scores, lowest first.

        `score` takes states in rounds of n, each round with one state for each search.
        """
        states, scores, searches = starts.copy(), score(starts), np.arange(len(starts))
        reach = np.full(len(states), 0.5)
        for _ in range(self.rounds):
            trials = self._trials(states, reach)
            trial_scores = score(trials)
            best = trial_scores.reshape(_TRIALS, -1).argmin(axis=0) * len(states) + searches
            better = trial_scores[best] < scores
            states[better], scores[better] = trials[best[better]], trial_scores[best[better]]
            reach = np.minimum(reach * np.where(better, 1.3, 0.75), 1.0)
        order = np.argsort(scores, kind="stable")
        return states[order], scores[order]

    def _trials(self, states: Floats, reach: Floats) -> Floats:
        count, width = states.shape
        one, other = self.rng.integers(len(self.samples), size=(2, _TRIALS, count))
        steps = (self.samples[one] - self.samples[other]) * reach[:, None]
        # Half of the trials move one axis alone, which follows an edge of the travel.
        steps[::2] *= 3 * np.eye(width)[self.rng.integers(width, size=steps[::2].shape[:2])]
        starts = np.tile(states, (_TRIALS, 1, 1))
        # A step into a curved limit stops dead. So the later trials back away into the workspace first and
        # then run out to that limit again, which slides along it.
        late = slice(_TRIALS // 2, None)
        retreats = (self.workspace.home - states) * reach[:, None] * self.rng.random((_TRIALS // 2, count, 1))
        retreats *= self.workspace.contains((states + retreats).reshape(-1, width)).reshape(-1, count, 1)
        starts[late] += retreats
        steps[late] = 3 * (steps[late] - retreats)
        return self.workspace.advance(starts.reshape(-1, width), steps.reshape(-1, width), _BISECTIONS)
