"""A hexapod's own part of the kernel's model: its working frame, its error bound, and what training found."""

import math

import numpy as np

from poseloop.arrays import Floats, directions, lengths
from poseloop.kernel import layout
from poseloop.kernel.newton import keeps_jacobian
from poseloop.mechanisms.base import Mechanism
from poseloop.model import BOUND_SLACK, Contents, Steps, farthest_from, in_octets, store, vectors
from poseloop.rotations import DEGREE

# `poseloop check` refuses a workspace that turns more than 120 degrees from home.
_MAX_TURN = 125.0

# The sensitivity limit is 4 over the least gain that training saw, so a draft may cost a tenth of that gain.
_MOST_DRAFT_LOSS = 0.4

# What training allows a rig on which no cold solve took more than two steps. The last is in double precision.
_TWO_STEP_BUDGET = 8

# From and to: the vectors that have an entry for each leg.
_BY_LEG = (
    (layout.ORDER, layout.TRAVEL_MIDDLE),
    (layout.STROKE_REACH, layout.TRAVEL_REACH),
    (layout.BRANCH_MARGIN, layout.ORIGIN),
    (layout.INPUT_MIDDLE, layout.WEIGHTS),
)


def store_error_bound(hexapod: Mechanism, model: Floats) -> tuple[float, float]:
    """The bound is in terms of the working frame of kernel/rods.py, so this stores that frame too."""
    rig, legs, scale = hexapod.rig, hexapod.legs, hexapod.size
    turn = hexapod.turns(rig.home)
    origin = -turn @ legs.centre / scale
    joints = (legs.joints - legs.centre) @ turn.T / scale
    bases = origin + (legs.bases - rig.home[:3]) / scale
    store(model, layout.HOME, rig.home)
    store(model, layout.HOME_QUATERNION, _quaternion(turn))
    store(model, layout.ORIGIN, origin)
    store(model, layout.SPAN, (joints - bases).T)
    store(model, layout.SUM, (joints + bases).T)

    farthest = farthest_from(model, rig.home)
    half_turn = DEGREE * min(farthest[3:].sum(), _MAX_TURN) / 2
    # The largest that l, |a + b|, |g| and |p| of rods.py can be, and from them the norm of the error's Hessian.
    longest = np.abs(rig.extents).max(axis=1)
    rods = np.where(legs.is_linear, longest, legs.rod_lengths) / scale
    m = lengths(joints + bases) + np.where(legs.cranks, legs.cranks, longest * ~legs.is_linear) / scale
    g = math.tan(half_turn)
    p = rods / math.cos(half_turn) + g * m
    radius = max(lengths(joints).max(), lengths(origin))
    shift = lengths(farthest[:3]) / scale + 2 * math.sin(half_turn) * lengths(origin)
    model[layout.LIPSCHITZ] = BOUND_SLACK * lengths(1 + m * m + p * p + g * g + g * p)
    model[layout.ROD_NORM] = BOUND_SLACK * lengths(rods)
    model[layout.LEVER] = BOUND_SLACK * math.hypot(1, shift + 2 * radius)
    return float(np.max(p + lengths(joints) + 2 * lengths(origin) + lengths(bases))), float(radius)


def _quaternion(turn: Floats) -> Floats:
    """As x y z w. Each row of `multiples` is a multiple of it, and the longest is the most exact."""
    multiples = np.full((4, 4), 1 + turn.trace())
    multiples[:3, :3] = turn + turn.T + (1 - turn.trace()) * np.eye(3)
    multiples[3, :3] = multiples[:3, 3] = (turn - turn.T)[[2, 0, 1], [1, 2, 0]]
    return directions(multiples[lengths(multiples).argmax()])


def with_training(model: Floats, contents: Contents) -> Floats:
    """This also puts the legs in pivot order."""
    order = contents.value("order", list[int])
    if sorted(order) != list(range(6)):
        raise ValueError("order must name each actuator once")
    for start, stop in _BY_LEG:
        by_leg = vectors(model, start, (stop - start) // layout.ROW)
        by_leg[:, :6] = by_leg[:, order]
    store_coefficients(model, contents)
    _store_draft(model)
    store(model, layout.AR, contents.table("ar", layout.MAX_AR, 6))
    store(model, layout.MA, contents.table("ma", layout.MAX_MA, 6))

    hidden = model[layout.HIDDEN] = np.size(contents.tables.get("input.bias", ()))
    if hidden % 8 or not 0 < hidden <= layout.MAX_HIDDEN:
        raise ValueError(f"a layer of {hidden} neurons does not fit the kernel")
    blocks = model[layout.BLOCKS] = contents.value("blocks", Steps)
    # Both heads are w x y z. The kernel wants u, which is twice the dual part's x y z, then g, then w.
    real, dual = (contents.layer(head, 4, 12 + hidden) for head in ("real", "dual"))
    layers = [
        _folded(contents.layer("input", hidden, 12), order),
        *(contents.layer(f"blocks.{block}", hidden, hidden) for block in range(blocks)),
        _folded(np.vstack([2 * dual[1:], real[1:], real[:1]]), order),
    ]
    return np.concatenate([model, *map(in_octets, layers)])


def store_coefficients(model: Floats, contents: Contents) -> None:
    """What the genetic algorithm tunes."""
    model[layout.DOWNHILL_STEPS] = contents.value("downhill_steps", Steps)
    model[layout.REUSE] = sum(1 << step for step in contents.value("reuse_steps", set[Steps]) if step)
    store(model, layout.FACTORS, contents.table("factors", 8))
    store(model, layout.SHRINK, contents.table("shrink", 8))


def _store_draft(model: Floats) -> None:
    """The constants of kernel/draft.py, if single precision can bound this rig's gain closely.

    Let e be its epsilon, and T be at least m and the largest term of a residual. A rod's a - b, a + b and l are each
    off by less than d = 16 e T, a crank's sine included. That moves its row of the Jacobian by at most
    d ((1 + g)^2 + (1 + g) m + p + 4 g p), which is less than 4 d times its share of LIPSCHITZ. So the Jacobian moves
    by less than 64 e T LIPSCHITZ. Its norm is below 4 T LIPSCHITZ, and the roundings in it, its defect and their
    norms add less than 16 e of that to a gain. The draft's x is exact, as it stands.
    """
    lipschitz = model[layout.LIPSCHITZ]
    largest = model[layout.ROUNDING] / (2 * np.finfo(np.float64).eps) + math.sqrt(lipschitz)
    rounding = 128 * float(np.finfo(np.float32).eps) * largest * lipschitz
    if rounding * model[layout.SENSITIVITY_LIMIT] < _MOST_DRAFT_LOSS and not model[layout.DOWNHILL_STEPS]:
        model[layout.DRAFT_ROUNDING] = rounding
        second = keeps_jacobian(model.tolist(), 1) and model[layout.BUDGET] > _TWO_STEP_BUDGET
        model[layout.DRAFT_STEPS] = 1 + second


def _folded(neurons: Floats, order: list[int]) -> Floats:
    """With weights for the kernel's nine features that give the same sums as those for the paper's twelve."""
    largest, smallest, total, mean, spread = neurons.T[7:12, :, None]
    values = neurons[:, 1:][:, order] + total + mean / 6
    return np.hstack([neurons[:, :1], values, largest + spread, smallest - spread, neurons[:, 12:]])
