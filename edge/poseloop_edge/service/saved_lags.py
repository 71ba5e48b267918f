"""The drives' measured lags across restarts. They are only where the measuring starts, so losing them is harmless."""

import logging
from typing import Annotated

import numpy as np
from msgspec import Meta

from poseloop import PoseloopError
from poseloop.files import Section, load_toml
from poseloop_edge.service.saved_file import SavedFile, Table
from poseloop_edge.shared_memory import Shared
from poseloop_edge.site import Site
from poseloop_edge.trajectory.table_buffer import LAGS

log = logging.getLogger("poseloop")

_FILE = "lags.toml"
_HEADER = "Written by `poseloop run`: how each drive trails its set-points, in periods. It may be deleted."

# A smaller change is not worth a write to a flash disk.
_NOTABLE_MS = 0.2

_Term = Annotated[float, Meta(ge=-1e6, le=1e6)]


class _LagsFile(Section, frozen=True):
    period_ms: float
    fits: list[tuple[_Term, _Term]]


def restore_lags(site: Site, shared: Shared) -> None:
    """Leave the saved lags where control takes them from, if they suit this site."""
    try:
        saved = load_toml(path, _LagsFile) if (path := site.state_dir / _FILE).exists() else None
    except (PoseloopError, OSError) as error:
        log.warning("%s; the drives' lag will be measured anew", error)
        return
    if saved and (saved.period_ms, len(saved.fits)) == (site.period_ms, len(site.drives)):
        lags = np.zeros((), LAGS)
        lags["fits"][: len(saved.fits)] = saved.fits
        shared.table.lags.push(lags)


class SavedLags(SavedFile):
    def __init__(self, site: Site, shared: Shared) -> None:
        self._site, self._lags = site, shared.table.lags
        self._fits = self._lags.latest()["fits"]
        super().__init__(
            site.state_dir / _FILE, _HEADER, self._in_use, "a restart will measure the drives' lag anew"
        )

    def _in_use(self) -> Table:
        site, fits = self._site, self._lags.latest()["fits"]
        if np.abs(fits - self._fits)[:, 0].max() * site.period_ms > _NOTABLE_MS:
            self._fits = fits
        return {"period_ms": site.period_ms, "fits": self._fits[: len(site.drives)].round(4).tolist()}
