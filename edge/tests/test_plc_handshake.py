"""The command block, written register by register as a PLC writes it, with the shipped timings."""

import struct

import numpy as np
import pytest

from installation import Installation, Wire
from poseloop import PoseloopError
from poseloop_edge.client import CommandError
from poseloop_edge.motion.codes import Cause, Code, Progress, State

BUSY = 6
FAR = (0, 0, 140, 0, 0, 0)


class Plc(Wire):
    """Rewrites its whole block every scan."""

    def __init__(self, plant, sequence=40):
        super().__init__(plant)
        self.plant, self.stop, self.beat, self.beating = plant, 0, 0, True
        self.sequence, self.code, self.values, self.speed = sequence, 0, (0,) * 6, 0

    def scan(self, start=1, number="d"):
        self.beat += self.beating
        fields = (self.stop, self.beat, 0, self.sequence, self.code, self.speed, *self.values, 0)
        block = struct.pack(f">5Hf6{number}H", *fields)
        return self.write(start, *struct.unpack(f">{len(block) // 2}H", block))

    def scan_until(self, condition, **where):
        def met():
            assert self.scan(**where) == []
            reading = self.plant.client.read()
            return condition(reading) and reading

        return self.plant.until(met)

    def scan_for(self, cycles):
        end = self.plant.client.read().cycle + cycles
        return self.scan_until(lambda reading: reading.cycle >= end)

    def issue(self, code, values=(0,) * 6, speed=0):
        self.sequence, self.code, self.values, self.speed = self.sequence + 1 & 0xFFFF, code, values, speed

    def run(self, *command, **where):
        self.issue(*command)
        return self.ended(**where)

    def ended(self, **where):
        return self.scan_until(lambda r: r.sequence == self.sequence and r.progress >= Progress.DONE, **where)

    def start_long_move(self):
        self.issue(Code.MOVE, FAR, 0.02)
        self.scan_until(lambda reading: reading.state == State.MOVING and reading.progress == Progress.BUSY)


@pytest.fixture
def plant(tmp_path):
    with Installation(tmp_path) as running:
        yield running


@pytest.fixture
def plc(plant):
    plant.client.enable()
    plant.client.close()
    with Plc(plant) as plc:
        plc.scan_for(2)
        yield plc


def height(plant):
    return plant.sim.truth().pose[2]


def test_a_block_rewritten_every_scan_runs_once_even_across_the_wrap(plant, plc):
    plc.sequence = 0xFFFE
    plc.scan_for(1)
    before = height(plant)
    for sequence in (0xFFFF, 0, 1):
        done = plc.run(Code.MOVE_BY, (0, 0, 1, 0, 0, 0))
        assert (done.progress, done.in_position, done.motion_sequence) == (Progress.DONE, 1, sequence)
    plc.scan_for(20)
    assert height(plant) == pytest.approx(before + 3, abs=0.01)


def test_the_single_precision_block(plant, plc):
    assert plc.run(Code.MOVE, (0, 0, -2.5, 0, 0, 0), start=101, number="f").progress == Progress.DONE
    assert height(plant) == pytest.approx(-2.5, abs=0.01)


@pytest.mark.parametrize(
    ("code", "values", "cause"),
    [(999, (0,) * 6, Cause.UNKNOWN_COMMAND), (Code.MOVE, (np.nan,) * 6, Cause.BAD_PARAMETER)],
)
def test_nonsense_is_refused_under_its_number(plc, code, values, cause):
    refused = plc.run(code, values)
    assert (refused.progress, refused.cause, refused.fault) == (Progress.ERROR, cause, 0)


def test_nothing_is_replayed_after_a_reconnection_or_a_restart(plant, plc):
    plc.run(Code.MOVE_BY, (0, 0, 1, 0, 0, 0))
    before, boot_id = height(plant), plant.client.read().boot_id
    plc.close()
    for restart in (False, True):
        if restart:
            plant.restart()
            assert plant.client.wait_until(lambda reading: reading.ok).boot_id != boot_id
        plant.client.enable()  # which leaves another sequence number behind
        plant.client.close()
        with Plc(plant, plc.sequence) as again:
            again.code, again.values = plc.code, plc.values
            reading = again.scan_for(20)
        assert (reading.sequence, reading.progress) == (plc.sequence, Progress.NONE)
        assert height(plant) == pytest.approx(before, abs=0.01)


def test_stop_is_a_level_that_only_its_holder_lifts(plant, plc):
    plc.start_long_move()
    with plant.wire() as panel:
        panel.write(1, 1)
        assert plc.ended().progress == Progress.ABORTED
        plc.scan_until(lambda reading: reading.at_rest)
        assert plc.run(Code.MOVE, FAR).cause == Cause.STOP_HELD
        panel.write(1, 0)
    assert plc.scan_for(10).state == State.READY  # the refused move is not taken up after all
    assert all(drive.enabled for drive in plant.sim.drives())


def test_a_stop_outlives_its_connection(plant):
    plant.client.enable()
    with plant.wire() as panel:
        panel.write(1, 1)
    assert plant.cycles(10).stop_held
    with pytest.raises(CommandError, match="STOP_HELD"):
        plant.client.move(FAR)


def test_a_stop_shorter_than_a_period_beats_the_commands_before_it(plant, plc):
    for _ in range(3):
        plc.issue(Code.MOVE, FAR, 0.02)
        plc.scan()
    plc.write(1, 1)
    plc.write(1, 0)
    assert plc.ended().progress != Progress.DONE
    assert plc.scan_until(lambda reading: reading.at_rest).state == State.READY


def fill_the_mailbox(plant, plc, stall_s):
    plant.stall(stall_s, wait=False)
    for _ in range(4):
        plc.issue(Code.REACH)
        assert plc.scan() == []


def test_a_command_that_stalled_control_has_no_room_for_is_refused_after_watchdog_ms(plant, plc):
    fill_the_mailbox(plant, plc, 1.0)
    plc.issue(Code.MOVE, FAR)
    sent_ns = plant.now_ns
    assert plc.scan() == BUSY
    assert 250 < (plant.now_ns - sent_ns) / 1e6 <= 252
    assert plant.client.read().sequence == plc.sequence - 1


def test_a_stop_beats_a_command_that_is_waiting_for_room(plant, plc):
    fill_the_mailbox(plant, plc, 0.02)
    with plant.wire() as panel:
        pulse = [0, 1]
        plant.each_cycle.append(lambda: [panel.write(1, pulse.pop()) for _ in pulse[:]])
        refused = plc.run(Code.MOVE, FAR)
    assert (refused.progress, refused.cause, pulse) == (Progress.ERROR, Cause.STOP_HELD, [])


def test_one_writer(plant, plc):
    with Plc(plant, 7) as rival:
        for _ in range(5):
            plc.scan()
            rival.issue(Code.MOVE, FAR)
            assert rival.scan() == BUSY
        assert (plc.read(111), rival.read(111)) == ([1], [2])
        rival.stop = 1
        assert rival.scan() == BUSY
        plc.scan_until(lambda reading: reading.stop_held)
        rival.stop = 0
        rival.scan()

        # Its refused move must not run once it does get the command.
        plc.close()
        assert rival.scan() == []
        assert rival.scan_for(10).progress == Progress.NONE


def test_a_silent_heartbeat_latches_a_stop(plant, plc):
    plc.start_long_move()
    plc.scan()
    plc.beating, last_beat_ns = False, plant.now_ns
    plc.scan_until(lambda reading: reading.fault)
    assert 500 <= (plant.now_ns - last_beat_ns) / 1e6 <= 504.5
    ended = plc.ended()
    assert (ended.progress, ended.cause, ended.fault) == (Progress.ERROR, *[Cause.HEARTBEAT_LOST] * 2)
    plc.beating = True
    plc.scan_until(lambda reading: reading.state == State.FAULT)
    assert plc.run(Code.MOVE, FAR).cause == Cause.FAULT_LATCHED
    assert plc.run(Code.RESET).progress == Progress.DONE
    assert height(plant) < 50


def test_a_new_commander_does_not_inherit_a_motion(plant, plc):
    plc.start_long_move()
    with Plc(plant) as heir:
        plc.close()
        assert heir.scan() == []
        assert heir.scan_until(lambda reading: reading.fault).fault == Cause.HEARTBEAT_LOST


def test_the_client_says_when_the_port_is_closed(plant):
    plant.stop()
    with pytest.raises(PoseloopError, match="is `poseloop run` running"):
        plant.client.read()


def test_a_command_that_reached_a_frozen_service_does_not_run_late(plant, plc):
    with plant.frozen_service():
        plc.issue(Code.MOVE, FAR)
        with pytest.raises(TimeoutError):
            plc.scan()
        plant.run(0.3)
    refused = plc.ended()  # although its sender is alive
    assert (refused.progress, refused.cause, refused.fault) == (Progress.ERROR, Cause.TOO_LATE, 0)
    assert height(plant) == pytest.approx(0, abs=0.005)


def test_a_heartbeat_that_reached_a_frozen_service_does_not_prolong_a_move(plant, plc):
    plc.start_long_move()
    with plant.frozen_service():
        sent_ns = plant.now_ns
        with pytest.raises(TimeoutError):
            plc.scan()
        plant.run(0.4)
    plant.until(lambda: plant.record["fault"])
    assert 500 <= (plant.now_ns - sent_ns) / 1e6 <= 504.5


def test_a_plc_that_reads_on_a_second_connection_sees_itself_in_command(plant, plc):
    with plant.wire() as reading, plant.wire("127.0.0.9") as stranger:
        assert reading.read(111) == reading.read(1111, function=3) == [1]
        assert reading.read(111, unit=0) == stranger.read(111) == [plant.client.read().commander] == [2]
        plc.close()
        plant.client.reset()
        assert (reading.read(111), plant.connect().read().commander) == ([2], 2)


def test_a_stop_beats_a_command_that_was_queued_beside_it_at_a_frozen_service(plant, plc):
    plc.issue(Code.MOVE, FAR)
    with plant.wire() as panel, plant.frozen_service():
        for request in (plc.scan, lambda: panel.write(1, 1), lambda: panel.write(1, 0)):
            with pytest.raises(TimeoutError):
                request()
            plant.run(0.02)
        plant.runtime.queued.append(plant.runtime.queued.pop(0))  # connections are read in no set order
    assert plc.ended().cause == Cause.STOP_HELD


def test_one_write_may_lift_its_own_stop_and_command(plant, plc):
    plc.stop = 1
    plc.scan_for(2)
    plc.stop = 0
    assert plc.run(Code.MOVE, (0, 0, 0.1, 0, 0, 0)).progress == Progress.DONE
