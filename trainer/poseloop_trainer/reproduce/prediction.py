"""The Stewart paper's Tables 5 and 9: ARMA orders by BIC, and ARMA against linear prediction."""

import numpy as np

from poseloop import Solver
from poseloop.arrays import Floats
from poseloop.parts import AXES
from poseloop_trainer.reproduce.findings import Outcome, PaperClaim, Table, panels
from poseloop_trainer.reproduce.lab import STEWART, Lab
from poseloop_trainer.training.arma import Arma, select_order

_AMPLITUDES = np.repeat([10.0, 5.0], 3)
_SINE_S = 6.0
_PERIOD_S = 0.01
_SAMPLES = 3000
_SETTLING = 300
_LINEAR = Arma(ar=(2.0, -1.0))  # eq. 15

# Table 5's order, and Table 9's largest deviations in percent, in the order x y z roll pitch yaw.
_PRINTED_ORDER = (2, 1)
_PRINTED_LINEAR = np.array([0.83, 0.84, 0.85, 0.83, 0.84, 0.84])
_PRINTED_ARMA = np.array([0.71, 0.70, 0.71, 0.70, 0.70, 0.70])


def _recording(solver: Solver, counted: bool, rng: np.random.Generator) -> Floats:
    """The paper's sines as the solver reports them, from a random moment, in percent of their amplitudes."""
    seconds = rng.uniform(0, _SINE_S) + _PERIOD_S * np.arange(_SAMPLES)
    q = solver.rig.inverse(np.sin(2 * np.pi * seconds / _SINE_S)[:, None] * _AMPLITUDES)
    if counted:
        q = solver.rig.rounded(q)
    return np.asarray(100 * solver.solve(q).pose / _AMPLITUDES)


def tables_5_and_9(lab: Lab) -> Outcome:
    solver, rng = lab.solver(STEWART), lab.rng("ARMA")
    figure, axes = panels("Table 9: error of the one-step prediction of x", 2)
    tables = []
    for counted, panel in zip((False, True), axes, strict=True):
        source = "1 um encoder counts" if counted else "exact leg lengths"
        fitted, tested = _recording(solver, counted, rng), _recording(solver, counted, rng)
        models = [select_order(series) for series in fitted.T]
        pairs = zip(models, tested.T, strict=True)
        errors = np.array([[_LINEAR.errors(each), model.errors(each)] for model, each in pairs])[
            ..., _SETTLING:
        ]
        linear, arma = np.abs(errors).max(axis=2).T
        orders, gains = [model.order for model in models], 1 - arma / linear
        caption = (
            f"With {source}: sines of 10 mm and 5 degrees over 6 s, sampled at 100 Hz. Orders up to (4, 2) are fitted "
            "to one run and tested on another. Deviations are the largest, in percent of the amplitude."
        )
        header = ["axis", "order", "linear", "ARMA", "paper, order", "paper, linear", "paper, ARMA"]
        columns = AXES, orders, linear, arma, [_PRINTED_ORDER] * 6, _PRINTED_LINEAR, _PRINTED_ARMA
        tables.append(Table(caption, header, list(zip(*columns, strict=True))))
        for name, error in zip(("linear", "ARMA"), errors[0, :, :600], strict=True):
            panel.plot(_PERIOD_S * np.arange(len(error)), error, label=name, linewidth=0.9)
        panel.set(title=source, xlabel="time (s)", ylabel="percent of the amplitude")
        panel.legend(loc="upper right")

    # The paper recorded a real machine, so its claims are judged on the run with encoder counts.
    claims = [
        PaperClaim(
            f"BIC picks the order {_PRINTED_ORDER} on every axis.",
            set(orders) == {_PRINTED_ORDER},
            f"With encoder counts it picks {', '.join(map(str, sorted(set(orders))))}. A sine needs two AR "
            "terms; the rest of the order models the noise, and the paper's recording is not published. "
            "Models whose MA part is nearly unstable are left out here, as in training.",
        ),
        PaperClaim(
            "ARMA predicts at least 13% better than the straight line.",
            gains.min() >= 0.13,
            f"With encoder counts it is {gains.min():.0%} to {gains.max():.0%} better.",
        ),
        PaperClaim(
            "The straight line is off by about 0.84%.",
            linear.max() > _PRINTED_LINEAR.min() / 2,
            f"Here it is off by {linear.max():.2g}% at most. The paper's figure needs far more noise or a slower "
            "sample rate, and it states neither for this test.",
        ),
    ]
    return Outcome("Stewart, Tables 5 and 9: ARMA prediction", tables, claims, figure)
