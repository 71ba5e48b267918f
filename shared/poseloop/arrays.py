"""Names for the array types that appear in signatures, and for the commonest sums on vectors."""

from functools import reduce

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]


def lengths(vectors: ArrayLike) -> Floats:
    """(...) from vectors (..., k). Quicker than np.linalg.norm, on one vector and on many."""
    array = np.asarray(vectors)
    return np.asarray(np.sqrt(np.einsum("...k,...k->...", array, array)))


def directions(vectors: ArrayLike) -> Floats:
    return np.divide(vectors, lengths(vectors)[..., None])


def within(values: Floats, limits: Floats) -> Bools:
    """Whether all of one row (k,), or of each (n, k), is within `limits` (k, 2). A NaN is not."""
    inside = (values >= limits[:, 0]) & (values <= limits[:, 1])
    every: Bools = reduce(np.logical_and, inside.T)  # several times quicker on short rows than np.all
    return every
