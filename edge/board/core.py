"""All that a board decides, with no I/O. On an Arm board, this and all that it calls is native code.

So a public method takes at most three arguments, each a small integer or the `wire` buffer, and returns a small
integer. `ticks` is the time from time.ticks_us, which must be told at least once in eight minutes.
"""

import struct
from array import array
from typing import TYPE_CHECKING, Any

from poseloop_board.engine import ERROR_BOUND, ITERATIONS, Engine
from poseloop_board.registers import PoseRegisters
from poseloop_board.turns import Turns, ms_until

from poseloop.kernel.codes import ASTRAY, DRIVE_SILENT, NO_DATA, OK, STALE
from poseloop_edge.portable.drive_codes import CHANGED, FROZEN, JUMPED
from poseloop_edge.portable.poller import Station
from poseloop_edge.portable.position import Position
from poseloop_edge.portable.sample import Sample

if TYPE_CHECKING:
    Ticks = Any  # the stubs keep them from being used as numbers
else:
    Ticks = int

_NAN = float("nan")
_TICKS = 0x1FFFFFFF


class Core:
    """A cycle is `begin`; for each link `open`, and `ask` and `hear` until there is nothing to ask; then `finish`."""

    def __init__(self, settings: dict[str, Any], engine: Engine) -> None:
        self._engine = engine
        self._period_ns: int = settings["period_ns"]
        self._max_age_ns: int = settings["max_age_ns"]
        stations = [Station(unit, settings["layouts"][kind]) for unit, kind in settings["drives"]]
        self._positions = [
            Position(stations[i].decoder, each) for i, each in enumerate(settings["positions"])
        ]
        self._identities = [-1] * len(stations)
        self._links = [Turns(link, [stations[i] for i in link["drives"]]) for link in settings["links"]]
        self._link = self._links[0]
        self._registers = PoseRegisters(settings["registers"])
        self._q = array(settings["typecode"], [_NAN] * 8)
        self._no_results = array(settings["typecode"], [_NAN] * (ERROR_BOUND + 1) + [0.0] * 5)
        self._results = array(settings["typecode"], self._no_results)
        self._sample = Sample(self._positions, self._q, self._period_ns)
        self._doubts = (JUMPED, FROZEN, CHANGED)
        self._status, self._solved, self._astray = NO_DATA, False, False
        self._cycle = self._ticks = self._now_ns = self._started_ns = self._due_ns = 0

    def begin(self, ticks: Ticks) -> None:
        self._started_ns = self._tell(ticks)
        self._status, self._solved = NO_DATA, False

    def open(self, link: int, ticks: Ticks) -> int:
        """Turn to this link. Returns whether it has been silent for so long that it should be made anew."""
        self._link = self._links[link]
        # A reading any later than this would be stale by the time that it is solved.
        return self._link.begin(self._tell(ticks), self._started_ns + self._max_age_ns // 2)

    def ask(self, wire: bytearray, ticks: Ticks) -> int:
        """Write the link's next request. Returns its length, or 0 if there is none."""
        return self._link.ask(wire, self._tell(ticks))

    def pause_us(self, noise: int, ticks: Ticks) -> int:
        """How long a serial line, which has just brought this many stray bytes, must rest before the request."""
        return self._link.pause_us(noise > 0, self._tell(ticks))

    def hear(self, wire: bytearray, count: int, ticks: Ticks) -> int:
        """Take this many bytes from the link. Returns the milliseconds to wait for more, or 0 to ask again."""
        return self._link.hear(wire, count, self._tell(ticks))

    def lose_link(self) -> None:
        self._link.poller.lose_link(DRIVE_SILENT)

    def finish(self, ticks: Ticks) -> int:
        """Judge the readings, and solve. Returns the doubts that a restart must `recall`."""
        self._due_ns = max(self._due_ns + self._period_ns, self._tell(ticks))
        self._note_replacements()
        status = self._sample.update(self._started_ns)
        doubts, bit, trusted = 0, 2, True
        for position in self._positions:
            trust = position.trust
            if position.report.status == OK and position.report.rebased:
                self._astray = False
            trusted = trusted and trust.homed and not trust.suspect
            for doubt in self._doubts:
                doubts |= bit if trust.suspect & doubt else 0
                bit <<= 1
        if status == OK and self._astray:
            status = ASTRAY
        if status == OK:
            status = self._engine.step(self._q, self._results)
            self._solved, self._astray = True, status == ASTRAY
            for position in self._positions:
                self._results[ERROR_BOUND] += position.pose_doubt()
        elif not trusted:
            # Across a mere gap the platform is still followed, which matters if it is outside the workspace.
            self._engine.reset()
        self._status, self._cycle = status, self._cycle + 1
        return doubts | self._astray

    def abandon(self) -> None:
        """The cycle was cut short."""
        self._status, self._solved = NO_DATA, False
        self._engine.reset()

    def recall(self, doubts: int) -> None:
        """Bit 0 is a platform that is astray. Each drive has the next three: jumped, frozen and changed."""
        self._astray = doubts & 1 != 0
        for position in self._positions:
            for doubt in self._doubts:
                doubts >>= 1
                position.trust.suspect |= doubt if doubts & 1 else 0

    def ms_to_spare(self, ticks: Ticks) -> int:
        """Until the next cycle. One that overruns delays the next; the age of the pose shows it."""
        return ms_until(self._due_ns, self._tell(ticks))

    def greet(self, slot: int) -> None:
        """A new PLC has this slot."""
        self._registers.greet(slot)

    def take(self, slot: int, wire: bytearray, count: int) -> None:
        """Take bytes from a PLC. Then `answer`, until nothing is left."""
        self._registers.take(slot, wire, count)

    def answer(self, slot: int, wire: bytearray, ticks: Ticks) -> int:
        """Write the next reply. Returns its length, 0 if there is none, or -1 if the PLC does not speak Modbus."""
        length = self._registers.request_length(slot)
        if length <= 0:
            return length
        age_ns = self._tell(ticks) - self._sample.time_ns
        stale = self._cycle > 0 and age_ns > self._max_age_ns
        results = self._results if self._solved and not stale else self._no_results
        status = STALE if stale else self._status
        self._registers.show(status, self._cycle & 0xFFFFFFFF, age_ns / 1e6, self._q, results)
        return self._registers.answer(slot, length, wire)

    def try_vector(self, wire: bytearray) -> int:
        """Replace eight doubles with the Engine's results for them, and return the status."""
        for index in range(len(self._q)):
            self._q[index] = struct.unpack_from("<d", wire, 8 * index)[0]
        self._engine.reset()
        status = self._engine.step(self._q, self._results)
        for index in range(ITERATIONS):
            struct.pack_into("<d", wire, 8 * index, self._results[index])
        return status

    def _note_replacements(self) -> None:
        for index in range(len(self._positions)):
            position = self._positions[index]
            if position.report.status == OK and position.report.identity >= 0:
                if self._identities[index] not in (-1, position.report.identity):
                    position.trust.suspect |= CHANGED
                self._identities[index] = position.report.identity

    def _tell(self, ticks: Ticks) -> int:
        """The time in nanoseconds, on a clock that never wraps and is never 0."""
        self._now_ns += 1000 * (ticks - self._ticks & _TICKS) if self._now_ns else 1000
        self._ticks = ticks
        return self._now_ns
