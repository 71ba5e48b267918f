"""Deploy and rollback, on the machine that holds the folder."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from poseloop import PoseloopError
from poseloop.bundle import Bundle
from poseloop.errors import InputError
from poseloop_edge.deploy import vetting
from poseloop_edge.deploy.store import DeployRequest, DeployVerdict, Installed, Store

_POLL_S = 0.02


def deploy(bundle: Bundle, folder: Path, timeout_s: float) -> str:
    """Install a bundle, and say what became of it. Raises PoseloopError if it is refused."""
    vetting.tested(bundle)
    with _sole_use(folder, timeout_s) as store:
        installed, old = store.read(Installed), None
        with suppress(InputError):  # a damaged bundle must not stand in the way of a whole one
            old = store.bundle(installed.current) if installed else None
        if old:
            vetting.require_same_machine(bundle.rig, old.rig)
        store.add(bundle)
        return _activate(store, bundle.checksum, timeout_s)


def rollback(folder: Path, timeout_s: float) -> str:
    """Swap the current bundle with the previous one."""
    if not Store(folder).read(Installed):
        raise InputError(f"{folder}: nothing has been deployed here; check the path")
    with _sole_use(folder, timeout_s) as store:
        installed = store.read(Installed)
        if not installed or not installed.previous:
            raise PoseloopError(f"{folder}: there is no previous bundle to return to")
        vetting.tested(store.bundle(installed.previous))
        return _activate(store, installed.previous, timeout_s)


@contextmanager
def _sole_use(folder: Path, timeout_s: float) -> Iterator[Store]:
    store, give_up = Store(folder), time.monotonic() + timeout_s
    # The service runs as another user, and must be able to read what is written here.
    umask = os.umask(0o022)
    try:
        (folder / "bundles").mkdir(parents=True, exist_ok=True)
        while (lock := store.lock("deploy")) is None:
            if time.monotonic() > give_up:
                raise PoseloopError(f"{folder}: another deploy is under way; wait for it")
            time.sleep(_POLL_S)
        try:
            store.remove(DeployRequest)
            yield store
        finally:
            store.remove(DeployRequest)
            os.close(lock)
    except OSError as error:
        raise InputError(f"{error.filename or folder}: cannot write: {error.strerror}") from None
    finally:
        os.umask(umask)


def _activate(store: Store, checksum: str, timeout_s: float) -> str:
    """Have the runtime take an added bundle or, if there is none or it dies meanwhile, make it current."""
    request, give_up = None, time.monotonic() + timeout_s
    while (lock := store.lock("runtime")) is None:
        if not request:
            store.remove(DeployVerdict)
            store.write(request := DeployRequest(secrets.token_hex(8), checksum))
        verdict = store.read(DeployVerdict)
        if verdict and verdict.token == request.token:
            store.tidy()
            if not verdict.taken:
                raise PoseloopError(verdict.text)
            return verdict.text
        if time.monotonic() > give_up:
            raise PoseloopError(
                f"the runtime did not answer in {timeout_s:g} s; see its log, and `poseloop status` for "
                "the bundle that is live"
            )
        time.sleep(_POLL_S)
    try:
        store.prepare(checksum)
        store.commit()
        store.tidy()
    finally:
        os.close(lock)
    return (
        f"installed {checksum[:8]}; no runtime is serving {store.folder}, and the next to start will use it"
    )
