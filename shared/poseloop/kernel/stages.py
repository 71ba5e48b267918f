"""The hybrid's geometry, through its stage coordinates: the six-vector x1 y1 z1 roll1 pitch1 yaw1.

The levelling stage rises by z1 and tilts by Ry(pitch1) * Rx(roll1). It carries the lift, and that the
planar stage, which shifts by x1 and y1 and turns by yaw1. Actuator values are one real each: four legs,
three slides and the lift.
"""

from . import layout
from .matrix import clear
from .num import PARTS, SLOTS, at, blank, divide, if_less, load, put, real, reals, splat, sqrt, table
from .rotations import make_pose, sines_and_cosines

# A stage's attitude: the levelling stage's rotation matrix, then the sine and cosine of yaw1.
YAW_SINE = 9
YAW_COSINE = 10
ATTITUDE_SIZE = 11

# Slopes: per leg, by z1, roll1, pitch1 and the levelling stage's own yaw; per slide, by x1, y1 and yaw1.
# An angle counts as the arc that it sweeps at a radius of SCALE.
SLIDE_SLOPES = 16
SLOPES_SIZE = 25

LEG_PARTS = (3 + SLOTS) // SLOTS  # reals in a vector of the four legs


def set_tilt(sin_roll: real, cos_roll: real, sin_pitch: real, cos_pitch: real, attitude: reals) -> None:
    attitude[0] = cos_pitch
    attitude[1] = sin_pitch * sin_roll
    attitude[2] = sin_pitch * cos_roll
    attitude[3] = splat(0.0)
    attitude[4] = cos_roll
    attitude[5] = -sin_roll
    attitude[6] = -sin_pitch
    attitude[7] = cos_pitch * sin_roll
    attitude[8] = cos_pitch * cos_roll


def set_attitude(sines: reals, cosines: reals, attitude: reals) -> None:
    set_tilt(at(sines, 0, 3), at(cosines, 0, 3), at(sines, 0, 4), at(cosines, 0, 4), attitude)
    attitude[YAW_SINE] = at(sines, 0, 5)
    attitude[YAW_COSINE] = at(cosines, 0, 5)


def find_attitude(stage: reals, attitude: reals) -> None:
    sines = blank(PARTS)
    cosines = blank(PARTS)
    sines_and_cosines(stage, 1.0, sines, cosines)
    set_attitude(sines, cosines, attitude)


def measure_legs(model: table, stage: reals, attitude: reals, lengths: reals, slopes: reals) -> None:
    """The four legs' lengths and slopes, one real each."""
    joint = blank(3)
    leg = blank(3)
    found = blank(5 * LEG_PARTS)
    for i in range(LEG_PARTS):
        for axis in range(3):
            joint[axis] = attitude[3 * axis + 1] * load(model, layout.PLATFORM + layout.ROW, i)
            joint[axis] += attitude[3 * axis] * load(model, layout.PLATFORM, i)
            joint[axis] += attitude[3 * axis + 2] * load(model, layout.PLATFORM + 2 * layout.ROW, i)
            leg[axis] = joint[axis] - load(model, layout.BASE + axis * layout.ROW, i)
        leg[2] += at(stage, 0, 2)
        squared = leg[0] * leg[0] + leg[1] * leg[1] + leg[2] * leg[2]
        length = sqrt(squared)
        per_length = length * divide(splat(1.0), squared)  # so the division does not wait for the root
        about_x = (joint[1] * leg[2] - joint[2] * leg[1]) * model[layout.PER_SCALE]
        about_y = (joint[2] * leg[0] - joint[0] * leg[2]) * model[layout.PER_SCALE]
        about_z = (joint[0] * leg[1] - joint[1] * leg[0]) * model[layout.PER_SCALE]
        found[i] = leg[2] * per_length
        found[LEG_PARTS + i] = (about_x * attitude[0] + about_z * attitude[6]) * per_length
        found[2 * LEG_PARTS + i] = about_y * per_length
        found[3 * LEG_PARTS + i] = about_z * per_length
        found[4 * LEG_PARTS + i] = length
    for k in range(4):
        lengths[k] = at(found, 4 * LEG_PARTS, k)
        for column in range(4):
            slopes[4 * k + column] = at(found, column * LEG_PARTS, k)


def slide_shift(model: table, stage: reals, attitude: reals, k: int, turned: reals) -> real:
    """Also gives the x and y of the slide's point, once turned by yaw1."""
    x, y = model[layout.PLATFORM + k], model[layout.PLATFORM + layout.ROW + k]
    turned[0] = attitude[YAW_COSINE] * x - attitude[YAW_SINE] * y
    turned[1] = attitude[YAW_SINE] * x + attitude[YAW_COSINE] * y
    moved = model[layout.ARM + k] * (at(stage, 0, 0) + turned[0] - x)
    moved += model[layout.ARM + layout.ROW + k] * (at(stage, 0, 1) + turned[1] - y)
    return moved


def extent_of(model: table, k: int, q: real) -> real:
    """A leg's length or a slide's shift, from its actuator's value."""
    return q * model[layout.GAIN + k] + model[layout.OFFSET + k]


def value_of(model: table, k: int, extent: real) -> real:
    return (extent - model[layout.OFFSET + k]) * model[layout.PER_GAIN + k]


def stage_extents(model: table, stage: reals, attitude: reals, extents: reals, slopes: reals) -> None:
    """The lengths of the four legs and the shifts of the three slides, and their slopes."""
    turned = blank(2)
    per_scale = model[layout.PER_SCALE]
    measure_legs(model, stage, attitude, extents, slopes)
    for k in range(4, 7):
        extents[k] = slide_shift(model, stage, attitude, k, turned)
        along_x, along_y = model[layout.ARM + k], model[layout.ARM + layout.ROW + k]
        row = SLIDE_SLOPES + 3 * (k - 4)
        slopes[row] = splat(along_x)
        slopes[row + 1] = splat(along_y)
        slopes[row + 2] = (along_y * turned[0] - along_x * turned[1]) * per_scale


def upright(model: table, slopes: reals) -> real:
    """Above 0 if the levelling stage is on home's side of its base. Its mirror image has the same legs."""
    return (slopes[0] + slopes[4] + slopes[8] + slopes[12]) * model[layout.BRANCH]


def stage_pose(model: table, stage: reals, attitude: reals, lift: real, pose: reals) -> None:
    position = blank(3)
    matrix = blank(9)
    height = lift * model[layout.GAIN + 7] + model[layout.STACK_HEIGHT]
    for axis in range(3):
        across, along, up = attitude[3 * axis], attitude[3 * axis + 1], attitude[3 * axis + 2]
        position[axis] = across * at(stage, 0, 0) + along * at(stage, 0, 1) + up * height
        matrix[3 * axis] = across * attitude[YAW_COSINE] + along * attitude[YAW_SINE]
        matrix[3 * axis + 1] = along * attitude[YAW_COSINE] - across * attitude[YAW_SINE]
        matrix[3 * axis + 2] = up
    position[2] += at(stage, 0, 2)
    make_pose(model, position, matrix, pose)


def find_stage(model: table, pose: reals, matrix: reals, lift: real, stage: reals, attitude: reals) -> None:
    """The attitude, and the stage's x1, y1 and z1, from a pose with its rotation matrix."""
    # Only the levelling stage tilts the module's z axis, and only yaw1 turns about it.
    cos_roll = sqrt(1.0 - matrix[5] * matrix[5])
    per_cos = divide(splat(1.0), cos_roll)
    set_tilt(-matrix[5], cos_roll, matrix[2] * per_cos, matrix[8] * per_cos, attitude)
    attitude[YAW_SINE] = matrix[3] * per_cos
    attitude[YAW_COSINE] = matrix[4] * per_cos
    x, y = at(pose, 0, 0), at(pose, 0, 1)
    height = lift * model[layout.GAIN + 7] + model[layout.STACK_HEIGHT]
    above = divide(height - matrix[2] * x - matrix[5] * y, matrix[8])
    put(stage, 0, 0, attitude[0] * x + attitude[6] * above)
    put(stage, 0, 1, attitude[1] * x + attitude[4] * y + attitude[7] * above)
    put(stage, 0, 2, at(pose, 0, 2) - above)


def invert_hybrid(model: table, pose: reals, matrix: reals, lift: real, q: reals) -> None:
    """From a pose with its rotation matrix, and a lift height, to all eight actuator values, in closed form.

    The legs are NaN if the levelling stage would have to pass through its base.
    """
    stage = blank(PARTS)
    attitude = blank(ATTITUDE_SIZE)
    slopes = blank(SLIDE_SLOPES)
    turned = blank(2)
    clear(stage, PARTS)
    find_stage(model, pose, matrix, lift, stage, attitude)
    measure_legs(model, stage, attitude, q, slopes)
    side = upright(model, slopes)
    for k in range(4):
        q[k] = if_less(splat(0.0), side, value_of(model, k, q[k]), splat(model[layout.NAN]))
    for k in range(4, 7):
        q[k] = value_of(model, k, slide_shift(model, stage, attitude, k, turned))
    q[7] = lift
