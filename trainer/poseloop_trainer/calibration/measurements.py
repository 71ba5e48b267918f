"""Reads a calibration's measurements: actuator values with poses, or with reflector points."""

import re
from dataclasses import dataclass

import numpy as np

from poseloop import Rig
from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop.tables import UNSTATED, Column, TableOptions, TableReader, actuator_columns, pose_columns
from poseloop_trainer.calibration.model import MeasuredRig
from poseloop_trainer.calibration.reflectors import model_of_points, spans_a_plane
from poseloop_trainer.importing.points import read_points

MAX_ROWS = 5000
MAX_REFLECTORS = 12


@dataclass(frozen=True)
class Measurements:
    source: str
    model: MeasuredRig
    lines: list[int]  # in the file, of each of the model's rows
    unread: list[int]  # the lines that lack a value
    first_problem: str | None
    remarks: list[str]


def read_measurements(
    rig: Rig, table: str, export: str | None, reflectors: str | None, options: TableOptions = UNSTATED
) -> Measurements:
    """`export` is a tracker's point list, one group for each row; `reflectors` lists them on the platform."""
    actuators = actuator_columns(rig)
    # Points come first: poses beside them are most likely the commanded ones.
    layouts = [[*actuators, *_reflector_columns(rig)], [*actuators, *pose_columns(rig)[:6]]]
    # What the options say of x, y and z is meant for the list of points, if there is one.
    options, of_points = options.parted(*"xyz") if export or reflectors else (options, UNSTATED)
    with TableReader(table, *([actuators] if export else layouts), options=options) as reader:
        values, lines = reader.read(MAX_ROWS)
    q, measured = np.hsplit(values, [len(actuators)])

    points = None
    if export:
        names, points = _grouped(rig, export, len(q), reader.source, of_points)
    elif reader.layout == 0:
        numbers = [n for n in range(1, MAX_REFLECTORS + 1) if any(reader.has(f"{axis}{n}") for axis in "xyz")]
        names, points = list(map(str, numbers)), measured.reshape(len(q), -1, 3)[:, np.subtract(numbers, 1)]
    elif reflectors:
        raise InputError(f"{reader.source} holds poses, and --reflectors is for reflector points")

    whole = ~np.isnan(q).any(axis=1) & (
        ~np.isnan(measured).any(axis=1) if points is None else spans_a_plane(points)
    )
    if not whole.any():
        cause = reader.first_problem or f"{export or reader.source}: no row has three reflectors off one line"
        raise InputError(f"{cause}; no row can be used")
    _require_within_stroke(rig, q[whole], reader.source)
    if points is None:
        model = MeasuredRig(rig, q[whole], measured[whole])
    else:
        mounts = _mounts(rig, reflectors, names, UNSTATED if export else of_points) if reflectors else None
        model = model_of_points(rig, q[whole], points[whole], mounts)
    return Measurements(
        reader.source,
        model,
        lines[whole].tolist(),
        lines[~whole].tolist(),
        reader.first_problem,
        reader.remarks,
    )


def _require_within_stroke(rig: Rig, q: Floats, source: str) -> None:
    """An offset could absorb values counted from another zero, but the strokes would then be wrong."""
    for number, (value, (low, high)) in enumerate(zip(np.median(q, axis=0), rig.strokes, strict=True), 1):
        if not low <= value <= high:
            raise InputError(
                f"{source}: q{number} is typically {value:g}, outside its stroke of {low:g} to {high:g}; "
                "check the unit, and give q as `poseloop status` shows it"
            )


def _reflector_columns(rig: Rig) -> list[Column]:
    prefixes = ("p", "r", "smr", "point", "reflector")
    return [
        Column(f"{axis}{n}", rig.unit, tuple(f"{prefix}{n}{axis}" for prefix in prefixes), optional=n > 3)
        for n in range(1, MAX_REFLECTORS + 1)
        for axis in "xyz"
    ]


def _grouped(rig: Rig, export: str, rows: int, table: str, options: TableOptions) -> tuple[list[str], Floats]:
    """The reflectors' names, and their points (rows, reflectors, 3); NaN for one that a group lacks."""
    groups: dict[str, dict[str, Floats]] = {}
    for point in read_points(export, rig.unit, MAX_ROWS * MAX_REFLECTORS, options):
        if len(point.labels) < 2:
            raise InputError(f"{export}: line {point.line}: a point needs a group, a name, and X, Y and Z")
        group, name = " ".join(point.labels[:-1]), point.labels[-1].casefold()
        if name in groups.setdefault(group, {}):
            raise InputError(f"{export}: line {point.line}: group {group!r} has the point {name!r} twice")
        groups[group][name] = point.position
    if len(groups) != rows:
        raise InputError(
            f"{export} has {len(groups)} groups and {table} {rows} rows; each row needs one group"
        )
    names = list(dict.fromkeys(name for group in groups.values() for name in group))
    if not 3 <= len(names) <= MAX_REFLECTORS:
        raise InputError(
            f"{export} has {len(names)} point names; it needs 3 to {MAX_REFLECTORS}, the same in every group"
        )
    # Exports often sort by name, which puts Pose10 before Pose2.
    order = list(groups)
    if len({re.sub(r"\d+", "", group) for group in order}) == 1:
        order.sort(key=lambda group: list(map(int, re.findall(r"\d+", group))))
    return names, np.array(
        [[groups[group].get(name, np.full(3, np.nan)) for name in names] for group in order]
    )


def _mounts(rig: Rig, path: str, names: list[str], options: TableOptions) -> Floats:
    """The reflectors in the platform's frame: by name where the names match, else in order."""
    points = read_points(path, rig.unit, 1000, options)
    named = {point.labels[-1].casefold(): point.position for point in points if point.labels}
    if all(name in named for name in names):
        return np.array([named[name] for name in names])
    if len(points) != len(names):
        raise InputError(f"{path} has {len(points)} reflectors, and the measurements have {len(names)}")
    return np.array([point.position for point in points])
