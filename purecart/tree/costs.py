"""Priors and loss matrices, given in class order or by class label."""

import reprlib
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from typing import Any, Literal

import numpy as np

from purecart.arrays import Floats
from purecart.data.schema import Level
from purecart.data.spellings import get_spelling
from purecart.errors import SettingError, WrongTypeError
from purecart.tree.questions import to_float
from purecart.tree.summary import to_floats

type PerClass[Value] = tuple[Value, ...] | Mapping[Level, Value]
type Priors = PerClass[float] | Literal["balanced"]
type Loss = PerClass[PerClass[float]]


def convert_priors(priors: Any) -> Priors | None:
    """Return a `priors` argument as a hashable value that keeps its labels."""
    if priors is None or (isinstance(priors, str) and priors == "balanced"):
        return priors  # type: ignore[return-value]
    with suppress(TypeError, ValueError):
        if not hasattr(priors, "columns"):
            return _convert_vector(priors)
        rows = _read_frame(priors, value_count=1)
        return frozendict({label: to_float(*row.values()) for label, row in rows.items()})
    raise WrongTypeError(
        "priors must be 'balanced', a mapping or Series from class to probability, or a list "
        f"with a number for each class in order, but it is {reprlib.repr(priors)}."
    )


def convert_loss(loss: Any) -> Loss | None:
    """Return a `loss` argument as a hashable value that keeps its labels."""
    if loss is None:
        return None
    with suppress(TypeError, ValueError):
        rows = _read_frame(loss, value_count=len(loss)) if hasattr(loss, "columns") else loss
        if hasattr(rows, "items"):
            return frozendict({label: _convert_vector(row) for label, row in rows.items()})
        return tuple(map(_convert_vector, _check_ordered(rows)))
    raise WrongTypeError(
        "loss must be a nested mapping or labelled frame with a row for each true class, or a list "
        f"with a row of numbers for each class in order, but it is {reprlib.repr(loss)}."
    )


def align_priors(priors: Priors, classes: tuple[Level, ...], counts: Floats) -> tuple[float, ...]:
    """Return `priors` in class order. A class whose count is 0 needs no entry."""
    if isinstance(priors, str):
        return to_floats((counts > 0) / np.count_nonzero(counts))
    defaults = {label: 0.0 for label, count in zip(classes, counts, strict=True) if not count}
    return _align_to_classes("priors", priors, classes, defaults)


def align_class_weights(weights: Any, classes: tuple[Level, ...]) -> tuple[float, ...]:
    """Return a mapping or Series from class to weight in class order."""
    try:
        vector = _convert_vector(weights)
    except (TypeError, ValueError) as error:
        raise WrongTypeError(
            f"class_weights must give one number for each class, but is {reprlib.repr(weights)}."
        ) from error
    return _align_to_classes("class_weights", vector, classes, {})


def align_loss(loss: Loss, classes: tuple[Level, ...]) -> tuple[tuple[float, ...], ...]:
    """Return `loss` in class order. The diagonal needs no entries."""
    rows = _align_to_classes("loss", loss, classes, {})
    diagonals = [{label: 0.0} for label in classes] + [{}] * len(rows)
    return tuple(
        _align_to_classes("A row of loss", row, classes, diagonal)
        for row, diagonal in zip(rows, diagonals, strict=False)
    )


def _check_ordered(values: Any) -> Iterable[Any]:
    if isinstance(values, str | bytes | Set):
        raise TypeError
    return values  # type: ignore[no-any-return]


def _convert_vector(values: Any) -> PerClass[float]:
    # The default index of a pandas Series holds positions, not labels.
    index = getattr(values, "index", None)
    has_default_index = (getattr(index, "start", None), getattr(index, "step", None)) == (0, 1)
    if has_default_index or not hasattr(values, "items"):
        return to_floats(_check_ordered(values))
    labelled = frozendict({label: to_float(value) for label, value in values.items()})
    if len(labelled) < len(values):
        raise ValueError
    return labelled


def _read_frame(frame: Any, value_count: int) -> dict[Any, dict[Any, Any]]:
    """Return a frame's rows by label: its first column if it has an extra one, else its index."""
    columns = {name: np.asarray(frame[name]).tolist() for name in _get_column_names(frame)}
    has_label_column = len(columns) == value_count + 1
    labels = columns.pop(next(iter(columns))) if has_label_column else getattr(frame, "index", ())
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    labelled = dict(zip(labels, rows, strict=True))
    if len(labelled) < len(rows):
        raise ValueError
    return labelled


def _get_column_names(frame: Any) -> Iterable[Any]:
    return getattr(frame, "column_names", frame.columns)  # type: ignore[no-any-return]


def _align_to_classes[Value](
    name: str, values: PerClass[Value], classes: tuple[Level, ...], defaults: dict[Level, Value]
) -> tuple[Value, ...]:
    if isinstance(values, tuple):
        return values
    # The column names of a polars or Arrow frame are strings, whatever the type of the classes.
    by_spelling = {get_spelling(label): label for label in classes if not isinstance(label, str)}
    matched = {
        label if label in classes else by_spelling.get(get_spelling(label), label): value
        for label, value in values.items()
    }
    if len(matched) < len(values) or (defaults | matched).keys() != set(classes):
        raise SettingError(
            f"{name} has the labels {reprlib.repr(list(values))}, but the classes are "
            f"{reprlib.repr(list(classes))}; give one entry for each class."
        )
    return tuple(map((defaults | matched).__getitem__, classes))
