cimport cython


@cython.final
cdef class ScrewTable:
    cdef double[::1] _readings, _errors
    cdef Py_ssize_t _row

    cpdef double true_value(self, double reading) noexcept
    cpdef double reading(self, double true_value) noexcept

    @cython.locals(low=Py_ssize_t, high=Py_ssize_t, middle=Py_ssize_t, start=double, part=double)
    cdef double _error(self, double value, double share) noexcept

    cdef double _place(self, Py_ssize_t row, double share) noexcept
