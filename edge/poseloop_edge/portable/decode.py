# cython: annotation_typing=False, infer_types=True, wraparound=False
"""Turns one drive's registers into a report, in which no protocol shows."""

from array import array
from typing import TYPE_CHECKING, Any

import cython

from poseloop.kernel.codes import NO_DATA, OK
from poseloop_edge.portable.drive_codes import ENABLED, FAULT, HOMED, MOVING

if not cython.compiled:
    from poseloop_edge.portable.codec import value

if TYPE_CHECKING:
    from poseloop_edge.portable.forms import Form
    from poseloop_edge.portable.homing import HomingMemory

# A drive whose replies are only late is still the same drive. After this many cycles and this long, it may not be.
_ABSENT_CYCLES = 3
_ABSENT_NS = 100_000_000


class Report:
    """What a drive last said. It is all that the layers above learn of a drive."""

    def __init__(self) -> None:
        self.status = NO_DATA  # of the last cycle: OK, or why it gave no reading
        self.missed = 0  # cycles in a row without a reading
        self.link_lost = True  # since the last reading
        self.raw = 0  # the drive's count, which may wrap
        self.flags = 0
        self.rebased = False  # homing has moved the count since the reading before
        self.sampled_ns = self.heard_ns = 0  # the reading was taken between these times
        self.identity = -1  # its serial number, if it has one; read anew whenever it has been absent


class Decoder(Report):
    """Each cycle ends with `finish`, after a `take` of every block, or `miss`. drives.read_plan makes `layout`."""

    def __init__(self, layout: dict[str, Any]) -> None:
        super().__init__()
        self.order: int = layout["order"]
        self._position: list[int] = layout["position"]  # its offset, size and sign
        self._places: list[list[int]] = layout["words"]  # the block, offset and size of each status word
        self._comparisons: list[list[int]] = layout["comparisons"]
        self.words = array("I", [0] * len(self._places))
        self.states = 0  # a bit for each state of the profile that the drive is in
        self._new_raw = self._new_sampled_ns = 0
        self._changed = True
        self._one_block = len(layout["blocks"]) == 1
        self._shown_homed = self._homing_unseen = False
        # A board has the heap to load only what its drives need.
        self._form: Form | None = None
        self.memory: HomingMemory | None = None
        if layout["form"]:
            from poseloop_edge.portable import forms

            self._form = forms.Form(*layout["form"])
        if layout["remembers_homing"]:
            from poseloop_edge.portable import homing

            self.memory = homing.HomingMemory(layout["absolute"])

    def absent(self, now_ns: int) -> bool:
        """Whether it may have rebooted, or been replaced, since the last reading."""
        return self.link_lost or (self.missed >= _ABSENT_CYCLES and now_ns - self.sampled_ns >= _ABSENT_NS)

    def take(self, block: int, buffer: bytearray, at: int, sampled_ns: int) -> bool:
        """Keep what matters of the block of data that starts at byte `at`. False if it holds no position."""
        if block == 0:
            self._new_sampled_ns = sampled_ns
            offset, size, sign = self._position
            if self._form is None:
                number = value(buffer, at + offset, size, self.order)
                self._new_raw = number - 2 * (number & sign)
            elif self._form.take(buffer, at + offset):
                self._new_raw = self._form.counts
            else:
                return False
        for index in range(len(self._places)):
            its_block, offset, size = self._places[index]
            if its_block == block:
                number = value(buffer, at + offset, size, self.order)
                if number != self.words[index]:
                    self.words[index] = number
                    self._changed = True
        return True

    def miss(self, status: int) -> None:
        self.status = status
        self.missed = min(self.missed + 1, 1_000_000_000)

    def finish(self, now_ns: int) -> None:
        if self._changed:
            self._compare()
        shown = self.states & HOMED != 0
        just_homed = shown and not self._shown_homed and self.sampled_ns != 0
        # A position read before the status may date from before the homing: it takes one more cycle.
        self.rebased = just_homed or self._homing_unseen
        self._homing_unseen = just_homed and not self._one_block
        self._shown_homed = shown
        homed = shown and not self._homing_unseen
        if self.memory is not None:
            # Entering the homing mode shows an old result again, and that has not moved the count.
            self.rebased = self.rebased and self.memory.searching
            homed = self.memory.judge(homed, self.states, self._new_raw, self.absent(now_ns))
        self.flags = self.states & (ENABLED | FAULT | MOVING) | (HOMED if homed else 0)
        self.raw = self._new_raw
        self.sampled_ns, self.heard_ns = self._new_sampled_ns, now_ns
        self.status, self.missed, self.link_lost = OK, 0, False

    def _compare(self) -> None:
        passed = failed = 0
        for state, index, mask, wanted, equal in self._comparisons:
            if (self.words[index] & mask == wanted) == equal:
                passed |= state
            else:
                failed |= state
        self.states = passed & ~(failed & ~FAULT)
        self._changed = False
