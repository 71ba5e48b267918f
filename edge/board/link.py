"""Carries one link's requests over a socket or a UART."""

import select
from time import ticks_us
from typing import Any

from poseloop_board.core import Core


class Link:
    def __init__(self, number: int, core: Core, wire: bytearray) -> None:
        self._number, self._core, self._wire = number, core, wire
        self._watcher = select.poll()
        self._port: Any = None

    def read(self) -> None:
        """Read every drive."""
        try:
            self._take_turns()
        except OSError:
            self._drop()
            self._core.lose_link()

    def _take_turns(self) -> None:
        core = self._core
        if not self._ready(core.open(self._number, ticks_us())):
            core.lose_link()
        while length := core.ask(self._wire, ticks_us()):
            self._send(length)
            count = 0
            while wait_ms := core.hear(self._wire, count, ticks_us()):
                count = self._await(wait_ms)

    def _await(self, wait_ms: int) -> int:
        for _ in self._watcher.ipoll(wait_ms):
            return self._receive()
        return 0

    def _ready(self, silent: int) -> bool:
        return True

    def _drop(self) -> None:
        """The port has failed."""

    def _send(self, length: int) -> None:
        raise NotImplementedError

    def _receive(self) -> int:
        raise NotImplementedError
