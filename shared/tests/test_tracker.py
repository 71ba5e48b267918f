import numpy as np
import pytest

from cases import BUILDS, RIGS, altered, in_counts, sines, solver_for, workspace
from poseloop import Solver, Status
from poseloop.kernel import layout, num, rods, rows, tracking
from poseloop.loading import build_model


@pytest.mark.parametrize("simd", BUILDS)
@pytest.mark.parametrize("name", RIGS)
def test_a_motion_is_followed_in_fewer_steps_than_cold(name, simd):
    solver = solver_for(name, simd)
    poses, q = sines(solver.rig, 600, step=0.002)
    result = solver.tracker().run(q)
    assert result.ok.all()
    assert np.abs(result.pose - poses).max() < 1e-6
    assert result.iterations.mean() < solver.solve(q).iterations.mean()


@pytest.mark.parametrize("name", ["ybt6-250", "nichub-cranks", "sg3"])
def test_run_is_step_by_step(name):
    solver = solver_for(name)
    q = in_counts(solver.rig, sines(solver.rig, 200)[1])
    q[50, 1] = np.nan
    stepped, ran = solver.tracker(), solver.tracker()
    steps = [stepped.step(row) for row in q]
    parts = [ran.run(part) for part in np.split(q, [3, 3, 120])]
    for field in ("pose", "status", "iterations", "residual", "error_bound"):
        whole = np.concatenate([getattr(part, field) for part in parts])
        np.testing.assert_array_equal([getattr(step, field) for step in steps], whole)


@pytest.mark.parametrize("simd", BUILDS)
@pytest.mark.parametrize("name", RIGS)
def test_gaps_jumps_and_bad_samples_spoil_nothing(name, simd):
    solver = solver_for(name, simd)
    rng = np.random.default_rng(3)
    poses, q = sines(solver.rig, 4000, step=0.03)
    kept = np.repeat(rng.random(400) > 0.2, 10)
    poses, q = poses[kept], q[kept]
    jumps = rng.random(len(q)) < 0.05
    poses[jumps], q[jumps] = workspace(solver.rig, jumps.sum())
    bad = rng.random(len(q)) < 0.05
    q[bad, rng.integers(q.shape[1], size=bad.sum())] = rng.choice([np.nan, np.inf, -1e9, 1e200], bad.sum())
    result = solver.tracker().run(q)
    np.testing.assert_array_equal(result.ok, ~bad)
    assert np.abs(result.pose - poses)[~bad].max() < 1e-6
    assert result.iterations.max() <= solver.budget


def test_reset_makes_the_next_step_cold():
    solver = solver_for("ybt6-250")
    q = sines(solver.rig, 50, step=0.001, share=0.9)[1]
    tracker = solver.tracker()
    assert tracker.run(q[:-1]).iterations[-1] == 1
    tracker.reset()
    assert tracker.step(q[-1]).iterations == solver.solve(q[-1]).iterations > 1


def test_leaving_the_workspace_and_coming_back():
    solver = solver_for("ybt6-250")
    poses = np.zeros((400, 6))
    poses[:, 2] = 160 * np.sin(np.linspace(0, np.pi, 400))
    result = solver.tracker().run(solver.rig.inverse(poses))
    np.testing.assert_allclose(result.pose, poses, atol=1e-7)
    assert set(result.status[poses[:, 2] > 150.1]) == {Status.OUT_OF_TRAVEL}
    assert result.ok[poses[:, 2] <= 150].all()


def test_the_predictor_saves_steps_and_a_bad_one_costs_none():
    q = sines(solver_for("ybt6-250").rig, 2000, step=0.04, share=0.8)[1]

    def steps(**tables):
        return Solver(altered("ybt6-250", tables)).tracker().run(q).iterations.mean()

    linear = steps(ar=np.zeros(24), ma=np.zeros(12))
    assert steps() < linear - 0.3
    assert steps(ar=np.full(24, -3.0), ma=np.full(12, 0.4)) < linear + 0.05


# Each has the actuator values of a twin inside the workspace, and lies beyond a singularity.
BEYOND = {
    "linuxcnc-6-3": (8.0, 4.7, 14.0, 55.7, -54.4, -44.2),
    "ybt6-250": (194.4, -558.3, -629.9, 34.5, -116, -44.4),
}


@pytest.mark.parametrize("simd", BUILDS)
@pytest.mark.parametrize("samples", [20, 80, 150, 300, 3000])
@pytest.mark.parametrize("name", BEYOND)
def test_a_platform_that_was_followed_out_is_never_taken_for_its_twin(name, samples, simd):
    solver = solver_for(name, simd)
    poses = np.linspace(solver.rig.home, BEYOND[name], samples)
    q = solver.rig.inverse(poses)
    q[samples // 2 :: 17, 0] = np.nan
    twin = solver.solve(q[-1])
    assert twin.ok and np.abs(twin.pose - poses[-1]).max() > 1
    tracker = solver.tracker()
    result = tracker.run(q)
    assert np.abs(result.pose - poses)[result.ok].max() < 1e-6
    assert result.status[-1] == Status.ASTRAY
    assert tracker.step(q[0]).status == Status.ASTRAY
    tracker.reset()
    assert tracker.step(q[0]).ok


@pytest.mark.parametrize("samples", [20, 40, 150, 3000])
def test_a_hybrid_that_was_followed_out_is_never_taken_for_its_twin(samples):
    """Turned by 170 degrees, and shifted to match, the planar stage has the slides of one turned by 10."""
    solver = solver_for("sg3")
    twin = np.array([0, 0, 1600, 0, 0, 10.0])
    poses = np.linspace(solver.rig.home, [0, -600 * np.cos(np.radians(10)), 1600, 0, 0, 170], samples)
    q = solver.rig.inverse(poses)
    np.testing.assert_allclose(solver.solve(q[-1]).pose, twin, atol=1e-6)
    tracker = solver.tracker()
    result = tracker.run(q)
    assert np.abs(result.pose - poses)[result.ok].max() < 1e-6
    assert result.status[-1] == tracker.step(q[0]).status == Status.ASTRAY
    tracker.reset()
    assert tracker.step(q[0]).ok


@pytest.mark.parametrize("simd", BUILDS)
@pytest.mark.parametrize("name", ["ybt6-250", "sg3"])
def test_outside_the_workspace_a_missing_value_is_bridged_and_a_jump_is_not(name, simd):
    solver = solver_for(name, simd)
    poses = np.tile(np.array(solver.rig.home), (400, 1))
    poses[:, 5] = 30 * np.sin(np.linspace(0, np.pi, 400))
    q = solver.rig.inverse(poses)
    q[range(150, 210, 10), range(6)] = np.nan
    assert solver.tracker().run(q).ok[-50:].all()
    assert set(solver.tracker().run(np.delete(q, slice(210, 390), axis=0)).status[210:]) == {Status.ASTRAY}


def test_fast_motion_just_past_the_edge_of_the_travel_is_not_astray():
    solver = solver_for("ybt6-250")
    poses = np.zeros((12, 6))
    poses[:, 0], poses[:, 2] = np.linspace(-110, 110, 12), [149, *[150.5] * 10, 149]
    status = solver.tracker().run(solver.rig.inverse(poses)).status
    assert status.tolist() == [Status.OK, *[Status.OUT_OF_TRAVEL] * 10, Status.OK]


def test_legs_that_disagree_have_not_left_the_workspace():
    solver = solver_for("sg3")
    q = solver.rig.inverse([solver.rig.home] * 20 + [[100, -100, 1600, 2, 2, 12]])
    q[5:20, 0] += 0.5
    assert solver.tracker().run(q).status[5:].tolist() == [Status.LEGS_DISAGREE] * 15 + [Status.OK]


@pytest.mark.parametrize("name", ["ybt6-250", "nichub-cranks", "modparadex-sliders"])
@pytest.mark.parametrize("step", [1e-4, 3e-3, 0.05])
def test_a_carried_sensitivity_bounds_the_true_one_closely(name, step):
    """In single precision's wide tolerance, where the bound is carried furthest."""
    bundle = solver_for(name).bundle
    model = build_model(bundle, single=True)
    state, answers = [0.0] * rows.STATE_SIZE, num.Answers(1)
    placed, jacobian = num.blank(rods.RODS_SIZE), num.blank(36)
    for q in sines(bundle.rig, 60, step=step)[1].tolist():
        rows.track_rows(model, state, q, 0, 1, answers)
        rods.place_rods(model, [q[leg] for leg in bundle.description["order"]], placed)
        rods.linearise(placed, state[tracking.LAST :], jacobian)
        true = 1 / np.linalg.svd(np.reshape(jacobian, (6, 6)))[1]
        assert answers.status == [Status.OK]
        assert true.max() <= answers.notes[layout.SENSITIVITY - layout.WORK] < 1.6 * np.linalg.norm(true)
