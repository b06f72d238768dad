"""Histograms. Each bin holds the total size of its samples, then their summed contributions."""

from typing import NamedTuple

import numpy as np

from purecart.arrays import Array, Floats, Ints
from purecart.kernels.intrinsics import (
    PREFETCH_DISTANCE,
    Pointer,
    add_vector,
    get_pointer,
    minimum,
    prefetch,
    to_int64,
    to_pointers,
)
from purecart.kernels.jit import PlainTuple, jit_helper, jit_inline, kernel
from purecart.kernels.types import RowContributions

#: The histogram index of a node without a histogram.
NO_HISTOGRAM = -1
#: The temporary histogram index of a node that needs a histogram.
_REQUIRED = -2


class Histograms(NamedTuple):
    """The histograms of some nodes of one depth.

    Attributes:
        indices: Each node's index in `sums`, or NO_HISTOGRAM. Empty if no node has a histogram.
        sums: An array of histograms by bins by numbers per bin.
    """

    indices: Ints
    sums: Floats


@jit_inline
def get_bin_width(width: int) -> int:
    """Return the numbers per bin for `width` statistics. 3 is padded to 4, for one vector add."""
    return 4 if width == 2 else 1 + width


def allocate_histogram(size: int) -> Floats:
    """Return `size` zeros, aligned to 32 bytes so that no bin of 4 spans two cache lines."""
    buffer = np.zeros(size + 3)
    start = -buffer.ctypes.data // 8 % 4
    return buffer[start : start + size]


@jit_helper
def accumulate_histogram(
    rows: Pointer,
    contributions: RowContributions,
    sizes: Pointer,
    bin_indices: Array,
    bin_offsets: Pointer,
    sample_range: tuple[int, int],
    column_range: tuple[int, int],
    width: int,
    histogram: Pointer,
) -> None:
    """Add the samples in `sample_range` to `histogram`, for the columns in `column_range`."""
    slot_width, bin_width = contributions.slot_width, get_bin_width(width)
    column_start, column_stop = column_range
    for sample in range(sample_range[0], sample_range[1]):
        row_bins = get_pointer(bin_indices, rows[sample] * bin_indices.shape[1])
        terms = get_pointer(contributions.values, sample * slot_width)
        later_row = rows[minimum(sample + PREFETCH_DISTANCE, sample_range[1] - 1)]
        later_bins = get_pointer(bin_indices, later_row * bin_indices.shape[1])
        prefetch(get_pointer(later_bins, column_start))
        prefetch(get_pointer(later_bins, column_stop - 1))
        size, first_term = sizes[sample], terms[0]
        if width == slot_width == 2:
            vector = size, first_term, terms[1], 0.0
            for j in range(column_start, column_stop):
                add_vector(get_pointer(histogram, 4 * (bin_offsets[j] + row_bins[j])), vector)
            continue
        slot = 1 + contributions.slots[sample] * slot_width
        if slot_width == 1:
            for j in range(column_start, column_stop):
                sums = get_pointer(histogram, (bin_offsets[j] + row_bins[j]) * bin_width)
                sums[0], sums[slot] = sums[0] + size, sums[slot] + first_term
            continue
        pair = first_term, terms[1]
        for j in range(column_start, column_stop):
            sums = get_pointer(histogram, (bin_offsets[j] + row_bins[j]) * bin_width)
            sums[0] += size
            add_vector(get_pointer(sums, slot), pair)
        for k in range(2, slot_width):
            for j in range(column_start, column_stop):
                histogram[(bin_offsets[j] + row_bins[j]) * bin_width + slot + k] += terms[k]


@kernel
def compute_histograms(
    rows: Ints,
    plain_contributions: PlainTuple,
    sizes: Floats,
    bin_indices: Array,
    bin_offsets: Ints,
    width: int,
    ranges: Ints,
    sums: Floats,
) -> None:
    """For each (index, start, stop) in `ranges`, add that range of samples to `sums[index]`."""
    inputs = (
        get_pointer(rows, 0),
        to_pointers(RowContributions(*plain_contributions)),
        get_pointer(sizes, 0),
        bin_indices,
        get_pointer(bin_offsets, 0),
    )
    column_range = to_int64(0), bin_indices.shape[1]
    histogram_size = sums.shape[1] * sums.shape[2]
    for i in range(len(ranges)):
        histogram = get_pointer(sums, ranges[i, 0] * histogram_size)
        accumulate_histogram(*inputs, (ranges[i, 1], ranges[i, 2]), column_range, width, histogram)


@kernel
def assign_histogram_indices(
    sample_counts: Ints,
    required_nodes: Ints,
    child_offsets: Ints,
    parent_indices: Ints,
    max_branch_count: int,
    indices: Ints,
    accumulated_nodes: Ints,
    subtractions: Ints,
) -> tuple[int, int]:
    """Fill in the last three arrays, and return the used lengths of the last two.

    `plan_histograms`, in engine/histograms.py, describes the arguments and the result.
    """
    for node in range(len(indices)):
        indices[node] = NO_HISTOGRAM
    for i in range(len(required_nodes)):
        indices[required_nodes[i]] = _REQUIRED
    subtracted_count = 0
    for split in range(len(parent_indices)):
        first_child, stop = child_offsets[split], child_offsets[split + 1]
        largest = first_child
        for child in range(first_child, stop):
            if sample_counts[child] > sample_counts[largest]:
                largest = child
        if (
            parent_indices[split] != NO_HISTOGRAM
            and indices[largest] == _REQUIRED
            and stop - first_child <= max_branch_count
        ):
            for child in range(first_child, stop):
                if sample_counts[child]:
                    indices[child] = _REQUIRED
            indices[largest] = subtracted_count
            subtractions[subtracted_count, 0] = parent_indices[split]
            subtractions[subtracted_count, 1] = first_child
            subtractions[subtracted_count, 2] = stop
            subtracted_count += 1
    accumulated_count = 0
    for node in range(len(indices)):
        if indices[node] == _REQUIRED:
            indices[node] = subtracted_count + accumulated_count
            accumulated_nodes[accumulated_count] = node
            accumulated_count += 1
    return accumulated_count, subtracted_count


@kernel
def subtract_histograms(
    parent_sums: Floats, subtractions: Ints, indices: Ints, sums: Floats
) -> None:
    """Set `sums[i]` to the parent's histogram minus the siblings', for each `subtractions[i]`."""
    histogram_size = sums.shape[1] * sums.shape[2]
    for i in range(len(subtractions)):
        difference = get_pointer(sums, i * histogram_size)
        parent = get_pointer(parent_sums, subtractions[i, 0] * histogram_size)
        for k in range(histogram_size):
            difference[k] = parent[k]
        for child in range(subtractions[i, 1], subtractions[i, 2]):
            if indices[child] != i and indices[child] != NO_HISTOGRAM:
                sibling = get_pointer(sums, indices[child] * histogram_size)
                for k in range(histogram_size):
                    difference[k] -= sibling[k]
