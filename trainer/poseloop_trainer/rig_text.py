"""Rig files as text: a new one with comments, and an old one with new numbers and its comments kept."""

from typing import Any

import msgspec
import tomlkit
from msgspec.structs import asdict

from poseloop import Rig
from poseloop.parts import MM_PER_UNIT

_COMMENTS = {
    "name": "a site file names its rig by this",
    "unit": "of every length; angles are in degrees",
    "rotation": "roll about x first, then pitch, then yaw; or Rx*Ry*Rz",
    "home": "x y z roll pitch yaw of the platform's frame in the base's",
    "stack_height": "from the levelling platform to the module's centre, with the lift at 0",
    "base_cone": "how far each joint at that end can swivel from where it is at home",
    "leg_diameter": "no move may bring two legs' centre lines nearer",
    "travel": "offsets from home; the workspace is the part of this box that is within stroke",
    "base": "in the base's frame",
    "platform": "in the platform's frame",
    "stroke": "the lowest and highest actuator value q",
    "crank": "from the shaft to the rod",
    "rod": "joint to joint",
    "shaft": "q turns the crank about this direction",
    "crank_zero": "the crank's direction at q = 0",
    "rail": "the carriage is at base + q * rail",
    "branch": "which of the two values of q that reach the joint is the real one",
    "axis": "q is how far the point has moved along this axis",
}
_UNITLESS = ("shaft", "crank_zero", "rail", "base_axis", "platform_axis", "scale")


def new_text(rig: Rig, remarks: list[str]) -> str:
    """A rig file that explains each key where it first appears."""
    document = tomlkit.document()
    for remark in remarks:
        document.add(_comment(remark))
    document["format"] = rig.file_format
    plain = {"rotation": rig.rotation, **msgspec.to_builtins(rig)}
    unexplained = dict(_COMMENTS)

    def fill(table: Any, values: dict[str, Any]) -> Any:
        for key, value in values.items():
            if isinstance(value, dict):
                item = fill(tomlkit.table(), value)
            elif key in ("legs", "slides"):
                item = tomlkit.aot()
                for number, part in enumerate(value, 1):
                    item.append(fill(tomlkit.table(), part).comment(f"{key[:-1]} {number}"))
            else:
                item = tomlkit.item(_rounded(value, 9))
            table[key] = item.comment(unexplained.pop(key)) if key in unexplained else item
        return table

    return tomlkit.dumps(fill(document, {key: plain[key] for key in Rig.__struct_fields__ if key in plain}))


def updated_text(text: str, old: Rig, new: Rig, remark: str) -> str:
    """`text`, which describes `old`, with only the numbers changed that differ in `new`."""
    document: Any = tomlkit.parse(text)

    def update(table: Any, key: str | int, was: Any, value: Any, decimals: int) -> None:
        if value == was:
            return
        if isinstance(value, msgspec.Struct):
            for name, each in asdict(value).items():
                update(table[key], name, getattr(was, name), each, 10 if name in _UNITLESS else decimals)
        elif isinstance(value, tuple):
            for at, each in enumerate(value):
                update(table[key], at, was[at], each, decimals)
        else:
            table[key] = _rounded(value, decimals)

    # To a tenth of a nanometre, and as fine for angles, directions and ratios.
    update([document], 0, old, new, 6 + len(str(int(MM_PER_UNIT[new.unit]))))
    if new.file_format > document.get("format", 1):
        document["format"] = new.file_format
    return _comment(remark).as_string() + tomlkit.dumps(document)


def _comment(text: str) -> tomlkit.items.Comment:
    """A file's name may hold a line break, which would end the comment."""
    return tomlkit.comment("".join(letter if letter.isprintable() else "?" for letter in text))


def _rounded(value: Any, decimals: int) -> Any:
    if isinstance(value, tuple | list):
        return [_rounded(each, decimals) for each in value]
    return round(value, decimals) + 0.0 if isinstance(value, float) else value  # adding 0 clears a minus zero
