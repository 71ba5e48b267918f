"""Times `poseloop solve` and `inverse` on long CSV files at full precision, and checks their answers.

Run: python hw_tests/bench_tables.py [ROWS ...]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from poseloop import Rig
from poseloop.parts import AXES
from poseloop.tables import write_header, write_rows
from poseloop_trainer.samples import sample_workspace

RIG = "ybt6-250"
BUNDLE = Path(__file__).parents[1] / f"shared/tests/data/format-1/{RIG}.bundle"
BLOCK = 100_000

# A child's peak memory starts from its parent's, so a bare interpreter starts the command and reports on it.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, file=sys.stderr)
"""


def timed(rows: int, output: Path, *arguments: object) -> None:
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "poseloop", *map(str, arguments)]
    with output.open("wb") as file:
        told = subprocess.run(command, stdout=file, stderr=subprocess.PIPE, check=True).stderr
    wall, cpu, megabytes = map(float, told.split())  # any row that is not OK adds words here, and fails
    print(f"{arguments[0]:<8} {rows:>10,} rows  {wall:6.2f} s  {cpu:6.2f} s CPU  {megabytes:4.0f} MB peak")


def main(counts: list[int]) -> None:
    poses = sample_workspace(Rig.load(RIG), BLOCK, np.random.default_rng(0), edge_fraction=0)[0]
    with tempfile.TemporaryDirectory() as folder:
        given, legs, solved = (Path(folder, name) for name in ("poses.csv", "legs.csv", "solved.csv"))
        for rows in counts:
            with given.open("wb") as file:
                write_header(file, AXES)
                for start in range(0, rows, BLOCK):
                    write_rows(file, poses[: rows - start])
            timed(rows, legs, "inverse", RIG, given)
            timed(rows, solved, "solve", BUNDLE, legs)
            found = np.loadtxt(solved, delimiter=",", skiprows=1, usecols=range(6), max_rows=BLOCK)
            np.testing.assert_allclose(found, poses[:rows], rtol=0, atol=1e-7)


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [10, 100_000, 1_000_000, 4_000_000])
