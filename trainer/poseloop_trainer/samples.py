"""Random poses of a rig's workspace: the part of its travel that is within stroke."""

import numpy as np
from numpy.typing import ArrayLike

from poseloop import Rig
from poseloop.arrays import Bools, Floats, within
from poseloop.errors import InputError

# Rows handled at once: few enough to stay in the cache.
_CHUNK = 1 << 13

# Enough independent samples for a walk to start from, and the most draws spent on finding them.
_WALKERS = 1 << 10
_SEARCH_DRAWS = 1 << 18
_SPREADING_STEPS = 200

# Leaves an edge sample within a ten-millionth of the travel from its stroke limit.
_BISECTIONS = 25


class Workspace:
    """A rig's workspace as a set of states. A state is a pose, followed by the mechanism's extra axes."""

    def __init__(self, rig: Rig, pose_margin: ArrayLike = 0.0, actuator_margin: ArrayLike = 0.0) -> None:
        """The margins widen the travel and the strokes at both ends."""
        self.rig = rig
        self.strokes = rig.strokes + np.multiply.outer(actuator_margin, [-1, 1])
        box = rig.bounds + np.multiply.outer(pose_margin, [-1, 1])
        self._extras = [axis.actuator for axis in rig.mechanism.extra_axes]
        self.box = np.vstack([box, self.strokes[self._extras]])
        self.low, self.high = self.box.T.copy()
        self.home = rig.mechanism.home_state
        self.values = rig.mechanism.values

    def within_stroke(self, states: Floats) -> Bools:
        return within(self.values(states), self.strokes)

    def contains(self, states: Floats) -> Bools:
        return within(states, self.box) & self.within_stroke(states)

    def clip(self, states: Floats) -> Floats:
        """The nearest states in the travel box."""
        return np.clip(states, self.low, self.high)

    def advance(self, starts: Floats, steps: Floats, bisections: int = _BISECTIONS) -> Floats:
        """Move each state by its step, sliding along the travel's faces and stopping at a stroke limit."""
        ends = self.clip(starts + steps)
        blocked = ~self.within_stroke(ends)
        reached, step = starts[blocked], steps[blocked]
        for _ in range(bisections):
            step /= 2
            trial = self.clip(reached + step)
            np.copyto(reached, trial, where=self.within_stroke(trial)[:, None])
        ends[blocked] = reached
        return ends

    def sample(self, count: int, rng: np.random.Generator, edge_fraction: float = 0.25) -> Floats:
        """`count` states in random order, as `sample_workspace` describes."""
        states = self._spread(count, rng)
        edge = rng.permutation(count)[: round(count * edge_fraction)]
        for start in range(0, len(edge), _CHUNK):
            rows = edge[start : start + _CHUNK]
            states[rows] = self._to_edge(states[rows], rng)
        return states

    def _spread(self, count: int, rng: np.random.Generator) -> Floats:
        """Uniform draws from the box. Where most of them miss, the hits walk on to make up the number."""
        found = [self._draw(self.low, self.high, max(2 * count, _SEARCH_DRAWS), max(count, _WALKERS), rng)]
        total = len(found[0])
        walkers = found[0].copy() if total >= _WALKERS else self._scarce_walkers(found[0], rng)
        while total < count:
            found.append(self._walk(walkers, rng))
            total += len(found[-1])
        return np.concatenate(found)[:count]

    def _draw(self, low: Floats, high: Floats, draws: int, enough: int, rng: np.random.Generator) -> Floats:
        hits, total = [], 0
        for _ in range(0, draws, _CHUNK):
            states = low + (high - low) * rng.random((_CHUNK, len(low)))
            hits.append(states[self.within_stroke(states)])
            total += len(hits[-1])
            if total >= enough:
                break
        return np.concatenate(hits)

    def _scarce_walkers(self, hits: Floats, rng: np.random.Generator) -> Floats:
        """Walkers for a workspace that is a tiny part of the box: from ever smaller boxes about its hits."""
        centre = hits[0] if len(hits) else self.home
        for scale in 0.5 ** np.arange(1, 40):
            low, high = centre + scale * (self.low - centre), centre + scale * (self.high - centre)
            hits = np.concatenate([hits, self._draw(low, high, _CHUNK, _WALKERS, rng)])
            if len(hits) >= _WALKERS:
                for _ in range(_SPREADING_STEPS):
                    self._walk(hits, rng)
                return hits
        raise InputError(
            f"{self.rig.name}: the workspace is empty: no pose in the travel has every actuator within its "
            "stroke; check home, the strokes and the unit"
        )

    def _walk(self, walkers: Floats, rng: np.random.Generator) -> Floats:
        """One Metropolis step of every walker, in place; returns those that moved.

        A step is a share of the difference of two other walkers, so it fits the workspace whatever its shape.
        """
        moved = []
        for start in range(0, len(walkers), _CHUNK):
            group = walkers[start : start + _CHUNK]
            one, other = rng.integers(len(walkers), size=(2, len(group)))
            trial = group + rng.uniform(0.05, 0.5, (len(group), 1)) * (walkers[one] - walkers[other])
            inside = self.contains(trial)
            moved.append(trial[inside])
            group[inside] = moved[-1]
        return np.concatenate(moved)

    def _to_edge(self, states: Floats, rng: np.random.Generator) -> Floats:
        """Push half of the states to limits of the travel, and half towards limits of the strokes."""
        by_travel, by_stroke = np.array_split(states, 2)
        travel_steps = _towards_limits(by_travel, self.low, self.high, rng)
        q = self.values(states[:1])[0]
        pose_by_q = self.rig.mechanism.forward_jacobian(states[0, :6], q)
        state_by_q = np.vstack([pose_by_q, np.eye(len(q))[self._extras]])
        low, high = self.strokes.T
        stroke_steps = _towards_limits(self.values(by_stroke), low, high, rng) @ state_by_q.T
        # Twice as far, so that neither rounding nor curvature leaves a state short of the limit.
        return self.advance(states, 2 * np.vstack([travel_steps, stroke_steps]))


def _towards_limits(points: Floats, low: Floats, high: Floats, rng: np.random.Generator) -> Floats:
    """Steps that take from one to all coordinates of each point to a limit: faces, edges and corners."""
    count, width = points.shape
    chosen = rng.random((count, width)).argsort(axis=1) <= rng.integers(width, size=(count, 1))
    return np.where(chosen, np.where(rng.random((count, width)) < 0.5, low, high) - points, 0.0)


def sample_workspace(
    rig: Rig, count: int, rng: np.random.Generator, edge_fraction: float = 0.25
) -> tuple[Floats, Floats]:
    """Poses (count, 6) of the workspace and their actuator values (count, m), in random order.

    `edge_fraction` of them lie on the faces, edges and corners of the travel and on the stroke limits.
    The rest are spread evenly. A hybrid's lift is at any height.
    """
    workspace = Workspace(rig)
    states = workspace.sample(count, rng, edge_fraction)
    return np.ascontiguousarray(states[:, :6]), workspace.values(states)
