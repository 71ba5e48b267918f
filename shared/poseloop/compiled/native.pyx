# cython: language_level=3, boundscheck=False, wraparound=False, binding=False, auto_pickle=False
"""The classes between Python and the compiled kernel: they shape arguments and results, and compute nothing."""

cimport cython
cimport numpy as cnp
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_CheckExact
from cpython.pycapsule cimport PyCapsule_GetPointer

from poseloop.compiled.rows cimport AnswerArrays, Entries

import numpy as np

from poseloop.compiled.dispatch import PARALLEL_ROWS, entry_points, on_all_cores
from poseloop.errors import InputError
from poseloop.kernel import layout
from poseloop.status import Status

cnp.import_array()

cdef enum:
    MAX_WIDTH = 8
    # Up to here, a call is over sooner than the GIL can be given up and taken back.
    QUICK_ROWS = 64

cdef enum Job:
    SOLVE
    GUESS
    INVERT

cdef dict STATUSES = {int(status): status for status in Status}
cdef unsigned char OK = Status.OK
cdef Py_ssize_t PARALLEL = PARALLEL_ROWS


cdef inline double* doubles(cnp.ndarray array) noexcept:
    return <double*>cnp.PyArray_DATA(array)


cdef inline cnp.ndarray empty(Py_ssize_t rows, Py_ssize_t width, int kind):
    """(rows, width), or (rows,) for a width of 0."""
    cdef cnp.npy_intp[2] shape = [rows, width]
    return cnp.PyArray_SimpleNew(2 if width else 1, shape, kind)


cdef cnp.ndarray aligned_zeros(Py_ssize_t size):
    """Doubles that start on a cache line, as the widest registers need."""
    cdef cnp.ndarray room = np.zeros(size + 8)
    cdef Py_ssize_t skip = (64 - <size_t>doubles(room) % 64) % 64 // 8
    return room[skip : skip + size]


cdef inline cnp.ndarray as_doubles(given, str name):
    if cnp.PyArray_CheckExact(given) and cnp.PyArray_TYPE(given) == cnp.NPY_DOUBLE and cnp.PyArray_ISCARRAY_RO(given):
        return <cnp.ndarray>given
    try:
        array = np.asanyarray(given)
        if array.dtype.kind in "cmM":
            raise TypeError(f"they are of type {array.dtype}")
        array = array.astype(np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be real numbers, in rows of equal length: {error}") from None
    # A masked value is a missing one.
    return np.asarray(array.filled(np.nan) if hasattr(array, "filled") else array)


cdef inline cnp.ndarray read_rows(given, Py_ssize_t width, str name, double* row):
    """Rows (n, width) come back as an array. A single row is copied to `row`, and None comes back."""
    cdef Py_ssize_t k
    if type(given) is list and len(<list>given) == width:
        for k in range(width):
            if not PyFloat_CheckExact((<list>given)[k]):
                break
            row[k] = PyFloat_AS_DOUBLE((<list>given)[k])
        else:
            return None
    cdef cnp.ndarray array = as_doubles(given, name)
    cdef int dimensions = cnp.PyArray_NDIM(array)
    if not 1 <= dimensions <= 2 or cnp.PyArray_DIM(array, dimensions - 1) != width:
        raise InputError(f"{name} must have shape ({width},) or (n, {width}), not {(<object>array).shape}")
    if dimensions == 2:
        return array
    for k in range(width):
        row[k] = doubles(array)[k]
    return None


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
        return self.one_status == OK if self.statuses is None else self.statuses == OK

    @property
    def status(self):
        return STATUSES[self.one_status] if self.statuses is None else self.statuses

    @property
    def iterations(self):
        return self.one_steps if self.statuses is None else self.steps

    @property
    def residual(self):
        return self.one_residual if self.statuses is None else self.residuals

    @property
    def error_bound(self):
        return self.one_bound if self.statuses is None else self.bounds

    @property
    def disagreement(self):
        return self.note(layout.DISAGREEMENT)

    @property
    def stage_yaw(self):
        return self.note(layout.STAGE_YAW)

    def note(self, int index):
        """One of the kernel's notes, by its index in kernel.layout; 0 where none were taken."""
        cdef int column = index - layout.WORK
        if not 0 <= column < 4:
            raise IndexError(index)
        if self.statuses is None:
            return self.one_notes[column]
        return self.notes[:, column] if self.out.with_notes else np.zeros(len(self.statuses))

    def __bool__(self):
        return bool(self.ok)

    def __repr__(self):
        if self.statuses is None:
            return f"Result(status={self.status.name}, pose={self.pose.tolist()})"
        return f"Result({np.count_nonzero(self.ok)} of {len(self.statuses)} rows ok)"


cdef inline Result one_result(bint with_notes):
    cdef Result result = Result.__new__(Result)
    result.pose = empty(6, 0, cnp.NPY_DOUBLE)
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


cdef struct Task:
    Job job
    const double* inputs
    const double* lifts
    double* outputs
    AnswerArrays* answers


cdef class Model:
    """A model table, with the builds of the kernel that suit this CPU."""

    cdef cnp.ndarray storage
    cdef const double* table
    cdef Entries* single
    cdef Entries* batch
    cdef Py_ssize_t width
    cdef readonly str simd

    def __init__(self, model, simd=None):
        self.simd, single, batch = entry_points(simd)
        self.single = <Entries*>PyCapsule_GetPointer(single, NULL)
        self.batch = <Entries*>PyCapsule_GetPointer(batch, NULL)
        self.storage = aligned_zeros(len(model))
        self.storage[:] = model
        self.table = doubles(self.storage)
        self.width = int(model[layout.ACTUATORS])

    cdef void call(self, Entries* build, Task* task, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        if task.job == SOLVE:
            build.solve_rows(self.table, task.inputs, start, stop, task.answers)
        elif task.job == GUESS:
            build.guess_rows(self.table, task.inputs, start, stop, task.outputs)
        else:
            build.inverse_rows(self.table, task.inputs, task.lifts, start, stop, task.outputs)

    cdef void work(self, Task* task, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t lanes = self.batch.lanes
        cdef Py_ssize_t left_over = (stop - start) % lanes
        if stop - start < lanes:
            self.call(self.single, task, start, stop)
            return
        self.call(self.batch, task, start, stop - left_over)
        if left_over:
            # Fill the last lanes with rows that are done already, and come out the same again.
            self.call(self.batch, task, stop - lanes, stop)

    cdef int run(self, Task* task, Py_ssize_t rows) except -1:
        if rows <= QUICK_ROWS:
            self.work(task, 0, rows)
        elif rows < PARALLEL:
            with nogil:
                self.work(task, 0, rows)
        else:
            self.share_out(task, rows)
        return 0

    cdef int share_out(self, Task* task, Py_ssize_t rows) except -1:
        def share(Py_ssize_t start, Py_ssize_t stop):
            with nogil:
                self.work(task, start, stop)

        on_all_cores(share, rows)
        return 0

    cdef cnp.ndarray convert(self, Task* task, cnp.ndarray rows, Py_ssize_t width):
        """Run a task that turns each row into `width` numbers. With no rows, its one input is set already."""
        cdef Py_ssize_t count = 1 if rows is None else cnp.PyArray_DIM(rows, 0)
        cdef cnp.ndarray outputs
        if rows is None:
            outputs = empty(width, 0, cnp.NPY_DOUBLE)
        else:
            outputs = empty(count, width, cnp.NPY_DOUBLE)
            task.inputs = doubles(rows)
        task.outputs = doubles(outputs)
        self.run(task, count)
        return outputs


@cython.final
cdef class Inverse(Model):
    """Inverse kinematics, behind Rig.inverse."""

    cdef double lift_home

    def __init__(self, model, lift_home, simd=None):
        Model.__init__(self, model, simd)
        self.lift_home = lift_home

    def solve(self, pose, lift):
        cdef double[6] row
        cdef double one_lift = self.lift_home
        cdef cnp.ndarray lifts, rows = read_rows(pose, 6, "a pose", row)
        cdef Task task = Task(INVERT, &row[0], &one_lift, NULL, NULL)
        if self.width == 6:
            if lift is not None:
                raise InputError("this rig has no lift")
        elif rows is None and isinstance(lift, float):
            one_lift = lift
        elif rows is not None or lift is not None:
            shape = () if rows is None else (len(rows),)
            lifts = as_doubles(self.lift_home if lift is None else lift, "lift")
            if (<object>lifts).shape != shape:
                if cnp.PyArray_NDIM(lifts):
                    raise InputError(f"lift must be one value or one per pose, not {(<object>lifts).shape}")
                lifts = np.full(shape, lifts)
            task.lifts = doubles(lifts)
        return self.convert(&task, rows, self.width)


cdef class Kernel(Model):
    """Forward kinematics, behind Solver."""

    cdef bint with_notes

    def __init__(self, model, simd=None, with_notes=False):
        Model.__init__(self, model, simd)
        self.with_notes = with_notes or self.width > 6

    def solve(self, q):
        """Solve one row of actuator values (m,), or independent rows (n, m)."""
        cdef double[MAX_WIDTH] row
        cdef cnp.ndarray rows = read_rows(q, self.width, "actuator values", row)
        cdef Result result
        cdef Task task
        if rows is None:
            result = one_result(self.with_notes)
            self.single.solve_rows(self.table, row, 0, 1, &result.out)
        else:
            result = many_results(cnp.PyArray_DIM(rows, 0), self.with_notes)
            task = Task(SOLVE, doubles(rows), NULL, NULL, &result.out)
            self.run(&task, cnp.PyArray_DIM(rows, 0))
        return result

    def guess(self, q):
        """The networks' first guess at the pose, (6,) or (n, 6). It is neither refined nor checked."""
        cdef double[MAX_WIDTH] row
        cdef Task task = Task(GUESS, &row[0], NULL, NULL, NULL)
        return self.convert(&task, read_rows(q, self.width, "actuator values", row), 6)

    def tracker(self):
        """A new tracker, for one motion."""
        return Tracker(self)


@cython.final
cdef class Tracker:
    """Solves the samples of one motion, each from a prediction. Gaps, jumps and bad samples need no care."""

    cdef Kernel kernel
    cdef cnp.ndarray state

    def __cinit__(self, Kernel kernel not None):
        self.kernel = kernel
        self.state = aligned_zeros(layout.STATE_VECTORS * layout.ROW)

    def reset(self):
        """Forget the motion so far, so that the next sample is solved cold."""
        cnp.PyArray_FILLWBYTE(self.state, 0)

    def step(self, q):
        """Solve the next sample, (m,)."""
        cdef double[MAX_WIDTH] row
        if read_rows(q, self.kernel.width, "actuator values", row) is not None:
            raise InputError(f"step takes one sample of shape ({self.kernel.width},); use run for many")
        cdef Result result = one_result(self.kernel.with_notes)
        self.kernel.single.track_rows(self.kernel.table, doubles(self.state), row, 0, 1, &result.out)
        return result

    def run(self, rows):
        """Solve the next samples, (n, m), exactly as `step` would one by one."""
        cdef double[MAX_WIDTH] row
        cdef cnp.ndarray samples = read_rows(rows, self.kernel.width, "actuator values", row)
        if samples is None:
            raise InputError(f"run takes samples of shape (n, {self.kernel.width}); use step for one")
        cdef Py_ssize_t count = cnp.PyArray_DIM(samples, 0)
        cdef Result result = many_results(count, self.kernel.with_notes)
        cdef double* values = doubles(samples)
        cdef double* state = doubles(self.state)
        with nogil:
            self.kernel.single.track_rows(self.kernel.table, state, values, 0, count, &result.out)
        return result
