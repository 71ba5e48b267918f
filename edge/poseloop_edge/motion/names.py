"""Named poses and frames: the table that control keeps, and the service saves."""

import hashlib
import re
import struct
from collections.abc import Sequence
from enum import IntEnum

import msgspec
import numpy as np
from numpy.typing import NDArray

from poseloop import Rig
from poseloop.errors import InputError
from poseloop_edge.motion.codes import Cause
from poseloop_edge.motion.messages import Refusal, Vector

MOST_NAMES = 200
NAME_WORDS = 10
NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,19}")


class NameKind(IntEnum):
    """Each kind has names of its own."""

    POSE = 1  # the platform in the base frame, so that no change of frame moves it
    FRAMES = 2  # the pivot, the work frame and the tool frame


# A kind of 0 is a free place.
ENTRY = np.dtype([("kind", "u4"), ("name", "S20"), ("geometry", "S16"), ("values", "f8", 15)])
NAMES = np.dtype([("entries", ENTRY, MOST_NAMES)])


def geometry_of(rig: Rig) -> str:
    """Differs between any two rigs."""
    return hashlib.sha256(msgspec.json.encode(rig.as_table(), order="sorted")).hexdigest()[:16]


def name_words(name: str) -> tuple[int, ...]:
    """A name as registers."""
    if not (isinstance(name, str) and NAME.fullmatch(name)):
        raise InputError(
            f"the name is {name!r}; use up to 20 of A-Z, a-z, 0-9, '_', '.' and '-', with neither of the last "
            "two first"
        )
    return struct.unpack(f">{NAME_WORDS}H", name.encode().ljust(2 * NAME_WORDS, b"\0"))


def name_in(words: Sequence[int]) -> str:
    """The name in these registers. A PLC's string may have anything after its first zero."""
    return struct.pack(f">{NAME_WORDS}H", *words).partition(b"\0")[0].decode("latin-1").rstrip(" ")


class Names:
    """An entry is refused on any geometry but its own, and kept. Every method raises Refusal."""

    def __init__(self) -> None:
        self.table: NDArray[np.void] = np.zeros((), NAMES)  # a new array whenever it changes
        self._geometry = b""

    def fit(self, rig: Rig) -> None:
        self._geometry = geometry_of(rig).encode()

    def values(self, kind: NameKind, name: str) -> list[float]:
        entry = self.table["entries"][self._place(kind, name)]
        if entry["geometry"] != self._geometry:
            raise Refusal(Cause.NAME_STALE)
        return list(entry["values"].tolist())

    def save(self, kind: NameKind, name: str, values: Vector) -> None:
        places = self._places(kind, name) or np.flatnonzero(self.table["entries"]["kind"] == 0).tolist()
        if not places:
            raise Refusal(Cause.NAMES_FULL, 0, MOST_NAMES)
        self._put(places[0], (kind, name, self._geometry, [*values, *[0.0] * 9][:15]))

    def forget(self, kind: NameKind, name: str) -> None:
        self._put(self._place(kind, name), np.zeros((), ENTRY))

    def _put(self, place: int, entry: object) -> None:
        self.table = np.frombuffer(bytearray(self.table.tobytes()), NAMES).reshape(())
        self.table["entries"][place] = entry

    def _place(self, kind: NameKind, name: str) -> int:
        if not (places := self._places(kind, name)):
            raise Refusal(Cause.NAME_UNKNOWN)
        return places[0]

    def _places(self, kind: NameKind, name: str) -> list[int]:
        if not NAME.fullmatch(name):
            raise Refusal(Cause.BAD_NAME)
        entries = self.table["entries"]
        return list(
            np.flatnonzero((entries["kind"] == int(kind)) & (entries["name"] == name.encode())).tolist()
        )
