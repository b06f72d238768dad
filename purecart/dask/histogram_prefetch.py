"""Predicting which histograms a depth needs, so that they arrive with its node statistics."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from purecart.arrays import Floats, Ints
from purecart.criteria.statistics import ClassCountStatistics, Statistics
from purecart.dask.blocks import BlockReader, BlockSamples
from purecart.dask.cluster import Cluster
from purecart.dask.histograms import HistogramRequest
from purecart.dask.node_statistics import DepthStatistics, StageResult, StatisticsStages
from purecart.dask.training_stats import BlockStats
from purecart.engine.histograms import HistogramPlan, ParentHistograms, plan_histograms
from purecart.engine.local_store import ContributionFunction, LocalStore
from purecart.growth.context import GrowthContext
from purecart.growth.propose import CriterionContributions
from purecart.growth.stop import MaxDepth, is_pure


class PrefetchPlan(NamedTuple):
    """A depth's statistics, the plan of its histograms, and the request for those to accumulate."""

    statistics: DepthStatistics
    histogram_plan: HistogramPlan
    request: HistogramRequest


@frozen(eq=False)
class HistogramPrefetcher:
    """Predicts, on a worker, which histograms the search of a depth will read.

    A misprediction only costs time: the client requests any missing histogram in another round.

    Attributes:
        reader: Opens the blocks.
        stats: The statistics of all rows.
        statistics: The criterion's statistics, which the histograms hold.
        class_factors: The factors that reweight the classes.
        by_weight: Whether the size of a sample is its weight, rather than 1.
        stops_at_pure_nodes: Whether pure nodes become leaves without a search.
        max_depth: The depth at which all nodes do.
        can_reuse_histograms: Whether a sample of integer weight contributes the same integers at
            every depth, which makes subtraction exact.
        max_bytes: The most bytes of histograms to accumulate in one round.
    """

    reader: BlockReader
    stats: BlockStats
    statistics: Statistics
    class_factors: Floats
    by_weight: bool
    stops_at_pure_nodes: bool
    max_depth: float
    can_reuse_histograms: bool
    max_bytes: int

    @classmethod
    def from_context(
        cls, context: GrowthContext, cluster: Cluster, max_bytes: int
    ) -> HistogramPrefetcher:
        """Extract from `context` the settings that a worker needs."""
        strategy, statistics = context.strategy, context.criterion.statistics
        depth_limits = [rule.limit for rule in strategy.stop if isinstance(rule, MaxDepth)]
        reweights_classes = bool(strategy.priors or strategy.loss)
        return cls(
            cluster.reader,
            cluster.stats,
            statistics,
            context.class_factors,
            by_weight=strategy.sizes == "weight",
            stops_at_pure_nodes=is_pure in strategy.stop,
            max_depth=min(depth_limits, default=np.inf),
            can_reuse_histograms=type(statistics) is ClassCountStatistics and not reweights_classes,
            max_bytes=max_bytes,
        )

    def create_empty_store(self, node_count: int) -> LocalStore:
        """Return a store of `node_count` nodes without samples."""
        samples = BlockSamples(np.empty(0, np.int32), None, np.zeros(node_count, np.int64))
        return self.reader.open_store(self.stats.empty_block, samples, np.empty(0))

    def create_request(
        self,
        statistics: DepthStatistics,
        nodes: Ints,
        compute_contributions: ContributionFunction | None = None,
    ) -> HistogramRequest:
        """Request the histograms of `nodes`: by default the criterion's, with sizes."""
        size_statistics = None
        if compute_contributions is None:
            compute_contributions = CriterionContributions(
                self.statistics,
                statistics.node_statistics,
                self.class_factors,
                self.by_weight,
                nodes,
            )
            if not (self.stats.is_unweighted and statistics.has_integer_weights):
                size_statistics = statistics.node_statistics
        empty_store = self.create_empty_store(len(statistics.sample_counts))
        contributions, _ = compute_contributions(empty_store)
        width = int(contributions.widths.max())
        return HistogramRequest(nodes, compute_contributions, width, size_statistics)

    def get_batch_size(self, request: HistogramRequest) -> int:
        """Return how many histograms of `request` fit in `max_bytes`, and at least 1."""
        histogram_bytes = 8 * len(self.reader.bins.lows) * (1 + request.width + request.size_width)
        return max(1, self.max_bytes // max(1, histogram_bytes))

    def plan_depth(
        self,
        stages: StatisticsStages,
        depth: int,
        parents: ParentHistograms,
        results: Sequence[StageResult | None],
    ) -> PrefetchPlan:
        """Plan the histograms of a depth, given the `results` of its `stages`."""
        statistics = stages.replay_results(results)
        sample_counts = statistics.sample_counts
        is_leaf = statistics.node_statistics.is_pure & self.stops_at_pure_nodes
        nodes = np.flatnonzero((sample_counts > 0) & ~is_leaf)
        request = self.create_request(statistics, nodes)
        batch_size = self.get_batch_size(request)
        if depth >= self.max_depth or len(nodes) > batch_size:
            nodes = nodes[:0]
        plan = plan_histograms(sample_counts, nodes)
        if self.can_reuse_histograms and statistics.has_integer_weights:
            subtraction_plan = plan_histograms(sample_counts, nodes, parents)
            # Subtraction also needs the histograms of siblings that are leaves.
            if subtraction_plan.histogram_count <= batch_size:
                plan = subtraction_plan
        return PrefetchPlan(statistics, plan, evolve(request, nodes=plan.accumulated_nodes))
