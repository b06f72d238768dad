"""Predictions for tables and single rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from toolz import identity

from purecart.arrays import Array, Floats, Ints
from purecart.data import Dataset
from purecart.data.encoding import (
    NarrowColumns,
    encode_with_dtypes,
    find_narrow_columns,
    is_encoded,
    list_narrow_columns,
    to_checked_csr,
)
from purecart.data.feature_matrix import to_feature_matrix
from purecart.data.sparse import is_sparse
from purecart.errors import SettingError
from purecart.kernels.predict import apply_linear_models, sum_leaf_outputs
from purecart.kernels.thread_pool import ThreadPool
from purecart.tree.leaf_assignment import find_terminal_nodes, iter_leaf_fractions
from purecart.tree.precision import adapt_thresholds
from purecart.tree.tree import Tree, check_tree

#: Maps (tree, features, the result of `find_terminal_nodes`, threads) to a result for each row.
type PredictionFunction = Callable[[Tree, Array, Ints, int | None], Array]

#: The number of elements of a sparse matrix that are densified at a time, to encode their levels.
DENSE_BATCH_SIZE = 2**22


def predict(tree: Tree, table: Any, *, threads: int | None = None) -> Array:
    """Return the class or value that a tree predicts for each row of a table, or for one row.

    Columns are matched by name. The class is the one of least expected loss, by default the most
    probable; on a tie, the first. Under a `LeafModel`, the result is its value or vector.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.id3(), pc.dataset(pc.datasets.weather(), target="play"))
    >>> pc.predict(tree, {"outlook": "sunny", "humidity": "high", "windy": None}).tolist()
    ['no']
    """
    check_tree(tree)
    if not tree.classes:
        values = run_prediction(tree, table, predict_outputs, threads)
        return values[:, 0] if values.shape[1] == 1 else values
    return tree._predictions.classes.take(
        run_prediction(tree, table, predict_class_indices, threads)
    )


def predict_proba(tree: Tree, table: Any, *, threads: int | None = None) -> Floats:
    """Return each row's class probabilities, in the order of `tree.classes`.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.c45(), pc.dataset(pc.datasets.weather(), target="play"))
    >>> pc.predict_proba(tree, {"outlook": None, "humidity": "high", "windy": None}).round(2)
    array([[0.5, 0.5]])
    """
    check_tree(tree)
    if not tree.classes:
        raise SettingError("A regression tree has no class probabilities; use `predict`.")
    return run_prediction(tree, table, predict_outputs, threads)


def apply(tree: Tree, table: Any, *, threads: int | None = None) -> Ints:
    """Return the leaf that each row reaches, as its index in `tree.nodes`.

    A row that is divided among several leaves gets the first of those with the greatest share.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.id3(), pc.dataset(pc.datasets.weather(), target="play"))
    >>> [leaf] = pc.apply(tree, {"outlook": "overcast", "humidity": None, "windy": None})
    >>> tree.nodes[leaf].summary.counts
    (0.0, 4.0)
    """
    check_tree(tree)
    return run_prediction(tree, table, find_dominant_leaves, threads)


def run_prediction(
    tree: Tree, table: Any, compute_results: PredictionFunction, threads: int | None = None
) -> Array:
    """Encode `table`, route its rows through `tree`, and return `compute_results` of them."""
    schema, required_columns = tree.schema, tree._predictions.required_columns
    narrow_columns: NarrowColumns = ()
    if isinstance(table, Dataset) and table.schema.columns == schema.columns:
        features, narrow_columns = table.stored, list_narrow_columns(table, required_columns)
    elif type(table) is np.ndarray or not is_sparse(table):
        features, narrow_columns = encode_with_dtypes(schema, table, required_columns, threads)
    elif not is_encoded(schema, features := to_checked_csr(schema, table), required_columns):
        batch_row_count = 1 + DENSE_BATCH_SIZE // (1 + features.shape[1])
        batches = (
            features[i : i + batch_row_count].toarray()
            for i in range(0, features.shape[0] or 1, batch_row_count)
        )
        return np.concatenate(
            [run_prediction(tree, batch, compute_results, threads) for batch in batches]
        )
    else:
        narrow_columns = find_narrow_columns(schema, table, required_columns)
    tree = adapt_thresholds(tree, narrow_columns)
    return compute_results(tree, features, find_terminal_nodes(tree, features, threads), threads)


def predict_class_indices(
    tree: Tree, features: Array, terminal_nodes: Ints, threads: int | None = None
) -> Ints:
    """Return the index of each row's predicted class."""
    class_indices = tree._predictions.labels.take(terminal_nodes)
    _predict_divided_rows(
        tree, features, terminal_nodes, tree._predictions.select_labels, class_indices, threads
    )
    return class_indices


def find_dominant_leaves(
    tree: Tree, features: Array, terminal_nodes: Ints, _threads: int | None = None
) -> Ints:
    """Return the leaf with the greatest fraction of each row; the first on a tie."""
    dominant_leaves = terminal_nodes.copy()
    for rows, leaves, fractions in iter_leaf_fractions(
        tree, features, _find_divided_rows(tree, terminal_nodes), terminal_nodes
    ):
        dominant_samples = np.lexsort((-fractions, rows))[np.diff(rows, prepend=-1) != 0]
        dominant_leaves[rows[dominant_samples]] = leaves[dominant_samples]
    return dominant_leaves


def predict_outputs(
    tree: Tree, features: Array, terminal_nodes: Ints, threads: int | None = None
) -> Floats:
    """Return the class probabilities or targets of each row."""
    results = compute_node_outputs(tree, features, None, terminal_nodes)
    _predict_divided_rows(tree, features, terminal_nodes, identity, results, threads)
    return results


def compute_node_outputs(tree: Tree, features: Array, rows: Ints | None, nodes: Ints) -> Floats:
    """Return the output of `nodes[i]`, as a leaf, for `rows[i]`; for row i if `rows` is None."""
    predictions = tree._predictions
    results = predictions.outputs.take(nodes, 0)
    if len(predictions.equations.records):
        rows = np.arange(len(nodes)) if rows is None else rows
        apply_linear_models(
            predictions.equations,
            predictions.models[nodes],
            to_feature_matrix(features),
            rows,
            results,
        )
    return results


def _find_divided_rows(tree: Tree, terminal_nodes: Ints) -> Ints:
    return (~tree._predictions.is_leaf.take(terminal_nodes)).nonzero()[0]


def _predict_divided_rows(
    tree: Tree,
    features: Array,
    terminal_nodes: Ints,
    convert_outputs: Callable[[Floats], Array],
    results: Array,
    threads: int | None,
) -> None:
    """Set `results` of each divided row to `convert_outputs` of its leaves' weighted mean."""
    divided_rows = _find_divided_rows(tree, terminal_nodes)

    def predict_rows(start: int, stop: int) -> None:
        for rows, leaves, fractions in iter_leaf_fractions(
            tree, features, divided_rows[start:stop], terminal_nodes
        ):
            outputs = compute_node_outputs(tree, features, rows, leaves)
            count = sum_leaf_outputs(rows, fractions, outputs)
            results[rows[:count]] = convert_outputs(outputs[:count])

    if len(divided_rows):
        with ThreadPool(threads) as thread_pool:
            thread_pool.run_ranges(
                predict_rows, len(divided_rows), 10 * len(divided_rows) * tree.depth
            )
