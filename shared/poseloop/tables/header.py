"""Finding a table's header among its first rows, and working out where each wanted column is."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from poseloop.errors import InputError
from poseloop.tables import columns, orientation
from poseloop.tables.cells import SEPARATORS, Cell, Row, is_number, split
from poseloop.tables.columns import Angle, Label, Layout
from poseloop.tables.notes import prose, row_units
from poseloop.tables.options import TableOptions

MAX_HEADER_LINE = 500
# After so many rows of numbers with no header, there will be none.
_MAX_DATA_ABOVE = 50

_COMMENT_MARK = re.compile(r"^\s*(#+|//|%) ?((columns?|fields|format) ?[:=]? ?)?", re.IGNORECASE)
_LISTED_NAME = re.compile(r"\W*(?:name|col|column) ?(\d+) ?[=:] ?(.+)")


class Header(NamedTuple):
    """Where one layout's columns are in a table. A table with no header has an empty `row` on line 0."""

    row: Row
    start: int  # how many lines come before the body
    separator: str  # "" in a workbook
    layout: int
    form: Layout  # the layout's columns as the table has them: see `orientation.forms`
    places: list[int | None]  # the cell of each of those; None for an optional one that is absent
    width: int

    @property
    def last(self) -> int:
        """The last cell that is read."""
        return max(at for at in self.places if at is not None)

    def read(self, row: Row) -> list[Cell]:
        """The row's cells in the columns that are read."""
        return [row.cells[at] for at in self.places if at is not None and at < len(row.cells)]


class HeaderSearch:
    """Looks among a table's first `rows`, which `separator` has parted."""

    def __init__(
        self, source: str, rows: list[Row], separator: str, layouts: Sequence[Layout], options: TableOptions
    ) -> None:
        self._source, self._separator = source, separator
        self._options, self._headings = options, options.headings
        self._data = list(islice((row for row in rows if row.is_data), _MAX_DATA_ABOVE))
        self._top = rows[: min(self._data[-1].line if self._data else len(rows), MAX_HEADER_LINE)]
        self._width = max((row.width for row in self._data[-3:]), default=0)
        every = [(index, form) for index, each in enumerate(layouts) for form in orientation.forms(each)]
        self._forms = [
            (index, form)
            for index, form in every
            if all(any(column.is_called(Label.of(name).name) for column in form) for name in self._headings)
        ]
        if not self._forms:
            known = " or ".join(dict.fromkeys(",".join(_required(form)) for _, form in every))
            raise InputError(f"--columns {options.columns}: before each = put one of the names {known}")

    def find(self, bare: bool) -> Header:
        """With `bare`, a table may lack a header if it has just the first layout's columns."""
        is_told = self._options.names_in_order or self._bind(Row(0, []))
        header = (None if is_told else self._by_names()) or self._by_places(bare)
        if not all(0 <= at < header.width for at in header.places if at is not None):
            raise InputError(f"--columns {self._options.columns}: {self._source} has {header.width} columns")
        angles = [column for column in header.form if isinstance(column, Angle)]
        if angles and not (self._options.names_in_order or columns.chosen(angles[0], self._headings)):
            notes = [row for row in self._top if row.line <= header.row.line or not row.is_data]
            if doubt := orientation.doubt(angles[0].order, header.row, header.places, notes):
                raise self._refusal(*doubt, _required(angles))
        return header

    def _candidates(self) -> Iterator[Row]:
        """The ways to read each line as a header."""
        for above, row in zip([Row(0, []), *self._top], self._top, strict=False):
            if all(map(is_number, row.filled[:8])):
                continue
            whole = (self._separator or "\t").join(map(str, row.cells))
            text = _COMMENT_MARK.sub("", whole)
            # Its names may be spaced otherwise than the rows, as in a comment.
            spaced = (Row(row.line, split(text, each)) for each in SEPARATORS if each != self._separator)
            yield from islice((each for each in spaced if each.width == self._width != len(row.cells)), 1)
            yield Row(row.line, split(text, self._separator)) if self._separator and text != whole else row
            if sum(Label.of(cell).name == "x" for cell in row.cells) > 1:  # under "Position" and "Rotation"
                pairs = zip_longest(above.cells[: len(row.cells)], row.cells, fillvalue="")
                yield Row(row.line, [f"{upper} {own}".strip() for upper, own in pairs])

    def _by_names(self) -> Header | None:
        """The last line above the values that names every column."""
        found = None
        for row in self._candidates():
            if found and any(found.start < each.line <= row.line for each in self._data):
                break
            header = self._bind(row)
            # Between blanks, an unread word may be half of a heading such as "Sample No", and shift the rest.
            if header and self._separator == " " and 0 < self._width < header.width:
                header = header if all(at in header.places for at in range(header.last)) else None
            found = header or found
        return found

    def _by_places(self, bare: bool) -> Header:
        """Where no line names the columns, `--columns` does, or they are all there is and in order."""
        order, width, form = self._options.names_in_order, self._width, self._forms[0][1]
        if order and len(order) != width:
            raise InputError(f"--columns names {len(order)} columns, and {self._source} has {width}")
        # Settings may be numbers too, but the values are shaped like the rows further down.
        starts = {"number", *map(_start, self._data[-2:])}
        alike = (row for row in self._data if row.width >= width - 1 and _start(row) in starts)
        first = next(alike, self._data[0] if self._data else Row(len(self._top) + 1, []))
        lines = [row for row in self._candidates() if row.line < first.line and not row.is_data]
        listed = [(_LISTED_NAME.fullmatch(prose(row, self._separator)), row.line) for row in self._top]
        if names := sorted((int(name[1]), name[2], line) for name, line in listed if name):
            lines.append(Row(names[0][2], [name for _, name, _ in names]))
        wide = [row for row in lines if len(row.filled) + 1 >= row.width == width and not row_units(row)]
        heading = max(reversed(wide), key=lambda row: len(set(row.cells)), default=Row(0, []))
        spoken = [row.line for row in lines if any(c.is_called(w) for w in prose(row).split() for c in form)]
        if bare and not (self._options.columns or wide or spoken) and first in self._data[:1]:
            order = _required(form) if first.numbers == first.width == len(_required(form)) else []
        named = Row(heading.line, list(order)) if order else heading
        if first.cells and (header := self._bind(named)):
            return header._replace(
                row=heading, start=heading.line or first.line - 1, width=len(order) or width
            )
        rivals = [row for row in lines if not order and (row.width == width or not width)]
        raise self._no_header([named, *rivals], min([*spoken, first.line]))

    def _no_header(self, rivals: list[Row], line: int) -> InputError:
        """What is wrong with the line that comes nearest to being a header."""
        tried = [
            (row, _required(form), columns.missing(form, columns.locate(row, form, self._headings)))
            for row in rivals
            for _, form in self._forms
        ]
        row, needed, absent = max(tried, key=lambda each: max(1, len(each[1]) - len(each[2])))
        problem = f"no column {', '.join(absent)} among {prose(row, ',')[:200]!r}; the table needs"
        problem = problem if row.cells else "no header names the columns"
        return self._refusal(row.line or line, f"{problem} {','.join(needed)}", absent)

    def _bind(self, row: Row) -> Header | None:
        """The first form that the row has. Angles by other names than their own give way to a quaternion."""
        located = [(index, form, columns.locate(row, form, self._headings)) for index, form in self._forms]
        if not (whole := [each for each in located if not columns.missing(*each[1:])]):
            return None
        has_roll = any(Label.of(cell).name == "roll" for cell in row.cells)
        index, form, places = whole[0] if has_roll else min(whole, key=lambda each: (each[0], -len(each[1])))
        pairs = zip(form, places, strict=True)
        if twice := {column.name: at for column, at in pairs if len(at) > 1 or (at and places.count(at) > 1)}:
            name, (one, *more) = next(iter(twice.items()))
            problem = f"columns {one + 1} and {more[0] + 1} are both {name}" if more else ""
            raise self._refusal(row.line, problem or f"column {one + 1} would be read twice", twice)
        firsts = [at[0] if at else None for at in places]
        return Header(row, row.line, self._separator, index, form, firsts, row.width)

    def _refusal(self, line: int, problem: str, unsure: Iterable[str]) -> InputError:
        entries = (f"{name}={at}" for name, at in (self._headings | dict.fromkeys(unsure, "?")).items())
        return InputError(
            f"{self._source}: line {line}: {problem}; put a column's heading or number for each ? "
            f"in --columns {shlex.quote(','.join(entries))}"
        )


def _start(row: Row) -> str:
    return "word" if row.starts_with_word else "number" if str(row.cells[0]).strip() else ""


def _required(layout: Layout) -> list[str]:
    return [column.name for column in layout if not column.optional]
