"""The rows of a timed trajectory, on their way from the service to control."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from poseloop.arrays import Floats
from poseloop_edge.motion.codes import Cause
from poseloop_edge.motion.messages import Refusal
from poseloop_edge.ring import Ring, Word

CAPACITY = 16384

_ROW = np.dtype([("cells", "f8", 7)])  # a time, then a work pose


class TableFindings(NamedTuple):
    """What the last check or run of a table found. plc/register_map.py says what the fields mean."""

    refused_row: int = 0
    passing_scale: float = math.nan
    passing_speed: float = math.nan
    smoothed_length: float = 0.0
    smoothed_angle: float = 0.0
    lead_ms: float = math.nan


_FINDINGS = np.dtype([(name, "i8" if name == "refused_row" else "f8") for name in TableFindings._fields])

LAGS = np.dtype([("fits", "f8", (8, 2))])  # see DriveLag.fits


class TableBuffer:
    """Holds one table, or the part of it that is still needed. Rows are numbered on from table to table."""

    def __init__(self) -> None:
        # The service writes these.
        self.rows = Ring(_ROW, CAPACITY)
        self.first = Word()  # the table's first row, by which it is known
        self.end = Word()  # one past its last row, once that has come
        self.arrived_ns = Word()  # when its first row came

        # Control writes these.
        self.released = Word()  # no earlier row is needed any more
        self._findings = Ring(_FINDINGS, 2)
        self.lags = Ring(LAGS, 2)  # the first is there before the fork, if any were saved

    @property
    def received(self) -> int:
        return self.rows.written - self.first.get()

    @property
    def room(self) -> int:
        if self.end.get() > self.first.get():
            return 0
        return max(CAPACITY - self.rows.written + max(self.released.get(), self.first.get()), 0)

    def clear(self) -> None:
        """Begin a new table. A run of the old one brakes."""
        self.first.set(self.rows.written)

    def add(self, index: int, rows: Floats, last: bool, arrived_ns: int) -> None:
        """Take the rows from the table's row `index` on. Ignores those that it has, and all if some do not fit."""
        known = self.received - index
        if not 0 <= known <= len(rows) or len(rows) - known > self.room:
            return
        if not self.received:
            self.arrived_ns.set(arrived_ns)
        for row in rows[known:].view(_ROW):
            self.rows.push(row)
        if last:
            self.end.set(self.rows.written)

    def poses(self) -> Iterator[list[float] | None]:
        """For control: each row's pose in turn, or None while it has yet to come. Raises Refusal."""
        first = index = self.first.get()
        self.released.set(first)
        if not 0 < self.rows.written - first <= CAPACITY:
            raise Refusal(Cause.NO_TABLE)
        while index == first or index != self.end.get():
            rows = self.rows.read(index, index + 1)["cells"].tolist()
            if self.first.get() != first or self.rows.written - index > CAPACITY:
                raise Refusal(Cause.SUPERSEDED)
            if rows and not sum(map(abs, rows[0][1:])) < 1e100:  # NaN too
                raise Refusal(Cause.BAD_ROW)
            index += len(rows)
            self.released.set(index)
            yield rows[0][1:] if rows else None

    def report(self, findings: TableFindings) -> None:
        self._findings.push(np.array(tuple(findings), _FINDINGS))

    @property
    def findings(self) -> TableFindings:
        return TableFindings(*self._findings.latest().item())
