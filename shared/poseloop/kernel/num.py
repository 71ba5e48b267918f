"""The kernel's number type and its few primitives, for the interpreter. Compiled, they come from num.h.

Every computed value is a `real`. Here that is a float. Compiled, it is a SIMD register, used in one of
two ways:

- A batch build holds one pose in each of its LANES.
- A single build solves one pose, with SLOTS neighbouring entries of a vector (legs, axes or neurons) in
  each register. A value that belongs to the whole pose is the same in every slot.

A draft build is a batch build in single precision: see draft.py.

So a six-vector is an array of PARTS reals. Code loops over the parts for what all six entries have in
common, and reaches one entry through `at` and `put`. A 6x6 matrix is six such vectors in one array.
"""

import math

TYPE_CHECKING = False

real = float
if TYPE_CHECKING:
    from collections.abc import MutableSequence, Sequence

    reals = list[float]
    table = Sequence[float]
    singles = Sequence[float]
    numbers = MutableSequence[float]
    counts = MutableSequence[int]
else:
    reals = table = singles = numbers = counts = list

LANES = 1
SLOTS = 1
PARTS = 6  # reals in a six-vector
OCTET = 8  # reals in an eight-vector

_INFINITY = float("inf")
_NAN = float("nan")


class Answers:
    """Where results go, one entry per row; `pose` has six and `notes` four, if `with_notes`."""

    def __init__(self, rows: int) -> None:
        self.pose: numbers = [0.0] * (6 * rows)
        self.status: counts = [0] * rows
        self.iterations: counts = [0] * rows
        self.residual: numbers = [0.0] * rows
        self.error_bound: numbers = [0.0] * rows
        self.notes: numbers = [0.0] * (4 * rows)
        self.with_notes = True


def blank(size: int) -> reals:
    """A local array, to be set before it is read: NaN here and in the checked build, else undefined."""
    return [_NAN] * size


def splat(value: float) -> real:
    return value


def whole(value: float) -> int:
    return int(value)


def load(model: table, offset: int, part: int) -> real:
    """One part of the constant vector that starts at `offset`."""
    return model[offset + part]


def gather(values: table, index: int, stride: int) -> real:
    """values[index], and for each further lane the entry `stride` further on."""
    return values[index]


def widen(values: singles, half: int, entry: int) -> real:
    """One half of a real that a build with twice the lanes wrote. Count `half` halves in, then `entry` reals."""
    return values[half + 2 * entry]


def scatter(values: numbers, index: int, stride: int, value: real) -> None:
    values[index] = value


def scatter_count(values: counts, index: int, value: real) -> None:
    values[index] = int(value)


def at(array: reals, start: int, entry: int) -> real:
    """One entry of the vector that starts at array[start]."""
    return array[start + entry]


def put(array: reals, start: int, entry: int, value: real) -> None:
    array[start + entry] = value


def sum_six(vector: reals) -> real:
    return vector[0] + vector[1] + vector[2] + vector[3] + vector[4] + vector[5]


def max_six(vector: reals) -> real:
    """The largest entry. Like `larger` and `smaller`, it may or may not pass a NaN on."""
    return max(vector[0], vector[1], vector[2], vector[3], vector[4], vector[5])


def if_less(a: real, b: real, then: real, otherwise: real) -> real:
    return then if a < b else otherwise


def any_less(a: real, b: real) -> bool:
    """Whether a < b for any pose."""
    return a < b


def six_less(vector: reals, limit: real) -> bool:
    """Whether all six entries are below the limit, which a NaN is not. Batch builds do not have it."""
    return max_six(vector) + 0.0 * sum_six(vector) < limit


def while_less(a: real, b: real, new: real, old: real) -> real:
    """`new`, inside a loop that runs while any_less(a, b). Lanes that have finished keep `old`."""
    return new


def divide(a: real, b: real) -> real:
    return a / b if b else a * _INFINITY


def sqrt(value: real) -> real:
    return math.sqrt(value) if value >= 0 else _NAN


def nearest(value: real) -> real:
    """The nearest whole number."""
    return float(round(value)) if abs(value) < 1e9 else value


absolute = abs
larger = max
smaller = min
