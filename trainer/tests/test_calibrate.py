"""`poseloop calibrate`, judged against the simulated machine's true geometry."""

import csv
import difflib
import io
import re

import msgspec
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import reference
from as_built import as_built, misses, noisy, rms, save, tracked, visits
from poseloop import Rig
from poseloop.errors import PoseloopError
from poseloop.rotations import turn_between
from poseloop_trainer.calibration.propose import propose
from poseloop_trainer.commands.calibrate import calibrate
from support import DATA, ROOT, poseloop

YBT = Rig.load("ybt6-250")
STAGE = DATA / "calibration/stage.toml"
MOUNTS = np.array([[400.0, 0, 80], [-250, 330, 80], [-200, -350, 120], [0, 20, 300]])


@pytest.fixture
def fitted(tmp_path, capsys):
    """Calibrates on a table; gives the rig that was written and what the user was told."""

    def run(q, measured, rig="ybt6-250", **options):
        table = save(tmp_path / "measured.csv", q, measured)
        calibrate(str(rig), str(table), output=tmp_path / "out.toml", **options)
        return Rig.load(tmp_path / "out.toml"), capsys.readouterr().err

    return run


def survey(seed, count=60, error=1.0):
    rng = np.random.default_rng(seed)
    machine = as_built(YBT, error, rng) if error else YBT
    return machine, *visits(machine, count, rng), rng


def named_outliers(told):
    return [int(line) for line in re.findall(r"line (\d+): off by", told)]


@pytest.mark.parametrize("seed", range(5))
def test_joints_a_millimetre_off_come_within_ten_micrometres(fitted, seed):
    machine, poses, q, rng = survey(seed)
    measured = noisy(poses, 0.005, 0.0005, rng)
    measured[7, 1] += 3 * 10**seed / 100 + 0.2
    q[41, 4] -= 2

    rig, told = fitted(q, measured)

    unseen = visits(machine, 300, rng)
    before = rms(misses(YBT, *unseen))
    assert rms(misses(rig, *unseen)) < 0.010 < 0.5 < before
    assert named_outliers(told) == [9, 43]
    assert "42 of 42" in told and "Verdict: GOOD" in told and rig.file_format == 1
    # Held-out poses carry their own noise, of 5 micrometres on each of three axes.
    assert 0.007 < float(re.search(r"error after: (\S+) mm", told)[1]) < 0.012
    assert float(re.search(r"error before: (\S+) mm", told)[1]) == pytest.approx(before, rel=0.2)


@pytest.mark.parametrize("name", [name for name in Rig.shipped() if name != "ybt6-250"])
def test_every_kind_of_rig(fitted, name):
    rng, nominal = np.random.default_rng(1), Rig.load(name)
    error = nominal.mechanism.size / 500
    machine = as_built(nominal, error, rng)
    poses, q = visits(machine, 60, rng)
    rig, _ = fitted(q, noisy(poses, error / 200, 0.0005, rng), name)
    assert rms(misses(rig, *visits(machine, 200, rng))) < error / 100


@pytest.mark.parametrize("name", ["ybt6-250", "nichub-cranks", "sg3"])
def test_scales_two_percent_off_come_within_thirty_micrometres(fitted, tmp_path, name):
    rng, nominal = np.random.default_rng(9), Rig.load(name)
    machine = as_built(nominal, nominal.mechanism.size / 500, rng, scale_error=0.02)
    poses, q = visits(machine, 60, rng)
    rig, _ = fitted(q, noisy(poses, 0.01, np.degrees(0.01 / nominal.mechanism.size), rng), name)
    assert rms(misses(rig, *visits(machine, 200, rng))) < 0.030
    assert rig.scales == pytest.approx(machine.scales, abs=0.003)
    assert "\nformat = 2\n" in (tmp_path / "out.toml").read_text()


def test_only_the_leg_that_reads_long_gets_a_scale(tmp_path):
    calibrate(str(STAGE), str(STAGE.with_name("stage-leg-scale.csv")), output=tmp_path / "out.toml")
    rig, rows = (
        Rig.load(tmp_path / "out.toml"),
        np.loadtxt(STAGE.with_name("stage-leg-scale.csv"), delimiter=",", skiprows=1),
    )
    assert rig.scales.tolist() == [pytest.approx(1 / 1.06, abs=5e-4), 1, 1, 1, 1, 1]
    assert np.abs(rig.inverse(rows[:, 6:]) - rows[:, :6]).max() < 0.08


@pytest.mark.parametrize("table", ["stage-other-origin.csv", "stage-other-origin-narrow.csv"])
def test_another_origin_is_never_hidden_in_the_offsets(tmp_path, capsys, table):
    output, rows = tmp_path / "out.toml", np.loadtxt(STAGE.with_name(table), delimiter=",", skiprows=1)
    with pytest.raises(PoseloopError, match="--frames"):
        calibrate(str(STAGE), str(STAGE.with_name(table)), output=output)
    assert float(re.search(r"base frame: at .* z (\S+) ±", capsys.readouterr().err)[1]) == pytest.approx(
        -40, abs=1
    )
    for frames, height in (("keep", 0), ("measured", 40)):
        calibrate(str(STAGE), str(STAGE.with_name(table)), output=output, frames=frames)
        rig = Rig.load(output)
        assert max(abs(leg.offset) for leg in rig.legs) < 2.5
        assert rig.home[2] == pytest.approx(600 + height, abs=1.5)
        assert rig.travel == Rig.load(STAGE).travel
        assert np.abs(rig.inverse(rows[:, 6:] - [0, 0, 40 - height, 0, 0, 0]) - rows[:, :6]).max() < 3
    assert ("PARTIAL" in output.read_text()) == ("narrow" in table)


def test_motion_capture_with_an_origin_and_axes_of_its_own(fitted):
    name = "modparadex-sliders"  # whose rails must turn with the frame
    rng, nominal = np.random.default_rng(10), Rig.load(name)
    size = nominal.mechanism.size
    machine = as_built(nominal, size / 500, rng)
    room, body = np.array([2, -1, 0.5]) * size, np.array([0.1, 0, 0.2]) * size
    turn = reference.turn(2, np.float64(93))

    def captured(poses):
        turns = turn @ reference.rotation(nominal, poses)
        places = (poses[:, :3] + reference.rotation(nominal, poses) @ body) @ turn.T + room
        return np.hstack([places, Rotation.from_matrix(turns).as_euler("xyz", degrees=True)])

    poses, q = visits(machine, 60, rng)
    measured = noisy(captured(poses), size * 1e-5, 0.0005, rng)
    unseen, unseen_q = visits(machine, 200, rng)
    assert rms(misses(fitted(q, measured, name, frames="keep")[0], unseen, unseen_q)) < size / 100

    rig, _ = fitted(q, measured, name, frames="measured")
    assert rms(misses(rig, captured(unseen), unseen_q)) < size * 2e-5
    assert rig.inverse(rig.home) == pytest.approx(nominal.inverse(nominal.home), abs=size / 50)
    # Its travel allows nothing new.
    reached = nominal.mechanism.forward(visits(rig, 300, rng)[1], np.tile(nominal.home, (300, 1)))
    assert (
        np.nanmax(np.abs(reached - np.clip(reached, *nominal.bounds.T)) / np.ptp(nominal.bounds, axis=1))
        < 0.05
    )


def test_a_turned_instrument_costs_little_travel_or_is_refused(fitted):
    def turned(rig, about_the_target_too):
        poses, q = visits(rig, 30, np.random.default_rng(0))
        turn = reference.turn(2, np.float64(40))
        turns = turn @ reference.rotation(rig, poses) @ (turn.T if about_the_target_too else np.eye(3))
        angles = Rotation.from_matrix(turns).as_euler("xyz", degrees=True)
        return q, np.hstack([poses[:, :3] @ turn.T, angles])

    rng, stage = np.random.default_rng(0), Rig.load(STAGE)
    q, poses = turned(as_built(stage, 1.0, rng), False)
    rig, told = fitted(q, noisy(poses, 0.01, 0.001, rng), STAGE, frames="measured")
    assert rig.contains(poses).mean() > 0.7 and rig.travel.roll == pytest.approx((-20, 20), abs=0.1)
    assert re.search(r"Travel is now: .*: 8\d% of the old workspace", told)
    q, poses = turned(as_built(YBT, 1.0, rng), True)
    with pytest.raises(PoseloopError, match=r"only 2\d% of the workspace; use --frames keep"):
        fitted(q, noisy(poses, 0.01, 0.001, rng), frames="measured")


def test_small_noisy_moves_of_a_rough_machine_still_show_another_origin(fitted):
    rng, nominal = np.random.default_rng(0), Rig.load(STAGE)
    machine = as_built(nominal, 4.0, rng)
    poses = nominal.home + 0.3 * (visits(machine, 60, rng)[0] - nominal.home)
    with pytest.raises(PoseloopError, match="--frames"):
        fitted(reference.inverse(machine, poses), noisy(poses + 50 * np.eye(6)[2], 1.0, 0.2, rng), STAGE)


def test_a_hybrid_takes_only_the_height_of_another_origin(fitted):
    rng = np.random.default_rng(11)
    machine = as_built(Rig.load("sg3"), 1.0, rng)
    poses, q = visits(machine, 60, rng)
    raised = np.array([0, 0, 200, 0, 0, 0])
    rig, _ = fitted(q, noisy(poses + raised, 0.005, 0.0005, rng), "sg3", frames="measured")
    unseen, unseen_q = visits(machine, 100, rng)
    assert rms(misses(rig, unseen + raised, unseen_q)) < 0.010
    with pytest.raises(PoseloopError, match="use --frames keep"):
        fitted(q, noisy(poses + np.roll(raised, -2), 0.005, 0.0005, rng), "sg3", frames="measured")


def test_a_pose_that_the_nominal_cranks_cannot_reach_is_used(fitted):
    rng, nominal = np.random.default_rng(2), Rig.load("nichub-cranks")
    machine = as_built(nominal, 0.5, rng)
    poses, q = visits(machine, 80, rng)
    assert np.isnan(reference.inverse(nominal, poses)).any()
    assert "80 rows used" in fitted(q, noisy(poses, 0.005, 0.005, rng), "nichub-cranks")[1]


def test_what_the_poses_cannot_show_stays_at_nominal(fitted):
    machine, poses, _, rng = survey(3)
    poses[:, 3:] = 0  # with no turn, a platform joint acts just as its base joint does
    rig, told = fitted(reference.inverse(machine, poses), noisy(poses, 0.005, 0.0005, rng))
    assert [leg.platform for leg in rig.legs] == [leg.platform for leg in YBT.legs]
    assert "24 of 42" in told
    assert "left at nominal: leg 1 platform x, leg 1 platform y" in told
    assert rms(misses(rig, poses, reference.inverse(machine, poses))) < 0.010

    # The verdict is not about those poses.
    claimed = float(re.search(r"Verdict: PARTIAL.* expect about (\S+) mm", told)[1])
    assert 0.5 < rms(misses(rig, *visits(machine, 200, rng))) / claimed < 2
    assert re.search(r"Measure next: .*: roll \(0%\), pitch \(0%\), yaw \(0%\)", told)

    more = propose(YBT, 12, reference.inverse(machine, poses))[0]
    poses = np.vstack([poses, more])
    rig, told = fitted(reference.inverse(machine, poses), noisy(poses, 0.005, 0.0005, rng))
    assert "Verdict: GOOD" in told and rms(misses(rig, *visits(machine, 200, rng))) < 0.010


def distances(rig, poses, q):
    """Between the platform's positions in successive poses, as this rig gives them: the same in any frame."""
    positions = poses[:, :3] + (misses(rig, poses, q) if rig else 0)
    return np.linalg.norm(np.diff(positions, axis=0), axis=1)


def test_reflectors_seen_by_an_instrument_that_stands_anywhere(fitted, tmp_path):
    machine, poses, q, rng = survey(4)
    points = tracked(YBT, poses, MOUNTS, 0.005, rng)
    points[5, 0] = np.nan  # hidden in this pose
    points[9, :2] = np.nan
    points[20, [1, 2]] = points[20, [2, 1]]
    np.savetxt(tmp_path / "mounts.txt", MOUNTS)

    rig, told = fitted(q, points, reflectors=str(tmp_path / "mounts.txt"))

    unseen = visits(machine, 200, rng)
    assert np.std(distances(rig, *unseen) - distances(None, *unseen)) < 0.010
    assert np.std(distances(YBT, *unseen) - distances(None, *unseen)) > 0.3
    assert named_outliers(told) == [22]
    assert "Incomplete, not used: line 11" in told


@pytest.mark.parametrize("name", ["ybt6-250", "sg3"])
def test_a_tracker_export_of_reflectors_whose_places_are_unknown(tmp_path, capsys, name):
    rng, nominal = np.random.default_rng(5), Rig.load(name)
    poses, q = visits(as_built(nominal, 1.0, rng), 40, rng)
    points = tracked(nominal, poses, MOUNTS, 0.005, rng) / 1000
    lines = sorted(
        f"Pose{row + 1} , SMR{n + 1} , {x:12.7f} , {y:12.7f} , {z:12.7f}\n"
        for row, seen in enumerate(points)
        for n, (x, y, z) in enumerate(seen)
    )
    (tmp_path / "export.txt").write_text("// Tracker export\n// Units: meters\n" + "".join(lines))
    table = save(tmp_path / "q.csv", q, np.empty((len(q), 0, 3)))

    calibrate(name, str(table), points=str(tmp_path / "export.txt"), output=tmp_path / "out.toml")

    assert "Outliers, not used: none" in capsys.readouterr().err
    # The angle turned from one pose to another is the same in any frames, too.
    rig, true = Rig.load(tmp_path / "out.toml"), reference.rotation(nominal, poses)
    solved = poses + misses(rig, poses, q, axes=6)
    found = reference.rotation(rig, solved)
    assert np.abs(turn_between(found, found[0]) - turn_between(true, true[0])).max() < 0.002


def test_aligned_points_give_the_true_frames(fitted, tmp_path):
    machine, poses, q, rng = survey(6)
    points = rng.normal(poses[:, None, :3] + MOUNTS @ reference.rotation(YBT, poses).mT, 0.005)
    (tmp_path / "mounts.csv").write_text(
        "name,X,Y,Z\n" + "".join(f"{n + 1},{x},{y},{z}\n" for n, (x, y, z) in list(enumerate(MOUNTS))[::-1])
    )
    rig, told = fitted(q, points, reflectors=str(tmp_path / "mounts.csv"))
    assert rms(misses(rig, *visits(machine, 200, rng))) < 0.010
    assert "taken as aligned" in told

    # With the reflectors' places unknown, the base frame is still the instrument's.
    rig, told = fitted(q, points)
    assert np.allclose([leg.base for leg in rig.legs], [leg.base for leg in machine.legs], atol=0.2)
    assert "only the nominal joints place the platform frame" in told


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("already right", "no better"),
        ("too few", "there are 5 different poses"),
        ("rows out of step", "each row's values belong together"),
        ("legs swapped", "order and signs of the actuators"),
        ("metres", "check the unit"),
        ("other origin", "Give --frames keep, .* or --frames measured"),
        ("other order", r"fit the order Rx\*Ry\*Rz"),
    ],
)
def test_a_rig_that_is_no_better_is_not_written(fitted, tmp_path, case, message):
    machine, poses, q, rng = survey(7, error=0 if case == "already right" else 1)
    if case == "other origin":
        poses[:, 2] += 100
    if case == "too few":
        poses, q = np.tile(poses[:5], (12, 1)), np.tile(q[:5], (12, 1))
    q = {
        "rows out of step": np.roll(q, 1, axis=0),
        "legs swapped": q[:, [1, 0, 2, 3, 4, 5]],
        "metres": q / 1000,
        "other order": reference.inverse(msgspec.structs.replace(machine, rotation="Rx*Ry*Rz"), poses),
    }.get(case, q)
    with pytest.raises(PoseloopError, match=message):
        fitted(q, noisy(poses, 0.005, 0.0005, rng))
    assert not (tmp_path / "out.toml").exists()


def test_the_command_keeps_the_users_comments_and_files(tmp_path):
    _, poses, q, rng = survey(8)
    table = save(tmp_path / "line\nbreak.csv", q, noisy(poses, 0.005, 0.0005, rng))
    text = (ROOT / "shared/poseloop/rigs/ybt6-250.toml").read_text()
    text = text.replace("742.842, -1024.18]", "742.842, -1024.18]  # drawing 12, rev B", 1)
    (rig := tmp_path / "rig.toml").write_text(text)

    with pytest.raises(PoseloopError, match="already an input"):
        calibrate(str(rig), str(table), output=table)
    (site := tmp_path / "site.toml").write_text('rig = "ybt6-250"')
    with pytest.raises(PoseloopError, match="not a rig file"):
        calibrate(str(rig), str(table), output=site)
    assert poseloop("calibrate", rig, table, "-o", rig).returncode == 0

    assert Rig.load(rig).legs[0].offset != 0
    assert re.search(r"\nbase = .*  # drawing 12, rev B\n", rig.read_text())
    removed = [
        line for line in difflib.ndiff(text.splitlines(), rig.read_text().splitlines()) if line[0] == "-"
    ]
    assert {line.split()[1] for line in removed} == {"base", "platform"}


@pytest.mark.parametrize("name", ["nichub-cranks", "sg3"])
def test_proposed_poses_are_reachable(name, capsysbinary):
    calibrate(name, propose=20)
    rows = np.array(list(csv.reader(io.StringIO(capsysbinary.readouterr().out.decode())))[1:], float)
    rig, poses, q = Rig.load(name), rows[:, :6], rows[:, 6:]
    assert len(np.unique(poses, axis=0)) == 20
    np.testing.assert_allclose(q, reference.inverse(rig, poses, q[:, -1] if rig.lift else None), atol=1e-9)
    assert np.all((q > rig.strokes[:, 0]) & (q < rig.strokes[:, 1]))


def test_proposed_poses_beat_random_ones(fitted):
    proposed, errors = propose(YBT, 12)[0], []
    for seed in range(3):
        machine, random, _, rng = survey(seed, 12)
        unseen = visits(machine, 100, rng)
        rigs = (
            fitted(reference.inverse(machine, each), noisy(each, 0.005, 0.0005, rng))[0]
            for each in (proposed, random)
        )
        errors.append([rms(misses(rig, *unseen)) for rig in rigs])
    assert np.mean(errors, axis=0)[0] < 0.8 * np.mean(errors, axis=0)[1]
