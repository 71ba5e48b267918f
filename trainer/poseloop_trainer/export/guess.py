"""The first guess as graph nodes. The networks become matrix products; the way on to a pose is the kernel's."""

import numpy as np

from poseloop.bundle import Bundle
from poseloop.kernel import hexapod, network, rods, stages
from poseloop.kernel.num import blank
from poseloop.loading import build_model
from poseloop_trainer.export.graph import Tensor, join


def first_guess(bundle: Bundle, q: Tensor) -> Tensor:
    return join(*_GUESSES[bundle.rig.kind](bundle, q))


def _scaled(bundle: Bundle, q: Tensor, count: int) -> Tensor:
    middle, gain = bundle.tables["input_middle"], bundle.tables["input_gain"]
    return (q.columns(*range(count)) - middle[:count]) * gain[:count]


def _dense(bundle: Bundle, layer: str, inputs: Tensor) -> Tensor:
    bias = bundle.tables[f"{layer}.bias"]
    return inputs @ bundle.tables[f"{layer}.weight"].reshape(len(bias), -1).T + bias


def _tanh(value: Tensor) -> Tensor:
    result: Tensor = value.graph.traced(network.tanh)(value)
    return result


def _hexapod(bundle: Bundle, q: Tensor) -> list[Tensor]:
    scaled = _scaled(bundle, q, 6)
    largest, smallest = (scaled.apply(operator, axes=[1]) for operator in ("ReduceMax", "ReduceMin"))
    total = scaled.sum()
    mean = total / 6.0
    centred = scaled - mean
    deviation = ((centred * centred).sum() / 6.0).apply("Sqrt")
    features = join(scaled, largest, smallest, total, mean, largest - smallest, deviation)
    layer = _tanh(_dense(bundle, "input", features))
    for block in range(bundle.description["blocks"]):
        layer = layer + _tanh(_dense(bundle, f"blocks.{block}", layer))
    both = join(features, layer)
    real, dual = _dense(bundle, "real", both), _dense(bundle, "dual", both)

    # The unknowns u and g of kernel/rods.py.
    unknowns = join(dual.columns(1, 2, 3) * 2.0, real.columns(1, 2, 3)) / real.columns(0)
    x, pose = [unknowns.columns(k) for k in range(6)], [q] * 6
    per_norm = q.graph.traced(rods.norm)(x).apply("Reciprocal")
    q.graph.traced(hexapod.hexapod_pose)(build_model(bundle), x, per_norm, pose)
    return pose


def _hybrid(bundle: Bundle, q: Tensor) -> list[Tensor]:
    hidden = _tanh(_dense(bundle, "hidden", _scaled(bundle, q, 7)))
    # Six networks side by side: each output sees only its own neurons.
    weights = bundle.tables["output.weight"].ravel()
    own = np.repeat(np.eye(6), len(weights) // 6, axis=0)
    outputs = hidden @ (own * weights[:, None]) + bundle.tables["output.bias"]

    stage, attitude, pose = [outputs.columns(k) for k in range(6)], blank(stages.ATTITUDE_SIZE), [q] * 6
    q.graph.traced(stages.find_attitude)(stage, attitude)
    q.graph.traced(stages.stage_pose)(build_model(bundle), stage, attitude, q.columns(7), pose)
    return pose


# By the `kind` of a rig file: the six columns of the pose.
_GUESSES = {"hexapod": _hexapod, "hybrid": _hybrid}
