"""A deploy folder. Every change is one rename, so a crash or a full disk leaves a whole bundle current.

bundles/CHECKSUM.bundle   written before anything refers to it, and never changed
installed.json            which is current, and which was before
request.json              a deploy asks the runtime to take a bundle
verdict.json              the runtime's answer
deploy.lock               held by the one deploy that may run
runtime.lock              held by the runtime, or a deploy that found none; its holder writes installed.json
"""

import fcntl
import os
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from poseloop.bundle import Bundle
from poseloop.errors import InputError
from poseloop.files import StrPath, sync_folder, write_atomic

FORMAT = 1

_NEXT = "installed.next"

Checksum = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$")]
Note = TypeVar("Note", bound=msgspec.Struct)


class Installed(msgspec.Struct):
    current: Checksum
    previous: Checksum | None = None
    format: int = FORMAT


class DeployRequest(msgspec.Struct):
    token: str
    checksum: Checksum


class DeployVerdict(msgspec.Struct):
    token: str
    taken: bool
    text: str


class _Versioned(msgspec.Struct):
    format: int = FORMAT


_FILES = {Installed: "installed.json", DeployRequest: "request.json", DeployVerdict: "verdict.json"}


def load_bundle(source: StrPath) -> Bundle:
    """A bundle file, or a deploy folder's current bundle."""
    return Store(source).current() if Path(source).is_dir() else Bundle.load(source)


def _write(path: Path, data: bytes) -> None:
    # The service can write here, and must not be able to steer the writes of a deploy run by root.
    write_atomic(path, data, follow_link=False)


class Store:
    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder)

    def current(self) -> Bundle:
        installed = self.read(Installed)
        if not installed:
            raise InputError(f"{self.folder}: no bundle here; run: poseloop deploy BUNDLE --to {self.folder}")
        try:
            return self.bundle(installed.current)
        except InputError as error:
            raise InputError(f"{error}; or run: poseloop rollback --to {self.folder}") from None

    def bundle(self, checksum: str) -> Bundle:
        bundle = Bundle.load(self._path(checksum))
        if bundle.checksum != checksum:
            raise InputError(f"{self._path(checksum)}: another bundle has taken this name; deploy it again")
        return bundle

    def add(self, bundle: Bundle) -> None:
        _write(self._path(bundle.checksum), bundle.data)

    def prepare(self, checksum: str) -> None:
        """Do all that takes disk space for making an added bundle current. Needs the runtime lock."""
        old = self.read(Installed)
        previous = None if not old else old.previous if old.current == checksum else old.current
        _write(self.folder / _NEXT, msgspec.json.encode(Installed(checksum, previous)) + b"\n")

    def commit(self) -> None:
        """Make the prepared bundle current."""
        os.replace(self.folder / _NEXT, self._note(Installed))
        sync_folder(self.folder)

    def tidy(self) -> None:
        """Remove all but the current and previous bundles, and what a killed deploy left half written.

        Only for the holder of the deploy lock, once the runtime has answered or there is none.
        """
        installed = self.read(Installed)
        keep = {installed.current, installed.previous} if installed else set()
        litter = [
            path for path in self.folder.glob(f"bundles/{'[0-9a-f]' * 64}.bundle") if path.stem not in keep
        ]
        for path in [*litter, *self.folder.glob("bundles/.*.part"), *self.folder.glob(".*.part")]:
            path.unlink(missing_ok=True)

    def read(self, kind: type[Note]) -> Note | None:
        path = self._note(kind)
        try:
            data = path.read_bytes()
            version = msgspec.json.decode(data, type=_Versioned).format
            if version > FORMAT:
                raise InputError(
                    f"{path}: format is {version}, and this release reads up to format {FORMAT}; upgrade poseloop"
                )
            return msgspec.json.decode(data, type=kind)
        except msgspec.DecodeError:
            raise InputError(f"{path}: damaged; delete it and deploy again") from None
        except FileNotFoundError:
            return None
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; check the folder") from None

    def write(self, note: msgspec.Struct) -> None:
        _write(self._note(type(note)), msgspec.json.encode(note) + b"\n")

    def remove(self, kind: type[msgspec.Struct]) -> None:
        self._note(kind).unlink(missing_ok=True)

    def lock(self, name: str) -> int | None:
        """A descriptor that holds the lock until it is closed or its process dies. None if it is taken."""
        # Opened for reading, so that root's lock file does not keep the service's user out.
        descriptor = os.open(self.folder / f"{name}.lock", os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o644)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return None
        return descriptor

    def _path(self, checksum: str) -> Path:
        return self.folder / "bundles" / f"{checksum}.bundle"

    def _note(self, kind: type[msgspec.Struct]) -> Path:
        return self.folder / _FILES[kind]
