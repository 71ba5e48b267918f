# cython: annotation_typing=False, infer_types=True, wraparound=False
"""All of a site's actuators, read and written as one."""

from collections.abc import Sequence
from typing import Any, Protocol

import cython
import numpy as np
from msgspec.structs import replace

from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop_edge.actuators.settings import Reference, position_settings
from poseloop_edge.drives.actions import DISABLE, ENABLE, HALT, HOME, RESET
from poseloop_edge.drives.config import Drive
from poseloop_edge.motion.codes import Cause, Demand
from poseloop_edge.motion.limits import Resolved
from poseloop_edge.motion.messages import Abilities, Refusal
from poseloop_edge.portable.drive_codes import ARMED, ASTRAY, ENABLED, FAULT, FROZEN, HOMED, MOVING, STUCK

if not cython.compiled:
    from poseloop_edge.actuators.actuator import Actuator
    from poseloop_edge.drives.bus import Bus
    from poseloop_edge.portable.sample import Sample

_ACTIONS = {
    Demand.RUN: ENABLE,
    Demand.HALT: HALT,
    Demand.HOME: HOME,
    Demand.RESET: RESET,
    Demand.OFF: DISABLE,
}


class Move(Protocol):
    """A point-to-point run. An actuator whose speed is 0 stays where it is."""

    @property
    def goal(self) -> list[float]: ...
    @property
    def speeds(self) -> list[float]: ...
    @property
    def accelerations(self) -> list[float]: ...


class ActuatorBank:
    """Each period, `read` and then `write`. Nothing can be moved before `fit` has given the limits.

    `q` holds the readings at `sample.time_ns`, with NaN for a drive that gave none. In the masks, bit i is
    actuator i + 1. `saved` is what an earlier run knew of each drive, `mm` a millimetre in each unit, and
    `corrections` what `correction_settings` gives.
    """

    def __init__(
        self,
        drives: Sequence[Drive],
        strokes: Floats,
        period_ms: float,
        motion: bool = False,
        watchdog_ms: int = 0,
        saved: Sequence[Reference] = (),
        mm: Sequence[float] = (),
        corrections: Sequence[dict[str, Any]] = (),
    ) -> None:
        bus = self.bus = Bus(drives, period_ms, motion, watchdog_ms)
        self._period_s = period_ms / 1000
        saved, mm = saved or [Reference()] * len(drives), mm or [1.0] * len(drives)
        self._mm, self._corrections, self.corrected = mm, corrections, any(corrections)
        zeroed = [
            d if s.zero is None else replace(d, zero=s.zero) for d, s in zip(drives, saved, strict=True)
        ]
        self.actuators = [
            Actuator(
                i + 1,
                drives[i],
                bus.profiles[i],
                saved[i],
                settings,
                bus.stations[i].decoder,
                bus.writers[i],
                bus.watchdog_ms,
            )
            for i, settings in enumerate(
                position_settings(zeroed, bus.profiles, strokes, period_ms, mm, corrections)
            )
        ]
        for each, one_mm in zip(self.actuators, mm, strict=True):
            each.course.fit(one_mm * abs(each.drive.counts_per_unit), self._period_s, 0.0)
        self.astray = any(each.doubts & ASTRAY for each in saved)  # see Status.ASTRAY
        self.zeros_changed = False  # in the last `read`
        if problem := self._wrap_within(strokes):
            bus.forbid_writes(problem)
        self.q = self._q = np.full(len(drives), np.nan)
        self.sample = Sample([each.position for each in self.actuators], self.q, round(period_ms * 1e6))
        self.fresh = self.enabled = self.armed = self.faulted = self.homed = self.suspect = 0
        self.stuck = self.first_doubts = 0  # suspect only for not following; why the first suspect is so
        self.left_halted = self.unready = 0
        # For a corrected site only: those whose motors are crossing their backlash, or whose loads are anywhere in it.
        self.taking_up = self.unsided = 0
        self.pose_doubt = 0.0
        self._demands = [Demand.NONE] * len(drives)
        self._move: Move | None = None

    @property
    def abilities(self) -> Abilities:
        profiles = self.bus.profiles
        return Abilities(
            motion=self.bus.mode != "read_only",
            point_to_point=self.bus.mode == "point_to_point",
            start_delay_s=self._period_s * max(len(profile.writes.move) for profile in profiles),
            start_skew_s=self.bus.start_skew_s,
            rates_taken=self._rates_taken,
            can_home=sum(profile.can(HOME) << i for i, profile in enumerate(profiles)),
            can_disable=sum(profile.can(DISABLE) << i for i, profile in enumerate(profiles)),
            reports_homed=sum(profile.reports("homed") << i for i, profile in enumerate(profiles)),
            corrected=self.corrected,
            counts=[1 / abs(each.drive.counts_per_unit) for each in self.actuators],
        )

    def _rates_taken(self, index: int, speed: float, accel: float) -> tuple[float, float]:
        scale = abs(self.actuators[index].drive.counts_per_unit)
        speed, accel = self.bus.writers[index].rates.taken(speed * scale, accel * scale)
        return speed / scale, accel / scale

    @property
    def zeros(self) -> list[float]:
        return [each.position.scale.zero for each in self.actuators]

    @property
    def acknowledged(self) -> bool:
        """Whether every drive that answers has taken its last action."""
        return all(not each.under_way or each.position.report.missed > 1 for each in self.actuators)

    def require_fit(self, strokes: Floats) -> None:
        """Raises InputError unless the drives can be read, and written as they are now, over these strokes."""
        self._settings_for(strokes)
        if self.bus.may_write and (problem := self._wrap_within(strokes)):
            raise InputError(problem)

    def _wrap_within(self, strokes: Floats) -> str:
        for each, writer, stroke in zip(self.actuators, self.bus.writers, strokes.tolist(), strict=True):
            if not writer.reaches(*map(each.position.scale.counts, stroke)):
                return f"drives #{each.number}: the position wraps within the stroke; home the drive further from it"
        return ""

    def _settings_for(self, strokes: Floats) -> list[dict[str, Any]]:
        """Raises InputError if the drives' counts cannot tell these strokes."""
        drives = [replace(each.drive, zero=each.position.scale.zero) for each in self.actuators]
        return position_settings(
            drives, self.bus.profiles, strokes, 1000 * self._period_s, self._mm, self._corrections
        )

    def fit(self, strokes: Floats, limits: Resolved, mm: Sequence[float] = ()) -> None:
        """Rebuild all that follows from the geometry, and disarm. Zeros and trust stay with their drives."""
        self._mm = mm or self._mm
        for index, (each, settings, stroke, one_mm) in enumerate(
            zip(self.actuators, self._settings_for(strokes), strokes.tolist(), self._mm, strict=True)
        ):
            counts = abs(each.drive.counts_per_unit)
            each.position.fit(settings)
            each.course.fit(one_mm * counts, self._period_s, limits.in_position[index] * counts)
            each.fit(stroke, limits, self._period_s)

    def connect(self, timeout_s: float = 1.0) -> None:
        """Open the links, and refuse a period that they cannot meet. An absent drive is no error."""
        self.bus.connect(timeout_s)
        self._take()

    def read(self, deadline_ns: int) -> int:
        """Send what is queued and read every drive. Returns OK, or the status of `sample.culprit`."""
        self.bus.exchange(deadline_ns)
        return self._take()

    def _take(self) -> int:
        self.zeros_changed = False
        for actuator in self.actuators:
            self.zeros_changed |= actuator.expect()
        status = self.sample.update(self.bus.started_ns)
        self.fresh = self.enabled = self.armed = self.faulted = self.homed = self.suspect = 0
        self.stuck = self.first_doubts = self.left_halted = self.unready = 0
        for index in range(len(self.actuators)):
            actuator = self.actuators[index]
            actuator.update(self._q[index], self.bus.started_ns)
            bit, flags = 1 << index, actuator.flags()
            if flags & MOVING and flags & ENABLED and self.bus.may_write and not self.bus.streams:
                actuator.course.hear_moving()
            if actuator.under_way:
                # Until the action is through, the drive counts as not yet reset, or not yet homed.
                flags |= FAULT if actuator.under_way == RESET else 0
                flags &= ~HOMED if actuator.under_way == HOME else -1
                self.unready |= bit if actuator.holds_up_start() else 0
            self.fresh |= 0 if actuator.position.report.missed else bit
            self.enabled |= bit if flags & ENABLED else 0
            self.armed |= bit if flags & ARMED else 0
            self.faulted |= bit if flags & FAULT else 0
            self.homed |= bit if flags & HOMED else 0
            self.left_halted |= bit if actuator.left_halted() else 0
            if doubts := actuator.position.trust.suspect:
                self.suspect |= bit
                self.stuck |= 0 if doubts & ~(STUCK | FROZEN) else bit
                self.first_doubts = self.first_doubts or doubts
        if self.corrected:
            self._survey_corrections()
        return status

    def _survey_corrections(self) -> None:
        self.taking_up = self.unsided = 0
        self.pose_doubt = 0.0
        for index in range(len(self.actuators)):
            actuator = self.actuators[index]
            position, take_up = actuator.position, actuator.take_up
            if take_up is not None:
                self.taking_up |= (take_up.busy and actuator.guard.armed) << index
            if position.backlash is not None:
                self.unsided |= (position.backlash.doubt() > 1) << index
                self.pose_doubt += position.pose_doubt()
                if actuator.custody.rough_zero:
                    self.pose_doubt += position.backlash.leverage * position.backlash.half

    def reference(self, mask: int, new_zero: tuple[int, float] | None = None) -> None:
        """The user has homed or zeroed these actuators. `new_zero` is an index, and what its reading means."""
        self.astray = False
        for each in self.actuators:
            if not mask >> each.number - 1 & 1:
                continue
            if not new_zero:
                each.note_homed()
            elif each.left_halted():
                each.course.confirm()
            else:
                each.set_value(new_zero[1])

    def note_fault(self, cause: int, subject: int) -> None:
        """A frozen register and a jam look alike, so an actuator that did not get there may be anywhere."""
        if cause in (Cause.FOLLOWING_ERROR, Cause.NOT_SETTLED) and 0 < subject <= len(self.actuators):
            course = self.actuators[subject - 1].course
            if cause == Cause.FOLLOWING_ERROR or course.stands():
                course.doubt()

    def smallest_jumps(self, led: bool) -> list[float]:
        """The least jump that is caught in each actuator at rest, while it is `led` by us or is not."""
        return [each.course.smallest_jump(led) / abs(each.drive.counts_per_unit) for each in self.actuators]

    def write(self, demands: list[Demand], targets: list[float], move: Move | None) -> None:
        """Queue the next exchange's writes. `demands` and `move` count when they are new objects.

        If a guard raises Refusal, no drive gets its part of that set-point or move: they are all halted.
        """
        if not self.bus.may_write:
            return
        if demands is not self._demands:
            self._change_demands(demands)
        try:
            if move is not self._move:
                self._start(move)
            for index in range(len(self.actuators)):
                actuator = self.actuators[index]
                actuator.repeat_failed()
                if self.bus.streams:
                    actuator.follow(targets[index])
        except Refusal:
            self.halt()
            raise

    def halt(self) -> None:
        """Halt every drive that is following or homing, in place of whatever is queued for it."""
        for each, demand in zip(self.actuators, self._demands, strict=True):
            if demand in (Demand.RUN, Demand.HOME):
                each.command(HALT)

    def _change_demands(self, demands: list[Demand]) -> None:
        for each, old, new in zip(self.actuators, self._demands, demands, strict=True):
            if new == old:
                continue
            if new == Demand.NONE:
                each.release()
            else:
                each.command(_ACTIONS[new])
        self._demands = demands

    def _start(self, move: Move | None) -> None:
        self._move = move
        if move:
            for each, goal, *rates in zip(
                self.actuators, move.goal, move.speeds, move.accelerations, strict=True
            ):
                if rates[0]:
                    each.move(goal, *rates)
