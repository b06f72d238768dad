"""Conversion of a list, an array or a data frame library's column to a `Series`.

pandas, polars and pyarrow each have a reader, and `as_table` converts other libraries through
narwhals. narwhals exposes no category codes, times of day or periods, and for the other dtypes its
wrappers double the time to encode a small frame for prediction.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import time
from itertools import count
from typing import Any

import numpy as np
lazy from narwhals import dependencies as libraries

from purecart.arrays import Array, Ints
from purecart.data.limits import MAX_EXACT_INTEGER
from purecart.data.scalars import (
    check_time_offsets,
    format_value,
    make_non_scalar_error,
    to_builtin,
)
from purecart.data.schema import Kind
from purecart.data.series import CategoricalSeries, NumericSeries, Series
from purecart.errors import DataError, WrongTypeError

#: The floating-point types with less precision than float64.
NARROW_FLOATS = frozenset({np.float32, np.float16})
_INTEGER_TYPES = frozenset({int, np.int64, np.int32})
_NULLABLE_NUMBER_TYPES = _INTEGER_TYPES | {float, np.float64, np.float32, type(None)}
#: About how many rows of a polars text column are sampled for its frequent strings.
_SAMPLE_SIZE = 4096


def is_sequence(value: Any) -> bool:
    """Return whether `value` is an ordered collection of values, as a column or a row is."""
    if isinstance(value, str | bytes | Mapping | np.generic):
        return False
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence) or (
        hasattr(value, "__array__") and hasattr(value, "__len__")
    )


def make_column_type_error(name: str, value: Any) -> WrongTypeError:
    """Return the error for a column that is not a sequence."""
    return WrongTypeError(
        f"Column {name!r} must be a list, an array or a Series, not {format_value.repr(value)}."
    )


def read_column(name: str, column: Any, row_count: int) -> Series:
    """Read a column of any supported type, which must have `row_count` values."""
    if isinstance(column, NumericSeries | CategoricalSeries):
        return column
    if not is_sequence(column):
        raise make_column_type_error(name, column)
    if len(getattr(column, "shape", ())) > 1:
        raise DataError(f"Column {name!r} has the shape {column.shape}; pass one value per row.")
    if len(column) != row_count:
        raise DataError(
            f"Column {name!r} has {len(column):,} values, but the table has {row_count:,} rows; "
            "pass one value per row."
        )
    if isinstance(column, np.ndarray):
        return _read_numpy(name, column)
    if isinstance(column, Sequence):
        return _read_objects(name, column)
    if libraries.is_narwhals_series(column):
        column = column.to_native()
    # This covers subclasses, indexes and bare arrays of each library.
    packages = (base.__module__.partition(".")[0] for base in type(column).__mro__)
    return next(filter(None, map(READERS.get, packages)), _read_numpy)(name, column)


def _read_numpy(name: str, column: Any) -> Series:
    array = np.asarray(column)
    if type(column) is not np.ndarray and np.ma.is_masked(column):
        return _read_objects(name, list(column))
    match array.dtype.kind:
        case "f" | "i" | "u":
            return NumericSeries(array)
        case "b":
            return CategoricalSeries(array.astype(np.int8), [False, True])
        case "M":
            return NumericSeries(array, "datetime")
        case "m":
            return NumericSeries(array, "duration")
    return _read_objects(name, array.tolist())


def _read_objects(name: str, values: Sequence[Any]) -> Series:
    if len(values) and type(values[0]) is str:
        # Text, the usual case, takes one pass.
        with suppress(TypeError, ValueError):
            if set(map(type, (series := _factorize(values)).values)) <= {str, type(None)}:
                return series
    types = set(map(type, values))
    if (numbers := _read_number_objects(values, types)) is not None:
        return numbers
    if time in types:
        # Checked before hashing, which merges equal instants in different time zones.
        check_time_offsets(name, values)
    if not types <= {str, bool, type(None)}:
        values = list(map(to_builtin, values))
        if types & {bool, np.bool_} and {int, float} & set(map(type, values)):
            # True equals 1, so the dictionary would otherwise depend on the row order.
            values = [int(value) if type(value) is bool else value for value in values]
    try:
        return _factorize(values)
    except TypeError, ValueError:
        unhashable = next(value for value in values if not _is_hashable(value))
        raise make_non_scalar_error(name, unhashable) from None


def _read_number_objects(values: Sequence[Any], types: set[type]) -> NumericSeries | None:
    """Return `values` as an array, or None unless all are numbers that it holds exactly."""
    if len(narrow_types := types & NARROW_FLOATS) == 1:
        [dtype] = narrow_types
        if all(type(value) is dtype or to_builtin(value) is None for value in values):
            floats = [value if type(value) is dtype else np.nan for value in values]
            return NumericSeries(np.array(floats, dtype))
    if types <= _NULLABLE_NUMBER_TYPES:
        # Python's integers are unbounded; in a CategoricalSeries they stay exact.
        with suppress(OverflowError):
            are_integers = types <= _INTEGER_TYPES
            numbers = np.array(values, np.int64 if are_integers else np.float64)
            if are_integers or not types & _INTEGER_TYPES or _is_in_exact_range(numbers):
                return NumericSeries(numbers, is_integer=types <= _INTEGER_TYPES | {type(None)})
    return None


def _factorize(values: Sequence[Any]) -> CategoricalSeries:
    code_by_value: defaultdict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(code_by_value.__getitem__, values), np.intp, len(values))
    return CategoricalSeries(codes, list(code_by_value))


def _is_hashable(value: Any) -> bool:
    try:
        hash(value)
    except TypeError, ValueError:
        return False
    return True


def _is_in_exact_range(numbers: Array) -> bool:
    return not (np.abs(numbers) >= MAX_EXACT_INTEGER).any()


def _read_integers(name: str, numbers: Array, to_list: Callable[[], list[Any]]) -> Series:
    """Return nullable integers as `numbers`, or from `to_list` if floats may have rounded them."""
    if numbers.dtype.kind == "f" and not _is_in_exact_range(numbers):
        return _read_objects(name, to_list())
    return NumericSeries(numbers, is_integer=True)


def _read_categories(
    codes: Ints, categories: list[Any], *, is_ordered: bool, has_declared_levels: bool
) -> CategoricalSeries:
    kind: Kind = "ordinal" if is_ordered else "nominal"
    return CategoricalSeries(codes, list(map(to_builtin, categories)), kind, has_declared_levels)


def _read_pandas(name: str, column: Any) -> Series:
    pandas, dtype = libraries.get_pandas(), column.dtype
    if isinstance(column, pandas.MultiIndex) or (isinstance(dtype, np.dtype) and dtype.kind != "O"):
        return _read_numpy(name, getattr(column, "values", column))
    array = getattr(column, "array", column)
    if isinstance(dtype, pandas.CategoricalDtype):
        categories, is_ordered = dtype.categories.tolist(), dtype.ordered
        return _read_categories(
            array.codes, categories, is_ordered=is_ordered, has_declared_levels=True
        )
    if isinstance(array, pandas.arrays.ArrowExtensionArray):
        return _read_arrow(name, array.__arrow_array__())
    if isinstance(dtype, pandas.PeriodDtype):
        return NumericSeries(array.to_timestamp().to_numpy(), "datetime")
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return NumericSeries(array.tz_convert(None).to_numpy(), "datetime", utc=True)
    if dtype.kind == "f":
        return NumericSeries(array.to_numpy(dtype.type, na_value=np.nan))
    if dtype.kind in "iu":
        if not array.isna().any():
            return NumericSeries(array.to_numpy(dtype.type))
        return _read_integers(name, array.to_numpy(np.float64, na_value=np.nan), array.tolist)
    objects = np.asarray(array)
    if pandas.api.types.infer_dtype(objects) == "string":
        # Without a None among them, older pandas compare strings only up to a NUL character.
        padded = np.append(objects, [None]) if pandas.__version__ < "3.1" else objects
        codes, values = pandas.factorize(padded)
        return CategoricalSeries(codes[: len(objects)], list(map(to_builtin, values)))
    return _read_numpy(name, objects)


def _read_polars(name: str, column: Any) -> Series:
    polars, dtype = libraries.get_polars(), column.dtype
    if dtype.is_float():
        return NumericSeries(column.to_numpy())
    if dtype.is_integer() and dtype not in (polars.Int128, polars.UInt128):
        return _read_integers(name, column.to_numpy(), column.to_list)
    if dtype == polars.Boolean:
        return CategoricalSeries(_get_polars_codes(column), [False, True])
    if dtype == polars.Enum:
        levels = dtype.categories.to_list()
        return CategoricalSeries(
            _get_polars_codes(column), levels, "ordinal", has_declared_levels=True
        )
    if dtype in (polars.String, polars.Categorical):
        kind: Kind | None = "nominal" if dtype == polars.Categorical else None
        return CategoricalSeries(*_factorize_polars(column, 1 + len(column) // _SAMPLE_SIZE), kind)
    if dtype == polars.Time:
        return NumericSeries(column.to_physical().cast(polars.Duration("ns")).to_numpy(), "time")
    if dtype.is_temporal():
        kind = "duration" if dtype == polars.Duration else "datetime"
        is_aware = getattr(dtype, "time_zone", None) is not None
        return NumericSeries(column.to_numpy(), kind, utc=is_aware)
    return _read_objects(name, column.to_list())


def _factorize_polars(column: Any, sample_step: int = 1) -> tuple[Ints, list[Any]]:
    """Return the codes, with -1 for null, and the distinct strings of a text column.

    Finding the distinct strings costs about as much as encoding them, so they are first taken from
    every `sample_step`-th row, and then from the rows that those leave without a code.
    """
    polars = libraries.get_polars()
    sample = column.gather_every(sample_step) if sample_step > 1 else column
    # The codes of a Categorical depend on the order in which the process met each string.
    values = sample.unique().cast(polars.String)
    values = values.drop_nulls() if values.null_count() else values
    encoded = column.cast(polars.Enum(values), strict=False)
    codes = _get_polars_codes(encoded)
    if encoded.null_count() == column.null_count():
        return codes, values.to_list()
    codes, other_rows = codes.copy(), (codes < 0).nonzero()[0]
    other_codes, other_values = _factorize_polars(column.gather(other_rows))
    codes[other_rows] = np.where(other_codes < 0, -1, other_codes + len(values))
    return codes, values.to_list() + other_values


def _get_polars_codes(column: Any) -> Ints:
    physical = column.to_physical().cast(libraries.get_polars().Int32)
    # Even without nulls, fill_null would plan and run a query.
    codes: Ints = (physical.fill_null(-1) if physical.null_count() else physical).to_numpy()
    return codes


def _read_arrow(name: str, column: Any) -> Series:
    arrow = libraries.get_pyarrow()
    types, dtype = arrow.types, column.type
    if dtype in (arrow.large_string(), arrow.string(), arrow.bool_()):
        return CategoricalSeries(*_unpack_arrow_dictionary(column.dictionary_encode()))
    if types.is_dictionary(dtype) and not types.is_nested(dtype.value_type):
        return _read_arrow_dictionary(column)
    if types.is_time(dtype):
        nanoseconds = column.cast(arrow.time64("ns")).cast(arrow.int64())
        return NumericSeries(np.asarray(nanoseconds.cast(arrow.duration("ns"))), "time")
    if types.is_floating(dtype) or types.is_duration(dtype):
        return _read_numpy(name, np.asarray(column))
    if types.is_integer(dtype):
        return _read_integers(name, np.asarray(column), column.to_pylist)
    if types.is_timestamp(dtype) or types.is_date(dtype):
        is_aware = getattr(dtype, "tz", None) is not None
        return NumericSeries(np.asarray(column), "datetime", utc=is_aware)
    return _read_objects(name, _convert_arrow_to_list(column))


def _read_arrow_dictionary(column: Any) -> CategoricalSeries:
    arrow, dtype = libraries.get_pyarrow(), column.type
    dictionaries = []
    if isinstance(column, arrow.ChunkedArray) and column.num_chunks > 1:
        dictionaries = [chunk.dictionary for chunk in column.chunks]
        # The union of the dictionaries may overflow the chunks' index type.
        column = column.cast(arrow.dictionary(arrow.int64(), dtype.value_type)).combine_chunks()
    codes, values = _unpack_arrow_dictionary(column)
    # An unordered dictionary is in order of appearance, which is no declaration.
    series = _read_categories(
        codes.astype(np.intp), values, is_ordered=dtype.ordered, has_declared_levels=dtype.ordered
    )
    if dtype.ordered and not all(each.equals(column.dictionary) for each in dictionaries):
        orders = [list(map(to_builtin, _convert_arrow_to_list(each))) for each in dictionaries]
        return _merge_orders(series, orders)
    return series


def _unpack_arrow_dictionary(column: Any) -> tuple[Ints, list[Any]]:
    """Return the codes, with -1 for null, and the values of a dictionary-encoded column."""
    arrow = libraries.get_pyarrow()
    array = column.combine_chunks() if isinstance(column, arrow.ChunkedArray) else column
    indices = array.indices
    codes = indices.cast(arrow.int64()).fill_null(-1) if indices.null_count else indices
    return np.asarray(codes), _convert_arrow_to_list(array.dictionary)


def _merge_orders(series: CategoricalSeries, orders: list[list[Any]]) -> CategoricalSeries:
    """Sort the values by the longest of `orders`, if each of the others is a subsequence of it."""
    longest = max(orders, key=len)
    ranks = {value: rank for rank, value in enumerate(longest)}
    for order in orders:
        if not (ranks.keys() >= set(order) and order == sorted(order, key=ranks.__getitem__)):
            return series._replace(has_declared_levels=False, has_order_conflict=True)
    new_codes = np.array([*map(ranks.__getitem__, series.values), -1])
    return series._replace(codes=new_codes[series.codes], values=longest)


def _convert_arrow_to_list(column: Any) -> list[Any]:
    # to_pylist would return the storage values of pandas periods and intervals.
    is_pandas_extension = getattr(column.type, "extension_name", "").startswith("pandas.")
    return list(column.to_pandas() if is_pandas_extension else column.to_pylist())


type ColumnReader = Callable[[str, Any], Series]

#: The reader for each library, by package name.
READERS: Mapping[str, ColumnReader] = {
    "pandas": _read_pandas,
    "polars": _read_polars,
    "pyarrow": _read_arrow,
}
