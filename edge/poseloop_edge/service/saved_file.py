"""Keeps a small file of the state folder in step with a value in memory."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from poseloop import PoseloopError
from poseloop.files import write_atomic
from poseloop_edge.service.jobs import Job

log = logging.getLogger("poseloop")

Table = dict[str, Any]
Pose = tuple[float, float, float, float, float, float]

_POLL_S = 0.05


class SavedFile:
    """`live` gives what the file should hold, which at first it does. `at_stake` is logged if it cannot."""

    def __init__(self, path: Path, header: str, live: Callable[[], Table], at_stake: str) -> None:
        self._path, self._header, self._live, self._at_stake = path, header, live, at_stake
        self._saved = live()
        self._failed: Table | None = None

    def outcome(self) -> bool | None:
        """Whether the value in use is on disk. None while that is still to be tried."""
        live = self._live()
        return True if live == self._saved else False if live == self._failed else None

    def save(self) -> Job[None]:
        if (live := self._live()) == self._saved:
            return
        try:
            yield lambda: self._write(live)
            self._saved, self._failed = live, None
        except (PoseloopError, OSError) as error:
            if live != self._failed:
                log.error("%s; %s", error, self._at_stake)
            self._failed = live

    def keep(self) -> Job[None]:
        while True:
            yield from self.save()
            yield _POLL_S

    def _write(self, table: Table) -> None:
        import tomlkit  # slow to import, and the first pose need not wait for it

        self._path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(self._path, f"# {self._header}\n{tomlkit.dumps({'format': 1} | table)}".encode())
