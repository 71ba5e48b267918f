"""The client reports every refusal, notices a restart, and survives a closed connection."""

import numpy as np
import pytest
from pytest import approx

from command_line import typed
from installation import Installation
from poseloop.errors import InputError
from poseloop_edge.client import Client, CommandError, RestartError
from poseloop_edge.motion.codes import Cause, Code, State

BEYOND = (0, 0, 151, 0, 0, 0)


@pytest.fixture
def plant(tmp_path):
    with Installation(tmp_path, period_ms=20, limits={"actuator_speed": 100}) as running:
        running.client.enable()
        yield running


def at(z):
    return (0, 0, z, 0, 0, 0)


def paced(plant, poses, gap_s):
    for pose in poses:
        yield pose
        plant.run(gap_s)


@pytest.mark.parametrize("gap_s", [0, 0.001, 0.01, 0.05, None])
@pytest.mark.parametrize(("good", "bad", "after"), [(30, 100, 5), (30, 1, 30), (0, 1, 3), (30, 1, 0)])
def test_a_refused_target_is_named_at_any_pace_and_leaves_no_fault(plant, gap_s, good, bad, after):
    poses = [at(n / 10) for n in range(good)] + [BEYOND] * bad + [at(1)] * after
    with pytest.raises(CommandError) as error:
        plant.client.stream(poses if gap_s is None else paced(plant, poses, gap_s))
    assert (error.value.cause, error.value.subject, error.value.index) == (Cause.TRAVEL, 103, good)
    assert plant.cycles(40).state == State.READY
    assert plant.client.stream([at(0.5)]).pose[2] == approx(0.5, abs=0.01)


def test_the_sender_sets_the_pace_and_a_list_has_the_periods(plant):
    poses = [at(n / 200) for n in range(200)]
    for source, seconds in ((paced(plant, poses, 0.002), 0.4), (poses[::-4], 1.0)):
        start = plant.monotonic()
        plant.client.stream(source)
        assert seconds <= plant.monotonic() - start < seconds + 0.4


def test_a_source_that_fails_stops_the_stream_with_no_fault(plant):
    with pytest.raises(ZeroDivisionError):
        plant.client.stream(paced(plant, (at(50 + 1 / n) for n in range(9, -1, -1)), 0.02))
    assert plant.cycles(40).state == State.READY


def streamed(plant, heights, step_s):
    plant.client.close()
    rows = "".join(f"{n * step_s},0,0,{z},0,0,0\n" for n, z in enumerate(heights))
    return typed("stream", "-", at=plant, input="time,x,y,z,roll,pitch,yaw\n" + rows)


@pytest.mark.parametrize(("bad", "step_s"), [(1, 0.001), (30, 0.05)])
def test_the_command_names_the_row_that_was_refused(plant, bad, step_s):
    done = streamed(plant, [0] * 13 + [151] * bad + [0] * 20, step_s)
    assert done.returncode == 1 and "line 15: TRAVEL" in done.stderr
    assert plant.cycles(40).state == State.READY


@pytest.mark.parametrize(("hertz", "status"), [(0.3, 0), (5, 1)])
def test_the_command_refuses_a_motion_that_would_fall_short(plant, hertz, status):
    heights = []
    plant.each_cycle.append(lambda: heights.append(plant.sim.truth().pose[2]))
    done = streamed(plant, 10 * np.sin(2 * np.pi * hertz * 0.02 * np.arange(150)), 0.02)
    assert (np.ptp(heights) < 19, done.returncode, "with --speed" in done.stderr) == (status,) * 3


def restarted_behind(plant):
    client = Client(plant.client.site, plant.wire())
    plant.client.close()
    client.start(Code.MOVE, at(20), speed=0.01)
    plant.restart()
    client.wait_until(lambda reading: reading.ok)  # reading goes on, over a new connection
    return client


def test_a_restart_is_reported_once_and_nothing_is_sent(plant):
    client = restarted_behind(plant)
    plant.client.enable()
    plant.client.close()
    with pytest.raises(RestartError):
        client.move(at(2))
    assert plant.cycles(20).pose[2] < 0.5
    assert client.move(at(2)).in_position


def test_a_command_is_not_done_by_a_restart(plant):
    with pytest.raises(RestartError):
        restarted_behind(plant).finish()


def test_an_enable_starts_afresh(plant):
    client = restarted_behind(plant)
    client.enable()
    assert client.move(at(2)).in_position


def test_a_value_that_no_register_holds_is_refused_and_spoils_no_later_command(plant):
    for values, fields in (
        (["1"], {}),
        ([None], {}),
        (at(1), {"axes": 1 << 16}),
        (at(1), {"turn_speed": 1e50}),
    ):
        with pytest.raises(InputError, match="do not fit its registers"):
            plant.client.command(Code.MOVE, values, **fields)
    before = plant.sim.truth().q[0]
    plant.client.jog(np.float64(1), 0.5)  # as from a table of numbers
    assert plant.sim.truth().q[0] == approx(before + 0.5, abs=0.01)
