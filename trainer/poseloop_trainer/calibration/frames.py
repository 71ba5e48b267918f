"""The measuring frames: where they lie, whether they are the rig's, and the rig as they would describe it.

A hexapod's joints can absorb any change of frame exactly, so no measurement tells the two apart. The drawing
does: the rig's frames are those in which the fitted joints lie nearest to nominal.
"""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from scipy import stats
from scipy.spatial.transform import Rotation

from poseloop import Rig
from poseloop.arrays import Floats, within
from poseloop.errors import InputError
from poseloop.parts import Travel
from poseloop.rotations import DEGREE, euler_angles
from poseloop_trainer.calibration.model import FRAMES, MeasuredRig, poses_between, transforms
from poseloop_trainer.samples import sample_workspace

# Joints that all move by less than this share of the rig's size may just have been built so.
AS_BUILT = 0.02
# The travel of a rig in other frames may reach this share of its span past what it stood for.
_TRAVEL_SLACK = 0.01
# A travel box in other frames holds less. It must keep this share of the workspace.
_LEAST_KEPT = 0.5
# With fewer, it is the measuring noise that limits what is known of a frame, and not the joints.
_LEAST_FREEDOM = 10.0


@dataclass(frozen=True)
class Frame:
    """One measuring frame, in the rig's frame of the same name."""

    name: str
    transform: Floats
    pose: Floats
    deviations: Floats  # of the pose; 0 for a coordinate that the poses cannot show
    move: float  # how far it is off at the joints, RMS, as a share of the rig's size
    differs: bool = True  # by more than errors in the joints would explain


def find_frames(model: MeasuredRig, unknowns: Floats, root: Floats) -> dict[str, Frame]:
    """Those that the model fits. `root` is a square root of the unknowns' covariance."""
    rig, found = model.rig, dict(zip(FRAMES, model.frames_at(unknowns), strict=True))
    deviations = np.linalg.norm(root[len(model.parameters) :], axis=1).reshape(-1, 6)
    frames = {}
    for name, spread in zip(model.frames, deviations / np.repeat([1, model.size * DEGREE], 3), strict=True):
        pose = np.concatenate([found[name][:3, 3], euler_angles(found[name][:3, :3], rig.rotation)])
        frames[name] = Frame(name, found[name], pose, spread, _move(rig, name, found[name]))
    return frames


def differing_frames(
    model: MeasuredRig, unknowns: Floats, root: Floats, spread: float, arbitrary: set[str]
) -> tuple[str, ...]:
    """The fewest that explain a fit of both frames, beside those that have no reason to be the rig's."""
    # The joints' spread is itself only estimated, from about this many numbers.
    spreads, shares = model.prior(unknowns, spread)
    freedom = max(shares @ (1 - np.sum(root**2, axis=1) / spreads**2), _LEAST_FREEDOM)
    found, root = model.frames_at(unknowns), root[len(model.parameters) :]
    turns = Rotation.from_matrix(found[:, :3, :3]).as_rotvec() * model.size
    values = np.hstack([found[:, :3, 3], turns]).ravel()

    # How those move the platform at home. Poses that show nothing else of the frames still show this.
    home = np.array(model.rig.home)
    swing = np.cross(np.eye(3), home[:3]).T / model.size
    at_home = np.hstack([np.eye(3), swing, -model.rig.mechanism.turns(home), np.zeros((3, 3))])

    def chance(rows: Floats) -> float:
        """That errors in the joints alone would give these combinations of the values."""
        squared = rows @ values @ np.linalg.solve(rows @ root @ root.T @ rows.T, rows @ values)
        return float(stats.f.sf(squared / len(rows), len(rows), freedom))

    def explain(names: tuple[str, ...]) -> bool:
        same = np.repeat([name not in names for name in FRAMES], 6) & ~model.is_blind[-12:]
        if not arbitrary <= set(names) or chance(np.eye(12)[same]) < 1e-4:
            return False
        # A large shift does such harm if it is missed that less evidence will do.
        far = np.linalg.norm(at_home * same @ values) > AS_BUILT * model.size
        return not (far and chance(at_home * same) < 0.01)

    # Without tilts either of the two may, and the instrument's is the likelier.
    return next(filter(explain, ((), ("base",), ("platform",))), FRAMES)


def reframed(rig: Rig, frames: list[Frame]) -> tuple[Rig, float]:
    """The same machine as these measuring frames describe it, and the share of its workspace that it keeps."""
    if not frames:
        return rig, 1.0
    given = {frame.name: frame.transform for frame in frames}
    there = np.array([given.get(name, np.eye(4)) for name in FRAMES])
    changes: dict[str, Any] = {}
    if rig.stack_height is not None:
        heights = transforms(np.eye(3), there[:, :3, 3] * [0, 0, 1])
        if max(map(_move, [rig] * 2, FRAMES, there @ np.linalg.inv(heights))) > AS_BUILT:
            raise InputError(
                "a hybrid's stages fix its frames in all but height; use --frames keep, and set the "
                "instrument's frame as the work frame"
            )
        there, changes["stack_height"] = heights, rig.stack_height + float(heights[1, 2, 3])
    base, platform = back = np.linalg.inv(there)
    if changes:  # whose legs end on the levelling stage
        platform = np.eye(4)

    def moved(leg: Any) -> Any:
        points = {"base": base @ [*leg.base, 1], "platform": platform @ [*leg.platform, 1]}
        for key in ("shaft", "crank_zero", "rail", "base_axis", "platform_axis"):
            if direction := getattr(leg, key, None):
                points[key] = (platform if key == "platform_axis" else base) @ [*direction, 0]
        return msgspec.structs.replace(leg, **{key: tuple(each[:3].tolist()) for key, each in points.items()})

    home = poses_between(rig, np.array(rig.home), back)
    changes |= {"legs": tuple(map(moved, rig.legs)), "home": tuple(home.tolist())}
    try:
        changed, kept = _with_travel_of(rig, changes, there)
    except ValueError:
        raise InputError(
            "in the measuring frames this rig's pitch comes near 90 degrees; use --frames keep"
        ) from None
    if kept < _LEAST_KEPT:
        raise InputError(
            f"a travel in the measuring frames would keep only {kept:.0%} of the workspace; "
            "use --frames keep, and set the instrument's frames as the work and tool frames"
        )
    return changed, kept


def _with_travel_of(rig: Rig, changes: dict[str, Any], there: Floats) -> tuple[Rig, float]:
    """The changed rig, with a travel that allows no pose which the rig's own does not, and its share of those.

    Each axis takes the range of the rig's axis that it moves most. Then those shrink that take the rig too far.
    """
    rng, scale = np.random.default_rng(0), np.repeat([rig.mechanism.size, 1 / DEGREE], 3)
    own, home = rig.travel.ends, np.array(changes["home"])
    moves = (poses_between(rig, home + 1e-4 * np.diag(scale), there) - rig.home) / (1e-4 * scale)
    nearest = np.abs(moves * np.kron(np.eye(2), np.ones((3, 3)))).argmax(axis=1)
    ranges = np.sort(own[nearest] * np.sign(moves[range(6), nearest])[:, None], axis=1)
    slack = _TRAVEL_SLACK * np.ptp(own, axis=1).reshape(2, 3).max(axis=1).repeat(3)
    for _ in range(200):
        travel = Travel.of(np.char.mod("%.6g", ranges).astype(float))
        changed = msgspec.structs.replace(rig, **changes, travel=travel)
        poses = poses_between(rig, sample_workspace(changed, 2000, rng, 0.9)[0], there)
        if not (over := np.any(np.abs(poses - np.clip(poses, *rig.bounds.T)) > slack, axis=0)).any():
            break
        # An axis also goes too far by a turn about a point that has moved, which shows only away from home.
        blame = np.ptp(ranges, axis=1)[:, None] / scale[:, None] * (np.abs(moves[:, over]) + 0.05)
        ranges *= 1 - 0.04 * (blame / blame.max(axis=0)).max(axis=1, keepdims=True) ** 2
    back: Floats = np.asarray(np.linalg.inv(there), np.float64)
    before = poses_between(changed, sample_workspace(rig, 2000, rng, 0)[0], back)
    return changed, 0.0 if over.any() else float(within(before, changed.bounds).mean())


def _move(rig: Rig, name: str, transform: Floats) -> float:
    joints = np.array([[*getattr(leg, name), 1] for leg in rig.legs])
    return float(np.linalg.norm(joints @ transform.T - joints) / len(joints) ** 0.5 / rig.mechanism.size)
