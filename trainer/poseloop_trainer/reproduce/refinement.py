"""The Stewart paper's Tables 4, 6 and 8: Newton's method and its variants."""

from functools import partial
from operator import itemgetter

import numpy as np

from poseloop.arrays import Floats
from poseloop_trainer.reproduce import newtons
from poseloop_trainer.reproduce.findings import Outcome, PaperClaim, Table, panels
from poseloop_trainer.reproduce.lab import (
    DUAL_QUATERNIONS,
    STEWART,
    TEST_SAMPLES,
    Lab,
    Region,
    microseconds_each,
)
from poseloop_trainer.reproduce.newtons import RotationMatrices, iterate

METHODS: dict[str, newtons.Method] = {
    "Newton-Raphson": newtons.newton,
    "quasi-Newton": newtons.quasi_newton,
    "downhill": newtons.downhill,
    "PC-M": newtons.pc_m,
    "QMn-M": newtons.qmn_m,
    "C-MSFND-NR": newtons.c_msfnd_nr,
}

# Table 4, with the position put first. It lists the first three methods as failing every case.
STARTS = np.array(
    [[0, 0, 0, 38.25, -63.75, -63.75], [192, -80, -160.8, -62.4, -56, -56], [192, 80, -160.8, 54.4, -56, -56]]
)
ANSWERS = np.array(
    [[0, 0, 0, 40.5, -67.5, -67.5], [240, -100, -201, -78, -70, -70], [240, 100, -201, 68, -70, -70]]
)
_PRINTED_FAILURES = 3

# Tables 6 and 8: mean microseconds, and for Table 8 the mean iterations first.
_PRINTED_FORMS = {"dual quaternions": 117, "rotation matrices": 289}
_PRINTED_METHODS = dict(
    zip(METHODS, [(2.012, 112), (2.012, 278), (1, 53), (2.012, 223), (2.012, 212), (1, 45)], strict=True)
)


def _same(found: Floats, truth: Floats) -> np.ndarray:
    return np.asarray(np.abs(found - truth).max(axis=1) < 1e-3)


def table_4(lab: Lab) -> Outcome:
    q = STEWART.inverse(ANSWERS)
    rows, listed, converged = [], [], []
    for number, (name, method) in enumerate(METHODS.items()):
        found, steps = iterate(DUAL_QUATERNIONS, method, STARTS, q)
        listed.append(_same(found, ANSWERS))
        converged.append(np.isfinite(steps))
        printed = "fails" if number < _PRINTED_FAILURES else "listed pose"
        for case, pose in enumerate(found):
            ours = "listed pose" if listed[-1][case] else "another pose" if converged[-1][case] else "fails"
            numbers = " ".join(f"{value:z.2f}" for value in pose)
            rows.append([case + 1, name, printed, ours, steps[case], numbers])
    table = Table(
        "From the paper's starts, on the leg lengths of its answers. C-MSFND-NR has the coefficients of Table 3.",
        ["case", "method", "paper", "here", "steps", "x y z roll pitch yaw"],
        sorted(rows, key=itemgetter(0)),
    )

    figure, (panel,) = panels("Table 4: each start lies across a singularity", 1)
    mechanism, shares, crossed = STEWART.mechanism, np.linspace(0, 1, 101), 0
    for case, (start, answer) in enumerate(zip(STARTS, ANSWERS, strict=True), 1):
        line = start + shares[:, None] * (answer - start)
        determinants = np.linalg.det(mechanism.holding_jacobians(line, STEWART.inverse(line)))
        crossed += int(determinants[0] * determinants[-1] < 0)
        panel.plot(shares, determinants, label=f"case {case}")
    panel.axhline(0, color="black")
    panel.set(xlabel="from the start (0) to the listed pose (1)", ylabel="determinant of the Jacobian")
    panel.legend()

    old, new = np.array(converged[:_PRINTED_FAILURES]), np.array(listed[_PRINTED_FAILURES:])
    claims = [
        PaperClaim(
            "Newton-Raphson, quasi-Newton and downhill fail on these cases.",
            not old.any(),
            f"{old.sum()} of their {old.size} runs converge to a real pose with these leg lengths, "
            f"{np.sum(listed[:_PRINTED_FAILURES])} of them to the listed one.",
        ),
        PaperClaim(
            "PC-M, QMn-M and C-MSFND-NR reach the listed pose.",
            bool(new.all()),
            f"{new.sum()} of their {new.size} runs do. In {crossed} of the 3 cases the start and the listed "
            "pose lie on opposite sides of a singularity. Both poses fit the lengths exactly, so no method "
            "can know which is meant.",
        ),
    ]
    return Outcome("Stewart, Table 4: starts near a singularity", [table], claims, figure)


def table_6(lab: Lab) -> Outcome:
    seconds = np.arange(10_000) * 0.01
    poses = np.zeros((len(seconds), 6))
    poses[:, 3] = 10 * np.sin(2 * np.pi * seconds / 10)
    q = STEWART.inverse(poses)
    rows: list[list[object]] = []
    times = []
    forms: list[newtons.Equations] = [DUAL_QUATERNIONS, RotationMatrices(STEWART)]
    for name, equations in zip(_PRINTED_FORMS, forms, strict=True):
        solve = partial(iterate, equations, newtons.newton, np.zeros_like(poses), q)
        found, steps = solve()
        times.append(microseconds_each(len(q), solve))
        rows.append([name, steps.mean(), np.abs(found - poses).max(), times[-1], _PRINTED_FORMS[name]])
    solver = lab.solver(STEWART)
    result, compiled = solver.solve(q), microseconds_each(len(q), partial(solver.solve, q))
    worst = np.abs(result.pose - poses).max()
    rows.append(["poseloop, compiled", result.iterations.mean(), worst, compiled, ""])
    table = Table(
        "Newton from zero on 10,000 samples of a roll of 10 degrees over 10 s. Both forms run here in NumPy on all "
        "samples at once, so compare the ratio of their times with the paper's, not the times.",
        ["", "mean steps", "worst error", "us a pose", "paper, us"],
        rows,
    )
    claim = PaperClaim(
        "Dual quaternions are faster than rotation matrices (the paper saves 59.5%).",
        times[0] < times[1],
        f"Here they save {1 - times[0] / times[1]:.0%}. Their equations need no trigonometry but have two "
        "more unknowns, so the figure depends on the implementation.",
    )
    figure, axes = panels("Table 6: time for a pose", 2)
    bars = {"as printed": list(_PRINTED_FORMS.values()), "here, in NumPy": times}
    for panel, title in zip(axes, bars, strict=True):
        panel.bar(list(_PRINTED_FORMS), np.array(bars[title]), color=["C1", "C0"])
        panel.set(title=title, ylabel="microseconds")
    return Outcome("Stewart, Table 6: dual quaternions against rotation matrices", [table], [claim], figure)


def _race(region: Region) -> dict[str, tuple[Floats, float, float]]:
    """Each method's step counts where it converged, its share of true poses, and its time."""
    results = {}
    for name, method in METHODS.items():
        solve = partial(iterate, DUAL_QUATERNIONS, method, region.guesses, STEWART.inverse(region.test))
        found, steps = solve()
        right = float(_same(found, region.test).mean())
        results[name] = steps[np.isfinite(steps)], right, microseconds_each(len(found), solve, repeats=9)
    return results


def table_8(lab: Lab) -> Outcome:
    figure, axes = panels("Table 8: mean iterations from the DQ-BPNN's guess", 3)
    axes[0].barh(list(METHODS), [steps for steps, _ in _PRINTED_METHODS.values()], color="grey")
    axes[0].set(title="as printed")
    tables, races = [], [_race(region) for region in lab.regions]
    ours = "min steps", "max steps", "mean steps", "true pose", "us a pose"
    for region, race, panel in zip(lab.regions, races, axes[1:], strict=True):
        rows = [
            [name, steps.min(), steps.max(), steps.mean(), f"{right:.1%}", time, *_PRINTED_METHODS[name]]
            for name, (steps, right, time) in race.items()
        ]
        caption = (
            f"On {region.name}: {TEST_SAMPLES} poses from the DQ-BPNN's guess to a residual of "
            f"{newtons.TOLERANCE:g} mm, in NumPy. An iteration of PC-M or QMn-M solves two linear systems."
        )
        tables.append(Table(caption, ["", *ours, "paper, steps", "paper, us"], rows))
        panel.barh(list(race), [steps.mean() for steps, _, _ in race.values()])
        panel.set(title=f"here, on {region.name}")
    for panel in axes:
        panel.set(xlabel="iterations")
        panel.invert_yaxis()

    on_box, on_travel = races
    tuned, plain = on_travel["C-MSFND-NR"], on_travel["Newton-Raphson"]
    fastest = min(on_travel, key=lambda name: on_travel[name][2])
    claims = [
        PaperClaim(
            "C-MSFND-NR needs about half of Newton's iterations.",
            tuned[0].mean() < 0.6 * plain[0].mean(),
            f"On the checked travel it needs {tuned[0].mean():.2f} against {plain[0].mean():.2f}. From a good "
            "start the full Newton step is nearly exact, and factors of 0.75 to 1.16 leave up to a quarter "
            "of the error. The paper gives no tolerance.",
        ),
        PaperClaim(
            "C-MSFND-NR is the fastest of the six.",
            fastest == "C-MSFND-NR",
            f"There the fastest is {fastest}, at {on_travel[fastest][2]:.2g} us against {tuned[2]:.2g}.",
        ),
        PaperClaim(
            "The network and C-MSFND-NR solve the paper's whole box.",
            on_box["C-MSFND-NR"][1] == 1,
            f"They return the true pose for {on_box['C-MSFND-NR'][1]:.1%} of it, and for {tuned[1]:.1%} of "
            "the checked travel.",
        ),
    ]
    return Outcome("Stewart, Table 8: six Newton methods", tables, claims, figure)
