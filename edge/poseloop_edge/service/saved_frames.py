"""The pivot and the frames across restarts. In shared memory, one that is not known is NaN."""

import logging
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from poseloop import PoseloopError, Rig
from poseloop.files import Section, load_toml
from poseloop_edge.motion.codes import FRAMES
from poseloop_edge.motion.names import geometry_of
from poseloop_edge.service.control_link import ControlLink
from poseloop_edge.service.jobs import Job
from poseloop_edge.service.saved_file import Pose, SavedFile, Table
from poseloop_edge.shared_memory import DETAILS, Shared
from poseloop_edge.site import Site

log = logging.getLogger("poseloop")

_FILE = "frames.toml"
_HEADER = "Written by `poseloop run`, and set with `poseloop frame`. One that is left out is not known."
_REMEDY = "no move runs until `poseloop frame` has set each one that it shows as nan"


class _FramesFile(Section, frozen=True):
    rig: str
    pivot: tuple[float, float, float] | None = None
    work: Pose | None = None
    tool: Pose | None = None


def restore_frames(site: Site, rig: Rig, shared: Shared) -> None:
    """Leave the saved frames where control takes them from when it starts."""
    details = np.zeros((), DETAILS)
    try:
        for path in _candidates(site):
            saved = load_toml(path, _FramesFile)
            if path == site.state_dir / _FILE:
                doubt = "" if saved.rig == _identity(rig) else "was set for another geometry"
            elif saved.rig.rpartition(" ")[0] == rig.name:
                doubt = "may have been set for this site under another name"
            else:
                continue
            _take(saved, path, doubt, details)
            break
    except (PoseloopError, OSError) as error:
        log.error("%s; %s", error, _REMEDY)
        details[list(FRAMES)] = math.nan
    shared.details.push(details)


def _candidates(site: Site) -> list[Path]:
    """The site's own file. Failing that, those of site files that are gone, and may have become this one."""
    if (own := site.state_dir / _FILE).is_symlink() or own.exists():
        return [own]
    others = sorted(site.folder.glob(f"*.state/{own.name}"))
    return [path for path in others if not path.parent.with_suffix(".toml").exists()]


def _take(saved: _FramesFile, path: Path, doubt: str, details: NDArray[np.void]) -> None:
    for name in FRAMES:
        values = getattr(saved, name)
        if doubt and values and any(values):
            log.error("%s: %s %s %s; %s", path, name, " ".join(map(repr, values)), doubt, _REMEDY)
            values = None
        details[name] = values or math.nan


class SavedFrames(SavedFile):
    """While the frames in use cannot be saved, control refuses moves: a restart would change their meaning."""

    def __init__(self, control: ControlLink) -> None:
        self._control = control
        self._rig, self._rig_identity = control.solver.rig, _identity(control.solver.rig)
        at_stake = "no move runs until the frames are saved"
        super().__init__(control.site.state_dir / _FILE, _HEADER, self._in_use, at_stake)

    def save(self) -> Job[None]:
        yield from super().save()
        self._control.shared.frames_unsaved.set(self.outcome() is False)

    def _in_use(self) -> Table:
        if (rig := self._control.solver.rig) is not self._rig:
            self._rig, self._rig_identity = rig, _identity(rig)
        details = self._control.shared.details.latest()
        known = {name: values for name in FRAMES if not math.isnan((values := details[name].tolist())[0])}
        # Frames of all zeros suit any rig, so a deploy has nothing to save for them.
        return {"rig": self._rig_identity if any(map(any, known.values())) else "any"} | known


def _identity(rig: Rig) -> str:
    return f"{rig.name} {geometry_of(rig)}"
