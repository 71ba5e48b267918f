cdef extern from "<poll.h>" nogil:
    enum: POLLIN, POLLERR, POLLHUP
    struct pollfd:
        int fd
        short events, revents


cdef class System:
    cdef int[2] _timers

    cdef long long clock_ns(self) noexcept
    cdef int sleep_until(self, long long time_ns, long long next_ns) except -1
    cdef int wait_readable(self, pollfd* watched, Py_ssize_t count, long long until_ns) except -1
    cdef Py_ssize_t read(self, int fd, char* buffer, Py_ssize_t size) except -2
    cdef Py_ssize_t write(self, int fd, const char* data, Py_ssize_t size) except -2


cdef System system


cdef inline long long clock_ns() noexcept:
    return system.clock_ns()
