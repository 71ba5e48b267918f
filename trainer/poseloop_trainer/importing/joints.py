"""Reads a joint table: legs as rows or as columns, labelled in words, by letters, or not at all."""

from typing import Literal, NamedTuple

import numpy as np

from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop.tables import Column, columns
from poseloop.tables.columns import Label
from poseloop.tables.grid import Grid
from poseloop_trainer.importing.layout import Block, Line, Tag

First = Literal["base", "platform"]
LegsIn = Literal["rows", "columns"]

MAX_ROWS = 1000

_POLAR = ("r", "radius", "angle", "theta")


class _Entry(NamedTuple):
    """One coordinate, with the tags of the field and of the record (a leg or a joint) that it is in."""

    field: Tag
    record: Tag
    value: float


def read_joints(
    path: str, unit: str, legs: int, first: First | None, legs_in: LegsIn | None
) -> dict[str, Floats]:
    """(legs, 3) for "base" and "platform", and for any of "rail", "shaft" and "crank_zero" in the table."""
    grid = Grid(path, MAX_ROWS)
    block = Block(grid)
    rows, cols = block.rows, block.columns
    legs_in = legs_in or _orientation(grid.source, rows, cols, legs)
    records, fields = (rows, cols) if legs_in == "rows" else (cols, rows)

    if any(field.tag.axis for field in fields):
        fields = [field for field in fields if field.tag.axis]
    elif any(Label.of(cell).name in _POLAR for row in block.above[-1:] for cell in row.cells):
        raise InputError(f"{grid.source}: its joints are given by radius and angle; give their x, y and z")
    elif len(fields) in (3, 6):
        fields = [Line(field.tag._replace(axis="xyz"[n % 3]), field.at) for n, field in enumerate(fields)]
    # Other lines, such as a mean or a tolerance, may stand beside numbered legs.
    numbered = [record for record in records if record.tag.leg is not None]
    records = numbered if len(numbered) in (legs, 2 * legs) else records

    from_title = columns.title_units(block.above)
    entries = []
    for record in records:
        for field in fields:
            row, column = (record, field) if legs_in == "rows" else (field, record)
            scale = columns.scale(
                grid.source, Column("a joint", unit), field.tag.unit or record.tag.unit, from_title
            )
            value = grid.number(block.data[row.at], column.at, unit, scale)
            entries.append(_Entry(field.tag, record.tag, value))

    labels = [(entry.field.part, entry.record.part) for entry in entries]
    parts = _parts(grid.source, labels, records, len(fields), legs, first)
    vectors = {}
    for part in dict.fromkeys(parts):
        own = [entry for entry, each in zip(entries, parts, strict=True) if each == part]
        numbers = {entry.record.leg or 0 for entry in own}
        if numbers == set(range(min(numbers), min(numbers) + legs)):  # not, say, serial numbers
            own.sort(key=lambda entry: entry.record.leg or 0)
        values = [[entry.value for entry in own if entry.field.axis == axis] for axis in "xyz"]
        if [len(each) for each in values] != [legs] * 3:
            counts = ", ".join(f"{len(each)} {axis}" for axis, each in zip("xyz", values, strict=True))
            raise InputError(f"{grid.source}: {part} has {counts} values; it needs {legs} of each")
        vectors[part] = np.transpose(values)
        if part not in ("base", "platform"):  # a direction, which has no unit
            vectors[part] /= np.maximum(np.linalg.norm(values, axis=0), 1e-30)[:, None]
    return vectors


def _orientation(source: str, rows: list[Line], cols: list[Line], legs: int) -> LegsIn:
    clues = [
        (any(col.tag.axis for col in cols), any(row.tag.axis for row in rows)),
        (
            len(cols) in (3, 6) and len(rows) * len(cols) == 6 * legs,
            len(rows) in (3, 6) and len(rows) * len(cols) == 6 * legs,
        ),
        (all(row.tag.leg is not None for row in rows), all(col.tag.leg is not None for col in cols)),
    ]
    for in_rows, in_columns in clues:
        if in_rows != in_columns:
            return "rows" if in_rows else "columns"
    if len(rows) * len(cols) != 6 * legs:
        raise _wrong_size(source, len(rows) * len(cols), legs)
    raise InputError(
        f"{source}: its legs may be the rows or the columns; say --legs-in rows or --legs-in columns"
    )


def _parts(
    source: str,
    labels: list[tuple[str, str]],
    records: list[Line],
    fields: int,
    legs: int,
    first: First | None,
) -> list[str]:
    """The part that each entry belongs to, given the labels of its field and of its record."""
    for named in zip(*labels, strict=True):
        letters = {"b": "base", "p": "platform"} if {"b", "p"} <= set(named) else {}
        parts = [letters.get(part, part) for part in named]
        if {"base", "platform"} <= set(parts) and all(len(part) > 1 for part in parts):
            if first not in (None, parts[0]):
                raise InputError(f"{source}: its labels put the {parts[0]} first; leave out --first")
            return parts
    if (len(records), fields) not in ((legs, 6), (2 * legs, 3)):
        raise _wrong_size(source, len(labels), legs)
    if first is None:
        raise InputError(
            f"{source}: nothing says which {legs} joints are the base and which the platform; "
            "say --first base or --first platform"
        )
    second = "platform" if first == "base" else "base"
    # Each leg's two joints stand together: in one record, or in two with one number.
    if fields == 6 or records[0].tag.leg == records[1].tag.leg != records[2].tag.leg:
        return ([first] * 3 + [second] * 3) * legs
    return [first] * 3 * legs + [second] * 3 * legs


def _wrong_size(source: str, count: int, legs: int) -> InputError:
    return InputError(
        f"{source}: found {count} coordinates, where x, y and z of {legs} base joints and {legs} platform "
        f"joints make {6 * legs}"
    )
