"""Runs the box search on every core. What it finds does not depend on how many there are, or on their speed."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from importlib import import_module
from itertools import repeat
from types import ModuleType
from typing import Any

import numpy as np

from poseloop.arrays import Floats
from poseloop.compiled.cpu import instruction_sets
from poseloop_trainer.proof.problem import Problem

# Each round deals the open boxes into this many shares, and spends this many boxes on each: about 10 ms.
_SHARES = 8
_BOXES_PER_SHARE = 2000
_DEPTH = 24  # the column that counts a box's splits


@cache
def fastest_build() -> ModuleType:
    build = "avx2" if "avx2" in instruction_sets() else "baseline"
    return import_module(f"poseloop_trainer.proof.boxes_{build}")


def first_box(scaled: dict[str, Any]) -> Floats:
    """(1, 26): all pairs of poses, as boxes.pxi holds a box."""
    low, high = scaled["low"], scaled["high"]
    return np.concatenate([low, (low - high) / 2, high, (high - low) / 2, [0, 0]])[None]


class Search:
    """Every pair of twins, and every singular pose paired with itself, is in an open or an undecided box."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._scaled = problem.scaled
        self.open = first_box(self._scaled)
        self.undecided = self.open[:0]
        self.examined = 0

    @property
    def proved(self) -> bool:
        return not len(self.open) and not len(self.undecided)

    def tighten(self) -> None:
        """Start again, if the strokes leave much of the travel out of reach. Takes up to half a second."""
        tight = fastest_build().tightened(self._scaled)
        if np.prod((tight["high"] - tight["low"]) / (self._scaled["high"] - self._scaled["low"])) < 0.8:
            self._scaled, self.open, self.undecided = tight, first_box(tight), self.open[:0]

    def run(self, boxes: int) -> int:
        """Go on until nothing is open, a box is undecided, or the round that reaches `boxes` in all has ended.

        Returns the boxes that this call examined.
        """
        work = partial(fastest_build().advance, self._scaled)
        known, before = len(self.undecided), self.examined
        with ThreadPoolExecutor(min(_SHARES, os.cpu_count() or 1)) as pool:
            while len(self.open) and len(self.undecided) == known and self.examined < boxes:
                shares = [self.open[first::_SHARES].copy() for first in range(min(_SHARES, len(self.open)))]
                left, undecided, counts = zip(*pool.map(work, shares, repeat(_BOXES_PER_SHARE)), strict=True)
                self.open = np.vstack(left)
                self.open = self.open[np.argsort(self.open[:, _DEPTH], kind="stable")]
                self.undecided = np.vstack([self.undecided, *undecided])
                self.examined += sum(counts)
        return self.examined - before
