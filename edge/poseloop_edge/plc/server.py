"""The Modbus TCP server: connections, their limits, and frames.

pymodbus decodes and answers each request. Its own server is not used, because it does not say who
wrote, and starts a task for every request that a client sends without waiting.
"""

import asyncio
import logging
import socket
import ssl
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from pymodbus.constants import ExcCodes
from pymodbus.exceptions import ModbusException
from pymodbus.framer.base import FramerSocket
from pymodbus.pdu import PDUexception

from poseloop_edge.plc.register_map import UNIT_IDS
from poseloop_edge.plc.sockets import HEADER_BYTES, body_length
from poseloop_edge.site import Plc

_READ_INPUTS = 4
_READ_AND_WRITE = 23
_FUNCTIONS = (3, _READ_INPUTS, 6, 16, _READ_AND_WRITE)
_HANDSHAKE_S = 5.0

# A PLC shows only the exception's number, so the log gives the reason, once in a while.
_QUIET_S = 10.0
_ADVICE = {
    ExcCodes.ILLEGAL_FUNCTION: "its address is not in plc writers",
    ExcCodes.ILLEGAL_ADDRESS: "write within a command block, and `sequence` to `actuator` in one request",
}

log = logging.getLogger("poseloop")


@dataclass(eq=False)
class Connection:
    """One client."""

    name: str
    may_write: bool
    has_spoken: bool = False
    last_heard: float = field(default_factory=time.monotonic)


class Registers(Protocol):
    """What the server serves."""

    def read(self, client: Connection, holding: bool, address: int, count: int) -> list[int] | ExcCodes: ...

    async def write(self, client: Connection, address: int, words: Sequence[int]) -> ExcCodes | None: ...

    def needs(self, client: Connection) -> bool:
        """Whether closing this connection would disturb the machine."""

    def forget(self, client: Connection) -> None:
        """The connection has closed."""


class Server:
    """Answers one request at a time on each of a bounded number of connections."""

    def __init__(self, settings: Plc, tls: ssl.SSLContext | None, registers: Registers) -> None:
        self._settings = settings
        self._tls = tls
        self._registers = registers
        self._framer = FramerSocket(True, None)
        self._tasks: dict[Connection, asyncio.Task[None]] = {}
        self._quiet_until = 0.0

    async def serve(self, listener: socket.socket) -> None:
        """Run until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._accept(listener))
            tasks.create_task(self._close_idle())

    async def _accept(self, listener: socket.socket) -> None:
        listener.setblocking(False)
        while True:
            try:
                peer, (host, port, *_) = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:
                await asyncio.sleep(0.05)  # out of descriptors, or the client gave up
                continue
            client = Connection(f"{host}:{port}", self._settings.may_write(host))
            if self._make_room(client):
                self._tasks[client] = asyncio.create_task(self._attend(client, peer))
            else:
                peer.close()
            await asyncio.sleep(0)

    def _make_room(self, newcomer: Connection) -> bool:
        """If full, close the connection that matters least: idle ones must not lock the PLC out."""
        if len(self._tasks) < self._settings.max_connections:
            return True
        spare = [
            client
            for client in self._tasks
            if client.may_write <= newcomer.may_write and not self._registers.needs(client)
        ]
        if spare:
            self._tasks.pop(min(spare, key=lambda c: (c.may_write, c.has_spoken, c.last_heard))).cancel()
        return bool(spare)

    async def _close_idle(self) -> None:
        while True:
            await asyncio.sleep(min(1.0, self._settings.idle_s / 2))
            for client, task in self._tasks.items():
                if time.monotonic() - client.last_heard > self._settings.idle_s:
                    task.cancel()

    async def _attend(self, client: Connection, peer: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        reader = asyncio.StreamReader(limit=1024)
        protocol = asyncio.StreamReaderProtocol(reader)
        transport, handshake_s = None, _HANDSHAKE_S if self._tls else None
        try:
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            transport, _ = await loop.connect_accepted_socket(
                lambda: protocol, peer, ssl=self._tls, ssl_handshake_timeout=handshake_s
            )
            await self._converse(client, reader, asyncio.StreamWriter(transport, protocol, reader, loop))
        except (OSError, EOFError):
            pass
        finally:
            self._tasks.pop(client, None)
            self._registers.forget(client)
            if transport:
                transport.abort()

    async def _converse(
        self, client: Connection, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        while True:
            header = await reader.readexactly(HEADER_BYTES)
            length = body_length(header)
            if not length:
                return  # Not Modbus, and nothing shows where a next frame would start.
            frame = header + await reader.readexactly(length)
            client.has_spoken, client.last_heard = True, time.monotonic()
            writer.write(await self._answer(client, frame))
            await writer.drain()
            # Requests that are already buffered would otherwise keep every other client waiting.
            await asyncio.sleep(0)

    async def _answer(self, client: Connection, frame: bytes) -> bytes:
        unit, function = frame[HEADER_BYTES : HEADER_BYTES + 2]
        reply = await self._execute(client, frame, unit, function)
        if isinstance(reply, ExcCodes):
            reply = PDUexception(unit, function & 0x7F, reply)
        reply.dev_id, reply.transaction_id = unit, int.from_bytes(frame[:2])
        return self._framer.buildFrame(reply)

    async def _execute(self, client: Connection, frame: bytes, unit: int, function: int) -> Any:
        """The reply's PDU, or an exception code."""
        if unit not in UNIT_IDS:
            return ExcCodes.GATEWAY_NO_RESPONSE
        if function not in _FUNCTIONS:
            return ExcCodes.ILLEGAL_FUNCTION
        try:
            _, request = self._framer.handleFrame(frame, 0, 0)
        except ModbusException:
            return ExcCodes.ILLEGAL_VALUE
        if request is None or request.isError():
            return ExcCodes.ILLEGAL_VALUE
        if function == _READ_AND_WRITE:
            # A request that fails must change nothing, and pymodbus writes before it tries the read.
            trial = self._registers.read(client, True, request.address, request.count)
            if isinstance(trial, ExcCodes):
                return trial
        return await request.build_response(partial(self._get, client), partial(self._set, client))

    async def _get(
        self, client: Connection, _unit: int, function: int, address: int, count: int
    ) -> list[int] | ExcCodes:
        return self._registers.read(client, function != _READ_INPUTS, address, count)

    async def _set(
        self, client: Connection, _unit: int, _function: int, address: int, words: Sequence[int]
    ) -> ExcCodes | None:
        # ILLEGAL_FUNCTION is how Modbus/TCP Security answers a client without the right.
        refusal: ExcCodes | None = ExcCodes.ILLEGAL_FUNCTION
        if client.may_write:
            refusal = await self._registers.write(client, address, words)
        if refusal in _ADVICE and time.monotonic() > self._quiet_until:
            self._quiet_until = time.monotonic() + _QUIET_S
            span = f"{address}-{address + len(words) - 1}"
            log.info("refused %s a write to registers %s: %s", client.name, span, _ADVICE[refusal])
        return refusal
