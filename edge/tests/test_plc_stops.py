"""A stop is lifted only by whoever set it, or deliberately. All these clients are on one machine."""

import pytest

from command_line import typed
from installation import Installation
from poseloop_edge.client import CommandError
from poseloop_edge.client.handshake import STOP
from test_plc_handshake import BUSY, Plc


class ClosingPlc(Plc):
    """Closes its connection on any exception, as OpenPLC does."""

    def scan(self):
        if (reply := super().scan()) != []:
            self.close()
        return reply


@pytest.fixture
def plant(tmp_path):
    with Installation(tmp_path) as running:
        yield running


def held(plant):
    return plant.cycles(3).stop_held


def leave_a_stop(plant, host="127.0.0.1"):
    with plant.wire(host) as panel:
        panel.write(1, 1)


def test_a_panel_that_has_gone_keeps_its_stop_against_every_routine_zero(plant):
    with Plc(plant) as plc, plant.wire() as twin, plant.wire("127.0.0.9") as other:
        plc.scan()
        twin.write(1, 0)
        leave_a_stop(plant)
        twin.write(1, 0)
        other.write(1, 0)
        for plc.stop in (0, 1, 0):
            plc.scan()
            plc.close()
    assert typed("stop", at=plant).returncode == 0
    assert held(plant)
    plant.client.enable()
    with pytest.raises(CommandError, match="stop --release"):
        plant.client.move([0] * 6)


@pytest.mark.parametrize("returned", [False, True])
def test_a_client_that_is_killed_leaves_its_stop_only_if_that_had_not_returned(plant, returned):
    plant.client.enable()
    other = plant.connect()
    if returned:
        other.stop()
    else:
        other.connection.write(STOP, [1])
    other.close()
    assert held(plant) != returned
    if not returned:
        with pytest.raises(CommandError, match=r"STOP_HELD.*poseloop stop --release"):
            plant.client.move([0] * 6)
        assert typed("stop", "--release", at=plant).returncode == 0
    assert plant.client.move([0, 0, 1, 0, 0, 0]).ok


def test_the_panel_lifts_it_from_a_new_connection(plant):
    leave_a_stop(plant)
    with plant.wire() as panel:
        panel.write(1, 0)
    assert not held(plant)


def test_a_panel_that_came_back_before_its_old_connection_died_lifts_it_by_pressing_again(plant):
    with plant.wire() as old, plant.wire() as new:
        old.write(1, 1)
        new.write(1, 0)
        old.close()
        for level, expected in ((0, 1), (1, 1), (0, 0)):
            new.write(1, level)
            assert held(plant) == expected


def test_a_plc_that_closes_on_each_exception_holds_stop_and_lifts_it_and_later_commands(plant):
    with Plc(plant) as commander, ClosingPlc(plant, 7) as closing:
        commander.scan()
        for closing.stop in (1, 0):
            for _ in range(20):
                assert closing.scan() == BUSY
                assert commander.scan() == []
                assert held(plant) == closing.stop
        commander.close()
        closing.scan()
        assert closing.run(1).state.name == "READY"


def test_release_lifts_the_stops_of_those_who_have_gone_and_no_others(plant):
    leave_a_stop(plant, "127.0.0.8")
    with plant.wire() as panel:
        panel.write(1, 1)
        refused = typed("stop", "--release", at=plant)
        assert refused.returncode == 1 and "still connected" in refused.stderr
        panel.write(1, 0)
    assert not held(plant)


@pytest.mark.parametrize("damaged", [False, True])
def test_a_stop_outlives_the_runtime(plant, damaged):
    with plant.wire("127.0.0.8") as panel:
        panel.write(1, 1)
        plant.run(0.06)
        plant.kill()
    if damaged:
        (plant.client.site.state_dir / "stops.toml").write_text("")
    plant.start()
    assert held(plant) and ("not known" if damaged else "held by 127.0.0.8") in plant.log
    assert typed("stop", "--release", at=plant).returncode == 0
    plant.restart()
    assert not held(plant)
