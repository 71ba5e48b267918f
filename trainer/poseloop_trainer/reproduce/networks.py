"""The Stewart paper's Table 7: a plain network against the DQ-BPNN."""

import numpy as np

from poseloop.arrays import Floats
from poseloop.parts import AXES
from poseloop_trainer.reproduce.findings import Outcome, PaperClaim, Table, panels
from poseloop_trainer.reproduce.lab import DUAL_QUATERNIONS, HIDDEN, STEWART, TEST_SAMPLES, Lab, Region
from poseloop_trainer.reproduce.newtons import iterate, newton
from poseloop_trainer.training.levenberg import fit_network

METRICS = ("R2", "MAE", "MAPE %", "RMSE", "MSE")

# Table 7, with its rows put in the order x y z roll pitch yaw.
_BPNN = [
    [0.991, 0.045, 11.681, 0.058, 0.003],
    [0.968, 0.067, 15.772, 0.110, 0.012],
    [0.987, 0.052, 12.955, 0.070, 0.005],
    [0.982, 0.051, 12.693, 0.083, 0.007],
    [0.994, 0.032, 6.769, 0.046, 0.002],
    [0.991, 0.043, 10.036, 0.059, 0.004],
]
_DQ_BPNN = [
    [0.992, 0.041, 8.663, 0.054, 0.0029],
    [0.987, 0.051, 12.326, 0.069, 0.005],
    [0.993, 0.038, 8.390, 0.049, 0.002],
    [0.999, 0.018, 3.827, 0.023, 0.001],
    [0.999, 0.015, 3.074, 0.019, 0.001],
    [0.999, 0.018, 4.075, 0.023, 0.001],
]
_PRINTED = {"BPNN": np.array(_BPNN), "DQ-BPNN": np.array(_DQ_BPNN)}
_RMSE = METRICS.index("RMSE")
_PLAIN_STEPS = 60


def metrics(guesses: Floats, truth: Floats) -> Floats:
    """(axes, METRICS), by their usual definitions."""
    errors = np.abs(guesses - truth)
    squared = np.mean(errors**2, axis=0)
    relative = 100 * np.mean(errors / np.abs(truth), axis=0)
    fit = 1 - squared / truth.var(axis=0)
    return np.column_stack([fit, errors.mean(axis=0), relative, squared**0.5, squared])


def _scores(lab: Lab, region: Region) -> tuple[dict[str, Floats], int]:
    """Both networks' metrics, with poses scaled to [-1, 1], and the plain network's number of weights."""
    plain, _ = fit_network(region.inputs, region.training, HIDDEN, lab.rng("BPNN"), lab.steps(_PLAIN_STEPS))
    guesses, truth = (
        {"BPNN": plain(region.test_inputs), "DQ-BPNN": region.guesses},
        region.test / region.reach,
    )
    scores = {name: metrics(poses / region.reach, truth) for name, poses in guesses.items()}
    return scores, plain.weights.size


def _table(caption: str, scores: dict[str, Floats], printed: bool) -> Table:
    def cell(name: str, axis: int, metric: int) -> str:
        ours = format(scores[name][axis, metric], ".3g" if metric else ".5f")
        return f"{ours} ({_PRINTED[name][axis, metric]:g})" if printed else ours

    rows = [
        [name, AXES[axis], *(cell(name, axis, k) for k in range(5))] for name in scores for axis in range(6)
    ]
    return Table(caption, ["", "axis", *METRICS], rows)


def _twin_share(region: Region) -> float:
    """The share of test poses for which Newton from home reaches another pose in the same box."""
    found, _ = iterate(DUAL_QUATERNIONS, newton, np.zeros_like(region.test), STEWART.inverse(region.test))
    other = np.abs(found - region.test).max(axis=1) > 1e-3
    return float(np.mean(other & np.all(np.abs(found) <= region.reach, axis=1)))


def table_7(lab: Lab) -> Outcome:
    box, travel = lab.regions
    (on_box, weights), (on_travel, _) = _scores(lab, box), _scores(lab, travel)
    tables = [
        _table(
            f"On the paper's box of 300 mm and 85 degrees, with its figures in brackets: {TEST_SAMPLES} test poses, "
            f"each axis scaled to [-1, 1]. The paper gives no layer sizes. Here both networks are {HIDDEN} wide: "
            f"the BPNN has {weights} weights and is fitted by Levenberg-Marquardt, and the DQ-BPNN has {box.weights} "
            "and is fitted as `poseloop train` does.",
            on_box,
            printed=True,
        ),
        _table("On the checked travel of 150 mm and 20 degrees, scaled likewise.", on_travel, printed=False),
    ]
    ratios = [scores["DQ-BPNN"][:, _RMSE] / scores["BPNN"][:, _RMSE] for scores in (on_box, on_travel)]
    fit, printed_fit = on_box["DQ-BPNN"][:, 0], _PRINTED["DQ-BPNN"][:, 0]
    spread = np.median([table[:, _RMSE] / np.sqrt(1 - table[:, 0]) for table in _PRINTED.values()])
    claims = [
        PaperClaim(
            "The DQ-BPNN beats the BPNN on every axis.",
            ratios[0].max() < 1,
            f"Its RMSE is {ratios[0].min():.2f} to {ratios[0].max():.2f} times the BPNN's on the paper's box, "
            f"and {ratios[1].min():.2f} to {ratios[1].max():.2f} times on the checked travel. The box's "
            "ambiguity, named next, limits both.",
        ),
        PaperClaim(
            f"The DQ-BPNN reaches an R2 of {printed_fit.min()} to {printed_fit.max()} on that box.",
            fit.min() >= printed_fit.min(),
            f"It reaches {fit.min():.3f} to {fit.max():.3f}. The box has no single answer to learn: for "
            f"{_twin_share(box):.0%} of the test poses, Newton from home finds another pose in it with the "
            "same lengths.",
        ),
        PaperClaim(
            "Table 7 is in mm and degrees.",
            spread > box.test.std(axis=0).min() / 2,
            f"Its own R2 and RMSE imply outputs with a standard deviation of {spread:.2f}. Outputs scaled to "
            f"[-1, 1] have 0.58, and the box has {box.test[:, :3].std():.0f} mm and "
            f"{box.test[:, 3:].std():.0f} degrees.",
        ),
    ]
    figure, axes = panels("Table 7: RMSE on the test set, with each axis scaled to [-1, 1]", 3)
    titles = ("as printed", f"here, on {box.name}", f"here, on {travel.name}")
    for panel, title, scores in zip(axes, titles, (_PRINTED, on_box, on_travel), strict=True):
        for offset, (name, table) in zip((-0.2, 0.2), scores.items(), strict=True):
            panel.bar(np.arange(6) + offset, table[:, _RMSE], 0.4, label=name)
        panel.set(title=title, xticks=range(6), xticklabels=AXES, ylabel="RMSE")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
    return Outcome("Stewart, Table 7: BPNN against DQ-BPNN", tables, claims, figure)
