"""Binning a sparse matrix: only stored elements are binned, with a bin per distinct value."""

import numpy as np

from purecart.arrays import compute_offsets
from purecart.data.sparse import SparseMatrix
from purecart.engine.presort import sort_columns
from purecart.kernels.binning import ROW_BITS, BinEdges, SparseBins, rank_sparse_values
from purecart.kernels.thread_pool import ThreadPool


def bin_sparse_matrix(matrix: SparseMatrix, thread_pool: ThreadPool) -> tuple[BinEdges, SparseBins]:
    """Return the bins of every column of a CSR `matrix`, and its binned elements."""
    element_count, (row_count, column_count) = len(matrix.data), matrix.shape
    # A zero is appended for each column, so that it gets a bin too.
    values = np.concatenate([matrix.data, np.zeros(column_count)])
    columns = np.concatenate([matrix.indices, np.arange(column_count, dtype=np.int32)])
    [packed_indices], _ = sort_columns(values[:, None], np.zeros(1, np.int64), thread_pool)

    bin_indices = np.empty(len(values), np.int32)
    distinct_counts, scratch = np.zeros((2, column_count), np.int64)
    rank_sparse_values(packed_indices, columns, distinct_counts, scratch, bin_indices)
    bin_offsets = compute_offsets(distinct_counts + 1)
    bin_indices += bin_offsets.astype(np.int32)[columns]
    edges = np.full(bin_offsets[-1], np.nan)
    edges[bin_indices] = values

    keys = bin_indices[:element_count].astype(np.int64) << ROW_BITS
    keys |= np.arange(row_count).repeat(np.diff(matrix.indptr))
    keys.sort()
    return BinEdges(bin_offsets, edges, edges), SparseBins(
        row_offsets=matrix.indptr,
        columns=matrix.indices,
        bin_indices=bin_indices[:element_count],
        zero_bins=bin_indices[element_count:],
        keys=keys,
        key_offsets=compute_offsets(np.bincount(matrix.indices, minlength=column_count)),
    )
