"""Every private scikit-learn name that purecart uses. pyproject.toml caps the version for them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.tree._tree import MAX_NUM_CATEGORIES_PY, NODE_DTYPE, TREE_LEAF, TREE_UNDEFINED, Tree
from sklearn.tree._utils import (
    SPLIT_CATEGORICAL_BITSET,
    SPLIT_CATEGORICAL_HASH,
    SPLIT_LEAF,
    SPLIT_NUMERIC,
    _py_mix_uint32,
)
from sklearn.utils.validation import _check_categorical_features

from purecart.arrays import Array, Floats, Ints, Mask
from purecart.data import Schema

__all__ = ["SPLIT_CATEGORICAL_BITSET", "SPLIT_LEAF", "SPLIT_NUMERIC", "TREE_LEAF", "TREE_UNDEFINED"]

#: The number of categories that a node's bitset holds.
MAX_CATEGORIES: int = MAX_NUM_CATEGORIES_PY
#: The fields of a node, other than its bitset. Each is also a documented array of `tree_`.
_NODE_FIELDS = {"left_child": "children_left", "right_child": "children_right"} | {
    name: name
    for name in NODE_DTYPE.names
    if name not in ("left_child", "right_child", "left_cat_bitset")
}


class PartialDependenceMixin:
    """The hook that `partial_dependence(method="recursion")` calls."""

    def _compute_partial_dependence_recursion(self, grid: Array, target_features: Ints) -> Floats:
        return self._compute_partial_dependence(grid, target_features)

    def _compute_partial_dependence(self, grid: Array, column_indices: Ints) -> Floats:
        """Return the mean prediction of each target at each row of `grid`."""
        raise NotImplementedError


class CategoryCountsMixin:
    """The attribute of `tree_` that tells which columns are categorical."""

    schema: Schema

    @property
    def _n_categories(self) -> Ints:
        columns = self.schema.columns
        return np.array([len(each.levels) if each.kind == "nominal" else -1 for each in columns])


def get_categorical_mask(table: Any, categorical_features: Any) -> Mask | None:
    """Return the mask of the columns that `categorical_features` selects; None if it is empty."""
    mask: Mask | None = _check_categorical_features(table, categorical_features)
    return mask


def get_categories(model: Any) -> dict[int, Array]:
    """Return the categories of each categorical column. A forest's trees store only codes."""
    if model.is_categorical_ is None:
        return {}
    encoder, counts = model._categorical_encoder, model._categorical_counts
    return {
        column_index: (
            encoder.categories_[encoder_index][: counts[column_index]]
            if encoder
            else np.arange(counts[column_index])
        )
        for encoder_index, column_index in enumerate(np.flatnonzero(model.is_categorical_).tolist())
    }


def get_left_category_mask(source_tree: Any, node_id: int, category_count: int) -> list[bool]:
    """Return whether each category goes left at a node, from its bitset or its seeded hash."""
    bit_blocks, codes = source_tree._left_cat_bitset[node_id].tolist(), range(category_count)
    if source_tree.split_kind[node_id] == SPLIT_CATEGORICAL_HASH:
        return [bool(_py_mix_uint32(bit_blocks[0] ^ code) & 1) for code in codes]
    return [bool(bit_blocks[code // 32] >> code % 32 & 1) for code in codes]


def set_categories(model: Any, categories: Mapping[int, Array]) -> None:
    """Give `model` the fitted encoder of `categories`, which are keyed by ascending column index.

    `n_features_in_` and any `feature_names_in_` must be set.
    """
    if not categories:
        model.is_categorical_ = model._preprocessor = None
        model._categorical_encoder = model._categorical_counts = None
        return
    model.is_categorical_ = mask = np.isin(np.arange(model.n_features_in_), list(categories))
    model._preprocess_X(np.zeros((1, len(mask))), reset=True)
    model._categorical_encoder.categories_ = list(categories.values())
    model._categorical_counts[mask] = list(map(len, categories.values()))
    if (names := getattr(model, "feature_names_in_", None)) is not None:
        model._preprocessor.feature_names_in_ = names
        model._categorical_encoder.feature_names_in_ = names[mask]


def set_tree(model: Any, node_arrays: Any, max_depth: int, left_masks: Mapping[int, Mask]) -> None:
    """Set `model.tree_`, after `set_categories`.

    Args:
        model: A scikit-learn tree estimator.
        node_arrays: An object with the documented arrays of `tree_`.
        max_depth: The depth of the tree.
        left_masks: For the id of each categorical split, whether each category goes left.
    """
    node_count, output_count, class_count = node_arrays.value.shape
    nodes = np.zeros(node_count, NODE_DTYPE)
    for field, name in _NODE_FIELDS.items():
        nodes[field] = getattr(node_arrays, name)
    bit_values = 1 << np.arange(32)
    for node_id, mask in left_masks.items():
        bits = np.pad(mask, (0, MAX_CATEGORIES - len(mask)))
        nodes["left_cat_bitset"][node_id] = bits.reshape(-1, 32) @ bit_values
    category_counts = model._categorical_counts
    if category_counts is None:
        category_counts = np.full(model.n_features_in_, -1, np.intp)
    class_counts = np.full(output_count, class_count, np.intp)
    model.tree_ = Tree(model.n_features_in_, class_counts, output_count, category_counts)
    model.tree_.__setstate__(
        {
            "max_depth": max_depth,
            "node_count": node_count,
            "nodes": nodes,
            "values": np.ascontiguousarray(node_arrays.value),
        }
    )
