"""What a board reads in place of the site file and the profiles."""

import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from poseloop.bundle import Bundle
from poseloop.errors import InputError
from poseloop_edge.actuators.corrections import correction_settings
from poseloop_edge.actuators.settings import millimetres, position_settings
from poseloop_edge.drives.config import Wiring
from poseloop_edge.drives.link import RtuLink, RtuTcpLink
from poseloop_edge.plc.register_map import MIRROR, POSE, UNIT_IDS, constants
from poseloop_edge.references import References
from poseloop_edge.site import Site


class BoardSite:
    """Refuses a site that a board cannot serve."""

    def __init__(self, bundle: Bundle, site: Site, uarts: Sequence[str]) -> None:
        self._bundle, self._site = bundle, site
        wiring = _wiring(bundle, site)
        if site.plc.tls:
            raise InputError(f"{site.path}: plc tls: a board serves no TLS; flash a site file without it")
        ports, turns = zip(*_links(site, wiring, uarts), strict=True)
        rig, (host, port) = bundle.rig, site.plc.address
        self.wire_ms = sum(wiring.wire_ns(link, writing=False) for link in wiring.links) / 1e6
        self.requests = sum(len(layout["blocks"]) for layout in wiring.layouts)
        self.shell = {
            "bundle": bundle.checksum[:8],
            "host": host,
            "port": port,
            "links": ports,
            "zeros": [drive.zero for drive in wiring.drives],
        }
        # Drives of one kind share a layout, which spares the heap.
        layouts = [layout for at, layout in enumerate(wiring.layouts) if layout not in wiring.layouts[:at]]
        self._core = {
            "period_ns": round(site.period_ms * 1e6),
            "max_age_ns": round(site.max_age_ms * 1e6),
            "links": turns,
            "layouts": layouts,
            "drives": [
                (drive.unit, layouts.index(layout))
                for drive, layout in zip(wiring.drives, wiring.layouts, strict=True)
            ],
            "positions": position_settings(
                wiring.drives,
                wiring.profiles,
                rig.strokes,
                site.period_ms,
                millimetres(rig),
                correction_settings(wiring.drives, rig),
            ),
        }

    def core(self, typecode: str, tolerance: float) -> dict[str, Any]:
        """The settings of a Core whose kernel works in this type of array."""
        return self._core | {
            "typecode": typecode,
            "registers": _registers(self._bundle, self._site, tolerance),
        }


def _wiring(bundle: Bundle, site: Site) -> Wiring:
    """The drives with their saved zeros. Refuses a site on which a board could give no good pose."""
    site.require_match(bundle.rig)
    saved = References.load(site)
    wiring = Wiring(saved.drives(site))
    for number, (drive, profile) in enumerate(zip(wiring.drives, wiring.profiles, strict=True), 1):
        if saved.each[number - 1].doubts:
            raise InputError(
                f"{site.path}: the count of actuator {number} is in doubt; home or zero it first"
            )
        if saved.each[number - 1].rough:
            raise InputError(
                f"{site.path}: actuator {number} was zeroed within its backlash; move it, and zero it again"
            )
        if saved.each[number - 1].zero is not None and profile.reports("homed"):
            raise InputError(
                f"{site.path}: the saved zero of actuator {number} ends when its drive is next homed, and a board "
                f"would keep it; home the drive, or if zero = {drive.zero!r} is to last, put it in the site file"
            )
        if not (drive.absolute or (profile.reports("homed") and not profile.remembers_homing)):
            raise InputError(
                f"{site.path}: drives #{number} has no homed bit, and a board takes no commands; "
                "it needs an absolute encoder, and absolute = true"
            )
    return wiring


def _links(
    site: Site, wiring: Wiring, uarts: Sequence[str]
) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """For each, the settings of its port and of its Turns."""
    serial = [link for link in wiring.links if isinstance(link, RtuLink)]
    if len(uarts) != len(serial):
        raise InputError(
            f"{site.path} has {len(serial)} serial links, and --uart is given {len(uarts)} times; "
            "give one for each, as ID, ID:TX:RX or ID:TX:RX:DE"
        )
    after = len(wiring.drives)
    for link, members in wiring.links.items():
        after -= len(members)
        turns = {"drives": members, "drives_after": after}
        if isinstance(link, RtuTcpLink):
            raise InputError(f"{site.path}: {link}: a board has no rtu+tcp links; use a UART or Modbus TCP")
        if isinstance(link, RtuLink):
            timing = {"gap_ns": wiring.gap_ns(link), "byte_ns": link.byte_ns}
            yield asdict(link) | {"uart": _uart(uarts[serial.index(link)])}, turns | timing
        else:
            yield asdict(link.resolved()), turns


def _registers(bundle: Bundle, site: Site, tolerance: float) -> dict[str, Any]:
    rig, low_first = bundle.rig, site.plc.low_first
    values = POSE.zeros() | constants(rig.unit, rig.rotation, len(rig.actuators))
    values |= {"tolerance": tolerance, "bundle_id": bundle.id}
    return {
        "block": list(struct.pack(f"{'><'[low_first]}{POSE.size}H", *POSE.pack(values, low_first))),
        "places": {field.name: 2 * field.address for field in POSE.fields},
        "units": UNIT_IDS,
        "mirror": MIRROR,
        "low_first": low_first,
    }


def _uart(text: str) -> list[int | str]:
    """The UART's number, then its pins, which some boards name and others number."""
    if not re.fullmatch(r"\d+((:\w+){2,3})?", text, re.ASCII):
        raise InputError(f"--uart is {text!r}; give ID, ID:TX:RX or ID:TX:RX:DE, such as 1:4:5")
    return [int(part) if part.isdecimal() else part for part in text.split(":")]
