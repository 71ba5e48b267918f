"""A rig's methods for study, against the reference, scipy and closed forms. Forces are in test_mjcf.py."""

import inspect
import pickle

import msgspec
import numpy as np
import pytest
from scipy.spatial.transform import RigidTransform, Rotation

import poseloop
import reference
from cases import RIGS, solver_for, workspace
from poseloop import Rig, Solver
from poseloop.errors import InputError
from poseloop.parts import Travel
from poseloop.volume import volume_within

RIG = Rig.load("ybt6-250")
POSE = np.array([10, -5, 20, 2, -3, 4.0])


@pytest.mark.parametrize("name", RIGS)
def test_rates_are_the_slopes_of_the_reference(name):
    rig = Rig.load(name)
    poses, q = workspace(rig, 20)
    lift, step = q[:, 7] if rig.lift else None, 1e-6

    def slope(way):
        ends = [reference.inverse(rig, poses + side * step * way, lift, np.longdouble) for side in (1, -1)]
        return ((ends[0] - ends[1]) / (2 * step)).astype(float)

    expected = np.stack([slope(way) for way in np.eye(6)], axis=-1)
    np.testing.assert_allclose(rig.jacobian(poses, lift), expected, rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(rig.jacobian(poses[0], q[0, 7] if rig.lift else None), expected[0], 1e-4, 1e-5)
    rates = np.random.default_rng(0).normal(size=poses.shape)
    np.testing.assert_allclose(rig.actuator_rates(poses, rates, lift), slope(rates), rtol=1e-3, atol=1e-4)
    np.testing.assert_allclose(rig.pose_rates(poses, slope(rates), lift), rates, atol=1e-3)


def test_a_lifts_rate_moves_the_module_along_its_own_axis():
    rig, pose = Rig.load("sg3"), np.array([10, 20, 1600, 2, -1, 5.0])
    expected = [*reference.rotation(rig, pose)[:, 2], 0, 0, 0]
    np.testing.assert_allclose(rig.pose_rates(pose, np.eye(8)[7]), expected, atol=1e-9)


@pytest.mark.parametrize("name", ["nichub-cranks", "sg3"])
def test_a_pose_out_of_reach_is_nan_and_spoils_no_other(name):
    rig = Rig.load(name)
    poses = np.array([rig.home, [0, 0, -1e4, 0, 0, 0], [np.nan] * 6])
    rates = np.ones(len(rig.actuators))
    for found in (rig.jacobian(poses), rig.actuator_forces(poses, 1), rig.pose_rates(poses, rates)):
        assert np.isfinite(found[0]).all() and np.isnan(found[1:]).all()
    assert np.isnan(rig.jacobian(poses[1])).all() and poses[1, 2] == -1e4


def test_each_pose_may_have_its_own_mass():
    masses, for_one_kg = [1.0, 2.0, 3.0], RIG.actuator_forces(RIG.home, 1.0)
    np.testing.assert_allclose(RIG.actuator_forces([RIG.home] * 3, masses), np.outer(masses, for_one_kg))


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("actuator_rates", {"pose_rates": np.zeros((2, 6))}, "pose has 3, pose_rates has 2"),
        ("pose_rates", {"actuator_rates": np.zeros((1, 6))}, "pose has 3, actuator_rates has 1"),
        ("actuator_forces", {"mass": [1, 2]}, "pose has 3, mass has 2"),
        ("actuator_forces", {"mass": [1, 2, 3], "torque": np.zeros((4, 3))}, "mass has 3, torque has 4"),
    ],
)
def test_arguments_with_different_numbers_of_rows_are_named(method, arguments, message):
    with pytest.raises(InputError, match=message):
        getattr(Rig.load("ybt6-250"), method)(np.zeros((3, 6)), **arguments)


def test_so_are_rotations_and_their_positions():
    with pytest.raises(InputError, match="rotation has 3, position has 2"):
        Rig.load("ybt6-250").pose(Rotation.identity(3), np.zeros((2, 3)))


def test_legs_that_cannot_hold_a_load_have_no_forces():
    upright = [msgspec.structs.replace(leg, base=(*leg.platform[:2], -1000.0)) for leg in RIG.legs]
    assert np.isnan(RIG.with_actuators(upright).actuator_forces(RIG.home, force=[1, 0, 0])).all()


@pytest.mark.parametrize(("order", "sequence"), [("Rz*Ry*Rx", "xyz"), ("Rx*Ry*Rz", "XYZ")])
def test_matrices_and_rotations_are_scipys(order, sequence):
    rig = msgspec.structs.replace(RIG, rotation=order, home=(0, 0, 0, 0, 0, 180.0))
    poses = rig.home + np.random.default_rng(0).uniform(-40, 40, (4, 6))
    turns = Rotation.from_euler(sequence, poses[:, 3:], degrees=True)
    transforms = RigidTransform.from_components(poses[:, :3], turns)
    np.testing.assert_allclose(rig.matrix(poses), transforms.as_matrix(), atol=1e-12)
    assert rig.orientation(poses).approx_equal(turns).all() and rig.orientation(poses[0]).single
    for given in (transforms, transforms.as_matrix(), transforms.as_matrix().tolist()):
        np.testing.assert_allclose(rig.pose(given), poses, atol=1e-9)
        np.testing.assert_allclose(rig.inverse(given), reference.inverse(rig, poses), atol=1e-9)
    np.testing.assert_allclose(rig.inverse(transforms[0]), reference.inverse(rig, poses[0]), atol=1e-9)
    np.testing.assert_allclose(rig.pose(turns, poses[:, :3]), poses, atol=1e-9)
    np.testing.assert_allclose(rig.pose(turns[1].as_matrix().round(4), poses[1, :3]), poses[1], atol=0.01)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (RIG.matrix(POSE).T, "transposed"),
        (np.diag([1, 1, -1, 1]), "mirrors"),
        (np.diag([2, 2, 2, 1]), "scales"),
        (Rotation.identity(), "needs a position"),
        (np.eye(3), r"shape \(6,\)"),
    ],
)
def test_what_is_no_pose_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        RIG.inverse(given)


@pytest.mark.parametrize("radius", [0.05, 1])
def test_the_volume_of_a_ball_in_a_large_or_a_tight_box(radius):
    found = volume_within(np.array([[-1.0, 1.2]] * 3), lambda points: np.vecdot(points, points) < radius**2)
    assert found == pytest.approx(4 / 3 * np.pi * radius**3, rel=1e-3)


def test_the_workspaces_volume_is_that_of_a_count_by_the_reference():
    wide = Travel(*[(-900.0, 900.0)] * 2, (-200.0, 700.0), *[(-10.0, 10.0)] * 3)
    rig, angles = msgspec.structs.replace(RIG, travel=wide), [[4, 0, 0], [0, 0, -6]]
    points = np.random.default_rng(0).uniform(*rig.bounds[:3].T, (50_000, 3))
    q = np.array([reference.inverse(rig, np.c_[points, np.tile(each, (len(points), 1))]) for each in angles])
    share = ((q >= rig.strokes[:, 0]) & (q <= rig.strokes[:, 1])).all(axis=(0, 2)).mean()
    assert 0.05 < share < 0.9
    assert rig.workspace_volume(angles) == pytest.approx(share * 1800 * 1800 * 900, rel=0.02)
    assert rig.workspace_volume([11, 0, 0]) == 0


@pytest.mark.parametrize("name", RIGS)
def test_a_saved_or_pickled_rig_is_the_same(name, tmp_path):
    shipped = Rig.load(name)
    parts = [msgspec.structs.replace(part, scale=1 + 1 / 300) for part in shipped.actuators]
    for rig in (shipped, shipped.with_actuators(parts)):
        rig.inverse(rig.home)
        rig.save(tmp_path / "saved.toml")
        assert Rig.load(tmp_path / "saved.toml") == rig == pickle.loads(pickle.dumps(rig))


@pytest.mark.parametrize("name", ["ybt6-250", "sg3"])
def test_results_survive_pickling(name):
    solver = pickle.loads(pickle.dumps(solver_for(name)))
    q = workspace(solver.rig, 3)[1] + np.eye(3, len(solver.rig.actuators)) * 0.01
    q[2] = np.nan
    for result in (solver.solve(q), solver.solve(q[0]), solver.solve(q[2])):
        copy = pickle.loads(pickle.dumps(result))
        for field in [
            "pose",
            "ok",
            "status",
            "iterations",
            "residual",
            "error_bound",
            "disagreement",
            "stage_yaw",
        ]:
            np.testing.assert_array_equal(getattr(copy, field), getattr(result, field), strict=True)


def test_a_solver_of_a_rig_says_how_to_train():
    with pytest.raises(TypeError, match=r"poseloop_trainer\.train"):
        Solver(RIG)


def test_compiled_methods_show_their_signatures():
    assert list(inspect.signature(solver_for("sg3").solve).parameters) == ["q"]
    assert list(inspect.signature(poseloop.Tracker.run).parameters) == ["self", "rows"]
