# distutils: define_macros=NO_RADII=1
# cython: cdivision=True, boundscheck=False, wraparound=False
"""Shares the actuators' acceleration, or their jerk, among axes that move at once. See allowance.pyi."""

from libc cimport math
from libc.math cimport fabs

from poseloop_edge.trajectory.jets cimport *

include "setpoint.pxi"  # written by setup.py

# Of an actuator's limit. The rest is for the path's curvature, and for slopes that grow on the way.
cdef double SHARED = 0.85
cdef double ALLOWED = 0.98
cdef double LEAST_SHARED = 0.1

# Ruckig takes no limit of 0, so an axis that wants nothing is treated as wanting this much of the most.
cdef double LEAST_WANT = 1e-3
cdef int HALVINGS = 14

cdef double NUDGE = 1e-6


cdef class Survey:
    def __init__(self, Envelope envelope, double extra):
        self.envelope, self.count, self.where[6] = envelope, envelope.limits.count, splat(extra)

    cdef void _evaluate(self) noexcept:
        cdef Jet[6] pose, clearance
        cdef table model = self.envelope.model.data.as_doubles, frames = self.envelope.frames.data.as_doubles
        set_point(model, frames, self.where, pose, clearance, self.q)

    cpdef take(self, list states):
        cdef double[8] bends
        cdef list position, velocity, acceleration
        cdef Jet* where = self.where
        cdef Jet* q = self.q
        cdef int i, k, axis
        for k in range(self.count):
            self.curving[0][k], self.curving[1][k], self.slopes[k] = 0, 0, [0, 0, 0, 0, 0, 0]
        for position, velocity, acceleration in states[:: max(len(states) - 1, 1)]:
            # Each evaluation gives two columns: a rate this small adds nothing to the bend.
            for axis in range(3):
                for i in range(6):
                    where[i] = jet(ball(position[i], 0), ball(NUDGE * (i == axis), 0), ball(i == axis + 3, 0))
                self._evaluate()
                for k in range(self.count):
                    self.slopes[k][axis] = max(fabs(q[k].rate.mid) / NUDGE, self.slopes[k][axis])
                    self.slopes[k][axis + 3] = max(fabs(q[k].bend.mid), self.slopes[k][axis + 3])
        for position, velocity, acceleration in states[: len(states) - 1]:
            for i in range(6):
                where[i] = jet(ball(position[i], 0), ball(velocity[i], 0), ball(0, 0))
            self._evaluate()
            for k in range(self.count):
                self.curving[0][k] = max(fabs(q[k].bend.mid), self.curving[0][k])
                bends[k] = q[k].bend.mid
            # A moment later, with half as much again of the acceleration, the bend has grown by the jerk.
            for i in range(6):
                where[i].value.mid += NUDGE * <double>velocity[i]
                where[i].rate.mid += NUDGE * 1.5 * <double>acceleration[i]
            self._evaluate()
            for k in range(self.count):
                self.curving[1][k] = max(fabs(q[k].bend.mid - bends[k]) / NUDGE, self.curving[1][k])

    def column(self, int axis):
        return [self.slopes[k][axis] for k in range(self.count)]


cdef class Allowance:
    def __init__(self, Survey survey, list limits, list caps, bint of_jerk):
        self.survey, self.curving, self.caps = survey, survey.curving[of_jerk], caps
        for k in range(survey.count):
            self.limits[k] = limits[k]

    cdef double _load(self, int k, double* rates, double* present) noexcept:
        cdef double total = 0
        for axis in range(6):
            total += self.survey.slopes[k][axis] * max(rates[axis], fabs(present[axis]))
        return total / self.limits[k]

    cpdef int overloaded(self, list rates, list present) except -1:
        cdef double[6] given = rates, now = present
        for k in range(self.survey.count):
            if not self._load(k, given, now) + self.curving[k] / self.limits[k] <= ALLOWED:
                return k + 1
        return 0

    cdef bint _fits(self, double* rates, double* present, double* rooms) noexcept:
        for k in range(self.survey.count):
            if self._load(k, rates, present) > rooms[k]:
                return False
        return True

    cpdef list share(self, list wants, list present, bint in_proportion):
        cdef double[6] want = wants, now = present, rest = [0, 0, 0, 0, 0, 0], rates
        cdef double[8] rooms
        cdef double most = 0, least, low, high, scale
        for k in range(self.survey.count):
            rooms[k] = math.fmax(SHARED - self.curving[k] / self.limits[k], LEAST_SHARED)
            # An axis that is losing its share keeps its acceleration for a moment, which others must wait for.
            rooms[k] = math.fmax(rooms[k], self._load(k, rest, now) + LEAST_SHARED / 4)
        for axis in range(6):
            most = max(most, want[axis] / self.caps[axis])
        least = (most or 1.0) * LEAST_WANT ** (2 if in_proportion else 1)
        for axis in range(6):
            want[axis] = max(want[axis], least * self.caps[axis])
        most = max(most, least)
        low, high = LEAST_WANT / most, 1 / (most if in_proportion else least)
        for halving in range(HALVINGS + 2):
            scale = high if halving == 0 else low if halving > HALVINGS else math.sqrt(low * high)
            for axis in range(6):
                rates[axis] = min(scale * want[axis], self.caps[axis])
            if self._fits(rates, now, rooms):
                low = scale
            else:
                high = scale
        return rates
