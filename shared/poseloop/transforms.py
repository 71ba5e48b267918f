"""Poses to and from 4x4 matrices, which take points from the platform's frame to the base's."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from poseloop.arrays import Floats
from poseloop.compiled.native import real_array
from poseloop.errors import InputError
from poseloop.rotations import euler_angles, rotation_matrices

# Matrices typed with four decimals pass.
_TOLERANCE = 1e-3


class HasMatrix(Protocol):
    """scipy's Rotation and RigidTransform."""

    def as_matrix(self) -> Floats: ...


#: x y z roll pitch yaw, a 4x4 matrix or a RigidTransform; one, or many.
PoseLike = ArrayLike | HasMatrix


def shaped(given: ArrayLike, name: str, *shapes: tuple[int, ...], advice: str = "") -> Floats:
    """An argument as floats, if it has one of these shapes or is rows of one."""
    values = real_array(given, name)
    if values.shape not in shapes and values.shape[1:] not in shapes:
        allowed = (f"{shape} or (n, {', '.join(map(str, shape))})" for shape in shapes)
        raise InputError(f"{name} must have shape {', or '.join(allowed)}, not {values.shape}{advice}")
    return values


def side_by_side(**given: tuple[ArrayLike, tuple[int, ...]]) -> list[Floats]:
    """Arguments that are each one value of its shape, or a row of that for each pose."""
    arrays = {name: shaped(values, name, shape) for name, (values, shape) in given.items()}
    rows = {name: len(array) for name, array in arrays.items() if array.shape != given[name][1]}
    if len(set(rows.values())) > 1:
        counts = ", ".join(f"{name} has {count}" for name, count in rows.items())
        raise InputError(f"the numbers of rows differ: {counts}; give one value, or one for each pose")
    return list(arrays.values())


def matrices_of(poses: Floats, order: str) -> Floats:
    """(..., 4, 4) from (..., 6)."""
    matrices = np.zeros((*poses.shape[:-1], 4, 4))
    matrices[..., :3, :3] = rotation_matrices(poses[..., 3:], order)
    matrices[..., :3, 3] = poses[..., :3]
    matrices[..., 3, 3] = 1
    return matrices


def poses_of(given: PoseLike, position: ArrayLike | None, order: str, near: Floats) -> Floats:
    """(6,) or (n, 6), from a PoseLike, or from a rotation with its position. A NaN stays one."""
    numbers = given.as_matrix() if hasattr(given, "as_matrix") else given
    if position is not None:
        turns, origins = side_by_side(rotation=(numbers, (3, 3)), position=(position, (3,)))
    else:
        advice = "; a rotation needs a position, as in rig.pose(rotation, position)"
        values = shaped(numbers, "a pose", (6,), (4, 4), advice=advice * (numbers is not given))
        if values.shape[-1] == 6:
            return values
        if (np.abs(values[..., 3, :] - [0, 0, 0, 1]) > _TOLERANCE).any():
            raise InputError("a 4x4 matrix must end in the row 0 0 0 1; is it transposed?")
        turns, origins = values[..., :3, :3], values[..., :3, 3]
    with np.errstate(invalid="ignore"):
        stretch = turns.mT @ turns - np.eye(3)
        if (np.abs(stretch) > _TOLERANCE).any() or (np.linalg.det(turns) < 0).any():
            raise InputError("the matrix is no rotation: it scales, shears or mirrors")
        angles = euler_angles(turns - turns @ stretch / 2, order, near)  # of the nearest true rotation
    return np.concatenate(np.broadcast_arrays(origins, angles), axis=-1)
