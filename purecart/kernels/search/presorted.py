"""The storage mode of columns that are sorted at the root and partitioned at each depth."""

from typing import NamedTuple

import numpy as np

from purecart.arrays import Array, Floats
from purecart.kernels.intrinsics import get_pointer, to_int64
from purecart.kernels.jit import jit_inline
from purecart.kernels.search.column import search_column
from purecart.kernels.search.types import CategoryBuffer
from purecart.kernels.search.workspace import (
    ColumnItems,
    JobContext,
    NodeContext,
    SortedColumn,
    Workspace,
)


class PresortedStorage(NamedTuple):
    """The feature values in column-major order, and a row of packed indices per sorted column."""

    values: Floats
    column_stride: int
    packed_indices: Array


@jit_inline
def search_presorted_columns(
    job: JobContext,
    node: NodeContext,
    storage: PresortedStorage,
    workspace: Workspace,
    categories: CategoryBuffer | None,
) -> None:
    """Search the sorted columns among a job's options. Their items are the node's samples."""
    for option in range(job.first_option, job.stop_option):
        rank = job.column_ranks[node.columns[option]]
        if rank < job.sorted_column_count:
            values = get_pointer(storage.values, node.columns[option] * storage.column_stride)
            slots, contributions, _, slot_width, _ = job.contributions
            items = ColumnItems(
                slots, contributions, job.sizes, job.rows, values, values, slot_width,
                node.is_paired,
            )  # fmt: skip
            offset = rank * storage.packed_indices.shape[1] + node.start
            packed_indices = get_pointer(storage.packed_indices, offset)
            column = SortedColumn(
                option, items, packed_indices, node.stop - node.start, to_int64(-1)
            )
            search_column(job, node, column, np.nan, 0, workspace, categories)
