# Part of native.pyx: the Result that the kernel writes into.

cdef dict STATUSES = {int(status): status for status in Status}
cdef unsigned char OK = Status.OK


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Result:
    """The answer for one row, or arrays of answers for many. Use a pose only where `ok` is true."""

    cdef AnswerArrays out
    cdef readonly cnp.ndarray pose
    # Many rows are held in arrays, and one row in plain fields.
    cdef cnp.ndarray statuses, steps, residuals, bounds, notes
    cdef unsigned char one_status, one_steps
    cdef double one_residual, one_bound
    cdef double[4] one_notes

    @property
    def ok(self):
        """Whether the status is OK."""
        return self.one_status == OK if self.statuses is None else self.statuses == OK

    @property
    def status(self):
        """A Status, or an array of their numbers."""
        return STATUSES[self.one_status] if self.statuses is None else self.statuses

    @property
    def iterations(self):
        """The steps taken."""
        return self.one_steps if self.statuses is None else self.steps

    @property
    def residual(self):
        """The largest error in a leg's or rod's length."""
        return self.one_residual if self.statuses is None else self.residuals

    @property
    def error_bound(self):
        """How far the origin or a platform joint can be from the exact solution's. NaN unless ok."""
        return self.one_bound if self.statuses is None else self.bounds

    @property
    def disagreement(self):
        """A hybrid's smallest error in one leg that would explain the misfit of the four."""
        return self.note(layout.DISAGREEMENT)

    @property
    def stage_yaw(self):
        """The turn of a hybrid's levelling stage, in degrees, that would explain that misfit."""
        return self.note(layout.STAGE_YAW)

    def note(self, int index):
        """One of the kernel's notes, by its index in kernel.layout; 0 where none were taken."""
        cdef int column = index - layout.WORK
        if not 0 <= column < 4:
            raise IndexError(index)
        if self.statuses is None:
            return self.one_notes[column]
        return self.notes[:, column] if self.notes is not None else np.zeros(len(self.statuses))

    def __reduce__(self):
        many = (self.statuses, self.steps, self.residuals, self.bounds, self.notes)
        one = (self.one_status, self.one_steps, self.one_residual, self.one_bound, self.one_notes)
        return Result, (), (self.pose, many, one if self.statuses is None else None)

    def __setstate__(self, state):
        self.pose, (self.statuses, self.steps, self.residuals, self.bounds, self.notes), one = state
        if one:
            self.one_status, self.one_steps, self.one_residual, self.one_bound, notes = one
            self.one_notes[:] = notes

    def __bool__(self):
        return bool(self.ok)

    def __repr__(self):
        if self.statuses is None:
            return f"Result(status={self.status.name}, pose={self.pose.tolist()})"
        return f"Result({np.count_nonzero(self.ok)} of {len(self.statuses)} rows ok)"


cdef inline Result one_result(bint with_notes):
    cdef Result result = Result.__new__(Result)
    result.pose = empty_pose()
    result.out = AnswerArrays(
        doubles(result.pose), &result.one_status, &result.one_steps,
        &result.one_residual, &result.one_bound, &result.one_notes[0], with_notes,
    )
    return result


cdef Result many_results(Py_ssize_t rows, bint with_notes):
    cdef Result result = Result.__new__(Result)
    result.pose = empty(rows, 6, cnp.NPY_DOUBLE)
    result.statuses = empty(rows, 0, cnp.NPY_UINT8)
    result.steps = empty(rows, 0, cnp.NPY_UINT8)
    result.residuals = empty(rows, 0, cnp.NPY_DOUBLE)
    result.bounds = empty(rows, 0, cnp.NPY_DOUBLE)
    result.out = AnswerArrays(
        doubles(result.pose), <unsigned char*>doubles(result.statuses), <unsigned char*>doubles(result.steps),
        doubles(result.residuals), doubles(result.bounds), NULL, with_notes,
    )
    if with_notes:
        result.notes = empty(rows, 4, cnp.NPY_DOUBLE)
        result.out.notes = doubles(result.notes)
    return result
