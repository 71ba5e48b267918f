cimport cython
from cpython.array cimport array

from poseloop_edge.trajectory.jets cimport Jet

cdef enum:
    # What is watched, in the order in which a refusal names it: the pose in the base frame, each leg's
    # squared sine of its angle from dead centre, and each actuator's value.
    CLEARANCE = 6
    STROKE = 12
    WATCHED = 20
    MOST_JOINT_LIMITS = 27  # two cones for each of six legs, and 15 pairs of legs

cdef enum JointKind:
    BASE_CONE, PLATFORM_CONE, LEG_PAIR

cdef struct JointLimit:
    JointKind kind
    int leg, other_leg
    double[3] axis
    double stated  # as the rig file has it
    double low, span
    double at_middle, lowest  # of the last stretch

cdef struct JointLimits:
    int count, legs
    double lever  # the furthest that a joint is from the point that the platform turns about
    double[6] anchor_gains  # how far each anchor moves per unit of its q
    double shortest
    JointLimit[MOST_JOINT_LIMITS] each

cdef struct Limits:
    int count
    double dead_centre_deg
    double[WATCHED] low, high, span
    double[8] speed
    JointLimits joints


@cython.final
cdef class Envelope:
    cdef array model, frames  # the kernel's tables
    cdef Limits limits
    cdef Jet[WATCHED] out
    cdef double half
    cdef int culprit  # of what is watched, and after that of the joints' limits
    cdef bint too_fast
    cdef bint plain  # a work pose is the base pose

    cpdef list place(self, point)
    cpdef list base_pose(self, point)
    cpdef list require(self, point)
    cpdef bint proves_curve(self, point, velocity, acceleration, jerk, double half) except -1
    cdef Envelope _copy(self)
    cdef _locate(self, point, Jet* out)
    cdef _measure_joints_at(self, point)
    cdef void _measure_joints(self, Jet* where, double half) noexcept nogil
    cdef bint _within(self, double half, double tolerance, bint timed) noexcept nogil
    cdef bint _judge(self, Jet* where, double half, bint timed) except -1
