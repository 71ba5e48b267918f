"""Arithmetic that bounds a quantity, its rate and its acceleration over a whole stretch of a path.

A Ball holds the exact value at the middle of the stretch, and a radius that covers the rest of it.
A Jet is three balls: a quantity and its first two derivatives. Where no bound exists, the radius is
infinite or NaN, so every test on one must be written to fail for both. Rounding is not tracked: it is
many orders below the tolerances that these bounds are compared with.

This is a number type for the kernel's own source: it has the functions of kernel/num.py and kernel/trig.py
that kernel/setpoint.py reaches. The translator turns operators into plus, times, shifted and scaled.

A module that needs no radii, or no derivatives either, defines NO_RADII or NO_RATES as 1. They are then
always 0, and the compiler drops the work of finding them.
"""

from libc cimport math

cdef extern from *:
    """
    #ifndef NO_RADII
    #define NO_RADII 0
    #endif
    #ifndef NO_RATES
    #define NO_RATES 0
    #endif
    """
    const bint NO_RADII, NO_RATES

cdef struct Ball:
    double mid
    double radius

cdef struct Jet:
    Ball value
    Ball rate
    Ball bend

ctypedef Jet real
ctypedef Jet* reals
ctypedef const double* table


cdef inline Ball ball(double mid, double radius) noexcept nogil:
    cdef Ball made
    made.mid, made.radius = mid, 0 if NO_RADII else radius
    return made

cdef inline double largest(Ball a) noexcept nogil:
    return math.fabs(a.mid) + a.radius

cdef inline Ball _plus(Ball a, Ball b) noexcept nogil:
    return ball(a.mid + b.mid, a.radius + b.radius)

cdef inline Ball _scaled(Ball a, double k) noexcept nogil:
    return ball(a.mid * k, a.radius * math.fabs(k))

cdef inline Ball _times(Ball a, Ball b) noexcept nogil:
    return ball(a.mid * b.mid, math.fabs(a.mid) * b.radius + a.radius * largest(b))

cdef inline Ball _inverse(Ball a) noexcept nogil:
    cdef double size = math.fabs(a.mid)
    return ball(1 / a.mid, a.radius / (size * (size - a.radius)) if size > a.radius else math.INFINITY)


cdef inline Jet jet(Ball value, Ball rate, Ball bend) noexcept nogil:
    cdef Jet made
    made.value = value
    made.rate, made.bend = ball(0, 0) if NO_RATES else rate, ball(0, 0) if NO_RATES else bend
    return made

cdef inline Jet splat(double value) noexcept nogil:
    return jet(ball(value, 0), ball(0, 0), ball(0, 0))

cdef inline Jet plus(Jet a, Jet b) noexcept nogil:
    return jet(_plus(a.value, b.value), _plus(a.rate, b.rate), _plus(a.bend, b.bend))

cdef inline Jet scaled(Jet a, double k) noexcept nogil:
    return jet(_scaled(a.value, k), _scaled(a.rate, k), _scaled(a.bend, k))

cdef inline Jet shifted(Jet a, double k) noexcept nogil:
    return jet(ball(a.value.mid + k, a.value.radius), a.rate, a.bend)

cdef inline Jet times(Jet a, Jet b) noexcept nogil:
    return jet(
        _times(a.value, b.value),
        _plus(_times(a.rate, b.value), _times(a.value, b.rate)),
        _plus(_plus(_times(a.bend, b.value), _times(a.value, b.bend)), _scaled(_times(a.rate, b.rate), 2)),
    )

cdef inline Jet _chain(Ball f, Ball slope, Ball curve, Jet x) noexcept nogil:
    """f(x), given f and its two derivatives over x's range."""
    return jet(f, _times(slope, x.rate), _plus(_times(curve, _times(x.rate, x.rate)), _times(slope, x.bend)))

cdef inline Jet divide(Jet a, Jet b) noexcept nogil:
    if NO_RATES or b.value.radius + largest(b.rate) + largest(b.bend) == 0:
        return scaled(a, 1 / b.value.mid)
    cdef Ball f = _inverse(b.value)
    cdef Ball square = _times(f, f)
    return times(a, _chain(f, _scaled(square, -1), _scaled(_times(square, f), 2), b))

cdef inline Jet sqrt(Jet x) noexcept nogil:
    cdef double mid = math.sqrt(x.value.mid)
    cdef Ball f = ball(mid, mid - math.sqrt(x.value.mid - x.value.radius))
    cdef Ball over = _inverse(f)
    return _chain(f, _scaled(over, 0.5), _scaled(_times(over, _times(over, over)), -0.25), x)

cdef inline Jet if_less(Jet a, Jet b, Jet then, Jet otherwise) noexcept nogil:
    """The choice at the middle. It has no bounds if the other may hold elsewhere on the stretch."""
    cdef Jet chosen = then if a.value.mid < b.value.mid else otherwise
    cdef double doubt = a.value.radius + b.value.radius
    if not (doubt == 0 or doubt < math.fabs(a.value.mid - b.value.mid)):
        chosen.value.radius = chosen.rate.radius = chosen.bend.radius = math.INFINITY
    return chosen

cdef inline double load(table model, Py_ssize_t offset, Py_ssize_t part) noexcept nogil:
    return model[offset + part]

cdef inline Jet at(reals array, Py_ssize_t start, Py_ssize_t entry) noexcept nogil:
    return array[start + entry]

cdef inline void put(reals array, Py_ssize_t start, Py_ssize_t entry, Jet value) noexcept nogil:
    array[start + entry] = value


cdef inline Jet _radians(Jet degrees) noexcept nogil:
    return scaled(degrees, math.M_PI / 180)

cdef inline Jet _wave(double height, double slope, Jet x) noexcept nogil:
    """The sine or cosine of x radians, given its height and slope at the middle."""
    cdef double r = x.value.radius
    cdef Ball f = ball(height, r * (math.fabs(slope) + r / 2))
    return _chain(f, ball(slope, r * (math.fabs(height) + r / 2)), _scaled(f, -1), x)

cdef inline Jet sin(Jet angle) noexcept nogil:
    cdef Jet x = _radians(angle)
    return _wave(math.sin(x.value.mid), math.cos(x.value.mid), x)

cdef inline Jet cos(Jet angle) noexcept nogil:
    cdef Jet x = _radians(angle)
    return _wave(math.cos(x.value.mid), -math.sin(x.value.mid), x)

cdef inline Jet atan2(Jet y, Jet x) noexcept nogil:
    """The value's own radius is not worked out: `highest` needs only the derivatives."""
    cdef Jet square = plus(times(x, x), times(y, y))
    cdef Ball over = _inverse(square.value)
    cdef Ball rate = _times(_plus(_times(x.value, y.rate), _scaled(_times(y.value, x.rate), -1)), over)
    cdef Ball turn = _plus(_times(x.value, y.bend), _scaled(_times(y.value, x.bend), -1))
    cdef Ball bend = _times(_plus(turn, _scaled(_times(rate, square.rate), -1)), over)
    return scaled(jet(ball(math.atan2(y.value.mid, x.value.mid), math.INFINITY), rate, bend), 180 / math.M_PI)

cdef inline Jet add_bearings(Jet y, Jet x, Jet other_y, Jet other_x) noexcept nogil:
    """Two arc tangents have closer bounds than one of a product."""
    return plus(atan2(y, x), atan2(other_y, other_x))

cdef inline Jet wrap(Jet angle, Jet middle) noexcept nogil:
    """By the turns that hold at the middle. A stretch that reaches the seam has left its limits before."""
    return shifted(angle, -360 * math.round((angle.value.mid - middle.value.mid) / 360))

cdef inline Jet bearing(Jet y, Jet x, Jet middle, bint near_zero) noexcept nogil:
    return wrap(atan2(y, x), middle)


cdef inline double highest(Jet a, double half) noexcept nogil:
    """An upper bound within `half` of the middle, by Taylor's theorem. Its excess shrinks as half cubed."""
    cdef double rate = math.fabs(a.rate.mid), bend = a.bend.mid + a.bend.radius
    if rate + bend * half < 0:
        half = -rate / bend
    return a.value.mid + half * (rate + half * bend / 2)
