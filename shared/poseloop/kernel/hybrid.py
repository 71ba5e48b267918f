"""The hybrid's cold solve: six networks, and position compensation of their input. Also its checks.

Four legs set three coordinates, so measured values never fit exactly. The part of the misfit that no pose
can remove is the legs' disagreement. It is left out of the compensation, which therefore ends on the
least-squares pose, and it is reported, with the yaw of the levelling stage that would explain it.
"""

from . import codes, layout
from .matrix import clear, copy
from .network import guess_stage
from .num import (
    absolute,
    any_less,
    at,
    blank,
    divide,
    larger,
    real,
    reals,
    splat,
    sqrt,
    table,
    while_less,
    whole,
)
from .stages import (
    ATTITUDE_SIZE,
    SLIDE_SLOPES,
    SLOPES_SIZE,
    extent_of,
    find_attitude,
    stage_extents,
    stage_pose,
    upright,
)
from .trig import RADIAN
from .verdict import HUGE, judge, kantorovich, unless

# A round also has to move the position by less than this many times the target. The move is the error of
# the round before, which is some thousand times this one's.
SETTLED = 1e5

# After its four entries, a clash holds these.
VOLUME = 4  # that the legs' slopes span
MISFIT = 5  # of the legs along it
CLASH_SIZE = 6


def determinant(slopes: reals, a: int, b: int, c: int) -> real:
    """Of the three rows that start at a, b and c."""
    total = splat(-0.0)
    for k in range(3):
        after = (k + 1) % 3
        before = (k + 2) % 3
        total += slopes[a + k] * (
            slopes[b + after] * slopes[c + before] - slopes[b + before] * slopes[c + after]
        )
    return total


def find_clash(slopes: reals, errors: reals, clash: reals) -> None:
    """The unit change in the four legs that no pose can follow."""
    clash[0] = determinant(slopes, 4, 8, 12)
    clash[1] = -determinant(slopes, 0, 8, 12)
    clash[2] = determinant(slopes, 0, 4, 12)
    clash[3] = -determinant(slopes, 0, 4, 8)
    squared = dot_legs(clash, clash)
    clash[VOLUME] = sqrt(squared)
    per_volume = clash[VOLUME] * divide(splat(1.0), squared)
    clash[MISFIT] = dot_legs(clash, errors) * per_volume
    for k in range(4):
        clash[k] *= per_volume


def dot_legs(a: reals, b: reals) -> real:
    return (a[0] * b[0] + a[1] * b[1]) + (a[2] * b[2] + a[3] * b[3])


def stage_sensitivity(slopes: reals, volume: real) -> real:
    """A bound on the norm of the inverse Jacobian, for both stages.

    With three singular values, the largest two multiply to at most half the sum of all squared entries.
    """
    legs = splat(0.0)
    slides = splat(0.0)
    for k in range(3):
        for leg in range(4):
            legs += slopes[4 * leg + k] * slopes[4 * leg + k]
        for slide in range(3):
            slides += slopes[SLIDE_SLOPES + 3 * slide + k] * slopes[SLIDE_SLOPES + 3 * slide + k]
    planar = absolute(determinant(slopes, SLIDE_SLOPES, SLIDE_SLOPES + 3, SLIDE_SLOPES + 6))
    return 0.5 * (divide(legs, volume) + divide(slides, planar))


def bound_error(model: table, slopes: reals, clash: reals, report: reals) -> real:
    """Report the disagreement, its yaw and an error bound that counts it. Return the status that they give."""
    by_yaw = blank(4)
    misfit = clash[MISFIT] * model[layout.PER_SCALE]
    worst = splat(0.0)
    for k in range(4):
        by_yaw[k] = slopes[4 * k + 3]
        worst = larger(worst, absolute(clash[k]))
    stiffness = dot_legs(clash, by_yaw)
    report[layout.DISAGREEMENT] = divide(absolute(misfit), worst) * model[layout.SCALE]
    # The most yaw that there can be, and how much of the legs' lengths the solve took for height and tilt.
    yaw = splat(0.0)
    mistaken = absolute(misfit)
    if model[layout.YAW_GUIDED] == 0:
        report[layout.STAGE_YAW] = divide(misfit, stiffness) * RADIAN
        yaw = kantorovich(model, divide(splat(1.0), absolute(stiffness)), mistaken + model[layout.ROUNDING])
        mistaken = sqrt(larger(dot_legs(by_yaw, by_yaw) - stiffness * stiffness, splat(0.0))) * yaw
        mistaken += 0.5 * model[layout.LIPSCHITZ] * yaw * yaw
    sensitivity = stage_sensitivity(slopes, clash[VOLUME])
    distance = kantorovich(model, sensitivity, report[layout.RESIDUAL] + model[layout.ROUNDING] + mistaken)
    report[layout.SENSITIVITY] = sensitivity
    report[layout.ERROR_BOUND] = distance * model[layout.LEVER] + yaw * model[layout.YAW_LEVER]
    status = unless(yaw, splat(HUGE), splat(codes.OK), codes.LEGS_DISAGREE)
    return unless(
        report[layout.DISAGREEMENT], splat(model[layout.MAX_DISAGREEMENT]), status, codes.LEGS_DISAGREE
    )


def removable(errors: reals, clash: reals, k: int) -> real:
    """The part of an actuator's error that a pose could remove."""
    if k < 4:
        return errors[k] - clash[MISFIT] * clash[k]
    return errors[k]


def find_errors(model: table, q: reals, stage: reals, attitude: reals, errors: reals, slopes: reals) -> None:
    stage_extents(model, stage, attitude, errors, slopes)
    for k in range(7):
        errors[k] = extent_of(model, k, q[k]) - errors[k]


def find_residual(model: table, errors: reals, slopes: reals, clash: reals) -> real:
    """Also fills the clash."""
    find_clash(slopes, errors, clash)
    squared = splat(-0.0)
    for k in range(6, -1, -1):
        squared += removable(errors, clash, k) * removable(errors, clash, k)
    return sqrt(squared) * model[layout.PER_SCALE]


def conclude_hybrid(
    model: table,
    q: reals,
    stage: reals,
    attitude: reals,
    slopes: reals,
    clash: reals,
    pose: reals,
    report: reals,
) -> None:
    """Turn the end of an iteration into a pose with its status and error bound."""
    status = unless(
        splat(0.0), upright(model, slopes), bound_error(model, slopes, clash, report), codes.WRONG_BRANCH
    )
    stage_pose(model, stage, attitude, q[7], pose)
    total = splat(0.0)
    past_stroke = splat(-1.0)
    for k in range(8):
        total += q[k]
        beyond = absolute(q[k] - model[layout.STROKE_MIDDLE + k]) - model[layout.STROKE_REACH + k]
        past_stroke = larger(past_stroke, beyond)
    judge(model, total, past_stroke, status, pose, report)


def solve_hybrid(model: table, q: reals, stage: reals, pose: reals, report: reals) -> None:
    inputs = blank(7)
    errors = blank(7)
    clash = blank(CLASH_SIZE)
    before = blank(3)
    attitude = blank(ATTITUDE_SIZE)
    slopes = blank(SLOPES_SIZE)
    target = splat(model[layout.TARGET])
    budget = whole(model[layout.BUDGET])
    clear(before, 3)
    copy(q, 0, inputs, 0, 7)
    for rounds in range(budget + 1):
        guess_stage(model, inputs, stage)
        find_attitude(stage, attitude)
        find_errors(model, q, stage, attitude, errors, slopes)
        report[layout.RESIDUAL] = find_residual(model, errors, slopes, clash)
        moved = splat(0.0)
        for k in range(3):
            change = at(stage, 0, k) - before[k]
            moved += change * change
            before[k] = at(stage, 0, k)
        unfinished = report[layout.RESIDUAL]
        if rounds > 0:
            unfinished = larger(sqrt(moved) * (model[layout.PER_SCALE] / SETTLED), unfinished)
        if rounds == budget or not any_less(target, unfinished):
            break
        report[layout.ITERATIONS] += while_less(target, unfinished, splat(1.0), splat(0.0))
        for k in range(7):
            more = inputs[k] + removable(errors, clash, k) * model[layout.PER_GAIN + k]
            inputs[k] = while_less(target, unfinished, more, inputs[k])
    conclude_hybrid(model, q, stage, attitude, slopes, clash, pose, report)
