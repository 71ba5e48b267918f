"""A simulated drive that plays back a profile, for a kind of drive that has no model of its own.

It shows that a profile holds together, and cannot show that it fits a real drive.
"""

import struct
from collections.abc import Sequence

from poseloop_edge.drives.profile import Profile, Request
from poseloop_edge.drives.rates import RateScales
from poseloop_edge.drives.readings import Comparison, Place
from poseloop_edge.drives.sequences import SEQUENCES, Step
from poseloop_edge.plc.dispatch import Refused, refusal
from poseloop_edge.portable import codec
from poseloop_edge.sim.device import Device
from poseloop_edge.sim.motor import Motor

_COILS = 1 << 16  # they are kept above the registers


class ProfileDevice(Device):
    """Only what the profile names exists. A write acts when it completes a sequence, and ends its own wait."""

    def __init__(self, motor: Motor, profile: Profile, counts_per_rev: float) -> None:
        self.profile = profile
        self._rates = RateScales(profile, counts_per_rev)
        self._conditions = profile.conditions()
        self._objects = profile.registers == "objects"
        self._cells = {
            step: self._span(profile.write(step)) for step in profile.writes.steps() if step.values
        }
        self._writable = {cell for cells in self._cells.values() for cell in cells}
        reads = [*profile.blocks, profile.marker, *profile.opening_reads(motion=True)]
        self._known = self._writable.union(*map(self._span, reads))
        self.functions = (
            *{read.function for read in reads} - {codec.OBJECT},
            *[codec.WRITE_MANY] * (not self._objects),
            *[codec.WRITE_ONE] * (not self._objects and not profile.only_fc16),
            *[codec.READ_WRITE] * profile.read_write,
        )
        self._position = profile.read(profile.position)
        self._wrap = profile.position.modulus
        self._lowest = -(self._wrap // 2) if profile.position.signed else 0
        super().__init__(motor)

    def power_up(self) -> None:
        self._bytes = dict.fromkeys(self._known, 0)
        self._shown: dict[str, bool] = {}
        for check in self.profile.checks:
            for index in range(check.count):
                self._make(check, True, index)

    def holds(self, holding: bool, address: int, count: int) -> bool:
        return self._known.issuperset(range(2 * address, 2 * (address + count)))

    def read(self, holding: bool, address: int, count: int) -> Sequence[int]:
        return struct.unpack(f">{count}H", self._read(range(2 * address, 2 * (address + count))))

    def answer(self, request: bytearray) -> bytes:
        try:
            if request[0] == codec.WRITE_COIL and len(request) == 5:
                self.write(_COILS + codec.word(request, 1), [request[3] & 1])
                return bytes(request)
            if request[0] != codec.OBJECT or not self._objects or len(request) < 12:
                return super().answer(request)
            address = int.from_bytes(request[4:8])
            cells = self._span(Request(address, request[11], codec.OBJECT))
            if not self._known.issuperset(cells):
                raise Refused(codec.ILLEGAL_ADDRESS)
            if not request[2]:
                return bytes(request) + self._read(cells)
            self.write(address, list(request[12:]))
            return bytes(request[:11]) + b"\0"
        except Refused:
            return refusal(request[0], codec.ILLEGAL_ADDRESS)

    def act(self, address: int, words: Sequence[int]) -> None:
        data = bytes(words) if self._objects else struct.pack(f">{len(words)}H", *words)
        cells = self._span(Request(address, len(words), codec.OBJECT if self._objects else codec.WRITE_MANY))
        if not self._writable.issuperset(cells):
            raise Refused(codec.ILLEGAL_ADDRESS)
        self._bytes.update(zip(cells, data, strict=True))
        own_states = self.profile.status.states if self.profile.status else {}
        other = "disabled" if self.motor.enabled else "enabled"
        for name in SEQUENCES:
            steps = [
                step for step in getattr(self.profile.writes, name) if step.values and step.when != other
            ]
            values: dict[str, int] = {}
            sent = [step for step in steps if self._matches(step, values) and self._cells[step][-1] in cells]
            # A reset acts on its first write, and a move on its broadcast. What follows only releases them.
            acting = [step for step in steps if step.broadcast] or steps[: 1 if name == "reset" else None]
            if sent and acting[-1] in sent:
                self._perform(name, values)
            for step in sent:
                if (state := step.until.removeprefix("not ")) in own_states:
                    self._show(state, state == step.until)

    def _perform(self, name: str, values: dict[str, int]) -> None:
        motor = self.motor
        motor.watchdog_ms = values.get("watchdog_ms", motor.watchdog_ms)
        if name in ("enable", "disable"):
            motor.switch(name == "enable")
            if name == "enable" and self.profile.writes.stream:
                motor.halted = False
        elif name == "halt":
            motor.halt()
        elif name == "reset":
            motor.fault = False
        elif name == "home":
            motor.start_homing()
        elif name == "stream":
            motor.aim(self._counts(values["target"]))
        else:
            motor.start_move(
                self._counts(values["target"]), *self._rates.decode(values["speed"], values.get("accel"))
            )

    def _read(self, cells: range) -> bytes:
        motor, position = self.motor, self.profile.position
        counts = (motor.counts() - self._lowest) % self._wrap + self._lowest
        self._store(self._span(self._position), position.pattern(counts))
        flags = {"unhomed": not motor.homed, "homed": motor.homed, "moving": motor.moving()}
        for state, now in (flags | {"fault": motor.fault, "enabled": motor.enabled}).items():
            # What is shown only in a homing mode would otherwise keep the drive in that mode.
            passing = self.profile.remembers_homing and state.endswith("homed")
            if state in self._conditions and not (passing and self._shown.get(state) == now):
                self._show(state, now)
                self._shown[state] = now
        return bytes(self._bytes[cell] for cell in cells)

    def _show(self, state: str, truth: bool) -> None:
        parts = self._conditions[state]
        for part in parts if truth != (state == "fault") else parts[-1:]:
            self._make(part, truth)

    def _make(self, comparison: Comparison, truth: bool, index: int = 0) -> None:
        """Change as little as will make a comparison hold, or fail."""
        cells = self._place(comparison.place, index)
        number, (mask, value, equal) = self._load(cells), comparison.terms
        if comparison.holds(number) != truth:
            flipped = 1 << value.bit_length() - 1 if value else mask & -mask
            self._store(cells, number & ~mask | value if truth == equal else number ^ flipped)

    def _matches(self, step: Step, variables: dict[str, int]) -> bool:
        """Whether the drive holds the step's constants. Adds what it holds for its variables."""
        cells, same = self._cells[step], True
        for value, bits in zip(step.values, step.widths(self.profile.position.bits), strict=True):
            held, cells = self._load(cells[: bits // 8]), cells[bits // 8 :]
            if isinstance(value, str):
                variables[value] = held
            else:
                same = same and held == value % (1 << bits)
        return same

    def _counts(self, pattern: int) -> int:
        position, bits = self.profile.position, self.profile.width("target")
        if position.scale:
            return round(float(struct.unpack(">f", pattern.to_bytes(4))[0]) * position.scale)
        if position.form == "ten-thousands":
            high, low = struct.unpack(">hh", pattern.to_bytes(4))
            return int(10_000 * high + low)
        if position.form == "sign-magnitude":
            return position.sign - pattern if pattern & position.sign else pattern
        return pattern - (1 << bits) if position.signed and pattern >> bits - 1 else pattern

    def _span(self, request: Request) -> range:
        """Where the bytes of a request's registers, coil or object are kept."""
        address = request.address + _COILS * (request.function == codec.WRITE_COIL)
        start = address * (4 if self._objects else 2)
        return range(start, start + request.size)

    def _place(self, place: Place, index: int) -> range:
        return self._span(self.profile.read(place, index + 1))[-place.bits // 8 :]

    def _load(self, cells: range) -> int:
        data = bytes(self._bytes[cell] for cell in cells)
        if self.profile.low_first and not self._objects:
            data = b"".join(data[at : at + 2] for at in range(len(data) - 2, -1, -2))
        return int.from_bytes(data, "little" if self._objects else "big")

    def _store(self, cells: range, number: int) -> None:
        self._bytes.update(zip(cells, self.profile.pack(number, 8 * len(cells)), strict=True))
