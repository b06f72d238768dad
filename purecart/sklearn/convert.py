"""Conversion of a fitted scikit-learn tree to a purecart tree."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from purecart._gc import pause_gc
from purecart.arrays import TOLERANCE, Floats
from purecart.data import Column, Schema
from purecart.data.schema import Level
from purecart.errors import SettingError, WrongTypeError
from purecart.sklearn._sklearn_compat import get_categories, get_left_category_mask
from purecart.sklearn.base import TreeEstimator
from purecart.sklearn.parameters import (
    CLASSIFICATION_CRITERIA,
    REGRESSION_CRITERIA,
    get_impurity_scale,
)
from purecart.tree import Counts, Estimate, Groups, IsMissing, Leaf, Node, Split, Threshold, Tree
from purecart.tree.questions import Question
from purecart.tree.summary import Summary


def from_sklearn(model: Any, *, names: Iterable[str] | None = None, target: str = "y") -> Tree:
    """Return a fitted scikit-learn tree as a `Tree` that makes the same predictions.

    scikit-learn rounds features to float32 before it compares them, so each threshold becomes the
    greatest float64 that it would send left. Missing values keep their branch, and
    `categorical_features` become nominal columns.

    Args:
        model: A decision tree or an extra tree, alone or from an ensemble's `estimators_`.
        names: The column names; by default `feature_names_in_`, or "x0", "x1" and so on.
        target: The target's name. Several targets get it with 0, 1 and so on added.

    >>> import purecart as pc
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from purecart.sklearn import from_sklearn
    >>> model = DecisionTreeClassifier().fit([[1], [2], [4]], ["low", "low", "high"])
    >>> pc.predict(from_sklearn(model, names=["size"]), {"size": [3, 3.1]}).tolist()
    ['low', 'high']
    """
    _check_model(model)
    schema, source = _build_schema(model, names, target), model.tree_
    weight = source.weighted_n_node_samples
    left = source.children_left
    right = source.children_right
    impurity = np.maximum(source.impurity, 0) * get_impurity_scale(model.criterion)
    weighted_impurity = weight * impurity
    splits = zip(
        source.feature.tolist(),
        _convert_thresholds(source.threshold).tolist(),
        left.tolist(),
        right.tolist(),
        source.missing_go_to_left.tolist(),
        (weighted_impurity - weighted_impurity[left] - weighted_impurity[right]).tolist(),
        strict=True,
    )
    with pause_gc():
        build_summaries = _build_counts if schema.classes else _build_estimates
        summaries = build_summaries(source.value, weight, impurity)
        nodes: list[Node] = list(map(Leaf, summaries))
        # Children have higher ids than their parents.
        for node_id, fields in reversed(list(enumerate(splits))):
            column_index, threshold, left_id, right_id, missing_goes_left, gain = fields
            if left_id < 0:
                continue
            column = schema.columns[column_index]
            children = (nodes[left_id], nodes[right_id])
            fallback = (missing_goes_left, 1 - missing_goes_left)
            question: Question
            if column.levels:
                groups = _get_level_groups(source, node_id, column.levels)
                if not groups[0]:
                    children, fallback = children[::-1], fallback[::-1]
                question = Groups(column.name, groups) if all(groups) else IsMissing(column.name)
            elif threshold == np.inf:
                question = IsMissing(column.name)
            else:
                question = Threshold(column.name, threshold)
            nodes[node_id] = Split(question, children, summaries[node_id], fallback, gain=gain)
    criterion = (CLASSIFICATION_CRITERIA | REGRESSION_CRITERIA).get(model.criterion)
    return Tree(nodes[0], schema, criterion.name if criterion else "")


def _check_model(model: Any) -> None:
    is_sklearn_tree = isinstance(model, DecisionTreeClassifier | DecisionTreeRegressor)
    if isinstance(model, TreeEstimator) or not is_sklearn_tree:
        raise WrongTypeError(
            f"model must be a tree from sklearn.tree, not {type(model).__name__}; take one from a "
            "pipeline's steps or an ensemble's estimators_. purecart's estimators hold a tree_."
        )
    if not hasattr(model, "tree_"):
        raise SettingError(f"The {type(model).__name__} is not fitted; call its fit first.")
    if isinstance(model, DecisionTreeClassifier) and model.n_outputs_ > 1:
        raise SettingError(
            f"model has {model.n_outputs_} outputs, but multi-output classification is not "
            "supported; fit a tree for each."
        )


def _build_schema(model: Any, names: Iterable[str] | None, target: str) -> Schema:
    column_count, output_count = model.n_features_in_, model.n_outputs_
    if names is None:
        names = getattr(model, "feature_names_in_", [f"x{i}" for i in range(column_count)])
    columns = tuple(Column(str(name)) for name in ([names] if isinstance(names, str) else names))
    if len(columns) != column_count:
        raise SettingError(
            f"names has {len(columns)} names, but the model has {column_count} columns."
        )
    columns = _set_categorical_levels(model, columns)
    if isinstance(model, DecisionTreeClassifier):
        return Schema(columns, [Column(target, "nominal", model.classes_.tolist())])
    targets = [target] if output_count == 1 else [f"{target}{i}" for i in range(output_count)]
    return Schema(columns, tuple(map(Column, targets)))


def _set_categorical_levels(model: Any, columns: tuple[Column, ...]) -> tuple[Column, ...]:
    """Make the categorical columns nominal."""
    new_columns = list(columns)
    for column_index, categories in get_categories(model).items():
        name = columns[column_index].name
        if categories.dtype.kind in "mM":
            raise SettingError(
                f"model has dates or durations as the levels of {name!r}; fit it with their text."
            )
        if None in (levels := categories.tolist()):
            raise SettingError(
                f"model has None as a level of {name!r}, which purecart reads as a missing "
                "value; fit it with NaN or a string instead."
            )
        new_columns[column_index] = Column(name, "nominal", levels)
    return tuple(new_columns)


def _get_level_groups(
    source_tree: Any, node_id: int, levels: tuple[Level, ...]
) -> tuple[list[Level], list[Level]]:
    """Return the levels that go left and right at a categorical split."""
    groups: tuple[list[Level], list[Level]] = [], []
    left_mask = get_left_category_mask(source_tree, node_id, len(levels))
    for level, goes_left in zip(levels, left_mask, strict=True):
        groups[not goes_left].append(level)
    return groups


def _convert_thresholds(thresholds: Floats) -> Floats:
    """Return the greatest float64 whose float32 is at most each threshold."""
    nearest, infinity = thresholds.astype(np.float32), np.float32(np.inf)
    low = np.where(nearest > thresholds, np.nextafter(nearest, -infinity), nearest)
    middle = (low.astype(np.float64) + np.nextafter(low, infinity)) / 2
    return np.where(middle.astype(np.float32) > low, np.nextafter(middle, -np.inf), middle)


def _build_estimates(values: Floats, weight: Floats, impurity: Floats) -> list[Summary]:
    targets = values[:, 0, 0] if values.shape[1] == 1 else values[:, :, 0]
    return list(map(Estimate, targets.tolist(), weight.tolist(), impurity.tolist(), strict=True))


def _build_counts(values: Floats, weight: Floats, impurity: Floats) -> list[Summary]:
    """Return class counts, with explicit probabilities where the counts do not reproduce them."""
    probabilities, nodes = values[:, 0].copy(), np.arange(len(weight))
    counts = probabilities * weight[:, None]
    counts = np.where(abs(counts - counts.round()) < 1e-14 * counts, counts.round(), counts)
    # scikit-learn lets rounding error decide a tie, which purecart would give to the first class.
    predicted_classes = probabilities.argmax(1)
    is_near_tie = (probabilities >= probabilities.max(1, keepdims=True) - TOLERANCE).argmax(
        1
    ) != predicted_classes
    probabilities[nodes[is_near_tie], predicted_classes[is_near_tie]] += 2 * TOLERANCE
    matches_counts = (counts / counts.sum(1, keepdims=True) == probabilities).all(1).tolist()
    explicit_probabilities = [
        None if matches else row
        for matches, row in zip(matches_counts, probabilities.tolist(), strict=True)
    ]
    return list(
        map(Counts, counts.tolist(), impurity.tolist(), explicit_probabilities, strict=True)
    )
