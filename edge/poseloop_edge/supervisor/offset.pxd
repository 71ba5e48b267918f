cimport cython
from libc.math cimport isfinite

from poseloop.compiled.native cimport Tracker
from poseloop_edge.motion.masks cimport beyond
from poseloop_edge.supervisor.health cimport Health
from poseloop_edge.supervisor.outputs cimport Outputs
from poseloop_edge.supervisor.procedures cimport Procedures
from poseloop_edge.trajectory.envelope cimport Envelope
from poseloop_edge.trajectory.placing cimport tracked_pose
from poseloop_edge.trajectory.points cimport along, point_at


@cython.final
cdef class Offset:
    cdef readonly object change
    cdef readonly bint in_use, hopping
    cdef Health _health
    cdef Outputs _outputs
    cdef Procedures _procedures
    cdef Envelope _whole, _endless
    cdef Tracker _tracker
    cdef object _planner, _rig, _room, _ramp, _hop, _hop_timing
    cdef list _hop_from, _hop_to, _targets, _point, _plain, _shift
    cdef double _period, _settle_by
    cdef bint _streams, _was_inside

    cpdef bint moving(self) noexcept

    @cython.locals(outputs=Outputs)
    cpdef step(self, bint ready)

    @cython.locals(shift=list, offset=list)
    cpdef tuple removed(self)

    @cython.locals(windows=list, shift=list, last=list, periods=double, i=int)
    cdef list _trailing(self, list before)

    @cython.locals(pose=list, value=double)
    cdef bint _locate(self, list targets) except -1

    @cython.locals(outputs=Outputs, targets=list, placed=list)
    cdef _add(self, list offset)
