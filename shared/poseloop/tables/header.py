"""Finding a table's header among its first rows, and working out where each wanted column is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from poseloop.errors import InputError
from poseloop.tables import columns
from poseloop.tables.cells import Row, is_number, tidy
from poseloop.tables.columns import Label, Layout

MAX_HEADER_LINE = 500

# After so many rows of numbers with no header, there will be none.
_MAX_DATA_ABOVE = 50


@dataclass(frozen=True)
class Header:
    """Where one layout's columns are in a table. A table with no header has an empty `row` on line 0."""

    row: Row
    start: int  # how many lines come before the body
    separator: str  # "" in a workbook
    layout: int
    places: list[int | None]  # the cell of each column; None for an optional one that is absent
    width: int


class Search:
    """Is shown a table's lines from the top. The header is the last line above the data that can be one."""

    def __init__(self, source: str, layouts: Sequence[Layout]) -> None:
        self.source = source
        self._layouts = layouts
        self._found: Header | None = None
        self._first_data: tuple[Row, str] | None = None
        self._nearest: tuple[int, Row, list[str]] | None = None
        self._opening_text = ""
        self._data_rows = 0
        self._above: Sequence[tuple[Row, str]] = ()  # the last line above the first data

    def ends_at(self, readings: Sequence[tuple[Row, str]]) -> bool:
        """Take the next line, as split by each separator in turn. True once the data has begun."""
        self._opening_text = self._opening_text or "".join(map(str, readings[0][0].filled))
        if header := next(filter(None, (self._header(*reading) for reading in readings)), None):
            self._found = header
            return False
        data = next((reading for reading in readings if reading[0].is_data), None)
        if not self._first_data:
            self._first_data = data
            self._above = self._above if data or not readings[0][0].filled else readings
        self._data_rows += data is not None
        return bool(self._found and data) or self._data_rows > _MAX_DATA_ABOVE

    def result(self, bare: bool) -> Header:
        """The header. With `bare`, a table may lack one if it has just the first layout's columns."""
        if self._found:
            return self._found
        if bare and self._first_data and not self._nearest:
            (row, separator), layout = self._first_data, self._layouts[0]
            width = sum(not column.optional for column in layout)
            # A line as wide as the data is a header with other names, which may mean other things.
            named = any(len(above.filled) == width for above, each in self._above if each == separator)
            if len(row.filled) == width and all(map(is_number, row.cells[:width])) and not named:
                places = [at if at < width else None for at in range(len(layout))]
                return Header(Row(0, []), row.line - 1, separator, 0, places, width)
        raise InputError(f"{self.source}: {self._reason()}")

    def _header(self, row: Row, separator: str) -> Header | None:
        if separator == " " and row.cells[:1] in (["#"], ["//"], ["%"]):
            row = Row(row.line, row.cells[1:])
        for index, layout in enumerate(self._layouts):
            absent = columns.missing(row, layout)
            if not absent:
                width = max(at for at, cell in enumerate(row.cells) if tidy(cell)) + 1
                return Header(row, row.line, separator, index, self._places(row, layout), width)
            present = sum(not column.optional for column in layout) - len(absent)
            if present > (self._nearest[0] if self._nearest else 1):
                self._nearest = (present, row, absent)
        return None

    def _reason(self) -> str:
        if not self._opening_text:
            return "the table is empty"
        if "\0" in self._opening_text:
            return "not UTF-8 text; save it as CSV UTF-8, or as a .xlsx workbook"
        wanted = " or ".join(_names(layout) for layout in self._layouts)
        if self._nearest:
            _, row, absent = self._nearest
            return f"line {row.line}: no column {', '.join(absent)}; the header needs {wanted}"
        return f"no header at its top names the columns {wanted}; add one"

    def _places(self, row: Row, layout: Layout) -> list[int | None]:
        places = columns.locate(row, layout)
        for column, cells in zip(layout, places, strict=True):
            if len(cells) > 1:
                raise InputError(
                    f"{self.source}: line {row.line}: columns {cells[0] + 1} and {cells[1] + 1} are both "
                    f"{column.name}; rename the one that should not be read"
                )
        return [cells[0] if cells else None for cells in places]


def stated_units(header: Header, unit_rows: Iterable[list[str]]) -> list[str]:
    """Each column's unit, from its header cell or else a row of units; "" where none is stated."""
    sources = [[Label.of(cell).unit for cell in header.row.cells], *unit_rows]
    return [
        next((row[at] for row in sources if at is not None and at < len(row) and row[at]), "")
        for at in header.places
    ]


def _names(layout: Layout) -> str:
    return ",".join(column.name for column in layout if not column.optional)
