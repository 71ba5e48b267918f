"""Completes a rig from its joints: a symmetric layout, the home pose, each leg's branch, and a travel."""

import math

import numpy as np
from msgspec.structs import replace

from poseloop import Rig
from poseloop.arrays import Floats, within
from poseloop.errors import InputError
from poseloop.parts import LinearLeg, Travel

# Joints rarely swivel further than this, whatever the strokes allow.
_MOST_TILT = 30.0
_MOST_YAW = 45.0
_STEPS = 1000


def symmetric_joints(base: tuple[float, float], platform: tuple[float, float]) -> dict[str, Floats]:
    """Six joints on each of two circles, each circle given as its radius and the angle across a pair.

    The base's pairs are centred at 0, 120 and 240 degrees, and the platform's half-way between.
    """
    joints = {}
    for part, (radius, angle), centres, side in (
        ("base", base, [0, 120, 120, 240, 240, 360], 1),
        ("platform", platform, [60, 60, 180, 180, 300, 300], -1),
    ):
        if not (0 < radius < math.inf and 0 <= angle <= 120):
            raise InputError(
                f"--{part}-radius must be greater than 0, and --{part}-angle from 0 to 120 degrees"
            )
        joints[part] = radius * horizontal(centres + side * angle / 2 * np.array([1, -1] * 3))
    return joints


def horizontal(bearings: Floats) -> Floats:
    """(n, 3): the directions at these angles from the x axis."""
    return np.column_stack([np.cos(np.radians(bearings)), np.sin(np.radians(bearings)), 0 * bearings])


def with_home(rig: Rig, height: float | None) -> Rig:
    """The rig with a level home at which its legs are within stroke, and each leg on the branch for that.

    `height` is that of the frame in which the platform joints are given, above the base's frame.
    """
    if height is None:
        height = _natural_height(rig)
    if not math.isfinite(height):
        raise InputError(f"--height is {height}; it must be finite")
    stack = (rig.stack_height or 0) + sum(axis.home for axis in rig.mechanism.extra_axes)
    rig = replace(rig, home=(0.0, 0.0, round(height + stack, 9), 0.0, 0.0, 0.0))

    if not isinstance(rig.legs[0], LinearLeg):
        options = [
            replace(rig, legs=tuple(replace(leg, branch=each) for leg in rig.legs)) for each in (-1, 1)
        ]
        from_middle = [np.abs(each.inverse(rig.home) - rig.strokes.mean(axis=1)) for each in options]
        rig = replace(
            rig, legs=tuple(options[best].legs[at] for at, best in enumerate(np.argmin(from_middle, 0)))
        )

    for number, (q, (low, high)) in enumerate(zip(rig.inverse(rig.home), rig.strokes, strict=True), 1):
        if not low < q < high:
            state = (
                "cannot reach its joint"
                if np.isnan(q)
                else f"is at {q:g}, outside its stroke of {low:g} to {high:g}"
            )
            raise InputError(
                f"at a height of {height:g} {rig.unit}, actuator {number} {state}; check --height, "
                "--units and --stroke (for a linear leg, its shortest and longest joint-to-joint length)"
            )
    return rig


def _natural_height(rig: Rig) -> float:
    """0 for joints as assembled; for two rings that each lie in a frame of their own, that at mid-stroke."""
    joints = rig.mechanism.legs.joints
    rise = np.mean(joints[:, 2] - rig.mechanism.legs.bases[:, 2])
    anchors, lengths = rig.mechanism.legs.rods(rig.strokes.mean(axis=1))
    if abs(rise) > 0.2 * lengths.mean():
        return 0.0
    squared = lengths**2 - np.sum((joints - anchors)[:, :2] ** 2, axis=1)
    return _short(float(np.mean(np.sqrt(np.maximum(squared, 0)) + (anchors - joints)[:, 2])), 5)


def reach(rig: Rig) -> Travel:
    """How far the strokes let each axis move from home on its own."""
    mechanism = rig.mechanism
    extent = 2 * float(mechanism.legs.rods(rig.strokes[:, 1])[1].max() + np.ptp(rig.strokes, axis=1).max())
    ends = np.zeros((6, 2))
    for axis, most in enumerate([extent] * 3 + [_MOST_TILT, _MOST_TILT, _MOST_YAW]):
        for end, sign in enumerate((-1, 1)):
            offsets = sign * most * np.geomspace(1e-6, 1, _STEPS)
            poses = rig.home + np.outer(offsets, np.eye(6)[axis])
            in_stroke = within(mechanism.values(mechanism.roomiest_states(poses)), rig.strokes)
            ends[axis, end] = offsets[np.logical_and.accumulate(in_stroke)][-1] if in_stroke[0] else 0
    # The legs' strokes do not stop the platform at the base plane, but the base does.
    if isinstance(rig.legs[0], LinearLeg) and all(axis.along != 2 for axis in mechanism.extra_axes):
        joints = mechanism.platform_joints(rig.home, rig.inverse(rig.home))
        height = float(np.mean(joints[:, 2] - mechanism.legs.bases[:, 2]))
        low, high = sorted([-0.8 * height, math.copysign(extent, height)])
        ends[2] = np.clip(ends[2], low, high)
    return Travel(*((_short(low, 2), _short(high, 2)) for low, high in ends.tolist()))


def _short(value: float, digits: int) -> float:
    """Rounded towards 0, to so many significant digits."""
    step = 10.0 ** (math.floor(math.log10(abs(value) or 1)) + 1 - digits)
    return round(math.trunc(value / step + math.copysign(1e-9, value)) * step, 12)
