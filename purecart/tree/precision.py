"""Comparison of float32 and float16 features with float64 thresholds.

float32(0.1) exceeds 0.1, so a direct comparison sends it right at the threshold 0.1. A narrow
float therefore also goes left if it equals the threshold rounded to its type. Ties round down,
because a tree grown on narrow floats has thresholds midway between adjacent values.
"""

from typing import Any

import numpy as np
from attrs import evolve

from purecart.arrays import Array, Floats
from purecart.data import Dataset
from purecart.data.encoding import NarrowColumns, conform_with_dtypes
from purecart.data.sparse import is_sparse
from purecart.kernels.questions import THRESHOLD
from purecart.tree.tree import Tree


def round_to_dtype(thresholds: Floats, dtype: type[np.floating]) -> Array:
    """Return the nearest `dtype` value to each threshold, ties down."""
    with np.errstate(over="ignore", under="ignore"):
        # The preceding float64 rounds to the same value, except at a tie.
        return np.nextafter(thresholds, -np.inf).astype(dtype)


def round_thresholds(thresholds: Floats, dtype: type[np.floating]) -> Floats:
    """Return the greater of each threshold and its nearest finite `dtype` value, ties down."""
    rounded = round_to_dtype(thresholds, dtype)
    return np.where(np.isfinite(rounded), np.maximum(thresholds, rounded), thresholds)


def adapt_thresholds(tree: Tree, narrow_columns: NarrowColumns) -> Tree:
    """Return a tree for routing only, with the thresholds on `narrow_columns` rounded."""
    if not narrow_columns:
        return tree
    cache: dict[NarrowColumns, Tree] = tree._predictions.adapted_trees
    if narrow_columns not in cache:
        routes = tree._arrays.routes
        records = routes.questions.records.copy()
        for dtype in {dtype for _, dtype in narrow_columns}:
            indices = [index for index, column_dtype in narrow_columns if column_dtype is dtype]
            mask = (records["kind"] == THRESHOLD) & np.isin(records["column"], indices)
            records["cut"][mask] = round_thresholds(records["cut"][mask], dtype)
        routes = routes._replace(questions=routes.questions._replace(records=records))
        adapted = Tree._from_arrays(tree._arrays._replace(routes=routes), *tree._metadata)
        # The arrays omit leaf models and explicit class probabilities, which `_predictions` holds.
        object.__setattr__(
            adapted, "_predictions", evolve(tree._predictions, routes=adapted._arrays.routes)
        )
        cache[narrow_columns] = adapted
    return cache[narrow_columns]


def snap_to_thresholds(tree: Tree, features: Any, narrow_columns: NarrowColumns) -> Any:
    """Return a float64 copy of `features` that `tree` routes as `adapt_thresholds` routes them.

    A value that equals a rounded threshold is replaced by the least such threshold.
    """
    snapped: Any = (features.tocsc() if is_sparse(features) else features).astype(np.float64)
    records = tree._arrays.routes.questions.records
    records, dtypes = records[records["kind"] == THRESHOLD], dict(narrow_columns)
    for index in dtypes.keys() & records["column"].tolist():
        thresholds = np.append(np.sort(records["cut"][records["column"] == index]), np.nan)
        if is_sparse(snapped):
            column = snapped.data[snapped.indptr[index] : snapped.indptr[index + 1]]
        else:
            column = snapped[:, index]
        first_left = np.searchsorted(round_thresholds(thresholds, dtypes[index]), column)
        np.fmin(column, thresholds[first_left], out=column, where=~np.isnan(column))
    return snapped


def conform_to_tree(tree: Tree, table: Any) -> Dataset:
    """Return `conform(tree.schema, table)`, with features that reach the leaves `predict` gives."""
    data, narrow_columns = conform_with_dtypes(tree.schema, table)
    if not narrow_columns:
        return data
    return evolve(data, cells=snap_to_thresholds(tree, data.stored, narrow_columns))
