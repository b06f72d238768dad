"""Choosing the strength of hierarchical shrinkage by cross-validation."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from attrs import field, frozen

from purecart.data import Dataset
from purecart.data.encoding import encode_dataset
from purecart.errors import WrongTypeError
from purecart.leaf_models.lookup import resolve_leaf_model
from purecart.pruning.fold_settings import FoldSetting, check_fold_settings, to_fold_setting
from purecart.pruning.folds import make_folds
from purecart.pruning.grid_errors import compute_grid_error_sums, find_first_minimum
from purecart.pruning.metrics import Metric, Scoring, check_scoring
from purecart.pruning.shrinkage import shrink_leaves
from purecart.pruning.steps import Grow, PruneStep, to_prune_step
from purecart.pruning.trials import grow_trials
from purecart.tree.tree import Tree


def list_strengths(data: Dataset, frequency_weights: bool = False) -> list[float]:
    """Return 0, and the weight of 1, 2, 4, ... observations up to all of `data`."""
    weight = math.fsum(data.weights.tolist())
    observation_count = max(weight, 1) if frequency_weights else len(data)
    exponents = range(int(observation_count).bit_length() + 1)
    return [0.0, *(weight / observation_count * 2**exponent for exponent in exponents)]


@frozen
class CrossValidatedShrinkage:
    """A strategy's pruning step: `shrink_leaves` at the strength of least held-out error.

    The strengths tried are 0 and the weight of 1, 2, 4, ... rows, so scaling the weights changes
    nothing. Among errors that agree within 1e-10, the least strength wins.

    Attributes:
        prune: A pruning step to apply first, to the tree and to each fold's.
        folds: As in `choose_size`, like `repeats`, `seed` and `frequency_weights`.
        scoring: By default "brier" for classes, and "error" in regression.

    >>> import attrs, purecart as pc
    >>> strategy = attrs.evolve(pc.cart(), prune=pc.CrossValidatedShrinkage())
    >>> data = pc.dataset(pc.datasets.kyphosis(), target="Kyphosis")
    >>> bool(pc.predict_proba(pc.fit(strategy, data), data).min() > 0)
    True
    """

    prune: Callable[..., Tree] | None = None
    folds: FoldSetting = field(default=None, converter=to_fold_setting, kw_only=True)
    repeats: int = field(default=1, kw_only=True)
    scoring: Scoring | None = field(default=None, kw_only=True)
    seed: int = field(default=0, kw_only=True)
    frequency_weights: bool = field(default=False, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if self.prune is not None and (isinstance(self.prune, type) or not callable(self.prune)):
            raise WrongTypeError(f"prune takes a step such as ErrorBased(), not {self.prune!r}.")
        check_fold_settings(self.folds, self.repeats, self.seed, self.frequency_weights)
        if self.scoring is not None:
            check_scoring(self.scoring)

    def __call__(self, tree: Tree, data: Dataset, grow: Grow) -> Tree:
        scoring = self.scoring or ("brier" if tree.classes else "error")
        metric = Metric.from_tree(tree, scoring, resolve_leaf_model(tree, grow))
        data = encode_dataset(tree.schema, data)
        if self.prune is not None:
            prune = to_prune_step(self.prune)
            tree, grow = prune(tree, data, grow), partial(_grow_and_prune, grow, prune)
        if tree.n_leaves == 1:
            return tree
        folds = make_folds(data, self.folds, self.seed, self.frequency_weights, self.repeats)
        strengths = list_strengths(data, self.frequency_weights)
        errors = np.zeros(len(strengths))
        for trial in grow_trials(data, folds, grow)[1]:
            errors += compute_grid_error_sums(trial, None, strengths, metric)[0, 0]
        return shrink_leaves(tree, strengths[find_first_minimum(errors)])


def _grow_and_prune(grow: Grow, prune: PruneStep, data: Dataset) -> Tree:
    return prune(grow(data), data, grow)
