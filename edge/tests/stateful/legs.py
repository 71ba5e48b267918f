"""What the oracle knows of one actuator."""

import math


class Leg:
    """Its motor, the site's limits for it, and what is remembered from one cycle to the next."""

    def __init__(self, number, drive, mm, stroke, speed):
        motor = drive.motor
        self.number, self.drive, self.motor = number, drive, motor
        self.mm, self.stroke, self.speed = mm, stroke, speed
        self.count = 1 / abs(motor.counts_per_unit)
        self.window = 5 * self.count
        self.cut_off_ns = 0  # until when its link may be losing what is sent
        self.pushed = False

        # Its readings, which `BlindSpots` keeps.
        self.unseen = 0.0  # the error that no reading could have shown
        self.zero_error = (
            0.0  # from a zero with its side of the backlash unknown, or mistaken through that error
        )
        self.mismeasured = 0.0  # the value of a zero, by the time that it was taken
        self.shift = self.jumps = 0.0  # of its count since the runtime last heard it: all, and jumps alone
        self.owed = 0.0  # from it to its target, when it last jumped
        self.chased_from = math.nan  # where it was when its drive began to undo that
        self.shifted, self.shifted_ns = 0.0, 0  # all that the runtime has heard, and when the last
        self.heard_ns, self.missed = 0, False  # its last reading, and whether it has been unreadable since
        self.span_s, self.late_ns = 0.0, 0  # between its last two readings, and when that was last too long
        self.last_q, self.homing_ns = motor.q, 0
        self.ours = self.led = False  # its torque is from us, and from this run, which is still enabled
        self.rested_s = self.saving_s = 0.0  # at rest with torque, and with a service that could save that
        self.frozen_unseen, self.moves_unseen_ns = 0.0, 0  # until when it may move while frozen, unnoticed

        # Its motion, which `Oracle` keeps.
        self.may_move = False
        self.target, self.asked, self.asked_cycle = motor.target, motor.target + motor.encoder_error, 0
        self.step = math.nan  # between its last two targets, if they came in successive cycles
        self.swing, self.swung_ns, self.swings = (
            0.0,
            0,
            0,
        )  # the last step back to a reading, and the reversals
        self.error_before, self.jumped_ns = 0.0, 0  # its encoder's error when it was last read before a jump
        self.following, self.orphaned_to = False, math.nan
        self.low = self.high = motor.q  # where it may be, without a command
        self.ended_at = motor.q  # where it was when the last motion was said to have ended
        self.torque_losses = motor.torque_losses

    @property
    def follows(self):
        motor = self.motor
        return motor.enabled and not (motor.halted or motor.fault)

    def may_go_to(self, q):
        self.low, self.high = min(self.low, q), max(self.high, q)
