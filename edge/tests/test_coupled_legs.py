"""The hybrid's four legs never fight. Judged by where the simulated legs really are."""

import numpy as np
import pytest

from installation import Installation
from motion_bench import benches, solver_of
from poseloop.errors import InputError
from poseloop_edge.client import Client
from poseloop_edge.commands import control
from poseloop_edge.motion.codes import Cause, Code, Progress, State

RAISED, TILTED = (0, 0, 1672, 0, 0, 0), (0, 0, 1620, 2, -1.5, 0)


@pytest.fixture
def start(tmp_path):
    yield from benches(tmp_path)


def strain(bench, rows=None):
    """The legs' true disagreement, in each cycle so far."""
    return bench.solver.solve(np.array(rows or bench.truth)).disagreement


def homing_at(bench, speed):
    for motor in bench.motors:
        motor.speed = 2 * speed


@pytest.mark.parametrize("pose", [RAISED, TILTED])
def test_homing_one_leg_homes_all_four_in_agreement(start, pose):
    bench = start("sg3", sim={"pose": pose})
    bench.sim.inject(0, "reboot")
    bench.run(1)
    bench.ready().hold = True
    homing_at(bench, 20)
    assert bench.refused(Code.JOG, 5, actuator=2) == (Cause.LEGS_WOULD_BIND, 1)
    assert bench.refused(Code.REALIGN)[1] == 1
    others = bench.q[4:]
    bench.do(Code.HOME, actuator=1)
    assert bench.q == pytest.approx([*bench.rig.inverse(bench.rig.home)[:4], *others], abs=0.002)
    assert bench.sup.state == State.READY
    assert strain(bench).max() < 6 * 20 * bench.period


@pytest.mark.parametrize("after_s", [0, 0.5])
def test_a_leg_that_jams_in_homing_stops_the_others_and_is_named(start, after_s):
    bench = start("sg3", sim={"pose": RAISED}).ready()
    bench.hold = True
    homing_at(bench, 20)
    home = bench.send(Code.HOME)
    bench.run(after_s)
    bench.sim.inject(2, "stall")
    bench.finish(home)
    assert (home.cause, home.subject) == (Cause.LEGS_FIGHT, 3)
    assert strain(bench).max() < 6 * 20 * bench.period


def jammed(start, leg, by, after_s, kind="stall", **site):
    bench = start("sg3", period_ms=4, **site).ready()
    move = bench.send(Code.MOVE_BY, *by)
    bench.run(after_s)
    bench.sim.inject(leg, kind)
    bench.finish(move)
    bench.until(lambda: bench.sup.at_rest)
    assert (move.progress, move.subject, bench.sup.fault_subject) == (Progress.ERROR, leg + 1, leg + 1)
    return bench


@pytest.mark.parametrize("after_s", [0, 0.3])
@pytest.mark.parametrize(
    ("leg", "by", "site"),
    [
        (0, (0, 0, 25, 0, 0, 0), {}),
        (1, (0, 0, 25, 0, 0, 0), {"limits": None}),
        (2, (0, 0, 0, 2.5, -1, 0), {"sim": {"lag_ms": 30}}),
        (3, (0, 0, -25, 0, 0, 0), {}),
    ],
)
def test_a_jam_stops_all_four_within_a_few_periods_and_one_command_mends_it(start, leg, by, site, after_s):
    bench = jammed(start, leg, by, after_s, **site)
    worst, speed = strain(bench).max(), bench.rates(bench.truth, 1)[:4].max()
    assert 0.05 < worst < 0.05 + speed * 4.2 * bench.period

    bench.sim.clear()
    bench.do(Code.RESET)
    assert bench.refused(Code.REALIGN)[0] == Cause.HOLD_NEEDED
    bench.hold = True
    assert bench.refused(Code.MOVE, *bench.rig.home)
    bench.do(Code.REALIGN)
    assert strain(bench).max() <= worst + 0.002 and strain(bench, [bench.q]) < 0.005
    assert bench.sup.state == State.READY
    bench.do(Code.MOVE, *bench.rig.home)


@pytest.mark.parametrize("after_s", [0.38, 0.42])
def test_a_leg_that_jams_as_a_move_ends_is_named_and_not_one_that_catches_up(start, after_s):
    bench = start("sg3", period_ms=20, sim={"lag_ms": 30}).ready()
    move = bench.send(Code.MOVE_BY, 0, 0, 0, 1, 0, 0)
    bench.run(after_s)
    bench.sim.inject(1, "stall")
    bench.finish(move)
    assert (move.cause, move.subject) == (Cause.LEGS_FIGHT, 2)


def test_recovery_cannot_make_a_jam_worse_and_another_leg_can_relieve_it(start):
    bench = jammed(start, 0, (0, 0, 25), 0.3)
    worst, bench.hold = strain(bench).max(), True
    bench.do(Code.RESET)
    assert bench.refused(Code.REALIGN, actuator=2) == (Cause.LEFT_HALTED, 1)
    bench.do(Code.ZERO, bench.q[0], actuator=1)
    for leg, distance in ((1, -1), (2, 1), (3, -1), (4, 1), (2, -5)):
        assert bench.refused(Code.JOG, distance, actuator=leg)[0] == Cause.LEGS_WOULD_BIND
    assert bench.refused(Code.REALIGN, actuator=5) == (Cause.NOT_COUPLED, 5)
    bench.do(Code.REALIGN, actuator=2)
    assert strain(bench).max() <= worst + 0.002 and strain(bench, [bench.q]) < 0.005


def test_no_command_sends_a_leg_back_to_its_frozen_reading_or_the_others_to_agree_with_that(start):
    bench = jammed(start, 0, (0, 0, 25), 0.3, "freeze")
    stood, bench.hold = bench.q, True
    bench.do(Code.RESET)
    for code, leg in ((Code.REALIGN, 0), (Code.REALIGN, 2), (Code.JOG, 1), (Code.JOG, 3), (Code.HOME, 2)):
        assert bench.refused(code, 0.1, actuator=leg) == (Cause.LEFT_HALTED, 1)
    bench.sim.clear()
    bench.run(0.2)
    assert bench.q == pytest.approx(stood, abs=0.002)


def test_legs_that_sank_apart_without_torque_are_realigned_from_the_command_line(tmp_path, monkeypatch):
    with Installation(tmp_path, "sg3", period_ms=20) as p:
        p.sim.push(1, p.sim.truth().q[1] - 20)
        p.run(1)
        reading, truth = p.client.enable(), []
        assert (reading.state, reading.notice) == (State.RECOVERY, Cause.LEGS_FIGHT)
        p.each_cycle.append(lambda: truth.append(p.sim.truth().q))
        monkeypatch.setattr(Client, "open", lambda _: p.client)
        control.realign(site=p.site)
        strains = solver_of("sg3").solve(np.array(truth)).disagreement
        assert (np.diff(strains) < 0.002).all() and strains[-1] < 0.005
        assert p.record["state"] == State.READY


def test_a_leg_whose_count_jumped_is_no_guide_for_the_others(start):
    bench = start("sg3").ready()
    bench.sim.inject(0, "jump", amount=8)
    bench.run(0.5)
    bench.do(Code.RESET)
    bench.hold = True
    assert bench.refused(Code.REALIGN, actuator=2) == (Cause.IMPLAUSIBLE, 1)
    assert bench.refused(Code.JOG, -8, actuator=1) == (Cause.LEGS_WOULD_BIND, 1)


def test_a_leg_that_loses_its_drive_halts_the_other_three_at_once(start):
    bench = start("sg3", period_ms=4).ready()
    move = bench.send(Code.MOVE_BY, 0, 0, 25)
    bench.run(0.3)
    bench.sim.inject(1, "alarm")
    bench.until(lambda: bench.sup.at_rest)
    assert (move.cause, move.subject) == (Cause.DRIVE_FAULT, 2) and strain(bench).max() < 3 * 65 * 0.004


def test_lost_set_points_and_soft_drives_are_no_fight(start):
    bench = start("sg3", period_ms=4, sim={"lag_ms": 50}, limits={"actuator_speed": 10.0}).ready()
    move = bench.send(Code.MOVE_BY, 0, 0, 10, 1, -1, 0)
    while not move.ended:
        bench.sim.inject(len(bench.truth) % 4, "exception")
        bench.step(15)
    assert move.progress == Progress.DONE


@pytest.mark.parametrize(
    ("sim", "cause"),
    [
        ({"profile": "cia402"}, "move point to point"),
        ({"link": "rtu"}, "share a serial line"),
        ({"profile": "cia402-stream", "link": "rtu+tcp"}, "share a serial line"),
    ],
)
def test_drives_that_cannot_keep_the_legs_in_step_may_only_be_read(tmp_path, sim, cause):
    with Installation(tmp_path, "sg3", sim=sim, start=False) as p:
        with pytest.raises(InputError, match=f"drives 1, 2, 3, 4 {cause}.*motion = false"):
            p.start()
        p.edit_site(motion=False)
        p.start()
        assert p.cycles(5).ok


@pytest.mark.parametrize(
    ("link", "latency_us", "refused"),
    [("gateway", 2000, True), ("gateway", 150, False), ("tcp", 2000, False)],
)
def test_a_gateway_is_refused_if_it_takes_as_long_as_a_serial_line(tmp_path, link, latency_us, refused):
    with Installation(
        tmp_path, "sg3", period_ms=60, sim={"link": link}, latency_us=latency_us, start=False
    ) as p:
        if refused:
            with pytest.raises(InputError, match="drives 1, 2, 3, 4 are reached over 3 ms apart"):
                p.start()
        else:
            p.start()
            p.client.enable()
            assert p.client.move(np.add(p.rig.home, [0, 0, 5, 0, 0, 0])).ok


def test_legs_that_are_read_at_different_points_of_a_long_step_do_not_fight(tmp_path):
    sim, limits = {"profile": "cia402-stream", "lag_ms": 2}, {"actuator_speed": 26}
    with Installation(tmp_path, "sg3", period_ms=100, sim=sim, limits=limits, jitter_us=400) as p:
        p.client.enable()
        for roll in (2.5, -2.5, 0):
            assert p.client.move(np.add(p.rig.home, [0, 0, 0, roll, 0, 0])).ok
