"""Other people's answers for their own machines. Empty actuator values mean that the pose is unreachable."""

import csv

import numpy as np
import pytest

import reference
from poseloop import Rig, Solver, Status
from poseloop.parts import AXES
from support import DATA, stored_bundle

with open(DATA / "known-answers.csv") as file:
    ANSWERS = list(csv.DictReader(file))


def cases(keep):
    return [
        pytest.param(row, id=f"{row['rig']}-line-{line}") for line, row in enumerate(ANSWERS, 2) if keep(row)
    ]


def parse(row):
    rig = Rig.load(row["rig"] if row["rig"] in Rig.shipped() else DATA / f"{row['rig']}.toml")
    return rig, np.array([row[axis] for axis in AXES], float), [row[f"q{n}"] for n in range(1, 7)]


@pytest.mark.parametrize("row", cases(lambda row: row["q1"]))
def test_the_inverse_gives_the_known_values(row):
    rig, pose, q = parse(row)
    assert rig.inverse(pose) == pytest.approx(np.array(q, float), abs=float(row["tolerance"]))


@pytest.mark.parametrize("row", cases(lambda row: not row["q1"]))
def test_an_unreachable_pose_has_no_values(row):
    rig, pose, _ = parse(row)
    assert np.isnan(rig.inverse(pose)).any()
    assert not rig.contains(pose)


@pytest.mark.parametrize("row", cases(lambda row: row["q1"] and row["rig"] in Rig.shipped()))
def test_the_solver_gives_the_known_pose(row):
    """To within what the source's own rounding of the actuator values allows."""
    rig, pose, q = parse(row)
    result = Solver.load(stored_bundle(rig.name)).solve(np.array(q, float))
    moves = 1e-6 * np.eye(6)
    q_by_pose = (reference.inverse(rig, pose + moves) - reference.inverse(rig, pose - moves)).T / 2e-6
    allowed = 1.2 * np.abs(np.linalg.inv(q_by_pose)).sum(axis=1) * float(row["tolerance"])
    assert np.all(np.abs(result.pose - pose) <= allowed)
    # That rounding can carry a pose on the travel's edge past the margin.
    on_edge = np.any(np.abs(pose[:, None] - rig.bounds).min(axis=1) < allowed)
    assert result.ok or (on_edge and result.status == Status.OUT_OF_TRAVEL)
