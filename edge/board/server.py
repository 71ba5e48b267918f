"""Carries PLCs' requests to the Core, and its replies back, over TCP."""

import select
import socket
from time import ticks_us
from typing import Any

from poseloop_board.core import Core
from poseloop_board.sizes import CONNECTIONS, PLC_BYTES


class PoseServer:
    """One connection too many pushes out the one that has been quiet the longest."""

    def __init__(self, host: str, port: int, core: Core, wire: bytearray) -> None:
        self._core, self._wire = core, wire
        address = socket.getaddrinfo(host, port, 0, socket.SOCK_STREAM)[0]
        self._listener = socket.socket(address[0], socket.SOCK_STREAM)
        self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._listener.bind(address[-1])
        self._listener.listen(2)
        self._listener.setblocking(False)
        self._poller = select.poll()
        self._poller.register(self._listener, select.POLLIN)
        self._peers: list[Any] = [None] * CONNECTIONS
        self._quietest_first = list(range(CONNECTIONS))

    def close(self) -> None:
        for slot in range(CONNECTIONS):
            self._close(slot)
        self._listener.close()

    def serve(self, wait_ms: int) -> None:
        """Wait up to this long for requests, and answer those that have come."""
        for event in self._poller.ipoll(wait_ms):
            if not self._attend(event[0]):
                return

    def _attend(self, port: Any) -> bool:
        """Returns whether the connections are as they were, so that the poller's other events still hold."""
        if port is self._listener:
            self._accept()
            return False
        slot = self._peers.index(port)
        if self._survives(slot):
            return True
        self._close(slot)
        return False

    def _accept(self) -> None:
        slot = self._peers.index(None) if None in self._peers else self._quietest_first[0]
        self._close(slot)
        try:
            peer = self._listener.accept()[0]
        except OSError:
            return
        peer.setblocking(False)
        self._poller.register(peer, select.POLLIN)
        self._peers[slot] = peer
        self._core.greet(slot)
        self._note_heard(slot)

    def _survives(self, slot: int) -> bool:
        try:
            return self._receive(slot)
        except OSError:
            return False

    def _receive(self, slot: int) -> bool:
        """Returns whether the connection is still of use."""
        peer = self._peers[slot]
        if not (count := peer.readinto(self._wire, PLC_BYTES)):
            return False
        self._core.take(slot, self._wire, count)
        while (length := self._core.answer(slot, self._wire, ticks_us())) > 0:
            if peer.write(self._wire, length) != length:
                return False
        self._note_heard(slot)
        return length == 0

    def _note_heard(self, slot: int) -> None:
        order = self._quietest_first
        for at in range(order.index(slot), CONNECTIONS - 1):
            order[at], order[at + 1] = order[at + 1], slot

    def _close(self, slot: int) -> None:
        if peer := self._peers[slot]:
            self._poller.unregister(peer)
            peer.close()
            self._peers[slot] = None
