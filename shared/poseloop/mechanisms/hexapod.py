"""A platform on six legs of any type."""

import numpy as np
from numpy.typing import ArrayLike

from poseloop.arrays import Floats, directions, lengths
from poseloop.description import RigDescription
from poseloop.mechanisms import hexapod_model
from poseloop.mechanisms.base import Mechanism
from poseloop.mechanisms.statics import balancing
from poseloop.model import Contents
from poseloop.rotations import DEGREE, euler_angles, quaternion_matrices, rotation_axes

_HYBRID_KEYS = ("stack_height", "max_disagreement", "yaw_guided", "lift", "slides")


class Hexapod(Mechanism):
    """Its coordinates are (..., 3, 4): the rotation matrix, then the centre of the platform's joints."""

    leg_count = 6
    has_predictor = True
    singular_home_advice = "Check that each base joint is paired with the right platform joint."

    @staticmethod
    def require_parts(rig: RigDescription) -> None:
        if given := [key for key in _HYBRID_KEYS if getattr(rig, key)]:
            raise ValueError(f'{given[0]} needs kind = "hybrid"')
        if len(rig.legs) != 6:
            raise ValueError(f"a hexapod has 6 [[legs]], and this file has {len(rig.legs)}")

    def store_error_bound(self, model: Floats) -> tuple[float, float]:
        return hexapod_model.store_error_bound(self, model)

    def with_training(self, model: Floats, contents: Contents) -> Floats:
        return hexapod_model.with_training(model, contents)

    def platform_joints(self, poses: ArrayLike, q: ArrayLike) -> Floats:
        return np.asarray(np.asarray(poses)[..., None, :3] + self.legs.joints @ self.turns(poses).mT)

    def residuals(self, poses: Floats, q: Floats) -> Floats:
        anchors, rods = self.legs.rods(q)
        return lengths(self.platform_joints(poses, q) - anchors) - rods

    def residual_jacobians(self, poses: Floats, q: Floats) -> tuple[Floats, Floats]:
        by_pose = self.legs.linearise(poses[..., :3], self.legs.joints @ self.turns(poses).mT, q)[1]
        by_pose[..., 3:] = by_pose[..., 3:] @ rotation_axes(poses[..., 3:], self.rig.rotation) * DEGREE
        return by_pose, self.legs.slopes_by_q(by_pose[..., :3], q)[..., None] * np.eye(6)

    def holding_forces(self, poses: Floats, q: Floats, force: Floats, torque: Floats) -> Floats:
        slopes = self.legs.linearise(poses[..., :3], self.legs.joints @ self.turns(poses).mT, q)[1]
        thrusts = balancing(slopes, np.concatenate([force, torque], axis=-1))
        return -thrusts * self.legs.slopes_by_q(slopes[..., :3], q) / self.rig.scales

    def coordinates(self, poses: Floats, q: Floats) -> Floats:
        turns = self.turns(poses)
        return _joined(turns, poses[..., :3] + turns @ self.legs.centre)

    def poses(self, coordinates: Floats, q: Floats) -> Floats:
        turns = coordinates[..., :3]
        angles = euler_angles(turns, self.rig.rotation, self.rig.bounds[3:].mean(axis=1))
        return np.concatenate([coordinates[..., 3] - turns @ self.legs.centre, angles], axis=-1)

    def linearise(self, coordinates: Floats, q: Floats) -> tuple[Floats, Floats]:
        arms = (self.legs.joints - self.legs.centre) @ coordinates[..., :3].mT
        residuals, slopes = self.legs.linearise(coordinates[..., 3], arms, q)
        slopes[..., 3:] /= self.size
        return residuals / self.size, slopes

    def moved(self, coordinates: Floats, steps: Floats) -> Floats:
        turns = quaternion_matrices(np.column_stack([np.ones(len(steps)), steps[:, 3:] / 2]))
        return _joined(turns @ coordinates[..., :3], coordinates[..., 3] + self.size * steps[:, :3])

    def anywhere(self, q: Floats, rng: "np.random.Generator") -> Floats:
        turns = quaternion_matrices(rng.normal(size=(len(q), 4)))
        anchors, rods = self.legs.rods(q)
        rows, legs = np.arange(len(q)), rng.integers(6, size=len(q))
        rod = directions(rng.normal(size=(len(q), 3))) * rods[rows, legs, None]
        arms = np.einsum("nij,nj->ni", turns, self.legs.joints[legs] - self.legs.centre)
        return _joined(turns, anchors[rows, legs] + rod - arms)


def _joined(turns: Floats, centres: Floats) -> Floats:
    return np.concatenate([turns, centres[..., None]], axis=-1)
