"""The pose offset, judged by the simulated machine's true pose and by what its drives are sent."""

import struct
from contextlib import contextmanager

import numpy as np
import pytest

from command_line import typed
from corrected import correct
from installation import Installation
from poseloop.errors import InputError
from poseloop_edge.client import CommandError
from poseloop_edge.motion.codes import Cause, Code, Progress, State

GROWTH = np.array([0.1, -0.05, 0.3, 0.01, -0.02, 0.005])
UP = np.array([0, 0, 1.0, 0, 0, 0])
AWAY = np.array([30, -20, 40, 2, -1, 3])


@contextmanager
def machine(folder, rig="ybt6-250", limits=None, **sim):
    with Installation(folder, rig, sim=sim, start=False) as plant:
        correct(plant, **{"offset": 0.5, "turn_offset": 0.05} | (limits or {}))
        plant.start()
        plant.client.wait_until(lambda reading: reading.ok)
        plant.client.enable()
        yield plant


def refusal(call, *arguments):
    with pytest.raises(CommandError) as caught:
        call(*arguments)
    return caught.value.cause


@pytest.mark.parametrize(
    ("rig", "profile"), [("ybt6-250", "generic"), ("ybt6-250", "oriental-az"), ("sg3", "generic")]
)
def test_the_true_error_falls_tenfold_at_rest_and_after_a_move(tmp_path, rig, profile):
    with machine(tmp_path, rig, profile=profile) as plant:
        home = np.array(plant.rig.home)
        plant.sim.deform(GROWTH)
        assert np.abs(plant.sim.truth().pose - home - GROWTH).max() < 0.002
        plant.client.set_offset(-GROWTH)
        assert (np.abs(plant.sim.truth().pose - home) < np.abs(GROWTH) / 10).all()
        for pose, relative in ((home + AWAY / 20, False), (UP, True)):
            reading = plant.client.move(pose, relative=relative)
        assert (np.abs(plant.sim.truth().pose - home - AWAY / 20 - UP) < np.abs(GROWTH) / 10).all()
        np.testing.assert_allclose(reading.work_pose, home + AWAY / 20 + UP, atol=0.003)
        np.testing.assert_allclose(reading.pose - reading.work_pose, -GROWTH, atol=0.003)


def test_another_client_changes_it_during_a_move_within_every_rate_limit(tmp_path):
    with machine(tmp_path) as plant:
        other, targets, dice = plant.connect(), [], np.random.default_rng(1)
        plant.each_cycle.append(lambda: targets.append(plant.record["targets"][:6].copy()))
        goal = plant.rig.home + 3 * AWAY
        plant.client.start(Code.MOVE, goal)
        while not plant.client.is_done(plant.client.poll()):
            other.set_offset(dice.choice([-1, 1], 6) * np.repeat([0.5, 0.05], 3), wait=False)
            plant.step(int(dice.integers(1, 40)))
        other.set_offset(GROWTH)
        np.testing.assert_allclose(plant.sim.truth().pose, goal + GROWTH, atol=0.003)
        speed = np.ptp(plant.rig.strokes, axis=1) / 4
        for order, limit in enumerate((speed, speed / 0.25, speed / 0.025), 1):
            used = np.abs(np.diff(targets, order, axis=0)) / 0.004**order / limit
            assert 0.7 < used.max() <= 1


def test_a_table_is_followed_with_every_correction_while_the_offset_changes(tmp_path):
    with machine(tmp_path, limits={"backlash": 0.05, "rows": 2}, backlash=0.05, lead_error=1e-3) as plant:
        times = np.linspace(0, 3, 151)
        poses = plant.rig.home + np.outer(np.sin(np.pi * times / 3) ** 2, AWAY / 4)
        changes = [-GROWTH]

        def change_once(samples):
            if len(samples) and changes:
                plant.client.set_offset(changes.pop(), wait=False)

        plant.sim.deform(GROWTH)
        run = plant.client.play(times, poses, capture=True, watch=change_once)
        assert np.abs(run.samples["pose"] - run.samples["requested"]).max() < 0.15
        np.testing.assert_allclose(plant.sim.truth().pose, poses[-1], atol=0.003)


def test_a_point_to_point_move_finishes_before_the_change_is_made(tmp_path):
    with machine(tmp_path, profile="oriental-az") as plant:
        plant.client.start(Code.MOVE, plant.rig.home + AWAY / 4)
        plant.step(10)
        plant.client.set_offset(GROWTH)
        np.testing.assert_allclose(plant.sim.truth().pose, plant.rig.home + AWAY / 4 + GROWTH, atol=0.003)


@pytest.mark.parametrize("profile", ["generic", "oriental-az"])
@pytest.mark.parametrize("ending", [Cause.STOPPED, Cause.HEARTBEAT_LOST])
def test_a_stop_or_a_silent_client_leaves_it_where_it_has_got(tmp_path, profile, ending):
    with machine(tmp_path, limits={"offset_speed": 0.1}, profile=profile) as plant:
        plant.client.set_offset(UP / 2, wait=False)
        plant.sleep(0.3)
        assert not plant.client.read().at_rest
        assert refusal(plant.client.disable) == Cause.BUSY
        plant.connect().stop() if ending == Cause.STOPPED else plant.sleep(1.0)
        got = plant.client.read_offset()
        assert got.offset_cause == ending and 0.02 < got.offset[2] < 0.1
        assert plant.cycles(100).state == State.READY
        np.testing.assert_allclose(plant.sim.truth().pose, plant.rig.home + got.offset, atol=0.003)


def test_it_survives_a_fault_and_a_disable_and_moves_nothing_in_them(tmp_path):
    with machine(tmp_path) as plant:
        client, home = plant.client, np.array(plant.rig.home)
        client.set_offset(GROWTH)
        plant.sim.inject(0, "alarm")
        plant.step(100)
        assert refusal(client.set_offset, UP / 4) == Cause.FAULT_LATCHED
        for step in (client.reset, client.enable, client.disable, client.enable):
            step()
            plant.step(20)
            np.testing.assert_allclose(plant.sim.truth().pose, home + GROWTH, atol=0.003)
        client.move(UP, relative=True)
        client.set_offset(np.zeros(6))
        np.testing.assert_allclose(plant.sim.truth().pose, home + UP, atol=0.003)


def test_paths_leave_it_room_inside_the_soft_limits(tmp_path):
    with machine(tmp_path, limits={"travel": {"z": [-5.0, 5.0]}}) as plant:
        client, home = plant.client, np.array(plant.rig.home)
        assert refusal(client.move, home + 4.6 * UP) == Cause.TRAVEL
        client.move(home + 4.499 * UP)
        client.set_offset(UP / 2)
        assert 4.99 < plant.sim.truth().pose[2] - home[2] <= 5.001
        assert refusal(client.set_offset, 0.51 * UP) == Cause.OFFSET_TOO_LARGE
        assert refusal(client.set_offset, 1e50 * UP) == Cause.OFFSET_TOO_LARGE  # and too large for a REAL
        assert refusal(client.set_offset, np.nan * UP) == Cause.BAD_PARAMETER


def test_it_is_refused_where_there_is_no_room_or_no_leave(tmp_path):
    edge = {"pose": (np.array(Installation(tmp_path).rig.home) + 4.8 * UP).tolist()}
    with machine(tmp_path, limits={"travel": {"z": [-5.0, 5.0]}}, **edge) as plant:
        assert refusal(plant.client.set_offset, 0.4 * UP) == Cause.TRAVEL
    (tmp_path / "plain").mkdir()
    with Installation(tmp_path / "plain") as plant:
        assert refusal(plant.client.set_offset, 0.1 * UP) == Cause.OFFSET_NOT_ALLOWED
    with pytest.raises(InputError, match="of its stroke"), machine(tmp_path, limits={"offset": 60.0}):
        pass


def test_a_jam_is_a_fault(tmp_path):
    with machine(tmp_path) as plant:
        plant.sim.inject(3, "stall")
        assert refusal(plant.client.set_offset, UP / 4) == Cause.NOT_SETTLED
        assert plant.client.read().fault_subject == 4


def test_from_a_plc_and_the_command_line(tmp_path):
    with machine(tmp_path) as plant, plant.wire() as plc:
        words = struct.unpack(">12H", struct.pack(">6f", *GROWTH))
        for beat in range(10):  # what a PLC was writing before it connected is not run
            assert plc.write(500, beat, 7, *words) == []
            plant.step(5)
        assert plc.read(900, 2) == [7, Progress.NONE]
        assert plc.write(501, 8) == plc.write(500, 1, 8) == 2
        for beat in range(10, 60):
            plc.write(500, beat, 8, *words)
            plant.step(5)
        assert plc.read(900, 3) == [8, Progress.DONE, 0] and plc.read(906, 12) == list(words)
        np.testing.assert_allclose(plant.sim.truth().pose, plant.rig.home + GROWTH, atol=0.003)
        assert plant.wire().write(500, 1, 1, *words) == 6  # the PLC has the lease
        plant.sleep(0.6)
        assert (
            typed("offset", 0, 0, -0.25, 0, 0, 0, at=plant).stdout.split()[1] == "0.0,0.0,-0.25,0.0,0.0,0.0"
        )
        np.testing.assert_allclose(plant.sim.truth().pose, plant.rig.home - UP / 4, atol=0.003)
