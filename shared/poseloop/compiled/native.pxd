cimport cython

from poseloop.compiled.rows cimport AnswerArrays, Entries


@cython.final
cdef class Tracker:
    cdef object kernel, storage  # they own what these point to
    cdef const double* table
    cdef double* state
    cdef Entries* build
    cdef Py_ssize_t width
    cdef bint with_notes

    cdef inline void track(self, const double* rows, Py_ssize_t count, AnswerArrays* answers) noexcept nogil:
        self.build.track_rows(self.table, self.state, rows, 0, count, answers)
