cimport cython

from poseloop_edge.trajectory.envelope cimport Envelope


cpdef list point_at(rig, pose, q)


@cython.final
cdef class ProvenLine:
    cdef readonly Envelope envelope
    cdef readonly object sweep
    cdef readonly list start, change

    cpdef list point(self, double s)


@cython.locals(moved=list, i=Py_ssize_t, origin=double, amount=double)
cpdef list along(list start, list change, double s)
