cimport cython

from poseloop_edge.motion.health cimport Health, beyond


@cython.final
cdef class Actuators:
    cdef public list demands, targets
    cdef public object hop
    cdef readonly int powered, running
    cdef Health _health
    cdef object _limits
