"""Reading of a new target or new weights for the rows of an existing `Dataset`."""

from typing import Any

import numpy as np

from purecart.arrays import Array, Floats
from purecart.data.column_readers import is_sequence
from purecart.data.column_selection import find_column, find_targets
from purecart.data.dataset import Dataset
from purecart.data.scalars import format_value
from purecart.data.schema import Schema, Task
from purecart.data.table_adapters import as_table
from purecart.data.targets import encode_targets, infer_target, read_weights, resolve_task
from purecart.errors import DataError, WrongTypeError


def read_new_target(data: Dataset, y: Any, task: Task | None) -> tuple[Schema, Array]:
    """Return the schema of `data` with the target `y`, and `y` encoded."""
    _check_is_values("y", y)
    table = as_table(data)
    table = table._replace(names=table.names[: len(data.schema.columns)])
    selected = find_targets(table, y)
    task = resolve_task(len(selected), task)
    for column in selected:
        if column.column_index is not None:
            raise DataError(f"y names the feature {column.name!r}; pass one value per row.")
    targets, series = zip(
        *(infer_target(column.name, column.read_series(table), None, task) for column in selected),
        strict=True,
    )
    encoded = encode_targets(targets, series, np.arange(len(data)))
    return Schema(data.schema.columns, targets), encoded


def read_new_weights(data: Dataset, weights: Any) -> Floats:
    """Return a validated copy of `weights`, which may include zeros."""
    _check_is_values("weights", weights)
    table = as_table(data)
    column = find_column(table, weights, "weights")
    return read_weights(column.name, column.read_series(table), np.zeros(len(data), bool))


def _check_is_values(name: str, value: Any) -> None:
    if not (is_sequence(value) or len(getattr(value, "shape", ())) == 2):
        raise WrongTypeError(
            f"{name} must have one value per row of the dataset, but it is "
            f"{format_value.repr(value)}; pass a list, an array or a Series."
        )
