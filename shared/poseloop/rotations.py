"""Rotations in NumPy, by the kernel's formulas. Every function takes any leading shape; angles are in degrees.

`order` is a rig's `rotation`.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from poseloop.arrays import Floats
from poseloop.kernel import layout, rotations, trig
from poseloop.kernel.num import blank
from poseloop.kernel_arrays import DEGREE as DEGREE
from poseloop.kernel_arrays import from_reals, matrices_from_reals, on_arrays, to_reals

HANDEDNESS = {"Rz*Ry*Rx": 1, "Rx*Ry*Rz": -1}

_ORIGIN = (0.0, 0.0, 0.0)

_matrix_from_angles = on_arrays(rotations.matrix_from_angles)
_matrix_from_quaternion = on_arrays(rotations.matrix_from_quaternion)
_make_pose = on_arrays(rotations.make_pose)
_wrap = on_arrays(trig.wrap)


def rotation_model(order: str) -> list[Any]:
    """A model that serves only to convert angles in this order, each to within half a turn of 0."""
    model = [0.0] * layout.RIG_END
    model[layout.HANDEDNESS] = HANDEDNESS[order]
    return model


def wrapped(angles: ArrayLike, near: ArrayLike = 0.0) -> Floats:
    """The same angles, each within half a turn of `near`."""
    return np.asarray(_wrap(np.asarray(angles), near))


def rotation_matrices(angles: ArrayLike, order: str) -> Floats:
    """(..., 3, 3) from roll, pitch and yaw (..., 3)."""
    matrix = blank(9)
    _matrix_from_angles(rotation_model(order), [*_ORIGIN, *to_reals(angles)], matrix)
    return matrices_from_reals(matrix)


def quaternion_matrices(quaternions: Floats) -> Floats:
    """(..., 3, 3) from w x y z (..., 4), of any length but 0."""
    matrix = blank(9)
    _matrix_from_quaternion(*to_reals(quaternions / np.linalg.norm(quaternions, axis=-1)[..., None]), matrix)
    return matrices_from_reals(matrix)


def euler_angles(matrices: Floats, order: str, near: ArrayLike = _ORIGIN) -> Floats:
    """Roll, pitch and yaw (..., 3) of rotation matrices, each within half a turn of `near` (..., 3)."""
    model = rotation_model(order)
    model[layout.TRAVEL_MIDDLE + 3 : layout.TRAVEL_MIDDLE + 6] = to_reals(near)
    pose = blank(6)
    _make_pose(model, _ORIGIN, to_reals(matrices.reshape(*matrices.shape[:-2], 9)), pose)
    return from_reals(pose[3:])


def rotation_axes(angles: ArrayLike, order: str) -> Floats:
    """(..., 3, 3): the columns are the base-frame axes about which roll, pitch and yaw turn."""
    outer, inner = (2, 0) if order == "Rz*Ry*Rx" else (0, 2)
    # The innermost turn carries no axis with it, and nothing carries the outermost axis.
    axes = rotation_matrices(np.where(np.arange(3) == inner, 0.0, angles), order)
    axes[..., outer] = np.eye(3)[outer]
    return axes


def turn_between(one: Floats, other: Floats) -> Floats:
    """The angle of the single rotation that takes one rotation matrix to the other."""
    chord = np.linalg.norm(one - other, axis=(-2, -1)) / np.sqrt(8)
    return np.asarray(2 * np.arcsin(np.minimum(chord, 1)) / DEGREE)
