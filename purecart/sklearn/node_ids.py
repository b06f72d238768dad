"""scikit-learn's node ids for a purecart tree, whose nodes are in breadth-first order."""

from collections.abc import Callable
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse
from sklearn import get_config

from purecart.arrays import Ints, compute_offsets, concatenate_ranges, set_read_only
from purecart.growth.best_first import get_split_gains, list_best_first_splits
from purecart.kernels.thread_pool import ThreadPool
from purecart.kernels.tree_arrays import NodeNumbering, write_decision_paths
from purecart.pruning.subtree_sums import sum_ancestors, sum_subtrees
from purecart.tree import Tree
from purecart.tree.arrays import TreeArrays
from purecart.tree.node_predictions import NodePredictions

type IdFunction = Callable[[TreeArrays], Ints]


_NUMBERING_CACHE: WeakKeyDictionary[NodePredictions, dict[IdFunction, NodeNumbering]] = (
    WeakKeyDictionary()
)


def get_node_numbering(tree: Tree, compute_ids: IdFunction) -> NodeNumbering:
    """Return the ids from `compute_ids`, cached for the lifetime of `tree`."""
    cache, arrays = _NUMBERING_CACHE.setdefault(tree._predictions, {}), tree._arrays
    if compute_ids not in cache:
        path_lengths = sum_ancestors(arrays, np.ones(len(arrays.branch_counts))).astype(np.int64)
        cache[compute_ids] = NodeNumbering(
            *map(set_read_only, (compute_ids(arrays), arrays.parents, path_lengths))
        )
    return cache[compute_ids]


def compute_depth_first_ids(arrays: TreeArrays) -> Ints:
    """Return each node's index in a depth-first preorder traversal."""
    subtree_sizes = sum_subtrees(arrays, np.ones(len(arrays.branch_counts))).astype(np.int64)
    size_offsets = compute_offsets(subtree_sizes)[:-1]
    first_siblings = arrays.routes.child_offsets[arrays.parents].clip(max=len(size_offsets) - 1)
    # A node's id exceeds its parent's by 1 plus the subtree sizes of its earlier siblings.
    id_increments = 1 + size_offsets - size_offsets[first_siblings]
    id_increments[0] = 0
    return sum_ancestors(arrays, id_increments).astype(np.intp)


def compute_best_first_ids(arrays: TreeArrays) -> Ints:
    """Return each node's index in the order that best-first growth creates nodes."""
    branch_counts = arrays.branch_counts
    split_indices = np.array(
        list_best_first_splits(branch_counts, get_split_gains(arrays.routes), len(branch_counts)),
        np.intp,
    )
    node_ids = np.zeros(len(branch_counts), np.intp)
    node_ids[
        concatenate_ranges(arrays.routes.child_offsets[split_indices], branch_counts[split_indices])
    ] = np.arange(1, len(branch_counts))
    return node_ids


def build_path_matrix(numbering: NodeNumbering, leaf_indices: Ints) -> Any:
    """Return a sparse indicator matrix of the node ids from the root to each leaf."""
    offsets = compute_offsets(numbering.lengths.take(leaf_indices))
    paths = np.empty(offsets[-1], np.int32)
    with ThreadPool() as thread_pool:
        thread_pool.run_ranges(
            partial(write_decision_paths, numbering, leaf_indices, offsets, paths),
            len(leaf_indices),
            3 * len(paths),
        )
    index_dtype = sparse.get_index_dtype(maxval=len(paths))
    csr_arrays = np.ones(len(paths), np.intp), paths, offsets.astype(index_dtype)
    as_array = get_config()["sparse_interface"] == "sparray"
    matrix_class = sparse.csr_array if as_array else sparse.csr_matrix
    return matrix_class(csr_arrays, shape=(len(leaf_indices), len(numbering.numbers)))
