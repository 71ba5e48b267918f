"""Gathers a file's coordinates into sets of joints, and asks where the file leaves a choice."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop.tables import Column, TableOptions
from poseloop.tables.notes import Statement
from poseloop.tables.scales import Scales
from poseloop_trainer.importing.layout import Tag

First = Literal["base", "platform"]
LegsIn = Literal["rows", "columns"]

DIRECTIONS = ("rail", "shaft", "crank_zero")

# No joint lies further from its frame's origin than so many times a leg's length.
_REACH_IN_LEGS = 3


class Coordinate(NamedTuple):
    """One number of a joint or a direction. Those of one `part` and `series` come in the legs' order."""

    part: str  # "" where the labels do not say
    series: object
    axis: str
    leg: int | None  # which overrides that order
    value: float
    where: str


class JointRing(NamedTuple):
    """One vector for each leg."""

    part: str
    vectors: Floats
    where: str


def named_parts(parts: Iterable[str]) -> list[str] | None:
    """The labels, with B and P spelled out, if they tell the base from the platform."""
    parts = list(parts)
    letters = {"b": "base", "p": "platform"} if {"b", "p"} <= set(parts) else {}
    parts = [letters.get(part, part) for part in parts]
    return parts if {"base", "platform"} <= set(parts) else None


class Wanted(NamedTuple):
    """What the command knows of the joints, before it reads them."""

    unit: str
    legs: int
    leg_length: float  # about the longest; 0 if it is not known
    legs_in: LegsIn | None
    options: TableOptions

    def factors(
        self,
        source: str,
        line: int,
        tags: list[Tag],
        numbers: list[float],
        above: list[Statement],
        below: Sequence[Statement] = (),
    ) -> list[float]:
        """What takes each of the numbers to `unit`, given its tag and the notes above and below the first."""
        limits = (lambda: np.array(_REACH_IN_LEGS * self.leg_length)) if self.leg_length else None
        # A direction needs no unit, even where the joints have one.
        kinds = [(Column(tag.axis, self.unit, (), tag.part in DIRECTIONS, limits), tag.unit) for tag in tags]
        distinct = list(dict.fromkeys(kinds))
        columns, own = zip(*distinct, strict=True)
        scales = Scales(source, line, columns, own, above, self.options)
        scales.require_agreement([each._replace(plain=True) for each in below])
        factors = [scales.factors[distinct.index(kind)] for kind in kinds]
        scales.require_fit(np.full((1, len(columns)), np.abs(np.multiply(numbers, factors)).max()))
        return factors


def rings_of(source: str, coordinates: list[Coordinate], legs: int) -> list[JointRing]:
    """In the order of their first coordinates."""
    series: dict[tuple[str, object], list[tuple[int, Coordinate]]] = {}
    for at, each in enumerate(coordinates):
        series.setdefault((each.part, each.series), []).append((at, each))
    rings = {}
    for (part, _), members in series.items():
        axes = [[(at, each) for at, each in members if each.axis == axis] for axis in "xyz"]
        if len(set(map(len, axes))) > 1 or len(axes[0]) % legs or not axes[0]:
            counts = ", ".join(f"{len(found)} {axis}" for axis, found in zip("xyz", axes, strict=True))
            raise InputError(
                f"{source}: {members[0][1].where}: {part or 'the list'} has {counts} values; it needs {legs} of each"
            )
        for start in range(0, len(axes[0]), legs):
            vectors = [
                _in_leg_order(source, [each for _, each in axis[start : start + legs]]) for axis in axes
            ]
            at, opening = axes[0][start]
            rings[at] = JointRing(part, np.transpose(vectors), opening.where)
    return [rings[at] for at in sorted(rings)]


def _in_leg_order(source: str, coordinates: list[Coordinate]) -> list[float]:
    numbers = sorted(each.leg for each in coordinates if each.leg is not None)
    if 1 < len(set(numbers)) < len(numbers):
        raise InputError(
            f"{source}: {coordinates[0].where}: the joints from here on are numbered {numbers}; give each leg "
            "once, and one set of joints after another"
        )
    if numbers and numbers == list(range(numbers[0], numbers[0] + len(coordinates))):  # not serial numbers
        coordinates = sorted(coordinates, key=lambda each: each.leg or 0)
    return [each.value for each in coordinates]


def chosen_set(
    source: str, rings: list[JointRing], first: First | None, number: int | None
) -> dict[str, Floats]:
    """The vectors of each part, in set `number`, counted from 1. Rings with no part pair off in order."""
    labelled = bool(rings[0].part)
    if not labelled:
        order = ("platform", "base") if first == "platform" else ("base", "platform")
        rings = [ring._replace(part=order[at % 2]) for at, ring in enumerate(rings)]
    elif first not in (None, rings[0].part):
        raise InputError(f"{source}: its labels put the {rings[0].part} first; leave out --first")
    parts = {ring.part: [each for each in rings if each.part == ring.part] for ring in rings}
    count = max(map(len, parts.values()))
    if any(len(each) not in (count, 1 if labelled else count) for each in parts.values()) or len(parts) < 2:
        found = "; ".join(ring.where for ring in rings[:8])
        raise InputError(
            f"{source}: its lists of joints do not pair off ({found}); keep a base and a platform"
        )
    sets = [{part: each[at % len(each)] for part, each in parts.items()} for at in range(count)]

    questions = []
    if number not in range(1, count + 1) and (count > 1 or number is not None):
        choices = "".join(f"\n  --set {at}: {_described(each)}" for at, each in enumerate(sets[:12], 1))
        amount = {1: "one set", 2: "two sets"}.get(count, f"{count} sets")
        questions.append(f"it has {amount} of joints; say which, with{choices}")
    if not labelled and first is None:
        questions.append(
            f"nothing says which {len(rings[0].vectors)} joints are the base and which the platform; "
            "say --first base or --first platform"
        )
    if questions:
        raise InputError(f"{source}: " + "\nAlso, ".join(questions))
    return {part: ring.vectors for part, ring in sets[(number or 1) - 1].items()}


def _described(rings: dict[str, JointRing]) -> str:
    starts = ("{}, starting {:g} {:g} {:g}".format(ring.where, *ring.vectors[0]) for ring in rings.values())
    return ", with ".join(starts)
