"""Content hashes of rows, for random draws that do not depend on the row order."""

from collections.abc import Sequence

import numpy as np

from purecart.arrays import Array, Floats, Ints, set_read_only
from purecart.data.dataset import Dataset
from purecart.data.schema import Column
from purecart.data.sparse import SparseMatrix
from purecart.kernels.hashing import add_dense_hashes, add_sparse_hashes


def _rank_by_name(columns: Sequence[Column]) -> Ints:
    by_name = sorted(range(len(columns)), key=lambda index: columns[index].name)
    return np.argsort(by_name)


def compute_row_hashes(data: Dataset) -> Array:
    """Return a uint64 for each row that depends on its features and target, but not on its weight.

    Equal rows have equal hashes, whatever the order of rows and columns, and in any process.

    >>> import purecart as pc
    >>> first, second, third = compute_row_hashes(pc.dataset({"x": [1, 2, 1]}, ["a", "a", "a"]))
    >>> bool(first == third != second)
    True
    """
    feature_hashes = _hash_matrix_rows(data.stored, 2 * _rank_by_name(data.schema.columns) + 1)
    return set_read_only(feature_hashes + hash_targets(data))


def hash_targets(data: Dataset) -> Array:
    """Return a uint64 for each row that depends only on its targets."""
    return _hash_matrix_rows(
        data.y.astype(np.float64, order="F"), 2 * _rank_by_name(data.schema.targets) + 2
    )


def hash_features(data: Dataset, indices: list[int]) -> Array:
    """Return a uint64 for each row, as if the table had only the columns at `indices`."""
    salts = np.zeros(len(data.schema.columns), np.int64)
    salts[indices] = 2 * _rank_by_name([data.schema.columns[index] for index in indices]) + 1
    return _hash_matrix_rows(data.stored, salts)


def _hash_matrix_rows(matrix: Floats | SparseMatrix, salts: Ints) -> Array:
    hashes = np.zeros(matrix.shape[0], np.int64)
    if isinstance(matrix, np.ndarray):
        add_dense_hashes(set_read_only(matrix.ravel("F")), salts, hashes)
    else:
        add_sparse_hashes(matrix.indptr, matrix.indices, matrix.data, salts, hashes)
    return hashes.view(np.uint64)


def sort_by_content(data: Dataset) -> Ints:
    """Return the row indices ordered by the hash of features and target, then weight and extras."""
    hashes = compute_row_hashes(data)
    order = np.argsort(hashes)
    if np.diff(hashes[order]).all():
        return order
    extras = [_to_sort_key(data.extras[name]) for name in sorted(data.extras)]
    return np.lexsort((*extras, data.weights, hashes))


def _to_sort_key(values: Array) -> Array:
    return values.astype(str) if values.dtype == object else values
