"""The numbers that a PLC sees: commands, states, progress and causes. Declared once, here."""

from enum import IntEnum
from typing import Self

from poseloop.parts import AXES

# A cause's subject is 0 for none, 1..m for an actuator, or FIRST_AXIS + 0..5 for x..yaw.
FIRST_AXIS = 101

_REPORT_IT = "This is a fault in poseloop: keep the recording and report it, then reset."


class _Described(IntEnum):
    """A number with its line in the manual."""

    meaning: str
    remedy: str

    def __new__(cls, value: int, meaning: str = "", remedy: str = "") -> Self:
        member = int.__new__(cls, value)
        member._value_, member.meaning, member.remedy = value, meaning, remedy
        return member


class Code(_Described):
    """What a command asks for. A pose is in the work frame; speed is a fraction of the limits, 0 for all."""

    ENABLE = 1, "Switch torque on and hold the measured position."
    DISABLE = 2, "Switch torque off. Only at standstill."
    STOP = 3, "Stop, and hold with torque on."
    RESET = 4, "Clear a latched fault, and any drive's own fault."
    MOVE = 10, "Move to the pose in values 1-6."
    MOVE_BY = 11, "Move by values 1-6, along and about the work frame's axes."
    MOVE_BY_TOOL = 12, "Move by values 1-6, along and about the tool frame's axes."
    STREAM = 13, "Follow the pose in values 1-6. Send each new target under a new sequence number."
    MOVE_TO = 14, "Move to the pose that was saved under `name`."
    JOG = 20, "Move one actuator by value 1. Needs no pose."
    HOME = (
        21,
        "Have one actuator's drive find its reference, with any coupled to it; 0 means all. Needs hold-to-run.",
    )
    ZERO = 22, "Declare that one actuator is now at value 1."
    REALIGN = (
        23,
        "Bring the hybrid's legs into agreement, by moving one; actuator 0 picks it. Needs hold-to-run.",
    )
    SET_PIVOT = 30, "Turn about the point in values 1-3, given in the tool frame."
    SET_WORK = 31, "Put the work frame at the pose in values 1-6, given in the base frame."
    SET_TOOL = 32, "Put the tool frame at the pose in values 1-6, given in the platform frame."
    USE_FRAMES = 33, "Set the pivot and both frames to those that were saved under `name`."
    FORGET_FRAMES = 34, "Forget the frames that were saved under `name`."
    FORGET_POSE = 35, "Forget the pose that was saved under `name`."
    SAVE_FRAMES = 36, "Save the pivot and both frames under `name`."
    SAVE_POSE = 37, "Save the place that values 1-6 now mean under `name`."
    SAVE_HERE = 38, "Save the commanded pose under `name`, or the measured one if there is none."
    REACH_TABLE = 39, "Ask whether a move to each of the table's rows in turn would be accepted."
    REACH = 40, "Ask whether a move to values 1-6 would be accepted. The answer is the actuator values."
    TRAVEL = 41, "Ask how far each axis can still move. The answer is 12 distances: x-, x+ ... yaw-, yaw+."
    CHECK_TABLE = (
        50,
        "Check the table in the buffer, and move nothing. Value 1 is its scale, 2 its bandwidth.",
    )
    PLAY = 51, "Check and play that table. The answer is each axis's rms error, then each one's largest."
    TRACK = 52, "Follow the table's rows as they come, value 3 seconds after their time stamps."


# The command that sets each, under its name in the registers.
FRAMES = {"pivot": Code.SET_PIVOT, "work": Code.SET_WORK, "tool": Code.SET_TOOL}

# These change the saved names.
NAMING = Code.SAVE_POSE, Code.SAVE_HERE, Code.SAVE_FRAMES, Code.FORGET_POSE, Code.FORGET_FRAMES


def needs_frames(code: int) -> bool:
    """Whether a command deals in work poses. Those from JOG to FORGET_POSE take none."""
    return code >= Code.MOVE and not Code.JOG <= code <= Code.FORGET_POSE and code in _CODES


_CODES = frozenset(Code)


class Progress(_Described):
    """How far a command has got."""

    NONE = 0, "No command yet."
    ACCEPTED = 1, "Taken; its path is being checked, and nothing has moved."
    BUSY = 2, "Being carried out."
    DONE = 3, "Finished. After a move, the platform is in position."
    ABORTED = 4, "Ended early by a stop; the cause says which."
    ERROR = 5, "Refused, or ended by a fault; the cause says why."


class State(_Described):
    """What the runtime is doing with the drives."""

    READ_ONLY = 0, "The site or a drive's profile allows no writes."
    DISABLED = 1, "Not enabled, so nothing can be moved."
    ENABLING = 2, "Carrying out an enable, disable, reset or zero."
    READY = 3, "Holding position, ready for any command."
    MOVING = 4, "Carrying out a move or a jog."
    STREAMING = 5, "Following streamed targets, or a timed trajectory."
    HOMING = 6, "A drive is finding its reference."
    STOPPING = 7, "Slowing to a stop."
    RECOVERY = 8, "Holding position with no good pose. Only slow, hold-to-run motion is allowed."
    FAULT = 9, "Stopped by a latched fault, until a reset."


class Cause(_Described):
    """Why a command was refused, a motion ended, or the runtime is in recovery or at fault."""

    NONE = 0, "Nothing is wrong."

    UNKNOWN_COMMAND = 1, "The command code is unknown.", "Use a code from the command table."
    BAD_PARAMETER = (
        2,
        "A parameter is not a finite number in its range.",
        "Count actuators from 1, and give speed as a fraction from 0 to 1.",
    )
    READ_ONLY = (
        3,
        "The runtime is read-only.",
        "Set motion = true in the site file, and use drive profiles that have a holding stop.",
    )
    NOT_ENABLED = 4, "The drives are not enabled.", "Enable them first."
    BUSY = 5, "An earlier command is still being carried out.", "Wait for it, or stop it."
    FAULT_LATCHED = 6, "A fault is latched.", "Remove its cause, then reset."
    STOP_HELD = (
        7,
        "A client holds stop.",
        "Have it lift the stop, or if it has gone, use `poseloop stop --release`.",
    )
    NO_HEARTBEAT = 8, "The commander's heartbeat is not changing.", "Change it at least every heartbeat_ms."
    NO_POSE = 9, "There is no pose to start from.", "Home, zero or jog the actuators until there is one."
    HOLD_NEEDED = 10, "Homing and recovery motion are hold-to-run.", "Keep the hold register set."
    CANNOT_STREAM = 11, "Streaming needs a good pose, and drives that take targets in motion.", "Use moves."
    STREAM_STOPPED = 12, "The stream was stopped.", "Send no target for stream_timeout_ms, or reset."
    FRAME_PITCH = (
        13,
        "These frames take the pose's pitch too near 90 degrees, where roll and yaw merge.",
        "Turn the other frame too, in smaller steps.",
    )
    CANNOT_HOME = 14, "The drive's profile has no homing.", "Jog to a known place and set the zero."
    CANNOT_DISABLE = 15, "The drive's profile has no way to remove torque.", "Use its enable input."
    TOO_LATE = 16, "The command waited too long, and was not run.", "Send it again if it is still wanted."
    FRAME_UNKNOWN = (
        17,
        "A saved frame was set for another geometry, or could not be read.",
        "Set each one that reads NaN; the log has the old values.",
    )
    ZERO_MOVED = 18, "The actuator's reading changed before its zero was set.", "Measure it again, at rest."

    TRAVEL = 20, "The path leaves the travel.", "Choose a nearer target."
    STROKE = 21, "The path leaves the stroke.", "Choose a nearer target."
    DEAD_CENTRE = 22, "The path comes too near a dead centre.", "Choose a nearer target."
    ACTUATOR_SPEED = 23, "The stream asks more than an actuator's limits allow.", "Send a slower motion."
    JOG_TOO_LONG = 24, "The jog is longer than recovery_jog.", "Jog in shorter steps."
    PATH_UNPROVEN = 25, "The path cannot be shown to stay in the workspace.", "Keep further from its edge."
    LEGS_WOULD_BIND = (
        26,
        "The hybrid's four legs would fight each other.",
        "Move, realign or home them together.",
    )
    BASE_SWIVEL = 27, "The path swivels a base joint past base_cone.", "Choose a nearer target."
    PLATFORM_SWIVEL = 28, "The path swivels a platform joint past platform_cone.", "Choose a nearer target."
    LEG_CLEARANCE = 29, "The path brings two legs nearer than leg_diameter.", "Choose a nearer target."

    STOPPED = 30, "A stop ended the motion."
    HOLD_RELEASED = 31, "Hold-to-run was released."
    SUPERSEDED = 32, "A newer command took its place."

    NOT_HOMED = 40, "A drive is not homed.", "Home it, or set its zero."
    IMPLAUSIBLE = 41, "A reading jumped, and is not trusted.", "Home the actuator, or set its zero."
    OUTSIDE_WORKSPACE = (
        42,
        "The readings give no pose in the workspace.",
        "Check each actuator's sign and zero, then move or jog toward the workspace.",
    )
    NOT_FOLLOWED = (
        43,
        "An actuator is jammed or its count is frozen, so it may be anywhere.",
        "Free it, and jog it to show that it follows; or home it, or set its zero.",
    )
    CHANGED_UNSEEN = (
        44,
        "A drive came back with another count, serial number or place in the site file.",
        "Check which leg it moves, then home it or set its zero.",
    )
    STATE_LOST = (
        45,
        "What was known of a count may not have been saved.",
        "Make the state folder writable, with room to spare, then home the actuator or set its zero.",
    )
    ASTRAY = (
        46,
        "The platform left the workspace, and could not be followed there.",
        "Jog it back and check that by eye, then home an actuator or set its zero.",
    )

    DRIVE_LOST = 50, "A drive stopped answering.", "Check its cable and power, then reset."
    DRIVE_FAULT = 51, "A drive reports a fault.", "Read its alarm code, then reset."
    DRIVE_DISABLED = 52, "A drive lost torque by itself.", "Check the emergency stop, reset, then enable."
    FOLLOWING_ERROR = 53, "An actuator fell behind its set-point.", "Look for a jam or overload, then reset."
    BAD_POSE = 54, "The pose stopped being good.", "Read the pose status, then reset."
    REFERENCE_LOST = 55, "An actuator lost its reference.", "Reset, then home it or set its zero."
    HEARTBEAT_LOST = 56, "The commander's heartbeat went silent during motion.", "Check its link, then reset."
    STREAM_TIMEOUT = 57, "Streamed targets stopped coming during motion.", "Check the sender, then reset."
    NOT_SETTLED = 58, "An actuator did not settle in position.", "Tune the drive or widen in_position."
    DRIVE_TIMEOUT = 59, "A drive did not do as asked in time.", "Check its state and profile, then reset."
    SERVICE_LOST = 60, "The service process died.", "Restart the runtime."
    SHUTDOWN = 61, "The runtime was told to exit.", "Start it again."
    PLANNER_FAILED = 62, "No trajectory could be computed.", "Check the [limits] table, then reset."
    LOOP_STALLED = 63, "The control loop paused for too long.", "Give it real-time priority, then reset."
    CONTROL_LOST = 64, "The control process died.", "Restart the runtime."
    NOT_SAVED = (
        65,
        "A zero, a frame or a name is in use, but was not saved.",
        "Make the state folder writable, and set it again.",
    )

    OUTPUT_NOT_FINITE = 70, "A set-point was not a number, and was withheld.", _REPORT_IT
    OUTPUT_STROKE = 71, "A set-point was beyond the stroke, and was withheld.", _REPORT_IT
    OUTPUT_STEP = 72, "A set-point was too long a step from the last, and was withheld.", _REPORT_IT
    OUTPUT_NOT_ARMED = 73, "A drive that was not armed was to be moved. Nothing was sent.", _REPORT_IT
    OUTPUT_RATE = (
        74,
        "A point-to-point move's speed or acceleration was beyond the limits, and it was withheld.",
        "Check that the drive can go as slowly as [limits] says, then reset.",
    )
    OUTPUT_ACCELERATION = 80, "A set-point changed speed too sharply, and was withheld.", _REPORT_IT
    LEGS_FIGHT = (
        81,
        "The hybrid's legs disagree, or one did not keep up with the others.",
        "Free that leg, reset, then realign; or home, if they have no reference.",
    )
    LEFT_HALTED = (
        82,
        "A drive is left halted or without torque, since its reading stood still while it was told to move.",
        "Free it, or restore its position register: it follows again once its reading changes. "
        "Or measure it, and if it is where it reads, `poseloop zero` it to that reading.",
    )
    NOT_COUPLED = 83, "There is nothing to realign.", "Name one of a hybrid's four legs, or give 0."

    NO_TABLE = 110, "The buffer does not hold a table from its first row.", "Send it again."
    BAD_ROW = (
        111,
        "A row is not all finite numbers, or its time does not follow the last.",
        "Times must increase, by an hour at most, and by 0.2 ms / bandwidth at least.",
    )
    TABLE_SPEED = 112, "The table needs over 90% of a speed limit."
    TABLE_ACCELERATION = 113, "The table needs over 90% of an acceleration limit."
    TABLE_JERK = 114, "The table needs over 90% of a jerk limit."
    TABLE_TOO_FINE = (
        115,
        "Smoothing would take too much away from the table.",
        "Raise the bandwidth, or give a step more time.",
    )
    BUFFER_EMPTY = (
        116,
        "Rows did not come in time, so the platform stopped on its path.",
        "Send them sooner, or give live targets a longer delay.",
    )
    DELAY_TOO_SHORT = 117, "The first live targets did not come in time to start.", "Give a longer delay."

    BAD_NAME = 120, "The name is missing or malformed.", "Use up to 20 letters, digits, '_', '.' and '-'."
    NAME_UNKNOWN = 121, "Nothing of that kind is saved under the name.", "`poseloop saved` lists the names."
    NAME_STALE = (
        122,
        "It was saved for another geometry, and may now be another place.",
        "Check it, and save it again; `poseloop saved` has its values.",
    )
    NAMES_FULL = 123, "There is no room for another name.", "Forget one."

    OFFSET_NOT_ALLOWED = 130, "The site allows no pose offset.", "Give offset or turn_offset in [limits]."
    OFFSET_TOO_LARGE = 131, "The offset is more than the site allows.", "Send a smaller one."
    OFFSET_OUTSIDE = 132, "The offset took a set-point past a limit.", "Reset, and move further from it."
    SIDE_UNKNOWN = (
        133,
        "It is not known where in its backlash the actuator is.",
        "Jog it further than its backlash, and measure again.",
    )


class Demand(IntEnum):
    """What the supervisor wants of one drive. These are levels."""

    NONE = 0  # write nothing
    RUN = 1  # torque on, and follow the target
    HALT = 2  # the drive's holding stop
    HOME = 3
    RESET = 4  # clear the drive's fault, and leave torque as it is
    OFF = 5


def explain(cause: int, subject: int = 0, limit: float = 0.0) -> str:
    """A cause as a user reads it: its number, what it is about, the limit if it has one, and the remedy."""
    known = Cause(cause)
    details = [f"cause {known.value}"]
    if subject:
        details.append(
            f"axis {AXES[subject - FIRST_AXIS]}" if subject >= FIRST_AXIS else f"actuator {subject}"
        )
    if known in _HAVE_LIMITS or limit:
        details.append(f"limit {limit:.10g}")
    return f"{known.name} ({', '.join(details)}): {known.meaning} {known.remedy}".rstrip()


_HAVE_LIMITS = (Cause.TRAVEL, Cause.STROKE)
