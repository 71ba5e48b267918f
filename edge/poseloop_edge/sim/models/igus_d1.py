"""The igus dryve D1: a CiA 402 drive whose objects travel one at a time, by FC 43 with MEI type 13.

The telegram and the objects are as the public driver AliaksandrNazaruk/dryve-d1 has them.
"""

import struct
from collections.abc import Sequence

from poseloop_edge.plc.dispatch import refusal
from poseloop_edge.portable import codec
from poseloop_edge.sim.models import cia402
from poseloop_edge.sim.motor import Motor

_FUNCTION, _MEI_TYPE = 0x2B, 0x0D

# Function, MEI type, 1 to write, two zeros, index, subindex, three zeros, and the count of data bytes.
_HEAD = struct.Struct(">BBB2xHB3xB")

_HOMED = 0x2014

# Each object's size in bytes.
_WRITABLE = {cia402.CONTROL: 2, cia402.MODE: 1} | dict.fromkeys(
    (cia402.TARGET, cia402.SPEED, cia402.ACCEL, cia402.DECEL, cia402.QUICK_STOP_DECEL), 4
)
_READABLE = _WRITABLE | {
    cia402.DEVICE_TYPE: 4,
    _HOMED: 2,
    cia402.ERROR_CODE: 2,
    cia402.STATUS: 2,
    cia402.MODE_DISPLAY: 1,
    cia402.POSITION: 4,
    cia402.HOMING_METHOD: 1,
}


class IgusD1(cia402.Cia402):
    """A write is logged with the object's index as its address, and its value as its one word."""

    takes_negative_targets = False

    def __init__(self, motor: Motor) -> None:
        super().__init__(motor)
        motor.back_off_ns = 100_000_000

    def accepts(self, target: int) -> bool:
        return self.motor.homed and target >= 0

    def answer(self, request: bytearray) -> bytes:
        if request[:2] != bytes((_FUNCTION, _MEI_TYPE)):
            return refusal(request[0], codec.ILLEGAL_FUNCTION)
        if len(request) < _HEAD.size:
            return refusal(_FUNCTION, codec.ILLEGAL_VALUE)
        _, _, writing, index, subindex, size = _HEAD.unpack_from(request)
        head, data = bytes(request[: _HEAD.size]), request[_HEAD.size :]
        if subindex or index not in (_WRITABLE if writing else _READABLE):
            return refusal(_FUNCTION, codec.ILLEGAL_ADDRESS)
        if writing > 1 or size != _READABLE[index] or len(data) != writing * size:
            return refusal(_FUNCTION, codec.ILLEGAL_VALUE)
        if writing:
            self.write(index, (int.from_bytes(data, "little", signed=index != cia402.CONTROL),))
            return head[:-1] + b"\0"
        value = self.motor.homed if index == _HOMED else self.get(index)
        return head + struct.pack("<q", value)[: _READABLE[index]]

    def act(self, address: int, words: Sequence[int]) -> None:
        self.objects[address] = words[0]
        self.obey()
