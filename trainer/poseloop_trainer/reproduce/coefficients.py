"""The Stewart paper's Table 3: the genetic algorithm's coefficients for C-MSFND-NR."""

from dataclasses import replace

from poseloop import Solver
from poseloop_trainer.reproduce.findings import Outcome, PaperClaim, Table, panels
from poseloop_trainer.reproduce.lab import STEWART, TRAINING_SAMPLES, Lab
from poseloop_trainer.reproduce.newtons import TABLE_3
from poseloop_trainer.samples import sample_workspace
from poseloop_trainer.training.genetic import Coefficients, Scorer, evolve

_GENERATIONS = 30
_FACTOR_BOUNDS = (0.9, 1.1)  # eq. 14


def _shipped(solver: Solver) -> Coefficients:
    description, tables = solver.bundle.description, solver.bundle.tables
    steps = description["downhill_steps"], tuple(description["reuse_steps"])
    return Coefficients(tuple(tables["factors"]), tuple(tables["shrink"]), *steps)


def table_3(lab: Lab) -> Outcome:
    solver, rng = lab.solver(STEWART), lab.rng("GA")
    # Steps to spare, so that slow coefficients are charged for their steps and not as failures.
    design = solver.bundle.changed(budget=24)
    training, test = (sample_workspace(solver.rig, TRAINING_SAMPLES, rng)[1] for _ in range(2))
    score, plain, generations = Scorer(design, training), Coefficients(), lab.steps(_GENERATIONS)

    def tuned(least_downhill: int) -> tuple[Coefficients, list[float]]:
        def as_in_paper(genes: Coefficients) -> Coefficients:
            return replace(genes, reuse_steps=(), downhill_steps=max(genes.downhill_steps, least_downhill))

        best, history = evolve(lambda genes: score(as_in_paper(genes)), generations, rng, founders=[plain])
        return as_in_paper(best), history

    runs = {"GA": tuned(0), "GA, M at least 1": tuned(1)}
    entries = {
        "Table 3": TABLE_3,
        "plain Newton": plain,
        **{name: best for name, (best, _) in runs.items()},
        "poseloop": _shipped(solver),
    }
    work = {name: Scorer(design, test)(entry) for name, entry in entries.items()}
    rows = []
    for name, entry in entries.items():
        lists = [" ".join(f"{value:.2f}" for value in values) for values in (entry.factors, entry.shrink)]
        steps, used = Solver(entry.apply(design)).solve(test).iterations.mean(), entry.downhill_steps
        rows.append([name, used, steps, round(work[name]), *(lists if used else ["unused"] * 2)])
    table = Table(
        "On the compiled kernel and the checked travel, from the trained network's guess. The score is counted "
        "arithmetic, not time, on poses that the GA did not see. poseloop's own GA may also reuse a Jacobian.",
        ["", "M", "mean steps", "operations", "factors", "shrink ratios"],
        rows,
    )
    outside = sum(not _FACTOR_BOUNDS[0] <= factor <= _FACTOR_BOUNDS[1] for factor in TABLE_3.factors)
    claims = [
        PaperClaim(
            "Table 3 is a solution of eq. 14.",
            outside == 0,
            f"{outside} of its 8 factors lie outside that equation's bounds of {_FACTOR_BOUNDS[0]} to "
            f"{_FACTOR_BOUNDS[1]}.",
        ),
        PaperClaim(
            "Tuned factors cost less than plain Newton.",
            min(work[name] for name in ("Table 3", *runs)) < 0.99 * work["plain Newton"],
            f"Table 3's cost {work['Table 3'] / work['plain Newton']:.2f} times as much, and the GA's "
            f"{work['GA'] / work['plain Newton']:.2f} times, with M = {entries['GA'].downhill_steps}. Any factor but 1 "
            "spoils Newton's quadratic convergence in that step.",
        ),
    ]
    figure, (scores, factors) = panels("Table 3: the genetic algorithm", 2)
    for name, (_, history) in runs.items():
        scores.plot(history, label=name)
    scores.axhline(score(TABLE_3), color="grey", linestyle="--", label="Table 3")
    scores.axhline(score(plain), color="black", linestyle=":", label="plain Newton")
    scores.set(xlabel="generation", ylabel="operations a pose, best of the population")
    factors.axhspan(*_FACTOR_BOUNDS, alpha=0.15, label="bounds of eq. 14")
    factors.plot(range(1, 9), TABLE_3.factors, "s", color="grey", label="Table 3")
    factors.plot(range(1, 9), entries["GA, M at least 1"].factors, "o", color="C1", label="GA, M at least 1")
    factors.set(xlabel="component of the dual quaternion", ylabel="factor")
    scores.legend()
    factors.legend()
    return Outcome("Stewart, Table 3: the coefficients of C-MSFND-NR", [table], claims, figure)
