"""Faults reported on other people's rigs, each played from the drive's link to the PLC's register."""

import shutil
import tomllib

import numpy as np
import pytest
import tomlkit
from pytest import approx

import reference
from installation import Installation
from poseloop import Status
from poseloop_edge.client import CommandError
from poseloop_edge.motion.codes import Cause, Code, State

HOME = (0,) * 6
CLOSE = 0.01


@pytest.fixture
def plant(tmp_path):
    """Enabled, at home, with no fault."""
    with Installation(tmp_path) as plant:
        plant.client.enable()
        yield plant


def good(plant):
    """The next good reading, which must be the truth."""
    plant.cycles(2)
    reading = plant.client.wait_until(lambda reading: reading.ok)
    assert reading.pose == approx(plant.sim.truth().pose, abs=CLOSE)
    return reading


def push(plant, q):
    for drive, value in enumerate(q):
        plant.sim.push(drive, float(value))
    plant.until(lambda: np.allclose(plant.sim.truth().q, q, atol=5e-4, rtol=0))


def test_a_platform_that_could_not_be_followed_is_not_ok_until_vouched_for(plant):
    plant.client.disable()
    home = plant.sim.truth().q
    push(plant, home + np.array([400, -400, 0, 0, 0, 0]))
    reading = plant.cycles(5)
    assert not reading.ok
    assert reading.status != Status.NOT_CONVERGED or np.isnan(reading.pose).all()
    push(plant, home)
    assert plant.cycles(5).status == Status.ASTRAY
    plant.restart()
    reading = plant.cycles(5)
    assert (reading.status, reading.notice) == (Status.ASTRAY, Cause.ASTRAY)
    plant.client.zero(1, home[0])
    good(plant)


@pytest.mark.parametrize(
    ("rig", "beyond", "readings"),
    [
        *[("linuxcnc-6-3", (8.0, 4.7, 14.0, 55.7, -54.4, -44.2), readings) for readings in (3, 5, 8, 12, 16)],
        ("sg3", (0, -600 * np.cos(np.radians(10)), 1600, 0, 0, 170), 4),
    ],
)
def test_nor_is_one_that_reaches_a_twin_within_a_few_readings(tmp_path, rig, beyond, readings):
    with Installation(tmp_path, rig, motion=False, period_ms=400) as p:
        path = p.rig.inverse(np.linspace(p.rig.home, beyond, readings))
        for q in [*path, path[-1], path[-1]]:
            for unit, value in zip(p.sim.units, q, strict=True):
                unit.motor.q = value
            p.step()
        assert p.client.read().status == Status.ASTRAY


def test_a_gap_ends_on_the_true_pose(plant):
    plant.client.disable()
    plant.sim.inject(2, "silent")
    silent = plant.client.wait_until(lambda reading: reading.status == Status.DRIVE_SILENT)
    assert np.isnan(silent.pose).all()
    push(plant, reference.inverse(plant.rig, (100, -100, 60, -15, 15, 18)))
    plant.sim.clear()
    assert good(plant).pose == approx((100, -100, 60, -15, 15, 18), abs=CLOSE)


def test_one_bad_reply_marks_a_cycle_and_stops_nothing(plant):
    before = plant.client.read().missed_reads
    plant.client.start(Code.MOVE, (0, 0, 10, 0, 0, 0))
    plant.until(lambda: plant.client.poll().pose[2] > 0.1)
    for drive, kind in enumerate(("drop", "exception", "wrong_id")):
        plant.sim.inject(drive, kind)
    done = plant.client.finish()
    assert done.missed_reads == before + 1
    assert done.fault == Cause.NONE
    good(plant)


def test_an_unreachable_command_changes_nothing_and_the_next_is_taken(plant):
    with pytest.raises(CommandError, match=r"TRAVEL .*axis roll, limit 20"):
        plant.client.move((0, 0, 0, 25, 0, 0))
    assert good(plant).pose == approx(HOME, abs=CLOSE)
    plant.client.move((0, 0, 0, 1, 0, 0))
    assert good(plant).pose[3] == approx(1, abs=CLOSE)


def test_a_jog_needs_no_pose(plant):
    plant.sim.inject(4, "unhome")
    plant.client.wait_until(lambda reading: reading.status == Status.NOT_HOMED and reading.at_rest)
    plant.client.reset()
    before = plant.sim.truth().q
    with pytest.raises(CommandError):
        plant.client.move((0, 0, 1, 0, 0, 0))
    plant.client.jog(5, 2.0)
    assert plant.sim.truth().q - before == approx([0, 0, 0, 0, 2, 0], abs=CLOSE)


@pytest.mark.parametrize("restart", [False, True])
def test_enabling_never_returns_to_an_old_target(plant, restart):
    plant.client.move((0, 0, 5, 0, 0, 0))
    plant.client.disable()
    sagged = reference.inverse(plant.rig, (0, 0, -10, 0, 0, 0))
    push(plant, sagged)
    if restart:
        plant.stop()
        plant.start()
    good(plant)
    plant.client.enable()
    plant.cycles(10)
    assert [drive.target for drive in plant.sim.drives()] == approx(sagged, abs=0.002)


@pytest.mark.parametrize(
    ("kind", "cause"),
    [("unplug", Cause.DRIVE_LOST), ("alarm", Cause.DRIVE_FAULT), ("stall", Cause.FOLLOWING_ERROR)],
)
def test_a_failed_drive_stops_all_with_torque_on_and_its_return_moves_nothing(plant, kind, cause):
    plant.client.start(Code.MOVE, (0, 0, 145, 0, 0, 0))
    plant.until(lambda: plant.client.poll().pose[2] > 0.5)
    plant.sim.inject(3, kind)
    with pytest.raises(CommandError) as stopped:
        plant.client.finish()
    assert (stopped.value.cause, stopped.value.subject) == (cause, 4)
    plant.until(lambda: all(d.halted and d.enabled for at, d in enumerate(plant.sim.drives()) if at != 3))
    plant.cycles(10)
    plant.sim.clear()
    resting = plant.sim.truth().q
    plant.client.wait_until(lambda reading: reading.status != Status.DRIVE_SILENT)
    assert plant.cycles(10).fault == cause
    plant.client.reset()
    plant.cycles(10)
    assert plant.sim.truth().q == approx(resting, abs=0.01)


def test_changing_pivot_or_frame_moves_nothing(plant):
    plant.client.move((3, 2, 1, 0.5, 1, 1.5))
    before = plant.sim.truth().q
    plant.client.set_frame("pivot", (100, 0, 300))
    plant.client.set_frame("work", (10, 20, 30, 5, 0, 45))
    plant.client.set_frame("tool", (0, 50, 200, 0, 10, 0))
    plant.client.move(HOME, relative=True)
    plant.client.move(plant.client.read_details().work_pose)
    assert plant.sim.truth().q == approx(before, abs=0.005)


def test_tilts_turn_about_the_pivot_in_the_published_order(plant):
    pivot = np.array([100.0, -50.0, 300.0])
    plant.client.set_frame("pivot", pivot)
    reading = plant.client.move((0, 0, 0, 2, -3, 4), relative=True)
    truth = plant.sim.truth()
    assert truth.pose[:3] + reference.rotation(plant.rig, truth.pose) @ pivot == approx(pivot, abs=CLOSE)
    assert reading.rotation == 1
    assert reference.inverse(plant.rig, good(plant).pose) == approx(truth.q, abs=0.002)


def test_done_means_arrived_under_the_commands_own_number(plant):
    plant.sim.inject(0, "stall", seconds=0.8)
    done = plant.client.move((0, 0, 0.5, 0, 0, 0))
    assert plant.sim.truth().pose == approx((0, 0, 0.5, 0, 0, 0), abs=0.02)
    assert (done.in_position, done.motion_sequence) == (1, done.sequence)


def test_the_travel_that_remains_follows_the_other_axes(plant):
    plant.client.set_frame("pivot", (0, 0, 1000))
    at_home = plant.client.travel()
    plant.client.move((0, 20, 0, 0, 0, 0), relative=True)
    room = plant.client.travel()
    assert abs(room[3, 1]) < abs(at_home[3, 1]) - 1
    start = plant.client.read_details().work_pose
    plant.client.reach(start + np.array([0, 0, 0, 0.98 * abs(room[3, 1]), 0, 0]))
    with pytest.raises(CommandError, match="axis y"):
        plant.client.reach(start + np.array([0, 0, 0, 1.05 * abs(room[3, 1]), 0, 0]))


@pytest.mark.parametrize(("kind", "status"), [("reboot", Status.NOT_HOMED), ("jump", Status.IMPLAUSIBLE)])
def test_a_drive_that_loses_its_reference_is_not_ok_until_homed(plant, kind, status):
    plant.client.move((0, 0, 5, 0, 0, 0))
    plant.sim.inject(1, kind, amount=150)
    assert plant.client.wait_until(lambda reading: reading.status == status).culprit == 2
    plant.stop()  # which is what people try first
    plant.start()
    assert plant.cycles(10).status == status
    plant.client.reset()
    assert plant.client.enable().state == State.RECOVERY
    plant.client.home(2)
    good(plant)


def rewrite_drive(plant, index, **keys):
    site = tomllib.loads(plant.site.read_text())
    site["drives"][index] |= keys
    plant.site.write_text(tomlkit.dumps(site))


def test_a_wrong_zero_allows_only_recovery_and_a_new_zero_outlives_a_restart(tmp_path):
    with Installation(tmp_path, start=False) as plant:
        true_q = plant.sim.truth().q[2]
        rewrite_drive(plant, 2, zero=plant.client.site.drives[2].zero + 400)
        plant.start()
        assert not plant.cycles(5).ok
        assert plant.client.enable().state == State.RECOVERY
        with pytest.raises(CommandError):
            plant.client.move((0, 0, 1, 0, 0, 0))

        shutil.rmtree(tmp_path / "site.state")
        (tmp_path / "site.state").write_text("a file where the folder should be")
        with pytest.raises(CommandError, match="NOT_SAVED"):
            plant.client.zero(3, true_q + 1)
        (tmp_path / "site.state").unlink()
        plant.client.zero(3, true_q)
        assert good(plant).pose == approx(HOME, abs=CLOSE)

        plant.kill()
        plant.start()
        good(plant)


def test_an_encoder_reads_right_after_a_restart_on_either_side_of_its_wrap(tmp_path):
    with Installation(tmp_path, "rubin-camera", motion=False, start=False) as plant:
        drive, home = plant.client.site.drives[0], plant.sim.truth().q
        shift = (2**31 - 100) / drive.counts_per_unit
        plant.sim.inject(0, "jump", amount=shift)
        rewrite_drive(plant, 0, zero=drive.zero - shift)
        for counts in (0, 1000):
            push(plant, home + np.eye(6)[0] * counts / drive.counts_per_unit)
            plant.start()
            reading = good(plant)
            assert reading.actuators[0] == approx(home[0] + counts / drive.counts_per_unit, abs=1e-6)
            plant.stop()
        assert reading.rotation == 2  # this rig has the other order


def test_a_hybrid_with_one_leg_off_says_by_how_much(tmp_path):
    with Installation(tmp_path, "sg3", motion=False) as plant:
        assert abs(good(plant).disagreement) < 0.002
        push(plant, plant.sim.truth().q + 0.5 * np.eye(8)[0])
        reading = plant.client.wait_until(lambda reading: abs(reading.disagreement) > 0.1)
        assert reading.status == Status.LEGS_DISAGREE
        assert reading.stage_yaw


def test_a_serial_bus_that_loses_step_never_mixes_legs(tmp_path):
    pose = (20, -40, 30, 5, -8, 10)
    with Installation(tmp_path, motion=False, period_ms=60, sim={"link": "rtu", "pose": pose}) as plant:
        for drive, kind in enumerate(("delay", "bad_crc", "duplicate", "garbage", "drop")):
            plant.sim.inject(drive, kind, seconds=0.07)
            for _ in range(4):
                reading = plant.cycles(1)
                assert not reading.ok or reading.pose == approx(pose, abs=CLOSE)
        assert good(plant).missed_reads
