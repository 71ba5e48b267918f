# Part of native.pyx: from whatever the caller gives to contiguous doubles, and new arrays.

cdef inline double* doubles(cnp.ndarray array) noexcept:
    return <double*>cnp.PyArray_DATA(array)


cdef inline cnp.ndarray empty(Py_ssize_t rows, Py_ssize_t width, int kind):
    """(rows, width), or (rows,) for a width of 0."""
    cdef cnp.npy_intp[2] shape = [rows, width]
    return cnp.PyArray_SimpleNew(2 if width else 1, shape, kind)


cdef extern from *:
    """
    /* Whether only our list refers to an array, even weakly, and its user left it six writable doubles. */
    static inline int is_spare(PyObject *object, PyObject *doubles) {
        PyArrayObject_fields *pose = (PyArrayObject_fields *)object;
        int flags = NPY_ARRAY_CARRAY | NPY_ARRAY_OWNDATA;
        return Py_REFCNT(object) == 1 && !pose->weakreflist && (PyObject *)pose->descr == doubles &&
               pose->nd == 1 && pose->dimensions[0] == 6 && (pose->flags & flags) == flags;
    }
    """
    bint is_spare(PyObject* pose, object doubles)


cdef object DOUBLES = np.dtype(np.float64)
cdef list recent_poses = [np.empty(6) for _ in range(4)]
cdef Py_ssize_t turn = 0


cdef inline cnp.ndarray empty_pose():
    """A recent one that its user has dropped, if there is one: a new array costs as much as a tracked solve."""
    global turn
    turn = (turn + 1) & 3
    if not is_spare(PyList_GET_ITEM(recent_poses, turn), DOUBLES):
        pose = empty(6, 0, cnp.NPY_DOUBLE)
        recent_poses[turn] = pose
        return pose
    return <cnp.ndarray>PyList_GET_ITEM(recent_poses, turn)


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


def real_array(given, str name):
    """An argument as an array of doubles. `name` is for the refusal."""
    return as_doubles(given, name)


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


cdef cnp.ndarray one_each(given, Py_ssize_t count, str name):
    """A value for each of `count` rows, from as many or from one for all."""
    cdef cnp.ndarray values
    cdef Py_ssize_t row
    cdef double value
    if isinstance(given, float):
        value = given
    else:
        values = as_doubles(given, name)
        if cnp.PyArray_NDIM(values):
            if (<object>values).shape != (count,):
                raise InputError(f"{name} must be one value or one per pose, not {(<object>values).shape}")
            return values
        value = doubles(values)[0]
    values = empty(count, 0, cnp.NPY_DOUBLE)
    for row in range(count):
        doubles(values)[row] = value
    return values
