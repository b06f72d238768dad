"""Inference of a feature's kind and levels from its `ColumnProfile`."""

import math
from collections import Counter
from typing import Any

import numpy as np

from purecart.data.column_profile import ColumnProfile, ColumnSpec
from purecart.data.limits import MAX_EXACT_INTEGER, MAX_LEVELS, check_limit
from purecart.data.scalars import (
    EXTENDED_PRECISION_TYPES,
    check_time_offsets,
    encode_value,
    format_value,
    get_value_kind,
    is_blank,
    is_iso_date,
    is_timezone_aware,
    make_non_scalar_error,
    parse_text,
    to_level,
)
from purecart.data.schema import CATEGORICAL_KINDS, Column, Kind, Level
from purecart.data.series import (
    CategoricalSeries,
    NumericSeries,
    Series,
    get_non_missing,
    to_categorical,
)
from purecart.data.series_encoding import check_distinct
from purecart.data.spellings import check_spellings
from purecart.data.string_validation import check_text
from purecart.errors import DataError


def profile_series(spec: ColumnSpec, series: Series) -> tuple[ColumnProfile, Series]:
    """Return the profile of an in-memory column, and the form of `series` to encode."""
    if isinstance(series, NumericSeries) and spec.may_have_levels(series):
        # Factorize once, for both inference and encoding.
        series = to_categorical(spec.name, series)
    return ColumnProfile.from_series(spec, series), series


def infer_feature_column(profile: ColumnProfile) -> Column:
    """Return the `Column` of a feature or an extra."""
    spec, series = profile.spec, profile.series
    name, kind = spec.name, spec.declared_kind
    if isinstance(series, NumericSeries) and kind not in CATEGORICAL_KINDS:
        kind = kind or (series.kind if series.row_count else "numeric")
        return Column(name, kind, utc=series.utc and kind == "datetime")
    if isinstance(series, NumericSeries):
        series = to_categorical(name, series)
    values = get_non_missing(series)
    if kind is None:
        kind = infer_common_kind(name, series)
        if series.kind is None and values and type(values[0]) is str:
            kind = _infer_text_kind(name, values, profile.row_count)
    if kind in CATEGORICAL_KINDS:
        return make_categorical_column(spec, kind, series)
    parsed = [parse_text(kind, value) for value in values]
    check_time_offsets(name, parsed)
    return Column(name, kind, utc=kind == "datetime" and any(map(is_timezone_aware, parsed)))


def infer_common_kind(name: str, series: CategoricalSeries) -> Kind:
    """Return the kind that all values share, or numeric if there are none; else raise DataError."""
    if series.kind is not None:
        return series.kind
    values = get_non_missing(series)
    examples = {type(value): value for value in values}
    for value in examples.values():
        if get_value_kind(value) is None:
            raise make_non_scalar_error(name, value)
    if len(set(map(_get_type_group, examples.values()))) > 1:
        majority = Counter(map(_get_type_group, values)).most_common(1)[0][0]
        typical = next(value for value in values if _get_type_group(value) == majority)
        outlier = next(value for value in values if _get_type_group(value) != majority)
        raise DataError(
            f"Column {name!r} mixes values like {format_value.repr(typical)} with "
            f"{format_value.repr(outlier)}. Convert them to one type, with None for missing "
            f"values, or pass kinds={{{name!r}: 'nominal'}}."
        )
    return (get_value_kind(values[0]) if values else None) or "numeric"


def _get_type_group(value: Any) -> str | None:
    return "boolean" if type(value) is bool else get_value_kind(value)


def _infer_text_kind(name: str, texts: list[str], row_count: int) -> Kind:
    """Return "datetime" for ISO 8601 dates, else "nominal"; raise DataError if ambiguous."""
    if all(is_blank(text) or is_iso_date(text) for text in texts) and not all(map(is_blank, texts)):
        return "datetime"
    check_text(name, texts, row_count)
    check_spellings(name, texts)
    return "nominal"


def make_categorical_column(spec: ColumnSpec, kind: Kind, series: CategoricalSeries) -> Column:
    """Return a nominal or ordinal column with the declared levels, or else those of `series`."""
    name, values = spec.name, get_non_missing(series)
    if not EXTENDED_PRECISION_TYPES.isdisjoint(map(type, values)):
        # As levels, integers stay exact and other numbers become floats.
        numbers = [value for value in values if type(value) in {float, *EXTENDED_PRECISION_TYPES}]
        check_distinct(Column(name), series.with_values(numbers), np.array(numbers, float))
    if not spec.declared_levels:
        if kind == "ordinal" and series.has_order_conflict:
            raise DataError(
                f"The chunks of column {name!r} disagree on its ordered levels; declare them, "
                f"with kinds={{{name!r}: Column({name!r}, 'ordinal', [...])}}."
            )
        return Column(name, kind, _infer_levels(name, series))
    column = Column(name, kind, spec.declared_levels)
    for value in values:
        if math.isnan(encode_value(column, value)):
            raise DataError(
                f"Column {name!r} holds {format_value.repr(value)}, which is not among its "
                f"declared levels {format_value.repr(column.levels)}; add it, or make it None."
            )
    return column


def _infer_levels(name: str, series: CategoricalSeries) -> list[Level]:
    raw_values = get_non_missing(series)
    values = [value.strip() if type(value) is str else value for value in raw_values]
    check_limit(f"Column {name!r}", len(values), "levels", MAX_LEVELS, "drop or group it")
    if set(map(type, values)) in ({str}, {int}, {bool}):
        # A file reader sorts the categories that it infers; padding must not affect their order.
        is_sorted = series.kind == "nominal" and raw_values == sorted(raw_values)
        keep_order = series.has_declared_levels and not is_sorted
        return list(dict.fromkeys(values) if keep_order else sorted(set(values)))
    levels: list[Any] = list(dict.fromkeys(to_level(name, value) for value in values))
    # A missing value turns integers into floats in some libraries, and not in others.
    if all(level.is_integer() for level in levels if type(level) is float):
        levels = [int(level) if type(level) is float else level for level in levels]
    else:
        levels = [
            float(level) if type(level) is int and abs(level) < MAX_EXACT_INTEGER else level
            for level in levels
        ]
    if series.has_declared_levels:
        return levels
    return sorted(levels, key=lambda level: (type(level) is str, level))
