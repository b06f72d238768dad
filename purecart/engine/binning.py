"""Binning dense columns: each value becomes a small integer, by which histograms are indexed."""

import numpy as np

from purecart.arrays import Array, Floats, Ints
from purecart.data.feature_matrix import to_feature_matrix
from purecart.kernels.binning import (
    BINNING_BLOCK_SIZE,
    BinEdges,
    write_bin_indices,
    write_distinct_values,
)
from purecart.kernels.thread_pool import ThreadPool


def find_distinct_values(
    features: Floats, limit: int, thread_pool: ThreadPool
) -> list[Floats | None]:
    """Return the sorted distinct values of each column, or None if it has more than `limit`."""
    (row_count, column_count), matrix = features.shape, to_feature_matrix(features)
    columns = np.arange(column_count)
    values, counts = np.full((column_count, limit + 1), np.nan), np.zeros(column_count, np.int64)

    def scan_columns(start: int, stop: int) -> None:
        hash_set = np.empty(16 << limit.bit_length(), np.int64)
        write_distinct_values(matrix, row_count, columns, hash_set, values, counts, start, stop)

    thread_pool.run_ranges(scan_columns, column_count, features.size / 2)
    values.sort(axis=1)
    return [
        column_values[:count] if count <= limit else None
        for column_values, count in zip(values, counts.tolist(), strict=True)
    ]


def bin_columns(features: Floats, columns: Ints, bins: BinEdges, thread_pool: ThreadPool) -> Array:
    """Return the bin index of each value of `features[:, columns]`, in C order."""
    if not len(columns):
        return np.empty((len(features), 0), np.uint8)
    dtype = np.uint8 if (bins.offsets[1:] - bins.offsets[:-1]).max() <= 256 else np.uint16
    bin_indices = np.empty((len(features), len(columns)), dtype)
    matrix = to_feature_matrix(features)

    def bin_rows(start: int, stop: int) -> None:
        scratch = np.empty(BINNING_BLOCK_SIZE, np.int64)
        write_bin_indices(matrix, columns, bins, bin_indices, scratch, start, stop)

    thread_pool.run_ranges(bin_rows, len(features), 2 * bin_indices.size)
    return bin_indices
