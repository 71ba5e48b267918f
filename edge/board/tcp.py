"""A link to drives over TCP."""

import errno
import select
import socket
from typing import Any

from poseloop_board.core import Core
from poseloop_board.link import Link


class NetworkLink(Link):
    def __init__(self, settings: dict[str, Any], number: int, core: Core, wire: bytearray) -> None:
        super().__init__(number, core, wire)
        self._address = socket.getaddrinfo(settings["host"], settings["port"], 0, socket.SOCK_STREAM)[0]
        self._connected = False

    def _ready(self, silent: int) -> bool:
        if silent:
            self._drop()
        return self._connected or self._connect()

    def _connect(self) -> bool:
        if not self._port:
            self._port = socket.socket(self._address[0], socket.SOCK_STREAM)
            self._port.setblocking(False)
            self._watcher.register(self._port, select.POLLOUT)
            try:
                self._port.connect(self._address[-1])
            except OSError as error:
                if error.errno != errno.EINPROGRESS:
                    raise
        for event in self._watcher.poll(0):
            if event[1] != select.POLLOUT:
                raise OSError(errno.ECONNREFUSED)
            self._watcher.modify(self._port, select.POLLIN)
            self._connected = True
        return self._connected

    def _drop(self) -> None:
        if self._port:
            self._watcher.unregister(self._port)
            self._port.close()
        self._port = None
        self._connected = False

    def _send(self, length: int) -> None:
        if self._port.write(self._wire, length) != length:
            raise OSError(errno.ENOBUFS)

    def _receive(self) -> int:
        count: int | None = self._port.readinto(self._wire)
        if count == 0:
            raise OSError(errno.ECONNRESET)
        return count or 0
