# cython: annotation_typing=False, infer_types=True, wraparound=False
"""Turns actions and targets into one drive's register writes. Every position and rate here is in counts."""

from math import inf, nan

import cython

from poseloop_edge.drives.actions import BUSY, DISABLE, DONE, ENABLE, FAILED, HALT, HOME, IDLE, MOVE
from poseloop_edge.drives.config import Drive
from poseloop_edge.drives.profile import Profile
from poseloop_edge.drives.rates import RateScales
from poseloop_edge.drives.sequences import Step
from poseloop_edge.drives.write_requests import write_pdu
from poseloop_edge.portable.drive_codes import ENABLED

if not cython.compiled:
    from poseloop_edge.portable.codec import put_value
    from poseloop_edge.portable.poller import Station


class Writer:
    """The bus calls `stage` before each exchange and `settle` after it. A write lives for that one exchange.

    A drive whose replies are late may still hear its set-points and its halt. One that is absent gets no
    writes: they could pile up, or reach it after a reboot.
    """

    def __init__(self, station: Station, drive: Drive, profile: Profile, watchdog_ms: int) -> None:
        self._station, self._profile, self._watchdog_ms = station, profile, watchdog_ms
        self.rates = RateScales(profile, drive.counts_per_rev or 1.0)
        self._reports_enabled = profile.reports("enabled")
        self._wrap = drive.wrap or profile.position.modulus
        self._lowest_raw = -(self._wrap // 2) if profile.position.signed else 0
        self._target_limit = _limit(profile)
        steps = profile.writes.steps()
        self._requests = {step: profile.write(step) for step in steps if step.values}
        self._wanted = {
            text: profile.wanted(text)
            for step in steps
            for text in (step.when, step.until)
            if self._reports_enabled or text not in ("enabled", "disabled")
        }
        self._stream = profile.writes.stream[0] if profile.writes.stream else None
        # The set-point's write is laid out once, so that each period only fills in the target.
        self._stream_pdu = bytearray()
        self._target_at = self._target_size = 0
        self._plain_target = profile.position.form == "integer"
        self._values = {"target": 0, "watchdog_ms": watchdog_ms}
        if self._stream:
            self._stream_pdu = self._pdu(self._stream)
            widths = self._stream.widths(profile.position.bits)[self._stream.values.index("target") :]
            self._target_at, self._target_size = len(self._stream_pdu) - sum(widths) // 8, widths[0] // 8
        self._steps: list[Step] = []
        self._awaited: Step | None = None  # it has been sent, and its wait is not over
        self._now_ns = self._delay_ends_ns = 0
        self._action = ""
        self._step_staged = self._started = self._patient = False
        self.enabled = False  # it has torque, as it reports or else as it was last told
        self.progress = IDLE  # of the last action
        self._target = self._last_target = nan
        self._delay = 0.0  # of the set-points, in periods
        self._resting = True
        starts = [step for step in profile.writes.move if step.broadcast]
        self.broadcast = bytes(self._pdu(starts[0])) if starts else b""  # the PDU that starts its moves
        self._start = next(iter(starts or [step for step in profile.writes.move[::-1] if step.values]), None)
        self.holds_start = False  # it must not send the write that starts a move

    def preparing(self) -> bool:
        """Whether it has been given a move, and has not started it."""
        return self._action == MOVE and not self._started

    def poised(self) -> bool:
        """Whether a move is prepared, and waits only for the write that starts it."""
        ready = self.progress == BUSY and self._awaited is None and not self._station.decoder.missed
        return ready and self.preparing() and self._steps[0] is self._start

    def note_start(self) -> None:
        """The bus has broadcast the write that this drive was `poised` for."""
        self._pass_step()
        if not (self._steps or self._awaited):
            self._complete()

    def command(self, action: str, at_reading: bool = True) -> None:
        """Start one of the profile's sequences, in place of any other write. A FAILED one is not retried.

        Unless the drive is known to be `at_reading`, it keeps the target that it has.
        """
        writes = self._profile.writes
        steps = writes.home_from_halt() if action == HOME and not at_reading else getattr(writes, action)
        if action == DISABLE and not self._reports_enabled:
            self.enabled = True  # An earlier run may have left it with torque.
        other = "disabled" if self.enabled else "enabled"
        self._steps = [step for step in steps if step.when != other]
        if action in (ENABLE, HOME) and self._stream and at_reading:
            # The drive may remember an old target, and would leap to it.
            self._steps.insert(0, self._stream)
        self._values = {"watchdog_ms": self._watchdog_ms}
        self._action, self._awaited = action, None
        self._started, self._patient = False, True
        self._target = self._last_target = nan
        self.progress = BUSY if steps and (self.enabled or action != HOME) else FAILED

    def stop_waiting(self) -> None:
        """Nobody awaits the action any more. It must not go on at some later time, when the drive is ready."""
        self._patient = False

    def start_move(self, target: float, speed: float, accel: float) -> None:
        """Have a point-to-point drive run a trapezoid. The rates are rounded toward slow."""
        self.command(MOVE)
        rates = self.rates.encode(speed, accel)
        if rates and self._fits(target):
            self._values.update(rates, target=_nearest(target))
        else:
            self.progress = FAILED

    def least_rates(self) -> tuple[float, float]:
        """The lowest speed and the gentlest acceleration that the drive can be given."""
        return self.rates.least()

    def set_target(self, target: float) -> None:
        """Queue a set-point, which follows on from that of the period before."""
        self._target = target

    def target_the_reading(self) -> None:
        """Queue the drive's own position as its target, which asks for no motion."""
        self._target, self._last_target = self._station.decoder.raw, nan

    def reaches(self, start: float, end: float) -> bool:
        """Whether the position stays clear of its wrap between two counts, and a target can name them."""
        turn = (start - self._lowest_raw) // self._wrap * self._wrap
        return self._fits(start - turn) and self._fits(end - turn)

    def note_head_start(self, periods: float) -> None:
        """The drive was asked this long before the last one. Its set-points are to be that much older.

        All drives then trace the path in step. The delay is learnt only at rest, so it changes no speed.
        """
        if self._resting:
            self._delay += (min(periods, 1.0) - self._delay) / 4

    def stage(self, now_ns: int) -> None:
        """Hand the station this exchange's write: the next step of a sequence, or else the set-point."""
        station = self._station
        decoder = station.decoder
        target, step = self._target, self._target - self._last_target
        self._target, self._last_target = nan, target
        self._resting = not abs(step) > 0
        if not self._resting:
            target -= self._delay * step
        self._step_staged = station.written = False
        reachable = not decoder.absent(now_ns)
        if self.progress == BUSY:
            self._now_ns = now_ns
            if reachable:
                self._stage_step()
            else:
                self.progress = FAILED
        elif reachable and self._target_size and self._fits(target):
            number = _nearest(target)
            if not self._plain_target:
                number = self._profile.position.pattern(number)
            put_value(self._stream_pdu, self._target_at, self._target_size, decoder.order, number)
            station.write = self._stream_pdu
        if decoder.memory is not None:
            decoder.memory.sent_home = self.progress == BUSY and self._action == HOME

    def settle(self) -> None:
        """Take in how the exchange went."""
        station = self._station
        if self._reports_enabled:
            self.enabled = station.decoder.flags & ENABLED != 0
        if self._step_staged:
            self._pass_step()
            # After a missed reading the drive may have rebooted, and forgotten the steps so far.
            if not station.written or (station.decoder.missed and self._steps and not self._started):
                self.progress = FAILED
        if self.progress == BUSY:
            self._reach_next_write()

    def _stage_step(self) -> None:
        station, decoder = self._station, self._station.decoder
        if not self._reach_next_write():
            return
        step = self._steps[0]
        if decoder.missed and self._action != HALT:
            if self._action == MOVE and not self._started:
                self.progress = FAILED  # It would start later than the others.
        elif not (self.holds_start and step is self._start):
            if self._action != MOVE:
                self._values["target"] = decoder.raw
            station.write, self._step_staged = self._pdu(step), True

    def _pdu(self, step: Step) -> bytearray:
        request = self._requests[step]
        return bytearray(
            write_pdu(request.function, request.address, self._profile.encode(step, self._values))
        )

    def _reach_next_write(self) -> bool:
        """Pass the waits that are over and the steps that do not apply. True if a write is then first."""
        while True:
            if self._awaited is not None:
                heard = not self._station.decoder.missed or self._awaited.until == "always"
                if not (heard and self._is_in(self._awaited.until) and self._now_ns >= self._delay_ends_ns):
                    if not self._patient:
                        self.progress = FAILED
                    return False
                self._awaited = None
            if not self._steps:
                self._complete()
                return False
            step = self._steps[0]
            # Those two were settled as the sequence began.
            if step.when not in ("enabled", "disabled") and not self._is_in(step.when):
                self._steps.pop(0)
            elif step.values:
                return True
            else:
                self._pass_step()

    def _is_in(self, state: str) -> bool:
        mask, wanted = self._wanted[state]
        return bool(self._station.decoder.states & mask == wanted)

    def _pass_step(self) -> None:
        step = self._steps.pop(0)
        self._started = self._started or step is self._start
        if step.waits:
            self._awaited = step
            since_ns = max(self._now_ns, self._station.decoder.heard_ns)
            self._delay_ends_ns = since_ns + round(step.delay_ms * 1e6) if step.delay_ms else 0

    def _complete(self) -> None:
        self.progress = DONE
        if self._action in (ENABLE, DISABLE) and not self._reports_enabled:
            self.enabled = self._action == ENABLE

    def _fits(self, target: float) -> bool:
        in_turn = self._lowest_raw - 0.5 < target < self._lowest_raw + self._wrap - 0.5
        return in_turn and abs(target) < self._target_limit


def _limit(profile: Profile) -> float:
    """The size that a target must stay below, where it has fewer bits than the position."""
    bits = profile.width("target")
    return 2.0 ** (bits - profile.position.signed) - 0.5 if 0 < bits < profile.position.bits else inf


def _nearest(counts: float) -> int:
    return int(counts + (0.5 if counts >= 0 else -0.5))
