from libc.stdint cimport int64_t


cdef class Metronome:
    cdef readonly int64_t period_ns
    cdef readonly int64_t due_ns
    cdef readonly int64_t missed
    cdef int64_t _window_ns

    cpdef int64_t wait(self) except -1
