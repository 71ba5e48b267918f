"""Installs a release so that, wherever it is cut off, the board boots either the old one or the new."""

from collections.abc import Callable
from typing import Any

from poseloop.errors import PoseloopError
from poseloop_edge.flash.board import Board
from poseloop_edge.flash.release import Release

STORE = "poseloop.d"

# Beside the releases' files: see main.py and app.py in poseloop_board.
_KEPT = ("current", "suspects")

_WORKING_HEAP = 14 * 1024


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


def try_out(board: Board, release: Release) -> dict[str, Any]:
    """Run the bundle's test vectors on the board, then load the release as booting would."""
    code, bundle, table, site = (f"{STORE}/{name}" for name in release.parts)
    enter = f"import sys\nsys.path.insert(0, {code!r})\n"
    board.reset()
    board.run(f"{enter}from poseloop_board.prepare import prepare\nfacts = prepare({bundle!r}, {table!r})")
    facts: dict[str, Any] = board.ask("facts")
    board.reset()
    board.run(f"{enter}from poseloop_board.start import trial\nheap = trial({table!r}, {site!r})")
    facts["heap_used"], facts["heap_free"] = board.ask("heap")
    board.reset()
    if facts["heap_free"] < _WORKING_HEAP:
        raise PoseloopError(
            f"only {facts['heap_free'] // 1024} KB of heap would be left, and a cycle needs "
            f"{_WORKING_HEAP // 1024} KB; load less in boot.py, or use a larger board"
        )
    return facts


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
