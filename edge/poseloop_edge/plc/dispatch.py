# cython: annotation_typing=False, infer_types=True
"""Answers Modbus requests, for the runtime's server and the simulator's."""

import struct
from collections.abc import Sequence

from poseloop_edge.portable import codec


class Refused(Exception):
    """Its one argument is a Modbus exception code."""


class Registers:
    """What a server serves. Any method may raise Refused."""

    # The function codes that are served.
    functions = ()  # type: tuple[int, ...]

    def holds(self, holding: bool, address: int, count: int) -> bool:
        """Whether all of these holding or input registers can be read."""
        raise NotImplementedError

    def read(self, holding: bool, address: int, count: int) -> Sequence[int]:
        """Called only for registers that it `holds`."""
        raise NotImplementedError

    def write(self, address: int, words: Sequence[int]) -> None:
        raise NotImplementedError


def answer(request: bytes | bytearray, registers: Registers) -> bytes:
    """The reply PDU to a request PDU of one byte or more. One that is malformed writes nothing."""
    try:
        return _execute(request, registers)
    except Refused as refused:
        return refusal(request[0], refused.args[0])


def answer_tcp(frame: bytes | bytearray, units: Sequence[int], registers: Registers) -> bytearray:
    """The reply to one whole TCP frame, from a server that goes by these unit ids."""
    unit, request = frame[codec.TCP_PDU_AT - 1], frame[codec.TCP_PDU_AT :]
    reply = answer(request, registers) if unit in units else refusal(request[0], codec.NO_SUCH_UNIT)
    return tcp_frame(frame[0] << 8 | frame[1], unit, reply)


def refusal(function: int, code: int) -> bytes:
    """The PDU of an exception reply."""
    return bytes((function | codec.EXCEPTION, code))


def tcp_frame(transaction: int, unit: int, pdu: bytes | bytearray) -> bytearray:
    frame = bytearray(codec.TCP_PDU_AT) + pdu
    codec.seal_tcp(frame, transaction, unit, len(frame))
    return frame


def _execute(request: bytes | bytearray, registers: Registers) -> bytes:
    function = request[0]
    if function not in registers.functions:
        raise Refused(codec.ILLEGAL_FUNCTION)
    if function == codec.WRITE_MANY:
        registers.write(*_write_part(request, 1))
        return bytes(request[:5])

    written = _write_part(request, 5) if function == codec.READ_WRITE else None
    if not written and len(request) != 5:
        raise Refused(codec.ILLEGAL_VALUE)
    address, number = _word(request, 1), _word(request, 3)
    if function == codec.WRITE_ONE:
        registers.write(address, (number,))
        return bytes(request)

    holding = function != codec.READ_INPUT
    if not 1 <= number <= codec.MAX_READ:
        raise Refused(codec.ILLEGAL_VALUE)
    # Checked before the write, so that a request whose read must fail changes nothing.
    if not registers.holds(holding, address, number):
        raise Refused(codec.ILLEGAL_ADDRESS)
    if written:
        registers.write(*written)
    return struct.pack(f">BB{number}H", function, 2 * number, *registers.read(holding, address, number))


def _word(request: bytes | bytearray, at: int) -> int:
    return request[at] * 256 + request[at + 1]


def _write_part(request: bytes | bytearray, at: int) -> tuple[int, tuple[int, ...]]:
    """The address and the words that an FC 16 or FC 23 request holds from byte `at` on."""
    if len(request) > at + 5:
        count, size = _word(request, at + 2), request[at + 4]
        if size == 2 * count == len(request) - at - 5:
            return _word(request, at), struct.unpack_from(f">{count}H", request, at + 5)
    raise Refused(codec.ILLEGAL_VALUE)
