"""What a drive must read when it comes back, and what of it is saved meanwhile."""

import logging
import math
from types import SimpleNamespace

import numpy as np
import pytest

from poseloop.errors import InputError
from poseloop_edge.actuators.course import Course
from poseloop_edge.actuators.custody import Custody
from poseloop_edge.actuators.settings import Reference
from poseloop_edge.cycle_structs import WHOLE_RECORD
from poseloop_edge.motion.codes import State
from poseloop_edge.portable.drive_codes import (
    ASTRAY,
    CHANGED,
    ENABLED,
    FAULT,
    HOLDING,
    HOMED,
    JUMPED,
    ROUGH_ZERO,
    STRANDED,
    STUCK,
)
from poseloop_edge.references import References
from poseloop_edge.service import saved_state
from poseloop_edge.service.saved_state import SavedState
from test_trust_rules import MS, NOISE, Leg

ON = ENABLED | HOMED
HELD = Reference(count=1000, holding=True)
MOVING = Reference(holding=True, moving=True)
ALLOWED = 250 + NOISE


class Kept:
    """A drive whose site gives it the zero 5, with a thousand counts to the millimetre."""

    def __init__(self, saved, bits=("enabled", "homed")):
        leg = Leg()
        self.report, self.trust = leg.report, leg.trust
        leg.position.set_zero(saved.zero or 5.0)
        self.course = Course(leg.trust)
        self.course.fit(1000.0, 0.01, 5.0)
        profile = SimpleNamespace(reports=bits.__contains__)
        self.custody = Custody(leg.position, self.course, SimpleNamespace(zero=5.0), profile, saved)
        self.report.sampled_ns = 5 * MS

    def read(self, count, flags=ON, ms=10, rebased=False, identity=-1):
        """Returns whether the zero has ended."""
        report = self.report
        report.raw, report.flags, report.rebased, report.identity = count, flags, rebased, identity
        report.sampled_ns += ms * MS
        ended = self.custody.check()
        self.course.observe(count, report.sampled_ns / 1e9)
        return ended


@pytest.mark.parametrize(
    ("saved", "bits", "count", "flags", "notes"),
    [
        (HELD, None, 1000 + ALLOWED, ON, HOLDING),
        (HELD, None, 1001 + ALLOWED, ON, HOLDING | CHANGED),
        (HELD, None, 999 - ALLOWED, ON, HOLDING | CHANGED),
        (HELD, None, 5000, HOMED, 0),
        (HELD, None, 5000, ON | FAULT, 0),
        (HELD, (), 5000, 0, HOLDING | CHANGED),
        (Reference(holding=True, moving=True), None, 5000, ON, HOLDING),
        (Reference(count=1000), None, 5000, ON, 0),
        (Reference(doubts=JUMPED | ASTRAY), None, 5000, ON, JUMPED),
        (Reference(6.0, count=1000), None, 1000, HOMED, 0),
        (Reference(6.0, count=1000), None, 5000, ON, CHANGED),
        (Reference(6.0, count=1000), None, 5000, 0, 0),
        (Reference(6.0, count=1000), ("enabled",), 5000, 0, 0),
        (Reference(6.0), None, 5000, HOMED, 0),
        (Reference(6.0, moving=True), None, 5000, ON, 0),
        (Reference(6.0, STUCK, moving=True), None, 5000, HOMED, STUCK | CHANGED),
        (Reference(holding=True, moving=True), None, 5000, HOMED, 0),
    ],
)
def test_the_first_reading_of_a_run(saved, bits, count, flags, notes):
    kept = Kept(saved) if bits is None else Kept(saved, bits)
    assert kept.custody.count == (saved.count or 0)
    kept.read(count, flags)
    assert kept.custody.notes() == notes


@pytest.mark.parametrize(
    ("saved", "missed", "ms", "suspect"),
    [
        (HELD, True, 20, CHANGED),
        (HELD, False, 20, 0),
        (Reference(6.0), True, 2001, CHANGED),
        (Reference(6.0), True, 2000, 0),
    ],
)
def test_the_first_reading_after_an_outage(saved, missed, ms, suspect):
    kept = Kept(saved)
    for _ in range(3):
        kept.read(1000)
    if missed:
        kept.course.miss()
    kept.read(2000, ms=ms)
    assert (kept.trust.suspect, kept.custody.holding) == (suspect, saved.holding and missed)


@pytest.mark.parametrize(
    ("saved", "readings", "suspect"), [(HELD, 1, CHANGED), (HELD, 2, CHANGED), (HELD, 3, 0), (MOVING, 1, 0)]
)
def test_one_that_was_left_at_rest_must_stay_until_its_steps_can_be_judged(saved, readings, suspect):
    kept = Kept(saved)
    for _ in range(readings):
        kept.read(1000)
    kept.read(2000)
    assert kept.trust.suspect == suspect


def test_being_left_in_motion_counts_only_at_the_start():
    kept = Kept(Reference(6.0, moving=True))
    kept.read(1000)
    kept.read(1000, HOMED, ms=3000)
    assert not kept.trust.suspect


def test_a_drive_is_ours_until_it_loses_torque_and_its_count_is_kept_without_flicker():
    kept = Kept(HELD)
    kept.read(1000)
    kept.read(1000 - NOISE)
    assert (kept.custody.count, kept.custody.holding) == (1000, True)
    kept.course.hold(1000)
    kept.read(999 - NOISE)
    assert (kept.custody.count, kept.custody.holding) == (999 - NOISE, True)
    kept.read(999, HOMED)
    assert not (kept.custody.holding or kept.course.led)


@pytest.mark.parametrize("zero", [None, 6.0])
def test_a_zero_ends_with_its_reference_or_its_drive(zero):
    assert Kept(Reference(zero)).read(0, ENABLED) == bool(zero)
    assert Kept(Reference(zero)).read(0, rebased=True) == bool(zero)
    assert not Kept(Reference(zero), ()).read(0, 0)
    kept = Kept(Reference(zero, STUCK))
    assert not any(kept.read(0, identity=number) for number in (0, 0, -1))
    assert (kept.custody.identity, kept.trust.suspect) == (0, STUCK)
    assert kept.read(0, identity=7) == bool(zero)
    assert (kept.custody.identity, kept.trust.suspect) == (7, STUCK | CHANGED)


class Disk:
    """SavedState between one drive's record and a disk that notes what it is given."""

    def __init__(self, monkeypatch, saved=None):
        self.record, self.zeros, self.full, self.saves, self.outdated = (
            np.zeros((), WHOLE_RECORD),
            [5.0],
            False,
            [],
            0,
        )
        self.record["drive_identities"] = -1
        shared = SimpleNamespace(
            newest=SimpleNamespace(latest=lambda: self.record),
            details=SimpleNamespace(latest=lambda: {"zeros": np.array(self.zeros)}),
        )
        monkeypatch.setattr(References, "save", lambda references, _: self._save(references))
        monkeypatch.setattr(
            saved_state, "mark_outdated", lambda *_: setattr(self, "outdated", self.outdated + 1)
        )
        site = SimpleNamespace(drives=[SimpleNamespace(zero=5.0)])
        self.state = SavedState(site, References((saved or Reference(),), revision=3), shared)
        self._job = self.state.keep()

    def _save(self, references):
        if self.full:
            raise InputError("full")
        self.saves += references.each
        assert references.revision >= 3 + len(self.saves)

    def set(self, **fields):
        for name, value in ({"cycle": 1} | fields).items():
            self.record[name] = value

    def poll(self, polls=1, job=None, **fields):
        """What these polls save, with the record's fields so."""
        self.set(**fields)
        before, job = len(self.saves), job or self._job
        for _ in range(polls):
            self.record["time_ns"] += 50 * MS
            step = next(job, None)
            while callable(step):
                try:
                    step()
                    step = next(job, None)
                except InputError as error:
                    step = job.throw(error)
            assert step in (0.05, None)
        return self.saves[before:]


def test_a_place_of_rest_is_saved_at_once(monkeypatch):
    disk = Disk(monkeypatch, Reference(doubts=JUMPED))
    assert disk.state.outcome() is None
    assert disk.poll(2, cycle=0) == [Reference(doubts=JUMPED)]
    assert disk.poll(drive_counts=7) == [Reference()]
    assert disk.poll(drive_counts=1000, drive_notes=HOLDING) == [HELD]
    assert disk.poll(3) + disk.poll(q=math.nan, drive_counts=0) == []
    assert disk.poll(q=0.0, drive_counts=1000, state=State.MOVING) == [MOVING]
    assert disk.poll(q=math.nan, state=State.READY) == []
    assert disk.poll(q=0.0) == [HELD]
    assert disk.poll(state=State.STOPPING) == []
    assert disk.poll(drive_counts=1100) == [MOVING]


def test_a_long_scan_saves_one_every_two_seconds_at_most(monkeypatch):
    disk = Disk(monkeypatch)
    disk.poll(30)
    saves = [disk.poll(drive_counts=count, drive_notes=HOLDING) for count in range(1, 23)]
    assert saves == [*([Reference(count=count, holding=True)] for count in range(1, 22)), [MOVING]]
    assert disk.poll(drive_counts=5, drive_notes=HOLDING | JUMPED) == [Reference(None, JUMPED, 5, True)]
    assert disk.poll(drive_counts=1000) == [MOVING.doubted(JUMPED)]
    assert disk.poll(12) == []
    assert disk.state.outcome()
    assert disk.poll() == [HELD.doubted(JUMPED)]
    assert disk.poll(35) + disk.poll(drive_counts=2000) == [Reference(None, JUMPED, 2000, True)]
    assert disk.poll(drive_counts=3000) == [MOVING.doubted(JUMPED)]
    assert disk.poll(job=disk.state.save()) == [Reference(None, JUMPED, 3000, True)]


def test_a_stranded_drive_is_saved_with_the_count_that_it_was_last_read_at(monkeypatch):
    disk = Disk(monkeypatch)
    stranded = Reference(doubts=STRANDED, count=7)
    assert disk.poll(drive_counts=7, drive_notes=STRANDED, q=math.nan, state=State.MOVING) == [stranded]
    assert disk.poll(drive_counts=0) == []
    assert disk.poll(drive_counts=8, q=0.0) == [Reference(doubts=STRANDED, count=8)]


@pytest.mark.parametrize(
    ("saved", "count", "stays"), [(None, 5000, True), (1000, 1000 + NOISE, True), (1000, 999 - NOISE, False)]
)
def test_it_stays_stranded_in_the_next_run_unless_its_count_differs(saved, count, stays):
    kept = Kept(Reference(doubts=STRANDED | JUMPED, count=saved))
    assert (kept.custody.notes(), kept.trust.suspect) == (STRANDED | STUCK | JUMPED, JUMPED)
    kept.read(count)
    assert kept.custody.notes() == JUMPED | (STRANDED | STUCK) * stays


def test_a_zero_is_saved_with_its_count_and_its_end_is_logged(monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    disk = Disk(monkeypatch, Reference(6.0))
    disk.zeros = [6.0]
    assert disk.poll(drive_counts=7) == [Reference(6.0, moving=True)]
    assert disk.poll(drive_counts=8) == []
    assert disk.state.outcome()
    assert disk.poll() == [Reference(6.0, count=8)]
    disk.zeros = [5.0]
    assert disk.state.outcome() is None
    assert disk.poll(2) == [Reference()]
    Disk(monkeypatch)
    assert [message[:26] for message in caplog.messages] == [
        "actuator 1 has the zero 6,",
        "actuator 1 has lost the re",
    ]


def test_a_zero_within_the_backlash_is_logged_once(monkeypatch, caplog):
    disk = Disk(monkeypatch)
    disk.poll(2)
    assert not caplog.messages
    disk.poll(3, drive_notes=ROUGH_ZERO)
    assert [message[:32] for message in caplog.messages] == ["actuator 1 was zeroed within its"]


def test_only_a_zero_or_a_doubt_that_cannot_be_saved_outdates_the_file(monkeypatch, caplog):
    disk = Disk(monkeypatch)
    disk.poll()
    disk.full = True
    disk.poll(2, drive_notes=HOLDING)
    assert (disk.outdated, disk.state.outcome(), len(caplog.messages)) == (0, True, 1)
    disk.set(drive_notes=STUCK)
    assert disk.state.outcome() is None
    disk.poll()
    assert (disk.outdated, disk.state.outcome()) == (1, False)
    disk.full = False
    assert disk.poll(drive_notes=0) == [Reference()]


def test_a_disk_that_is_full_at_the_start_is_logged_and_outdates_nothing(monkeypatch, caplog):
    disk = Disk(monkeypatch)
    disk.full = True
    disk.poll()
    assert (disk.outdated, len(caplog.messages)) == (0, 1)


def test_a_drive_that_was_never_ours_gets_no_allowance_for_losing_torque():
    kept = Kept(Reference())
    for count in (0, 100, 200):
        kept.read(count, HOMED)
    assert not kept.trust.stirred
