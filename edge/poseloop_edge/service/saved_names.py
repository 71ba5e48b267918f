"""Named poses and frames across restarts, and for a client that lists them."""

import logging
import math
import time
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from poseloop import PoseloopError
from poseloop.files import Section, load_toml
from poseloop_edge.motion.names import MOST_NAMES, NAME, NAME_WORDS, NAMES, NameKind, geometry_of, name_words
from poseloop_edge.service.control_link import ControlLink
from poseloop_edge.service.saved_file import Pose, SavedFile, Table
from poseloop_edge.shared_memory import Shared
from poseloop_edge.site import Site

log = logging.getLogger("poseloop")

_FILE = "names.toml"
_HEADER = (
    "Written by `poseloop run`, and set with `poseloop save`. A pose is the platform's, in the base frame."
)

_Name = Annotated[str, Meta(pattern=rf"\A{NAME.pattern}\Z")]
_Geometry = Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]

# Where each key of the file is among an entry's values.
_PARTS = {
    NameKind.POSE: {"pose": slice(0, 6)},
    NameKind.FRAMES: {"pivot": slice(0, 3), "work": slice(3, 9), "tool": slice(9, 15)},
}


class _NamedPose(Section, frozen=True):
    geometry: _Geometry
    pose: Pose


class _NamedFrames(Section, frozen=True):
    geometry: _Geometry
    pivot: tuple[float, float, float]
    work: Pose
    tool: Pose


class _NamesFile(Section, frozen=True):
    pose: dict[_Name, _NamedPose] = {}  # noqa: RUF012
    frames: dict[_Name, _NamedFrames] = {}  # noqa: RUF012

    def __post_init__(self) -> None:
        if len(self.pose) + len(self.frames) > MOST_NAMES:
            raise ValueError(f"it holds more than {MOST_NAMES} names")


def restore_names(site: Site, shared: Shared) -> None:
    """Leave the saved names where control takes them from. A file that cannot be read is set aside."""
    table, path = np.zeros((), NAMES), site.state_dir / _FILE
    try:
        saved = load_toml(path, _NamesFile) if path.exists() else _NamesFile()
    except (PoseloopError, OSError) as error:
        saved, aside = _NamesFile(), path.with_name(f"names-unread-{time.time_ns()}.toml")
        log.error("%s; no name is known, and the file is kept as %s", error, aside.name)
        with suppress(OSError):  # then it cannot be overwritten either
            path.rename(aside)
    found = [
        (kind, name, parts) for kind in NameKind for name, parts in getattr(saved, kind.name.lower()).items()
    ]
    for entry, (kind, name, parts) in zip(table["entries"], found, strict=False):
        entry["kind"], entry["name"], entry["geometry"] = kind, name, parts.geometry
        for key, place in _PARTS[kind].items():
            entry["values"][place] = getattr(parts, key)
    shared.names.push(table)


class SavedNames(SavedFile):
    def __init__(self, control: ControlLink) -> None:
        self._control, self._version = control, -1
        self._table: Table = {}
        super().__init__(
            control.site.state_dir / _FILE, _HEADER, self._in_use, "a restart will undo changes to the names"
        )

    def entry(self, number: int) -> dict[str, Any]:
        """The registers that show one entry, counted from 1."""
        table = self._in_use()
        found = [(kind, name, parts) for kind in NameKind for name, parts in table[kind.name.lower()].items()]
        shown: dict[str, Any] = {"names": len(found), "name_number": number, "name_kind": 0, "name_stale": 0}
        shown |= {"name": (0,) * NAME_WORDS, "named_pivot": (math.nan,) * 3}
        shown |= dict.fromkeys(("named_pose", "named_work", "named_tool"), (math.nan,) * 6)
        if 1 <= number <= len(found):
            kind, name, parts = found[number - 1]
            stale = parts["geometry"] != geometry_of(self._control.solver.rig)
            shown |= {"name_kind": kind, "name_stale": stale, "name": name_words(name)}
            shown |= {f"named_{key}": parts[key] for key in _PARTS[kind]}
        return shown

    def _in_use(self) -> Table:
        ring = self._control.shared.names
        if ring.written != self._version:
            self._version, self._table = ring.written, {kind.name.lower(): {} for kind in NameKind}
            entries = np.sort(ring.latest()["entries"], order="name")
            for kind, name, geometry, values in entries[entries["kind"] != 0].tolist():
                parts = {key: values[place].tolist() for key, place in _PARTS[kind].items()}
                self._table[NameKind(kind).name.lower()][name.decode()] = {
                    "geometry": geometry.decode(),
                    **parts,
                }
        return self._table
