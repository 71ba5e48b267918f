"""Named values laid out in Modbus registers."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any

# The IEC 61131-3 name of each type, with its struct code and its size in registers.
TYPES = {"UINT": ("H", 1), "UDINT": ("I", 2), "REAL": ("f", 2), "LREAL": ("d", 4)}


class Field:
    """One value, or one for each of `parts`. `address` is set by the block that holds it."""

    def __init__(self, name: str, kind: str, meaning: str, parts: Sequence[str] = ()) -> None:
        self.name, self.kind, self.meaning, self.parts = name, kind, meaning, parts
        self.count = len(parts) or 1
        self.size = self.count * TYPES[kind][1]
        self.address = 0


class Block:
    """Fields that follow each other from the address `start`."""

    def __init__(self, start: int, *fields: Field) -> None:
        self.start = self.end = start
        self.fields = fields
        for field in fields:
            field.address = self.end
            self.end += field.size
        self.size = self.end - start
        codes = "".join(f"{field.count}{TYPES[field.kind][0]}" for field in fields)
        # Little-endian values, cut into little-endian words, are exactly "low word first".
        self._forms = [
            (struct.Struct(order + codes), struct.Struct(f"{order}{self.size}H")) for order in "><"
        ]

    def pack(self, values: Mapping[str, Any], low_first: bool) -> tuple[int, ...]:
        """The registers that hold `values`, which has an entry for each field."""
        numbers, words = self._forms[low_first]
        flat: list[float] = []
        for field in self.fields:
            flat.extend(values[field.name] if field.parts else (values[field.name],))
        return words.unpack(numbers.pack(*flat))

    def unpack(self, registers: Sequence[int], low_first: bool) -> dict[str, Any]:
        """The value of each field, from exactly the block's registers."""
        numbers, words = self._forms[low_first]
        flat, values, at = numbers.unpack(words.pack(*registers)), {}, 0
        for field in self.fields:
            values[field.name] = flat[at : at + field.count] if field.parts else flat[at]
            at += field.count
        return values

    def zeros(self) -> dict[str, Any]:
        return self.unpack([0] * self.size, low_first=False)
