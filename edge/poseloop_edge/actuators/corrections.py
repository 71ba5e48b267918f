"""The backlash and the screw-error table that the site file gives each drive, read and checked against a rig."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop.files import read_small
from poseloop.rig import Rig
from poseloop_edge.drives.config import Drive
from poseloop_edge.motion.reserves import BETWEEN_SAMPLES, workspace_samples

_MOST_ROWS = 10_000

# Past these, a number is in the wrong unit. The slope must also leave room in reserves.SHARE.
_STEEPEST = 0.05
_LARGEST_OF_STROKE = 0.02


def correction_settings(drives: Sequence[Drive], rig: Rig) -> list[dict[str, Any]]:
    """What each Position's settings gain, as plain data. It is empty for a drive with no correction."""
    leverage = _leverage(rig) if any(drive.backlash for drive in drives) else np.zeros(len(drives))
    found = []
    for index, (drive, unit, stroke) in enumerate(zip(drives, rig.actuator_units, rig.strokes, strict=True)):
        settings: dict[str, Any] = {}
        try:
            if drive.correction:
                settings["table"] = _read_table(drive.correction, unit, stroke)
            if drive.backlash:
                _require_small("backlash", drive.backlash, unit, stroke)
                counts = abs(drive.counts_per_unit)
                settings["backlash"] = [drive.backlash * counts, float(leverage[index]) / counts]
        except InputError as error:
            raise InputError(f"drives #{index + 1}: {error}") from None
        found.append(settings)
    for group in rig.mechanism.coupled:
        if (play := sum(drives[index].backlash for index in group)) > rig.allowed_disagreement:
            raise InputError(
                f"the legs' backlash lets them disagree by {play:g} {rig.unit}, and the rig allows "
                f"{rig.allowed_disagreement:g}; set max_disagreement above that in the rig file"
            )
    return found


def fingerprint(drive: Drive) -> str:
    """It changes when the drive's corrections do, and is empty without any."""
    table = (
        [f"table {hashlib.sha256(read_small(Path(drive.correction.partition('#')[0]))).hexdigest()[:12]}"]
        if drive.correction
        else []
    )
    return ", ".join([f"backlash {drive.backlash!r}"] * bool(drive.backlash) + table)


def _read_table(path: str, unit: str, stroke: Floats) -> list[list[float]]:
    """The readings in rising order, and their errors."""
    from poseloop.tables import Column, TableReader  # it would slow the start of a site with no table

    columns = [
        Column("q", unit, ("position", "reading", "read")),
        Column("error", unit, ("err", "deviation")),
    ]
    try:
        with TableReader(path, columns) as reader:
            values, lines = reader.read(_MOST_ROWS)
            source, problem = reader.source, reader.first_problem
    except InputError as error:
        # A site file has no place for a command's options.
        advice = f"; head its columns q ({unit}) and error ({unit}), or with the units that they are in"
        raise InputError(re.sub(r";[^;]*--(columns|units).*", advice, str(error))) from None
    if problem:
        raise InputError(problem)
    if bad := lines[~np.isfinite(values).all(axis=1)].tolist():
        raise InputError(f"{source}: line {bad[0]}: q and error must be finite numbers")
    order = np.argsort(values[:, 0], kind="stable")
    (q, errors), lines = values[order].T, lines[order]
    low, high = stroke.tolist()
    if len(q) < 2 or min(q[-1], high) - max(q[0], low) < 0.01 * (high - low) or np.ptp(q) > 10 * (high - low):
        raise InputError(
            f"{source}: q runs from {q[0]:g} to {q[-1]:g} {unit}, and the stroke from {low:g} to {high:g}; "
            "give two or more rows across it, with any other unit in the header, as in q (um)"
        )
    for row in np.flatnonzero(np.abs(np.diff(errors)) >= _STEEPEST * np.diff(q)):
        rows = f"{source}: lines {lines[row]} and {lines[row + 1]}"
        if q[row] == q[row + 1]:
            raise InputError(f"{rows} have the same q; give the mean of both directions, once")
        raise InputError(
            f"{rows}: the error changes by {_STEEPEST:.0%} of q or more; if it is not in {unit}, "
            "say so in the header, as in error (um)"
        )
    _require_small(f"{source}: the largest error", float(np.abs(errors).max()), unit, stroke)
    return [q.tolist(), errors.tolist()]


def _require_small(name: str, amount: float, unit: str, stroke: Floats) -> None:
    if amount > _LARGEST_OF_STROKE * np.ptp(stroke):
        raise InputError(
            f"{name} is {amount:g} {unit}, over {_LARGEST_OF_STROKE:.0%} of the stroke; check its unit"
        )


def _leverage(rig: Rig) -> Floats:
    """For each actuator, the most that the pose's origin or a platform joint moves for one unit of it."""
    poses, q = workspace_samples(rig)
    slopes = rig.mechanism.forward_jacobian(poses, q)
    arms = np.linalg.norm(rig.mechanism.platform_joints(poses, q) - poses[:, None, :3], axis=-1).max(axis=1)
    turns = np.radians(np.linalg.norm(slopes[:, 3:], axis=1))
    leverage: Floats = np.nanmax(np.linalg.norm(slopes[:, :3], axis=1) + arms[:, None] * turns, axis=0)
    return BETWEEN_SAMPLES * leverage
