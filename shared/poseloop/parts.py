"""The sections of a rig file: travel, legs, slides and lift. Each checks its own values."""

import math
from typing import Literal, Self

import numpy as np
from msgspec.structs import astuple

from poseloop.arrays import Floats
from poseloop.files import Section

Range = tuple[float, float]
Point = tuple[float, float, float]

AXES = ("x", "y", "z", "roll", "pitch", "yaw")

MM_PER_UNIT = {"mm": 1.0, "m": 1000.0, "in": 25.4}

# Directions typed with four decimals pass; they are normalised before use.
_DIRECTION_TOLERANCE = 1e-3


def _require_positive(key: str, value: float) -> None:
    if value <= 0:
        raise ValueError(f"{key} is {value}; it must be greater than 0")


def _require_direction(key: str, vector: Point) -> None:
    if abs(math.hypot(*vector) - 1) > _DIRECTION_TOLERANCE:
        raise ValueError(f"{key} is {list(vector)}; it must be a direction of length 1")


class Travel(Section, frozen=True):
    """The box that the platform stays in, as offsets from home."""

    x: Range
    y: Range
    z: Range
    roll: Range
    pitch: Range
    yaw: Range

    def __post_init__(self) -> None:
        super().__post_init__()
        for axis in AXES:
            low, high = getattr(self, axis)
            if not low <= 0 <= high:
                raise ValueError(
                    f"{axis} is {[low, high]}; travel is an offset from home, "
                    "so it runs from 0 or less to 0 or more"
                )

    @classmethod
    def of(cls, ends: Floats) -> Self:
        return cls(*map(tuple, ends.tolist()))

    @property
    def ends(self) -> Floats:
        """(6, 2)"""
        return np.array(astuple(self), dtype=np.float64)


class _Actuator(Section, frozen=True, kw_only=True):
    stroke: Range
    offset: float = 0.0
    scale: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.stroke[1] <= self.stroke[0]:
            raise ValueError(f"stroke is {list(self.stroke)}; the upper end must exceed the lower")
        if not 0.5 <= self.scale <= 2:
            raise ValueError(
                f"scale is {self.scale}; it is true motion per unit of q, from 0.5 to 2. "
                "Another unit or gear ratio belongs in the site file's counts_per_unit"
            )


class _AnyLeg(_Actuator, frozen=True, tag_field="type"):
    base: Point
    platform: Point
    #: The middle of each joint's cone, where that is not the leg's direction at home.
    base_axis: Point | None = None
    platform_axis: Point | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for key in ("base_axis", "platform_axis"):
            if axis := getattr(self, key):
                _require_direction(key, axis)


class LinearLeg(_AnyLeg, frozen=True, tag="linear", kw_only=True):
    """scale * q + offset is the distance from `base` to the platform joint."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scale * self.stroke[0] + self.offset <= 0:
            raise ValueError(
                f"stroke is {list(self.stroke)}; a linear leg's stroke is its shortest and longest "
                "joint-to-joint length, so both ends must be greater than 0"
            )


class CrankLeg(_AnyLeg, frozen=True, tag="crank", kw_only=True):
    """scale * q + offset is the crank's angle about `shaft`, in degrees from `crank_zero`."""

    crank: float
    rod: float
    shaft: Point
    crank_zero: Point
    branch: Literal[-1, 1]

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_positive("crank", self.crank)
        _require_positive("rod", self.rod)
        _require_direction("shaft", self.shaft)
        _require_direction("crank_zero", self.crank_zero)
        if abs(sum(a * b for a, b in zip(self.shaft, self.crank_zero, strict=True))) > _DIRECTION_TOLERANCE:
            raise ValueError("crank_zero must be at right angles to shaft")
        if self.scale * (self.stroke[1] - self.stroke[0]) > 360:
            raise ValueError(f"stroke is {list(self.stroke)}; a crank's stroke is at most 360 degrees")


class SliderLeg(_AnyLeg, frozen=True, tag="slider", kw_only=True):
    """scale * q + offset is how far the carriage is from `base`, along `rail`."""

    rod: float
    rail: Point
    branch: Literal[-1, 1]

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_positive("rod", self.rod)
        _require_direction("rail", self.rail)


Leg = LinearLeg | CrankLeg | SliderLeg


class Slide(_Actuator, frozen=True):
    """Of a hybrid's planar stage. scale * q + offset is how far `platform` has moved along `axis`."""

    platform: tuple[float, float]
    axis: Literal["x", "y"]


class Lift(_Actuator, frozen=True):
    """A hybrid's long vertical axis. `home` is its q at the home pose."""

    home: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.stroke[0] <= self.home <= self.stroke[1]:
            raise ValueError(f"home is {self.home}; it must lie within the stroke {list(self.stroke)}")
