"""Assembly modes: the different poses that share one set of actuator values.

Everything here measures motion at the platform's joints, in units of the rig's size, so that the answers
do not depend on the unit or on where the rig file puts the platform's origin.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.spatial.transform import Rotation

from poseloop import Rig, geometry
from poseloop.arrays import Floats

# Newton's step is cut to this many rig sizes or radians, which keeps far starts from flying off.
_LONGEST_STEP = 0.7
# Keeps the step finite at a singularity, and is too small to slow convergence elsewhere.
_DAMPING = 1e-13
_CONVERGED = 1e-11
# Poses closer than this many rig sizes are one pose. Newton gets no closer than this to a double root.
SAME_POSE = 1e-4

_STARTS_PER_ROUND = 1000
_QUIET_ROUNDS = 4
_MAX_ROUNDS = 40
# No hexapod has more separate poses than this. More are samples of a continuous motion.
MOST_MODES = 40
_SINGULAR = 1e-5


class Linkage(ABC):
    """A mechanism's equations, in coordinates that suit Newton's method from any start. Rows are poses."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.size = geometry.rig_size(rig) or 1.0

    @abstractmethod
    def coordinates(self, poses: Floats, q: Floats) -> Floats: ...

    @abstractmethod
    def poses(self, coordinates: Floats, q: Floats) -> Floats: ...

    @abstractmethod
    def linearise(self, coordinates: Floats, q: Floats) -> tuple[Floats, Floats]:
        """Residuals (n, k) in rig sizes, and their derivatives (n, k, 6) by a step."""

    @abstractmethod
    def moved(self, coordinates: Floats, steps: Floats) -> Floats:
        """The coordinates after steps (n, 6) in rig sizes and radians."""

    @abstractmethod
    def anywhere(self, q: Floats, rng: np.random.Generator) -> Floats:
        """One random start for each row of q, wherever its rods could put the platform."""

    @property
    def allowed_misfit(self) -> float:
        """The largest residual, in rig sizes, of a pose that fits its actuator values."""
        return _CONVERGED

    def jacobians(self, poses: Floats, q: Floats) -> Floats:
        """One column for each freedom of the mechanism. Singular where the actuators do not hold it."""
        return self.linearise(self.coordinates(poses, q), q)[1]

    def sides(self, jacobians: Floats) -> Floats:
        """Numbers whose sign changes where the mechanism crosses a singularity."""
        return np.asarray(np.linalg.det(jacobians))

    def settle(self, coordinates: Floats, q: Floats, steps: int) -> tuple[Floats, Floats]:
        """Gauss-Newton from each start. Returns the ends and their largest residuals, inf if still moving."""
        coordinates, misfits = coordinates.copy(), np.full(len(q), np.inf)
        active = np.arange(len(q))
        for _ in range(steps):
            residuals, jacobians = self.linearise(coordinates[active], q[active])
            normal = jacobians.mT @ jacobians + _DAMPING * np.eye(6)
            step = np.asarray(-np.linalg.solve(normal, jacobians.mT @ residuals[..., None])[..., 0])
            length = np.linalg.norm(step, axis=1, keepdims=True)
            step *= _LONGEST_STEP / np.maximum(length, _LONGEST_STEP)
            coordinates[active] = self.moved(coordinates[active], step)
            worst = np.abs(residuals).max(axis=1)
            done = (length[:, 0] < _CONVERGED) | (worst < _CONVERGED)
            misfits[active[done]] = worst[done]
            active = active[~done]
            if not len(active):
                break
        return coordinates, misfits

    def distances(self, one: Floats, other: Floats, q: Floats) -> Floats:
        """How far apart two poses are, in rig sizes: the most that a joint moves, plus the turn."""
        joints = [geometry.platform_joints(self.rig, poses, q[..., -1]) for poses in (one, other)]
        turns = [geometry.rotation_matrices(poses[..., 3:], self.rig.rotation) for poses in (one, other)]
        moved = np.linalg.norm(joints[0] - joints[1], axis=-1).max(axis=-1) / self.size
        return np.asarray(moved + geometry.turn_between(*turns) * geometry.DEGREE)


class _Hexapod(Linkage):
    """Coordinates are (n, 3, 4): the rotation matrix, then the centre of the platform's joints."""

    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._centre = geometry.leg_points(rig).mean(axis=0)
        self._arms = geometry.leg_points(rig) - self._centre

    def coordinates(self, poses: Floats, q: Floats) -> Floats:
        turn = geometry.rotation_matrices(poses[:, 3:], self.rig.rotation)
        return np.dstack([turn, poses[:, :3] + turn @ self._centre])

    def poses(self, coordinates: Floats, q: Floats) -> Floats:
        turn, middle = coordinates[..., :3], self.rig.bounds[3:].mean(axis=1)
        angles = geometry.euler_angles(turn, self.rig.rotation, middle)
        return np.hstack([coordinates[..., 3] - turn @ self._centre, angles])

    def linearise(self, coordinates: Floats, q: Floats) -> tuple[Floats, Floats]:
        anchors, lengths = geometry.rods(self.rig, q)
        arms = self._arms @ coordinates[..., :3].mT
        spans = coordinates[:, None, :, 3] + arms - anchors
        reach = np.sqrt(np.einsum("nlk,nlk->nl", spans, spans))
        along = spans / np.maximum(reach, _CONVERGED * self.size)[..., None]
        return (reach - lengths) / self.size, np.dstack([along, np.cross(arms, along) / self.size])

    def moved(self, coordinates: Floats, steps: Floats) -> Floats:
        turn = Rotation.from_rotvec(steps[:, 3:]).as_matrix() @ coordinates[..., :3]
        return np.dstack([turn, coordinates[..., 3] + self.size * steps[:, :3]])

    def anywhere(self, q: Floats, rng: np.random.Generator) -> Floats:
        turn = Rotation.from_quat(rng.normal(size=(len(q), 4))).as_matrix()
        anchors, lengths = geometry.rods(self.rig, q)
        rows, legs = np.arange(len(q)), rng.integers(6, size=len(q))
        direction = rng.normal(size=(len(q), 3))
        direction *= (lengths[rows, legs] / np.linalg.norm(direction, axis=1))[:, None]
        arms = np.einsum("nij,nj->ni", turn, self._arms[legs])
        return np.dstack([turn, anchors[rows, legs] + direction - arms])


class _Hybrid(Linkage):
    """Coordinates are the stage coordinates."""

    @property
    def _scale(self) -> Floats:
        return np.repeat([self.size, 1 / geometry.DEGREE], 3)

    @property
    def allowed_misfit(self) -> float:
        return self.rig.allowed_disagreement / self.size

    def coordinates(self, poses: Floats, q: Floats) -> Floats:
        return geometry.stage_coordinates(self.rig, poses, q[:, -1])

    def poses(self, coordinates: Floats, q: Floats) -> Floats:
        return geometry.stage_pose(self.rig, coordinates, q[:, -1])

    def linearise(self, coordinates: Floats, q: Floats) -> tuple[Floats, Floats]:
        jacobians = geometry.stage_jacobian(self.rig, coordinates, q) * (self._scale / self.size)
        return geometry.stage_residuals(self.rig, coordinates, q) / self.size, jacobians

    def moved(self, coordinates: Floats, steps: Floats) -> Floats:
        return coordinates + steps * self._scale

    def jacobians(self, poses: Floats, q: Floats) -> Floats:
        if self.rig.yaw_guided:
            return super().jacobians(poses, q)
        # The levelling stage can also yaw. The solver takes that as 0, which only holds if the legs resist it.
        stages = self.coordinates(poses, q)
        by_yaw = np.zeros((len(q), 7))
        by_yaw[:, :4] = geometry.stage_yaw_slopes(self.rig, stages, q) / (self.size * geometry.DEGREE)
        return np.dstack([self.linearise(stages, q)[1], by_yaw])

    def sides(self, jacobians: Floats) -> Floats:
        # Four legs for three freedoms have no determinant, which leaves the planar stage's.
        return super().sides(jacobians[:, 4:][..., [0, 1, 5]] if self.rig.yaw_guided else jacobians)

    def anywhere(self, q: Floats, rng: np.random.Generator) -> Floats:
        anchors, lengths = geometry.rods(self.rig, q)
        starts = rng.uniform(-1, 1, (len(q), 6)) * [0, 0, 1, 90, 180, 180]
        starts[:, 2] = anchors[:, 0, 2] + starts[:, 2] * (lengths[:, 0] + self.size)
        return starts


def linkage_of(rig: Rig) -> Linkage:
    return _Hybrid(rig) if rig.kind == "hybrid" else _Hexapod(rig)


def reciprocal_conditions(jacobians: Floats) -> Floats:
    """1 for a Jacobian that holds the platform alike in every direction, 0 at a singularity."""
    squares = np.linalg.eigvalsh(jacobians.mT @ jacobians)
    return np.asarray(np.sqrt(np.maximum(squares[:, 0], 0) / squares[:, -1]))


def find_modes(rig: Rig, q: Floats, seed: int = 0) -> tuple[Floats, Floats]:
    """The regular (n, 6) and the singular (s, 6) real poses found for one row of q, nearest to home first.

    Travel, stroke and branches are ignored. Newton runs from random starts until several thousand in a row
    bring nothing new, so a pose can be missed, but none is made up. If the platform can move with these
    values held, the singular poses are MOST_MODES + 1 samples of that motion.
    """
    linkage, rng = linkage_of(rig), np.random.default_rng(seed)
    rows = np.tile(q, (_STARTS_PER_ROUND, 1))
    regular = singular = np.empty((0, 6))
    quiet = 0
    for _ in range(_MAX_ROUNDS):
        ends, misfits = linkage.settle(linkage.anywhere(rows, rng), rows, steps=40)
        poses = _usual_angles(rig, linkage.poses(ends, rows))
        # A hybrid's pose names its stage coordinates only while the levelling stage rolls under 90 degrees.
        misfits = np.maximum(misfits, np.abs(geometry.residuals(rig, poses, rows)).max(axis=1) / linkage.size)
        is_regular = reciprocal_conditions(linkage.linearise(ends, rows)[1]) > _SINGULAR
        fits, known = misfits <= linkage.allowed_misfit, len(regular) + len(singular)
        regular = _distinct(linkage, np.vstack([regular, poses[fits & is_regular]]), q)
        singular = _distinct(linkage, np.vstack([singular, poses[fits & ~is_regular]]), q)
        quiet = quiet + 1 if len(regular) + len(singular) == known else 0
        if quiet == _QUIET_ROUNDS:
            break
    return regular, singular


def _usual_angles(rig: Rig, poses: Floats) -> Floats:
    """Angles within half a turn of 0, apart from those that the travel itself states otherwise."""
    angles, (low, high) = poses[:, 3:], rig.bounds[3:].T
    stated = (angles >= low - 1) & (angles <= high + 1)
    return np.hstack([poses[:, :3], np.where(stated, angles, angles - 360 * np.round(angles / 360))])


def _distinct(linkage: Linkage, poses: Floats, q: Floats) -> Floats:
    poses = poses[np.argsort(linkage.distances(poses, np.array(linkage.rig.home), q))]
    kept: list[Floats] = []
    while len(poses) and len(kept) <= MOST_MODES:
        kept.append(poses[0])
        poses = poses[linkage.distances(poses, poses[0], q) > SAME_POSE]
    return np.array(kept).reshape(-1, 6)
