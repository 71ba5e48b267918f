"""Streams the wanted columns of a table as blocks of numbers."""

import os
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop.files import StrPath
from poseloop.tables import columns, units, workbook
from poseloop.tables._scan import scan
from poseloop.tables.cells import SEPARATORS, Numbers, Row, is_number, split, tidy
from poseloop.tables.columns import Layout
from poseloop.tables.header import MAX_HEADER_LINE, Search, stated_units
from poseloop.tables.text import TextFile

# Rows read with care before the fast path starts. They show the units and the decimal mark.
_OPENING_ROWS = 200
_SHEET_BLOCK_ROWS = 4096


class Block(NamedTuple):
    """Consecutive rows: `values` (n, columns), NaN for a bad cell, and each row's line in the file."""

    values: Floats
    lines: NDArray[np.int64]


class TableReader:
    """Reads a CSV or text file, standard input ("-"), or a workbook ("book.xlsx" or "book.xlsx#Sheet").

    The first of `layouts` that the header holds is read, and `layout` is its index. With `bare`, a table
    with no header passes if it has exactly the first layout's required columns. Empty rows and comments
    are skipped; every other row is delivered, in order, and `first_problem` words the first bad one.
    """

    def __init__(self, path: StrPath, *layouts: Layout, bare: bool = False) -> None:
        self.first_problem: str | None = None
        self.remarks: list[str] = []  # what was inferred, and the user should hear
        self._layouts, self._bare = layouts, bare
        self._text: TextFile | None = None
        self._sheet: Iterator[Row] = iter(())
        try:
            name = os.fspath(path)
            above, opening = self._open_sheet(name) if workbook.is_workbook(name) else self._open_text(name)
            self.layout = self._header.layout
            self.columns = layouts[self.layout]
            self._begin(above, opening)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._text:
            self._text.close()

    @property
    def has_header(self) -> bool:
        return self._header.row.line > 0

    def has(self, name: str) -> bool:
        """Whether the table has this optional column."""
        places = zip(self.columns, self._header.places, strict=True)
        return any(column.name == name and at is not None for column, at in places)

    def __iter__(self) -> Iterator[Block]:
        blocks = chain([self._opening], self._text_blocks() if self._text else self._sheet_blocks())
        return (block for block in blocks if len(block.lines))

    def read(self, max_rows: int) -> Block:
        """The whole table as one block."""
        blocks, count = [], 0
        for block in self:
            blocks.append(block)
            count += len(block.lines)
            if count > max_rows:
                raise InputError(f"{self.source}: more than the limit of {max_rows:,} rows; use a part of it")
        return Block(*map(np.concatenate, zip(*blocks, strict=True)))

    def _open_text(self, path: str) -> tuple[list[Row], list[Row]]:
        """Find the header. Returns the rows above it, and the first rows below."""
        text = self._text = TextFile(path)
        self.source = text.source
        search, lines = Search(self.source, self._layouts), []
        for line in islice(text.lines(), MAX_HEADER_LINE):
            lines.append(line)
            if search.ends_at([(Row(len(lines), split(line, each)), each) for each in SEPARATORS]):
                break
        header = self._header = search.result(self._bare)
        separator = "\t" if header.separator == " " else header.separator
        titles = enumerate(lines[: header.start - self.has_header], 1)
        opening = text.rows([*lines[header.start :], *islice(text.lines(), _OPENING_ROWS)], header.separator)
        return [Row(number, split(line, separator)) for number, line in titles], opening

    def _open_sheet(self, path: str) -> tuple[list[Row], list[Row]]:
        found, refusals = [], []
        for source, rows in workbook.sheets(path):
            search, top = Search(source, self._layouts), list(islice(rows, MAX_HEADER_LINE))
            for row in top:
                if search.ends_at([(row, "")]):
                    break
            try:
                found.append((source, search.result(self._bare), top, rows))
            except InputError as refusal:
                refusals.append(refusal)
        if not found:
            raise refusals[0] if refusals else InputError(f"{path}: the table is empty")
        if len(found) > 1:
            raise InputError(f"{path}: several sheets hold such a table; give {found[0][0]} or {found[1][0]}")
        self.source, self._header, top, self._sheet = found[0]
        start = self._header.start
        return top[: start - self.has_header], [*top[start:], *islice(self._sheet, _OPENING_ROWS)]

    def _begin(self, above: list[Row], opening: list[Row]) -> None:
        """Settle the units, and read the opening rows, so that a refusal comes before any output."""
        header = self._header
        where = f"{self.source}: line {max(header.row.line, 1)}"
        rows = [row for row in opening if not row.is_blank]
        unit_rows: list[list[str]] = []
        while rows and len(unit_rows) < 2 and (below := columns.row_units(rows[0])) is not None:
            unit_rows.append(below)
            del rows[0]
        if above and len(above[-1].filled) > 2 and (over := columns.row_units(above[-1])) is not None:
            unit_rows.append([unit if unit in units.KNOWN else "" for unit in over])
        stated, from_title = stated_units(header, unit_rows), columns.title_units(above)
        self._scales = columns.scales(where, self.columns, stated, from_title)
        if any(scale != 1 and not own for scale, own in zip(self._scales, stated, strict=True)):
            self.remarks.append(f"{self.source}: read in {' and '.join(from_title)}, as its title says")
        if not self.has_header:
            order = ",".join(column.name for column in self.columns if not column.optional)
            self.remarks.append(f"{self.source}: no header, so the columns are read as {order}")
        to_mm = (units.factor(column.unit, "mm") for column in self.columns)
        steps = [scale * factor for scale, factor in zip(self._scales, to_mm, strict=True) if factor]
        self._numbers = Numbers(self.source, header.separator, min(steps, default=1000.0))

        if rows and all(self._too_wide(row) for row in rows):
            advice = "; with decimal commas, separate the columns by semicolons" * (header.separator == ",")
            raise InputError(
                f"{self.source}: line {rows[0].line} has {len(rows[0].filled)} cells under a header of "
                f"{header.width}, so it is not clear which is which; name every column{advice}"
            )
        # A row may end early where only remarks follow. If numbers follow, it may have lost a cell anywhere.
        wanted = max(at for at in header.places if at is not None) + 1
        numbers_follow = any(is_number(cell) for row in rows for cell in row.cells[wanted : header.width])
        self._fewest_cells = header.width if numbers_follow else wanted
        self._opening = self._careful(rows)
        if not len(self._opening.lines):
            raise InputError(f"{where}: there are no rows below the header")

    def _sheet_blocks(self) -> Iterator[Block]:
        while rows := list(islice(self._sheet, _SHEET_BLOCK_ROWS)):
            yield self._careful(rows)

    def _text_blocks(self) -> Iterator[Block]:
        assert self._text
        text, separator = self._text, self._header.separator
        slots = np.full(self._header.width, -1)
        for slot, at in enumerate(self._header.places):
            if at is not None:
                slots[at] = slot
        while piece := text.piece():
            values, plain = scan(
                piece.replace("\u2212", "-").encode(), separator, self._numbers.mark, slots, len(self.columns)
            )
            values *= self._scales
            first = text.lines_read - len(plain) + 1
            lines = np.arange(first, first + len(plain))
            if plain.all():
                yield Block(values, lines)
                continue
            texts = piece.split("\n")[:-1]
            others = np.flatnonzero(~plain).tolist()
            if any(texts[at].count('"') % 2 for at in others):
                yield self._careful(text.rows([line + "\n" for line in texts], separator))
                continue
            rest = self._careful([Row(first + at, split(texts[at], separator)) for at in others])
            values[rest.lines - first], plain[rest.lines - first] = rest.values, True
            yield Block(values[plain], lines[plain])

    def _careful(self, rows: list[Row]) -> Block:
        """Read rows cell by cell."""
        rows = [row for row in rows if not row.is_blank]
        places = [at for at in self._header.places if at is not None]
        self._numbers.learn(Row(r.line, [r.cells[at] for at in places if at < len(r.cells)]) for r in rows)
        read = [(values, row.line) for row in rows if (values := self._values(row)) is not None]
        numbers = np.array([values for values, _ in read]).reshape(len(read), len(self.columns))
        return Block(numbers, np.array([line for _, line in read], np.int64))

    def _values(self, row: Row) -> list[float] | None:
        """One row's numbers; None for the header again, as where logs were joined."""
        header, count = self._header, len(row.cells)
        if self._too_wide(row) or count < self._fewest_cells:
            self._note(row, f"it has {count} cells, and the header {header.width}")
            values = [np.nan] * len(self.columns)
        else:
            values = [
                np.nan if at is None else self._numbers.value(row.cells[at], column.unit, scale)
                for column, at, scale in zip(self.columns, header.places, self._scales, strict=True)
            ]
        if all(value != value for value in values) and not columns.missing(row, self.columns):
            if list(map(tidy, row.filled)) == list(map(tidy, header.row.filled)):
                return None
            raise InputError(f"{self.source}: line {row.line}: a different header; give one table a file")
        for column, at, value in zip(self.columns, header.places, values, strict=True):
            if value != value and at is not None and self.first_problem is None:
                cell = str(row.cells[at]).strip()
                self._note(row, f"{column.name} is " + (f"{cell[:40]!r}, not a number" if cell else "empty"))
        return values

    def _too_wide(self, row: Row) -> bool:
        """Whether a separator too many may have shifted its cells. A remark at the end is harmless."""
        return any(map(is_number, row.cells[self._header.width :])) and self._header.separator != ""

    def _note(self, row: Row, problem: str) -> None:
        self.first_problem = self.first_problem or f"{self.source}: line {row.line}: {problem}"
