"""The service's task that answers deploys: it vets the bundle, and has control take it."""

import asyncio
import os
from typing import TYPE_CHECKING

from poseloop import PoseloopError, Status
from poseloop_edge.deploy import vetting
from poseloop_edge.deploy.store import Installed, Request, Store, Verdict

if TYPE_CHECKING:
    from poseloop_edge.service.host import Host

_POLL_S = 0.05

# How many cycles back a good pose still counts as live.
_RECENT_CYCLES = 100


async def take_deploys(host: "Host") -> None:
    """Run until cancelled. No failure here disturbs the running bundle."""
    if not host.source.is_dir():
        return
    store, lock, complaint = Store(host.source), None, ""
    try:
        while True:
            try:
                if lock is None:
                    lock = store.lock("runtime")
                    if lock is not None:
                        await _catch_up(host, store)
                elif request := store.read(Request):
                    await _answer(host, store, request)
            except (PoseloopError, OSError) as error:
                if str(error) != complaint:
                    host.log(f"deploy: {(complaint := str(error))}")
            await asyncio.sleep(_POLL_S)
    finally:
        if lock is not None:
            os.close(lock)


async def _catch_up(host: "Host", store: Store) -> None:
    """A deploy may have finished between the loading of the bundle and the taking of the lock."""
    installed = store.read(Installed)
    if installed and installed.current != host.bundle.checksum:
        host.log(await _take(host, store, installed.current))


async def _answer(host: "Host", store: Store, request: Request) -> None:
    store.remove(Request)
    unattended = store.lock("deploy")
    if unattended is not None:
        return os.close(unattended)  # whoever asked has gone, perhaps long ago
    try:
        verdict = Verdict(request.token, True, await _take(host, store, request.checksum))
    except PoseloopError as error:
        verdict = Verdict(request.token, False, f"the runtime keeps {host.bundle.checksum[:8]}: {error}")
    host.log(verdict.text)
    await asyncio.to_thread(store.write, verdict)


async def _take(host: "Host", store: Store, checksum: str) -> str:
    solver, old = vetting.tested(store.bundle(checksum)), host.bundle.rig
    vetting.require_same_machine(solver.rig, old)
    ring = host.shared.records
    recent = ring.read(ring.written - _RECENT_CYCLES, ring.written)
    good = recent[recent["status"] == Status.OK]
    note = "there was no live pose to compare it with"
    if len(good):
        q = good[-1]["q"][: len(old.actuators)]
        note = vetting.compare_live(solver, old, q, good[-1]["pose"], float(good[-1]["error_bound"]))
    await asyncio.to_thread(store.prepare, checksum)
    if not await host.swap(solver.bundle, only_disabled=solver.rig != old):
        raise PoseloopError(
            "its control process has died; restart it"
            if host.control_dead
            else "the new bundle has another geometry; reset any fault, disable the drives, and deploy again"
        )
    await asyncio.to_thread(store.commit)
    return f"the runtime took {checksum[:8]}; {note}"
