"""Selection of the features, targets, weights and extras of a Dask DataFrame."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from attrs import frozen

from purecart.arrays import Mask
from purecart.data.build import check_unique_names, validate_kinds
from purecart.data.column_profile import ColumnSpec
from purecart.data.column_selection import find_column, find_extras, find_targets
from purecart.data.empty_rows import find_empty_rows
from purecart.data.scalars import format_value
from purecart.data.schema import Column, Kind, Task
from purecart.data.series import Series
from purecart.data.series_encoding import encode_series
from purecart.data.table_adapters import Table, as_table
from purecart.data.targets import resolve_task
from purecart.errors import WrongTypeError


@frozen(eq=False)
class ColumnRoles:
    """The column names in each role, with the validated `task` and `kinds` arguments."""

    features: tuple[str, ...]
    targets: tuple[str, ...]
    weights: str | None
    extras: tuple[str, ...]
    task: Task | None
    kinds: Mapping[str, Kind | Column]

    @classmethod
    def from_frame(
        cls, frame: Any, target: Any, weights: Any, task: Task | None, kinds: Any, extras: Any
    ) -> ColumnRoles:
        """Validate the arguments against the frame's metadata, without reading any row."""
        table = as_table(frame._meta)
        check_unique_names(table)
        for argument, value in {"target": target, "weights": weights, "extras": extras}.items():
            _check_labels(table, argument, value)
        target_columns, extra_columns = find_targets(table, target), find_extras(table, extras)
        weights_name = None if weights is None else find_column(table, weights, "weights").name
        non_features = {weights_name, *(column.name for column in target_columns + extra_columns)}
        return cls(
            tuple(name for name in table.names if name not in non_features),
            tuple(column.name for column in target_columns),
            weights_name,
            tuple(column.name for column in extra_columns),
            resolve_task(len(target_columns), task),
            validate_kinds(table, kinds, target_columns + extra_columns),
        )

    def find_weighted_rows(self, table: Table) -> Mask:
        """Return the mask of rows that are not empty and have a non-zero weight."""
        weights = np.ones(table.row_count)
        if self.weights is not None:
            encode_series(
                Column(self.weights), table.read_series(table.find_index(self.weights)), weights
            )
        weights[self.find_empty_rows(table)] = 0
        return weights.astype(bool)

    def find_empty_rows(self, table: Table) -> Mask:
        """Return which rows are empty in every column of `table`; none if it lacks a target."""
        if not set(self.targets) <= set(table.names):
            return np.zeros(table.row_count, bool)
        return find_empty_rows(
            table, (table.read_series(table.find_index(name)) for name in self.targets)
        )

    def iter_series(self, table: Table, names: Iterable[str]) -> Iterator[tuple[str, Series]]:
        """Yield each of `names` with its rows of non-zero weight, one column at a time."""
        kept_rows = self.find_weighted_rows(table).nonzero()[0]
        return ((name, table.read_series(table.find_index(name)).take(kept_rows)) for name in names)

    def make_spec(self, name: str) -> ColumnSpec:
        """Return the arguments that concern the column `name`."""
        is_target = name in self.targets
        return ColumnSpec(name, self.kinds.get(name), is_target, self.task if is_target else None)


def _check_labels(table: Table, argument: str, value: Any) -> None:
    is_list = isinstance(value, list | tuple) and str(value) not in table.names
    for label in value if is_list else [] if value is None else [value]:
        if not isinstance(label, str | int | tuple | np.integer):
            raise WrongTypeError(
                f"On Dask, {argument} must name columns of the frame, but holds a "
                f"{type(label).__name__}; add the values to the frame with frame.assign."
            )
        table.find_index(label)
    if is_list and argument == "weights":
        raise WrongTypeError(f"weights must name one column, not {format_value.repr(value)}.")
