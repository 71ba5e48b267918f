# cython: annotation_typing=False, infer_types=True
"""What can go wrong with a simulated drive, and how each fault spoils its replies."""

import random

import cython

from poseloop.errors import InputError
from poseloop_edge.plc.dispatch import refusal
from poseloop_edge.portable import codec

if not cython.compiled:
    from poseloop_edge.plc.dispatch import tcp_frame
    from poseloop_edge.sim.device import Device

REPLY_FAULTS = (
    "drop",
    "delay",
    "fragment",
    "wrong_id",
    "wrong_unit",
    "bad_crc",
    "short",
    "exception",
    "garbage",
    "duplicate",
)
LASTING_FAULTS = ("silent", "unplug", "stall", "freeze")
EVENTS = ("disconnect", "reboot", "alarm", "torque_off", "unhome", "jump")

_FOREVER = 1 << 62
_FRAGMENT_GAP_NS = 200_000


def frame(transaction: int | None, unit: int, pdu: bytes) -> bytearray:
    """A TCP frame, or an RTU frame if there is no transaction id."""
    if transaction is not None:
        return tcp_frame(transaction, unit, pdu)
    data = bytearray(codec.RTU_PDU_AT) + pdu + bytes(2)
    codec.seal_rtu(data, unit, len(data) - 2)
    return data


class FaultyDrive:
    """A device, as seen through whatever faults are pending."""

    def __init__(self, device: "Device", seed: int) -> None:
        self.device, self.motor = device, device.motor
        self._busy_until_ns = 0
        self._random = random.Random(seed)
        self._pending: list[tuple[str, int, int]] = []
        self._until_ns: dict[str, int] = {}

    def inject(self, kind: str, count: int, seconds: float, amount: float, now_ns: int) -> None:
        """Start a fault. Closing connections, for "disconnect" and "reboot", is up to the port."""
        self.advance(now_ns)
        motor, span_ns = self.motor, round(seconds * 1e9)
        if kind in REPLY_FAULTS:
            self._pending.extend([(kind, count, span_ns)] if count > 0 else [])
        elif kind in LASTING_FAULTS:
            self._until_ns[kind] = now_ns + span_ns if span_ns else _FOREVER
            motor.stalled = motor.stalled or kind == "stall"
            if kind == "freeze":
                motor.frozen_counts = motor.counts()
        elif kind == "reboot":
            self.device.reboot()
            self._until_ns["unplug"] = now_ns + span_ns
        elif kind == "alarm":
            motor.fault = True
            motor.halt()
        elif kind == "torque_off":
            self.device.lose_torque()
        elif kind == "unhome":
            motor.homed = False
        elif kind == "jump":
            motor.encoder_error += amount
        elif kind != "disconnect":
            raise InputError(
                f"no fault is called {kind!r}: {', '.join(REPLY_FAULTS + LASTING_FAULTS + EVENTS)}"
            )

    def clear(self, now_ns: int) -> None:
        self._pending.clear()
        self._until_ns = {kind: min(until, now_ns) for kind, until in self._until_ns.items()}

    def end(self, kind: str, now_ns: int) -> None:
        """End one lasting fault."""
        self._until_ns[kind] = now_ns
        self.advance(now_ns)

    def advance(self, now_ns: int) -> None:
        motor = self.motor
        if motor.stalled and not self._suffers("stall", now_ns):
            motor.advance(self._until_ns["stall"])
            motor.come_free()
        if not self._suffers("freeze", now_ns):
            motor.frozen_counts = None
        self.device.advance(now_ns)

    def respond(
        self, transaction: int | None, unit: int, request: bytearray, now_ns: int
    ) -> list[tuple[int, bytearray]]:
        """The pieces of the reply, each with its delay in nanoseconds."""
        if self._suffers("unplug", now_ns):
            return []
        self.advance(now_ns)
        kind, delay_ns = self._next_fault() if self._pending else ("", 0)
        if kind == "exception":
            return [(0, frame(transaction, unit, refusal(request[0], codec.DEVICE_FAILURE)))]
        pdu = self.device.respond(request, now_ns)
        if kind == "drop" or self._suffers("silent", now_ns):
            return []
        if kind:
            return self._spoil(kind, delay_ns, transaction, unit, pdu)
        return [(0, frame(transaction, unit, pdu))]

    def _suffers(self, kind: str, now_ns: int) -> bool:
        return kind in self._until_ns and now_ns < self._until_ns[kind]

    def _spoil(
        self, kind: str, delay_ns: int, transaction: int | None, unit: int, pdu: bytes
    ) -> list[tuple[int, bytearray]]:
        if kind == "short":
            pdu = bytes([pdu[0], pdu[1] - 2]) + pdu[2:-2] if pdu[1] == len(pdu) - 2 > 0 else pdu[:-1]
        elif kind == "wrong_id" and transaction is not None:
            transaction ^= 0x8000
        elif kind in ("wrong_id", "wrong_unit"):
            unit ^= 0x40
        data = frame(transaction, unit, pdu)
        if kind == "bad_crc":
            # TCP has no check sum of its own, so there the header takes the damage.
            data[2 if transaction is not None else self._random.randrange(len(data))] ^= (
                1 << self._random.randrange(8)
            )
        elif kind == "garbage":
            data = bytearray(self._random.randbytes(self._random.randint(1, 40)))
        elif kind == "duplicate":
            data *= 2
        elif kind == "fragment":
            cut = self._random.randrange(1, len(data))
            return [(0, data[:cut]), (delay_ns or _FRAGMENT_GAP_NS, data[cut:])]
        return [(delay_ns if kind == "delay" else 0, data)]

    def finishes(self, start_ns: int, duration_ns: int) -> int:
        """When a piece of a reply is out. A drive answers in order, so a late one holds up the next."""
        self._busy_until_ns = max(start_ns, self._busy_until_ns + 1) + duration_ns
        return self._busy_until_ns

    def _next_fault(self) -> tuple[str, int]:
        kind, count, delay_ns = self._pending.pop(0)
        if count > 1:
            self._pending.insert(0, (kind, count - 1, delay_ns))
        return kind, delay_ns
