"""A small table held whole, for those whose shape must be worked out: joint tables and tracker exports."""

import math
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

from poseloop.errors import InputError
from poseloop.tables import workbook
from poseloop.tables.cells import Numbers, Row, separator_of
from poseloop.tables.text import TextFile, rows_of


def read_lines(path: str, max_rows: int) -> tuple[str, list[str]]:
    """What to call a small file in a message, and its lines; none for a workbook."""
    if workbook.is_workbook(path):
        return path, []
    with closing(TextFile(path)) as text:
        lines = list(islice(text.lines(), max_rows + 1))
    _require_few(text.source, len(lines), max_rows)
    return text.source, lines


def _require_few(source: str, count: int, max_rows: int) -> None:
    if count > max_rows:
        raise InputError(f"{source}: more than the limit of {max_rows:,} rows for such a table")


class Grid:
    """The `rows` of a table in which some row has three numbers or more, from what `read_lines` gave."""

    def __init__(self, source: str, lines: list[str], max_rows: int) -> None:
        self.source, self._max_rows = source, max_rows
        if workbook.is_workbook(source):
            self.rows, self.separator = self._sheet(source), ""
        else:
            self.separator = separator_of(lines)
            self.rows = rows_of(source, lines, 1, self.separator)
        if not any(row.is_data for row in self.rows):
            raise InputError(f"{self.source}: no row has three numbers; save the table as CSV UTF-8 or .xlsx")
        self._numbers = Numbers(self.source, self.separator)
        self._numbers.learn(row for row in self.rows if row.is_data)

    def number(self, row: Row, at: int, unit: str, scale: float) -> float:
        """One cell in `unit`. A bad cell is refused, since no row of such a table can be spared."""
        cell = row.cells[at] if at < len(row.cells) else ""
        value = self._numbers.value(cell, unit, scale)
        if math.isnan(value):
            what = f"{str(cell).strip()[:40]!r}, not a number" if str(cell).strip() else "empty"
            raise InputError(f"{self.source}: line {row.line}: cell {at + 1} is {what}")
        return value

    def _sheet(self, path: str) -> list[Row]:
        found = dict(self._sheets_with_numbers(path))
        if len(found) > 1:
            raise InputError(f"{path}: several sheets hold numbers; give one of {', '.join(found)}")
        self.source, rows = found.popitem() if found else (path, [])
        _require_few(self.source, len(rows), self._max_rows)
        return rows

    def _sheets_with_numbers(self, path: str) -> Iterator[tuple[str, list[Row]]]:
        for source, rows in workbook.sheets(path):
            top = list(islice(rows, self._max_rows + 1))
            if any(row.is_data for row in top):
                yield source, top
