"""What a scan has found so far."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop.files import StrPath

POINT = np.dtype([("time", "f8"), ("pose", "f8", 6), ("signal", "f8"), ("stage", "U5")])


class Scan:
    """Each point is also written to `file` as it is taken, so an interruption loses none."""

    def __init__(self, axis_names: list[str], file: BinaryIO | None) -> None:
        self.started = time.time()
        self.peak: Floats | None = None  # the work pose that a climb ended at
        self._rows: list[tuple[float, list[float], float, str]] = []
        self._names, self._file = ["time", *axis_names, "signal", "unix_time", "stage"], file

    @property
    def points(self) -> NDArray[np.void]:
        """Seconds since `started`, the measured work pose, the signal, and "scan", "climb" or "peak"."""
        return np.array(self._rows, POINT)

    def add(self, seconds: float, pose: ArrayLike, signal: float, stage: str) -> None:
        numbers = np.asarray(pose, np.float64).tolist()
        self._rows.append((seconds, numbers, signal, stage))
        if self._file:
            from poseloop.tables import write_header, write_rows  # it would slow every command's start

            if len(self._rows) == 1:
                write_header(self._file, self._names)
            row = [round(seconds, 6), *numbers, signal, round(self.started + seconds, 4)]
            write_rows(self._file, np.array([row]), [stage])
            self._file.flush()


@contextmanager
def table_file(output: StrPath | BinaryIO | None) -> Iterator[BinaryIO | None]:
    """A path is opened as a new file, which is removed again if no point was taken."""
    if not isinstance(output, str | os.PathLike):
        yield output
        return
    path = Path(output)
    try:
        file = path.open("xb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give a new file, since a scan replaces none") from None
    try:
        with file:
            yield file
    finally:
        if path.is_file() and not path.stat().st_size:
            path.unlink()
