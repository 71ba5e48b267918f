"""What a board decides, on a simulated clock. `make test-firmware` repeats these on native code."""

import random
import struct

import numpy as np
import pytest

from board_bench import Drill
from modbus_master import frame
from poseloop import Status
from poseloop_edge.plc import dispatch
from poseloop_edge.plc.register_map import UNIT_IDS
from poseloop_edge.portable import codec
from poseloop_edge.sim.faults import REPLY_FAULTS

# Single precision, and a reading's age, stay within this many millimetres or degrees.
CLOSE = 0.01


@pytest.fixture
def new_drill():
    return Drill


@pytest.fixture
def drill(tmp_path, new_drill):
    def start(**options):
        it = new_drill(tmp_path, **options)
        assert it.cycles(12)[-1].status == Status.OK
        return it

    return start


@pytest.mark.parametrize("moving", [False, True])
def test_a_jump_of_a_millimetre_is_never_ok_and_outlives_a_restart(drill, moving):
    it = drill()
    home = it.sim.truth().q
    if moving:
        it.sim.push(2, home[2] + 100)
        assert it.cycles(25)[-1].status == Status.OK
    it.sim.inject(2, "jump", amount=1.0)
    assert {reading.status for reading in it.cycles(4)} == {Status.IMPLAUSIBLE}
    it.restart()
    assert it.cycles(4)[-1].status == Status.IMPLAUSIBLE


def test_a_platform_is_astray_until_a_drive_is_homed_even_across_a_restart(drill):
    it = drill()
    home = it.sim.truth().q
    it.push(home + np.array([400, -400, 0, 0, 0, 0]))
    assert it.push(home)[-1].status == Status.ASTRAY
    it.restart()
    reading = it.cycles(3)[-1]
    assert reading.status == Status.ASTRAY
    assert np.isnan(reading.pose).all()
    it.sim.inject(0, "unhome")
    assert it.cycles(2)[-1].status == Status.NOT_HOMED
    it.sim.units[0].motor.homed = True
    assert it.cycles(3)[-1].status == Status.OK
    assert it.doubts == 0


@pytest.mark.parametrize(
    ("rig", "profile", "link"),
    [("ybt6-250", "generic", "tcp"), ("nichub-cranks", "oriental-az", "rtu"), ("sg3", "igus-d1", "tcp")],
)
def test_in_a_storm_of_bad_replies_every_good_pose_is_true(drill, rig, profile, link):
    it, dice = drill(rig=rig, profile=profile, link=link, demo_motion=True), random.Random(3)
    statuses = []
    for _ in range(80):
        if dice.random() < 0.15:
            it.sim.inject(dice.randrange(6), dice.choice(REPLY_FAULTS), seconds=dice.uniform(0, 0.02))
        reading = it.cycle()
        statuses.append(reading.status)
        if reading.status == Status.OK:
            truth = it.sim.truth(it.now_ns - round(1e6 * reading.age_ms))
            assert reading.pose == pytest.approx(truth.pose, abs=CLOSE if link == "tcp" else 0.3)
    assert statuses.count(Status.OK) > 25
    assert {Status.DRIVE_SILENT, Status.DRIVE_BAD_REPLY} <= set(statuses)
    assert it.sim.writes() == []


def test_corrections_apply_and_widen_the_bound(drill):
    def correct(site):
        (site.parent / "screw.csv").write_text("q,error\n0,0.1\n4000,0.5\n")
        site.write_text(
            site.read_text().replace("unit = 1\n", 'unit = 1\nbacklash = 0.2\ncorrection = "screw.csv"\n', 1)
        )

    it = drill(edit=correct)
    reading, true_q = it.cycle(), it.sim.truth().q
    assert reading.actuators[:6] == pytest.approx(
        true_q + np.eye(6)[0] * (0.1 + true_q[0] / 10_000), abs=1e-3
    )
    assert reading.error_bound > 0.1


def test_a_drive_that_comes_back_with_another_serial_number_is_doubted(drill):
    def with_serial_numbers(site):
        (site.parent / "own.toml").write_text(
            "format = 2\nword_order = 'high-first'\nidentity = { address = 13, bits = 16 }\n"
            "position = { address = 0, bits = 32, signed = true }\n"
        )
        site.write_text(site.read_text().replace('"generic"', '"own.toml"\nabsolute = true'))

    it = drill(edit=with_serial_numbers, period_ms=50)
    for number, status in ((7, Status.OK), (7, Status.OK), (8, Status.IMPLAUSIBLE)):
        it.sim.units[1].device.write(13, [number])
        it.sim.inject(1, "silent", seconds=0.3)
        assert it.cycles(14)[-1].status == status
    it.restart()
    assert it.cycles(4)[-1].status == Status.IMPLAUSIBLE


def test_a_pose_goes_stale(drill):
    it = drill()
    it.now_ns += it.settings["max_age_ns"]
    status, *_, x = struct.unpack(">HId", it.serve(frame(struct.pack(">BHH", 4, 1, 7)))[9:])
    assert status == Status.STALE
    assert np.isnan(x)


def test_requests_are_answered_as_the_pcs_server_would(drill):
    it, dice = drill(), random.Random(1)
    words = struct.unpack(">94H", it.serve(frame(struct.pack(">BHH", 4, 0, 94)))[9:])

    class Pose(dispatch.Registers):
        functions = (codec.READ_INPUT, codec.READ_HOLDING)

        def holds(self, holding, address, count):
            return 0 <= address - 1000 * holding <= len(words) - count

        def read(self, holding, address, count):
            return words[address - 1000 * holding :][:count]

    requests = []
    for _ in range(200):
        address = dice.choice((0, 1000, 65_435)) + dice.randrange(100)
        pdu = struct.pack(
            ">BHH", dice.choice((3, 3, 4, 4, 6, 16, 200)), address, dice.randrange(130) // dice.choice((1, 9))
        )
        pdu = dice.choice((pdu, pdu, pdu, pdu, pdu[:1], pdu + dice.randbytes(248)))
        requests.append(dispatch.tcp_frame(dice.randrange(65_536), dice.choice((*UNIT_IDS, 9)), pdu))
    expected = [dispatch.answer_tcp(request, UNIT_IDS, Pose()) for request in requests]
    assert it.serve(b"".join(requests)) == b"".join(expected)
    assert {reply[8] for reply in expected if reply[7] & codec.EXCEPTION} == {1, 2, 3, 11}
    assert sum(len(reply) > 9 for reply in expected) > 5
