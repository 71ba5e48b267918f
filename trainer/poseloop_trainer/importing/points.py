"""Reads a list of points, one a row, as CAD programs and laser trackers export them."""

import re
from typing import NamedTuple

import numpy as np

from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop.tables import Column, columns
from poseloop.tables.cells import Row, is_number
from poseloop.tables.columns import Label
from poseloop.tables.grid import Grid

_LABELS = [Column("group", "", ("groupname", "pose")), Column("point", "", ("pointname", "name"))]


class Point(NamedTuple):
    line: int
    labels: list[str]  # its group and name where a header says, or else the cells before its coordinates
    position: Floats


def read_points(path: str, unit: str, max_rows: int) -> list[Point]:
    """X, Y and Z are where a header says, or else the only three numbers after the labels."""
    grid = Grid(path, max_rows)
    first = next(row for row in grid.rows if row.is_data)
    above = [row for row in grid.rows if row.line < first.line and row.filled]
    wanted = [Column(axis, unit) for axis in "xyz"]
    header = next((row for row in reversed(above) if not columns.missing(row, wanted)), None)

    if header and not header.is_blank:
        places = [cells[0] for cells in columns.locate(header, wanted)]
    else:
        places = _last_three(grid, first)
    stated = (
        [Label.of(header.cells[at[0]]).unit for at in columns.locate(header, wanted)] if header else [""] * 3
    )
    below = [row for row in above if header and row.line > header.line and not row.is_blank]
    if below and (unit_row := columns.row_units(below[0])) and len(unit_row) > max(places):
        stated, below = [own or unit_row[at] for own, at in zip(stated, places, strict=True)], below[1:]
    from_title = columns.title_units(above)
    scales = columns.scales(grid.source, wanted, stated, from_title)

    found = columns.locate(header, _LABELS) if header and not header.is_blank else [[]]
    named = [cells[0] for cells in found] if all(found) else range(min(places))

    points = []
    for row in [*below, *(row for row in grid.rows if row.line >= first.line and not row.is_blank)]:
        position = [grid.number(row, at, unit, scale) for at, scale in zip(places, scales, strict=True)]
        labels = [re.sub(r"\.0$", "", str(row.cells[at]).strip()) for at in named if at < len(row.cells)]
        points.append(Point(row.line, list(filter(None, labels)), np.array(position)))
    return points


def _last_three(grid: Grid, row: Row) -> list[int]:
    numbers = [at for at, cell in enumerate(row.cells) if is_number(cell)]
    # A group or a name may be a whole number; further decimals could as well be the coordinates.
    if not all(re.fullmatch(r"\d+(\.0)?", str(row.cells[at]).strip()) for at in numbers[:-3]):
        raise InputError(
            f"{grid.source}: line {row.line} has {len(numbers)} numbers; add a header that names X, Y and Z"
        )
    return numbers[-3:]
