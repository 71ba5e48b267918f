"""Streams the wanted columns of a table as blocks of numbers."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop.files import StrPath
from poseloop.tables import columns, orientation, units, workbook
from poseloop.tables._scan import scan
from poseloop.tables.cells import Numbers, Row, is_number, separator_of, split, tidy
from poseloop.tables.columns import Layout
from poseloop.tables.header import MAX_HEADER_LINE, Header, HeaderSearch
from poseloop.tables.notes import prose, row_units, statements
from poseloop.tables.options import UNSTATED, TableOptions
from poseloop.tables.preamble import read_preamble
from poseloop.tables.scales import Scales
from poseloop.tables.text import TextFile

# Rows read with care before the fast path starts. They show the units and the decimal mark.
_OPENING_ROWS = 200
_SHEET_BLOCK_ROWS = 4096
# Seconds since 1970 stay below this. Milliseconds and finer counts are past it.
_LATEST_TIME_S = 1e11


class RowBatch(NamedTuple):
    """Consecutive rows: `values` (n, columns), NaN for a bad cell, and each row's line in the file."""

    values: Floats
    lines: NDArray[np.int64]


class TableReader:
    """Reads a CSV or text file, standard input ("-"), or a workbook ("book.xlsx" or "book.xlsx#Sheet").

    The first of `layouts` that the header holds is read, and `layout` is its index. With `bare`, a table
    with no header passes if it has exactly the first layout's required columns. Empty rows and comments
    are skipped; every other row is delivered, in order, and `first_problem` words the first bad one.
    Iterating gives a few thousand rows at a time, so a text file of any length takes little memory.
    """

    def __init__(
        self, path: StrPath, *layouts: Layout, bare: bool = False, options: TableOptions = UNSTATED
    ) -> None:
        self.first_problem: str | None = None
        self.remarks: list[str] = []  # what was inferred, and the user should hear
        self._layouts, self._bare, self._options = layouts, bare, options
        self._last_note = ""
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

    def has(self, name: str) -> bool:
        """Whether the table has this optional column."""
        places = zip(self._header.form, self._header.places, strict=True)
        return any(column.name == name and at is not None for column, at in places)

    def __iter__(self) -> Iterator[RowBatch]:
        blocks = chain([self._opening], self._text_blocks() if self._text else self._sheet_blocks())
        return (self._finished(block) for block in blocks if len(block.lines))

    def read(self, max_rows: int) -> RowBatch:
        """The whole table as one block."""
        blocks, count = [], 0
        for block in self:
            blocks.append(block)
            count += len(block.lines)
            if count > max_rows:
                raise InputError(f"{self.source}: more than the limit of {max_rows:,} rows; use a part of it")
        return RowBatch(*map(np.concatenate, zip(*blocks, strict=True)))

    def _open_text(self, path: str) -> tuple[list[Row], list[Row]]:
        """Find the header. Returns the rows down to it, and the first rows below."""
        text = self._text = TextFile(path)
        self.source = text.source
        lines, numbered = [], 0
        for line in islice(text.lines(), MAX_HEADER_LINE + _OPENING_ROWS):
            lines.append(line)
            if (numbered := numbered + line.lstrip(" +-")[:1].isdigit()) == _OPENING_ROWS:
                break
        if "\0" in "".join(lines[:2]):
            raise InputError(f"{self.source}: not UTF-8 text; save it as CSV UTF-8, or as a .xlsx workbook")
        separator = separator_of(lines)
        rows = [Row(number, split(line, separator)) for number, line in enumerate(lines, 1)]
        self._header = self._find_header(self.source, rows, separator)
        return rows[: self._header.start], text.rows(lines[self._header.start :], separator)

    def _open_sheet(self, path: str) -> tuple[list[Row], list[Row]]:
        found, refusals = [], []
        for source, rows in workbook.sheets(path):
            top = list(islice(rows, MAX_HEADER_LINE + _OPENING_ROWS))
            try:
                found.append((source, self._find_header(source, top, ""), top, rows))
            except InputError as refusal:
                refusals.append(refusal)
        if not found:
            raise refusals[0] if refusals else InputError(f"{path}: the table is empty")
        if len(found) > 1:
            raise InputError(f"{path}: several sheets hold such a table; give {found[0][0]} or {found[1][0]}")
        self.source, self._header, top, self._sheet = found[0]
        return top[: self._header.start], top[self._header.start :]

    def _find_header(self, source: str, rows: list[Row], separator: str) -> Header:
        if not any(row.filled for row in rows):
            raise InputError(f"{source}: the table is empty")
        return HeaderSearch(source, rows, separator, self._layouts, self._options).find(self._bare)

    def _begin(self, above: list[Row], opening: list[Row]) -> None:
        """Settle the units, and read the opening rows, so that a refusal comes before any output."""
        header = self._header
        line = max(header.row.line, 1)
        preamble = read_preamble(self.source, header, above, opening)
        self._counted = preamble.counted
        self._repeats = {prose(row, header.separator) for row in [*above[line - 1 :], *preamble.settings]}
        # A column that the table lacks has no unit to settle.
        pairs = zip(header.form, header.places, strict=True)
        present = [replace(column, unit="") if at is None else column for column, at in pairs]
        self._scales = Scales(
            self.source, preamble.units_line, present, preamble.own_units, preamble.said, self._options
        )
        if self._scales.from_title:
            self.remarks.append(f"{self.source}: read in {' and '.join(self._scales.from_title)}, as it says")
        if skipped := [row.line for row in preamble.settings if not (row.is_blank or row_units(row))]:
            self.remarks.append(
                f"{self.source}: the values start below line {skipped[-1]}, after its settings"
            )
        if not header.row.line and not self._options.columns:
            order = ",".join(column.name for column in self.columns if not column.optional)
            self.remarks.append(f"{self.source}: no header, so the columns are read as {order}")
        to_mm = (units.factor(column.unit, "mm") for column in header.form)
        steps = [scale * factor for scale, factor in zip(self._scales.factors, to_mm, strict=True) if factor]
        self._numbers = Numbers(self.source, header.separator, min(steps, default=1000.0))

        opening = opening[len(preamble.settings) :]
        rows = [row for row in opening if not row.is_blank]
        if rows and all(self._too_wide(row) for row in rows):
            advice = "; with decimal commas, separate the columns by semicolons" * (header.separator == ",")
            raise InputError(
                f"{self.source}: line {rows[0].line} has {len(rows[0].filled)} cells under a header of "
                f"{header.width}, so it is not clear which is which; name every column{advice}"
            )
        # A row may end early where only remarks follow. If numbers follow, it may have lost a cell anywhere.
        wanted = header.last + 1
        numbers_follow = any(is_number(cell) for row in rows for cell in row.cells[wanted : header.width])
        self._fewest_cells = header.width if numbers_follow else wanted
        self._opening = self._careful(opening)
        if not len(self._opening.lines):
            raise InputError(f"{self.source}: line {line}: there are no rows below the header")
        self._scales.require_fit(self._opening.values)
        times = self._opening.values[:, [column.unit == "s" for column in header.form]]
        if (times > _LATEST_TIME_S).any():
            raise InputError(
                f"{self.source}: line {self._opening.lines[0]}: its time is too large to be in seconds; "
                "say what it is in, such as ns, with --units time=?"
            )

    def _finished(self, block: RowBatch) -> RowBatch:
        self._scales.require_fit(block.values)
        if self._header.form is self.columns:
            return block
        values = orientation.as_angles(block.values, self._header.form, self.columns)
        read = [not column.optional for column in self.columns]
        if (bad := block.lines[np.isnan(values[:, read]).any(axis=1)]).size:
            self._note(bad[0], "its quaternion's length is not 1")  # unless a bad cell has been noted
        return RowBatch(values, block.lines)

    def _sheet_blocks(self) -> Iterator[RowBatch]:
        while rows := list(islice(self._sheet, _SHEET_BLOCK_ROWS)):
            yield self._careful(rows)

    def _text_blocks(self) -> Iterator[RowBatch]:
        assert self._text
        text, separator = self._text, self._header.separator
        slots = np.full(self._header.width, -1)
        for slot, at in enumerate(self._header.places):
            if at is not None:
                slots[at] = slot
        while piece := text.piece():
            encoded, width = piece.replace("\u2212", "-").encode(), len(self._header.form)
            values, plain = scan(encoded, separator, self._numbers.mark, slots, width, self._counted)
            values *= self._scales.factors
            first = text.lines_read - len(plain) + 1
            lines = np.arange(first, first + len(plain))
            if plain.all():
                yield RowBatch(values, lines)
                continue
            texts = piece.split("\n")[:-1]
            others = np.flatnonzero(~plain).tolist()
            if any(texts[at].count('"') % 2 for at in others):
                yield self._careful(text.rows([line + "\n" for line in texts], separator))
                continue
            rest = self._careful([Row(first + at, split(texts[at], separator)) for at in others])
            values[rest.lines - first], plain[rest.lines - first] = rest.values, True
            yield RowBatch(values[plain], lines[plain])

    def _careful(self, rows: list[Row]) -> RowBatch:
        """Read rows cell by cell."""
        rows = [row for row in rows if self._has_values(row)]
        self._numbers.learn(Row(row.line, self._header.read(row)) for row in rows)
        numbers = np.array([self._values(row) for row in rows]).reshape(len(rows), len(self._header.form))
        return RowBatch(numbers, np.array([row.line for row in rows], np.int64))

    def _has_values(self, row: Row) -> bool:
        """False for a comment, or the header again, as where logs were joined. Refuses a change of either."""
        opening = tidy(row.cells[0]).lstrip("+-") if row.cells else ""
        if opening[:1].isdigit() or (row.is_data and not self._counted):
            return True
        if not (text := prose(row, self._header.separator)) or text in self._repeats:
            return False
        if text != self._last_note:  # a log may say the same on thousands of lines
            self._require_same_meaning(row, text)
            self._last_note = text
        return not row.is_blank

    def _require_same_meaning(self, row: Row, text: str) -> None:
        header = self._header
        readings = (row, Row(row.line, list(re.findall(r"\w+", text))))
        names = any(
            not columns.missing(header.form, columns.locate(each, header.form, {})) for each in readings
        )
        headings = set(map(tidy, row.filled)) & set(map(tidy, header.row.filled))
        new_units = len(row.filled) > 2 and units.KNOWN & set(row_units(row) or ())
        if names or new_units or len(headings) > 2:
            raise InputError(f"{self.source}: line {row.line}: a different header; give one table a file")
        self._scales.require_agreement(statements(row.line, text))

    def _values(self, row: Row) -> list[float]:
        header, count = self._header, len(row.cells)
        if self._too_wide(row) or count < self._fewest_cells:
            self._note(row.line, f"it has {count} cells, and the header {header.width}")
            return [np.nan] * len(header.form)
        if self._counted and row.starts_with_word:
            self._note(row.line, f"it starts with {str(row.cells[0])[:40]!r}, where other rows have a number")
            return [np.nan] * len(header.form)
        values = [
            np.nan if at is None else self._numbers.value(row.cells[at], column.unit, scale)
            for column, at, scale in zip(header.form, header.places, self._scales.factors, strict=True)
        ]
        for column, at, value in zip(header.form, header.places, values, strict=True):
            if value != value and at is not None and self.first_problem is None:
                cell = str(row.cells[at]).strip()
                self._note(
                    row.line, f"{column.name} is " + (f"{cell[:40]!r}, not a number" if cell else "empty")
                )
        return values

    def _too_wide(self, row: Row) -> bool:
        """Whether a separator too many may have shifted its cells. A remark at the end is harmless."""
        return any(map(is_number, row.cells[self._header.width :])) and self._header.separator != ""

    def _note(self, line: int, problem: str) -> None:
        self.first_problem = self.first_problem or f"{self.source}: line {line}: {problem}"
