import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import reference
from cases import BUILDS, HEXAPODS, RIGS, altered, in_counts, solver_for, workspace
from poseloop import Solver, Status
from poseloop.errors import InputError
from poseloop.parts import CrankLeg

FIELDS = ("pose", "status", "iterations", "residual", "error_bound")


@pytest.mark.parametrize("simd", BUILDS)
@pytest.mark.parametrize("name", RIGS)
def test_workspace_poses_come_back(name, simd):
    solver = solver_for(name, simd)
    poses, q = workspace(solver.rig, 5003)
    batch = solver.solve(q)
    assert batch.ok.all()
    assert np.abs(batch.pose - poses).max() < 1e-6
    assert batch.iterations.max() <= solver.budget
    assert batch.residual.max() <= 1e-9
    for pose, row in zip(poses[:100], q, strict=False):
        single = solver.solve(row)
        assert single.ok is True and single.status is Status.OK
        assert np.abs(single.pose - pose).max() < 1e-6


def test_the_residual_is_the_largest_error_in_a_leg():
    solver = solver_for("ybt6-250")
    q = workspace(solver.rig, 2000)[1]
    result = solver.solve(q)
    misfit = np.abs(reference.inverse(solver.rig, result.pose) - q).max(axis=1)
    assert misfit.max() <= 1e-9
    assert np.abs(result.residual - misfit).max() < 1e-11


@pytest.mark.parametrize("name", RIGS)
def test_the_edges_stay_ok_in_encoder_counts(name):
    solver = solver_for(name)
    assert solver.solve(in_counts(solver.rig, workspace(solver.rig, 5000)[1])).ok.all()


@pytest.mark.parametrize("simd", BUILDS)
@pytest.mark.parametrize("name", ["ybt6-250", "nichub-cranks", "sg3"])
def test_a_row_does_not_depend_on_its_neighbours(name, simd):
    solver = solver_for(name, simd)
    q = workspace(solver.rig, 203)[1]
    q[::7, 2] = np.nan
    q[::11, 0] *= 3
    order = np.random.default_rng(1).permutation(len(q))
    straight, shuffled = solver.solve(q), solver.solve(q[order])
    for field in FIELDS:
        np.testing.assert_array_equal(getattr(straight, field)[order], getattr(shuffled, field))


@pytest.mark.parametrize("rows", [0, 1, 2, 7, 8, 9, 15, 16, 17, 65, 385, 50_001])
def test_every_batch_size(rows):
    solver = solver_for("ybt6-250")
    poses, q = (part[:rows] for part in workspace(solver.rig, rows + 1))
    result = solver.solve(q)
    assert result.pose.shape == (rows, 6) and result.ok.shape == (rows,) and result.ok.all()
    np.testing.assert_allclose(result.pose, poses, atol=1e-7)
    np.testing.assert_allclose(solver.rig.inverse(poses), q, atol=1e-10)
    np.testing.assert_allclose(solver.guess(q)[:, 3:], poses[:, 3:], atol=10)


@pytest.mark.parametrize("simd", BUILDS)
@pytest.mark.parametrize(
    ("value", "status"),
    [
        (np.nan, Status.BAD_INPUT),
        (np.inf, Status.BAD_INPUT),
        (-np.inf, Status.BAD_INPUT),
        (0.0, Status.OUT_OF_STROKE),
        (-1154.708, Status.OUT_OF_STROKE),
        (1e6, Status.OUT_OF_STROKE),
        (1e300, Status.OUT_OF_STROKE),
    ],
)
def test_a_bad_length_gets_a_status_and_no_pose(value, status, simd):
    solver = solver_for("ybt6-250", simd)
    q = np.full((12, 6), 1154.708)
    q[np.arange(0, 12, 2), np.arange(6)] = value
    batch = solver.solve(q)
    assert batch.status.tolist() == [status, Status.OK] * 6
    assert np.isnan(batch.pose[::2]).all() and np.isnan(batch.error_bound[::2]).all()
    for row in q[::2]:
        single = solver.solve(row)
        assert single.status is status and not single and np.isnan(single.pose).all()


@pytest.mark.parametrize("name", HEXAPODS)
def test_a_batch_refuses_a_row_for_the_same_cause_as_one_solve_does(name):
    solver = solver_for(name)
    q = np.random.default_rng(0).uniform(*solver.rig.strokes.T, (300, 6))
    assert solver.solve(q).status.tolist() == [solver.solve(row).status for row in q]


def test_lengths_that_no_pose_has():
    solver = solver_for("ybt6-250")
    result = solver.solve([600, 1750, 600, 1750, 1750, 600])
    assert result.status is Status.NOT_CONVERGED
    assert np.isnan(result.pose).all() and result.iterations <= solver.budget


@pytest.mark.parametrize("axis", range(6))
@pytest.mark.parametrize("side", [0, 1])
def test_just_outside_the_travel_is_solved_but_not_ok(axis, side):
    solver = solver_for("ybt6-250")
    pose = np.zeros(6)
    pose[axis] = solver.rig.bounds[axis, side] * 1.001
    result = solver.solve(reference.inverse(solver.rig, pose))
    assert result.status is Status.OUT_OF_TRAVEL
    np.testing.assert_allclose(result.pose, pose, atol=1e-7)


def test_just_past_a_stroke_is_not_ok():
    solver = solver_for("rubin-camera")
    q = solver.rig.strokes[:, 1] - 3
    q[0] += 3
    assert solver.solve(q).status is not Status.OUT_OF_STROKE
    q[0] += 0.01
    assert solver.solve(q).status is Status.OUT_OF_STROKE


@pytest.mark.parametrize("name", HEXAPODS)
def test_any_values_that_are_ok_belong_to_their_pose(name):
    solver = solver_for(name)
    rig = solver.rig
    near = workspace(rig, 20_000)[1]
    q = near + np.random.default_rng(2).normal(0, 0.3, near.shape) * near.std(axis=0)
    result = solver.solve(q)
    assert 0 < result.ok.sum() < len(q)
    # At dead centre a crank's angle is barely set by the pose, so compare only the others.
    margin = 2.0 if isinstance(rig.legs[0], CrankLeg) else 1e-6
    assert np.nanmax(np.abs(reference.inverse(rig, result.pose[result.ok]) - q[result.ok])) < margin
    assert np.median(np.abs(reference.inverse(rig, result.pose[result.ok]) - q[result.ok])) < 1e-8


@pytest.mark.parametrize("name", ["nichub-cranks", "modparadex-sliders"])
def test_the_other_branch_is_not_ok(name):
    solver = solver_for(name)
    rig = solver.bundle.description["rig"]
    legs = [*rig["legs"][:3], {**rig["legs"][3], "branch": 1}, *rig["legs"][4:]]
    flipped = Solver(altered(name, rig={**rig, "legs": legs}))
    q = np.tile(solver.rig.inverse(solver.rig.home), (9, 1))
    assert solver.solve(q).ok.all()
    assert set(flipped.solve(q).status) == {flipped.solve(q[0]).status} == {Status.WRONG_BRANCH}


def test_a_pose_past_the_sensitivity_limit_is_singular():
    solver = Solver(altered("ybt6-250", sensitivity_limit=0.1))
    assert solver.solve([1154.708] * 6).status is Status.SINGULAR


@pytest.mark.parametrize("name", ["ybt6-250", "sg3"])
def test_a_spent_budget_leaves_no_pose(name):
    solver = Solver(altered(name, budget=1))
    result = solver.solve(workspace(solver.rig, 100)[1])
    assert result.iterations.max() == 1
    assert np.mean(result.status == Status.NOT_CONVERGED) > 0.9
    assert np.isnan(result.pose[~result.ok]).all()


def test_inputs_of_every_form():
    solver = solver_for("ybt6-250")
    q = workspace(solver.rig, 20)[1].round()
    wanted = solver.solve(q).pose
    frozen = q.copy()
    frozen.flags.writeable = False
    forms = [
        q.tolist(),
        tuple(map(tuple, q)),
        q.astype(np.float32),
        q.astype(np.int32),
        q.astype(">f8"),
        np.asfortranarray(q),
        np.repeat(q, 2, axis=1)[:, ::2],
        frozen,
    ]
    for form in forms:
        np.testing.assert_allclose(solver.solve(form).pose, wanted, atol=1e-8)
        np.testing.assert_allclose(solver.solve(form[3]).pose, wanted[3], atol=1e-8)
    masked = np.ma.masked_array(q[0], [0, 1, 0, 0, 0, 0])
    assert solver.solve(masked).status is Status.BAD_INPUT


@pytest.mark.parametrize(
    "q",
    [
        1.0,
        [],
        [1.0] * 5,
        np.ones((3, 7)),
        np.ones((2, 2, 6)),
        [[1.0] * 6, [1.0]],
        "legs",
        np.ones(6, complex),
    ],
)
def test_a_wrong_shape_or_type_raises(q):
    solver = solver_for("ybt6-250")
    for call in (solver.solve, solver.guess, solver.tracker().step, solver.tracker().run, solver.rig.inverse):
        with pytest.raises(ValueError, match="must"):
            call(q)


def test_results_are_not_reused():
    solver = solver_for("ybt6-250")
    poses, q = workspace(solver.rig, 30)
    tracker = solver.tracker()
    kept = [[call(row).pose for row in q] for call in (solver.solve, tracker.step)]
    np.testing.assert_allclose(kept, [poses, poses], atol=1e-7)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda pose: pose[3:],
        memoryview,
        weakref.ref,
        lambda pose: pose.setflags(write=False),
        lambda pose: pose.resize(2, refcheck=False),
        lambda pose: pose.resize((2, 3), refcheck=False),
        lambda pose: pose.__setstate__(np.zeros(6, np.int8).__reduce__()[2]),
    ],
)
def test_a_dropped_pose_is_used_again_only_if_nobody_can_tell(spoil):
    solver = solver_for("ybt6-250")
    poses, q = workspace(solver.rig, 20)
    kept = spoil(solver.solve(q[0]).pose)
    for row, pose in zip(q[1:], poses[1:], strict=True):
        found = solver.solve(row).pose
        assert found.flags.writeable and not weakref.getweakrefs(found)
        np.testing.assert_allclose(found, pose, atol=1e-7, strict=True)
    if isinstance(kept, np.ndarray | memoryview):
        np.testing.assert_allclose(kept[-3:], poses[0, 3:], atol=1e-7)


def test_threads_and_processes_can_share_a_solver():
    solver = pickle.loads(pickle.dumps(solver_for("ybt6-250")))
    poses, q = workspace(solver.rig, 8000)
    with ThreadPoolExecutor(4) as pool:
        found = np.concatenate([result.pose for result in pool.map(solver.solve, np.split(q, 8))])
    np.testing.assert_allclose(found, poses, atol=1e-7)


def test_an_unknown_build_is_refused():
    with pytest.raises(InputError, match="baseline"):
        Solver(solver_for("ybt6-250").bundle, "avx1024")
