"""Planning and accumulating the histograms of one depth, for local growth and for Dask.

If contributions are integers that do not change with depth, the histogram of a split's largest
child is exactly its parent's minus its siblings', and its samples need not be read.
"""

from typing import NamedTuple

import numpy as np

from purecart.arrays import Floats, Ints
from purecart.engine.column_index import ColumnIndex
from purecart.kernels.histogram import (
    assign_histogram_indices,
    compute_histograms,
    subtract_histograms,
)
from purecart.kernels.jit import to_plain_tuple
from purecart.kernels.types import NodeSamples, RowContributions


class ParentHistograms(NamedTuple):
    """The histograms of the previous depth that are available for subtraction.

    Attributes:
        indices: The index of each split's histogram at that depth, or NO_HISTOGRAM.
        child_offsets: Split i has the children from `child_offsets[i]` up to the next offset.
    """

    indices: Ints
    child_offsets: Ints


NO_PARENT_HISTOGRAMS = ParentHistograms(np.empty(0, np.int64), np.zeros(1, np.int64))


class HistogramPlan(NamedTuple):
    """How to compute the histograms of a depth. The subtracted ones precede the accumulated ones.

    Attributes:
        indices: The histogram index of each node, or NO_HISTOGRAM.
        accumulated_nodes: The nodes whose samples are read, in ascending order.
        subtractions: A row per subtracted histogram: the index of the parent's histogram, and the
            start and stop of the parent's children.
    """

    indices: Ints
    accumulated_nodes: Ints
    subtractions: Ints

    @property
    def histogram_count(self) -> int:
        """The number of histograms, subtracted or accumulated."""
        return len(self.subtractions) + len(self.accumulated_nodes)

    def apply_subtractions(self, parent_sums: Floats, sums: Floats) -> None:
        """Write the subtracted histograms to `sums`, which already holds the accumulated ones."""
        if len(self.subtractions) and sums.size:
            subtract_histograms(parent_sums, self.subtractions, self.indices, sums)


def plan_histograms(
    sample_counts: Ints,
    required_nodes: Ints,
    parents: ParentHistograms = NO_PARENT_HISTOGRAMS,
    max_branch_count: int | None = None,
) -> HistogramPlan:
    """Plan a histogram for each of `required_nodes`, given the `sample_counts` of all nodes.

    A required node gets its histogram by subtraction if it is the largest child (the first, on a
    tie) of a split that has a histogram and at most `max_branch_count` children. Its non-empty
    siblings are then accumulated, whether they are required or not.
    """
    node_count = len(sample_counts)
    indices, accumulated_nodes = np.empty(node_count, np.int64), np.empty(node_count, np.int64)
    subtractions = np.empty((len(parents.indices), 3), np.int64)
    accumulated_count, subtracted_count = assign_histogram_indices(
        sample_counts,
        required_nodes,
        parents.child_offsets,
        parents.indices,
        max_branch_count or node_count,
        indices,
        accumulated_nodes,
        subtractions,
    )
    return HistogramPlan(
        indices, accumulated_nodes[:accumulated_count], subtractions[:subtracted_count]
    )


def get_sample_ranges(samples: NodeSamples, nodes: Ints, first_index: int = 0) -> Ints:
    """Return a row of (histogram index, sample start, sample stop) for each of `nodes`."""
    ranges = np.empty((len(nodes), 3), np.int64)
    ranges[:, 0] = np.arange(first_index, first_index + len(nodes))
    ranges[:, 1], ranges[:, 2] = samples.offsets[nodes], samples.offsets[1:][nodes]
    return ranges


def add_to_histograms(
    sums: Floats,
    width: int,
    column_index: ColumnIndex,
    samples: NodeSamples,
    contributions: RowContributions,
    sizes: Floats,
    ranges: Ints,
) -> None:
    """Add the samples in `ranges` to the histograms `sums`, of `width` statistics per bin."""
    binned_columns = column_index.bin_indices, column_index.bins.offsets
    compute_histograms(
        samples.rows, to_plain_tuple(contributions), sizes, *binned_columns, width, ranges, sums
    )
