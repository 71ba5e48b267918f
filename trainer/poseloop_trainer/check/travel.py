"""Shrinking a rig's travel until it passes the check."""

import math

import msgspec
import numpy as np

from poseloop import Rig
from poseloop.arrays import Floats
from poseloop.parts import AXES, Travel
from poseloop_trainer.check.faults import MAX_CONDITION, Findings, examine
from poseloop_trainer.check.survey import QUICK, THOROUGH
from poseloop_trainer.samples import sample_workspace

# A proposal keeps clear of the limit, so that it passes for every seed and makes a usable machine:
# its condition number stays under this, or under twice that of home.
_COMFORTABLE_CONDITION = 50.0
_BACK_OFF = 0.95
_BISECTIONS = 4
_SMALLEST_SCALE = 1e-4


def safe_travel(rig: Rig, seed: int = 0) -> Travel | None:
    """The rig's travel if that passes the check, else a smaller one that does; None if home is at fault."""
    rng = np.random.default_rng(seed)
    return shrunk_travel(rig, rng) if examine(rig, THOROUGH, rng).faults else rig.travel


def shrunk_travel(rig: Rig, rng: np.random.Generator) -> Travel | None:
    """Shrink every axis alike until the rig passes, then give each back in full if the rig still passes."""

    def passes(scales: Floats) -> bool:
        return _comfortable(examine(_scaled(rig, scales), QUICK, rng))

    used = _used_shares(rig, rng)
    good = used / 2
    while not passes(good):
        good /= 2
        if np.all(good < _SMALLEST_SCALE * used):
            return None
    step = good.copy()
    for _ in range(_BISECTIONS):
        step /= 2
        if passes(good + step):
            good += step
    good *= _BACK_OFF
    for axis in range(6):
        restored = np.where(np.arange(6) == axis, 1.0, good)
        if passes(restored):
            good = restored
    while not _comfortable(examine(_scaled(rig, good), THOROUGH, rng)):
        # An axis that was given back may be the very one at fault.
        good *= _BACK_OFF**2
        if np.all(good < _SMALLEST_SCALE * used):
            return None
    return _scaled(rig, good).travel


def _used_shares(rig: Rig, rng: np.random.Generator) -> Floats:
    """How much of each axis's travel the strokes allow. Shrinking starts there, or the rest would pay for it."""
    poses = sample_workspace(rig, 2000, rng)[0]
    reached, stated = (np.abs(ends - rig.home).max(axis=0) for ends in (poses, rig.bounds.T))
    return np.asarray(np.divide(reached, stated, out=np.ones(6), where=reached * stated > 0))


def _comfortable(found: Findings) -> bool:
    limit = min(max(_COMFORTABLE_CONDITION, 2 * found.home_condition), MAX_CONDITION)
    return not found.faults and found.worst_condition <= limit


def _scaled(rig: Rig, scales: Floats) -> Rig:
    ranges = {axis: getattr(rig.travel, axis) for axis in AXES}
    for axis, scale in zip(AXES, scales, strict=True):
        if scale < 1:
            ranges[axis] = tuple(_two_digits(scale * end) for end in ranges[axis])
    return msgspec.structs.replace(rig, travel=Travel(**ranges))


def _two_digits(value: float) -> float:
    """Rounded towards zero, to a number that someone would type."""
    if value == 0:
        return 0.0
    places = 1 - math.floor(math.log10(abs(value)))
    return round(math.trunc(value * 10.0**places) / 10.0**places, places)
