"""A table saved as a spreadsheet. Unlike text, a sheet is held whole, so its size is limited."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from poseloop.errors import InputError
from poseloop.tables.cells import Cell, Row

MAX_UNPACKED_BYTES = 200 << 20
MAX_CELLS = 20_000_000

_NAME = re.compile(r"(.*\.(?:xlsx|xlsm|xlsb|xls|ods))(?:#(.*))?", re.IGNORECASE | re.DOTALL)


def is_workbook(path: str) -> bool:
    return _NAME.fullmatch(path) is not None


def sheets(path: str) -> Iterator[tuple[str, Iterator[Row]]]:
    """Each visible sheet of "book.xlsx", or the one of "book.xlsx#Sheet": its name in that form, and rows."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    parts = _NAME.fullmatch(path)
    assert parts
    file, chosen = parts.groups()
    try:
        _require_small(file)
        with CalamineWorkbook.from_path(file) as book:
            if chosen is not None and chosen not in book.sheet_names:
                raise InputError(f"{file}: no sheet {chosen!r}; it has {', '.join(book.sheet_names)}")
            visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            for name in visible if chosen is None else [chosen]:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                if sheet.start is not None:
                    yield f"{file}#{name}", _rows(sheet.iter_rows(preserve_errors=True))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror or error}; check the path") from None
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{file}: not a readable workbook ({error}); save it again, or as CSV") from None


def _rows(values: Iterable[Iterable[object]]) -> Iterator[Row]:
    return (Row(line, list(map(_cell, cells))) for line, cells in enumerate(values, 1))


def _cell(value: object) -> Cell:
    if type(value) is float or type(value) is int:
        return float(value)
    return str(getattr(value, "value", value))  # an error cell has its text in `value`


def _require_small(file: str) -> None:
    size, cells = Path(file).stat().st_size, 0
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            size = sum(member.file_size for member in archive.infolist())
            for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/sheet")):
                with archive.open(name) as member:
                    corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
                if corner:
                    width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                    cells = max(cells, width * int(corner[2]))
    if size > MAX_UNPACKED_BYTES or cells > MAX_CELLS:
        raise InputError(
            f"{file}: past the limit for a workbook, {MAX_UNPACKED_BYTES >> 20} MB unpacked and "
            f"{MAX_CELLS:,} cells to a sheet's last used one; save the table as CSV, which has no limit"
        )
