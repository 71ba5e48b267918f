cimport cython

from poseloop_edge.motion.masks cimport beyond
from poseloop_edge.trajectory.allowance cimport Allowance, Survey
from poseloop_edge.trajectory.envelope cimport Envelope
from poseloop_edge.trajectory.points cimport along
from poseloop_edge.trajectory.ramps cimport Ramp


@cython.final
cdef class Stream:
    cdef readonly object held_back
    cdef readonly bint finished
    cdef Ramp _closing
    cdef Envelope _allowed, _envelope
    cdef Survey _survey
    cdef Allowance _accelerations, _jerks
    cdef object _planner, _chase, _brake, _escape
    cdef tuple _state
    cdef list _longest_steps, _q, _gap, _target, _standing, _speeds, _acceleration_shares, _jerk_shares
    cdef double _extra, _period, _look_ahead_s, _escape_time
    cdef bint _shares_are_stale, _straight, _blocked

    @cython.locals(ahead=double, wants=list, axis=int, goal=double, position=double, velocity=double, acceleration=double)
    cdef _share_out(self, list target)

    @cython.locals(axis=int, speed=double, acceleration=double, braking=double)
    cdef bint _arriving(self, list target) except -1

    cdef _step_toward(self, list target)
    cdef tuple _next_state(self, list target)

    @cython.locals(duration=double, part=double)
    cdef _stop_from(self, tuple state)

    cdef int _overloaded(self, tuple state) except -1

    @cython.locals(duration=double, middle=double, half=double, stretches=list, position=list, axis=int)
    cdef _prove(self, escape)

    cdef _slow_down(self)
