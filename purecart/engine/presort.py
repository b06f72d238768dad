"""Sorting columns once, for the root.

A sorted column is a row of 32-bit packed indices, one per sample, by ascending value with missing
values last. Each has the sample index, `MISSING_FLAG` and `NEW_VALUE_FLAG`.
"""

import numpy as np

from purecart.arrays import Array, Floats, Ints, Mask
from purecart.data.feature_matrix import to_feature_matrix
from purecart.kernels.presort import pack_columns, unpack_columns
from purecart.kernels.thread_pool import ThreadPool


def sort_columns(values: Floats, columns: Ints, thread_pool: ThreadPool) -> tuple[Array, Mask]:
    """Return the packed indices of `columns` of a column-major matrix, and which have ties."""
    row_count, index_bits = len(values), (len(values) - 1).bit_length()
    packed_indices, features = (
        np.empty((len(columns), row_count), np.uint32),
        to_feature_matrix(values),
    )
    has_ties = np.empty(len(columns), bool)

    def sort_range(start: int, stop: int) -> None:
        # numpy sorts integers much faster than it argsorts floats, so a key holds the leading
        # bits of a value above the row index, and `unpack_columns` sorts by the remaining bits.
        batch_size = max(1, min(stop - start, 2**16 // row_count))
        keys, dropped_bits = (
            np.empty((batch_size, row_count), np.int64),
            np.empty(batch_size, np.int64),
        )
        for first in range(start, stop, batch_size):
            batch = columns[first : min(first + batch_size, stop)]
            pack_columns(features, batch, index_bits, keys, dropped_bits)
            keys[: len(batch)].sort(axis=1)
            unpack_columns(
                features,
                batch,
                index_bits,
                keys,
                dropped_bits,
                packed_indices[first:],
                has_ties[first:],
            )

    if packed_indices.size:
        thread_pool.run_ranges(sort_range, len(columns), 10 * packed_indices.size)
    return packed_indices, has_ties
