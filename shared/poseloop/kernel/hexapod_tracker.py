"""A hexapod's warm solve: Newton steps from a prediction, with the inverse Jacobian that the state starts with."""

from . import layout
from .hexapod import conclude, solve_cold
from .matrix import copy, defect, distance, least_gain, multiply, polish, squared_norm
from .newton import descend, finish
from .num import PARTS, any_less, blank, real, reals, splat, table, whole
from .rods import RODS_SIZE, evaluate, fit_within, linearise, place_rods
from .tracking import GAIN, JACOBIAN, LAST, WHERE, recall, restart, settle
from .verdict import is_ok

# These decide only how loose a carried bound may get, and how quick a solve is.
JUMP = 0.03  # a prediction with a larger residual is worse than the network's guess
MOST_DEFECT = 0.1
NEAR = 30.0  # within this many times the target, a residual needs no better inverse than the last
ONE_STEP = 0.05  # one step is likely to do for a residual whose square is within this many times the target
SLOW = 3e-3  # a way from one sample to the next that leaves the last inverse good for a first step
FAR = 1e-4  # a residual that calls for a new inverse


def renew(state: reals, jacobian: reals) -> real:
    """Polish the remembered inverse, and remember this Jacobian. Return a bound on the new defect's norm."""
    remainder = blank(6 * PARTS)
    defect(state, jacobian, remainder)
    copy(jacobian, 0, state, JACOBIAN, 6 * PARTS)
    polish(state, remainder)
    return squared_norm(remainder)


def is_slow(state: reals, x: reals) -> bool:
    return any_less(distance(x, state, LAST, 1), splat(SLOW))


def solve_warm(model: table, q: reals, x: reals, state: reals, pose: reals, report: reals) -> int:
    """Solve from a prediction in x. Return the most steps that it can have spent, which is 0 after a jump.

    The gain of the remembered Jacobian, less the distance from that to the prediction's, less LIPSCHITZ times
    the way from there, holds at the answer. Outside the workspace it is measured there, which is tighter.
    """
    rods = blank(RODS_SIZE)
    errors = blank(PARTS)
    start = blank(PARTS)
    change = blank(PARTS)
    jacobian = blank(6 * PARTS)
    target = splat(model[layout.TARGET])
    place_rods(model, q, rods)
    residual = evaluate(rods, x, errors)
    gain = splat(0.0)
    steps = 0
    if fit_within(rods, errors, splat(JUMP)):
        copy(x, 0, start, 0, PARTS)
        linearise(rods, x, jacobian)
        if fit_within(rods, errors, NEAR * target):
            gain = state[GAIN] - distance(jacobian, state, JACOBIAN, 6)
        carried = any_less(layout.KEPT * state[GAIN], gain)
        error = splat(0.0)
        if not carried:
            # Encoder noise takes two steps in any case. The old inverse takes the first while the new is found.
            if any_less(ONE_STEP * target, residual * residual) and is_slow(state, x):
                multiply(state, errors, change)
                residual = descend(rods, change, x, errors, target, residual)
                steps += 1
            error = renew(state, jacobian)
        while True:
            multiply(state, errors, change)
            residual = descend(rods, change, x, errors, target, residual)
            steps += 1
            if fit_within(rods, errors, target):
                break
            if steps == layout.WARM_STEPS - 1 or not fit_within(rods, errors, splat(FAR)):
                break
        if not carried:
            gain = least_gain(state, error, MOST_DEFECT)
            state[GAIN] = gain
        lost = distance(x, start, 0, 1) * model[layout.LIPSCHITZ]
        report[layout.ITERATIONS] = splat(steps)
        report[layout.RESIDUAL] = residual
        inside = any_less(splat(0.0), state[WHERE])
        if inside and any_less(residual, target) and any_less(lost, (1.0 - layout.KEPT) * gain):
            gain -= lost
        else:
            gain = finish(model, rods, x, errors, splat(1.0), steps, layout.WARM_STEPS, 0, state, report)
            steps = layout.WARM_STEPS
    else:
        report[layout.RESIDUAL] = residual
    conclude(model, q, rods, x, gain, pose, report)
    return steps


def track_hexapod(model: table, state: reals, q: reals, pose: reals, report: reals) -> None:
    x = blank(PARTS)
    spent = 0
    if recall(state, x):
        spent = solve_warm(model, q, x, state, pose, report)
        if settle(model, state, x, is_ok(report), pose, report):
            return
    solve_cold(model, q, whole(model[layout.BUDGET]) - spent, x, state, pose, report)
    restart(model, state, x, is_ok(report), pose, report)
