"""Where each constant sits in a model: the flat table that poseloop.loading builds and the kernel reads.

The table is rebuilt at every load, so its layout is free to change. A vector takes ROW entries, and a
point per leg takes three vectors: x, y and z.
"""

ROW = 8

# What kind of rig it is.
ACTUATORS = 0
CRANKS = 1  # how many
SLIDERS = 2
HANDEDNESS = 3  # 1 for Rz*Ry*Rx, -1 for Rx*Ry*Rz
STACK_HEIGHT = 4  # a hybrid's, with the lift's offset
YAW_GUIDED = 5  # 1 if a guide keeps a hybrid's levelling stage from turning
NAN = 6
NEAR_LEVEL = 7  # 1 if an angle below 22.5 degrees is within 180 of the middle of each turn's travel

# How to iterate. Lengths are in units of SCALE.
SCALE = 8
PER_SCALE = 9
TARGET = 10  # the residual to reach: the tolerance less ROUNDING
ROUNDING = 11  # the most by which rounding can falsify a residual
PIVOT_FLOOR = 12
BUDGET = 13
DOWNHILL_STEPS = 14
REUSE = 15  # bit k is set if step k keeps the Jacobian of the step before
HIDDEN = 16  # neurons in a layer
BLOCKS = 17

# What a pose must meet, and the constants of its error bound.
SENSITIVITY_LIMIT = 18
LIPSCHITZ = 19
ROD_NORM = YAW_LEVER = 20  # a hexapod's, or a hybrid's
LEVER = 21
BOUND_FLOOR = 22
MAX_DISAGREEMENT = 23

# A batch's draft in single precision: see draft.py.
DRAFT_STEPS = 24  # 0 for no draft
DRAFT_ROUNDING = 25  # the most that its rounding can add to a gain

# The rig as its file gives it. Actuators are in ORDER.
ORDER = 32
BASE = ORDER + ROW
PLATFORM = BASE + 3 * ROW
ARM = PLATFORM + 3 * ROW  # a crank at angle 0, or the direction of a rail or slide
QUARTER_ARM = ARM + 3 * ROW  # a crank at 90 degrees
OFFSET = QUARTER_ARM + 3 * ROW  # the geometry sees q * GAIN + OFFSET
GAIN = OFFSET + ROW  # the file's `scale`
PER_GAIN = GAIN + ROW
ROD = PER_GAIN + ROW  # 0 for a linear leg
CRANK = ROD + ROW  # 0 unless the leg is a crank
BRANCH = CRANK + ROW  # for a hybrid, one entry: 1 if its legs point up at home, else -1
STROKE_MIDDLE = BRANCH + ROW
TRAVEL_MIDDLE = STROKE_MIDDLE + ROW
RIG_END = TRAVEL_MIDDLE + ROW

# The workspace, with its margins.
STROKE_REACH = RIG_END
TRAVEL_REACH = STROKE_REACH + ROW
BRANCH_MARGIN = TRAVEL_REACH + ROW

# A hexapod in its working frame: see rods.py.
SPAN = BRANCH_MARGIN + ROW  # platform joint - base joint
SUM = SPAN + 3 * ROW  # platform joint + base joint
ORIGIN = SUM + 3 * ROW  # the platform frame's origin
HOME = ORIGIN + ROW
HOME_QUATERNION = HOME + ROW

# A hybrid has these seven vectors instead: how its tracker's unknowns follow each value, when it is level.
FOLLOW = SPAN

# What training found.
FACTORS = HOME_QUATERNION + ROW
SHRINK = FACTORS + ROW
MAX_AR = 4
MAX_MA = 2
AR = SHRINK + ROW
MA = AR + MAX_AR * ROW
INPUT_MIDDLE = MA + MAX_MA * ROW
INPUT_GAIN = INPUT_MIDDLE + ROW
WEIGHTS = INPUT_GAIN + ROW  # to the end of the table

FEATURES = 9
MAX_HIDDEN = 64
HYBRID_HIDDEN = 8
WARM_STEPS = 4  # of the budget, what a tracker may spend before it falls back to a cold solve
KEPT = 0.9  # the share of a bound on the singular values that must be left after carrying it elsewhere

# What a solve reports beside the pose, as indices into an array of reals.
STATUS = 0
ITERATIONS = 1
RESIDUAL = 2
ERROR_BOUND = 3
WORK = 4  # the four notes: two for the trainer, and two for a hybrid's user
SENSITIVITY = 5
DISAGREEMENT = 6
STAGE_YAW = 7
REPORT_SIZE = 8

STATE_VECTORS = 22  # six-vectors in a tracker's state
