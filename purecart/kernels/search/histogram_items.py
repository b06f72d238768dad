"""The storage mode of binned columns, whose items are the non-empty bins of a histogram."""

from typing import NamedTuple

import numpy as np

from purecart.arrays import Array, Floats, Ints
from purecart.kernels.histogram import accumulate_histogram, get_bin_width
from purecart.kernels.intrinsics import (
    Pointer,
    count_trailing_zeros,
    get_pointer,
    maximum,
    minimum,
    select,
    to_int64,
)
from purecart.kernels.jit import jit_inline
from purecart.kernels.search.column import search_column
from purecart.kernels.search.types import CategoryBuffer
from purecart.kernels.search.workspace import (
    ColumnBuffers,
    ColumnItems,
    JobContext,
    NodeContext,
    SortedColumn,
    Workspace,
)
from purecart.kernels.types import INDEX_SHIFT, MISSING_FLAG, NEW_VALUE_FLAG


class HistogramStorage(NamedTuple):
    """The bin of each row and binned column, then the fields of `BinEdges` and of `Histograms`."""

    bin_indices: Array
    bin_offsets: Ints
    lows: Floats
    highs: Floats
    cache_indices: Ints
    cached_histograms: Floats


class _ColumnHistogram(NamedTuple):
    """The histogram of one column. A bin has `bin_width` floats: its size, then `width` statistics.

    If it `is_temporary`, it is in `ColumnBuffers.histogram` and must be cleared as it is read.
    """

    bins: Pointer
    bin_count: int
    bin_width: int
    width: int
    is_temporary: bool


@jit_inline
def search_histogram_columns(
    job: JobContext,
    node: NodeContext,
    storage: HistogramStorage,
    buffers: ColumnBuffers,
    workspace: Workspace,
    categories: CategoryBuffer | None,
) -> None:
    """Search the binned columns among a job's options, from a cached histogram or a new one."""
    offsets, cached = get_pointer(storage.bin_offsets, 0), storage.cached_histograms
    cache_index = storage.cache_indices[node.node_id] if len(storage.cache_indices) else -1
    is_temporary = cache_index < 0
    bin_width = get_bin_width(node.width) if is_temporary else cached.shape[2]
    histogram, computed_stop = get_pointer(cached, cache_index * cached.shape[1] * bin_width), 0
    for option in range(job.first_option, job.stop_option):
        rank = job.column_ranks[node.columns[option]] - job.sorted_column_count
        if rank < 0:
            continue
        offset = offsets[rank]
        if is_temporary and (job.has_column_subsets or rank >= computed_stop):
            # Without subsets, the job's ranks are consecutive, and one pass computes them all.
            computed_stop = rank + (1 if job.has_column_subsets else job.stop_option - option)
            histogram = get_pointer(buffers.histogram, -offset * bin_width)
            accumulate_histogram(
                job.rows, job.contributions, job.sizes, storage.bin_indices, offsets,
                (node.start, node.stop), (rank, computed_stop), node.width, histogram,
            )  # fmt: skip
        bins, bin_count = get_pointer(histogram, offset * bin_width), offsets[rank + 1] - offset
        column_histogram = _ColumnHistogram(bins, bin_count, bin_width, node.width, is_temporary)
        if is_temporary and 2 * (node.stop - node.start) + 16 < bin_count:
            nonempty_count = _list_sample_bins(
                get_pointer(job.rows, node.start), node.stop - node.start,
                get_pointer(storage.bin_indices, rank), storage.bin_indices.shape[1], bin_count,
                buffers,
            )  # fmt: skip
        else:
            nonempty_count = _list_nonempty_bins(column_histogram, buffers.nonempty_bins)
        items = ColumnItems(
            buffers.slots, buffers.contributions, buffers.sizes, buffers.value_indices,
            get_pointer(storage.lows, offset), get_pointer(storage.highs, offset),
            job.contributions.slot_width, node.is_paired,
        )  # fmt: skip
        item_count = _write_items(column_histogram, nonempty_count, buffers, items)
        if nonempty_count > 1:
            column = SortedColumn(option, items, buffers.packed_indices, item_count, offset)
            search_column(job, node, column, np.nan, 0, workspace, categories)


@jit_inline
def _list_nonempty_bins(histogram: _ColumnHistogram, nonempty_bins: Pointer) -> int:
    """Write the indices of the bins whose size is not 0, and return their count."""
    count = 0
    for bin_index in range(histogram.bin_count):
        nonempty_bins[count] = bin_index
        count += histogram.bins[bin_index * histogram.bin_width] != 0
    return count


@jit_inline
def _list_sample_bins(
    rows: Pointer,
    row_count: int,
    bin_indices: Pointer,
    row_stride: int,
    bin_count: int,
    buffers: ColumnBuffers,
) -> int:
    """Do what `_list_nonempty_bins` does from a node's rows, which is faster if they are few."""
    bitmap, count = buffers.marks, 0
    for index in range(row_count):
        bin_index = to_int64(bin_indices[rows[index] * row_stride])
        bitmap[bin_index >> 6] |= 1 << (bin_index & 63)
    for block in range((bin_count + 63) >> 6):
        bits, bitmap[block] = bitmap[block], 0
        while bits:
            buffers.nonempty_bins[count] = 64 * block + count_trailing_zeros(bits)
            bits, count = bits & bits - 1, count + 1
    return count


@jit_inline
def _write_items(
    histogram: _ColumnHistogram, nonempty_count: int, buffers: ColumnBuffers, items: ColumnItems
) -> int:
    """Write an item and a packed index for each used slot of each listed bin; return the count."""
    slot_width, count = items.slot_width, 0
    for index in range(nonempty_count):
        bin_index, first_item = buffers.nonempty_bins[index], count
        items.value_indices[count], items.slots[count] = bin_index, 0
        if not items.is_paired:
            statistics = get_pointer(histogram.bins, bin_index * histogram.bin_width + 1)
            slot = statistic = 0
            while statistic < histogram.width:
                items.value_indices[count], items.slots[count] = bin_index, slot
                count += statistics[statistic] != 0
                slot, statistic = slot + 1, statistic + slot_width
        # A bin without weight needs an item too.
        count = maximum(count, first_item + 1)
    previous_bin = -1
    for item in range(count):
        bin_index = to_int64(items.value_indices[item])
        bin_sums = get_pointer(histogram.bins, bin_index * histogram.bin_width)
        is_new, previous_bin = bin_index != previous_bin, bin_index
        flags = NEW_VALUE_FLAG * is_new | MISSING_FLAG * (bin_index == histogram.bin_count - 1)
        buffers.packed_indices[item] = item << INDEX_SHIFT | flags
        items.sizes[item] = select(is_new, bin_sums[0], 0.0)
        source = get_pointer(bin_sums, 1 + items.slots[item] * slot_width)
        target = get_pointer(items.contributions, item * slot_width)
        target[0] = source[0]
        if slot_width > 1:
            target[1] = source[1]
        if histogram.is_temporary:
            bin_sums[0] = source[0] = source[minimum(slot_width - 1, 1)] = 0.0
        if slot_width > 2:
            for k in range(2, slot_width):
                target[k], source[k] = source[k], 0.0 if histogram.is_temporary else source[k]
    return count
