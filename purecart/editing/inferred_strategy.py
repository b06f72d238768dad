"""The strategy for an edit, inferred from the tree where the caller passes none."""

import numpy as np

from purecart.criteria import BUILT_IN, get_recorded_name
from purecart.errors import SettingError
from purecart.growth import EachValue, Fractional, Majority, Search, Strategy, Subsets, Surrogates
from purecart.growth.missing import MissingPolicy
from purecart.growth.monotonic import is_monotonic, monotonic
from purecart.growth.strategy import check_strategy
from purecart.leaf_models.lookup import resolve_leaf_model
from purecart.tree import Tree


def resolve_strategy(strategy: Strategy | None, tree: Tree) -> Strategy:
    """Return `strategy`, or the inferred one if it is None, with the tree's constraints."""
    resolve_leaf_model(tree, strategy)
    if strategy is None:
        strategy = infer_strategy(tree, Strategy())
    return inherit_monotonic_constraints(strategy, tree)


def inherit_monotonic_constraints(strategy: Strategy, tree: Tree) -> Strategy:
    """Return `strategy` with the monotonic constraints of `tree`, unless it has its own."""
    check_strategy(strategy)
    return strategy if is_monotonic(strategy) else monotonic(strategy, dict(tree.signs))


def infer_strategy(tree: Tree, hint: Strategy) -> Strategy:
    """Return a strategy with the criterion, costs, question type and missing policy of `tree`.

    A tree records only the name of its criterion, so `hint` must supply a custom one.
    """
    criteria_by_name = BUILT_IN | (
        {} if hint.criterion is None else {get_recorded_name(hint.criterion): hint.criterion}
    )
    if tree.criterion and tree.criterion not in criteria_by_name:
        raise SettingError(
            f"The tree holds only the name of its criterion, {tree.criterion}; pass a strategy "
            "that has it, or first `refit` the tree with a strategy that has another."
        )
    if tree.root.summary.weight == 0:
        return Strategy(criterion=criteria_by_name.get(tree.criterion), loss=tree.loss)
    priors = None
    if tree.class_weights is not None:
        weighted_counts = tree._arrays.summaries.values[0] * tree.class_weights
        priors = weighted_counts / weighted_counts.sum()
    return Strategy(
        criterion=criteria_by_name.get(tree.criterion),
        propose=Search(nominal=EachValue() if tree._arrays.branch_counts.max() > 2 else Subsets()),
        missing=_infer_missing_policy(tree),
        priors=priors,
        loss=tree.loss,
    )


def _infer_missing_policy(tree: Tree) -> MissingPolicy:
    question_offsets, _, _, fallback_fractions = tree._arrays.routes
    if (fallback_fractions % 1).any():
        return Fractional()
    max_surrogates = int(np.diff(question_offsets).max()) - 1
    return Surrogates(max(max_surrogates, 5)) if max_surrogates > 0 else Majority()
