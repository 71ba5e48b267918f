"""The simulated installation itself: it is exact, repeatable, and apart from the real world."""

import re
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

import support
from installation import Installation
from poseloop import Status
from poseloop_edge.motion.codes import Cause, State

STEP = np.array([3, -2, 4, 0.2, -0.1, 0.3])


def history(folder, seed):
    folder.mkdir()
    with Installation(folder, seed=seed) as p:
        p.client.enable()
        p.sim.inject(2, "fragment", count=3)
        p.client.move(p.rig.home + STEP)
        return p.sim.writes(), p.record.tobytes()


def test_a_seed_gives_one_history(tmp_path):
    first, again, other = (
        history(tmp_path / name, seed) for name, seed in zip("abc", (1, 1, 2), strict=True)
    )
    assert first == again
    assert first != other


@pytest.mark.parametrize("link", ["tcp", "gateway", "rtu"])
def test_a_move_needs_no_socket_and_no_sleep(tmp_path, monkeypatch, link):
    monkeypatch.delattr(socket, "socket")
    monkeypatch.delattr(time, "sleep")
    with Installation(tmp_path, sim={"link": link}) as p:
        p.client.enable()
        p.client.move(p.rig.home + STEP)
        assert p.sim.truth().pose == pytest.approx(p.rig.home + STEP, abs=0.02)
        assert p.record["missed_reads"] == p.record["missed_periods"] == 0


def test_cycles_keep_to_the_grid_and_missed_ones_are_counted(tmp_path):
    with Installation(tmp_path, jitter_us=0) as p:
        before = p.record
        p.step(10)
        p.miss(3)
        p.step()
        assert p.record["cycle"] - before["cycle"] == 11
        assert p.record["missed_periods"] == 3
        assert p.record["time_ns"] - before["time_ns"] == 14 * 4_000_000


def test_each_way_of_ending_leaves_a_runtime_that_can_start_again(tmp_path):
    with Installation(tmp_path) as p:
        for end in (p.stop, p.kill, p.kill_service, p.kill_control):
            boot = p.client.enable().boot_id
            end()
            if end == p.kill_control:
                assert (p.client.read().status, p.client.read().fault) == (Status.STALE, Cause.CONTROL_LOST)
            p.start()
            reading = p.cycles(5)
            assert reading.ok and reading.boot_id != boot and reading.state != State.READY
        p.deploy(support.stored_bundle("ybt6-250"))
        assert p.cycles(1).ok


def test_a_watcher_sees_every_cycle_once_even_while_control_parks(tmp_path):
    with Installation(tmp_path) as p:
        first, seen = int(p.record["cycle"]) + 1, []
        p.each_cycle.append(lambda: seen.append(int(p.record["cycle"])))
        p.client.enable()
        records, before = p.runtime.shared.records, len(seen)
        p.stop()
        assert len(seen) > before and seen == list(range(first, records.written + 1))


def test_poseloop_run_cannot_reach_the_simulated_clock():
    sources = (support.ROOT / "edge/poseloop_edge").rglob("*")
    texts = {path.name: path.read_text() for path in sources if path.suffix in (".py", ".pyx")}
    assert [
        name for name, text in texts.items() if re.search(r"(?<!\.)\bsubstitute\(|system\.substitute", text)
    ] == ["system.pyx"]
    parts = "commands.run", "service_process", "control.process"
    program = "; ".join(f"import sys, poseloop_edge.{part}; print(*sys.modules)" for part in parts)
    at_fork, _, loaded = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    assert "poseloop_edge.system" in loaded and "poseloop_edge.sim" not in loaded
    assert not {"poseloop_edge.control.loop", "poseloop.tables", "ssl", "tomlkit"} & set(at_fork.split())
