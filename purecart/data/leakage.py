"""Detection of a target that was passed by value and is also a feature."""

import numpy as np

from purecart.arrays import Array, Floats
from purecart.data.dataset import Dataset
from purecart.data.schema import Column
from purecart.errors import DataError

#: The rows, both with and without the first target value, on which all columns are compared.
_SAMPLE_SIZE = 8


def check_leakage(data: Dataset, target_index: int) -> None:
    """Raise DataError if a feature equals the target at `target_index`, unless it is constant."""
    schema = data.schema
    target, y = schema.targets[target_index], data.y.reshape(len(data), -1)[:, target_index]
    if not schema.coded and isinstance(data.stored, np.ndarray):
        # In most tables, the last row already rules out every numeric column.
        last_value = target.levels[y.item(-1)] if target.levels else y.item(-1)
        if _to_number(last_value) not in data.stored[-1].tolist():
            return
    differs = y != y[0]
    if not differs.any():
        return
    rows = np.concatenate([mask.nonzero()[0][:_SAMPLE_SIZE] for mask in (differs, ~differs)])
    sample = (
        data.stored[rows] if isinstance(data.stored, np.ndarray) else data.stored[rows].toarray()
    )
    matches = (sample == _encode_as(Column(target.name), target, y[rows])[:, None]).all(0)
    for index in schema.coded:
        expected = _encode_as(schema.columns[index], target, y[rows])
        matches[index] = np.array_equal(sample[:, index], expected)
    for index in np.flatnonzero(matches).tolist():
        column = schema.columns[index]
        if np.array_equal(data.column(index), _encode_as(column, target, y)):
            raise DataError(
                f"The target equals column {column.name!r}, which would remain a feature and "
                f"predict itself. Pass target={column.name!r} instead of the values."
            )


def _to_number(value: object) -> float:
    return float(value) if isinstance(value, int | float) and abs(value) < 1e308 else np.nan


def _encode_as(column: Column, target: Column, y: Array) -> Floats:
    """Return the target's values encoded under `column`; NaN where that is impossible."""
    if target.levels:
        values, codes = target.levels, y
    elif column.levels:
        distinct, codes = np.unique(y, return_inverse=True)
        values = distinct.tolist()
    else:
        return y if column.kind == "numeric" else np.full(len(y), np.nan)
    if column.kind == "numeric":
        encoded = list(map(_to_number, values))
    else:
        encoded = [column.codes.get(value, np.nan) for value in values]
    return np.array(encoded, float).take(codes)
