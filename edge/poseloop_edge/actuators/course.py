# cython: annotation_typing=False, infer_types=True, wraparound=False
"""What a drive has been told to do, and so what its count must do. Lengths here are in the drive's counts."""

from math import inf, nan

import cython

from poseloop_edge.motion.limits import SLACK_WINDOWS
from poseloop_edge.portable.drive_codes import CHANGED, FROZEN, JUMPED, STUCK

if not cython.compiled:
    from poseloop_edge.portable.trust import Trust

# In millimetres: how far a load may push a drive off its course, and what a still count may leave undone.
_GIVE_MM = 0.25
_OWED_MM = 1.0

# A drive answers a change of speed within this time, and overshoots it by less than this factor.
_LAG_S = 0.1
_LAG_PERIODS = 6.0  # besides: a set-point shows in the readings a period or two after it is made
_OVERSHOOT = 1.5

# A drive that halts at once reads the same twice within this many periods.
_HALT_PERIODS = 4.5

# A count that keeps pace with its set-point for this many readings has made up what it had to.
_PACED = 3

# A stiff drive makes most of a set-point's step in this time.
_STEP_S = 0.004

# A count that stands for this long, while it is told to move, is not following.
_STUCK_S = 0.5
# After this long it gives no pose. If its motion is cut short, nothing more will show, and this long must do.
_STUCK_SO_FAR_S = 0.02


class Course:
    """Tell it each command as it is given. For each reading, call `expect` before the Trust judges it.

    A drive is a filter, so its speed changes no faster than that of its recent set-points did. Late and lost
    set-points make those jerky, and the allowance follows them.

    It is `stranded` from when it is told to move until its count changes. One that is halted so is at its reading
    if it is jammed, and where it was sent if its register is frozen. No target is safe for both.
    """

    def __init__(self, trust: Trust) -> None:
        self._trust = trust
        self.led = False  # it has torque from us, and moves only as we say
        self._target = self._sent = self._count = self._anchor = self._proof = nan
        self._low = self._high = nan  # it has been told to go nowhere else since its last reading
        self._speed = self._asked_speed = self._lag = 0.0
        self._hop_speed = self._hop_acceleration = 0.0
        self._sampled_s = self._anchored_s = self._hopped_s = 0.0
        self._homes_from = nan  # the count that it has had ever since it was told to home
        self._still = 0
        self._changed_s = self._ran = 0.0  # when its count last changed, and its step before that one
        self._answered = nan  # the last target that it had no cause to move on from
        self._left_for = self._halted_s = nan  # the last target that was taken from it, and when
        self.missed = self.stranded = False
        self._ran_unseen_s = 0.0  # on an earlier run's move; -inf once its count has changed, or it is ours
        self.overdue = False  # it stands, far from its set-point: jammed, frozen, or about to go on
        self.leapt = False  # its last reading broke away, to where it has not been since it stood
        self._least, self._most = inf, -inf  # of its counts since then
        self._stopped_dead = self._slipped = self._broke = False
        self._lent = 0.0  # to `stirred`, for one reading
        self._commanded = 0.0  # `stirred`, less what a count that stood has to make up
        self._paced = 0
        self._period_s = self._give = self._owed = self._in_position = self._slack = 0.0

    def fit(self, counts_per_mm: float, period_s: float, in_position: float) -> None:
        self._period_s, self._give = period_s, _GIVE_MM * counts_per_mm
        self._owed = max(_OWED_MM * counts_per_mm, in_position)
        self._in_position, self._slack = in_position, SLACK_WINDOWS * in_position

    def smallest_jump(self, led: bool) -> float:
        """That is caught at rest."""
        trust = self._trust
        span_s = self._period_s + trust.window_ns / 1e9
        return trust.noise + min(trust.acceleration * span_s * span_s, self._give if led else inf)

    # Commands

    def hold(self, count: float) -> None:
        """It has been enabled, to stay here."""
        self.led, self._target, self._sent, self._proof = True, count, count, count
        self._lag, self._asked_speed, self._answered, self._ran_unseen_s = 0.0, 0.0, count, -inf

    def aim(self, count: float) -> None:
        self._target = count
        self._low, self._high = min(self._low, count), max(self._high, count)

    def hop(self, count: float, speed: float, acceleration: float) -> None:
        self.aim(count)
        self._hop_speed, self._hop_acceleration = speed, acceleration
        self.wait_for_start()

    def wait_for_start(self) -> None:
        """The drive has yet to be given all of its hop."""
        self._hopped_s = self._anchored_s = self._sampled_s

    def home(self) -> None:
        """A drive's word that it is homed says nothing of a register that is frozen, unless that is at 0."""
        if abs(self._count) > self._trust.noise:
            self._homes_from = self._count
        self.require_homing_seen()

    def search(self) -> None:
        """It has yet to find home. If its count has stopped dead, or long stood, that must change once more."""
        stopped_dead = self._ran > self.smallest_jump(False)
        if self._sampled_s - self._changed_s > (0 if stopped_dead else _LAG_S + 3 * self._period_s):
            self.home()

    def homes_in_place(self) -> bool:
        return self._homes_from == self._count

    def require_homing_seen(self) -> None:
        if self.homes_in_place():
            self._trust.suspect |= FROZEN

    def interrupt(self, led: bool) -> None:
        """It has no target any more, and may stop as hard as it likes."""
        if self._is_stuck(self._sampled_s, _STUCK_SO_FAR_S):
            self.doubt()
        if self._target == self._target:
            self._left_for, self._halted_s = self._target, self._sampled_s
        self.led, self._target, self._hop_speed = self.led and led, nan, 0.0
        self._anchored_s = self._sampled_s
        self._stir_as_read(self._speed)

    def behind(self) -> float:
        """How far its last reading is from its streamed set-point. NaN if it has none."""
        return nan if self._hop_speed else abs(self._target - self._count)

    def is_sent_on(self) -> bool:
        """Whether its streamed set-point calls for its count to change. A jump or a push does not make it so."""
        return self.behind() > self._slack and abs(self._target - self._answered) > self._slack

    def stands(self) -> bool:
        return self._still == 2

    def doubt(self) -> None:
        """It has not followed."""
        self._trust.suspect |= STUCK
        self._proof = self._count
        self.stranded |= self._changed_s < self._sampled_s

    def confirm(self) -> None:
        """It is where it reads."""
        self._trust.suspect &= ~(STUCK | FROZEN)
        self.stranded, self._homes_from, self._ran_unseen_s = False, nan, -inf

    # Readings

    def miss(self) -> None:
        self.missed = True

    def recall(self, count: float, stranded: bool) -> None:
        """An earlier run left it at rest at this count, which may be NaN."""
        self._low = self._high = count
        self.stranded = self.overdue = stranded

    def hear_moving(self) -> None:
        """For each reading in which the drive says so. It may be running on in a move of a run that was killed."""
        self._ran_unseen_s += 0.0 if self.missed else self._period_s
        self.stranded |= self._ran_unseen_s > _STUCK_SO_FAR_S + 3 * self._period_s

    def require_in_place(self, count: float) -> None:
        """It has been away, and can only have gone where it was told to, or braked."""
        margin = self._give + self._trust.noise + abs(self._speed) * _LAG_S
        if count < self._low - margin or count > self._high + margin:
            self._trust.doubt_step(CHANGED)

    def expect(self, sampled_s: float) -> None:
        trust, span_s = self._trust, sampled_s - self._sampled_s
        if span_s <= 0:
            return
        trust.give = self._give if self.led else inf
        if self._hop_speed:
            self._stir(min(self._hop_acceleration * max(span_s, self._period_s), self._hop_speed))
        elif self._target == self._target:
            asked_speed = (self._target - self._sent) / max(span_s, self._period_s / 2)
            # It moves in steps, so a reading that is out of time may find it up to one step further on.
            # In a long period the step is steep, and the time from its write to the read matters too.
            unsure_s = trust.window_ns / 1e9 * max(1 - 4 * _STEP_S / self._period_s, 0.0)
            out_of_time = (
                1.0 if self.missed else min((abs(span_s - self._period_s) + unsure_s) / _STEP_S, 1.0)
            )
            ahead = abs(asked_speed) * max(span_s / self._period_s, 1.0) * out_of_time
            self._stir(abs(asked_speed - self._asked_speed) + ahead)
            self._asked_speed = asked_speed
            if 2 * span_s < self._period_s and self._period_s > 4 * _STEP_S and self._sampled_s:
                # So soon after a late period, it is still making that period's step.
                self._lent = abs(self._target - self._count) / span_s
                trust.stirred += self._lent
        self._sent = self._target

    def observe(self, count: float, sampled_s: float) -> None:
        """Take in the reading that has just been judged."""
        trust, span_s = self._trust, sampled_s - self._sampled_s
        if span_s <= 0:
            return
        step, error = count - self._count if self._sampled_s else 0.0, self._target - count
        self._calm(error, span_s)
        self._watch_leaps(count, step, span_s)
        slips = self._watch_release(count, step, error, sampled_s)
        self._still = min(self._still + 1, 2) if abs(step) <= trust.noise / 2 else 0
        if self._hop_speed:
            if self._still == 2 and abs(error) <= self._in_position:
                self._hop_speed = 0.0
                self._sent, self._asked_speed = self._target, 0.0
            elif self._still == 2:
                self._stir(self._hop_speed if self._stood_s(sampled_s) > _LAG_S else 0.0)
        elif self._still == 2 and error != error and not self._may_run_on(sampled_s):
            trust.stirred = 0.0  # whatever it had to make up, it no longer may
        elif self.missed or self._still == 2:
            # It has fallen behind, and may make that up at once.
            commanded = self._commanded
            self._stir_as_read((error - self._lag) / self._period_s)
            self._commanded = self._commanded if self.missed else commanded
        elif not (self._still or trust.unconfirmed):
            self._lag = error
        if self._still == 2 and abs(error) < abs(self._lag):
            self._lag = error
        if step or (not self._sampled_s and abs(count - self._low) > trust.noise):
            self.stranded, self._changed_s, self._ran = False, sampled_s, abs(self._speed) * span_s
            self._answered = self._target if step * error < 0 else count
            self._ran_unseen_s = -inf if step else self._ran_unseen_s
        elif error != error:
            self.stranded |= self._freezes_in_flight(count, sampled_s)
        elif not self._hop_speed:
            self.stranded = self.is_sent_on()
        self._watch_following(count, error, sampled_s)
        stopped_dead = trust.unconfirmed or (self._stopped_dead and step == 0)
        self._stopped_dead = stopped_dead and abs(error) > self._in_position
        self.overdue = (
            slips
            or (stopped_dead and abs(error) > self._owed)
            or self._is_stuck(sampled_s, _STUCK_SO_FAR_S)
            or (self.stranded and error != error)
        )
        self._count, self._speed, self._sampled_s, self.missed = count, step / span_s, sampled_s, False
        self._low = self._high = count
        if count != self._homes_from:
            self._homes_from = nan
        if self._target == self._target:
            self.aim(self._target)

    def _calm(self, error: float, span_s: float) -> None:
        """An allowance that outlasts its cause would hide a jump."""
        trust = self._trust
        fade = 1 - min(span_s, self._period_s) / (_LAG_S + _LAG_PERIODS * self._period_s)
        trust.stirred, self._lent = (trust.stirred - self._lent) * fade, 0.0
        self._commanded *= fade
        keeps_pace = abs(error - self._lag) <= self._give
        self._paced = min(self._paced + 1, _PACED) if keeps_pace else 0
        if self._paced == _PACED:
            trust.stirred = min(trust.stirred, self._commanded)

    def _watch_leaps(self, count: float, step: float, span_s: float) -> None:
        """A drive that goes back to an earlier reading does as an enable told it, however hard it turns."""
        if self.stands():
            self._least = self._most = self._count
        breaks = abs(step - self._speed * span_s) > self.smallest_jump(self.led)
        is_new = max(self._least - count, count - self._most) > self._trust.noise
        # After one jump, a second of the same size looks like a steady speed.
        self.leapt, self._broke = is_new and (self.stands() or breaks or self._broke), breaks
        self._least, self._most = min(self._least, count), max(self._most, count)

    def _watch_release(self, count: float, step: float, error: float, sampled_s: float) -> bool:
        """One that has stood goes on to its set-point, and nowhere else. True if it has jumped, or may have."""
        released = self.overdue and not self._slipped and abs(step) > self._give and error == error
        goal = self._left_for if error != error and self._may_run_on(sampled_s) else self._target
        low, high = min(self._low, goal), max(self._high, goal)
        astray = max(low - count, count - high) > self._give + self._trust.noise
        stood = self.stands() and goal == goal and not self.missed  # or else see `require_in_place`
        jumped = ((released or stood) and astray) or (self._slipped and step == 0)
        if jumped:
            self._trust.doubt_step(JUMPED)
        self._slipped = released and abs(error) > self._owed
        return jumped or self._slipped

    def _may_run_on(self, sampled_s: float) -> bool:
        """Whether it was halted so lately that it may still make for the target that it had."""
        return self.led and sampled_s - self._halted_s <= _HALT_PERIODS * self._period_s

    def _freezes_in_flight(self, count: float, sampled_s: float) -> bool:
        """Whether a count that now stands has stopped dead, neither at its halt nor at the target that it had."""
        ran_on = (
            self._changed_s == self._sampled_s and sampled_s - self._halted_s > _HALT_PERIODS * self._period_s
        )
        short = abs(count - self._left_for) > self._owed
        return self.led and ran_on and short and self._ran > self.smallest_jump(False)

    def _watch_following(self, count: float, error: float, sampled_s: float) -> None:
        trust = self._trust
        if not (abs(count - self._anchor) <= trust.noise and abs(error) > self._owed):
            self._anchor, self._anchored_s = count, sampled_s
        if self._is_stuck(sampled_s, _STUCK_S):
            self.doubt()
        elif abs(count - self._proof) > trust.noise and abs(error) <= self._in_position:
            trust.suspect &= ~STUCK

    def _is_stuck(self, sampled_s: float, patience_s: float) -> bool:
        """Whether it has stood for this long, while it should have been making up what it owes."""
        stood_s = self._stood_s(sampled_s)
        speed = min(self._hop_speed, self._hop_acceleration * (sampled_s - self._hopped_s) / 2)
        owes = speed * stood_s / 2 > self._owed or not self._hop_speed
        return owes and stood_s > patience_s + 3 * self._period_s

    def _stood_s(self, sampled_s: float) -> float:
        return sampled_s - self._anchored_s

    def _stir_as_read(self, speed: float) -> None:
        """A jump is no speed, and to allow for it as one would hide the next."""
        if not self._trust.suspect & JUMPED:
            self._stir(speed)

    def _stir(self, speed: float) -> None:
        self._commanded = max(self._commanded, _OVERSHOOT * abs(speed))
        if _OVERSHOOT * abs(speed) > self._trust.stirred:
            self._trust.stirred = _OVERSHOOT * abs(speed)
