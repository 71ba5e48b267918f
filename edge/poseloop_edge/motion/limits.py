"""The site file's [limits] table, and its defaults for a given rig."""

from dataclasses import astuple, dataclass, replace
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop.files import Section
from poseloop.parts import AXES, MM_PER_UNIT, Range
from poseloop.rig import Rig
from poseloop_edge.motion.reserves import SHARE, OffsetRoom

Positive = Annotated[float, msgspec.Meta(ge=1e-9, le=1e9)]
Each = Positive | tuple[Positive, ...] | None  # one number for all, or one for each
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e9)]

_CREEP = 0.01  # of the stroke, a second
_PATH_ERROR_MM = 0.1
_RAMP_S = 0.25  # to full speed
_JERK_S = 0.1  # to full acceleration
DRIVE_LAG_S = 0.1  # a position loop's gain of 10/s; most drives are several times stiffer
SLACK_WINDOWS = 4  # a reading within this many in-position windows of a value is at it


@dataclass(frozen=True)
class Rates:
    """Speed, acceleration and jerk limits, one of each for every axis or actuator."""

    speed: list[float]
    acceleration: list[float]
    jerk: list[float]

    def times(self, share: float) -> "Rates":
        return Rates(*([share * rate for rate in rates] for rates in astuple(self)))


class SoftTravel(Section, frozen=True):
    """[limits.travel]: offsets from home in the base frame, like the rig's travel, which they only narrow."""

    x: Range | None = None
    y: Range | None = None
    z: Range | None = None
    roll: Range | None = None
    pitch: Range | None = None
    yaw: Range | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for axis in AXES:
            if (ends := getattr(self, axis)) and ends[0] > ends[1]:
                raise ValueError(f"{axis} is {list(ends)}; give the lower end first")

    def bounds(self, rig: Rig) -> Floats:
        """(6, 2): the poses that both these and the rig allow. With none on an axis, its ends are crossed."""
        low, high = np.array([getattr(self, axis) or (-np.inf, np.inf) for axis in AXES]).T + rig.home
        return np.column_stack([np.maximum(low, rig.bounds[:, 0]), np.minimum(high, rig.bounds[:, 1])])


class Limits(Section, frozen=True, kw_only=True):
    """As the user wrote them. Lengths are in the rig's unit, angles in degrees, and rates per second."""

    speed: Each = None
    acceleration: Each = None
    jerk: Each = None
    turn_speed: Each = None
    turn_acceleration: Each = None
    turn_jerk: Each = None
    actuator_speed: Each = None
    actuator_acceleration: Each = None
    actuator_jerk: Each = None
    following_error: Each = None
    in_position: Each = None
    recovery_speed: Each = None
    recovery_jog: Each = None
    hop: Each = None
    path_error: Positive | None = None
    fine_z: Positive | None = None
    offset: Amount | tuple[Amount, ...] = 0.0
    turn_offset: Amount | tuple[Amount, ...] = 0.0
    offset_speed: Each = None
    turn_offset_speed: Each = None
    dead_centre_deg: Annotated[float, msgspec.Meta(ge=0.5, le=45)] = 5.0
    settle_ms: Annotated[float, msgspec.Meta(ge=0, le=60_000)] = 50.0
    settle_timeout_ms: Positive = 3000.0
    stream_timeout_ms: Positive = 250.0
    drive_timeout_ms: Positive = 3000.0
    home_timeout_s: Positive = 120.0
    travel: SoftTravel = SoftTravel()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.settle_timeout_ms <= self.settle_ms:
            raise ValueError("settle_timeout_ms must be longer than settle_ms")

    @classmethod
    def brisk(cls, rig: Rig) -> "Limits":
        """Limits for simulated drives: a quarter of the stroke a second."""
        return cls(actuator_speed=tuple(float(f"{span / 4:.4g}") for span in np.ptp(rig.strokes, axis=1)))

    def resolve(self, rig: Rig, period_s: float, missed_cycles: int, counts: ArrayLike = 0.0) -> "Resolved":
        """Fill in the defaults. Raises InputError for a list of the wrong length.

        `counts` is one count of each drive, which may be coarser than the rig file's resolution.
        """
        stroke = np.ptp(rig.strokes, axis=1)
        actuators = self._rates("actuator_", _CREEP * stroke)
        speed = np.array(actuators.speed)
        natural = _natural_speeds(rig, speed)
        linear, turning = self._rates("", natural[:3]), self._rates("turn_", natural[3:])
        count = np.maximum(rig.resolutions, counts)
        window = self._each("in_position", 5 * count)
        # A set-point is written a period after it is made, read back a period later, and may miss some.
        lag_s = DRIVE_LAG_S + (missed_cycles + 2) * period_s
        axes = Rates(*(a + b for a, b in zip(astuple(linear), astuple(turning), strict=True)))
        return Resolved(
            given=self,
            axes=axes,
            offset=self._offset_room(rig, axes, actuators),
            actuators=actuators,
            following_error=self._each("following_error", speed * lag_s + 4 * np.array(window)),
            in_position=window,
            count=count.tolist(),
            recovery_speed=np.minimum(self._each("recovery_speed", _CREEP * stroke), speed).tolist(),
            recovery_jog=self._each("recovery_jog", 0.05 * stroke),
            hop=self._each("hop", 0.1 * stroke),
            path_error=self.path_error or _PATH_ERROR_MM / MM_PER_UNIT[rig.unit],
            fine_z=self.fine_z or 0.1 * float(stroke[0]),
        )

    def _offset_room(self, rig: Rig, axes: Rates, actuators: Rates) -> OffsetRoom | None:
        largest = np.array(self._each("offset", [0.0] * 3) + self._each("turn_offset", [0.0] * 3))
        if not largest.any():
            return None
        rates = np.array(astuple(axes)), np.array(astuple(actuators))
        room = OffsetRoom.of(rig, largest, self.travel.bounds(rig), *rates)
        speeds = room.rates[0]
        given = self._each("offset_speed", speeds[:3]) + self._each("turn_offset_speed", speeds[3:])
        return replace(room, rates=[[*map(min, speeds, given)], *room.rates[1:]])

    def _rates(self, prefix: str, default_speed: ArrayLike) -> Rates:
        speed = self._each(f"{prefix}speed", default_speed)
        acceleration = self._each(f"{prefix}acceleration", np.array(speed) / _RAMP_S)
        return Rates(speed, acceleration, self._each(f"{prefix}jerk", np.array(acceleration) / _JERK_S))

    def _each(self, key: str, default: ArrayLike) -> list[float]:
        given, count = getattr(self, key), np.size(default)
        if isinstance(given, tuple) and len(given) != count:
            raise InputError(f"limits: {key} has {len(given)} values; give one number, or a list of {count}")
        return [float(value) for value in np.broadcast_to(default if given is None else given, count)]


@dataclass(frozen=True)
class Resolved:
    """The limits in force, with one value for each axis or actuator."""

    given: Limits
    axes: Rates
    actuators: Rates
    following_error: list[float]
    in_position: list[float]
    count: list[float]  # the drive's or the rig's, whichever is coarser
    recovery_speed: list[float]
    recovery_jog: list[float]
    hop: list[float]
    path_error: float
    fine_z: float
    offset: OffsetRoom | None  # None unless a pose offset is allowed

    def for_paths(self, corrected: bool) -> "Resolved":
        """What is left once the pose offset, and the actuators' corrections if any, have had their shares."""
        axes = 1 - SHARE * bool(self.offset)
        share = axes - SHARE * corrected
        return replace(
            self,
            axes=self.axes.times(axes),
            actuators=self.actuators.times(share),
            recovery_speed=[share * speed for speed in self.recovery_speed],
            hop=[share * hop for hop in self.hop],
        )


def _natural_speeds(rig: Rig, actuator_speed: Floats) -> Floats:
    """For each axis alone, its speed at home when the busiest actuator is at its limit."""
    step = 1e-6
    change = np.abs(rig.inverse(rig.home + step * np.eye(6)) - rig.inverse(rig.home))
    speeds: Floats = step / np.max(change / actuator_speed, axis=1)
    for extra in rig.mechanism.extra_axes:
        speeds[extra.along] = max(speeds[extra.along], actuator_speed[extra.actuator])
    return speeds
