"""The columns that commands ask for, the names that they go by, and finding them in a header."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from poseloop.arrays import Floats
from poseloop.parts import AXES
from poseloop.rig import Rig
from poseloop.tables import units
from poseloop.tables.cells import Cell, Row, tidy


@dataclass(frozen=True)
class Column:
    """A column to read. Values are converted to `unit`. `aliases` are patterns for a `Label`'s name.

    `limits` gives the furthest values of its kind on this rig. It is seldom called, and may ask a machine.
    """

    name: str
    unit: str
    aliases: tuple[str, ...] = ()
    optional: bool = False
    limits: Callable[[], Floats] | None = None

    @property
    def kind(self) -> tuple[str, bool]:
        """Columns of a kind share a unit as a rule. An instrument's need not be that of the actuators."""
        return self.unit, self.name.startswith("q")

    def is_called(self, name: str) -> bool:
        return self._names.fullmatch(name) is not None

    @cached_property
    def _names(self) -> re.Pattern[str]:
        return re.compile("|".join([self.name, *self.aliases]))


@dataclass(frozen=True)
class Angle(Column):
    """Roll, pitch or yaw. One that is worked out from a quaternion is within half a turn of `home`."""

    order: str = ""
    home: float = 0.0


Layout = Sequence[Column]

TIME = Column("time", "s", ("t", "timestamp"), optional=True)

# What ROS puts before "position.x".
MESSAGE_PATH = "(field|pose|transform)*"


def actuator_columns(rig: Rig) -> list[Column]:
    """q1..qm."""
    extra = {axis.actuator + 1: axis.name for axis in rig.mechanism.extra_axes}
    columns = []
    for n, unit in enumerate(rig.actuator_units, 1):
        names = [extra.get(n, f"(leg|strut){n}"), f"actuator{n}"]
        if n <= len(rig.legs) and unit != "deg":
            names += [f"l{n}", f"(leg|strut|actuator)?(len(gth)?{n}|{n}len(gth)?)"]
        columns.append(Column(f"q{n}", unit, tuple(names), limits=partial(np.array, rig.strokes[n - 1])))
    return columns


def axis_columns(unit: str, order: str, home: Sequence[float], bounds: Callable[[], Floats]) -> list[Column]:
    """x y z roll pitch yaw, for a rig's `unit` and `rotation`. The table may hold a quaternion instead."""
    columns = []
    for x, sea in zip("xyz", ("surge", "sway", "heave"), strict=True):
        names = sea, f"(t|p|prsr|{MESSAGE_PATH}(pos|position|translation)){x}", f"{x}pos(ition)?"
        columns.append(Column(x, unit, names, limits=lambda: bounds()[:3]))
    for name, short, x, near in zip(AXES[3:], ("u|phi", "v|theta", "w|psi"), "xyz", home[3:], strict=True):
        aliases = short, f"(r|rot|rotation|theta|θ){x}"
        columns.append(Angle(name, "deg", aliases, limits=lambda: bounds()[3:], order=order, home=near))
    return columns


def pose_columns(rig: Rig) -> list[Column]:
    """x y z roll pitch yaw, and an optional column for each extra axis, such as `lift`."""
    columns = axis_columns(rig.unit, rig.rotation, rig.home, lambda: rig.bounds)
    for extra in rig.mechanism.extra_axes:
        columns.append(Column(extra.name, rig.unit, (f"q{extra.actuator + 1}",), optional=True))
    return columns


class Label(NamedTuple):
    """A header cell, parted into words and unit."""

    words: str
    unit: str

    @classmethod
    def of(cls, cell: Cell) -> "Label":
        text = re.sub(r"(?<=\w)\[(\d+)\]", r"\1", tidy(cell).lstrip("#/% "))  # q[1] has no unit
        if bracket := re.fullmatch(r"(.*?) ?[\[(] ?([^\[(]*?) ?[\])]", text):
            return cls(bracket[1], bracket[2].strip("-").removeprefix("none").removeprefix("in "))
        suffix = re.fullmatch(r"(.*?)(?: in |[ _/,]+)([^ _/,]+)", text)
        return cls(suffix[1], suffix[2]) if suffix and suffix[2] in units.KNOWN else cls(text, "")

    @property
    def name(self) -> str:
        """In lower case, with no blank or punctuation."""
        return re.sub(r"[ _.:/-]", "", self.words)


def headed(header: Row, heading: str) -> list[int]:
    """The cells that `--columns` means by a heading or a number."""
    if heading.isdecimal():
        return [int(heading) - 1] if int(heading) else []
    exact = [at for at, cell in enumerate(header.cells) if tidy(cell) == tidy(heading)]
    alike = [at for at, cell in enumerate(header.cells) if Label.of(cell).name == Label.of(heading).name]
    return (exact or alike) if heading else []


def chosen(column: Column, headings: Mapping[str, str]) -> str | None:
    """The heading that `--columns` gives this column, under any of its names."""
    return next(
        (heading for name, heading in headings.items() if column.is_called(Label.of(name).name)), None
    )


def locate(header: Row, layout: Layout, headings: Mapping[str, str]) -> list[list[int]]:
    """For each column, the cells that `headings` gives it, else those of its name, else those of an alias."""
    taken = {at for heading in headings.values() for at in headed(header, heading)}
    names = {at: name for at, name in enumerate(_names_of(tuple(header.cells))) if at not in taken}
    return [
        headed(header, heading)
        if (heading := chosen(column, headings)) is not None
        else [at for at, name in names.items() if name == column.name]
        or [at for at, name in names.items() if column.is_called(name)]
        for column in layout
    ]


@lru_cache(maxsize=8)  # each line is tried for several layouts
def _names_of(cells: tuple[Cell, ...]) -> list[str]:
    return [Label.of(cell).name for cell in cells]


def missing(layout: Layout, places: Sequence[Sequence[int]]) -> list[str]:
    """The required columns that `locate` did not find."""
    return [column.name for column, at in zip(layout, places, strict=True) if not at and not column.optional]
