"""What a table's titles, settings and comments say of its units.

Words are known here only to apply a note or to refuse it sooner. One that is not known makes its note UNREAD,
and then the numbers themselves must show their unit: see `Scales.require_fit`.
"""

import re
from itertools import takewhile
from typing import NamedTuple

from poseloop.tables import units
from poseloop.tables.cells import Row, is_number, tidy
from poseloop.tables.columns import Label

# In place of a statement's unit.
UNREAD = "..."  # the note has words that may mean anything
UNKNOWN = "?"  # it speaks of a unit that does not convert
SCALED = "*"  # it has a factor or an offset, which may or may not have been applied

_QUANTITY = "(?:dimension|length|value|figure|all|position|translation|coordinate|angle|rotation|time)s?"
_FILLER = re.compile(rf"{_QUANTITY}|data|poses?|units?|linear|angular|in|and|are")
_OPENING = re.compile(
    rf"(?:time\w*\W)?(?P<key>units?\"? ?[:=,;]|{_QUANTITY}.unit\b)|\bunits\b|\b{_QUANTITY}(?: are)? in\b|"
    r"[\[(](?P<bracket>)(?=[^\[(]*[\])]$)"
)
# Rates, paths and names such as "rad-hard" or "m. smith" are one word each, and so no unit.
_WORD = re.compile(r"\w+ ?/ ?(?:s|sec|min)\b|\b[a-z]\. \w+|[^\W_]+(?:[-.\\^]+[^\W_]+)*|°[cf]?")
_INCHES = re.compile(r'(^|[\[(:=,]|units?|\bin(?! ")) ?(?:"?in"?|")(?= ?(?:[,;/.)\]}]|and\b|$))')
# "Stroke: 0.25 m", "Height (m), 2" and "Torque unit: Nm" say nothing of the columns.
_ONE_QUANTITY = re.compile(
    rf"\d ?({'|'.join(units.KNOWN)})(?!\w)|"
    r"[\[(]\w+[\])][ ,:=]*-?[\d.,]+$|(force|mass|torque|temperature|speed).?units?\W+\S+"
)
# Most languages share these prefixes, and the numbers seldom give so near or so fine a unit away.
_PREFIXED = re.compile(r"(mi[ck]ro|mill?i|mil[íi]|nano|[cz]ent[íi])(m[eè]t|n|rad|gra|deg|inch)\w*")
_FACTOR = re.compile(
    r"((?<!full )\bscal(e|ed|ing).?(factor|by)?|multiplied by|divided by)[ ,:=]*(?!1([.,]0+)?(?![\d.e]|,\d))\d|"
    r"(?<![\w.])(?<!\d )[x*\u00d7] ?10+\b|\b1 \w+ ?= ?\d|( per |/)(count|step|bit)"
)
# Where any language puts a unit: alone, last after "in" or a colon, or in brackets. Other scripts hide their
# shape. A system of units may be named anywhere.
_UNITS_PLACE = re.compile(
    r"(^\W*|\b(in|im|en|em|i|v|w|na) |[:=] ?|[\[(])[^\W\d]+([,;/] ?[^\W\d]+)*\W*$|[^\0-\u036f\W]{2}|^10+$|"
    r"\b(g20|si|mks|cgs|ips|metric|imperial|customary)\b"
)
# Among other words, these are seldom units. Where they are, the numbers give them away.
_ALSO_WORDS = ("m", "steps", "turns", "counts")


class Statement(NamedTuple):
    """A unit that a line names. It is `plain` if the line says that the table is in that unit."""

    line: int
    text: str
    unit: str
    plain: bool = False

    @property
    def is_title(self) -> bool:
        """Whether it has no word where a unit would stand."""
        return not _UNITS_PLACE.search(self.text)


def prose(row: Row, separator: str = " ") -> str:
    return (" " if separator == " " else ", ").join(map(tidy, row.filled))


def statements(line: int, text: str) -> list[Statement]:
    """What a line of `prose` says, or may say."""
    rest = _ONE_QUANTITY.sub("0", _INCHES.sub(r"\1 inch", text))
    words = _words(rest)
    unread = [word for word in words if word not in units.KNOWN]
    # A unit of time is most often that of a sample time.
    named = [word for word in words if word in units.KNOWN and not units.factor(word, "s")]
    meant = [word for word in named if not (unread and word in _ALSO_WORDS and f"in {word}" not in rest)]
    found = [(word, not unread and word not in units.UNSIZED) for word in meant]
    for opening in _OPENING.finditer(rest):
        after = _words(rest[opening.end() :])
        stated = list(takewhile(lambda word: word in units.KNOWN - units.UNSIZED, after))
        if opening["bracket"] is not None:
            found += [(unit, True) for unit in stated if stated == after and unit in named]
        elif stated or opening[0].startswith("time") or (opening["key"] and after in ([], ["none"])):
            found += [(unit, True) for unit in stated]
        elif opening["key"] or len(after) < 2 or units.KNOWN & set(after):
            found.append((UNKNOWN, False))
    found += [(UNKNOWN, False)] * any(map(_PREFIXED.fullmatch, unread))
    found += [(SCALED, False)] * bool(_FACTOR.search(text))
    return [Statement(line, text, *each) for each in found + [(UNREAD, False)] * bool(unread)]


def _words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if not _FILLER.fullmatch(word)]


def row_units(row: Row) -> list[str] | None:
    """The unit of each cell, if this is a row of units."""
    labels = [Label.of(cell) for cell in row.cells]
    found = [label.words.strip("-=:") if label.words else label.unit for label in labels]
    if not row.filled or any(map(is_number, row.cells)):
        return None
    if found[0] in ("unit", "units") and len(row.filled) > 2:
        return ["" if unit == found[0] else unit for unit in found]
    stated = any(unit in units.KNOWN for unit in found) or any(not words and unit for words, unit in labels)
    return found if stated or not any(found) else None
