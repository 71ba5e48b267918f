cimport cython


cdef class Trapezoid:
    cdef readonly double end, seconds
    cdef double _velocity
    cdef list _spells

    @cython.locals(ends_s=double, end=double, velocity=double, accel=double, left=double)
    cpdef tuple at(self, double seconds)
