"""The two ways in: `run` at boot, and `load` while flashing."""

import binascii
import gc
import hashlib
import json
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from poseloop_board.app import App
    from poseloop_board.core import Core


def load(solver: str, site: str) -> "tuple[App, str]":
    """`solver` is native code, or else the kernel's table. Returns the bundle's id too."""
    # The heap is never compacted. Collecting often while loading packs what stays, and leaves the rest whole.
    gc.threshold(1024)
    _verify(solver)
    _verify(site)
    core = _native_core(solver) if solver.endswith(".mpy") else None
    with open(site) as text:
        settings = json.load(text)
    core = core or _bytecode_core(solver, settings.pop("core"))
    from poseloop_board.app import App

    app, bundle = App(core, settings), settings["bundle"]
    del settings
    gc.collect()
    gc.threshold(gc.mem_free() // 3)
    return app, bundle


def run(solver: str, site: str) -> None:
    app, bundle = load(solver, site)
    print("poseloop: serving bundle", bundle)
    app.run()


def _verify(path: str) -> None:
    """A file's name holds the start of its SHA-256."""
    hasher = hashlib.sha256()
    with open(path, "rb") as file:
        while chunk := file.read(512):
            hasher.update(chunk)
    if binascii.hexlify(hasher.digest()[:6]).decode() not in path:
        raise ValueError(path + " is damaged; run poseloop flash again")


def _native_core(path: str) -> "Core":
    folder, name = path.split("/")
    sys.path.append(folder)
    core: Core = __import__(name[:-4]).Core()
    return core


def _bytecode_core(path: str, settings: dict[str, Any]) -> "Core":
    from poseloop_board.core import Core
    from poseloop_board.engine import Engine

    with open(path, "rb") as file:
        engine = Engine(settings["typecode"], file.read())
    return Core(settings, engine)
