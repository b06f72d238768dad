"""Mapping feature values to bin indices, and back."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from purecart.arrays import Array, Floats, Ints, compute_offsets
from purecart.kernels.intrinsics import bitcast, get_pointer, minimum, select
from purecart.kernels.jit import kernel
from purecart.kernels.types import (
    INDEX_SHIFT,
    MISSING_FLAG,
    NEW_VALUE_FLAG,
    FeatureMatrix,
    NodeSamples,
)

#: The number of rows whose binary searches `write_bin_indices` interleaves.
BINNING_BLOCK_SIZE = 256
#: A key of `SparseBins` has the row in its low ROW_BITS bits.
ROW_BITS = 32
ROW_MASK = 2**ROW_BITS - 1

#: Marks an unused slot of a hash set. As a float it is a NaN, which is never inserted.
_EMPTY_SLOT = -1


class BinEdges(NamedTuple):
    """The concatenated bins of several columns.

    Attributes:
        offsets: Column j has the bins from `offsets[j]` up to `offsets[j + 1]`. The last of them
            is for missing values.
        lows: The inclusive lower edge of each bin.
        highs: The inclusive upper edge of each bin, equal to the lower for a single value.
    """

    offsets: Ints
    lows: Floats
    highs: Floats

    @classmethod
    def from_columns(cls, lows: Sequence[Floats], highs: Sequence[Floats]) -> BinEdges:
        """Concatenate the edges of each column, appending a bin for its missing values."""
        offsets = compute_offsets(np.array([len(column) + 1 for column in highs], int))
        return cls(offsets, _concatenate_edges(lows), _concatenate_edges(highs))


def _concatenate_edges(columns: Sequence[Floats]) -> Floats:
    missing_edge = np.full(1, np.nan)
    arrays = (array for column in columns for array in (column, missing_edge))
    return np.concatenate([np.empty(0), *arrays])


NO_BINS = BinEdges(np.zeros(1, np.int64), np.empty(0), np.empty(0))


class SparseBins(NamedTuple):
    """The stored elements of a sparse matrix, binned, and indexed both by row and by column.

    Attributes:
        row_offsets: The index of each row's first element.
        columns: The column of each element.
        bin_indices: The bin of each element, among the bins of all columns.
        zero_bins: The bin of the value 0 in each column.
        keys: `bin << ROW_BITS | row` of each element, sorted, and so by column and value.
        key_offsets: The index of each column's first key.
    """

    row_offsets: Ints
    columns: Ints
    bin_indices: Ints
    zero_bins: Ints
    keys: Ints
    key_offsets: Ints


@kernel
def write_distinct_values(
    features: FeatureMatrix,
    row_count: int,
    columns: Ints,
    hash_set: Ints,
    distinct_values: Floats,
    distinct_counts: Ints,
    start: int,
    stop: int,
) -> None:
    """Write the distinct non-missing values of `columns[start:stop]`, unsorted, and their number.

    A column's scan stops when its row of `distinct_values` is full. `hash_set` is scratch memory
    for linear probing, whose length is a power of 2. `features` must be in Fortran order.
    """
    slots, slot_mask = get_pointer(hash_set, 0), len(hash_set) - 1
    for j in range(start, stop):
        values, count = get_pointer(features.values, columns[j] * features.column_stride), 0
        for slot in range(len(hash_set)):
            slots[slot] = _EMPTY_SLOT
        for row in range(row_count):
            bits = bitcast(values[row])
            slot = (bits ^ bits >> 32) * 0x2545F4914F6CDD1D >> 40 & slot_mask
            if slots[slot] != bits and values[row] == values[row]:
                while slots[slot] != bits and slots[slot] != _EMPTY_SLOT:
                    slot = (slot + 1) & slot_mask
                if slots[slot] == _EMPTY_SLOT:
                    slots[slot], distinct_values[j, count] = bits, values[row]
                    count += 1
                    if count == distinct_values.shape[1]:
                        break
        distinct_counts[j] = count


@kernel
def write_bin_indices(
    features: FeatureMatrix,
    columns: Ints,
    bins: BinEdges,
    bin_indices: Array,
    scratch: Ints,
    start: int,
    stop: int,
) -> None:
    """Write to `bin_indices[row, j]` the bin of column `columns[j]`, for rows `start` to `stop`.

    The binary searches of a block of rows are interleaved, so that none waits for its own previous
    load. `scratch` has BINNING_BLOCK_SIZE elements. `features` must be in Fortran order.
    """
    lower_bounds = get_pointer(scratch, 0)
    for block_start in range(start, stop, BINNING_BLOCK_SIZE):
        block_size = minimum(BINNING_BLOCK_SIZE, stop - block_start)
        for j in range(len(columns)):
            values = get_pointer(features.values, columns[j] * features.column_stride + block_start)
            highs = get_pointer(bins.highs, bins.offsets[j])
            missing_bin = bins.offsets[j + 1] - bins.offsets[j] - 1
            for i in range(block_size):
                lower_bounds[i] = 0
            remaining = missing_bin
            while remaining > 1:
                half = remaining >> 1
                middle = get_pointer(highs, half - 1)
                for i in range(block_size):
                    lower_bounds[i] += select(middle[lower_bounds[i]] < values[i], half, 0)
                remaining -= half
            output = get_pointer(bin_indices, block_start * len(columns) + j)
            for i in range(block_size):
                is_present = values[i] == values[i]
                output[i * len(columns)] = select(is_present, lower_bounds[i], missing_bin)


@kernel
def rank_sparse_values(
    packed_indices: Array, columns: Ints, distinct_counts: Ints, last_ranks: Ints, ranks: Ints
) -> None:
    """Write each element's dense rank within its column, and each column's distinct count.

    `packed_indices` sorts the elements of all columns together. Missing values rank last.
    `last_ranks` is zeroed scratch memory, for the overall rank of each column's latest value.
    """
    overall_rank = 0
    for index in range(len(packed_indices)):
        packed = packed_indices[index]
        element, is_missing = packed >> INDEX_SHIFT, packed & MISSING_FLAG != 0
        column = columns[element]
        overall_rank += packed & NEW_VALUE_FLAG
        distinct_counts[column] += (last_ranks[column] != overall_rank) & (not is_missing)
        ranks[element] = distinct_counts[column] - 1 + is_missing
        last_ranks[column] = overall_rank


@kernel
def decode_bin_indices(
    samples: NodeSamples,
    nodes: Ints,
    question_offsets: Ints,
    question_columns: Ints,
    bin_indices: Array,
    bins: BinEdges,
    features: Floats,
) -> None:
    """Write the upper edge of its bin to each element of `features` that a question reads.

    `nodes[i]` has the questions from `question_offsets[i]` up to the next offset. `features` is a
    flattened matrix in Fortran order.
    """
    rows, column_count = get_pointer(samples.rows, 0), bin_indices.shape[1]
    for i in range(len(nodes)):
        for question in range(question_offsets[i], question_offsets[i + 1]):
            column = question_columns[question]
            column_bins = get_pointer(bin_indices, column)
            highs = get_pointer(bins.highs, bins.offsets[column])
            values = get_pointer(features, column * len(bin_indices))
            for sample in range(samples.offsets[nodes[i]], samples.offsets[nodes[i] + 1]):
                values[rows[sample]] = highs[column_bins[rows[sample] * column_count]]
