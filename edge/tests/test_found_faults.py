"""Faults that the episodes of `stateful` found, each cut down to what it needs."""

import numpy as np
import pytest
from pytest import approx

from corrected import correct
from installation import Installation
from poseloop import Status
from poseloop_edge.client import CommandError
from poseloop_edge.motion.codes import Cause, Code, State


def watch_for_wrong_poses(plant):
    def check():
        if plant.record["status"] == Status.OK:
            assert plant.record["q"][:6] == approx(plant.sim.truth().q[:6], abs=0.01)

    plant.each_cycle.append(check)


def work(plant, seconds):
    for _ in range(round(seconds / 0.02)):
        plant.client.beat()
        plant.sleep(0.02)


def test_a_frozen_count_is_doubted_though_another_fault_ends_the_move_first(tmp_path):
    with Installation(tmp_path, period_ms=10, sim={"profile": "cia402"}, limits={"actuator_speed": 40}) as p:
        p.client.enable()
        p.client.start(Code.MOVE, [0, 0, 60, 0, 0, 0])
        work(p, 0.5)
        p.sim.inject(4, "freeze")
        work(p, 0.14)
        p.sim.inject(0, "disconnect")
        p.sleep(2)
        assert p.client.read().fault == Cause.DRIVE_LOST
        p.client.reset()
        reading = p.cycles(5)
        assert (reading.ok, reading.notice, reading.notice_subject) == (False, Cause.NOT_FOLLOWED, 5)


@pytest.mark.parametrize(("profile", "period_ms"), [("generic", 4), ("generic", 20), ("cia402", 10)])
def test_a_count_that_freezes_in_a_fast_move_gives_no_pose_long_before_the_fault(
    tmp_path, profile, period_ms
):
    limits = {"actuator_speed": 100, "path_error": 5}
    with Installation(tmp_path, period_ms=period_ms, sim={"profile": profile}, limits=limits) as p:
        p.client.enable()
        p.client.start(Code.MOVE, [0, 0, 100, 0, 0, 0])
        work(p, 0.5)
        p.sim.inject(4, "freeze")
        froze_at, unseen = p.sim.drives()[4].q, [0.0]
        p.each_cycle.append(
            lambda: p.record["status"] == Status.OK and unseen.append(p.sim.drives()[4].q - froze_at)
        )
        work(p, 0.08)
        reading = p.client.read()
        assert (reading.status, reading.culprit, reading.fault) == (Status.NO_DATA, 5, Cause.NONE)
        work(p, 1)
        assert p.sim.drives()[4].q - froze_at > 10 and max(unseen) < (4 if period_ms == 4 else 1.5)


def test_homing_does_not_vouch_for_a_frozen_register_nor_send_the_leg_back(tmp_path):
    with Installation(tmp_path, sim={"pose": (0, 0, 20, 0, 0, 0)}) as p:
        p.client.enable()
        p.sim.inject(2, "freeze")
        watch_for_wrong_poses(p)
        with pytest.raises(CommandError) as refused:
            p.client.home()
        assert (refused.value.cause, refused.value.subject) == (Cause.NOT_FOLLOWED, 3)
        p.sleep(0.5)
        assert p.sim.truth().pose == approx(np.zeros(6), abs=1e-3)
        p.sim.clear()
        p.client.home()
        assert p.client.read().ok


def test_a_homing_that_is_over_between_two_readings_does_not_keep_the_zero(tmp_path):
    with Installation(tmp_path, period_ms=100, sim={"profile": "leadshine"}) as p:
        p.client.enable()
        p.sim.inject(1, "jump", amount=30)
        p.step(10)
        p.client.zero(2, p.sim.truth().q[1])
        p.client.reset()
        watch_for_wrong_poses(p)
        assert p.client.home(2).ok


def test_a_jump_in_a_drive_that_waits_at_home_for_the_others_is_kept(tmp_path):
    with Installation(tmp_path, sim={"pose": (0, 0, 20, 0, 0, 0)}) as p:
        p.client.enable()
        p.sim.inject(5, "stall", seconds=1.0)
        p.client.start(Code.HOME, hold=True)
        work(p, 0.6)
        p.sim.inject(0, "jump", amount=3)
        watch_for_wrong_poses(p)
        with pytest.raises(CommandError) as refused:
            p.client.finish()
        assert (refused.value.cause, refused.value.subject) == (Cause.IMPLAUSIBLE, 1)
        assert p.client.home(1).ok


@pytest.mark.parametrize("profile", ["generic", "cia402", "igus-d1"])
@pytest.mark.parametrize("seconds", [0.3, 0.5, 0.7])
def test_a_jump_soon_after_a_homing_too_short_to_be_seen_is_kept(tmp_path, profile, seconds):
    sim = {"profile": profile, "pose": (0, 0, 0.08, 0, 0, 0)}
    with Installation(tmp_path, period_ms=20, sim=sim) as p:
        p.client.enable()
        p.client.start(Code.HOME, hold=True)
        work(p, seconds)
        p.sim.inject(3, "jump", amount=-6)
        watch_for_wrong_poses(p)
        work(p, 2)
        reading = p.client.read()
        assert (reading.ok, reading.notice, reading.notice_subject) == (False, Cause.IMPLAUSIBLE, 4)


def test_a_drive_that_does_not_take_its_move_is_named_and_not_those_that_wait_for_it(tmp_path):
    with Installation(tmp_path, period_ms=20, sim={"profile": "igus-d1"}) as p:
        p.sim.inject(4, "jump", amount=-900)  # to below count 0, where this drive takes no target
        p.step(5)
        p.client.enable()
        p.client.zero(5, p.sim.truth().q[4])
        with pytest.raises(CommandError) as refused:
            p.client.move([0, 0, 1, 0, 0, 0])
        assert (refused.value.cause, refused.value.subject) == (Cause.DRIVE_TIMEOUT, 5)
        p.client.reset()
        assert p.client.read().ok
        p.client.home(5)
        assert p.client.move([0, 0, 1, 0, 0, 0]).pose[2] == approx(1, abs=0.01)


def test_a_stream_stops_in_time_whatever_share_each_axis_had(tmp_path):
    dice, stops = np.random.default_rng(0), []
    with Installation(tmp_path, period_ms=10, limits={"actuator_speed": 30}) as p:
        p.client.enable()
        for _ in range(8):
            here = p.client.read().pose
            for _ in range(3):
                target = here + dice.uniform(-1, 1, 6) * [8, 8, 8, 1, 1, 1]
                for _ in range(3):
                    p.client.start(Code.STREAM, target)
                    p.sleep(0.05)
            began = p.monotonic()
            p.client.command(Code.STOP)
            stops.append(p.monotonic() - began)
            p.client.reset()
    assert max(stops) < 0.6, stops


def test_a_late_reading_of_a_drive_that_moves_in_steps_is_no_jump(tmp_path):
    sim = {"profile": "cia402-stream", "lag_ms": 10}
    with Installation(tmp_path, period_ms=50, sim=sim, limits={"actuator_speed": 115}) as p:
        p.client.enable()
        p.client.start(Code.MOVE, [0, 0, 140, 0, 0, 0])
        p.step(5)
        p.sim.inject(5, "delay", seconds=0.035)
        assert p.client.finish().ok


def test_a_jump_that_has_been_zeroed_away_does_not_hide_the_next(tmp_path):
    with Installation(tmp_path, period_ms=10) as p:
        p.client.enable()
        p.sim.inject(3, "jump", amount=25)
        p.step(3)
        p.client.reset()
        p.client.zero(4, p.sim.truth().q[3])
        p.sim.inject(3, "jump", amount=-1.3)
        assert p.cycles(10).fault == Cause.REFERENCE_LOST


@pytest.mark.parametrize("profile", ["cia402", "cia402-stream"])
def test_an_enable_that_starts_again_keeps_the_torque_that_it_has_given(tmp_path, profile):
    with Installation(tmp_path, period_ms=40, sim={"profile": profile}) as p:
        motor = p.sim.units[2].motor
        for cycles in range(3, 9):
            p.client.start(Code.ENABLE)
            p.step(cycles)
            losses = motor.torque_losses
            p.sim.inject(2, "garbage")
            p.client.finish()
            assert motor.enabled and motor.torque_losses == losses
            p.client.disable()


def test_a_reading_that_follows_a_long_step_closely_is_no_jump(tmp_path):
    sim, limits = {"profile": "cia402-stream", "lag_ms": 2}, {"actuator_speed": 30}
    with Installation(tmp_path, period_ms=100, sim=sim, limits=limits, jitter_us=400) as p:
        p.client.enable()
        for z in (140, -140, 0):
            assert p.client.move([0, 0, z, 0, 0, 0]).ok


def test_a_zero_is_refused_if_the_side_of_the_backlash_is_lost_while_it_waits(tmp_path):
    with Installation(tmp_path, period_ms=50, sim={"backlash": 0.04}, start=False) as p:
        correct(p, 0.04)
        p.start()
        p.client.wait_until(lambda reading: reading.ok)
        p.client.enable()
        p.client.jog(1, 1.0)
        p.sim.inject(0, "drop", count=3)
        with pytest.raises(CommandError, match="SIDE_UNKNOWN"):
            p.client.zero(1, p.sim.truth().q[0])


def test_a_count_that_stood_far_from_its_set_point_is_doubted_after_a_kill(tmp_path):
    with Installation(tmp_path, limits={"actuator_speed": 100, "following_error": 50}) as p:
        p.client.enable()
        p.client.start(Code.MOVE, [0, 0, 100, 0, 0, 0])
        work(p, 0.4)
        p.sim.inject(1, "freeze")
        work(p, 0.2)
        assert not p.client.read().fault
        p.kill()
        p.start()
        reading = p.cycles(5)
        assert (reading.ok, reading.notice, reading.notice_subject) == (False, Cause.NOT_FOLLOWED, 2)


def test_a_jump_toward_the_set_point_of_a_jammed_actuator_is_caught(tmp_path):
    with Installation(tmp_path, limits={"actuator_speed": 100}) as p:
        p.client.enable()
        p.client.start(Code.MOVE, [0, 0, 100, 0, 0, 0])
        work(p, 0.4)
        p.sim.inject(1, "stall")
        work(p, 0.06)
        p.sim.inject(1, "jump", amount=1.1)
        assert p.cycles(5).fault == Cause.REFERENCE_LOST


@pytest.mark.parametrize(
    ("ends_by", "cycles", "amount"),
    [("halt", 0, -4), ("halt", 2, -4), ("halt", 6, 4), ("halt", 17, -4), ("alarm", 3, 4), ("alarm", 3, -4)],
)
def test_what_a_jammed_leg_had_to_make_up_hides_no_jump_after_its_motion(tmp_path, ends_by, cycles, amount):
    with Installation(tmp_path, period_ms=10, limits={"actuator_speed": 200}) as p:
        p.client.enable()
        p.client.start(Code.MOVE, [0, 0, 100, 0, 0, 0])
        work(p, 0.3)
        p.sim.inject(1, "stall")
        work(p, 0.1)
        if ends_by == "alarm":
            p.sim.inject(1, "alarm")
        while p.sim.units[1].motor.enabled and not p.sim.units[1].motor.halted:
            p.client.beat()
            p.step()
        p.step(cycles)
        p.sim.inject(1, "jump", amount=amount)
        p.step(3)
        p.sim.clear()
        p.sleep(0.5)
        p.client.reset()
        reading = p.cycles(20)
        assert (reading.ok, reading.notice, reading.notice_subject) == (False, Cause.IMPLAUSIBLE, 2)


@pytest.mark.parametrize("amount", [1.01, -1.01])
def test_a_short_jam_that_has_been_made_up_hides_no_jump(tmp_path, amount):
    with Installation(tmp_path, period_ms=4, limits={"actuator_speed": 100}) as p:
        p.client.enable()
        p.client.start(Code.MOVE, [0, 0, 100, 0, 0, 0])
        work(p, 0.4)
        p.sim.inject(1, "stall")
        p.step(6)
        p.sim.clear()
        assert p.cycles(10).ok
        p.sim.inject(1, "jump", amount=amount)
        watch_for_wrong_poses(p)
        assert p.cycles(5).fault == Cause.REFERENCE_LOST


def test_a_doubt_that_arises_after_the_service_has_died_reaches_the_next_run(tmp_path):
    with Installation(tmp_path, limits={"actuator_speed": 100}) as p:
        p.client.enable()
        p.client.start(Code.MOVE, [0, 0, 100, 0, 0, 0])
        work(p, 0.4)
        p.sim.inject(1, "freeze")
        p.kill_service()
        p.start()
        reading = p.cycles(5)
        assert (reading.ok, reading.notice_subject) == (False, 2)


@pytest.mark.parametrize("frozen", [True, False])
@pytest.mark.parametrize("profile", ["cia402", "igus-d1", "oriental-az"])
def test_a_count_that_freezes_at_a_kill_gives_no_pose_if_its_drive_says_it_runs_on(tmp_path, profile, frozen):
    with Installation(tmp_path, period_ms=20, sim={"profile": profile}, limits={"actuator_speed": 20}) as p:
        p.client.enable()
        p.client.start(Code.MOVE, [0, 0, 15, 0, 0, 0])
        work(p, 0.4)
        if frozen:
            p.sim.inject(1, "freeze")
        p.kill()
        p.start()
        p.step(7)
        assert p.sim.drives()[1].moving and p.client.read().ok != frozen
        p.sleep(2)
        stood = p.sim.truth().q[1]
        p.client.enable()
        assert p.cycles(20).notice == (Cause.LEFT_HALTED if frozen else Cause.NONE)
        assert p.sim.truth().q[1] == approx(stood, abs=0.01)


def enable_all_but_2(p):
    with pytest.raises(CommandError, match=r"LEFT_HALTED \(cause 82, actuator 2"):
        p.client.enable()


def strand(p, kind, how):
    """Actuator 2 stands in a fast move, and then loses its torque."""
    p.client.enable()
    p.client.start(Code.MOVE, [0, 0, 100, 0, 0, 0])
    work(p, 0.4)
    p.sim.inject(1, kind)
    work(p, 0.8)
    if how == "torque_off":
        p.sim.inject(1, how)
        p.step(3)
    p.client.reset()
    if how != "torque_off":
        p.client.disable()
    if how == "restart":
        p.kill()
        p.start()
        p.step(5)


@pytest.mark.parametrize("profile", ["generic", "cia402-stream"])
@pytest.mark.parametrize("how", ["disable", "torque_off", "restart"])
def test_a_loss_of_torque_does_not_send_a_leg_to_its_frozen_reading(tmp_path, profile, how):
    with Installation(tmp_path, period_ms=10, sim={"profile": profile}, limits={"actuator_speed": 100}) as p:
        strand(p, "freeze", how)
        stood = p.sim.truth().q[:6]
        for _ in range(2):
            enable_all_but_2(p)
        reading = p.cycles(20)
        assert (reading.state, reading.fault, reading.notice_subject) == (State.RECOVERY, Cause.NONE, 2)
        assert p.sim.truth().q[:6] == approx(stood, abs=0.01)
        p.sim.clear()
        p.step(20)
        assert p.sim.units[1].motor.enabled and p.sim.truth().q[:6] == approx(stood, abs=0.01)


@pytest.mark.parametrize("way_out", ["push", "zero", "zero unhomed"])
def test_a_jammed_leg_that_was_freed_without_torque_gets_back_to_work(tmp_path, way_out):
    with Installation(tmp_path, period_ms=10, limits={"actuator_speed": 100}) as p:
        strand(p, "stall", "disable")
        p.sim.clear()
        enable_all_but_2(p)
        with pytest.raises(CommandError, match="LEFT_HALTED"):
            p.client.home(2)
        if way_out == "push":
            p.sim.push(1, p.sim.truth().q[1] + 0.01)
            p.step(20)
            p.client.jog(2, 1.0)
        elif way_out == "zero":
            p.client.zero(2, p.sim.truth().q[1])
        else:
            p.sim.inject(1, "unhome")
            p.client.zero(2, p.cycles(2).actuators[1])
            p.client.home()
        assert p.client.move([0, 0, 5, 0, 0, 0]).ok
        assert p.sim.truth().pose == approx([0, 0, 5, 0, 0, 0], abs=0.01)


@pytest.mark.parametrize("cycles", [15, 30, 34, 35, 36, 37, 38])
def test_a_jump_that_has_been_homed_away_does_not_hide_the_next(tmp_path, cycles):
    with Installation(tmp_path, period_ms=10) as p:
        p.client.enable()
        p.sim.inject(3, "jump", amount=25)
        p.step(3)
        p.client.reset()
        p.client.start(Code.HOME, actuator=4, hold=True)
        for _ in range(cycles):
            p.client.beat()
            p.step()
        p.sim.inject(3, "jump", amount=-1.3)
        watch_for_wrong_poses(p)
        work(p, 0.6)
        assert p.client.read().notice == Cause.IMPLAUSIBLE


def test_a_second_jump_is_not_taken_for_motion_across_the_backlash(tmp_path):
    with Installation(tmp_path, period_ms=10, sim={"backlash": 0.04}, start=False) as p:
        correct(p, 0.04)
        p.start()
        p.client.wait_until(lambda reading: reading.ok)
        p.client.enable()
        for amount in (-100, 3):
            p.sim.inject(0, "jump", amount=amount)
            p.step(4)
        p.client.reset()
        with pytest.raises(CommandError, match="SIDE_UNKNOWN"):
            p.client.zero(1, p.sim.truth().q[0])


def test_a_drive_that_refuses_a_set_point_does_not_resume_its_halted_move(tmp_path):
    with Installation(tmp_path, period_ms=20, sim={"profile": "igus-d1"}, limits={"actuator_speed": 40}) as p:
        p.client.enable()
        p.client.start(Code.JOG, [40], actuator=1, hold=True)
        work(p, 0.4)
        p.client.command(Code.STOP)
        p.step(3)
        p.sim.inject(0, "unhome")  # this drive then takes no absolute move
        p.step(3)
        p.client.reset()
        halted_at = p.sim.truth().q[0]
        with pytest.raises(CommandError, match="DRIVE_TIMEOUT"):
            p.client.jog(1, -1)
        assert p.sim.truth().q[0] == halted_at


def test_a_place_of_rest_is_saved_within_two_seconds_whatever_befalls_the_other_drives(tmp_path):
    with Installation(tmp_path, period_ms=20) as p:
        p.client.enable()
        p.client.jog(1, 0.5)
        p.sleep(1)
        p.sim.inject(3, "jump", amount=5)
        p.sleep(1)
        p.kill()
        p.sim.inject(0, "jump", amount=2)
        p.start()
        reading = p.cycles(5)
        assert (reading.notice, reading.notice_subject) == (Cause.CHANGED_UNSEEN, 1)


def test_a_reference_that_is_lost_as_a_drive_joins_in_is_named(tmp_path):
    with Installation(tmp_path, period_ms=20) as p:
        p.client.start(Code.ENABLE)
        p.until(lambda: p.record["state"] == State.READY)
        p.sim.inject(0, "unhome")
        assert p.cycles(10).fault == Cause.REFERENCE_LOST


@pytest.mark.parametrize("moving", [False, True])
def test_a_jump_after_two_readings_in_quick_succession_is_caught(tmp_path, moving):
    with Installation(tmp_path, limits={"actuator_speed": 40}) as p:
        p.client.enable()
        if moving:
            p.client.start(Code.MOVE, [0, 0, 60, 0, 0, 0])
        work(p, 0.4)
        p.miss(1.95)
        p.step(2)
        p.sim.inject(0, "jump", amount=3)
        assert p.cycles(1).status == Status.IMPLAUSIBLE


@pytest.mark.parametrize("cycles", [0, 1])
def test_a_jump_of_a_holding_drive_is_caught_in_the_first_cycles_of_a_run(tmp_path, cycles):
    with Installation(tmp_path, period_ms=20) as p:
        p.client.enable()
        p.restart()
        p.step(cycles)
        p.sim.inject(0, "jump", amount=30)
        assert p.cycles(1).status == Status.IMPLAUSIBLE


def test_a_drive_whose_homing_was_cut_short_is_watched_as_closely_as_any_that_holds(tmp_path):
    with Installation(tmp_path, period_ms=20) as p:
        p.client.enable()
        p.client.start(Code.HOME, hold=True)
        work(p, 0.1)
        p.sim.inject(5, "silent", seconds=0.2)
        p.sleep(1.5)
        assert p.client.read().ok
        p.sim.inject(0, "jump", amount=1)
        assert p.cycles(1).status == Status.IMPLAUSIBLE


def test_an_offset_on_point_to_point_drives_needs_no_commander(tmp_path):
    with Installation(tmp_path, period_ms=20, sim={"profile": "cia402"}, limits={"offset": 0.5}) as p:
        p.client.enable()
        p.client.close()
        with p.connect() as thermal_model:
            thermal_model.set_offset([0, 0, 0.1, 0, 0, 0])
        assert p.sim.truth().pose[2] == approx(0.1, abs=0.01)


def test_a_leg_that_still_creeps_into_place_does_not_run_on_with_the_next_gentler_ramp(tmp_path):
    with Installation(tmp_path, period_ms=20, sim={"profile": "oriental-az"}) as p:
        p.client.enable()
        start, places = p.sim.truth().q[0], []
        p.each_cycle.append(lambda: places.append(p.sim.drives()[0].q))
        for speed, acceleration, seconds in ((0.006, 0.025, 2.3), (1e-12, 1e-12, 3)):
            p.runtime.bank.actuators[0].move(start + 0.016, speed, acceleration)
            p.sleep(seconds)
        assert max(places) == approx(start + 0.016, abs=0.001)


def test_a_jammed_leg_that_comes_free_during_a_reset_joins_the_others(tmp_path):
    with Installation(tmp_path, "sg3", period_ms=40, sim={"profile": "cia402-stream"}) as p:
        p.client.enable()
        p.sim.inject(2, "stall")
        with pytest.raises(CommandError, match="LEGS_FIGHT"):
            p.client.move({"roll": 0.2}, speed=0.01)
        p.sleep(0.5)
        p.client.start(Code.RESET)
        p.step(2)
        p.sim.clear()
        p.client.finish()
        p.sleep(0.5)
        assert p.client.move({"roll": 0.1}).ok


def test_a_drive_that_falls_silent_at_rest_keeps_its_place_through_the_stop_and_a_restart(tmp_path):
    with Installation(tmp_path, period_ms=20) as p:
        p.client.enable()
        p.sleep(0.2)
        p.sim.inject(0, "silent", seconds=1)
        p.sleep(0.6)
        p.stop()
        p.sim.inject(0, "jump", amount=2)
        p.sleep(1)
        p.start()
        assert p.cycles(5).notice == Cause.CHANGED_UNSEEN


def test_an_enable_is_not_done_while_a_drive_still_brakes_from_an_earlier_runs_hop(tmp_path):
    with Installation(tmp_path, period_ms=10, sim={"profile": "cia402"}, limits={"actuator_speed": 20}) as p:
        p.client.enable()
        p.client.start(Code.JOG, [30], actuator=1, hold=True)
        work(p, 0.5)
        p.kill()
        p.start()
        p.step(3)
        p.client.enable()
        enabled_at = p.sim.truth().q[0]
        p.sleep(1)
        assert p.sim.truth().q[0] == approx(enabled_at, abs=0.005)


@pytest.mark.parametrize("amounts", [[5], [5, -9], [5, 5], [5, 0, 5]])
def test_more_jumps_during_an_enable_do_not_leave_the_drive_its_old_target(tmp_path, amounts):
    with Installation(tmp_path, period_ms=20) as p:
        p.client.enable()
        p.sim.inject(0, "jump", amount=1)
        p.sleep(0.5)
        start = p.sim.truth().q[0]
        p.client.start(Code.RESET)
        for amount in amounts:
            p.step()
            p.sim.inject(0, "jump", amount=amount)
        p.sleep(0.5)
        assert p.sim.truth().q[0] == approx(start, abs=0.005)


@pytest.mark.parametrize("profile", ["generic", "cia402-stream"])
@pytest.mark.parametrize("periods", range(6))
def test_a_jump_during_an_enable_does_not_set_the_drive_rocking(tmp_path, profile, periods):
    with Installation(tmp_path, period_ms=20, sim={"profile": profile}) as p:
        p.client.enable()
        p.sim.inject(0, "jump", amount=1)
        p.sleep(0.5)
        p.client.start(Code.RESET)
        p.step(periods)
        p.sim.inject(0, "jump", amount=30)
        p.sleep(0.3)
        places = [p.sim.truth().q[0] for _ in range(10) if [p.step()]]
        assert max(places) - min(places) < 0.005


@pytest.mark.parametrize("zeroed", [False, True])
def test_a_jog_does_not_start_from_a_count_that_has_jumped_again(tmp_path, zeroed):
    limits = {"following_error": 20}
    with Installation(tmp_path, period_ms=20, sim={"profile": "cia402"}, limits=limits) as p:
        p.client.enable()
        start = p.sim.truth().q[0]
        for amount in (1, 8):
            p.sim.inject(0, "jump", amount=amount)
            p.sleep(1)
            reading = p.client.read()
            assert (reading.fault, reading.fault_subject) == (Cause.REFERENCE_LOST, 1)
            p.client.reset()
            p.sleep(1)
        if zeroed:
            p.client.zero(1, start)
        p.client.jog(1, 0.3)
        assert p.sim.truth().q[0] == approx(start + 0.3, abs=0.005)


@pytest.mark.parametrize(("amount", "cause"), [(0.2, "ZERO_MOVED"), (10, "REFERENCE_LOST")])
def test_a_zero_is_refused_if_the_count_jumps_and_its_drive_brings_it_back(tmp_path, amount, cause):
    with Installation(tmp_path, period_ms=20) as p:
        watch_for_wrong_poses(p)
        p.client.enable()
        p.sim.inject(0, "jump", amount=1)
        p.sleep(0.5)
        p.client.reset()
        p.client.start(Code.ZERO, [p.sim.truth().q[0]], actuator=1)
        p.step(2)
        p.sim.inject(0, "jump", amount=amount)
        with pytest.raises(CommandError, match=cause):
            p.client.finish()
        p.sleep(0.5)
        p.client.reset()
        p.client.zero(1, p.sim.truth().q[0])
        assert p.cycles(5).ok


def test_a_zero_is_refused_if_the_actuator_moves_on_from_where_it_was_measured(tmp_path):
    with Installation(tmp_path, period_ms=20) as p:
        watch_for_wrong_poses(p)
        measured = p.sim.truth().q[0]
        p.client.start(Code.ZERO, [measured], actuator=1)
        for step in range(1, 11):
            p.step()
            p.sim.push(0, measured + 0.05 * step)
        with pytest.raises(CommandError, match="ZERO_MOVED"):
            p.client.finish()
        p.step(2)
        p.client.zero(1, p.sim.truth().q[0])
        assert p.cycles(5).ok
