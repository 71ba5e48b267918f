"""The commands as a user types them."""

import csv
import re
import signal
import subprocess
from functools import partial

import pytest
from pytest import approx

import reference
import support
from command_line import typed
from harness import Plant
from installation import Installation
from poseloop_edge.client import CommandError
from poseloop_edge.motion.codes import Code, State


@pytest.fixture
def plant(tmp_path):
    with Installation(tmp_path, sim={"unhomed": True}) as running:
        running.cli = partial(typed, at=running)
        running.step(5)
        yield running


def rows(done):
    assert done.returncode == 0, done.stderr
    return list(csv.DictReader(done.stdout.splitlines()))


def numbers(done):
    return [float(value) for value in rows(done)[0].values()]


def refusal(done):
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


def ready(plant):
    plant.client.enable()
    plant.client.home()
    plant.client.close()


def test_a_session_from_power_on(plant):
    assert "the pose is NOT_HOMED (actuator 1)" in refusal(plant.cli("status"))
    assert "Enable them first" in refusal(plant.cli("move", 0, 0, 1, 0, 0, 0))
    assert "RECOVERY" in plant.cli("enable").stderr
    assert "READY" in plant.cli("home").stderr

    target = (-1.5, 2, -3, 0.1, -0.2, 0.3)
    assert numbers(plant.cli("move", *target)) == approx(target, abs=0.02)
    assert plant.sim.truth().pose == approx(target, abs=0.02)
    (status,) = rows(plant.cli("status"))
    assert (status["status"], status["state"], float(status["x"])) == ("OK", "READY", approx(-1.5, abs=0.02))

    before = plant.sim.truth().q[0]
    assert numbers(plant.cli("jog", 1, -0.5))[0] == approx(before - 0.5, abs=0.01)
    assert numbers(plant.cli("zero", 1, before - 0.5))[0] == approx(before - 0.5, abs=0.01)
    assert "DISABLED" in plant.cli("disable").stderr
    assert not any(drive.enabled for drive in plant.sim.drives())


def test_each_frames_pose_is_under_its_own_name(plant):
    ready(plant)
    assert list(rows(plant.cli("move", 0, 0, 1, 0, 0, 0))[0])[:3] == ["x", "y", "z"]
    plant.cli("frame", "work", 0, 0, 5, 0, 0, 0)
    (moved,), (status,) = rows(plant.cli("move", 0, 0, -3, 0, 0, 0)), rows(plant.cli("status"))
    assert "z" not in moved and len(status) == 22
    assert (float(moved["work_z"]), float(status["z"])) == approx((-3, 2), abs=0.02)

    shown = plant.cli("status", terminal=True).stdout
    assert "Uniqueness: searched, not proved" in shown  # as every bundle of format 1 is
    heights = {line[:10]: float(line.split()[4]) for line in shown.splitlines() if " frame " in line}
    assert heights == approx({"Base frame": 2, "Work frame": -3}, abs=0.02)
    assert "READY" in shown and "e-" not in shown

    for reading in (plant.client.move([0, 0, -4, 0, 0, 0]), plant.client.read()):
        assert (reading.work_pose[2], reading.pose[2]) == approx((-4, 1), abs=0.02)


def test_queries_and_frames(plant):
    ready(plant)
    pose = (10, 0, -20, 0, 5, 0)
    assert numbers(plant.cli("reach", *pose)) == approx(reference.inverse(plant.rig, pose))
    assert "axis z, limit -150" in refusal(plant.cli("reach", 0, 0, -200, 0, 0, 0))
    assert [row["axis"] for row in rows(plant.cli("reach"))] == ["x", "y", "z", "roll", "pitch", "yaw"]
    assert float(rows(plant.cli("frame", "pivot", 0, -5, 0))[0]["y"]) == -5


def test_a_table_is_streamed_whole_or_not_at_all(plant):
    ready(plant)
    table = "time,x,y,z,roll,pitch,yaw\n0,0,0,0,0,0,0\n0.2,1,0,2,0,0,0\n0.4,2,0,3,0,0,0.1\n"
    before = plant.sim.truth().q
    assert "line 4: z is 'three'" in refusal(plant.cli("stream", "-", input=table.replace("3", "three")))
    assert plant.sim.truth().q == approx(before, abs=0.01)
    assert numbers(plant.cli("stream", "-", input=table)) == approx((2, 0, 3, 0, 0, 0.1), abs=0.02)


def test_a_stream_takes_the_names_and_options_of_every_table(plant):
    ready(plant)
    table = "Zeit,surge,sway,heave,rx,ry,rz,rw\n0,0,0,0,0,0,0,1\n400,0.002,0,0.003,0,0,0.000873,1\n"
    played = plant.cli("stream", "-", "--columns", "time=Zeit", "--units", "m,ms", input=table)
    assert numbers(played) == approx((2, 0, 3, 0, 0, 0.1), abs=0.02)


def test_a_stream_under_unknown_words_moves_only_by_numbers_that_show_their_unit(plant):
    ready(plant)
    table = "Wymiary w calach\ntime,x,y,z,roll,pitch,yaw\n0,0,0,0,0,0,0\n5,0,0,{},0,0,0\n"
    assert "line 1: 'wymiary w calach'" in refusal(plant.cli("stream", "-", input=table.format(0.5)))
    assert plant.cli("stream", "-", "--dry-run", input=table.format(12.7)).returncode == 0


def test_a_stream_learns_at_once_that_it_was_stopped(plant):
    def endless():
        for step in range(3000):
            yield (0, 0, step / 100, 0, 0, 0)
            plant.run(0.02)
            if step == 10:
                other.stop()
        pytest.fail("the stream went on")

    ready(plant)
    with plant.connect() as other, pytest.raises(CommandError, match=r"STOP|STREAM_TIMEOUT"):
        plant.client.stream(endless())


def test_stop_ends_another_clients_move_with_no_fault(plant):
    ready(plant)
    plant.client.start(Code.MOVE, (0, 0, 140, 0, 0, 0))
    plant.until(lambda: plant.client.poll().pose[2] > 1)
    plant.each_cycle.append(plant.client.poll)
    assert "READY" in plant.cli("stop").stderr
    with pytest.raises(CommandError, match="STOPPED"):
        plant.client.finish()


def test_ctrl_c_stops_a_move_with_no_fault(tmp_path):
    with Plant(tmp_path) as plant:
        plant.client.enable()
        plant.client.close()
        words = map(str, ("move", 0, 0, 140, 0, 0, 0, "--speed", 0.01, "--site", plant.site))
        with subprocess.Popen([*support.POSELOOP, *words], stderr=subprocess.PIPE, text=True) as move:
            plant.client.wait_until(lambda reading: reading.state == State.MOVING)
            move.send_signal(signal.SIGINT)
            said = move.communicate(timeout=30)[1]
        assert move.returncode != 0 and "Traceback" not in said
        assert plant.client.wait_until(lambda reading: reading.at_rest).state == State.READY


def test_the_demo_moves_a_hybrid_and_reports_its_error():
    bundle = support.stored_bundle("sg3")
    demo = support.poseloop("demo", "sg3", "--bundle", bundle, "--period-ms", 40)
    assert demo.returncode == 0, demo.stderr
    assert float(re.search(r"at rest, largest error +(\S+) mm", demo.stdout)[1]) < 0.02
    assert "Cycle timing at 25 Hz" in demo.stdout


def test_stream_takes_the_names_that_inverse_does(plant):
    ready(plant)
    table = support.DATA / "tables/trajectory-rx.csv"
    last = [float(cell) for cell in table.read_text().split()[-1].split(",")[1:]]
    assert numbers(plant.cli("stream", table)) == approx(last, abs=0.02)
