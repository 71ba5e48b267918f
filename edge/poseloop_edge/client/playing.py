"""Feeds a timed trajectory to the runtime's buffer, and reads back how it is followed."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from numpy.typing import ArrayLike

from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop_edge.client.following import SAMPLE, Following, Run, Samples
from poseloop_edge.client.handshake import Commander, CommandError, as_numbers
from poseloop_edge.client.reading import Reading
from poseloop_edge.motion.codes import Cause, Code
from poseloop_edge.motion.timed import BANDWIDTH_HZ, BANDWIDTHS_HZ, LONGEST_DELAY_S
from poseloop_edge.plc.register_map import CELLS, ROWS, ROWS_PER_WRITE, SAMPLES, TABLE, TRACE

# Each call starts the table anew, and gives it in blocks of rows: a time, then a pose.
Table = Callable[[], Iterable[Floats]]
Watch = Callable[[Samples], object]

_OUT_OF_REACH = {Cause.TRAVEL, Cause.STROKE, Cause.DEAD_CENTRE, Cause.PATH_UNPROVEN}
_OUT_OF_REACH |= {Cause.BASE_SWIVEL, Cause.PLATFORM_SWIVEL, Cause.LEG_CLEARANCE}
_TOO_FAST = {Cause.TABLE_SPEED, Cause.TABLE_ACCELERATION, Cause.TABLE_JERK}
_ABOUT_A_ROW = {*_OUT_OF_REACH, *_TOO_FAST, Cause.BAD_ROW, Cause.TABLE_TOO_FINE}

_BLOCK_ROWS = 4096
_NO_ROWS = np.empty((0, len(CELLS)))
_table_numbers = count()


@dataclass(frozen=True)
class Settings:
    """With no `bandwidth`, it is the default, doubled until the table's detail passes the smoothing."""

    speed: float = 1.0
    scale: float = 1.0
    bandwidth: float | None = None
    delay: float = 0.0
    capture: bool = False
    watch: Watch | None = None

    def __post_init__(self) -> None:
        if not 0 < self.scale <= 1:
            raise InputError(f"scale is {self.scale}; give a fraction, above 0 and up to 1")
        if self.bandwidth is not None and not BANDWIDTHS_HZ[0] <= self.bandwidth <= BANDWIDTHS_HZ[1]:
            raise InputError("bandwidth is {}; give {:g} to {:g} Hz".format(self.bandwidth, *BANDWIDTHS_HZ))


class TrajectoryError(CommandError):
    """A table that was refused at the row `index`, counted from 0.

    It passes if given both this `scale` and this `speed`. Either is None if it is not known.
    """

    index: int

    def __init__(self, error: CommandError, found: Reading, asked: Settings) -> None:
        super().__init__(error.cause, error.subject, error.limit)
        self.index = found.refused_row
        self.scale = _passing(found.passing_scale * asked.scale, asked.scale)
        self.speed = _passing(found.passing_speed, asked.speed)
        if error.cause in _OUT_OF_REACH and self.scale == asked.scale:  # the way to the first row is to blame
            self.scale = self.speed = None

        changes = (("scale", self.scale, asked.scale), ("speed", self.speed, asked.speed))
        self.changes = {name: value for name, value, old in changes if value not in (None, old)}

    def describe(self, place: str, setting: str) -> str:
        """With the row called `place`, and each setting that would help written by the format `setting`."""
        changes = " ".join(setting.format(*change) for change in self.changes.items())
        verb = "passes" if self.speed else "is in reach"
        return f"{place}: {self.args[0]}" + (f" The table {verb} with {changes}" if changes else "")

    def __str__(self) -> str:
        return self.describe(f"row {self.index}", "{}={:g}")


def _passing(value: float, asked: float) -> float | None:
    """Rounded down to two figures, unless it is what was asked for."""
    if not value > 0:
        return None
    if value >= asked * (1 - 1e-6):
        return asked
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{math.floor(value / unit) * unit:.2g}")


def table_of(times: ArrayLike, poses: ArrayLike) -> Table:
    stamps, rows = np.asarray(times, np.float64), np.asarray(poses, np.float64)
    if stamps.ndim != 1 or rows.shape != (len(stamps), 6) or not len(stamps):
        raise InputError(
            f"expected n times and n poses of 6 numbers, and got shapes {stamps.shape} and {rows.shape}"
        )
    parts = [slice(at, at + _BLOCK_ROWS) for at in range(0, len(stamps), _BLOCK_ROWS)]
    return lambda: (np.column_stack([stamps[part], rows[part]]) for part in parts)


def play(client: Commander, table: Table, settings: Settings, dry_run: bool) -> Run:
    bandwidth = settings.bandwidth or BANDWIDTH_HZ
    while True:
        try:
            return _play_at(client, table, replace(settings, bandwidth=bandwidth), dry_run)
        except TrajectoryError as error:
            bandwidth *= 2
            if error.cause != Cause.TABLE_TOO_FINE or settings.bandwidth or bandwidth > BANDWIDTHS_HZ[1]:
                raise


def _play_at(client: Commander, table: Table, settings: Settings, dry_run: bool) -> Run:
    """PLAY checks what the buffer holds. A longer table is sent twice: to be checked, and then to be played."""
    feed = _Feed(client, table(), settings)
    feed.fill()
    if dry_run or not feed.ended:
        checked = feed.carry_out(Code.CHECK_TABLE)
        if dry_run:
            return checked
        feed = _Feed(client, table(), settings)
        feed.fill()
    return feed.carry_out(Code.PLAY)


def reach(client: Commander, poses: Floats, axes: int) -> None:
    """Raises CommandError unless a move of the masked `axes` to each pose in turn would be accepted."""
    feed = _Feed(client, table_of(np.zeros(len(poses)), poses)(), Settings())
    feed.send()
    feed.carry_out(Code.REACH_TABLE, axes)


def track(client: Commander, targets: Iterable[tuple[float, ArrayLike]], settings: Settings) -> Run:
    if not 0 < settings.delay <= LONGEST_DELAY_S:
        raise InputError(f"delay is {settings.delay}; give seconds, above 0 and up to {LONGEST_DELAY_S:g}")
    feed = _Feed(client, (np.array([[stamp, *as_numbers(pose, 6)]]) for stamp, pose in targets), settings)
    feed.send()
    return feed.carry_out(Code.TRACK)


class _Feed:
    """One sending of a table, and the command that uses it."""

    def __init__(self, client: Commander, blocks: Iterable[Floats], settings: Settings) -> None:
        self._client, self._settings = client, settings
        self._slice_s = min(0.02, client.site.heartbeat_ms / 5000)  # of work between heartbeats
        self._writes: Iterator[Floats] = (
            block[at : at + ROWS_PER_WRITE] for block in blocks for at in range(0, len(block), ROWS_PER_WRITE)
        )
        self._number, self._sent, self.ended = next(_table_numbers) % 0xFFFF + 1, 0, False
        self._following, self._last_us, self._elapsed_us = Following(settings.capture), -1, 0
        client.read_state()  # refuses another word order, in which the rows would be misread
        client.beat()
        self._write(_NO_ROWS)
        self._room: int = client.read_blocks(TABLE).rows_room

    def fill(self) -> None:
        while self._can_send:
            self._keep_up()

    def send(self) -> None:
        rows = next(self._writes, _NO_ROWS)
        self.ended = not len(rows)
        if self.ended and not self._sent:
            raise InputError("the trajectory holds no pose")
        self._write(rows)
        self._sent, self._room = self._sent + len(rows), self._room - len(rows)

    def carry_out(self, code: Code, axes: int = 0) -> Run:
        client, settings = self._client, self._settings
        bandwidth = settings.bandwidth or BANDWIDTH_HZ
        client.start(code, [settings.scale, bandwidth, settings.delay], speed=settings.speed, axes=axes)
        try:
            client.follow(self._is_done, self._keep_up, lambda: self._can_send)
        except Exception as error:
            if code in (Code.PLAY, Code.TRACK) and not isinstance(error, CommandError):
                client.abandon()
            raise
        found = client.read_blocks(TABLE)
        return self._following.run(found.lead_ms, (found.smoothed_length, found.smoothed_angle), bandwidth)

    def _keep_up(self) -> None:
        until = time.monotonic() + self._slice_s
        while self._can_send and time.monotonic() < until:
            self.send()
        self._client.beat()

    def _is_done(self, reading: Reading) -> bool:
        found = self._read_trace()
        try:
            return self._client.is_done(reading)
        except CommandError as error:
            if error.cause in _ABOUT_A_ROW:
                raise TrajectoryError(error, found, self._settings) from None
            raise

    @property
    def _can_send(self) -> bool:
        return self._room >= ROWS_PER_WRITE and not self.ended

    def _write(self, rows: Floats) -> None:
        cells = rows.ravel().tolist() + [0.0] * len(CELLS) * (ROWS_PER_WRITE - len(rows))
        fields = {"table": self._number, "row_count": len(rows), "first_row": self._sent, "ends": self.ended}
        self._client.connection.write_block(ROWS, fields | {"rows": cells})

    def _read_trace(self) -> Reading:
        """Take the new samples, and return the table's registers. A backlog must not hold up the heartbeat."""
        rows, beat_at = [], time.monotonic() + self._slice_s
        while True:
            values = self._client.connection.read(TABLE, TRACE)
            self._room = values["rows_room"]
            present = [n for n in SAMPLES if not math.isnan(values[f"table_time_{n}"])]
            for n in present:
                now_us, requested = values[f"time_us_{n}"], values[f"requested_{n}"]
                self._elapsed_us += (now_us - self._last_us) % 2**32 if self._last_us >= 0 else 0
                self._last_us = now_us
                pose = [a + b for a, b in zip(requested, values[f"error_{n}"], strict=True)]
                rows.append((self._elapsed_us / 1e6, values[f"table_time_{n}"], requested, pose))
            if len(present) < len(SAMPLES):
                break
            if time.monotonic() > beat_at:
                self._keep_up()
                beat_at = time.monotonic() + self._slice_s
        samples = np.array(rows, SAMPLE)
        self._following.add(samples)
        if self._settings.watch:
            self._settings.watch(samples)
        return Reading(**values)
