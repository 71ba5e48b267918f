"""`make test-firmware`: `poseloop flash` and the whole board loop, on an emulated Cortex-M4F with a 128 KB heap."""

import dataclasses
import re
import struct

import numpy as np
import pytest
from mpremote.transport import TransportExecError

from board_bench import SOURCE, Drill, bench
from bundle_variants import variant
from emulated_board import EmulatedBoard, cycle_costs
from harness import Wire, until
from poseloop import Solver, Status
from poseloop.loading import build_model
from poseloop_edge.flash.board import stopped
from poseloop_edge.flash.native import PROCESSORS, native_module
from poseloop_edge.plc.register_map import POSE
from poseloop_edge.site import Site
from support import poseloop, stored_bundle
from test_board_core import *  # noqa: F403  They run again here, with the `new_drill` below.

BUNDLE = stored_bundle("ybt6-250")
MOST_INSTRUCTIONS = 220_000
HYBRID_POSE = (10, -5, 1640, 0.5, -0.5, 3)
OTHERS = {"ybt6-250": 4, "nichub-cranks": 6, "sg3": 8}


def follow(it, rig, cycles):
    """The readings of a moving rig, each of which must be within its bound of the PC's pose."""
    solver, readings = Solver.load(stored_bundle(rig)), [it.reading(lambda r: r.ok)]
    for _ in range(cycles):
        readings.append(reading := it.reading(lambda r: r.ok and r.cycle > readings[-1].cycle))
        exact = solver.solve(reading.actuators).pose
        assert np.linalg.norm(reading.pose[:3] - exact[:3]) <= min(reading.error_bound, 0.02)
        assert reading.pose[3:] == pytest.approx(exact[3:], abs=0.002)
        assert 1e-4 < reading.tolerance < 0.01
        assert reading.residual <= reading.tolerance
    assert np.abs(readings[-1].pose - readings[0].pose).max() > 0.01
    assert it.sim.writes() == []
    return readings


def require_cheap_cycles(it):
    """With no PLC read, and with one of the whole block. How many cycles get just one depends on the host's load."""
    it.board.sent.clear()
    follow(it, "ybt6-250", 60)
    until(lambda: len(cycle_costs(list(it.board.sent), plc_reads=0)[0]) > 5)
    for reads in (0, 1):
        instructions, allocated = cycle_costs(list(it.board.sent), plc_reads=reads)
        assert not allocated.any()
        if len(instructions):
            assert 50_000 < np.median(instructions) <= MOST_INSTRUCTIONS


@pytest.fixture(scope="module")
def flashed(tmp_path_factory):
    """A board that the command has flashed, and that is following drives in motion."""
    folder = tmp_path_factory.mktemp("first")
    with bench(folder, EmulatedBoard(), plc={"word_order": "low-first"}, demo_motion=True) as it:
        it.said = poseloop("flash", BUNDLE, "--site", it.sim.site, "--port", it.board.port).stderr
        it.reading(lambda r: r.ok and r.cycle > 3)
        yield it


def test_an_arm_board_gets_native_code_whose_cycle_is_short_and_allocates_nothing(flashed):
    assert "installed native code for a Cortex-M4F" in flashed.said
    assert "single precision" in flashed.said
    require_cheap_cycles(flashed)
    with Wire(flashed.sim.site) as wire:
        assert [wire.read(1042, 2, function=3), wire.write(0, 1)] == [[0x5678, 0x1234], 1]


def test_native_code_raises_where_python_would_and_goes_on(flashed):
    with EmulatedBoard(flashed.board.memory) as board:
        until(lambda: b">>> " in board.output)  # Its port is taken.
        with stopped(board.port) as console:
            console.run("import os, sys\nsys.path.append('poseloop.d')")
            console.run("(name,) = [name for name in os.listdir('poseloop.d') if 'native' in name]")
            console.run("core = __import__(name[:-4]).Core()")
            with pytest.raises(TransportExecError, match="native open failed"):
                console.run("core.open(6, 0)")
            assert console.ask("core.open(5, 0)") == 0


def test_a_jump_outlives_a_power_cut(flashed):
    whole = bytes(flashed.board.memory)
    flashed.sim.inject(2, "jump", amount=5000)
    flashed.reading(lambda r: r.status == Status.IMPLAUSIBLE)
    flashed.sim.inject(2, "jump", amount=-5000)
    flashed.board.power_cycle()
    reading = flashed.reading(lambda r: r.cycle > 3 and np.isfinite(r.actuators).all())
    assert reading.status == Status.IMPLAUSIBLE
    flashed.board.power_cycle(whole)
    flashed.reading(lambda r: r.ok)


def test_rtu_drives_and_a_power_cut_at_any_write_while_flashing(tmp_path, flashed):
    board = EmulatedBoard(flashed.board.memory)
    new, before = variant(tmp_path, "retrained"), bytes(board.memory)
    with bench(tmp_path, board, link="rtu", baud=1_000_000, period_ms=50, demo_motion=True) as it:
        board.attach_uart(Site.load(it.sim.site).drives[0].link[6:].partition("?")[0])
        it.install(new, uart=("1:4:5:6",))
        require_cheap_cycles(it)

    def release_after(count):
        """What boots if power fails half way through the next change of the flash memory."""
        memory = bytearray(before)
        for number, (at, data) in enumerate(board.changes[: count + 1]):
            written = data[: len(data) // 2] if number == count else data
            memory[at : at + len(written)] = written
        with EmulatedBoard(memory) as cut:
            cut.attach_uart("/dev/null")
            until(lambda: b">>> " in cut.output or re.search(rb"bundle \w{8}", cut.output))
        # The first board still holds the old release's port, which is opened last.
        return "old" if b"EADDRINUSE" in cut.output else cut.output.split()[-1].decode()

    counts = range(len(board.changes) + 1)
    booted = [
        release_after(count) for count in (*counts[: -40 : len(counts) // 8], *counts[-40::2], counts[-1])
    ]
    switched = booted.count("old")
    assert 8 <= switched < len(booted)
    assert booted[switched:] == [Solver.load(new).bundle.checksum[:8]] * (len(booted) - switched)


def test_with_no_compiler_the_hybrid_runs_as_bytecode(tmp_path, flashed, monkeypatch, capsys):
    monkeypatch.setattr("poseloop_edge.commands.flash.COMPILER", "arm-none-eabi-absent")
    with bench(tmp_path, EmulatedBoard(flashed.board.memory), "sg3", period_ms=500, pose=HYBRID_POSE) as it:
        reading = it.install(stored_bundle("sg3"))
    assert (
        "installed bytecode, which is far slower than native code; for that, install"
        in capsys.readouterr().err
    )
    assert reading.pose == pytest.approx(HYBRID_POSE, abs=0.01)


# On the board: makes each call of a file of records, and sends the records back with what the calls left.
_REPLAY = """
import machine, struct, sys
file, batch, core = machine.UART(1), bytearray(100 * {size}), None
while count := file.readinto(batch):
    for at in range(0, count, {size}):
        method, number, *given = struct.unpack_from("<5i", batch, at)
        if method < 0:
            core = sys.modules.pop("native", None) and None
            core = __import__("native").Core()
            continue
        wire = memoryview(batch)[at + 20 : at + {size}]
        found = getattr(core, {names}[method])(*[wire if each < 0 else each for each in given[:number]])
        struct.pack_into("<i", batch, at, found)
    file.write(batch, count)
"""
_RECORD = struct.Struct("<5i260s")


class Recorded(Drill):
    """Keeps each call of its Core, with the buffer before and after."""

    def new_core(self):
        self.calls = [*getattr(self, "calls", ()), None]
        core = super().new_core()
        self.names = [name for name in vars(type(core)) if not name.startswith("_")]
        for name in self.names:
            setattr(core, name, self._recording(name, getattr(core, name)))
        return core

    def _recording(self, name, method):
        def call(*given):
            before, found = bytes(self.wire), method(*given)
            numbers = [-1 if each is self.wire else each for each in given]
            self.calls.append((name, numbers, before, int(found or 0), bytes(self.wire)))
            return found

        return call

    def require_same_when_native(self, folder, processor, machine):
        model = build_model(self.bundle, single=not processor.double)
        with open(folder / "calls", "wb") as file:
            for call in self.calls:
                name, given, wire = call[:3] if call else (None, [], b"")
                method = self.names.index(name) if call else -1
                file.write(_RECORD.pack(method, len(given), *[*given, 0, 0, 0][:3], wire))
        with EmulatedBoard(heap=400_000, machine=machine) as board, stopped(board.port) as console:
            board.attach_uart(folder / "calls")
            console.load_helpers()
            console.put("native.mpy", native_module(SOURCE, self.settings, model, processor))
            console.run(_REPLAY.format(size=_RECORD.size, names=tuple(self.names)))
        results = _RECORD.iter_unpack(b"".join(data for *_, data in board.sent))
        for call, (found, *_, wire) in zip(self.calls, results, strict=True):
            if call:
                name, _, _, expected, expected_wire = call
                assert (name, found) == (name, expected)
                if name != "answer":
                    assert wire == expected_wire
                elif found == 9 + 2 * POSE.size:
                    _require_same_reading(wire, expected_wire, 1e-8 if processor.double else 0.005)
                else:
                    assert wire[:9] == expected_wire[:9]


def _require_same_reading(reply, expected_reply, tolerance):
    """The readings are judged in doubles on every board, so all but the solve is the same to the bit."""
    found, expected = (
        POSE.unpack(struct.unpack_from(f">{POSE.size}H", each, 9), False) for each in (reply, expected_reply)
    )
    for name in ("status", "cycle", "age_ms", "bundle_id", "actuators"):
        np.testing.assert_array_equal(found[name], expected[name], name)
    if expected["status"] == Status.OK:
        assert found["pose"] == pytest.approx(expected["pose"], abs=tolerance)
        assert found["error_bound"] >= 0.5 * expected["error_bound"] or expected["error_bound"] < 1e-6


@pytest.fixture
def new_drill(tmp_path, request):
    """Afterwards, native code is given the same calls. The storms are shared out among the other processors."""
    drills = []
    yield lambda *given, **options: drills.append(Recorded(*given, **options)) or drills[-1]
    number = next((number for rig, number in OTHERS.items() if rig in request.node.name), 7)
    processor, machine = PROCESSORS[number], "mps2-an386"
    if processor.double:
        # The one firmware runs on an M7 too, and only its loader would object.
        processor, machine = dataclasses.replace(processor, architecture="armv7emsp"), "mps2-an500"
    for it in drills:
        it.require_same_when_native(tmp_path, processor, machine)
