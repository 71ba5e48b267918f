"""The runtime's registers, declared once. The server, the client, the manual and the tag list follow it."""

from poseloop.parts import AXES
from poseloop_edge.motion.names import NAME_WORDS
from poseloop_edge.plc.layout import Block, Field

MAP_VERSION = 1

# The input registers are also holding registers from here up, for FC 23 and for PLCs without FC 4.
MIRROR = 1000

# poseloop's own clients have a unit id to themselves, so that none is taken for a PLC on the same machine.
OWN_UNIT = 254
UNIT_IDS = (1, 0, 255, OWN_UNIT)

NOBODY, THIS_CLIENT, ANOTHER_CLIENT = range(3)

# A unit or a rotation order is published as its place here, counted from 1.
UNITS = ("mm", "m", "in")
ROTATIONS = ("Rz*Ry*Rx", "Rx*Ry*Rz")

TEST_INTEGER = 0x12345678
TEST_REAL = 1.5


def constants(unit: str, rotation: str, actuator_count: int) -> dict[str, float]:
    """The values of the fields that never change for one rig."""
    return {
        "map_version": MAP_VERSION,
        "length_unit": UNITS.index(unit) + 1,
        "rotation": ROTATIONS.index(rotation) + 1,
        "test_integer": TEST_INTEGER,
        "test_real": TEST_REAL,
        "actuator_count": actuator_count,
    }


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(str(number + 1) for number in range(count))


ACTUATORS = _numbered(8)

# Inputs

POSE = Block(
    0,
    Field("map_version", "UINT", "1. It changes only if a register moves or changes meaning."),
    Field("status", "UINT", "Pose status. Only 1 is a good pose."),
    Field("cycle", "UDINT", "Counts control cycles, and wraps."),
    Field("pose", "LREAL", "The platform in the base frame. NaN if there is none.", AXES),
    Field("pose_real", "REAL", "The same in single precision.", AXES),
    Field("length_unit", "UINT", "1 mm, 2 m, 3 inch. Angles are in degrees."),
    Field("rotation", "UINT", "1 Rz*Ry*Rx, 2 Rx*Ry*Rz."),
    Field("test_integer", "UDINT", "0x12345678, to check the word order."),
    Field("test_real", "REAL", "1.5, to check the word order."),
    Field("age_ms", "REAL", "Time since the drives were asked."),
    Field("residual", "REAL", "How far the worst leg is from fitting the pose."),
    Field("error_bound", "REAL", "Bound on the distance to the exact solution."),
    Field("tolerance", "REAL", "The largest residual of a good pose."),
    Field("bundle_id", "UDINT", "The first 8 hex digits of the live bundle's checksum."),
    Field("disagreement", "REAL", "Hybrid: how much the four legs disagree."),
    Field("stage_yaw", "REAL", "Hybrid: the stage yaw that this would mean."),
    Field("iterations", "UINT", "Solver steps in this cycle."),
    Field("actuator_count", "UINT", "6 for a hexapod, 8 for a hybrid."),
    Field("actuators", "LREAL", "Measured actuator values.", ACTUATORS),
)

STATE = Block(
    POSE.end,
    Field("boot_id", "UDINT", "Changes each time the runtime starts. Never 0."),
    Field("state", "UINT", "See States."),
    Field("sequence", "UINT", "The sequence number of the last command block."),
    Field("progress", "UINT", "Of that command. See Progress."),
    Field("cause", "UINT", "Why it was refused or ended early. See Causes."),
    Field("subject", "UINT", "What the cause is about: 1-8 an actuator, 101-106 an axis, 0 nothing."),
    Field("fault", "UINT", "The latched cause of a stop, or 0."),
    Field("fault_subject", "UINT", "What the fault is about."),
    Field("notice", "UINT", "A cause that is no fault: why recovery, or what holds a stream back."),
    Field("notice_subject", "UINT", "What the notice is about."),
    Field("in_position", "UINT", "1 once the platform has settled at the target of motion_sequence."),
    Field("motion_sequence", "UINT", "The sequence number of the last motion."),
    Field("at_rest", "UINT", "1 while no motion is demanded."),
    Field("limit", "REAL", "The limit that the command's cause refers to."),
    Field("stop_held", "UINT", "1 while any client holds stop."),
    Field("commander", "UINT", "Who commands: 0 nobody, 1 this client, 2 another."),
    Field("missed_periods", "UDINT", "Periods in which no cycle started, since the start."),
    Field("missed_reads", "UDINT", "Cycles that lacked a good reply from some drive."),
    Field("cycle_us", "REAL", "How long this cycle took, with the wait for the drives."),
    Field("cycle_max_us", "REAL", "The longest cycle since the start."),
    Field("period_ms", "REAL", "The control period."),
    Field("culprit", "UINT", "The actuator behind a bad pose status, or 0."),
    Field("recordings", "UINT", "Counts recordings saved, after a fault or on request."),
    Field("recordings_failed", "UINT", "Counts recordings that could not be saved."),
)

REFUSAL = Block(
    STATE.end,
    Field("refusals", "UINT", "Counts the periods in which a command ended in ERROR, and wraps."),
    Field("refused_sequence", "UINT", "The first such command in the last such period."),
    Field("refused_cause", "UINT", "Its cause."),
    Field("refused_limit", "REAL", "Its limit."),
    Field("refused_subject", "UINT", "Its subject."),
    Field("record_answers", "UINT", "Counts requests for a recording that have been dealt with."),
    Field("recording", "UINT", "1 while a recording of record_seconds is under way."),
)

DETAIL = Block(
    200,
    Field("work_status", "UINT", "Pose status, for work_pose. 0 while a frame is not known."),
    Field("answer_sequence", "UINT", "The sequence number of the command that `answer` belongs to."),
    Field("work_cycle", "UDINT", "The cycle of this block."),
    Field("work_pose", "LREAL", "The tool in the work frame, as moves are given.", AXES),
    Field("answer", "LREAL", "REACH: actuator values. TRAVEL: room in x-, x+, y- ... yaw+.", _numbered(12)),
    Field("targets", "LREAL", "Set-points. NaN for a drive that is following none.", ACTUATORS),
    Field("drive_status", "UINT", "Each drive's share of the pose status.", ACTUATORS),
    Field(
        "drive_flags", "UINT", "Bit 0 enabled, 1 fault, 2 homed, 3 moving, 4 armed, 5 in doubt.", ACTUATORS
    ),
)

STROKES = Block(
    332,
    Field("stroke_low", "LREAL", "Each actuator's lowest value.", ACTUATORS),
    Field("stroke_high", "LREAL", "Each actuator's highest value.", ACTUATORS),
)

SETUP = Block(
    400,
    Field("pivot", "LREAL", "The point that tilts turn about. NaN, as a frame is, if not known.", AXES[:3]),
    Field("work", "LREAL", "The work frame, in the base frame.", AXES),
    Field("tool", "LREAL", "The tool frame, in the platform frame.", AXES),
    Field("zeros", "LREAL", "Each actuator's value at count 0.", ACTUATORS),
)

BUNDLE = Block(
    SETUP.end,
    Field(
        "proved", "UINT", "1 if the live bundle's workspace is proved to have no twins. 0 if only searched."
    ),
)

MOTION = Block(
    500,
    Field("time_s", "LREAL", "When the drives were asked, in seconds on the runtime's monotonic clock."),
    Field("measured_pose", "LREAL", "As work_pose.", AXES),
    Field("commanded_pose", "LREAL", "The work pose asked for now. NaN unless every drive follows.", AXES),
    Field("velocity", "REAL", "Of measured_pose, a second: the mean over the last 20 ms.", AXES),
    Field("actuator_velocity", "REAL", "The same for each actuator.", ACTUATORS),
    Field("measured_status", "UINT", "As work_status."),
    Field("stops", "UINT", "Counts stops, and wraps. A sequence of moves must end when it changes."),
)

TABLE = Block(
    600,
    Field("rows_received", "UDINT", "How many of the table's rows the runtime has taken."),
    Field("rows_room", "UDINT", "How many more it can take now."),
    Field("refused_row", "UDINT", "The row that the command's cause is about, counted from 0."),
    Field("passing_scale", "REAL", "The share of its scale at which the table passes, or NaN if not known."),
    Field("passing_speed", "REAL", "The speed at which it then passes, or NaN."),
    Field("smoothed_length", "REAL", "The most that smoothing moved the path in x, y or z."),
    Field("smoothed_angle", "REAL", "The same in roll, pitch or yaw."),
    Field("lead_ms", "REAL", "After a run, the longest lag of any drive, by which it is led."),
)

SAMPLES = ("1", "2")
TRACE = Block(
    TABLE.end,
    *(
        field
        for n in SAMPLES
        for field in (
            Field(f"time_us_{n}", "UDINT", "When the drives were read, on the runtime's clock. It wraps."),
            Field(f"table_time_{n}", "LREAL", "The table's time at that moment. NaN if there is no sample."),
            Field(f"requested_{n}", "LREAL", "The work pose that was due.", AXES),
            Field(f"error_{n}", "REAL", "The measured pose less that. NaN if it was not good.", AXES),
        )
    ),
)

_NAME = _numbered(NAME_WORDS)

SAVED = Block(
    700,
    Field("names", "UINT", "How many poses and frames are saved."),
    Field("name_number", "UINT", "Which of them this block shows: this connection's show_name."),
    Field("name_kind", "UINT", "1 a pose, 2 frames, 0 nothing."),
    Field("name_stale", "UINT", "1 if it was saved for another geometry, and so is refused."),
    Field("name", "UINT", "As in the extended command block.", _NAME),
    Field("named_pose", "LREAL", "A pose: the platform in the base frame.", AXES),
    Field("named_pivot", "LREAL", "Frames: the pivot.", AXES[:3]),
    Field("named_work", "LREAL", "Frames: the work frame.", AXES),
    Field("named_tool", "LREAL", "Frames: the tool frame.", AXES),
)

OFFSET_STATE = Block(
    900,
    Field("offset_sequence", "UINT", "The last offset_request."),
    Field("offset_progress", "UINT", "Of that change. See Progress."),
    Field("offset_cause", "UINT", "Why it was refused or ended early. See Causes."),
    Field("offset_subject", "UINT", "What the cause is about."),
    Field("offset_limit", "REAL", "The limit that the cause refers to."),
    Field(
        "offset",
        "REAL",
        "The pose offset that is applied now. `pose` has it, and `work_pose` does not.",
        AXES,
    ),
    Field("side_unknown", "UINT", "Bit 0 is actuator 1: it is not known where in its backlash it is."),
)

INPUTS = (POSE, STATE, REFUSAL, DETAIL, STROKES, SETUP, BUNDLE, MOTION, SAVED, TABLE, TRACE, OFFSET_STATE)

# Holding registers

CELLS = ("time", *AXES)


def _rows_block(start: int, number: str, rows: int) -> Block:
    return Block(
        start,
        Field("table", "UINT", "A change empties the buffer, and begins a new table."),
        Field("row_count", "UINT", f"How many of the {rows} rows below are used."),
        Field("first_row", "UDINT", "The place of the first of them in the table, counted from 0."),
        Field("ends", "UDINT", "1 if the table ends with them."),
        Field(
            "rows",
            number,
            "For each row, its time in seconds and a work pose.",
            [f"{row + 1}_{cell}" for row in range(rows) for cell in CELLS],
        ),
    )


ROWS_PER_WRITE = 4
ROWS = _rows_block(200, "LREAL", ROWS_PER_WRITE)
ROWS_REAL = _rows_block(320, "REAL", 5)


def _options() -> tuple[Field, ...]:
    return (
        Field("axes", "UINT", "For MOVE and REACH: bit 0 x to bit 5 yaw. The others stay. 0 means all."),
        Field(
            "linear_speed", "REAL", "The pivot's highest speed in a move, in lengths a second. 0 is no limit."
        ),
        Field("turn_speed", "REAL", "The same for the three angles together, in degrees a second."),
        Field(
            "name", "UINT", "Up to 20 characters, two to a register, high byte first, and then zeros.", _NAME
        ),
        Field("blend", "UINT", "1 lets a move take over from one that is under way."),
    )


def _command_block(start: int, number: str, *options: Field) -> Block:
    return Block(
        start,
        Field("record", "UINT", "A change to anything but 0 saves the last 30 s of cycles."),
        Field("stop", "UINT", "Anything but 0 stops, and refuses motion for as long as it stays."),
        Field("heartbeat", "UINT", "Change it at least every heartbeat_ms."),
        Field("hold", "UINT", "Hold-to-run, for homing and recovery. 0 stops them."),
        Field("sequence", "UINT", "A change makes the command run, once."),
        Field("code", "UINT", "See Commands. 0 is no command."),
        Field("speed", "REAL", "A fraction of the speed limits, up to 1. 0 means 1."),
        Field("values", number, "See Commands. Unused ones are 0.", _numbered(6)),
        Field("actuator", "UINT", "For JOG, HOME and ZERO, counted from 1."),
        *options,
    )


COMMAND = _command_block(0, "LREAL")
COMMAND_REAL = _command_block(100, "REAL")
EXTENDED = _command_block(400, "LREAL", *_options())
EXTENDED_REAL = _command_block(450, "REAL", *_options())
SHOW_NAME = Block(490, Field("show_name", "UINT", "Which saved pose or frames to show, counted from 1."))
RELEASE = Block(
    550,
    Field("release_stops", "UINT", "A change to anything but 0 lifts the stops of clients that have gone."),
)
RECORD_FOR = Block(
    396,
    Field("record_seconds", "REAL", "A change starts a recording of this length. 0 ends and saves it early."),
)
COMMANDS = (COMMAND, COMMAND_REAL, EXTENDED, EXTENDED_REAL)
OFFSET_CHANGE = Block(
    500,
    Field("offset_heartbeat", "UINT", "Change it at least every heartbeat_ms while the offset is changing."),
    Field("offset_request", "UINT", "A change makes the offset go to offset_values."),
    Field("offset_values", "REAL", "Added to every pose, in the base frame.", AXES),
)
HOLDINGS = (*COMMANDS, ROWS, ROWS_REAL, RECORD_FOR, SHOW_NAME, RELEASE, OFFSET_CHANGE)

# Places within any command block.
RECORD, STOP, HEARTBEAT, HOLD, SEQUENCE = (field.address for field in COMMAND.fields[:5])
