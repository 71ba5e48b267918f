cimport cython

cdef int _OK, _NO_DATA


@cython.final
cdef class Inputs:
    cdef public double now, due, sampled
    cdef public list q, pose
    cdef public int status, fresh, enabled, armed, faulted, homed, suspect, stuck, doubts
    cdef public tuple without_offset
    cdef public int taking_up, unsided, left_halted, unready
    cdef public bint offset_alive, alive, stop, hold


@cython.final
cdef class Health:
    cdef readonly Inputs inputs
    cdef readonly list q, pose
    cdef readonly int all, lost, referenced, status
    cdef readonly bint complete
    cdef list _missed
    cdef long long _patience, _gaps, _bad_poses

    cpdef update(self, Inputs inputs)
    cpdef excuse_pose(self)
    cpdef pose_trouble(self)
    cpdef tuple recovery_reason(self, strokes)
