"""The storage mode of sparse tables, where a column's zeros are the node less its stored values."""

from typing import NamedTuple

import numpy as np

from purecart.arrays import Floats, Ints
from purecart.kernels.binning import ROW_BITS, ROW_MASK, SparseBins
from purecart.kernels.intrinsics import Pointer, get_pointer, maximum, select, to_int64, to_pointers
from purecart.kernels.jit import PlainTuple, jit_helper, jit_inline
from purecart.kernels.search.column import compute_node_total, search_column
from purecart.kernels.search.scoring import accumulate_items, copy_values
from purecart.kernels.search.types import CategoryBuffer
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

_SENTINEL_KEY = 2**63 - 1


class SparseStorage(NamedTuple):
    """The fields of `SparseBins` as one tuple, then the fields of `BinEdges`."""

    sparse_bins: PlainTuple
    bin_offsets: Ints
    lows: Floats
    highs: Floats


class _Selection(NamedTuple):
    """The samples from `start` to `stop`, and `column_count` columns in ascending order."""

    rows: Pointer
    start: int
    stop: int
    columns: Pointer
    column_count: int


class _BinRange(NamedTuple):
    """The bins of one column among those of all columns, and its bin for 0."""

    start: int
    zero: int
    stop: int


@jit_inline
def search_sparse_columns(
    job: JobContext,
    node: NodeContext,
    storage: SparseStorage,
    buffers: ColumnBuffers,
    workspace: Workspace,
    categories: CategoryBuffer | None,
) -> None:
    """Search the binned columns among a job's options in which the node has stored values."""
    stored, offsets = to_pointers(SparseBins(*storage.sparse_bins)), storage.bin_offsets
    lows, highs = get_pointer(storage.lows, 0), get_pointer(storage.highs, 0)
    columns, keys = get_pointer(node.columns, job.first_option), buffers.sort_keys
    selection = _Selection(
        job.rows, node.start, node.stop, columns, job.stop_option - job.first_option
    )
    _gather_keys(stored, selection, buffers.marks, keys)

    slots, contributions, _, slot_width, _ = job.contributions
    samples = ColumnItems(
        slots, contributions, job.sizes, job.rows, lows, highs, slot_width, node.is_paired
    )
    sample_count, packed_indices = node.stop - node.start, buffers.packed_indices
    for index in range(sample_count):
        packed_indices[index] = (node.start + index) << INDEX_SHIFT
    compute_node_total(samples, packed_indices, sample_count, node.width, workspace)

    for option in range(job.first_option, job.stop_option):
        rank = job.column_ranks[node.columns[option]] - job.sorted_column_count
        if rank < 0 or keys[0] >> ROW_BITS >= offsets[rank + 1]:
            continue
        zero_bin = to_int64(stored.zero_bins[node.columns[option]])
        bins = _BinRange(offsets[rank], zero_bin, offsets[rank + 1])
        items = ColumnItems(
            buffers.slots, buffers.contributions, buffers.sizes, buffers.value_indices,
            get_pointer(lows, bins.start), get_pointer(highs, bins.start), slot_width,
            node.is_paired,
        )  # fmt: skip
        item_count = stored_count = _write_stored_items(keys, bins, samples, items, packed_indices)
        if stored_count < sample_count:
            item_count = _append_zero_items(
                bins, node.width, items, packed_indices, stored_count, workspace
            )
        _write_packed_indices(bins, items, stored_count, item_count, packed_indices)
        keys = get_pointer(keys, stored_count)
        column = SortedColumn(option, items, packed_indices, item_count, bins.start)
        search_column(job, node, column, np.nan, 0, workspace, categories)


@jit_helper
def _gather_keys(stored: SparseBins, selection: _Selection, marks: Pointer, keys: Pointer) -> None:
    """Write the sorted keys of the selected stored values, followed by a sentinel.

    They are like `stored.keys`, with sample indices instead of rows.
    """
    rows, start, stop, columns, column_count = selection
    column_cost, row_cost = 10 * column_count, 0
    for j in range(column_count):
        column_cost += stored.key_offsets[columns[j] + 1] - stored.key_offsets[columns[j]]
    for sample in range(start, stop):
        row_cost += 10 + stored.row_offsets[rows[sample] + 1] - stored.row_offsets[rows[sample]]
    if column_cost < 2 * row_cost:
        count = _gather_keys_by_column(stored, selection, marks, keys)
    else:
        count = _gather_keys_by_row(stored, selection, marks, keys)
    keys[count] = _SENTINEL_KEY


@jit_helper
def _gather_keys_by_column(
    stored: SparseBins, selection: _Selection, marks: Pointer, keys: Pointer
) -> int:
    """Filter the presorted keys of the selected columns, and return how many remain."""
    (rows, start, stop, columns, column_count), count = selection, 0
    for sample in range(start, stop):
        marks[rows[sample]] = sample + 1
    for j in range(column_count):
        for k in range(stored.key_offsets[columns[j]], stored.key_offsets[columns[j] + 1]):
            row = stored.keys[k] & ROW_MASK
            keys[count], count = stored.keys[k] - row + marks[row] - 1, count + (marks[row] > 0)
    for sample in range(start, stop):
        marks[rows[sample]] = 0
    return count


@jit_helper
def _gather_keys_by_row(
    stored: SparseBins, selection: _Selection, marks: Pointer, keys: Pointer
) -> int:
    """Collect and sort the keys of the selected rows, and return their count."""
    (rows, start, stop, columns, column_count), count = selection, 0
    for j in range(column_count):
        marks[columns[j]] = 1
    for sample in range(start, stop):
        for k in range(stored.row_offsets[rows[sample]], stored.row_offsets[rows[sample] + 1]):
            keys[count] = to_int64(stored.bin_indices[k]) << ROW_BITS | sample
            count += marks[stored.columns[k]]
    for j in range(column_count):
        marks[columns[j]] = 0
    # After its bin for 0, a column has at most a bin per stored value and one for missing values.
    last = columns[column_count - 1]
    max_bin = stored.zero_bins[last] + 1 + stored.key_offsets[last + 1] - stored.key_offsets[last]
    radix_sort(keys, count, ROW_BITS, bit_length(max_bin))
    return count


@jit_inline
def _write_stored_items(
    keys: Pointer,
    bins: _BinRange,
    samples: ColumnItems,
    items: ColumnItems,
    packed_indices: Pointer,
) -> int:
    """Write an item and an unflagged packed index per key below `bins.stop`; return the count."""
    count, slot_width = 0, items.slot_width
    while keys[count] >> ROW_BITS < bins.stop:
        sample = keys[count] & ROW_MASK
        items.value_indices[count] = (keys[count] >> ROW_BITS) - bins.start
        items.slots[count], items.sizes[count] = samples.slots[sample], samples.sizes[sample]
        source = get_pointer(samples.contributions, sample * slot_width)
        copy_values(source, get_pointer(items.contributions, count * slot_width), slot_width)
        packed_indices[count] = count << INDEX_SHIFT
        count += 1
    return count


@jit_inline
def _append_zero_items(
    bins: _BinRange,
    width: int,
    items: ColumnItems,
    packed_indices: Pointer,
    stored_count: int,
    workspace: Workspace,
) -> int:
    """Append at least one item for the samples without a stored value; return the item count."""
    remainder, slot_width, count = workspace.left, items.slot_width, stored_count
    copy_values(workspace.node_total, remainder, width)
    size = accumulate_items(items, packed_indices, 0, stored_count, -1.0, remainder)
    for slot in range(width // slot_width):
        source = get_pointer(remainder, slot * slot_width)
        if source[0] != 0 or (count == stored_count and (slot + 1) * slot_width == width):
            items.value_indices[count] = bins.zero - bins.start
            items.slots[count], items.sizes[count] = slot, 0.0
            copy_values(source, get_pointer(items.contributions, count * slot_width), slot_width)
            count += 1
    # The subtraction can round the size of samples with small weights to 0.
    items.sizes[stored_count] = maximum(workspace.state.node_size + size, 1e-300)
    return count


@jit_inline
def _write_packed_indices(
    bins: _BinRange, items: ColumnItems, stored_count: int, item_count: int, packed_indices: Pointer
) -> None:
    """Order the items by value: the negative ones, the zeros, then the other stored ones."""
    previous_bin, negative_count, zero_count = -1, 0, item_count - stored_count
    for item in range(stored_count):
        bin_index = bins.start + items.value_indices[item]
        is_new, is_negative = bin_index != previous_bin, bin_index < bins.zero
        flags = NEW_VALUE_FLAG * is_new | MISSING_FLAG * (bin_index == bins.stop - 1)
        packed_indices[select(is_negative, item, item + zero_count)] = item << INDEX_SHIFT | flags
        previous_bin, negative_count = bin_index, negative_count + is_negative
    for index in range(zero_count):
        flags = NEW_VALUE_FLAG * (index == 0)
        packed_indices[negative_count + index] = (stored_count + index) << INDEX_SHIFT | flags
