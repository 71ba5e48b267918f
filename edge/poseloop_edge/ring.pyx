# cython: language_level=3, cdivision=True
"""Memory that a process shares with its forked child, with no lock.

Each object has one writer, which never waits. The barriers matter on Arm, which reorders stores.
"""

import mmap

import numpy as np

from libc.string cimport memcpy, memset


cdef class Word:
    """One integer. Whoever reads a value also sees all that its writer wrote before."""

    def __init__(self):
        self._memory = mmap.mmap(-1, sizeof(int64_t))
        self._word = <int64_t*>&self._memory[0]

    cpdef int64_t get(self) noexcept:
        return load_acquire(self._word)

    cpdef void set(self, int64_t value) noexcept:
        store_release(self._word, value)


cdef class Ring:
    """The last `capacity` records of a sequence. A reader gets whole records, never a mix of two."""

    def __init__(self, dtype, capacity):
        self.dtype = np.dtype(dtype)
        self.capacity = capacity
        self._size = self.dtype.itemsize
        self.count = Word()
        # One slot more: the one being written, even if the writer is killed half way.
        self._slots = mmap.mmap(-1, (capacity + 1) * self._size)

    cdef void populate(self) noexcept:
        """For the writer, before its first push: take the first lap's page faults now. A fork undoes this."""
        memset(&self._slots[0], 0, self._slots.shape[0])

    @property
    def written(self):
        """How many records have been pushed. The first has the index 0."""
        return self.count.get()

    def push(self, record):
        """Append one record, an array of this ring's dtype."""
        cdef const unsigned char[::1] data = np.asarray(record, self.dtype).tobytes()
        self.push_from(&data[0])

    cdef void push_from(self, const void* record) noexcept:
        cdef int64_t index = self.count.get()
        # Readers must see the count that gives this slot up before they see the slot change.
        fence_release()
        memcpy(&self._slots[index % (self.capacity + 1) * self._size], record, self._size)
        self.count.set(index + 1)

    def read(self, int64_t start, int64_t stop):
        """A copy of the records from `start` up to `stop`, without any that are gone or still to come."""
        stop = max(0, min(stop, self.count.get()))
        start = min(stop, max(start, self._oldest_whole()))
        copy = bytearray((stop - start) * self._size)
        cdef char* target = copy
        cdef int64_t index
        for index in range(start, stop):
            self.copy_to(index, target)
            target += self._size
        # Whatever the writer reached while we copied may be torn.
        return np.frombuffer(copy, self.dtype)[max(0, self._oldest_whole() - start):]

    def latest(self):
        """A copy of the newest record. All zeros before the first."""
        while count := self.count.get():
            for record in self.read(count - 1, count):
                return record
        return np.zeros(1, self.dtype)[0]

    cdef void copy_to(self, int64_t index, void* record) noexcept:
        """Copy one record out, unchecked: the caller must know that the writer has not lapped it."""
        memcpy(record, &self._slots[index % (self.capacity + 1) * self._size], self._size)

    cdef int64_t _oldest_whole(self) noexcept:
        fence_acquire()
        return max(0, self.count.get() - self.capacity)
