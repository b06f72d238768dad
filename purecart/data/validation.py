"""Validation of the arrays of a `Dataset`, which kernels read without bounds checks.

Each `validate_` function returns a read-only array that its caller cannot change afterwards.
"""

import reprlib
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from purecart.arrays import Array, Floats, Ints, set_read_only
from purecart.data.limits import MAX_CLASSES, MAX_MAGNITUDE, check_limit, check_shape
from purecart.data.schema import CATEGORICAL_KINDS, Column, Schema
from purecart.data.sparse import (
    SparseMatrix,
    check_indices,
    is_canonical,
    is_sparse,
    to_canonical_csr,
    to_dense,
)
from purecart.errors import DataError, check_type

_REMEDY = "build the dataset with dataset(table, target=...)"


def _is_immutable(array: Any) -> bool:
    """Return whether an array and all the arrays that it is a view of are read-only."""
    while isinstance(array, np.ndarray) and not array.flags.writeable:
        array = array.base
    return array is None


def _freeze_array(array: Array, dtype: Any, order: Literal["C", "F"] = "C") -> Array:
    """Return `array` read-only, as a copy unless it is immutable and has this dtype and order."""
    is_reusable = _is_immutable(array) and array.flags.aligned
    return set_read_only(np.array(array, dtype, order=order, copy=None if is_reusable else True))


def _convert_array(name: str, value: Any) -> Array:
    if np.ma.is_masked(value):
        raise DataError(f"Dataset's {name} has masked values; {_REMEDY}.")
    try:
        return np.asarray(value)
    except (TypeError, ValueError) as error:
        raise DataError(f"Dataset's {name} is not an array: {reprlib.repr(value)}.") from error


def _check_layout(name: str, array: Any, shape: tuple[int, ...], kinds: str = "biuf") -> None:
    if array.shape != shape or array.dtype.kind not in kinds:
        raise DataError(
            f"Dataset's {name} must be an array of {'numbers' if 'f' in kinds else 'integers'} "
            f"with shape {shape}, but has dtype {array.dtype} and shape {array.shape}; select "
            f"rows with data.take(rows), or {_REMEDY}."
        )


def _check_values(name: str, values: Array, is_valid: Array, requirement: str) -> None:
    if not is_valid.all():
        index = tuple(np.argwhere(~is_valid)[0])
        raise DataError(
            f"Dataset's {name} must be {requirement}, but row {index[0]} has {values[index]}; "
            f"{_REMEDY}."
        )


def _check_codes(name: str, codes: Array, column: Column, *, allow_nan: bool) -> None:
    level_count = len(column.levels)
    is_valid = (codes >= 0) & (codes < level_count)
    if codes.dtype.kind == "f":
        is_valid &= codes == np.floor(codes)
    if allow_nan:
        is_valid |= np.isnan(codes)
    requirement = f"indices into the {level_count} levels of {column.name!r}"
    _check_values(name, codes, is_valid, requirement)


def validate_cells(value: Any, schema: Schema) -> Floats | SparseMatrix:
    """Return a float64 matrix with the columns of `schema` and level codes in range."""
    matrix: Any = value if is_sparse(value) else _convert_array("cells", value)
    _check_layout("cells", matrix, (matrix.shape[0] if matrix.ndim else 0, len(schema.columns)))
    check_shape(matrix.shape[0], 0 if is_sparse(matrix) else matrix.shape[1])
    categorical = [
        index for index in schema.coded if schema.columns[index].kind in CATEGORICAL_KINDS
    ]
    if is_sparse(matrix):
        check_indices(matrix)
        if not categorical:
            is_reusable = is_canonical(matrix) and matrix.data.all()
            if is_reusable and all(
                map(_is_immutable, (matrix.data, matrix.indices, matrix.indptr))
            ):
                return matrix
            return to_canonical_csr(matrix)
        matrix = to_dense(matrix)
    matrix = _freeze_array(matrix, np.float64, "F")
    for index in categorical:
        _check_codes("cells", matrix[:, index], schema.columns[index], allow_nan=True)
    return matrix


def validate_targets(value: Any, schema: Schema, row_count: int) -> Array:
    """Return int32 class codes in range, or finite float64 targets."""
    y, target_count = _convert_array("y", value), len(schema.targets)
    _check_layout("y", y, (row_count,) if target_count == 1 else (row_count, target_count))
    if schema.classes:
        check_limit("The target", len(schema.classes), "classes", MAX_CLASSES, "merge some")
        _check_codes("y", y, schema.targets[0], allow_nan=False)
        return _freeze_array(y, np.int32)
    y = _freeze_array(y, np.float64)
    _check_values("y", y, np.abs(y) <= MAX_MAGNITUDE, f"at most {MAX_MAGNITUDE:g} in magnitude")
    return y


def validate_weights(value: Any, row_count: int) -> Floats:
    """Return positive, finite float64 weights."""
    weights = _convert_array("weights", value)
    _check_layout("weights", weights, (row_count,))
    weights = _freeze_array(weights, np.float64)
    is_valid = (weights > 0) & (weights <= MAX_MAGNITUDE)
    _check_values("weights", weights, is_valid, f"above 0 and at most {MAX_MAGNITUDE:g}")
    return weights


def validate_positions(value: Any, row_count: int) -> Ints:
    """Return non-negative int64 row indices."""
    positions = _convert_array("positions", value)
    _check_layout("positions", positions, (row_count,), "iu" if row_count else "iuf")
    positions = _freeze_array(positions, np.int64)
    _check_values("positions", positions, positions >= 0, "at least 0")
    return positions


def validate_extras(value: Any, row_count: int) -> Mapping[str, Array]:
    """Return an immutable mapping of arrays that each have `row_count` rows."""
    check_type("Dataset's extras", value, Mapping, "pass {name: array}")
    extras = {}
    for name, values in value.items():
        array = _convert_array(f"extras[{name!r}]", values)
        if array.shape[:1] != (row_count,):
            raise DataError(
                f"Dataset's extras[{name!r}] must have {row_count} rows, but has shape "
                f"{array.shape}; pass one value per row."
            )
        extras[name] = _freeze_array(array, array.dtype)
    return frozendict(extras)
