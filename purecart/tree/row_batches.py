"""Row-wise computation on a matrix of nodes by classes, with temporary arrays of bounded size."""

from collections.abc import Callable

import numpy as np

from purecart.arrays import Array

#: A batch has at least about this many elements.
MIN_BATCH_SIZE = 2**18


def map_row_batches(function: Callable[..., Array], matrix: Array, *others: Array) -> Array:
    """Return `function(matrix, *others)`, by calling it on corresponding batches of their rows."""
    batch_count = matrix.size // MIN_BATCH_SIZE
    if batch_count <= 1:
        return function(matrix, *others)
    batches = (np.array_split(array, batch_count) for array in (matrix, *others))
    return np.concatenate(list(map(function, *batches, strict=True)))
