"""A Modbus register as a scan's signal."""

import struct
from contextlib import suppress
from typing import Any, Literal, Self

from poseloop import PoseloopError
from poseloop.errors import InputError
from poseloop_edge.drives.link import RtuLink, TcpLink, parse_link

Number = Literal["uint16", "int16", "uint32", "int32", "float32", "float64"]
_CODES = {"uint16": "H", "int16": "h", "uint32": "I", "int32": "i", "float32": "f", "float64": "d"}

# Shorter than the default heartbeat, so that a silent meter ends a scan on the fly with a plain stop.
_TIMEOUT_S = 0.4


class ModbusSignal:
    """Call it to read. `link` is written as a drive's is, and `register` counts from 0. It never writes."""

    def __init__(
        self,
        link: str,
        register: int,
        number: Number = "uint16",
        *,
        unit: int = 1,
        area: Literal["holding", "input"] = "holding",
        word_order: Literal["high-first", "low-first"] = "high-first",
    ) -> None:
        from pymodbus import FramerType, client  # which is slow to import, and most programs never need

        choices = (number, _CODES), (area, ("holding", "input")), (word_order, ("high-first", "low-first"))
        for given, known in choices:
            if given not in known:
                raise InputError(f"{given!r} is not one of {', '.join(known)}")
        self._order, self._code = "<" if word_order == "low-first" else ">", _CODES[number]
        self._register, self._count, self._unit = register, struct.calcsize(f">{self._code}") // 2, unit
        if not (0 <= register <= 0x10000 - self._count and 0 <= unit <= 255):
            raise InputError(f"register is {register} and unit {unit}; they run from 0 to 65535, and to 255")
        try:
            at = parse_link(link)
        except ValueError as error:
            raise InputError(f"the signal's {error}") from None
        self._name = f"{area} register {register} of unit {unit} at {at}"
        self._client: client.ModbusSerialClient | client.ModbusTcpClient
        once: dict[str, Any] = {"timeout": _TIMEOUT_S, "retries": 0}
        if isinstance(at, RtuLink):
            self._client = client.ModbusSerialClient(
                at.device, baudrate=at.baud, parity=at.parity, stopbits=at.stopbits, **once
            )
        else:
            framer = FramerType.SOCKET if isinstance(at, TcpLink) else FramerType.RTU
            self._client = client.ModbusTcpClient(at.host, port=at.port, framer=framer, **once)
        self._read = getattr(self._client, f"read_{area}_registers")

    def __call__(self) -> float:
        from pymodbus import ModbusException

        reply = None
        with suppress(ModbusException, OSError):
            reply = self._read(self._register, count=self._count, device_id=self._unit)
        if reply is None or reply.isError() or len(reply.registers) != self._count:
            self.close()  # so that a late reply is not taken for the next one's
            code = getattr(reply, "exception_code", 0)
            why = f"Modbus exception {code}" if code else "no good answer"
            raise PoseloopError(f"cannot read the signal, {self._name}: {why}")
        data = struct.pack(f"{self._order}{self._count}H", *reply.registers)
        return float(struct.unpack(self._order + self._code, data)[0])

    def close(self) -> None:
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
