"""The statistics of absolute error: the weight of each distinct target of a node.

Deviations from a median are not additive over samples, but those weights are.
"""

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from purecart.arrays import Floats, Ints
from purecart.criteria.node_statistics import NodeStatistics
from purecart.criteria.node_sums import Shard, Store
from purecart.criteria.statistics import (
    Statistics,
    compute_weighted_contributions,
    get_targets,
    require_task,
)
from purecart.data import Dataset
from purecart.errors import SettingError
from purecart.kernels.median_statistics import rank_targets, summarise_medians
from purecart.kernels.reproducible_sum import LOWER_BOUND
from purecart.kernels.types import RowContributions
from purecart.tree.summary import SummaryArrays

#: With more distinct targets than this, every column is sorted and none is binned.
MAX_HISTOGRAM_TARGETS = 128


@frozen
class RankStatistics:
    """A table row has a weight and a summed deviation per distinct target, in ascending order."""

    def check_dataset(self, data: Dataset, criterion_name: str) -> None:
        require_task(data, criterion_name, "regression")
        if (target_count := len(data.schema.targets)) > 1:
            raise SettingError(
                f"The criterion {criterion_name} takes one target, but the dataset has "
                f"{target_count}; use squared_error."
            )

    def compute_node_statistics(self, store: Store) -> NodeStatistics:
        return store.map_reduce(_reject_merge, _compute_median_statistics)

    def compute_contributions(
        self, shard: Shard, node_statistics: NodeStatistics, class_factors: Floats, nodes: Ints
    ) -> RowContributions:
        result = compute_weighted_contributions(shard, get_targets(shard), node_statistics)
        rank_targets(shard.samples.offsets, shard.sort_by_target(), result.slots, result.widths)
        return result


def supports_histograms(statistics: Statistics, data: Dataset) -> bool:
    """Return whether `statistics` are few enough on `data` to store in every histogram bin."""
    return (
        not isinstance(statistics, RankStatistics)
        or len(np.unique(data.y)) <= MAX_HISTOGRAM_TARGETS
    )


def _reject_merge(shard_statistics: Sequence[NodeStatistics]) -> NodeStatistics:
    raise SettingError(
        f"absolute_error cannot merge the medians of {len(shard_statistics)} shards; "
        "use squared_error, or call purecart.grow."
    )


def _compute_median_statistics(shard: Shard) -> NodeStatistics:
    samples = shard.samples
    node_count, scratch = len(samples.offsets) - 1, np.empty((2, len(samples.rows)))
    medians = np.zeros((node_count, 1))
    summaries = SummaryArrays(medians, np.zeros(node_count), np.zeros(node_count))
    is_pure, sum_bounds = np.empty(node_count, bool), np.zeros((node_count, LOWER_BOUND + 1))
    summarise_medians(
        samples, shard.sort_by_target(), shard.data.y, scratch, *summaries, is_pure, sum_bounds
    )
    return NodeStatistics(summaries, is_pure, sum_bounds, medians, np.zeros(node_count))
