"""Reads a joint table: legs as rows or as columns, labelled in words, by letters, or not at all."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop.tables import Column, columns, units
from poseloop.tables.cells import Cell, Row, is_number, tidy
from poseloop.tables.columns import Label
from poseloop.tables.grid import Grid

First = Literal["base", "platform"]
LegsIn = Literal["rows", "columns"]

MAX_ROWS = 1000

# "Upper" alone may be either end of a rig that hangs, so it counts only once the base has been named too.
_PARTS = {
    "base": r"\b(base|fixed|stationary)( (platform|plate))?\b",
    "platform": r"\b(platform|moving|mobile|top|upper)\b",
    "rail": r"\brail\b",
    "shaft": r"\bshaft\b",
    "crank_zero": r"\bzero\b",
    "b": r"\bb\b",
    "p": r"\bp\b",
}


class Tag(NamedTuple):
    """What the labels of one row or column say; "" or None where they do not."""

    part: str
    axis: str
    leg: int | None
    unit: str

    @classmethod
    def of(cls, cells: Sequence[Cell]) -> "Tag":
        """Later cells are nearer to the numbers, and win."""
        part, axis, leg, unit = "", "", None, ""
        for cell in cells:
            text, label = re.sub(r"\.0$", "", tidy(cell)), Label.of(cell)
            unit = next((each for each in (label.unit, label.words) if each in units.KNOWN), unit)
            text = " ".join(re.findall(r"[a-z]+|\d+", text))
            text = re.sub(r"\b([abp]|base|platform)i?([xyz])\b|\b([xyz])([abp])i?\b", r"\1 \2\3 \4", text)
            named = []
            for name, pattern in _PARTS.items():
                text, count = re.subn(pattern, "", text)
                named += [name] * bool(count)
            axes, numbers = re.findall(r"\b[xyz]\b", text), re.findall(r"\d+", text)
            part = named[0] if len(named) == 1 else part
            axis = axes[0] if len(axes) == 1 else axis
            if len(axes) == 1 and not re.search("|".join(_PARTS.values()), label.unit):
                unit = label.unit or unit  # even an unknown one, so that it is refused
            leg = int(numbers[0]) if len(numbers) == 1 else leg
        return cls(part, axis, leg, unit)


class _Line(NamedTuple):
    """A row or a column of the block of numbers."""

    tag: Tag
    at: int  # its index among the block's rows, or the table's columns


def read_joints(
    path: str, unit: str, legs: int, first: First | None, legs_in: LegsIn | None
) -> dict[str, Floats]:
    """(legs, 3) for "base" and "platform", and for any of "rail", "shaft" and "crank_zero" in the table."""
    grid = Grid(path, MAX_ROWS)
    data, rows, cols, above = _block(grid)
    if legs_in is None:
        legs_in = _orientation(grid.source, rows, cols, legs)
    records, fields = (rows, cols) if legs_in == "rows" else (cols, rows)

    if any(field.tag.axis for field in fields):
        fields = [field for field in fields if field.tag.axis]
    elif len(fields) in (3, 6):
        fields = [_Line(field.tag._replace(axis="xyz"[n % 3]), field.at) for n, field in enumerate(fields)]
    # Other lines, such as a mean or a tolerance, may stand beside numbered legs.
    numbered = [record for record in records if record.tag.leg is not None]
    records = numbered if len(numbered) in (legs, 2 * legs) else records

    from_title = columns.title_units(above)
    entries = []
    for record in records:
        for field in fields:
            row, column = (record, field) if legs_in == "rows" else (field, record)
            scale = columns.scale(
                grid.source, Column("a joint", unit), field.tag.unit or record.tag.unit, from_title
            )
            value = grid.number(data[row.at], column.at, unit, scale)
            entries.append((field.tag.part, record.tag.part, field.tag.axis, record.tag.leg, value))

    parts = _parts(grid.source, [entry[:2] for entry in entries], len(records), len(fields), legs, first)
    vectors = {}
    for part in dict.fromkeys(parts):
        own = [entry for entry, each in zip(entries, parts, strict=True) if each == part]
        if all(entry[3] is not None for entry in own):
            own.sort(key=lambda entry: entry[3] or 0)
        values = [[entry[4] for entry in own if entry[2] == axis] for axis in "xyz"]
        if [len(each) for each in values] != [legs] * 3:
            counts = ", ".join(f"{len(each)} {axis}" for axis, each in zip("xyz", values, strict=True))
            raise InputError(f"{grid.source}: {part} has {counts} values; it needs {legs} of each")
        vectors[part] = np.transpose(values)
    return vectors


def _block(grid: Grid) -> tuple[list[Row], list[_Line], list[_Line], list[Row]]:
    """The rows of numbers, the tags of those rows and of their columns, and the rows above them."""
    table = [_aligned(row) if grid.separator == " " else row for row in grid.rows if row.filled]
    data = [row for row in table if row.is_data and not _counts(row.cells)]
    if not data:
        raise InputError(f"{grid.source}: no row holds the coordinates of a joint")
    width = max(len(row.cells) for row in data)
    down = [[row.cells[at] for row in data if at < len(row.cells)] for at in range(width)]
    places = [at for at, cells in enumerate(down) if 2 * sum(map(is_number, cells)) > len(data)]
    places = places[1:] if places and _counts(down[places[0]]) else places
    if not places:
        raise InputError(f"{grid.source}: its numbers do not line up in columns")

    above = [row for row in table if row.line < data[0].line]
    headers = [
        row
        for row in above[-3:]
        if len(row.filled) > 1 and not (grid.separator == " " and _counts(row.cells))
    ]
    # A header may leave out the cell above the labels, and a merged cell names the columns to its right too.
    cells = [
        [""] * (width - len(row.cells)) * _lacks_corner(row, places, grid) + row.cells for row in headers
    ]
    cells = [row[-width:] if grid.separator == " " else row for row in cells]
    cols = []
    for at in places:
        spans = [[cell for cell in row[places[0] : at + 1] if tidy(cell)][-1:] for row in cells[:-1]]
        own = [row[at] for row in cells if at < len(row)]
        cols.append(_Line(Tag.of([*(cell for span in spans for cell in span), *own]), at))

    rows: list[_Line] = []
    section = ""
    for row in table:
        labels = row.cells[: places[0]] if row in data else row.filled
        tag = Tag.of(labels)
        if row in data:
            section = tag.part or section
            rows.append(_Line(tag._replace(part=section), len(rows)))
        elif len(row.filled) == 1 or Tag.of(row.cells[: places[0]]).part:
            section = Tag.of(row.filled[:1]).part
        elif (
            rows
            and len(rows) < len(data)
            and sum(map(is_number, row.cells))
            and not _counts(row.cells)
            and not row.is_blank
        ):
            for at in places:  # too few numbers to count as a row of them: refuse it by its bad cell
                grid.number(row, at, "mm", 1)
    return data, rows, cols, above


def _aligned(row: Row) -> Row:
    """A row split at blanks, with the words before its first number as one cell."""
    if not row.is_data:
        return row
    start = next(at for at, cell in enumerate(row.cells) if is_number(cell))
    return Row(row.line, [" ".join(map(str, row.cells[:start])), *row.cells[start:]])


def _lacks_corner(header: Row, places: list[int], grid: Grid) -> bool:
    return grid.separator == " " or len(header.cells) == len(places)


def _counts(cells: Sequence[Cell]) -> bool:
    """Whether the numbers among these cells just count legs or joints, in any order."""
    numbers = [re.sub(r"\.0$", "", tidy(cell)) for cell in cells if is_number(cell)]
    distinct = set(numbers)
    counting = any(distinct == set(map(str, range(start, start + len(distinct)))) for start in (0, 1))
    return counting and len(distinct) >= 4


def _orientation(source: str, rows: list[_Line], cols: list[_Line], legs: int) -> LegsIn:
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
    source: str, labels: list[tuple[str, str]], records: int, fields: int, legs: int, first: First | None
) -> list[str]:
    """The part that each entry belongs to, given the labels of its field and of its record."""
    for named in zip(*labels, strict=True):
        letters = {"b": "base", "p": "platform"} if {"b", "p"} <= set(named) else {}
        parts = [letters.get(part, part) for part in named]
        if {"base", "platform"} <= set(parts) and all(len(part) > 1 for part in parts):
            if first not in (None, parts[0]):
                raise InputError(f"{source}: its labels put the {parts[0]} first; leave out --first")
            return parts
    if (records, fields) not in ((legs, 6), (2 * legs, 3)):
        raise _wrong_size(source, len(labels), legs)
    if first is None:
        raise InputError(
            f"{source}: nothing says which {legs} joints are the base and which the platform; "
            "say --first base or --first platform"
        )
    second = "platform" if first == "base" else "base"
    early = (at % 6 < 3 if fields == 6 else at < 3 * legs for at in range(len(labels)))
    return [first if each else second for each in early]


def _wrong_size(source: str, count: int, legs: int) -> InputError:
    return InputError(
        f"{source}: found {count} coordinates, where x, y and z of {legs} base joints and {legs} platform "
        f"joints make {6 * legs}"
    )
