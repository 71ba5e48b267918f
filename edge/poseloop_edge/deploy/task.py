"""The service's job that answers deploys: it vets the bundle, and has control take it."""

import logging
import os
from pathlib import Path

from poseloop import PoseloopError, Status
from poseloop_edge.deploy import vetting
from poseloop_edge.deploy.store import DeployRequest, DeployVerdict, Installed, Store
from poseloop_edge.service.control_link import ControlLink
from poseloop_edge.service.jobs import Job

log = logging.getLogger("poseloop")

_POLL_S = 0.05

# How many cycles back a good pose still counts as live.
_RECENT_CYCLES = 100


def take_deploys(control: ControlLink, source: Path) -> Job[None]:
    """Ends at once unless `source` is a deploy folder. No failure here disturbs the running bundle."""
    if not source.is_dir():
        return
    store, lock, complaint = Store(source), None, ""
    try:
        while True:
            try:
                if lock is None:
                    lock = store.lock("runtime")
                    if lock is not None:
                        yield from _catch_up(control, store)
                elif request := store.read(DeployRequest):
                    yield from _answer(control, store, request)
            except (PoseloopError, OSError) as error:
                if str(error) != complaint:
                    log.info("deploy: %s", complaint := str(error))
            yield _POLL_S
    finally:
        if lock is not None:
            os.close(lock)


def _catch_up(control: ControlLink, store: Store) -> Job[None]:
    """A deploy may have finished between the loading of the bundle and the taking of the lock."""
    installed = store.read(Installed)
    if installed and installed.current != control.solver.bundle.checksum:
        log.info("%s", (yield from _take(control, store, installed.current)))


def _answer(control: ControlLink, store: Store, request: DeployRequest) -> Job[None]:
    store.remove(DeployRequest)
    unattended = store.lock("deploy")
    if unattended is not None:
        return os.close(unattended)  # whoever asked has gone, perhaps long ago
    try:
        verdict = DeployVerdict(request.token, True, (yield from _take(control, store, request.checksum)))
    except PoseloopError as error:
        verdict = DeployVerdict(
            request.token, False, f"the runtime keeps {control.solver.bundle.id:08x}: {error}"
        )
    log.info("%s", verdict.text)
    yield lambda: store.write(verdict)


def _take(control: ControlLink, store: Store, checksum: str) -> Job[str]:
    solver, old = vetting.tested(store.bundle(checksum)), control.solver.rig
    vetting.require_same_machine(solver.rig, old)
    ring = control.shared.records
    recent = ring.read(ring.written - _RECENT_CYCLES, ring.written)
    good = recent[recent["status"] == Status.OK]
    note = "there was no live pose to compare it with"
    if len(good):
        q = good[-1]["q"][: len(old.actuators)]
        note = vetting.compare_live(solver, old, q, good[-1]["pose"], float(good[-1]["error_bound"]))
    yield lambda: store.prepare(checksum)
    yield from control.swap(solver.bundle, only_disabled=solver.rig != old)
    yield store.commit
    return f"the runtime took {checksum[:8]}; {note}"
