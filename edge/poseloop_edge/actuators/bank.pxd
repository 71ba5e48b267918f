cimport cython

from poseloop_edge.actuators.actuator cimport Actuator
from poseloop_edge.actuators.take_up cimport TakeUp
from poseloop_edge.drives.bus cimport Bus
from poseloop_edge.portable.position cimport Position
from poseloop_edge.portable.sample cimport Sample

cdef int ARMED, ENABLED, FAULT, FROZEN, HOMED, MOVING, STUCK


@cython.final
cdef class ActuatorBank:
    cdef readonly Bus bus
    cdef readonly Sample sample
    cdef readonly list actuators
    cdef readonly object q
    cdef readonly int fresh, enabled, armed, faulted, homed, suspect, stuck, first_doubts, left_halted, unready
    cdef public bint astray
    cdef readonly bint zeros_changed, corrected
    cdef readonly int taking_up, unsided
    cdef readonly double pose_doubt
    cdef double[::1] _q
    cdef double _period_s
    cdef list _demands
    cdef object _move, _mm, _corrections

    cpdef int read(self, long long deadline_ns) except -1

    @cython.locals(actuator=Actuator, index=Py_ssize_t, status=int, bit=int, flags=int, doubts=int)
    cdef int _take(self) except -1

    @cython.locals(actuator=Actuator, position=Position, take_up=TakeUp, index=int)
    cdef _survey_corrections(self)

    @cython.locals(actuator=Actuator, index=Py_ssize_t)
    cpdef write(self, list demands, list targets, move)
