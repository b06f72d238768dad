"""Searching a sparse table's nodes only on the columns that they store.

A table of candidates is as wide as its largest node needs, so nodes are batched by size.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from purecart.arrays import Ints, set_read_only
from purecart.engine.local_store import LocalStore
from purecart.growth.candidates import Choices, create_choices
from purecart.growth.frontier import Frontier
from purecart.kernels.questions import concatenate_questions
from purecart.kernels.search.types import NO_CONSTRAINTS, SearchConstraints
from purecart.kernels.sort import RADIX_SIZE
from purecart.kernels.sparse_columns import count_stored_values, write_stored_columns
from purecart.kernels.types import NodeSamples

#: A table with fewer candidates than this is quicker to search in one batch.
MIN_BATCHED_CANDIDATES = 2**15


def has_sparse_rows(frontier: Frontier) -> bool:
    """Return whether the frontier's rows are held in this process, as a sparse table."""
    return (
        isinstance(frontier.store, LocalStore)
        and frontier.store.shared.features.sparse_index is not None
    )


def choose_in_batches(
    choose: Callable[[Frontier, SearchConstraints], Choices], frontier: Frontier
) -> Choices:
    """Return the choices of all open nodes, from a call of `choose` for each batch."""
    column_count, value_counts = len(frontier.setting.tie_ranks), _count_stored_values(frontier)
    if len(value_counts) * column_count < MIN_BATCHED_CANDIDATES + 4 * value_counts.sum():
        return choose(frontier, NO_CONSTRAINTS)
    # Sizes within a batch differ by a factor of up to 4. Batch -1 is searched on all columns.
    size_classes = np.log2(np.maximum(value_counts, 64)) // 2
    batch_ids = np.where(2 * value_counts > column_count, -1, size_classes)
    batches = (frontier.only(batch_ids == batch_id) for batch_id in np.unique(batch_ids))
    results = [choose(batch, SearchConstraints(list_stored_columns(batch))) for batch in batches]
    nodes = np.concatenate([choices.frontier.nodes for choices in results])
    order = nodes.argsort()
    return create_choices(
        frontier.only(frontier.nodes.searchsorted(nodes[order])),
        concatenate_questions([choices.questions for choices in results]).take(order),
        np.concatenate([choices.gain for choices in results])[order],
        np.concatenate([choices.sides for choices in results])[order],
    )


def list_stored_columns(frontier: Frontier) -> Ints:
    """Return `SearchConstraints.columns` without each node's all-zero columns, if most are so."""
    if not has_sparse_rows(frontier):
        return NO_CONSTRAINTS.columns
    column_count = len(frontier.setting.tie_ranks)
    width = _count_stored_values(frontier).max(initial=1)
    if 2 * width > column_count:
        return NO_CONSTRAINTS.columns
    columns = np.empty((len(frontier), width), np.int64)
    markers, scratch = np.zeros(column_count, np.int32), np.empty(2 * width + RADIX_SIZE, np.int64)
    write_stored_columns(*_get_sparse_nodes(frontier), markers, scratch, columns)
    return set_read_only(columns)


def _count_stored_values(frontier: Frontier) -> Ints:
    """Return the number of values that the rows of each open node store."""
    counts = np.zeros(len(frontier), np.int64)
    count_stored_values(*_get_sparse_nodes(frontier), counts)
    return counts


class _SparseNodes(NamedTuple):
    """The samples of the open nodes, and the CSR index of the table."""

    samples: NodeSamples
    nodes: Ints
    row_offsets: Ints
    column_indices: Ints


def _get_sparse_nodes(frontier: Frontier) -> _SparseNodes:
    store = frontier.store
    assert isinstance(store, LocalStore)
    assert store.shared.features.sparse_index is not None
    return _SparseNodes(store.samples, frontier.nodes, *store.shared.features.sparse_index)
