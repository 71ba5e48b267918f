# cython: cdivision=True, boundscheck=False, wraparound=False, auto_pickle=False
"""Checks a table's path against the workspace and every rate limit, knot by knot. See table_check.pyi.

Positions are proven over the whole path, and speeds bounded. Accelerations and jerks are taken at the
spline's knots, where they peak.
"""

from libc.math cimport INFINITY, NAN, cbrt, fabs, fmax, fmin, sqrt
from libc.string cimport memset

from poseloop_edge.motion.codes import FIRST_AXIS, Cause
from poseloop_edge.motion.messages import Refusal
from poseloop_edge.trajectory.table_buffer import TableFindings

# Of each limit. The rest is for stopping along the path, and for leading the drives.
cdef double SHARE = 0.9

# Smoothing may move the path by this much of the table's widest swing, in length or in angle.
cdef double SMOOTHING = 0.05

# Of the travel's span. Smoothing rings a little, so a row on the limit has a path that passes it by as much.
cdef double RIPPLE = 1e-5

cdef double SHRINK = 0.99
cdef double LEAST_SCALE = 0.005

cdef enum:
    MOST_STRETCHES = 96
    STRETCH_US = 4

_TOO_FAST = Cause.TABLE_SPEED, Cause.TABLE_ACCELERATION, Cause.TABLE_JERK


cdef class TableCheck:
    def __init__(self, Curve curve, envelope, double extra, limits, double speed, finest):
        self.curve, self._extra, self.speed, self._finest = curve, extra, speed, finest
        self._channels = 6 + len(limits.actuators.speed)
        self._workspace, bounds = envelope, envelope.bounds
        bounds += RIPPLE * (bounds - bounds[:, ::-1])
        self._envelope = envelope.within(bounds).limited_to([INFINITY] * (self._channels - 6))
        for rate, name in enumerate(("speed", "acceleration", "jerk")):
            for channel, limit in enumerate(getattr(limits.axes, name) + getattr(limits.actuators, name)):
                self._limits[rate][channel] = limit
        self._low, self._high = [INFINITY] * 6, [-INFINITY] * 6

    def begin(self, bint thorough, bint releasing):
        self.curve.rewind()
        self._thorough, self._releasing, self.finished, self.starved = thorough, releasing, False, False
        self.knot, self.proven, self._fit, self._slowing, self._last_time = 0, 0, 1, 0, NAN

    cpdef work(self, int budget_us, double until):
        cdef double proven = self.proven
        self._cost, self.starved = 0, False
        while self._cost < budget_us and self.proven <= until and not (self.finished or self.starved):
            try:
                self._step()
            except Refusal as reason:
                self._note(reason)
        try:
            self.curve.require_intact()
        except Refusal as reason:
            self.proven, self.finished, self.refusal, self._fit = proven, True, reason, NAN
        else:
            if self._releasing:
                self.curve.release()

    def _note(self, reason):
        """A thorough check goes on with a smaller path, until that fits."""
        if self.refusal is None or reason.cause == Cause.BAD_ROW:
            self.refusal, self.refused_row = reason, self.curve.count
            if reason.cause == Cause.TRAVEL:
                low, high = self._workspace.bounds[reason.subject - FIRST_AXIS].tolist()
                reason.limit = low if 2 * reason.limit < low + high else high
            if self.knot + 2 < self.curve.knots:
                self.refused_row = self.curve.row_near(self.knot * self.curve.step)
        self._fit, self._last_time = self._fit * SHRINK, NAN
        self._cost += 3 * STRETCH_US
        if not self._thorough or reason.cause == Cause.BAD_ROW or self._fit < LEAST_SCALE:
            self.finished, self._fit = True, NAN

    cdef _step(self):
        cdef Row row
        cdef Curve curve = self.curve
        if self.knot + 2 < curve.knots:
            self._check_knot()
        elif not curve.extend():
            if curve.peek(&row):
                self._admit(&row)
            else:
                self.starved = not curve.complete

    cdef _admit(self, Row* row):
        cdef int axis
        self._cost += STRETCH_US
        self._workspace.require(self._point(row.pose))
        self.curve.admit(row)
        for axis in range(6):
            self._low[axis] = fmin(self._low[axis], row.pose[axis])
            self._high[axis] = fmax(self._high[axis], row.pose[axis])

    cdef _check_knot(self):
        """The stretch within half a step of the knot."""
        cdef Curve curve = self.curve
        cdef Kinetics state, part
        cdef double[MOST_STRETCHES + 2] middles, halves
        cdef double end = fmin((self.knot + 0.5) * curve.step, curve.duration)
        cdef double middle = (self.proven + end) / 2, half = (end - self.proven) / 2
        cdef int axis, pending = 0, tried = 0
        cdef list jerks = [self._fit * curve.steepest(self.knot, axis) for axis in range(6)]
        cdef bint enough = self._proves(middle, half, jerks, &state)
        cdef list rates = self._envelope.actuator_rates()
        middles[0], halves[0] = middle, half
        while not enough or pending:
            if enough:
                pending -= 1
            else:
                halves[pending] = halves[pending + 1] = halves[pending] / 2
                middles[pending + 1] = middles[pending] - halves[pending]
                middles[pending] += halves[pending]
                pending += 1
            tried += 1
            if tried > MOST_STRETCHES:
                raise Refusal(Cause.PATH_UNPROVEN) if enough else self._envelope.refusal()
            enough = self._proves(middles[pending], halves[pending], jerks, &part)
        self._weigh(middle, half, &state, jerks, rates)
        if self._slowing > 1 and not self._thorough:
            raise self._too_fast()
        self._note_smoothing()
        self.knot, self.proven = self.knot + 1, end
        self.finished = curve.complete and end == curve.duration

    cdef bint _proves(self, double middle, double half, list jerks, Kinetics* state) except -1:
        cdef int axis
        self._cost += 2 * STRETCH_US
        self.curve.at(middle, state)
        for axis in range(6):
            state.velocity[axis] *= self._fit
            state.acceleration[axis] *= self._fit
        return self._envelope.proves_curve(self._point(state.pose), state.velocity, state.acceleration, jerks, half)

    cdef list _point(self, double* pose):
        cdef int axis
        cdef double* centre = self.curve.centre
        cdef list point = [pose[axis] + (self._fit - 1) * (pose[axis] - centre[axis]) for axis in range(6)]
        point.append(self._extra)
        return point

    cdef _weigh(self, double time, double half, Kinetics* state, list jerks, list rates):
        """Note the stretch's loads, and by how much the worst so far must be slowed."""
        cdef Loads* loads = &self._loads[self.knot & KNOTS - 1]
        cdef double[3] asked
        cdef double velocity, bend, slowing, most
        cdef int channel, rate, limit
        memset(loads, 0, sizeof(Loads))
        for channel in range(self._channels):
            if channel < 6:
                velocity, bend, asked[2] = state.velocity[channel], state.acceleration[channel], jerks[channel]
            else:
                velocity, bend = rates[2 * channel - 12], rates[2 * channel - 11]
                asked[2] = fmax(fabs(bend - self._last_bends[channel]) / (time - self._last_time), 0)  # not NaN
            self._last_bends[channel] = bend
            asked[0] = (fabs(velocity) + half * (fabs(bend) + half * asked[2] / 2)) * self.speed
            asked[1] = fabs(bend) * self.speed * self.speed
            asked[2] *= self.speed * self.speed * self.speed
            most = SHARE
            for rate in range(3):
                for limit in range(3):
                    loads.of[rate][limit] = max(loads.of[rate][limit], asked[rate] / self._limits[limit][channel])
                most *= self._slowing
                if asked[rate] > most * self._limits[rate][channel]:
                    slowing = asked[rate] / (SHARE * self._limits[rate][channel])
                    self._slowing = slowing if rate == 0 else sqrt(slowing) if rate == 1 else cbrt(slowing)
                    self._worst_rate, self._worst_channel = rate, channel
                    self._worst_row = self.curve.row_near(time)
                    most = SHARE * self._slowing ** (rate + 1)
        self._last_time = time
        if self._slowing <= 1:
            raise_to(&self.peaks, loads)

    cdef void _note_smoothing(self) noexcept:
        cdef Kinetics state
        cdef double moved, time = self.knot * self.curve.step
        cdef int axis
        if time > self.curve.duration:
            return
        self.curve.at(time + 1e-9 * self.curve.step, &state)
        for axis in range(6):
            moved = fabs(state.pose[axis] - self.curve.unsmoothed(self.knot, axis))
            if moved > self._smoothed[axis // 3]:
                self._smoothed[axis // 3], self._roughest_axis[axis // 3] = moved, axis
                self._roughest_rows[axis // 3] = self.curve.row_near(time)

    cdef void find_peaks(self, double begins, double ends) noexcept:
        """Make `peaks` those of the proven path between these times."""
        cdef int64_t knot, last = <int64_t>fmin(ends / self.curve.step + 2, self.knot)
        memset(&self.peaks, 0, sizeof(Loads))
        for knot in range(max(<int64_t>(begins / self.curve.step) - 1, 0), last):
            raise_to(&self.peaks, &self._loads[knot & KNOTS - 1])

    def _too_fast(self):
        cdef int channel = self._worst_channel
        subject = FIRST_AXIS + channel if channel < 6 else channel - 5
        return Refusal(_TOO_FAST[self._worst_rate], subject, self._limits[self._worst_rate][channel])

    def verdict(self):
        refusal, row = self.refusal, self.refused_row
        cdef double speed = self.speed / fmax(self._slowing, 1)
        if not (self._thorough and self._fit > 0):
            speed = NAN
        for kind in range(2 * self._thorough):
            swing = max([self._high[axis] - self._low[axis] for axis in range(3 * kind, 3 * kind + 3)])
            allowed = fmax(SMOOTHING * swing, self._finest[kind])
            if self._smoothed[kind] > allowed:
                speed = NAN
                if refusal is None:
                    refusal = Refusal(Cause.TABLE_TOO_FINE, FIRST_AXIS + self._roughest_axis[kind], allowed)
                    row = self._roughest_rows[kind]
        if refusal is None and self._slowing > 1:
            refusal, row = self._too_fast(), self._worst_row
        fit = self._fit if self._thorough else NAN
        return refusal, TableFindings(row if refusal else 0, fit, speed, self._smoothed[0], self._smoothed[1])


cdef inline void raise_to(Loads* peaks, Loads* loads) noexcept:
    cdef int rate, limit
    for rate in range(3):
        for limit in range(3):
            peaks.of[rate][limit] = max(peaks.of[rate][limit], loads.of[rate][limit])
