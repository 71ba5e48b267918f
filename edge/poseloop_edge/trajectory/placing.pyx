# distutils: define_macros=NO_RADII=1 NO_RATES=1
# cython: cdivision=True, boundscheck=False, wraparound=False
"""The kernel on values alone, for the set-points of every period: a point's, and their pose."""

from poseloop.compiled.rows cimport AnswerArrays
from poseloop_edge.trajectory.jets cimport *

from poseloop.kernel import codes

include "setpoint.pxi"  # written by setup.py

cdef int OK = codes.OK


cdef void place_point(table model, table frames, Jet* point, Jet* pose, Jet* clearance, Jet* q) noexcept:
    set_point(model, frames, point, pose, clearance, q)


cpdef list tracked_pose(Tracker tracker, list q):
    cdef double[8] row = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef double[6] pose
    cdef double[4] notes
    cdef double residual, error_bound
    cdef unsigned char status, iterations
    cdef AnswerArrays answer = AnswerArrays(&pose[0], &status, &iterations, &residual, &error_bound, &notes[0], False)
    for i in range(min(len(q), tracker.width)):
        row[i] = q[i]
    tracker.track(row, 1, &answer)
    return [pose[i] for i in range(6 if status == OK else 0)]
