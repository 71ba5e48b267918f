"""A hexapod's six rod equations and their Jacobian.

Given q, a leg of any type is an anchor b, a platform joint a and a length l. They are held in a working
frame: its origin is the centre of the platform joints at home, its axes are the base frame's, and its unit
is SCALE. There the pose is the dual quaternion (1, g) + e (-g.u, u) / 2. Dividing by the first component
and solving for the fifth removes both unit constraints, which leaves the six unknowns x = (u, g). With
p = u + (a - b) and v = p + g x (a + b), each rod gives a polynomial:

    error = (v.v + (g.p)^2 - l^2 (1 + g.g)) / 2  =  (1 + g.g) (distance^2 - l^2) / 2
"""

from . import layout
from .num import (
    PARTS,
    absolute,
    at,
    blank,
    divide,
    if_less,
    load,
    max_six,
    real,
    reals,
    six_less,
    splat,
    table,
)
from .trig import cos, sin

# The six-vectors in an array of rods.
SPAN = 0  # a - b: x, y and z
SUM = 3 * PARTS  # a + b
SQUARED = 6 * PARTS
PER_LENGTH = 7 * PARTS
SINE = 8 * PARTS  # a crank's; -1 for a slider, so that one formula gives both their directions of travel
COSINE = 9 * PARTS
RODS_SIZE = 10 * PARTS


def fix_anchors(model: table, rods: reals) -> None:
    """The part of `place_rods` that is the same for all values."""
    for i in range(PARTS):
        for axis in range(3):
            rods[SPAN + axis * PARTS + i] = load(model, layout.SPAN + axis * layout.ROW, i)
            rods[SUM + axis * PARTS + i] = load(model, layout.SUM + axis * layout.ROW, i)


def set_rods(model: table, q: reals, rods: reals) -> None:
    """The rest of `place_rods`."""
    per_scale = model[layout.PER_SCALE]
    for i in range(PARTS):
        extent = q[i] * load(model, layout.GAIN, i) + load(model, layout.OFFSET, i)
        length = extent * per_scale
        if anchors_move(model):
            move_anchor(model, extent, rods, i)
            rod = load(model, layout.ROD, i)
            length = if_less(splat(0.0), rod, rod * per_scale, length)
        # A negative length has the same square as a positive one, and must not find its pose.
        rods[SQUARED + i] = if_less(splat(0.0), length, length * length, splat(model[layout.NAN]))
        rods[PER_LENGTH + i] = divide(splat(1.0), length)


def place_rods(model: table, q: reals, rods: reals) -> None:
    """Find each rod's anchor and length."""
    if not anchors_move(model):
        fix_anchors(model, rods)
    set_rods(model, q, rods)


def anchors_move(model: table) -> bool:
    return model[layout.CRANKS] + model[layout.SLIDERS] > 0


def move_anchor(model: table, along: real, rods: reals, i: int) -> None:
    rods[SINE + i] = splat(-1.0)
    rods[COSINE + i] = splat(0.0)
    if model[layout.CRANKS] > 0:
        crank = load(model, layout.CRANK, i)
        rods[SINE + i] = if_less(splat(0.0), crank, sin(along), splat(-1.0))
        rods[COSINE + i] = cos(along)
        along = if_less(splat(0.0), crank, rods[COSINE + i], along)
    for axis in range(3):
        shift = along * load(model, layout.ARM + axis * layout.ROW, i)
        shift += rods[SINE + i] * load(model, layout.QUARTER_ARM + axis * layout.ROW, i)
        shift *= model[layout.PER_SCALE]
        rods[SPAN + axis * PARTS + i] = load(model, layout.SPAN + axis * layout.ROW, i) - shift
        rods[SUM + axis * PARTS + i] = load(model, layout.SUM + axis * layout.ROW, i) + shift


def norm(x: reals) -> real:
    """1 + g.g"""
    return (1.0 + at(x, 0, 3) * at(x, 0, 3)) + (at(x, 0, 4) * at(x, 0, 4) + at(x, 0, 5) * at(x, 0, 5))


def rod_terms(rods: reals, x: reals, i: int, p: reals, v: reals) -> real:
    """Fill p and v for one part of the rods, and return g.p."""
    for axis in range(3):
        after = (axis + 1) % 3
        before = (axis + 2) % 3
        p[axis] = at(x, 0, axis) + rods[SPAN + axis * PARTS + i]
        v[axis] = p[axis] + at(x, 0, 3 + after) * rods[SUM + before * PARTS + i]
        v[axis] -= at(x, 0, 3 + before) * rods[SUM + after * PARTS + i]
    return at(x, 0, 3) * p[0] + at(x, 0, 4) * p[1] + at(x, 0, 5) * p[2]


def evaluate(rods: reals, x: reals, errors: reals) -> real:
    """Fill the six errors. Return the largest error in a rod's length, times 1 + g.g."""
    p = blank(3)
    v = blank(3)
    misfit = blank(PARTS)
    size = norm(x)
    for i in range(PARTS):
        twist = rod_terms(rods, x, i, p, v)
        rest = v[2] * v[2] - rods[SQUARED + i] * size
        errors[i] = 0.5 * ((v[0] * v[0] + v[1] * v[1]) + (rest + twist * twist))
        misfit[i] = absolute(errors[i]) * rods[PER_LENGTH + i]
    return max_six(misfit)


def fit_within(rods: reals, errors: reals, limit: real) -> bool:
    """Whether `evaluate` found every rod within the limit. It answers sooner than the largest error does."""
    misfit = blank(PARTS)
    for i in range(PARTS):
        misfit[i] = absolute(errors[i]) * rods[PER_LENGTH + i]
    return six_less(misfit, limit)


def linearise(rods: reals, x: reals, jacobian: reals) -> None:
    p = blank(3)
    v = blank(3)
    for i in range(PARTS):
        twist = rod_terms(rods, x, i, p, v)
        for axis in range(3):
            after = (axis + 1) % 3
            before = (axis + 2) % 3
            g = at(x, 0, 3 + axis)
            moment = rods[SUM + after * PARTS + i] * v[before] - rods[SUM + before * PARTS + i] * v[after]
            jacobian[axis * PARTS + i] = v[axis] + twist * g
            jacobian[(3 + axis) * PARTS + i] = moment + (twist * p[axis] - rods[SQUARED + i] * g)


def straighten(x: reals, v: reals, per_norm: real, vector: reals) -> None:
    """Turn a `v` back into the vector from anchor to joint: (v + g x v + (g.v) g) / (1 + g.g)."""
    twist = at(x, 0, 3) * v[0] + at(x, 0, 4) * v[1] + at(x, 0, 5) * v[2]
    for axis in range(3):
        after = (axis + 1) % 3
        before = (axis + 2) % 3
        turned = v[axis] + at(x, 0, 3 + after) * v[before] - at(x, 0, 3 + before) * v[after]
        vector[axis] = (turned + twist * at(x, 0, 3 + axis)) * per_norm


def past_dead_centre(model: table, rods: reals, x: reals, per_norm: real) -> real:
    """Above 0 if a crank or slider is off its declared branch, by more than the margin.

    On branch +1 the anchor moves away from the platform joint as q grows, and on -1 toward it.
    """
    p = blank(3)
    v = blank(3)
    rod = blank(3)
    excess = blank(PARTS)
    for i in range(PARTS):
        rod_terms(rods, x, i, p, v)
        straighten(x, v, per_norm, rod)
        approach = splat(0.0)
        for axis in range(3):
            heading = rods[COSINE + i] * load(model, layout.QUARTER_ARM + axis * layout.ROW, i)
            heading -= rods[SINE + i] * load(model, layout.ARM + axis * layout.ROW, i)
            approach += heading * rod[axis]
        excess[i] = approach * load(model, layout.BRANCH, i) - load(model, layout.BRANCH_MARGIN, i)
    return max_six(excess)
