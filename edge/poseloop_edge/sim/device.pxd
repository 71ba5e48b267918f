cimport cython

from poseloop_edge.plc.dispatch cimport Registers, answer
from poseloop_edge.sim.motor cimport Motor


cdef class Device(Registers):
    cdef readonly Motor motor
    cdef readonly long long write_count, now_ns
    cdef list _log

    cpdef respond(self, request, long long now_ns)
    cpdef answer(self, request)
    cpdef advance(self, long long now_ns)
    cpdef react(self)
    cpdef write(self, int address, words)
    cpdef act(self, int address, words)


cdef class GenericDevice(Device):
    cdef list _registers
    cdef int _control

    cpdef bint holds(self, bint holding, int address, int count) except -1

    @cython.locals(counts=cython.longlong)
    cpdef read(self, bint holding, int address, int count)

    @cython.locals(end=int, target=cython.longlong)
    cpdef act(self, int address, words)
