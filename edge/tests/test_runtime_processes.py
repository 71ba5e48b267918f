"""What only real processes show: signals, kill -9, a restart, systemd. See test_runtime_endings.py too."""

import os
import signal
import socket
import struct
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

import support
from harness import Plant, Wire, until
from modbus_master import frame
from poseloop import Status
from poseloop_edge.client import CommandError
from poseloop_edge.motion.codes import Cause, Code, State


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("processes")
    with Plant(folder, start=False, watchdog_ms=1000) as plant:
        yield plant


@pytest.fixture
def plant(idle):
    """A fresh runtime, a little way into a move that would take a minute."""
    idle.start_runtime()
    idle.client.wait_until(lambda reading: reading.ok)
    idle.client.enable()
    start = idle.sim.truth().pose[2]
    idle.client.start(Code.MOVE, (0, 0, 145, 0, 0, 0), speed=0.01)
    until(lambda: idle.client.poll().pose[2] > start + 0.2)
    yield idle
    idle.stop_runtime()


def assert_holding(plant):
    """The platform comes to rest far short of its target, with torque on."""
    until(lambda: all(drive.halted for drive in plant.sim.drives()))
    time.sleep(0.05)
    before = plant.sim.truth()
    time.sleep(0.1)
    assert plant.sim.truth().q == pytest.approx(before.q, abs=0.002)
    assert before.pose[2] < 100
    assert all(drive.enabled for drive in plant.sim.drives())


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


def has_ended(pid):
    try:
        return state_of(pid) == "Z"
    except OSError:
        return True


def test_a_killed_control_is_reported_and_the_drives_hold(plant):
    os.kill(plant.control_pid, signal.SIGKILL)
    with pytest.raises(CommandError, match="CONTROL_LOST"):
        plant.client.finish()
    reading = plant.client.read()
    assert (reading.status, reading.state, reading.fault) == (Status.STALE, State.FAULT, Cause.CONTROL_LOST)
    assert_holding(plant)
    assert plant.stop_runtime() == 1
    assert "the control process was killed by SIGKILL" in plant.log


def test_control_outlives_a_killed_service_to_stop_and_a_new_runtime_waits_for_it(plant):
    old = plant.control_pid
    os.kill(old, signal.SIGSTOP)
    plant.runtime.kill()
    plant.stop_runtime()
    waking = threading.Timer(2, os.kill, (old, signal.SIGCONT))
    waking.start()
    plant.start_runtime()
    assert not waking.is_alive() and until(lambda: has_ended(old))
    assert_holding(plant)
    assert plant.client.wait_until(lambda reading: reading.ok).state == State.DISABLED


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_an_exit_signal_stops_and_holds(plant, number):
    plant.runtime.send_signal(number)
    assert plant.runtime.wait(30) == 0
    assert has_ended(plant.control_pid)
    assert all(drive.halted for drive in plant.sim.drives())
    assert_holding(plant)
    assert "Traceback" not in plant.log


def test_systemd_hears_from_the_service_only_while_control_cycles(idle, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(30)
        idle.start_runtime(env=os.environ | {"NOTIFY_SOCKET": str(tmp_path / "notify")})
        assert [systemd.recv(99) for _ in range(2)] == [b"READY=1", b"WATCHDOG=1"]
        os.kill(idle.control_pid, signal.SIGKILL)
        systemd.settimeout(1.2)
        with pytest.raises(TimeoutError):
            for _ in range(8):
                systemd.recv(99)
    idle.stop_runtime()


def test_a_bad_start_is_one_line(idle, tmp_path):
    flipped = bytearray(idle.bundle.read_bytes())
    flipped[-9] ^= 1
    (tmp_path / "flipped.bundle").write_bytes(flipped)
    (tmp_path / "site.toml").write_text(idle.site.read_text().replace('"generic"', '"genric"'))
    for bundle, site, message in (
        (tmp_path / "flipped.bundle", idle.site, "flipped.bundle"),
        (support.stored_bundle("rubin-camera"), idle.site, "but the bundle has 'rubin-camera'"),
        (idle.bundle, tmp_path / "site.toml", "site.toml: drives #1: "),
    ):
        refused = support.poseloop("run", bundle, "--site", site, timeout=60)
        assert (refused.returncode, refused.stderr.count("\n")) == (1, 1), refused.stderr
        assert message in refused.stderr


@pytest.mark.parametrize("connected_before", [True, False])
def test_a_move_sent_to_a_frozen_service_does_not_run_when_it_thaws(plant, connected_before):
    def block(beat, code):
        return frame(struct.pack(">BHHB4Hf6dH", 16, 2, 31, 62, beat, 0, beat, code, 0, 0, 0, 9, 0, 0, 0, 0))

    plant.client.stop()
    plant.client.close()
    with ExitStack() as stack:
        if connected_before:
            (wire := stack.enter_context(Wire(plant.site))).read(0)
        plant.runtime.send_signal(signal.SIGSTOP)
        try:
            until(lambda: state_of(plant.runtime.pid) == "T")
            if not connected_before:
                wire = stack.enter_context(Wire(plant.site))
            wire.socket.sendall(block(1, 0) + block(2, Code.MOVE))
            time.sleep(1.4)
            wire.socket.sendall(block(2, Code.MOVE))  # a fresh copy must not make the first look fresh
        finally:
            plant.runtime.send_signal(signal.SIGCONT)
        ended = plant.client.wait_until(lambda now: now.sequence == 2 and now.progress > 1)
    assert (ended.cause, ended.state) == (Cause.TOO_LATE, State.READY)


def test_a_second_runtime_on_the_same_drives_is_refused_at_once(plant, tmp_path):
    other = tmp_path / "other.toml"
    listen = plant.client.site.plc.listen
    other.write_text(plant.site.read_text().replace(listen, listen.replace("127.0.0.1", "127.0.0.2")))
    refused = support.poseloop("run", plant.bundle, "--site", other, timeout=60)
    assert refused.returncode == 1 and "another runtime writes to it" in refused.stderr
