"""Inference, validation and encoding of targets and weights."""

from collections.abc import Collection, Sequence

import numpy as np

from purecart.arrays import Array, Floats, Ints, Mask
from purecart.data.column_profile import ColumnProfile, ColumnSpec
from purecart.data.empty_rows import find_empty_values
from purecart.data.limits import (
    MAX_CLASSES,
    MAX_CONSECUTIVE_CLASSES,
    MAX_MAGNITUDE,
    MAX_REPEATED_CLASSES,
    MIN_MAGNITUDE,
    check_limit,
)
from purecart.data.scalars import format_value, is_blank
from purecart.data.schema import CATEGORICAL_KINDS, Column, Kind, Task
from purecart.data.series import (
    CategoricalSeries,
    NumericSeries,
    Series,
    get_non_missing,
    to_categorical,
)
from purecart.data.series_encoding import check_distinct, encode_series
from purecart.data.spellings import check_spellings
from purecart.data.string_validation import check_text
from purecart.data.type_inference import infer_common_kind, make_categorical_column, profile_series
from purecart.errors import DataError, SettingError, check_choice


def read_weights(name: str, series: Series, empty_rows: Mask) -> Floats:
    """Return validated weights, non-negative with a positive sum, and 0 for `empty_rows`."""
    weights = np.empty(len(empty_rows))
    encode_series(Column(name), series, weights)
    weights[empty_rows] = 0
    if not (weights.min() >= 0 and weights.max() <= MAX_MAGNITUDE):
        row = int(np.argmin((weights >= 0) & (weights <= MAX_MAGNITUDE)))
        raise DataError(
            f"The weights in {name!r} must be numbers from 0 to {MAX_MAGNITUDE:g}, but "
            f"row {row} has {weights[row]}; give a row the weight 0 to leave it out."
        )
    total = weights.sum()
    if not MIN_MAGNITUDE <= total <= MAX_MAGNITUDE:
        remedy = "rescale them" if total else "give some row a weight above 0"
        raise DataError(
            f"The weights in {name!r} add up to {total:g}, which is not from {MIN_MAGNITUDE:g} to "
            f"{MAX_MAGNITUDE:g}; {remedy}."
        )
    return weights


def resolve_task(target_count: int, task: Task | None) -> Task | None:
    """Validate `task` and return it, or "regression" if there are several targets."""
    if task is not None:
        check_choice("task", task, ("classification", "regression"))
    if target_count > 1 and task == "classification":
        raise SettingError(f"There are {target_count} targets, but classification takes one.")
    return "regression" if target_count > 1 else task


def infer_target(
    name: str, series: Series, declaration: Kind | Column | None, task: Task | None
) -> tuple[Column, Series]:
    """Return the `Column` of an in-memory target, and the form of `series` to encode."""
    profile, series = profile_series(ColumnSpec(name, declaration, True, task), series)
    return infer_target_column(profile), series


def infer_target_column(profile: ColumnProfile) -> Column:
    """Return the `Column` of a target: nominal for classification, numeric for regression."""
    spec, series = profile.spec, profile.series
    name, kind, task = spec.name, spec.declared_kind, spec.task
    if kind is not None:
        implied_task: Task = "classification" if kind in CATEGORICAL_KINDS else "regression"
        if kind not in (*CATEGORICAL_KINDS, "numeric") or task not in (None, implied_task):
            raise SettingError(
                f"kinds makes the target {name!r} {kind}, and task is {task!r}; a target is "
                "nominal in classification and numeric in regression."
            )
        task = implied_task
    is_float = (
        isinstance(series, NumericSeries)
        and series.values.dtype.kind == "f"
        and not series.is_integer
    )
    if task == "regression" or (task is None and is_float):
        return Column(name)
    labels = to_categorical(name, series)
    if not spec.declared_levels:
        labels = labels.with_values([value for value in labels.values if not is_blank(value)])
    if kind is None and _infer_task(name, labels, task, profile.row_count) == "regression":
        return Column(name)
    column = make_categorical_column(spec, "nominal", labels)
    classes = column.levels
    check_limit(f"The target {name!r}", len(classes), "classes", MAX_CLASSES, "try regression")
    if np.inf in classes or -np.inf in classes:
        raise DataError(f"The target {name!r} holds an infinite value; drop those rows.")
    return column


def _infer_task(name: str, labels: CategoricalSeries, task: Task | None, row_count: int) -> Task:
    kind, values = infer_common_kind(name, labels), get_non_missing(labels)
    if labels.kind is None and values and type(values[0]) is str:
        check_spellings(name, values)
        are_integers = all(text.strip().removeprefix("-").isdecimal() for text in values)
        if task is None and not (are_integers and len(values) <= MAX_CONSECUTIVE_CLASSES):
            check_text(name, values, row_count)
    if task is not None or kind in CATEGORICAL_KINDS:
        return "classification"
    if kind != "numeric":
        raise DataError(
            f"The target {name!r} holds a {kind}, {format_value.repr(values[0])}; convert it to a "
            "number, such as days, or pass task='classification'."
        )
    if any(type(value) is not int for value in values):
        return "regression"
    if not _are_classes(values, row_count):
        raise DataError(
            f"The target {name!r} holds {len(values):,} distinct integers, which may be classes or "
            "quantities; pass task='classification' or task='regression'."
        )
    return "classification"


def _are_classes(integers: Collection[int], row_count: int) -> bool:
    """Return whether distinct `integers` are a few repeated values, or are 0..K-1 or 1..K."""
    distinct_count = len(integers)
    if distinct_count <= 1 or (
        distinct_count <= MAX_REPEATED_CLASSES and distinct_count < row_count
    ):
        return True
    low, high = min(integers), max(integers)
    return (
        distinct_count <= MAX_CONSECUTIVE_CLASSES
        and low in (0, 1)
        and high - low + 1 == distinct_count
    )


def restore_integers(series: Series, row_count: int) -> Series:
    """Mark a float target as integers if its values qualify as classes.

    pandas reads a column of integers as floats if the file has an empty row.
    """
    if isinstance(series, NumericSeries) and series.values.dtype == np.float64:
        values = np.unique(series.values[~np.isnan(series.values)]).tolist()
        if all(map(float.is_integer, values)) and _are_classes(values, row_count):
            return series._replace(is_integer=True)
    return series


def encode_targets(targets: Sequence[Column], series: Sequence[Series], positions: Ints) -> Array:
    """Return `y`. `positions` holds each row's index in the table, for error messages."""
    y = np.empty((len(positions), len(targets)))
    for target, values, encoded in zip(targets, series, y.T, strict=True):
        encode_series(target, values, encoded)
        if not len(encoded):
            continue
        low, high = encoded.min(), encoded.max()
        if not (low >= -MAX_MAGNITUDE and high <= MAX_MAGNITUDE):
            raise _make_invalid_target_error(target, values, encoded, positions)
        if 0 < high - low < MIN_MAGNITUDE:
            raise DataError(
                f"The target {target.name!r} spans only {high - low:g}, whose square float64 "
                f"cannot hold; rescale it to span at least {MIN_MAGNITUDE:g}."
            )
        check_distinct(target, values, encoded)
    if len(targets) > 1:
        return y
    return y.reshape(-1).astype(np.int32 if targets[0].levels else np.float64, copy=False)


def _make_invalid_target_error(
    target: Column, series: Series, encoded: Floats, positions: Ints
) -> DataError:
    row = int(np.argmin(np.abs(encoded) <= MAX_MAGNITUDE))
    subject = f"The target {target.name!r} in row {positions[row]}"
    if not np.isnan(encoded[row]):
        remedy = "drop the row" if np.isinf(encoded[row]) else "rescale the target"
        return DataError(
            f"{subject} is {encoded[row]:g}, beyond {MAX_MAGNITUDE:g} in magnitude; {remedy}."
        )
    labels = to_categorical(target.name, series)
    value = [*labels.values, None][labels.codes[row]]
    if is_blank(value) or not target.levels:
        missing_count = np.count_nonzero(
            find_empty_values(series) if target.levels else np.isnan(encoded)
        )
        return DataError(
            f"{subject} is missing: the value is empty in {missing_count:,} of {len(encoded):,} "
            "rows. Drop those rows, or give them the weight 0."
        )
    return DataError(
        f"{subject} is {format_value.repr(value)}, which is not among the classes "
        f"{format_value.repr(target.levels)}; drop such rows, or declare the class before growing."
    )
