"""A small table held whole, for those whose shape must be worked out: joint tables and tracker exports."""

import math
import os
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

from poseloop.errors import InputError
from poseloop.files import StrPath
from poseloop.tables import workbook
from poseloop.tables.cells import SEPARATORS, Numbers, Row, split
from poseloop.tables.text import TextFile

_SAMPLE_LINES = 500


class Grid:
    """The `rows` of a table in which some row has three numbers or more."""

    def __init__(self, path: StrPath, max_rows: int) -> None:
        name = os.fspath(path)
        self.source, self._max_rows = name, max_rows
        self.rows, self.separator = (
            (self._sheet(name), "") if workbook.is_workbook(name) else self._text(name)
        )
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

    def _text(self, path: str) -> tuple[list[Row], str]:
        with closing(TextFile(path)) as text:
            self.source = text.source
            lines = list(islice(text.lines(), self._max_rows + 1))
            self._require_few(len(lines))
            sample = lines[:_SAMPLE_LINES]
            fitting = (
                each for each in SEPARATORS if any(Row(0, split(line, each)).is_data for line in sample)
            )
            separator = next(fitting, " ")
            return text.rows(lines, separator), separator

    def _sheet(self, path: str) -> list[Row]:
        found = dict(self._sheets_with_numbers(path))
        if len(found) > 1:
            raise InputError(f"{path}: several sheets hold numbers; give one of {', '.join(found)}")
        self.source, rows = found.popitem() if found else (path, [])
        self._require_few(len(rows))
        return rows

    def _sheets_with_numbers(self, path: str) -> Iterator[tuple[str, list[Row]]]:
        for source, rows in workbook.sheets(path):
            top = list(islice(rows, self._max_rows + 1))
            if any(row.is_data for row in top):
                yield source, top

    def _require_few(self, count: int) -> None:
        if count > self._max_rows:
            raise InputError(
                f"{self.source}: more than the limit of {self._max_rows:,} rows for such a table"
            )
