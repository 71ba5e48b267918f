"""From reflector points, to poses in the instrument's frame."""

import numpy as np

from poseloop import Rig
from poseloop.arrays import Bools, Floats
from poseloop.errors import InputError
from poseloop.rotations import euler_angles
from poseloop_trainer.calibration.model import MeasuredRig

# Points whose width is less than this share of their length cannot show a turn about their line.
_LEAST_WIDTH = 0.02


def spans_a_plane(points: Floats) -> Bools:
    """Whether the points seen in each row of (n, reflectors, 3), those not NaN, fix a pose."""
    seen = np.asarray(~np.isnan(points).any(axis=-1))
    sizes = np.linalg.svdvals(_centred(points, seen)[0])
    return np.asarray((seen.sum(axis=-1) >= 3) & (sizes[..., 1] > _LEAST_WIDTH * sizes[..., 0]))


def model_of_points(rig: Rig, q: Floats, points: Floats, mounts: Floats | None) -> MeasuredRig:
    """`points` is (n, reflectors, 3). `mounts` are the reflectors in the platform's frame, if known.

    If they are not, the poses are those of a frame at their centre, which is always fitted.
    """
    shape = _shape(points)
    if mounts is not None:
        _require_same_shape(rig, shape, mounts)
        shape = mounts
    turns, shifts = _align(shape, points)
    unseen = 0 * points.sum(axis=-1, keepdims=True)  # NaN for a reflector that a row lacks
    poses = np.hstack([shifts, euler_angles(turns, rig.rotation, rig.home[3:])])
    return MeasuredRig(rig, q, poses, {"platform": np.eye(4)} if mounts is None else {}, shape + unseen)


def _centred(points: Floats, seen: Bools) -> tuple[Floats, Floats]:
    points = np.where(seen[..., None], points, 0)
    centres = points.sum(axis=-2) / np.maximum(seen.sum(axis=-1), 1)[..., None]
    return (points - centres[..., None, :]) * seen[..., None], centres


def _align(shape: Floats, points: Floats) -> tuple[Floats, Floats]:
    """The rotation and shift that best take `shape` to each row of points (Kabsch's method)."""
    seen = np.asarray(~np.isnan(points + shape).any(axis=-1))
    (ours, our_centres), (theirs, their_centres) = _centred(shape, seen), _centred(points, seen)
    left, _, right = np.linalg.svd(theirs.mT @ ours)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    turns = left @ right
    return turns, their_centres - np.einsum("nij,nj->ni", turns, our_centres)


def _shape(points: Floats) -> Floats:
    """The reflectors as one rigid body about their centre: the median of what the rows show."""
    whole = points[~np.isnan(points).any(axis=(1, 2))]
    if not len(whole):
        raise InputError("no row has every reflector; measure all of them in at least one pose")
    shape = whole[0]
    for _ in range(4):
        turns, shifts = _align(shape, whole)
        shape = np.median((whole - shifts[:, None]) @ turns, axis=0)
    return np.asarray(shape - shape.mean(axis=0))


def _require_same_shape(rig: Rig, shape: Floats, mounts: Floats) -> None:
    turns, shifts = _align(shape, mounts[None])
    misfit = np.linalg.norm(shape @ turns[0].T + shifts - mounts, axis=1).max()
    if misfit > 0.02 * np.linalg.norm(shape, axis=1).max():
        raise InputError(
            f"the reflectors as measured are {misfit:.3g} {rig.unit} from the shape that --reflectors gives; "
            "check their names, order and unit"
        )
