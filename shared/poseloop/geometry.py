"""Kinematics in NumPy, outside the control loop: rotations, rods, residuals and their derivatives.

Every function takes any leading shape. Angles are in degrees, and derivatives are per degree.
"""

import numpy as np
from numpy.typing import ArrayLike

from poseloop.arrays import Floats
from poseloop.parts import CrankLeg, Leg, SliderLeg
from poseloop.rig import Rig

DEGREE = np.pi / 180

# The axes of each product's factors, from left to right.
_FACTORS = {"Rz*Ry*Rx": (2, 1, 0), "Rx*Ry*Rz": (0, 1, 2), "Ry*Rx*Rz": (1, 0, 2)}

# A hybrid's levelling stage turns by Ry*Rx, and its planar stage by Rz.
_STAGE_ORDER = "Ry*Rx*Rz"


def rotation_matrices(angles: ArrayLike, order: str) -> Floats:
    """(..., 3, 3) from roll, pitch and yaw (..., 3). `order` is a rig's `rotation`."""
    first, second, third = _factors(angles, order)
    return first @ second @ third


def euler_angles(matrix: Floats, order: str, near: ArrayLike = 0.0) -> Floats:
    """Roll, pitch and yaw (..., 3) of rotation matrices, each within half a turn of `near`."""
    i, j, k = _FACTORS[order]
    sign = 1.0 if (j - i) % 3 == 1 else -1.0
    angles = np.empty(matrix.shape[:-1])
    angles[..., i] = np.arctan2(-sign * matrix[..., j, k], matrix[..., k, k])
    angles[..., j] = np.arctan2(sign * matrix[..., i, k], np.hypot(matrix[..., i, i], matrix[..., i, j]))
    angles[..., k] = np.arctan2(-sign * matrix[..., i, j], matrix[..., i, i])
    angles /= DEGREE
    angles -= 360 * np.round((angles - np.asarray(near)) / 360)
    return angles


def rotation_axes(angles: ArrayLike, order: str) -> Floats:
    """(..., 3, 3): the columns are the base-frame axes about which roll, pitch and yaw turn."""
    first, second, _ = _factors(angles, order)
    i, j, k = _FACTORS[order]
    axes = np.empty_like(first)
    axes[..., i], axes[..., j], axes[..., k] = first[..., i], first[..., j], (first @ second)[..., k]
    return axes


def turn_between(one: Floats, other: Floats) -> Floats:
    """The angle of the single rotation that takes one rotation matrix to the other."""
    chord = np.linalg.norm(one - other, axis=(-2, -1)) / np.sqrt(8)
    return np.asarray(2 * np.arcsin(np.minimum(chord, 1)) / DEGREE)


def _factors(angles: ArrayLike, order: str) -> list[Floats]:
    radians = np.asarray(angles, dtype=np.float64) * DEGREE
    cos, sin = np.cos(radians), np.sin(radians)
    factors = []
    for axis in _FACTORS[order]:
        a, b = (axis + 1) % 3, (axis + 2) % 3
        factor = np.zeros((*radians.shape, 3))
        factor[..., axis, axis] = 1
        factor[..., a, a] = factor[..., b, b] = cos[..., axis]
        factor[..., b, a], factor[..., a, b] = sin[..., axis], -sin[..., axis]
        factors.append(factor)
    return factors


def leg_points(rig: Rig) -> Floats:
    """(legs, 3): where the legs meet the platform, in the platform's frame."""
    return np.array([leg.platform for leg in rig.legs])


def rig_size(rig: Rig) -> float:
    """The RMS distance of the platform joints from their centre: the lever that turns angles into lengths."""
    return float(np.sqrt(leg_points(rig).var(axis=0).sum()))


def platform_joints(rig: Rig, pose: ArrayLike, lift: ArrayLike | None = None) -> Floats:
    """(..., legs, 3): the legs' platform joints in the base frame."""
    pose = np.asarray(pose, dtype=np.float64)
    if rig.kind == "hybrid":
        return _place(leg_points(rig), _levelling(stage_coordinates(rig, pose, lift)), _STAGE_ORDER)
    return _place(leg_points(rig), pose, rig.rotation)


def _place(points: Floats, pose: Floats, order: str) -> Floats:
    return pose[..., None, :3] + points @ rotation_matrices(pose[..., 3:], order).mT


def rods(rig: Rig, q: ArrayLike) -> tuple[Floats, Floats]:
    """Anchor points (..., legs, 3) and lengths (..., legs): each joint is that far from its anchor."""
    return _rods(rig, q)[:2]


def _rods(rig: Rig, q: ArrayLike) -> tuple[Floats, Floats, Floats, Floats]:
    """Anchors and lengths, then the derivative of each by its own q."""
    values = np.asarray(q, dtype=np.float64)[..., : len(rig.legs)]
    anchors, anchor_rates = np.empty((*values.shape, 3)), np.empty((*values.shape, 3))
    lengths, length_rates = np.empty(values.shape), np.zeros(values.shape)
    for index, leg in enumerate(rig.legs):
        value = values[..., index] + leg.offset
        anchors[..., index, :], anchor_rates[..., index, :] = _anchor(leg, value[..., None])
        if isinstance(leg, CrankLeg | SliderLeg):
            lengths[..., index] = leg.rod
        else:
            lengths[..., index], length_rates[..., index] = value, 1
    return anchors, lengths, anchor_rates, length_rates


def _anchor(leg: Leg, value: Floats) -> tuple[Floats, Floats]:
    base = np.array(leg.base)
    if isinstance(leg, CrankLeg):
        shaft = _unit(leg.shaft)
        quarter = _unit(np.cross(shaft, leg.crank_zero))
        zero = np.cross(quarter, shaft)
        cos, sin = leg.crank * np.cos(value * DEGREE), leg.crank * np.sin(value * DEGREE)
        return base + cos * zero + sin * quarter, (cos * quarter - sin * zero) * DEGREE
    if isinstance(leg, SliderLeg):
        return base + value * _unit(leg.rail), _unit(leg.rail)
    return base, np.zeros(3)


def _unit(vector: ArrayLike) -> Floats:
    vector = np.asarray(vector, dtype=np.float64)
    return np.asarray(vector / np.linalg.norm(vector, axis=-1, keepdims=True))


def residuals(rig: Rig, pose: ArrayLike, q: ArrayLike) -> Floats:
    """How far a pose is from fitting q, as lengths: one for each rod, then one for each slide of a hybrid."""
    pose, q = np.asarray(pose, dtype=np.float64), np.asarray(q, dtype=np.float64)
    if rig.kind == "hybrid":
        return stage_residuals(rig, stage_coordinates(rig, pose, q[..., -1]), q)
    return _rod_residuals(rig, pose, rig.rotation, q)


def _rod_residuals(rig: Rig, pose: Floats, order: str, q: Floats) -> Floats:
    anchors, lengths = rods(rig, q)
    return np.asarray(np.linalg.norm(_place(leg_points(rig), pose, order) - anchors, axis=-1) - lengths)


def residual_jacobians(rig: Rig, pose: ArrayLike, q: ArrayLike) -> tuple[Floats, Floats]:
    """The derivatives of the k `residuals` by the pose (..., k, 6) and by q (..., k, m)."""
    pose, q = np.asarray(pose, dtype=np.float64), np.asarray(q, dtype=np.float64)
    if rig.kind == "hybrid":
        return _hybrid_jacobians(rig, pose, q)
    by_pose, by_own_q = _rod_jacobians(rig, pose, rig.rotation, q)
    return by_pose, by_own_q[..., None] * np.eye(6)


def forward_jacobian(rig: Rig, pose: ArrayLike, q: ArrayLike) -> Floats:
    """(..., 6, m): how the pose moves with each actuator; by least squares for a hybrid's four legs."""
    by_pose, by_q = residual_jacobians(rig, pose, q)
    try:
        return np.asarray(-np.linalg.solve(by_pose, by_q))
    except np.linalg.LinAlgError:  # singular, or a hybrid's seven rows
        return np.asarray(-np.linalg.pinv(by_pose) @ by_q)


def _rod_jacobians(rig: Rig, pose: Floats, order: str, q: Floats) -> tuple[Floats, Floats]:
    anchors, _, anchor_rates, length_rates = _rods(rig, q)
    joints = _place(leg_points(rig), pose, order)
    along = _unit(joints - anchors)
    moments = np.cross(joints - pose[..., None, :3], along) @ rotation_axes(pose[..., 3:], order) * DEGREE
    return np.concatenate([along, moments], axis=-1), -np.sum(along * anchor_rates, axis=-1) - length_rates


def stage_coordinates(rig: Rig, pose: ArrayLike, lift: ArrayLike | None = None) -> Floats:
    """A hybrid's x1 y1 z1 roll1 pitch1 yaw1.

    The levelling stage sets z1, roll1 and pitch1; the planar stage sets x1, y1 and yaw1.
    """
    pose = np.asarray(pose, dtype=np.float64)
    stage = np.empty(pose.shape)
    stage[..., 3:] = euler_angles(rotation_matrices(pose[..., 3:], rig.rotation), _STAGE_ORDER)
    level = _level(stage)
    tilted = np.einsum("...i,...ij->...j", pose[..., :3], level)
    stage[..., 2] = (tilted[..., 2] - _stack(rig, lift)) / level[..., 2, 2]
    stage[..., :2] = tilted[..., :2] - stage[..., 2:3] * level[..., 2, :2]
    return stage


def stage_pose(rig: Rig, stage: Floats, lift: ArrayLike | None = None) -> Floats:
    """The pose of a hybrid with these stage coordinates: the inverse of `stage_coordinates`."""
    carried = stage[..., :3].copy()
    carried[..., 2] = _stack(rig, lift)
    position = np.einsum("...ij,...j->...i", _level(stage), carried)
    position[..., 2] += stage[..., 2]
    angles = euler_angles(rotation_matrices(stage[..., 3:], _STAGE_ORDER), rig.rotation, rig.home[3:])
    return np.concatenate([position, angles], axis=-1)


def stage_residuals(rig: Rig, stage: Floats, q: Floats) -> Floats:
    """(..., 7): a hybrid's `residuals` at these stage coordinates."""
    slides = _slide_travel(rig, stage)[0] - q[..., 4:7] - [slide.offset for slide in rig.slides]
    return np.concatenate([_rod_residuals(rig, _levelling(stage), _STAGE_ORDER, q), slides], axis=-1)


def stage_jacobian(rig: Rig, stage: Floats, q: Floats) -> Floats:
    """(..., 7, 6): the derivatives of a hybrid's leg and slide values by its stage coordinates."""
    jacobian = np.zeros((*stage.shape[:-1], 7, 6))
    jacobian[..., :4, 2:5] = _rod_jacobians(rig, _levelling(stage), _STAGE_ORDER, q)[0][..., 2:5]
    jacobian[..., 4:, :2] = _slide_axes(rig)
    jacobian[..., 4:, 5] = _slide_travel(rig, stage)[1]
    return jacobian


def stage_yaw_slopes(rig: Rig, stage: Floats, q: Floats) -> Floats:
    """(..., 4): the derivatives of a hybrid's legs by the levelling stage's own yaw, which the model holds at 0."""
    return _rod_jacobians(rig, _levelling(stage), _STAGE_ORDER, q)[0][..., 5]


def _hybrid_jacobians(rig: Rig, pose: Floats, q: Floats) -> tuple[Floats, Floats]:
    stage = stage_coordinates(rig, pose, q[..., -1])
    level, axes = _level(stage), rotation_axes(stage[..., 3:], _STAGE_ORDER)
    arm = pose[..., :3] - _levelling(stage)[..., :3]
    pose_by_stage = np.zeros((*pose.shape, 6))
    pose_by_stage[..., :3, :2] = level[..., :2]
    pose_by_stage[..., 2, 2] = 1
    pose_by_stage[..., :3, 3:5] = np.cross(axes[..., :2], arm[..., None], axis=-2) * DEGREE
    pose_by_stage[..., 3:, 3:] = np.linalg.solve(rotation_axes(pose[..., 3:], rig.rotation), axes)
    by_pose = stage_jacobian(rig, stage, q) @ np.linalg.inv(pose_by_stage)
    # With the pose held, raising the lift is lowering the module along the levelling stage's normal.
    by_lift = -by_pose[..., :3] @ level[..., 2:]
    return by_pose, np.concatenate([np.broadcast_to(-np.eye(7), (*pose.shape[:-1], 7, 7)), by_lift], axis=-1)


def _levelling(stage: Floats) -> Floats:
    """The levelling stage's own pose."""
    return np.where([False, False, True, True, True, False], stage, 0.0)


def _level(stage: Floats) -> Floats:
    return rotation_matrices(_levelling(stage)[..., 3:], _STAGE_ORDER)


def _stack(rig: Rig, lift: ArrayLike | None) -> Floats:
    """The height of the module's centre above the levelling stage."""
    assert rig.lift is not None and rig.stack_height is not None
    value = np.asarray(rig.lift.home if lift is None else lift, dtype=np.float64)
    return np.asarray(value + rig.lift.offset + rig.stack_height)


def _slide_axes(rig: Rig) -> Floats:
    return np.array([[slide.axis == "x", slide.axis == "y"] for slide in rig.slides], dtype=np.float64)


def _slide_travel(rig: Rig, stage: Floats) -> tuple[Floats, Floats]:
    """How far each slide's point has moved along its axis, and the derivative of that by yaw1."""
    points, axes = np.array([slide.platform for slide in rig.slides]), _slide_axes(rig)
    along = np.sum(points * axes, axis=-1)
    across = points[:, 0] * axes[:, 1] - points[:, 1] * axes[:, 0]
    cos, sin = np.cos(stage[..., 5:] * DEGREE), np.sin(stage[..., 5:] * DEGREE)
    return stage[..., :2] @ axes.T + (cos - 1) * along + sin * across, (cos * across - sin * along) * DEGREE
