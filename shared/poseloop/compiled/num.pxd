# num.h, as Cython sees it.

cdef extern from "num.h" nogil:
    # Declared wider than double, so that Cython infers `real` for anything that mixes the two.
    ctypedef long double real

    real splat(double value)
    Py_ssize_t whole(double value)
    real load(const void* model, Py_ssize_t offset, Py_ssize_t part)
    real gather(const double* values, Py_ssize_t index, Py_ssize_t stride)
    real widen(const float* values, Py_ssize_t half, Py_ssize_t entry)
    void scatter(double* values, Py_ssize_t index, Py_ssize_t stride, real value)
    void scatter_count(unsigned char* values, Py_ssize_t index, real value)
    real at(real* array, Py_ssize_t start, Py_ssize_t entry)
    void put(real* array, Py_ssize_t start, Py_ssize_t entry, real value)
    real sum_six(real* vector)
    real max_six(real* vector)
    real if_less(real a, real b, real then, real otherwise)
    bint any_less(real a, real b)
    bint six_less(real* vector, real limit)
    real while_less(real a, real b, real new, real old)
    real divide(real a, real b)
    real sqrt "square_root"(real value)
    real nearest(real value)
    real absolute(real value)
    real larger(real a, real b)
    real smaller(real a, real b)

ctypedef real* reals
