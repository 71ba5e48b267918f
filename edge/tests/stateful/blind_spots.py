"""How large an error each actuator may have in a good pose: docs/readings.md, "What no reading can show".

Nothing else adds to a leg's `unseen`.
"""

import math

from poseloop_edge.motion.codes import State
from poseloop_edge.portable.drive_codes import ARMED

RAMP_S = 0.25  # docs/motion.md

_NOISE_MM, _GIVE_MM, _ACCELERATION_MM = 0.08, 0.25, 10_000.0
_OWED_MM, _STOOD_S = 1.0, 0.02  # what a still count may leave undone, and for how long besides three periods
_WINDOW_COUNTS = 5  # in_position
_HOMING_NS = 100_000_000  # for which a count may stand as its homing ends, besides three periods
_SAVE_S, _REST_S = 0.06, 2.0  # until a doubt is on disk, and at most until a place of rest is
_HOLDING, _DISABLED = (int(State.READY), int(State.RECOVERY)), int(State.DISABLED)
_IN_MOTION = int(State.MOVING), int(State.STREAMING), int(State.HOMING)
_STOPPING = int(State.STOPPING)


class BlindSpots:
    def __init__(self, plant, site, legs, tally):
        self._plant, self._legs, self._tally = plant, legs, tally
        self._period_s, self._period_ns = site.period_s, round(site.period_s * 1e9)
        self._refresh_s = min(0.001, site.period_s / 16)  # docs/drives.md
        self._fade_s = 0.1 + 6 * site.period_s  # of the allowance for our own commands

    def least_jump(self, leg, span_s):
        """That must be caught in an actuator at rest and not ours to hold, between readings this far apart."""
        return leg.mm * max(1.0, 1.05 * (_NOISE_MM + _ACCELERATION_MM * (span_s + self._refresh_s) ** 2))

    # What happens

    def released(self, leg):
        """It has lost its torque, or has been told to."""
        if leg.led and leg.rested_s < 4 * self._fade_s:
            leg.late_ns = self._plant.now_ns  # our last commands still count, now on top of its acceleration
        leg.ours = leg.led = False

    def jumped(self, leg, amount):
        leg.owed = leg.motor.target - leg.motor.q if leg.follows else 0.0
        if leg.motor.frozen_counts is None:
            leg.shift, leg.jumps = leg.shift + amount, leg.jumps + amount
        else:
            leg.unseen += abs(amount)  # its register hides that until it thaws

    def chased(self, leg):
        """Its drive has set about undoing a jump."""
        if math.isnan(leg.chased_from):
            leg.chased_from = leg.motor.q

    def froze(self, leg):
        leg.last_q, leg.frozen_unseen = leg.motor.q, 0.0
        leg.moves_unseen_ns = leg.motor.homing * (self._plant.now_ns + _HOMING_NS + 5 * self._period_ns)
        leg.unseen += leg.motor.homing * abs(leg.motor.encoder_error)  # which its homing will end unseen
        step = abs(leg.motor.q - leg.motor.q_at(self._plant.now_ns - self._period_ns))
        could_stop = 0 < step < leg.mm * (_NOISE_MM + _ACCELERATION_MM * (self._period_s + 0.001) ** 2)
        armed = self._plant.runtime and self._plant.record["drive_flags"][leg.number - 1] & ARMED
        if could_stop and leg.follows and not armed:
            leg.moves_unseen_ns = math.inf  # it ignores its halt, and might have obeyed it just then

    def moved_by_hand(self, leg):
        if leg.motor.frozen_counts is not None:
            self._judge_frozen(leg, heard=False)
        leg.last_q = leg.motor.q

    def zeroing(self, leg, error, taken, side_unknown, play):
        """`error` is the operator's own, if it moves between being measured and the command being `taken`."""
        if taken and leg.motor.frozen_counts is None:
            error = min(error, leg.mismeasured + _WINDOW_COUNTS * leg.count)
        else:
            leg.mismeasured = error
        if leg.unseen > leg.count:
            leg.zero_error = 2 * play  # an unseen jump looks like motion, and may swap the sides
        elif side_unknown:
            leg.zero_error = max(leg.zero_error, play)
        leg.unseen, leg.frozen_unseen = max(leg.unseen, error), 0.0

    def referenced(self, leg, error=0.0):
        """The operator has homed or zeroed it, with no fault at work."""
        leg.unseen, leg.shifted = error, 0.0
        leg.may_go_to(leg.motor.q)  # where that error may have taken it

    def runtime_ended(self, saving_until_ns, saved_at_exit):
        for leg in self._legs:
            if not ((saved_at_exit and not leg.missed) or leg.saving_s > _REST_S + 2 * self._period_s):
                leg.ours = False
            leg.span_s = math.inf  # the next run has no reading to compare with, however soon it starts
            leg.missed, leg.led = True, False
            if saving_until_ns - leg.shifted_ns < _SAVE_S * 1e9 + 2 * self._period_ns:
                leg.unseen += leg.shifted  # it might as well have jumped a moment later, unwatched

    # Each cycle

    def watch(self, readings, time_ns, state):
        plant, period_s, period_ns = self._plant, self._period_s, self._period_ns
        now_ns, runtime = plant.now_ns, plant.runtime
        saving = runtime.service_alive and not (
            runtime.service_frozen or plant.disk_full or state == _STOPPING
        )
        for leg, reading in zip(self._legs, readings, strict=False):
            motor, heard = leg.motor, reading == reading
            if motor.homing:  # asked first, as a short one may be over by now
                leg.homing_ns = now_ns
            leg.drive.advance(now_ns)
            if motor.frozen_counts is not None:
                self._judge_frozen(leg, heard and now_ns - leg.heard_ns < 3 * period_ns)
            leg.ours = motor.enabled and not motor.fault and (leg.ours or state in _HOLDING)
            leg.led = leg.ours and (state in _HOLDING or (leg.led and state != _DISABLED))
            if leg.may_move or motor.q != leg.last_q or not leg.ours or motor.moving():
                leg.rested_s = leg.saving_s = 0.0
            if state in _IN_MOTION:
                leg.saving_s = 0.0
            leg.last_q = motor.q
            if heard:
                if time_ns - leg.heard_ns > 1.5 * period_ns:
                    leg.late_ns = time_ns
                if leg.shift or not math.isnan(leg.chased_from):
                    self._judge_shift(leg, time_ns)
                leg.chased_from, leg.jumps = math.nan, 0.0
                leg.rested_s += period_s
                leg.saving_s += period_s * saving
                leg.span_s, leg.heard_ns = (now_ns - leg.heard_ns) / 1e9, time_ns
            leg.missed = not heard

    def _judge_shift(self, leg, time_ns):
        """A jump is unseen only if the actuator could really have gone that way since it was last heard."""
        now_ns, jump = self._plant.now_ns, abs(leg.shift)
        span_s = max((now_ns - leg.heard_ns) / 1e9, leg.span_s)
        least = self.least_jump(leg, span_s)
        if held := leg.rested_s > 4 * self._fade_s and (leg.led or leg.missed):
            unfaded = 3 * leg.speed * math.exp(-leg.rested_s / self._fade_s) * (now_ns - leg.heard_ns) / 1e9
            least = max(leg.mm, (_NOISE_MM + _GIVE_MM) * leg.mm + (0.0 if leg.missed else unfaded))
        elif time_ns - leg.late_ns < 4 * self._fade_s * 1e9:
            least += 3 * leg.speed * span_s
        just_homed = not leg.motor.homing and now_ns - leg.homing_ns < 4 * self._period_ns
        undone = math.copysign(1, leg.shift) * (leg.chased_from - leg.motor.q)
        hidden = abs(jump - undone) < least or jump - self._stopped_short(leg, time_ns) < least
        if hidden or just_homed or leg.motor.frozen_counts is not None:
            leg.unseen += max(jump, abs(leg.jumps), abs(undone))
            self._tally["jumps in the blind spot"] += 1
        else:
            self._tally["jumps that must be caught"] += 1
            self._tally["jumps that must be caught, made unwatched"] += held and leg.missed
        leg.shifted, leg.shifted_ns, leg.shift = leg.shifted + jump, time_ns, 0.0
        leg.rested_s = leg.saving_s = 0.0
        leg.ours = leg.led  # or else it seems that another master has taken it over

    def _stopped_short(self, leg, time_ns):
        """How much of a jump only makes up for a step that its drive did not take, or had yet to."""
        if leg.motor.stalled:  # toward its set-point, it looks like the end of the jam
            return abs(leg.shift) * (leg.shift * leg.owed > 0 and abs(leg.shift) < abs(leg.owed) + leg.mm / 2)
        before, last, now = (leg.motor.q_at(time_ns - k * self._period_ns) for k in (2, 1, 0))
        lacking = math.copysign(1, leg.shift) * ((last - before) - (now - last))
        return 0.0 if leg.motor.enabled and math.isnan(leg.chased_from) else max(lacking, 0.0)

    def _judge_frozen(self, leg, heard):
        """Unseen is what it moves while it is not heard or not ours, and before it is overdue."""
        motor = leg.motor
        moved = abs(motor.q - leg.last_q)
        if motor.homing and motor.frozen_counts == 0:  # which is where most drives' homing ends
            leg.unseen = max(leg.unseen, abs(motor.home - motor.zero))
        if not heard or leg.pushed or self._plant.now_ns < leg.moves_unseen_ns:
            leg.unseen += moved
        # A set-point is read two periods after it is made, and a drive that runs its own ramp must brake.
        overdue_s = _STOOD_S + 5 * self._period_s + RAMP_S / 2 * motor.ramping()
        more = min(moved, max(2 * _OWED_MM * leg.mm + leg.speed * overdue_s - leg.frozen_unseen, 0.0))
        leg.unseen, leg.frozen_unseen = leg.unseen + more, leg.frozen_unseen + more
