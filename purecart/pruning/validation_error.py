"""The preparation of validation rows for the kernels that compute their errors."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from purecart.arrays import Ints, set_read_only
from purecart.data import Dataset
from purecart.data.feature_matrix import to_feature_matrix
from purecart.data.hashing import compute_row_hashes
from purecart.errors import DataError
from purecart.kernels.predict import LeafFractions
from purecart.kernels.pruning.validation_error import (
    ABSOLUTE,
    LOSS,
    POISSON,
    SQUARED,
    ErrorEvaluator,
)
from purecart.leaf_models.lookup import resolve_leaf_model
from purecart.pruning.risk import get_class_weights
from purecart.tree.leaf_assignment import find_terminal_nodes, iter_leaf_fractions
from purecart.tree.node_predictions import compute_negative_expected_loss
from purecart.tree.precision import conform_to_tree
from purecart.tree.tree import Tree


def create_error_evaluator(tree: Tree, data: Dataset) -> ErrorEvaluator:
    """Return the evaluator of `tree` on `data`, with the error measure of the tree's criterion."""
    resolve_leaf_model(tree, None)  # The kernels cannot evaluate a LeafModel's loss.
    predictions, loss = tree._predictions, tree._predictions.loss
    regression_kind = {"absolute_error": ABSOLUTE, "poisson": POISSON}.get(tree.criterion, SQUARED)
    evaluator = ErrorEvaluator(
        kind=LOSS if tree.classes else regression_kind,
        outputs=predictions.numerators,
        denominators=predictions.denominators,
        models=predictions.models,
        equations=predictions.equations,
        features=to_feature_matrix(data.stored),
        rows=np.arange(len(data)),
        targets=np.array(data.y.reshape(len(data), -1), float, order="C"),
        weights=data.weights,
        class_weights=get_class_weights(tree),
        loss=set_read_only(np.empty((0, 0))) if loss is None else loss,
    )
    if loss is None:
        return evaluator
    return evaluator.with_outputs(compute_negative_expected_loss(predictions.outputs, loss))


def encode_validation_data(tree: Tree, validation: Any) -> Dataset:
    """Return a dataset, or a table that contains the target, under the schema of `tree`."""
    data = conform_to_tree(tree, validation)
    if not len(data):
        raise DataError("validation has no rows; pass rows that the tree was not grown on.")
    return data


def get_canonical_order(data: Dataset) -> Ints:
    """Return the row indices ordered by row content, so that sums are independent of row order."""
    return np.argsort(compute_row_hashes(data) + data.weights.view(np.uint64))


def iter_leaf_assignments(
    tree: Tree, data: Dataset, start_nodes: Ints | None = None
) -> Iterator[LeafFractions]:
    """Yield the `iter_leaf_fractions` of all rows of `data`, in canonical order.

    Each row starts at the root, or at its node in `start_nodes`.
    """
    order = get_canonical_order(data)
    if start_nodes is None:
        start_nodes = find_terminal_nodes(tree, data.stored, threads=1)
    else:
        order = order[start_nodes[order].argsort(kind="stable")]
    return iter_leaf_fractions(tree, data.stored, order, start_nodes)
