cimport cython

from poseloop_edge.plc.dispatch cimport tcp_frame
from poseloop_edge.sim.device cimport Device
from poseloop_edge.sim.motor cimport Motor


cpdef bytearray frame(transaction, int unit, pdu)


@cython.final
cdef class FaultyDrive:
    cdef readonly Device device
    cdef readonly Motor motor
    cdef object _random
    cdef list _pending
    cdef dict _until_ns
    cdef long long _busy_until_ns

    cpdef advance(self, long long now_ns)
    cpdef list respond(self, transaction, int unit, request, long long now_ns)
    cpdef long long finishes(self, long long start_ns, long long duration_ns) except *
    cdef bint _suffers(self, str kind, long long now_ns) except -1
