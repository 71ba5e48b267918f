"""The pose registers, and the answers to PLCs' requests for them. Every request but a read is refused."""

import struct
from typing import Any

from poseloop_board.engine import DISAGREEMENT, ERROR_BOUND, ITERATIONS, RESIDUAL, STAGE_YAW
from poseloop_board.sizes import CONNECTIONS, PLC_BYTES

from poseloop_edge.portable import codec

_PDU = codec.TCP_PDU_AT


class _Places:
    """The byte at which each field starts, under the field's name."""

    def __init__(self, places: dict[str, int]) -> None:
        for name, at in places.items():
            setattr(self, name, at)


class PoseRegisters:
    """The PC's POSE block. `settings` has the block with its constants, and its fields' places."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._block = bytearray(settings["block"])
        self._at: Any = _Places(settings["places"])
        self._units: list[int] = settings["units"]
        self._mirror: int = settings["mirror"]
        # Little-endian values, cut into little-endian words, are exactly "low word first".
        self._swap = int(settings["low_first"])
        self._uint, self._udint, self._real, self._lreal = ("><"[self._swap] + code for code in "HIfd")
        self._inboxes = [bytearray(codec.MAX_FRAME + PLC_BYTES) for _ in range(CONNECTIONS)]
        self._filled = [0] * CONNECTIONS

    def show(self, status: int, cycle: int, age_ms: float, q: Any, results: Any) -> None:
        block, at = self._block, self._at
        struct.pack_into(self._uint, block, at.status, status)
        struct.pack_into(self._udint, block, at.cycle, cycle)
        for axis in range(6):
            struct.pack_into(self._lreal, block, at.pose + 8 * axis, results[axis])
            struct.pack_into(self._real, block, at.pose_real + 4 * axis, results[axis])
        struct.pack_into(self._real, block, at.age_ms, age_ms)
        struct.pack_into(self._real, block, at.residual, results[RESIDUAL])
        struct.pack_into(self._real, block, at.error_bound, results[ERROR_BOUND])
        struct.pack_into(self._real, block, at.disagreement, results[DISAGREEMENT])
        struct.pack_into(self._real, block, at.stage_yaw, results[STAGE_YAW])
        struct.pack_into(self._uint, block, at.iterations, int(results[ITERATIONS]))
        for index in range(len(q)):
            struct.pack_into(self._lreal, block, at.actuators + 8 * index, q[index])

    def greet(self, slot: int) -> None:
        self._filled[slot] = 0

    def take(self, slot: int, wire: bytearray, count: int) -> None:
        inbox, filled = self._inboxes[slot], self._filled[slot]
        for at in range(count):
            inbox[filled + at] = wire[at]
        self._filled[slot] = filled + count

    def request_length(self, slot: int) -> int:
        return codec.tcp_frame_length(self._inboxes[slot], self._filled[slot])

    def answer(self, slot: int, length: int, wire: bytearray) -> int:
        """Use up the request of this length. Returns the length of the reply."""
        inbox = self._inboxes[slot]
        function, count = inbox[_PDU], codec.word(inbox, _PDU + 3)
        address = codec.word(inbox, _PDU + 1) - (self._mirror if function == codec.READ_HOLDING else 0)
        if refusal := self._refusal(inbox[_PDU - 1], function, length, address, count):
            wire[_PDU], wire[_PDU + 1], count = function | codec.EXCEPTION, refusal, 0
        else:
            wire[_PDU], wire[_PDU + 1] = function, 2 * count
        for at in range(2 * count):
            wire[_PDU + 2 + at] = self._block[2 * address + at ^ self._swap]
        size = codec.seal_tcp(wire, codec.word(inbox, 0), inbox[_PDU - 1], _PDU + 2 + 2 * count)
        self._filled[slot] -= length
        for at in range(self._filled[slot]):
            inbox[at] = inbox[length + at]
        return size

    def _refusal(self, unit: int, function: int, length: int, address: int, count: int) -> int:
        known = False
        for each in self._units:
            known = known or each == unit
        if not known:
            return codec.NO_SUCH_UNIT
        if function not in (codec.READ_INPUT, codec.READ_HOLDING):
            return codec.ILLEGAL_FUNCTION
        if length != _PDU + 5 or not 1 <= count <= codec.MAX_READ:
            return codec.ILLEGAL_VALUE
        return 0 if 0 <= address <= len(self._block) // 2 - count else codec.ILLEGAL_ADDRESS
