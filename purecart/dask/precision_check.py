"""Detection of distinct values in different partitions that float64 would merge.

`PrecisionStats` usually proves that no collision is possible. Otherwise the column's distinct
values are compared on a worker, in batches.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from distributed import Client
from pandas.util import hash_array

from purecart.arrays import Floats
from purecart.dask.column_selection import ColumnRoles
from purecart.dask.graphs import make_delayed, map_partitions, select_columns
from purecart.data import Column, Schema
from purecart.data.limits import MAX_EXACT_INTEGER
from purecart.data.schema import CATEGORICAL_KINDS
from purecart.data.series import (
    CategoricalSeries,
    Series,
    concatenate_distinct,
    drop_duplicates,
    to_categorical,
)
from purecart.data.series_encoding import check_distinct, encode_series, fits_float64, may_round
from purecart.data.table_adapters import as_table

#: The approximate size in bytes of a value stored as a Python object.
_OBJECT_BYTES = 128


class PrecisionStats(NamedTuple):
    """A mergeable summary of the precision of a column's values.

    Attributes:
        may_be_rounded: Whether encoding may have rounded any value.
        common_divisor: A divisor of all values that could collide; 1 if they are not integers.
        max_magnitude: The largest absolute encoded value.
        byte_count: An upper bound on the memory of the distinct values.
    """

    may_be_rounded: bool
    common_divisor: int
    max_magnitude: float
    byte_count: int

    @classmethod
    def from_series(cls, column: Column, series: Series) -> PrecisionStats:
        """Summarise `series` as encoded under `column`."""
        encoded = _encode_to_array(column, series)
        may_be_rounded = may_round(series, encoded)
        max_magnitude = float(np.fmax.reduce(np.abs(encoded), initial=0))
        needs_divisor = may_be_rounded or max_magnitude >= MAX_EXACT_INTEGER
        divisor = _find_common_divisor(series, encoded) if needs_divisor else 0
        item_size = _OBJECT_BYTES if isinstance(series, CategoricalSeries) else 8
        return cls(may_be_rounded, divisor, max_magnitude, len(series.values) * item_size)

    @classmethod
    def merge(cls, stats: Sequence[PrecisionStats]) -> PrecisionStats:
        """Return the summary of the concatenation of the series that `stats` summarise."""
        may_be_rounded, divisors, magnitudes, byte_counts = zip(*stats, strict=True)
        return cls(any(may_be_rounded), math.gcd(*divisors), max(magnitudes), sum(byte_counts))

    @property
    def may_collide(self) -> bool:
        """Whether two distinct values could be closer than adjacent floats are."""
        return self.may_be_rounded and self.common_divisor <= max(1, math.ulp(self.max_magnitude))


def _find_common_divisor(series: Series, encoded: Floats) -> int:
    if isinstance(series, CategoricalSeries):
        values = [value for value in series.values if value is not None]
        if set(map(type, values)) == {int}:
            return math.gcd(*(value for value in values if abs(value) >= MAX_EXACT_INTEGER))
    elif series.values.dtype.kind in "iu":
        return int(np.gcd.reduce(series.values[np.abs(encoded) >= MAX_EXACT_INTEGER]))
    return 1


def _encode_to_array(column: Column, series: Series) -> Floats:
    encoded = np.empty(series.row_count)
    encode_series(column, series, encoded)
    return encoded


def compute_precision_stats(
    roles: ColumnRoles, schema: Schema, partition: Any
) -> dict[Column, PrecisionStats]:
    """Summarise the non-categorical columns of a partition whose dtype float64 may round."""
    dtypes = {str(label): dtype for label, dtype in partition.dtypes.items()}
    columns = {
        column.name: column
        for column in schema.columns + schema.targets
        if column.kind not in CATEGORICAL_KINDS
        and not (isinstance(dtypes[column.name], np.dtype) and fits_float64(dtypes[column.name]))
    }
    return {
        columns[name]: PrecisionStats.from_series(columns[name], _drop_unused_levels(name, series))
        for name, series in roles.iter_series(as_table(partition), columns)
    }


def _drop_unused_levels(name: str, series: Series) -> Series:
    return (
        to_categorical(name, series, keep_declared=False)
        if isinstance(series, CategoricalSeries)
        else series
    )


def check_precision(
    client: Client,
    frame: Any,
    roles: ColumnRoles,
    stats_by_column: Mapping[Column, PrecisionStats],
    max_bytes: int,
) -> None:
    """Apply `check_distinct` to the whole table, comparing about `max_bytes` per batch."""
    for column, stats in stats_by_column.items():
        if stats.may_collide:
            projection = select_columns(frame, {column.name, roles.weights})
            batch_count = math.ceil(stats.byte_count / max_bytes)
            for batch_index in range(batch_count):
                chunks = map_partitions(
                    projection, _select_batch, roles, column, batch_index, batch_count
                )
                client.gather(client.compute(make_delayed(_check_batch, column)(chunks)))


def _select_batch(
    roles: ColumnRoles, column: Column, batch_index: int, batch_count: int, _: int, partition: Any
) -> Series:
    [(name, series)] = roles.iter_series(as_table(partition), [column.name])
    # Colliding values have the same encoding, and so the same batch.
    rows = np.flatnonzero(hash_array(_encode_to_array(column, series)) % batch_count == batch_index)
    return drop_duplicates(name, _drop_unused_levels(name, series.take(rows)))


def _check_batch(column: Column, chunks: Sequence[Series]) -> None:
    series = concatenate_distinct(column.name, chunks)
    check_distinct(column, series, _encode_to_array(column, series))
