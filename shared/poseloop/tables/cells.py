"""From a line to its cells, and from a cell to a number, however the user's locale spells it."""

import csv
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from poseloop.errors import InputError
from poseloop.tables import units

# A workbook's numeric cells arrive as floats, and so never depend on a decimal mark.
Cell = str | float

# In order of preference. The space stands for any run of blanks.
SEPARATORS = ("\t", ";", "|", ",", " ")

_DASHES = dict.fromkeys([0x2010, 0x2012, 0x2013, 0x2212], "-")
_INVISIBLE = dict.fromkeys([0, 0x200B, 0x200E, 0x200F, 0xFEFF])
_PLAIN = {**_DASHES, **_INVISIBLE, 0x2019: "'"}
_NUMERAL = re.compile(r"([+-]?) ?([.,]?\d(?:[\d.,' ]*\d)?\.?)(e[+-]?\d+)? ?(\D*)", re.ASCII)
_COMMAS_AND_BLANKS = re.compile(r"\d,\d+ +[-+]?\d+(,| |$)")
_GROUPS = re.compile(r"[1-9]\d{0,2}([.,' ])\d{3}(\1\d{3})*")
# A spreadsheet's "#N/A" or "####" starts like a comment, but stands for a value.
_REMARK = re.compile(r"//|```|#(?![A-Z#\d¡¿])|EOF$")
_NO_VALUE = re.compile(r"n/?a|nan|inf|infinity|null|none|err(or)?")


class Row(NamedTuple):
    """The cells of one row, and its line or row number as the user's editor shows it."""

    line: int
    cells: list[Cell]

    @property
    def filled(self) -> list[Cell]:
        return [cell for cell in self.cells if not isinstance(cell, str) or cell.strip()]

    @property
    def is_blank(self) -> bool:
        """Whether it is empty, or a comment."""
        filled = self.filled
        return not filled or _REMARK.match(str(filled[0]).strip()) is not None

    @property
    def numbers(self) -> int:
        return sum(map(is_number, self.cells))

    @property
    def is_data(self) -> bool:
        """Whether it has more numbers than a title or a setting would."""
        return len(list(islice(filter(is_number, self.cells), 3))) == 3 and not self.is_blank

    @property
    def starts_with_word(self) -> bool:
        first = tidy(self.cells[0]) if self.cells else ""
        return first[:1].isalpha() and not _NO_VALUE.fullmatch(first)

    @property
    def width(self) -> int:
        """The count of cells up to the last that is filled."""
        return max((at + 1 for at, cell in enumerate(self.cells) if tidy(cell)), default=0)


def tidy(cell: Cell) -> str:
    """The cell in lower case, with look-alike characters made plain and blanks collapsed."""
    return " ".join(unicodedata.normalize("NFKC", str(cell)).translate(_PLAIN).lower().split())


def split(line: str, separator: str) -> list[Cell]:
    if separator == " ":
        # A unit in brackets belongs to the name before it.
        cells = re.findall(r'"([^"]*)"(?!\S)|(\S+(?:\s+[\[(][^\[(\])]*[\])])?)', line)
        return [quoted or bare for quoted, bare in cells]
    return list(next(csv.reader([line.rstrip("\n")], delimiter=separator, skipinitialspace=True), []))


def separator_of(lines: list[str]) -> str:
    """The separator of the most numbers. Each line counts for the first one that makes a row of numbers of it."""
    for least in (3, 2, 0):
        votes: Counter[str] = Counter()
        for line in [*lines[:: len(lines) // 16 + 1], *lines[-8:]]:
            # Parted at its decimal commas, "1,5 2,5 3,5" would be numbers too.
            rivals = (each for each in SEPARATORS if each != "," or not _COMMAS_AND_BLANKS.search(line))
            rows = ((each, Row(0, split(line, each)[:40])) for each in rivals)
            fits = ((each, row) for each, row in rows if row.cells[1:] and row.numbers >= least)
            for each, row in islice(fits, 1):  # "Leg 1 length, Leg 2 length" has numbers, but more words
                votes[each] += 0 if row.is_blank else 1 + row.numbers**3 // len(row.cells)
        if votes.total():
            return votes.most_common(1)[0][0]
    return " "


def is_number(cell: Cell) -> bool:
    """Whether the cell is a number under either decimal mark."""
    if isinstance(cell, float):
        return True
    numeral = _NUMERAL.fullmatch(tidy(cell))
    return numeral is not None and (not numeral[4] or numeral[4] in units.KNOWN)


class Numbers:
    """Reads the numbers of one table, which all have the same decimal mark."""

    def __init__(self, source: str, separator: str, mm_per_unit: float = 1.0) -> None:
        """`mm_per_unit` is the size of the finest unit in which the table gives lengths."""
        self.mark = ""  # "." or ",", once a number has shown which
        self._source = source
        self._usual_mark = "," if separator == ";" else "."
        self._mixed = False
        # No rig measures 100 m, so 135.250 cannot be a whole number of millimetres. It can be micrometres.
        self._most_thousands = 100 / mm_per_unit

    def learn(self, rows: Iterable[Row]) -> None:
        """Settle the decimal mark from these rows, unless it is known. Refuses if they could mean either."""
        if self.mark:
            return
        votes: Counter[str] = Counter()
        unsure: dict[str, tuple[int, str]] = {}
        for line, cell in ((row.line, cell) for row in rows for cell in row.cells if isinstance(cell, str)):
            numeral = _NUMERAL.fullmatch(tidy(cell))
            marks = re.findall("[.,]", numeral[2]) if numeral and is_number(cell) else []
            if not numeral or not marks:
                continue
            either = re.fullmatch(r"([1-9]\d{0,2})[.,]\d{3}", numeral[2])
            if either and int(either[1]) < self._most_thousands and not numeral[3]:
                unsure.setdefault(marks[0], (line, tidy(cell)))
            elif marks.count(marks[-1]) == 1:
                votes[marks[-1]] += 1
        self._mixed = len(votes) > 1
        if votes:
            self.mark = votes.most_common(1)[0][0]
        elif list(unsure) == [self._usual_mark]:
            self.mark = self._usual_mark
        elif unsure:
            line, text = unsure["." if self._usual_mark == "," else ","]
            raise InputError(
                f"{self._source}: line {line}: {text} may have three decimals or a thousands mark, and no "
                f"other number shows which; write it as {text}0, or save the table without thousands marks"
            )

    def value(self, cell: Cell, unit: str, scale: float = 1.0) -> float:
        """The cell as a finite number in `unit`, else NaN. `scale` applies unless it names a unit."""
        if isinstance(cell, str):
            numeral = _NUMERAL.fullmatch(tidy(cell))
            if not numeral:
                return math.nan
            sign, digits, exponent, suffix = numeral.groups("")
            whole, mark, fraction = digits.partition(self.mark or ".")
            if _GROUPS.fullmatch(whole) and (mark or not self._mixed):
                whole = re.sub(r"\D", "", whole)
            if mark:
                fraction = re.sub(r"(?<=\d{3}) ", "", fraction)
            if not (whole + fraction).isdigit():
                return math.nan
            cell = float(f"{sign}{whole}.{fraction}{exponent}")
            if suffix:
                scale = units.factor(suffix, unit) or math.nan
        return cell * scale if math.isfinite(cell * scale) else math.nan
