"""The control process, from its fork to its exit."""

import os
import signal
import time
from collections.abc import Sequence
from contextlib import closing
from multiprocessing.connection import Connection

from poseloop import PoseloopError, Rig, Solver
from poseloop.errors import InputError
from poseloop_edge.actuators.bank import ActuatorBank
from poseloop_edge.actuators.corrections import correction_settings
from poseloop_edge.actuators.settings import millimetres
from poseloop_edge.control import realtime
from poseloop_edge.control.loop import ControlLoop
from poseloop_edge.control.signals import EXIT_SIGNALS
from poseloop_edge.drives.link import RtuFraming
from poseloop_edge.references import References, add_doubts
from poseloop_edge.shared_memory import Shared
from poseloop_edge.site import Site

# One turn on a serial line takes longer than this. The best of so many cycles is not slowed by a busy machine.
_IN_STEP_NS = 3_000_000
_TIMED_CYCLES = 50


def main(
    site: Site, saved: References, solver: Solver, shared: Shared, report: Connection, service_pid: int
) -> None:
    """Sends to `report` what it has to say once the loop runs, or the error that kept it from running."""
    try:
        bank = actuators_of(site, saved, solver)
        loop = ControlLoop(site, solver, bank, shared)
        connect(bank, solver.rig)
    except PoseloopError as error:
        report.send(type(error)(f"{site.path}: {error}"))
        return
    bus, sees = bank.bus, sight(bank, solver.rig)
    for number in EXIT_SIGNALS:
        signal.signal(number, lambda *_: loop.shut_down())
    signal.pthread_sigmask(signal.SIG_UNBLOCK, EXIT_SIGNALS)
    granted = realtime.claim(site.realtime, site.core)
    writing = f"read-only: {bus.read_only_reason}" if bus.mode == "read_only" else "motion is allowed"
    with closing(bus):
        report.send([f"control process {os.getpid()}, every {site.period_ms:g} ms: {granted}", writing, sees])
        loop.run(service_pid)
    if os.getppid() != service_pid:
        save_last_doubts(site, bank)


def actuators_of(site: Site, saved: References, solver: Solver) -> ActuatorBank:
    rig, watchdog_ms = solver.rig, round(site.watchdog_ms)
    mm, corrections = millimetres(rig), correction_settings(site.drives, rig)
    return ActuatorBank(
        site.drives, rig.strokes, site.period_ms, site.motion, watchdog_ms, saved.each, mm, corrections
    )


def connect(bank: ActuatorBank, rig: Rig) -> None:
    """Coupled actuators fight unless each period's set-points reach them all at once."""
    bus = bank.bus
    groups = rig.mechanism.coupled if bus.may_write else ()
    serial = [line.poller.stations for line in bus.lines if isinstance(line.link, RtuFraming)]
    in_turn = "so they move in turn", "Modbus TCP, or a line for each"
    for members in groups:
        if not bus.streams:
            raise _fight(
                members,
                "move point to point",
                "so they start and halt apart",
                "a profile that streams targets",
            )
        if any(sum(bus.stations[index] in stations for index in members) > 1 for stations in serial):
            raise _fight(members, "share a serial line", *in_turn)
    bank.connect()
    for members in groups:
        # No site file tells a gateway to a serial line from a controller with several axes.
        if all(_are_reached_in_turn(bank, members) for _ in range(_TIMED_CYCLES)):
            bus.close()
            raise _fight(members, "are reached over 3 ms apart, as behind one gateway", *in_turn)


def _are_reached_in_turn(bank: ActuatorBank, members: Sequence[int]) -> bool:
    """By their last readings. If so, they are read again."""
    reports = [bank.bus.stations[index].decoder for index in members]
    times_ns = [report.sampled_ns for report in reports if not report.missed] or [0]
    if apart := max(times_ns) - min(times_ns) > _IN_STEP_NS:
        bank.read(time.monotonic_ns() + bank.bus.window_ns)
    return apart


def _fight(members: Sequence[int], cause: str, effect: str, cure: str) -> InputError:
    numbers = ", ".join(str(index + 1) for index in members)
    return InputError(
        f"motion = true, but drives {numbers} {cause}, {effect}, and their legs would fight; "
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
