"""What goes wrong. Each is a function of the Operator, and one that lasts ends itself with `op.later`."""

from contextlib import ExitStack

from poseloop_edge.sim.faults import REPLY_FAULTS

MISHAPS = {}

_SPANS_S = (0.01, 0.05, 0.2, 0.8, 3.0)


def mishap(weight):
    def register(function):
        MISHAPS[function] = weight
        return function

    return register


def _inject(op, leg, kind, **how):
    op.note(f"  actuator {leg.number}: {kind} {how or ''}")
    op.plant.sim.inject(leg.number - 1, kind, **how)


def _cut_off(op, leg, seconds):
    """A link that has failed takes a while to open again, and a shared one fails for all."""
    for each in [leg] if op.plant.sim.options.link == "tcp" else op.legs:
        each.cut_off_ns = max(
            each.cut_off_ns, op.plant.now_ns + 1e9 * (seconds + 0.3 + 10 * op.site.period_s)
        )


@mishap(20)
def spoil_replies(op):
    leg, count, periods = op.leg(), op.dice.choice((1, 1, 1, 2, 3)), op.dice.choice((0.3, 1, 1.2, 3))
    _inject(op, leg, op.dice.choice(REPLY_FAULTS), count=count, seconds=periods * op.site.period_s)
    _cut_off(op, leg, count * (1 + periods) * op.site.period_s)


@mishap(4)
def lose_a_link(op, leg=None):
    leg, seconds = leg or op.leg(), op.dice.choice(_SPANS_S)
    _inject(op, leg, op.dice.choice(("silent", "unplug", "disconnect")), seconds=seconds)
    _cut_off(op, leg, seconds)
    op.later(seconds, lambda: None)


@mishap(4)
def jump(op, leg=None):
    """Most are barely as large as the least that must be caught."""
    leg = leg or op.leg()
    least = op.blind_spots.least_jump(
        leg, leg.span_s if leg.span_s < 2 * op.site.period_s else op.site.period_s
    )
    amount = op.dice.choice((1.01 * leg.mm, 1.1 * least, 1.1 * least, 3 * least, 0.1 * leg.stroke))
    amount = op.dice.choice((-1, 1)) * min(amount, 0.2 * leg.stroke)
    if not (leg.shift or leg.jumped_ns > leg.heard_ns):
        leg.asked = leg.motor.target + leg.motor.encoder_error
        leg.error_before, leg.jumped_ns = leg.motor.encoder_error, op.plant.now_ns
    leg.swings = 0
    _inject(op, leg, "jump", amount=amount)
    op.blind_spots.jumped(leg, amount)
    before = leg.motor.target
    leg.drive.advance(op.plant.now_ns)
    if leg.motor.target != before:  # the drive itself keeps to its count
        leg.may_go_to(leg.motor.target)
        op.blind_spots.chased(leg)


@mishap(1)
def jump_unwatched(op):
    """Between two runs or in an outage, and often once the commander has left the machine to rest."""
    leg = op.leg()
    op.wait(op.dice.choice((0, 1.5, 3.0)))
    if op.dice.random() < 0.6:
        end_the_runtime(op)
    else:
        lose_a_link(op, leg)
    jump(op, leg)


@mishap(2)
def freeze_a_register(op):
    leg = op.leg()
    motor = leg.motor

    def thaw():
        op.note(f"  actuator {leg.number} thaws")
        leg.drive.advance(op.plant.now_ns)
        frozen = motor.counts()
        leg.drive.end("freeze", op.plant.now_ns)
        leg.shift += (motor.counts() - frozen) / motor.counts_per_unit

    if motor.frozen_counts is None:
        _inject(op, leg, "freeze")
        op.blind_spots.froze(leg)
        op.later(op.dice.choice((*_SPANS_S, 6.0)), thaw)


@mishap(2)
def jam(op):
    """Half of them end with no spring, which would have shown that the count is alive."""
    leg, seconds, springs = op.leg(), op.dice.choice(_SPANS_S), op.dice.random() < 0.5

    def free():
        leg.drive.advance(op.plant.now_ns)
        leg.motor.stalled = False

    _inject(op, leg, "stall", seconds=seconds if springs else seconds + 1)
    op.later(seconds, free)


@mishap(1.5)
def reboot_a_drive(op):
    leg, seconds = op.leg(), op.dice.choice((0.15, 0.8, 3.0))
    error = leg.motor.encoder_error
    _inject(op, leg, "reboot", seconds=seconds)
    op.oracle.torque_cut(leg)
    if op.site.drives[leg.number - 1].absolute:
        leg.shift += leg.motor.encoder_error - error
    _cut_off(op, leg, seconds)
    op.later(seconds, lambda: None)


@mishap(2)
def upset_a_drive(op):
    leg = op.leg()
    _inject(op, leg, op.dice.choice(("alarm", "unhome", "torque_off")))
    op.oracle.torque_cut(leg)


@mishap(3)
def stall_control(op):
    if op.running:
        periods = op.dice.choice((2, 3, 6)) * op.site.period_s
        op.plant.stall(op.dice.choice((periods, periods, 0.1, 0.3, 1.0)), wait=False)


@mishap(1)
def freeze_the_service(op):
    if op.running and not op.plant.runtime.service_frozen:
        stack, op.service_froze_ns = ExitStack(), op.plant.now_ns
        stack.enter_context(op.plant.frozen_service())

        def thaw():
            op.note("  the service thaws")
            stack.close()

        op.later(op.dice.choice(_SPANS_S), thaw)


@mishap(1)
def silence_the_commander(op):
    op.wait(op.dice.choice((0.3, 0.7, 1.5)))


@mishap(1.5)
def end_the_runtime(op):
    how = op.dice.choice(("stop", "kill", "kill_control", "kill_service"))
    op.note(f"  {how}")
    op.end_runtime(how)
    op.later(op.dice.choice(_SPANS_S), op.start_runtime)


@mishap(1)
def fill_the_disk(op):
    def make_room():
        op.note("  the disk has room")
        op.plant.disk_full = False

    op.plant.disk_full = True
    op.later(op.dice.choice(_SPANS_S[2:]), make_room)
