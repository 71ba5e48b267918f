"""Times poseloop beside CasADi, LinuxCNC's genhexkins, NumPy and SciPy, on one core, checking every answer.

Usage: python hw_tests/bench_solver.py [RIG ...]

POSELOOP_SIMD=avx2 times the AVX2 build on a CPU that has AVX-512. CasADi's C still gets all that the CPU has.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

import workloads
from peers import compiled, interpreted
from poseloop import Rig, Solver
from poseloop.arrays import Floats
from poseloop.compiled.dispatch import entry_points
from poseloop.kernel import layout
from poseloop.loading import build_model
from workloads import Workload, aligned

ROWS = 20_000
SLOW_ROWS = 300
BATCH_ROWS = 100_000
RIGS = ("ybt6-250", "linuxcnc-6-3", "rubin-camera", "sardinia-subreflector")

BASELINE = "CasADi, generated C"

Ticks = NDArray[np.int64] | None


@dataclass(frozen=True)
class Entry:
    """`run(q, poses, ticks)` solves the rows. It may skip storing the poses in a pass that has no ticks."""

    run: Callable[[Floats, Floats, Ticks], object]
    rows: int = ROWS
    per_call: bool = True


def from_python(method: Callable[[Floats], object], work: Workload) -> Entry:
    """One call per row, reading .pose."""
    rows = list(work.q[:ROWS])

    def run(q: Floats, poses: Floats, ticks: Ticks) -> None:
        if ticks is None:
            for row in rows:
                method(row).pose  # noqa: B018
            return
        for index, row in enumerate(rows):
            poses[index] = method(row).pose
            ticks[index] = time.monotonic_ns()

    return Entry(run)


def whole(method: Callable[[Floats], object], rows: int) -> Entry:
    def run(q: Floats, poses: Floats, ticks: Ticks) -> None:
        found = method(q).pose
        if ticks is not None:
            poses[:] = found

    return Entry(run, rows, per_call=False)


def stepwise(solve: Callable[[Floats, Floats], Floats], start: Floats, warm: bool) -> Entry:
    def run(q: Floats, poses: Floats, ticks: Ticks) -> None:
        for row in range(len(q)):
            poses[row] = solve(poses[row - 1] if warm and row else start, q[row])
            if ticks is not None:
                ticks[row] = time.monotonic_ns()

    return Entry(run, SLOW_ROWS)


def ours(solver: Solver, work: Workload, warm: bool) -> dict[str, Entry]:
    model = aligned(build_model(solver.bundle))
    state = aligned(np.zeros(layout.STATE_VECTORS * layout.ROW)) if warm else None
    from_c = Entry(partial(compiled.loops().run_kernel, entry_points()[1], model, state))
    if warm:
        return {
            "poseloop, one row, compiled": from_c,
            "poseloop tracker.run": whole(solver.tracker().run, ROWS),
            "poseloop tracker.step from Python": from_python(solver.tracker().step, work),
        }
    return {
        "poseloop, one row, compiled": from_c,
        f"poseloop solve, {BATCH_ROWS:,} rows": whole(solver.solve, BATCH_ROWS),
        "poseloop solve, one row from Python": from_python(solver.solve, work),
    }


def peers(rig: Rig, work: Workload, warm: bool, everyone: bool) -> dict[str, Entry]:
    start = work.poses[0].copy() if warm else np.array(rig.home)
    found = {BASELINE: Entry(partial(compiled.loops().run_peer, compiled.casadi_c(rig), start, warm))}
    if everyone:
        try:
            found["genhexkins"] = Entry(
                partial(compiled.loops().run_peer, compiled.genhexkins(rig), start, warm)
            )
        except (OSError, subprocess.CalledProcessError) as error:
            print(
                f"genhexkins is left out, as it needs Debian's linuxcnc-uspace package: {error}",
                file=sys.stderr,
            )
        forward, hexapod = compiled.casadi_forward(rig), interpreted.Hexapod(rig)
        radians = np.array([1.0] * 3 + [np.pi / 180] * 3)
        found["CasADi from Python"] = stepwise(
            lambda pose, q: forward(pose * radians, q).full().ravel() / radians, start, warm
        )
        found["NumPy Newton"] = stepwise(hexapod.newton, start, warm)
        found["SciPy fsolve"] = stepwise(hexapod.fsolve, start, warm)
    return found


def compare(solver: Solver, work: Workload, everyone: bool) -> None:
    warm = work.name != "cold"
    entries = peers(solver.rig, work, warm, everyone) | ours(solver, work, warm)
    runs, tails = {}, {}
    for name, entry in entries.items():
        q, poses, ticks = (
            work.q[: entry.rows],
            np.full((entry.rows, 6), np.nan),
            np.ones(entry.rows, np.int64),
        )
        entry.run(q, poses, ticks)
        work.require_right(name, poses)
        tails[name] = f"{np.percentile(np.diff(ticks), 99.9):,.0f}" if entry.per_call else ""
        runs[name] = (partial(entry.run, q, poses, None), entry.rows)
    times = workloads.race(runs)
    print(f"\n{solver.rig.name + ', ' + work.name:<48}{'median ns':>10}{'99.9% ns':>12}{'x CasADi C':>12}")
    for name, nanoseconds in times.items():
        print(f"  {name:<46}{nanoseconds:>10,.0f}{tails[name]:>12}{times[BASELINE] / nanoseconds:>12.2f}")


def main(names: list[str]) -> None:
    print(workloads.cpu_name())
    for name in names:
        solver = workloads.trained(name)
        everyone = name == names[0] and solver.rig.rotation == "Rz*Ry*Rx"
        print(
            f"\n== {solver.rig.name}: {solver.simd} kernel, tolerance {solver.tolerance:.0e} {solver.rig.unit}"
        )
        with workloads.one_core():
            for work in [workloads.cold(solver.rig, BATCH_ROWS), *workloads.motions(solver.rig, ROWS)]:
                compare(solver, work, everyone)


if __name__ == "__main__":
    main(sys.argv[1:] or list(RIGS))
