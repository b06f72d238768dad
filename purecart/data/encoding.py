"""Encoding new rows under the schema that a tree was grown on."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
lazy import narwhals as nw
lazy from narwhals import dependencies as libraries

from purecart.arrays import Array, Floats
from purecart.data.column_readers import NARROW_FLOATS, is_sequence
from purecart.data.dataset import Dataset
from purecart.data.empty_rows import find_empty_rows
from purecart.data.exposure import check_has_rates
from purecart.data.limits import check_shape
from purecart.data.scalars import encode_value
from purecart.data.schema import Column, Schema, make_missing_column_error
from purecart.data.series import NumericSeries
from purecart.data.series_encoding import encode_series
from purecart.data.sparse import check_indices, is_sparse, to_dense
from purecart.data.table_adapters import Table, as_table, wrap_encoded
from purecart.data.targets import encode_targets
from purecart.errors import DataError
from purecart.kernels.thread_pool import ThreadPool

#: The index and dtype of each numeric column that was given as float32 or float16.
type NarrowColumns = tuple[tuple[int, type[np.floating]], ...]


def encode_features(
    schema: Schema, table: Any, required_indices: Sequence[int], threads: int | None = None
) -> Array:
    """Return the encoded features of a table or of one row, as rows by `schema.columns`.

    Only the columns at `required_indices` are read; the others may hold anything. Columns are
    matched by name, and an array's by position. An unseen level becomes NaN. The result is
    contiguous, and is the caller's own array if that already holds float64s or float32s.

    >>> import purecart as pc
    >>> data = pc.dataset({"sky": ["sun", "rain"], "heat": [30, 12], "go": [1, 0]}, "go")
    >>> encode_features(data.schema, {"heat": 20, "sky": "fog"}, (0, 1))
    array([[nan, 20.]])
    """
    return encode_with_dtypes(schema, table, required_indices, threads)[0]


def encode_with_dtypes(
    schema: Schema, table: Any, required_indices: Sequence[int], threads: int | None = None
) -> tuple[Array, NarrowColumns]:
    """Return the result of `encode_features`, and which required columns held narrow floats."""
    if isinstance(table, np.ndarray):
        if table.ndim == 1 and table.dtype.names is None:
            _check_column_count(schema, len(table), "The row")
            table = table[None]
        if (
            type(table) is np.ndarray
            and table.ndim == 2
            and is_encoded(schema, table, required_indices)
        ):
            return _to_contiguous(table), find_narrow_columns(schema, table, required_indices)
    elif isinstance(table, Dataset):
        if table.schema.columns == schema.columns:
            return table.cells, list_narrow_columns(table, required_indices)
    elif (row := _extract_row(schema, table, required_indices)) is not None:
        return _encode_row(schema.columns, row, required_indices)
    return _encode_table(schema, as_table(table), required_indices, threads)


def find_narrow_columns(
    schema: Schema, matrix: Any, required_indices: Sequence[int]
) -> NarrowColumns:
    """Return the required numeric columns of a dense or sparse matrix, if its dtype is narrow."""
    if (dtype := matrix.dtype.type) not in NARROW_FLOATS:
        return ()
    return tuple((index, dtype) for index in required_indices if index not in schema.coded)


def list_narrow_columns(data: Dataset, required_indices: Sequence[int]) -> NarrowColumns:
    """Return the required columns of a dataset that were given as narrow floats."""
    if not (dtypes := data._narrow_dtypes):
        return ()
    return tuple((index, dtypes[index]) for index in required_indices if index in dtypes)


def to_checked_csr(schema: Schema, matrix: Any) -> Any:
    """Return a sparse matrix in CSR format, after validating its shape and indices."""
    _check_column_count(schema, matrix.shape[1], "The table")
    check_shape(matrix.shape[0], 1)
    check_indices(matrix)
    csr = matrix.tocsr()
    if csr.dtype != np.float64 and not csr.has_canonical_format:
        # Duplicates are summed in the original dtype, as toarray does.
        csr = csr.copy()
        csr.sum_duplicates()
    return csr


def is_encoded(schema: Schema, matrix: Any, required_indices: Sequence[int]) -> bool:
    """Return whether the required columns of a dense or sparse matrix need no encoding."""
    if matrix.dtype.kind not in "fiu" or matrix.shape[1] != len(schema.columns):
        return False
    return not schema.coded or schema.coded.isdisjoint(required_indices)


def _to_contiguous(matrix: Array) -> Array:
    if matrix.flags.forc and matrix.flags.aligned and matrix.dtype in (np.float64, np.float32):
        return matrix
    return matrix.astype(np.float64)


def _check_column_count(schema: Schema, column_count: int, subject: str) -> None:
    if column_count != len(schema.columns):
        raise DataError(
            f"{subject} has {column_count} columns, but the tree has {len(schema.columns)}. "
            "Without names, give every column but the target, in order, and a 2-D array for "
            "several rows."
        )


def _has_default_labels(schema: Schema, names: Sequence[str]) -> bool:
    """Return whether `names` are pandas' default labels 0, 1, ... and not names in `schema`."""
    return bool(names) and all(
        name == str(index) and name not in schema.positions for index, name in enumerate(names)
    )


def _extract_row(schema: Schema, row: Any, required_indices: Sequence[int]) -> list[Any] | None:
    """Return the required values of a single row, or None if `row` is a table."""
    if isinstance(row, dict | Mapping):
        try:
            values = [row[schema.columns[index].name] for index in required_indices]
        except KeyError:
            names, values = list(map(str, row)), list(row.values())
            if all(map(is_sequence, values)) and values:
                return None
            return [
                values[table_index]
                for table_index in _find_column_indices(schema, names, required_indices)
            ]
        first_value = values[0] if values else next(iter(row.values()), None)
        return (
            values
            if type(first_value) in (float, str, int) or not is_sequence(first_value)
            else None
        )
    if isinstance(row, tuple) and hasattr(row, "_fields"):
        names, values = list(row._fields), list(row)
    elif isinstance(row, np.void) and row.dtype.names:
        names, values = list(row.dtype.names), list(row)  # type: ignore[call-overload]
    elif not isinstance(row, nw.DataFrame | nw.Series) and libraries.is_pandas_series(row):
        names, values = list(map(str, row.index.tolist())), row.tolist()
        if row.dtype.type in NARROW_FLOATS:
            values = list(row.to_numpy(row.dtype.type, na_value=np.nan))
    elif (
        isinstance(row, list | tuple)
        and row
        and not (is_sequence(row[0]) or isinstance(row[0], Mapping))
    ):
        _check_column_count(schema, len(row), "The row")
        return [row[index] for index in required_indices]
    elif hasattr(row, "toarray") and len(row.shape) == 1:
        _check_column_count(schema, row.shape[0], "The row")
        return list(row.toarray().take(required_indices))
    else:
        return None
    return [
        values[table_index] for table_index in _find_column_indices(schema, names, required_indices)
    ]


def _encode_row(
    columns: Sequence[Column], row: list[Any], required_indices: Sequence[int]
) -> tuple[Floats, NarrowColumns]:
    encoded = [math.nan] * len(columns)
    narrow_columns: NarrowColumns = ()
    for index, value in zip(required_indices, row, strict=True):
        column = columns[index]
        if type(value) is float and column.kind == "numeric":
            encoded[index] = value
        else:
            encoded[index] = encode_value(column, value)
            if type(value) in NARROW_FLOATS and column.kind == "numeric":
                narrow_columns += ((index, type(value)),)
    return np.array([encoded]), narrow_columns


def _find_column_indices(
    schema: Schema, names: Sequence[str], required_indices: Sequence[int]
) -> Sequence[int]:
    """Return the index in `names` of each required column of `schema`."""
    if _has_default_labels(schema, names):
        _check_column_count(schema, len(names), "The table")
        return required_indices
    table_indices = {name: table_index for table_index, name in enumerate(names)}
    required_names = [schema.columns[index].name for index in required_indices]
    for name in required_names:
        if name not in table_indices:
            raise make_missing_column_error(name, names, known_names=schema.positions)
        if len(table_indices) < len(names) and names.count(name) > 1:
            raise DataError(f"Two columns of the table are named {name!r}; rename one.")
    return [table_indices[name] for name in required_names]


def _encode_table(
    schema: Schema, table: Table, required_indices: Sequence[int], threads: int | None = None
) -> tuple[Array, NarrowColumns]:
    check_shape(table.row_count, len(schema.columns))
    if not table.row_count and not table.names:
        return np.empty((0, len(schema.columns))), ()
    if table.matrix is not None and is_encoded(schema, table.matrix, required_indices):
        matrix = to_dense(table.matrix) if is_sparse(table.matrix) else _to_contiguous(table.matrix)
        return matrix, find_narrow_columns(schema, table.matrix, required_indices)
    if not table.has_labels:
        _check_column_count(schema, len(table.names), "The table")
    table_indices = (
        _find_column_indices(schema, table.names, required_indices)
        if table.has_labels
        else required_indices
    )
    encoded = np.zeros((table.row_count, len(schema.columns)), order="F")
    narrow_dtypes: dict[int, type[np.floating]] = {}

    def encode_columns(start: int, stop: int) -> None:
        pairs = zip(required_indices[start:stop], table_indices[start:stop], strict=True)
        for index, table_index in pairs:
            column = schema.columns[index]
            series = table.read_series(table_index, column.name)
            encode_series(column, series, encoded[:, index])
            if (
                isinstance(series, NumericSeries)
                and series.values.dtype.type in NARROW_FLOATS
                and index not in schema.coded
            ):
                narrow_dtypes[index] = series.values.dtype.type

    with ThreadPool(threads) as thread_pool:
        thread_pool.run_ranges(
            encode_columns, len(required_indices), table.row_count * len(required_indices)
        )
    return encoded, tuple(sorted(narrow_dtypes.items()))


def encode_dataset(schema: Schema, data: Any) -> Dataset:
    """Return a dataset, or a table that holds the target, encoded under a tree's schema.

    Levels may come in another order, and columns in another order or among others. An unseen level
    becomes missing, but an unknown class is an error. A dataset that has this schema is returned.

    >>> import purecart as pc
    >>> data = pc.dataset({"sky": ["sun", "rain"], "go": ["yes", "no"]}, "go")
    >>> encode_dataset(data.schema, {"go": ["yes", "yes"], "sky": ["fog", "sun"]})["sky"]
    array([None, 'sun'], dtype=object)
    """
    return conform_with_dtypes(schema, data)[0]


def conform_with_dtypes(schema: Schema, data: Any) -> tuple[Dataset, NarrowColumns]:
    """Return the result of `encode_dataset`, and which columns held narrow floats."""
    if isinstance(data, Dataset) and data.schema == schema:
        return data, list_narrow_columns(data, range(len(schema.columns)))
    table = as_table(data)
    if isinstance(data, Dataset):
        _check_task(schema, data.schema)
        target_values = data.y.reshape(len(data), len(schema.targets)).T
        series = list(map(wrap_encoded, data.schema.targets, target_values, strict=True))
        weights, positions, extras = data.weights, data.positions, data.extras
        table = table._replace(names=table.names[: len(data.schema.columns)])
    else:
        if not table.has_labels:
            raise DataError("An array names no target; pass dataset(array, target) instead.")
        check_has_rates(schema, table.names)
        table_indices = _find_column_indices(
            Schema(schema.targets, schema.targets), table.names, range(len(schema.targets))
        )
        series = [table.read_series(table_index) for table_index in table_indices]
        positions = np.flatnonzero(~find_empty_rows(table, series))
        weights, extras = np.ones(len(positions)), {}
    if not len(positions):
        raise DataError("The table has no rows; give it at least one.")
    has_same_columns = isinstance(data, Dataset) and data.schema.columns == schema.columns
    encoded, narrow_columns = (
        (data.stored, list_narrow_columns(data, range(len(schema.columns))))
        if has_same_columns
        else _encode_table(schema, table, range(len(schema.columns)))
    )
    if len(positions) < table.row_count:
        encoded, series = encoded[positions], [values.take(positions) for values in series]
    y = encode_targets(schema.targets, series, positions)
    row_count = data._table_row_count if isinstance(data, Dataset) else table.row_count
    result = Dataset(schema, encoded, y, weights, positions, extras, table_row_count=row_count)
    return result, narrow_columns


def _check_task(tree_schema: Schema, data_schema: Schema) -> None:
    if data_schema.task != tree_schema.task:
        raise DataError(
            f"The tree is for {tree_schema.task}, but the dataset's target "
            f"{data_schema.targets[0].name!r} is "
            f"for {data_schema.task}; pass task={tree_schema.task!r} to dataset."
        )
    expected, actual = (
        [target.name for target in schema.targets] for schema in (tree_schema, data_schema)
    )
    check_has_rates(tree_schema, actual)
    if len(expected) != len(actual) or (expected != actual and set(expected) == set(actual)):
        raise DataError(f"The tree predicts {expected}, but the dataset's targets are {actual}.")
