"""Reads joints from JSON, YAML or LinuxCNC HAL lines, where the keys that lead to a number say what it is."""

import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import yaml

from poseloop.errors import InputError
from poseloop.tables import units
from poseloop.tables.cells import tidy
from poseloop.tables.notes import Statement, statements
from poseloop_trainer.importing.layout import Tag, counts, words_of
from poseloop_trainer.importing.sets import Coordinate, LegsIn, Wanted, named_parts

# YAML's aliases let a short file stand for any number of values.
_MAX_VALUES = 20_000

_JOINT_PIN = re.compile(r"\s*(?:setp\s+)?(\S+\.(?:base|platform)\.\d+\.[xyz])[\s=]+([^\s#]+)")
_JSON_OR_YAML = re.compile(r"\s*(\{|\[\s*[\[{]|---\s*\n)")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_COMMENT = re.compile(r"(.*?)(?:^|\s)#+(.*)")
_INI_UNIT = re.compile(r"\s*(\w*units?\s*=.*)", re.I)
_LEG_NAME = "id|index|number|name|leg"


class _ListItem(NamedTuple):
    """An item of a list."""

    at: int
    of: int


_Path = tuple[str | _ListItem, ...]


class _Value(NamedTuple):
    path: _Path
    text: str
    line: int

    @property
    def keys(self) -> list[str]:
        """With camel case parted into words, and without the "platform" that names the whole machine."""
        keys = (re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key) for key in self.path if isinstance(key, str))
        return [re.sub(r"(?i)(stewart|gough|motion).?platform", r"\1", key) for key in keys]

    @property
    def where(self) -> str:
        return f"line {self.line} ({'.'.join(self.keys)[-60:]})" if self.keys else f"line {self.line}"


def is_document(source: str, lines: list[str]) -> bool:
    by_name = source.lower().endswith((".json", ".yaml", ".yml", ".hal"))
    return by_name or bool(_JSON_OR_YAML.match("".join(lines))) or any(map(_JOINT_PIN.match, lines))


def document_coordinates(source: str, lines: list[str], wanted: Wanted) -> list[Coordinate]:
    """The numbers that make lists of joints. Whatever else the document holds is passed over."""
    legs = wanted.legs
    if wanted.options.columns:
        raise InputError(f"{source} has keys and no columns; leave out --columns")
    lines = [re.sub(r"(^|\s)(//|```)", r"\1#", line) for line in lines]  # as JSON is often annotated
    values = _values(source, lines)
    own_units, names = _entries(values, "units?"), _entries(values, _LEG_NAME)

    series: dict[tuple[object, ...], list[_Value]] = {}
    for value in values:
        series.setdefault(_series(value), []).append(value)
    for members in series.values():
        _require_no_pairing(source, members, legs)
    # Fewer numbers are a radius, a home pose or a list of lengths.
    series = {key: members for key, members in series.items() if len(members) >= 2 * legs}
    labels = [Tag.of(members[0].keys).part for members in series.values()]
    parts = named_parts(labels)

    found: list[Coordinate] = []
    tags, applied = [], set()
    for at, (key, members) in enumerate(series.items()):
        if (len(parts[at]) < 2) if parts else (len(members) % (3 * legs) != 0):
            continue
        numbers, part = [_number(source, value) for value in members], parts[at] if parts else ""
        axes = _axes(source, members, numbers, legs, wanted.legs_in)
        for value, number, axis in zip(members, numbers, axes, strict=True):
            its_unit = _beside(value, own_units)[-1:]
            applied |= {each for each in its_unit if tidy(each.text) in units.KNOWN}
            texts = [each.text for each in _beside(value, names) + its_unit]
            tags.append(Tag.of([*texts, *value.keys])._replace(axis=axis))
            found.append(Coordinate(part, key, axis, tags[-1].leg, number, value.where))
    if not found:
        raise InputError(f"{source}: found no x, y and z of {legs} base joints and {legs} platform joints")
    said = _said(lines, [value for value in values if value not in applied])
    factors = wanted.factors(source, values[0].line, tags, [each.value for each in found], said)
    return [each._replace(value=each.value * factor) for each, factor in zip(found, factors, strict=True)]


def _said(lines: list[str], values: list[_Value]) -> list[Statement]:
    """What the comments and settings say of units."""
    notes = [
        (number, ", ".join(filter(None, map(tidy, note.groups()))))
        for number, line in enumerate(lines, 1)
        if (note := _COMMENT.match(line) or _INI_UNIT.match(line))
    ]
    notes += [
        (value.line, tidy(f"{' '.join(value.keys[-2:])}: {value.text}"))
        for value in values
        if not _NUMBER.fullmatch(value.text)
        or re.search(r"(units?|scale|factor)$", "".join(value.keys), re.I)
    ]
    return [each for note in sorted(notes) for each in statements(*note)]


def _entries(values: list[_Value], key: str) -> dict[_Path, _Value]:
    """The values of such a key, by the path to the entry that has it."""
    return {
        value.path[:-1]: value
        for value in values
        if value.path[1:] and re.fullmatch(key, str(value.path[-1]), re.I)
    }


def _beside(value: _Value, entries: dict[_Path, _Value]) -> list[_Value]:
    """Those of the entries that this value lies in, the outermost first."""
    return [entries[path] for end in range(len(value.path)) if (path := value.path[:end]) in entries]


def _require_no_pairing(source: str, members: list[_Value], legs: int) -> None:
    """Base joint 1 is joined to platform joint 1, which a shuffled list of the joints' numbers may deny."""
    texts = [value.text for value in members]
    if len(texts) not in (legs, 2 * legs) or re.fullmatch(_LEG_NAME, str(members[0].path[-1]), re.I):
        return
    in_order = texts in (sorted(texts), sorted(set(texts)) * 2)
    if len(set(texts)) == legs and counts(texts) and not in_order:
        raise InputError(
            f"{source}: {members[0].where} may join the joints in another order; list both parts' joints in "
            "the legs' order, and remove it"
        )


def _values(source: str, lines: list[str]) -> list[_Value]:
    pins = [(number, pin) for number, line in enumerate(lines, 1) if (pin := _JOINT_PIN.match(line))]
    if pins or source.lower().endswith(".hal"):
        return [_Value(tuple(pin[1].split(".")), pin[2], number) for number, pin in pins]
    try:
        # JSON is YAML but for its tabs. Nodes keep their lines, and a key that comes twice.
        documents = yaml.compose_all("".join(lines).expandtabs(), yaml.SafeLoader)
        values = list(islice((value for root in documents for value in _leaves(root, ())), _MAX_VALUES + 1))
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "not UTF-8 text")
        raise InputError(
            f"{source}: line {mark.line + 1 if mark else 1}: not JSON or YAML: {problem}"
        ) from None
    except RecursionError:
        raise InputError(f"{source}: its lists are nested without end; is it the right file?") from None
    if len(values) > _MAX_VALUES:
        raise InputError(f"{source}: more than the limit of {_MAX_VALUES:,} values; keep only the joints")
    return values


def _leaves(node: yaml.Node, path: _Path) -> Iterator[_Value]:
    if isinstance(node, yaml.ScalarNode) or not node.value:
        yield _Value(path, str(node.value), node.start_mark.line + 1)
    elif isinstance(node, yaml.MappingNode):
        for key, child in node.value:
            yield from _leaves(child, (*path, key.value if isinstance(key, yaml.ScalarNode) else ""))
    else:
        for at, child in enumerate(node.value):
            yield from _leaves(child, (*path, _ListItem(at, len(node.value))))


def _series(value: _Value) -> tuple[object, ...]:
    """The path, less what tells the legs and the axes apart."""
    pairs = [place for place in value.path[:-1] if isinstance(place, _ListItem) and place.of == 2]
    return (*(re.sub(r"\d+|\b[xyz]\b| ", "", words_of(key)) for key in value.keys), *pairs)


def _number(source: str, value: _Value) -> float:
    if _NUMBER.fullmatch(value.text) and math.isfinite(float(value.text)):
        return float(value.text)
    raise InputError(f"{source}: {value.where} is {value.text[:40]!r}; put a number in its place")


def _axes(
    source: str, members: list[_Value], numbers: list[float], legs: int, legs_in: LegsIn | None
) -> list[str]:
    """Each value's axis: from a key, or from its place in a list of three, or in one list of them all."""
    if all(named := [Tag.of(value.keys).axis for value in members]):
        return named
    places = [[place for place in value.path if isinstance(place, _ListItem)] for value in members]
    shapes = {tuple(place.of for place in each[-2:]) for each in places}
    if all(shape[-1:] == (3,) for shape in shapes):
        return ["xyz"[each[-1].at] for each in places]
    if shapes == {(3, legs)}:
        return ["xyz"[each[-2].at] for each in places]
    if all(shape[-1:] == (3 * legs,) for shape in shapes):
        # A ring is flat, so in x y z x y z every third number hardly varies.
        spread = np.ptp(np.reshape(numbers[: 3 * legs], (legs, 3)), axis=0)
        if not legs_in and spread[2] > 0.2 * spread[:2].min():
            raise InputError(
                f"{source}: {members[0].where} may run x y z x y z or x x ... y y; "
                "say --legs-in rows for the first or --legs-in columns for the second"
            )
        return ["xyz"[each[-1].at // legs if legs_in == "columns" else each[-1].at % 3] for each in places]
    raise InputError(f"{source}: {members[0].where}: give each of the {legs} joints as [x, y, z]")
