"""Refining a hexapod's pose: C-MSFND-NR, which is a few scaled downhill steps and then plain Newton.

A gain is a lower bound on the Jacobian's singular values, or 0. None changes by more than its matrix does, so
a gain at one place, less LIPSCHITZ times the way to another, holds there.
"""

from . import layout
from .matrix import copy, defect, distance, invert, least_gain, multiply, squared_norm
from .num import (
    PARTS,
    any_less,
    at,
    blank,
    divide,
    if_less,
    larger,
    put,
    real,
    reals,
    splat,
    sqrt,
    table,
    while_less,
    whole,
)
from .rods import evaluate, linearise, norm

# How often one downhill step may shrink its factors before it is taken as it is.
MAX_SHRINKS = 3

# An inverse whose defect is below this is corrected, and not found anew.
CLOSE = 0.1

# Work is counted in arithmetic operations, so that training gives the same result every time.
STEP_WORK = 150.0
INVERSION_WORK = 330.0
DOWNHILL_WORK = 190.0
CORRECTION_WORK = 80.0
MEASURING_WORK = 400.0


def refresh(model: table, rods: reals, x: reals, errors: reals, inverse: reals) -> None:
    """Set `inverse` to that of the Jacobian at x."""
    linearise(rods, x, inverse)
    invert(inverse, errors, splat(model[layout.PIVOT_FLOOR]))


def refresh_lanes(model: table, rods: reals, x: reals, errors: reals, due: real, inverse: reals) -> None:
    """`refresh`, where `due` is above 0."""
    fresh = blank(6 * PARTS)
    refresh(model, rods, x, errors, fresh)
    for k in range(6 * PARTS):
        inverse[k] = while_less(splat(0.0), due, fresh[k], inverse[k])


def measure(rods: reals, x: reals, inverse: reals, remainder: reals) -> real:
    """Fill the defect of `inverse` at x, and return its squared norm."""
    jacobian = blank(6 * PARTS)
    linearise(rods, x, jacobian)
    defect(inverse, jacobian, remainder)
    return squared_norm(remainder)


def descend(rods: reals, change: reals, x: reals, errors: reals, target: real, residual: real) -> real:
    """Take one step, unless the residual has reached the target. Return the new residual."""
    for i in range(PARTS):
        x[i] = while_less(target, residual, x[i] - change[i], x[i])
    return evaluate(rods, x, errors)


def correct(remainder: reals, change: reals) -> None:
    """Turn H e into J^-1 e, given the defect R = I - HJ: J^-1 = (I + R + R^2 + ...) H."""
    once = blank(PARTS)
    twice = blank(PARTS)
    multiply(remainder, change, once)
    multiply(remainder, once, twice)
    for i in range(PARTS):
        change[i] = (change[i] + once[i]) + twice[i]


def scaled_step(x: reals, step: reals, factors: reals, moved: reals) -> None:
    """moved = x - step, with each of the unit dual quaternion's eight components scaled by its own factor.

    The factors are the real part's (w, x, y, z), then the dual part's. The result is projected back onto
    the two unit constraints.
    """
    real_part = blank(4)
    dual_part = blank(4)
    growth = splat(0.0)  # how much of the step only changes the norm
    dual_w = splat(0.0)
    dual_w_step = splat(0.0)
    for axis in range(3):
        growth += at(x, 0, 3 + axis) * at(step, 0, 3 + axis)
        dual_w -= at(x, 0, 3 + axis) * at(x, 0, axis)
        dual_w_step -= at(step, 0, 3 + axis) * at(x, 0, axis) + at(x, 0, 3 + axis) * at(step, 0, axis)
    growth = divide(growth, norm(x))
    real_part[0] = 1.0 + factors[0] * growth
    dual_part[0] = dual_w - factors[4] * (dual_w_step - growth * dual_w)
    for axis in range(3):
        g = at(x, 0, 3 + axis)
        u = at(x, 0, axis)
        real_part[1 + axis] = g - factors[1 + axis] * (at(step, 0, 3 + axis) - growth * g)
        dual_part[1 + axis] = u - factors[5 + axis] * (at(step, 0, axis) - growth * u)

    overlap = splat(0.0)
    size = splat(0.0)
    for k in range(4):
        overlap += real_part[k] * dual_part[k]
        size += real_part[k] * real_part[k]
    overlap = divide(overlap, size)
    per_w = divide(splat(1.0), real_part[0])
    for axis in range(3):
        put(moved, 0, axis, (dual_part[1 + axis] - overlap * real_part[1 + axis]) * per_w)
        put(moved, 0, 3 + axis, real_part[1 + axis] * per_w)


def downhill_step(
    model: table,
    rods: reals,
    step: reals,
    x: reals,
    errors: reals,
    target: real,
    residual: real,
    report: reals,
) -> real:
    """Like descend, with the tuned factors, which shrink until the residual falls."""
    start = blank(PARTS)
    moved = blank(PARTS)
    factors = blank(8)
    copy(x, 0, start, 0, PARTS)
    copy(x, 0, moved, 0, PARTS)
    for k in range(8):
        factors[k] = splat(model[layout.FACTORS + k])
    outcome = residual
    pending = if_less(target, residual, splat(1.0), splat(0.0))
    for _ in range(1 + MAX_SHRINKS):
        scaled_step(start, step, factors, moved)
        for i in range(PARTS):
            x[i] = while_less(splat(0.0), pending, moved[i], x[i])
        report[layout.WORK] += pending * DOWNHILL_WORK
        outcome = evaluate(rods, x, errors)
        pending = if_less(residual, outcome, pending, splat(0.0))
        if not any_less(splat(0.0), pending):
            break
        for k in range(8):
            factors[k] *= model[layout.SHRINK + k]
    return outcome


def unsolved(model: table, report: reals) -> real:
    """1 where the residual is above the target, else 0."""
    return if_less(splat(model[layout.TARGET]), report[layout.RESIDUAL], splat(1.0), splat(0.0))


def keeps_jacobian(model: table, step: int) -> bool:
    return (whole(model[layout.REUSE]) >> step) & 1 == 1


def take_step(
    model: table, rods: reals, change: reals, downhill: bool, x: reals, errors: reals, report: reals
) -> None:
    target = splat(model[layout.TARGET])
    residual = report[layout.RESIDUAL]
    active = unsolved(model, report)
    report[layout.ITERATIONS] += active
    if downhill:
        residual = downhill_step(model, rods, change, x, errors, target, residual, report)
    else:
        residual = descend(rods, change, x, errors, target, residual)
        report[layout.WORK] += active * STEP_WORK
    report[layout.RESIDUAL] = residual


def finish(
    model: table,
    rods: reals,
    x: reals,
    errors: reals,
    due: real,
    first: int,
    budget: int,
    downhill: int,
    inverse: reals,
    report: reals,
) -> real:
    """Go on from step `first` where `due` is above 0, with a new inverse at each. Return the gain there."""
    change = blank(PARTS)
    remainder = blank(6 * PARTS)
    step = first
    while any_less(splat(0.0), due):
        refresh_lanes(model, rods, x, errors, due, inverse)
        report[layout.WORK] += due * INVERSION_WORK
        if step == budget or not any_less(splat(0.0), unsolved(model, report)):
            break
        multiply(inverse, errors, change)
        take_step(model, rods, change, step < downhill, x, errors, report)
        step += 1
        due = unsolved(model, report)
        if step == budget:
            break
    return least_gain(inverse, sqrt(measure(rods, x, inverse, remainder)), 1.0)


def appraise(
    model: table, rods: reals, x: reals, errors: reals, inverse: reals, remainder: reals, report: reals
) -> real:
    """Fill the defect of `inverse` at x, and return the gain there. It is found anew only if it is far off."""
    error = measure(rods, x, inverse, remainder)
    stale = if_less(splat(CLOSE * CLOSE), error, splat(1.0), splat(0.0))
    if any_less(splat(0.0), stale):
        refresh_lanes(model, rods, x, errors, stale, inverse)
        error = measure(rods, x, inverse, remainder)
        report[layout.WORK] += stale * (INVERSION_WORK + MEASURING_WORK)
    return least_gain(inverse, sqrt(error), 1.0)


def arrive(
    model: table,
    rods: reals,
    x: reals,
    errors: reals,
    gain: real,
    step: int,
    budget: int,
    inverse: reals,
    remainder: reals,
    report: reals,
) -> real:
    """Go on from `step`, with what `appraise` found at x. Return the gain at the end."""
    change = blank(PARTS)
    start = blank(PARTS)
    zero = splat(0.0)
    downhill = whole(model[layout.DOWNHILL_STEPS])
    copy(x, 0, start, 0, PARTS)
    while step < budget and any_less(zero, unsolved(model, report)):
        multiply(inverse, errors, change)
        correct(remainder, change)
        report[layout.WORK] += unsolved(model, report) * CORRECTION_WORK
        take_step(model, rods, change, step < downhill, x, errors, report)
        step += 1
        if not keeps_jacobian(model, step):
            break

    lost = distance(x, start, 0, 1) * model[layout.LIPSCHITZ]
    due = if_less((1.0 - layout.KEPT) * gain, lost, splat(1.0), unsolved(model, report))
    gain = larger(gain - lost, zero)
    if any_less(zero, due):
        report[layout.WORK] += due * MEASURING_WORK
        gain = while_less(
            zero, due, finish(model, rods, x, errors, due, step, budget, downhill, inverse, report), gain
        )
    return gain


def refine(model: table, rods: reals, x: reals, inverse: reals, budget: int, report: reals) -> real:
    """Step from x until the residual reaches the target or `budget` steps are spent. Return the gain there.

    Leaves the last inverse Jacobian in `inverse`, and adds to the report's iterations and work. What a lane
    does never depends on its neighbours.
    """
    errors = blank(PARTS)
    change = blank(PARTS)
    remainder = blank(6 * PARTS)
    downhill = whole(model[layout.DOWNHILL_STEPS])
    report[layout.RESIDUAL] = evaluate(rods, x, errors)
    refresh(model, rods, x, errors, inverse)
    report[layout.WORK] += INVERSION_WORK
    step = 0
    while step < budget and any_less(splat(0.0), unsolved(model, report)):
        multiply(inverse, errors, change)
        take_step(model, rods, change, step < downhill, x, errors, report)
        step += 1
        if not keeps_jacobian(model, step):
            break
    # The second Jacobian is not inverted. The defect that it shows corrects the steps, and gives the gain.
    gain = appraise(model, rods, x, errors, inverse, remainder, report)
    return arrive(model, rods, x, errors, gain, step, budget, inverse, remainder, report)
