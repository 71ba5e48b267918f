"""Backlash and screw-error tables, judged by the simulated machine's true pose."""

import re
from contextlib import contextmanager

import numpy as np
import pytest
import tomlkit

from corrected import correct
from installation import Installation
from poseloop import Rig
from poseloop.errors import InputError
from poseloop_edge.actuators.corrections import correction_settings
from poseloop_edge.client import CommandError
from poseloop_edge.drives.config import Drive
from poseloop_edge.motion.codes import Cause, State
from poseloop_edge.plc import connection
from poseloop_edge.portable.screw import ScrewTable
from support import ROOT

STEPS = np.array([[12, -8, 9, 1, -0.5, 1], [-9, 4, -7, -0.6, 0.7, 0], [-8.9, 4, -6.8, -0.6, 0.7, 0]])
UP = np.array([0, 0, 1.0, 0, 0, 0])
PLAY = 0.08


@contextmanager
def machine(folder, errors, corrections=None, rig="ybt6-250", **sim):
    folder.mkdir(exist_ok=True)
    with Installation(folder, rig, sim=errors | sim, start=False) as plant:
        if corrections:
            correct(plant, **corrections)
        plant.start()
        plant.client.wait_until(lambda reading: reading.ok)
        yield plant


def loose(folder, **sim):
    return machine(folder, {"backlash": PLAY}, {"backlash": PLAY}, **sim)


def apart(plant, pose, other):
    """The furthest that any platform joint is from where it should be."""
    q = plant.sim.truth().q
    joints = plant.rig.mechanism.platform_joints
    return np.linalg.norm(joints(np.array(pose), q) - joints(np.array(other), q), axis=1).max()


def worst_errors(plant):
    """Of the true pose from the one asked for, and from the one reported."""
    plant.client.enable()
    errors = []
    for pose in plant.rig.home + STEPS:
        reading, true = plant.client.move(pose), plant.sim.truth().pose
        errors.append([apart(plant, true, pose), apart(plant, true, reading.pose)])
    return np.max(errors, axis=0)


@pytest.mark.parametrize("profile", ["generic", "oriental-az"])
@pytest.mark.parametrize(
    ("errors", "corrections"),
    [({"backlash": PLAY}, {"backlash": PLAY}), ({"screw_wave": 0.1, "lead_error": 5e-4}, {"rows": 101})],
)
def test_the_true_error_falls_tenfold(tmp_path, profile, errors, corrections):
    with machine(tmp_path / "plain", errors, profile=profile) as plant:
        before = worst_errors(plant)
    with machine(tmp_path / "corrected", errors, corrections, profile=profile) as plant:
        after = worst_errors(plant)
    assert (after < before / 10).all()


def test_a_table_is_linear_between_rows_level_beyond_them_and_undone_exactly():
    dice = np.random.default_rng(0)
    rows, errors = np.cumsum(dice.uniform(1, 9, 40)), dice.uniform(-0.02, 0.02, 40)
    table = ScrewTable(rows.tolist(), errors.tolist())
    for q in [*dice.uniform(-10, 250, 300), *rows, *np.arange(250, -10, -1.7)]:
        assert table.true_value(q) == pytest.approx(q + np.interp(q, rows, errors), abs=1e-12)
        assert table.reading(table.true_value(q)) == pytest.approx(q, abs=1e-12)


def test_no_target_steps_even_with_a_jagged_table(tmp_path):
    with Installation(tmp_path, sim={"backlash": 0.5}, start=False) as plant:
        correct(plant, backlash=0.5, rows=2)
        for index, (low, high) in enumerate(plant.rig.strokes):
            rows = [f"{q},{0.04 * (n % 2)}" for n, q in enumerate(np.arange(low, high))]
            (tmp_path / f"leg{index + 1}.csv").write_text("\n".join(["q,error", *rows]))
        plant.start()
        plant.client.enable()
        targets = []
        plant.each_cycle.append(lambda: targets.append([unit.motor.target for unit in plant.sim.units]))
        for z in (90, 0, 0.01):
            plant.client.move(np.add(plant.rig.home, [0, 0, z, 0, 0, 0]))
        speed, count = np.ptp(plant.rig.strokes, axis=1) / 4, plant.rig.resolutions
        assert (np.abs(np.diff(targets, axis=0)) <= speed * 0.004 + count).all()
        assert (np.abs(np.diff(targets, 2, axis=0)) <= speed / 0.25 * 0.004**2 + 2 * count).all()


def test_the_error_bound_covers_the_play_whenever_its_side_is_not_known(tmp_path):
    with loose(tmp_path) as plant:
        client, home = plant.client, np.array(plant.rig.home)

        def unknown():
            reading = plant.cycles(5)
            assert (
                reading.ok
                and apart(plant, reading.pose, plant.sim.truth().pose) <= reading.error_bound + 0.004
            )
            assert (reading.error_bound > 0.02) == bool(client.read_offset().side_unknown)
            return client.read_offset().side_unknown

        assert unknown() == 0b111111
        assert apart(plant, client.read().pose, plant.sim.truth().pose) > PLAY / 2
        client.enable()
        client.move(home + 0.01 * UP)  # less than the play, and no false alarm
        assert unknown() == 0b111111
        client.move(home + UP)
        assert not unknown()

        plant.sim.inject(1, "drop", count=2)
        assert not unknown()
        client.disable()
        assert not unknown()
        plant.sim.inject(1, "unplug", seconds=0.5)
        plant.sleep(1.5)
        assert unknown() == 0b10
        plant.restart()
        assert unknown() == 0b111111
        client.enable()
        client.move(home + 2 * UP)
        client.home()
        assert unknown() == 0b111111


def test_a_second_jump_is_not_taken_for_motion(tmp_path):
    with loose(tmp_path) as plant:
        for _ in range(2):
            plant.sim.inject(0, "jump", amount=5.0)
            plant.step(10)
        assert plant.client.read_offset().side_unknown & 1


def test_another_masters_motion_is_followed_through_the_play(tmp_path):
    with loose(tmp_path, motion=False) as plant:
        motor = plant.sim.units[0].motor
        motor.target = start = motor.q
        motor.enabled = True
        for way in (1, -0.5, -0.47, 0.3):
            plant.sim.push(0, start + way)
            motor.target = start + way
            assert plant.cycles(100).actuators[0] == pytest.approx(plant.sim.truth().q[0], abs=0.002)
        motor.enabled = False
        plant.sim.push(0, start)
        plant.step(100)
        assert plant.client.read_offset().side_unknown & 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("stall", Cause.NOT_SETTLED), ("freeze", Cause.NOT_SETTLED), ("jump", Cause.REFERENCE_LOST)],
)
def test_a_fault_within_a_reversal_is_not_hidden(tmp_path, fault, cause):
    with loose(tmp_path) as plant:
        plant.client.enable()
        plant.client.move([0, 0, 1, 0, 0, 0], relative=True)
        plant.sim.inject(2, fault, amount=1.0)
        with pytest.raises(CommandError):
            plant.client.move([0, 0, -0.002, 0, 0, 0], relative=True)
        assert (plant.cycles(2).fault, plant.client.read().fault_subject) == (cause, 3)


def test_a_hybrids_legs_raise_no_alarm_within_their_play(tmp_path):
    play = {"backlash": 0.012}
    with machine(tmp_path, play, play, rig="sg3") as plant:
        plant.client.enable()
        for step in np.array([[0, 0, 0.004, 0, 0, 0], [1, 1, 1, 0.1, 0, 0], [0, 0, 0.5, 0, 0.1, 0]]):
            assert plant.client.move(plant.rig.home + step).state == State.READY
        assert plant.client.read_offset().side_unknown == 1 << 7  # the lift has not moved
        np.testing.assert_allclose(plant.sim.truth().pose, plant.rig.home + step, atol=0.007)
    with pytest.raises(InputError, match="max_disagreement"), machine(tmp_path, {}, {"backlash": 0.1}, "sg3"):
        pass


def test_a_hybrids_zero_within_the_play_stays_in_the_error_bound(tmp_path):
    def bound_after_a_move(by):
        client.enable()
        client.move(plant.rig.home + by * np.array([1, 1, 300, 0, 0, 0.1]))  # with the lift
        return client.move(UP, relative=True).error_bound

    play = {"backlash": 0.012}
    with machine(tmp_path, play, play, rig="sg3") as plant:
        client = plant.client
        client.zero(1, plant.sim.truth().q[0])
        rough = bound_after_a_move(0.1)
        assert not client.read_offset().side_unknown
        error = abs(client.read().actuators[0] - plant.sim.truth().q[0])
        assert 0.004 < error < rough
        plant.restart()
        assert bound_after_a_move(0.2) > error
        client.zero(1, plant.sim.truth().q[0])
        assert bound_after_a_move(0.1) < rough - error


def test_a_zero_needs_the_side_and_belongs_to_its_corrections(tmp_path):
    with machine(tmp_path, {"backlash": PLAY, "lead_error": 0.01}, {"backlash": PLAY, "rows": 2}) as plant:
        client = plant.client
        client.enable()
        with pytest.raises(CommandError, match="SIDE_UNKNOWN"):
            client.zero(1, plant.sim.truth().q[0])
        client.jog(1, 1.0)
        value = plant.sim.truth().q[0] + 3
        client.zero(1, value)
        assert plant.cycles(50).actuators[0] == pytest.approx(value, abs=1e-6)
        assert plant.sim.truth().q[0] == pytest.approx(value - 3, abs=1e-6)
        zero = client.read_setup().zeros[0]
        plant.restart()
        plant.stop()

        (tmp_path / "leg1.csv").write_text("q,error\n600,0.1\n1700,0.1\n")
        with pytest.raises(InputError, match=f"another backlash or correction table.*zero = {zero}"):
            plant.start()
        drives = tomlkit.parse(plant.site.read_text()).unwrap()["drives"]
        plant.edit_site(drives=[drives[0] | {"zero": float(zero)}, *drives[1:]])
        plant.start()
        assert plant.cycles(5).ok


def table_of(folder, text):
    (folder / "leg.csv").write_text(text)
    drive = Drive(link="tcp://127.0.0.1:1", counts_per_unit=1000, zero=0, correction=str(folder / "leg.csv"))
    return correction_settings([drive] * 6, Rig.load("ybt6-250"))[0]["table"]


@pytest.mark.parametrize(
    "text",
    [
        "q,error\n700,0.01\n900,-0.02\n",
        "Leg 1\n\nPosition (m);Error (µm)\n0,9;-20\n0,7;10\n",
        "q\terror\r\n700\t.01\r\n900\t-.02",
    ],
)
def test_tables_as_users_save_them(tmp_path, text):
    np.testing.assert_allclose(table_of(tmp_path, text), [[700, 900], [0.01, -0.02]])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("700,0", "two or more rows"),
        ("0.7,0\n0.9,0", "the stroke from"),
        ("700,0\n800,0\n700,0.01", "lines 2 and 4 have the same q"),
        ("700,0\n750,12", r"error \(um\)"),
        ("700,0\n800,\n900,0", "line 3"),
        ("700,0\n800,inf", "line 3"),
        ("700,800\n900,800", "largest error"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, rows, message):
    with pytest.raises(InputError, match=f"drives #1: .*{message}"):
        table_of(tmp_path, f"q,error\n{rows}\n")


def test_the_manuals_example(tmp_path, monkeypatch):
    page = (ROOT / "docs/corrections.md").read_text()
    keys, table, program = (
        re.search(f"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("toml", "csv", "python")
    )
    flags = re.findall(r"--(backlash|lead-error) ([\d.]+)", page)
    errors = {name.replace("-", "_"): float(value) for name, value in flags}
    with Installation(tmp_path, sim=errors, start=False) as plant:
        site, keys = (tomlkit.parse(text).unwrap() for text in (plant.site.read_text(), keys))
        drives = [drive | keys["drives"][0] for drive in site["drives"]]
        plant.edit_site(limits=site["limits"] | keys["limits"], drives=drives)
        (tmp_path / "screw.csv").write_text(table)
        plant.sim.deform([0, 0, 0.2, 0, 0, 0])
        plant.start()
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(connection, "SocketTransport", lambda _site: plant.wire())
        exec(program, {})
        np.testing.assert_allclose(plant.sim.truth().pose, [20, -10, 80, 1, 0, 2], atol=0.002)
