"""6x6 matrices, stored as six columns of PARTS reals."""

from .num import PARTS, absolute, any_less, at, blank, divide, if_less, put, real, reals, splat, sqrt, sum_six

# v in the singular-Jacobian guard. The paper gives no value, and large ones diverge.
GUARD_GAIN = 0.01


def copy(source: reals, start: int, target: reals, target_start: int, size: int) -> None:
    for i in range(size):
        target[target_start + i] = source[start + i]


def clear(array: reals, size: int) -> None:
    for i in range(size):
        array[i] = splat(0.0)


def multiply_at(matrix: reals, vector: reals, start: int, product: reals) -> None:
    """product = matrix * the vector at vector[start]."""
    for i in range(PARTS):
        # Two short chains finish sooner than one long one.
        even = matrix[i] * at(vector, start, 0)
        odd = matrix[PARTS + i] * at(vector, start, 1)
        for column in range(2, 6, 2):
            even += matrix[column * PARTS + i] * at(vector, start, column)
            odd += matrix[(column + 1) * PARTS + i] * at(vector, start, column + 1)
        product[i] = even + odd


def multiply(matrix: reals, vector: reals, product: reals) -> None:
    multiply_at(matrix, vector, 0, product)


def eliminate(matrix: reals, column: int, pivot: int) -> None:
    factor = -at(matrix, column * PARTS, pivot)
    # Minus zero, because adding it changes nothing, and so the compiler may leave it out.
    put(matrix, column * PARTS, pivot, splat(-0.0))
    for i in range(PARTS):
        matrix[column * PARTS + i] += factor * matrix[pivot * PARTS + i]


def invert(matrix: reals, errors: reals, floor: real) -> None:
    """Gauss-Jordan elimination in place, in the pivot order that the trainer chose.

    A pivot below `floor` gets v * |error| added, which is the guard of C-MSFND-NR, and enough more to
    clear the floor. The result is then the inverse of a nearby matrix: good enough to step with, and
    never trusted until `defect` has measured it.
    """
    scale = splat(0.0)
    below = splat(0.0)
    # One column at a time, so that it stays in registers: first up to its own pivot, then past it.
    for k in range(6):
        for earlier in range(k - 1):
            eliminate(matrix, k, earlier)
        pivot = at(matrix, k * PARTS, k)
        if k > 0:
            # Each division waits for the one before, so the pivot is found ahead of its column.
            pivot -= (at(matrix, k * PARTS, k - 1) * below) * scale
            eliminate(matrix, k, k - 1)
        below = at(matrix, k * PARTS, (k + 1) % 6)
        if any_less(absolute(pivot), floor):
            guard = 2.0 * floor + GUARD_GAIN * absolute(at(errors, 0, k))
            pivot = if_less(absolute(pivot), floor, pivot + guard, pivot)
        scale = divide(splat(1.0), pivot)
        put(matrix, k * PARTS, k, splat(1.0))
        for i in range(PARTS):
            matrix[k * PARTS + i] *= scale
    for k in range(5):
        for later in range(k + 1, 6):
            eliminate(matrix, k, later)


def defect(inverse: reals, matrix: reals, remainder: reals) -> None:
    """remainder = I - inverse * matrix."""
    clear(remainder, 6 * PARTS)
    # Two columns at a time, which halves the loads of `inverse`.
    for pair in range(0, 6, 2):
        for column in range(pair, pair + 2):
            put(remainder, column * PARTS, column, splat(1.0))
        for k in range(6):
            first, second = at(matrix, pair * PARTS, k), at(matrix, (pair + 1) * PARTS, k)
            for i in range(PARTS):
                remainder[pair * PARTS + i] -= inverse[k * PARTS + i] * first
                remainder[(pair + 1) * PARTS + i] -= inverse[k * PARTS + i] * second


def polish(inverse: reals, remainder: reals) -> None:
    """One Newton-Schulz step, given the `defect`: squares the error of an inverse that is already close."""
    change = blank(PARTS)
    for column in range(6):
        multiply_at(remainder, inverse, column * PARTS, change)
        for i in range(PARTS):
            inverse[column * PARTS + i] += change[i]


def squared_norm(matrix: reals) -> real:
    """The square of the Frobenius norm."""
    rows = blank(PARTS)
    for i in range(PARTS):
        rows[i] = matrix[i] * matrix[i]
        for column in range(1, 6):
            rows[i] += matrix[column * PARTS + i] * matrix[column * PARTS + i]
    return sum_six(rows)


def distance(first: reals, second: reals, start: int, columns: int) -> real:
    """The norm of the difference of two vectors or matrices, of which the second is at second[start]."""
    rows = blank(PARTS)
    for i in range(PARTS):
        rows[i] = splat(-0.0)
        for column in range(columns):
            change = first[column * PARTS + i] - second[start + column * PARTS + i]
            rows[i] += change * change
    return sqrt(sum_six(rows))


def least_gain(inverse: reals, error: real, most: float) -> real:
    """A lower bound on a matrix's singular values, or 0 unless `error`, the norm of the `defect`, is below `most`.

    It holds for any H in `inverse`: |J^-1| <= |H| / (1 - |I - HJ|). So nothing about how H was found is
    taken on trust.
    """
    return if_less(error, splat(most), divide(1.0 - error, sqrt(squared_norm(inverse))), splat(0.0))
