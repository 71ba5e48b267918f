"""Carries one link's requests over a socket or a UART. Nothing here ever asks for a write."""

import select

from poseloop_board.clock import Clock

from poseloop.kernel.codes import DRIVE_SILENT
from poseloop_edge.drives.channel import Channel, Station
from poseloop_edge.modbus.client import BROKEN, WAITING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Link:
    def __init__(self, rtu: bool, stations: "list[Station]", clock: Clock) -> None:
        # With only reads to make, the buffers can be far smaller than a full frame.
        registers = max(max(block[1], station.marker[1]) for station in stations for block in station.blocks)
        self.channel = Channel(rtu, stations, 12 + 2 * registers)
        self._clock = clock
        self._poller = select.poll()
        self._port: Any = None
        self._heard_ns = 0

    def read(self, deadline_ns: int, drives_after: int) -> None:
        """Read every drive, sharing the time to the deadline with that many more on other links."""
        channel, clock = self.channel, self._clock
        channel.begin()
        try:
            if not self._ready():
                channel.lose_link(DRIVE_SILENT)
            while channel.left:
                left, now_ns = channel.left, clock.now_ns()
                turn_ends_ns = now_ns + (deadline_ns - now_ns) // (left + drives_after)
                while channel.left == left:
                    self._ask(turn_ends_ns)
        except OSError:
            self._drop()
            channel.lose_link(DRIVE_SILENT)

    def _ask(self, until_ns: int) -> None:
        channel, client, clock = self.channel, self.channel.client, self._clock
        if clock.now_ns() >= until_ns:
            return channel.skip()
        length = channel.prepare()
        channel.sent()
        sampled_ns = self._send(memoryview(client.request)[:length])
        verdict = WAITING
        while verdict == WAITING:
            wait_ms = clock.ms_until(until_ns)
            if self._poller.poll(wait_ms):
                client.filled += self._receive(memoryview(client.inbox)[client.filled :])
                self._heard_ns = clock.now_ns()
                verdict = channel.collect(sampled_ns, self._heard_ns)
            if verdict == WAITING and not wait_ms:
                return channel.give_up()
        if verdict == BROKEN:
            self._drop()

    def _ready(self) -> bool:
        return True

    def _drop(self) -> None:
        """The port has failed."""

    def _send(self, request: memoryview) -> int:
        """Returns when the request reaches the drive."""
        raise NotImplementedError

    def _receive(self, space: memoryview) -> int:
        raise NotImplementedError
