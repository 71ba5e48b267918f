"""Reads a rig's joints. A table has legs as rows or as columns, labelled in words, by letters, or not at all."""

import numpy as np

from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop.tables import UNSTATED, TableOptions, units
from poseloop.tables.columns import Label, headed
from poseloop.tables.grid import Grid, read_lines
from poseloop.tables.notes import UNKNOWN, Statement, prose, statements
from poseloop_trainer.importing.documents import document_coordinates, is_document
from poseloop_trainer.importing.layout import LabelledNumbers, RowOrColumn, Tag
from poseloop_trainer.importing.sets import (
    DIRECTIONS,
    Coordinate,
    First,
    LegsIn,
    Wanted,
    chosen_set,
    named_parts,
    rings_of,
)

MAX_ROWS = 1000

_POLAR = ("r", "radius", "angle", "theta")


def read_joints(
    path: str,
    unit: str,
    legs: int,
    first: First | None = None,
    legs_in: LegsIn | None = None,
    set_number: int | None = None,
    options: TableOptions = UNSTATED,
    leg_length: float = 0.0,
) -> dict[str, Floats]:
    """(legs, 3) for "base" and "platform", and for any of "rail", "shaft" and "crank_zero" in the file."""
    wanted = Wanted(unit, legs, leg_length, legs_in, options)
    source, lines = read_lines(path, MAX_ROWS)
    if is_document(source, lines):
        coordinates = document_coordinates(source, lines, wanted)
    else:
        grid = Grid(source, lines, MAX_ROWS)
        source, coordinates = grid.source, _table_coordinates(grid, wanted)
    vectors = chosen_set(source, rings_of(source, coordinates, legs), first, set_number)
    for part in vectors.keys() & set(DIRECTIONS):
        vectors[part] /= np.maximum(np.linalg.norm(vectors[part], axis=1, keepdims=True), 1e-30)
    return vectors


def _table_coordinates(grid: Grid, wanted: Wanted) -> list[Coordinate]:
    unit, legs, _, legs_in, options = wanted
    block = LabelledNumbers(grid)
    rows, cols = block.rows, _named_columns(grid.source, block, options) if options.columns else block.columns
    legs_in = legs_in or _orientation(grid.source, rows, cols, legs)
    records, fields = (rows, cols) if legs_in == "rows" else (cols, rows)

    if any(field.tag.axis for field in fields):
        fields = [field for field in fields if field.tag.axis]
    elif any(Label.of(cell).name in _POLAR for row in block.above[-1:] for cell in row.cells):
        raise InputError(f"{grid.source}: its joints are given by radius and angle; give their x, y and z")
    elif len(fields) in (3, 6):
        fields = [
            RowOrColumn(field.tag._replace(axis="xyz"[n % 3]), field.at) for n, field in enumerate(fields)
        ]
    # Other lines, such as a mean or a tolerance, may stand beside numbered legs.
    numbered = [record for record in records if record.tag.leg is not None]
    records = numbered if numbered and len(numbered) % legs == 0 else records

    pairs = [(record, field) for record in records for field in fields]
    by_labels = (named_parts(pair[side].tag.part for pair in pairs) for side in (1, 0))
    parts = next((each for each in by_labels if each and all(len(part) > 1 for part in each)), None)
    if not parts and (len(pairs) % (6 * legs) or not all(field.tag.axis for field in fields)):
        raise _wrong_size(grid.source, len(pairs), legs)
    # A leg's two joints may stand in two records with one number.
    together = (
        len(records) > 2 and records[0].tag.leg == records[1].tag.leg != records[2].tag.leg and not parts
    )

    tags = [
        Tag(field.tag.part or record.tag.part, field.tag.axis, None, field.tag.unit or record.tag.unit)
        for record, field in pairs
    ]
    crossings = [(record, field) if legs_in == "rows" else (field, record) for record, field in pairs]
    cells = [(block.data[row.at], column.at) for row, column in crossings]
    numbers = [grid.number(*cell, unit, 1.0) for cell in cells]
    factors = wanted.factors(grid.source, block.header.line, tags, numbers, *_notes(block, grid.separator))
    coordinates = []
    for at, ((record, field), (row, place)) in enumerate(zip(pairs, cells, strict=True)):
        value = grid.number(row, place, unit, factors[at])  # a cell may have a unit of its own
        # Where the same labels come again, beside the first, another list of joints begins.
        earlier = fields[: at % len(fields)]
        repeat = sum(
            each.tag.axis == field.tag.axis and (not parts or each.tag.part == field.tag.part)
            for each in earlier
        )
        series, where = (repeat, together and at // len(fields) % 2), f"line {row.line}, cell {place + 1}"
        coordinates.append(
            Coordinate(parts[at] if parts else "", series, field.tag.axis, record.tag.leg, value, where)
        )
    return coordinates


def _notes(block: LabelledNumbers, separator: str) -> tuple[list[Statement], list[Statement]]:
    """What the other rows say of units: those above the first joint, and those below that say anything new."""
    above, below = ({prose(row, separator): row.line for row in rows} for rows in (block.above, block.below))
    said = [each for text, line in above.items() for each in statements(line, text)]
    for row in block.above:
        if any(unit and not words and unit not in units.KNOWN for words, unit in map(Label.of, row.cells)):
            said.append(Statement(row.line, prose(row, separator), UNKNOWN))
    return said, [
        each for text, line in below.items() if text not in above for each in statements(line, text)
    ]


def _named_columns(source: str, block: LabelledNumbers, options: TableOptions) -> list[RowOrColumn]:
    """The columns that `--columns` names, with names such as x or base_x, and those that it leaves alone."""
    in_order = {name: str(at) for at, name in enumerate(options.names_in_order, 1) if Tag.of([name]).axis}
    columns, named = {column.at: column.tag for column in block.columns}, {}
    for name, heading in (options.headings or in_order).items():
        tag, places = Tag.of([name]), headed(block.header, heading)
        if not tag.axis or len(places) != 1 or places[0] not in columns:
            raise InputError(
                f"--columns {name}={heading}: give x, y, z or base_x ... platform_z, each with the heading or "
                f"number of one column of numbers; {source} has them at {', '.join(str(at + 1) for at in columns)}"
            )
        named[places[0]] = tag._replace(unit=columns[places[0]].unit)
    taken = {(part, tag.axis) for tag in named.values() for part in ("", tag.part)}
    kept = {at: tag for at, tag in columns.items() if (tag.part, tag.axis) not in taken}
    return [RowOrColumn(tag, at) for at, tag in sorted((kept | named).items())]


def _orientation(source: str, rows: list[RowOrColumn], cols: list[RowOrColumn], legs: int) -> LegsIn:
    clues = [
        (any(col.tag.axis for col in cols), any(row.tag.axis for row in rows)),
        (
            len(cols) in (3, 6) and len(rows) * len(cols) % (6 * legs) == 0,
            len(rows) in (3, 6) and len(rows) * len(cols) % (6 * legs) == 0,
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


def _wrong_size(source: str, count: int, legs: int) -> InputError:
    return InputError(
        f"{source}: found {count} coordinates, where x, y and z of {legs} base joints and {legs} platform "
        f"joints make {6 * legs}; remove any other rows of numbers, or name their columns with --columns x=?,y=?,z=?"
    )
