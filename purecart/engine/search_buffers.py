"""The scratch buffers of a search job, which a thread reuses while they are large enough."""

from math import isqrt
from operator import le
from typing import Any, NamedTuple

import numpy as np

from purecart.kernels.histogram import allocate_histogram
from purecart.kernels.jit import PlainTuple, to_plain_tuple
from purecart.kernels.search.numeric import CHUNK_STRIDE
from purecart.kernels.search.workspace import (
    SEARCH_STATE_DTYPE,
    TABLE_BUFFER_SIZE,
    ColumnBuffers,
    Workspace,
)
from purecart.kernels.sort import RADIX_SIZE


class BufferSizes(NamedTuple):
    """The maxima that determine the size of a job's buffers.

    Attributes:
        histogram_bins: The bins of the histogram that the job computes for a node.
        width: The statistics in a table row.
        samples: The samples of a node, if they are searched as items.
        binned_statistics: The statistics in all items of one binned column.
        sort_keys: The keys that are sorted at once.
        marks: The length of `ColumnBuffers.marks`.
        grouped_levels: `SplitRules.max_grouped_levels`.
        multiway_levels: `SplitRules.max_multiway_levels`.
    """

    histogram_bins: int
    width: int
    samples: int
    binned_statistics: int
    sort_keys: int
    marks: int
    grouped_levels: int
    multiway_levels: int


class SearchBuffers(NamedTuple):
    """A `Workspace` and `ColumnBuffers` of arrays, and the sizes that they were allocated for."""

    sizes: BufferSizes
    workspace: PlainTuple
    column_buffers: PlainTuple


def reserve_buffers(previous: SearchBuffers | None, sizes: BufferSizes) -> SearchBuffers:
    """Return `previous` if it is large enough for `sizes`, and else new buffers."""
    if previous and all(map(le, sizes, previous.sizes, strict=True)):
        return previous
    width, binned_size = sizes.width, sizes.binned_statistics + 1
    item_count = 1 + max(sizes.samples + 1, binned_size)
    # The constants allow for a level of missing values, and for writes one past the last element.
    row_size, level_count = width + 3, min(sizes.grouped_levels, item_count) + 4
    # A chunk of the threshold search is longer than the square root of the item count.
    chunk_count, branch_count = isqrt(item_count) + 2, min(sizes.multiway_levels, item_count)
    state: Any = np.zeros(1, SEARCH_STATE_DTYPE)  # The kernel takes its one record.
    workspace = Workspace(
        state=state,
        node_total=np.empty(row_size),
        total=np.empty(row_size),
        left=np.empty(row_size),
        best_left=np.empty(row_size),
        tables=np.empty(max(TABLE_BUFFER_SIZE + 4, max(2, branch_count) * width)),
        split_indices=np.empty(TABLE_BUFFER_SIZE, np.int64),
        scores=np.empty(max(item_count, TABLE_BUFFER_SIZE)),
        # The running median needs most: a cost per item, and block sums of under 6 x width.
        criterion_scratch=np.empty(item_count + 6 * width + TABLE_BUFFER_SIZE),
        chunk_bounds=np.empty(chunk_count),
        corner_tables=np.empty(CHUNK_STRIDE * chunk_count),
        reordered_indices=np.empty(item_count, np.uint32),
        level_offsets=np.empty(level_count, np.int64),
        level_keys=np.empty(level_count, np.int64),
        level_branches=np.empty(level_count, np.int64),
    )
    column_buffers = ColumnBuffers(
        packed_indices=np.empty(item_count, np.uint32),
        slots=np.empty(binned_size, np.int32),
        contributions=np.empty(binned_size),
        sizes=np.empty(binned_size),
        value_indices=np.empty(binned_size, np.int32),
        histogram=allocate_histogram((1 + sizes.histogram_bins) * (2 + width)),
        nonempty_bins=np.empty(binned_size, np.int32),
        marks=np.zeros(sizes.marks + 1, np.int64),
        values=np.empty(sizes.samples),
        sort_keys=np.empty(2 * sizes.sort_keys + RADIX_SIZE, np.int64),
    )
    return SearchBuffers(sizes, to_plain_tuple(workspace), to_plain_tuple(column_buffers))
