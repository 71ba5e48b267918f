"""The lines above a table's first row of values: where they end, and the units that they give."""

import re
from itertools import takewhile
from typing import NamedTuple

from poseloop.errors import InputError
from poseloop.tables import units
from poseloop.tables.cells import Row, is_number, tidy
from poseloop.tables.columns import Label
from poseloop.tables.header import Header
from poseloop.tables.notes import SCALED, UNKNOWN, UNREAD, Statement, prose, row_units, statements

_COUNTER = re.compile(r"(time|sample|frame|cycle).*|t|n|index|")
_NEUTRAL = {"gain": "1", "scale": "1", "scalefactor": "1", "offset": "0"}
_HEADING_WORD = re.compile(r"[A-Z]{2,}(?![a-z])\d*|[^\W\d_][^\W_A-Z]*\d*")  # as in rollRad, x_m_act or x{m}
# ROS and the TUM benchmark use metres, and do not say so.
_IN_METRES = re.compile(r"(position|translation)\.x|timestamp,? tx,? ty,? tz,? qx")


class Preamble(NamedTuple):
    settings: list[Row]  # the rows between the header and the values
    counted: bool  # whether each row of values starts with a time or a count, and never with a word
    own_units: list[str]  # of each column, from its heading or a row of units; "" where it has none
    units_line: int
    said: list[Statement]


def read_preamble(source: str, header: Header, above: list[Row], below: list[Row]) -> Preamble:
    """`above` are the rows before the body, and `below` its first ones."""
    settings, counted = _settings(header, below)
    body = below[len(settings) :]
    _require_no_setting(source, header, body, counted)
    unit_rows, said = {header.row.line: [Label.of(cell).unit for cell in header.row.cells]}, []
    for row in (row for row in [*settings, *reversed(above)] if row.line != header.row.line):
        is_below, text = row.line > header.start, prose(row, header.separator)
        is_wide = len(row.cells) >= header.width and len(row.filled) > 2 and not row.is_blank
        lines_up = is_wide or (is_below and header.separator != " " and row.cells[1:] and not row.is_blank)
        if lines_up and (found := row_units(row)):
            named = is_below or text.startswith("unit")
            unit_rows[row.line] = [unit if named or unit in units.KNOWN else "" for unit in found]
        elif is_wide and ((is_below and counted) or _key(row) in _NEUTRAL):
            said += _channel_setting(source, header, row)
        else:
            said += statements(row.line, text)
            said += [Statement(row.line, text, UNKNOWN)] * (is_wide and _may_be_units(row, header))
    said += _said_in_passing(header, body[:10], any(each.plain for each in said))

    own = [
        next((row[at] for row in unit_rows.values() if at is not None and at < len(row) and row[at]), "")
        for at in header.places
    ]
    line = next((line for line, row in unit_rows.items() if any(row)), header.row.line)
    return Preamble(settings, counted, own, line, sorted(said, key=lambda each: each.line))


def _settings(header: Header, rows: list[Row]) -> tuple[list[Row], bool]:
    """The rows above those that start alike, and whether those start with a time or a count."""
    is_labelled = 0 not in header.places or header.form[header.places.index(0)].unit == "s"
    heading = Label.of(header.row.cells[0]).name if header.row.cells else "?"

    def leads(row: Row) -> bool:
        return bool(row.is_blank or row.starts_with_word or row_units(row) or _is_per_channel(header, row))

    run = list(takewhile(leads, rows))
    starts = [tidy(row.cells[0]) for row in rows[len(run) : len(run) + 10] if is_labelled and row.is_data]
    if _COUNTER.fullmatch(heading) and any(start[:1].isdigit() for start in starts):
        return list(takewhile(lambda row: leads(row) or not tidy(row.cells[0]), rows)), True
    # Under another heading, they may be the names of poses, as in "home", "2", "3".
    counted = sum(map(is_number, starts[:2])) == 2 and starts[0].removesuffix(".0") not in ("1", "2")
    ends = [at for at, row in enumerate(run, 1) if starts and _is_per_channel(header, row)]
    known = len(run) if ends and counted else max(ends, default=0)

    def is_values(row: Row) -> bool:
        """A row of values may be bad, and then keeps its place."""
        is_full = len(row.cells) >= header.width and (is_labelled or (row.numbers and all(row.cells)))
        is_word = len(row.filled) == 1 and tidy(row.filled[0]).isalpha()
        return bool(row.is_data or is_full or is_word) and not (row.is_blank or row_units(row))

    return [*run[:known], *takewhile(lambda row: not is_values(row), run[known:])], counted


def _is_per_channel(header: Header, row: Row) -> bool:
    """Only a setting has a word for each channel, or its label before each."""
    if len(row.cells) < 4 or row.is_blank or is_number(row.cells[0]):
        return False
    labels = row.cells[2::2] if len(set(row.cells[2::2][:5])) == 1 else header.read(row)
    return len(labels) > 2 and all(Row(0, [cell]).starts_with_word for cell in labels[:5])


def _require_no_setting(source: str, header: Header, body: list[Row], counted: bool) -> None:
    """Refuse a first row that is unlike the next, if those are counted or it has one number for every column."""
    if len(body) > 2 and body[0].is_data:
        cells = set(map(tidy, header.read(body[0])[:6]))
        is_uniform = len(cells) == 1 and re.search("[1-9]", cells.pop())
        is_labelled = body[0].starts_with_word and (counted or (is_uniform and not body[2].starts_with_word))
        is_apart = is_uniform and not body[1].filled and len({column.unit for column in header.form[:6]}) > 1
        if is_labelled or is_apart:
            raise InputError(
                f'{source}: line {body[0].line} may be a setting; start it with "# " if so, or else write it '
                "as the other rows, with no empty line below it"
            )


def _may_be_units(row: Row, header: Header) -> bool:
    """Words next to the header, one for each column, that repeat as units do and names do not."""
    words = list(map(tidy, header.read(row)))
    in_heading = row.line < header.row.line and f"{words[0]} " in prose(header.row, ",")
    is_near = row.line >= header.row.line - 1 and not in_heading
    return is_near and all(words) and not row.numbers and len(set(words)) < len(words)


def _channel_setting(source: str, header: Header, row: Row) -> list[Statement]:
    """Of a row with a value for each channel, only those of the channels that are read matter."""
    key, read = _key(row), [cell for cell in header.read(row) if cell != row.cells[0]]
    if re.match("sample(time|rate)", key) and len(set(read)) > 1:
        raise InputError(
            f"{source}: line {row.line}: the channels have different sample times, so a row is not one "
            "instant; record them at one rate"
        )
    text = prose(Row(row.line, [row.cells[0], *read]), ",")
    if key not in _NEUTRAL:
        return [*statements(row.line, text), Statement(row.line, text, Label.of(row.cells[0]).unit)]
    differs = any(re.sub(r"[.,]0*(e.0+)?$", "", tidy(cell)) != _NEUTRAL[key] for cell in read)
    return [Statement(row.line, text, SCALED)] * differs


def _key(row: Row) -> str:
    return Label.of(row.cells[0]).name.removeprefix("unit")


def _said_in_passing(header: Header, rows: list[Row], has_units: bool) -> list[Statement]:
    """The units among the words of the header and the first rows. Other words there are only names."""
    line, text = header.row.line, prose(header.row, header.separator)
    used = {*header.places, *(at for row in rows for at, cell in enumerate(row.cells) if is_number(cell))}
    asides = [
        Row(row.line, [cell for at, cell in enumerate(row.cells) if at not in used])
        for row in [header.row, *rows]
    ]
    headings = [str(cell) for cell in header.read(header.row) if not Label.of(cell).unit]
    asides += [Row(line, [word]) for heading in headings for word in _HEADING_WORD.findall(heading)]
    said = [each._replace(plain=False) for row in asides for each in statements(row.line, prose(row))]
    said = [each for each in said if each.unit != UNREAD and (each.line == line or each.unit != SCALED)]
    said += [Statement(line, text, UNKNOWN)] * bool(re.search(r"units?\b", prose(asides[0])))
    return said + [Statement(line, text, "m")] * bool(_IN_METRES.search(text) and not has_units)
