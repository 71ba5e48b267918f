"""A first guess of where the measuring frames lie, from the nominal rig alone."""

from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from poseloop import Rig
from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop_trainer.calibration.model import FRAMES, MeasuredRig, transforms

_ROWS = 100
# Rods that miss by less than this share of the rig's size are a start from which the fit converges.
_NEAR = 0.05


def placed(model: MeasuredRig) -> MeasuredRig:
    """The model with both frames fitted. As few as will do start anywhere but at the rig's own."""

    def misfit(each: MeasuredRig) -> float:
        return float(np.nan_to_num(np.median(np.abs(each.residuals(each.start()))), nan=np.inf))

    tried = [] if model.frames else [replace(model, frames=dict.fromkeys(FRAMES, np.eye(4)))]
    for both in (True,) if model.frames else (False, True):
        if tried and misfit(tried[-1]) < _NEAR * model.size:
            break
        nominal = nominal_poses(model.rig, model.q)
        rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(nominal[:, 0])))[:_ROWS]
        frames = _place(model.rig, nominal[rows], model.poses[rows], both)
        tried.append(replace(model, frames=dict(zip(FRAMES, frames, strict=True))))
    return min(tried, key=misfit)


def nominal_poses(rig: Rig, q: Floats) -> Floats:
    """The pose of each row of q; NaN for the few that may have none."""
    starts = np.tile(rig.home, (len(q), 1))
    for axis in rig.mechanism.extra_axes:
        starts[:, axis.along] += q[:, axis.actuator] - axis.home
    poses = rig.mechanism.forward(q, starts)
    if np.isnan(poses[:, 0]).mean() > 0.5:
        raise InputError("most rows' actuator values give no pose of this rig; check their unit and order")
    return poses


def _place(rig: Rig, nominal: Floats, measured: Floats, both: bool) -> list[Floats]:
    """The measuring base frame in the rig's and, if `both`, the platform's, that bring these poses together."""
    size, shifts = rig.mechanism.size, measured[:, :3]
    wanted, turns = rig.mechanism.turns(nominal), rig.mechanism.turns(measured)
    design = np.concatenate([np.broadcast_to(np.eye(3), turns.shape), turns * both], axis=-1)

    def frames(vector: Floats, weights: Floats) -> tuple[list[Floats], Floats]:
        """Given the instrument's rotation, the rest follows in closed form. Also gives each row's misfit."""
        outer = Rotation.from_rotvec(vector).as_matrix()
        inners = turns.mT @ outer.T @ wanted
        inner = Rotation.from_matrix(inners).mean(weights**2).as_matrix() if both else np.eye(3)
        gaps = nominal[:, :3] @ outer - shifts
        system = (design * weights[:, None, None]).reshape(-1, 6), (gaps * weights[:, None]).ravel()
        # Without tilts the two shifts cannot be told apart; then they share it.
        found = np.linalg.lstsq(*system, rcond=1e-3)[0]
        misfit = np.hstack([design @ found - gaps, (inners - inner).reshape(-1, 9) * size])
        mounted = np.asarray(np.linalg.inv(transforms(inner, found[3:])))
        return [transforms(outer, outer @ found[:3]), mounted], misfit * weights[:, None]

    weights = np.ones(len(nominal))
    starts = Rotation.create_group("O").as_rotvec()
    for _ in range(4):
        vector = min(starts, key=lambda start: np.linalg.norm(frames(start, weights)[1]))
        vector = least_squares(lambda each, w=weights: frames(each, w)[1].ravel(), vector, method="lm").x
        misfit = np.linalg.norm(frames(vector, weights)[1], axis=1) / weights
        weights = 1 / np.hypot(1, misfit / (2 * np.median(misfit) + 1e-9 * size))
    return frames(vector, weights)[0]
