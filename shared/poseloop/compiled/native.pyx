# cython: language_level=3, boundscheck=False, wraparound=False, binding=False, auto_pickle=False
# cython: embedsignature=True, embedsignature.format=clinic
"""The classes between Python and the compiled kernel: they shape arguments and results, and compute nothing."""

cimport cython
cimport numpy as cnp
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_CheckExact
from cpython.list cimport PyList_GET_ITEM
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer

from poseloop.compiled.rows cimport AnswerArrays, DraftRows, Entries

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
    SOLVE_DRAFTED
    GUESS
    INVERT

cdef Py_ssize_t PARALLEL = PARALLEL_ROWS
cdef unsigned char OUT_OF_STROKE = Status.OUT_OF_STROKE  # the last refusal that the values alone decide

include "arrays.pxi"
include "result.pxi"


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
    cdef DraftRows draft
    cdef const float* draft_table
    cdef Py_ssize_t width
    cdef readonly str simd

    def __init__(self, model, simd=None):
        self.simd, single, batch, draft = entry_points(simd)
        self.single = <Entries*>PyCapsule_GetPointer(single, NULL)
        self.batch = <Entries*>PyCapsule_GetPointer(batch, NULL)
        self.draft = <DraftRows>PyCapsule_GetPointer(draft, NULL)
        self.storage = aligned_zeros(len(model))
        self.storage[:] = model
        self.table = doubles(self.storage)
        self.width = int(model[layout.ACTUATORS])

    cdef void call(self, Entries* build, Task* task, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t row
        if task.job == SOLVE:
            build.solve_rows(self.table, task.inputs, start, stop, task.answers)
        elif task.job == SOLVE_DRAFTED:
            build.solve_drafted(self.table, self.draft, self.draft_table, task.inputs, start, stop, task.answers)
            # Far from the workspace, other steps can end otherwise. So a refusal never rests on a draft.
            for row in range(start, stop):
                if task.answers.status[row] > OUT_OF_STROKE:
                    self.single.solve_rows(self.table, task.inputs, row, row + 1, task.answers)
        elif task.job == GUESS:
            build.guess_rows(self.table, task.inputs, start, stop, task.outputs)
        else:
            build.inverse_rows(self.table, task.inputs, task.lifts, start, stop, task.outputs)

    cdef void work(self, Task* task, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t lanes = self.batch.lanes * (2 if task.job == SOLVE_DRAFTED else 1)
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
            lifts = one_each(self.lift_home if lift is None else lift, 1 if rows is None else len(rows), "lift")
            task.lifts = doubles(lifts)
        return self.convert(&task, rows, self.width)


cdef class Kernel(Model):
    """Forward kinematics, behind Solver."""

    cdef bint with_notes
    cdef cnp.ndarray draft_storage

    def __init__(self, model, simd=None, with_notes=False):
        Model.__init__(self, model, simd)
        self.with_notes = with_notes or self.width > 6
        # Training counts work and steps in its notes, and must count those that every build takes.
        if model[layout.DRAFT_STEPS] and not with_notes:
            with np.errstate(over="ignore"):
                self.draft_storage = self.storage.astype(np.float32)
            self.draft_table = <float*>cnp.PyArray_DATA(self.draft_storage)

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
            if self.draft_table and cnp.PyArray_DIM(rows, 0) >= 2 * self.batch.lanes:
                task.job = SOLVE_DRAFTED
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

    def __cinit__(self, Kernel kernel not None):
        self.kernel, self.storage = kernel, aligned_zeros(layout.STATE_VECTORS * layout.ROW)
        self.table, self.state, self.build = kernel.table, doubles(self.storage), kernel.single
        self.width, self.with_notes = kernel.width, kernel.with_notes

    def reset(self):
        """Forget the motion so far, so that the next sample is solved cold."""
        cnp.PyArray_FILLWBYTE(self.storage, 0)

    def step(self, q):
        """Solve the next sample, (m,)."""
        cdef double[MAX_WIDTH] row
        if read_rows(q, self.width, "actuator values", row) is not None:
            raise InputError(f"step takes one sample of shape ({self.width},); use run for many")
        cdef Result result = one_result(self.with_notes)
        self.track(row, 1, &result.out)
        return result

    def run(self, rows):
        """Solve the next samples, (n, m), exactly as `step` would one by one."""
        cdef double[MAX_WIDTH] row
        cdef cnp.ndarray samples = read_rows(rows, self.width, "actuator values", row)
        if samples is None:
            raise InputError(f"run takes samples of shape (n, {self.width}); use step for one")
        cdef Py_ssize_t count = cnp.PyArray_DIM(samples, 0)
        cdef Result result = many_results(count, self.with_notes)
        cdef double* values = doubles(samples)
        with nogil:
            self.track(values, count, &result.out)
        return result
