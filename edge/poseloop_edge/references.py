"""What a restart must not forget about each drive's count, and how it is found again."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from poseloop.errors import InputError
from poseloop.files import Section, load_toml, write_atomic
from poseloop_edge.actuators.corrections import fingerprint
from poseloop_edge.actuators.settings import Reference
from poseloop_edge.drives.config import Drive
from poseloop_edge.drives.link import RtuLink, parse_link
from poseloop_edge.drives.profile import Profile
from poseloop_edge.portable.drive_codes import ASTRAY, CHANGED, FORGOTTEN, FROZEN, JUMPED, STRANDED, STUCK
from poseloop_edge.site import Site

_NAME = "references.toml"
# The file takes this name when it cannot be brought up to date. That needs no room on the disk.
_OUTDATED = "references.outdated.toml"
# Nor does an empty file, which then says that this actuator must be given no target.
_STRANDED = "stranded.{}"

_HEADER = """\
# Written by `poseloop run`. A zero set with `poseloop zero` takes the place of that in the site file.
# A drive with doubts is not trusted until it is homed or zeroed.
"""

_Doubt = Literal["jumped", "frozen", "stuck", "changed", "forgotten", "astray", "stranded"]
_DOUBTS: dict[_Doubt, int] = {
    "jumped": JUMPED,
    "frozen": FROZEN,
    "stuck": STUCK,
    "changed": CHANGED,
    "forgotten": FORGOTTEN,
    "astray": ASTRAY,
    "stranded": STRANDED,
}


class _Entry(Section, frozen=True, omit_defaults=True):
    """One drive's Reference. A zero comes with the site's values that it was set against."""

    actuator: int
    address: str = ""
    identity: int = -1
    zero: float | None = None
    site_zero: float | None = None
    counts_per_unit: float | None = None
    corrections: str = ""
    rough: bool = False
    doubts: tuple[_Doubt, ...] = ()
    count: int | None = None
    holding: bool = False
    moving: bool = False

    @property
    def matters(self) -> bool:
        return self.zero is not None or bool(self.doubts)


class _File(Section, frozen=True):
    rig: str = ""
    revision: int = 0  # higher in a later save, whichever site of the folder made it
    drives: tuple[_Entry, ...] = ()
    # Format 1 has these in place of the above.
    implausible: frozenset[int] = frozenset()
    zeros: tuple[_Entry, ...] = ()

    def entries(self) -> list[_Entry]:
        old = {number: _Entry(number) for number in self.implausible} | {e.actuator: e for e in self.zeros}
        jumped = (replace(e, doubts=("jumped",)) if n in self.implausible else e for n, e in old.items())
        return [*self.drives, *jumped]


@dataclass(frozen=True)
class References:
    """A Reference for each of a site's drives. Unless `complete`, saved state has or may have been lost."""

    each: tuple[Reference, ...]
    revision: int = 0
    complete: bool = True
    source: Path | None = None  # the folder that they were found in

    @classmethod
    def load(cls, site: Site) -> "References":
        """The latest that any site in the folder has saved of these drives. Nothing is written.

        Raises InputError if a drive's table was edited since its zero was saved.
        """
        files = sorted(_saved_files(site), key=lambda saved: saved[1].revision)
        addresses = _addresses(site)
        ours = [
            (path, file)
            for path, file in files
            if path.parent == site.state_dir or any(entry.address in addresses for entry in file.drives)
        ]
        found = {entry.address: (path, entry) for path, file in ours for entry in file.drives}
        source, latest = ours[-1] if ours else (site.state_dir / _NAME, _File())
        # A drive at a new address may be the one that served this actuator before.
        former = {e.actuator: (source, e) for e in latest.entries() if e.address not in addresses}
        orphaned = set() if ours else _orphaned(site, files)
        emptied = bool(ours) and not source.stat().st_size
        outdated = emptied or (site.state_dir / _OUTDATED).exists() or source.name == _OUTDATED

        each = []
        for number, address in enumerate(addresses, 1):
            saved = found.get(address) or former.get(number)
            reference = _reference(site, number, address, *(saved or (source, _Entry(number))))
            forgotten = outdated or number in orphaned
            stranded = (source.parent / _STRANDED.format(number)).exists()
            each.append(reference.doubted(FORGOTTEN * forgotten | STRANDED * stranded))
        revision = files[-1][1].revision if files else 0
        return cls(tuple(each), revision, not outdated, source.parent)

    @classmethod
    def resume(cls, site: Site) -> "References":
        """For a runtime: `load`, and move in with all that was saved for these drives under another name."""
        saved = cls.load(site)
        with suppress(OSError):
            site.state_dir.mkdir(parents=True, exist_ok=True)
        # Where no file can even be renamed, the last run could leave no sign of what it had to forget.
        usable = site.state_dir.is_dir() and os.access(site.state_dir, os.W_OK)
        if usable and saved.source and saved.source != site.state_dir:
            try:
                for path in saved.source.glob("*.toml"):
                    # A site that only watches these drives holds copies, which may have fallen behind ours.
                    own = site.state_dir / path.name
                    ours_is_newer = own.exists() and own.stat().st_mtime_ns >= path.stat().st_mtime_ns
                    if path.name not in (_NAME, _OUTDATED) and not ours_is_newer:
                        shutil.copy2(path, own)
            except OSError as error:
                raise InputError(
                    f"{site.state_dir}: cannot take over {saved.source}: {error.strerror}"
                ) from None
        if usable:
            return saved
        return cls(tuple(each.doubted(FORGOTTEN) for each in saved.each), saved.revision, False, saved.source)

    def drives(self, site: Site) -> list[Drive]:
        """The site's drives, with these zeros."""
        pairs = zip(site.drives, self.each, strict=True)
        return [drive if saved.zero is None else replace(drive, zero=saved.zero) for drive, saved in pairs]

    def save(self, site: Site) -> None:
        """Raises InputError, and then has changed nothing."""
        import tomlkit  # slow to import, and the first pose need not wait for it

        entries = [
            _entry(number, *row)
            for number, row in enumerate(zip(site.drives, _addresses(site), self.each, strict=True), 1)
        ]
        tables = [{"format": 2, "rig": site.rig, "revision": self.revision}, *msgspec.to_builtins(entries)]
        # Value by value: a whole document keeps tomlkit, and so the service, busy for many milliseconds.
        text = "\n[[drives]]\n".join(
            "".join(f"{key} = {tomlkit.item(value).as_string()}\n" for key, value in table.items())
            for table in tables
        )
        try:
            site.state_dir.mkdir(parents=True, exist_ok=True)
            write_atomic(site.state_dir / _NAME, (_HEADER + text).encode())
            for path in (site.state_dir / _OUTDATED, *site.state_dir.glob(_STRANDED.format("*"))):
                path.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"{site.state_dir}: cannot write: {error.strerror}") from None


def add_doubts(site: Site, doubts: list[int]) -> None:
    """Add each drive's doubts to what is on disk, once no service is left to do so."""
    try:
        saved = References.load(site)
        each = tuple(old.doubted(new) for old, new in zip(saved.each, doubts, strict=True))
        if each != saved.each:
            References(each, saved.revision + 1).save(site)
    except InputError:
        mark_outdated(site, doubts)


def mark_outdated(site: Site, doubts: Sequence[int] = ()) -> None:
    """Have the next start trust no drive, since what is on disk has fallen behind."""
    with suppress(OSError):
        (site.state_dir / _NAME).replace(site.state_dir / _OUTDATED)
    with suppress(OSError):
        (site.state_dir / _OUTDATED).touch()
        for number, each in enumerate(doubts, 1):
            if each & STRANDED:
                (site.state_dir / _STRANDED.format(number)).touch()


def _saved_files(site: Site) -> Iterator[tuple[Path, _File]]:
    """The site's own files come last. Another's that is damaged is no reason not to start."""
    folders = sorted({*site.folder.glob("*/")} - {site.state_dir})
    for path in (folder / name for folder in (*folders, site.state_dir) for name in (_OUTDATED, _NAME)):
        with suppress(*(() if path.parent == site.state_dir else (InputError, OSError))):
            if path.exists():
                yield path, load_toml(path, _File, newest_format=2)


def _orphaned(site: Site, files: list[tuple[Path, _File]]) -> set[int]:
    """The actuators of which something was saved by a site file that is gone, and may have become this one."""
    return {
        number
        for path, file in files
        if path.parent.suffix == ".state" and not path.parent.with_suffix(".toml").exists()
        if file.rig in ("", site.rig)
        for number in range(1, len(site.drives) + 1)
        if path.name == _OUTDATED
        or any(entry.matters and entry.actuator == number for entry in file.entries())
    }


def _addresses(site: Site) -> list[str]:
    found = []
    for number, drive in enumerate(site.drives, 1):
        link = parse_link(drive.link)
        place = link.device if isinstance(link, RtuLink) else f"{link.host}:{link.port}"
        try:
            found.append(f"{place} unit {drive.unit} register {Profile.load(drive.profile).position.address}")
        except InputError as error:
            raise InputError(f"{site.path}: drives #{number}: {error}") from None
    return found


def _reference(site: Site, number: int, address: str, path: Path, entry: _Entry) -> Reference:
    drive, zero = site.drives[number - 1], entry.zero
    # A zero is of one drive on one leg. A serial number is checked once the drive answers.
    rewired = entry.actuator != number or (entry.address not in ("", address) and entry.identity < 0)
    doubts = sum(_DOUBTS[name] for name in {*entry.doubts}) | (CHANGED if rewired and zero is not None else 0)
    fits = drive.counts_per_unit == entry.counts_per_unit and drive.zero in (entry.site_zero, zero)
    if zero is not None and not fits and not rewired:
        raise InputError(
            f"{path}: actuator {number} was zeroed when {site.path} gave it zero = {entry.site_zero} and "
            f"counts_per_unit = {entry.counts_per_unit}, and it no longer does; restore those, or delete this "
            "saved zero"
        )
    zero = zero if fits and zero != drive.zero else None
    try:
        corrections = fingerprint(drive)
    except InputError as error:
        raise InputError(f"{site.path}: drives #{number}: {error}") from None
    if zero is not None and corrections != entry.corrections and not rewired:
        raise InputError(
            f"{path}: actuator {number} was zeroed with another backlash or correction table than {site.path} "
            f"now gives it; restore those, or if they were measured with this zero, put zero = {zero!r} in the "
            "site file"
        )
    rough = entry.rough and zero is not None
    return Reference(
        zero, doubts, entry.count, entry.holding, entry.moving, entry.identity, corrections, rough
    )


def _entry(number: int, drive: Drive, address: str, saved: Reference) -> _Entry:
    doubts = tuple(name for name, bit in _DOUBTS.items() if saved.doubts & bit)
    entry = _Entry(number, address, saved.identity, doubts=doubts)
    if saved.zero is not None:
        entry = replace(entry, zero=saved.zero, site_zero=drive.zero, counts_per_unit=drive.counts_per_unit)
        entry = replace(entry, corrections=saved.corrections, rough=saved.rough)
    return replace(entry, count=saved.count, holding=saved.holding, moving=saved.moving)
