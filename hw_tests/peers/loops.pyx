# cython: language_level=3, boundscheck=False, wraparound=False
"""Calls a compiled solver once per row, from C. With `ticks`, it also reads the clock after each row."""

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.string cimport memcpy, memmove
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from poseloop.compiled.rows cimport AnswerArrays, Entries

# Overwrites the start pose with the answer.
ctypedef int (*Peer)(const double* q, double* pose) noexcept nogil


cdef inline long now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec * 1000000000 + time.tv_nsec


def run_peer(size_t address, double[::1] start, bint warm, double[:, ::1] q, double[:, ::1] poses, long[::1] ticks):
    cdef Peer solve = <Peer>address
    cdef bint timed = ticks is not None
    cdef Py_ssize_t row
    for row in range(q.shape[0]):
        memcpy(&poses[row, 0], &poses[row - 1, 0] if warm and row else &start[0], 6 * sizeof(double))
        solve(&q[row, 0], &poses[row, 0])
        if timed:
            ticks[row] = now()


def run_kernel(single, double[::1] model, double[::1] state, double[:, ::1] q, double[:, ::1] poses, long[::1] ticks):
    """Our single build: cold, or tracking if there is a state."""
    cdef Entries* entries = <Entries*>PyCapsule_GetPointer(single, NULL)
    cdef unsigned char status, iterations
    cdef double residual, bound
    cdef double[4] notes
    cdef AnswerArrays out = AnswerArrays(NULL, &status, &iterations, &residual, &bound, &notes[0], q.shape[1] > 6)
    cdef bint timed = ticks is not None, warm = state is not None
    cdef Py_ssize_t row
    for row in range(q.shape[0]):
        out.pose = &poses[row, 0]
        if warm:
            entries.track_rows(&model[0], &state[0], &q[row, 0], 0, 1, &out)
        else:
            entries.solve_rows(&model[0], &q[row, 0], 0, 1, &out)
        if timed:
            ticks[row] = now()


def run_tracker(
    single, double[::1] model, double[::1] state, double[::1] start, double[::1] next_start,
    double[:, ::1] q, double[:, ::1] poses, unsigned char[::1] steps,
):
    """Our tracker, with the six numbers of `start` written over its prediction before each row."""
    cdef Entries* entries = <Entries*>PyCapsule_GetPointer(single, NULL)
    cdef unsigned char status
    cdef double residual, bound
    cdef AnswerArrays out = AnswerArrays(NULL, &status, NULL, &residual, &bound, NULL, False)
    cdef Py_ssize_t row
    for row in range(q.shape[0]):
        out.pose, out.iterations = &poses[row, 0], &steps[row]
        memmove(&next_start[0], &start[0], 6 * sizeof(double))
        entries.track_rows(&model[0], &state[0], &q[row, 0], 0, 1, &out)
