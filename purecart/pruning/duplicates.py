"""Which rows with equal features are held out together."""

import numpy as np

from purecart.arrays import Array, Floats, Ints, Mask
from purecart.data import Dataset
from purecart.data.sparse import SparseMatrix

#: A group of at least this many rows, and over this fraction of all rows, recurs in new data.
FREQUENT_ROW_COUNT, FREQUENT_ROW_FRACTION = 10, 0.05
#: A column without levels is continuous if it has more distinct values than a rating scale.
MAX_DISCRETE_VALUES = 7
#: A discrete table has at most this many groups, or this fraction of all combinations of values.
MAX_DISCRETE_GROUPS, MIN_GRID_COVERAGE = 50, 0.9


def find_informative_columns(data: Dataset) -> list[int]:
    """Return the indices of all columns but the constant, all-missing and identifier ones."""
    mask = _find_varying_columns(data.stored)
    for index, column in enumerate(data.schema.columns):
        if column.kind == "nominal" and len(column.levels) >= len(data):
            mask[index] &= len(np.unique(data.column(index))) < len(data)
    return np.flatnonzero(mask).tolist()


def _find_varying_columns(features: Floats | SparseMatrix) -> Mask:
    row_count, column_count = features.shape
    if isinstance(features, np.ndarray):
        differs: Mask = (features != features[0]) & ~(np.isnan(features) & np.isnan(features[0]))
        return np.asarray(differs.any(0))
    first_row_values = features[[0]].toarray()[0, features.indices]
    differs = (features.data != first_row_values) & ~(
        np.isnan(features.data) & np.isnan(first_row_values)
    )
    has_implicit_zeros = np.bincount(features.indices, minlength=column_count) % row_count > 0
    mask: Mask = has_implicit_zeros | (np.bincount(features.indices, differs, column_count) > 0)
    return mask


def label_units(
    data: Dataset, column_indices: list[int], feature_hashes: Array, target_hashes: Array
) -> tuple[Ints, Floats]:
    """Return each row's resampling unit, and the weight of the observation that it belongs to.

    A group of rows with equal features is one unit, unless new data would repeat those features
    too. A unit whose targets are equal as well is one observation.
    """
    _, first_rows, groups, sizes = np.unique(
        feature_hashes, return_index=True, return_inverse=True, return_counts=True
    )
    row_indices = np.arange(len(data))
    if len(sizes) == len(data):
        return row_indices, data.weights
    is_mixed = (np.bincount(groups, target_hashes != target_hashes[first_rows][groups]) > 0)[groups]
    if is_mixed.mean() > 0.5 or _is_discrete(data, column_indices, len(sizes)):
        return row_indices, data.weights
    is_frequent = ((sizes >= FREQUENT_ROW_COUNT) & (sizes > FREQUENT_ROW_FRACTION * len(data)))[
        groups
    ]
    # Sorting makes the sums independent of row order.
    order = np.argsort(data.weights)
    group_weights = np.bincount(groups[order], data.weights[order])[groups]
    return (
        np.where(is_frequent, row_indices, first_rows[groups]),
        np.where(is_frequent | is_mixed, data.weights, group_weights),
    )


def _is_discrete(data: Dataset, column_indices: list[int], group_count: int) -> bool:
    combination_count = 1
    for index in column_indices:
        value_count = len(np.unique(data.column(index)))
        combination_count *= value_count
        is_continuous = value_count > MAX_DISCRETE_VALUES and not data.schema.columns[index].levels
        is_covered = combination_count <= group_count / MIN_GRID_COVERAGE
        if is_continuous or not (is_covered or group_count <= MAX_DISCRETE_GROUPS):
            return False
    return True
