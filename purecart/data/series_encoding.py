"""Encoding of a series as float64, and detection of distinct values that the encoding merges."""

from typing import Any

import numpy as np

from purecart.arrays import Array, Floats
from purecart.data.limits import MAX_EXACT_INTEGER
from purecart.data.scalars import (
    EXTENDED_PRECISION_TYPES,
    SUBMICROSECOND_UNITS,
    check_timezone,
    decode_value,
    encode_value,
    is_blank,
    make_exact_key,
    may_exceed_precision,
)
from purecart.data.schema import CATEGORICAL_KINDS, Column
from purecart.data.series import (
    CategoricalSeries,
    NumericSeries,
    Series,
    get_non_missing,
    to_categorical,
)
from purecart.errors import DataError


def encode_series(column: Column, series: Series, output: Floats) -> None:
    """Write the encoding of `series` under `column` to `output`."""
    if isinstance(series, NumericSeries) and series.kind == column.kind:
        if column.kind == "datetime" and series.utc != column.utc:
            check_timezone(column, column.utc if np.isnan(series.values).all() else series.utc)
        # Adding 0 turns -0.0 into 0.0.
        np.add(series.to_numbers(), 0.0, out=output, dtype=np.float64)
        return
    codes = column.codes
    if isinstance(series, NumericSeries) or not all(map(codes.__contains__, series.values)):
        # An invalid dictionary value that no row uses must not raise.
        series = to_categorical(column.name, series, keep_declared=False)
    lookup = [
        codes[value] if value in codes else encode_value(column, value) for value in series.values
    ]
    # The code -1 selects the final NaN.
    np.array([*lookup, np.nan]).take(series.codes, out=output, mode="wrap")


def check_distinct(column: Column, series: Series, encoded: Floats) -> None:
    """Raise DataError if distinct values of `series` are equal in `encoded`."""
    if column.kind in CATEGORICAL_KINDS or not may_round(series, encoded):
        return
    if isinstance(series, NumericSeries):
        has_collision = _count_distinct(encoded) < _count_distinct(series.values)
        are_integers = series.values.dtype.kind in "iu"
    else:
        encoded_by_key = {
            key: encode_value(column, value)
            for value in get_non_missing(to_categorical(column.name, series, keep_declared=False))
            if not is_blank(key := make_exact_key(column.kind, value))
        }
        has_collision = len(set(encoded_by_key.values())) < len(encoded_by_key)
        are_integers = EXTENDED_PRECISION_TYPES.isdisjoint(map(type, encoded_by_key))
    if not has_collision:
        return
    if column.kind == "numeric" and not are_integers:
        raise DataError(
            f"Column {column.name!r} holds numbers that differ only after about 16 digits, which "
            "float64 cannot distinguish; round it, or subtract an offset."
        )
    largest = decode_value(column, encoded[np.nanargmax(np.abs(encoded))])
    remedy = "declare it nominal" if column.kind == "numeric" else "round it to microseconds"
    raise DataError(
        f"Column {column.name!r} holds values as large as {largest}, some of which differ by "
        f"less than float64 precision; subtract an offset, or {remedy}."
    )


def fits_float64(dtype: np.dtype[Any]) -> bool:
    """Return whether float64 represents every value of `dtype` exactly."""
    return dtype.kind in "fiu" and dtype.itemsize <= (8 if dtype.kind == "f" else 4)


def may_round(series: Series, encoded: Floats) -> bool:
    """Return whether `encoded` may have lost digits of some values of `series`."""
    if isinstance(series, CategoricalSeries):
        has_extra_digits = any(map(may_exceed_precision, series.values))
    elif (values := series.values).dtype.kind in "mM":
        unit, _ = np.datetime_data(values.dtype)
        has_extra_digits = unit in SUBMICROSECOND_UNITS and bool(
            (values.astype(np.int64) % 1000)[~np.isnat(values)].any()
        )
    elif fits_float64(values.dtype):
        return False
    else:
        has_extra_digits = values.dtype.kind == "f"
    return has_extra_digits or bool(np.fmax.reduce(np.abs(encoded), initial=0) >= MAX_EXACT_INTEGER)


def _count_distinct(values: Array) -> int:
    sorted_values = np.sort(values[~np.isnan(values)])
    return int(np.count_nonzero(sorted_values[1:] != sorted_values[:-1])) + bool(len(sorted_values))
