"""A link to drives over a UART, with Modbus RTU."""

import select
import time
from typing import Any

import machine
from poseloop_board.core import Core
from poseloop_board.link import Link

_MOST_STRAY = 512  # bytes, so that endless noise cannot hold up the cycle


class UartLink(Link):
    def __init__(self, settings: dict[str, Any], number: int, core: Core, wire: bytearray) -> None:
        super().__init__(number, core, wire)
        uart, pins = settings["uart"][0], [machine.Pin(pin) for pin in settings["uart"][1:]]
        options: dict[str, Any] = {"tx": pins[0], "rx": pins[1]} if pins else {}
        parity = {"N": None, "E": 0, "O": 1}[settings["parity"]]
        self._port = machine.UART(
            uart, settings["baud"], parity=parity, stop=settings["stopbits"], timeout=0, **options
        )
        self._watcher.register(self._port, select.POLLIN)
        self._driver_enable = pins[2] if len(pins) > 2 else None
        if self._driver_enable:
            self._driver_enable.init(machine.Pin.OUT, value=0)
        self._stray = bytearray(64)
        # Not every UART's write takes a length, and to slice the buffer anew each time would make garbage.
        self._requests: dict[int, memoryview] = {}

    def _send(self, length: int) -> None:
        if length not in self._requests:
            self._requests[length] = memoryview(self._wire)[:length]
        time.sleep_us(self._core.pause_us(self._drain(), time.ticks_us()))
        self._transmit(self._requests[length])

    def _transmit(self, request: memoryview) -> None:
        self._drive(1)
        try:
            self._port.write(request)
            self._port.flush()
        finally:
            self._drive(0)

    def _drain(self) -> int:
        total = 0
        while total < _MOST_STRAY and (count := self._port.readinto(self._stray)):
            total += count
        return total

    def _drive(self, level: int) -> None:
        if self._driver_enable:
            self._driver_enable.value(level)

    def _receive(self) -> int:
        return self._port.readinto(self._wire) or 0
