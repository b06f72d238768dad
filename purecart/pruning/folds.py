"""Which rows each fold of a cross-validation trains on and holds out."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from typing import cast

import numpy as np
from attrs import frozen

from purecart.arrays import Array, Floats, Ints, Mask
from purecart.data import Dataset
from purecart.data.dataset import take_deferred
from purecart.data.hashing import compute_row_hashes, hash_features, hash_targets
from purecart.errors import DataError, SettingError, check_number
from purecart.pruning.duplicates import find_informative_columns, label_units
from purecart.pruning.fold_settings import (
    FoldSetting,
    IndexPair,
    Splitter,
    check_fold_settings,
    to_fold_setting,
    to_index_pairs,
)

DEFAULT_FOLDS = 10
#: Regression is stratified by this many quantiles of the target.
STRATUM_COUNT = 10
#: The extras column that a splitter receives as its `groups`.
SPLITTER_GROUPS = "groups"


@frozen(eq=False)
class Folds(ABC):
    """The folds of a dataset whose row i stands for `copies[i]` equal copies.

    Attributes:
        count: The number of folds, over all repeats.
        copies: The number of copies of each row.
        observation_weights: The weight of the independent observation that each copy belongs to.
    """

    count: int
    copies: Floats
    observation_weights: Floats

    @abstractmethod
    def count_held_out(self, fold: int) -> Floats:
        """Return how many of each row's copies `fold` holds out."""

    @abstractmethod
    def count_training(self, fold: int) -> Floats:
        """Return how many of each row's copies `fold` trains on."""

    @abstractmethod
    def compute_coverage(self) -> Floats:
        """Return how many times each copy of each row is held out, over all folds."""

    def take_training_rows(self, data: Dataset, fold: int) -> Dataset:
        """Return the rows that `fold` trains on."""
        return _reweight_rows(data, self.count_training(fold) * (data.weights / self.copies))

    def take_held_out_rows(self, data: Dataset, fold: int) -> Dataset:
        """Return the rows that `fold` holds out."""
        return _reweight_rows(data, self.count_held_out(fold) * (data.weights / self.copies))

    def iter_training_sets(self, data: Dataset) -> Iterator[Dataset]:
        """Lazily return the rows that each fold trains on."""
        return (self.take_training_rows(data, fold) for fold in range(self.count))

    def split(self, data: Dataset, fold: int) -> tuple[Dataset, Dataset]:
        """Return the rows that `fold` trains on, and those that it holds out."""
        return self.take_training_rows(data, fold), self.take_held_out_rows(data, fold)


@frozen(eq=False)
class RoundRobinFolds(Folds):
    """In repeat r, the copies of row i go round-robin to its folds from `starts[r, i]` on."""

    starts: Ints

    def count_held_out(self, fold: int) -> Floats:
        period = self.count // len(self.starts)
        offsets = (fold - self.starts[fold // period]) % period
        counts: Floats = np.ceil((self.copies - offsets) / period)
        return counts

    def count_training(self, fold: int) -> Floats:
        return self.copies - self.count_held_out(fold)

    def compute_coverage(self) -> Floats:
        return np.full(len(self.copies), float(len(self.starts)))


@frozen(eq=False)
class IndexFolds(Folds):
    """Each fold lists its row indices. A row may be held out any number of times."""

    training: tuple[Ints, ...]
    held_out: tuple[Ints, ...]

    def count_held_out(self, fold: int) -> Floats:
        return self._count_rows(self.held_out[fold])

    def count_training(self, fold: int) -> Floats:
        return self._count_rows(self.training[fold])

    def compute_coverage(self) -> Floats:
        return self._count_rows(np.concatenate(self.held_out))

    def _count_rows(self, rows: Ints) -> Floats:
        return np.bincount(rows, minlength=len(self.copies)).astype(float)


def estimate_fold_count(folds: FoldSetting, repeats: int) -> int:
    """Return the likely number of folds for a result of `to_fold_setting`, without the data."""
    check_number("repeats", repeats, 1, integer=True)
    if isinstance(folds, tuple):
        return len(set(folds))
    return (folds if isinstance(folds, int) else DEFAULT_FOLDS) * repeats


def make_folds(
    data: Dataset, folds: FoldSetting, seed: int, frequency_weights: bool = False, repeats: int = 1
) -> Folds:
    """Return the given folds, or stratified ones that depend only on row content and `seed`."""
    setting, ones = to_fold_setting(folds), np.ones(len(data))
    check_fold_settings(setting, repeats, seed, frequency_weights)
    if setting is None or isinstance(setting, int | str):
        return _draw_folds(data, setting, seed, frequency_weights, repeats)
    observation_weights = ones if frequency_weights else data.weights
    if not isinstance(setting, tuple):
        pairs = _run_splitter(data, setting)
    elif setting and isinstance(setting[0], tuple):
        pairs = cast(tuple[IndexPair, ...], setting)
    else:
        codes = _encode_labels(data, setting)
        return RoundRobinFolds(int(codes.max()) + 1, ones, observation_weights, codes[None])
    training, held_out = zip(*_resolve_index_pairs(data, pairs), strict=True)
    return IndexFolds(len(training), ones, observation_weights, training, held_out)


def _draw_folds(
    data: Dataset, setting: int | str | None, seed: int, frequency_weights: bool, repeats: int
) -> Folds:
    """Assign the units of `data`, which are rows or groups of rows, to stratified folds."""
    ones = np.ones(len(data))
    is_grouped = isinstance(setting, str)
    copies = get_frequency_counts(data) if frequency_weights and not is_grouped else ones
    row_count = int(copies.sum())
    count = setting if isinstance(setting, int) else max(min(DEFAULT_FOLDS, row_count), 2)
    if count > row_count:
        raise SettingError(
            f"{count} folds need at least {count} rows, but the data has {row_count}; lower folds, "
            "which may be as few as 2, or pass frequency_weights=True if the weights count rows."
        )
    column_indices = find_informative_columns(data)
    feature_hashes, target_hashes = hash_features(data, column_indices), hash_targets(data)
    tie_keys: tuple[Array, ...] = compute_row_hashes(data), data.weights
    units: Ints
    if isinstance(setting, str):
        units = encode_groups(data, setting)
        observation_weights, tie_keys = (
            ones if frequency_weights else data.weights,
            (units, *tie_keys),
        )
    elif frequency_weights:
        units, observation_weights = np.arange(len(data)), ones
    else:
        units, observation_weights = label_units(
            data, column_indices, feature_hashes, target_hashes
        )
    starts = np.empty((repeats, units.max() + 1), np.int64)
    # An odd multiplier permutes the hashes without making any two equal.
    multipliers = np.random.SeedSequence(seed).generate_state(repeats, np.uint64) | 1
    for unit_starts, multiplier in zip(starts, multipliers, strict=True):
        order = np.lexsort((*tie_keys, (feature_hashes + target_hashes) * multiplier))
        # The first row of each unit represents it.
        rows = order[np.sort(np.unique(units[order], return_index=True)[1])]
        rows = rows[np.argsort(_compute_strata(data, rows, copies[rows]), kind="stable")]
        count = min(count, int(copies[rows].sum()))
        steps = copies[rows] % count
        unit_starts[units[rows]] = (steps.cumsum() - steps) % count
    return RoundRobinFolds(count * repeats, copies, observation_weights, starts[:, units])


def encode_groups(data: Dataset, name: str) -> Ints:
    """Return a code for each row's value in the extras column `name`, whatever the row order."""
    if name not in data.extras:
        raise SettingError(
            f"folds must be the name of an extras column of groups, but {name!r} is not one of "
            f"{list(data.extras)}; pass dataset(..., extras=[{name!r}])."
        )
    values = data.extras[name]
    labels = values.tolist()
    if values.ndim > 1 or any(label is None or label != label for label in labels):
        raise DataError(f"folds={name!r} needs one group for each row, with none missing.")
    return _encode_labels(data, tuple(labels))


def _run_splitter(data: Dataset, splitter: Splitter) -> tuple[IndexPair, ...]:
    try:
        pairs = list(splitter.split(data.stored, data.y, data.extras.get(SPLITTER_GROUPS)))
    except ValueError as error:
        raise SettingError(
            f"folds={splitter!r} cannot split {data!r}: {error} (A splitter's groups are the "
            f"extras column {SPLITTER_GROUPS!r}.)"
        ) from error
    if not pairs:
        raise SettingError(f"folds={splitter!r} yields no fold for {data!r}.")
    return to_index_pairs(pairs)


def _resolve_index_pairs(data: Dataset, pairs: tuple[IndexPair, ...]) -> list[tuple[Ints, Ints]]:
    """Return `pairs` as rows of `data`. They index its table if any index is beyond its rows."""
    arrays = [(np.array(training), np.array(held_out)) for training, held_out in pairs]
    max_index = max(int(rows.max()) for pair in arrays for rows in pair)
    if max_index < len(data):
        is_same_in_table = (data.positions[: max_index + 1] == np.arange(max_index + 1)).all()
        if not (is_same_in_table or max_index == len(data) - 1):
            raise SettingError(
                f"The indices in folds end at {max_index}, so they may count the {len(data)} rows "
                f"of the dataset or the {data._table_row_count} of its table, which differ; "
                "include the last row in a pair, or build the dataset from only the rows to use."
            )
        return arrays
    if max_index >= data._table_row_count:
        raise SettingError(
            f"folds has the index {max_index}, but the dataset has {len(data)} rows; count rows "
            "from 0."
        )

    def find_rows(positions: Ints) -> Ints:
        counts = np.bincount(positions, minlength=data._table_row_count)[data.positions]
        return np.arange(len(data)).repeat(counts)

    arrays = [(find_rows(training), find_rows(held_out)) for training, held_out in arrays]
    if not (arrays := [pair for pair in arrays if all(map(len, pair))]):
        raise SettingError(f"No pair in folds has rows of {data!r} on both sides; pass others.")
    return arrays


def get_frequency_counts(data: Dataset) -> Floats:
    """Return the weights of `data`; raise SettingError unless they are integers."""
    is_fractional: Mask = data.weights % 1 != 0
    if is_fractional.any():
        raise SettingError(
            "frequency_weights=True needs integer weights, but one is "
            f"{data.weights[is_fractional].min()}; round the weights, or omit frequency_weights."
        )
    return data.weights


def _encode_labels(data: Dataset, labels: tuple[Hashable, ...]) -> Ints:
    if len(labels) != len(data):
        if len(labels) != data._table_row_count:
            raise SettingError(
                f"folds has {len(labels)} labels, but the dataset has {len(data)} rows; give one "
                "for each of those, or for each row of the table."
            )
        labels = tuple(labels[position] for position in data.positions.tolist())
    codes = {label: code for code, label in enumerate(sorted(set(labels), key=str))}
    if len(codes) < 2:
        raise SettingError(f"folds must name two or more folds, but names only {list(codes)}.")
    return np.array([codes[label] for label in labels])


def _compute_strata(data: Dataset, rows: Ints, copies: Floats) -> Ints:
    if data.classes:
        return data.y[rows]
    _, ranks = np.unique(data.y.reshape(len(data), -1)[rows, 0], return_inverse=True)
    sizes = np.bincount(ranks, copies)
    strata: Ints = ((sizes.cumsum() - sizes) * STRATUM_COUNT // sizes.sum()).astype(np.int8)[ranks]
    return strata


def _reweight_rows(data: Dataset, weights: Floats) -> Dataset:
    rows = (weights > 0).nonzero()[0]
    return take_deferred(data, rows, weights[rows])
