"""The `groups` argument of `fit`: rows that the pruning step must hold out together."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from attrs import evolve, frozen
from sklearn.model_selection import GroupKFold

from purecart.arrays import Array, Ints
from purecart.data import Dataset
from purecart.errors import SettingError
from purecart.growth import Strategy
from purecart.lookahead import CrossValidatedSelection
from purecart.pruning import CrossValidated, CrossValidatedShrinkage
from purecart.pruning.folds import SPLITTER_GROUPS, encode_groups
from purecart.pruning.reduced_error import prune_on_holdout
from purecart.pruning.steps import to_prune_step
from purecart.tree import Tree


@frozen
class RepeatedGroupKFold:
    """A splitter that runs a shuffled `GroupKFold` `repeats` times."""

    fold_count: int
    repeats: int
    seed: int

    def split(self, features: Any, y: Any, groups: Array, /) -> Iterator[tuple[Ints, Ints]]:
        """Yield the training indices and the held-out indices of each fold."""
        random_state = np.random.RandomState(np.random.MT19937(self.seed))
        splitter = GroupKFold(self.fold_count, shuffle=True, random_state=random_state)
        for _ in range(self.repeats):
            yield from splitter.split(groups, groups=groups)

    def get_n_splits(self, features: Any, y: Any, groups: Array, /) -> int:
        """Return the number of folds."""
        return self.fold_count * self.repeats


def apply_groups(strategy: Strategy, data: Dataset) -> Strategy:
    """Return `strategy` with its drawn folds made of whole groups, if `data` has groups.

    A splitter reads the groups itself, and explicit folds are kept.
    """
    if SPLITTER_GROUPS not in data.extras or strategy.prune is None:
        return strategy
    return evolve(strategy, prune=_set_group_folds(strategy.prune, data))


def _set_group_folds(prune: Callable[..., Tree], data: Dataset) -> Callable[..., Tree]:
    step = to_prune_step(prune)
    if step is prune_on_holdout:
        raise SettingError(
            "groups is given, but prune=prune_reduced_error holds out single rows; use "
            "prune=CrossValidated(), or omit groups."
        )
    if not isinstance(step, CrossValidated | CrossValidatedShrinkage | CrossValidatedSelection):
        return prune
    group_count = encode_groups(data, SPLITTER_GROUPS).max() + 1
    changes: dict[str, Any] = {}
    if isinstance(step, CrossValidatedShrinkage) and step.prune is not None:
        changes["prune"] = _set_group_folds(step.prune, data)
    if step.folds is None:
        changes["folds"] = SPLITTER_GROUPS
    elif isinstance(step.folds, int):
        if step.folds > group_count:
            raise SettingError(
                f"folds={step.folds} needs at least {step.folds} groups, but groups has "
                f"{group_count}; lower folds."
            )
        changes |= {"folds": RepeatedGroupKFold(step.folds, step.repeats, step.seed), "repeats": 1}
    return evolve(step, **changes)
