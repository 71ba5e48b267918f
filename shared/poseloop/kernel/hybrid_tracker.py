"""The hybrid's warm solve: Gauss-Newton steps from a prediction.

Its unknowns x are the stage coordinates, with lengths in units of SCALE and each angle as twice the tangent of
its half. That needs no trigonometry, and no angle changes by more than its unknown does.
"""

from . import codes, layout
from .hybrid import CLASH_SIZE, conclude_hybrid, determinant, find_errors, find_residual, solve_hybrid
from .num import PARTS, absolute, any_less, at, blank, divide, load, put, real, reals, six_less, splat, table
from .stages import ATTITUDE_SIZE, SLIDE_SLOPES, SLOPES_SIZE, set_attitude
from .tracking import is_status, recall, restart, settle
from .trig import cos, sin
from .verdict import excess, is_ok

# The state's first vectors, which only a hexapod's tracker has another use for.
LAST_IMAGE = 0
NEXT_IMAGE = PARTS

MOST_BEND = 1e-3  # more is a jump or a bad sample


def add_bend(model: table, state: reals, q: reals, x: reals) -> None:
    """Add to a straight-line prediction what the new values show of its error, so that one step is enough.

    Their image under FOLLOW is extended in the same way. What that misses, encoder noise included, x nearly does.
    """
    bend = blank(PARTS)
    sizes = blank(PARTS)
    for i in range(PARTS):
        image = splat(-0.0)
        for k in range(7):
            image += q[k] * load(model, layout.FOLLOW + k * layout.ROW, i)
        bend[i] = image - state[NEXT_IMAGE + i]
        sizes[i] = absolute(bend[i])
        state[NEXT_IMAGE + i] = 2.0 * image - state[LAST_IMAGE + i]
        state[LAST_IMAGE + i] = image
    if six_less(sizes, splat(MOST_BEND)):
        for i in range(PARTS):
            x[i] += bend[i]


def to_unknowns(model: table, stage: reals, x: reals) -> None:
    for i in range(PARTS):
        x[i] = divide(2.0 * sin(stage[i]), 1.0 + cos(stage[i]))
    for axis in range(3):
        put(x, 0, axis, at(stage, 0, axis) * model[layout.PER_SCALE])


def from_unknowns(model: table, x: reals, stage: reals, attitude: reals) -> None:
    """Of the stage, only the three lengths mean anything."""
    sines = blank(PARTS)
    cosines = blank(PARTS)
    for i in range(PARTS):
        stage[i] = x[i] * model[layout.SCALE]
        share = divide(splat(4.0), 4.0 + x[i] * x[i])
        sines[i] = x[i] * share
        cosines[i] = 2.0 * share - 1.0
    set_attitude(sines, cosines, attitude)


def solve_three(system: reals, unit: float, answer: reals) -> None:
    """By Cramer's rule. The system is three columns and then the right side, which is in `unit`s."""
    per_volume = divide(splat(unit), determinant(system, 0, 3, 6))
    for k in range(3):
        answer[k] = determinant(system, 9, 3 * ((k + 1) % 3), 3 * ((k + 2) % 3)) * per_volume


def turn_by(x: reals, entry: int, angle: real, step: reals) -> None:
    put(step, 0, entry, angle * (1.0 + 0.25 * at(x, 0, entry) * at(x, 0, entry)))


def least_squares_step(model: table, errors: reals, slopes: reals, x: reals) -> real:
    """Return the square of its length."""
    system = blank(12)
    level = blank(3)
    planar = blank(3)
    step = blank(PARTS)
    for row in range(3):
        system[9 + row] = splat(-0.0)
        for leg in range(4):
            system[9 + row] += slopes[4 * leg + row] * errors[leg]
        for column in range(row + 1):
            total = splat(-0.0)
            for leg in range(4):
                total += slopes[4 * leg + row] * slopes[4 * leg + column]
            system[3 * column + row] = total
            system[3 * row + column] = total
    solve_three(system, model[layout.PER_SCALE], level)
    for row in range(3):
        system[9 + row] = errors[4 + row]
        for column in range(3):
            system[3 * column + row] = slopes[SLIDE_SLOPES + 3 * row + column]
    solve_three(system, model[layout.PER_SCALE], planar)
    for i in range(PARTS):
        step[i] = planar[0]
    put(step, 0, 1, planar[1])
    turn_by(x, 5, planar[2], step)
    put(step, 0, 2, level[0])
    turn_by(x, 3, level[1], step)
    turn_by(x, 4, level[2], step)
    for i in range(PARTS):
        x[i] += step[i]
    squared = splat(-0.0)
    for k in range(3):
        squared += level[k] * level[k] + planar[k] * planar[k]
    return squared


def solve_hybrid_warm(model: table, q: reals, x: reals, pose: reals, report: reals) -> None:
    """Solve from a prediction in x."""
    stage = blank(PARTS)
    attitude = blank(ATTITUDE_SIZE)
    errors = blank(7)
    slopes = blank(SLOPES_SIZE)
    clash = blank(CLASH_SIZE)
    target = splat(model[layout.TARGET])
    from_unknowns(model, x, stage, attitude)
    find_errors(model, q, stage, attitude, errors, slopes)
    steps = 0
    while True:
        left = least_squares_step(model, errors, slopes, x)  # the error that it is likely to have left
        steps += 1
        from_unknowns(model, x, stage, attitude)
        find_errors(model, q, stage, attitude, errors, slopes)
        if steps == layout.WARM_STEPS or any_less(left, target):
            report[layout.RESIDUAL] = find_residual(model, errors, slopes, clash)
            if steps == layout.WARM_STEPS or any_less(report[layout.RESIDUAL], target):
                break
    report[layout.ITERATIONS] = splat(steps)
    conclude_hybrid(model, q, stage, attitude, slopes, clash, pose, report)


def hybrid_is_inside(model: table, pose: reals, report: reals) -> bool:
    """Legs that disagree are a fault, but not one of having left the workspace."""
    return is_ok(report) or (
        is_status(report, codes.LEGS_DISAGREE)
        and any_less(excess(model, pose, layout.TRAVEL_MIDDLE, layout.TRAVEL_REACH), splat(0.0))
    )


def track_hybrid(model: table, state: reals, q: reals, pose: reals, report: reals) -> None:
    x = blank(PARTS)
    stage = blank(PARTS)
    predicted = recall(state, x)
    add_bend(model, state, q, x)
    if predicted:
        solve_hybrid_warm(model, q, x, pose, report)
        if settle(model, state, x, hybrid_is_inside(model, pose, report), pose, report):
            return
    solve_hybrid(model, q, stage, pose, report)
    to_unknowns(model, stage, x)
    restart(model, state, x, hybrid_is_inside(model, pose, report), pose, report)
