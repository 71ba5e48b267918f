"""From a rig to a validated bundle."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from poseloop import PoseloopError, Rig, Solver
from poseloop.bundle import Bundle
from poseloop.compiled.native import Kernel
from poseloop.errors import InputError
from poseloop.files import StrPath
from poseloop.kernel import layout
from poseloop.loading import build_model
from poseloop.tables import UNSTATED, TableOptions
from poseloop_trainer.check import check_rig
from poseloop_trainer.proof import BUDGET
from poseloop_trainer.samples import sample_workspace
from poseloop_trainer.training import hexapod, hybrid
from poseloop_trainer.training.motions import logged_motion
from poseloop_trainer.training.run import Progress, TrainingRun
from poseloop_trainer.training.validation import Validation, validate

# By the `kind` of a rig file. Each completes what all kinds share, in one way after another until one is valid.
_DESIGNS = {"hexapod": hexapod.designs, "hybrid": hybrid.designs}

TOLERANCE = 1e-9
VALIDATION_POSES = 1_000_000

_TRIAL_BUDGET = 24
_TRIAL_POSES = 100_000
# Steps allowed beyond the most that any trial pose took. Each squares the error, so two reach far into the tail.
_SPARE_STEPS = 2
# A pose is called singular when it is this many times more sensitive than any that the workspace showed.
_SENSITIVITY_ROOM = 4.0
_TEST_VECTORS = 16


@dataclass(frozen=True)
class Training:
    bundle: Bundle
    run: TrainingRun
    validation: Validation


@contextmanager
def on_one_thread() -> Iterator[None]:
    """The matrices are too small to share out, and one thread always sums in the same order."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(threads)


@on_one_thread()
def train(
    rig: Rig,
    seed: int = 0,
    progress: Progress = lambda stage: lambda share: None,
    *,
    log: StrPath | None = None,
    log_options: TableOptions = UNSTATED,
    period_ms: float = 4.0,
    boxes: int = BUDGET,
    validation_poses: int = VALIDATION_POSES,
) -> Training:
    """Raises PoseloopError if the rig fails its check, or if no bundle solves every validation pose."""
    if not 0.01 <= period_ms <= 1000:
        raise InputError(f"--period-ms is {period_ms}; it must be from 0.01 to 1000")
    if log and not rig.mechanism.has_predictor:
        raise PoseloopError(f"{log}: a {rig.kind}'s tracker has no predictor to fit; leave out the log")
    motion = logged_motion(rig, log, log_options) if log else None
    advance = progress("Workspace check")
    verdict = check_rig(rig, seed, boxes)
    verdict.require()
    advance(1)

    run = TrainingRun(rig, verdict, np.random.default_rng(seed), progress, period_ms / 1000, log, motion)
    for design in _DESIGNS[rig.kind](run, _base_design(run)):
        bundle, cold_steps = _finish(run, design)
        found = validate(Solver(bundle), validation_poses, cold_steps, run.samples, run.stage("Validation"))
        if not found.missed:
            Solver(bundle).self_test()
            return Training(bundle, run, found)
        run.trouble.append(np.vstack(found.missed_states))
    raise PoseloopError(
        f"{rig.name}: no bundle was written, because the best one missed {found.missed} of {found.poses:,} "
        f"poses: {found.first_miss}. Reduce the travel or the strokes near that pose."
    )


def _base_design(run: TrainingRun) -> Bundle:
    """All that does not depend on the networks."""
    poses, q = sample_workspace(run.rig, 4096, run.rng)
    description = {
        "rig": run.rig.as_table(),
        "uniqueness": "proved" if run.verdict.proof.proved else "searched",
        "tolerance": TOLERANCE,
        "budget": _TRIAL_BUDGET,
        "sensitivity_limit": 1e9,
        "order": list(range(q.shape[1])),
    }
    # An actuator that this travel never moves would otherwise have its noise blown up to full scale.
    reach = np.maximum(np.ptp(q, axis=0) / 2, 20 * run.verdict.actuator_margin)
    tables = {
        "actuator_margin": run.verdict.actuator_margin,
        "pose_margin": run.verdict.pose_margin,
        "input_middle": (q.max(axis=0) + q.min(axis=0)) / 2,
        "input_gain": 1 / reach,
        "test_poses": poses[:_TEST_VECTORS],
        "test_values": q[:_TEST_VECTORS],
    }
    return Bundle.pack(description, tables)


def _finish(run: TrainingRun, design: Bundle) -> tuple[Bundle, int]:
    """Fix the budget and the singularity limit. Also returns the steps that a cold solve may take."""
    kernel = Kernel(build_model(design), with_notes=True)
    hard = run.rig.mechanism.values(run.verdict.hard_states)
    result = kernel.solve(np.vstack([hard, run.samples(_TRIAL_POSES)[1]]))
    cold_steps = int(result.iterations.max(where=result.ok, initial=1)) + _SPARE_STEPS
    sensitivity = float(result.note(layout.SENSITIVITY).max(where=result.ok, initial=0))
    # A tracker may spend some steps on a warm start, and must still have a whole cold solve left.
    budget = cold_steps + layout.WARM_STEPS - run.rig.mechanism.steps_past_budget
    return design.changed(budget=budget, sensitivity_limit=_SENSITIVITY_ROOM * sensitivity), cold_steps
