"""The storage mode of columns that are sorted in each node, for searches that read few columns."""

import math
from typing import NamedTuple

import numpy as np

from purecart.arrays import Floats
from purecart.kernels.intrinsics import (
    Pointer,
    get_pointer,
    maximum,
    minimum,
    prefetch,
    select,
    to_int64,
)
from purecart.kernels.jit import jit_helper, jit_inline
from purecart.kernels.presort import pack_sort_keys, unpack_sort_keys
from purecart.kernels.search.column import draw_threshold, search_column
from purecart.kernels.search.types import THRESHOLDS, CategoryBuffer
from purecart.kernels.search.workspace import (
    ColumnBuffers,
    ColumnItems,
    JobContext,
    NodeContext,
    SortedColumn,
    Workspace,
)
from purecart.kernels.sort import bit_length, radix_sort
from purecart.kernels.types import INDEX_SHIFT, MISSING_FLAG, NEW_VALUE_FLAG

#: A node with fewer samples than this prefetches its next column while it reads one.
MAX_PREFETCHED_SAMPLES = 1000


class UnsortedStorage(NamedTuple):
    """The feature values in column-major order."""

    values: Floats
    column_stride: int


@jit_inline
def search_unsorted_columns(
    job: JobContext,
    node: NodeContext,
    storage: UnsortedStorage,
    buffers: ColumnBuffers,
    workspace: Workspace,
    categories: CategoryBuffer | None,
) -> None:
    """Sort and search the unbinned columns among a job's options."""
    sample_count, rows = node.stop - node.start, get_pointer(job.rows, node.start)
    for option in range(job.first_option, job.stop_option):
        column_index = node.columns[option]
        if job.column_ranks[column_index] >= job.sorted_column_count:
            continue
        next_column = node.columns[minimum(option + 1, job.stop_option - 1)]
        values = get_pointer(storage.values, column_index * storage.column_stride)
        next_values = get_pointer(storage.values, next_column * storage.column_stride)
        low, high, non_missing_count = _gather_values(
            values, next_values, rows, sample_count, buffers.values
        )
        threshold, split_index = np.nan, 0
        if job.has_seeds and job.rules.modes[column_index] == THRESHOLDS:
            threshold = draw_threshold(node.seed, job.rules.tie_ranks[column_index], low, high)
        if not math.isnan(threshold) or not low < high:
            # A random threshold or a constant column needs no sort.
            split_index = _partition_samples(
                node.start, sample_count, non_missing_count, threshold, buffers
            )
        else:
            _sort_samples(node.start, sample_count, buffers)
        slots, contributions, _, slot_width, _ = job.contributions
        items = ColumnItems(
            slots, contributions, job.sizes, job.rows, values, values, slot_width, node.is_paired
        )
        column = SortedColumn(option, items, buffers.packed_indices, sample_count, to_int64(-1))
        search_column(job, node, column, threshold, split_index, workspace, categories)


@jit_inline
def _gather_values(
    values: Pointer, next_values: Pointer, rows: Pointer, count: int, output: Pointer
) -> tuple[float, float, int]:
    """Copy the values of `rows` to `output`; return their minimum, maximum and non-NaN count."""
    low, high, non_missing_count = np.inf, -np.inf, 0
    prefetched = select(count < MAX_PREFETCHED_SAMPLES, next_values, values)
    for index in range(count):
        value = output[index] = values[rows[index]]
        prefetch(get_pointer(prefetched, rows[index]))
        low, high = minimum(value, low), maximum(value, high)
        non_missing_count += value == value
    return low, high, non_missing_count


@jit_helper
def _sort_samples(first_sample: int, count: int, buffers: ColumnBuffers) -> None:
    """Write `buffers.packed_indices` in the order of `buffers.values`."""
    values, keys, index_bits = buffers.values, buffers.sort_keys, bit_length(count - 1)
    # Most floats differ within this many bits, of which the sign and the exponent take 12.
    value_bits = minimum(index_bits + 13, 63 - index_bits)
    missing_key = (1 << value_bits) - 1
    dropped_bits = pack_sort_keys(values, count, index_bits, missing_key, keys)
    radix_sort(keys, count, index_bits, value_bits)
    unpack_sort_keys(
        values, count, index_bits, missing_key, keys, dropped_bits, first_sample,
        buffers.packed_indices,
    )  # fmt: skip


@jit_inline
def _partition_samples(
    first_sample: int, count: int, non_missing_count: int, threshold: float, buffers: ColumnBuffers
) -> int:
    """Write `buffers.packed_indices` as for three values: up to `threshold`, above it, missing.

    Return the number of samples up to `threshold`.
    """
    packed_indices = buffers.packed_indices
    left, right, missing = 0, non_missing_count - 1, non_missing_count
    for index in range(count):
        value, packed_index = buffers.values[index], (first_sample + index) << INDEX_SHIFT
        if value == value:
            packed_indices[left] = packed_indices[right] = packed_index
            left, right = left + 1 - (value > threshold), right - (value > threshold)
        else:
            packed_indices[missing], missing = packed_index | MISSING_FLAG, missing + 1
    packed_indices[0] |= NEW_VALUE_FLAG
    packed_indices[select(left < count, left, 0)] |= NEW_VALUE_FLAG
    packed_indices[select(non_missing_count < count, non_missing_count, 0)] |= NEW_VALUE_FLAG
    return left
