"""`poseloop stream`."""

import sys
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from poseloop import PoseloopError
from poseloop.arrays import Floats
from poseloop.commands.table_options import TableFlags, TablePath
from poseloop.errors import InputError
from poseloop.parts import AXES
from poseloop.tables import TIME, UNSTATED, TableOptions, TableReader, axis_columns
from poseloop_edge.client import Client, Run, TrajectoryError, playing
from poseloop_edge.commands.control import print_pose
from poseloop_edge.commands.options import SiteFile
from poseloop_edge.commands.run_plot import RunPlot
from poseloop_edge.plc.register_map import ROTATIONS

_ROW = np.dtype([("line", "i8"), ("cells", "f8", 7)])
_BLOCK_ROWS = 4096


def stream(
    table: TablePath,
    /,
    *,
    site: SiteFile,
    rate: float = 0.0,
    dry_run: bool = False,
    speed: float = 1.0,
    scale: float = 1.0,
    bandwidth: float | None = None,
    plot: Path | None = None,
    options: TableFlags = UNSTATED,
) -> None:
    """Check a table of poses, play it, say how it was followed, and print the pose reached. Ctrl-C stops.

    Parameters
    ----------
    table
        CSV, text or xlsx with the columns time,x,y,z,roll,pitch,yaw, or - for standard input.
    rate
        Rows a second, for a table with no time column.
    dry_run
        Only check it. The drives need not be enabled.
    speed
        Play it at this fraction of its own pace, up to 1.
    scale
        Shrink it toward home by this factor, up to 1.
    bandwidth
        Smooth away what is faster than this, in Hz. The default is 5, or more if the table needs it.
    plot
        Draw the requested pose and the error in this file: .png, .svg or .pdf.
    """
    with Client.open(site) as client, tempfile.TemporaryFile() as file:
        rows = _Spool(file)
        rows.load(table, client, rate, options)
        drawing = RunPlot(plot, rows.last_time, client.site.length_unit) if plot and not dry_run else None
        settings = playing.Settings(speed, scale, bandwidth, watch=drawing.add if drawing else None)
        try:
            with client.stopping_if_interrupted():
                run = playing.play(client, rows.blocks, settings, dry_run)
        except TrajectoryError as error:
            place = f"{rows.source}: line {rows.line_of(error.index)}"
            raise PoseloopError(error.describe(place, "--{} {:g}")) from None
        finally:
            if drawing:
                drawing.save()
        unit = client.site.length_unit
        print(
            f"{rows.source}: {rows.count} rows over {rows.last_time / speed:g} s keep every limit; smoothing at "
            f"{run.bandwidth:g} Hz moves the path by up to {run.smoothed[0]:.2g} {unit}, {run.smoothed[1]:.2g} deg",
            file=sys.stderr,
        )
        if not dry_run:
            print(*_report(run, unit), sep="\n", file=sys.stderr)
            print_pose(client)


def _report(run: Run, length_unit: str) -> Iterator[str]:
    left_out = f"; {run.bad_poses} cycles had no good pose" if run.bad_poses else ""
    yield f"played in {run.seconds:.2f} s, with the drives led by up to {run.lead_ms:.1f} ms{left_out}"
    yield f"{'axis':<12}{'rms error':>10}{'peak error':>12}{'gain':>9}{'lag ms':>9}"
    for i, axis in enumerate(AXES):
        name = f"{axis} ({length_unit if i < 3 else 'deg'})"
        fit = f"{'-':>9}{'-':>9}" if np.isnan(run.gain[i]) else f"{run.gain[i]:9.4f}{run.lag_ms[i]:9.2f}"
        yield f"{name:<12}{run.rms_error[i]:10.2g}{run.peak_error[i]:12.2g}{fit}"


class _Spool:
    """A table's rows in a file, since they may be many, are read more than once, and may come from a pipe."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.source = file, ""
        self.count, self.last_time = 0, -1.0  # times count from the first row

    def load(self, table: str, client: Client, rate: float, options: TableOptions) -> None:
        here = np.nan_to_num(client.read_details().work_pose)
        bounds = cache(lambda: here[:, None] + client.travel() * [-1, 1])
        order = ROTATIONS[client.read().rotation - 1]
        columns = axis_columns(client.site.length_unit, order, here.tolist(), bounds)
        with TableReader(table, [*columns, TIME], options=options) as reader:
            self.source, origin = str(reader.source), 0.0
            for remark in reader.remarks:
                print(remark, file=sys.stderr)
            if reader.has("time") == bool(rate) or not 0 <= rate < np.inf:
                raise InputError(f"{self.source}: give either a time column or a positive --rate")
            for block in reader:
                if reader.first_problem:
                    raise InputError(f"{reader.first_problem}; nothing was moved")
                rows = np.empty(len(block.lines), _ROW)
                times = (self.count + np.arange(len(rows))) / rate if rate else block.values[:, 6]
                origin = origin if self.count else times[0]
                rows["line"] = block.lines
                rows["cells"] = np.column_stack([times - origin, block.values[:, :6]])
                self._append(rows)
        if not self.count:
            raise InputError(f"{self.source}: the table has no rows")

    def blocks(self) -> Iterator[Floats]:
        for at in range(0, self.count, _BLOCK_ROWS):
            yield self._read(at, _BLOCK_ROWS)["cells"]

    def line_of(self, index: int) -> int:
        return int(self._read(min(index, self.count - 1), 1)["line"][0])

    def _append(self, rows: NDArray[np.void]) -> None:
        cells = rows["cells"]
        bad = ~np.isfinite(cells).all(axis=1) | (np.diff(cells[:, 0], prepend=self.last_time) <= 0)
        for line in rows["line"][bad][:1]:
            raise InputError(f"{self.source}: line {line}: values must be finite, and time must increase")
        self._file.write(rows.tobytes())
        self.count, self.last_time = self.count + len(rows), float(cells[-1, 0])

    def _read(self, index: int, count: int) -> NDArray[np.void]:
        self._file.seek(index * _ROW.itemsize)
        return np.frombuffer(self._file.read(count * _ROW.itemsize), _ROW)
