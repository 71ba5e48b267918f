"""Designs a hexapod's solver: the network that costs least in all, its coefficients and its predictor."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from poseloop.arrays import Floats
from poseloop.kernel import layout
from poseloop_trainer.samples import sample_workspace
from poseloop_trainer.training import arma, genetic, motions
from poseloop_trainer.training.design import Design
from poseloop_trainer.training.dq_network import train_network
from poseloop_trainer.training.run import Run
from poseloop_trainer.training.working_frame import dual_quaternions, pivot_order, working_coordinates

# Neurons in a layer, and residual blocks. The last still leaves a bundle under 32 KB.
SIZES = ((8, 1), (16, 1), (24, 1), (32, 2), (48, 2))

_SAMPLES = 4096
_SCORED = 8192
_TRAINING_STEPS = 800
_GENERATIONS = 20
_OPERATIONS_PER_TANH = 8


def network_work(hidden: int, blocks: int) -> float:
    """Arithmetic operations in one guess, as the kernel counts them for a step."""
    products = layout.FEATURES * hidden + blocks * hidden**2 + 8 * (layout.FEATURES + hidden)
    return products + _OPERATIONS_PER_TANH * hidden * (1 + blocks)


def hexapod_designs(run: Run, base: Design) -> Iterator[Design]:
    """The fastest design first. Each later one has a larger network, which has seen the poses that were missed."""
    rig = run.rig
    scored = np.vstack([run.verdict.hard_values, sample_workspace(rig, _SCORED, run.rng)[1]])
    poses, q = run.training_samples(_SAMPLES)
    base = base.changed(arma.predictor_tables([]), order=pivot_order(rig, poses[:512], q[:512]))

    # A larger network saves steps until it costs more than they do.
    design, work = _with_network(run, base, 0, scored)
    size = 0
    for larger in range(1, len(SIZES)):
        if network_work(*SIZES[larger]) + genetic.LEAST_WORK > work:
            break
        candidate, candidate_work = _with_network(run, base, larger, scored)
        if candidate_work >= work:
            break
        design, work, size = candidate, candidate_work, larger

    for attempt in count():
        yield _with_predictor(run, _with_coefficients(run, design, scored), poses)
        size += 1 if attempt == 0 else 2
        if design.tables["input.bias"].size == SIZES[-1][0]:
            return
        scored = np.vstack([run.missed_values, scored])
        design, _ = _with_network(run, base, min(size, len(SIZES) - 1), scored)


def _with_network(run: Run, base: Design, size: int, scored: Floats) -> tuple[Design, float]:
    """A design with a network of this size, and the work of its whole cold solve."""
    hidden, blocks = SIZES[size]
    poses, q = run.training_samples(_SAMPLES)
    name = f"{hidden} x {1 + blocks}"
    scaled = (q - base.tables["input_middle"]) * base.tables["input_gain"]
    network, run.network_errors[name] = train_network(
        scaled,
        dual_quaternions(run.rig, poses),
        hidden,
        blocks,
        _TRAINING_STEPS,
        run.rng,
        run.stage(f"Network {name}"),
    )
    design = base.changed(network.tables(), blocks=blocks)
    return design, network_work(hidden, blocks) + min(
        map(genetic.Scorer(design, scored), genetic.schedules())
    )


def _with_coefficients(run: Run, design: Design, scored: Floats) -> Design:
    """Tune the coefficients, and keep them only if they also beat plain Newton on other poses."""
    tuned, run.generations = genetic.evolve(
        genetic.Scorer(design, scored), _GENERATIONS, run.rng, run.stage("Genetic algorithm")
    )
    plain = genetic.Coefficients()
    score = genetic.Scorer(
        design, np.vstack([run.missed_values, sample_workspace(run.rig, 4 * _SCORED, run.rng)[1]])
    )
    chosen = min((plain, tuned), key=score)
    run.work = {"plain Newton": score(plain), "tuned": score(chosen)}
    return chosen.apply(design)


def _with_predictor(run: Run, design: Design, poses: Floats) -> Design:
    advance = run.stage("ARMA predictor")
    rig = run.rig
    q = motions.simulated_motion(rig, poses, run.period_s, run.rng) if run.motion is None else run.motion
    result = design.kernel().solve(q)
    if run.log:
        motions.require_run(result.ok, run.log)
    followed = result.pose[motions.longest_run(result.ok)]
    models = (
        arma.fit_predictor(working_coordinates(rig, followed)) if len(followed) >= arma.MIN_SAMPLES else []
    )
    run.orders = [model.order for model in models]
    advance(1)
    return design.changed(arma.predictor_tables(models))
