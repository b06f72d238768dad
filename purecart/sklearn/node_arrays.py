"""A binary tree as the arrays that scikit-learn documents for `tree_`."""

from typing import NamedTuple

import numpy as np

from purecart.arrays import Array, Floats, Ints, set_read_only
from purecart.errors import TreeError
from purecart.kernels.questions import GROUPS, IS_MISSING, LINEAR, THRESHOLD
from purecart.sklearn._sklearn_compat import (
    SPLIT_CATEGORICAL_BITSET,
    SPLIT_LEAF,
    SPLIT_NUMERIC,
    TREE_LEAF,
    TREE_UNDEFINED,
)
from purecart.sklearn.parameters import get_impurity_scale
from purecart.tree import Tree


class NodeArrays(NamedTuple):
    """Read-only arrays, indexed by node id, with the names and dtypes of scikit-learn's."""

    children_left: Ints
    children_right: Ints
    feature: Ints
    threshold: Floats
    missing_go_to_left: Array
    split_kind: Array
    value: Floats
    impurity: Floats
    n_node_samples: Ints
    weighted_n_node_samples: Floats


def build_node_arrays(tree: Tree, node_ids: Ints, row_counts: Ints | None) -> NodeArrays:
    """Return the arrays of `tree`; raise TreeError if they cannot describe it.

    Args:
        tree: The tree.
        node_ids: The id of each of `tree.nodes`.
        row_counts: The number of training rows of each, or None to use its rounded weight.
    """
    _check_representable(tree)
    routes, summaries = tree._arrays
    splits = np.flatnonzero(tree._arrays.branch_counts)
    questions = routes.questions.records[routes.question_offsets[splits]]
    first_children, kinds = routes.child_offsets[splits], questions["kind"]
    order = np.argsort(node_ids)

    def scatter_splits(values: Array, leaf_value: int, dtype: type[np.number]) -> Array:
        result = np.full(len(node_ids), leaf_value, dtype)
        result[node_ids[splits]] = values
        return result

    thresholds = np.select(
        [kinds == THRESHOLD, kinds == IS_MISSING], [questions["cut"], np.inf], -np.inf
    )
    split_kinds = np.where(kinds == GROUPS, SPLIT_CATEGORICAL_BITSET, SPLIT_NUMERIC)
    missing_goes_left = (routes.fallback_fractions[first_children] > 0) & (kinds != IS_MISSING)
    outputs, weights = tree._predictions.outputs[order], summaries.weight[order]
    arrays = NodeArrays(
        children_left=scatter_splits(node_ids[first_children], TREE_LEAF, np.intp),
        children_right=scatter_splits(node_ids[first_children + 1], TREE_LEAF, np.intp),
        feature=scatter_splits(questions["column"], TREE_UNDEFINED, np.intp),
        threshold=scatter_splits(thresholds, TREE_UNDEFINED, np.float64),
        missing_go_to_left=scatter_splits(missing_goes_left, 0, np.uint8),
        split_kind=scatter_splits(split_kinds, SPLIT_LEAF, np.int8),
        value=outputs[:, None, :] if tree.classes else outputs[:, :, None],
        impurity=summaries.impurity[order] / get_impurity_scale(tree.criterion),
        n_node_samples=(weights.round() if row_counts is None else row_counts[order]).astype(
            np.intp
        ),
        weighted_n_node_samples=weights,
    )
    return NodeArrays(*map(set_read_only, arrays))


def _check_representable(tree: Tree) -> None:
    """Raise a TreeError that names every feature of `tree` that scikit-learn's trees lack."""
    routes, predictions = tree._arrays.routes, tree._predictions
    fractions = routes.fallback_fractions[1:]
    unsupported = {
        "multiway splits (grow it with cart)": tree._arrays.branch_counts > 2,
        "surrogates (grow it with missing=LearnedSide() or Majority())": (
            np.diff(routes.question_offsets) > 1
        ),
        "fractional routing of missing values (grow it with missing=LearnedSide() or Majority())": (
            (fractions > 0) & (fractions < 1)
        ),
        "linear splits (grow it without them)": routes.questions.records["kind"] == LINEAR,
        "linear leaves (grow it without them)": predictions.models[predictions.is_leaf] >= 0,
    }
    if found := [feature for feature, mask in unsupported.items() if mask.any()]:
        raise TreeError(f"A scikit-learn tree cannot hold this tree's {'; '.join(found)}.")
