"""Keeps the references on disk in step with those that control uses."""

import logging
import math
from dataclasses import replace

import numpy as np

from poseloop import PoseloopError
from poseloop_edge.actuators.settings import Reference
from poseloop_edge.motion.codes import State
from poseloop_edge.portable.drive_codes import HOLDING, ROUGH_ZERO, STRANDED
from poseloop_edge.references import References, mark_outdated
from poseloop_edge.service.jobs import Job
from poseloop_edge.shared_memory import Shared
from poseloop_edge.site import Site

log = logging.getLogger("poseloop")

_POLL_S = 0.05
_IN_MOTION = State.MOVING, State.STREAMING, State.HOMING

# A scan would wear a flash disk out. So once these spare saves are used up, a place of rest waits its turn.
_BETWEEN_RESTS_NS = 1_800_000_000
_SPARE_RESTS = 20


class SavedState:
    """`saved` is what the runtime started with."""

    def __init__(self, site: Site, saved: References, shared: Shared) -> None:
        self._site, self._shared = site, shared
        self._live, self._revision = saved.each, saved.revision
        self._saved = saved.each
        self._written = False
        self._failed: tuple[Reference, ...] | None = None
        self._counts: list[int] = []  # at the last poll
        self._next_rest_ns = -math.inf
        for number, each in enumerate(saved.each, 1):
            if each.zero is not None:
                log.info("actuator %d has the zero %.10g, saved in %s", number, each.zero, saved.source)

    def outcome(self) -> bool | None:
        """Whether the zeros and doubts in use are on disk. None while that is still to be tried."""
        self._refresh(may_rest=False)
        if self._written and _essence(self._live) == _essence(self._saved):
            return True
        return False if self._failed and _essence(self._live) == _essence(self._failed) else None

    def keep(self) -> Job[None]:
        while True:
            yield from self.save(last=False)
            yield _POLL_S

    def save(self, last: bool = True) -> Job[None]:
        record, before = self._shared.newest.latest(), self._live
        may_rest = record["time_ns"] >= self._next_rest_ns
        self._refresh(last or may_rest)
        self._counts, live = record["drive_counts"].tolist(), self._live
        if may_rest and any(live[i].count not in (None, old.count) for i, old in enumerate(before)):
            earliest_ns = int(record["time_ns"]) - _SPARE_RESTS * _BETWEEN_RESTS_NS
            self._next_rest_ns = max(self._next_rest_ns, earliest_ns) + _BETWEEN_RESTS_NS
        if self._written and live == self._saved:
            return
        self._revision += 1
        references = References(live, revision=self._revision)
        try:
            yield lambda: references.save(self._site)
            self._saved, self._written, self._failed = live, True, None
        except PoseloopError as error:
            if not self._failed:
                log.error("%s; make room, or a restart will need every actuator homed or zeroed", error)
            if _essence(live) != _essence(self._saved):
                yield lambda: mark_outdated(self._site, [each.doubts for each in live])
                self._written = False
            self._failed = live

    def _refresh(self, may_rest: bool) -> None:
        record = self._shared.newest.latest()
        if record["cycle"]:
            zeros = self._shared.details.latest()["zeros"].tolist()
            self._live = tuple(self._now(i, record, zeros[i], may_rest) for i in range(len(self._live)))

    def _now(self, index: int, record: np.void, zero: float, may_rest: bool) -> Reference:
        old, site_zero = self._live[index], self._site.drives[index].zero
        notes = int(record["drive_notes"][index])
        if old.zero is not None and zero == site_zero:
            log.info(
                "actuator %d has lost the reference that its zero %.10g was set for", index + 1, old.zero
            )
        new = Reference(
            zero=None if zero == site_zero else zero,
            doubts=notes & ~(HOLDING | ROUGH_ZERO),
            holding=bool(notes & HOLDING),
            identity=int(record["drive_identities"][index]),
            corrections=old.corrections,
            rough=bool(notes & ROUGH_ZERO),
        )
        if new.rough and not old.rough:
            log.warning(
                "actuator %d was zeroed within its backlash, which error_bound now allows for; "
                "move it by more than that, and zero it again",
                index + 1,
            )
        count, unread = int(record["drive_counts"][index]), math.isnan(record["q"][index])
        if new.doubts & STRANDED:  # any other count will show the next run that its register is alive
            return replace(new, count=old.count if unread and old.doubts & STRANDED else count)
        if new.zero is None and not new.holding:
            return new  # its count is free to change
        state = int(record["state"])  # a fault or an exit stops a platform that is at rest, too
        if state in _IN_MOTION or (state == State.STOPPING and count != old.count):
            return replace(new, moving=True)
        if unread:
            return replace(new, count=old.count, moving=old.moving)
        if count == old.count:
            return replace(new, count=count)
        steady = new.holding or self._counts[index : index + 1] == [count]
        if not (steady and may_rest) and (new.zero, new.doubts) == (old.zero, old.doubts):
            return replace(new, moving=True)
        return replace(new, count=count)


def _essence(references: tuple[Reference, ...]) -> list[tuple[float | None, int, bool]]:
    """What must not be lost. A place of rest that is out of date can only raise a doubt."""
    return [(each.zero, each.doubts, each.rough) for each in references]
