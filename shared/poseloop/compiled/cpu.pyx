# cython: language_level=3
"""Asks the CPU what it can run."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define HAS(feature) __builtin_cpu_supports(#feature)
    #else
    #define HAS(feature) 0
    #endif
    #define HAS_AVX2 (HAS(avx2) && HAS(fma))
    #define HAS_AVX512 (HAS_AVX2 && HAS(avx512f) && HAS(avx512dq) && HAS(avx512vl))
    """
    bint HAS_AVX2, HAS_AVX512


def instruction_sets():
    """The builds of the kernel that run here, fastest first. The baseline is SSE2 on x86 and NEON on Arm."""
    return [name for name, runs in (("avx512", HAS_AVX512), ("avx2", HAS_AVX2), ("baseline", True)) if runs]
