import numpy as np
import pytest

import reference
from cases import BUILDS, altered, in_counts, sines, solver_for, workspace
from poseloop import Solver, Status
from poseloop.errors import InputError


@pytest.fixture(params=BUILDS)
def solver(request):
    return solver_for("sg3", request.param)


def test_a_nanometre_at_any_lift_height(solver):
    poses, q = workspace(solver.rig, 50_000)
    assert q[:, 7].min() < 10 and q[:, 7].max() > 2200
    result = solver.solve(q)
    assert result.ok.all()
    assert np.abs(result.pose - poses).max() < 1e-7
    assert result.disagreement.max() < 1e-9


def test_encoder_counts_disagree_by_no_more_than_two(solver):
    result = solver.solve(in_counts(solver.rig, workspace(solver.rig, 5000)[1]))
    assert result.ok.all()
    assert 0.001 < result.disagreement.max() < 0.0021


@pytest.mark.parametrize("leg", range(4))
def test_one_leg_off_by_half_a_millimetre_is_a_fault(solver, leg):
    q = workspace(solver.rig, 500)[1]
    q[:, leg] -= 0.5 * np.sign(q[:, leg] - 830)
    for result in (solver.solve(q), solver.tracker().run(q)):
        assert set(result.status) == {Status.LEGS_DISAGREE}
        np.testing.assert_allclose(result.disagreement, 0.5, rtol=0.06)
        np.testing.assert_allclose(np.abs(result.stage_yaw), 0.2, rtol=0.2)


def test_a_real_stage_yaw_is_reported_and_within_the_error_bound(solver):
    rig, yaw = solver.rig, 0.01
    poses = workspace(rig, 300)[0] * [0.9, 0.9, 0, 0.3, 0.3, 0.9] + [0, 0, 3600, 0, 0, 0]
    q = reference.inverse(rig, poses, lift=2400)
    # Turning all that the legs carry about the base's z axis is turning their bases the other way.
    turn = reference.turn(2, np.float64(yaw))
    legs = [
        type(leg)(base=tuple(turn.T @ leg.base), platform=leg.platform, stroke=leg.stroke) for leg in rig.legs
    ]
    turned = type(rig)(
        **{field: getattr(rig, field) for field in rig.__struct_fields__} | {"legs": tuple(legs)}
    )
    q[:, :4] = reference.inverse(turned, poses, lift=2400)[:, :4]
    result = solver.solve(q)
    assert result.ok.all()
    np.testing.assert_allclose(result.stage_yaw, yaw, rtol=0.01)
    error = np.linalg.norm(result.pose[:, :3] - poses[:, :3] @ turn.T, axis=1)
    assert error.max() > 0.01 and np.all(error < result.error_bound) and result.error_bound.max() < 1


def test_a_guided_stage_has_no_yaw_and_still_checks_its_legs():
    free = solver_for("sg3")
    guided = Solver(altered("sg3", rig={**free.rig.as_table(), "yaw_guided": True}))
    pose = np.array([40, -70, 1620, 1.5, -2, 9])
    q = reference.inverse(free.rig, pose) + np.outer([0.04, 0.5], np.eye(8)[2])
    result = guided.solve(q)
    assert result.status.tolist() == [Status.OK, Status.LEGS_DISAGREE] and not result.stage_yaw.any()
    assert 0.005 < np.linalg.norm(result.pose[0, :3] - pose[:3]) < result.error_bound[0] < 1


def test_disagreeing_legs_give_the_least_squares_pose(solver):
    rig, pose = solver.rig, np.array([40, -70, 1620, 1.5, -2, 9])
    q = reference.inverse(rig, pose)
    q[1] += 0.04
    result = solver.solve(q)
    assert result.ok
    best = pose.astype(float)
    for _ in range(5):
        jacobian = (
            reference.inverse(rig, best + 1e-3 * np.eye(6)) - reference.inverse(rig, best - 1e-3 * np.eye(6))
        ).T
        best += np.linalg.lstsq(jacobian / 2e-3, q - reference.inverse(rig, best))[0]
    np.testing.assert_allclose(result.pose, best, atol=1e-7)


@pytest.mark.parametrize("actuator", range(8))
def test_every_actuator_is_checked(solver, actuator):
    q = np.tile(solver.rig.inverse(solver.rig.home), (9, 1))
    q[:3, actuator] = np.nan, np.inf, solver.rig.strokes[actuator, 1] + 0.1
    wanted = [Status.BAD_INPUT, Status.BAD_INPUT, Status.OUT_OF_STROKE, Status.OK]
    assert solver.solve(q).status[:4].tolist() == [solver.solve(row).status for row in q[:4]] == wanted


def test_encoder_noise_costs_a_tracker_no_second_step_even_after_a_bad_sample(solver):
    q = in_counts(solver.rig, sines(solver.rig, 300, step=0.002)[1])
    q[100, 5] = np.nan
    result = solver.tracker().run(q)
    assert result.ok.sum() == 299 and result.iterations[110:].mean() < 1.1
    np.testing.assert_allclose(result.pose, solver.solve(q).pose, atol=1e-7)


def test_the_inverse_takes_the_lift():
    rig = solver_for("sg3").rig
    poses, q = workspace(rig, 20)
    np.testing.assert_allclose(rig.inverse(poses, lift=q[:, 7]), q, atol=1e-10)
    np.testing.assert_allclose(rig.inverse(poses[0], lift=q[0, 7]), q[0], atol=1e-10)
    assert set(rig.inverse(poses, lift=300)[:, 7]) == {300} and set(rig.inverse(poses)[:, 7]) == {400}
    with pytest.raises(InputError, match="one per pose"):
        rig.inverse(poses, lift=[1, 2])


def test_no_legs_put_the_levelling_stage_below_its_base():
    rig, pose = solver_for("sg3").rig, [0, 0, 1600, 0, 0, 0]
    assert np.all(np.abs(reference.inverse(rig, pose, lift=2000)[:4] - 827.647) < 1e-3)
    assert np.isnan(rig.inverse(pose, lift=2000)[:4]).all()
    assert not rig.contains(pose, lift=2000)
