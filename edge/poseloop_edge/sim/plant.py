"""A whole simulated machine: its drives, their ports, its truth, and the site file that reaches it."""

import math
import socket
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import tomlkit
from numpy.typing import ArrayLike

from poseloop.errors import InputError
from poseloop.rig import Rig
from poseloop_edge.drives.config import Drive, Wiring
from poseloop_edge.drives.link import RtuLink
from poseloop_edge.drives.profile import Profile, is_path
from poseloop_edge.motion.limits import Limits
from poseloop_edge.sim.demo_motion import DemoMotion
from poseloop_edge.sim.device import Device, GenericDevice
from poseloop_edge.sim.faults import FaultyDrive
from poseloop_edge.sim.models.cia402 import MappedCia402
from poseloop_edge.sim.models.igus_d1 import IgusD1
from poseloop_edge.sim.models.leadshine import LeadshineEl7, LeadshineIsv2
from poseloop_edge.sim.models.oriental_az import OrientalAz
from poseloop_edge.sim.motor import Motor
from poseloop_edge.sim.options import Options
from poseloop_edge.sim.ports import Port, SerialPort, TcpPort
from poseloop_edge.sim.profile_device import ProfileDevice
from poseloop_edge.sim.truth import DriveState, Truth

SITE_HEADER = "# Written by `poseloop sim`, which replaces this file each time it starts.\n"

# The drives that have a model of their own, by their profiles. Any other profile is played back.
MODELS: dict[str, type[Device]] = {
    "generic": GenericDevice,
    "cia402": MappedCia402,
    "cia402-stream": MappedCia402,
    "igus-d1": IgusD1,
    "leadshine": LeadshineIsv2,
    "leadshine-el7": LeadshineEl7,
    "oriental-az": OrientalAz,
}

_STROKES_PER_S = 1.0
_WAVES_PER_STROKE = 3


class Plant:
    """It does no I/O: whoever serves its `ports` gives each a `link`. Drives count from 0."""

    def __init__(self, rig: Rig, options: Options, clock_ns: Callable[[], int], seed: int = 0) -> None:
        self._clock_ns = clock_ns
        self._seed = seed
        self._deformation = np.zeros(6)
        self.rig = rig
        self.options = options
        self.as_built = Rig.load(options.as_built) if options.as_built else rig
        if self.as_built.actuator_units != rig.actuator_units:
            raise InputError(f"{options.as_built}: its actuators differ in number or unit from {rig.name}'s")
        start = self.as_built.inverse(options.pose or rig.home)
        if not np.isfinite(start).all():
            raise InputError(f"the legs cannot reach the pose {list(options.pose or rig.home)}")
        if options.demo_motion and options.pose:
            raise InputError("the demo motion starts from home; leave out --pose")
        if options.echo and not options.link.startswith("rtu"):
            raise InputError("only a serial adapter echoes; give --link rtu or rtu+tcp")
        if options.model and options.model not in MODELS:
            raise InputError(f"no simulated drive is called {options.model!r}: {', '.join(MODELS)}")

        self._profile = Profile.load(options.profile)
        now_ns = clock_ns()
        self.units = [self._drive(index, q, now_ns) for index, q in enumerate(start.tolist())]
        if options.demo_motion:
            demo = DemoMotion(self.as_built, now_ns)
            for index, drive in enumerate(self.units):
                drive.motor.script = partial(demo.q, index)

        units = dict(enumerate(self.units, 1))
        self.ports: list[Port]
        if options.link == "tcp":
            self.ports = [TcpPort({1: drive}) for drive in self.units]
        elif options.link == "gateway":
            self.ports = [TcpPort(units)]
        else:
            factory = self._profile.serial
            settings = RtuLink("", options.baud, factory.parity or "N", factory.stopbits or 1)
            self.ports = [SerialPort(units, settings, options.link == "rtu+tcp", options.echo)]

    def truth(self, at_ns: int | None = None) -> Truth:
        """The as-built machine now, or at a time within the last minute."""
        now_ns = self._advance()
        loads = [self.screwed(i, drive.motor.load_at(at_ns or now_ns)) for i, drive in enumerate(self.units)]
        return Truth(self.as_built, np.array(loads), self._deformation)

    def screwed(self, index: int, q: float) -> float:
        """Where an actuator's imperfect screw really is, when it has turned as far as `q`."""
        low, high = self.rig.strokes[index].tolist()
        gone = q - self.units[index].motor.home
        wave = math.sin(2 * math.pi * _WAVES_PER_STROKE * gone / (high - low))
        return q + self.options.lead_error * gone + self.options.screw_wave * wave

    def deform(self, by: ArrayLike) -> None:
        """From now on the true pose is off by these six amounts, unseen by any drive, as by heat or a load."""
        amounts = np.asarray(by, dtype=np.float64)
        if amounts.shape != (6,) or not np.isfinite(amounts).all():
            raise InputError("a deformation is six finite numbers, x y z roll pitch yaw")
        self._deformation = amounts

    def drives(self) -> list[DriveState]:
        self._advance()
        return [DriveState.of(drive.device) for drive in self.units]

    def writes(self) -> list[tuple[int, int, int, list[int]]]:
        """(time_ns, drive, address, words) for each write since the last call."""
        writes = []
        for index, drive in enumerate(self.units):
            writes += [(at, index, address, list(words)) for at, address, words in drive.device.take_writes()]
        return sorted(writes)

    def push(self, drive: int | None, q: float) -> None:
        """Start moving an actuator by hand, at its top speed."""
        self._advance()
        self._unit(drive).motor.push(q)

    def inject(
        self, drive: int | None, kind: str, count: int = 1, seconds: float = 0.0, amount: float = 0.0
    ) -> None:
        """Start one of the faults in sim.faults."""
        self._unit(drive).inject(kind, count, seconds, amount, self._clock_ns())
        # A gateway stays up while a drive behind it reboots.
        if kind == "disconnect" or (kind == "reboot" and self.options.link == "tcp"):
            self._port(drive or 0).hang_up()

    def clear(self, drive: int | None = None) -> None:
        """End the pending and lasting faults of one drive, or of all."""
        for unit in self.units if drive is None else [self._unit(drive)]:
            unit.clear(self._clock_ns())

    def _advance(self) -> int:
        now_ns = self._clock_ns()
        for drive in self.units:
            drive.advance(now_ns)
        return now_ns

    def _unit(self, drive: int | None) -> FaultyDrive:
        if drive is None or not 0 <= drive < len(self.units):
            raise InputError(f"drive is {drive}; it runs from 0 to {len(self.units) - 1}")
        return self.units[drive]

    def _port(self, drive: int) -> Port:
        return self.ports[drive % len(self.ports)]

    def _drive(self, index: int, q: float, now_ns: int) -> FaultyDrive:
        low, high = self.rig.strokes[index].tolist()
        home = float(self.rig.inverse(self.rig.home)[index])
        position = self._profile.position
        # A narrow position register gets coarser counts, so that the stroke stays clear of its wrap.
        counts_per_unit = float(
            f"{min(1 / self.rig.resolutions[index], 0.4 * position.modulus / (high - low)):.12g}"
        )
        model = MODELS.get(self.options.model or self.options.profile)
        zero = (
            home if position.signed and (model or Device).takes_negative_targets else low - (high - low) / 4
        )
        speed = _STROKES_PER_S * (high - low)
        motor = Motor(q, home, zero, counts_per_unit, speed, self.options.lag_ms / 1e3, now_ns)
        motor.floor, motor.has_brake = low, self.options.brakes
        # Neighbours start on opposite sides of their play.
        motor.loosen(self.options.backlash, q + (-1) ** index * self.options.backlash / 2)
        if self.options.unhomed:
            motor.lose_reference()
        device = model(motor) if model else ProfileDevice(motor, self._profile, motor.counts_per_rev())
        return FaultyDrive(device, seed=16 * self._seed + index)

    def site(self, settings: Mapping[str, Any]) -> str:
        """The text of a site file for these drives, with `settings` laid over it."""
        drives = [self._site_drive(index) for index in range(len(self.units))]
        wiring = Wiring(drives)
        writing = self.options.motion and self._profile.mode != "read_only"
        wire_ms = max(wiring.wire_ns(link, writing) for link in wiring.links) / 1e6
        site: dict[str, Any] = {
            "format": 1,
            "rig": self.rig.name,
            "length_unit": self.rig.unit,
            "period_ms": self.options.period_ms or float(max(4, 10 * math.ceil(wire_ms / 5))),
            "motion": self.options.motion,
            "plc": {"listen": f"127.0.0.1:{self.options.plc_port or _free_port()}"},
            "limits": msgspec.to_builtins(Limits.brisk(self.rig)),
            "drives": [
                {"link": d.link, "unit": d.unit, "profile": d.profile} | msgspec.to_builtins(d)
                for d in drives
            ],
        }
        for key, value in settings.items():
            site[key] = site[key] | value if key in ("plc", "limits") else value
        return SITE_HEADER + tomlkit.dumps(site)

    def _site_drive(self, index: int) -> Drive:
        motor, profile, name = self.units[index].motor, self._profile, self.options.profile
        return Drive(
            link=self._port(index).link,
            unit=1 if self.options.link == "tcp" else index + 1,
            profile=str(Path(name).resolve()) if is_path(name) else name,
            counts_per_unit=motor.counts_per_unit,
            zero=motor.zero,
            absolute=not profile.reports("homed") or (profile.remembers_homing and not self.options.unhomed),
            max_speed=round(1.5 * motor.speed, 9),
            counts_per_rev=motor.counts_per_rev() if profile.uses_rpm else None,
        )


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
