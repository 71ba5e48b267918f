"""Names for the array types that appear in signatures, and for the commonest sums on vectors."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]


def lengths(vectors: ArrayLike) -> Floats:
    """(...) from vectors (..., k). Quicker than np.linalg.norm, on one vector and on many."""
    return np.asarray(np.sqrt(np.einsum("...k,...k->...", vectors, vectors)))


def directions(vectors: ArrayLike) -> Floats:
    return np.divide(vectors, lengths(vectors)[..., None])
