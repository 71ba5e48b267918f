"""`poseloop flash`."""

import math
import shutil
import sys
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from poseloop.errors import PoseloopError
from poseloop.loading import tolerance_of
from poseloop.solver import Solver
from poseloop_edge.flash import install
from poseloop_edge.flash.board import Board, stopped
from poseloop_edge.flash.native import COMPILER, PROCESSORS, Processor
from poseloop_edge.flash.release import Release
from poseloop_edge.flash.settings import BoardSite
from poseloop_edge.site import Site

# Each request to a drive or from a PLC takes as long as this many of the Core's shortest calls, as counted on
# an emulated Cortex-M4F.
_CALLS_NATIVE = 18
_CALLS_BYTECODE = 110


def flash(
    bundle: Path,
    /,
    *,
    site: Path,
    port: str,
    uart: Annotated[tuple[str, ...], Parameter(negative="")] = (),
    bytecode: Annotated[bool, Parameter(negative="")] = False,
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
    bytecode
        Install bytecode, even on an Arm board. It is far slower than native code, and needs no compiler.
    """
    solver, settings = Solver.load(bundle), Site.load(site)
    board_site = BoardSite(solver.bundle, settings, uart)
    with stopped(port) as board:
        processor, kind = _kind_of_code(board, bytecode)
        double = processor.double if processor else board.has_doubles()
        _say(f"building {kind}")
        release = Release.build(solver.bundle, board_site, double, processor)
        copied = install.copy(board, release, lambda name: _say(f"copying {name}"))
        trial = install.try_out(board, release)
        calls = (board_site.requests + 1) * (_CALLS_NATIVE if processor else _CALLS_BYTECODE)
        cycle_ms = trial.solve_ms + calls * trial.call_ms
        if (needed_ms := board_site.wire_ms + cycle_ms) > settings.period_ms:
            raise PoseloopError(
                f"{site} has period_ms = {settings.period_ms:g}, and this board takes about {cycle_ms:.3g} ms "
                f"to read and solve, and {board_site.wire_ms:.3g} ms on serial links; "
                f"set period_ms = {math.ceil(1.1 * needed_ms)} or more"
            )
        install.commit(board, release)

    host, plc_port = settings.plc.address
    _say(
        f"installed {kind}\n"
        f"{len(release.files)} files verified, {len(copied)} copied; "
        f"{trial.vectors} test vectors passed on the board\n"
        f"{'double' if double else 'single'} precision, tolerance {tolerance_of(release.model):.2g} {solver.rig.unit}; "
        f"{trial.solve_ms:.3g} ms a cold solve, about {cycle_ms:.3g} ms a cycle; "
        f"heap {trial.heap_used // 1024} KB used, {trial.heap_free // 1024} KB free\n"
        f"the board restarts with bundle {solver.bundle.checksum[:8]}, and serves the pose on {host} port {plc_port}; "
        "it only reads the drives"
    )
    if ip_address(host).is_loopback:
        _say(f'no PLC can reach that address; for that, set listen = "0.0.0.0:502" under [plc] in {site}')


def _kind_of_code(board: Board, bytecode: bool) -> tuple[Processor | None, str]:
    """The processor to compile for, if any, and what to tell the user."""
    if bytecode:
        return None, "bytecode, as asked"
    if not (processor := PROCESSORS.get(board.native_architecture())):
        return None, "bytecode, since this board takes no native code for an Arm Cortex-M"
    if not shutil.which(COMPILER):
        advice = f"for that, install {COMPILER} and flash again"
        return None, f"bytecode, which is far slower than native code; {advice}"
    return processor, f"native code for a {processor.name}"


def _say(text: str) -> None:
    print(text, file=sys.stderr)
