"""Installs a release so that, wherever it is cut off, the board boots either the old one or the new."""

import statistics
import struct
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from poseloop.errors import PoseloopError
from poseloop.loading import vector_fault
from poseloop_edge.flash.board import Board
from poseloop_edge.flash.release import Release

STORE = "poseloop.d"

# Beside the releases' files: see main.py and app.py in poseloop_board.
_KEPT = ("current", "suspects", "suspects.next")

_WORKING_HEAP = 14 * 1024

_TIMED = """
from time import ticks_diff, ticks_us
def solve(q):
    app.wire[:64] = q
    started = ticks_us()
    status = app.core.try_vector(app.wire)
    return status, bytes(app.wire[:64]), ticks_diff(ticks_us(), started)
def call():
    started = ticks_us()
    for _ in range(10):
        app.core.ms_to_spare(ticks_us())
    return ticks_diff(ticks_us(), started)
"""


def copy(board: Board, release: Release, report: Callable[[str], None]) -> list[str]:
    """Put the release beside the running one. Returns the files that were not there already."""
    board.load_helpers()
    ours = release.main.splitlines()[0].partition(b".")[0]
    present = board.ask("start_of('main.py')")
    if present and not present.startswith(ours):
        raise PoseloopError("main.py is another program's; save it, and remove it with `mpremote rm main.py`")
    board.run(f"make({STORE!r})")
    _remove_all_but(board, _live(board) + release.parts)

    missing = [name for name, data in release.files.items() if not board.holds(f"{STORE}/{name}", data)]
    for name in missing:
        report(name)
        board.put(f"{STORE}/{name}", release.files[name])
    return missing


@dataclass(frozen=True)
class BoardTrial:
    heap_used: int
    heap_free: int
    vectors: int
    solve_ms: float
    call_ms: float  # of the Core's shortest method: a measure of the interpreter


def try_out(board: Board, release: Release) -> BoardTrial:
    """Load the release as booting would, and have it solve the bundle's test vectors."""
    code, _, solver, site = (f"{STORE}/{name}" for name in release.parts)
    board.reset()
    board.run(f"import gc, sys\nsys.path.insert(0, {code!r})\nfrom poseloop_board.start import load")
    board.run(f"app = load({solver!r}, {site!r})[0]\napp.server.close()\ngc.collect()")
    used, free = board.ask("(gc.mem_alloc(), gc.mem_free())")
    if free < _WORKING_HEAP:
        raise PoseloopError(
            f"only {free // 1024} KB of heap would be left, and a cycle needs {_WORKING_HEAP // 1024} KB; "
            "load less in boot.py, or use a larger board"
        )
    board.run(_TIMED)
    times_us = []
    for row, q in enumerate(release.bundle.test_vectors()[0]):
        status, found, time_us = board.ask(f"solve({np.resize(q, 8).astype('<f8').tobytes()!r})")
        *pose, _, bound = struct.unpack("<8d", found)
        if fault := vector_fault(release.bundle, row, status, pose, bound):
            raise PoseloopError(f"on the board, {fault}")
        times_us.append(time_us)
    call_ms = board.ask("min(call() for _ in range(5))") / 10_000
    board.reset()
    return BoardTrial(used, free, len(times_us), statistics.median_low(times_us) / 1000, call_ms)


def commit(board: Board, release: Release) -> None:
    """Make it the release that boots, with one rename, and only then remove the old one."""
    board.load_helpers()
    board.replace(f"{STORE}/current", f"{STORE}/next", " ".join(release.parts).encode())
    if not board.holds("main.py", release.main):
        board.replace("main.py", f"{STORE}/main", release.main)
    _remove_all_but(board, release.parts)


def _live(board: Board) -> list[str]:
    """The parts of the release that boots now."""
    current, waiting = f"{STORE}/current", f"{STORE}/next"
    if board.ask(f"start_of({current!r})") is None and board.ask(f"start_of({waiting!r})"):
        board.run(f"os.rename({waiting!r}, {current!r})")
    return list((board.ask(f"start_of({current!r})") or b"").decode().split())


def _remove_all_but(board: Board, names: list[str]) -> None:
    for name in set(board.ask(f"os.listdir({STORE!r})")).difference(names, _KEPT):
        board.run(f"remove({f'{STORE}/{name}'!r})")
