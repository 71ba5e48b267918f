"""`poseloop flash`."""

import math
import sys
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from poseloop.errors import PoseloopError
from poseloop.solver import Solver
from poseloop_edge.flash import install
from poseloop_edge.flash.board import stopped
from poseloop_edge.flash.release import Release
from poseloop_edge.site import Site

# Decoding the drives and serving the PLC take time too, and so does collecting garbage.
_HEADROOM = 1.5


def flash(
    bundle: Path, /, *, site: Path, port: str, uart: Annotated[tuple[str, ...], Parameter(negative="")] = ()
) -> None:
    """Put the solver on a MicroPython board. The board only reads the drives; it never moves them.

    Parameters
    ----------
    bundle
        A bundle from `poseloop train`.
    site
        The site file.
    port
        The board's serial port, such as /dev/ttyACM0.
    uart
        For each serial link of the site, in order, the board's UART as ID, ID:TX:RX or ID:TX:RX:DE.
    """
    solver, settings = Solver.load(bundle), Site.load(site)
    release = Release.build(solver.bundle, settings, uart)
    with stopped(port) as board:
        copied = install.copy(board, release, lambda name: _say(f"copying {name}"))
        trial = install.try_out(board, release)
        needed_ms = release.wire_ms + _HEADROOM * trial["solve_ms"]
        if needed_ms > settings.period_ms:
            raise PoseloopError(
                f"{site} has period_ms = {settings.period_ms:g}, and this board takes {trial['solve_ms']:.3g} ms "
                f"to solve and {release.wire_ms:.3g} ms on serial links; "
                f"set period_ms = {math.ceil(1.1 * needed_ms)} or more"
            )
        install.commit(board, release)

    host, plc_port = settings.plc.address
    _say(
        f"{len(release.files)} files verified, {len(copied)} copied; "
        f"{trial['vectors']} test vectors passed on the board\n"
        f"{'single' if trial['single'] else 'double'} precision, tolerance {trial['tolerance']:.2g} {solver.rig.unit}; "
        f"{trial['solve_ms']:.3g} ms a cold solve; heap {trial['heap_used'] // 1024} KB used, "
        f"{trial['heap_free'] // 1024} KB free\n"
        f"the board restarts with bundle {solver.bundle.checksum[:8]}, and serves the pose on {host} port {plc_port}; "
        "it only reads the drives"
    )
    if ip_address(host).is_loopback:
        _say(f'no PLC can reach that address; for that, set listen = "0.0.0.0:502" under [plc] in {site}')


def _say(text: str) -> None:
    print(text, file=sys.stderr)
