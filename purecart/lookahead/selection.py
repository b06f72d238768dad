"""Choosing between greedy growth and lookahead, the size and the shrinkage, by cross-validation."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from attrs import evolve, field, frozen

from purecart.data import Dataset
from purecart.data.encoding import encode_dataset
from purecart.growth.grow_many import BatchGrower
from purecart.leaf_models.lookup import resolve_leaf_model
from purecart.pruning.fold_settings import FoldSetting, check_fold_settings, to_fold_setting
from purecart.pruning.folds import make_folds
from purecart.pruning.grid_errors import compute_grid_error_sums, find_first_minimum
from purecart.pruning.metrics import Metric, Scoring, Trial, check_scoring
from purecart.pruning.shrinkage import shrink_leaves
from purecart.pruning.shrinkage_strength import list_strengths
from purecart.pruning.size_limit import prune_to_size
from purecart.pruning.steps import Grow
from purecart.pruning.trials import grow_trials
from purecart.tree.tree import Tree

#: Fewer than for `CrossValidated`, since each fold runs the lookahead search.
DEFAULT_FOLD_COUNT = 5
#: Sizes that are tried differ by at least one part in this many, so every size up to 32 is tried.
SIZE_RESOLUTION = 16


@frozen
class CrossValidatedSelection:
    """A strategy's pruning step: the growth, size and shrinkage of least held-out error.

    Greedy growth and the strategy's lookahead are scored on the same folds, each at its best
    combination of a `prune_to_size` up to the grown tree's size and a strength of
    `CrossValidatedShrinkage`. Among errors that agree within 1e-10, the fewest leaves win, then the
    least strength, then greedy growth.

    Attributes:
        folds: As in `choose_size`, like `repeats`, `seed` and `frequency_weights`; by default 5.
        scoring: By default "error" in regression and under a loss matrix. Otherwise "brier" chooses
            the size and the strength, and its sum with "error" chooses the growth.

    >>> import attrs, purecart as pc
    >>> strategy = attrs.evolve(pc.optimized_cart(), prune=pc.CrossValidatedSelection(folds=10))
    >>> pc.fit(strategy, pc.dataset(pc.datasets.iris(), target="class")).n_leaves <= 16
    True
    """

    folds: FoldSetting = field(default=None, converter=to_fold_setting)
    repeats: int = field(default=1, kw_only=True)
    scoring: Scoring | None = field(default=None, kw_only=True)
    seed: int = field(default=0, kw_only=True)
    frequency_weights: bool = field(default=False, kw_only=True)

    def __attrs_post_init__(self) -> None:
        check_fold_settings(self.folds, self.repeats, self.seed, self.frequency_weights)
        if self.scoring is not None:
            check_scoring(self.scoring)

    def __call__(self, tree: Tree, data: Dataset, grow: Grow) -> Tree:
        scorings: list[Scoring] = (
            ["brier", "error"] if tree.classes and not tree.loss else ["error"]
        )
        leaf_model = resolve_leaf_model(tree, grow)
        metrics = [
            Metric.from_tree(tree, scoring, leaf_model)
            for scoring in (scorings if self.scoring is None else [self.scoring])
        ]
        if tree.n_leaves == 1:
            return tree
        data = encode_dataset(tree.schema, data)
        setting = self.folds
        if setting is None and len(data) >= DEFAULT_FOLD_COUNT:
            setting = DEFAULT_FOLD_COUNT
        folds = make_folds(data, setting, self.seed, self.frequency_weights, self.repeats)
        sizes, strengths = _list_sizes(tree.n_leaves), list_strengths(data, self.frequency_weights)
        choices = [
            _choose_in_grid(grower, grow_trials(data, folds, grower)[1], sizes, strengths, metrics)
            for grower in _list_growers(grow)
        ]
        best = choices[find_first_minimum(np.array([choice.error for choice in choices]))]
        grown = tree if best.grow is grow else best.grow(data)
        return shrink_leaves(prune_to_size(grown, best.max_leaves), best.strength)


class _Choice(NamedTuple):
    """A way to grow, its best size and strength, and their summed held-out errors."""

    grow: Grow
    max_leaves: int
    strength: float
    error: float


def _choose_in_grid(
    grow: Grow,
    trials: Iterable[Trial],
    sizes: list[int],
    strengths: list[float],
    metrics: list[Metric],
) -> _Choice:
    """Return the best size and strength by the first of `metrics`, with the sum of all of them."""
    errors = np.zeros((len(metrics), len(sizes) * len(strengths)))
    for trial in trials:
        for metric, sums in zip(metrics, errors, strict=True):
            sums += compute_grid_error_sums(trial, sizes, strengths, metric)[0].ravel()
    best = find_first_minimum(errors[0])
    size_index, strength_index = divmod(best, len(strengths))
    return _Choice(grow, sizes[size_index], strengths[strength_index], errors[:, best].sum())


def _list_growers(grow: Grow) -> list[Grow]:
    """Return `grow`, after its greedy version if it is the one of `fit` and looks ahead."""
    if isinstance(grow, BatchGrower) and grow.strategy.lookahead is not None:
        return [evolve(grow, strategy=evolve(grow.strategy, lookahead=None)), grow]
    return [grow]


def _list_sizes(max_leaves: int) -> list[int]:
    sizes = [1]
    while sizes[-1] < max_leaves:
        sizes.append(min(sizes[-1] + max(sizes[-1] // SIZE_RESOLUTION, 1), max_leaves))
    return sizes
