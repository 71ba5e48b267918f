"""Starting the control process, and hearing how its start went."""

import multiprocessing
import os
import signal
import socket
from collections.abc import Sequence
from contextlib import closing
from multiprocessing.connection import Connection

from poseloop import PoseloopError, Rig, Solver
from poseloop.errors import InputError
from poseloop_edge.actuators.bank import ActuatorBank
from poseloop_edge.actuators.corrections import correction_settings
from poseloop_edge.actuators.settings import millimetres
from poseloop_edge.control import realtime
from poseloop_edge.control.claims import DriveClaims
from poseloop_edge.control.loop import ControlLoop
from poseloop_edge.drives.bus import Bus
from poseloop_edge.drives.link import RtuFraming
from poseloop_edge.references import References, add_doubts
from poseloop_edge.shared_memory import Shared
from poseloop_edge.site import Site

EXIT_SIGNALS = [signal.SIGTERM, signal.SIGINT]
if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
    EXIT_SIGNALS.append(signal.SIGHUP)


class Control:
    """The control process, as its parent sees it. Make it before any thread starts: it forks.

    From here on the parent's exit signals are blocked, until the service is ready to handle them.
    """

    def __init__(
        self, site: Site, saved: References, solver: Solver, shared: Shared, listener: socket.socket
    ) -> None:
        self._claims = DriveClaims(site)
        context = multiprocessing.get_context("fork")
        self._report, report = context.Pipe(duplex=False)
        service_pid = os.getpid()

        def main() -> None:
            listener.close()
            self._claims.leave_to_service()
            try:
                bank = actuators_of(site, saved, solver)
                loop = ControlLoop(site, solver, bank, shared)
                bank.connect()
            except PoseloopError as error:
                report.send(type(error)(f"{site.path}: {error}"))
            else:
                _run(site, bank.bus, loop, report, service_pid, sight(bank, solver.rig))
                if os.getppid() != service_pid:
                    save_last_doubts(site, bank)

        self.process = context.Process(target=main, name="control", daemon=True)
        signal.pthread_sigmask(signal.SIG_BLOCK, EXIT_SIGNALS)
        self.process.start()
        report.close()

    def started(self) -> list[str]:
        """Wait until the loop runs. Returns what it has to say, or raises what kept it from running."""
        try:
            with self._report:
                outcome: list[str] | PoseloopError = self._report.recv()
        except EOFError:
            raise PoseloopError("the control process died while starting") from None
        if isinstance(outcome, PoseloopError):
            raise outcome
        return outcome


def actuators_of(site: Site, saved: References, solver: Solver) -> ActuatorBank:
    rig, watchdog_ms = solver.rig, round(site.watchdog_ms)
    mm, corrections = millimetres(rig), correction_settings(site.drives, rig)
    bank = ActuatorBank(
        site.drives, rig.strokes, site.period_ms, site.motion, watchdog_ms, saved.each, mm, corrections
    )
    for members in rig.mechanism.coupled if bank.bus.may_write else ():
        _require_in_step(bank.bus, members)
    return bank


def _require_in_step(bus: Bus, members: Sequence[int]) -> None:
    """Coupled actuators fight unless each period's set-points reach them all at once."""
    coupled = [bus.stations[index] for index in members]
    serial = [line.poller.stations for line in bus.lines if isinstance(line.link, RtuFraming)]
    if not bus.streams:
        cause, cure = "move point to point, so they start and halt apart", "a profile that streams targets"
    elif any(sum(station in stations for station in coupled) > 1 for stations in serial):
        cause, cure = "share a serial line, so they move in turn", "Modbus TCP, or a line for each"
    else:
        return
    numbers = ", ".join(str(index + 1) for index in members)
    raise InputError(
        f"motion = true, but drives {numbers} {cause}, and their legs would fight; "
        f"use {cure}, or set motion = false to only read the pose"
    )


def save_last_doubts(site: Site, bank: ActuatorBank) -> None:
    """Control has outlived the service, and what it found while stopping must reach the next run."""
    add_doubts(site, [each.custody.doubts() for each in bank.actuators])


def sight(bank: ActuatorBank, rig: Rig) -> str:
    """How small a jump in a count this site can see."""

    def coarsest(led: bool) -> str:
        jumps = list(zip(bank.smallest_jumps(led), rig.actuator_units, strict=True))
        units = dict.fromkeys(rig.actuator_units)
        return " or ".join(f"{max(j for j, its in jumps if its == unit):.2g} {unit}" for unit in units)

    enabled = f", and over {coarsest(True)} while enabled" if bank.bus.may_write else ""
    return f"at rest, a count is caught if it jumps by over {coarsest(False)}{enabled}"


def _run(site: Site, bus: Bus, loop: ControlLoop, report: Connection, service_pid: int, sees: str) -> None:
    for number in EXIT_SIGNALS:
        signal.signal(number, lambda *_: loop.shut_down())
    signal.pthread_sigmask(signal.SIG_UNBLOCK, EXIT_SIGNALS)
    granted = realtime.claim(site.realtime, site.core)
    writing = f"read-only: {bus.read_only_reason}" if bus.mode == "read_only" else "motion is allowed"
    with closing(bus):
        report.send([f"control process {os.getpid()}, every {site.period_ms:g} ms: {granted}", writing, sees])
        loop.run(service_pid)
