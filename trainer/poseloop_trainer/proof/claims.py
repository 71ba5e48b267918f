"""What must be proved of each kind of mechanism. Every leg and limit is read from the solver's own table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import singledispatch

import numpy as np

from poseloop import Rig
from poseloop.arrays import Floats
from poseloop.kernel import layout
from poseloop.mechanisms.base import Mechanism
from poseloop.mechanisms.hexapod import Hexapod
from poseloop.mechanisms.hybrid import Hybrid
from poseloop.model import store_workspace, vectors
from poseloop.rotations import DEGREE, wrapped
from poseloop_trainer.proof.problem import Kind, Leg, Problem

_X, _Y, _Z = np.eye(3)
# Orientations at which a hybrid's stages are measured, to bound their angles.
_GRID_POINTS = 30_000


@dataclass(frozen=True)
class Claim:
    """One body of a mechanism has no twins. It is enough to solve any one of the problems."""

    problems: list[Problem]
    #: From that body's poses (..., 6) to states of the rig.
    states: Callable[[Floats], Floats]


class Accepted:
    """All that the solver accepts, given the margins in its bundle."""

    def __init__(self, rig: Rig, pose_margin: Floats, actuator_margin: Floats) -> None:
        model = self._model = rig.mechanism.model.copy()
        store_workspace(model, rig, pose_margin, actuator_margin)
        self.travel = self._limits(layout.TRAVEL_MIDDLE, layout.TRAVEL_REACH)[:6]
        strokes = self._limits(layout.STROKE_MIDDLE, layout.STROKE_REACH)
        #: As the geometry sees them.
        self.strokes = strokes * self._row(layout.GAIN)[:, None] + self._row(layout.OFFSET)[:, None]

    def leg(self, index: int, slack: float = 0.0) -> Leg:
        """With its stroke longer by `slack` at each end."""
        base, joint, arm, quarter = (
            vectors(self._model, start, 3)[:, index]
            for start in (layout.BASE, layout.PLATFORM, layout.ARM, layout.QUARTER_ARM)
        )
        rod, crank, branch, margin = (
            self._row(start)[index]
            for start in (layout.ROD, layout.CRANK, layout.BRANCH, layout.BRANCH_MARGIN)
        )
        low, high = self.strokes[index] + [-slack, slack]
        if crank:
            middle, reach = (low + high) / 2 * DEGREE, min((high - low) / 2, 180) * DEGREE
            along = (np.cos(middle) * arm + np.sin(middle) * quarter) / crank
            across = (np.cos(middle) * quarter - np.sin(middle) * arm) / crank
            sector = np.cos(reach), np.sin(min(reach, np.pi / 2))
            return Leg(Kind.CRANK, base, joint, *sector, along, across, rod, crank, branch, margin / crank)
        if rod:
            return Leg(Kind.SLIDER, base, joint, low, high, arm, rod=rod, branch=branch, overshoot=margin)
        if arm.any():  # a hybrid's slide
            return Leg(Kind.PLANE, joint, joint, low, high, arm)
        return Leg(Kind.LINEAR, base, joint, low, high)

    def _row(self, start: int) -> Floats:
        return self._model[start : start + layout.ROW]

    def _limits(self, middle: int, reach: int) -> Floats:
        return self._row(middle)[:, None] + np.outer(self._row(reach), [-1, 1])


@singledispatch
def claims_of(mechanism: Mechanism, accepted: Accepted, worst_condition: float) -> list[Claim]:
    """Together they say that no two states share actuator values, and that none is singular."""
    raise NotImplementedError(f"no proof is written for a {mechanism.rig.kind}")


@claims_of.register
def _hexapod(mechanism: Hexapod, accepted: Accepted, worst_condition: float) -> list[Claim]:
    legs = [accepted.leg(index) for index in range(6)]
    problem = Problem(legs, accepted.travel, mechanism.rig.rotation, mechanism.size)
    return [Claim([problem], lambda poses: poses)]


@claims_of.register
def _hybrid(mechanism: Hybrid, accepted: Accepted, worst_condition: float) -> list[Claim]:
    """The lift reads itself. Each stage is a body, and its guides are legs that keep a point in a plane."""
    size, home = mechanism.size, mechanism.home_state
    home_q = mechanism.values(home)
    home_stage = mechanism.coordinates(home[:6], home_q)
    limits = _stage_limits(mechanism, accepted, home_stage, home_q)

    def claim(problems: list[Problem], own: list[int]) -> Claim:
        def states(poses: Floats) -> Floats:
            stages = np.where(np.isin(range(6), own), poses, home_stage)
            return mechanism.states(mechanism.poses(stages, home_q), home_q)

        return Claim(problems, states)

    def guide(point: Floats, normal: Floats) -> Leg:
        return Leg(Kind.PLANE, 0 * point, size * point, along=normal)

    # The solver accepts legs that disagree. The exact pose of three of them, or of all four with the stage's own
    # yaw, is then a little way from the one that it returns.
    slack = 2 * mechanism.rig.allowed_disagreement
    travel = limits * np.array([0, 0, 1, 1, 1, 0])[:, None]
    travel[2:] += np.outer(mechanism.pose_scale[2:], [-1, 1]) * slack / size * worst_condition
    legs, column = [accepted.leg(index, slack) for index in range(4)], [guide(0 * _X, _X), guide(0 * _X, _Y)]
    choices = [column + legs]
    if mechanism.rig.yaw_guided:
        travel[5] = 0
        choices = [[*column, guide(_X, _Y), *legs[first:], *legs[:first]] for first in range(4)]
    levelling = [
        Problem(choice, travel, "Ry*Rx*Rz", size, mechanism.model[layout.BRANCH] * _Z) for choice in choices
    ]

    slides = [accepted.leg(index) for index in (4, 5, 6)] + [guide(point, _Z) for point in (0 * _X, _X, _Y)]
    planar = Problem(slides, limits * np.array([1, 1, 0, 0, 0, 1])[:, None], "Ry*Rx*Rz", size)
    return [claim(levelling, [2, 3, 4]), claim([planar], [0, 1, 5])]


def _stage_limits(mechanism: Hybrid, accepted: Accepted, home_stage: Floats, home_q: Floats) -> Floats:
    """(6, 2): a box that holds the stage coordinates of the whole travel, with the lift at any height."""
    # Every orientation is within a turn of `gap` from a point of the grid. That turn changes roll1 by no more,
    # and pitch1 and yaw1 by at most 1 / cos(roll1) times as much.
    widths = np.ptp(accepted.travel[3:], axis=1) + 1e-9
    step = max(
        np.prod(np.sort(widths)[-count:] / _GRID_POINTS ** (1 / count)) ** (1 / count) for count in (1, 2, 3)
    )
    lines = [np.linspace(low, high, int((high - low) / step) + 2) for low, high in accepted.travel[3:]]
    grid = np.stack(np.meshgrid(0.0, 0.0, 0.0, *lines), axis=-1).reshape(-1, 6)
    angles = wrapped(mechanism.coordinates(grid, home_q)[:, 3:], home_stage[3:])
    gap = sum(line[1] - line[0] for line in lines) / 2
    steepest = np.cos(min(np.abs(angles[:, 0]).max() + gap, 90) * DEGREE)
    pad = np.minimum(gap / np.array([1, steepest, steepest]), 180)
    turns = np.column_stack([angles.min(axis=0) - pad, angles.max(axis=0) + pad])

    # The module is (lift + stack - n_x x - n_y y) / n_z above the levelling stage, whose normal is n.
    upright = np.prod(np.cos(np.minimum(np.abs(turns[:2]).max(axis=1), 90) * DEGREE))
    sideways = np.sqrt(1 - upright**2) * np.hypot(*np.abs(accepted.travel[:2]).max(axis=1))
    heights = np.outer(
        accepted.strokes[-1] + mechanism.rig.stack_height + [-sideways, sideways], [1, 1 / upright]
    )
    rise = accepted.travel[2] - [heights.max(), heights.min()]

    # No leg lets the levelling stage further than its own length, and no slide the planar stage.
    parts = [accepted.leg(index) for index in range(7)]
    reach = [max(-leg.low, leg.high) + np.linalg.norm(leg.base) + np.linalg.norm(leg.joint) for leg in parts]
    shift = [-max(reach[4:]), max(reach[4:])]
    return np.vstack([shift, shift, np.clip(rise, -2 * max(reach[:4]), 2 * max(reach[:4])), turns])
