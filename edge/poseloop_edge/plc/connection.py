"""A client's connection to the runtime: blocks of registers in and out, and every failure in words."""

import socket
import struct
import time
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from poseloop.errors import PoseloopError
from poseloop_edge.plc import dispatch
from poseloop_edge.plc.layout import Block
from poseloop_edge.plc.register_map import MAP_VERSION, OWN_UNIT, POSE, TEST_INTEGER, UNIT_IDS
from poseloop_edge.plc.sockets import tls_context
from poseloop_edge.portable import codec
from poseloop_edge.site import Site

_TIMEOUT_S = 5.0


class Transport(Protocol):
    """Carries frames. Connects on first use, and again on the next use after it is closed."""

    def exchange(self, frame: bytearray) -> bytearray:
        """The reply to a TCP frame. Raises OSError if none comes."""

    def close(self) -> None: ...


class SocketTransport:
    def __init__(self, site: Site) -> None:
        self._address = site.plc.client_address
        self._tls = tls_context(site, server=False)
        self._link: socket.socket | None = None

    def exchange(self, frame: bytearray) -> bytearray:
        link = self._link = self._link or self._connect()
        link.sendall(frame)
        reply = bytearray()
        while not (length := codec.tcp_frame_length(reply, len(reply))) and (data := link.recv(4096)):
            reply += data
        if length <= 0:
            raise ConnectionError
        return reply

    def close(self) -> None:
        if self._link:
            self._link.close()
        self._link = None

    def _connect(self) -> socket.socket:
        link = socket.create_connection(self._address, _TIMEOUT_S)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self._tls.wrap_socket(link, server_hostname=self._address[0]) if self._tls else link


class RuntimeConnection:
    """If the runtime has closed the connection, as it does an idle one, the request is sent on a new one.

    That repeats no command: the runtime never runs the first that a connection brings.
    """

    def __init__(self, site: Site, transport: Transport | None = None) -> None:
        self._site = site
        self._transport = transport or SocketTransport(site)
        self._name = f"the runtime at {site.plc.listen}"
        self._transaction = 0
        self._is_open = False

    def close(self) -> None:
        self._is_open = False
        self._transport.close()

    def read(self, *blocks: Block) -> dict[str, Any]:
        """The fields of neighbouring input blocks, in one request."""
        start, count = blocks[0].start, blocks[-1].end - blocks[0].start
        unit = UNIT_IDS[0] if blocks == (POSE,) else OWN_UNIT  # a board may know no other
        reply = self._ask(struct.pack(">BHH", codec.READ_INPUT, start, count), unit)
        if reply[0] & codec.EXCEPTION and reply[1] == codec.NO_SUCH_UNIT:
            raise PoseloopError(f"{self._name} is a board, or is of an older release than this client")
        if reply[0] & codec.EXCEPTION:
            raise PoseloopError(f"{self._name} does not serve registers {start}-{start + count - 1}")
        words = struct.unpack_from(f">{count}H", reply, 2)
        values: dict[str, Any] = {}
        for block in blocks:
            values |= block.unpack(words[block.start - start : block.end - start], self._site.plc.low_first)
        if values.get("map_version", MAP_VERSION) != MAP_VERSION:
            raise PoseloopError(f"{self._name} has register map {values['map_version']}; upgrade poseloop")
        if values.get("test_integer", TEST_INTEGER) != TEST_INTEGER:
            raise PoseloopError(f"{self._site.path}: plc word_order is not the one that {self._name} uses")
        return values

    def write_block(self, block: Block, fields: Mapping[str, Any]) -> None:
        self.write(block.start, block.pack(fields, self._site.plc.low_first))

    def write(self, address: int, words: Sequence[int]) -> None:
        """Write holding registers. Waits out a commander whose heartbeat has ended."""
        count = len(words)
        request = struct.pack(f">BHHB{count}H", codec.WRITE_MANY, address, count, 2 * count, *words)
        give_up = time.monotonic() + 1.2 * self._site.heartbeat_ms / 1000
        while (reply := self._ask(request))[0] & codec.EXCEPTION:
            if reply[1] == codec.ILLEGAL_FUNCTION:
                raise PoseloopError(f"{self._name} takes no writes from this address; add it to plc writers")
            if reply[1] != codec.DEVICE_BUSY:
                raise PoseloopError(f"{self._name} refused a write with Modbus exception {reply[1]}")
            if time.monotonic() > give_up:
                raise PoseloopError(
                    f"{self._name} is busy: another client is in command, or control is not running. "
                    "Have the PLC stop its heartbeat; `poseloop stop` works regardless"
                )
            time.sleep(0.02)

    def _ask(self, pdu: bytes, unit: int = OWN_UNIT) -> bytearray:
        """The PDU that answers or refuses this one."""
        self._transaction = self._transaction % 0xFFFF + 1
        request, at = dispatch.tcp_frame(self._transaction, unit, pdu), codec.TCP_PDU_AT
        try:
            reply = self._transport.exchange(request)
            fit = codec.check_reply(request, at, reply, at, len(reply) - at)
            if reply[:2] != request[:2] or fit == codec.MISMATCH:
                raise ConnectionError
            self._is_open = True
            return reply[at:]
        except OSError as error:
            was_open = self._is_open
            self.close()
            if was_open and not isinstance(error, TimeoutError):
                return self._ask(pdu, unit)
            how = ", with these certificates" if self._site.plc.tls else ""
            why = f"{error.strerror or 'no answer'}; is `poseloop run` running{how}?"
            raise PoseloopError(f"cannot reach {self._name}: {why}") from None
