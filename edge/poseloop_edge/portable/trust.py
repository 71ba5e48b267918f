# cython: annotation_typing=False, infer_types=True, wraparound=False
"""Whether an actuator's count still says where the actuator is."""

from typing import TYPE_CHECKING

from poseloop_edge.portable.drive_codes import FAULT, FROZEN, HOMED, JUMPED

if TYPE_CHECKING:
    from poseloop_edge.portable.decode import Report

# No drive reboots faster than this.
_REBOOT_NS = 100_000_000
_ENDLESS = float("inf")


class Trust:
    """A count is good while it is `homed`, not `suspect` and not `unconfirmed`. Lengths here are in counts.

    Each cycle, call `judge` or `miss`. Whoever commands the drive narrows the judgement beforehand, with
    `give` and `stirred`.
    """

    def __init__(self, absolute: bool, reports_homed: bool) -> None:
        self._absolute, self._reports_homed = absolute, reports_homed
        self.homed = absolute
        self.suspect = 0  # the doubts of drive_codes, latched
        self.jumped = False  # as it may again while it is suspect; whoever commands the drive clears this
        self.unconfirmed = False  # it stopped short, or jumped back: the next reading tells which
        self.give = _ENDLESS  # how far a load can push the drive off the course that it was given
        self.stirred = 0.0  # by how much its commands may have changed its speed, a second
        self._missed = False
        self._sampled_ns = self.window_ns = 0  # the last reading was taken within this long of that time
        self._shortest_ns = self._longest_ns = 0  # and between these times after the one before it
        self._earlier = 0  # the step before the last, if the two are taken as one
        self._joined = False
        self._turned = False  # its last step went back, harder than it can

    def fit(self, limits: list[int]) -> None:
        self._top_speed = limits[0]
        self.acceleration = limits[1]
        self.noise = limits[2]  # what noise can add to the difference between two steps
        self._refresh_ns = limits[3]  # how old the drive's register may be

    def vouch(self) -> None:
        """The user has referenced the actuator."""
        self.suspect, self.homed = 0, self.homed or not self._reports_homed

    def doubt_step(self, doubt: int) -> None:
        """The count is not where it can have gone, so a target from before means another place now."""
        self.suspect, self.jumped = self.suspect | doubt, True

    def miss(self) -> None:
        self._missed = True

    def judge(self, report: "Report", step: int, step_before: int) -> None:
        """Take a reading that is `step` counts from the last, which was `step_before` from its own last."""
        shortest_ns = longest_ns = 0
        unconfirmed, self.unconfirmed = self.unconfirmed, False
        turned, self._turned = self._turned, False
        step_before += self._earlier
        if self._reports_homed:
            self.homed = report.flags & HOMED != 0
        if report.rebased:
            self.suspect &= 0 if step else FROZEN
        elif self._sampled_ns:
            shortest_ns = report.sampled_ns - self._sampled_ns - self.window_ns
            longest_ns = report.heard_ns - self._sampled_ns + self._refresh_ns
            if step:
                self.suspect &= ~FROZEN
            elif unconfirmed and self.give == _ENDLESS and not report.flags & FAULT:
                self.suspect |= FROZEN  # nothing that stops so hard stands still to the count
            if abs(step) > self.noise + self._top_speed * longest_ns / 1e9:
                self.doubt_step(JUMPED)
            elif self._shortest_ns > 0 and self.homed:
                self._judge_change(
                    step if step_before >= 0 else -step, abs(step_before), shortest_ns, longest_ns
                )
                if turned and self._turned:  # it never turned: it jumped back, and has gone on as before
                    self.doubt_step(JUMPED)
            if self._missed and shortest_ns > _REBOOT_NS:
                self._judge_return(abs(report.raw), abs(step), abs(step_before))
        # A step whose time is so uncertain shows no speed, and would let any jump pass after it.
        self._joined = longest_ns > 3 * shortest_ns and self._longest_ns > 0 and not self._joined
        self._earlier = step_before if self._joined else 0
        if self._joined:
            shortest_ns += self._shortest_ns + self.window_ns
            longest_ns += self._longest_ns - self.window_ns
        self._sampled_ns, self._missed = report.sampled_ns, False
        self.window_ns = report.heard_ns - report.sampled_ns + self._refresh_ns
        self._shortest_ns, self._longest_ns = shortest_ns, longest_ns

    def _judge_change(self, step: int, step_before: int, shortest_ns: int, longest_ns: int) -> None:
        """`step` counts forward, which is the way of `step_before`."""
        span_s = longest_ns / 1e9
        swerve = self.acceleration * span_s * (span_s + self._longest_ns / 1e9) / 2
        slack = self.noise + min(swerve, self.give) + self.stirred * span_s
        # A gap magnifies the noise in the step before. But at rest, that step may be noise alone.
        blur = self.noise / 2
        stretch = longest_ns / self._shortest_ns
        moving = step_before > blur or self.give == _ENDLESS
        ahead = (step_before + blur) * stretch - blur if moving else step_before
        behind = (step_before - blur) * (shortest_ns / self._longest_ns if step_before > blur else stretch)
        behind = behind + blur if moving else 0.0
        if not min(behind, 0.0) - slack <= step <= ahead + slack:
            self.doubt_step(JUMPED)
        elif step < behind - slack:
            self.unconfirmed, self._turned = True, step < 0

    def _judge_return(self, count: int, step: int, step_before: int) -> None:
        """Given time enough any step is possible, but the drive may have rebooted while it was away."""
        # One that comes back at count 0 has, unless it was about to arrive there.
        if count <= 2 and step > self.noise + 8 * step_before:
            self.doubt_step(JUMPED)
        if step > self.noise and not (self._absolute or self._reports_homed):
            self.homed = False
