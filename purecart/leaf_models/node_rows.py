"""The rows that reach each node of a tree, in an order that depends only on their content."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from purecart.arrays import Ints
from purecart.data import Dataset
from purecart.data.dataset import take_deferred
from purecart.data.hashing import sort_by_content
from purecart.engine.local_store import LocalStore
from purecart.engine.storage import Exact
from purecart.kernels.reproducible_sum import NO_SUM_BOUNDS
from purecart.kernels.thread_pool import ThreadPool
from purecart.tree.arrays import select_routes
from purecart.tree.tree import Tree


class NodeRows(NamedTuple):
    """The rows of one node.

    Attributes:
        node: The node's index in `tree.nodes`.
        rows: Its rows. A row that is divided among branches has a fraction of its weight.
        row_indices: Their indices in the dataset that was routed.
    """

    node: int
    rows: Dataset
    row_indices: Ints


def iter_node_rows(tree: Tree, data: Dataset) -> Iterator[NodeRows]:
    """Yield the rows of each node that any row reaches, in breadth-first order.

    Only one depth's row indices are held at a time, and features are copied only if they are read.
    """
    order, arrays = sort_by_content(data), tree._arrays
    sorted_data, branch_counts = data.take(order), arrays.branch_counts
    store = LocalStore.from_dataset(sorted_data, Exact(), True, ThreadPool(1))
    whole = data.whole
    for depth, (start, stop) in enumerate(pairwise(arrays.depth_offsets), data.depth):
        indices, weights, offsets = store.samples
        for node in store.sample_counts.nonzero()[0].tolist():
            samples = slice(offsets.item(node), offsets.item(node + 1))
            node_indices = indices[samples].astype(np.int64)
            rows = take_deferred(sorted_data, node_indices, weights[samples].copy(), depth, whole)
            yield NodeRows(start + node, rows, order.take(node_indices))
        if len(splits := branch_counts[start:stop].nonzero()[0]):
            routes = select_routes(arrays.routes, start + splits)
            questions = routes.questions.take(routes.question_offsets[:-1])
            store = store.partition(splits, questions, routes, NO_SUM_BOUNDS)
        whole = data if data.whole is None else data.whole
