"""The state machine's rules, as tables: the phases, what each allows and watches, and what latches.

A phase is the supervisor's exact state. The `state` register shows several phases as one number.
"""

from enum import StrEnum, auto
from typing import NamedTuple

from poseloop_edge.motion.codes import NAMING, Cause, Code, State


class Phase(StrEnum):
    """What the supervisor is doing. It rests in the first six, and runs a task in each of the others."""

    READ_ONLY = auto()  # may never write
    DISABLED = auto()  # writes nothing until an enable
    READY = auto()  # holds, with a good pose
    RECOVERY = auto()  # holds, without one
    FAULT = auto()  # stopped until a reset
    ENDED = auto()  # stopped until a restart

    ENABLING = auto()
    DISABLING = auto()
    RESETTING = auto()
    ZEROING = auto()

    MOVING = auto()  # a move or jog from READY: checks its path, follows it, and settles
    STREAMING = auto()
    PLAYING = auto()  # a timed trajectory: checks it, goes to its start, follows it, and settles
    RECOVERING = auto()  # a slow move or jog from RECOVERY
    HOMING = auto()

    STOPPING = auto()  # after MOVING, STREAMING or PLAYING
    RECOVERY_STOPPING = auto()  # after RECOVERING or HOMING
    FAULT_STOPPING = auto()
    ENDING = auto()


class Rule(NamedTuple):
    """The drives themselves are watched in every phase, for as long as they are enabled."""

    shown: State  # in the `state` register
    leads_to: set[Phase]  # besides those that a fault or an exit leads to
    needs_pose: bool = False  # losing the pose is a fault
    in_motion: bool = False  # a stop ends it, and losing the heartbeat is a fault
    hold_to_run: bool = False


_P = Phase
_HOLDING = {_P.READY, _P.RECOVERY}
_HOUSEKEEPING = {_P.DISABLING, _P.ZEROING}
_EXITING = {_P.ENDING, _P.ENDED}

RULES = {
    _P.READ_ONLY: Rule(State.READ_ONLY, {_P.ZEROING}),
    _P.DISABLED: Rule(State.DISABLED, {_P.ENABLING, _P.RESETTING, *_HOUSEKEEPING}),
    _P.READY: Rule(
        State.READY,
        {_P.ENABLING, _P.MOVING, _P.STREAMING, _P.PLAYING, _P.HOMING, *_HOUSEKEEPING},
        needs_pose=True,
    ),
    _P.RECOVERY: Rule(State.RECOVERY, {_P.READY, _P.ENABLING, _P.RECOVERING, _P.HOMING, *_HOUSEKEEPING}),
    _P.FAULT: Rule(State.FAULT, {_P.RESETTING, *_HOUSEKEEPING}),
    _P.ENDED: Rule(State.FAULT, set()),
    _P.ENABLING: Rule(State.ENABLING, _HOLDING),
    _P.DISABLING: Rule(State.ENABLING, {_P.DISABLED, _P.FAULT, *_HOLDING}),
    _P.RESETTING: Rule(State.ENABLING, {_P.ENABLING, _P.DISABLED, _P.FAULT}),
    _P.ZEROING: Rule(State.ENABLING, {_P.READ_ONLY, _P.DISABLED, _P.FAULT, *_HOLDING}),
    _P.MOVING: Rule(State.MOVING, {_P.READY, _P.STOPPING}, needs_pose=True, in_motion=True),
    _P.STREAMING: Rule(State.STREAMING, {_P.READY, _P.STOPPING}, needs_pose=True, in_motion=True),
    _P.PLAYING: Rule(State.STREAMING, {_P.READY, _P.STOPPING}, needs_pose=True, in_motion=True),
    _P.RECOVERING: Rule(State.MOVING, {_P.RECOVERY_STOPPING, *_HOLDING}, in_motion=True, hold_to_run=True),
    _P.HOMING: Rule(State.HOMING, {_P.RECOVERY_STOPPING, *_HOLDING}, in_motion=True, hold_to_run=True),
    _P.STOPPING: Rule(State.STOPPING, {_P.READY}, needs_pose=True),
    _P.RECOVERY_STOPPING: Rule(State.STOPPING, _HOLDING),
    _P.FAULT_STOPPING: Rule(State.STOPPING, {_P.FAULT, _P.RESETTING}),
    _P.ENDING: Rule(State.STOPPING, {_P.ENDED}),
}

# A fault or an exit may come at any time, but nothing leads back from an exit.
TRANSITIONS = {
    phase: rule.leads_to | (set() if phase in _EXITING else {_P.FAULT_STOPPING, *_EXITING})
    for phase, rule in RULES.items()
}

# With `blend`, one of these is also taken while another is MOVING.
STRAIGHT_MOVES = Code.MOVE, Code.MOVE_BY, Code.MOVE_BY_TOOL, Code.MOVE_TO

_MOVES = *STRAIGHT_MOVES, Code.JOG, Code.HOME, Code.REALIGN
_SETTINGS = Code.ZERO, Code.SET_PIVOT, Code.SET_WORK, Code.SET_TOOL, Code.USE_FRAMES, *NAMING
_STREAMS = Code.STREAM, Code.PLAY, Code.TRACK
_QUESTIONS = Code.REACH, Code.REACH_TABLE, Code.TRAVEL, Code.CHECK_TABLE

# These also need the heartbeat, and the stop register clear.
MOTIONS = frozenset({*_MOVES, *_STREAMS})

_COLUMNS = [Code.ENABLE], [Code.DISABLE], [Code.STOP], [Code.RESET], _MOVES, _STREAMS, _SETTINGS
_YES, _BUSY, _OFF, _FAULT = None, Cause.BUSY, Cause.NOT_ENABLED, Cause.FAULT_LATCHED
_RO, _POSE = Cause.READ_ONLY, Cause.CANNOT_STREAM

# An enable or a reset with nothing to do is done at once. A reset that has is BUSY while another command runs.
# fmt: off
_ALLOWED = {
    #                       enable  disable stop    reset   moves   stream  settings
    _P.READ_ONLY:          (_RO,    _RO,    _RO,    _RO,    _RO,    _RO,    _YES),
    _P.DISABLED:           (_YES,   _YES,   _YES,   _YES,   _OFF,   _OFF,   _YES),
    _P.READY:              (_YES,   _YES,   _YES,   _YES,   _YES,   _YES,   _YES),
    _P.RECOVERY:           (_YES,   _YES,   _YES,   _YES,   _YES,   _POSE,  _YES),
    _P.FAULT:              (_FAULT, _YES,   _YES,   _YES,   _FAULT, _FAULT, _YES),
    _P.ENDED:              (_FAULT, _FAULT, _YES,   _FAULT, _FAULT, _FAULT, _FAULT),
    _P.ENABLING:           (_BUSY,  _BUSY,  _YES,   _YES,   _BUSY,  _BUSY,  _BUSY),
    _P.DISABLING:          (_BUSY,  _BUSY,  _YES,   _YES,   _BUSY,  _BUSY,  _BUSY),
    _P.RESETTING:          (_BUSY,  _BUSY,  _YES,   _BUSY,  _BUSY,  _BUSY,  _BUSY),
    _P.ZEROING:            (_BUSY,  _BUSY,  _YES,   _YES,   _BUSY,  _BUSY,  _BUSY),
    _P.MOVING:             (_YES,   _BUSY,  _YES,   _YES,   _BUSY,  _BUSY,  _BUSY),
    _P.STREAMING:          (_YES,   _BUSY,  _YES,   _YES,   _BUSY,  _YES,   _BUSY),
    _P.PLAYING:            (_YES,   _BUSY,  _YES,   _YES,   _BUSY,  _BUSY,  _BUSY),
    _P.RECOVERING:         (_YES,   _BUSY,  _YES,   _YES,   _BUSY,  _POSE,  _BUSY),
    _P.HOMING:             (_YES,   _BUSY,  _YES,   _YES,   _BUSY,  _POSE,  _BUSY),
    _P.STOPPING:           (_YES,   _BUSY,  _YES,   _YES,   _BUSY,  _BUSY,  _BUSY),
    _P.RECOVERY_STOPPING:  (_YES,   _BUSY,  _YES,   _YES,   _BUSY,  _POSE,  _BUSY),
    _P.FAULT_STOPPING:     (_FAULT, _BUSY,  _YES,   _YES,   _FAULT, _FAULT, _BUSY),
    _P.ENDING:             (_FAULT, _FAULT, _YES,   _FAULT, _FAULT, _FAULT, _FAULT),
}
# fmt: on

# For each phase and command, why it is refused, or None. Questions are answered in every phase.
REFUSALS: dict[Phase, dict[int, Cause | None]] = {
    phase: {
        code: cell
        for codes, cell in zip((*_COLUMNS, _QUESTIONS), (*row, _YES), strict=True)
        for code in codes
    }
    for phase, row in _ALLOWED.items()
}

# These latch until a restart.
FINAL = frozenset({Cause.SHUTDOWN, Cause.SERVICE_LOST, Cause.CONTROL_LOST})

# These only end their command. Any other cause, and so any new one, latches until a reset.
UNLATCHED = frozenset[Cause]().union(
    (Cause.NONE, Cause.UNKNOWN_COMMAND, Cause.BAD_PARAMETER, Cause.FRAME_PITCH, Cause.NOT_SAVED),
    (Cause.READ_ONLY, Cause.NOT_ENABLED, Cause.BUSY, Cause.FAULT_LATCHED),
    (Cause.TOO_LATE, Cause.FRAME_UNKNOWN, Cause.ZERO_MOVED),
    (Cause.STOP_HELD, Cause.NO_HEARTBEAT, Cause.HOLD_NEEDED, Cause.STREAM_STOPPED),
    (Cause.CANNOT_STREAM, Cause.CANNOT_HOME, Cause.CANNOT_DISABLE),
    (Cause.TRAVEL, Cause.STROKE, Cause.DEAD_CENTRE, Cause.ACTUATOR_SPEED),
    (Cause.BASE_SWIVEL, Cause.PLATFORM_SWIVEL, Cause.LEG_CLEARANCE),
    (Cause.JOG_TOO_LONG, Cause.PATH_UNPROVEN, Cause.LEGS_WOULD_BIND),
    (Cause.NO_TABLE, Cause.BAD_ROW, Cause.TABLE_TOO_FINE, Cause.BUFFER_EMPTY, Cause.DELAY_TOO_SHORT),
    (Cause.TABLE_SPEED, Cause.TABLE_ACCELERATION, Cause.TABLE_JERK),
    (Cause.LEFT_HALTED, Cause.NOT_COUPLED),
    (Cause.OFFSET_NOT_ALLOWED, Cause.OFFSET_TOO_LARGE, Cause.SIDE_UNKNOWN),
    (Cause.BAD_NAME, Cause.NAME_UNKNOWN, Cause.NAME_STALE, Cause.NAMES_FULL),
    (Cause.STOPPED, Cause.HOLD_RELEASED, Cause.SUPERSEDED),
    (Cause.NOT_FOLLOWED, Cause.CHANGED_UNSEEN, Cause.STATE_LOST, Cause.ASTRAY),
    (Cause.NO_POSE, Cause.NOT_HOMED, Cause.IMPLAUSIBLE, Cause.OUTSIDE_WORKSPACE),
)
