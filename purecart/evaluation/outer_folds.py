"""Outer cross-validation: the held-out performance of a whole `fit`, pruning included."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from attrs import field, frozen

from purecart.arrays import Array, Floats, Ints, set_read_only
from purecart.data import Dataset
from purecart.data.frames import FrameLibrary, create_frame
from purecart.evaluation.metrics import (
    Predictions,
    compute_confusion_matrix,
    predict_held_out,
    select_metrics,
)
from purecart.evaluation.tables import Table, format_table
from purecart.fit import fit_many
from purecart.growth import Strategy
from purecart.growth.leaf_stage import check_predicts_target
from purecart.growth.start import check_training_data
from purecart.growth.strategy import check_strategy
from purecart.pruning.fold_settings import FoldSetting
from purecart.pruning.folds import Folds, make_folds
from purecart.pruning.validation_error import get_canonical_order
from purecart.tree.tree import Tree, to_float_matrix


@frozen(repr=False)
class Evaluation:
    """The result of `evaluate`. Equality ignores the arrays, which follow the row order.

    The arrays have an element for each time that a row was held out, ordered by repeat and then by
    row. So with one repeat of ordinary folds, element i belongs to row i of the dataset.

    Attributes:
        metrics: Each metric of all out-of-fold predictions together, weighted by the rows' weights.
        confusion_matrix: `[true][predicted]` weights, averaged over the repeats; None without
            classes.
        trees: Each fold's fitted tree.
        held_out_ratio: The mean size of the held-out sets over that of the training sets.
        predictions: The out-of-fold results of `predict`.
        probabilities: Those of `predict_proba`; None without classes.
        positions: Each prediction's row in the input table.
        fold_indices: Each prediction's fold, which indexes `trees`.
    """

    metrics: Mapping[str, float]
    confusion_matrix: tuple[tuple[float, ...], ...] | None
    trees: tuple[Tree, ...]
    held_out_ratio: float
    predictions: Array = field(eq=False)
    probabilities: Floats | None = field(eq=False)
    positions: Ints = field(eq=False)
    fold_indices: Ints = field(eq=False)
    _fold_predictions: tuple[Predictions, ...] = field(eq=False)

    @cached_property
    def fold_metrics(self) -> Mapping[str, tuple[float, ...]]:
        """Each metric in each fold; NaN where the fold's rows do not define it."""
        return frozendict({name: self._score_folds(name) for name in self.metrics})

    @property
    def standard_errors(self) -> Mapping[str, float]:
        """The standard error of each metric's mean over the folds, as in `compare_strategies`."""
        return {
            name: compute_corrected_standard_error(scores, self.held_out_ratio)
            for name, scores in self.fold_metrics.items()
        }

    @property
    def table(self) -> Table:
        """A dict of columns with a row for each fold: its index, leaf count and metrics."""
        return {
            "fold": list(range(len(self.trees))),
            "leaves": [tree.n_leaves for tree in self.trees],
            **{name: list(scores) for name, scores in self.fold_metrics.items()},
        }

    def to_frame(self, library: FrameLibrary = "pandas") -> Any:
        """Return `table` as a frame of "pandas", "polars" or "pyarrow"."""
        return create_frame(self.table, library)

    def _score_folds(self, metric: str) -> tuple[float, ...]:
        return tuple(map(select_metrics(self.trees[0])[metric], self._fold_predictions))

    def __repr__(self) -> str:
        standard_errors = self.standard_errors
        rows = [(name, value, standard_errors[name]) for name, value in self.metrics.items()]
        text = format_table((f"{len(self.trees)} folds", "value", "standard error"), rows)
        if self.confusion_matrix is None:
            return text
        classes = self.trees[0].classes
        counts = [(label, *row) for label, row in zip(classes, self.confusion_matrix, strict=True)]
        return f"{text}\n\n{format_table(('true / predicted', *classes), counts)}"


def evaluate(
    strategy: Strategy,
    data: Dataset,
    folds: FoldSetting = 10,
    repeats: int = 1,
    seed: int = 0,
    *,
    frequency_weights: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
) -> Evaluation:
    """Cross-validate `fit(strategy, ...)`, with any pruning and inner folds inside each fold.

    The metrics are "accuracy", "balanced_accuracy", "roc_auc", "brier" and "log_loss" for classes,
    and "cost" with a loss matrix; "mse", "rmse", "mae" and "r2" for numbers, and
    "poisson_deviance" under `poisson`; or the "loss" of a `LeafModel`. `choose_size` explains
    `folds`, `repeats`, `seed` and `frequency_weights`, and `grow` the other options.

    >>> import purecart as pc
    >>> evaluation = evaluate(pc.c45(), pc.dataset(pc.datasets.iris(), target="class"))
    >>> round(evaluation.metrics["accuracy"], 2), len(evaluation.trees)
    (0.95, 10)
    """
    check_strategy(strategy)
    outer_folds = make_outer_folds(data, folds, repeats, seed, frequency_weights)
    return evaluate_on_folds(strategy, data, outer_folds, threads, progress)


def make_outer_folds(
    data: Dataset, folds: FoldSetting, repeats: int, seed: int, frequency_weights: bool
) -> Folds:
    """Validate the arguments of `evaluate`, and return its folds."""
    check_training_data(data)
    return make_folds(data, folds, seed, frequency_weights, repeats)


def evaluate_on_folds(
    strategy: Strategy, data: Dataset, folds: Folds, threads: int | None, progress: bool | None
) -> Evaluation:
    """Return the result of `evaluate` for `folds` that are already made."""
    check_predicts_target(strategy)
    trees = fit_many(strategy, folds.iter_training_sets(data), threads, progress)
    # Scoring the rows in an order set by their content makes every sum independent of row order.
    canonical_order, copy_weights = get_canonical_order(data), data.weights / folds.copies
    fold_rows, fold_predictions, held_out_count, training_count = [], [], 0.0, 0.0
    for fold, tree in enumerate(trees):
        counts = folds.count_held_out(fold)
        rows = canonical_order[counts[canonical_order] > 0]
        held_out = data.take(rows)
        if not np.array_equal(weights := (counts * copy_weights)[rows], held_out.weights):
            held_out = held_out.with_weights(weights)
        fold_rows.append(rows)
        fold_predictions.append(predict_held_out(strategy, tree, held_out))
        held_out_count += counts.sum()
        training_count += folds.count_training(fold).sum()
    pooled = Predictions(*map(np.concatenate, zip(*fold_predictions, strict=True)))
    rows = np.concatenate(fold_rows)
    fold_indices = np.arange(folds.count).repeat(list(map(len, fold_rows)))
    repeats = _count_repeats(folds)
    order = np.lexsort((rows, fold_indices * repeats // folds.count))
    outputs, confusion_matrix, probabilities = set_read_only(pooled.outputs[order]), None, None
    predictions = outputs[:, 0] if outputs.shape[1] == 1 else outputs
    if trees[0].classes:
        confusion_matrix = to_float_matrix(compute_confusion_matrix(pooled) / repeats)
        predictions, probabilities = trees[0]._predictions.classes[pooled.labels[order]], outputs
    return Evaluation(
        metrics=frozendict(
            {name: score(pooled) for name, score in select_metrics(trees[0]).items()}
        ),
        confusion_matrix=confusion_matrix,
        trees=trees,
        held_out_ratio=float(held_out_count / training_count),
        predictions=set_read_only(predictions),
        probabilities=probabilities,
        positions=set_read_only(data.positions[rows[order]]),
        fold_indices=set_read_only(fold_indices[order]),
        fold_predictions=tuple(fold_predictions),
    )


def _count_repeats(folds: Folds) -> int:
    """Return how many times `folds` hold out each row, or 1 if that differs between rows."""
    coverage = folds.compute_coverage()
    return int(coverage[0]) if (coverage == coverage[0]).all() else 1


def compute_corrected_standard_error(scores: Sequence[float], held_out_ratio: float) -> float:
    """Return the standard error of the mean of the folds' `scores` (Nadeau and Bengio, 2003).

    The `held_out_ratio` term allows for the overlap of the training sets.
    """
    if len(scores) < 2:
        return math.nan
    return math.sqrt(np.var(scores, ddof=1) * (1 / len(scores) + held_out_ratio))
