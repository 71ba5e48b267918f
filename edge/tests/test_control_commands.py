"""The commands as a user types them."""

import csv
import re
import signal
import subprocess
import time

import pytest
from pytest import approx

import reference
import support
from harness import Plant
from poseloop_edge.client import Client, CommandError
from poseloop_edge.motion.codes import State


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    with Plant(tmp_path_factory.mktemp("commands"), sim={"unhomed": True}) as running:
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
    plant.client.reset()
    if plant.client.enable().state == State.RECOVERY:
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


def test_queries_and_frames(plant):
    ready(plant)
    pose = (10, 0, -20, 0, 5, 0)
    assert numbers(plant.cli("reach", *pose)) == approx(reference.inverse(plant.rig, pose))
    assert "axis z, limit -150" in refusal(plant.cli("reach", 0, 0, -200, 0, 0, 0))
    assert [row["axis"] for row in rows(plant.cli("reach"))] == ["x", "y", "z", "roll", "pitch", "yaw"]
    assert float(rows(plant.cli("frame", "pivot", 0, -5, 0))[0]["y"]) == -5
    plant.client.set_frame("pivot", (0, 0, 0))
    plant.client.close()


def test_a_table_is_streamed_whole_or_not_at_all(plant):
    ready(plant)
    table = "time,x,y,z,roll,pitch,yaw\n0,0,0,0,0,0,0\n0.2,1,0,2,0,0,0\n0.4,2,0,3,0,0,0.1\n"
    before = plant.sim.truth().q
    assert "line 4: z is 'three'" in refusal(plant.cli("stream", "-", input=table.replace("3", "three")))
    assert plant.sim.truth().q == approx(before, abs=0.01)
    assert numbers(plant.cli("stream", "-", input=table)) == approx((2, 0, 3, 0, 0, 0.1), abs=0.02)


def test_a_stream_learns_at_once_that_it_was_stopped(plant):
    def endless():
        for step in range(3000):
            yield (0, 0, step / 100, 0, 0, 0)
            time.sleep(0.02)
            if step == 10:
                other.stop()
        pytest.fail("the stream went on")

    ready(plant)
    with Client.open(plant.site) as other, pytest.raises(CommandError, match=r"STOP|STREAM_TIMEOUT"):
        plant.client.stream(endless())


@pytest.mark.parametrize("how", ["stop", "ctrl-c"])
def test_a_move_is_stopped_with_no_fault(plant, how):
    ready(plant)
    command = [
        *support.POSELOOP,
        "move",
        *map(str, (0, 0, 140, 0, 0, 0, "--speed", 0.01, "--site", plant.site)),
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as move:
        plant.client.wait_until(lambda reading: reading.state == State.MOVING)
        plant.cli("stop") if how == "stop" else move.send_signal(signal.SIGINT)
        said = move.communicate(timeout=30)[1]
    assert move.returncode != 0
    assert "STOPPED" in said if how == "stop" else "Traceback" not in said
    assert plant.client.wait_until(lambda reading: reading.at_rest).state == State.READY


def test_the_demo_moves_a_hybrid_and_reports_its_error():
    bundle = support.stored_bundle("sg3")
    demo = support.poseloop("demo", "sg3", "--bundle", bundle, "--period-ms", 10)
    assert demo.returncode == 0, demo.stderr
    assert float(re.search(r"at rest, largest error +(\S+) mm", demo.stdout)[1]) < 0.02
    assert "Cycle timing at 100 Hz" in demo.stdout
