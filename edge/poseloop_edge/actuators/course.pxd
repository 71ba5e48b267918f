cimport cython

from poseloop_edge.portable.trust cimport Trust

cdef int CHANGED, FROZEN, JUMPED, STUCK, _PACED
cdef double inf, nan, _HALT_PERIODS, _LAG_S, _LAG_PERIODS, _OVERSHOOT, _STEP_S, _STUCK_S, _STUCK_SO_FAR_S


@cython.final
cdef class Course:
    cdef readonly bint led, leapt, missed, overdue
    cdef public bint stranded
    cdef bint _broke, _slipped, _stopped_dead
    cdef Trust _trust
    cdef double _period_s, _give, _owed, _in_position, _slack
    cdef double _target, _sent, _count, _anchor, _proof, _low, _high, _least, _most
    cdef double _speed, _asked_speed, _lag, _hop_speed, _hop_acceleration, _sampled_s, _anchored_s
    cdef double _hopped_s, _homes_from, _lent, _changed_s, _ran, _answered, _left_for, _halted_s, _ran_unseen_s
    cdef double _commanded
    cdef int _still, _paced

    @cython.locals(trust=Trust, span_s=double)
    cpdef double smallest_jump(self, bint led) noexcept

    cpdef bint stands(self) noexcept
    cpdef aim(self, double count)
    cpdef miss(self)
    cpdef hear_moving(self)
    cpdef double behind(self) noexcept
    cpdef bint is_sent_on(self) noexcept

    @cython.locals(trust=Trust, span_s=double, asked_speed=double, out_of_time=double)
    cpdef expect(self, double sampled_s)

    @cython.locals(trust=Trust, span_s=double, step=double, error=double, commanded=double, slips=bint, stopped_dead=bint)
    cpdef observe(self, double count, double sampled_s)

    @cython.locals(trust=Trust, fade=double, keeps_pace=bint)
    cdef void _calm(self, double error, double span_s) noexcept

    @cython.locals(breaks=bint, is_new=bint)
    cdef void _watch_leaps(self, double count, double step, double span_s) noexcept

    @cython.locals(released=bint, stood=bint, astray=bint, jumped=bint, goal=double, low=double, high=double)
    cdef bint _watch_release(self, double count, double step, double error, double sampled_s) noexcept

    cdef bint _may_run_on(self, double sampled_s) noexcept

    @cython.locals(ran_on=bint, short=bint)
    cdef bint _freezes_in_flight(self, double count, double sampled_s) noexcept

    @cython.locals(trust=Trust)
    cdef _watch_following(self, double count, double error, double sampled_s)

    @cython.locals(stood_s=double, speed=double, owes=bint)
    cdef bint _is_stuck(self, double sampled_s, double patience_s) noexcept

    cdef double _stood_s(self, double sampled_s) noexcept
    cdef void _stir_as_read(self, double speed) noexcept
    cdef void _stir(self, double speed) noexcept
