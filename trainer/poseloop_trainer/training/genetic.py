"""The genetic algorithm that tunes C-MSFND-NR, scored by the work that the compiled kernel counts."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import Problem

from poseloop.arrays import Floats
from poseloop.bundle import Bundle
from poseloop.compiled.native import Kernel
from poseloop.kernel import layout, newton
from poseloop.loading import build_model
from poseloop.mechanisms.hexapod_model import store_coefficients
from poseloop.model import Contents

# The genes: eight factors and eight shrink ratios within the paper's bounds, the number of downhill steps,
# and whether each of the steps 1 to 4 reuses the last Jacobian. Later steps never do.
_REUSABLE = (1, 2, 3, 4)
_LOWEST = np.array([0.9] * 8 + [0.2] * 8 + [0.0] + [0.0] * len(_REUSABLE))
_HIGHEST = np.array([1.1] * 8 + [1.0] * 8 + [3.99] + [1.0] * len(_REUSABLE))
_POPULATION = 40

# No refinement that has anything to do costs less: one inversion and two steps.
LEAST_WORK = newton.INVERSION_WORK + 2 * newton.STEP_WORK

# A pose that is not solved outweighs any saving.
_FAILURE_WORK = 1e8
# Poses that share a register wait for the slowest. Fixed, so that the choice does not depend on the CPU.
_LANES = 8


@dataclass(frozen=True)
class Coefficients:
    """The defaults are plain Newton."""

    factors: tuple[float, ...] = (1.0,) * 8
    shrink: tuple[float, ...] = (0.5,) * 8
    downhill_steps: int = 0
    reuse_steps: tuple[int, ...] = ()

    @classmethod
    def from_genes(cls, genes: Floats) -> "Coefficients":
        reuse = tuple(step for step, gene in zip(_REUSABLE, genes[17:], strict=True) if gene > 0.5)
        return cls(tuple(genes[:8].tolist()), tuple(genes[8:16].tolist()), int(genes[16]), reuse)

    def genes(self) -> Floats:
        reuse = [0.75 if step in self.reuse_steps else 0.25 for step in _REUSABLE]
        return np.array([*self.factors, *self.shrink, self.downhill_steps + 0.5, *reuse])

    def apply(self, design: Bundle) -> Bundle:
        tables = {"factors": np.array(self.factors), "shrink": np.array(self.shrink)}
        return design.changed(tables, downhill_steps=self.downhill_steps, reuse_steps=list(self.reuse_steps))


class Scorer:
    """The mean work of refining a design's guess at some actuator values, alone and in lanes."""

    def __init__(self, design: Bundle, q: Floats) -> None:
        self._model = np.array(build_model(Coefficients().apply(design)))
        self._q = q[: len(q) // _LANES * _LANES]

    def __call__(self, coefficients: Coefficients) -> float:
        store_coefficients(self._model, Contents(vars(coefficients), vars(coefficients)))
        result = Kernel(self._model, with_notes=True).solve(self._q)
        work = np.where(result.ok, result.note(layout.WORK), _FAILURE_WORK)
        return float(work.mean() + work.reshape(-1, _LANES).max(axis=1).mean()) / 2


def schedules() -> list[Coefficients]:
    """Newton with every pattern of reused Jacobians, plain Newton first."""
    patterns = product((False, True), repeat=len(_REUSABLE))
    return [Coefficients(reuse_steps=tuple(np.compress(reused, _REUSABLE).tolist())) for reused in patterns]


def evolve(
    score: Callable[[Coefficients], float],
    generations: int,
    rng: np.random.Generator,
    advance: Callable[[float], None] = lambda share: None,
    founders: list[Coefficients] | None = None,
) -> tuple[Coefficients, list[float]]:
    """The best coefficients found, and the best score of each generation.

    The founders, `schedules()` unless given, are in the first population, and the best always survives.
    So the result never scores worse than plain Newton.
    """

    class Work(Problem):  # type: ignore[misc]
        def _evaluate(self, genes: Floats, out: dict[str, Any], *args: Any, **kwargs: Any) -> None:
            out["F"] = np.array([score(Coefficients.from_genes(row)) for row in genes])

    first = [founder.genes() for founder in founders or schedules()]
    # Factors far from 1 rarely help, so crowd the others near it.
    others = rng.uniform(_LOWEST, _HIGHEST, (_POPULATION - len(first), len(_LOWEST)))
    others[:, :8] = 1 + (others[:, :8] - 1) * rng.random((len(others), 1)) ** 3
    algorithm = GA(pop_size=_POPULATION, sampling=np.vstack([first, others]))
    problem = Work(n_var=len(_LOWEST), n_obj=1, xl=_LOWEST, xu=_HIGHEST)
    algorithm.setup(problem, termination=("n_gen", generations), seed=int(rng.integers(2**31)))
    best = []
    while algorithm.has_next():
        algorithm.next()
        best.append(float(algorithm.opt[0].F[0]))
        advance(1 / generations)
    return Coefficients.from_genes(algorithm.opt[0].X), best
