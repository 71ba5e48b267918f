from poseloop.compiled.native cimport Tracker
from poseloop_edge.trajectory.jets cimport Jet, table


cdef void place_point(table model, table frames, Jet* point, Jet* pose, Jet* clearance, Jet* q) noexcept
cpdef list tracked_pose(Tracker tracker, list q)
