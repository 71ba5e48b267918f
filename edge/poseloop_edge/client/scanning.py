"""Runs a scan: checks all of it, takes its points at rest or on the fly, and climbs to the signal's peak."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from poseloop import PoseloopError, Status
from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop_edge.client import playing
from poseloop_edge.client.following import SAMPLE, Samples
from poseloop_edge.client.handshake import Commander, CommandError
from poseloop_edge.client.patterns import Pattern
from poseloop_edge.client.peak import climb
from poseloop_edge.client.reading import Reading
from poseloop_edge.client.scan_table import Scan
from poseloop_edge.client.targets import axis_number, speed_fields
from poseloop_edge.motion.codes import Cause, Code

Signal = Callable[[], float]

_STEPS_A_SECOND = 20.0  # on the fly, unless a speed is given
_SLOWINGS = 3

# A peak must stand above the map's floor by this many times the noise of so many readings.
_CLEAR_OF_NOISE, _PEAK_READINGS = 3.0, 16


@dataclass(frozen=True)
class ScanSettings:
    """See `Client.scan`."""

    signal: Signal | None = None
    fly: bool = False
    speed: float | None = None
    dwell: float = 0.0
    readings: int = 1
    climb: bool = False

    def __post_init__(self) -> None:
        if self.speed is not None and not 1e-8 <= self.speed <= 1e9:
            raise InputError(f"speed is {self.speed}; give the axes' units a second, above 0")
        if not (0 <= self.dwell <= 3600 and 1 <= self.readings <= 100_000):
            raise InputError("give a dwell of 0 to 3600 seconds, and 1 to 100,000 readings")
        if self.climb and not self.signal:
            raise InputError("a climb needs a signal")


class Scanner:
    """The centre is the commanded pose, and the axes that are not scanned stay as they are."""

    def __init__(
        self, client: Commander, pattern: Pattern, settings: ScanSettings, file: BinaryIO | None
    ) -> None:
        self._client, self._pattern, self._settings = client, pattern, settings
        self._axes = [axis_number(axis) for axis in pattern.axes]
        self._mask = sum(1 << axis for axis in self._axes)
        self.scan = Scan(client.read_axis_names(), file)
        now = self._good_reading()
        self._began, self._stops = now.time_s, now.stops
        known = now.measured_pose if np.isnan(now.commanded_pose).any() else now.commanded_pose
        self._centre = known.round(9)

    def run(self, dry_run: bool) -> None:
        pattern, settings = self._pattern, self._settings
        if not self._client.read_state().at_rest:
            raise CommandError(Cause.BUSY)
        self._check()
        if settings.signal:
            self._read_signal(1)  # one that fails does so before anything moves
        if settings.fly:
            self._fly(dry_run)
        if dry_run:
            return
        for offset in () if settings.fly else pattern.offsets:
            self._visit(offset, "scan")
        if settings.climb:
            self._climb()
        else:
            self._go(np.zeros(len(self._axes)))

    def _poses(self, offsets: Floats) -> Floats:
        poses = np.tile(self._centre, (*offsets.shape[:-1], 1))
        poses[..., self._axes] += offsets
        return poses

    def _check(self) -> None:
        """Every straight run, and the way back. On the fly, the runtime checks the path as it does any table."""
        offsets = self._pattern.offsets
        indices = [len(offsets) - 1] if self._settings.fly else self._pattern.corners().tolist()
        stops = np.vstack([offsets[indices], 0 * offsets[0]])
        try:
            playing.reach(self._client, self._poses(stops), self._mask)
        except playing.TrajectoryError as error:
            raise self._placed(error, stops[error.index], [*indices, None][error.index]) from None

    def _placed(self, error: CommandError, offset: Floats, index: int | None) -> CommandError:
        where = ", ".join(map("{}={:g}".format, self._pattern.axes, self._poses(offset)[self._axes]))
        placed = CommandError(error.cause, error.subject, error.limit)
        placed.index = index
        placed.args = (f"nothing was moved; on the scan's way to {where}: {error.args[0]}",)
        return placed

    # Stepped

    def _require_leave(self) -> None:
        """Between two moves the runtime has nothing to stop, and another client may have taken command."""
        if (now := self._client.read_state()).sequence != self._client.sequence:
            self._client.is_done(now)  # raises, and says why
        self._require_no_stop()

    def _require_no_stop(self) -> None:
        if self._client.read_motion().stops != self._stops:
            self._client.command(Code.STOP)  # in case a motion has been sent since
            raise CommandError(Cause.STOPPED)

    def _go(self, offset: Floats) -> None:
        client, speed = self._client, self._settings.speed
        self._require_leave()
        client.start(Code.MOVE, self._poses(offset), axes=self._mask, **speed_fields(speed, speed))
        self._require_no_stop()
        client.finish()

    def _visit(self, offset: Floats, stage: str) -> float:
        self._go(offset)
        if self._settings.dwell:
            until = time.monotonic() + self._settings.dwell
            self._client.follow(lambda _: time.monotonic() >= until, self._client.beat)
        now = self._good_reading()
        signal = float(self._read_signal(self._settings.readings).mean())
        self.scan.add(now.time_s - self._began, now.measured_pose, signal, stage)
        return signal

    def _good_reading(self) -> Reading:
        """One late reply is no reason to lose a point. A pose that stays bad is NaN."""
        site = self._client.site
        for _ in range(site.missed_cycles + 1):
            if (now := self._client.read_motion()).measured_status == Status.OK:
                return now
            time.sleep(site.period_s)
        now.measured_pose[:] = math.nan
        return now

    def _read_signal(self, count: int) -> Floats:
        signal = self._settings.signal
        values = [signal() for _ in range(count)] if signal else [math.nan]
        try:
            return np.array([float(value) for value in values])
        except (TypeError, ValueError):
            raise InputError(f"the signal gave {values[0]!r}; it must give one number") from None

    # On the fly

    def _fly(self, dry_run: bool) -> None:
        client, pattern = self._client, self._pattern
        times, offsets, passes = pattern.flight(self._settings.speed or _STEPS_A_SECOND * pattern.step[0])
        table, speed = playing.table_of(times, self._poses(offsets)), 1.0
        flight = _Flight(passes, self._add_in_flight, self._read_signal, client.site.period_s)
        self._flight_began: float | None = None

        def watch(samples: Samples) -> None:
            if self._flight_began is None:  # a stop may have come and gone while the table was sent
                self._require_no_stop()
            flight.watch(samples)

        for slowings_left in reversed(range(_SLOWINGS + 1)):
            try:
                self._require_leave()
                playing.play(client, table, playing.Settings(speed, watch=watch), dry_run)
                break
            except playing.TrajectoryError as error:
                if not (slowings_left and error.scale == 1 and error.speed and error.speed < speed):
                    index = min(int(np.searchsorted(passes, times[error.index])), len(passes) - 1)
                    raise self._placed(error, offsets[error.index], index) from None
                speed = error.speed
        flight.finish()

    def _add_in_flight(self, seconds: float, newest_s: float, pose: Floats, signal: float) -> None:
        if self._flight_began is None:
            self._flight_began = self._client.read_motion().time_s - newest_s - self._began
        self.scan.add(self._flight_began + seconds, pose, signal, "scan")

    # Climbing

    def _climb(self) -> None:
        signals, offsets = self.scan.points["signal"], self._pattern.offsets
        seen = np.flatnonzero(np.isfinite(signals))
        if not len(seen):
            raise PoseloopError("the signal gave no finite number, so there is no peak to climb to")
        start, floor = offsets[seen[signals[seen].argmax()]], float(np.percentile(signals[seen], 10))
        peak = climb(self._probe, self._pattern, start, floor)
        self._go(start if peak is None else peak)
        now, values = self._good_reading(), self._read_signal(max(self._settings.readings, _PEAK_READINGS))
        noise = values.std() / math.sqrt(self._settings.readings)
        if peak is None or not values.mean() - floor > _CLEAR_OF_NOISE * noise:
            raise PoseloopError(
                "no peak stands clear of the noise inside the scan; scan wider or finer from here, where the "
                "signal was about highest, or average more readings"
            )
        self.scan.add(now.time_s - self._began, now.measured_pose, float(values.mean()), "peak")
        self.scan.peak = self._poses(peak)

    def _probe(self, offset: Floats) -> float:
        if not math.isfinite(signal := self._visit(offset, "climb")):
            raise PoseloopError(f"the signal gave {signal} during the climb")
        return signal


class _Flight:
    """Gives each point the pose and the signal of the moment at which the table's clock passed it."""

    def __init__(
        self,
        passes: Floats,
        add: Callable[[float, float, Floats, float], None],
        read_signal: Callable[[int], Floats],
        period_s: float,
    ) -> None:
        self._passes, self._add, self._read_signal, self._period = passes, add, read_signal, period_s
        self._samples, self._taken = np.zeros(0, SAMPLE), 0
        self._signals: list[tuple[float, float]] = []  # the last few, each with its time

    def watch(self, samples: Samples) -> None:
        if not len(samples):
            return
        self._samples = np.hstack([self._samples[-1:], samples])
        began, value = time.monotonic(), float(self._read_signal(1)[0])
        # The newest sample is half a period old on average.
        at = samples["time"][-1] + (self._period + time.monotonic() - began) / 2
        self._signals = [*self._signals[-2:], (at, value)]
        self._take(int(np.searchsorted(self._passes, samples["table_time"][-1], "right")))

    def finish(self) -> None:
        """The table's clock may stop a rounding error short of the last point."""
        if len(self._samples):
            self._take(len(self._passes))

    def _take(self, end: int) -> None:
        samples, due = self._samples, self._passes[self._taken : end]
        if not len(due):
            return
        self._taken = end
        times = np.interp(due, samples["table_time"], samples["time"])
        poses = np.column_stack([np.interp(times, samples["time"], axis) for axis in samples["pose"].T])
        signals = np.interp(times, *np.transpose(self._signals))
        if len(due) > 2:  # the signal is too slow to say anything of those between
            signals[1:-1] = math.nan
        for seconds, pose, signal in zip(times.tolist(), poses, signals.tolist(), strict=True):
            self._add(seconds, samples["time"][-1], pose, signal)
