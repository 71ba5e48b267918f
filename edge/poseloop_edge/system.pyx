# cython: cdivision=True
"""All that a control cycle asks of the operating system: the time, waiting, and a link's bytes."""

import errno as errors
import socket

from libc.errno cimport EINTR
from posix cimport unistd
from posix.time cimport CLOCK_MONOTONIC, TIMER_ABSTIME, clock_gettime, clock_nanosleep, itimerspec, timespec


cdef extern from "<poll.h>" nogil:
    int ppoll(pollfd *fds, unsigned long count, const timespec *timeout, const void *signals)

cdef extern from "<sys/timerfd.h>" nogil:
    enum: TFD_CLOEXEC, TFD_TIMER_ABSTIME
    int timerfd_create(int clock, int flags)
    int timerfd_settime(int fd, int flags, const itimerspec *new, itimerspec *old)


cdef class System:
    """Linux. Times are those of time.monotonic_ns; `read` and `write` are POSIX's, with its errno."""

    def open(self, link):
        """A socket that has started to connect, or a serial port."""
        return link.open()

    def is_connected(self, port):
        """Whether a socket has finished connecting. Raises OSError if it has failed to."""
        error = port.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        if error:
            raise OSError(error, "")
        try:
            # A port that nobody listens on can, on loopback, be given to us as our own.
            if port.getpeername() == port.getsockname():
                raise ConnectionRefusedError(errors.ECONNREFUSED, "")
        except OSError as error:
            if error.errno != errors.ENOTCONN:
                raise
            return False
        return True

    cdef long long clock_ns(self) noexcept:
        cdef timespec now
        clock_gettime(CLOCK_MONOTONIC, &now)
        return now.tv_sec * 1_000_000_000LL + now.tv_nsec

    cdef int sleep_until(self, long long time_ns, long long next_ns) except -1:
        """`next_ns` is the next time that will be waited for, unless 0.

        Linux sets the CPU's timer anew whenever the earliest of its timers changes, which takes a virtual machine
        several microseconds. Two timers that nobody listens to hold those places, and so halve the changes.
        """
        cdef timespec due = _timespec(time_ns)
        cdef itimerspec once
        once.it_interval = _timespec(0)
        for index in range(2 if next_ns else 0):
            self._timers[index] = self._timers[index] or timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)
            once.it_value = _timespec(next_ns if index else time_ns)
            timerfd_settime(self._timers[index], TFD_TIMER_ABSTIME, &once, NULL)
        with nogil:
            while clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) == EINTR:
                pass
        return 0

    cdef int wait_readable(self, pollfd* watched, Py_ssize_t count, long long until_ns) except -1:
        cdef timespec timeout = _timespec(max(until_ns - self.clock_ns(), 0))
        with nogil:
            ppoll(watched, count, &timeout, NULL)
        return 0

    cdef Py_ssize_t read(self, int fd, char* buffer, Py_ssize_t size) except -2:
        return unistd.read(fd, buffer, size)

    cdef Py_ssize_t write(self, int fd, const char* data, Py_ssize_t size) except -2:
        return unistd.write(fd, data, size)


cdef timespec _timespec(long long ns) noexcept:
    return timespec(ns // 1_000_000_000, ns % 1_000_000_000)


system = System()


def substitute(System other not None):
    """Put `other` in the place of the system, and return what was there. No command calls this."""
    global system
    former, system = system, other
    return former
