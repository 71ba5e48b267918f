"""A bundle: everything that the runtime needs to solve one rig, in one checksummed file."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop.files import StrPath, convert, read_small, write_atomic
from poseloop.model import Contents
from poseloop.rig import Rig

FORMAT = 2
BLANK_CHECKSUM = "0" * 64
_DAMAGED = "cut short or damaged; copy or train it again"

Tables = Mapping[str, NDArray[Any]]


def checksum_of(data: bytes, written: str) -> str:
    """The SHA-256 of a file whose checksum field holds `written`, as if that were blank."""
    return hashlib.sha256(data.replace(written.encode(), BLANK_CHECKSUM.encode(), 1)).hexdigest()


def uniqueness(proved: bool) -> str:
    """What is known of a workspace's twins, in the words that every command and report uses."""
    return "proved" if proved else "searched, not proved"


@dataclass(frozen=True, eq=False, repr=False)
class Bundle(Contents):
    """A safetensors file whose metadata holds one JSON description: its bytes, and what they hold."""

    data: bytes
    source: str
    rig: Rig

    @staticmethod
    def names_a_rig(path: StrPath) -> bool:
        """Whether this is a rig file or a shipped rig's name, and so no bundle."""
        return os.fspath(path).endswith(".toml") or (str(path) in Rig.shipped() and not os.path.exists(path))

    @classmethod
    def load(cls, path: StrPath) -> "Bundle":
        if cls.names_a_rig(path):
            raise InputError(f"{path}: this is not a bundle; make one with: poseloop train RIG -o BUNDLE")
        return cls.from_bytes(read_small(path), path)

    @classmethod
    def from_bytes(cls, data: bytes, source: StrPath = "bundle") -> "Bundle":
        """`source` names the bundle in messages."""
        try:
            header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            description = json.loads(header["__metadata__"]["poseloop"])
            newer = description["format"] > FORMAT
            whole = checksum_of(data, description["checksum"]) == description["checksum"]
        except Exception:
            raise InputError(f"{source}: not a bundle, or one that is {_DAMAGED}") from None
        if newer:
            raise InputError(
                f"{source}: bundle format {description['format']} is newer than format {FORMAT}, which this release "
                "reads; "
                + ("upgrade poseloop" if whole else "its checksum is wrong too, so it may be damaged")
            )
        if not whole:
            raise InputError(f"{source}: the checksum is wrong: the bundle is {_DAMAGED}")
        try:
            tables, rig = safetensors.numpy.load(data), description["rig"]
            known = description["format"] in range(1, FORMAT + 1) and all(
                t.dtype.kind == "f" for t in tables.values()
            )
        except Exception:
            known = False
        if not known:
            raise InputError(
                f"{source}: the header is not a bundle's, though its checksum is right; train it again"
            )
        return cls(description, tables, data, str(source), convert(rig, Rig, source))

    @classmethod
    def pack(cls, description: Mapping[str, Any], tables: Tables) -> "Bundle":
        """Build the file. The same arguments give the same bytes."""
        # The checksum comes first, so that no rig name can be taken for it.
        head = {"checksum": BLANK_CHECKSUM, "format": convert(description["rig"], Rig, "bundle").file_format}
        text = json.dumps(head | {key: description[key] for key in sorted(description) if key not in head})
        arrays = {name: np.ascontiguousarray(table) for name, table in tables.items()}
        data = safetensors.numpy.save(arrays, metadata={"poseloop": text})
        return cls.from_bytes(
            data.replace(BLANK_CHECKSUM.encode(), checksum_of(data, BLANK_CHECKSUM).encode(), 1)
        )

    def changed(self, tables: Tables | None = None, **description: Any) -> "Bundle":
        """Another bundle, with these tables and keys in place of its own or beside them."""
        return self.pack({**self.description, **description}, {**self.tables, **(tables or {})})

    def test_vectors(self) -> tuple[Floats, Floats]:
        """Actuator values (n, m), and the poses (n, 6) that they were computed from."""
        count = max(np.size(self.tables.get("test_poses", ())) // 6, 1)  # with none, no self-test could fail
        return self.table("test_values", count, len(self.rig.actuators)), self.table("test_poses", count, 6)

    @property
    def checksum(self) -> str:
        """SHA-256, in hex."""
        return str(self.description["checksum"])

    @property
    def id(self) -> int:
        """The checksum's first eight hex digits, by which registers and recordings name the bundle."""
        return int(self.checksum[:8], 16)

    @property
    def proved(self) -> bool:
        """Whether it is proved that no two poses in the workspace share actuator values, and not only searched."""
        return self.description.get("uniqueness") == "proved"

    def save(self, path: StrPath) -> None:
        write_atomic(path, self.data)

    def __repr__(self) -> str:
        return f"Bundle({self.rig.name!r}, {len(self.data)} bytes, checksum {self.checksum[:8]})"
