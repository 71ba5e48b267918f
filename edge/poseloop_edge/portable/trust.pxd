cimport cython

from poseloop_edge.portable.decode cimport Report

cdef int FAULT, FROZEN, HOMED, JUMPED, _REBOOT_NS
cdef double _ENDLESS


@cython.final
cdef class Trust:
    cdef public double give, stirred
    cdef public int suspect
    cdef public bint jumped, unconfirmed
    cdef readonly bint homed
    cdef readonly long long noise, window_ns
    cdef readonly double acceleration
    cdef bint _absolute, _reports_homed, _missed, _joined, _turned
    cdef double _top_speed
    cdef long long _refresh_ns, _sampled_ns, _shortest_ns, _longest_ns, _earlier

    cpdef doubt_step(self, int doubt)

    cpdef miss(self)

    @cython.locals(shortest_ns=cython.longlong, longest_ns=cython.longlong, unconfirmed=bint, turned=bint)
    cpdef judge(self, Report report, long long step, long long step_before)

    @cython.locals(span_s=double, swerve=double, slack=double, blur=double, stretch=double, moving=bint, ahead=double, behind=double)
    cdef _judge_change(self, long long step, long long step_before, long long shortest_ns, long long longest_ns)

    cdef _judge_return(self, long long count, long long step, long long step_before)
