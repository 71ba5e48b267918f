"""The first guess as graph nodes: scaling, features, networks, and the way from their outputs to a pose."""

import numpy as np

from poseloop import Rig, geometry
from poseloop.arrays import Floats
from poseloop.bundle import Bundle
from poseloop_trainer.export.graph import Tensor, atan2, cross, join


def first_guess(bundle: Bundle, q: Tensor) -> Tensor:
    position, turned_axes = (_hybrid if bundle.rig.kind == "hybrid" else _hexapod)(bundle, q)
    return join(position, _angles(bundle.rig, turned_axes))


def _table(bundle: Bundle, name: str) -> Floats:
    return np.array(bundle.tables[name], dtype=np.float64)


def _scaled(bundle: Bundle, q: Tensor, count: int) -> Tensor:
    middle, gain = _table(bundle, "input_middle"), _table(bundle, "input_gain")
    return (q.columns(*range(count)) - middle[:count]) * gain[:count]


def _dense(bundle: Bundle, layer: str, inputs: Tensor) -> Tensor:
    bias = _table(bundle, f"{layer}.bias")
    return inputs @ _table(bundle, f"{layer}.weight").reshape(len(bias), -1).T + bias


def _tanh(value: Tensor) -> Tensor:
    """The kernel's rational stand-in, with which the networks were trained."""
    x = value.clip(-3, 3)
    square = x * x
    return x * (square + 27.0) / (square * 9.0 + 27.0)


def _hexapod(bundle: Bundle, q: Tensor) -> tuple[Tensor, list[Tensor]]:
    """The position, and the three columns of the rotation matrix."""
    rig, scaled = bundle.rig, _scaled(bundle, q, 6)
    largest, smallest, total = scaled.max(), scaled.min(), scaled.sum()
    mean = total / 6.0
    centred = scaled - mean
    deviation = ((centred * centred).sum() / 6.0).sqrt()
    features = join(scaled, largest, smallest, total, mean, largest - smallest, deviation)
    layer = _tanh(_dense(bundle, "input", features))
    for block in range(bundle.description["blocks"]):
        layer = layer + _tanh(_dense(bundle, f"blocks.{block}", layer))
    both = join(features, layer)
    real, dual = _dense(bundle, "real", both), _dense(bundle, "dual", both)

    # The dual quaternion is the motion from home, about the centre of the joints: see kernel/rods.py.
    g = real.columns(1, 2, 3) / real.columns(0)
    u = dual.columns(1, 2, 3) * (2 * geometry.rig_size(rig)) / real.columns(0)
    norm = (g * g).sum() + 1.0
    home = geometry.rotation_matrices(rig.home[3:], rig.rotation)
    v = u + cross(g, -2 * home @ geometry.leg_points(rig).mean(axis=0))
    position = (v + cross(g, v) + g * (g * v).sum()) / norm + np.array(rig.home[:3])
    swings = [cross(g, 2 * axis) for axis in home.T]
    return position, [
        (swing + cross(g, swing)) / norm + axis for swing, axis in zip(swings, home.T, strict=True)
    ]


def _hybrid(bundle: Bundle, q: Tensor) -> tuple[Tensor, list[Tensor]]:
    """The position, and the three columns of the rotation matrix."""
    rig = bundle.rig
    assert rig.lift is not None and rig.stack_height is not None
    hidden = _tanh(_dense(bundle, "hidden", _scaled(bundle, q, 7)))
    # Six networks side by side: each output sees only its own neurons.
    weights = _table(bundle, "output.weight")
    own = np.repeat(np.eye(6), len(weights) // 6, axis=0)
    stage = hidden @ (own * weights[:, None]) + _table(bundle, "output.bias")

    angles = stage.columns(3, 4, 5) * geometry.DEGREE
    sines, cosines = angles.sin(), (angles + np.pi / 2).sin()
    sin_roll, sin_pitch, sin_yaw = (sines.columns(axis) for axis in range(3))
    cos_roll, cos_pitch, cos_yaw = (cosines.columns(axis) for axis in range(3))
    # The levelling stage's axes.
    across = join(cos_pitch, cos_pitch * 0.0, -sin_pitch)
    along = join(sin_pitch * sin_roll, cos_roll, cos_pitch * sin_roll)
    up = join(sin_pitch * cos_roll, -sin_roll, cos_pitch * cos_roll)
    height = q.columns(7) + (rig.stack_height + rig.lift.offset)
    position = (
        across * stage.columns(0) + along * stage.columns(1) + up * height + stage.columns(2) * np.eye(3)[2]
    )
    return position, [across * cos_yaw + along * sin_yaw, along * cos_yaw - across * sin_yaw, up]


def _angles(rig: Rig, matrix_columns: list[Tensor]) -> Tensor:
    """Roll, pitch and yaw, each within half a turn of the middle of its travel."""
    x, y, z = matrix_columns
    if rig.rotation == "Rz*Ry*Rx":
        sines = [y.columns(2), -x.columns(2), x.columns(1)]
    else:
        sines = [-z.columns(1), z.columns(0), -y.columns(0)]
    cos_roll = z.columns(2)
    cos_pitch = (sines[0] * sines[0] + cos_roll * cos_roll).sqrt()
    sin, cos = join(*sines), join(cos_roll, cos_pitch, x.columns(0))
    middle: Floats = rig.bounds[3:].mean(axis=1)
    sin_middle, cos_middle = np.sin(middle * geometry.DEGREE), np.cos(middle * geometry.DEGREE)
    from_middle = atan2(sin * cos_middle - cos * sin_middle, cos * cos_middle + sin * sin_middle)
    return from_middle / geometry.DEGREE + middle
