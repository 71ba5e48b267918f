# cython: cdivision=True, wraparound=False
"""A clock that jumps to the next event, and links in memory, in the place of the operating system."""

import errno as errors
from dataclasses import replace
from functools import partial

from poseloop_edge.drives.link import RtuLink

cimport cython
from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_Resize
from libc.errno cimport EAGAIN, errno
from libc.limits cimport LLONG_MAX
from libc.string cimport memcpy

from poseloop_edge.sim.ports cimport Port, SerialPort
from poseloop_edge.system cimport POLLIN, System, pollfd


@cython.final
cdef class _Connection:
    """A master's end of a link. `replies` are in the order of their times, the first's being `due_ns`."""

    cdef Port port
    cdef int fd
    cdef bytearray requests
    cdef list replies
    cdef long long arrived_ns, due_ns, return_ns
    cdef bint closed, unheard

    def __init__(self, port, fd):
        self.port, self.fd, self.requests, self.replies, self.due_ns = port, fd, bytearray(), [], LLONG_MAX

    def fileno(self):
        return self.fd

    def close(self):
        self.closed, self.due_ns = True, 0

    cdef note_due(self):
        self.due_ns = <long long>(<tuple>self.replies[0])[0] + self.return_ns if self.replies else LLONG_MAX


cdef class SimulatedSystem(System):
    """Time passes only in waiting, or when `now_ns` is set.

    A request and its reply each take half of `latency_ns`. They, and each waking, are up to `jitter_ns` late.
    """

    cdef public long long now_ns, latency_ns, jitter_ns
    cdef public object before_sleep
    cdef unsigned long long _random
    cdef dict _ports
    cdef list _connections

    def __init__(self, latency_ns, jitter_ns, seed):
        self.now_ns = 10**12
        self.latency_ns, self.jitter_ns, self._random = latency_ns, jitter_ns, seed
        self._ports, self._connections = {}, []

    def serve(self, ports):
        """Give each port a link that only this system can open."""
        for port in ports:
            number = len(self._ports) + 1
            if isinstance(port, SerialPort) and not port.networked:
                link = replace(port.settings, device=f"/dev/simulated{number}")
            else:
                link, port.hang_up = port.link_at("127.0.0.1", number), partial(self._hang_up, port)
            port.link, self._ports[link.endpoint] = str(link), port

    def open(self, link):
        if link.endpoint not in self._ports:
            raise OSError(errors.ENOENT if isinstance(link, RtuLink) else errors.ECONNREFUSED, "")
        cdef _Connection connection = _Connection(self._ports[link.endpoint], len(self._connections))
        connection.unheard = isinstance(link, RtuLink) and not connection.port.understands(link)
        self._connections.append(connection)
        return connection

    def is_connected(self, port):
        return True

    def _hang_up(self, port):
        cdef _Connection connection
        for connection in self._connections:
            if connection.port is port:
                connection.close()

    cdef long long clock_ns(self) noexcept:
        return self.now_ns

    cdef int sleep_until(self, long long time_ns, long long next_ns) except -1:
        if self.before_sleep is not None:
            self.before_sleep()
        self.now_ns = max(self.now_ns, time_ns + self._jitter())
        return 0

    cdef int wait_readable(self, pollfd* watched, Py_ssize_t count, long long until_ns) except -1:
        cdef Py_ssize_t index
        for index in range(count):
            until_ns = min(until_ns, self._due_ns(watched[index].fd))
        self.now_ns = max(self.now_ns, until_ns)
        for index in range(count):
            watched[index].revents = POLLIN if self._due_ns(watched[index].fd) <= self.now_ns else 0
        return 0

    cdef Py_ssize_t read(self, int fd, char* buffer, Py_ssize_t size) except -2:
        global errno
        cdef _Connection connection = self._connections[fd]
        cdef bytearray data
        cdef Py_ssize_t length, count = 0
        if connection.closed:
            return 0
        while connection.due_ns <= self.now_ns and count < size:
            data = (<tuple>connection.replies[0])[1]
            length = min(len(data), size - count)
            memcpy(buffer + count, PyByteArray_AS_STRING(data), length)
            count += length
            if length < len(data):
                del data[:length]
            else:
                connection.replies.pop(0)
                connection.note_due()
        errno = EAGAIN
        return count or -1

    cdef Py_ssize_t write(self, int fd, const char* data, Py_ssize_t size) except -2:
        """The drive acts at once, as of the time at which the request will reach it."""
        cdef _Connection connection = self._connections[fd]
        cdef Py_ssize_t filled = len(connection.requests)
        if connection.closed or connection.unheard:
            return size
        PyByteArray_Resize(connection.requests, filled + size)
        memcpy(PyByteArray_AS_STRING(connection.requests) + filled, data, size)
        connection.arrived_ns = max(connection.arrived_ns, self.now_ns + self.latency_ns // 2 + self._jitter())
        if not connection.replies:
            connection.return_ns = self.latency_ns // 2 + self._jitter()
        if not connection.port.serve(connection.requests, connection.arrived_ns, connection.replies):
            connection.close()
            return size
        if len(connection.replies) > 1:
            connection.replies.sort()
        connection.note_due()
        return size

    cdef long long _due_ns(self, int fd) except -1:
        return LLONG_MAX if fd < 0 else (<_Connection>self._connections[fd]).due_ns

    cdef long long _jitter(self) noexcept:
        # Knuth's linear congruence, whose high bits are the good ones.
        self._random = self._random * 6364136223846793005ULL + 1442695040888963407ULL
        return <long long>(self._random >> 24) % (self.jitter_ns + 1)
