cimport cython
from libc.stdint cimport int64_t


cdef extern from *:
    """
    #define load_acquire(word) __atomic_load_n(word, __ATOMIC_ACQUIRE)
    #define store_release(word, value) __atomic_store_n(word, value, __ATOMIC_RELEASE)
    #define fence_acquire() __atomic_thread_fence(__ATOMIC_ACQUIRE)
    #define fence_release() __atomic_thread_fence(__ATOMIC_RELEASE)
    """
    int64_t load_acquire(const int64_t* word) noexcept nogil
    void store_release(int64_t* word, int64_t value) noexcept nogil
    void fence_acquire() noexcept nogil
    void fence_release() noexcept nogil


@cython.final
cdef class Word:
    cdef unsigned char[::1] _memory
    cdef int64_t* _word

    cpdef int64_t get(self) noexcept
    cpdef void set(self, int64_t value) noexcept


@cython.final
cdef class Ring:
    cdef readonly object dtype
    cdef readonly int64_t capacity
    cdef Word count
    cdef unsigned char[::1] _slots
    cdef Py_ssize_t _size

    cdef void populate(self) noexcept
    cdef void push_from(self, const void* record) noexcept
    cdef void copy_to(self, int64_t index, void* record) noexcept
    cdef int64_t _oldest_whole(self) noexcept
