"""`poseloop inverse`."""

import math

import numpy as np
from numpy.typing import NDArray

from poseloop.arrays import Floats, within
from poseloop.commands._results import print_results
from poseloop.commands.table_options import TableFlags, TablePath
from poseloop.errors import InputError
from poseloop.rig import Rig
from poseloop.status import Status
from poseloop.tables import UNSTATED, TableReader, actuator_columns, pose_columns


def inverse(
    rig: str, table: TablePath, /, *, lift: float | None = None, options: TableFlags = UNSTATED
) -> None:
    """Turn a table of poses into actuator values, as CSV with a status for each row.

    Parameters
    ----------
    rig
        A rig file, or the name of a shipped rig.
    table
        CSV, text or xlsx with the columns x,y,z,roll,pitch,yaw, or - for standard input.
    lift
        A hybrid's lift for every row. Without it or a `lift` column, the lift is at its home.
    """
    machine = Rig.load(rig)
    if lift is not None and not (machine.mechanism.extra_axes and math.isfinite(lift)):
        raise InputError(f"--lift takes a finite value, for a hybrid; {rig} is a {machine.kind}")

    with TableReader(table, pose_columns(machine), bare=True, options=options) as reader:
        has_lift = reader.has("lift")
        if has_lift and lift is not None:
            raise InputError(f"{reader.source} has a lift column; leave out either that or --lift")

        def convert(rows: Floats) -> tuple[Floats, NDArray[np.integer]]:
            poses, lifts = rows[:, :6], rows[:, 6] if has_lift else lift
            q = machine.inverse(poses, lifts)
            unread = np.isnan(rows[:, : 6 + has_lift]).any(axis=1)
            q[unread] = np.nan
            faults = {
                Status.BAD_INPUT: unread,
                Status.OUT_OF_STROKE: ~within(q, machine.strokes),
                Status.OUT_OF_TRAVEL: ~within(poses, machine.bounds),
            }
            return q, np.select(list(faults.values()), list(faults), Status.OK)

        print_results(reader, [column.name for column in actuator_columns(machine)], convert)
