cimport cython


cdef class Ramp:
    cdef readonly object timing
    cdef readonly double s, top_rate
    cdef public long long steps
    cdef public bint finished
    cdef readonly bint _stopping
    cdef object _planner, _request, _trajectory, _end
    cdef double _length, _clock, _period
    cdef list _positions
    cdef long long _first_step, _last_step

    @cython.locals(position=double)
    cpdef double step(self) except? -1
