"""C4.5's error-based pruning (Quinlan, 1993), as J48 implements it."""

from typing import Any

import numpy as np
from attrs import converters, field, frozen

from purecart.criteria import BUILT_IN, Criterion, to_criterion
from purecart.data import Dataset
from purecart.data.encoding import encode_dataset
from purecart.errors import DataError, SettingError, check_flag, check_number
from purecart.kernels.pruning.error_bound import (
    ERROR_MARGIN,
    ConfidenceBound,
    write_leaf_error_estimates,
)
from purecart.kernels.tree_arrays import mark_cheaper_leaves
from purecart.pruning.collapse_nodes import collapse_nodes
from purecart.pruning.collapsing import prune_collapse
from purecart.pruning.risk import check_classification_tree, compute_altered_priors
from purecart.pruning.steps import Grow, PruneStep, declare_pruner
from purecart.pruning.subtree_raising import prune_with_raising
from purecart.tree.monotonic_bounds import clip_to_bounds
from purecart.tree.tree import Tree


def _create_step(keywords: dict[str, Any]) -> PruneStep | None:
    if "data" in keywords:
        return None
    return ErrorBased(**{name: value for name, value in keywords.items() if value is not None})


@declare_pruner(_create_step)
def prune_error_based(
    tree: Tree,
    data: Any = None,
    confidence: float = 0.25,
    raising: bool | None = None,
    *,
    criterion: Criterion | str | None = None,
) -> Tree:
    """Prune as C4.5 does (Quinlan, 1993): `prune_collapse`, then by estimated errors.

    A leaf's estimate is its weight times an upper confidence limit of its error rate. From the
    leaves up, a split is replaced by a leaf, or else by its heaviest child (the last on a tie), if
    that adds at most 0.1 to the estimate. A raised child takes all the split's rows and is pruned
    again; its counts and proportional fallbacks are recomputed, but not its gains.

    Args:
        tree: The tree to prune. Its priors and loss reweight the classes.
        data: The rows that it was grown on, which only raising needs.
        confidence: Above 0 and at most 0.5; less prunes more.
        raising: Whether a child may replace its parent; by default, if there is `data`.
        criterion: Gives raised nodes their impurities, if the tree's criterion is not built in.
            Without it, such a tree gets Gini impurities throughout.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.labor(), target="class")
    >>> tree = pc.grow(pc.c45(), data)
    >>> pc.prune_error_based(tree, data).n_leaves
    3
    """
    check_classification_tree(tree, "prune_error_based")
    _check_confidence(confidence)
    raising = data is not None if raising is None else raising
    check_flag("raising", raising)
    bound = ConfidenceBound.from_confidence(confidence, compute_altered_priors(tree))
    if not raising:
        return _prune_without_raising(prune_collapse(tree), bound)
    training = _encode_training_data(tree, data)
    criterion = BUILT_IN.get(tree.criterion) if criterion is None else to_criterion(criterion)
    return clip_to_bounds(prune_with_raising(prune_collapse(tree), training, bound, criterion))


@frozen
class ErrorBased:
    """A strategy's pruning step: `prune_error_based`, or with `confidence=None` only collapsing.

    >>> import attrs, purecart as pc
    >>> strategy = attrs.evolve(pc.cart(), prune=pc.ErrorBased(confidence=0.1))
    >>> pc.fit(strategy, pc.dataset(pc.datasets.iris(), target="class")).n_leaves
    7
    """

    confidence: float | None = 0.25
    raising: bool = True
    criterion: Criterion | None = field(
        default=None, converter=converters.optional(to_criterion), kw_only=True
    )

    def __attrs_post_init__(self) -> None:
        if self.confidence is not None:
            _check_confidence(self.confidence)
        check_flag("raising", self.raising)

    def __call__(self, tree: Tree, data: Dataset, grow: Grow) -> Tree:
        if self.confidence is None:
            return prune_collapse(tree)
        return prune_error_based(
            tree, data, self.confidence, self.raising, criterion=self.criterion
        )


def _prune_without_raising(tree: Tree, bound: ConfidenceBound) -> Tree:
    routes, summaries = tree._arrays
    errors, mask = np.empty(len(summaries.weight)), np.empty(len(summaries.weight), bool)
    write_leaf_error_estimates(bound, np.array(summaries.values, order="C"), errors)
    mark_cheaper_leaves(routes.child_offsets, errors, ERROR_MARGIN, mask)
    return collapse_nodes(tree, mask)


def _check_confidence(confidence: float) -> None:
    check_number("confidence", confidence, 0, 0.5)
    if confidence == 0:
        raise SettingError("confidence must be above 0, but it is 0; C4.5's default is 0.25.")


def _encode_training_data(tree: Tree, data: Any) -> Dataset:
    """Return `data` under the tree's schema; raise unless its class counts equal the root's."""
    if data is None:
        raise SettingError(
            "raising=True needs the training rows, but data=None; pass them as data."
        )
    training, expected = encode_dataset(tree.schema, data), tree._arrays.summaries.values[0]
    actual = np.bincount(training.y, training.weights, len(expected))
    if not np.allclose(actual, expected, rtol=1e-6, atol=np.spacing(expected.sum())):
        raise DataError(
            f"Raising needs the rows that the tree was grown on, with class weights {expected}, "
            f"but data has {actual}; pass that dataset, or raising=False."
        )
    return training
