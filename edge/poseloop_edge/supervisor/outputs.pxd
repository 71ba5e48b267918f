cimport cython

from poseloop_edge.motion.masks cimport beyond
from poseloop_edge.supervisor.health cimport Health


@cython.final
cdef class Outputs:
    cdef public list demands, targets, offset, shifted, trailing
    cdef public object hop, limits
    cdef public bint reached
    cdef readonly bint enabled
    cdef readonly int powered, running
    cdef Health _health

    cpdef list sent(self)
