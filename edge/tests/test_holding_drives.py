"""No command steps a drive that holds. Judged by where the simulated actuators really are."""

import numpy as np
import pytest

import support
from motion_bench import benches
from poseloop_edge.motion.codes import Cause, Code, Progress, State
from poseloop_edge.portable.drive_codes import JUMPED


@pytest.fixture
def start(tmp_path):
    yield from benches(tmp_path)


FAST = {"actuator_speed": 100.0}


def stopped_by(start, kind, limits, distance=100, profile="generic"):
    bench = start(limits=limits, sim={"profile": profile}).ready()
    bench.sim.inject(2, kind)
    assert bench.attempt(Code.MOVE, 0, 0, distance).progress == Progress.ERROR
    bench.until(lambda: bench.sup.at_rest)
    bench.forget()
    return bench


def assert_nothing_moved(bench):
    bench.run(0.2)
    assert np.ptp(bench.truth, axis=0).max() < 0.002 and all(bench.torque)


@pytest.mark.parametrize(
    ("limits", "distance", "profile"),
    [(None, 100, "generic"), (FAST, 100, "cia402-stream"), (None, 0.5, "generic"), (FAST, 100, "leadshine")],
)
def test_no_command_steps_a_leg_whose_register_is_frozen(start, limits, distance, profile):
    bench = stopped_by(start, "freeze", limits, distance, profile)
    bench.hold = True
    for code, values, actuator in [
        (Code.RESET, [], 0),
        (Code.ENABLE, [], 0),
        (Code.SET_PIVOT, [1, 2, 3], 0),
        (Code.ZERO, [bench.q[0]], 1),
        (Code.STOP, [], 0),
        (Code.RESET, [], 0),
    ]:
        bench.do(code, *values, actuator=actuator)
        assert_nothing_moved(bench)
    bench.deploy(support.stored_bundle("ybt6-250"))
    for code, value in ((Code.MOVE, 0), (Code.JOG, 1), (Code.ZERO, bench.q[2]), (Code.ZERO, bench.q[2])):
        assert bench.refused(code, value, actuator=3) == (Cause.LEFT_HALTED, 3)
    assert_nothing_moved(bench)
    assert (bench.sup.state, bench.sup.notice_subject) == (State.RECOVERY, 3)


@pytest.mark.parametrize("distance", [100, 0.5])
@pytest.mark.parametrize("ending", ["stop", "kill", "kill_service"])
def test_nor_does_an_enable_after_a_restart_whatever_else_is_doubted(start, distance, ending):
    bench = stopped_by(start, "freeze", FAST, distance)
    bench.runtime.bank.actuators[2].position.trust.suspect |= JUMPED
    bench.run(0.1)
    for _ in range(2):
        getattr(bench, ending)()
        bench.start()
        assert not bench.client.read().ok
        bench.do(Code.ENABLE)
        assert_nothing_moved(bench)


def test_nor_does_one_after_a_restart_on_a_full_disk(start):
    bench = start(limits=FAST).ready()
    bench.run(0.1)
    bench.disk_full = True
    bench.sim.inject(2, "freeze")
    bench.attempt(Code.MOVE, 0, 0, 100)
    bench.until(lambda: bench.sup.at_rest)
    bench.restart()
    bench.forget()
    bench.do(Code.ENABLE)
    assert_nothing_moved(bench)


def test_a_register_that_was_restored_between_two_runs_is_seen_to_be_alive(start):
    bench = stopped_by(start, "freeze", FAST)
    bench.stop()
    bench.sim.clear()
    bench.start()
    bench.do(Code.ENABLE)
    assert_nothing_moved(bench)
    assert not bench.motors[2].halted


@pytest.mark.parametrize("profile", ["generic", "cia402-stream"])
@pytest.mark.parametrize("freezes", ["in a move", "early", "at the last moment", "and is stopped"])
def test_homing_never_sends_a_leg_to_its_frozen_reading(start, profile, freezes):
    """The register freezes while the leg is above its home, so a return to that reading would be upward."""
    bench = start(limits=FAST, sim={"profile": profile}).ready()
    bench.do(Code.MOVE, 0, 0, 90)
    bench.hold, bench.motors[2].speed = True, 100 if freezes == "early" else 400
    if freezes == "in a move":
        bench.sim.inject(2, "freeze")
        bench.attempt(Code.MOVE)
        bench.do(Code.RESET)
    bench.forget()
    home = bench.send(Code.HOME, actuator=3)
    if freezes != "in a move":
        bench.until(lambda: bench.q[2] - bench.motors[2].home < (5 if "last" in freezes else 50))
        bench.sim.inject(2, "freeze")
    if freezes.endswith("stopped"):
        bench.do(Code.STOP)
    assert bench.finish(home).progress != Progress.DONE
    bench.run(0.3)
    assert np.diff(bench.truth, axis=0)[:, 2].max() < 0.002
    assert bench.sup.state == State.RECOVERY and not bench.client.read().ok


def test_a_register_that_thaws_has_its_drive_follow_again_from_where_it_is(start):
    bench = stopped_by(start, "freeze", None)
    bench.do(Code.RESET)
    bench.sim.clear()
    assert_nothing_moved(bench)
    assert not bench.motors[2].halted


@pytest.mark.parametrize(("way_out", "springs"), [(Code.JOG, True), (Code.ZERO, False), (Code.HOME, False)])
def test_a_leg_that_was_jammed_does_not_leap_once_freed(start, way_out, springs):
    bench = stopped_by(start, "stall", FAST)
    bench.motors[2].stalled = springs
    bench.sim.clear()
    bench.do(Code.RESET)
    assert_nothing_moved(bench)
    bench.hold = True
    bench.do(way_out, 1.0 if way_out == Code.JOG else bench.q[2], actuator=3)
    assert bench.sup.state == State.READY and bench.rates(bench.truth, 1).max() < 12
    bench.do(Code.MOVE)


def test_nor_does_it_when_homed_by_a_copy_of_the_first_releases_generic_profile(start, tmp_path):
    """That one lifts the halt before it starts homing. The leg's old target is above it, and home below."""
    profile = tmp_path / "mine.toml"
    home = "[{ address = 10, values = [1] }, { address = 10, values = [9] }]"
    profile.write_text(f'based_on = "generic"\n[writes]\nhome = {home}\n')
    bench = start(limits=FAST, sim={"profile": str(profile), "model": "generic"}).ready()
    bench.do(Code.MOVE, 0, 0, 10)
    bench.sim.inject(2, "stall")
    bench.attempt(Code.MOVE, 0, 0, 100)
    bench.do(Code.RESET)
    bench.motors[2].stalled, bench.hold = False, True
    bench.forget()
    bench.do(Code.HOME, actuator=3)
    assert np.diff(bench.truth, axis=0)[:, 2].max() < 0.002
    assert bench.sup.state == State.READY


def test_a_sound_homing_gives_no_notice_of_a_jam_or_a_changed_count(start):
    bench = start(limits=FAST).ready()
    bench.do(Code.MOVE, 0, 0, 20)
    bench.do(Code.ZERO, bench.q[1] + 0.02, actuator=2)
    bench.hold, notices = True, set()
    bench.each_cycle.append(lambda: notices.add(bench.sup.notice))
    bench.do(Code.HOME)
    assert notices == {Cause.NONE}
