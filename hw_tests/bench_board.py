"""Times the board's cycle on the MicroPython interpreter of this PC, against simulated drives in motion.

A physical board is far slower, and has not been measured: `poseloop flash` prints its time for a solve.

Run: python hw_tests/bench_board.py
"""

import contextlib
import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "shared/tests"))
sys.path.insert(0, str(Path(__file__).parents[1] / "edge/tests"))
from poseloop_edge.commands.flash import flash
from poseloop_edge.sim.remote import Simulator
from soft_board import SoftBoard, micropython
from support import stored_bundle

RIGS = ("ybt6-250", "nichub-cranks", "modparadex-sliders", "sg3")
HEAPS = ("128K", "256K")

TIMING = """
import gc, sys, time
code, _, table, site = ("poseloop.d/" + name for name in open("poseloop.d/current").read().split())
sys.path.insert(0, code)
from poseloop_board.start import load
app = load(table, site)
used = gc.mem_alloc()
for _ in range(500):
    started = time.ticks_us()
    app.cycle()
    print([time.ticks_diff(time.ticks_us(), started), app.status, used])
    time.sleep_ms(4)
"""


def main():
    print(f"{'rig':20}{'heap':>6}{'used KB':>9}{'median ms':>11}{'worst ms':>10}{'good':>9}")
    for rig in RIGS:
        with (
            tempfile.TemporaryDirectory() as name,
            Simulator(rig, Path(name, "site.toml"), period_ms=20, demo_motion=True) as sim,
        ):
            with SoftBoard(Path(name, "board")) as board, contextlib.redirect_stderr(io.StringIO()):
                flash(stored_bundle(rig), site=sim.site, port=board.port)
            for heap in HEAPS:
                output, _ = micropython(
                    board.folder, "-c", TIMING, heap=heap, stdout=subprocess.PIPE
                ).communicate()
                cycles = [json.loads(line) for line in output.splitlines()]
                good = sorted(us / 1000 for us, status, _ in cycles if status == 1)
                print(
                    f"{rig:20}{heap:>6}{cycles[0][2] / 1024:9.0f}{good[len(good) // 2]:11.2f}{good[-1]:10.2f}"
                    f"{len(good):5}/{len(cycles)}"
                )


if __name__ == "__main__":
    main()
