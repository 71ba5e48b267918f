"""Small vector arithmetic without NumPy, and the types that this package shares."""

import math

from .. import layout
from ..num import TYPE_CHECKING, numbers, table

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    Json = Mapping[str, Any]
    Tables = Mapping[str, table]
    Vector = list[float]
else:
    Json = Tables = dict
    Vector = list


def dot(a: table, b: table) -> float:
    return sum(a[k] * b[k] for k in range(len(a)))


def length(a: table) -> float:
    return math.sqrt(dot(a, a))


def times(a: table, factor: float) -> Vector:
    return [entry * factor for entry in a]


def plus(a: table, b: table, factor: float = 1.0) -> Vector:
    """a + factor * b"""
    return [a[k] + factor * b[k] for k in range(len(a))]


def cross(a: table, b: table) -> Vector:
    return [a[k - 2] * b[k - 1] - a[k - 1] * b[k - 2] for k in range(3)]


def direction(a: table) -> Vector:
    return times(a, 1 / length(a))


def store(model: numbers, offset: int, values: table) -> None:
    for k in range(len(values)):
        model[offset + k] = values[k]


def store_point(model: numbers, offset: int, slot: int, point: table) -> None:
    """One actuator's point, into the three vectors at `offset`."""
    for axis in range(len(point)):
        model[offset + axis * layout.ROW + slot] = point[axis]
