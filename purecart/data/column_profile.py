"""A mergeable summary of a column, which is all that type inference reads.

An in-memory column has one profile. A partitioned column has one per partition, and their merge
infers the same `Column`.
"""

from collections.abc import Sequence
from datetime import datetime, time
from typing import Any, NamedTuple

import numpy as np
from toolz import groupby

from purecart.data.limits import MAX_CONSECUTIVE_CLASSES
from purecart.data.scalars import EXTENDED_PRECISION_TYPES, parse_text
from purecart.data.schema import CATEGORICAL_KINDS, Column, Kind, Task
from purecart.data.series import (
    CategoricalSeries,
    NumericSeries,
    Series,
    concatenate_distinct,
    drop_duplicates,
    get_non_missing,
    to_categorical,
)

#: Values kept per type that cannot be a level: enough for an error to identify the minority type.
_MAX_EXAMPLES = 20


class ColumnSpec(NamedTuple):
    """The arguments of `dataset` that concern one column.

    Attributes:
        name: The column's name.
        declaration: Its value in `kinds`, if any.
        is_target: Whether it is a target.
        task: For a target, the `task` argument.
    """

    name: str
    declaration: Kind | Column | None = None
    is_target: bool = False
    task: Task | None = None

    @property
    def declared_kind(self) -> Kind | None:
        """The kind given in `kinds`, if any."""
        return self.declaration.kind if isinstance(self.declaration, Column) else self.declaration

    @property
    def declared_levels(self) -> tuple[Any, ...]:
        """The levels given in `kinds`; empty if there are none."""
        return self.declaration.levels if isinstance(self.declaration, Column) else ()

    @property
    def required_kind(self) -> Kind | None:
        """The kind that `kinds` or else `task` requires, if any."""
        if self.declaration is None and self.task is not None:
            return "numeric" if self.task == "regression" else "nominal"
        return self.declared_kind

    def may_have_levels(self, series: Series) -> bool:
        """Return whether all distinct values of `series` may become levels or classes."""
        if (kind := self.required_kind) is not None:
            return kind in CATEGORICAL_KINDS
        if isinstance(series, NumericSeries):
            return self.is_target and (series.is_integer or series.values.dtype.kind in "iu")
        if series.kind is not None:
            return True
        if not self.is_target:
            return False
        types = map(type, to_categorical(self.name, series).values)
        return {float, *EXTENDED_PRECISION_TYPES}.isdisjoint(types)


class ColumnProfile(NamedTuple):
    """The values of a column that determine its kind and levels.

    Attributes:
        spec: The arguments that concern the column.
        series: Every distinct value that may become a level, and examples of the other values.
        row_count: The number of rows summarised.
    """

    spec: ColumnSpec
    series: Series
    row_count: int

    @classmethod
    def from_series(cls, spec: ColumnSpec, series: Series) -> ColumnProfile:
        """Summarise all rows of `series`."""
        return cls(spec, _reduce_series(spec, series), series.row_count)

    @classmethod
    def merge(cls, profiles: Sequence[ColumnProfile]) -> ColumnProfile:
        """Return the profile of the concatenation of the columns that `profiles` summarise."""
        spec = profiles[0].spec
        series = concatenate_distinct(spec.name, [profile.series for profile in profiles])
        row_count = sum(profile.row_count for profile in profiles)
        return cls(spec, _reduce_series(spec, series), row_count)


def _reduce_series(spec: ColumnSpec, series: Series) -> Series:
    if spec.may_have_levels(series):
        if spec.declared_levels and isinstance(series, CategoricalSeries):
            # The levels in `kinds` replace those of the dtype.
            series = to_categorical(spec.name, series, keep_declared=False)
        return drop_duplicates(spec.name, series)
    if isinstance(series, NumericSeries):
        return _select_numeric_examples(spec, series)
    return _select_object_examples(spec, series)


def _select_numeric_examples(spec: ColumnSpec, series: NumericSeries) -> NumericSeries:
    """Keep the few distinct non-missing values that inference needs."""
    if spec.required_kind is not None:
        # One value shows that the column is not empty, so that a merge keeps its time zone.
        limit = int(spec.required_kind != "numeric")
    else:
        # Floats can become classes through `restore_integers`.
        limit = MAX_CONSECUTIVE_CLASSES + 1 if spec.is_target else 1
    # A prefix usually has enough distinct values, which avoids sorting the column.
    for values in series.values[: 4 * limit], series.values:
        distinct = np.unique(values[~np.isnan(values)])
        if len(distinct) >= limit:
            break
    return series._replace(values=distinct[:limit].copy())


def _select_object_examples(spec: ColumnSpec, series: CategoricalSeries) -> CategoricalSeries:
    """Keep all values that may become levels, and examples of each other type and UTC offset."""
    kind = spec.required_kind
    if kind == "numeric":
        return series.with_values([])
    level_types = {str, bool} if kind is None else set()
    values = get_non_missing(to_categorical(spec.name, series))
    if level_types.issuperset(map(type, values)):
        return series.with_values(values)

    def get_group_key(value: Any) -> tuple[type, Any]:
        parsed = value if kind is None else parse_text(kind, value)
        return type(value), parsed.utcoffset() if isinstance(parsed, datetime | time) else None

    examples = []
    for (value_type, _), group in groupby(get_group_key, values).items():
        examples += group if value_type in level_types else group[:_MAX_EXAMPLES]
    return series.with_values(examples)
