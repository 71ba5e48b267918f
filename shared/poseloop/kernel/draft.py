"""A hexapod's cold solve for batches, in two builds: a draft in single precision, which has twice the lanes, and
its completion in double.

A draft is the network's guess, a step or two, and an inverse Jacobian with its defect and gain. Only that gain is
relied on, less all that rounding can have added to it: hexapod_model.py bounds that. The residual and every other
check are found in double precision, from the caller's own values, so a poor draft costs only time.
"""

from . import layout
from .hexapod import conclude
from .matrix import clear, copy, multiply
from .network import guess_hexapod
from .newton import appraise, arrive, refresh
from .num import LANES, PARTS, Answers, blank, reals, singles, splat, table, whole, widen
from .rods import RODS_SIZE, evaluate, fix_anchors, set_rods
from .rows import read_legs, write_answer

# The reals of a draft, which needs SLOTS to be 1.
INVERSE = 6  # after x
REMAINDER = INVERSE + 36
GAIN = REMAINDER + 36
DRAFT_SIZE = GAIN + 1


def draft_rows(model: table, values: table, start: int, stop: int, drafts: reals) -> None:
    """One draft for every LANES rows."""
    q = blank(PARTS)
    x = blank(PARTS)
    rods = blank(RODS_SIZE)
    errors = blank(PARTS)
    change = blank(PARTS)
    inverse = blank(6 * PARTS)
    remainder = blank(6 * PARTS)
    report = blank(layout.REPORT_SIZE)
    clear(report, layout.REPORT_SIZE)
    fix_anchors(model, rods)
    place = 0
    for row in range(start, stop, LANES):
        read_legs(model, values, row, q)
        set_rods(model, q, rods)
        guess_hexapod(model, q, x)
        for step in range(whole(model[layout.DRAFT_STEPS])):
            evaluate(rods, x, errors)
            if step == 0:
                refresh(model, rods, x, errors, inverse)
            multiply(inverse, errors, change)
            for i in range(PARTS):
                x[i] -= change[i]
        gain = appraise(model, rods, x, errors, inverse, remainder, report)
        drafts[place + GAIN] = gain - model[layout.DRAFT_ROUNDING]
        copy(x, 0, drafts, place, PARTS)
        copy(inverse, 0, drafts, place + INVERSE, 6 * PARTS)
        copy(remainder, 0, drafts, place + REMAINDER, 6 * PARTS)
        place += DRAFT_SIZE


def take(drafts: singles, half: int, start: int, target: reals, size: int) -> None:
    for k in range(size):
        target[k] = widen(drafts, half, start + k)


def complete_rows(
    model: table, values: table, start: int, stop: int, drafts: singles, answers: Answers
) -> None:
    """Solve the rows that were drafted, half a draft at a time."""
    q = blank(PARTS)
    x = blank(PARTS)
    rods = blank(RODS_SIZE)
    errors = blank(PARTS)
    inverse = blank(6 * PARTS)
    remainder = blank(6 * PARTS)
    pose = blank(PARTS)
    report = blank(layout.REPORT_SIZE)
    steps, budget = whole(model[layout.DRAFT_STEPS]), whole(model[layout.BUDGET])
    fix_anchors(model, rods)
    half = 0
    for row in range(start, stop, LANES):
        read_legs(model, values, row, q)
        set_rods(model, q, rods)
        take(drafts, half, 0, x, PARTS)
        clear(report, layout.REPORT_SIZE)
        report[layout.ITERATIONS] = splat(steps)
        report[layout.RESIDUAL] = evaluate(rods, x, errors)
        take(drafts, half, INVERSE, inverse, 6 * PARTS)
        take(drafts, half, REMAINDER, remainder, 6 * PARTS)
        gain = widen(drafts, half, GAIN)
        gain = arrive(model, rods, x, errors, gain, steps, budget, inverse, remainder, report)
        conclude(model, q, rods, x, gain, pose, report)
        write_answer(pose, report, answers, row)
        half += 1 + (half & 1) * (2 * DRAFT_SIZE - 2)
