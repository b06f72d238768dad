"""The schema of a partitioned table, inferred from the merged profiles of its partitions."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask
import numpy as np
import pandas
from distributed import Client

from purecart.dask.column_selection import ColumnRoles
from purecart.dask.graphs import map_partitions, merge_results, select_columns
from purecart.data.column_profile import ColumnProfile, ColumnSpec
from purecart.data.limits import check_limit
from purecart.data.scalars import format_value
from purecart.data.schema import Column, Schema
from purecart.data.series import CategoricalSeries, get_non_missing, to_categorical
from purecart.data.table_adapters import as_table
from purecart.data.targets import infer_target_column, restore_integers
from purecart.data.type_inference import infer_feature_column, make_categorical_column
from purecart.engine.storage import MAX_BINS
from purecart.errors import DataError

#: The results of `str` for booleans, numbers, times of day and timedeltas.
_STRINGIFIED_OBJECT = re.compile(
    r"True|False|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]\d+)?|(?:-?\d+ days?,? )?\d+:\d\d:\d\d.*"
)


class _TableProfile(NamedTuple):
    """The profiles of some columns by name, over the rows with non-zero weight."""

    columns: dict[str, ColumnProfile]
    has_empty_rows: bool


def infer_schema(client: Client, frame: Any, roles: ColumnRoles) -> tuple[Schema, int]:
    """Return the schema of `frame` and its number of rows with non-zero weight.

    Undeclared features with a numeric numpy dtype are not read.
    """
    dtypes = {str(label): dtype for label, dtype in frame.dtypes.items()}
    names = [
        name
        for name in roles.features
        if name in roles.kinds
        or not (isinstance(dtypes[name], np.dtype) and dtypes[name].kind in "fiu")
    ] + list(roles.targets)
    projection = select_columns(frame, {*names, roles.weights})
    partitions = map_partitions(projection, _profile_partition, roles, names)
    table: _TableProfile = client.gather(client.compute(merge_results(_merge_tables, partitions)))
    row_count = table.columns[roles.targets[0]].row_count
    if not row_count:
        condition = "" if roles.weights is None else f" with a weight above 0 in {roles.weights!r}"
        raise DataError(f"The frame has no rows{condition}; a tree needs at least one.")
    converts_strings = dask.config.get("dataframe.convert-string", None) is not False

    def resolve_column(name: str) -> Column:
        if name not in table.columns:
            return Column(name)
        profile = table.columns[name]
        if table.has_empty_rows and name in roles.targets:
            profile = profile._replace(series=restore_integers(profile.series, row_count))
        may_be_converted = converts_strings and dtypes[name] == pandas.StringDtype("pyarrow")
        if may_be_converted and name not in roles.kinds:
            _check_not_stringified(profile)
        return _infer_column(profile)

    features, targets = map(resolve_column, roles.features), map(resolve_column, roles.targets)
    return Schema(tuple(features), tuple(targets)), row_count


def _infer_column(profile: ColumnProfile) -> Column:
    return (infer_target_column if profile.spec.is_target else infer_feature_column)(profile)


def _profile_partition(
    roles: ColumnRoles, names: Sequence[str], _partition_index: int, partition: Any
) -> _TableProfile:
    table = as_table(partition)
    columns = {
        name: _limit_size(ColumnProfile.from_series(roles.make_spec(name), series))
        for name, series in roles.iter_series(table, names)
    }
    return _TableProfile(columns, bool(roles.find_empty_rows(table).any()))


def _merge_tables(tables: Sequence[_TableProfile]) -> _TableProfile:
    columns = {}
    for name in tables[0].columns:
        profiles = [table.columns[name] for table in tables]
        merged = ColumnProfile.merge(profiles)
        if isinstance(merged.series, CategoricalSeries) and not merged.series.has_declared_levels:
            for profile in profiles:
                _check_level_order(profile)
        columns[name] = _limit_size(merged)
    return _TableProfile(columns, any(table.has_empty_rows for table in tables))


def _limit_size(profile: ColumnProfile) -> ColumnProfile:
    """Raise DataError for more than MAX_BINS levels, and truncate other large profiles."""
    series = profile.series
    if series.row_count <= MAX_BINS:
        return profile
    subject = f"On Dask, column {profile.spec.name!r}"
    levels = _infer_column(profile).levels
    check_limit(subject, len(levels), "levels", MAX_BINS, "drop or group it")
    if isinstance(series, CategoricalSeries) and not levels:
        # Dates as text: this many still exceed the limit if other text makes them levels.
        return profile._replace(series=series.with_values(series.values[: MAX_BINS + 1]))
    return profile


def _check_level_order(profile: ColumnProfile) -> None:
    """Raise DataError if sorting would change the order that a partition's dtype declares."""
    spec, series = profile.spec, profile.series
    if spec.is_target or not isinstance(series, CategoricalSeries):
        return
    if series.has_declared_levels and (spec.declared_kind or series.kind) == "ordinal":
        name, undeclared = spec.name, series._replace(has_declared_levels=False)
        declared = make_categorical_column(ColumnSpec(name), "ordinal", series)
        if declared != make_categorical_column(ColumnSpec(name), "ordinal", undeclared):
            raise DataError(
                f"The partitions disagree on the ordered levels of column {name!r}, which "
                f"in one are {format_value.repr(declared.levels)}; declare them, with "
                f"kinds={{{name!r}: Column({name!r}, 'ordinal', [...])}}."
            )


def _check_not_stringified(profile: ColumnProfile) -> None:
    """Raise DataError if every value looks like an object that Dask converted with `str`."""
    name = profile.spec.name
    texts = get_non_missing(to_categorical(name, profile.series))
    if texts and all(_STRINGIFIED_OBJECT.fullmatch(str(text)) for text in texts):
        raise DataError(
            f"Column {name!r} holds text such as {format_value.repr(min(texts))}, which Dask may "
            "have made from Python objects. Build the frame under "
            "dask.config.set({'dataframe.convert-string': False}), give the column a dtype, or "
            f"pass kinds={{{name!r}: 'nominal'}}."
        )
