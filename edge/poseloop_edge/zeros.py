"""Zeros set at run time, kept beside the site file so that they outlive a restart."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from poseloop.errors import InputError
from poseloop.files import load_toml, write_atomic
from poseloop.parts import Table
from poseloop_edge.site import Site

_HEADER = "# Zeros set with `poseloop zero`. They take the place of those in the site file.\nformat = 1\n"


class _Zero(Table, frozen=True):
    """A zero, with the site's two values that it was set against."""

    actuator: int
    zero: float
    site_zero: float
    counts_per_unit: float


class _Zeros(Table, frozen=True):
    zeros: tuple[_Zero, ...] = ()


def _path(site: Site) -> Path:
    return site.state_dir / "zeros.toml"


def with_saved_zeros(site: Site) -> Site:
    """The site as the drives are to be read. Raises InputError if it was edited under a saved zero."""
    path = _path(site)
    if not path.exists():
        return site
    drives = dict(enumerate(site.drives, 1))
    for saved in load_toml(path, _Zeros).zeros:
        drive = drives.get(saved.actuator)
        same_scale = drive is not None and drive.counts_per_unit == saved.counts_per_unit
        if drive is None or not same_scale or drive.zero not in (saved.site_zero, saved.zero):
            raise InputError(
                f"{path}: actuator {saved.actuator} was zeroed when {site.path} gave it zero = "
                f"{saved.site_zero} and counts_per_unit = {saved.counts_per_unit}, and it no longer does; "
                "restore those, or delete this saved zero"
            )
        drives[saved.actuator] = replace(drive, zero=saved.zero)
    return replace(site, drives=tuple(drives.values()))


def save_zeros(site: Site, zeros: Sequence[float]) -> None:
    """Keep those of `zeros` that differ from the site file's."""
    text = _HEADER
    for number, (drive, zero) in enumerate(zip(site.drives, zeros, strict=True), 1):
        if zero != drive.zero:
            saved = msgspec.structs.asdict(_Zero(number, zero, drive.zero, drive.counts_per_unit))
            text += "\n[[zeros]]\n" + "".join(f"{key} = {value!r}\n" for key, value in saved.items())
    try:
        site.state_dir.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{site.state_dir}: cannot create: {error.strerror}") from None
    write_atomic(_path(site), text.encode())
