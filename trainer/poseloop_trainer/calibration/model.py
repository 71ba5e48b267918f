"""What a calibration fits: rod-length residuals of measured poses, as a function of the unknowns."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from poseloop import Rig
from poseloop.arrays import Bools, Floats
from poseloop.rotations import DEGREE, euler_angles, rotation_axes, turn_between
from poseloop_trainer.calibration.parameters import Parameter, changed, middle, parameters

FRAMES = ("base", "platform")

# A wrong pitch or gear ratio may be anything, so this is not learnt from the other actuators.
_SCALE_SPREAD = 0.02
_LEAST_TILT = 0.02  # of the travel


def transforms(turns: Floats, shifts: Floats) -> Floats:
    """(..., 4, 4) from rotation matrices and shifts."""
    matrices = np.zeros((*shifts.shape[:-1], 4, 4))
    matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, 3] = turns, shifts, 1
    return matrices


def poses_between(rig: Rig, poses: Floats, frames: Floats) -> Floats:
    """Poses that hold between two frames (2, 4, 4), as poses between the frames that those are given in."""
    moved = frames[0] @ transforms(rig.mechanism.turns(poses), poses[..., :3]) @ np.linalg.inv(frames[1])
    angles = euler_angles(moved[..., :3, :3], rig.rotation, rig.bounds[3:].mean(axis=1))
    return np.concatenate([moved[..., :3, 3], angles], axis=-1)


@dataclass(frozen=True)
class MeasuredRig:
    """Measurements of a rig.

    The unknowns are the steps of each parameter, and then six for each of `frames`: a shift and turn of the
    measuring frame from its rough place. All are lengths.
    """

    rig: Rig
    q: Floats
    poses: Floats  # as measured
    # The measuring frames that are fitted, by their name in FRAMES: roughly where each lies (4, 4) in the
    # rig's own. The others are taken to be the rig's.
    frames: dict[str, Floats] = field(default_factory=dict)
    # (n, reflectors, 3): those that gave each pose, in its frame; NaN for one that was not seen.
    reflectors: Floats | None = None

    @cached_property
    def parameters(self) -> list[Parameter]:
        return parameters(self.rig)

    @cached_property
    def size(self) -> float:
        return self.rig.mechanism.size

    @cached_property
    def is_scale(self) -> Bools:
        """Of each unknown."""
        return np.array([each.key == "scale" for each in self.parameters] + [False] * 6 * len(self.frames))

    @cached_property
    def is_blind(self) -> Bools:
        """Of each unknown: whether it shifts the platform's frame along an axis that the poses hardly tilt.

        A fit would take the noise of the angles for tilts, and move that frame to where it matters least.
        """
        blind = np.zeros(len(self.is_scale), bool)
        if "platform" in self.frames:
            tilts = np.linalg.norm(self.rig.mechanism.turns(self.poses_at(self.start())).std(axis=0), axis=0)
            blind[-6:-3] = tilts < _LEAST_TILT * np.ptp(self.rig.bounds[3:5], axis=1).max() * DEGREE
        return blind

    def start(self) -> Floats:
        return np.zeros(len(self.is_scale))

    def rows(self, which: Bools) -> "MeasuredRig":
        reflectors = None if self.reflectors is None else self.reflectors[which]
        return MeasuredRig(self.rig, self.q[which], self.poses[which], self.frames, reflectors)

    def prior(self, unknowns: Floats, spread: float) -> tuple[Floats, Floats]:
        """Each unknown's standard deviation before the fit, and the share of its variance due to `spread`."""
        learnt, fixed = np.zeros((2, len(unknowns)))
        learnt[: len(self.parameters)] = spread
        fixed[len(self.parameters) :] = self.size  # the frames are all but free
        for at in np.flatnonzero(self.is_scale):
            scale, offset = self.parameters[at], self.parameters[at - 1]
            learnt[at], fixed[at] = 0, _SCALE_SPREAD / scale.step
            # The actuator may have been zeroed anywhere from mid stroke to q = 0.
            fixed[at - 1] = (
                unknowns[at] * scale.step * middle(self.rig.actuators[scale.actuator]) / offset.step
            )
        total = np.hypot(learnt, fixed)
        return total, (learnt / total) ** 2

    def rig_at(self, unknowns: Floats) -> Rig:
        return changed(self.rig, self.parameters, unknowns[: len(self.parameters)])

    def frames_at(self, unknowns: Floats) -> Floats:
        """(2, 4, 4): where each of FRAMES, as measured, lies in the rig's own."""
        moves = unknowns[len(self.parameters) :].reshape(-1, 2, 3)
        found = {
            name: transforms(Rotation.from_rotvec(turn / self.size).as_matrix(), shift) @ placed
            for (name, placed), (shift, turn) in zip(self.frames.items(), moves, strict=True)
        }
        return np.array([found.get(name, np.eye(4)) for name in FRAMES])

    def poses_at(self, unknowns: Floats) -> Floats:
        """In the rig's frames."""
        return poses_between(self.rig, self.poses, self.frames_at(unknowns)) if self.frames else self.poses

    def residuals(self, unknowns: Floats) -> Floats:
        """(n, k)."""
        return self.rig_at(unknowns).mechanism.residuals(self.poses_at(unknowns), self.q)

    def jacobian(self, unknowns: Floats) -> Floats:
        """(n, k, unknowns). The parameters' slopes are central differences.

        A leg or slide changes only its own residual, so one difference serves a parameter of all of them.
        """
        poses, own, count = self.poses_at(unknowns), self.rig.mechanism.equations, len(self.parameters)
        jacobian = np.zeros((len(self.q), own, len(unknowns)))
        groups: dict[tuple[str, int, bool], list[int]] = {}
        for at, each in enumerate(self.parameters):
            groups.setdefault((each.key, each.component, each.actuator < own), []).append(at)
        for (_, _, is_own), members in groups.items():
            step = np.zeros(len(unknowns))
            step[members] = length = 1e-5 * self.size
            up, down = (
                self.rig_at(unknowns + way).mechanism.residuals(poses, self.q) for way in (step, -step)
            )
            for at in members:
                rods = self.parameters[at].actuator if is_own else slice(None)
                jacobian[:, rods, at] = (up - down)[:, rods] / (2 * length)
        if self.frames:
            by_shift, by_turn, _ = self._slopes(unknowns, poses)
            for at, name in zip(range(count, len(unknowns), 6), self.frames, strict=True):
                # Moving the base's frame carries the platform along; moving the platform's pushes it back.
                shift = unknowns[at : at + 3]
                axes = np.eye(3) if name == "base" else -self.rig.mechanism.turns(poses)
                arms = poses[:, :3] - shift if name == "base" else axes @ shift
                about = by_turn + np.cross(arms[:, None], by_shift)
                jacobian[..., at : at + 6] = np.concatenate(
                    [by_shift @ axes, about @ axes / self.size], axis=-1
                )
        return jacobian

    def _slopes(self, unknowns: Floats, poses: Floats) -> tuple[Floats, Floats, Floats]:
        """Of the residuals by a shift, by a turn in radians about the platform's origin, and by q."""
        by_pose, by_q = self.rig_at(unknowns).mechanism.residual_jacobians(poses, self.q)
        by_turn = by_pose[..., 3:] @ np.linalg.inv(rotation_axes(poses[:, 3:], self.rig.rotation)) / DEGREE
        return by_pose[..., :3], by_turn, by_q

    def noise_shapes(self, unknowns: Floats) -> Floats:
        """(3, n, k, k): the residuals' covariance under noise in the position, the angles and the actuators.

        Each is scaled to a mean variance of 1.
        """
        poses = self.poses_at(unknowns)
        by_shift, by_turn, by_q = self._slopes(unknowns, poses)
        # Noise turns the platform about what was measured; reflectors most about the line that they lie along.
        points = np.zeros((1, 1, 3)) if self.reflectors is None else self.reflectors
        mounted = self.frames_at(unknowns)[1]
        arms = (points @ mounted[:3, :3].T + mounted[:3, 3]) @ self.rig.mechanism.turns(poses).mT
        centres = np.nanmean(arms, axis=1, keepdims=True)
        by_turn -= np.cross(centres, by_shift)
        if self.reflectors is not None:
            levers = np.cross(np.nan_to_num(arms - centres)[:, :, None], np.eye(3)).reshape(len(poses), -1, 3)
            by_turn = by_turn @ np.linalg.pinv(levers)
        shapes = np.array([each @ each.mT for each in (by_shift, by_turn, by_q * self.rig.resolutions)])
        variances = np.median(np.einsum("cnkk->cn", shapes), axis=1) / shapes.shape[-1]
        return np.asarray(shapes / variances[:, None, None, None])

    def errors(self, unknowns: Floats) -> Floats:
        """(n, 2): the distance and the angle between each measured pose and the one that its q gives."""
        mechanism, measured = self.rig_at(unknowns).mechanism, self.poses_at(unknowns)
        solved = mechanism.forward(self.q, measured)
        # Where this geometry does not assemble at all, the first step still shows how far off it is.
        lost = np.isnan(solved[:, 0])
        q = self.q[lost]
        solved[lost] = mechanism.poses(mechanism.settle(mechanism.coordinates(measured[lost], q), q, 1)[0], q)
        distances = np.linalg.norm(solved[:, :3] - measured[:, :3], axis=1)
        return np.column_stack([distances, turn_between(mechanism.turns(solved), mechanism.turns(measured))])
