# cython: annotation_typing=False, infer_types=True, wraparound=False
"""One cycle's requests to the drives on one link, in order. The caller moves the bytes and keeps time."""

from typing import TYPE_CHECKING, Any

import cython

from poseloop.kernel.codes import DRIVE_BAD_REPLY, DRIVE_SILENT, NO_DATA
from poseloop_edge.portable.codec import GOOD, MAX_FRAME, READ_WRITE, REFUSED, WRITE_MANY
from poseloop_edge.portable.requester import WAITING

if not cython.compiled:
    from poseloop_edge.portable.codec import data_offset, put_read
    from poseloop_edge.portable.decode import Decoder
    from poseloop_edge.portable.requester import ReplyOrder, Requester

if TYPE_CHECKING:
    from poseloop_edge.portable.checks import Checks

# The outstanding request is one of these, or else the number of the block that it reads.
_MARKER = -1
_WRITE = -2
_CHECK = -3


class Station:
    """One drive on a link: what to ask it, and what it answered.

    To write in the coming cycle, set `write` to the PDU. It is sent at most once; afterwards `written` tells
    whether it was acknowledged. With `read_write`, an FC 16 joins the first read as an FC 23.
    """

    def __init__(self, unit: int, layout: dict[str, Any]) -> None:
        self.unit = unit
        self.blocks: list[list[int]] = layout["blocks"]  # each an address, a count and a function
        self.marker: list[int] = layout["marker"]
        self.read_write: bool = layout["read_write"]
        self.longest_frame: int = layout["longest_frame"]  # of those that reading takes
        self.decoder = Decoder(layout)
        self.checks: Checks | None = None
        if layout["checks"]:
            # A board has the heap to load only what its drives need.
            from poseloop_edge.portable import checks

            self.checks = checks.Checks(layout["checks"])
        self.order: ReplyOrder  # the poller sets it, on a serial link only
        self.exception = 0
        self.write: bytearray | None = None
        self.written = False


class Poller:
    """Call `begin`. Then, while any drive is `left`: `prepare`, `sent`, and `collect` or `give_up`."""

    def __init__(self, rtu: bool, stations: "list[Station]", longest_frame: int = MAX_FRAME) -> None:
        self.requester = Requester(rtu, longest_frame)
        self.stations = stations
        for station in stations if rtu else ():
            station.order = ReplyOrder()
        self.station = stations[0]
        self.left = 0
        self._block = self._asked = 0
        self._writing = False

    def begin(self) -> None:
        self.left = len(self.stations)
        self._block = 0
        self.station = self.stations[0]

    def prepare(self) -> int:
        """Build the next request in `requester.request`, and return its length."""
        station = self.station
        request = self.requester.request
        at = self.requester.pdu_at
        self._writing = False
        if self.requester.rtu and station.order.needs_marker():
            self._asked = _MARKER
            return self.requester.seal(station.unit, self._put_read(station.marker))
        if station.checks is not None and station.checks.due:
            self._asked = _CHECK
            return self.requester.seal(station.unit, self._put_read(station.checks.next()))

        write = station.write
        if write is None or (self.requester.rtu and not station.order.in_step()):
            self._asked = self._block
            return self.requester.seal(station.unit, self._put_read(station.blocks[self._block]))

        self._writing, self._asked, start = True, _WRITE, 0
        if station.read_write and write[0] == WRITE_MANY:
            self._asked, start = self._block, 1
            at = self._put_read(station.blocks[self._block]) - 1
            request[self.requester.pdu_at] = READ_WRITE
        for offset in range(start, len(write)):
            request[at + offset] = write[offset]
        return self.requester.seal(station.unit, at + len(write))

    def sent(self) -> None:
        """The prepared request is on its way."""
        if self.requester.rtu:
            self.station.order.sent()
        if self._writing:
            self.station.write = None

    def on_last_request(self) -> bool:
        """Whether the outstanding request is the cycle's last."""
        return self.left == 1 and self._asked == len(self.station.blocks) - 1

    def collect(self, sampled_ns: int, now_ns: int) -> int:
        """Take in what the requester has received. Returns its verdict; WAITING means that more is needed.

        `sampled_ns` is when the request reached the drive.
        """
        verdict = self.requester.poll()
        if verdict == WAITING:
            return verdict
        station = self.station
        certain = not self.requester.rtu or station.order.answered(verdict)
        if verdict != GOOD:
            station.exception = self.requester.inbox[self.requester.reply_at + 1] if verdict == REFUSED else 0
            if station.checks is not None and station.exception and certain and self._asked == _CHECK:
                station.checks.note_refusal()
            self._fail(DRIVE_BAD_REPLY)
        elif station.checks is not None and certain and self._asked == _CHECK:
            self._check(station.checks)
        elif certain and self._asked != _MARKER:
            station.written = station.written or self._writing
            if self._asked != _WRITE:
                self._take(sampled_ns, now_ns)
        return verdict

    def give_up(self) -> None:
        """The present drive has had its time."""
        self.station.exception = 0
        self._fail(DRIVE_BAD_REPLY if self.requester.garbled else DRIVE_SILENT)

    def skip(self) -> None:
        """There is no time to ask the present drive."""
        self._fail(DRIVE_SILENT)

    def lose_link(self, status: int) -> None:
        """The connection is gone, and with it every request that is not yet answered."""
        self.requester.clear()
        for station in self.stations:
            station.decoder.link_lost = True
            if station.checks is not None:
                station.checks.begin()
        while self.left:
            self._fail(status)

    def _put_read(self, read: list[int]) -> int:
        return put_read(self.requester.request, self.requester.pdu_at, read[2], read[0], read[1])

    def _data_at(self) -> int:
        return self.requester.reply_at + data_offset(self.requester.inbox[self.requester.reply_at])

    def _check(self, checks: "Checks") -> None:
        """One check takes the drive's whole turn, so that the others on its link lose no time."""
        station = self.station
        station.exception = 0
        checks.take(self.requester.inbox, self._data_at(), station.decoder)
        station.decoder.miss(NO_DATA if checks.failed < 0 else DRIVE_BAD_REPLY)
        self._next_station()

    def _take(self, sampled_ns: int, now_ns: int) -> None:
        station = self.station
        checks = station.checks
        if checks is not None and station.decoder.absent(now_ns) and not checks.recent:
            checks.begin()
            self._fail(NO_DATA)
        elif not station.decoder.take(self._block, self.requester.inbox, self._data_at(), sampled_ns):
            self._fail(DRIVE_BAD_REPLY)
        elif self._block + 1 < len(station.blocks):
            self._block += 1
        else:
            station.decoder.finish(now_ns)
            station.exception = 0
            if checks is not None:
                checks.recent = False
            self._next_station()

    def _fail(self, status: int) -> None:
        checks = self.station.checks
        if checks is not None and (checks.due or checks.recent):
            checks.begin()
        self.station.decoder.miss(status)
        self._next_station()

    def _next_station(self) -> None:
        self.station.write = None
        self._block = 0
        self.left -= 1
        if self.left:
            self.station = self.stations[len(self.stations) - self.left]
