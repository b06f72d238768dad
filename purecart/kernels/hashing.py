"""SplitMix64, and the row hashes built on it."""

import numpy as np

from purecart.arrays import Floats, Ints
from purecart.kernels.intrinsics import bitcast, to_int64
from purecart.kernels.jit import jit_inline, kernel

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)


@jit_inline
def splitmix64(seed: int, counter: int) -> int:
    """Return output number `counter`, from 1, of SplitMix64 (Steele et al., 2014) for `seed`."""
    bits = np.uint64(seed) + np.uint64(counter) * _GOLDEN_GAMMA
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MULTIPLIER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MULTIPLIER
    return to_int64(bits ^ (bits >> np.uint64(31)))


@jit_inline
def draw_uniform(seed: int, index: int) -> float:
    """Return element `index`, from 0, of the sequence of uniform numbers in [0, 1) for `seed`."""
    return (splitmix64(seed, 1 + index) & 2**53 - 1) / 2**53


@jit_inline
def _hash_value(value: float, salt: int) -> int:
    # All bit patterns of NaN hash alike. A salt of 0 excludes the column.
    return splitmix64(bitcast(value) if value == value else to_int64(-1), salt) * (salt != 0)


@kernel
def add_dense_hashes(values: Floats, salts: Ints, hashes: Ints) -> None:
    """Add to `hashes[row]` the salted hash of each of the row's `values`, in Fortran order."""
    row_count = len(hashes)
    for column in range(len(salts)):
        salt = salts[column]
        for row in range(row_count):
            hashes[row] += _hash_value(values[column * row_count + row], salt)


@kernel
def add_sparse_hashes(
    row_offsets: Ints, columns: Ints, values: Floats, salts: Ints, hashes: Ints
) -> None:
    """Compute `add_dense_hashes` for a CSR matrix, as corrections to the hash of a row of zeros."""
    zero_row_hash = 0
    for column in range(len(salts)):
        zero_row_hash += _hash_value(0.0, salts[column])
    for row in range(len(hashes)):
        hashes[row] += zero_row_hash
        for element in range(row_offsets[row], row_offsets[row + 1]):
            salt = salts[columns[element]]
            hashes[row] += _hash_value(values[element], salt) - _hash_value(0.0, salt)
