"""`poseloop flash` and the board's loop, on a real MicroPython interpreter with a 128 KB heap."""

import contextlib
import os
import random
import shutil
import signal
import struct
import subprocess
import time

import numpy as np
import pytest
import tomlkit

import board_bench
from bundle_variants import variant
from harness import Wire, until
from modbus_master import frame
from poseloop import PoseloopError, Solver, Status
from poseloop_edge.flash.sources import sources
from poseloop_edge.site import Site
from soft_board import SoftBoard, micropython
from support import POSELOOP, ROOT, poseloop, stored_bundle

BUNDLE = stored_bundle("ybt6-250")
POSE = (5, -8, 20, 1, -2, 3)


def bench(folder, rig="ybt6-250", flashed=None, plc=None, **options):
    """Simulated drives and a board, which may start as a copy of a `flashed` one."""
    if flashed:
        shutil.copytree(flashed, folder / "board")
    return board_bench.bench(folder, SoftBoard(folder / "board"), rig, plc, **options)


@pytest.fixture(scope="module")
def flashed(tmp_path_factory):
    """The files of a board that the command has flashed, for a site that no longer exists."""
    with bench(tmp_path_factory.mktemp("first"), pose=POSE) as it:
        result = poseloop("flash", BUNDLE, "--site", it.sim.site, "--port", it.board.port)
        assert "test vectors passed on the board" in result.stderr
        assert "installed bytecode, since this board takes no native code" in result.stderr
        assert "it only reads" in result.stderr
        assert it.reading(lambda r: r.ok).pose == pytest.approx(POSE, abs=0.005)
    return it.board.folder


def boots(folder):
    """The bundle that a board with these files serves."""
    with micropython(
        folder, "main.py", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        line = process.stdout.readline()
        assert line.startswith("poseloop: serving bundle "), line + process.stdout.read()
        process.kill()
    return line.split()[-1]


def short(bundle):
    return Solver.load(bundle).bundle.checksum[:8]


@pytest.mark.parametrize("rig", ["ybt6-250", "nichub-cranks", "modparadex-sliders", "sg3"])
def test_the_board_tracks_a_moving_rig_as_the_pc_does(tmp_path, flashed, rig):
    with bench(tmp_path, rig, flashed, {"word_order": "low-first"}, demo_motion=True, period_ms=10) as it:
        first = it.install(stored_bundle(rig))
        solver, cycle = Solver.load(stored_bundle(rig)), first.cycle
        for _ in range(10):
            reading = it.reading(lambda r, seen=cycle: r.ok and r.cycle >= seen + 5)
            cycle = reading.cycle
            assert reading.pose == pytest.approx(solver.solve(reading.actuators).pose, abs=1e-6)
            assert reading.residual <= reading.tolerance == pytest.approx(solver.tolerance)
        assert np.abs(reading.pose - first.pose).max() > 0.01
        assert (reading.test_integer, reading.test_real) == (0x12345678, 1.5)
        assert it.sim.writes() == []


def test_the_board_reads_rtu_drives_and_is_not_fooled_by_a_late_reply(tmp_path, flashed):
    with bench(tmp_path, flashed=flashed, link="rtu", baud=1_000_000, pose=POSE, period_ms=50) as it:
        it.board.attach_uart(Site.load(it.sim.site).drives[0].link[6:].partition("?")[0])
        with pytest.raises(PoseloopError, match=r"the board says ValueError: UART\(7\) doesn't exist"):
            it.install(BUNDLE, uart=("7:4:5:6",))
        until(lambda: b"serving bundle" in it.board.output.rpartition(b"ValueError")[2])
        before = it.install(BUNDLE, uart=("1:4:5:6",))
        assert before.pose == pytest.approx(POSE, abs=0.005)

        it.sim.inject(0, "delay", seconds=1.2)
        late = it.reading(lambda r: not r.ok)
        assert late.status in (Status.DRIVE_SILENT, Status.DRIVE_BAD_REPLY)
        assert np.isnan(late.pose).all()
        it.sim.inject(0, "jump", amount=0.01)
        assert it.reading(lambda r: r.ok).actuators[0] == pytest.approx(before.actuators[0] + 0.01)


def test_drive_faults_reach_the_plc_and_a_jump_outlives_a_power_cycle(tmp_path, flashed):
    with bench(tmp_path, flashed=flashed, pose=POSE) as it:
        it.install(BUNDLE)
        for kind in ("exception", "short", "garbage", "bad_crc"):
            it.sim.inject(1, kind, count=1000)
            assert np.isnan(it.reading(lambda r: not r.ok).pose).all()
            it.sim.clear()
            it.sim.inject(1, "disconnect")
            assert it.reading(lambda r: r.ok).pose == pytest.approx(POSE, abs=0.005)
        it.sim.inject(2, "jump", amount=5000)
        it.reading(lambda r: r.status == Status.IMPLAUSIBLE)
        it.sim.inject(2, "jump", amount=-5000)
        store = it.board.folder / "poseloop.d"

        def status_after_power_cycle():
            it.board.power_cycle()
            return it.reading(lambda r: r.cycle > 3 and np.isfinite(r.actuators).all()).status

        assert status_after_power_cycle() == Status.IMPLAUSIBLE

        # A second doubt, whose saving is cut off. The file that it replaces is never written to.
        os.link(store / "suspects", tmp_path / "first")
        first = (store / "suspects").read_text()
        it.sim.inject(3, "jump", amount=5000)
        until(lambda: (store / "suspects").read_text() not in (first, ""))
        assert (tmp_path / "first").read_text() == first
        it.sim.inject(3, "jump", amount=-5000)
        (store / "suspects").rename(store / "suspects.next")
        assert status_after_power_cycle() == Status.IMPLAUSIBLE


def test_a_hybrid_with_backlash_and_tables_fits_the_heap_and_is_corrected(tmp_path):
    with bench(tmp_path, "sg3", backlash=0.01, lead_error=0.001) as it:
        site, homes = (
            tomlkit.parse(it.sim.site.read_text()).unwrap(),
            it.sim.rig.inverse(it.sim.rig.home).tolist(),
        )
        for index, (drive, home) in enumerate(zip(site["drives"], homes, strict=True)):
            drive |= {"backlash": 0.01, "correction": f"leg{index}.csv"}
            rows = [f"{home + way},{way / 1000}" for way in (-40, 0, 40)]
            (tmp_path / f"leg{index}.csv").write_text("\n".join(["q,error", *rows]))
        it.sim.site.write_text(tomlkit.dumps(site))
        assert it.install(stored_bundle("sg3")).error_bound > 0.005
        it.sim.push(7, homes[7] + 20)
        it.reading(lambda r: r.ok and r.actuators[7] == pytest.approx(homes[7] + 20.02, abs=0.006))


def test_the_board_refuses_writes_and_outlasts_careless_clients(tmp_path, flashed):
    with bench(tmp_path, flashed=flashed) as it, contextlib.ExitStack() as stack:
        it.install(BUNDLE)
        wire = stack.enter_context(Wire(it.sim.site))
        assert wire.read(0, 2) == wire.read(0, 2, unit=255) == [1, Status.OK]
        assert [wire.write(0, 1), wire.read(0, function=3), wire.read(500), wire.read(0, 126)] == [1, 2, 2, 3]
        assert [wire.read(1042, 2, function=3), wire.read(1090, 9, function=3)] == [[0x1234, 0x5678], 2]
        rng = random.Random(1)
        for number in range(30):
            other = stack.enter_context(Wire(it.sim.site))
            assert other.read(0) == [1]
            header = bytes([0, 0, 0, 0, 0, rng.randrange(2, 255)]) if number % 2 else b""
            other.socket.sendall(header + rng.randbytes(rng.randrange(250)))
        cycle = it.reading(lambda r: r.ok).cycle
        it.reading(lambda r: r.ok and r.cycle > cycle + 5)


def test_a_board_that_stalls_does_not_call_its_old_pose_good(tmp_path, flashed):
    with bench(tmp_path, flashed=flashed, period_ms=200, max_age_ms=400) as it:
        it.install(BUNDLE)
        with Wire(it.sim.site) as wire:
            before = wire.read(2, 2)
            it.board.send_signal(signal.SIGSTOP)
            time.sleep(0.5)
            wire.socket.sendall(frame(struct.pack(">BHH", 4, 1, 3)))
            it.board.send_signal(signal.SIGCONT)
            status, *cycle = wire.reply()
        assert status != Status.OK or cycle != before


def test_new_weights_copy_no_code(tmp_path, flashed, capsys):
    with bench(tmp_path, flashed=flashed) as it:
        it.install(BUNDLE)
        capsys.readouterr()
        it.install(variant(tmp_path, "retrained"))
        copied = [line for line in capsys.readouterr().err.splitlines() if line.startswith("copying")]
        assert {line.split("-")[0] for line in copied} - {"copying table"} == {"copying site"}
        assert len(os.listdir(it.board.folder / "poseloop.d")) == 4


def test_at_every_step_of_a_flash_the_board_would_boot(tmp_path, flashed):
    new = variant(tmp_path, "retrained")
    with bench(tmp_path, flashed=flashed) as it:
        # As if an older poseloop had flashed it, so that the code and main.py are replaced too.
        store = it.board.folder / "poseloop.d"
        code, *rest = (store / "current").read_text().split()
        (store / code).rename(store / "code-old")
        (store / "current").write_text(" ".join(["code-old", *rest]))
        with open(it.board.folder / "main.py", "a") as main:
            main.write("# older\n")

        states = []

        def note_state():
            files = {}
            for folder, _, names in os.walk(it.board.folder):
                for path in (os.path.join(folder, name) for name in names):
                    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
                        files[os.path.relpath(path, it.board.folder)] = file.read()
            if not states or files != states[-1]:
                states.append(files)

        # Looking at every file takes a while, so the long copy of the code is only sampled.
        chance = random.Random(1).random
        it.board.on_input = lambda: (len(list(store.glob("site-*"))) > 1 or chance() < 0.02) and note_state()
        it.install(new)
        note_state()

    served = []
    for number, files in enumerate(states):
        for name, data in files.items():
            path = tmp_path / str(number) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        served.append(boots(tmp_path / str(number)))
    switched = served.index(short(new))
    assert switched > 20
    assert served == [short(BUNDLE)] * switched + [short(new)] * (len(served) - switched)


def test_a_flash_cut_off_by_a_power_failure_can_be_run_again(tmp_path, flashed):
    new = variant(tmp_path, "retrained")
    with bench(tmp_path, flashed=flashed) as it:
        it.board.cut_after = 12_000
        with subprocess.Popen(
            [*POSELOOP, "flash", new, "--site", it.sim.site, "--port", it.board.port]
        ) as cut:
            assert it.board.was_cut.wait(60)
            cut.send_signal(signal.SIGKILL)
        assert len(list(it.board.folder.glob("poseloop.d/site-*"))) == 2
        assert boots(it.board.folder) == short(BUNDLE)
        it.board.power_cycle()
        it.install(new)


def test_a_rename_that_fat_left_half_done_boots_and_a_damaged_table_does_not(tmp_path, flashed):
    store = shutil.copytree(flashed, tmp_path / "board") / "poseloop.d"
    (store / "current").rename(store / "next")
    assert boots(store.parent) == short(BUNDLE)
    (table,) = store.glob("table-*")
    table.write_bytes(table.read_bytes()[:-1] + b"\x55")
    with pytest.raises(AssertionError, match="is damaged; run poseloop flash again"):
        boots(store.parent)


def test_a_refused_flash_leaves_the_old_release_running(tmp_path, flashed):
    with bench(tmp_path, flashed=flashed) as it:
        it.install(BUNDLE)
        site = it.sim.site.read_text()
        it.sim.site.write_text(site.replace("period_ms = 20.0", "period_ms = 0.25"))
        with pytest.raises(PoseloopError, match=r"to read and solve, .* set period_ms = \d+ or more"):
            it.install(variant(tmp_path, "retrained"))
        assert it.reading(lambda r: r.ok).bundle_id == int(short(BUNDLE), 16)


def test_another_programs_main_is_not_overwritten(tmp_path):
    with bench(tmp_path) as it:
        (it.board.folder / "main.py").write_text("print('mine')\n")
        with pytest.raises(PoseloopError, match=r"main\.py is another program's"):
            it.install(BUNDLE)
        assert os.listdir(it.board.folder) == ["main.py"]


def test_the_board_gets_the_very_sources_that_the_pc_runs():
    shipped = sources()
    for name in (
        "poseloop/kernel/newton.py",
        "poseloop_edge/portable/codec.py",
        "poseloop_edge/portable/decode.py",
    ):
        assert shipped[name] == next(ROOT.glob(f"*/{name}")).read_bytes()
    assert "poseloop_edge/drives/writer.py" not in shipped
