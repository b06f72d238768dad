"""Rate models: counts observed over an exposure become rates weighted by that exposure."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve

from purecart.arrays import Floats, Ints
from purecart.data.column_selection import SelectedColumn
from purecart.data.dataset import Dataset
from purecart.data.limits import MAX_MAGNITUDE, MIN_MAGNITUDE
from purecart.data.schema import Column, Schema, Task
from purecart.data.series_encoding import encode_series
from purecart.data.table_adapters import Table
from purecart.errors import DataError, SettingError

#: Appended to a named target, so that a table's column of counts is never read as the rates.
RATE_SUFFIX = " rate"


def resolve_rate_task(task: Task | None) -> Task:
    """Return "regression", or raise SettingError if `task` is another."""
    if task not in (None, "regression"):
        raise SettingError(f"exposure needs counts as the target, but task={task!r}; omit task.")
    return "regression"


def convert_to_rates(
    data: Dataset, source: Table, targets: Sequence[SelectedColumn], exposure: SelectedColumn
) -> Dataset:
    """Divide the targets of `data`, which was built from `source`, and multiply its weights."""
    exposures = _read_exposures(source, exposure, data.positions)
    rate_columns = [Column(target.name + RATE_SUFFIX * _has_own_name(target)) for target in targets]
    if clashes := {column.name for column in rate_columns} & set(source.names):
        raise DataError(
            f"With exposure, the target is named {min(clashes)!r}, like a column of the table; "
            "drop that column if it holds the rates, or rename it."
        )
    rates, weights = (data.y.T / exposures).T, data.weights * exposures
    return evolve(data, schema=Schema(data.schema.columns, rate_columns), y=rates, weights=weights)


def _has_own_name(target: SelectedColumn) -> bool:
    return target.column_index is not None or bool(getattr(target.values, "name", None))


def _read_exposures(source: Table, exposure: SelectedColumn, positions: Ints) -> Floats:
    values = np.empty(len(positions))
    encode_series(Column(exposure.name), exposure.read_series(source).take(positions), values)
    if not (is_valid := (values >= MIN_MAGNITUDE) & (values <= MAX_MAGNITUDE)).all():
        index = is_valid.argmin()
        raise DataError(
            f"The exposure in {exposure.name!r} must be positive, from {MIN_MAGNITUDE:g} to "
            f"{MAX_MAGNITUDE:g}, but row {positions[index]} has {values[index]}; drop the row, or "
            "give it the weight 0."
        )
    return values


def check_has_rates(schema: Schema, names: Sequence[str]) -> None:
    """Raise DataError if `schema` predicts rates, and `names` has the counts in their place."""
    for target in schema.targets:
        if target.name not in names and (name := target.name.removesuffix(RATE_SUFFIX)) in names:
            raise DataError(
                f"The tree predicts {target.name!r}, but the data has {name!r}; pass "
                f"dataset(table, {name!r}, exposure=...)."
            )
