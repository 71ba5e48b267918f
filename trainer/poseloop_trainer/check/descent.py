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

# Takes trial states (trials, n, d) and the notes of the n searches. Returns scores (trials, n) and new notes.
Score = Callable[[Floats, Floats], tuple[Floats, Floats]]


class Descent:
    """Local searches that draw the shape of their steps from `samples` of the workspace."""

    def __init__(self, workspace: Workspace, samples: Floats, rounds: int, rng: np.random.Generator) -> None:
        self.workspace, self.samples, self.rounds, self.rng = workspace, samples, rounds, rng

    def minimise(self, score: Score, starts: Floats, notes: Floats) -> tuple[Floats, Floats, Floats]:
        """Descend from each start. Returns the best states, their scores and their notes, lowest first.

        A search's note is whatever its score needs to remember from one step to the next.
        """
        states, searches = starts.copy(), np.arange(len(starts))
        scores, notes = (array[0].copy() for array in score(states[None], notes))
        reach = np.full(len(states), 0.5)
        for _ in range(self.rounds):
            trials = self._trials(states, reach)
            trial_scores, trial_notes = score(trials, notes)
            best = trial_scores.argmin(axis=0), searches
            better = trial_scores[best] < scores
            for kept, tried in (states, trials), (scores, trial_scores), (notes, trial_notes):
                kept[better] = tried[best][better]
            reach = np.minimum(reach * np.where(better, 1.3, 0.75), 1.0)
        order = np.argsort(scores, kind="stable")
        return states[order], scores[order], notes[order]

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
        ends = self.workspace.advance(starts.reshape(-1, width), steps.reshape(-1, width), _BISECTIONS)
        return ends.reshape(steps.shape)
