"""Shrinking a rig's travel until it passes the check, or until it is proved."""

import math

import msgspec
import numpy as np

from poseloop import Rig
from poseloop.arrays import Floats
from poseloop.description import PITCH_LIMIT
from poseloop.parts import Travel
from poseloop_trainer.check.faults import MAX_CONDITION, Findings, add_proof, examine
from poseloop_trainer.check.survey import QUICK, THOROUGH, Effort, Survey
from poseloop_trainer.proof import GLANCE, prove
from poseloop_trainer.samples import Workspace, sample_workspace

# A proposal keeps clear of every limit, so that it passes for every seed and makes a usable machine. Its
# condition number stays under this, or under twice that of home.
_COMFORTABLE_CONDITION = 50.0
#: A travel this many times as large is proved too, and the joints have as much in hand.
ROOM = 1.05
_PROPOSAL_BOXES = 200_000  # so its proof takes under a second
_BISECTIONS = 4
_SMALLEST_SCALE = 1e-4


def safe_travel(rig: Rig, seed: int = 0) -> Travel | None:
    """The rig's travel, or a smaller one, that is proved with room to spare. None if home is at fault.

    Every axis shrinks alike until the rig passes. Then each, or one end of it, is given back if it still passes.
    """
    rng = np.random.default_rng(seed)

    def passes(scales: Floats) -> bool:
        return _comfortable(_scaled(rig, scales), QUICK, GLANCE, rng) is not None

    def is_proved(scales: Floats) -> bool:
        found = _comfortable(_scaled(rig, scales), THOROUGH, _PROPOSAL_BOXES, rng)
        return found is not None and found.proof.proved

    if not len(examine(rig, QUICK, rng).hard_states):
        return None
    used, good = _used_shares(rig, rng), np.ones((6, 2))
    if not passes(good):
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
        good /= ROOM
        for axis in np.eye(6)[..., None]:
            options = (np.maximum(good, axis * ends) for ends in ([1, 1], [0, 1], [1, 0]))
            good = next(filter(passes, options), good)
    while not is_proved(good):
        # An axis that was given back may be the very one at fault.
        good = np.minimum(good, used * ROOM) / ROOM**2
        if np.all(good < _SMALLEST_SCALE * used):
            return None
    return _scaled(rig, good).travel


def proved_travel(found: Findings, boxes: int, rng: np.random.Generator) -> Travel | None:
    """The largest travel of the rig's own proportions that `boxes` prove, with the margins that were found."""
    used, best, scale = _used_shares(found.rig, rng), None, 0.5
    for halvings in range(2, 7):
        rig = _scaled(found.rig, scale * used)
        proved = prove(rig, found.pose_margin, found.actuator_margin, found.worst_condition, boxes).proved
        best = rig.travel if proved else best
        scale += 0.5**halvings * (1 if proved else -1)
    return best


def _used_shares(rig: Rig, rng: np.random.Generator) -> Floats:
    """(6, 2): how much of each end the strokes allow. Shrinking starts there, or the rest would pay for it."""
    offsets, stated = sample_workspace(rig, 2000, rng)[0] - rig.home, rig.travel.ends
    reached = np.column_stack([offsets.min(axis=0), offsets.max(axis=0)])
    return np.asarray(np.divide(reached, stated, out=np.ones((6, 2)), where=reached * stated > 0))


def _comfortable(rig: Rig, effort: Effort, boxes: int, rng: np.random.Generator) -> Findings | None:
    """The findings, with the proof of a travel that is larger by ROOM; None if any limit is near."""
    if rig.base_cone or rig.platform_cone or rig.leg_diameter:
        joints = Survey(Workspace(rig), effort, rng).worst_joints()
        if not joints.allowed(rig, ROOM):
            return None
    found = examine(rig, effort, rng)
    limit = min(max(_COMFORTABLE_CONDITION, 2 * found.home_condition), MAX_CONDITION)
    if found.faults or found.worst_condition > limit:
        return None
    ends = ROOM * rig.travel.ends
    ends[4] = np.where(np.abs(ends[4] + rig.home[4]) < PITCH_LIMIT, ends[4], rig.travel.pitch)
    found.rig = msgspec.structs.replace(rig, travel=Travel.of(ends))
    add_proof(found, boxes)
    return None if found.faults else found


def _scaled(rig: Rig, scales: Floats) -> Rig:
    """`scales` (6, 2) are for the two ends of each axis."""
    ends = np.where(scales >= 1, rig.travel.ends, np.vectorize(_two_digits)(scales * rig.travel.ends))
    return msgspec.structs.replace(rig, travel=Travel.of(ends))


def _two_digits(value: float) -> float:
    """Rounded towards zero, to a number that someone would type."""
    if value == 0:
        return 0.0
    places = 1 - math.floor(math.log10(abs(value)))
    return round(math.trunc(value * 10.0**places) / 10.0**places, places)
