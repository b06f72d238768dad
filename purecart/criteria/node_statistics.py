"""The statistics of each node that precede the split search, derived from its sums."""

from typing import NamedTuple

import numpy as np

from purecart.arrays import Floats, Mask, set_read_only
from purecart.criteria.node_sums import (
    RowValueGetter,
    Shard,
    Store,
    compute_class_sums,
    compute_moment_sums,
    compute_sum_bounds,
    merge_bounds,
    merge_sums,
)
from purecart.kernels.node_statistics import summarise_class_sums, summarise_moment_sums
from purecart.kernels.reproducible_sum import NO_SUM_BOUNDS
from purecart.tree.summary import SummaryArrays


class NodeStatistics(NamedTuple):
    """The statistics of each node of one depth.

    Attributes:
        summaries: The summary that its `Leaf` or `Split` will hold.
        is_pure: Whether all its samples have the same target.
        sum_bounds: The bounds that determine the rounding grids of the search's sums: the mean
            weight, and a range of one standard deviation around each mean. These bound the sums
            as the extremes do, and one outlier coarsens the grids far less.
        centres: The origin from which each statistic is measured.
        rounding_tolerance: The most that rounding can change a score.
    """

    summaries: SummaryArrays
    is_pure: Mask
    sum_bounds: Floats
    centres: Floats
    rounding_tolerance: Floats


def get_no_values(shard: Shard) -> Floats:
    """Return row values without columns, for when only weights are summed."""
    return set_read_only(np.empty((len(shard.data), 0)))


def compute_class_statistics(store: Store) -> NodeStatistics:
    """Summarise each node by the weight of each class. The impurities are left as zeros."""
    extremes = None
    if not store.has_integer_weights:
        extremes = store.map_reduce(merge_bounds, compute_sum_bounds, get_no_values)
    sums = store.map_reduce(merge_sums, compute_class_sums, extremes)
    node_count = sums.shape[1]
    sum_bounds = NO_SUM_BOUNDS if extremes is None else extremes.copy()
    class_counts, weights = np.empty(sums.shape[1:]), np.empty(node_count)
    is_pure, tolerance = np.empty(node_count, bool), np.empty(node_count)
    summarise_class_sums(sums, class_counts, weights, is_pure, sum_bounds, tolerance)
    summaries = SummaryArrays(class_counts, weights, np.zeros(node_count))
    return NodeStatistics(summaries, is_pure, sum_bounds, np.zeros((node_count, 1)), tolerance)


def compute_moment_statistics(store: Store, get_values: RowValueGetter) -> NodeStatistics:
    """Summarise each node by the column means of `get_values(shard)` and their mean variance."""
    extremes = store.map_reduce(merge_bounds, compute_sum_bounds, get_values)
    sums = store.map_reduce(merge_sums, compute_moment_sums, get_values, extremes)
    node_count, means = len(extremes), np.empty(sums.shape[1:3])
    summaries = SummaryArrays(means, np.empty(node_count), np.zeros(node_count))
    is_pure, sum_bounds = np.empty(node_count, bool), extremes.copy()
    summarise_moment_sums(sums, *summaries, is_pure, sum_bounds)
    return NodeStatistics(summaries, is_pure, sum_bounds, means, np.zeros(node_count))
