"""`poseloop status`."""

import csv
import math
import sys
from collections.abc import Iterable

from poseloop import PoseloopError
from poseloop.arrays import Floats
from poseloop.bundle import uniqueness
from poseloop.parts import AXES
from poseloop_edge.client import Client, Reading
from poseloop_edge.commands.options import SiteFile
from poseloop_edge.plc.register_map import BUNDLE, ROTATIONS, UNITS

_MORE = ("cycle", "age_ms", "residual", "missed_periods", "missed_reads", "cycle_us", "cycle_max_us")


def status(*, site: SiteFile, board: bool = False) -> None:
    """Show the state and the pose; a pipe gets CSV, in the base frame. Fails unless the pose is good.

    Parameters
    ----------
    board
        Read only the pose registers, which are all that a MicroPython board serves.
    """
    with Client.open(site) as client:
        reading = client.read_pose() if board else client.read()
        if not board:
            reading.proved = client.read_blocks(BUNDLE).proved
            reading.motion = client.read_motion()
    if sys.stdout.isatty():
        print("\n".join(_for_a_person(reading, board)))
    else:
        _print_csv(reading, board)
    if not reading.ok:
        where = f" (actuator {reading.culprit})" if getattr(reading, "culprit", 0) else ""
        raise PoseloopError(f"the pose is {reading.status.name}{where}: {reading.status.meaning}")


def _print_csv(reading: Reading, board: bool) -> None:
    row = dict(zip(AXES, reading.pose.tolist(), strict=True)) | {"status": reading.status.name}
    row |= {f"q{number}": value for number, value in enumerate(reading.actuators.tolist(), 1)}
    if not board:
        row |= {"state": reading.state.name, "fault": reading.fault.name}
    row |= {name: f"{getattr(reading, name):.10g}" for name in _MORE if hasattr(reading, name)}
    csv.writer(sys.stdout, lineterminator="\n").writerows([row, row.values()])

    print(_conventions(reading), file=sys.stderr)
    if not board:
        print(reading.describe_state(), file=sys.stderr)


def _for_a_person(reading: Reading, board: bool) -> list[str]:
    lines = [] if board else [f"State  {line}" for line in reading.describe_state().splitlines()]
    lines += [f"Pose   {reading.status.name}: {reading.status.meaning}", ""]
    # A tenth of a micrometre or finer, and as many places for degrees.
    decimals = {"mm": 4, "m": 7, "in": 6}[UNITS[reading.length_unit - 1]]
    lines += [_headings(AXES), _numbers("Base frame", reading.pose, decimals)]
    if not board:
        lines += [_numbers("Work frame", reading.work_pose, decimals)]
        lines += [_numbers("Commanded", reading.motion.commanded_pose, decimals)]
        lines += [_numbers("Velocity", reading.motion.velocity, decimals)]
    lines += ["", _headings(f"q{number + 1}" for number in range(len(reading.actuators)))]
    lines += [_numbers("Actuators", reading.actuators, decimals)]
    lines += [] if board else [_numbers("Velocity", reading.motion.actuator_velocity, decimals)]
    lines += ["", f"cycle {reading.cycle:,}, read {reading.age_ms:.1f} ms ago"]
    if not board:
        lines[-1] += f"; took {reading.cycle_us:,.0f} us, at most {reading.cycle_max_us:,.0f}"
        lines += [f"missed {reading.missed_periods:,} periods and {reading.missed_reads:,} reads"]
    return [*lines, _conventions(reading)]


def _headings(names: Iterable[str]) -> str:
    return " " * 10 + "".join(f"{name:>11}" for name in names)


def _numbers(label: str, values: Floats, decimals: int) -> str:
    cells = ("-" if math.isnan(value) else f"{value:z.{decimals}f}" for value in values)
    return f"{label:<10}" + "".join(f" {cell:>10}" for cell in cells)


def _conventions(reading: Reading) -> str:
    known = f"\nUniqueness: {uniqueness(reading.proved)}" if hasattr(reading, "proved") else ""
    return (
        f"bundle {reading.bundle_id:08x}; lengths in {UNITS[reading.length_unit - 1]}, "
        f"angles in degrees, rotation {ROTATIONS[reading.rotation - 1]}{known}"
    )
