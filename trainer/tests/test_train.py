from functools import partial

import numpy as np
import pytest
import torch
from msgspec.structs import replace

import reference
from cases import altered, in_counts, sines, solver_for, workspace
from poseloop import PoseloopError, Rig, Solver
from poseloop_trainer import pipeline
from poseloop_trainer.commands.train import train
from poseloop_trainer.training import arma, dq_network, genetic, hexapod, levenberg, motions
from poseloop_trainer.training.validation import validate
from poseloop_trainer.training.working_frame import dual_quaternions
from support import stored_bundle


def test_the_command_trains_a_hybrid(tmp_path, capsys, monkeypatch):
    """A hexapod is trained in test_properties.py, and every shipped rig in the long tests."""
    name = "sg3"
    monkeypatch.setattr(pipeline, "train", partial(pipeline.train, validation_poses=20_000))
    train(name, output=tmp_path / "a.bundle")
    assert "20,000 fresh poses, none missed" in capsys.readouterr().err
    assert (
        Solver.load(tmp_path / "a.bundle").bundle.proved
        and not Solver.load(stored_bundle(name)).bundle.proved
    )
    poses, q = workspace(Rig.load(name), 20_000, seed=6)
    result = Solver.load(tmp_path / "a.bundle").solve(q)
    assert result.ok.all() and np.abs(result.pose - poses).max() < 1e-6


def test_a_refused_rig_leaves_the_old_bundle(tmp_path):
    (tmp_path / "a.bundle").write_text("old")
    replace(Rig.load("ybt6-250"), home=(0, 0, 700, 0, 0, 0)).save(tmp_path / "rig.toml")
    with pytest.raises(PoseloopError, match="is refused"):
        train(str(tmp_path / "rig.toml"), output=tmp_path / "a.bundle")
    assert (tmp_path / "a.bundle").read_text() == "old" and len(list(tmp_path.iterdir())) == 2


def test_an_output_that_would_be_lost_or_destroy_an_input_is_refused(tmp_path):
    rig = tmp_path / "rig.toml"
    rig.write_text(Rig.locate("ybt6-250").read_text())
    for output, message in ((rig, "already an input"), (tmp_path / "no" / "a.bundle", "cannot write")):
        with pytest.raises(PoseloopError, match=message):
            train(str(rig), output=output)


def test_validation_notices_a_wrong_pose_that_is_marked_ok():
    solver = Solver(altered("ybt6-250"))
    rig = solver.bundle.description["rig"]
    solver.rig = altered(
        "ybt6-250", rig={**rig, "legs": [{**leg, "offset": 1e-5} for leg in rig["legs"]]}
    ).rig
    found = validate(solver, 1000, 20, lambda count: workspace(solver.rig, count), lambda share: None)
    assert found.missed >= 1000 and "status OK" in found.first_miss


@pytest.mark.parametrize(("rows", "scale", "message"), [(50, 1, "needs 200"), (500, 0.001, "is 0 of 500")])
def test_a_log_that_is_no_use_is_refused(tmp_path, rows, scale, message):
    rig = Rig.load("ybt6-250")
    np.savetxt(
        tmp_path / "log.csv",
        sines(rig, rows)[1] * scale,
        delimiter=",",
        header="q1,q2,q3,q4,q5,q6",
        comments="",
    )
    with pytest.raises(PoseloopError, match=message):
        motions.logged_motion(rig, tmp_path / "log.csv")


@pytest.mark.parametrize(("hidden", "blocks"), [(8, 1), (24, 2), hexapod.SIZES[-1]])
def test_the_kernel_runs_the_network_that_torch_trained(hidden, blocks):
    stored = solver_for("rubin-test").bundle
    rig, (poses, q) = stored.rig, workspace(stored.rig, 500)
    scaled = (q - stored.tables["input_middle"]) * stored.tables["input_gain"]
    rng = np.random.default_rng(0)
    network, errors = dq_network.train_network(scaled, dual_quaternions(rig, poses), hidden, blocks, 25, rng)
    assert errors[-1] < errors[0] / 2
    bundle = altered(rig.name, network.tables(), blocks=blocks)
    assert len(bundle.data) < 32_000
    with torch.no_grad():
        heads = network(dq_network.features(torch.from_numpy(scaled))).numpy()
    for guess in (Solver(bundle).guess(q), np.array([Solver(bundle).guess(row) for row in q[:3]])):
        guessed = dual_quaternions(rig, guess)
        for part in (slice(1, 4), slice(5, 8)):
            wanted = (heads[:, part] / heads[:, :1])[: len(guess)]
            np.testing.assert_allclose(guessed[:, part] / guessed[:, :1], wanted, atol=1e-6)


def test_a_dual_quaternion_moves_the_joints_as_its_pose_does():
    rig = Rig.load("rubin-test")
    pose = workspace(rig, 1)[0]
    (w, *vector), (dual_w, *dual) = np.split(dual_quaternions(rig, pose)[0], 2)
    points = np.array([leg.platform for leg in rig.legs])
    centre = points.mean(axis=0)
    size = np.sqrt(np.mean(np.sum((points - centre) ** 2, axis=1)))
    arms, vector, dual = (points - centre) / size, np.array(vector), np.array(dual)
    moved = arms + 2 * np.cross(vector, np.cross(vector, arms) + w * arms)
    moved += 2 * (w * dual - dual_w * vector + np.cross(vector, dual))
    wanted = pose[0, :3] + points @ reference.rotation(rig, pose[0]).T
    np.testing.assert_allclose(rig.home[:3] + centre + size * moved, wanted, atol=1e-9)


def test_levenberg_marquardt_has_the_right_slopes_and_fits_a_smooth_function():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-1, 1, (300, 2))
    targets = np.column_stack([100 + 30 * np.sin(inputs[:, 0]), inputs[:, 0] * inputs[:, 1]])
    network, _ = levenberg.fit_network(inputs, targets, 8, rng)
    assert np.all(np.abs(network(inputs) - targets).max(axis=0) < 1e-3 * np.ptp(targets, axis=0))
    nudges = 1e-6 * np.eye(len(network.weights))
    slopes = [
        (
            network.with_weights(network.weights + n)(inputs)
            - network.with_weights(network.weights - n)(inputs)
        ).ravel()
        for n in nudges
    ]
    np.testing.assert_allclose(network.jacobian(inputs), np.transpose(slopes) / 2e-6, atol=1e-5)


def test_the_genetic_algorithm_finds_a_known_best():
    def score(found):
        return abs(found.downhill_steps - 2) + abs(found.factors[3] - 1.05) + (found.reuse_steps != (2, 4))

    best, history = genetic.evolve(score, 30, np.random.default_rng(0))
    assert (best.downhill_steps, best.reuse_steps) == (2, (2, 4)) and abs(best.factors[3] - 1.05) < 0.002
    assert history == sorted(history, reverse=True)


def test_the_genetic_algorithm_beats_plain_newton_on_the_kernel():
    bundle = solver_for("ybt6-250").bundle
    score = genetic.Scorer(bundle, workspace(bundle.rig, 800)[1])
    best, _ = genetic.evolve(score, 3, np.random.default_rng(0))
    assert (
        score(best)
        < score(genetic.Coefficients())
        < score(genetic.Coefficients((1.1,) * 8, downhill_steps=3))
    )


def test_bic_finds_the_order_of_a_known_process():
    noise = np.random.default_rng(1).normal(size=8000)
    series = np.zeros(len(noise))
    for t in range(2, len(noise)):
        series[t] = 1.2 * series[t - 1] - 0.7 * series[t - 2] + noise[t] + 0.5 * noise[t - 1]
    model = arma.select_order(series)
    np.testing.assert_allclose([*model.ar, *model.ma], [1.2, -0.7, 0.5], atol=0.04)


def test_an_axis_that_stands_still_gets_no_model():
    rig = Rig.load("ybt6-250")
    coordinates = np.zeros((500, 6))
    coordinates[:, 0] = in_counts(rig, sines(rig, 500)[1])[:, 0]
    orders = [model.order for model in arma.fit_predictor(coordinates)]
    assert orders[0] != (0, 0) and orders[1:] == [(0, 0)] * 5
