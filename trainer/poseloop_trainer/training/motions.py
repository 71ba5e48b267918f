"""The motion that the predictor is fitted to, as actuator values: simulated, or from the user's log."""

import numpy as np

from poseloop import Rig
from poseloop.arrays import Bools, Floats, within
from poseloop.errors import InputError
from poseloop.files import StrPath
from poseloop.tables import UNSTATED, TableOptions, TableReader, actuator_columns, pose_columns
from poseloop_trainer.training.arma import MIN_SAMPLES

MAX_SAMPLES = 20_000

_SIMULATED_SAMPLES = 3000
_FREQUENCIES_HZ = (0.1, 1.0)
_SINES = 3


def simulated_motion(rig: Rig, workspace_poses: Floats, period_s: float, rng: np.random.Generator) -> Floats:
    """A few sines on every axis, through the middle of the workspace, read by the rig's encoders."""
    time = np.arange(_SIMULATED_SAMPLES)[:, None, None] * period_s
    frequencies = rng.uniform(*_FREQUENCIES_HZ, (6, _SINES))
    swing = np.sin(2 * np.pi * (frequencies * time + rng.random((6, _SINES)))).mean(axis=2)
    # The swing is along the workspace's own axes, because a thin one need not line up with the pose's.
    middle, spread = workspace_poses.mean(axis=0), workspace_poses.std(axis=0) + 1e-12
    _, sizes, axes = np.linalg.svd((workspace_poses - middle) / spread, full_matrices=False)
    offsets = (swing * sizes / np.sqrt(len(workspace_poses))) @ axes * spread
    for _ in range(8):
        if rig.contains(middle + offsets).all():
            break
        offsets *= 0.7
    return rig.rounded(rig.inverse(middle + offsets))


def logged_motion(rig: Rig, path: StrPath, options: TableOptions = UNSTATED) -> Floats:
    """A log of actuator values or of poses, one row per control period. Only its first rows are read."""
    blocks, rows = [], 0
    with TableReader(path, actuator_columns(rig), pose_columns(rig), options=options) as table:
        for block in table:
            blocks.append(rig.inverse(block.values[:, :6]) if table.layout else block.values)
            rows += len(block.values)
            if rows >= 10 * MAX_SAMPLES:
                break
    q = np.concatenate(blocks)
    require_run(within(q, rig.strokes + np.outer(rig.resolutions, [-1, 1])), path)
    return q


def longest_run(good: Bools) -> slice:
    """The longest stretch of good rows, cut to MAX_SAMPLES."""
    edges = np.flatnonzero(np.diff(np.concatenate([[False], good, [False]]))).reshape(-1, 2)
    start, stop = max(edges.tolist(), key=lambda run: run[1] - run[0], default=(0, 0))
    return slice(start, min(stop, start + MAX_SAMPLES))


def require_run(good: Bools, source: StrPath) -> None:
    run = longest_run(good)
    if run.stop - run.start < MIN_SAMPLES:
        raise InputError(
            f"{source}: the longest run of rows within the workspace is {run.stop - run.start} of {len(good)}, and "
            f"the predictor needs {MIN_SAMPLES}; check the unit and the leg order, or give a longer log"
        )
