"""Timed trajectories, judged by the simulated machine's true motion."""

import re

import numpy as np
import pytest
from pytest import approx

from command_line import typed
from corrected import correct
from installation import Installation
from poseloop.errors import InputError
from poseloop_edge.client import CommandError, TrajectoryError
from poseloop_edge.motion.codes import Cause, Code, Progress, State
from poseloop_edge.plc import connection
from poseloop_edge.plc.register_map import ROWS_REAL, TABLE
from poseloop_edge.trajectory import table_buffer
from support import ROOT

PHASES = np.arange(6.0)
SWING = np.array([1, 1, 1, 0.05, 0.05, 0.05])


def sines(times, hertz, size):
    return size * SWING * np.sin(2 * np.pi * hertz * np.asarray(times)[..., None] + PHASES)


def along_z(z):
    return np.outer(z, [0, 0, 1, 0, 0, 0])


@pytest.fixture
def plant(tmp_path):
    with Installation(tmp_path) as plant:
        plant.client.enable()
        yield plant


def true_response(plant, zero_s, begin_s, end_s, hertz, size):
    """Each axis's gain and lag in ms, from true poses at instants that are out of step with the period."""
    times = np.linspace(begin_s, end_s, 23)
    poses = np.array([plant.sim.truth(round((zero_s + t) * 1e9)).pose for t in times])
    angles = 2 * np.pi * hertz * times
    sine, cosine = np.linalg.lstsq(np.column_stack([np.sin(angles), np.cos(angles)]), poses, rcond=None)[0]
    response = (sine + 1j * cosine) / (size * SWING * np.exp(1j * PHASES))
    return np.abs(response), -1000 * np.angle(response) / (2 * np.pi * hertz)


def clock_of(plant):
    """Notes when the table's time was 0, as the records have it."""
    zeros = []
    plant.each_cycle.append(lambda: zeros.append(plant.record["time_ns"] / 1e9 - plant.record["table_time"]))
    return zeros


def set_points(plant):
    targets = []
    plant.each_cycle.append(lambda: targets.append(plant.record["targets"][:6].copy()))
    return targets


def assert_within_limits(plant, targets):
    limits = plant.runtime.loop.supervisor.limits.actuators
    for order, limit in enumerate((limits.speed, limits.acceleration, limits.jerk), 1):
        assert (np.abs(np.diff(targets, order, axis=0)) / 0.004**order <= limit).all(), order


@pytest.mark.parametrize(
    ("hertz", "size", "rate", "lag_ms"), [(0.2, 20, 1000, 2), (2, 1, 20, 2), (2, 1, 100, 15)]
)
def test_the_true_pose_follows_six_sines(tmp_path, hertz, size, rate, lag_ms):
    with Installation(tmp_path, sim={"lag_ms": lag_ms}) as plant:
        plant.client.enable()
        times, zeros = np.arange(5 * rate + 1) / rate, clock_of(plant)
        run = plant.client.play(times, sines(times, hertz, size).round(4))
        gain, lag = true_response(plant, np.nanmedian(zeros), 2.5, 4.5, hertz, size)
        assert gain == approx(1, abs=0.002)
        assert lag == approx(0, abs=1)
        assert run.lead_ms == approx(6 + lag_ms, abs=0.5)
        assert plant.sim.truth().pose == approx(sines(5, hertz, size), abs=0.003)
        assert plant.client.read().in_position


def test_a_move_between_two_runs_does_not_spoil_the_lead(plant):
    times = np.arange(101) / 100
    for z in (0, 30, -10):
        run = plant.client.play(times, sines(times, 1, 3) + along_z([z]))
        assert run.lead_ms == approx(8, abs=0.5)
    assert run.gain == approx(1, abs=0.002)


def test_corrections_do_not_spoil_the_lead(tmp_path):
    def nudge(samples):
        if len(samples):
            other.set_offset(along_z([0.3 * (-1) ** int(samples["time"][-1])])[0], wait=False)

    with Installation(tmp_path, sim={"backlash": 0.04}, start=False) as plant:
        correct(plant, 0.04, offset=0.3)
        plant.start()
        plant.client.wait_until(lambda reading: reading.ok)
        plant.client.enable()
        times, other = np.arange(201) / 100, plant.connect()
        for watch in (None, nudge):
            assert plant.client.play(times, sines(times, 0.7, 4), watch=watch).lead_ms == approx(8, abs=0.5)


def test_the_lag_is_led_from_the_start_after_a_restart(tmp_path):
    def opening_error():
        plant.client.enable()
        return plant.client.play(times, sines(times, 1, 3)).peak_error[:3].max()

    times = np.arange(121) / 100
    with Installation(tmp_path, sim={"lag_ms": 20}) as plant:
        unled = opening_error()
        plant.restart()
        assert opening_error() < unled / 10
        plant.stop()
        (tmp_path / "site.state/lags.toml").write_text("format = 1\nperiod_ms = 4\nfits = [[nan, 0]]")
        plant.start()
        assert "measured anew" in plant.log
        assert opening_error() > unled / 2


def test_live_targets_are_followed_at_the_stated_delay(plant):
    def targets():
        for step in range(200):
            plant.run(max(start + step / 50 + (step % 3 == 1) * 0.015 - plant.monotonic(), 0))
            yield 1e6 + step / 50, sines(step / 50, 1, 3)

    start, sent = plant.monotonic(), set_points(plant)
    plant.client.track(targets())
    gain, lag = true_response(plant, start + 0.5, 2.3, 3.6, 1, 3)
    assert gain == approx(1, abs=0.002)
    assert lag == approx(0, abs=1)
    assert_within_limits(plant, sent)


@pytest.mark.parametrize(
    ("rows", "delay", "cause"),
    [(60, 0.5, Cause.BUFFER_EMPTY), (60, 0.1, Cause.DELAY_TOO_SHORT), (40, 0.5, Cause.TRAVEL)],
)
def test_live_targets_that_fail_end_at_rest_with_no_fault(plant, rows, delay, cause):
    def targets():
        for step in range(rows):
            yield step / 50, (0, 0, step, 0, 0, 0)
            plant.run(0.02)
        while True:  # a sender that has slowed to a crawl, or gone astray
            step += 1
            yield step / 50, (0, 0, 1e4 if cause == Cause.TRAVEL else step, 0, 0, 0)
            plant.run(0.3)

    sent = set_points(plant)
    with pytest.raises(CommandError) as raised:
        plant.client.track(targets(), delay=delay)
    assert raised.value.cause == cause
    assert raised.value.index == (rows if cause == Cause.TRAVEL else None)
    assert plant.cycles(5).state == State.READY
    assert_within_limits(plant, sent)


@pytest.mark.parametrize("after_s", [0.3, 0.93, 1.6, 2.85, 3.1])
def test_a_stop_keeps_to_the_path_and_the_limits(plant, after_s):
    """The table is as fast as is allowed, and the stop comes in the lead-in, at full rate or later."""
    times = np.arange(300) / 100
    poses = np.outer(np.sin(2 * np.pi * times), [100, 50, 0, 0, 0, 0])
    with pytest.raises(TrajectoryError) as raised:
        plant.client.play(times, poses, dry_run=True)

    def stop_in_time(samples):
        if len(samples) and samples["time"][-1] > after_s:
            other.write(1, 1)

    sent, other = set_points(plant), plant.wire()
    with pytest.raises(CommandError, match="STOPPED"):
        plant.client.play(times, poses, speed=raised.value.speed, watch=stop_in_time)
    stopped = plant.monotonic()
    plant.until(lambda: plant.record["state"] == State.READY)
    assert plant.monotonic() - stopped < 0.75
    x, y, *others = plant.sim.truth().pose
    assert [x - 2 * y, *others] == approx([0] * 5, abs=0.01)
    assert_within_limits(plant, sent)


@pytest.mark.parametrize(
    ("z", "cause", "row"),
    [
        (lambda t: np.where(t == 1.5, 400, 0), Cause.TRAVEL, 150),
        (lambda t: 200 * np.sin(t * t), Cause.TRAVEL, 93),
        (
            lambda t: 20 * np.cos(2 * np.pi * 3 * t) * np.exp(-((t - 1) ** 2) * 20),
            Cause.TABLE_ACCELERATION,
            100,
        ),
        (lambda t: 10 * np.sin(2 * np.pi * 12 * t), Cause.TABLE_ACCELERATION, None),
        (lambda t: 20.0 * (t > 1), Cause.TABLE_JERK, 100),
    ],
)
def test_a_refusal_names_the_row_and_what_would_pass(plant, z, cause, row):
    times = np.arange(200) / 100
    poses, sent = along_z(z(times)), set_points(plant)
    with pytest.raises(TrajectoryError) as raised:
        plant.client.play(times, poses)
    error = raised.value
    assert error.cause == cause
    assert row is None or abs(error.index - row) <= (cause != Cause.TRAVEL) * 2
    assert np.ptp(sent, axis=0).max() == 0
    if error.speed:
        plant.client.play(times, poses, dry_run=True, **error.changes)
        for name, value in error.changes.items():
            with pytest.raises(TrajectoryError):
                plant.client.play(times, poses, dry_run=True, **{**error.changes, name: min(1.25 * value, 1)})


def test_the_path_between_rows_is_checked_against_soft_limits(tmp_path):
    times = (np.arange(12) + 0.5) / 4
    poses = along_z(10 * np.sin(np.pi * times / 1.5 + np.pi / 6))  # no row is at a crest
    assert poses.max() < 9.7
    refused = pytest.raises(TrajectoryError, match=r"axis z, limit 9.8.* scale=0.9[78]")
    with Installation(tmp_path, limits={"travel": {"z": [-20, 9.8]}}) as plant, refused:
        plant.client.play(times, poses, dry_run=True)


def test_waypoints_and_holds_are_not_overshot(plant):
    run = plant.client.play([0, 0.5, 2, 2.3, 3], along_z([0, 10, 10, 4, 4]), capture=True)
    time, z = run.samples["table_time"], run.samples["pose"][:, 2]
    assert z[(time > 0.5) & (time < 2)] == approx(10, abs=0.02)
    assert z[time > 2.3] == approx(4, abs=0.02)
    assert z.min() > -0.02


def test_a_table_longer_than_the_buffer_is_checked_whole_and_then_played(tmp_path, monkeypatch):
    monkeypatch.setattr(table_buffer, "CAPACITY", 128)
    times = np.arange(400) / 100
    poses = sines(times, 0.5, 5)
    with Installation(tmp_path) as plant:
        plant.client.enable()
        sent = set_points(plant)
        with pytest.raises(TrajectoryError, match="row 390: BAD_ROW"):
            plant.client.play(np.where(times == 3.9, 3.8, times), poses)
        assert np.ptp(sent, axis=0).max() == 0
        samples = plant.client.play(times, poses, capture=True).samples
        assert samples["requested"] == approx(sines(samples["table_time"], 0.5, 5), abs=1e-3)
        assert np.diff(samples["time"]) == approx(0.004, abs=3e-4)


def test_tables_are_in_the_work_frame_and_the_report_shows_a_slow_drive(plant):
    plant.client.set_frame("work", [5, 0, 0, 0, 0, 90])
    times = np.arange(200) / 100
    poses = np.outer(np.sin(2 * np.pi * times), [2, 0, 0, 0, 0, 0]) + plant.client.read().work_pose
    run = plant.client.play(times, poses, capture=True)
    assert plant.sim.truth().pose == approx([0, 2 * np.sin(2 * np.pi * 1.99), 0, 0, 0, 0], abs=0.005)
    assert run.gain[0] == approx(1, abs=0.002)
    assert np.isnan(run.gain[1:]).all()
    for drive in plant.sim.units:
        drive.motor.lag_s = 0.06
    slow = plant.client.play(times, poses)
    assert slow.lag_ms[0] > 30 > 1.5 > run.lag_ms[0]
    assert slow.peak_error[0] > 20 * run.peak_error[0]


def test_missed_periods_are_made_up_with_no_alarm(plant):
    def hiccup(samples):
        if len(samples) and samples["time"][-1] > 0.5 and not plant.record["missed_periods"]:
            plant.miss(2)

    times, zeros = np.arange(400) / 100, clock_of(plant)
    plant.client.play(times, sines(times, 1, 4), watch=hiccup)
    assert plant.record["missed_periods"] == 2
    assert true_response(plant, np.nanmedian(zeros), 2.5, 3.5, 1, 4)[1] == approx(0, abs=1)


def test_a_hybrid_plays_with_its_lift_held(tmp_path):
    with Installation(tmp_path, rig="sg3") as plant:
        plant.client.enable()
        times, home = np.arange(150) / 50, plant.client.read().pose
        run = plant.client.play(times, home + sines(times, 0.5, 0.5))
        assert run.gain == approx(1, abs=0.005)
        assert plant.sim.truth().pose == approx(home + sines(times[-1], 0.5, 0.5), abs=0.01)


def test_a_plc_loads_and_plays_a_table_by_registers(plant):
    def load(first_row, rows, ends):
        fields = {"table": 7, "row_count": len(rows), "first_row": first_row, "ends": ends}
        cells = [*np.ravel(rows), *[0] * 35][:35]
        return plant.client.connection.write(
            ROWS_REAL.start, ROWS_REAL.pack({**fields, "rows": cells}, False)
        )

    rows = np.column_stack([np.arange(8) / 4, along_z(np.arange(8) ** 2 / 4)])
    with pytest.raises(CommandError, match="NO_TABLE"):
        plant.client.command(Code.PLAY)
    for first_row, part, ends in [(0, rows[:5], 0), (0, rows[:5], 0), (6, rows[6:], 1), (5, rows[5:], 1)]:
        load(first_row, part, ends)  # a repeat and a gap are ignored
    assert plant.client.read_blocks(TABLE).rows_received == 8
    assert plant.wire().write(ROWS_REAL.start, *[0] * ROWS_REAL.size) == 6  # not the commander
    for _ in range(2):
        plant.client.command(Code.PLAY)
        assert plant.sim.truth().pose[2] == approx(12.25, abs=0.005)
    assert 0 < plant.client.read_details().answer[8] < 0.05
    plant.client.start(Code.PLAY)
    plant.until(lambda: plant.client.poll().progress == Progress.BUSY)
    plant.run(1.5)
    assert plant.client.read().fault == Cause.HEARTBEAT_LOST


def test_bad_arguments_and_a_failing_watcher(plant):
    def watch(samples):
        if len(samples):
            raise OSError("the detector")

    with pytest.raises(InputError, match=r"shapes \(2,\) and \(3, 6\)"):
        plant.client.play([0, 1], np.zeros((3, 6)))
    with pytest.raises(TrajectoryError, match="row 1: BAD_ROW"):
        plant.client.play([0, 1], along_z([0, np.nan]))
    with pytest.raises(OSError, match="detector"):
        plant.client.play([0, 5], along_z([0, 50]), watch=watch)
    assert plant.cycles(200).state == State.READY
    plant.client.play([3.0], along_z([2]))
    assert plant.sim.truth().pose[2] == approx(2, abs=0.005)


def test_the_command_names_the_line_and_the_option(plant):
    table = "# first trial\ntime,x,y,z,roll,pitch,yaw\n0,0,0,0,0,0,0\n0.1,0,0,20,0,0,0\n0.2,0,0,0,0,0,0\n"
    refused = typed("stream", "-", at=plant, input=table)
    assert refused.returncode == 1
    assert "passes with --speed" in refused.stderr
    speed = refused.stderr.split("passes with --speed ")[1].strip()
    assert typed("stream", "-", "--speed", speed, at=plant, input=table).returncode == 0
    assert "line 4: TRAVEL" in typed("stream", "-", at=plant, input=table.replace("20", "900")).stderr


def test_a_table_may_hold_still_on_the_edge_of_the_travel(plant):
    run = plant.client.play([0, 1.3, 1.6, 2.9], along_z([0, 150, 150, 0]), capture=True)
    assert np.nanmax(run.samples["pose"][:, 2]) == approx(150, abs=0.01)


def test_the_manuals_example(plant, tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs/trajectories.md").read_text()
    program, commands = (re.search(rf"(?s)```{kind}\n(.*?)```", page)[1] for kind in ("python", "sh"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(connection, "SocketTransport", lambda _site: plant.wire())
    plant.client.close()
    exec(program, {})
    assert capsys.readouterr().out.strip() == program.rpartition("# ")[2].strip()

    sent = set_points(plant)
    for command, moves in zip(commands.splitlines(), (False, True), strict=True):
        done = typed(*command.replace("--site site.toml", "").split()[1:], at=plant)
        assert (done.returncode, np.ptp(sent, axis=0).max() > 0) == (0, moves), done.stderr
    assert float(re.search(r"(?m)^z \(mm\) +\S+ +\S+ +(\S+)", done.stderr)[1]) == approx(1, abs=0.002)
    assert (tmp_path / "waves.png").read_bytes().startswith(b"\x89PNG")
