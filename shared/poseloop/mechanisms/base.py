"""What every layer may ask of a mechanism, and all that follows from its equations whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from poseloop.arrays import Floats, lengths
from poseloop.compiled.native import Inverse
from poseloop.description import RigDescription
from poseloop.mechanisms.legs import Legs
from poseloop.mechanisms.sketch import Sketch, outline
from poseloop.model import Contents, rig_model
from poseloop.parts import Range
from poseloop.rotations import DEGREE, rotation_matrices, turn_between

# Newton's step is cut to this many rig sizes or radians, which keeps far starts from flying off.
_LONGEST_STEP = 0.7
# From a start that is known to be near, a shorter one keeps it from reaching another assembly mode.
_NEAR_STEP = 0.25
_NEAR_STEPS = 25
# Keeps the step finite at a singularity, and is too small to slow convergence elsewhere.
_DAMPING = 1e-13
_CONVERGED = 1e-11
_STOPS_FROM_HOME = 8


class ExtraAxis(NamedTuple):
    """A freedom beyond the pose. It is one actuator's own value, which may be chosen for any pose."""

    name: str
    actuator: int  # its index in q
    along: int  # the axis of the pose that it drives
    home: float
    stroke: Range


class Mechanism(ABC):
    """A rig's kinematics on the host. Angles are in degrees, and derivatives by them per degree.

    A state is a pose followed by the value of each extra axis. It settles every actuator value.
    Methods take any leading shape, unless they name rows (n, ...).
    """

    leg_count: ClassVar[int]
    #: The groups of actuators that bind unless they move together, as indices in q.
    coupled: ClassVar[tuple[tuple[int, ...], ...]] = ()
    #: The attributes that its solver's results have beyond the pose and its quality.
    extra_outputs: ClassVar[tuple[str, ...]] = ()
    #: Whether its tracker starts from a trained predictor, which a log of real motion can improve.
    has_predictor: ClassVar[bool] = False
    #: The steps that its tracker may take beyond the `budget` in its bundle.
    steps_past_budget: ClassVar[int] = 0
    #: What to tell a user whose rig is singular at home.
    singular_home_advice: ClassVar[str]

    def __init__(self, rig: RigDescription, extra_axes: tuple[ExtraAxis, ...] = ()) -> None:
        self.rig, self.extra_axes = rig, extra_axes
        #: The kernel's table, with all that its inverse needs. The actuators are in the rig file's order.
        self.model = rig_model(rig)
        self.legs = Legs(self.model, len(rig.legs))

    @staticmethod
    @abstractmethod
    def require_parts(rig: RigDescription) -> None:
        """Raise ValueError unless the rig has the parts of this kind, and no others."""

    @cached_property
    def size(self) -> float:
        """The RMS distance of the legs' platform joints from their centre: the lever from angles to lengths."""
        return float(np.sqrt(np.mean(lengths(self.legs.joints - self.legs.centre) ** 2))) or 1.0

    def longest_lever(self) -> float:
        """The furthest that a leg's platform joint is from the point that the pose turns about."""
        return float(lengths(self.legs.joints).max())

    @cached_property
    def pose_scale(self) -> Floats:
        """(6,): one rig size, or one radian, on each axis of a pose."""
        return np.repeat([self.size, 1 / DEGREE], 3)

    # Its own part of a solver's model. poseloop.loading has filled in the rest.

    @abstractmethod
    def store_error_bound(self, model: Floats) -> tuple[float, float]:
        """Store the bound's constants, which hold over the whole workspace.

        Returns, in rig sizes, the largest term in a residual and the platform's radius.
        """

    @abstractmethod
    def with_training(self, model: Floats, contents: Contents) -> Floats:
        """The finished model, which ends in the networks' weights."""

    # States, and the inverse.

    @cached_property
    def inverse(self) -> Callable[[ArrayLike, ArrayLike | None], Floats]:
        """The compiled kernel behind Rig.inverse."""
        return Inverse(self.model, sum(axis.home for axis in self.extra_axes)).solve

    @property
    def home_state(self) -> Floats:
        return np.array([*self.rig.home, *(axis.home for axis in self.extra_axes)])

    def states(self, poses: ArrayLike, q: ArrayLike) -> Floats:
        """These poses, with the extra axes as they are in q, which may be one row for all."""
        extras = np.asarray(q)[..., [axis.actuator for axis in self.extra_axes]]
        extras = np.broadcast_to(extras, (*np.shape(poses)[:-1], len(self.extra_axes)))
        return np.concatenate([poses, extras], axis=-1, dtype=np.float64)

    def roomiest_states(self, poses: ArrayLike) -> Floats:
        """These poses, with the extra axes where they leave the other actuators the most room."""
        return np.asarray(poses, dtype=np.float64)

    def values(self, states: Floats) -> Floats:
        """The actuator values of one state or of rows; NaN where none exists."""
        return self.inverse(states[..., :6], states[..., 6] if self.extra_axes else None)

    def branch_errors(self, poses: Floats, q: Floats) -> Floats:
        """(n, m), for poses that fit q: 0 for an actuator that is assembled as the rig file says, else more.

        On its other branch, a crank or slider has another value. At dead centre the two meet.
        """
        return np.nan_to_num(np.abs(self.values(self.states(poses, q)) - q))

    # The equations, in terms of the pose.

    @property
    def equations(self) -> int:
        """k: there is one for each actuator but the extra axes, which come last in q."""
        return len(self.rig.actuators) - len(self.extra_axes)

    @abstractmethod
    def platform_joints(self, poses: ArrayLike, q: ArrayLike) -> Floats:
        """(..., legs, 3): the legs' upper joints in the base frame. Of q, only the extra axes matter."""

    @abstractmethod
    def residuals(self, poses: Floats, q: Floats) -> Floats:
        """(..., k): how far a pose is from fitting q, as a length for each equation."""

    @abstractmethod
    def residual_jacobians(self, poses: Floats, q: Floats) -> tuple[Floats, Floats]:
        """The derivatives of the `residuals` by the pose (..., k, 6) and by q (..., k, m)."""

    def jacobian(self, poses: Floats, q: Floats) -> Floats:
        """(..., m, 6): how each actuator moves with the pose, while the extra axes are held."""
        by_pose, by_q = self.residual_jacobians(poses, q)
        moving = -by_pose / np.diagonal(by_q, axis1=-2, axis2=-1)[..., None]
        return np.concatenate([moving, np.zeros((*moving.shape[:-2], len(self.extra_axes), 6))], axis=-2)

    def forward_jacobian(self, poses: Floats, q: Floats) -> Floats:
        """(..., 6, m): how the pose moves with each actuator; by least squares for those that are coupled."""
        by_pose, by_q = self.residual_jacobians(poses, q)
        try:
            return np.asarray(-np.linalg.solve(by_pose, by_q))
        except np.linalg.LinAlgError:  # singular, or more than six rows
            return np.asarray(-np.linalg.pinv(by_pose) @ by_q)

    @abstractmethod
    def holding_forces(self, poses: Floats, q: Floats, force: Floats, torque: Floats) -> Floats:
        """(..., m): the work that each actuator does per unit of its true motion, to hold a load still.

        The load is in the base's axes, with its torque about the platform's origin.
        """

    def distances(self, one: Floats, other: Floats, q: Floats) -> Floats:
        """How far apart two poses are, in rig sizes: the most that a joint moves, plus the turn."""
        apart = self.platform_joints(one, q) - self.platform_joints(other, q)
        turn = turn_between(self.turns(one), self.turns(other))
        return np.asarray(lengths(apart).max(axis=-1) / self.size + turn * DEGREE)

    def turns(self, poses: ArrayLike) -> Floats:
        """(..., 3, 3): the rotation matrices of poses or states."""
        return rotation_matrices(np.asarray(poses)[..., 3:6], self.rig.rotation)

    def joint_turns(self, poses: ArrayLike, q: ArrayLike) -> Floats:
        """(..., 3, 3): the rotation of the body that carries the `platform_joints`."""
        return self.turns(poses)

    def sketch(self, pose: Floats, q: Floats) -> Sketch:
        """The parts to draw, at one pose."""
        bases, anchors, joints = self.legs.bases, self.legs.rods(q)[0], self.platform_joints(pose, q)
        tips = pose[:3] + self.turns(pose).T * self.size / 2
        return Sketch(
            base=outline(bases, bases),
            arms=np.stack([bases, anchors], axis=1),
            rods=np.stack([anchors, joints], axis=1),
            platform=outline(joints, self.legs.joints),
            axes=np.stack([np.tile(pose[:3], (3, 1)), tips], axis=1),
        )

    # The equations, in coordinates that suit Newton's method from any start. They measure motion at the
    # joints, in rig sizes, so answers depend neither on the unit nor on where the platform's origin is.

    @abstractmethod
    def coordinates(self, poses: Floats, q: Floats) -> Floats: ...

    @abstractmethod
    def poses(self, coordinates: Floats, q: Floats) -> Floats:
        """Each angle is within half a turn of the middle of its travel."""

    @abstractmethod
    def linearise(self, coordinates: Floats, q: Floats) -> tuple[Floats, Floats]:
        """Residuals (n, k) in rig sizes, and their derivatives (n, k, 6) by a step."""

    @abstractmethod
    def moved(self, coordinates: Floats, steps: Floats) -> Floats:
        """The coordinates after steps (n, 6) in rig sizes and radians."""

    @abstractmethod
    def anywhere(self, q: Floats, rng: "np.random.Generator") -> Floats:
        """One random start for each row of q, wherever its rods could put the platform."""

    @property
    def allowed_misfit(self) -> float:
        """The largest residual, in rig sizes, of a pose that fits its actuator values."""
        return _CONVERGED

    def holding_jacobians(self, poses: Floats, q: Floats) -> Floats:
        """(n, k, freedoms of the mechanism). Singular where the actuators do not hold it."""
        return self.linearise(self.coordinates(poses, q), q)[1]

    def sides(self, holding_jacobians: Floats) -> Floats:
        """(n,): numbers whose sign changes where the mechanism crosses a singularity."""
        return np.asarray(np.linalg.det(holding_jacobians))

    # Forward kinematics that owe nothing to a trained solver.

    def settle(
        self, coordinates: Floats, q: Floats, steps: int, longest_step: float = _LONGEST_STEP
    ) -> tuple[Floats, Floats]:
        """Gauss-Newton from each row. Returns the ends and their largest residuals, inf if still moving."""
        coordinates, misfits = coordinates.copy(), np.full(len(q), np.inf)
        active = np.arange(len(q))
        for _ in range(steps):
            residuals, jacobians = self.linearise(coordinates[active], q[active])
            normal = jacobians.mT @ jacobians + _DAMPING * np.eye(6)
            step = np.asarray(-np.linalg.solve(normal, jacobians.mT @ residuals[..., None])[..., 0])
            length = np.linalg.norm(step, axis=1, keepdims=True)
            step *= longest_step / np.maximum(length, longest_step)
            coordinates[active] = self.moved(coordinates[active], step)
            worst = np.abs(residuals).max(axis=1)
            done = (length[:, 0] < _CONVERGED) | (worst < _CONVERGED)
            misfits[active[done]] = worst[done]
            active = active[~done]
            if not len(active):
                break
        return coordinates, misfits

    def forward(self, q: Floats, starts: Floats) -> Floats:
        """(n, 6): the pose near each start that fits its row of q best; NaN if there is none."""
        ends, misfits = self.settle(self.coordinates(starts, q), q, _NEAR_STEPS, _NEAR_STEP)
        return np.where(np.isfinite(misfits)[:, None], self.poses(ends, q), np.nan)

    def reached_from_home(self, q: Floats) -> Floats:
        """(6,): the pose that driving every actuator evenly from home to q leads to; NaN if there is none."""
        stops = np.linspace(self.values(self.home_state), q, _STOPS_FROM_HOME + 1)[:, None]
        here = self.coordinates(np.array([self.rig.home]), stops[0])
        for stop in stops[1:-1]:
            here = self.settle(here, stop, steps=1)[0]
        return np.asarray(self.forward(stops[-1], self.poses(here, stops[-1]))[0])
