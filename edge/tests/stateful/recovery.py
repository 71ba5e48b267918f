"""Getting back to work as the messages advise, once the faults are gone. Not getting there is a violation."""

from contextlib import suppress

import numpy as np

from poseloop import PoseloopError
from poseloop_edge.motion.codes import Cause, Code, State
from stateful.oracle import Violation

_ATTEMPTS = 60


def recover(op):
    """Ends with a move that is done, to the right place."""
    op.finish_agenda()
    op.plant.sim.clear()
    op.start_runtime()
    op.note("RECOVER")
    for _ in range(_ATTEMPTS):
        try:
            if put_right(op, op.client.read_state(), thoroughly=True):
                continue
            op.note("prove it with a move")
            pose = op.target(0.02)
            op.client.move(pose)
            op.require_at(pose)
            op.troubled = False
            op.tally["recoveries"] += 1
            return
        except PoseloopError as error:
            op.note(f"  {error}")
            op.wait(0.1)
            with suppress(PoseloopError):
                _answer_refusal(op, error)
    raise Violation("no recovery", op.client.read_state().describe_state())


def zero(op, leg):
    coupled = op.rig.kind == "hybrid" and leg.number <= 4
    if op.running and op.plant.record["side_unknown"] >> leg.number - 1 & 1 and not coupled:
        op.note(f"jog {leg.number} across its backlash")
        inward = leg.motor.home - op.plant.record["q"][leg.number - 1]  # the stroke is judged by the reading
        op.client.jog(leg.number, np.copysign(0.1 * leg.mm, inward))
    op.note(f"zero {leg.number}")
    op.client.zero(leg.number, op.true_q(leg))


def put_right(op, reading, thoroughly=False):
    """Take one step, if any is left. To be thorough, reference each actuator whose error could not be seen."""
    client = op.client
    words = reading.status, reading.state, reading.fault, reading.notice
    op.note(f"{' '.join(word.name for word in words)} {reading.notice_subject}")
    if reading.stop_held:
        client.release_stops()
    elif not reading.at_rest:
        client.command(Code.STOP)
    elif reading.fault or reading.notice == Cause.DRIVE_FAULT:
        client.reset()
    elif reading.state == State.DISABLED:
        client.enable()
    elif reading.notice == Cause.DRIVE_LOST or not np.isfinite(reading.actuators).all():
        op.wait(0.1)
    elif reading.state == State.RECOVERY and reading.notice not in _ABOUT_THE_POSE:
        _reference(op, op.legs[reading.notice_subject - 1], reading.notice)
    elif thoroughly and (leg := next((leg for leg in op.legs if leg.unseen or leg.shifted), None)):
        if leg.unseen > leg.count:
            _reference(op, leg, Cause.NONE)
        else:
            op.blind_spots.referenced(leg)
    elif unknown := [name for name in op.frames if _frame_unknown(op, name)]:
        client.set_frame(unknown[0], values := np.zeros(3 if unknown[0] == "pivot" else 6))
        op.frames[unknown[0]] = values
    elif reading.state == State.RECOVERY:
        _come_back(op, reading.notice)
    else:
        return False
    return True


_ABOUT_THE_POSE = Cause.OUTSIDE_WORKSPACE, Cause.LEGS_FIGHT, Cause.NONE


def _frame_unknown(op, name):
    return op.frames[name] is None or np.isnan(getattr(op.client.read_setup(), name)).any()


def _reference(op, leg, notice):
    if notice.name in ("LEFT_HALTED", "NOT_FOLLOWED") and leg.motor.homed and op.dice.random() < 0.7:
        if op.rig.kind == "hybrid" and leg.number <= 4 and op.dice.random() < 0.7:
            op.note("realign")
            op.client.realign(leg.number)
        else:
            op.note("jog")
            op.client.jog(leg.number, np.copysign(0.3 * leg.mm, leg.motor.home - leg.motor.q))
    elif not leg.motor.homed or notice == Cause.NOT_HOMED or op.dice.random() < 0.2:
        _home(op, leg)
    else:
        zero(op, leg)


def _home(op, leg):
    op.note(f"home {leg and leg.number}")
    try:
        op.client.home(leg.number if leg else 0)
    except PoseloopError as error:
        if getattr(error, "cause", None) != Cause.CANNOT_HOME or not leg:
            raise
        if not leg.motor.homed:
            op.note("reference it with its maker's tool")
            leg.shift -= leg.motor.encoder_error
            leg.motor.homed, leg.motor.encoder_error = True, 0.0
            op.wait(0.1)
        zero(op, leg)


def _come_back(op, notice):
    way = op.dice.randrange(3)
    if notice == Cause.LEGS_FIGHT and way:
        op.note("realign")
        op.client.realign()
    elif way == 1:
        op.note("move home")
        op.client.move(op.rig.home, hold=True)
    elif way == 2:
        for leg in op.legs:
            reach = 0.04 * np.ptp(op.rig.strokes[leg.number - 1])
            op.client.jog(leg.number, np.clip(leg.motor.home - leg.motor.q, -reach, reach))
    else:
        _home(op, None)


def _answer_refusal(op, error):
    cause = getattr(error, "cause", None)
    if cause == Cause.NOT_SAVED:
        op.frames = dict.fromkeys(op.frames)
    elif cause == Cause.DRIVE_TIMEOUT and error.subject:  # jumps may have put its targets out of its range
        op.client.reset()
        _home(op, op.legs[error.subject - 1])
    elif cause == Cause.LEFT_HALTED:  # no register is frozen by now
        op.note(f"confirm {error.subject}")
        op.client.zero(error.subject, op.client.read().actuators[error.subject - 1])
