"""What each part of the solver earns: the same bundle with one part taken out, in steps and nanoseconds.

Usage: python hw_tests/bench_parts.py [RIG ...]
"""

import sys
from functools import partial

import numpy as np

import workloads
from peers import compiled
from poseloop import Bundle, Solver
from poseloop.compiled.dispatch import entry_points
from poseloop.kernel import layout, tracking
from poseloop.kernel.num import PARTS
from poseloop.loading import build_model
from poseloop_trainer.reproduce.newtons import TABLE_3
from poseloop_trainer.training.genetic import Coefficients, Scorer, evolve, schedules
from workloads import Workload, aligned

RIGS = ("ybt6-250", "nichub-cranks", "rubin-camera")
ROWS = 20_000


def from_home(design: Bundle) -> Bundle:
    """The least network that loads, eight idle neurons, with heads that always say home."""
    tables = {"input.bias": np.zeros(8), "input.weight": np.zeros((8, 12))}
    tables |= {"real.bias": np.eye(4)[0], "dual.bias": np.zeros(4)}
    tables |= {f"{head}.weight": np.zeros((4, 20)) for head in ("real", "dual")}
    return design.changed(tables, blocks=0)


def compare_cold(trained: Bundle, work: Workload) -> None:
    home, rows = from_home(trained), list(work.q)
    designs = {
        "network, tuned (as trained)": trained,
        "network, best reuse of Jacobians alone": min(schedules(), key=Scorer(trained, work.q)).apply(
            trained
        ),
        "network, plain Newton": Coefficients().apply(trained),
        "network, the paper's coefficients": TABLE_3.apply(trained),
        "from home, tuned": evolve(Scorer(home, work.q), 20, np.random.default_rng(0))[0].apply(home),
        "from home, plain Newton": Coefficients().apply(home),
    }
    solvers = {name: Solver(design) for name, design in designs.items()}

    def singly(solver: Solver) -> None:
        for row in rows:
            solver.solve(row)

    batch = workloads.race({name: (partial(solver.solve, work.q), ROWS) for name, solver in solvers.items()})
    single = workloads.race({name: (partial(singly, solver), ROWS) for name, solver in solvers.items()})
    print(f"{'  cold':<44}{'steps':>8}{'most':>6}{'batch ns':>10}{'one row from Python':>21}")
    for name, solver in solvers.items():
        result = solver.solve(work.q)
        work.require_right(name, result.pose)
        steps = result.iterations
        print(f"    {name:<40}{steps.mean():>8.2f}{steps.max():>6}{batch[name]:>10.0f}{single[name]:>21.0f}")


def compare_starts(trained: Bundle, work: Workload) -> None:
    linear = trained.changed({name: 0 * trained.tables[name] for name in ("ar", "ma")})
    simd, single, *_ = entry_points()
    doubles_per_part = (6 if simd == "baseline" else 8) / PARTS
    starts = {
        "ARMA": (trained, tracking.NEXT),
        "linear": (linear, tracking.NEXT),
        "previous": (linear, tracking.LAST),
    }
    runs, steps = {}, {}
    for name, (design, start) in starts.items():
        state = aligned(np.zeros(layout.STATE_VECTORS * layout.ROW))
        views = [state[round(vector * doubles_per_part) :] for vector in (start, tracking.NEXT)]
        poses, taken = np.empty((ROWS, 6)), np.empty(ROWS, np.uint8)
        run = partial(
            compiled.loops().run_tracker,
            single,
            aligned(build_model(design)),
            state,
            *views,
            work.q,
            poses,
            taken,
        )
        run()
        work.require_right(name, poses)
        runs[name], steps[name] = (run, ROWS), taken.mean()
    times = workloads.race(runs)
    print(
        f"  {work.name:<24}"
        + "".join(f"{name:>11}{steps[name]:>5.2f} steps{times[name]:>4.0f} ns" for name in runs)
    )


def main(names: list[str]) -> None:
    print(workloads.cpu_name())
    for name in names:
        bundle = workloads.trained(name).bundle
        print(f"\n{name}")
        with workloads.one_core():
            compare_cold(bundle.changed(budget=24), workloads.cold(bundle.rig, ROWS))
            for work in workloads.motions(bundle.rig, ROWS):
                compare_starts(bundle, work)


if __name__ == "__main__":
    main(sys.argv[1:] or list(RIGS))
