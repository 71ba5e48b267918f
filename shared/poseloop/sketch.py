"""A rig at one pose as line segments, for the reports and the live view to draw."""

from typing import NamedTuple

import numpy as np

from poseloop import geometry
from poseloop.arrays import Floats
from poseloop.rig import Rig


class Sketch(NamedTuple):
    """Each field is (segments, 2, 3), in the base frame."""

    base: Floats
    arms: Floats  # from each leg's base to its rod: a crank, a length of rail, or nothing
    rods: Floats
    platform: Floats
    axes: Floats  # x, y and z of the platform's frame


def sketch(rig: Rig, pose: Floats, q: Floats) -> Sketch:
    bases = np.array([leg.base for leg in rig.legs])
    anchors = geometry.rods(rig, q)[0]
    joints = geometry.platform_joints(rig, pose, q[-1] if rig.lift else None)
    turn = geometry.rotation_matrices(pose[3:], rig.rotation)

    platform = _ring(joints, geometry.leg_points(rig))
    if rig.lift:
        slides = np.array([(*slide.platform, 0.0) for slide in rig.slides])
        column = [[joints.mean(axis=0), pose[:3]]]
        platform = np.concatenate([platform, column, _ring(pose[:3] + slides @ turn.T, slides)])
    tips = pose[:3] + turn.T * geometry.rig_size(rig) / 2
    return Sketch(
        base=_ring(bases, bases),
        arms=np.stack([bases, anchors], axis=1),
        rods=np.stack([anchors, joints], axis=1),
        platform=platform,
        axes=np.stack([np.tile(pose[:3], (3, 1)), tips], axis=1),
    )


def _ring(points: Floats, plan: Floats) -> Floats:
    """The outline through `points`, in the order in which `plan` goes round its centre."""
    x, y, _ = (plan - plan.mean(axis=0)).T
    ordered = points[np.argsort(np.arctan2(y, x))]
    return np.stack([ordered, np.roll(ordered, 1, axis=0)], axis=1)
