# cython: language_level=3, cdivision=True
"""Keeping a period: priority, a core, locked memory and absolute deadlines."""

import gc
import os

from cpython.exc cimport PyErr_CheckSignals
from posix.mman cimport MCL_CURRENT, MCL_FUTURE, MCL_ONFAULT, mlockall

from poseloop_edge.system cimport clock_ns, system


cdef extern from "<sys/prctl.h>":
    int PR_SET_TIMERSLACK
    int prctl(int option, ...)


# Just below the interrupt threads of a real-time kernel, at 50, which deliver the drives' replies.
PRIORITY = 49


def claim(realtime, core=None):
    """Take what this process is permitted for keeping time, and return the words for what it got.

    It takes the last core unless told, and only with priority: without that, a free core is better.
    """
    gc.freeze()
    prctl(PR_SET_TIMERSLACK, <unsigned long>1)
    priority, memory = "normal priority", "memory not locked"
    if realtime:
        try:
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(PRIORITY))
            priority = f"SCHED_FIFO {PRIORITY}"
            core = max(os.sched_getaffinity(0)) if core is None else core
        except OSError:
            priority = "normal priority (SCHED_FIFO is not permitted)"
        # On fault only: libraries map far more than the loop ever touches.
        if mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) == 0:
            memory = "memory locked"
    place = "any core"
    if core is not None:
        try:
            os.sched_setaffinity(0, {core})
            place = f"core {core}"
        except OSError:
            place = f"any core (core {core} is not available)"
    return f"{priority}, {place}, {memory}"


cdef class Metronome:
    """Periods on a fixed grid. One that has passed is counted in `missed` and never made up.

    `window_ns` is how far into each period the drives' replies are waited for.
    """

    def __init__(self, period_ns, window_ns=0):
        self.period_ns, self._window_ns = period_ns, window_ns

    cpdef int64_t wait(self) except -1:
        """Sleep until the next period starts, run any signal handlers, and return the time."""
        self.due_ns = self.due_ns + self.period_ns if self.due_ns else clock_ns()
        system.sleep_until(self.due_ns, self._window_ns and self.due_ns + self._window_ns)
        PyErr_CheckSignals()
        cdef int64_t now = clock_ns()
        cdef int64_t passed = (now - self.due_ns) // self.period_ns
        self.missed += passed
        self.due_ns += passed * self.period_ns
        return now
