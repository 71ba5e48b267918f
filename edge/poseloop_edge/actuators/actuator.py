# cython: annotation_typing=False, infer_types=True, wraparound=False
"""The one owner of an actuator: which drive it has, where it is, and whether it may be moved."""

from math import nan
from typing import Any

import cython

from poseloop.kernel.codes import OK
from poseloop_edge.actuators.settings import Reference
from poseloop_edge.drives.actions import BUSY, DONE, ENABLE, FAILED, HALT, HOME, MOVE, RESET
from poseloop_edge.drives.config import Drive
from poseloop_edge.drives.profile import Profile
from poseloop_edge.motion.limits import Resolved
from poseloop_edge.motion.reserves import SHARE
from poseloop_edge.portable.drive_codes import ARMED, CHANGED, ENABLED, FAULT, HOMED, JUMPED, MOVING, SUSPECT

if not cython.compiled:
    from poseloop_edge.actuators.course import Course
    from poseloop_edge.actuators.custody import Custody
    from poseloop_edge.actuators.guard import OutputGuard
    from poseloop_edge.actuators.take_up import TakeUp
    from poseloop_edge.drives.writer import Writer
    from poseloop_edge.portable.decode import Report
    from poseloop_edge.portable.position import Position

# A drive may take this long to drop its homed bit, which until then says nothing about the new homing.
_HOMING_STARTS_NS = 500_000_000


class Actuator:
    """After each exchange: `expect`, update its position, `update`. What is then asked goes out in the next.

    A finished ENABLE arms it. Any other action disarms it, and so do a lost link, a fault, a loss of torque,
    an impossible step and the watchdog's time without a reply.
    """

    def __init__(
        self,
        number: int,
        drive: Drive,
        profile: Profile,
        saved: Reference,
        settings: dict[str, Any],
        report: Report,
        writer: Writer,
        watchdog_ms: int,
    ) -> None:
        self.number, self.drive = number, drive
        self.position = Position(report, settings)
        self.course = Course(self.position.trust)
        self.custody = Custody(self.position, self.course, drive, profile, saved)
        self.guard = OutputGuard(number)
        corrected = drive.backlash or drive.correction
        self.take_up = (
            TakeUp(self.position, drive.backlash * abs(drive.counts_per_unit)) if corrected else None
        )
        self._report, self._writer, self._watchdog_ns = report, writer, watchdog_ms * 1_000_000
        self.q = self._set_point = nan  # the last reading (see TakeUp.set_point_read), and set-point
        self.under_way = ""  # the action that the drive has yet to acknowledge
        self._move = (nan, nan, nan)
        self._halted = self._homing = self._had_torque = self._was_suspect = self._was_trusted = False
        self._slack = False  # it lost torque by itself, and has not been given it again
        # Since it was last told to home.
        self._sent_home = self._was_unhomed = self._at_home = self._jumped_at_home = False
        self._done_ns = 0
        self.following_error = nan  # in counts

    def fit(self, stroke: list[float], limits: Resolved, period_s: float) -> None:
        """Take the limits, and disarm."""
        index, counts = self.number - 1, abs(self.drive.counts_per_unit)
        self.following_error = limits.following_error[index] * counts
        self._window = limits.in_position[index] * counts
        self._top_acceleration = limits.actuators.acceleration[index] * counts
        self._step_per_speed = SHARE * counts * period_s
        lengthened = self.drive.backlash + (2 * limits.offset.reach[index] if limits.offset else 0.0)
        self.guard.fit(stroke, limits, period_s, counts, lengthened)
        if self.take_up is not None:
            self.take_up.fit(SHARE * self._top_acceleration * period_s**2)

    def flags(self) -> int:
        trust = self.position.trust
        return (
            self._report.flags & (FAULT | MOVING)
            | (ENABLED if self._writer.enabled else 0)
            | (HOMED if trust.homed and not self._homing else 0)
            | (ARMED if self.guard.armed else 0)
            | (SUSPECT if trust.suspect else 0)
        )

    def left_halted(self) -> bool:
        """Whether it must be given no target. See Course.stranded."""
        return self.course.stranded and not (self.guard.armed or self._sent_home)

    def holds_up_start(self) -> bool:
        """Whether the other drives wait for it to take its part of a point-to-point move."""
        return self._writer.preparing() and not self._writer.poised()

    def expect(self) -> bool:
        """Before the exchange's reading is judged. Returns whether the zero has ended."""
        if self._report.status != OK:
            self.course.miss()
            return False
        ended = self.custody.check()
        self.course.expect(self._report.sampled_ns / 1e9)
        if ended:
            self._end_zero()
        return ended

    def update(self, q: float, now_ns: int) -> None:
        """Take in the exchange that began at `now_ns`, and gave the reading `q` or none."""
        position, report, writer = self.position, self._report, self._writer
        if not report.missed:
            self.q = self.take_up.set_point_read() if self.take_up is not None and self.guard.armed else q
            self.course.observe(report.raw, report.sampled_ns / 1e9)
            if position.trust.jumped:
                position.trust.jumped = self.guard.armed = False
                # A homing that is over between two readings shows only as a step to 0.
                self._jumped_at_home = self._at_home and (self._was_unhomed or not self._at_zero())
            if self.under_way == ENABLE and self.course.leapt:
                writer.progress = FAILED  # and so is repeated: its target may be from before a jump
            if self._sent_home:
                self._watch_homing()
        if self._was_trusted != self._trusted():
            self._was_trusted = self._trusted()
            self.guard.refer(0.0, self._was_trusted)
        if self.under_way == MOVE:
            self.course.wait_for_start()
        if self.under_way and writer.progress == DONE:
            if self.under_way == ENABLE:
                if self.take_up is not None:
                    self.take_up.hold(self.q)
                self.guard.arm(self.q, self._drive_counts(self.q), self._trusted())
                self.course.hold(self._drive_counts(self.q))
                self.custody.holding = True
            self.under_way, self._done_ns = "", now_ns
        if self._homing and writer.progress != BUSY:
            self._homing = position.trust.homed and now_ns - self._done_ns < _HOMING_STARTS_NS

        self._slack = (self._slack or (self._had_torque and self.guard.armed)) and not (
            writer.enabled or position.trust.suspect or report.link_lost
        )
        if self._slack and not report.missed and position.counts != position.last_counts:
            # Its load is sinking. If torque came back by itself, the drive would leap to its old target.
            writer.target_the_reading()
        if self._control_is_broken(now_ns):
            self.guard.armed = False
            if self.under_way in (ENABLE, HOME, MOVE):
                writer.progress = FAILED
        self._had_torque, self._was_suspect = writer.enabled, position.trust.suspect != 0

    def set_value(self, q: float) -> None:
        """Move the zero, so that the last reading means `q`, and trust it."""
        self.position.trust.vouch()
        self.position.trust.stirred = 0.0  # it is at rest, and what a jump added to this would hide the next
        shift, scale = q - self.q, self.position.scale
        load = self.q if self.take_up is None else self.position.value_at(self.position.sampled_ns)
        self.position.set_zero(scale.zero + (scale.as_read(q) - scale.as_read(load)))
        if self.take_up is not None:
            self.take_up.refer(shift)
        self.guard.refer(shift, self._trusted())
        self.q, self._set_point = q, nan
        self.custody.rough_zero = self.position.backlash is not None and self.position.backlash.doubt() > 1

    def note_homed(self) -> None:
        """Homing has given it a new reference."""
        trust = self.position.trust
        trust.vouch()
        trust.suspect |= JUMPED if self._jumped_at_home else 0
        trust.stirred = 0.0  # as after a zero
        self._sent_home = self._at_home = self._jumped_at_home = False
        self.course.require_homing_seen()
        self.course.stranded = self.course.homes_in_place()
        self._end_zero()

    def command(self, action: str) -> None:
        """Start any action but MOVE, in place of the one under way."""
        if self.course.behind() > self.following_error:
            self.course.doubt()
        if self.guard.armed or self._report.missed:
            self.course.stranded |= self.course.is_sent_on()
        stays = action in (ENABLE, HALT, RESET)
        self.course.interrupt(stays)
        self._sent_home = action == HOME
        if self._sent_home:
            self._begin_homing()
        self.custody.holding = self.custody.holding and stays
        if action == HALT and self._writer.enabled:  # even out of its own homing, it now holds for us
            self.course.led = self.custody.holding = True
        self.guard.armed = False
        self._writer.command(action, not (self._sent_home and self.course.stranded))
        self.under_way, self._halted, self._homing = action, action == HALT, action == HOME
        self._slack = self._slack and action in (HALT, RESET)

    def release(self) -> None:
        """Ask nothing more of the drive."""
        self.guard.armed, self.under_way = False, ""
        self._writer.stop_waiting()
        self.course.interrupt(False)

    def follow(self, q: float) -> None:
        """Take one period's set-point. Raises the guard's Refusal.

        Unarmed, it sends none. Its set-point may then rest or keep to the reading, and run on after a halt.
        """
        moved = abs(q - self._set_point) > 0 and abs(q - self.q) > 0
        self._set_point = q
        if self.guard.armed or (moved and not self._halted):
            if self.take_up is not None:
                self.take_up.follow(q, self.guard.top_speed() * self._step_per_speed)
            counts = self._drive_counts(q)
            self.guard.pass_set_point(q, counts)
            if self._writer.enabled:
                self._writer.set_target(counts)
                self.course.aim(counts)

    def move(self, q: float, speed: float, acceleration: float) -> None:
        """Have a point-to-point drive run to `q`. Raises the guard's Refusal."""
        scale = abs(self.position.scale.counts_per_unit)
        rates = [speed * scale, acceleration * scale]
        if self.take_up is not None:
            # It is to arrive with the others, as far as its limits allow. A rate that is past them stays so.
            further, tops = self.take_up.hop(q), (self.guard.top_speed() * scale, self._top_acceleration)
            rates = [min(rate * further, max(top, rate)) for rate, top in zip(rates, tops, strict=True)]
        counts = self._drive_counts(q)
        # A drive has a lowest speed and a gentlest ramp. With so little way to go, it arrives early.
        for index, least in enumerate(self._writer.least_rates()):
            if 0 < rates[index] < least:
                rates[index] = least
        # It may still be creeping through its window, and must be able to brake as it would have. A ramp that
        # is shorter than the window can be made steeper without putting it out of step.
        if rates[0] ** 2 < 2 * rates[1] * self._window and rates[1] < self._move[2]:
            rates[1] = min(self._move[2], self._top_acceleration)
        self.guard.pass_move(q, counts, rates[0] / scale, rates[1] / scale)
        self.under_way, self._move = MOVE, (counts, rates[0], rates[1])
        self._writer.start_move(*self._move)
        self.course.hop(*self._move)

    def repeat_failed(self) -> None:
        """Start the action under way again if it has failed. All are safe to repeat, as targets are absolute."""
        if self.under_way and self._writer.progress == FAILED:
            if self.under_way != MOVE:
                self.command(self.under_way)
            elif self.guard.armed:
                self._writer.start_move(*self._move)

    def _begin_homing(self) -> None:
        trust = self.position.trust
        self._was_unhomed = self._at_home = self._jumped_at_home = False
        self.course.home()
        if self.position.scale.zero != self.drive.zero:
            # It may be done between two readings, so none can be told to be of the old reference or the new.
            trust.suspect |= CHANGED
        self._was_suspect = trust.suspect != 0

    def _watch_homing(self) -> None:
        """Homing may set the count. Once it is at rest at home, and waits for the others, a jump is a jump."""
        trust, course = self.position.trust, self.course
        if self.position.backlash is not None:
            self.position.backlash.forget()  # a count that is set looks like motion
        runs = self._writer.enabled and not (self.under_way or self._report.flags & FAULT)
        if not trust.homed:
            self._was_unhomed, self._at_home, self._jumped_at_home = True, False, False
            course.search()
        may_be_home = trust.homed and not course.homes_in_place()
        if may_be_home and (self._was_unhomed or (self._at_zero() and not self._homing)):
            course.stranded = False
        else:
            course.stranded |= runs and not self._at_zero()
        # The homed bit of a short homing is never seen to drop, and home need not be count 0.
        if may_be_home and course.stands() and not (self.under_way or self._at_home):
            self._at_home = True
            trust.stirred = 0.0  # what an old jump added to this would hide the next

    def _at_zero(self) -> bool:
        return self.position.trust.homed and abs(self._report.raw) <= self.position.trust.noise

    def _end_zero(self) -> None:
        """A zero corrected one reference of one drive. Set-points made with it mean nothing without it."""
        self.custody.rough_zero = False
        if shift := self.drive.zero - self.position.scale.zero:
            self.position.set_zero(self.drive.zero)
            self.q, self._set_point = self.q + shift, nan
            self.guard.armed = False

    def _trusted(self) -> bool:
        return self.position.trust.homed and not self.position.trust.suspect

    def _control_is_broken(self, now_ns: int) -> bool:
        position, report = self.position, self._report
        last_heard_ns = position.sampled_ns if report.missed else position.last_sampled_ns or now_ns
        return (
            report.link_lost
            or report.flags & FAULT != 0
            or (self._had_torque and not self._writer.enabled)
            or (position.trust.suspect != 0 and not self._was_suspect)
            or now_ns - last_heard_ns > self._watchdog_ns
        )

    def _drive_counts(self, q: float) -> float:
        """`q` as the drive counts, on the same side of any wrap as the present position."""
        lead = 0.0 if self.take_up is None else self.take_up.lead
        return self._report.raw - self.position.counts + self.position.scale.counts(q) + lead
