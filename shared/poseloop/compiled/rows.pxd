# The entry points of rows.py, as each compiled variant hands them to native.pyx.

ctypedef const double* table
ctypedef const float* singles
ctypedef double* numbers

ctypedef struct AnswerArrays:
    double* pose
    unsigned char* status
    unsigned char* iterations
    double* residual
    double* error_bound
    double* notes
    bint with_notes

ctypedef AnswerArrays* Answers

# All that a draft build has.
ctypedef void (*DraftRows)(singles, table, Py_ssize_t, Py_ssize_t, void*) noexcept nogil

ctypedef struct Entries:
    Py_ssize_t lanes
    void (*solve_rows)(table, table, Py_ssize_t, Py_ssize_t, Answers) noexcept nogil
    void (*guess_rows)(table, table, Py_ssize_t, Py_ssize_t, numbers) noexcept nogil
    void (*inverse_rows)(table, table, table, Py_ssize_t, Py_ssize_t, numbers) noexcept nogil
    # Single builds only. The second argument is the tracker's state.
    void (*track_rows)(table, void*, table, Py_ssize_t, Py_ssize_t, Answers) noexcept nogil
    # Batch builds only: solve_rows by way of a draft build and its model, for a multiple of twice `lanes` rows.
    void (*solve_drafted)(table, DraftRows, singles, table, Py_ssize_t, Py_ssize_t, Answers) noexcept nogil
