"""The Newton methods that the Stewart paper compares, in NumPy, for many poses at once.

All work on the same equations, so their times compare the methods and not their implementations. Those are
F(x) = 0 for n sets of leg lengths, where F starts with half the error in each squared length.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from poseloop import Rig
from poseloop.arrays import Floats
from poseloop.rotations import DEGREE, euler_angles, quaternion_matrices, rotation_axes
from poseloop_trainer.training.genetic import Coefficients
from poseloop_trainer.training.working_frame import from_motions

TOLERANCE = 1e-9  # on each leg's length, in the rig's unit
MAX_STEPS = 50
# v of eq. 13. The paper gives no value, and large ones diverge.
GUARD_GAIN = 0.01
_MAX_SHRINKS = 10
# A step this many times its residual means a singular Jacobian.
_SINGULAR_GAIN = 1e6

TABLE_3 = Coefficients(
    factors=(0.859, 1.06, 0.94, 1.07, 0.75, 1.16, 0.9, 0.755),
    shrink=(0.43, 0.35, 0.68, 0.849, 0.525, 0.955, 0.523, 0.488),
    downhill_steps=1,
)


def _left(q: Floats) -> Floats:
    """(..., 4, 4): the matrix of multiplying by the quaternion q from the left."""
    w, x, y, z = np.moveaxis(q, -1, 0)
    rows = np.array([[w, -x, -y, -z], [x, w, -z, y], [y, z, w, -x], [z, -y, x, w]])
    return np.moveaxis(rows, (0, 1), (-2, -1))


def _right(q: Floats) -> Floats:
    """Likewise from the right, where only the cross product changes sign."""
    matrix = _left(q)
    matrix[..., 1:, 1:] = matrix[..., 1:, 1:].mT.copy()
    return matrix


class DualQuaternions:
    """Eight unknowns: the real part z and the dual part h, in units of the rig's size.

    A leg's length is |z a + 2 h - b z|, so its equation is a quadratic form, as are the two unit constraints.
    """

    def __init__(self, rig: Rig) -> None:
        self.rig, self.size = rig, rig.mechanism.size
        ends = np.stack([rig.mechanism.legs.joints, rig.mechanism.legs.bases])
        platform, base = np.insert(ends / self.size, 0, 0.0, axis=-1)
        legs = np.dstack([_right(platform) - _left(base), np.tile(2 * np.eye(4), (6, 1, 1))])
        constraints = [np.kron([[1, 0], [0, 0]], np.eye(4)), np.kron([[0, 1], [1, 0]], np.eye(4))]
        self._forms = np.concatenate([legs.mT @ legs, constraints]).reshape(64, 8).T

    def start(self, poses: Floats) -> Floats:
        return from_motions(self.rig.mechanism.turns(poses), poses[:, :3] / self.size)

    def poses(self, x: Floats) -> Floats:
        x = x / np.linalg.norm(x[:, :4], axis=1, keepdims=True)
        position = 2 * self.size * np.einsum("nji,nj->ni", _right(x[:, :4]), x[:, 4:])[:, 1:]
        return np.hstack([position, euler_angles(quaternion_matrices(x[:, :4]), self.rig.rotation)])

    def errors(self, x: Floats, lengths: Floats) -> Floats:
        errors: Floats = np.einsum("nij,nj->ni", self.jacobians(x), x)
        errors[:, :6] -= lengths**2
        errors[:, 6] -= 1
        return errors / 2

    def jacobians(self, x: Floats) -> Floats:
        return np.asarray(x @ self._forms).reshape(-1, 8, 8)


class RotationMatrices:
    """Six unknowns: the position in units of the rig's size, and three angles in radians."""

    def __init__(self, rig: Rig) -> None:
        self.rig, self.size = rig, rig.mechanism.size
        self._scale = rig.mechanism.pose_scale
        self._platform = rig.mechanism.legs.joints / self.size
        self._base = rig.mechanism.legs.bases / self.size

    def start(self, poses: Floats) -> Floats:
        return np.asarray(poses / self._scale)

    def poses(self, x: Floats) -> Floats:
        return np.asarray(x * self._scale)

    def _arms(self, x: Floats) -> Floats:
        return np.asarray(self._platform @ self.rig.mechanism.turns(self.poses(x)).mT)

    def errors(self, x: Floats, lengths: Floats) -> Floats:
        legs = x[:, None, :3] + self._arms(x) - self._base
        return np.asarray((np.einsum("nlk,nlk->nl", legs, legs) - lengths**2) / 2)

    def jacobians(self, x: Floats) -> Floats:
        arms = self._arms(x)
        legs = x[:, None, :3] + arms - self._base
        axes = rotation_axes(x[:, 3:] / DEGREE, self.rig.rotation)
        return np.dstack([legs, np.cross(arms, legs) @ axes])


Equations = DualQuaternions | RotationMatrices


@dataclass
class Iterate:
    """The poses that are still being refined."""

    equations: Equations
    step: int
    x: Floats
    lengths: Floats
    errors: Floats
    #: Broyden's estimate of the inverse Jacobian; other methods leave it empty.
    inverse: Floats

    def move_to(self, x: Floats) -> None:
        self.x, self.errors = x, self.equations.errors(x, self.lengths)

    def guarded_jacobians(self, x: Floats) -> Floats:
        """Eq. 13: J + diag(v F)."""
        return self.equations.jacobians(x) + GUARD_GAIN * self.errors[:, None] * np.eye(x.shape[1])


Method = Callable[[Iterate], None]


def _solve(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(np.linalg.solve(matrices, vectors[..., None])[..., 0])


def newton(now: Iterate) -> None:
    """Eq. 8."""
    now.move_to(now.x - _solve(now.equations.jacobians(now.x), now.errors))


def quasi_newton(now: Iterate) -> None:
    """Eq. 9: Broyden's update, from the true inverse Jacobian at the start."""
    if now.step == 0:
        now.inverse = np.asarray(np.linalg.inv(now.equations.jacobians(now.x)))
    before = now.errors
    s = -now.inverse @ before[..., None]
    now.move_to(now.x + s[..., 0])
    predicted = now.inverse @ (now.errors - before)[..., None]
    now.inverse += (s - predicted) @ (s.mT @ now.inverse) / (s.mT @ predicted)


def _shrinking_step(now: Iterate, step: Floats, ratios: tuple[float, ...] | float) -> None:
    """Take the step, multiplied by `ratios` as often as it takes for the residual to fall."""
    start, before = now.x, np.linalg.norm(now.errors, axis=1)
    now.move_to(start - step)
    for _ in range(_MAX_SHRINKS):
        worse = np.flatnonzero(np.linalg.norm(now.errors, axis=1) > before)
        if not len(worse):
            break
        step[worse] *= ratios
        now.x[worse] = start[worse] - step[worse]
        now.errors[worse] = now.equations.errors(now.x[worse], now.lengths[worse])


def downhill(now: Iterate) -> None:
    """Eq. 10."""
    _shrinking_step(now, _solve(now.equations.jacobians(now.x), now.errors), 0.5)


def pc_m(now: Iterate) -> None:
    """A guarded Newton step predicts; a second step with the same matrix corrects."""
    matrices = now.guarded_jacobians(now.x)
    now.move_to(now.x - _solve(matrices, now.errors))
    now.move_to(now.x - _solve(matrices, now.errors))


def qmn_m(now: Iterate) -> None:
    """A guarded Newton step predicts; the step is then retaken with the Jacobian at its midpoint."""
    midpoint = now.x - _solve(now.guarded_jacobians(now.x), now.errors) / 2
    now.move_to(now.x - _solve(now.guarded_jacobians(midpoint), now.errors))


def c_msfnd_nr(now: Iterate) -> None:
    """Eq. 11 to 13, with Table 3: downhill steps scaled by component, then Newton; guarded where singular."""
    step = _solve(now.equations.jacobians(now.x), now.errors)
    singular = np.abs(step).max(axis=1) > _SINGULAR_GAIN * np.abs(now.errors).max(axis=1)
    if singular.any():
        step[singular] = _solve(now.guarded_jacobians(now.x), now.errors)[singular]
    if now.step < TABLE_3.downhill_steps:
        _shrinking_step(now, step * TABLE_3.factors, TABLE_3.shrink)
    else:
        now.move_to(now.x - step)


def iterate(equations: Equations, method: Method, starts: Floats, q: Floats) -> tuple[Floats, Floats]:
    """Refine each start (n, 6) for its leg lengths. Returns poses and step counts, NaN if not converged."""
    x, lengths = equations.start(starts), q / equations.size
    now = Iterate(equations, 0, x, lengths, equations.errors(x, lengths), np.empty(len(x)))
    ends, steps, rows = np.full_like(x, np.nan), np.full(len(x), np.nan), np.arange(len(x))
    with np.errstate(all="ignore"):
        while True:
            misfit = np.abs(now.errors)
            misfit[:, :6] /= now.lengths
            worst = misfit.max(axis=1) * equations.size
            done = worst <= TOLERANCE
            ends[rows[done]], steps[rows[done]] = now.x[done], now.step
            going = ~done & (worst < 1 / TOLERANCE)
            if now.step == MAX_STEPS or not going.any():
                return equations.poses(ends), steps
            rows = rows[going]
            now.x, now.lengths, now.errors, now.inverse = (
                part[going] for part in (now.x, now.lengths, now.errors, now.inverse)
            )
            method(now)
            now.step += 1
