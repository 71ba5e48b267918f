"""All that the control and service processes share. It is made before they fork."""

import math
import mmap

import numpy as np

from poseloop.files import MAX_FILE_BYTES
from poseloop_edge.cycle_structs import ORDER, RECORD, WHOLE_RECORD
from poseloop_edge.motion.names import NAMES
from poseloop_edge.ring import Ring, Word
from poseloop_edge.trajectory.table_buffer import TableBuffer

# A recording holds 30 s and is taken a little after its fault.
HISTORY_S = 32.0

# Control takes one command a period, so this is also the most periods for which one queues.
MAILBOX_SLOTS = 4

# Streamed targets are all taken in the period after they come, so more of them may wait.
TARGET_SLOTS = 64

# A command that ended in ERROR. Of several in one period, the first.
REFUSAL = np.dtype([("sequence", "u2"), ("cause", "u2"), ("subject", "u4"), ("limit", "f8")])

# What only a command can change. Control publishes it before the record of the cycle that changed it.
DETAILS = np.dtype(
    [("answer", "f8", 12), ("pivot", "f8", 3), ("work", "f8", 6), ("tool", "f8", 6), ("zeros", "f8", 8)]
)

_REFUSAL_BYTES = 512


class Mailbox:
    """The service writes these, for whoever holds one lease."""

    def __init__(self) -> None:
        self.orders = Ring(ORDER, TARGET_SLOTS)
        self.commander = Word()  # counts changes of the commanding connection
        self.heartbeat_ns = Word()  # when its heartbeat last changed; 0 if it has gone
        self.hold = Word()


class Shared(Mailbox):
    """Each member has one writer, and neither process ever waits for the other to read."""

    def __init__(self, period_s: float) -> None:
        # Control writes these.
        self.records = Ring(RECORD, math.ceil(HISTORY_S / period_s))
        self.newest = Ring(WHOLE_RECORD, 2)  # never behind `records`
        self.details = Ring(DETAILS, 2)  # the first is there before the fork, with the saved frames
        self.refusals = Ring(REFUSAL, 2)
        self.names = Ring(NAMES, 2)  # the first is there before the fork, with the saved ones

        # The service writes these. It never overwrites an order that is still to be taken.
        super().__init__()
        self.offsets = Mailbox()  # changes of the pose offset, of which only the newest counts
        self.stop = Word()
        self.stops = Word()  # counts stops, so that one shorter than a period is not lost
        self.frames_unsaved = Word()

        self.table = TableBuffer()
        self.handover = Handover()


class Handover:
    """Passes a vetted bundle to control, one at a time."""

    def __init__(self) -> None:
        self._data = mmap.mmap(-1, MAX_FILE_BYTES)
        self._size = Word()
        self._needs_disabled = Word()
        self._refusal = mmap.mmap(-1, _REFUSAL_BYTES)
        self.offers = Word()
        self._answers = Word()

    def offer(self, data: bytes, needs_disabled: bool) -> None:
        """For the service, once the last offer has its `verdict`."""
        self._data[: len(data)] = data
        self._size.set(len(data))
        self._needs_disabled.set(needs_disabled)
        self.offers.set(self.offers.get() + 1)

    def verdict(self) -> str | None:
        """For the service: why control refused the bundle, or "" if it took it. None until it has decided."""
        answered = self._answers.get() == self.offers.get()
        return self._refusal[:].rstrip().decode(errors="ignore") if answered else None

    def offered(self) -> tuple[bytes, bool]:
        """For control: what was given to `offer`."""
        return self._data[: self._size.get()], bool(self._needs_disabled.get())

    def answer(self, refusal: str) -> None:
        """For control."""
        self._refusal[:] = refusal.encode()[:_REFUSAL_BYTES].ljust(_REFUSAL_BYTES)
        self._answers.set(self.offers.get())
