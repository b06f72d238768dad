"""The trees of a cross-validation, each with the rows that it was not grown on."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from functools import partial, reduce
from itertools import chain

import numpy as np
from attrs import define, field, frozen

from purecart.arrays import Floats
from purecart.data import Dataset
from purecart.pruning.folds import Folds
from purecart.pruning.joined_trials import JoinedTrials
from purecart.pruning.metrics import HeldOutRows, Trial
from purecart.pruning.steps import BatchGrow, Grow, grow_each
from purecart.tree.tree import Tree

#: A `DeferredSum` keeps trees whose `TreeArrays.estimate_size` adds up to at most this.
MAX_DEFERRED_SIZE = 2**23


@frozen(eq=False)
class ScheduledFolds:
    """The `Grow` for one cross-validation whose `folds` are made, with an iterator of their trees.

    `fit_many` passes it, to grow full trees and the folds of several datasets in one batch.
    """

    grow: BatchGrow
    folds: Folds
    trees: Iterator[Tree]

    @property
    def strategy(self) -> object:
        """The strategy that grows the trees."""
        return self.grow.strategy

    def __call__(self, data: Dataset) -> Tree:
        return self.grow(data)


def grow_trials(
    data: Dataset, folds: Folds, grow: Grow, executor: Executor | None = None
) -> tuple[HeldOutRows, Iterator[Trial]]:
    """Return the rows that `folds` hold out, and an iterator over the trial of each fold."""
    rows = HeldOutRows.from_coverage(data, folds.observation_weights, folds.compute_coverage())
    indices = range(folds.count)
    if executor is not None:
        return rows, executor.map(partial(_grow_trial, rows, folds, grow), indices)
    if isinstance(grow, ScheduledFolds):
        trees = grow.trees
    else:
        trees = grow_each(grow, folds.iter_training_sets(data))
    return rows, map(partial(_create_trial, rows, folds), indices, trees, strict=True)


def _grow_trial(rows: HeldOutRows, folds: Folds, grow: Grow, fold: int) -> Trial:
    return _create_trial(rows, folds, fold, grow(folds.take_training_rows(rows.data, fold)))


def _create_trial(rows: HeldOutRows, folds: Folds, fold: int, tree: Tree) -> Trial:
    fractions = rows.observation_fractions[folds.count_held_out(fold) > 0]
    return Trial(tree, folds.take_held_out_rows(rows.data, fold), fractions)


@define
class DeferredSum:
    """A sum of `score` over trials that may not be needed, so is computed only to free memory."""

    score: Callable[[Trial | JoinedTrials], Floats]
    _pending: list[Trial | JoinedTrials] = field(factory=list)
    _pending_size: int = 0
    _scores: list[Floats] = field(factory=list)

    def add(self, trial: Trial | JoinedTrials) -> None:
        """Include `trial` in the sum."""
        self._pending.append(trial)
        tree = trial.tree if isinstance(trial, Trial) else trial.trial.tree
        self._pending_size += tree._arrays.estimate_size()
        if self._pending_size > MAX_DEFERRED_SIZE:
            self.compute_total()

    def compute_total(self) -> Floats:
        """Return the sum over the trials added so far, of which there must be at least one."""
        total: Floats = reduce(np.add, chain(self._scores, map(self.score, self._pending)))
        self._scores, self._pending, self._pending_size = [total], [], 0
        return total
