cimport cython

from poseloop_edge.actuators.course cimport Course
from poseloop_edge.portable.decode cimport Report
from poseloop_edge.portable.position cimport Position
from poseloop_edge.portable.trust cimport Trust

cdef int ASTRAY, CHANGED, ENABLED, FAULT, HOLDING, HOMED, ROUGH_ZERO, STRANDED, STUCK
cdef long long _REHOMING_NS, _UNJUDGED
cdef double inf, nan


@cython.final
cdef class Custody:
    cdef public bint holding, rough_zero
    cdef readonly long long identity, count
    cdef Position _position
    cdef Course _course
    cdef double _site_zero
    cdef long long _unjudged, _heard_ns
    cdef bint _reports_torque, _reports_homed, _left_moving, _seen

    cpdef int doubts(self) noexcept
    cpdef int notes(self) noexcept

    @cython.locals(report=Report, trust=Trust, course=Course, torque=bint, zeroed=bint, ended=bint, rehomed=bint, away_ns=double)
    cpdef bint check(self) except -1
