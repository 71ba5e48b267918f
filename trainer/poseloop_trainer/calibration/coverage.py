"""What a fit's uncertainty means over the whole workspace, and where the measurements are thin."""

from dataclasses import dataclass

import numpy as np

from poseloop.arrays import Bools, Floats
from poseloop.mechanisms.joints import Joints
from poseloop.parts import AXES
from poseloop.rotations import DEGREE
from poseloop_trainer.calibration.model import MeasuredRig
from poseloop_trainer.samples import sample_workspace

_SAMPLES = 400
_FEWEST = 20  # of them that the joints must allow, to stand for the workspace
# Poses spread over the workspace leave it less than twice as uncertain as themselves, unless they are few.
_MOST_EXTRAPOLATION = 2.5
# An axis is thinly measured if the poses spread over less than this share of what the workspace does.
_THIN = 0.5


@dataclass(frozen=True)
class Coverage:
    """Errors are those to expect from the fit's uncertainty alone: a distance, then an angle."""

    rms: Floats  # over the workspace, as the instrument would see it
    worst: Floats
    absolute: float  # the RMS distance in the rig's own frames, which is more if those were fitted
    extrapolation: float  # how many times the error at the measured poses that of the workspace is
    thin: dict[str, float]  # the axes that are, each with its share of the workspace's spread

    @property
    def whole(self) -> bool:
        """Whether what the measured poses show holds for the whole workspace."""
        return self.extrapolation < _MOST_EXTRAPOLATION and not self.thin


def coverage(model: MeasuredRig, unknowns: Floats, root: Floats, sound: Bools) -> Coverage:
    """`root` is a square root of the unknowns' covariance."""
    rig, count = model.rig_at(unknowns), len(model.parameters)
    poses, q = sample_workspace(rig, _SAMPLES, np.random.default_rng(0), edge_fraction=0)
    allowed = Joints(rig.mechanism).allow(rig.mechanism.states(poses, q))
    if allowed.sum() > _FEWEST:
        poses, q = poses[allowed], q[allowed]
    measured = model.poses_at(unknowns)[sound], model.q[sound]

    def moves(poses: Floats, q: Floats) -> Floats:
        """(n, 6, unknowns). The poses are in the rig's frames, so the measuring frames start there."""
        there = MeasuredRig(model.rig, q, poses, dict.fromkeys(model.frames, np.eye(4)))
        slopes = there.jacobian(np.where(np.arange(len(unknowns)) < count, unknowns, 0))
        return np.asarray(np.linalg.pinv(rig.mechanism.residual_jacobians(poses, q)[0]) @ slopes)

    def sizes(errors: Floats) -> Floats:
        return np.asarray(np.linalg.norm(errors.reshape(len(errors), 2, -1), axis=2))

    def rms(errors: Floats) -> Floats:
        return np.asarray(np.sqrt(np.mean(sizes(errors) ** 2, axis=0)))

    anywhere = moves(poses, q)
    errors, as_lengths = anywhere @ root, [1, model.size * DEGREE]
    there, here = (np.linalg.norm(rms(each) * as_lengths) for each in (errors, moves(*measured) @ root))

    spreads, wanted = measured[0].std(axis=0), poses.std(axis=0)
    axes = zip(AXES, spreads, wanted, strict=True)
    return Coverage(
        rms=rms(errors),
        worst=sizes(errors).max(axis=0),
        absolute=float(rms(anywhere[..., :count] @ root[:count])[0]),
        extrapolation=float(there / here),
        thin={axis: float(ours / whole) for axis, ours, whole in axes if ours < _THIN * whole},
    )
