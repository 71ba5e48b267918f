"""Chooses the poses that tell a calibration most, in an order in which the machine can visit them."""

import msgspec
import numpy as np

from poseloop import Rig
from poseloop.arrays import Bools, Floats
from poseloop.errors import InputError
from poseloop.mechanisms.joints import Joints
from poseloop_trainer.calibration.model import MeasuredRig
from poseloop_trainer.calibration.placing import nominal_poses
from poseloop_trainer.samples import Workspace

MAX_PROPOSALS = 500

_CANDIDATES = 2000
# The machine is not yet where its rig file says, so keep this share of each range from its limits.
_CLEARANCE = 0.05
_AT_POSES, _ON_PATHS = 0.9, 0.5  # of that, what must be left
# How many times the measuring noise a joint is taken to be off. The choice hardly depends on it.
_SPREAD = 200.0
# Near a dead centre an actuator hardly moves its rod, and a small error leaves the pose out of reach.
_LEAST_GRIP = 0.4  # of the usual
_PATH = np.linspace(0, 1, 64)[1:, None]
# By default, a move holds an extra axis if it goes less than this share of a leg's stroke along it.
_FINE = 0.1
_FINE_CANDIDATES = 100


class _Reachable:
    """The states that one straight move from the last pose can reach, starting at home."""

    def __init__(self, rig: Rig) -> None:
        self.rig, self.mechanism, self.here = rig, rig.mechanism, rig.mechanism.home_state
        self.inner = Workspace(
            rig, *(-_CLEARANCE * np.ptp(each, axis=1) for each in (rig.bounds, rig.strokes))
        )
        self.rng, self.fine = np.random.default_rng(0), _FINE * float(np.ptp(rig.strokes[0]))
        self._joints = {
            share: Joints(_with_tighter_joints(rig, share).mechanism) for share in (_AT_POSES, _ON_PATHS)
        }
        poses = self._rounded(self.inner.sample(_CANDIDATES, self.rng, edge_fraction=0.5)[:, :6])
        states = self.mechanism.roomiest_states(poses)
        self._least_grip = _LEAST_GRIP * np.nanmedian(self._grip(states), axis=0)
        self.candidates = states[self._is_clear(states, _AT_POSES)]

    def fine_candidates(self) -> Floats:
        """States with the extra axes as they are now, which is how the others come to take up their motion."""
        states = self.rng.choice(self.candidates, _FINE_CANDIDATES)
        states[:, 6:] = self.here[6:]
        for axis in self.mechanism.extra_axes:
            states[:, axis.along] = (
                self.here[axis.along] + self.rng.choice([-0.95, 0.95], len(states)) * self.fine
            )
        states[:, :6] = self._rounded(states[:, :6])
        return states[self._is_clear(states, _AT_POSES)]

    def reaches(self, state: Floats) -> bool:
        for at, axis in enumerate(self.mechanism.extra_axes, 6):
            if abs(state[axis.along] - self.here[axis.along]) <= self.fine and state[at] != self.here[at]:
                return False
        return bool(self._is_clear(self.here + _PATH * (state - self.here), _ON_PATHS, self.here).all())

    def _is_clear(self, states: Floats, share: float, start: Floats | None = None) -> Bools:
        """Whether each has this share of the clearance, or is no nearer to any limit than `start`."""
        limits, grip = self.rig.strokes + share * (self.inner.strokes - self.rig.strokes), self._least_grip
        for axis in self.mechanism.extra_axes:  # whose value owes nothing to the geometry
            limits[axis.actuator] = axis.stroke
        low, high = limits.T
        if start is not None:
            q = self.mechanism.values(start)
            low, high, grip = np.minimum(low, q), np.maximum(high, q), np.minimum(grip, self._grip(start))
        q = self.mechanism.values(states)
        clear = np.all((q >= low) & (q <= high) & (self._grip(states) >= share * grip), axis=1)
        return np.asarray(clear & Workspace(self.rig).contains(states) & self._joints[share].allow(states))

    def _grip(self, states: Floats) -> Floats:
        by_q = self.mechanism.residual_jacobians(states[..., :6], self.mechanism.values(states))[1]
        return np.asarray(np.linalg.norm(by_q, axis=-2))

    def _rounded(self, poses: Floats) -> Floats:
        decimals = 4 - int(np.log10(self.mechanism.size) // 1)
        return np.hstack([poses[:, :3].round(decimals), poses[:, 3:].round(3)])


def _with_tighter_joints(rig: Rig, share: float) -> Rig:
    signs = {"base_cone": -1, "platform_cone": -1, "leg_diameter": 1}
    limits = {
        key: getattr(rig, key) * (1 + sign * share * _CLEARANCE)
        for key, sign in signs.items()
        if getattr(rig, key)
    }
    return msgspec.structs.replace(rig, **limits)


def propose(rig: Rig, count: int, measured: Floats | None = None) -> tuple[Floats, Floats]:
    """Poses and their actuator values. Each adds the most information (D-optimal) to those before it.

    `measured` are the actuator values of poses that have been measured already.
    """
    route, mechanism = _Reachable(rig), rig.mechanism

    def slopes(states: Floats) -> Floats:
        model = MeasuredRig(rig, mechanism.values(states), states[:, :6])
        return model.jacobian(model.start()) * _SPREAD

    def informed(root: Floats, rows: Floats) -> Floats:
        """A square root of the unknowns' covariance, once these rows are measured too."""
        _, sizes, directions = np.linalg.svd(rows.reshape(-1, len(root)) @ root, full_matrices=False)
        return np.asarray(root - (root @ directions.T * (1 - 1 / np.hypot(1, sizes))) @ directions)

    states, rows = route.candidates, slopes(route.candidates)
    root: Floats = np.eye(rows.shape[-1])
    chosen: list[Floats] = []
    if measured is not None:
        known = mechanism.states(nominal_poses(rig, measured), measured)
        root = informed(root, np.nan_to_num(slopes(known[~np.isnan(known[:, 0])])))
    for _ in range(count):
        offered, offered_rows = states, rows
        if mechanism.extra_axes and len(fine := route.fine_candidates()):
            offered, offered_rows = np.vstack([states, fine]), np.vstack([rows, slopes(fine)])
        left = (offered_rows.reshape(-1, len(root)) @ root).reshape(offered_rows.shape)
        gains = np.linalg.slogdet(np.eye(mechanism.equations) + left @ left.mT)[1]
        best = next((at for at in np.argsort(-gains) if route.reaches(offered[at])), None)
        if best is None:
            raise InputError(
                f"only {len(chosen)} poses of {rig.name} can be visited in straight moves from home"
            )
        root, route.here = informed(root, offered_rows[best]), offered[best]
        chosen.append(route.here)
        if best < len(states):
            states, rows = np.delete(states, best, axis=0), np.delete(rows, best, axis=0)
    return np.array(chosen)[:, :6], mechanism.values(np.array(chosen))
