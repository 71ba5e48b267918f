"""What the simulator can be told."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

Finite = Annotated[float, Meta(ge=-1e9, le=1e9)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]


@dataclass(frozen=True, kw_only=True)
class Options:
    profile: str = "generic"
    """The kind of drive: a shipped profile or a profile file."""
    model: str | None = None
    """The simulated drive to try a profile file on: generic, cia402, igus-d1, leadshine, leadshine-el7 or
    oriental-az. Without one, a file is played back."""
    brakes: bool = True
    """Whether the motors have holding brakes. Without them, the load falls when torque goes."""
    link: Literal["tcp", "gateway", "rtu", "rtu+tcp"] = "tcp"
    """A TCP port for each drive, one TCP gateway for all, or one RTU bus, on a pseudo-terminal or behind a
    serial server."""
    baud: Annotated[int, Meta(ge=300, le=4_000_000)] = 115200
    """The speed of the RTU bus."""
    echo: bool = False
    """Let the RTU bus's adapter hand back all that it sends."""
    period_ms: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    """The control period to write. By default 4, or what an RTU bus needs."""
    motion: bool = False
    """Write `motion = true`, so that clients can move the platform."""
    demo_motion: bool = False
    """Let the platform sway by itself, until its drives are enabled."""
    as_built: str | None = None
    """A rig file with the machine's true geometry, where that differs from RIG."""
    backlash: Amount = 0.0
    """The whole play between each motor and its load, in the actuator's unit."""
    lead_error: Annotated[float, Meta(ge=-0.1, le=0.1)] = 0.0
    """How much further each screw goes from home than its count says, as a fraction."""
    screw_wave: Finite = 0.0
    """The amplitude of each screw's wavy error, which has three waves in the stroke."""
    lag_ms: Amount = 2.0
    """The time constant with which an actuator follows its target."""
    unhomed: bool = False
    """Start with the drives not homed."""
    pose: tuple[Finite, Finite, Finite, Finite, Finite, Finite] | None = None
    """Start at this X Y Z ROLL PITCH YAW, and not at home."""
    plc_port: Annotated[int, Meta(ge=0, le=65535)] = 0
    """The port on which the runtime will serve the PLC. By default a free one."""
