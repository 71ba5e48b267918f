"""`poseloop reproduce`: its baselines are right, and every experiment runs."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import reference
from poseloop import Rig, Solver
from poseloop.errors import InputError
from poseloop_trainer.commands.reproduce import EXPERIMENTS, reproduce
from poseloop_trainer.reproduce.lab import Lab
from poseloop_trainer.reproduce.networks import metrics
from poseloop_trainer.reproduce.newtons import DualQuaternions, RotationMatrices, iterate, newton
from poseloop_trainer.reproduce.refinement import METHODS
from support import stored_bundle


@pytest.fixture(scope="module")
def lab():
    with threadpool_limits(1):
        yield Lab(
            effort=0.06, solvers={name: Solver.load(stored_bundle(name)) for name in ("ybt6-250", "sg3")}
        )


@pytest.mark.parametrize(
    ("form", "method"),
    [*((DualQuaternions, method) for method in METHODS.values()), (RotationMatrices, newton)],
)
def test_each_baseline_finds_the_true_pose(form, method):
    rig = Rig.load("ybt6-250")
    poses = np.random.default_rng(0).uniform(*rig.bounds.T, (100, 6))
    q = reference.inverse(rig, poses)
    q[0] = 1  # impossible
    found, steps = iterate(form(rig), method, 0.8 * poses, q)
    assert np.isnan(steps[0]) and np.isnan(found[0]).all()
    assert found[1:] == pytest.approx(poses[1:], abs=1e-7)
    assert 2 <= steps[1:].mean() <= 8


def test_metrics_on_a_worked_example():
    found = metrics(np.array([[2.0], [2.0], [7.0]]), np.array([[1.0], [2.0], [9.0]]))
    assert found[0] == pytest.approx([1 - 5 / 38, 1, 100 * (1 + 2 / 9) / 3, (5 / 3) ** 0.5, 5 / 3])


# The verdicts that hang neither on timing nor on how long the networks train.
@pytest.mark.parametrize(
    ("name", "verdicts"),
    [
        ("sg3", {}),
        ("table-3", {0: False}),
        ("table-5-9", {1: True, 2: False}),
        ("table-6", {}),
        ("table-7", {1: False, 2: False}),
        ("table-8", {0: False, 2: False}),
    ],
)
def test_an_experiment_gives_figures_and_verdicts(lab, name, verdicts):
    outcome = EXPERIMENTS[name](lab)
    assert {index: outcome.claims[index].holds for index in verdicts} == verdicts
    assert all(len(row) == len(table.header) for table in outcome.tables for row in table.rows)
    assert " nan" not in outcome.markdown()
    assert all(panel.has_data() for panel in outcome.figure.axes)


def test_the_command_prints_the_poses_that_the_paper_calls_failures(tmp_path, capsys):
    reproduce("table-4", output=tmp_path / "plots")
    printed = capsys.readouterr().out
    assert "404.83 -347.66 -40.65 -59.92 -49.79 -8.94" in printed and "**Not reproduced:**" in printed
    assert (tmp_path / "plots" / "table-4.png").read_bytes().startswith(b"\x89PNG")


def test_an_unknown_experiment_gets_the_list(tmp_path):
    with pytest.raises(InputError, match="there are sg3, table-3"):
        reproduce("table-2", output=tmp_path)
