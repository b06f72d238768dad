"""Inference of the columns that had no missing values in training, whose routes can be hidden.

A tree does not record this, so a column counts as complete only if the counts and gains of all its
splits rule out that a training row took the fallback.
"""

import numpy as np

from purecart.arrays import TOLERANCE, Array, Mask
from purecart.kernels.questions import GROUPS, LINEAR, THRESHOLD
from purecart.tree.tree import Tree


def find_complete_columns(tree: Tree) -> frozenset[str]:
    """Return the columns that the tree splits on, if no training row can have lacked them there."""
    arrays = tree._arrays
    question_offsets, questions, child_offsets, fractions = arrays.routes
    splits = arrays.branch_counts.nonzero()[0]
    if not len(splits):
        return frozenset()
    # The children of all splits are consecutive, so `reduceat` at these offsets reduces each.
    offsets, records = child_offsets[splits], questions.records[question_offsets[splits]]
    has_surrogates = np.diff(question_offsets)[splits] > 1
    is_fractional = np.maximum.reduceat(fractions[: child_offsets[-1]], offsets) < 1
    # `LearnedSide` counts missing rows in the gain, so they leave no trace. It makes no surrogates
    # or fractions, and does not apply to nominal splits with a branch for each level.
    is_multiway = (records["kind"] == GROUPS) & (arrays.branch_counts.max() > 2)
    is_gain_reliable = is_fractional | is_multiway | has_surrogates.any()
    is_complete = is_gain_reliable & _is_gain_of_all_rows(tree, records)
    if tree.classes:
        is_complete |= is_fractional & _has_no_divided_rows(tree)
    is_complete &= ~has_surrogates
    is_linear = records["kind"] == LINEAR
    indices = np.setdiff1d(
        records["column"][~is_linear], records["column"][~is_linear & ~is_complete]
    )
    return frozenset(tree.schema.columns[index].name for index in indices.tolist())


def _is_gain_of_all_rows(tree: Tree, records: Array) -> Mask:
    """Return whether each split's gain, which excludes missing rows, is its impurity decrease."""
    arrays = tree._arrays
    values, weights, impurities = arrays.summaries
    if tree.class_weights is not None:
        weights = values @ np.array(tree.class_weights)
    splits, risks = arrays.branch_counts.nonzero()[0], weights * impurities
    decreases = risks[splits] - np.add.reduceat(risks, arrays.routes.child_offsets[splits])
    differences, tolerances = decreases - records["score"], TOLERANCE * risks[splits]
    if tree.criterion == "entropy":
        # C4.5 charges a threshold the log2 of the number of thresholds that it tried.
        threshold_counts = np.exp2(differences.clip(0, 32)).round()
        differences -= np.where(records["kind"] == THRESHOLD, np.log2(threshold_counts), 0)
    is_equal: Mask = (abs(differences) <= tolerances) & (records["score"] > tolerances)
    return is_equal


def _has_no_divided_rows(tree: Tree) -> Mask:
    """Return whether each split's class counts are integers that no divided rows can add up to.

    Divided rows add to the branches in proportion to their weights. For the counts to stay
    integers, a class must gain a multiple of those weights in lowest terms. Unlike the gain, the
    counts are recomputed when a subtree is raised.
    """
    arrays = tree._arrays
    counts, weights, _ = arrays.summaries
    splits = arrays.branch_counts.nonzero()[0]
    offsets, parents = arrays.routes.child_offsets[splits], arrays.parents
    is_integer = (counts == counts.round()).all(1) & (weights < 2**53)
    fractions = arrays.routes.fallback_fractions[: len(weights)]
    is_proportional = abs(fractions * weights[parents] - weights) <= TOLERANCE * weights[parents]
    divisors = np.ones(len(weights), np.int64)
    divisors[splits] = np.gcd.reduceat(np.where(is_integer, weights, 1).astype(np.int64), offsets)
    has_capacity = counts * divisors[parents, None] >= weights[:, None]
    is_possible = np.logical_and.reduceat(has_capacity, offsets).any(1) & (divisors[splits] > 1)
    result: Mask = np.logical_and.reduceat(is_integer & is_proportional, offsets) & ~is_possible
    return result
