"""The promise behind `ok`, on random rigs that are trained with the default settings.

By default that is one rig, with legs of every type. POSELOOP_RIGS=20 tries twenty of each kind.
"""

import os

import numpy as np
import onnxruntime
import pytest

import exact
import hard_inputs
import reference
from c_library_checks import HostBuild, check_build, write_library
from poseloop import Solver
from poseloop_trainer import pipeline
from poseloop_trainer.export.model import export_onnx
from poseloop_trainer.samples import sample_workspace
from random_rigs import KINDS, random_rig

SEEDS = range(int(os.environ.get("POSELOOP_RIGS", 0)))
CASES = [(kind, seed) for seed in SEEDS for kind in KINDS] or [("mixed", 0)]
ROWS = 20_000


@pytest.fixture(scope="module", params=CASES, ids=lambda case: f"{case[0]}-{case[1]}")
def solver(request):
    return Solver(pipeline.train(random_rig(*request.param), validation_poses=ROWS).bundle)


@pytest.fixture
def rng():
    return np.random.default_rng(11)


def assert_every(good, result, q):
    row = np.argmin(good)
    assert good.all(), f"{np.sum(~good)} rows, such as {q[row].tolist()} with status {result.status[row]}"


def assert_right(solver, result, poses, q, bad=False):
    right = result.ok & (hard_inputs.pose_errors(solver.rig, result.pose, poses) < hard_inputs.WRONG)
    assert_every(np.where(bad, ~result.ok, right), result, q)
    assert result.iterations.max() <= solver.budget


def test_every_pose_of_the_workspace_comes_back(solver, rng):
    rig = solver.rig
    poses, q = sample_workspace(rig, ROWS, rng, edge_fraction=0.5)
    q = reference.inverse(rig, poses, q[:, -1] if rig.lift else None)
    reached = np.isfinite(q).all(axis=1)  # rounding decides which side of dead centre an edge sample is on
    assert reached.mean() > 0.99
    assert_right(solver, solver.solve(q[reached]), poses[reached], q[reached])


def test_the_tracker_survives_gaps_jumps_and_bad_samples(solver, rng):
    poses, q = hard_inputs.motion(solver.rig, ROWS, rng)
    kept = np.repeat(rng.random(len(q)) > 0.1, 20)[: len(q)]
    spoiled, bad = hard_inputs.spoil(solver.rig, q[kept], rng)
    result = solver.tracker().run(spoiled)
    assert_right(solver, result, poses[kept], spoiled, bad)
    tracker = solver.tracker()
    stepped = [tracker.step(row).pose.copy() for row in spoiled[:500]]
    np.testing.assert_array_equal(stepped, result.pose[:500])


def test_a_bad_row_does_not_touch_its_neighbours(solver, rng):
    poses, q = sample_workspace(solver.rig, ROWS, rng)
    spoiled, bad = hard_inputs.spoil(solver.rig, q, rng, share=0.3)
    assert_right(solver, solver.solve(spoiled), poses, spoiled, bad)


def test_the_c_library_keeps_the_promise_in_single_precision(solver, tmp_path):
    check_build(HostBuild(write_library(solver, tmp_path), single=True), solver, 200)


def test_the_edges_stay_ok_under_encoder_noise(solver, rng):
    rig = solver.rig
    q = sample_workspace(rig, ROWS, rng, edge_fraction=1)[1]
    noise = 4.99 * rng.choice([-1, 1], q.shape)
    if rig.lift:  # the four legs' noise adds up in their disagreement, which has its own limit
        noise[:, :4] /= 2.5
    noisy = q + noise * rig.resolutions
    result = solver.solve(noisy)
    assert_every(result.ok, result, noisy)


@pytest.mark.parametrize("tracked", [False, True], ids=["cold", "tracked"])
def test_whatever_the_input_an_ok_pose_fits_it_and_is_in_the_travel(solver, rng, tracked):
    """Values drawn blindly from the strokes, and good rows with two actuators swapped."""
    rig = solver.rig
    good = sample_workspace(rig, ROWS, rng)[1]
    blind = good + (rng.uniform(*rig.strokes.T, good.shape) - good) * 10 ** rng.uniform(-5, 0, (ROWS, 1))
    q = np.vstack([blind, good[:, [1, 0, *range(2, good.shape[1])]]])
    result = solver.tracker().run(q) if tracked else solver.solve(q)
    poses, q = result.pose[result.ok], q[result.ok]
    assert len(poses) > ROWS / 20
    margin = np.array(solver.bundle.tables["pose_margin"])
    assert np.all((poses >= rig.bounds[:, 0] - margin) & (poses <= rig.bounds[:, 1] + margin))
    if rig.lift:
        assert np.all(
            np.abs(reference.inverse(rig, poses, q[:, -1]) - q).max(axis=1)
            <= result.disagreement[result.ok] + 2e-9
        )
    else:
        assert np.abs(exact.rod_errors(rig, poses, q)).max() <= solver.tolerance


def test_the_error_bound_holds(solver, rng):
    rig = solver.rig
    poses, q = sample_workspace(rig, 1000, rng)
    result = solver.solve(q)
    assert_every(
        exact.distance(rig, result.pose, exact.solution(rig, poses, q)) <= result.error_bound, result, q
    )


def test_the_onnx_graph_agrees(solver, rng):
    export, q = export_onnx(solver), sample_workspace(solver.rig, 2000, rng)[1]
    session = onnxruntime.InferenceSession(export.model.SerializeToString())
    errors = np.abs(session.run(None, {"actuators": q.astype(export.dtype)})[0] - solver.guess(q))
    spans = np.ptp(solver.rig.bounds, axis=1)
    assert np.all(errors[:, spans > 0] <= 1e-4 * spans[spans > 0])
