cimport cython


cdef class Registers:
    cpdef bint holds(self, bint holding, int address, int count) except -1
    cpdef read(self, bint holding, int address, int count)
    cpdef write(self, int address, words)


cpdef answer(request, Registers registers)

@cython.locals(frame=bytearray)
cpdef bytearray tcp_frame(int transaction, int unit, pdu)

@cython.locals(function=int, address=int, number=int, holding=bint, written=tuple)
cdef _execute(request, Registers registers)

cdef int _word(request, Py_ssize_t at) except -1

@cython.locals(count=Py_ssize_t, size=Py_ssize_t)
cdef tuple _write_part(request, Py_ssize_t at)
