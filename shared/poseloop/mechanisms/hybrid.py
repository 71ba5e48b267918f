"""A levelling stage on four legs, which carries a lift, and on that a planar stage of three slides.

kernel/stages.py describes the stages. This file arranges what that gives into arrays, and fills its model.
"""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from poseloop.arrays import Floats, lengths
from poseloop.description import RigDescription
from poseloop.kernel import layout, rotations, stages, trig
from poseloop.kernel.num import blank
from poseloop.kernel_arrays import from_reals, matrices_from_reals, on_arrays, to_reals
from poseloop.mechanisms.base import ExtraAxis, Mechanism
from poseloop.mechanisms.sketch import Sketch, outline, segments
from poseloop.mechanisms.statics import balancing
from poseloop.model import BOUND_SLACK, Contents, Positive, farthest_from, in_octets, vectors
from poseloop.parts import LinearLeg
from poseloop.rotations import DEGREE, rotation_axes

_LEGS, _SLIDES, _LIFT = slice(0, 4), slice(4, 7), 7
# The stage coordinates that each stage sets, and after them the levelling stage's own yaw.
_LEVELLING, _PLANAR, _OWN_YAW = [2, 3, 4], [0, 1, 5], 6

_atan2 = on_arrays(trig.atan2)
_find_stage = on_arrays(stages.find_stage)
_matrix_from_angles = on_arrays(rotations.matrix_from_angles)
_find_attitude = on_arrays(stages.find_attitude)
_stage_extents = on_arrays(stages.stage_extents)
_stage_pose = on_arrays(stages.stage_pose)


class Hybrid(Mechanism):
    """Its coordinates are those of the stages: x1 y1 z1 roll1 pitch1 yaw1."""

    leg_count = 4
    coupled = ((0, 1, 2, 3),)
    extra_outputs = ("disagreement", "stage_yaw")
    steps_past_budget = layout.WARM_STEPS
    singular_home_advice = (
        "The four legs must lean so as to resist the levelling stage's yaw, which they do not if they are "
        "vertical or all point at one axis; if a guide prevents that yaw, set yaw_guided = true. "
        "The two parallel slides must not lie on one line."
    )

    def __init__(self, rig: RigDescription) -> None:
        assert rig.lift and rig.stack_height is not None
        super().__init__(rig, (ExtraAxis("lift", _LIFT, 2, rig.lift.home, rig.lift.stroke),))
        model = self.model
        model[layout.STACK_HEIGHT] = rig.stack_height + rig.lift.offset
        model[layout.YAW_GUIDED] = rig.yaw_guided
        self._home_height = rig.home[2] - rig.lift.home * rig.lift.scale - model[layout.STACK_HEIGHT]
        rises = self._home_height + self.legs.joints[:, 2] - self.legs.bases[:, 2]
        model[layout.BRANCH] = 1 if rises.sum() > 0 else -1
        #: (3, 3): the point that each slide moves, on the module; and the direction of its rail, on the lift.
        self.slide_points = np.array([(*slide.platform, 0.0) for slide in rig.slides])
        self.rails = np.eye(3)[["xy".index(slide.axis) for slide in rig.slides]]
        vectors(model, layout.PLATFORM, 3)[:, _SLIDES] = self.slide_points.T
        vectors(model, layout.ARM, 3)[:, _SLIDES] = self.rails.T

    @cached_property
    def _lift_less_rise(self) -> Floats:
        return self.extra_axes[0].home - self._rise(self.rig.home)

    @staticmethod
    def require_parts(rig: RigDescription) -> None:
        if len(rig.legs) != 4 or not all(isinstance(leg, LinearLeg) for leg in rig.legs):
            raise ValueError('a hybrid has 4 [[legs]], each of type = "linear"')
        if sorted(slide.axis for slide in rig.slides) not in (["x", "x", "y"], ["x", "y", "y"]):
            raise ValueError("a hybrid has 3 [[slides]], two along one axis and one along the other")
        if rig.lift is None or rig.stack_height is None:
            raise ValueError("a hybrid needs stack_height and a [lift] table")

    def longest_lever(self) -> float:
        """Its module turns about a point that is a whole stack above its legs."""
        travel = float(np.abs(self.rig.bounds[:3]).max(axis=1).sum())
        return super().longest_lever() + (self.rig.stack_height or 0.0) + travel

    def store_error_bound(self, model: Floats) -> tuple[float, float]:
        rig, scale = self.rig, self.size
        extents = rig.extents / scale
        radius, planar = lengths(self.legs.joints).max() / scale, lengths(self.slide_points).max() / scale
        shift = 2 * planar + lengths(np.abs(extents[_SLIDES]).max(axis=1))
        height = np.abs(rig.strokes[_LIFT] * rig.scales[_LIFT] + model[layout.STACK_HEIGHT]).max() / scale
        off_axis = (lengths(rig.home[:2]) + lengths(farthest_from(model, rig.home)[:2])) / scale
        # A leg's length curves with the swing of its joint, and with the turning of that swing, about three axes.
        of_legs = (1 + 3 * radius**2) / extents[_LEGS].min() + 3 * radius
        model[layout.LIPSCHITZ] = BOUND_SLACK * 2 * (of_legs + planar)
        arm = max(radius, np.hypot(height, shift + planar))
        model[layout.LEVER] = BOUND_SLACK * lengths([1, 1, 1, arm, arm, planar])
        model[layout.YAW_LEVER] = BOUND_SLACK * max(radius, off_axis + planar)
        return np.max(extents[_LEGS, 1] + lengths(self.legs.bases) / scale) + radius + shift, max(
            radius, planar
        )

    def with_training(self, model: Floats, contents: Contents) -> Floats:
        model[layout.MAX_DISAGREEMENT] = contents.value("max_disagreement", Positive)
        level = np.array([0, 0, self._home_height, 0, 0, 0])
        follow = np.linalg.pinv(self.linearise(level, np.zeros(8))[1])
        vectors(model, layout.FOLLOW, _LIFT)[:, :6] = (follow * self.rig.scales[:_LIFT]).T / self.size
        # Each of the six networks is its output's bias, then each neuron's bias, weights and output weight.
        output = contents.layer("output", 6, layout.HYBRID_HIDDEN)
        neurons = np.column_stack(
            [contents.layer("hidden", 6 * layout.HYBRID_HIDDEN, 7), output[:, 1:].ravel()]
        )
        return np.append(model, in_octets(np.hstack([output[:, :1], neurons.reshape(6, -1)])))

    def roomiest_states(self, poses: ArrayLike) -> Floats:
        """The lift leaves the levelling stage at its home height, as far as its stroke allows."""
        poses = np.asarray(poses, dtype=np.float64)
        low, high = self.extra_axes[0].stroke
        states = np.empty((*poses.shape[:-1], 7))
        states[..., :6] = poses
        states[..., 6] = np.minimum(np.maximum(self._rise(poses) + self._lift_less_rise, low), high)
        return states

    def _rise(self, poses: ArrayLike) -> Floats:
        """A pose's distance from the levelling stage at its home height, in the lift's q."""
        pose, turn = to_reals(poses), blank(9)
        _matrix_from_angles(self.model, pose, turn)
        rise = pose[0] * turn[2] + pose[1] * turn[5] + (pose[2] - self._home_height) * turn[8]
        return np.asarray(rise / self.rig.scales[_LIFT])

    def branch_errors(self, poses: Floats, q: Floats) -> Floats:
        """Infinite where the levelling stage hangs mirrored. Legs that only disagree are on their branch."""
        return np.where(np.isnan(self.values(self.states(poses, q))), np.inf, 0.0)

    def platform_joints(self, poses: ArrayLike, q: ArrayLike) -> Floats:
        stage, attitude = self._stage(poses, q)
        joints = self.legs.joints @ matrices_from_reals(attitude).mT
        joints[..., 2] += stage[..., 2:3]
        return joints

    def joint_turns(self, poses: ArrayLike, q: ArrayLike) -> Floats:
        return matrices_from_reals(self._stage(poses, q)[1])

    def residuals(self, poses: Floats, q: Floats) -> Floats:
        return self._equations(*self._stage(poses, q), q)[0]

    def residual_jacobians(self, poses: Floats, q: Floats) -> tuple[Floats, Floats]:
        stage, attitude = self._stage(poses, q)
        level = matrices_from_reals(attitude)
        # Roll1 turns about the levelling stage's x, pitch1 about the base's y, and yaw1 about the stage's z.
        axes = np.where([False, True, False], np.eye(3), level)
        arm = poses[..., :3] - stage[..., :3] * [0, 0, 1]
        pose_by_stage = np.zeros((*stage.shape, 6))
        pose_by_stage[..., :3, :2] = level[..., :2]
        pose_by_stage[..., 2, 2] = 1
        pose_by_stage[..., :3, 3:5] = np.cross(axes[..., :2], arm[..., None], axis=-2)
        pose_by_stage[..., 3:, 3:] = np.linalg.solve(rotation_axes(poses[..., 3:], self.rig.rotation), axes)
        pose_by_stage[..., 3:, 3:] /= DEGREE
        by_pose = self._equations(stage, attitude, q)[1][..., :6] @ np.linalg.inv(pose_by_stage)
        # With the pose held, raising the lift is lowering the module along the levelling stage's normal.
        by_lift = -by_pose[..., :3] @ level[..., 2:]
        by_own = np.broadcast_to(-np.eye(_LIFT), (*stage.shape[:-1], _LIFT, _LIFT))
        return by_pose, np.concatenate([by_own, by_lift], axis=-1) * self.rig.scales

    def holding_forces(self, poses: Floats, q: Floats, force: Floats, torque: Floats) -> Floats:
        stage, attitude = self._stage(poses, q)
        x, y, normal = np.moveaxis(matrices_from_reals(attitude), -1, 0)
        about_stage = torque + np.cross(poses[..., :3] - stage[..., :3] * [0, 0, 1], force)
        # The load along each coordinate, and about the stage's own yaw, which the legs hold unless a guide does.
        loads = [np.vecdot(force, x), np.vecdot(force, y), force[..., 2]]
        loads += [np.vecdot(about_stage, x), about_stage[..., 1], np.vecdot(torque, normal)]
        loads += [] if self.rig.yaw_guided else [about_stage[..., 2]]
        held = balancing(self._equations(stage, attitude, q)[1][..., : len(loads)], np.stack(loads, axis=-1))
        return np.concatenate([held, -np.vecdot(force, normal)[..., None]], axis=-1)

    def sketch(self, pose: Floats, q: Floats) -> Sketch:
        """Each slide is drawn as far as it has come along its rail, with its free crosswise link."""
        legs, (stage, attitude) = super().sketch(pose, q), self._stage(pose, q)
        level, centre = matrices_from_reals(attitude), stage[:3] * [0, 0, 1]
        top = centre + level[:, 2] * (level[:, 2] @ (pose[:3] - centre))
        plan, rails = self.slide_points, self.rails @ level.T
        module, rests = pose[:3] + plan @ self.turns(pose).T, top + plan @ level.T
        starts, ends = (rests + rails * self.rig.strokes[_SLIDES, end, None] for end in (0, 1))
        carriages = rests + rails * np.vecdot(module - rests, rails)[:, None]
        post = (np.array([0, 0, legs.base[..., 2].mean()]), centre)
        links = [post, (centre, legs.rods[:, 1]), (top, rests), (carriages, ends), (carriages, module)]
        return legs._replace(
            stages=np.concatenate([legs.platform, *(segments(*link) for link in links)]),
            drives=np.concatenate([segments(starts, carriages), segments(centre, top)]),
            platform=outline(module, plan),
        )

    def coordinates(self, poses: Floats, q: Floats) -> Floats:
        return self._stage(poses, q)[0]

    def poses(self, coordinates: Floats, q: Floats) -> Floats:
        pose = blank(6)
        _stage_pose(self.model, to_reals(coordinates), _attitude(coordinates), q[..., _LIFT], pose)
        return from_reals(pose)

    def linearise(self, coordinates: Floats, q: Floats) -> tuple[Floats, Floats]:
        residuals, slopes = self._equations(coordinates, _attitude(coordinates), q)
        slopes[..., 3:] /= self.size
        return residuals / self.size, slopes[..., :6]

    def moved(self, coordinates: Floats, steps: Floats) -> Floats:
        return coordinates + steps * self.pose_scale

    def anywhere(self, q: Floats, rng: "np.random.Generator") -> Floats:
        anchors, rods = self.legs.rods(q)
        starts = rng.uniform(-1, 1, (len(q), 6)) * [0, 0, 1, 90, 180, 180]
        starts[:, 2] = anchors[:, 0, 2] + starts[:, 2] * (rods[:, 0] + self.size)
        return starts

    @property
    def allowed_misfit(self) -> float:
        return self.rig.allowed_disagreement / self.size

    def holding_jacobians(self, poses: Floats, q: Floats) -> Floats:
        slopes = self._equations(*self._stage(poses, q), q)[1]
        slopes[..., 3:] /= self.size
        # The levelling stage can also yaw. The solver takes that as 0, which only holds if something resists it.
        return slopes[..., :_OWN_YAW] if self.rig.yaw_guided else slopes

    def sides(self, holding_jacobians: Floats) -> Floats:
        # Four legs for three freedoms have no determinant, which leaves the planar stage's.
        planar = holding_jacobians[:, _SLIDES, _PLANAR]
        return super().sides(planar if self.rig.yaw_guided else holding_jacobians)

    def _stage(self, poses: ArrayLike, q: ArrayLike) -> tuple[Floats, list[float]]:
        """The stage coordinates of poses, and their attitude as the kernel holds it."""
        pose, turn, stage, attitude = to_reals(poses), blank(9), blank(6), blank(stages.ATTITUDE_SIZE)
        _matrix_from_angles(self.model, pose, turn)
        with np.errstate(divide="ignore", invalid="ignore"):  # a module on its side has no stages: NaN
            _find_stage(self.model, pose, turn, np.asarray(q)[..., _LIFT], stage, attitude)
        stage[3] = _atan2(-attitude[5], attitude[4])
        stage[4] = _atan2(-attitude[6], attitude[0])
        stage[5] = _atan2(attitude[stages.YAW_SINE], attitude[stages.YAW_COSINE])
        return from_reals(stage), attitude

    def _equations(self, stage: Floats, attitude: list[float], q: Floats) -> tuple[Floats, Floats]:
        """Residuals (..., 7), and their derivatives (..., 7, 7) by the coordinates and _OWN_YAW, per radian."""
        extents, slopes = blank(_LIFT), blank(stages.SLOPES_SIZE)
        _stage_extents(self.model, to_reals(stage), attitude, extents, slopes)
        jacobian, rows = np.zeros((*stage.shape[:-1], 7, 7)), from_reals(slopes)
        by_leg, by_slide = np.split(rows, [stages.SLIDE_SLOPES], axis=-1)
        jacobian[..., _LEGS, [*_LEVELLING, _OWN_YAW]] = by_leg.reshape(*rows.shape[:-1], 4, 4)
        jacobian[..., _SLIDES, _PLANAR] = by_slide.reshape(*rows.shape[:-1], 3, 3)
        return from_reals(extents) - (q * self.rig.scales + self.rig.offsets)[..., :_LIFT], jacobian


def _attitude(stage: Floats) -> list[float]:
    attitude = blank(stages.ATTITUDE_SIZE)
    _find_attitude(to_reals(stage), attitude)
    return attitude
