"""Designs a hexapod's solver: the network that costs least in all, its coefficients and its predictor."""

from collections.abc import Iterator

from poseloop.arrays import Floats
from poseloop.bundle import Bundle
from poseloop.compiled.native import Kernel
from poseloop.kernel import layout
from poseloop.loading import build_model
from poseloop_trainer.training import arma, genetic, motions
from poseloop_trainer.training.dq_network import train_network
from poseloop_trainer.training.run import TrainingRun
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


def designs(run: TrainingRun, base: Bundle) -> Iterator[Bundle]:
    """The fastest design first. Each later one has a larger network, which has seen the poses that were missed."""
    poses, q = run.samples(_SCORED)
    base = base.changed(arma.predictor_tables([]), order=pivot_order(run.rig, poses[:512], q[:512]))

    # A larger network saves steps until it costs more than they do.
    tried = [_with_network(run, base, SIZES[0])]
    work = _whole_work(tried[0], SIZES[0], q)
    for size in SIZES[1:]:
        if network_work(*size) + genetic.LEAST_WORK > work:
            break
        candidate = _with_network(run, base, size)
        work, before = _whole_work(candidate, size, q), work
        if work >= before:
            break
        tried.append(candidate)

    yield _with_predictor(run, _with_coefficients(run, tried[-1]), poses)
    for size in SIZES[min(len(tried), len(SIZES) - 1) :]:
        yield _with_predictor(run, _with_coefficients(run, _with_network(run, base, size)), poses)


def _with_network(run: TrainingRun, base: Bundle, size: tuple[int, int]) -> Bundle:
    hidden, blocks = size
    name = f"{hidden} x {1 + blocks}"
    advance = run.stage(f"Network {name}")
    poses, q = run.samples(_SAMPLES)
    scaled = (q - base.tables["input_middle"]) * base.tables["input_gain"]
    targets = dual_quaternions(run.rig, poses)
    network, run.network_errors[name] = train_network(
        scaled, targets, *size, _TRAINING_STEPS, run.rng, advance
    )
    return base.changed(network.tables(), blocks=blocks)


def _whole_work(design: Bundle, size: tuple[int, int], q: Floats) -> float:
    """Of a cold solve, with the best reuse of Jacobians."""
    return network_work(*size) + min(map(genetic.Scorer(design, q), genetic.schedules()))


def _with_coefficients(run: TrainingRun, design: Bundle) -> Bundle:
    """Tune the coefficients, and keep them only if they also beat plain Newton on other poses."""
    advance = run.stage("Genetic algorithm")
    score = genetic.Scorer(design, run.samples(_SCORED)[1])
    tuned, run.generations = genetic.evolve(score, _GENERATIONS, run.rng, advance)
    plain = genetic.Coefficients()
    score = genetic.Scorer(design, run.samples(4 * _SCORED)[1])
    chosen = min((plain, tuned), key=score)
    run.work = {"plain Newton": score(plain), "tuned": score(chosen)}
    run.facts["Network"] = (
        f"{1 + design.description['blocks']} layers of {len(design.tables['input.bias'])} neurons"
    )
    reused = ", ".join(str(step + 1) for step in chosen.reuse_steps) or "none"
    run.facts["Refinement"] = (
        f"{chosen.downhill_steps} downhill steps; steps that reuse a Jacobian: {reused}; "
        f"{run.work['tuned'] / run.work['plain Newton']:.0%} of plain Newton's work"
    )
    return chosen.apply(design)


def _with_predictor(run: TrainingRun, design: Bundle, poses: Floats) -> Bundle:
    advance = run.stage("ARMA predictor")
    rig = run.rig
    q = motions.simulated_motion(rig, poses, run.period_s, run.rng) if run.motion is None else run.motion
    result = Kernel(build_model(design)).solve(q)
    if run.log:
        motions.require_run(result.ok, run.log)
    followed = result.pose[motions.longest_run(result.ok)]
    models = (
        arma.fit_predictor(working_coordinates(rig, followed)) if len(followed) >= arma.MIN_SAMPLES else []
    )
    orders = " ".join("({},{})".format(*model.order) for model in models)
    run.facts["Predictor"] = f"ARMA orders {orders}" if models else "linear"
    advance(1)
    return design.changed(arma.predictor_tables(models))
