"""The two library-independent forms of a column, and operations on their distinct values."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from purecart.arrays import Array, Ints
from purecart.data.limits import MAX_EXACT_INTEGER
from purecart.data.scalars import decode_value, to_builtin, to_microseconds
from purecart.data.schema import Column, Kind

#: Integers whose range is below this are factorized by subtraction instead of a sort.
_MAX_DIRECT_RANGE = 1024


class NumericSeries(NamedTuple):
    """A column of numbers, datetime64s or timedelta64s.

    Attributes:
        values: One value per row, NaN or NaT if missing. It may share the caller's memory.
        kind: The kind that the source dtype implies.
        utc: Whether the datetimes had a time zone.
        is_integer: Whether the values are integers, even if missing values made them floats.
    """

    values: Array
    kind: Kind = "numeric"
    utc: bool = False
    is_integer: bool = False

    @property
    def row_count(self) -> int:
        return len(self.values)

    def take(self, rows: Ints) -> NumericSeries:
        """Return the rows at the indices `rows`."""
        return self._replace(values=self.values[rows])

    def to_numbers(self) -> Array:
        """Return `values`, with datetimes and timedeltas converted to microseconds."""
        return to_microseconds(self.values) if self.values.dtype.kind in "mM" else self.values


class CategoricalSeries(NamedTuple):
    """A dictionary-encoded column.

    Attributes:
        codes: Each row's index into `values`, or -1 if missing.
        values: The dictionary, as results of `to_builtin`. None is missing too.
        kind: "nominal" or "ordinal" if the source dtype is categorical, else None.
        has_declared_levels: Whether the dtype also fixes the levels and their order.
        has_order_conflict: Whether the chunks of an ordered column disagree on the order.
    """

    codes: Ints
    values: list[Any]
    kind: Kind | None = None
    has_declared_levels: bool = False
    has_order_conflict: bool = False

    @property
    def row_count(self) -> int:
        return len(self.codes)

    def take(self, rows: Ints) -> CategoricalSeries:
        """Return the rows at the indices `rows`."""
        return self._replace(codes=self.codes[rows])

    def with_values(self, values: list[Any]) -> CategoricalSeries:
        """Return a series of the same dtype with one row for each of `values`."""
        return CategoricalSeries(np.arange(len(values)), values, *self[2:])


type Series = NumericSeries | CategoricalSeries


def get_non_missing(series: CategoricalSeries) -> list[Any]:
    """Return the dictionary values other than None."""
    return [value for value in series.values if value is not None]


def to_categorical(name: str, series: Series, *, keep_declared: bool = True) -> CategoricalSeries:
    """Return `series` dictionary-encoded, with None instead of each value that no row uses.

    With `keep_declared`, unused levels that the dtype declares are kept.
    """
    if isinstance(series, NumericSeries):
        return _factorize_numbers(name, series)
    if series.has_declared_levels and keep_declared:
        return series
    # The code -1 sets the extra last element.
    is_used = np.zeros(len(series.values) + 1, bool)
    is_used[series.codes] = True
    pairs = zip(series.values, is_used.tolist(), strict=False)
    values = [value if keep else None for value, keep in pairs]
    return CategoricalSeries(series.codes, values, series.kind, False, series.has_order_conflict)


def _factorize_numbers(name: str, series: NumericSeries) -> CategoricalSeries:
    numbers = series.values
    if numbers.dtype.kind in "iu" and len(numbers):
        low, high = int(numbers.min()), int(numbers.max())
        if high - low < min(len(numbers), _MAX_DIRECT_RANGE) and high < MAX_EXACT_INTEGER:
            codes = np.subtract(numbers, low, dtype=np.intp, casting="unsafe")
            return to_categorical(name, CategoricalSeries(codes, list(range(low, high + 1))))
    distinct, codes = np.unique(series.to_numbers(), return_inverse=True)
    if series.kind != "numeric":
        column = Column(name, series.kind, utc=series.utc)
        values = [decode_value(column, value) for value in distinct.tolist()]
    else:
        values = list(map(to_builtin, distinct.tolist()))
    if series.is_integer:
        values = [None if value is None else int(value) for value in values]
    return CategoricalSeries(codes, values)


def drop_duplicates(name: str, series: Series) -> Series:
    """Return one row for each distinct non-missing value and each declared level."""
    if isinstance(series, NumericSeries):
        return series._replace(values=np.unique(series.values[~np.isnan(series.values)]))
    return series.with_values(get_non_missing(to_categorical(name, series)))


def concatenate_distinct(name: str, chunks: Sequence[Series]) -> Series:
    """Concatenate results of `drop_duplicates` without rounding any value.

    The levels remain declared only if all chunks declare the same ones.
    """
    # The dtype of a chunk without values is arbitrary.
    chunks = [chunk for chunk in chunks if len(chunk.values)] or chunks[:1]
    numeric = [chunk for chunk in chunks if isinstance(chunk, NumericSeries)]
    # numpy would promote integers to floats next to floats or unsigned integers.
    dtypes = {(chunk.kind, chunk.utc, chunk.values.dtype.kind) for chunk in numeric}
    if len(numeric) == len(chunks) and len(dtypes) == 1:
        return numeric[0]._replace(
            values=np.concatenate([chunk.values for chunk in numeric]),
            is_integer=all(chunk.is_integer for chunk in numeric),
        )
    categorical = [to_categorical(name, chunk) for chunk in chunks]
    first, dictionaries = categorical[0], list(map(get_non_missing, categorical))
    are_declared = all(chunk.has_declared_levels for chunk in categorical)
    if are_declared and all(values == dictionaries[0] for values in dictionaries):
        return first
    union = {(type(value), value): value for values in dictionaries for value in values}
    return CategoricalSeries(np.arange(len(union)), list(union.values()), first.kind)
