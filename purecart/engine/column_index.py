"""The columns of a dataset prepared for the split search: each is either sorted or binned."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from attrs import field, frozen

from purecart.arrays import Array, Floats, Ints, Mask
from purecart.data.sparse import SparseMatrix
from purecart.engine.binning import bin_columns
from purecart.engine.presort import sort_columns
from purecart.engine.sorted_columns import SortedColumns
from purecart.engine.sparse_binning import bin_sparse_matrix
from purecart.kernels.binning import NO_BINS, BinEdges, SparseBins
from purecart.kernels.thread_pool import ThreadPool
from purecart.kernels.types import PartitionMap


class ColumnEdges(NamedTuple):
    """The inclusive lower and upper edges of one column's bins."""

    lows: Floats
    highs: Floats


def concatenate_column_edges(edges: Mapping[int, ColumnEdges]) -> BinEdges:
    """Return the bins of the columns in `edges`, in its order."""
    columns = edges.values()
    return BinEdges.from_columns([lows for lows, _ in columns], [highs for _, highs in columns])


@frozen(eq=False)
class ColumnIndex:
    """The sorted and binned columns of a dataset.

    Attributes:
        column_order: The indices of the sorted columns, then of the binned ones.
        packed_indices: A row of packed indices per sorted column (see kernels/types.py).
        has_ties: Whether each sorted column has missing or repeated values.
        bin_indices: A matrix of rows by binned columns.
        bins: The bins of the binned columns.
        sparse_bins: Replaces `bin_indices` for a sparse matrix, whose columns are all binned.
        column_ranks: The index of each column in `column_order`.
    """

    column_order: Ints
    packed_indices: Array
    has_ties: Mask
    bin_indices: Array
    bins: BinEdges
    sparse_bins: SparseBins | None = None
    column_ranks: Ints = field(init=False)

    @column_ranks.default
    def _compute_column_ranks(self) -> Ints:
        return self.column_order.argsort(kind="stable")

    @classmethod
    def from_dense(
        cls, features: Floats, edges: Mapping[int, ColumnEdges], thread_pool: ThreadPool
    ) -> ColumnIndex:
        """Bin the columns that have `edges`, and sort the others."""
        sorted_columns = [column for column in range(features.shape[1]) if column not in edges]
        order, sorted_count = np.array([*sorted_columns, *edges], np.int64), len(sorted_columns)
        bins = concatenate_column_edges(edges)
        packed_indices, has_ties = sort_columns(features, order[:sorted_count], thread_pool)
        bin_indices = bin_columns(features, order[sorted_count:], bins, thread_pool)
        return cls(order, packed_indices, has_ties, bin_indices, bins)

    @classmethod
    def from_bins(
        cls, bin_indices: Array, bins: BinEdges, sparse_bins: SparseBins | None = None
    ) -> ColumnIndex:
        """Return the index of columns that are all binned already."""
        order, has_ties = np.arange(len(bins.offsets) - 1), np.empty(0, bool)
        packed_indices = np.empty((0, len(bin_indices)), np.uint32)
        return cls(order, packed_indices, has_ties, bin_indices, bins, sparse_bins)

    @classmethod
    def from_sparse(cls, matrix: SparseMatrix, thread_pool: ThreadPool) -> ColumnIndex:
        """Bin the stored elements of `matrix`."""
        bins, sparse_bins = bin_sparse_matrix(matrix, thread_pool)
        return cls.from_bins(np.empty((matrix.shape[0], 0), np.uint8), bins, sparse_bins)

    @classmethod
    def create_unsorted(cls, row_count: int, column_count: int) -> ColumnIndex:
        """Return an index with empty sorted columns, which makes the search sort on demand."""
        packed_indices = np.empty((column_count, 0), np.uint32)
        bin_indices = np.empty((row_count, 0), np.uint8)
        return cls(np.arange(column_count), packed_indices, np.empty(0, bool), bin_indices, NO_BINS)

    def take_rows(self, rows: Ints, thread_pool: ThreadPool) -> ColumnIndex:
        """Return the index of some `rows`, which may repeat, without sorting again."""
        if np.bincount(rows).max() > 1:
            columns = SortedColumns.gather_samples(
                self.packed_indices,
                len(self.bin_indices),
                rows,
                np.array([0, len(rows)]),
                thread_pool,
            )
        else:
            columns = self._filter_sorted_columns(rows, thread_pool)
        bin_indices = self.bin_indices.take(rows, axis=0)
        return ColumnIndex(
            self.column_order, columns.packed_indices, columns.has_ties, bin_indices, self.bins
        )

    def _filter_sorted_columns(self, rows: Ints, thread_pool: ThreadPool) -> SortedColumns:
        """Partition the sorted columns as if by a split whose first child has distinct `rows`."""
        row_count, kept_count = len(self.bin_indices), len(rows)
        branches, new_indices = np.ones(row_count, np.int32), np.empty(row_count, np.int32)
        branches[rows], new_indices[rows] = 0, np.arange(kept_count)
        new_indices[branches == 1] = np.arange(kept_count, row_count)
        partition_map = PartitionMap(
            parent_offsets=np.array([0, row_count]),
            nodes=np.array([0]),
            child_offsets=np.array([0, 2]),
            fallback_fractions=np.zeros(2),
            branches=branches,
            new_indices=new_indices,
        )
        return SortedColumns.from_root(self.packed_indices, self.has_ties).partition(
            partition_map,
            sample_offsets=np.array([0, kept_count, row_count]),
            required_mask=np.ones(2, bool),
            has_divided_rows=False,
            thread_pool=thread_pool,
        )
