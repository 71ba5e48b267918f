"""`poseloop calibrate`."""

import sys
from pathlib import Path
from typing import Annotated

import numpy as np
from cyclopts import Parameter
from threadpoolctl import threadpool_limits

from poseloop import Rig
from poseloop.arrays import Floats
from poseloop.commands.table_options import TableFlags
from poseloop.errors import InputError, PoseloopError
from poseloop.files import read_small, require_writable, write_atomic
from poseloop.parts import AXES
from poseloop.tables import UNSTATED, actuator_columns, write_header, write_rows
from poseloop_trainer.calibration import propose as proposing
from poseloop_trainer.calibration import result as fitting
from poseloop_trainer.calibration import summary
from poseloop_trainer.calibration.measurements import Measurements, read_measurements
from poseloop_trainer.refusal_report import reporting_refusal
from poseloop_trainer.rig_text import updated_text


def calibrate(
    rig: str,
    table: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    points: str | None = None,
    reflectors: str | None = None,
    frames: fitting.FrameChoice | None = None,
    report: Path | None = None,
    propose: int | None = None,
    options: TableFlags = UNSTATED,
) -> None:
    """Fit a rig's joints, and its actuators' offsets and scales, to measurements.

    Parameters
    ----------
    rig
        The nominal rig: a file, or the name of a shipped rig.
    table
        The measurements: q1..qm, with either x,y,z,roll,pitch,yaw or reflector points x1,y1,z1,x2,...
    output
        The rig file to write. Without it, the fit is only reported.
    points
        A laser tracker's export (group, point, X, Y, Z), with one group for each row of the table.
    reflectors
        The reflectors' X, Y, Z in the platform's frame, if they are known.
    frames
        Where the measurements have another origin or other axes: whether the written rig keeps its own, or
        takes the measured ones.
    report
        Write an HTML report to this file, whatever the outcome.
    propose
        Print this many poses to visit in order from home; with a table, those that add the most to it.
    """
    if (table is None and propose is None) or (propose is not None and (output or report)):
        raise InputError("give either a table of measurements, or --propose N without -o and --report")
    if propose is not None and not fitting.MIN_POSES <= propose <= proposing.MAX_PROPOSALS:
        raise InputError(f"--propose is {propose}; it takes {fitting.MIN_POSES} to {proposing.MAX_PROPOSALS}")

    # The matrices are too small to share out among threads.
    with (
        reporting_refusal(report, "Calibration", rig, table, points, reflectors, output),
        threadpool_limits(1),
    ):
        nominal = Rig.load(rig)
        if table is None:
            return _print_proposal(nominal, propose or 0, None)
        if output:
            _require_rig_or_nothing(output, table, points, reflectors)
        measured = read_measurements(nominal, table, points, reflectors, options)
        if propose:
            return _print_proposal(nominal, propose, measured.model.q)
        try:
            result = fitting.calibrate(measured.model, frames)
        except InputError as error:
            raise InputError(f"{measured.source}: {error}") from None
        for label, text in summary.facts(measured, result).items():
            print(f"{label}: " + text.replace("\n", "; "), file=sys.stderr)
        if not result.refusal:
            print("Verdict: {}. {}".format(*summary.verdict(result)), file=sys.stderr)
            if output:
                _write_rig(output, rig, measured, result)
    if report:
        summary.write_report(report, measured, result)
    if result.refusal:
        raise PoseloopError(f"{measured.source}: no rig is written: {result.refusal}")


def _require_rig_or_nothing(output: Path, *inputs: str | None) -> None:
    require_writable(output, *inputs)
    if output.is_file() and output.stat().st_size:
        try:
            Rig.load(output)
        except InputError:
            raise InputError(f"{output} exists, and is not a rig file; choose another name") from None


def _write_rig(output: Path, source: str, measured: Measurements, result: fitting.Calibration) -> None:
    remark = (
        f"Calibrated on {Path(measured.source).name}: {summary.verdict(result)[0]}, "
        f"with errors over the workspace of {summary.expected(result)}."
    )
    text = read_small(Rig.locate(source)).decode("utf-8-sig")
    write_atomic(output, updated_text(text, measured.model.rig, result.rig, remark).encode())
    print(f"Wrote {output}. Train it, and deploy the bundle while the rig is disabled.", file=sys.stderr)


def _print_proposal(rig: Rig, count: int, measured: Floats | None) -> None:
    poses, q = proposing.propose(rig, count, measured)
    write_header(sys.stdout.buffer, [*AXES, *(column.name for column in actuator_columns(rig))])
    write_rows(sys.stdout.buffer, np.hstack([poses, q]))
