"""Reads a list of points, one a row, as CAD programs and laser trackers export them."""

import re
from typing import NamedTuple

import numpy as np

from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop.tables import UNSTATED, Column, TableOptions, columns
from poseloop.tables.cells import Row, is_number, split
from poseloop.tables.columns import Label
from poseloop.tables.grid import Grid, read_lines
from poseloop.tables.notes import prose, row_units, statements
from poseloop.tables.scales import Scales

_LABELS = [Column("group", "", ("groupname", "pose")), Column("point", "", ("pointname", "name"))]


class Point(NamedTuple):
    line: int
    labels: list[str]  # its group and name where a header says, or else the cells before its coordinates
    position: Floats


def read_points(path: str, unit: str, max_rows: int, options: TableOptions = UNSTATED) -> list[Point]:
    """X, Y and Z are where `options` or a header says, or else the only three numbers after the labels."""
    grid = Grid(*read_lines(path, max_rows), max_rows)
    first = next(row for row in grid.rows if row.is_data)
    above = [row for row in grid.rows if row.line < first.line and row.filled]
    wanted = [Column(axis, unit) for axis in "xyz"]
    headers = [
        Row(row.line, split(str(row.cells[0]), " ")) if len(row.cells) == 1 else row
        for row in reversed(above)
    ]
    located = ((row, columns.locate(row, wanted, options.headings)) for row in [*headers, Row(0, [])])
    header, cells = next(((row, cells) for row, cells in located if all(cells)), (Row(0, []), []))
    if any(len(each) > 1 for each in cells) or (options.columns and not cells):
        raise InputError(f"{grid.source}: say which columns are the point, with --columns x=?,y=?,z=?")

    # A header in a comment may be spaced otherwise than the rows, but gives the order.
    is_aligned = options.columns or (header in above and not header.is_blank)
    places = [each[0] for each in cells] if is_aligned else _last_three(grid, first)
    if cells and not is_aligned:
        places = [places[sorted(cells).index(each)] for each in cells]
    stated = [Label.of("".join(map(str, header.cells[at : at + 1]))).unit for (at,) in cells] or [""] * 3
    below = [row for row in above if header.line and row.line > header.line and not row.is_blank]
    notes = [row for row in grid.rows if row.is_blank or header.line != row.line < first.line]
    if below and (unit_row := row_units(below[0])) and len(unit_row) > max(places):
        stated = [own or unit_row[at] for own, at in zip(stated, places, strict=True)]
        notes.remove(below.pop(0))
    said = [each for row in notes for each in statements(row.line, prose(row, grid.separator))]
    said = [each._replace(plain=each.plain and each.line < first.line) for each in said]
    scales = Scales(grid.source, header.line, wanted, stated, said, options, by_name=True).factors

    found = [[]] if header.is_blank else columns.locate(header, _LABELS, {})
    named = [each[0] for each in found] if all(found) else range(min(places))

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
            f"{grid.source}: line {row.line} has {len(numbers)} numbers; say which, with --columns x=?,y=?,z=?"
        )
    return numbers[-3:]
