cimport cython

from poseloop_edge.trajectory.envelope cimport Envelope
from poseloop_edge.trajectory.jets cimport Jet


@cython.final
cdef class Survey:
    cdef Envelope envelope
    cdef int count
    cdef Jet[7] where
    cdef Jet[8] q
    cdef double[8][6] slopes
    cdef double[2][8] curving  # the accelerations, and the jerks

    cpdef take(self, list states)
    cdef void _evaluate(self) noexcept


@cython.final
cdef class Allowance:
    cdef Survey survey
    cdef double* curving
    cdef double[8] limits
    cdef double[6] caps

    cpdef int overloaded(self, list rates, list present) except -1
    cpdef list share(self, list wants, list present, bint in_proportion)
    cdef double _load(self, int k, double* rates, double* present) noexcept
    cdef bint _fits(self, double* rates, double* present, double* rooms) noexcept
