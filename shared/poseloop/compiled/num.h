/* The compiled form of num.py, which documents each name. The build defines SLOTS, LANES and PRECISION, in bits. */
#include <stddef.h>
#include <stdint.h>

#define WIDTH (SLOTS * LANES)
#define BITS (PRECISION * WIDTH)
#define PRIMITIVE static inline __attribute__((always_inline))

#if PRECISION == 64
typedef double scalar;
typedef int64_t word;
#define X86_TYPE(name, rest) name##_pd##rest
#define ARM(name) name##_f64
#define NO_FRACTION 0x1.8p52
#else
typedef float scalar;
typedef int32_t word;
#define X86_TYPE(name, rest) name##_ps##rest
#define ARM(name) name##_f32
#define NO_FRACTION 0x1.8p23f
#endif

typedef scalar real __attribute__((vector_size(BITS / 8)));
typedef scalar unaligned __attribute__((vector_size(BITS / 8), aligned(8), may_alias));
typedef word bits __attribute__((vector_size(BITS / 8)));

#if BITS == 512
#define X86(name) X86_TYPE(_mm512_##name, )
#elif BITS == 256
#define X86(name) X86_TYPE(_mm256_##name, )
#else
#define X86(name) X86_TYPE(_mm_##name, )
#endif

#if WIDTH == 16
#define EACH(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15)
#elif WIDTH == 8
#define EACH(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#elif WIDTH == 4
#define EACH(f) f(0), f(1), f(2), f(3)
#else
#define EACH(f) f(0), f(1)
#endif
#define POSITION(i) i

PRIMITIVE real splat(scalar value) { return value - (real){0}; }
PRIMITIVE real blend(bits mask, real then, real otherwise) {
    return (real)((mask & (bits)then) | (~mask & (bits)otherwise));
}

#if defined(__x86_64__)
#include <immintrin.h>
#define larger X86(max)
#define smaller X86(min)
#define square_root X86(sqrt)
#if BITS == 512
#define LESS(a, b) X86_TYPE(_mm512_cmp, _mask)(a, b, _CMP_LT_OQ)
#define any_less(a, b) (LESS(a, b) != 0)
#define if_less(a, b, then, otherwise) X86(mask_blend)(LESS(a, b), otherwise, then)
#else
#define any_less(a, b) (X86(movemask)((real)((a) < (b))) != 0)
#if BITS == 256
#define if_less(a, b, then, otherwise) X86(blendv)(otherwise, then, X86(cmp)(a, b, _CMP_LT_OQ))
#endif
#endif
#elif defined(__aarch64__)
#include <arm_neon.h>
#define larger ARM(vmaxq)
#define smaller ARM(vminq)
#define square_root ARM(vsqrtq)
#define any_less(a, b) (vmaxvq_u32((uint32x4_t)((a) < (b))) != 0)
#else
#define larger(a, b) blend((a) > (b), a, b)
#define smaller(a, b) blend((a) < (b), a, b)
#define ROOT(i) __builtin_sqrt(value[i])
PRIMITIVE real square_root(real value) { return (real){EACH(ROOT)}; }
PRIMITIVE int any_less(real a, real b) { return __builtin_memcmp((bits[]){a < b}, (bits[]){{0}}, sizeof a) != 0; }
#endif

#ifndef if_less
#define if_less(a, b, then, otherwise) blend((a) < (b), then, otherwise)
#endif

#define whole(value) ((ptrdiff_t)(value))
#define divide(a, b) ((a) / (b))
#define absolute(value) ((real)((bits)(value) & ~(bits)splat(-0.0)))
#define nearest(value) (((value) + NO_FRACTION) - NO_FRACTION)

#if LANES > 1

#define load(model, offset, part) splat((model)[(offset) + (part)])
#define at(array, start, entry) ((array)[(start) + (entry)])
#define put(array, start, entry, value) ((array)[(start) + (entry)] = (value))
#define while_less if_less
#define sum_six(v) ((v[0] + v[1]) + (v[2] + v[3]) + (v[4] + v[5]))
#define max_six(v) larger(larger(larger(v[0], v[1]), larger(v[2], v[3])), larger(v[4], v[5]))

/* Rows are touched in bursts, which the CPU does not foresee. Each column fetches its share of some later ones. */
PRIMITIVE void foresee(const double *values, size_t index, size_t stride) {
    for (int line = 0; line < LANES; line += 8)
        __builtin_prefetch(values + index + (4 * stride + index % stride) * LANES + line);
}

PRIMITIVE real gather(const double *values, ptrdiff_t index, ptrdiff_t stride) {
#define ROW(i) values[index + i * stride]
    foresee(values, index, stride);
    typedef double doubles __attribute__((vector_size(8 * WIDTH)));
    return __builtin_convertvector((doubles){EACH(ROW)}, real);
}

PRIMITIVE real widen(const float *values, ptrdiff_t half, ptrdiff_t entry) {
    values += half * LANES;
    values += 2 * LANES * entry;
#if PRECISION == 64 && BITS == 512
    return _mm512_cvtps_pd(_mm256_loadu_ps(values));
#elif PRECISION == 64 && BITS == 256
    return _mm256_cvtps_pd(_mm_loadu_ps(values));
#else
#define ENTRY(i) values[i]
    return (real){EACH(ENTRY)};
#endif
}

#else

#define load(model, offset, part) ((real) * (const unaligned *)((model) + (offset) + (part) * SLOTS))
#define gather(values, index, stride) splat((values)[index])
#define foresee(values, index, stride)
#define while_less(a, b, new, old) (new)

#if SLOTS == 8
#define CHOOSE(slot, then, otherwise) _mm512_mask_blend_pd(1 << (slot), otherwise, then)
#elif defined(__clang__)
#define CHOOSE(slot, then, otherwise) blend((bits){EACH(POSITION)} == (int64_t)(slot), then, otherwise)
#else
#define CHOOSE(slot, then, otherwise) \
    __builtin_shuffle(otherwise, then, (bits){EACH(POSITION)} + (((bits){EACH(POSITION)} == (int64_t)(slot)) & SLOTS))
#endif

PRIMITIVE real at(const real *array, ptrdiff_t start, size_t entry) {
    return splat(array[start + entry / SLOTS][entry % SLOTS]);
}
PRIMITIVE void put(real *array, ptrdiff_t start, size_t entry, real value) {
    real *part = array + start + entry / SLOTS;
    *part = CHOOSE(entry % SLOTS, value, *part);
}

#ifdef __clang__
#define SHUFFLE __builtin_shufflevector
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (bits){__VA_ARGS__})
#endif
/* One of a six-vector's three pairs, all across a register. Its seventh and eighth slots hold anything. */
#define PAIR(v, k) SHUFFLE(v[2 * k / SLOTS], v[2 * k / SLOTS], EACH(IN_PAIR_##k))
#define IN_PAIR_0(i) i % 2
#define IN_PAIR_1(i) (2 + i % 2) % SLOTS
#define IN_PAIR_2(i) (4 + i % 2) % SLOTS
#define PARTNER(i) i ^ 1
#define ADD(a, b) ((a) + (b))
#define REDUCE(op, v)                                     \
    real r = op(op(PAIR(v, 0), PAIR(v, 1)), PAIR(v, 2));  \
    return op(r, SHUFFLE(r, r, EACH(PARTNER)));
PRIMITIVE real sum_six(const real *v) { REDUCE(ADD, v) }
PRIMITIVE real max_six(const real *v) { REDUCE(larger, v) }

PRIMITIVE int six_less(const real *v, real limit) {
#if SLOTS == 8
    return (_mm512_cmp_pd_mask(v[0], limit, _CMP_LT_OQ) & 63) == 63;
#elif SLOTS == 4
    return (X86(movemask)((real)(v[0] < limit)) == 15) & ((X86(movemask)((real)(v[1] < limit)) & 3) == 3);
#else
    bits less = (v[0] < limit) & (v[1] < limit) & (v[2] < limit);
    return (less[0] & less[1]) != 0;
#endif
}

#endif

PRIMITIVE void scatter(double *values, ptrdiff_t index, ptrdiff_t stride, real value) {
    foresee(values, index, stride);
    for (int lane = 0; lane < LANES; lane++) values[index + lane * stride] = value[lane];
}
PRIMITIVE void scatter_count(uint8_t *values, ptrdiff_t index, real value) {
    for (int lane = 0; lane < LANES; lane++) values[index + lane] = (uint8_t)value[lane];
}
