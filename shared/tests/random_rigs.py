"""Seeded random rigs that someone might build: any size, unit, frames, leg types and leg order."""

import numpy as np
from msgspec.structs import replace
from scipy.spatial.transform import Rotation

import reference
from poseloop import Rig
from poseloop.parts import MM_PER_UNIT, CrankLeg, Lift, LinearLeg, Slide, SliderLeg, Travel
from poseloop_trainer.check import check_rig

KINDS = ("linear", "crank", "slider", "mixed", "hybrid")


def random_rig(kind, seed):
    """A rig that passes the check."""
    rig = unchecked_rig(kind, seed)
    verdict = check_rig(rig)
    return rig if verdict.passed else replace(rig, travel=verdict.proved_travel)


def unchecked_rig(kind, seed):
    rng = np.random.default_rng([KINDS.index(kind), seed])
    unit = str(rng.choice(list(MM_PER_UNIT)))
    size = 10 ** rng.uniform(1.5, 3.5) / MM_PER_UNIT[unit]  # a base radius of 30 mm to 3 m
    common = {"name": f"{kind}-{seed}", "unit": unit, "rotation": str(rng.choice(["Rz*Ry*Rx", "Rx*Ry*Rz"]))}
    rig = _hybrid(common, size, rng) if kind == "hybrid" else _hexapod(common, kind, size, rng)
    return _fit_strokes(rig, rng)


def _floats(values):
    return tuple(float(value) for value in values)


def _ring(radius, degrees, height):
    angles = np.radians(degrees)
    return np.stack([radius * np.cos(angles), radius * np.sin(angles), np.full(len(angles), height)], axis=1)


def _travel(reach, rng):
    """Uneven about home, and now and then with an axis that does not move."""
    ends = np.array(reach)[:, None] * rng.uniform(0.4, 1, (6, 2)) * [-1, 1]
    if rng.random() < 0.15:
        ends[rng.integers(6)] = 0
    return Travel(*map(_floats, ends))


def _hexapod(common, kind, size, rng):
    thirds, sides = np.repeat([0, 120, 240], 2), np.tile([-1, 1], 3)
    radius, height = size * rng.uniform(0.4, 1.1), size * rng.uniform(0.6, 2.2)
    jitter = rng.choice([0, 0.05]) * size * rng.normal(size=(2, 6, 3))
    bases = _ring(size, thirds + sides * rng.uniform(0, 15), 0) + jitter[0]
    joints = _ring(radius, thirds + sides * (60 - rng.uniform(0, 15)), height) + jitter[1]

    # Half of the rigs stand in a base frame that is turned any way, with their origin far from the joints.
    odd = rng.random() < 0.5
    mount = Rotation.from_quat(rng.normal(size=4)).as_matrix() if odd else np.eye(3)
    shift = odd * 3 * size * rng.normal(size=3)
    origin = mount @ [0, 0, height + odd * size * rng.uniform(-1, 3)] + shift
    home = np.array([*origin, *(odd * rng.uniform(-1, 1, 3) * [180, 45, 180])])
    bases, joints = bases @ mount.T + shift, joints @ mount.T + shift

    types = rng.permutation(KINDS[:3] * 2) if kind == "mixed" else [kind] * 6
    reach = 10 ** rng.uniform(-1.7, -0.4)
    travel = _travel([reach * radius] * 3 + [70 * reach] * 3, rng)
    stand_in = LinearLeg(base=(0, 0, 0), platform=(0, 0, 0), stroke=(1, 2))
    rig = Rig(**common, kind="hexapod", home=_floats(home), travel=travel, legs=(stand_in,) * 6)
    points = (joints - origin) @ reference.rotation(rig, home)
    legs = [_leg(*parts, rng) for parts in zip(types, bases, joints, points, strict=True)]
    return replace(rig, legs=tuple(legs[index] for index in rng.permutation(6)))


def _leg(kind, anchor, joint, point, rng):
    """A leg whose rod runs from `anchor` to `joint` at home. Its stroke is set later."""
    rod = float(np.linalg.norm(joint - anchor))
    along = (joint - anchor) / rod
    common = {"platform": _floats(point), "stroke": (rod, rod + 1)}
    if kind == "linear":
        return LinearLeg(base=_floats(anchor), offset=float(rng.choice([0, 0.9 * rod])), **common)
    # The way that the anchor moves as q grows: up to 55 degrees off the rod, toward the joint or away.
    branch, slant = int(rng.choice([-1, 1])), rng.uniform(0.1, 0.95)
    across = reference.unit(np.cross(along, rng.normal(size=3)), float)
    heading = -branch * (np.cos(slant) * along + np.sin(slant) * across)
    if kind == "slider":
        base = anchor - rng.uniform(-1, 1) * rod * heading
        return SliderLeg(base=_floats(base), rod=rod, rail=_floats(heading), branch=branch, **common)
    crank = rod * rng.uniform(0.1, 0.45)
    arm = reference.unit(np.cross(heading, rng.normal(size=3)), float)
    shaft = np.cross(arm, heading)
    zero = Rotation.from_rotvec(rng.uniform(-3, 3) * shaft).apply(arm)
    return CrankLeg(
        base=_floats(anchor - crank * arm),
        crank=crank,
        rod=rod,
        shaft=_floats(shaft),
        crank_zero=_floats(zero),
        branch=branch,
        **common,
    )


def _hybrid(common, size, rng):
    corners = np.array([[1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0]]) * size
    bases = corners * [1, rng.uniform(0.5, 1), 0]
    # Unequal tapers, as on the real machine: similar rectangles would leave the stage's yaw unheld.
    points = bases * [rng.uniform(0.75, 0.9), rng.uniform(0.5, 0.65), 0]
    legs = tuple(
        LinearLeg(base=_floats(base), platform=_floats(point), stroke=(size, 2 * size))
        for base, point in zip(bases, points, strict=True)
    )
    axes = ("x", "y", "x") if rng.random() < 0.5 else ("y", "x", "y")
    places = np.array([[-1, -0.8], [0.1, 1], [1, -0.7]]) * size * rng.uniform(0.3, 0.6)
    places = places[:, ::-1] if axes[0] == "x" else places
    slides = tuple(
        Slide(platform=_floats(place), axis=axis, stroke=(-1, 1), offset=float(rng.uniform(-0.1, 0.1) * size))
        for place, axis in zip(places, axes, strict=True)
    )
    stack, height, tall = _floats(size * rng.uniform([0.2, 0.7, 0.5], [0.8, 1.5, 3.5]))
    lift = Lift(stroke=(0, tall), home=0.2 * tall, offset=float(rng.uniform(0, 0.1) * size))
    travel = _travel([0.2 * size] * 3 + [*[rng.uniform(1, 8)] * 2, rng.uniform(5, 30)], rng)
    return Rig(
        **common,
        kind="hybrid",
        home=(0, 0, height + stack + lift.home + lift.offset, 0, 0, 0),
        stack_height=stack,
        travel=replace(travel, z=(-0.25 * tall, 0.85 * tall)),
        lift=lift,
        legs=legs,
        slides=slides,
    )


def _fit_strokes(rig, rng):
    """Strokes about home that cover from a third of what the travel needs to all of it."""
    if rig.kind == "hexapod":  # a crank's values wrap about the middle of its stroke
        rig = _with_strokes(rig, reference.inverse(rig, rig.home), [-1e-9, 1e-9])
    poses = rng.uniform(*rig.bounds.T, (500, 6))
    if rig.lift:
        poses[:, 2] = rig.home[2] + rng.uniform(-0.15, 0.15, 500) * rig.legs[0].stroke[0]
    at_home = reference.inverse(rig, rig.home)
    moves = np.vstack([reference.inverse(rig, poses) - at_home, np.zeros(len(at_home))])
    needed = np.stack([np.nanmin(moves, axis=0), np.nanmax(moves, axis=0)], axis=1)
    return _with_strokes(rig, at_home, needed * rng.uniform(0.35, 1.3))


def _with_strokes(rig, middles, ends):
    parts = [
        replace(part, stroke=_floats(_possible(part, stroke)))
        for part, stroke in zip(rig.legs + rig.slides, middles[:, None] + ends, strict=False)
    ]
    return replace(rig, legs=tuple(parts[: len(rig.legs)]), slides=tuple(parts[len(rig.legs) :]))


def _possible(part, stroke):
    if isinstance(part, LinearLeg):
        return np.maximum(stroke, 0.3 * (stroke[1] + part.offset) - part.offset)
    return stroke
