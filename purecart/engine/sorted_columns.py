"""Sorted columns from one depth to the next: a stable partition keeps each child sorted."""

import numpy as np
from attrs import define

from purecart.arrays import Array, Floats, Ints, Mask, compute_offsets
from purecart.engine.presort import sort_columns
from purecart.kernels.gather_sorted import gather_sorted_columns, group_samples_by_row
from purecart.kernels.jit import to_plain_tuple
from purecart.kernels.partition_sorted import partition_sorted_columns
from purecart.kernels.thread_pool import ThreadPool
from purecart.kernels.types import INDEX_SHIFT, NodeSamples, PartitionMap

_RELEASED: Array = np.empty(0, bool)


@define
class SortedColumns:
    """The sorted columns of one depth.

    Attributes:
        packed_indices: A row of packed indices per column (see kernels/types.py).
        has_ties: Whether each column has missing or repeated values.
        is_valid: Whether each node's range of `packed_indices` is up to date. It is empty once
            `partition` has transferred the memory to the next depth.
        is_shared: Whether `packed_indices` belongs to a `ColumnIndex`, and must not be modified.
    """

    packed_indices: Array
    has_ties: Mask
    is_valid: Mask
    is_shared: bool = False

    @classmethod
    def from_root(cls, packed_indices: Array, has_ties: Mask) -> SortedColumns:
        """Wrap the sorted columns of a dataset as those of a depth with one node."""
        return cls(packed_indices, has_ties, np.ones(1, bool), is_shared=True)

    @classmethod
    def gather_samples(
        cls,
        table_indices: Array,
        row_count: int,
        rows: Ints,
        sample_offsets: Ints,
        thread_pool: ThreadPool,
    ) -> SortedColumns:
        """Return the columns of nodes that hold any `rows` of a table, without sorting again.

        `table_indices` has the sorted columns of the table's `row_count` rows.
        """
        columns = cls.allocate_columns(len(table_indices), sample_offsets)
        row_offsets = compute_offsets(np.bincount(rows, minlength=row_count))
        samples_by_row = np.empty((len(rows), 2), np.int32)
        group_samples_by_row(
            rows.astype(np.int64), sample_offsets, row_offsets.copy(), samples_by_row
        )
        arguments = (
            table_indices,
            row_offsets,
            samples_by_row,
            sample_offsets,
            columns.packed_indices,
        )

        def gather_columns(start: int, stop: int) -> None:
            node_states = np.empty(2 * len(sample_offsets), np.int64)
            gather_sorted_columns(*arguments, node_states, start, stop)

        if columns.packed_indices.size:
            cost = 3 * len(table_indices) * (row_count + len(rows))
            thread_pool.run_ranges(gather_columns, len(table_indices), cost)
        columns.is_valid.fill(True)
        return columns

    @classmethod
    def allocate_columns(cls, column_count: int, sample_offsets: Ints) -> SortedColumns:
        """Return uninitialised columns, valid for no node."""
        packed_indices = np.empty((column_count, sample_offsets[-1]), np.uint32)
        is_valid = np.zeros(len(sample_offsets) - 1, bool)
        return cls(packed_indices, np.ones(column_count, bool), is_valid)

    def is_valid_for(self, nodes: Ints) -> bool:
        """Return whether the ranges of all `nodes` are up to date."""
        return len(self.is_valid) > 0 and all(self.is_valid[nodes].tolist())

    def sort_nodes(
        self,
        nodes: Ints,
        samples: NodeSamples,
        values: Floats,
        columns: Ints,
        thread_pool: ThreadPool,
    ) -> None:
        """Make the ranges of `nodes` valid, by sorting their rows of `values[:, columns]`."""
        for node in nodes[~self.is_valid[nodes]].tolist():
            start, stop = samples.offsets[node : node + 2].tolist()
            node_values = values.T.take(samples.rows[start:stop], axis=1).T
            packed_indices, _ = sort_columns(node_values, columns, thread_pool)
            self.packed_indices[:, start:stop] = packed_indices + (start << INDEX_SHIFT)
            self.is_valid[node] = True

    def partition(
        self,
        partition_map: PartitionMap,
        sample_offsets: Ints,
        required_mask: Mask,
        has_divided_rows: bool,
        thread_pool: ThreadPool,
    ) -> SortedColumns:
        """Return the columns of the next depth, valid for its nodes in `required_mask`.

        Unless `is_shared`, this invalidates `self`, whose memory the result may reuse.
        """
        source = output = self.packed_indices
        if self.is_shared or has_divided_rows:
            output = np.empty((len(source), sample_offsets[-1]), np.uint32)
        if not self.is_shared:
            self.packed_indices = self.is_valid = _RELEASED
        inputs = source, self.has_ties, to_plain_tuple(partition_map), sample_offsets, required_mask

        def partition_columns(start: int, stop: int) -> None:
            index_buffer = np.empty(source.shape[1], np.uint32)
            branch_states = np.empty(2 * len(sample_offsets), np.int64)
            partition_sorted_columns(*inputs, output, index_buffer, branch_states, start, stop)

        if output.size:
            cost = len(source) * sample_offsets.item(-1)
            thread_pool.run_ranges(partition_columns, len(source), cost)
        return SortedColumns(output, self.has_ties, required_mask)
