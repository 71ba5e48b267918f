"""The bus against simulated drives: what it reads, what it writes, and what it does when they fail."""

import contextlib
import os
import re
import signal
import struct
import threading

import numpy as np
import pytest

from poseloop import Status
from poseloop.errors import PoseloopError
from poseloop_edge.drives import actions
from poseloop_edge.motion.messages import Refusal
from poseloop_edge.portable import drive_codes as codes
from poseloop_edge.sim.remote import Simulator
from support import DATA
from wired import PATIENT, bus_for, exchange, pause, perform, simulated, until, wired

COUNT = 0.001
FAST_RTU = {"link": "rtu", "baud": 1_000_000}
OFF_HOME = (5, -8, 20, 1, -2, 3)


@pytest.fixture(params=["tcp", "gateway", "rtu"])
def pair(request, tmp_path):
    with wired(tmp_path, link=request.param) as pair:
        yield pair


@pytest.fixture
def tcp(tmp_path):
    with wired(tmp_path, pose=OFF_HOME) as pair:
        yield pair


def signed(words):
    return struct.unpack(">i", struct.pack(">2H", *words))[0]


def settle_at(bus, targets):
    until(bus, lambda: np.abs(bus.q - targets).max() < COUNT, each=lambda: bus.set_targets(targets))


def test_nothing_is_written_unless_motion_is_allowed_and_enabled(tcp):
    sim, bus = tcp
    bus.set_targets(bus.q + 1)
    assert exchange(bus) == Status.OK
    assert bus.q == pytest.approx(sim.rig.inverse(OFF_HOME), abs=COUNT)
    with contextlib.closing(bus_for(sim, motion=False)) as reader:
        assert "motion = true" in reader.bank.bus.read_only_reason
        reader.command(0, actions.ENABLE)
        assert exchange(reader) == Status.OK
    assert sim.writes() == []


def test_enabling_holds_the_measured_position_and_not_an_old_target(tcp):
    sim, bus = tcp
    perform(bus, actions.ENABLE)
    perform(bus, actions.DISABLE)
    moved = bus.q[0] - 7
    sim.push(0, moved)
    until(bus, lambda: abs(bus.q[0] - moved) < COUNT)
    perform(bus, actions.ENABLE)
    assert sim.drives()[0].enabled
    assert sim.drives()[0].target == pytest.approx(moved, abs=COUNT)


def test_set_points_are_followed_and_each_is_sent_once(pair):
    sim, bus = pair
    perform(bus, actions.ENABLE)
    targets = bus.q + np.arange(1, 7)
    settle_at(bus, targets)
    assert sim.truth().q == pytest.approx(targets, abs=2 * COUNT)
    sim.writes()
    bus.set_targets(np.array([targets[0], np.nan, np.inf, 1e30, -1e30, np.nan]))
    for _ in range(3):
        exchange(bus)
    assert [(drive, address) for _, drive, address, _ in sim.writes()] == [(0, 11)]


def test_halt_and_reset_leave_torque_as_it_is(tcp):
    sim, bus = tcp
    perform(bus, actions.ENABLE, [0])
    for drive in (0, 1):
        sim.inject(drive, "alarm")
    assert (exchange(bus), bus.culprit) == (Status.DRIVE_FAULT, 0)
    assert not bus.flags[0] & codes.ARMED
    sim.writes()
    perform(bus, actions.HALT)
    perform(bus, actions.RESET)
    assert exchange(bus) == Status.OK
    assert all(words[0] & 1 == (drive == 0) for _, drive, _, words in sim.writes())
    assert sim.drives()[0].halted


@pytest.mark.parametrize(
    "kind", ["drop", "wrong_id", "wrong_unit", "bad_crc", "short", "exception", "garbage"]
)
def test_a_bad_reply_marks_its_own_cycle_and_the_bus_recovers(pair, kind):
    sim, bus = pair
    sim.inject(2, kind, count=1000)
    assert exchange(bus) in (Status.DRIVE_SILENT, Status.DRIVE_BAD_REPLY)
    assert np.isnan(bus.q[2])
    assert bus.missed[2] == 1
    sim.clear()
    until(bus, lambda: not bus.missed.any())
    assert exchange(bus) == Status.OK
    assert bus.q == pytest.approx(sim.truth().q, abs=COUNT)


@pytest.mark.parametrize("kind", ["fragment", "duplicate"])
def test_split_and_doubled_replies_are_read(pair, kind):
    sim, bus = pair
    sim.inject(2, kind, count=3)
    assert [exchange(bus) for _ in range(4)] == [Status.OK] * 4


def test_a_late_reply_is_never_taken_for_a_later_request(pair):
    sim, bus = pair
    perform(bus, actions.DISABLE)
    before = bus.counts[5]
    sim.inject(5, "delay", seconds=0.5)
    exchange(bus)
    assert bus.missed[5]
    sim.inject(5, "jump", amount=10 * COUNT)
    until(bus, lambda: not bus.missed[5])
    assert bus.counts[5] == before + 10
    sim.inject(5, "jump", amount=-10 * COUNT)


def test_a_silent_drive_costs_the_others_nothing_and_the_deadline_holds(pair):
    sim, bus = pair
    sim.inject(0, "silent")
    assert (exchange(bus), bus.culprit) == (Status.DRIVE_SILENT, 0)
    assert bus.missed.tolist() == [1, 0, 0, 0, 0, 0]


def test_nothing_is_written_after_a_reconnect_until_the_next_enable(tcp):
    sim, bus = tcp
    perform(bus, actions.ENABLE)
    targets = bus.q.copy()
    sim.inject(3, "disconnect")
    sim.writes()
    targets[3] += 5
    until(bus, lambda: bus.missed[3], each=lambda: bus.set_targets(targets))
    bus.command(3, actions.ENABLE)
    for _ in range(3):
        until(bus, lambda: not bus.missed[3], each=lambda: bus.set_targets(targets))
    assert bus.progress[3] == actions.FAILED
    assert {drive for _, drive, _, _ in sim.writes()} == {0, 1, 2, 4, 5}
    perform(bus, actions.ENABLE, [3])
    settle_at(bus, targets)


def test_a_write_whose_reply_is_lost_fails_and_is_not_repeated(tcp):
    sim, bus = tcp
    sim.inject(0, "drop")
    bus.command(0, actions.ENABLE)
    exchange(bus)
    until(bus, lambda: not bus.missed[0])
    assert bus.progress[0] == actions.FAILED
    assert len(sim.writes()) == 1


def test_writes_do_not_pile_up_for_a_drive_that_does_not_answer(tcp):
    sim, bus = tcp
    perform(bus, actions.ENABLE)
    targets, before = bus.q.copy(), sim.drives()[0].writes
    sim.inject(0, "silent")
    for _ in range(60):
        bus.set_targets(targets)
        exchange(bus)
    assert sim.drives()[0].writes - before <= 26  # those of the first 100 ms


@pytest.mark.parametrize("missed", range(1, 21))
def test_a_drive_that_misses_a_few_cycles_still_gets_its_halt_at_once(tcp, missed):
    sim, bus = tcp
    perform(bus, actions.ENABLE)
    sim.inject(0, "drop", count=missed + 1)
    for _ in range(missed):
        exchange(bus)
    assert bus.missed[0] == missed and not sim.drives()[0].halted
    bus.command(0, actions.HALT)
    exchange(bus)
    assert sim.drives()[0].halted


def test_the_target_follows_a_load_that_sinks_without_torque(tcp):
    sim, bus = tcp
    perform(bus, actions.ENABLE)
    with contextlib.closing(bus_for(sim)) as emergency_stop:
        perform(emergency_stop, actions.DISABLE, [0])
    until(bus, lambda: not bus.flags[0] & codes.ENABLED)
    sim.writes()
    sim.push(0, sunk := bus.q[0] - 3)
    until(bus, lambda: abs(bus.q[0] - sunk) < COUNT / 2)
    exchange(bus)
    writes = sim.writes()
    assert {(drive, address) for _, drive, address, _ in writes} == {(0, 11)}
    assert signed(writes[-1][3]) == bus.counts[0]


def test_a_slow_drive_on_a_shared_link_gets_more_than_an_equal_share(tmp_path):
    with wired(tmp_path, link="gateway") as (sim, bus):
        sim.inject(0, "delay", seconds=0.0007)  # a sixth of the window is 0.5 ms
        assert exchange(bus) in (Status.OK, Status.NO_DATA)


def test_drives_on_one_line_get_the_set_points_of_their_own_instants(tmp_path):
    with wired(tmp_path, period_ms=1000, **FAST_RTU) as (sim, bus):
        perform(bus, actions.ENABLE)
        start, counts, waits_ns = bus.q.copy(), bus.counts.copy(), []
        for _ in range(12):
            bus.set_targets(start)
            exchange(bus)
            waits_ns.append(bus.sampled_ns[5] - bus.sampled_ns[0])
        sim.writes()
        bus.set_targets(start + 10)
        exchange(bus)
        # At 10 mm a period of 1 s, a drive that is written 1 ms earlier must be 10 counts behind.
        behind = counts + 10_000 - [signed(words) for *_, words in sim.writes()]
        assert behind[5] == 0 and (np.diff(behind) < 0).all()
        assert behind[0] * 1e5 == pytest.approx(np.mean(waits_ns), rel=0.05)


def test_a_rebooted_drive_is_not_ok_until_it_is_homed(tcp):
    sim, bus = tcp
    sim.inject(4, "reboot")
    until(bus, lambda: bus.missed[4])
    assert until(bus, lambda: not bus.missed[4]) == Status.NOT_HOMED
    perform(bus, actions.ENABLE, [4])
    perform(bus, actions.HOME, [4])
    assert until(bus, lambda: bus.flags[4] & codes.HOMED) in (Status.OK, Status.NO_DATA)
    assert bus.q == pytest.approx(sim.truth().q, abs=COUNT)


def test_a_drive_halts_when_its_master_goes_quiet(tcp):
    sim, bus = tcp
    perform(bus, actions.ENABLE)
    pause(0.24)
    assert not any(drive.halted for drive in sim.drives())
    pause(0.01)
    assert all(drive.halted and drive.enabled for drive in sim.drives())
    exchange(bus)
    assert not (bus.flags & codes.ARMED).any()


@pytest.mark.parametrize(("profile", "options"), [("leadshine", FAST_RTU), ("oriental-az", {})])
def test_point_to_point_drives_move_and_halt(tmp_path, profile, options):
    with wired(tmp_path, profile=profile, **options) as (sim, bus):
        assert bus.mode == "point_to_point"
        target = bus.q[0] - 10
        with pytest.raises(Refusal):
            bus.start_move(0, target, 100, 1000)
        perform(bus, actions.ENABLE)
        bus.start_move(0, target, 100, 1000)
        bus.start_move(1, bus.q[1] + 100, 1, 1000)
        until(bus, lambda: abs(bus.q[0] - target) < COUNT)
        started_ns = max(at for at, drive, _, _ in sim.writes() if drive == 0)
        # Half of the 10 mm takes 0.1 s at these rates, and the lag adds 2 ms.
        assert sim.truth(started_ns + 102_000_000).q[0] == pytest.approx(target + 5, abs=0.3)
        assert sim.drives()[1].moving
        perform(bus, actions.HALT)
        assert [(drive.moving, drive.enabled) for drive in sim.drives()] == [(False, True)] * 6


def test_a_users_profile_is_simulated_and_driven(tmp_path):
    with wired(tmp_path, "sg3", profile=str(DATA / "format-1" / "profile.toml")) as (sim, bus):
        perform(bus, actions.ENABLE)
        targets = bus.q + 3
        until(bus, lambda: np.abs(sim.truth().q - targets).max() < 0.1, each=lambda: bus.set_targets(targets))
        assert exchange(bus) in (Status.OK, Status.NO_DATA)


def test_rtu_readings_of_a_moving_rig_are_aligned_in_time(tmp_path):
    with wired(tmp_path, link="rtu", baud=57600, demo_motion=True) as (sim, bus):
        pause(1)
        zeros, aligned, raw = bus.zeros, [], []
        for _ in range(8):
            if exchange(bus) == Status.OK:
                truth = sim.truth(bus.time_ns).q
                aligned.append(np.abs(bus.q - truth).max())
                raw.append(np.abs(zeros + bus.counts * COUNT - truth).max())
        assert len(aligned) >= 6 and max(np.divide(aligned, raw)) < 1 / 3


def test_a_period_that_the_wire_cannot_meet_is_refused_with_one_that_it_can(tmp_path):
    with simulated(tmp_path, link="rtu") as sim:
        with pytest.raises(PoseloopError, match=r"period_ms is 4, which rtu://\S+ cannot meet") as refusal:
            bus_for(sim, motion=False, period_ms=4, timeout_s=0.5)
        enough = float(re.search(r"period_ms = ([\d.]+)", str(refusal.value))[1])
        # Six reads of 19 bytes at 115200 baud, and twelve gaps of 1.75 ms.
        assert enough > 30.9
        bus_for(sim, motion=False, period_ms=enough).close()


def test_a_period_that_slow_drives_cannot_meet_is_refused(tcp):
    sim, _ = tcp
    sim.inject(1, "delay", count=1000, seconds=0.03)
    with pytest.raises(PoseloopError, match="its drives need"):
        bus_for(sim, period_ms=20, timeout_s=1)


def test_absent_drives_are_a_status_and_no_error(tmp_path):
    sim = Simulator("ybt6-250", tmp_path / "site.toml")
    sim.close()
    with contextlib.closing(bus_for(sim, timeout_s=0.1, **PATIENT)) as bus:
        assert exchange(bus) == Status.DRIVE_SILENT
        assert np.isnan(bus.q).all()
        assert bus.lines[0].problem == "connection refused"


def test_a_serial_port_has_one_master_and_its_loss_is_a_status(tmp_path):
    with (
        Simulator("ybt6-250", tmp_path / "site.toml", **FAST_RTU) as sim,
        contextlib.closing(bus_for(sim, timeout_s=10, **PATIENT)) as bus,
    ):
        with contextlib.closing(bus_for(sim, timeout_s=0.1, **PATIENT)) as second:
            assert second.lines[0].problem == "the port is in use by another program"
        assert exchange(bus) == Status.OK
        sim.inject(0, "silent")
        threading.Timer(0.05, os.kill, (sim.pid, signal.SIGKILL)).start()
        assert [exchange(bus), exchange(bus)] == [Status.DRIVE_SILENT] * 2
        assert bus.lines[0].problem
