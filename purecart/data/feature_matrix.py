"""Conversion of a dense or sparse matrix to the `FeatureMatrix` that kernels read."""

import numpy as np

from purecart.arrays import Array, set_read_only
from purecart.data.sparse import SparseMatrix, is_canonical, to_canonical_csr
from purecart.kernels.types import FeatureMatrix


def to_feature_matrix(matrix: Array | SparseMatrix) -> FeatureMatrix:
    """View a contiguous two-dimensional array, or a CSR matrix."""
    if not isinstance(matrix, np.ndarray):
        matrix = matrix if is_canonical(matrix) else to_canonical_csr(matrix)
        arrays = matrix.data, matrix.indptr, matrix.indices
        values, *index_arrays = (
            set_read_only(np.ascontiguousarray(array).view()) for array in arrays
        )
        return FeatureMatrix(values, 0, 0, (index_arrays[0], index_arrays[1]))
    row_count, column_count = matrix.shape
    values = matrix.ravel("K")
    values.setflags(write=False)
    return (
        FeatureMatrix(values, 1, row_count)
        if matrix.flags.f_contiguous
        else FeatureMatrix(values, column_count, 1)
    )
