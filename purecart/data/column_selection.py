"""Selection of the target, the weights and the extras, each by name or by value."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from purecart.data.column_readers import is_sequence, read_column
from purecart.data.scalars import format_value
from purecart.data.schema import find_most_common
from purecart.data.series import Series
from purecart.data.table_adapters import Table, as_table
from purecart.errors import DataError, WrongTypeError


class SelectedColumn(NamedTuple):
    """A target, weights or extra column, with its index if it is in the table."""

    name: str
    values: Any
    column_index: int | None = None

    def read_series(self, table: Table) -> Series:
        """Read the column, which must have `table.row_count` values."""
        return read_column(self.name, self.values, table.row_count)


def _select_by_label(table: Table, label: Any) -> SelectedColumn:
    index = table.find_index(label)
    return SelectedColumn(table.names[index], table.get_native_column(index), index)


def _select_by_value(
    table: Table, values: Any, default_name: str, is_target: bool = True
) -> SelectedColumn:
    """Select values passed separately, under a name that none of the table's columns has."""
    label = getattr(values, "name", None)
    name = default_name if label is None or label == "" else str(label)
    if hasattr(values, "equals") and str(label) in table.names and len(table.names) > 1:
        # In dataset(frame, frame["y"]), the column y must not remain a feature.
        column = _select_by_label(table, label)
        if type(column.values) is type(values) and column.values.equals(values):
            return column
        if is_target and type(label) is str:
            raise DataError(
                f"The target is named {name!r}, like a column of the table, but its dtype, its "
                "values or their order differ. Drop that column, which would leak the target, or "
                "rename the target if the two are unrelated."
            )
    while name in table.names:
        name += "_"
    return SelectedColumn(name, values)


def find_column(table: Table, selector: Any, argument: str) -> SelectedColumn:
    """Select one column by name or by value; `argument` is the name of the parameter."""
    if is_sequence(selector) and not _is_multiindex_label(table, selector):
        is_target = argument == "target"
        return _select_by_value(table, selector, "y" if is_target else argument, is_target)
    if selector is None or (np.iterable(selector) and not isinstance(selector, str | tuple)):
        raise WrongTypeError(
            f"{argument} must be a column's name or a list of values, "
            f"not {format_value.repr(selector)}."
        )
    return _select_by_label(table, selector)


def _is_multiindex_label(table: Table, selector: Any) -> bool:
    """Return whether `selector` is a column label of a pandas MultiIndex."""
    return isinstance(selector, tuple) and len(selector) < 32 and str(selector) in table.names


def _are_column_labels(table: Table, selector: Any) -> bool:
    """Return whether `selector` is a list of column labels rather than of target values."""
    if not isinstance(selector, list | tuple) or not 0 < len(selector) <= len(table.names):
        return False
    matching_labels = {
        label for label in selector if type(label) in (str, int) and str(label) in table.names
    }
    if len(selector) != table.row_count:
        return bool(matching_labels) and (
            len(matching_labels) == len(selector) or type(selector[0]) is str
        )
    return len(matching_labels) == len(selector) < len(table.names) and type(selector[0]) is str


def find_targets(table: Table, selector: Any) -> list[SelectedColumn]:
    """Select one target or several."""
    if _are_column_labels(table, selector):
        columns = [_select_by_label(table, label) for label in selector]
    elif len(getattr(selector, "shape", ())) == 2 or (
        isinstance(selector, list | tuple) and selector and is_sequence(selector[0])
    ):
        target_table = as_table(selector)
        names = (
            target_table.names
            if target_table.has_labels
            else [f"y{index}" for index in range(len(target_table.names))]
        )
        names = ["y"] if len(names) == 1 and not target_table.has_labels else names
        columns = [
            _select_by_value(table, target_table.get_native_column(index), name)
            for index, name in enumerate(names)
        ]
    else:
        return [find_column(table, selector, "target")]
    if not columns:
        raise DataError("target has no columns; give it at least one.")
    if len({column.name for column in columns}) < len(columns):
        raise DataError(
            f"target names {find_most_common(column.name for column in columns)!r} twice; drop one."
        )
    return columns


def find_extras(table: Table, selector: Any) -> list[SelectedColumn]:
    """Select the extras from a list of names, or a mapping from names to values."""
    if isinstance(selector, Mapping):
        values_by_name = {str(name): values for name, values in selector.items()}
        indices = {name: table.find_index(name) for name in values_by_name if name in table.names}
        return [
            SelectedColumn(name, values, indices.get(name))
            for name, values in values_by_name.items()
        ]
    labels = [selector] if isinstance(selector, str) or not np.iterable(selector) else selector
    return [_select_by_label(table, label) for label in labels]
