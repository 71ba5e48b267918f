cimport cython

from poseloop_edge.motion.masks cimport beyond
from poseloop_edge.supervisor.health cimport Health
from poseloop_edge.supervisor.outputs cimport Outputs


@cython.final
cdef class Procedures:
    cdef readonly Outputs outputs
    cdef public object motion, commanded, new_zero
    cdef public int sequence, referenced
    cdef public bint arrived, stream_stopped
    cdef Health _health
    cdef double _period, _stream_deadline

    cpdef bint in_position(self) except -1
    cdef held_back(self)
    cdef bint settling(self) except -1
