"""The SG-III paper: one network, six networks, and position compensation."""

from collections.abc import Callable

import numpy as np

from poseloop import Rig
from poseloop.arrays import Floats
from poseloop.parts import AXES
from poseloop_trainer.reproduce.findings import Outcome, PaperClaim, Table, panels
from poseloop_trainer.reproduce.lab import Lab, min_max
from poseloop_trainer.samples import sample_workspace
from poseloop_trainer.training.levenberg import fit_network

_TRAINING_SAMPLES = 2000
_TEST_SAMPLES = 100
_UNITS = 8
_STEPS = 150
_ROUNDS = (1, 2, 4)


def _with_lift_held(rig: Rig, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Poses with the lift at home, and the values of the other seven actuators."""
    poses, q = sample_workspace(rig, 2 * count, rng, edge_fraction=0)
    poses = rig.mechanism.poses(rig.mechanism.coordinates(poses, q), rig.inverse(rig.home))
    poses = poses[rig.contains(poses)][:count]
    return poses, rig.inverse(poses)[:, :7]


def compensate(rig: Rig, network: Callable[[Floats], Floats], q: Floats, rounds: int) -> Floats:
    """The paper's loop: add each guess's actuator error to the network's input, and guess again."""
    inputs = q.copy()
    for _ in range(rounds):
        inputs += q - rig.inverse(network(inputs))[:, :7]
    return network(inputs)


def sg3(lab: Lab) -> Outcome:
    rig, rng = Rig.load("sg3"), lab.rng("sg3")
    training, training_q = _with_lift_held(rig, _TRAINING_SAMPLES, rng)
    poses, q = _with_lift_held(rig, _TEST_SAMPLES, rng)
    scale = min_max(training_q)
    one, *six = (
        fit_network(scale(training_q), targets, _UNITS, rng, lab.steps(_STEPS))[0]
        for targets in (training, *np.hsplit(training, 6))
    )

    def six_networks(values: Floats) -> Floats:
        return np.hstack([network(scale(values)) for network in six])

    errors = {"one network": one(scale(q)) - poses, "six networks": six_networks(q) - poses}
    for rounds in _ROUNDS:
        errors[f"compensated x{rounds}"] = compensate(rig, six_networks, q, rounds) - poses
    anywhere, anywhere_q = sample_workspace(rig, _TEST_SAMPLES, rng)
    errors["poseloop, any lift"] = lab.solver(rig).solve(anywhere_q).pose - anywhere
    worst = {name: np.abs(error).max(axis=0) for name, error in errors.items()}

    printed = ["only plotted", "10 times better; angles 1e-3", "", "", "position 1e-3", ""]
    table = Table(
        f"Worst error on {_TEST_SAMPLES} test poses, in mm and degrees, with the lift held. The paper gives the "
        "travel but no dimensions, so this is the shipped sg3, whose dimensions are assumed.",
        ["", *AXES, "paper"],
        [[name, *row, paper] for (name, row), paper in zip(worst.items(), printed, strict=True)],
    )
    gains = worst["one network"] / worst["six networks"]
    angle, position = worst["six networks"][3:].max(), worst[f"compensated x{_ROUNDS[-1]}"][:3].max()
    claims = [
        PaperClaim(
            "Six single-output networks are an order of magnitude better than one network, on every axis.",
            gains.min() >= 10,
            f"They are {gains.min():.3g} to {gains.max():.3g} times better. The gain depends on the "
            "dimensions and on the starting weights.",
        ),
        PaperClaim(
            "Their angles are right to the order of 1e-3 degrees.", angle < 1e-2, f"The worst is {angle:.2g}."
        ),
        PaperClaim(
            "Compensation brings the position to the order of 1e-3 mm.",
            position < 1e-2,
            f"After {_ROUNDS[-1]} rounds the worst is {position:.2g} mm.",
        ),
    ]
    figure, axes = panels("SG-III: error of each test pose, sorted", 2)
    parts = {"position (mm)": slice(3), "angle (degrees)": slice(3, 6)}
    for panel, (label, part) in zip(axes, parts.items(), strict=True):
        for name, error in errors.items():
            panel.semilogy(np.sort(np.linalg.norm(error[:, part], axis=1)), label=name)
        panel.axhline(1e-3, color="black", linestyle=":", label="the paper's 1e-3")
        panel.set(xlabel="test pose", ylabel=label)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
    return Outcome("SG-III: networks and position compensation", [table], claims, figure)
