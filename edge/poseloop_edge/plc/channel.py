"""A client's connection to the runtime: blocks of registers in and out, and every failure in words."""

import logging
import socket
import time
from collections.abc import Callable, Sequence
from typing import Any

from pymodbus.client import ModbusTcpClient
from pymodbus.constants import ExcCodes
from pymodbus.exceptions import ModbusException
from pymodbus.pdu import ModbusPdu

from poseloop.errors import PoseloopError
from poseloop_edge.plc.layout import Block
from poseloop_edge.plc.pose_map import MAP_VERSION, TEST_INTEGER
from poseloop_edge.plc.sockets import tls_context
from poseloop_edge.site import Site

_TIMEOUT_S = 5.0

# We raise what it would log.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)


class Channel:
    """Connects on first use, and again on the next use after a failure. Nothing is ever sent twice."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._tls = tls_context(site, server=False)
        host, port = site.plc.client_address
        self._modbus = ModbusTcpClient(host, port=port, timeout=_TIMEOUT_S, retries=0)
        self._name = f"the runtime at {site.plc.listen}"

    def close(self) -> None:
        self._modbus.close()

    def read(self, *blocks: Block) -> dict[str, Any]:
        """The fields of neighbouring input blocks, in one request."""
        start, count = blocks[0].start, blocks[-1].end - blocks[0].start
        reply = self._ask(lambda: self._modbus.read_input_registers(start, count=count))
        if reply.isError() or len(reply.registers) != count:
            raise PoseloopError(f"{self._name} does not serve registers {start}-{start + count - 1}")
        values: dict[str, Any] = {}
        for block in blocks:
            words = reply.registers[block.start - start : block.end - start]
            values |= block.unpack(words, self._site.plc.low_first)
        if values.get("map_version", MAP_VERSION) != MAP_VERSION:
            raise PoseloopError(f"{self._name} has register map {values['map_version']}; upgrade poseloop")
        if values.get("test_integer", TEST_INTEGER) != TEST_INTEGER:
            raise PoseloopError(f"{self._site.path}: plc word_order is not the one that {self._name} uses")
        return values

    def write(self, address: int, words: Sequence[int]) -> None:
        """Write holding registers. Waits out a commander whose heartbeat has ended."""
        give_up = time.monotonic() + 1.2 * self._site.heartbeat_ms / 1000
        while (reply := self._ask(lambda: self._modbus.write_registers(address, list(words)))).isError():
            code = getattr(reply, "exception_code", 0)
            if code == ExcCodes.ILLEGAL_FUNCTION:
                raise PoseloopError(f"{self._name} takes no writes from this address; add it to plc writers")
            if code != ExcCodes.DEVICE_BUSY:
                raise PoseloopError(f"{self._name} refused a write with Modbus exception {code}")
            if time.monotonic() > give_up:
                raise PoseloopError(
                    f"{self._name} is busy: another client is in command, or control is not running. "
                    "Have the PLC stop its heartbeat; `poseloop stop` works regardless"
                )
            time.sleep(0.02)

    def _ask(self, request: Callable[[], ModbusPdu]) -> ModbusPdu:
        try:
            if not self._modbus.socket:
                self._connect()
            return request()
        except (OSError, ModbusException) as error:
            self.close()
            reason = getattr(error, "strerror", None) or "no answer"
            advice = "is `poseloop run` running" + (", with these certificates?" if self._tls else "?")
            raise PoseloopError(f"cannot reach {self._name}: {reason}; {advice}") from None

    def _connect(self) -> None:
        """Ours, because pymodbus's own swallows the reason for a failure."""
        address = self._site.plc.client_address
        link = socket.create_connection(address, _TIMEOUT_S)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._modbus.socket = self._tls.wrap_socket(link, server_hostname=address[0]) if self._tls else link
