"""Turns boxes that the search could not close into twins or a singular pose, by Newton's method.

A lead is only a start. What comes back fits the mechanism's equations, and is within every limit.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from poseloop import Rig
from poseloop.arrays import Floats, lengths
from poseloop.rotations import DEGREE
from poseloop_trainer.assembly import SINGULAR, reciprocal_conditions
from poseloop_trainer.proof.claims import Accepted
from poseloop_trainer.proof.problem import SKIN
from poseloop_trainer.samples import Workspace

# All in rig sizes and radians.
_NUDGE = 1e-7  # for derivatives
_LONGEST_STEP = 0.3
_INSIDE = 1e-9  # how far within a limit to aim
_APART = 2e-3  # twins that are closer have a singularity between them

MOST_LEADS = 48
_STEPS = 16
_LIMIT_PASSES = 4
_MODE_STARTS = 1500

# From poses (n, k, 6) and their shared values (n, m) to one more quantity (n,) that must not be above 0.
Demand = Callable[[Floats, Floats], Floats]


class Witness(NamedTuple):
    """Poses (k, 6), and the actuator values (m,) that they share."""

    poses: Floats
    q: Floats


class Leads:
    """Looks in all that the proof covers, and prefers poses that are in the workspace without its margins."""

    def __init__(self, rig: Rig, pose_margin: Floats, actuator_margin: Floats) -> None:
        self._mechanism = mechanism = rig.mechanism
        self._q_scale = np.where(np.array(rig.actuator_units) == "deg", 1 / DEGREE, mechanism.size)
        accepted = Accepted(rig, pose_margin, actuator_margin)
        legs = [accepted.leg(index) for index in range(len(rig.legs))]
        # From a residual's slope by q to how far the joint is from dead centre. 0 for a linear leg.
        gains = [leg.branch * leg.rod / (leg.crank * DEGREE or 1) for leg in legs]
        self._opening_gains = np.array(gains) / rig.scales[: len(legs)] / mechanism.size
        overshoots = np.array([leg.overshoot for leg in legs]) / mechanism.size
        skins = 2 * SKIN * mechanism.pose_scale, 2 * SKIN * self._q_scale
        self._covered = Workspace(rig, pose_margin + skins[0], actuator_margin + skins[1])
        self._limits = (self._covered, -overshoots - 3 * SKIN), (Workspace(rig), 0 * overshoots + SKIN)

    def twins(self, pairs: Floats) -> Witness | None:
        """Two poses with the same actuator values, found from pairs of states (n, 2, d)."""
        mechanism = self._mechanism

        def nearness(poses: Floats, q: Floats) -> Floats:
            apart = (poses[:, 0] - poses[:, 1]) / mechanism.pose_scale
            apart[:, 3:] = 2 * np.sin(apart[:, 3:] / 2)  # a whole turn is the same pose
            return _APART - lengths(apart)

        return self._confirmed(pairs, nearness)

    def singular(self, states: Floats) -> Witness | None:
        """A pose in which the actuators do not hold the mechanism, found from states (n, d)."""

        def firmness(poses: Floats, q: Floats) -> Floats:
            jacobians = np.nan_to_num(self._mechanism.holding_jacobians(poses[:, 0], q))
            return reciprocal_conditions(jacobians) - SINGULAR

        return self._confirmed(states[:, None], firmness)

    def search(self, suspects: Floats) -> Witness | None:
        """`twins` that owe nothing to the boxes: from the other poses of samples, and of these states."""
        mechanism, space, rng = self._mechanism, self._covered, np.random.default_rng(0)
        samples = space.sample(_MODE_STARTS, rng, edge_fraction=0.7)
        states = np.vstack([samples, rng.choice(suspects, _MODE_STARTS)])
        q = space.values(states)
        ends, misfits = mechanism.settle(mechanism.anywhere(q, rng), q, steps=20)
        others = mechanism.states(mechanism.poses(ends, q), q)
        outside = lengths((others - space.clip(others))[:, :6] / mechanism.pose_scale)
        outside += misfits + (mechanism.branch_errors(others[:, :6], q) / self._q_scale).max(axis=1)
        outside[mechanism.distances(states[:, :6], others[:, :6], q) < _APART] = np.inf
        return self.twins(np.stack([states, others], axis=1)[np.argsort(outside)[:MOST_LEADS]])

    def _confirmed(self, starts: Floats, demand: Demand) -> Witness | None:
        """From groups of states (n, k, d), the group that meets the demand best."""
        values = self._covered.values(starts.reshape(-1, starts.shape[-1]))
        values = np.where(np.isnan(values), self._covered.strokes.mean(axis=1), values)
        poses, q = starts[..., :6], values.reshape(*starts.shape[:2], len(self._q_scale)).mean(axis=1)
        found = None
        for space, least_openings in self._limits:
            if len(poses):
                poses, q = self._newton(space, least_openings, poses, q, demand)
            if len(poses):
                best = demand(poses, q).argmin()
                found = Witness(poses[best], q[best])
        return found

    def _newton(
        self, space: Workspace, least_openings: Floats, poses: Floats, q: Floats, demand: Demand
    ) -> tuple[Floats, Floats]:
        """The rows that come to meet every condition. With q among the unknowns, each limit is a straight line."""
        mechanism, (count, group) = self._mechanism, poses.shape[:2]
        scale = np.append([mechanism.pose_scale] * group, self._q_scale)
        low, high = np.vstack([*[space.box[:6]] * group, space.strokes]).T / scale
        equations = group * mechanism.equations

        def unpacked(x: Floats) -> tuple[Floats, Floats]:
            poses, q = np.split(x * scale, [6 * group], axis=1)
            return poses.reshape(-1, group, 6), q

        def conditions(x: Floats) -> Floats:
            poses, q = unpacked(x)
            each = np.repeat(q[:, None], group, axis=1)
            misfits = mechanism.residuals(poses, each).reshape(len(x), -1) / mechanism.size
            return np.column_stack([misfits, self._shortfalls(poses, each, least_openings), demand(poses, q)])

        x = np.clip(np.hstack([poses.reshape(count, -1), q]) / scale, low, high)
        eye = np.eye(len(scale))
        nudges, walls = np.vstack([0 * scale, _NUDGE * eye]), np.tile(np.vstack([-eye, eye]), (count, 1, 1))
        for _ in range(_STEPS):
            near = conditions((x[:, None] + nudges).reshape(-1, len(scale))).reshape(count, len(nudges), -1)
            slopes = np.concatenate([(near[:, 1:] - near[:, :1]).mT / _NUDGE, walls], axis=1)
            errors = np.hstack([near[:, 0], low + _INSIDE - x, x + _INSIDE - high])
            x += _step(np.nan_to_num(errors), np.nan_to_num(slopes), equations)

        x = np.clip(x, low, high)
        (misfits, others), (poses, q) = np.split(conditions(x), [equations], axis=1), unpacked(x)
        met = np.abs(misfits).max(axis=1) <= max(_INSIDE, mechanism.allowed_misfit / 2)
        met &= others.max(axis=1) <= SINGULAR
        for pose in poses.swapaxes(0, 1):  # a hybrid must not hang below its base
            met &= np.isfinite(mechanism.branch_errors(pose, q)).all(axis=1)
        return poses[met], q[met]

    def _shortfalls(self, poses: Floats, q: Floats, least_openings: Floats) -> Floats:
        """Above 0 for each crank or slider that is too near its dead centre, or too far past it."""
        legs, moves = self._mechanism.legs, self._opening_gains != 0
        if not moves.any():
            return np.empty((len(poses), 0))
        anchors, rods = legs.rods(q)
        along = (self._mechanism.platform_joints(poses, q) - anchors) / rods[..., None]
        shortfalls = least_openings - legs.slopes_by_q(along, q) * self._opening_gains
        return np.asarray(shortfalls[..., moves].reshape(len(poses), -1))


def _step(errors: Floats, slopes: Floats, equations: int) -> Floats:
    """The short step that takes the first errors to 0, and with them any other that is or would be above 0."""
    active = (errors > 0) | (np.arange(errors.shape[1]) < equations)
    for _ in range(_LIMIT_PASSES):
        rows = slopes * active[..., None]
        step = -np.linalg.solve(rows.mT @ rows + 1e-11 * np.eye(rows.shape[2]), rows.mT @ errors[..., None])
        active |= errors + (slopes @ step)[..., 0] > 0
    length = np.linalg.norm(step, axis=1)
    return np.asarray(step[..., 0] * _LONGEST_STEP / np.maximum(length, _LONGEST_STEP))
