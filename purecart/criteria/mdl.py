"""Description lengths of leaves and splits."""

import math

import numpy as np
lazy from scipy.special import gammaln

from purecart.arrays import Array, Floats
from purecart.data.schema import Schema
from purecart.kernels.questions import GROUPS, IS_MISSING, LINEAR


def count_leaf_bits(counts: Floats) -> Floats:
    """Return the bits that describe a leaf and its rows' classes; classes are the last axis.

    One bit marks a leaf. The rest encode its class counts among all possible counts, and the order
    of its rows' classes among all permutations (Quinlan and Rivest, 1989; Kononenko, 1995).

    >>> count_leaf_bits(np.array([[3.0, 0], [2, 1]])).round(3)
    array([3.   , 4.585])
    """
    class_count = counts.shape[-1]
    log_combinations = (
        gammaln(counts.sum(-1) + class_count) - gammaln(class_count) - gammaln(counts + 1).sum(-1)
    )
    bits: Floats = 1 + log_combinations / math.log(2)
    return bits


def count_split_bits(questions: Array, weights: Floats, schema: Schema) -> Floats:
    """Return the bits that describe each split, given its question's record and its node's weight.

    One bit marks a split, and log2(column count) bits encode the column. A threshold is one of the
    gaps between the node's rows or the column's levels; a linear question encodes a column and a
    threshold for each term. A grouping encodes the branch of each level but the first, unless every
    level has its own branch.
    """
    level_counts = np.array([len(column.levels) or np.inf for column in schema.columns])
    kind, count, branches = questions["kind"], questions["count"], questions["branches"]
    column_bits = math.log2(max(len(level_counts), 1))
    gap_counts = np.maximum(np.minimum(weights, level_counts[questions["column"]]) - 1, 1)
    threshold_bits = np.log2(gap_counts)
    grouping_bits = np.where(count > branches, (count - 1) * np.log2(branches), 0)
    choice_bits = np.select(
        [kind == GROUPS, kind == IS_MISSING], [grouping_bits, 0], threshold_bits
    )
    bits: Floats = 1 + np.where(kind == LINEAR, count, 1) * (column_bits + choice_bits)
    return bits
