"""The forms of a `folds` argument, and their validation."""

import reprlib
from collections.abc import Hashable, Iterable
from numbers import Number
from typing import Any, Protocol, runtime_checkable

import numpy as np

from purecart.errors import SettingError, WrongTypeError, check_flag, check_number


@runtime_checkable
class Splitter(Protocol):
    """A cross-validation splitter, as in scikit-learn."""

    def split(self, features: Any, y: Any, groups: Any, /) -> Iterable[Any]:
        """Yield the training indices and the held-out indices of each fold."""

    def get_n_splits(self, features: Any, y: Any, groups: Any, /) -> int:
        """Return the number of folds."""


#: The training indices and the held-out indices of one fold.
type IndexPair = tuple[tuple[int, ...], tuple[int, ...]]
#: A number of folds; a fold's label for each row; the name of an extras column of groups; a
#: splitter; a pair of indices for each fold; or None for the default number.
type FoldSetting = int | str | Splitter | Iterable[Any] | None
type ValidFoldSetting = int | str | Splitter | tuple[Hashable, ...] | tuple[IndexPair, ...] | None


def to_fold_setting(folds: Any) -> ValidFoldSetting:
    """Return a `folds` argument as a hashable value; raise if it is invalid for any data."""
    if folds is None or isinstance(folds, str):
        return folds
    if isinstance(folds, Number):
        check_number("folds", folds, 2, integer=True)
        return int(folds)  # type: ignore[call-overload,no-any-return]
    if isinstance(folds, Splitter) and not isinstance(folds, type):
        return folds
    is_sequence = np.iterable(folds) and not isinstance(folds, bytes | set | dict)
    items = tuple(np.fromiter(folds, object).tolist()) if is_sequence else (None,)
    if items and isinstance(items[0], tuple | list):
        return to_index_pairs(items)
    labels = tuple(label.as_py() if hasattr(label, "as_py") else label for label in items)
    if not all(isinstance(v, str | Number | np.bool_) and v == v for v in labels):
        raise WrongTypeError(
            "folds must be an integer, a number or string for each row with none missing, the "
            "name of an extras column, a splitter or (training, held-out) pairs of indices, but it "
            f"is {reprlib.repr(folds)}."
        )
    return labels


def to_index_pairs(pairs: Iterable[Any]) -> tuple[IndexPair, ...]:
    """Return `pairs` as tuples; raise unless each has two disjoint, non-empty sets of indices."""
    result: list[IndexPair] = []
    for fold, pair in enumerate(pairs):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise WrongTypeError(
                f"folds[{fold}] must be a pair (training indices, held-out indices), but it is "
                f"{reprlib.repr(pair)}."
            )
        training, held_out = (_to_indices(fold, rows) for rows in pair)
        if overlap := set(training).intersection(held_out):
            raise SettingError(
                f"folds[{fold}] both trains on and holds out row {min(overlap)}; remove it from "
                "one of the two."
            )
        result.append((training, held_out))
    return tuple(result)


def _to_indices(fold: int, rows: Any) -> tuple[int, ...]:
    indices = np.array(np.fromiter(rows, object).tolist() if np.iterable(rows) else None)
    if indices.dtype == bool:
        indices = np.flatnonzero(indices)
    if indices.ndim != 1 or indices.dtype.kind not in "iu" or not len(indices) or indices.min() < 0:
        raise SettingError(
            f"Each side of folds[{fold}] must be a mask or list of at least one row index from 0 "
            f"up, but one is {reprlib.repr(rows)}."
        )
    return tuple(indices.tolist())


def check_fold_settings(
    folds: FoldSetting, repeats: int, seed: int, frequency_weights: bool
) -> None:
    """Validate the settings that accompany a result of `to_fold_setting`."""
    check_repeats(repeats, folds)
    check_number("seed", seed, integer=True)
    check_flag("frequency_weights", frequency_weights)


def check_repeats(repeats: Any, setting: FoldSetting) -> None:
    """Raise unless `repeats` is 1, or a greater integer and the folds are drawn at random."""
    check_number("repeats", repeats, 1, integer=True)
    if repeats > 1 and not isinstance(setting, int | str | None):
        raise SettingError(
            f"repeats={repeats} would repeat the same folds={reprlib.repr(setting)}; omit repeats, "
            "or pass a number of folds or the name of a column of groups."
        )
