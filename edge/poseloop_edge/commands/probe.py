"""`poseloop probe`."""

import csv
import sys
import time
from collections.abc import Sequence

import numpy as np

from poseloop.arrays import Floats
from poseloop.errors import PoseloopError
from poseloop.rig import Rig
from poseloop.status import Status
from poseloop_edge.actuators.bank import ActuatorBank
from poseloop_edge.actuators.corrections import correction_settings
from poseloop_edge.actuators.settings import Reference, millimetres
from poseloop_edge.commands.options import SiteFile
from poseloop_edge.drives.config import Drive
from poseloop_edge.drives.diagnosis import counts_nearby, link_that_answers
from poseloop_edge.drives.link import RtuFraming
from poseloop_edge.drives.profile import Profile
from poseloop_edge.portable import codec
from poseloop_edge.references import References
from poseloop_edge.site import Site

_HEADER = "drive link unit position_address position_words counts q status_address status_words bits status"
_EXCEPTIONS = {
    codec.ILLEGAL_FUNCTION: "it lacks this function; check `registers` in the profile",
    codec.ILLEGAL_ADDRESS: "it has no such register; addresses count from 0, one less than in many manuals",
}
_PATIENCE_S = 1.0


def probe(*, site: SiteFile, rig: str | None = None) -> None:
    """Read each drive once, and show its raw words beside the decoded values. Nothing is written.

    Parameters
    ----------
    rig
        The rig file, so that each value is checked against its stroke. Not needed for a shipped rig.
    """
    settings = Site.load(site)
    saved = References.load(settings)
    drives = saved.drives(settings)
    known = Rig.load(rig or settings.rig) if rig or settings.rig in Rig.shipped() else None
    if known:
        settings.require_match(known)
        correction_settings(drives, known)  # refuses what the runtime would
    strokes = known.strokes if known else np.array([_whole_range(drive) for drive in drives])
    bank = _read(settings.drives, strokes, saved.each, millimetres(known) if known else (), settings.motion)

    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(_HEADER.split())
    table.writerows(_row(bank, index, drive) for index, drive in enumerate(drives))
    sys.stdout.flush()
    advice = _link_advice(bank, drives)
    problems = [
        f"drive {index + 1}: {problem}"
        for index, drive in enumerate(drives)
        if (problem := _problem(bank, index, drive, strokes[index], advice.get(index, "")))
    ]
    if problems:
        raise PoseloopError(
            "\n  ".join([f"{site}: {len(problems)} of {len(drives)} drives need attention", *problems])
        )


def _whole_range(drive: Drive) -> list[float]:
    """The values of q that the drive can report, short of a count at each end."""
    position = Profile.load(drive.profile).position
    wrap = drive.wrap or position.modulus
    lowest = -(wrap // 2) if position.signed else 0
    return sorted(drive.zero + counts / drive.counts_per_unit for counts in (lowest + 1, lowest + wrap - 1))


def _read(
    drives: Sequence[Drive], strokes: Floats, saved: Sequence[Reference], mm: Sequence[float], motion: bool
) -> ActuatorBank:
    # With motion, the settings that it relies on are checked too. Nothing is written without a command.
    bank = ActuatorBank(drives, strokes, 1000 * _PATIENCE_S, motion, saved=saved, mm=mm)
    for line in bank.bus.lines:
        line.resolve()
    give_up = time.monotonic() + _PATIENCE_S
    # A shared link divides the time among its drives, so that even at 9600 baud each has enough.
    allowed_ns = max(10**9, 250_000_000 * len(drives))
    bank.read(time.monotonic_ns() + allowed_ns)
    while np.isnan(bank.q).any() and time.monotonic() < give_up:
        # A drive that is passing its checks answers one in each read.
        time.sleep(0.06 * all(each.decoder.status != Status.NO_DATA for each in bank.bus.stations))
        bank.read(time.monotonic_ns() + allowed_ns)
    return bank


def _words(profile: Profile, number: int, bits: int) -> str:
    """The registers in the order in which the drive sent them, or an object's value."""
    if profile.registers == "objects":
        return f"0x{number % (1 << bits):0{bits // 4}X}"
    return " ".join(f"0x{word}" for word in profile.pack(number, bits).hex(" ", 2).upper().split())


def _row(bank: ActuatorBank, index: int, drive: Drive) -> list[object]:
    profile, decoder = bank.bus.profiles[index], bank.bus.stations[index].decoder
    reading = bank.actuators[index].position
    position: list[object] = [profile.position.address, "", "", ""]
    status: list[object] = [profile.status.address if profile.status else "", "", ""]
    if not decoder.missed:
        q = reading.value_at(reading.sampled_ns)
        position[1:] = (
            _words(profile, profile.position.pattern(decoder.raw), profile.position.bits),
            reading.counts,
            f"{q:.10g}",
        )
        if profile.status:
            places = zip(decoder.words, profile.status_places, strict=True)
            status[1:] = (
                " ".join(_words(profile, word, place.bits) for word, place in places),
                " ".join(state for state in profile.conditions() if decoder.states & profile.mask(state)),
            )
    return [index + 1, drive.link, drive.unit, *position, *status, Status(reading.status).name]


def _link_advice(bank: ActuatorBank, drives: list[Drive]) -> dict[int, str]:
    """Close the links, and try other settings on those where nothing answers. The keys are drives' indices."""
    advice: dict[int, str] = {}
    for line in bank.bus.lines:
        stations, echoes = line.poller.stations, line.echo.known
        line.close()
        members = [bank.bus.stations.index(station) for station in stations]
        if echoes:
            print(
                f"{line.link}: the adapter echoes what it sends; poseloop ignores the echo", file=sys.stderr
            )
        # A drive that is still passing its checks has answered too.
        heard = any(bank.bus.complaints[index] for index in members) or any(
            each.exception or each.decoder.sampled_ns or each.decoder.status == Status.NO_DATA
            for each in stations
        )
        if not heard and line.problem in ("", "no reply", "the connection was closed"):
            if other := link_that_answers(drives[members[0]], line.link):
                same_kind = isinstance(other, type(line.link))
                fault = "serial settings are" if same_kind else "framing is"
                kind = "" if same_kind else " RTU frames" if isinstance(other, RtuFraming) else " Modbus TCP"
                advice |= dict.fromkeys(members, f'the {fault} wrong: it answers{kind} with link = "{other}"')
            elif echoes:
                advice |= dict.fromkeys(
                    members, "nothing but the adapter's echo came back. Check the wiring and the unit."
                )
    return advice


def _hints(drive: Drive, stroke: Floats, guesses: dict[str, int]) -> str:
    """Those of the guesses whose counts would be within the stroke."""
    values = {guess: drive.zero + counts / drive.counts_per_unit for guess, counts in guesses.items()}
    return "".join(
        f"; {guess} would be {q:.10g}" for guess, q in values.items() if stroke[0] <= q <= stroke[1]
    )


def _address_hints(drive: Drive, stroke: Floats) -> str:
    guess, nearby = "the address may be off by one: with one {}, q", counts_nearby(drive).items()
    return _hints(drive, stroke, {guess.format("more" if shift > 0 else "less"): at for shift, at in nearby})


def _problem(bank: ActuatorBank, index: int, drive: Drive, stroke: Floats, link_advice: str) -> str:
    station, profile = bank.bus.stations[index], bank.bus.profiles[index]
    decoder, reading = station.decoder, bank.actuators[index].position
    status = Status(reading.status)
    line = next(line for line in bank.bus.lines if station in line.poller.stations)
    if complaint := bank.bus.complaints[index]:
        return complaint + (_address_hints(drive, stroke) if station.exception else "")
    if station.exception:
        advice = _EXCEPTIONS.get(station.exception, "look the code up in its manual")
        return (
            f"it answered with Modbus exception {station.exception}: {advice}{_address_hints(drive, stroke)}"
        )
    if link_advice:
        return link_advice
    if decoder.missed and line.problem:
        return f"{drive.link}: {line.problem}"
    if decoder.missed:
        return f"{status.meaning} Check the wiring, unit = {drive.unit} and the link's settings."
    # A wrong address spoils the status too, so the position is judged first, unless it has yet to be zeroed.
    if not stroke[0] <= reading.value_at(reading.sampled_ns) <= stroke[1]:
        if status == Status.OK:
            return _out_of_stroke(drive, profile, decoder.raw, reading.counts, stroke)
        if hints := _address_hints(drive, stroke):
            return f"{status.meaning.rstrip('.')}{hints}"
    if status == Status.NOT_HOMED and not profile.reports("homed"):
        return (
            "its profile has no homed bit; say absolute = true if it keeps its position through a power cut"
        )
    if status == Status.NOT_HOMED and profile.remembers_homing:
        return "it shows that it is homed only as homing ends; home it in each run, or say absolute = true if it is"
    return "" if status == Status.OK else status.meaning


def _out_of_stroke(drive: Drive, profile: Profile, raw: int, counts: int, stroke: Floats) -> str:
    (low, high), q = stroke, drive.zero + counts / drive.counts_per_unit
    unsigned = raw & 0xFFFFFFFF
    swapped = int.from_bytes((unsigned & 0xFFFF).to_bytes(2) + (unsigned >> 16).to_bytes(2), signed=True)
    guesses = {"with the opposite sign of counts_per_unit it": -counts}
    if profile.position.words == 2 and profile.registers != "objects":
        guesses["with the other word_order it"] = swapped
    hints = _address_hints(drive, stroke) + _hints(drive, stroke, guesses)
    return (
        f"q is {q:.10g}, outside the stroke [{low:g}, {high:g}]{hints or '; check zero and counts_per_unit'}"
    )
