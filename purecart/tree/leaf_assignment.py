"""Routing of rows to the leaves of a tree."""

from collections.abc import Iterator

import numpy as np

from purecart.arrays import Array, Ints
from purecart.data.feature_matrix import to_feature_matrix
from purecart.data.sparse import SparseMatrix
from purecart.kernels.predict import (
    ROW_BLOCK_SIZE,
    CsrArrays,
    LeafFractions,
    route_dense_rows,
    route_sparse_rows,
    write_leaf_fractions,
)
from purecart.kernels.thread_pool import ThreadPool
from purecart.kernels.types import FeatureMatrix
from purecart.tree.tree import Tree

#: The number of samples in a batch of `iter_leaf_fractions`, unless the tree has more leaves.
LEAF_BATCH_SIZE = 2**16
#: The number of elements in a dense block of sparse rows, unless one row has more.
SPARSE_BLOCK_SIZE = 2**16


def find_terminal_nodes(
    tree: Tree, features: Array | SparseMatrix, threads: int | None = None
) -> Ints:
    """Return each row's terminal node: its leaf, or the split that first divides it."""
    if not isinstance(features, np.ndarray):
        return _find_sparse_terminal_nodes(tree, features, threads)
    transitions, routes = tree._predictions.transitions, tree._arrays.routes
    matrix, row_count = to_feature_matrix(features), len(features)
    terminal_nodes = np.empty(row_count, np.int64)

    def route_rows(start: int, stop: int) -> None:
        scratch = np.empty(3 * ROW_BLOCK_SIZE, np.uint32)
        route_dense_rows(transitions, routes, matrix, terminal_nodes, scratch, start, stop)

    if row_count <= ROW_BLOCK_SIZE:
        route_rows(0, row_count)
    else:
        with ThreadPool(threads) as thread_pool:
            thread_pool.run_ranges(route_rows, row_count, row_count * tree.depth / 2)
    return terminal_nodes


def _find_sparse_terminal_nodes(tree: Tree, matrix: SparseMatrix, threads: int | None) -> Ints:
    """Return `find_terminal_nodes` of a CSR matrix, in time independent of its implicit zeros."""
    transitions, routes = tree._predictions.transitions, tree._arrays.routes
    row_count, column_count = matrix.shape
    terminal_nodes = np.empty(row_count, np.int64)
    csr = CsrArrays(
        np.require(matrix.indptr, np.int64, ("C", "W")),
        np.require(matrix.indices, np.int32, ("C", "W")),
        np.require(matrix.data, np.float64, ("C", "W")),
    )
    block_row_count = max(
        1, min(row_count, ROW_BLOCK_SIZE, SPARSE_BLOCK_SIZE // (1 + column_count))
    )

    def route_rows(start: int, stop: int) -> None:
        block = FeatureMatrix(np.zeros(block_row_count * column_count), 1, block_row_count)
        scratch, indices = np.empty(3 * ROW_BLOCK_SIZE, np.uint32), np.empty(matrix.nnz, np.int32)
        route_sparse_rows(
            transitions, routes, block, terminal_nodes, scratch, csr, indices, start, stop
        )

    with ThreadPool(threads) as thread_pool:
        thread_pool.run_ranges(route_rows, row_count, 2 * row_count * tree.depth + 4 * matrix.nnz)
    return terminal_nodes


def iter_leaf_fractions(
    tree: Tree, features: Array | SparseMatrix, rows: Ints, terminal_nodes: Ints
) -> Iterator[LeafFractions]:
    """Route `rows` on from their `terminal_nodes`, and yield the leaves that they reach in batches.

    A row's samples are adjacent, in branch order, and in one batch.
    """
    if not len(rows):
        return
    transitions, routes = tree._predictions.transitions, tree._arrays.routes
    capacity = min(len(rows) * tree.n_leaves, max(LEAF_BATCH_SIZE, 2 * tree.n_leaves))
    stack = np.empty(tree.n_leaves, np.int64), np.empty(tree.n_leaves)
    matrix, start = to_feature_matrix(features), 0
    while start < len(rows):
        sample_rows, leaves = np.empty((2, capacity), np.int64)
        batch = LeafFractions(sample_rows, leaves, np.empty(capacity))
        start, count = write_leaf_fractions(
            transitions, routes, matrix, rows, terminal_nodes, start, *stack, batch
        )
        yield LeafFractions(sample_rows[:count], leaves[:count], batch.fractions[:count])
