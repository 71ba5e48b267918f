"""Gives each drive on one link its turn of a cycle."""

from typing import Any

from poseloop_board.sizes import WIRE_BYTES

from poseloop_edge.portable.poller import Poller, Station
from poseloop_edge.portable.requester import WAITING

# A connection that brings no reply for this long is made anew.
_PATIENCE_NS = 2_000_000_000


def ms_until(time_ns: int, now_ns: int) -> int:
    """Rounded up, and 0 once the time has come."""
    return (time_ns - now_ns + 999_999) // 1_000_000 if time_ns > now_ns else 0


class Turns:
    """The time to the deadline is shared with the drives of later links. Nothing here ever asks for a write."""

    def __init__(self, settings: dict[str, Any], stations: list[Station]) -> None:
        # With only reads to make, the buffers can be far smaller than a full frame.
        longest = min(max(station.longest_frame for station in stations), WIRE_BYTES)
        self.poller = Poller("gap_ns" in settings, stations, longest)
        self._gap_ns: int = settings.get("gap_ns", 0)
        self._byte_ns: int = settings.get("byte_ns", 0)
        self._drives_after: int = settings["drives_after"]
        self._deadline_ns = self._turn = self._turn_ends_ns = 0
        self._length = self._sampled_ns = self._heard_ns = 0

    def begin(self, now_ns: int, deadline_ns: int) -> bool:
        """Returns whether the link has been silent for too long."""
        self.poller.begin()
        self._deadline_ns, self._turn = deadline_ns, 0
        silent = now_ns - self._heard_ns > _PATIENCE_NS
        if silent or not self._heard_ns:
            self._heard_ns = now_ns
        return silent

    def ask(self, wire: bytearray, now_ns: int) -> int:
        poller = self.poller
        while poller.left:
            if self._turn != poller.left:
                self._turn, sharing = poller.left, poller.left + self._drives_after
                self._turn_ends_ns = now_ns + (self._deadline_ns - now_ns) // sharing
            if now_ns < self._turn_ends_ns:
                self._length, self._sampled_ns = poller.prepare(), now_ns
                poller.sent()
                for at in range(self._length):
                    wire[at] = poller.requester.request[at]
                return self._length
            poller.skip()
        return 0

    def pause_us(self, noisy: bool, now_ns: int) -> int:
        pause_ns = self._gap_ns if noisy else max(self._heard_ns + self._gap_ns - now_ns, 0)
        self._sampled_ns = self._heard_ns = now_ns + pause_ns + self._length * self._byte_ns
        return (pause_ns + 999) // 1000

    def hear(self, wire: bytearray, count: int, now_ns: int) -> int:
        requester, at = self.poller.requester, 0
        while at < count:
            self._heard_ns = now_ns
            taken = min(count - at, requester.room())
            for offset in range(taken):
                requester.inbox[requester.filled + offset] = wire[at + offset]
            requester.filled += taken
            at += taken
            if self.poller.collect(self._sampled_ns, now_ns) != WAITING:
                return 0
        if now_ns >= self._turn_ends_ns:
            self.poller.give_up()
        return ms_until(self._turn_ends_ns, now_ns)
