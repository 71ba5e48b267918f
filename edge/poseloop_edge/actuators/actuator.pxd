cimport cython

from poseloop_edge.actuators.course cimport Course
from poseloop_edge.actuators.custody cimport Custody
from poseloop_edge.actuators.guard cimport OutputGuard
from poseloop_edge.actuators.take_up cimport TakeUp
from poseloop_edge.drives.writer cimport Writer
from poseloop_edge.portable.decode cimport Report
from poseloop_edge.portable.position cimport Position

cdef int OK, ARMED, CHANGED, ENABLED, FAULT, HOMED, JUMPED, MOVING, SUSPECT, BUSY, DONE, FAILED


@cython.final
cdef class Actuator:
    cdef readonly int number
    cdef readonly object drive
    cdef readonly Position position
    cdef readonly Course course
    cdef readonly Custody custody
    cdef public double following_error
    cdef readonly OutputGuard guard
    cdef readonly TakeUp take_up
    cdef readonly double q
    cdef readonly str under_way
    cdef Report _report
    cdef Writer _writer
    cdef tuple _move
    cdef double _set_point, _window, _top_acceleration, _step_per_speed
    cdef long long _watchdog_ns, _done_ns
    cdef bint _halted, _homing, _had_torque, _was_suspect, _was_trusted, _slack
    cdef bint _sent_home, _was_unhomed, _at_home, _jumped_at_home

    cpdef int flags(self) except -1
    cpdef bint left_halted(self) noexcept
    cpdef bint holds_up_start(self) except -1
    cpdef bint expect(self) except -1
    cpdef update(self, double q, long long now_ns)

    @cython.locals(moved=bint, counts=double)
    cpdef follow(self, double q)

    cpdef repeat_failed(self)
    cdef bint _trusted(self) noexcept

    @cython.locals(last_heard_ns=cython.longlong)
    cdef bint _control_is_broken(self, long long now_ns) noexcept

    cdef double _drive_counts(self, double q) except? -1
