"""Validation and conversion of scipy's sparse matrices."""

import sys
from typing import Any

import numpy as np
lazy import scipy.sparse

from purecart.arrays import Array, set_read_only
from purecart.data.limits import (
    MAX_DENSIFIED_ELEMENTS,
    MAX_EXACT_INTEGER,
    MAX_NONZEROS,
    check_limit,
)
from purecart.errors import DataError

#: A matrix in the form that `to_canonical_csr` gives.
type SparseMatrix = Any

#: Above this fraction of stored elements, growth is faster on a dense matrix.
MAX_DENSITY = 0.1


def is_sparse(table: Any) -> bool:
    """Return whether `table` is a 2-D scipy sparse matrix, without importing scipy.sparse."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(table) and table.ndim == 2


def check_indices(matrix: Any) -> None:
    """Raise DataError for out-of-bounds indices, which scipy does not check."""
    if matrix.format in ("csr", "csc"):
        offsets, indices, limit = (
            matrix.indptr,
            matrix.indices,
            matrix.shape[matrix.format == "csr"],
        )
        is_out_of_bounds = len(indices) and indices.view(f"u{indices.itemsize}").max() >= limit
        if is_out_of_bounds or (offsets[1:] < offsets[:-1]).any():
            raise DataError(
                f"The sparse matrix's indices do not fit its shape {matrix.shape}; check the "
                "arrays and the shape that it was made from."
            )


def to_dense(matrix: Any) -> Array:
    """Return a sparse matrix as a dense array in Fortran order."""
    element_count = matrix.shape[0] * matrix.shape[1]
    subject = "The sparse matrix, which this needs dense,"
    check_limit(subject, element_count, "cells", MAX_DENSIFIED_ELEMENTS, "select fewer columns")
    array: Array = matrix.toarray(order="F")
    return array


def get_dense_column(csc: Any, index: int) -> Array:
    """Return one column of a CSC matrix without duplicate elements as a dense array."""
    values, span = np.zeros(csc.shape[0]), slice(*csc.indptr[index : index + 2])
    values[csc.indices[span]] = csc.data[span]
    return values


def to_canonical_csr(matrix: Any) -> SparseMatrix:
    """Return a read-only float64 CSR copy with sorted indices and no duplicates or zeros."""
    check_limit("The sparse matrix", matrix.nnz, "stored cells", MAX_NONZEROS, "take fewer rows")
    csr = matrix.tocsr(copy=True)
    # Duplicates are summed in the original dtype, as toarray does.
    csr.sum_duplicates()
    csr.eliminate_zeros()
    conversions = (csr.data, np.float64), (csr.indices, np.int32), (csr.indptr, np.int32)
    arrays = tuple(np.require(array, dtype, "C") for array, dtype in conversions)
    return set_csr_read_only(scipy.sparse.csr_array(arrays, shape=csr.shape))


def set_csr_read_only(matrix: SparseMatrix) -> SparseMatrix:
    """Make the arrays of a CSR matrix read-only in place, and return it."""
    for array in matrix.data, matrix.indices, matrix.indptr:
        set_read_only(array)
    return matrix


def is_canonical(matrix: Any) -> bool:
    """Return whether kernels can read `matrix` without conversion."""
    if matrix.format != "csr" or not matrix.has_canonical_format:
        return False
    arrays = matrix.data, matrix.indices, matrix.indptr
    return [array.dtype for array in arrays] == [np.float64, np.int32, np.int32]


def to_csr_or_dense(matrix: Any) -> SparseMatrix | Array:
    """Return a mostly zero matrix that float64 holds exactly as canonical CSR; any other dense."""
    element_count = matrix.shape[0] * matrix.shape[1]
    if matrix.dtype.kind in "fiu" and (
        matrix.nnz < MAX_DENSITY * element_count or element_count > MAX_DENSIFIED_ELEMENTS
    ):
        csr = to_canonical_csr(matrix)
        if matrix.dtype.kind == "f":
            is_exact = matrix.dtype.itemsize <= 8
        else:
            is_exact = abs(csr.data).max(initial=0) < MAX_EXACT_INTEGER
        if is_exact:
            return csr
    return to_dense(matrix)
