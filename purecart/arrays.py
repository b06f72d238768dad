"""Aliases of the array types in use, and small array utilities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Floats = NDArray[np.float64]
type Ints = NDArray[np.integer[Any]]
type Mask = NDArray[np.bool_]

#: The relative tolerance within which two scores are tied.
TOLERANCE = 1e-10
#: The smallest positive float64, which replaces a divisor of 0 when the dividend is 0 too.
SMALLEST_FLOAT = 5e-324


def set_read_only[AnyArray: Array](array: AnyArray) -> AnyArray:
    """Clear the writeable flag of `array`, which the caller must own, and return the array."""
    array.setflags(write=False)
    return array


def compute_offsets(lengths: Array) -> Ints:
    """Return the start of each of the consecutive ranges of `lengths`, then their total length."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=offsets[1:], dtype=np.int64)
    return offsets


def concatenate_ranges(starts: Array, lengths: Array) -> Ints:
    """Return the concatenation of `arange(start, start + length)` for each pair."""
    offsets = compute_offsets(lengths)
    indices: Ints = (starts - offsets[:-1]).repeat(lengths) + np.arange(offsets[-1])
    return indices


def sum_rows(matrix: Floats) -> Floats:
    """Return the sum of each row. numpy is slow on many short rows unless in Fortran order."""
    sums: Floats = np.asfortranarray(matrix).sum(1)
    return sums


# `np.full` and `np.max` take a microsecond each, which a small tree would pay at every depth.
def create_filled_ints(count: int, value: int) -> Ints:
    """Return `np.full(count, value, np.int64)`."""
    array = np.empty(count, np.int64)
    array.fill(value)
    return array


def get_max_int(array: Ints) -> int:
    """Return the maximum of non-negative integers, or 0 for an empty array."""
    return int(array.item(array.argmax())) if len(array) else 0
