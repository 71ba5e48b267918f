# cython: annotation_typing=False, infer_types=True
"""A simulated drive's registers. Each kind of drive is a subclass of Device, named in sim.plant.MODELS."""

from collections.abc import Sequence
from typing import Any

import cython

from poseloop_edge.plc.dispatch import Refused
from poseloop_edge.portable import codec

if not cython.compiled:
    from poseloop_edge.plc.dispatch import Registers, answer
    from poseloop_edge.sim.motor import Motor

# Of each drive, at least this many writes are kept until they are taken.
_WRITES_KEPT = 100_000


class Device(Registers):
    """Keeps every write that reaches it. A subclass gives `functions`, `holds`, `read` and `act`."""

    # On a serial line, it waits this long beyond the gap before it replies.
    turnaround_ns = 0
    takes_negative_targets = True
    has_absolute_encoder = False

    def __init__(self, motor: "Motor") -> None:
        self.motor = motor
        self.write_count = self.now_ns = 0
        # Each write's time, address and words in a row: a tuple apiece would keep the garbage collector busy.
        self._log: list[Any] = []
        self.power_up()

    def power_up(self) -> None:
        """Give the registers their first values, at the start and after each reboot."""

    def respond(self, request: bytearray, now_ns: int) -> bytes:
        """The reply PDU to a request PDU."""
        self.motor.hear(now_ns)
        self.advance(now_ns)
        return self.answer(request)

    def answer(self, request: bytearray) -> bytes:
        return answer(request, self)

    def advance(self, now_ns: int) -> None:
        self.motor.advance(now_ns)
        self.now_ns = max(now_ns, self.now_ns)
        self.react()

    def react(self) -> None:
        """Do what the drive does by itself as time passes, and when its motor has a fault."""

    def write(self, address: int, words: Sequence[int]) -> None:
        self.write_count += 1
        if len(self._log) == 6 * _WRITES_KEPT:
            del self._log[: 3 * _WRITES_KEPT]
        self._log.extend((self.now_ns, address, words))
        self.act(address, words)

    def take_writes(self) -> list[tuple[int, int, Sequence[int]]]:
        """(time_ns, address, words) for each write since the last call."""
        log, self._log = self._log, []
        return list(zip(log[::3], log[1::3], log[2::3], strict=True))

    def act(self, address: int, words: Sequence[int]) -> None:
        """Do what a write means, or raise Refused."""
        raise NotImplementedError

    def lose_torque(self) -> None:
        """Its safe torque off input has opened for a moment. Most drives raise an alarm for that."""
        self.motor.fault = True
        self.motor.switch(False)

    def reboot(self) -> None:
        """Come back from a power cut."""
        motor = self.motor
        motor.switch(False)
        motor.fault, motor.timed_out, motor.watchdog_ms = False, False, 0
        if not self.has_absolute_encoder:
            motor.lose_reference()
            motor.target = motor.q
        self.power_up()


class GenericDevice(Device):
    """The generic drive, written from its register map, so that it is a check on its profile."""

    functions = (codec.READ_WRITE, codec.READ_HOLDING, codec.WRITE_ONE, codec.WRITE_MANY)

    def power_up(self) -> None:
        self._registers, self._control = [0] * 14, 0

    def lose_torque(self) -> None:
        self.motor.switch(False)

    def holds(self, holding: bool, address: int, count: int) -> bool:
        return address + count <= len(self._registers)

    def read(self, holding: bool, address: int, count: int) -> Sequence[int]:
        motor = self.motor
        counts = motor.counts()
        self._registers[0], self._registers[1] = counts >> 16 & 0xFFFF, counts & 0xFFFF
        self._registers[2] = motor.enabled + 2 * motor.fault + 4 * motor.homed
        return self._registers[address : address + count]

    def act(self, address: int, words: Sequence[int]) -> None:
        motor, registers = self.motor, self._registers
        end = address + len(words)
        if address < 10 or end > len(registers):
            raise Refused(codec.ILLEGAL_ADDRESS)
        registers[address:end] = words
        if address <= 12 and end > 11:
            target = (registers[11] ^ 0x8000) - 0x8000
            motor.aim(target * 0x10000 + registers[12])
        motor.watchdog_ms = registers[13]
        if address == 10:
            control = registers[10]
            rising, self._control = control & ~self._control, control
            motor.switch(bool(control & 1))
            motor.fault = motor.fault and not rising & 2
            if control & 4 or (motor.homing and not control & 8):
                motor.halt()
            motor.halted = bool(control & 4)
            if rising & 8 and not control & 4:
                motor.start_homing()
