"""Sums over the subtree, ancestors or children of every node of a tree's arrays."""

from itertools import pairwise

import numpy as np

from purecart.arrays import TOLERANCE, Array, Floats
from purecart.kernels.tree_arrays import propagate_sums
from purecart.tree.arrays import TreeArrays


def sum_subtrees(arrays: TreeArrays, values: Array) -> Floats:
    """Return, for each node, the sum of `values` over it and its descendants."""
    sums, nodes = values.astype(float), np.arange(len(values) - 1, 0, -1)
    propagate_sums(sums, nodes, arrays.parents[nodes])
    return sums


def sum_ancestors(arrays: TreeArrays, values: Array) -> Floats:
    """Return, for each node, the sum of `values` over it and its ancestors."""
    sums, nodes = values.astype(float), np.arange(1, len(values))
    propagate_sums(sums, arrays.parents[nodes], nodes)
    return sums


def sum_ancestor_rows(arrays: TreeArrays, values: Floats) -> Floats:
    """Return `sum_ancestors` of `values` that have several numbers per node."""
    sums, parents = values.copy(), arrays.parents
    for start, stop in pairwise(arrays.depth_offsets[1:]):
        sums[start:stop] += sums[parents[start:stop]]
    return sums


def sum_children(arrays: TreeArrays, values: Array) -> Floats:
    """Return, for each node, the sum of `values` over its children."""
    return np.bincount(arrays.parents[1:], values[1:], len(values)).astype(float)


def merge_near_ties(values: Floats) -> Floats:
    """Replace each run of non-negative `values` that agree within TOLERANCE by its minimum."""
    order, merged = values.argsort(), np.empty(len(values))
    ascending = values[order]
    ascending[1:][ascending[1:] - ascending[:-1] <= TOLERANCE * ascending[1:]] = 0
    merged[order] = np.maximum.accumulate(ascending)
    return merged
