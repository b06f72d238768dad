"""Adapters from data frames, mappings, lists of rows and matrices to `Table`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import chain
from operator import countOf
from typing import Any, NamedTuple

import numpy as np
lazy import narwhals as nw
lazy from narwhals import dependencies as libraries

from purecart.arrays import Array, Floats
from purecart.data.column_readers import READERS, is_sequence, make_column_type_error, read_column
from purecart.data.dataset import Dataset
from purecart.data.limits import check_shape
from purecart.data.scalars import format_value
from purecart.data.schema import CATEGORICAL_KINDS, Column, make_missing_column_error
from purecart.data.series import CategoricalSeries, NumericSeries, Series
from purecart.data.sparse import (
    SparseMatrix,
    check_indices,
    get_dense_column,
    is_sparse,
    to_csr_or_dense,
)
from purecart.errors import DataError, WrongTypeError
from purecart.kernels.thread_pool import ThreadPool

#: The number of elements to transpose at a time, so that a tile fits in the CPU cache.
_TILE_SIZE = 16_384


class Table(NamedTuple):
    """A table whose columns are read on demand.

    Attributes:
        names: Each column's label as a string.
        row_count: The number of rows.
        get_native_column: Returns the column at an index, in its library's own type.
        has_labels: Whether `names` come from the input; those of an array are generated.
        matrix: The whole table, if it is a 2-D array of numbers, dense or sparse.
        library: A key of `READERS`, if the columns need no check of their type and length.
    """

    names: tuple[str, ...]
    row_count: int
    get_native_column: Callable[[int], Any]
    has_labels: bool = True
    matrix: Array | SparseMatrix | None = None
    library: str | None = None

    def read_series(self, index: int, name: str | None = None) -> Series:
        """Read the column at `index`; `name` overrides its name in error messages."""
        name, column = name or self.names[index], self.get_native_column(index)
        if self.library:
            return READERS[self.library](name, column)
        return read_column(name, column, self.row_count)

    def find_index(self, label: Any) -> int:
        """Return the index of the column `label`, which in an array may be an index itself."""
        column_count = len(self.names)
        if not self.has_labels and type(label) is int and -column_count <= label < column_count:
            return label % column_count
        if str(label) not in self.names:
            raise make_missing_column_error(label, self.names)
        return self.names.index(str(label))


@lru_cache(maxsize=8)
def _make_array_names(column_count: int) -> tuple[str, ...]:
    return tuple(f"x{index}" for index in range(column_count))


def as_table(table: Any) -> Table:
    """Return a view of a data frame, a dict of columns, a list of rows or an array."""
    if isinstance(table := convert_float_rows(table), np.ndarray):
        return _adapt_array(table)
    # A dok sparse matrix is a dict too.
    if isinstance(table, Mapping) and not hasattr(table, "toarray"):
        return _adapt_mapping(table)
    if isinstance(table, Dataset):
        return _adapt_dataset(table)
    if isinstance(table, Sequence) and is_sequence(table):
        return _adapt_rows(table)
    if isinstance(table, nw.DataFrame):
        return as_table(table.to_native())
    # These libraries bypass narwhals, whose wrappers would slow the prediction of a few rows.
    if libraries.is_pandas_dataframe(table):
        return _adapt_pandas(table)
    if libraries.is_polars_dataframe(table):
        return Table(tuple(table.columns), len(table), table.to_series, library="polars")
    arrow = libraries.get_pyarrow()
    if arrow is not None and isinstance(table, arrow.Table | arrow.RecordBatch):
        return Table(tuple(table.column_names), len(table), table.column, library="pyarrow")
    if is_sparse(table):
        return _adapt_sparse(table)
    frame = nw.from_native(table, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise WrongTypeError(f"The table is a lazy {type(table).__name__}; collect it first.")
    if isinstance(frame, nw.DataFrame):
        return as_table(frame.to_arrow())
    if hasattr(table, "__array__"):
        return _adapt_array(np.asarray(table))
    raise WrongTypeError(
        "The table must be a data frame, a dict of columns, a list of rows or a 2-D array, "
        f"not the {type(table).__name__} {format_value.repr(table)}. "
        "Read a file with pandas or polars."
    )


def _adapt_sparse(matrix: Any) -> Table:
    check_shape(*matrix.shape)
    check_indices(matrix)
    if isinstance(converted := to_csr_or_dense(matrix), np.ndarray):
        return _adapt_array(converted)
    get_csc, (row_count, column_count) = cache(converted.tocsc), converted.shape
    return Table(
        _make_array_names(column_count),
        row_count,
        lambda index: get_dense_column(get_csc(), index),
        False,
        # A dataset records which of its columns were float32.
        converted.astype(np.float32) if matrix.dtype == np.float32 else converted,
    )


def convert_float_rows(rows: Any) -> Any:
    """Return equally long lists of floats as an array, and any other input unchanged."""
    if not (type(rows) is list and rows and type(rows[0]) is list):
        return rows
    column_count = len(rows[0])
    if set(map(type, rows[0])) == {float} and (
        countOf(map(type, rows), list) == countOf(map(len, rows), column_count) == len(rows)
    ):
        with suppress(TypeError):
            # float.conjugate returns a float unchanged, and raises TypeError for any other type.
            values = map(float.conjugate, chain.from_iterable(rows))
            return np.fromiter(values, float, len(rows) * column_count).reshape(-1, column_count)
    return rows


def _adapt_pandas(frame: Any) -> Table:
    labels = frame.columns.tolist()
    # Another or a repeated label may select several columns, for which `read_column` raises.
    has_simple_labels = set(map(type, labels)) <= {str, int} and len(set(labels)) == len(labels)
    names, library = tuple(map(str, labels)), "pandas" if has_simple_labels else None
    return Table(names, len(frame), lambda index: frame[labels[index]], library=library)


def _adapt_array(array: Array) -> Table:
    fields = array.dtype.names
    if fields is not None and array.ndim == 1:
        return Table(fields, len(array), lambda index: array[fields[index]])
    if array.ndim != 2:
        raise DataError(
            f"The table must have rows and columns, but its shape is {array.shape}; "
            "for a single column, pass array.reshape(-1, 1)."
        )
    check_shape(*array.shape)
    is_masked = type(array) is not np.ndarray and np.ma.is_masked(array)
    values = array if is_masked else np.asarray(array)
    matrix = values if values.dtype.kind in "fiu" and not is_masked else None
    return Table(
        _make_array_names(values.shape[1]), len(values), values.T.__getitem__, False, matrix
    )


def _adapt_mapping(table: Mapping[Any, Any]) -> Table:
    columns = list(table.values())
    row_count = next(
        (len(column) for column in columns if is_sequence(column)), None if columns else 0
    )
    if row_count is None:
        raise make_column_type_error(str(next(iter(table))), columns[0])
    return Table(tuple(map(str, table)), row_count, columns.__getitem__)


def _adapt_uniform_rows(
    names: tuple[str, ...], rows: Iterable[Any], row_count: int, has_labels: bool
) -> Table:
    """Adapt rows that each have one value per name."""
    values = list(chain.from_iterable(rows))
    return Table(names, row_count, lambda index: values[index :: len(names)], has_labels)


def _adapt_records(rows: Sequence[Mapping[Any, Any]]) -> Table:
    key_orders = set(map(tuple, rows))
    if len(key_orders) == 1:
        return _adapt_uniform_rows(
            tuple(map(str, rows[0])), (row.values() for row in rows), len(rows), True
        )
    # Rows that disagree on their keys define no order that is invariant under shuffling.
    keys = list({key: None for key_order in key_orders for key in key_order})
    if len(key_orders - {()}) > 1:
        keys.sort(key=str)
    return Table(
        tuple(map(str, keys)), len(rows), lambda index: [row.get(keys[index]) for row in rows]
    )


def _adapt_rows(rows: Sequence[Any]) -> Table:
    if all(issubclass(row_type, Mapping) for row_type in set(map(type, rows))):
        return _adapt_records(rows)
    if not all(row for row in rows if type(row) is list):
        # csv.reader gives [] for a blank line.
        column_count = next((len(row) for row in rows if is_sequence(row) and len(row)), 0)
        rows = [[None] * column_count if type(row) is list and not row else row for row in rows]
    for index, row in enumerate(rows):
        if type(row) is not list and not is_sequence(row):
            raise DataError(
                f"Row {index} of the table is {format_value.repr(row)}; "
                "the rows must be all lists or all dicts."
            )
        if len(row) != len(rows[0]):
            raise DataError(
                f"Row {index} has {len(row)} values, but row 0 has {len(rows[0])}, so column "
                f"'x{min(len(row), len(rows[0]))}' is ragged; put None where a value is missing."
            )
    fields = getattr(rows[0], "_fields", None)
    return _adapt_uniform_rows(
        fields or _make_array_names(len(rows[0])), rows, len(rows), bool(fields)
    )


def wrap_encoded(column: Column, encoded: Array) -> Series:
    """Return values encoded under `column` as a series, to encode under another column."""
    if column.kind in CATEGORICAL_KINDS:
        codes = np.where(np.isnan(encoded), -1, encoded).astype(np.intp)
        return CategoricalSeries(codes, list(column.levels), column.kind, has_declared_levels=True)
    return NumericSeries(encoded, column.kind, column.utc)


def _adapt_dataset(data: Dataset) -> Table:
    columns = data.schema.columns + data.schema.targets
    feature_count, targets = (
        len(data.schema.columns),
        data.y.reshape(len(data), len(data.schema.targets)).T,
    )

    def get_column(index: int) -> Series:
        values = data.column(index) if index < feature_count else targets[index - feature_count]
        dtype = data._narrow_dtypes.get(index, values.dtype)
        return wrap_encoded(columns[index], values.astype(dtype, copy=False))

    return Table(tuple(column.name for column in columns), len(data), get_column)


def copy_matrix(matrix: Array, rows: Array | None, columns: list[int], output: Floats) -> None:
    """Copy `rows` (None for all) and `columns` of `matrix` to the Fortran-ordered `output`."""
    max_height = max(256, _TILE_SIZE // max(1, len(columns)))
    height = len(output) if matrix.flags.f_contiguous else min(len(output), max_height)
    width = max(1, _TILE_SIZE // height)
    uses_all_columns = len(columns) == matrix.shape[1]
    tiles_per_row = -(-len(columns) // width)

    def copy_tiles(start: int, stop: int) -> None:
        for index in range(start, stop):
            top, left = index // tiles_per_row * height, index % tiles_per_row * width
            row_slice, column_slice = slice(top, top + height), slice(left, left + width)
            source_rows: Any = row_slice if rows is None else rows[row_slice]
            if uses_all_columns:
                tile = matrix[source_rows, column_slice]
            else:
                source_rows = source_rows if rows is None else source_rows[:, None]
                tile = matrix[source_rows, columns[column_slice]]
            # Adding 0 turns -0.0 into 0.0.
            output[row_slice, column_slice] = tile + 0.0 if tile.dtype.kind == "f" else tile

    with ThreadPool() as thread_pool:
        thread_pool.run_ranges(copy_tiles, -(-len(output) // height) * tiles_per_row, output.size)
