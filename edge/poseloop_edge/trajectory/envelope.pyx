# cython: cdivision=True, boundscheck=False, wraparound=False
"""Proves that a stretch of a path keeps to the travel, the strokes and the joints' limits, clear of dead centres.

The kernel's inverse kinematics (kernel/setpoint.py) run here on bounds instead of numbers (jets.pxd), so a
verdict covers every point of the stretch, and not only samples of it. See envelope.pyi for the interface.
"""

import numpy as np

from cpython.array cimport array
from libc cimport math

from poseloop_edge.trajectory.jets cimport *
from poseloop_edge.trajectory.placing cimport place_point

from poseloop_edge.motion.codes import FIRST_AXIS, Cause
from poseloop_edge.motion.messages import Refusal
from poseloop_edge.trajectory.frames import Frames

include "setpoint.pxi"  # written by setup.py
include "joints.pxi"

# Fractions of a limit's span. A path may graze a limit by GRAZE, far less than an encoder count, or a path
# that ends on the limit could never be proven. A target may pass it by rounding only.
cdef double GRAZE = 1e-7
cdef double ROUNDING = 1e-11


cdef class Envelope:
    @staticmethod
    def of(rig, dead_centre_deg, speed):
        cdef Envelope made = Envelope()
        cdef int i
        made.model = array("d", rig.mechanism.model)
        made.limits.count, made.limits.dead_centre_deg = len(rig.actuators), dead_centre_deg
        clear = [(math.sin(dead_centre_deg * math.M_PI / 180) ** 2, math.INFINITY)] * 6
        for i, (low, high) in enumerate([*rig.bounds, *clear, *rig.strokes]):
            made.limits.low[i], made.limits.high[i] = low, high
            made.limits.span[i] = 1 if high == math.INFINITY or high == low else high - low
        read_joint_limits(&made.limits.joints, rig)
        return made.framed(Frames(rig.rotation)).limited_to(speed)

    cdef Envelope _copy(self):
        cdef Envelope made = Envelope()
        made.model, made.frames, made.plain, made.limits = self.model, self.frames, self.plain, self.limits
        return made

    def within(self, bounds):
        made = self._copy()
        for i in range(6):
            made.limits.low[i], made.limits.high[i] = bounds[i]
        return made

    @property
    def bounds(self):
        return np.array([(self.limits.low[i], self.limits.high[i]) for i in range(6)])

    def reserving(self, pose, q):
        made = self._copy()
        for i, margin in [*enumerate(pose), *enumerate(q, STROKE)]:
            made.limits.low[i] += margin
            made.limits.high[i] -= margin
        reserve_joints(&made.limits.joints, pose, q)
        return made

    def limited_to(self, speed):
        made = self._copy()
        for i in range(self.limits.count):
            made.limits.speed[i] = speed[i]
        return made

    def framed(self, frames):
        made = self._copy()
        made.frames, made.plain = array("d", frames.table), frames.plain
        return made

    def including(self, point):
        cdef int i
        made = self._copy()
        made.place(point)
        for i in range(STROKE + self.limits.count):
            made.limits.low[i] = math.fmin(made.limits.low[i], made.out[i].value.mid)
            made.limits.high[i] = math.fmax(made.limits.high[i], made.out[i].value.mid)
        made._measure_joints_at(point)
        cdef JointLimit* each = made.limits.joints.each
        for i in range(self.limits.joints.count):
            each[i].low = math.fmin(each[i].low, each[i].at_middle)
        return made

    def without_ends(self):
        cdef int i
        made = self._copy()
        for i in range(WATCHED):
            if not CLEARANCE <= i < STROKE:
                made.limits.low[i], made.limits.high[i] = -math.INFINITY, math.INFINITY
        return made

    cdef void _measure_joints(self, Jet* where, double half) noexcept nogil:
        """After `out` has been filled."""
        cdef double* model = self.model.data.as_doubles
        measure_joints(&self.limits.joints, model, self.frames.data.as_doubles, where, self.out + STROKE, half)

    cdef _measure_joints_at(self, point):
        """After `place`."""
        cdef Jet[7] where
        cdef int i
        if self.limits.joints.count:
            for i in range(7):
                where[i] = splat(point[i])
            self._measure_joints(where, 0)

    cdef bint _within(self, double half, double tolerance, bint timed) noexcept nogil:
        """Whether the bounds over `half` each way keep to the limits. If not, notes the culprit."""
        cdef int i
        cdef double slack, low, high, speed
        cdef Jet* a
        for i in range(STROKE + self.limits.count):
            a, slack = &self.out[i], tolerance * self.limits.span[i]
            low = high = a.value.mid
            speed = math.fabs(a.rate.mid)
            if half:
                low, high = -highest(scaled(a[0], -1), half), highest(a[0], half)
                speed += half * largest(a.bend)
            self.culprit, self.too_fast = i, False
            if not (low >= self.limits.low[i] - slack and high <= self.limits.high[i] + slack):
                return False
            if timed and i >= STROKE and not speed <= self.limits.speed[i - STROKE] * (1 + tolerance):
                self.too_fast = True
                return False
        self.culprit = WATCHED + joint_at_fault(&self.limits.joints, half != 0, tolerance)
        return self.culprit < WATCHED

    cdef _locate(self, point, Jet* out):
        cdef Jet[7] where
        cdef int i
        for i in range(7):
            where[i] = splat(point[i])
        place_point(self.model.data.as_doubles, self.frames.data.as_doubles, where, out, out + CLEARANCE, out + STROKE)

    cpdef list place(self, point):
        cdef int i
        self._locate(point, self.out)
        return [
            min(max(self.out[i].value.mid, self.limits.low[i]), self.limits.high[i])
            for i in range(STROKE, STROKE + self.limits.count)
        ]

    cpdef list base_pose(self, point):
        cdef Jet[WATCHED] out
        if self.plain:
            return [point[i] for i in range(6)]
        self._locate(point, out)
        return [out[i].value.mid for i in range(6)]

    cpdef list require(self, point):
        q = self.place(point)
        self._measure_joints_at(point)
        if not self._within(0, ROUNDING, False):
            raise self.refusal()
        return q

    cdef bint _judge(self, Jet* where, double half, bint timed) except -1:
        cdef Jet* out = self.out
        set_point(self.model.data.as_doubles, self.frames.data.as_doubles, where, out, out + CLEARANCE, out + STROKE)
        self._measure_joints(where, half)
        self.half = half
        if not self._within(0, GRAZE, timed):
            raise self.refusal()
        return self._within(half, 2 * GRAZE, timed)

    def proves_line(self, start, change, double middle, double half):
        cdef Jet[7] where
        cdef double rate
        cdef int i
        for i in range(7):
            rate = change[i]
            where[i] = jet(ball(<double>start[i] + middle * rate, math.fabs(rate) * half), ball(rate, 0), ball(0, 0))
        return self._judge(where, half, False)

    cpdef bint proves_curve(self, point, velocity, acceleration, jerk, double half) except -1:
        cdef Jet[7] where
        cdef int i
        for i in range(6):
            where[i].bend = ball(acceleration[i], <double>jerk[i] * half)
            where[i].rate = ball(velocity[i], largest(where[i].bend) * half)
            where[i].value = ball(point[i], largest(where[i].rate) * half)
        where[6] = splat(point[6])
        return self._judge(where, half, True)

    def keeps_joints(self, pose, q):
        return joints_kept_astray(&self.limits.joints, 4 * GRAZE, pose, q)

    def refusal(self):
        cdef int i = self.culprit
        if i >= WATCHED:
            return joint_refusal(&self.limits.joints.each[i - WATCHED])
        if self.too_fast:
            return Refusal(Cause.ACTUATOR_SPEED, i - STROKE + 1, self.limits.speed[i - STROKE])
        if CLEARANCE <= i < STROKE:
            return Refusal(Cause.DEAD_CENTRE, i - CLEARANCE + 1, self.limits.dead_centre_deg)
        lower = 2 * self.out[i].value.mid < self.limits.low[i] + self.limits.high[i]
        limit = self.limits.low[i] if lower else self.limits.high[i]
        if i < CLEARANCE:
            return Refusal(Cause.TRAVEL, FIRST_AXIS + i, limit)
        return Refusal(Cause.STROKE, i - STROKE + 1, limit)

    def pace(self):
        cdef double at_middle = 0, bound = 0, rate
        cdef int i
        for i in range(self.limits.count):
            rate = math.fabs(self.out[STROKE + i].rate.mid)
            at_middle = max(at_middle, rate / self.limits.speed[i])
            bound = max(bound, (rate + self.half * largest(self.out[STROKE + i].bend)) / self.limits.speed[i])
        return at_middle, bound

    def actuator_rates(self):
        cdef list rates = []
        cdef int i
        for i in range(STROKE, STROKE + self.limits.count):
            rates.append(self.out[i].rate.mid)
            rates.append(self.out[i].bend.mid)
        return rates

    def raise_bounds(self, sweep):
        cdef list slopes = sweep.slopes, bends = sweep.bends, twists = sweep.twists
        cdef Jet* q = self.out + STROKE
        cdef int i
        for i in range(self.limits.count):
            slopes[i] = max(<double>slopes[i], math.fabs(q[i].rate.mid) + self.half * largest(q[i].bend))
            bends[i] = max(<double>bends[i], largest(q[i].bend))
            # The radius bounds the mean twist from the middle to either end. Twice that is taken for its peak.
            twists[i] = max(<double>twists[i], 2 * q[i].bend.radius / self.half)
