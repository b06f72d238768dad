"""Construction of a `Dataset` from a table, a target and weights."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from attrs import evolve
lazy from narwhals.dependencies import is_pandas_series

from purecart.arrays import Array, Floats, Ints
from purecart.data.column_profile import ColumnSpec
from purecart.data.column_readers import NARROW_FLOATS
from purecart.data.column_selection import SelectedColumn, find_column, find_extras, find_targets
from purecart.data.dataset import Dataset, NarrowDtypes, create_trusted_dataset
from purecart.data.empty_rows import find_empty_rows
from purecart.data.exposure import convert_to_rates, resolve_rate_task
from purecart.data.leakage import check_leakage
from purecart.data.limits import MAX_EXACT_INTEGER, check_shape
from purecart.data.scalars import decode_values
from purecart.data.schema import (
    KINDS,
    MICROSECONDS_PER_DAY,
    Column,
    Kind,
    Schema,
    Task,
    find_most_common,
    make_missing_column_error,
)
from purecart.data.series import NumericSeries, Series
from purecart.data.series_encoding import check_distinct, encode_series, fits_float64
from purecart.data.sparse import SparseMatrix, is_sparse, to_dense
from purecart.data.table_adapters import Table, as_table, copy_matrix
from purecart.data.targets import (
    encode_targets,
    infer_target,
    read_weights,
    resolve_task,
    restore_integers,
)
from purecart.data.type_inference import infer_feature_column, profile_series
from purecart.errors import DataError, check_choice, check_type


def dataset(
    table: Any,
    target: Any,
    weights: Any = None,
    task: Task | None = None,
    *,
    kinds: Mapping[Any, Kind | Column] | None = None,
    extras: Iterable[Any] | Mapping[str, Any] = (),
    exposure: Any = None,
) -> Dataset:
    """Encode a table for growing trees. Its values are copied.

    Numbers, dates, times, durations and ordered categoricals are ordered; strings, booleans and
    other categoricals are nominal. None, NaN, NaT and NA are missing. Levels and classes keep a
    declared order, and are otherwise sorted. Text is stripped, ISO 8601 dates are parsed, and rows
    in which every value is empty are ignored.

    Args:
        table: A pandas, polars or pyarrow frame, a dict of columns, a list of rows (dicts or
            lists), or a 2-D array, dense or sparse, whose columns are named "x0", "x1" and so on.
        target: A column's name, or one value per row. For several regression targets, a list of
            names or a 2-D array.
        weights: A column's name, or one value per row. Weight 3 means three copies of a row, and
            weight 0 an absent row.
        task: "classification" or "regression". By default floats mean regression, and strings,
            booleans and categoricals mean classes. So do integers, if they repeat at most 10
            values or are exactly 0..K-1 or 1..K, for K up to 50.
        kinds: For some columns, the target among them, a kind to use instead of the one inferred,
            or a `Column` that declares the levels and their order.
        extras: Columns for criteria to use, which trees never split on: their names, or a
            mapping from names to one value per row.
        exposure: For a rate model under `poisson`: the time or size over which each row's count
            was observed, as a column's name or one positive number per row. The target becomes
            count / exposure, and the weights are multiplied by the exposure.

    >>> import purecart as pc
    >>> data = pc.dataset({"sky": ["sun", "rain", None], "go": [True, False, True]}, target="go")
    >>> data
    <Dataset: 3 rows, 1 columns; 'go', 2 classes>
    >>> data.schema.column("sky").levels
    ('rain', 'sun')
    """
    source = as_table(table)
    check_table(source)
    target_columns = find_targets(source, target)
    by_value_indices = [
        index
        for index, target_column in enumerate(target_columns)
        if target_column.column_index is None
    ]
    # A dataset's own target is no feature when other values replace it.
    replaces_target = isinstance(table, Dataset) and bool(by_value_indices)
    column_count = len(table.schema.columns if replaces_target else source.names)
    exposure_columns = [] if exposure is None else [find_column(source, exposure, "exposure")]
    if exposure_columns:
        task = resolve_rate_task(task)
    data = build_dataset(
        source, column_count, target_columns, weights, task, kinds, extras, exposure_columns
    )
    if column_count > 1:
        for index in by_value_indices:
            check_leakage(data, index)
    if exposure_columns:
        return convert_to_rates(data, source, target_columns, exposure_columns[0])
    return data


def build_dataset(
    source: Table,
    column_count: int,
    target_columns: list[SelectedColumn],
    weights: Any,
    task: Task | None,
    kinds: Any,
    extras: Any = (),
    excluded_columns: Iterable[SelectedColumn] = (),
) -> Dataset:
    """Encode `source`. The features are its first `column_count` columns, less those selected."""
    task = resolve_task(len(target_columns), task)
    extra_columns = find_extras(source, extras)
    weight_columns = [] if weights is None else [find_column(source, weights, "weights")]
    declarations = validate_kinds(source, kinds, target_columns + extra_columns)
    non_feature_indices = {
        column.column_index
        for column in (*target_columns, *extra_columns, *weight_columns, *excluded_columns)
    }
    feature_indices = [index for index in range(column_count) if index not in non_feature_indices]

    target_series = [target_column.read_series(source) for target_column in target_columns]
    empty_rows = find_empty_rows(source, target_series)
    empty_count = np.count_nonzero(empty_rows)
    if empty_count == source.row_count:
        raise DataError(
            f"Every row is empty, in the target {target_columns[0].name!r} too; a tree needs "
            "at least one."
        )
    if weight_columns:
        row_weights = read_weights(
            weight_columns[0].name, weight_columns[0].read_series(source), empty_rows
        )
    else:
        row_weights = (~empty_rows).astype(np.float64)
    kept_rows = None
    if np.count_nonzero(row_weights) < source.row_count:
        kept_rows = np.flatnonzero(row_weights)
        row_weights = row_weights[kept_rows]
    positions = np.arange(source.row_count) if kept_rows is None else kept_rows

    target_series = [_take_rows(series, kept_rows) for series in target_series]
    if empty_count and is_pandas_series(target_columns[0].values):
        target_series[0] = restore_integers(target_series[0], len(positions))
    targets, series = zip(
        *(
            infer_target(target_column.name, series, declarations.get(target_column.name), task)
            for target_column, series in zip(target_columns, target_series, strict=True)
        ),
        strict=True,
    )
    y = encode_targets(targets, series, positions)
    columns, encoded, narrow_dtypes = _encode_features(
        source, feature_indices, kept_rows, declarations
    )
    extra_arrays = {
        extra.name: _read_extra(source, extra, positions, declarations.get(extra.name))
        for extra in extra_columns
    }
    return create_trusted_dataset(
        Schema(columns, targets),
        encoded,
        y,
        row_weights,
        positions,
        extra_arrays,
        table_row_count=source.row_count,
        narrow_dtypes=narrow_dtypes,
    )


def check_table(table: Table) -> None:
    """Raise DataError if a table is too large, has no rows or repeats a column name."""
    check_shape(table.row_count, len(table.names))
    if not table.row_count:
        columns = f" in column {table.names[0]!r}" if table.names else ""
        raise DataError(f"The table has no rows{columns}; a tree needs at least one.")
    check_unique_names(table)


def check_unique_names(table: Table) -> None:
    """Raise DataError if two columns of `table` have the same name."""
    if table.has_labels and len(set(table.names)) < len(table.names):
        raise DataError(
            f"Two columns of the table are named {find_most_common(table.names)!r}; rename one."
        )


def validate_kinds(
    table: Table, kinds: Any, selected_columns: list[SelectedColumn]
) -> dict[str, Kind | Column]:
    """Validate `kinds`, and return it keyed by column name."""
    if kinds is None:
        return {}
    check_type("kinds", kinds, Mapping, "write kinds={name: kind}")
    names = dict.fromkeys([*table.names, *(column.name for column in selected_columns)])
    declarations = {}
    for label, declaration in kinds.items():
        name = str(label)
        if name not in names:
            if table.has_labels:
                raise make_missing_column_error(label, names, "kinds names a column, but the table")
            name = table.names[table.find_index(label)]
        if not isinstance(declaration, Column):
            check_choice(f"kinds[{label!r}]", declaration, KINDS)
        declarations[name] = declaration
    return declarations


def _take_rows(series: Series, rows: Ints | None) -> Series:
    return series if rows is None else series.take(rows)


@lru_cache(maxsize=8)
def _make_numeric_columns(names: tuple[str, ...]) -> tuple[Column, ...]:
    return tuple(map(Column, names))


def _encode_features(
    table: Table,
    feature_indices: list[int],
    kept_rows: Ints | None,
    declarations: Mapping[str, Kind | Column],
) -> tuple[list[Column], Floats | SparseMatrix, NarrowDtypes]:
    """Return the features' columns, their matrix of `kept_rows` (None for all) and their dtypes."""
    uses_all_columns = len(feature_indices) == len(table.names)
    names = (
        table.names if uses_all_columns else tuple(table.names[index] for index in feature_indices)
    )
    columns, matrix = list(_make_numeric_columns(names)), table.matrix
    narrow_dtypes = {}
    if matrix is not None and matrix.dtype.type in NARROW_FLOATS:
        narrow_dtypes = dict.fromkeys(range(len(names)), matrix.dtype.type)
    if matrix is not None and is_sparse(matrix):
        if declarations.keys().isdisjoint(names):
            csr: SparseMatrix = matrix if kept_rows is None else matrix[kept_rows]
            return columns, csr if uses_all_columns else csr[:, feature_indices], narrow_dtypes
        table = as_table(to_dense(matrix))
    encoded = np.empty(
        (table.row_count if kept_rows is None else len(kept_rows), len(feature_indices)), order="F"
    )
    pending_indices: Iterable[int] = range(len(names))
    if table.matrix is not None:
        copy_matrix(table.matrix, kept_rows, feature_indices, encoded)
        if _is_exact_copy(table.matrix, encoded):
            pending_indices = (
                [index for index in pending_indices if names[index] in declarations]
                if declarations
                else ()
            )
    for index in pending_indices:
        series, declaration = (
            _take_rows(table.read_series(feature_indices[index]), kept_rows),
            declarations.get(names[index]),
        )
        if not (
            declaration is None and isinstance(series, NumericSeries) and series.kind == "numeric"
        ):
            profile, series = profile_series(ColumnSpec(names[index], declaration), series)
            columns[index] = infer_feature_column(profile)
        if columns[index].kind != "numeric":
            narrow_dtypes.pop(index, None)
        elif isinstance(series, NumericSeries) and series.values.dtype.type in NARROW_FLOATS:
            narrow_dtypes[index] = series.values.dtype.type
        encode_series(columns[index], series, encoded[:, index])
        check_distinct(columns[index], series, encoded[:, index])
        if columns[index].kind == "datetime" and _has_times(encoded[:, index]):
            columns[index] = evolve(columns[index], has_times=True)
    return columns, encoded, narrow_dtypes


def _has_times(datetimes: Floats) -> bool:
    """Return whether any of the encoded `datetimes` is not at midnight."""
    days = datetimes / MICROSECONDS_PER_DAY
    return bool((np.floor(days) < days).any())


def _is_exact_copy(matrix: Array, encoded: Floats) -> bool:
    """Return whether copying `matrix` to the float64 array `encoded` rounded no value."""
    if fits_float64(matrix.dtype) or not encoded.size:
        return True
    return matrix.dtype.kind != "f" and bool(max(encoded.max(), -encoded.min()) < MAX_EXACT_INTEGER)


def _read_extra(
    table: Table, extra: SelectedColumn, positions: Ints, declaration: Kind | Column | None
) -> Array:
    values = extra.values
    if isinstance(values, np.ndarray) and values.ndim > 1 and len(values) == table.row_count:
        return values[positions]
    series = extra.read_series(table).take(positions)
    if not isinstance(series, NumericSeries) and set(map(type, series.values)) <= {str, type(None)}:
        declaration = declaration or "nominal"
    profile, series = profile_series(ColumnSpec(extra.name, declaration), series)
    column = infer_feature_column(profile)
    encoded = np.empty(len(positions))
    encode_series(column, series, encoded)
    return decode_values(column, encoded)
