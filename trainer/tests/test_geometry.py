"""The host's geometry against the independent inverse kinematics and finite differences."""

import msgspec
import numpy as np
import pytest

import reference
from poseloop import Rig, geometry
from poseloop_trainer.samples import sample_workspace


@pytest.fixture(params=Rig.shipped())
def case(request):
    """A shipped rig with offsets, as calibration leaves it, and some of its poses."""
    rig = Rig.load(request.param)
    shifted = {
        key: tuple(msgspec.structs.replace(part, offset=0.03) for part in getattr(rig, key))
        for key in ("legs", "slides")
    }
    rig = msgspec.structs.replace(rig, **shifted)
    poses, q = sample_workspace(rig, 40, np.random.default_rng(1), edge_fraction=0)
    return rig, poses, reference.inverse(rig, poses, q[:, -1] if rig.lift else None)


def differences(function, at, step=1e-5):
    columns = [
        (function(at + move) - function(at - move)) / (2 * step) for move in step * np.eye(at.shape[1])
    ]
    return np.stack(columns, axis=-1)


def test_residuals_vanish_at_the_true_pose_only(case):
    rig, poses, q = case
    assert np.abs(geometry.residuals(rig, poses, q)).max() < 1e-9
    assert np.abs(geometry.residuals(rig, poses + 0.01, q)).max(axis=1).min() > 1e-4


def test_jacobians_match_finite_differences(case):
    rig, poses, q = case
    by_pose, by_q = geometry.residual_jacobians(rig, poses, q)
    assert by_pose == pytest.approx(differences(lambda p: geometry.residuals(rig, p, q), poses), abs=1e-6)
    assert by_q == pytest.approx(differences(lambda v: geometry.residuals(rig, poses, v), q), abs=1e-6)


def test_forward_jacobian_undoes_the_inverse(case):
    rig, poses, q = case
    q_by_pose = differences(lambda p: reference.inverse(rig, p, q[:, -1] if rig.lift else None), poses)
    assert np.abs(geometry.forward_jacobian(rig, poses, q) @ q_by_pose - np.eye(6)).max() < 1e-3


@pytest.mark.parametrize("name", ["ybt6-250", "rubin-test"])
def test_angles_come_back_from_their_matrix(name):
    rig = Rig.load(name)
    poses = np.random.default_rng(2).uniform(-1, 1, (200, 6)) * [0, 0, 0, 179, 89, 179] + [0, 0, 0, 180, 0, 0]
    matrices = geometry.rotation_matrices(poses[:, 3:], rig.rotation)
    assert matrices == pytest.approx(reference.rotation(rig, poses), abs=1e-14)
    assert geometry.euler_angles(matrices, rig.rotation, near=[180, 0, 0]) == pytest.approx(poses[:, 3:])


def test_stage_coordinates_come_back_as_the_pose():
    rig = Rig.load("sg3")
    poses, q = sample_workspace(rig, 100, np.random.default_rng(3))
    stage = geometry.stage_coordinates(rig, poses, q[:, 7])
    assert geometry.stage_pose(rig, stage, q[:, 7]) == pytest.approx(poses, abs=1e-10)
    assert geometry.stage_coordinates(rig, rig.home) == pytest.approx([0, 0, 800, 0, 0, 0])
