"""The keys of a rig file, and what follows from them without any kinematics."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from poseloop.arrays import Floats
from poseloop.files import Section
from poseloop.parts import AXES, MM_PER_UNIT, CrankLeg, Leg, Lift, Slide, Travel

# At a pitch of 90 degrees roll and yaw turn about one axis, and no travel can be stated for them.
PITCH_LIMIT = 89.0

#: How many degrees a joint can swivel from the middle of its cone.
Cone = Annotated[float, msgspec.Meta(gt=0, lt=180)]


class RigDescription(Section, frozen=True, dict=True, kw_only=True):
    """All that a mechanism is built from. Programs use its subclass, Rig."""

    name: Annotated[str, msgspec.Meta(min_length=1, max_length=64)]
    kind: Literal["hexapod", "hybrid"]
    unit: Literal["mm", "m", "in"]
    rotation: Literal["Rz*Ry*Rx", "Rx*Ry*Rz"] = "Rz*Ry*Rx"
    home: tuple[float, float, float, float, float, float]
    resolution: Annotated[float, msgspec.Meta(gt=0)] | None = None
    angle_resolution: Annotated[float, msgspec.Meta(gt=0)] = 0.001
    stack_height: float | None = None
    max_disagreement: Annotated[float, msgspec.Meta(gt=0)] | None = None
    yaw_guided: bool = False
    base_cone: Cone | None = None
    platform_cone: Cone | None = None
    leg_diameter: Annotated[float, msgspec.Meta(gt=0)] | None = None
    travel: Travel
    lift: Lift | None = None
    legs: tuple[Leg, ...]
    slides: tuple[Slide, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if max(abs(self.home[4] + end) for end in self.travel.pitch) > PITCH_LIMIT:
            raise ValueError(
                f"home and travel take pitch past {PITCH_LIMIT:g} degrees, where roll and yaw merge; "
                "turn the base or platform frame so that home has a smaller pitch"
            )

    @property
    def actuators(self) -> tuple[Leg | Slide | Lift, ...]:
        """Every actuator, in the order of q: legs, then slides, then the lift."""
        return (*self.legs, *self.slides, *([self.lift] if self.lift else []))

    def with_actuators(self, parts: Sequence[Leg | Slide | Lift]) -> Self:
        """The same rig with other `actuators`."""
        return msgspec.structs.replace(
            self,
            legs=tuple(part for part in parts if isinstance(part, Leg)),
            slides=tuple(part for part in parts if isinstance(part, Slide)),
            lift=next((part for part in parts if isinstance(part, Lift)), None),
        )

    @property
    def actuator_units(self) -> list[str]:
        """Each actuator's unit: `deg` for a crank, else the rig's."""
        return ["deg" if isinstance(part, CrankLeg) else self.unit for part in self.actuators]

    @property
    def pose_headings(self) -> list[str]:
        """Each axis of a pose with its unit, as in `x (mm)`."""
        return [f"{axis} ({self.unit if at < 3 else 'deg'})" for at, axis in enumerate(AXES)]

    @property
    def file_format(self) -> int:
        """The oldest format of rig files and bundles that has all of this rig's keys."""
        axes = any(leg.base_axis or leg.platform_axis for leg in self.legs)
        joints = self.base_cone or self.platform_cone or self.leg_diameter or axes
        return 2 if joints or np.any(self.scales != 1) else 1

    @cached_property
    def scales(self) -> Floats:
        """(m,): how far each actuator truly moves per unit of its q."""
        return _constant([part.scale for part in self.actuators])

    @cached_property
    def offsets(self) -> Floats:
        return _constant([part.offset for part in self.actuators])

    @cached_property
    def extents(self) -> Floats:
        """(m, 2): the lengths, angles or places that the ends of each stroke stand for."""
        return _constant(self.strokes * self.scales[:, None] + self.offsets[:, None])

    @cached_property
    def strokes(self) -> Floats:
        """(m, 2): the lowest and highest q of each actuator."""
        return _constant([part.stroke for part in self.actuators])

    @cached_property
    def bounds(self) -> Floats:
        """(6, 2): the travel box as poses, that is, home plus travel."""
        return _constant(np.array(self.home)[:, None] + self.travel.ends)

    @cached_property
    def resolutions(self) -> Floats:
        """(m,): one encoder count of each actuator. 1 micrometre and 0.001 degrees unless the file says."""
        length = self.resolution or 0.001 / MM_PER_UNIT[self.unit]
        return _constant([self.angle_resolution if unit == "deg" else length for unit in self.actuator_units])

    @property
    def allowed_disagreement(self) -> float:
        """A hybrid's max_disagreement, or its default.

        Rounding alone makes up to two counts. 0.05 mm in one leg of the SG-III means 0.02 degrees of yaw.
        """
        return self.max_disagreement or max(0.05 / MM_PER_UNIT[self.unit], 10 * float(self.resolutions[0]))

    def as_table(self) -> dict[str, Any]:
        """Plain data, with the keys of a rig file. Those that have their default are left out."""
        return dict(msgspec.to_builtins(self, enc_hook=lambda number: number.tolist()))

    def rounded(self, q: Floats) -> Floats:
        """Actuator values as the encoders read them: to the nearest count."""
        return np.asarray(np.round(q / self.resolutions) * self.resolutions)


def _constant(values: ArrayLike) -> Floats:
    array = np.array(values, dtype=np.float64)
    array.flags.writeable = False
    return array
