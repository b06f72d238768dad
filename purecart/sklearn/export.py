"""Conversion of a purecart tree to a fitted scikit-learn tree."""

import warnings
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from purecart.arrays import TOLERANCE, Array, Floats, Ints, Mask
from purecart.data import Column
from purecart.errors import SettingError, TreeError, WrongTypeError
from purecart.pruning.subtree_sums import sum_subtrees
from purecart.sklearn._sklearn_compat import (
    MAX_CATEGORIES,
    SPLIT_CATEGORICAL_BITSET,
    SPLIT_NUMERIC,
    TREE_LEAF,
    set_categories,
    set_tree,
)
from purecart.sklearn.base import TreeEstimator
from purecart.sklearn.node_arrays import NodeArrays, build_node_arrays
from purecart.sklearn.node_ids import compute_depth_first_ids
from purecart.sklearn.parameters import CLASSIFICATION_CRITERIA, REGRESSION_CRITERIA
from purecart.sklearn.tree_view import TreeView
from purecart.tree import Groups, Split, Threshold, Tree
from purecart.tree.precision import round_to_dtype


def to_sklearn(tree_or_estimator: Tree | TreeEstimator) -> Any:
    """Return a fitted tree of `sklearn.tree` that makes the same predictions.

    scikit-learn rounds features to float32, so each threshold is rounded to float32 too. The
    predictions are equal for all float32 input, and for each float64 value that does not round to
    the same float32 as a threshold. Nominal and ordinal columns become `categorical_features`,
    except that booleans are numbers. A split on one gives a warning, because SHAP and skl2onnx
    misread scikit-learn's categorical splits.

    Args:
        tree_or_estimator: A `Tree`, or a fitted estimator of this module, whose parameters,
            feature names and node ids are kept.

    Raises:
        TreeError: If the tree has multiway splits, surrogates, fractional routing, linear splits
            or leaves, a loss matrix that changes a leaf's class, a column of dates or times, a
            split on more than 256 levels, or nested thresholds that are equal in float32.

    >>> import purecart as pc
    >>> from purecart.sklearn import to_sklearn
    >>> data = pc.dataset([[1], [2], [4]], ["low", "low", "high"])
    >>> model = to_sklearn(pc.grow(pc.cart(missing=pc.LearnedSide()), data))
    >>> model.predict([[3], [3.1]]).tolist()
    ['low', 'high']
    """
    tree, node_ids, arrays = _get_node_arrays(tree_or_estimator)
    categories = _list_categories(tree)
    arrays = NodeArrays(*map(np.array, arrays))
    _round_thresholds(tree, node_ids, arrays)
    if tree.classes:
        _resolve_class_ties(tree, node_ids, arrays)
    left_masks = _convert_level_splits(tree, node_ids, arrays, categories)
    model = _create_model(tree, tree_or_estimator, list(categories))
    set_categories(model, categories)
    set_tree(model, arrays, tree.depth, left_masks)
    if left_masks:
        names = [tree.schema.columns[i].name for i in np.unique(arrays.feature[list(left_masks)])]
        warnings.warn(
            f"The tree splits on the levels of {names}. "
            "The model predicts correctly, but SHAP and skl2onnx misread scikit-learn's "
            "categorical splits; for them, encode these columns as numbers before fitting.",
            stacklevel=2,
        )
    return model


def _get_node_arrays(source: Tree | TreeEstimator) -> tuple[Tree, Ints, NodeArrays]:
    """Return the tree of `source`, the id of each of its `nodes`, and its arrays."""
    if isinstance(source, TreeEstimator):
        if not source.__sklearn_is_fitted__():
            raise SettingError(f"The {type(source).__name__} is not fitted; call its fit first.")
        source = source.tree_
    if isinstance(source, TreeView):
        return source._tree, source._numbering.numbers, source._node_arrays
    if not isinstance(source, Tree):
        raise WrongTypeError(
            "tree_or_estimator must be a purecart Tree or an estimator of purecart.sklearn, not "
            f"{type(source).__module__}.{type(source).__name__}; take one from a pipeline's steps, "
            "a search's best_estimator_ or an ensemble's estimators_."
        )
    node_ids = compute_depth_first_ids(source._arrays)
    return source, node_ids, build_node_arrays(source, node_ids, None)


def _create_model(tree: Tree, source: Tree | TreeEstimator, categorical_indices: list[int]) -> Any:
    """Return an estimator with the parameters and fitted attributes that describe `source`."""
    model = DecisionTreeClassifier() if tree.classes else DecisionTreeRegressor()
    if isinstance(source, type(model)):
        model.set_params(**source.get_params())
    # The tree records the criterion under its canonical name: squared_error for friedman_mse.
    if tree.criterion in (CLASSIFICATION_CRITERIA if tree.classes else REGRESSION_CRITERIA):
        model.criterion = tree.criterion
    model.categorical_features = categorical_indices or None
    names = list(tree.schema.positions)
    model.n_features_in_, model.n_outputs_ = len(names), tree._predictions.outputs.shape[1]
    model.max_features_ = getattr(source, "max_features_", len(names))
    has_default_names = names == [f"x{index}" for index in range(len(names))]
    if not has_default_names if isinstance(source, Tree) else hasattr(source, "feature_names_in_"):
        model.feature_names_in_ = np.array(names, object)
    if tree.classes:
        model.classes_ = np.array(getattr(source, "classes_", tree._predictions.classes))
        model.n_classes_, model.n_outputs_ = np.intp(len(tree.classes)), 1
    return model


def _is_boolean(column: Column) -> bool:
    return set(map(type, column.levels)) == {bool}


def _list_categories(tree: Tree) -> dict[int, Array]:
    """Return the levels of each categorical column, as `OrdinalEncoder` would store them."""
    categories = {}
    for index, column in enumerate(tree.schema.columns):
        if column.kind not in ("numeric", "nominal", "ordinal"):
            raise TreeError(
                f"A scikit-learn tree cannot hold the {column.kind} column {column.name!r}; "
                "convert it to numbers before fitting."
            )
        if column.levels and not _is_boolean(column):
            is_numeric = str not in map(type, column.levels)
            levels = np.array(column.levels, None if is_numeric else object)
            categories[index] = np.sort(levels) if is_numeric else levels
    return categories


def _round_thresholds(tree: Tree, node_ids: Ints, arrays: NodeArrays) -> None:
    """Round `arrays.threshold` in place; raise TreeError if that makes a branch unreachable."""
    thresholds: Floats = round_to_dtype(arrays.threshold, np.float32).astype(np.float64)
    splits = np.flatnonzero(arrays.split_kind[node_ids] == SPLIT_NUMERIC)
    preorder = compute_depth_first_ids(tree._arrays)
    subtree_ends = preorder + sum_subtrees(tree._arrays, np.ones(len(node_ids)))
    columns, exact, rounded = (
        values[node_ids] for values in (arrays.feature, arrays.threshold, thresholds)
    )
    # In this order, a split is followed by any descendant with the same rounded question.
    splits = splits[np.lexsort((preorder[splits], rounded[splits], columns[splits]))]
    upper, lower = splits[:-1], splits[1:]
    is_merged = (
        (columns[upper] == columns[lower])
        & (rounded[upper] == rounded[lower])
        & (exact[upper] != exact[lower])
        & (preorder[lower] < subtree_ends[upper])
    )
    if is_merged.any():
        first, second = upper[is_merged][0], lower[is_merged][0]
        raise TreeError(
            f"The thresholds {exact[first]} and {exact[second]} of column "
            f"{tree.schema.columns[columns[first]].name!r} are equal in float32, which "
            "scikit-learn uses; fit on float32 values, or subtract an offset from the column."
        )
    arrays.threshold[:] = thresholds


def _resolve_class_ties(tree: Tree, node_ids: Ints, arrays: NodeArrays) -> None:
    """Make the predicted class of each leaf the `argmax` of its `arrays.value`, in place."""
    probabilities = arrays.value[:, 0]
    labels = tree._predictions.labels[np.argsort(node_ids)]
    is_leaf = arrays.children_left == TREE_LEAF
    leaf_ids = np.flatnonzero(is_leaf & (probabilities.argmax(1) != labels))
    maxima = probabilities[leaf_ids].max(1)
    if (maxima - probabilities[leaf_ids, labels[leaf_ids]] > 2 * TOLERANCE).any():
        raise TreeError(
            "A scikit-learn tree predicts the most probable class, so it cannot hold this tree's "
            f"loss={tree.loss}; convert attrs.evolve(tree, loss=None) for the probabilities."
        )
    probabilities[leaf_ids, labels[leaf_ids]] = np.nextafter(maxima, np.inf)


def _convert_level_splits(
    tree: Tree, node_ids: Ints, arrays: NodeArrays, categories: dict[int, Array]
) -> dict[int, Mask]:
    """Return whether each category goes left, by node id, and update `arrays` in place."""
    left_masks = {}
    has_levels = np.isin(arrays.feature[node_ids], list(tree.schema.coded))
    for node_index in np.flatnonzero(has_levels):
        split, node_id = tree.nodes[node_index], int(node_ids[node_index])
        assert isinstance(split, Split)
        column = tree.schema.columns[column_index := arrays.feature[node_id]]
        goes_left = _route_levels(split, column, bool(arrays.missing_go_to_left[node_id]))
        if _is_boolean(column):
            _set_boolean_split(arrays, node_id, dict(zip(column.levels, goes_left, strict=True)))
            continue
        if len(column.levels) > MAX_CATEGORIES:
            raise TreeError(
                f"Column {column.name!r} has {len(column.levels):,} levels, but a scikit-learn "
                f"tree splits on at most {MAX_CATEGORIES}; merge the rare levels before fitting."
            )
        codes = [column.codes[level] for level in categories[column_index].tolist()]
        left_masks[node_id] = goes_left[codes]
        arrays.split_kind[node_id], arrays.threshold[node_id] = SPLIT_CATEGORICAL_BITSET, -np.inf
    return left_masks


def _route_levels(split: Split, column: Column, missing_goes_left: bool) -> Mask:
    """Return whether each level of `column` takes the first branch of `split`."""
    match split.question:
        case Threshold(cut=cut):
            return np.arange(len(column.levels)) <= cut
        case Groups(groups=groups):
            goes_left = np.full(len(column.levels), missing_goes_left)
            for branch, levels in enumerate(groups):
                goes_left[[column.codes[level] for level in levels]] = branch == 0
            return goes_left
    return np.ones(len(column.levels), bool)


def _set_boolean_split(arrays: NodeArrays, node_id: int, goes_left: dict[Any, bool]) -> None:
    """Make a split on a boolean column numeric, with False on the left."""
    left, right = arrays.children_left, arrays.children_right
    missing_left = arrays.missing_go_to_left
    false_left, true_left = (goes_left.get(level, missing_left[node_id]) for level in (False, True))
    arrays.split_kind[node_id] = SPLIT_NUMERIC
    arrays.threshold[node_id] = np.inf if false_left == true_left else 0.5
    if not false_left:
        left[node_id], right[node_id] = right[node_id], left[node_id]
        missing_left[node_id] ^= 1
