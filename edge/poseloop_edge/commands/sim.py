"""`poseloop sim`."""

import contextlib
import re
import signal
import sys
import time
from pathlib import Path
from typing import Annotated, Any

import msgspec
from cyclopts import Parameter

from poseloop.errors import InputError
from poseloop.files import convert, read_small, write_atomic
from poseloop.rig import Rig
from poseloop_edge.sim.console import Console
from poseloop_edge.sim.options import Options
from poseloop_edge.sim.plant import SITE_HEADER, Plant
from poseloop_edge.sim.serving import serve

_DEFAULTS = Options()


def sim(
    rig: str,
    /,
    *,
    site: Path,
    options: Annotated[Options, Parameter(name="*")] = _DEFAULTS,
    settings: str = "{}",
    console: bool = False,
) -> None:
    """Start simulated drives and write a site file for them. They run until you stop this command.

    Parameters
    ----------
    rig
        A rig file, or the name of a shipped rig.
    site
        The site file to write.
    settings
        More keys for the site file, as a JSON object.
    console
        Take faults and questions as JSON lines on standard input.
    """
    options = convert(vars(options), Options, "sim")  # which checks their ranges
    _require_replaceable(site)
    plant = Plant(Rig.load(rig), options, time.monotonic_ns)
    loop = serve(plant.ports)
    try:
        text = plant.site(msgspec.json.decode(settings, type=dict[str, Any]))
    except (msgspec.DecodeError, TypeError) as error:
        raise InputError(f"--settings is not a JSON object of site keys: {error}") from None
    write_atomic(site, text.encode())
    if console:
        Console(plant, loop)
    else:
        print(
            f"{len(plant.units)} simulated drives are running; wrote {site}. Stop with Ctrl-C.",
            file=sys.stderr,
        )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        loop.run()


def _require_replaceable(site: Path) -> None:
    """A real machine's site file took work to make, and must not be lost to a slip of the hand."""
    text = read_small(site) if site.exists() else b""
    rewired = re.search(rb"(?m)^\s*link\s*=\s*.(?!(rtu\+)?tcp://127\.0\.0\.1:|rtu:///dev/pts/)[a-z]", text)
    if text and (SITE_HEADER.strip().encode() not in text or rewired):
        raise InputError(
            f"{site}: exists, and was not written by `poseloop sim` or names real drives; "
            "choose another name or delete it"
        )
