"""The part of a profile that says what to write, and what to wait for."""

from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from poseloop.files import Section
from poseloop_edge.drives.readings import Address, Subindex
from poseloop_edge.portable.codec import MAX_WRITE

Variable = Literal["target", "speed", "accel", "watchdog_ms"]
Width = Literal[8, 16, 32, 48, 64]

SEQUENCES = ("enable", "disable", "halt", "reset", "home", "move", "stream")

# The named values that a sequence must write, and those that it may. Outside a move, the target is the reading.
_NEEDED = {"move": {"target", "speed"}, "stream": {"target"}}
_ALLOWED = {"move": {"accel"}, "enable": {"target"}, "home": {"target"}}

# CiA 402 control words. The first two take the torque from a drive that has it.
_SHUT_DOWN, _SWITCH_ON, _ENABLE_OPERATION = 0x06, 0x07, 0x0F


class Step(Section, frozen=True, kw_only=True):
    """A write, a wait, or a write and then a wait. One `bits` is for each value but a target."""

    address: Address | None = None
    subindex: Subindex = 0
    values: Annotated[tuple[int | Variable, ...], msgspec.Meta(max_length=MAX_WRITE // 2)] = ()
    bits: Width | tuple[Width, ...] = 16
    coil: bool = False
    when: str = "always"
    until: str = "always"
    delay_ms: Annotated[float, msgspec.Meta(ge=0, le=10_000)] = 0.0
    broadcast: bool = False  # it starts a prepared move, and the drive takes it as unit 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.address is None) == bool(self.values) or not (self.values or self.waits):
            raise ValueError("a step needs an address and values, or else until or delay_ms")
        if isinstance(self.bits, tuple) and len(self.bits) != len(self.values):
            raise ValueError(f"bits has {len(self.bits)} entries, for {len(self.values)} values")
        for value, bits in zip(self.values, self.widths(0), strict=True):
            if isinstance(value, int) and not -(1 << bits - 1) <= value < 1 << bits:
                raise ValueError(f"the value {value} does not fit in {bits} bits")
        if self.coil and self.values not in ((0,), (1,)):
            raise ValueError("a coil takes values = [0] or [1]")
        if self.broadcast and (self.variables or not self.values or self.when != "always"):
            raise ValueError(
                "a broadcast is the same for every drive: it writes numbers, and takes no `when`"
            )

    @property
    def waits(self) -> bool:
        return self.until != "always" or self.delay_ms > 0

    @property
    def variables(self) -> set[str]:
        return {value for value in self.values if isinstance(value, str)}

    def widths(self, position_bits: int) -> list[int]:
        """The bits of each value."""
        if isinstance(self.bits, tuple):
            return list(self.bits)
        return [position_bits if value == "target" else self.bits for value in self.values]


Steps = Annotated[tuple[Step, ...], msgspec.Meta(max_length=100)]


class Writes(Section, frozen=True):
    enable: Steps = ()
    disable: Steps = ()
    halt: Steps = ()
    reset: Steps = ()
    home: Steps = ()
    move: Steps = ()
    stream: Annotated[tuple[Step, ...], msgspec.Meta(max_length=1)] = ()

    def __post_init__(self) -> None:
        for name in SEQUENCES:
            steps: Steps = getattr(self, name)
            used = {variable for step in steps for variable in step.variables}
            needed = _NEEDED.get(name, set())
            if steps and needed - used:
                raise ValueError(f'{name} must write "{min(needed - used)}"')
            if extra := used - needed - _ALLOWED.get(name, set()) - {"watchdog_ms"}:
                raise ValueError(f'{name} cannot write "{min(extra)}"')
            if steps and not any(step.values for step in steps):
                raise ValueError(f"{name} only waits; it must write something")
            if sum(step.broadcast for step in steps) > (name == "move"):
                raise ValueError("only the one write that starts a move can be a broadcast")
        if any(step.when != "always" and step.variables for step in (*self.move, *self.stream)):
            raise ValueError("a target, speed or accel is always sent, so its write takes no `when`")
        if any(step.waits for step in self.stream):
            raise ValueError("stream is sent every period, so it cannot wait")
        msgspec.structs.force_setattr(self, "enable", _keeping_torque(self.enable))

    def home_from_halt(self) -> Steps:
        """`home`, for a drive whose target may be far away. It would leap to that if `home` began by enabling."""
        enables_first = len(self.home) > 1 and self.home[:1] == self.enable[-1:]
        return self.halt + self.home[1:] if enables_first else self.home

    def steps(self) -> list[Step]:
        return [step for name in SEQUENCES for step in getattr(self, name)]


def _keeping_torque(enable: Steps) -> Steps:
    """Where the steps climb the states of CiA 402, a drive that already holds its load skips the lower ones."""
    controls = {step.address for step in enable if step.values == (_ENABLE_OPERATION,)}
    return tuple(
        replace(step, when="disabled")
        if step.address in controls
        and step.values in ((_SHUT_DOWN,), (_SWITCH_ON,))
        and step.when == "always"
        else step
        for step in enable
    )
