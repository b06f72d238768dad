"""The samples of one depth of a growing tree, held by Dask workers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, NoReturn, cast

import numpy as np
from attrs import define, evolve, field

from purecart.arrays import Floats, Ints, create_filled_ints
from purecart.criteria.node_sums import MergeFunction
from purecart.dask.blocks import BlockReader, ShardBlocks, ShardSamples
from purecart.dask.cluster import Cluster
from purecart.dask.graphs import Remote, make_delayed
from purecart.dask.histogram_prefetch import HistogramPrefetcher, PrefetchPlan
from purecart.dask.histograms import (
    HistogramArrays,
    accumulate_shard,
    complete_histograms,
    merge_histograms,
    sum_branch_sizes,
)
from purecart.dask.node_statistics import DepthStatistics, StatisticsStages, merge_stage_results
from purecart.dask.validation import create_row_access_error
from purecart.data import Schema
from purecart.data.path import LazyPath
from purecart.engine.histograms import NO_PARENT_HISTOGRAMS, HistogramPlan, ParentHistograms
from purecart.engine.local_store import ContributionFunction
from purecart.engine.search_scheduler import SearchResult, run_search
from purecart.growth.propose import CriterionContributions
from purecart.kernels.histogram import NO_HISTOGRAM, Histograms
from purecart.kernels.questions import LINEAR, QuestionArrays, RoutingTable
from purecart.kernels.search.types import SearchConfig, SearchInput
from purecart.kernels.thread_pool import ThreadPool


class DepthResult(NamedTuple):
    """What the client receives from the round of one depth."""

    statistics: DepthStatistics
    histogram_plan: HistogramPlan
    accumulated: HistogramArrays


class _BranchSizes(NamedTuple):
    questions: QuestionArrays
    sample_counts: Ints
    weights: Floats


@define(eq=False)
class RemoteStore:
    """A `FrontierStore` whose samples are on the workers.

    Attributes:
        cluster: The binned rows.
        prefetcher: Predicts the histograms of each depth.
        depth: The depth of the nodes.
        samples: The futures of each shard's `ShardSamples`; None at the root.
        statistics: The statistics of the nodes.
        histogram_indices: The index of each node in `histograms`, or NO_HISTOGRAM.
        histograms: The prefetched histograms of the criterion.
        _recorded_results: The results of the criterion's next `map_reduce` calls.
        _search_contributions: The function of the latest `prepare_search`, unless the criterion's.
        _branch_sizes: The latest result of `compute_branch_sizes`.
    """

    cluster: Cluster
    prefetcher: HistogramPrefetcher
    depth: int
    samples: list[Remote] | None
    statistics: DepthStatistics
    histogram_indices: Ints
    histograms: HistogramArrays
    _recorded_results: list[object] = field(init=False)
    _search_contributions: ContributionFunction | None = None
    _branch_sizes: _BranchSizes | None = None

    def __attrs_post_init__(self) -> None:
        self._recorded_results = self.statistics.recorded_results.copy()

    @classmethod
    def from_cluster(cls, cluster: Cluster, prefetcher: HistogramPrefetcher) -> RemoteStore:
        """Return a store with one node, which has every row."""
        has_integer_weights = cluster.has_integer_weights
        stages = StatisticsStages(cluster.reader, prefetcher.statistics, has_integer_weights)
        stage_count = stages.count_stages(cluster.stats.empty_block)
        (statistics, plan, histograms), _ = _run_depth_round(
            cluster, prefetcher, stages, stage_count, None, 0, NO_PARENT_HISTOGRAMS
        )
        return cls(cluster, prefetcher, 0, None, statistics, plan.indices, histograms)

    @property
    def schema(self) -> Schema:
        return self.cluster.schema

    @property
    def has_integer_weights(self) -> bool:
        return self.statistics.has_integer_weights

    @property
    def sample_counts(self) -> Ints:
        return self.statistics.sample_counts

    def map_reduce[Result](
        self, merge: MergeFunction[Result], task: Callable[..., Result], *arguments: object
    ) -> Result:
        if self._recorded_results:
            return cast(Result, self._recorded_results.pop(0))
        return self.cluster.map_reduce(merge, task, *arguments, samples=self.samples)

    def prepare_search(
        self,
        nodes: Ints,
        compute_contributions: ContributionFunction,
        can_reuse_histograms: bool,
        config: SearchConfig | None = None,
    ) -> SearchInput:
        is_prefetched = (
            isinstance(compute_contributions, CriterionContributions)
            and compute_contributions.statistics == self.prefetcher.statistics
        )
        self._search_contributions = None if is_prefetched else compute_contributions
        # The search reads no samples of a node with a histogram, and `search` gives each node one.
        empty_store = self.prefetcher.create_empty_store(len(self.sample_counts))
        search_input = empty_store.prepare_search(nodes[:0], compute_contributions, False)
        placeholder = search_input.histograms._replace(sums=np.empty((len(nodes), 0, 0)))
        return search_input._replace(histograms=placeholder)

    def search(
        self, search_input: SearchInput, nodes: Ints, config: SearchConfig, result: SearchResult
    ) -> bool:
        for batch, histograms, indices in self._iter_batches(nodes, self._search_contributions):
            node_indices = create_filled_ints(len(self.sample_counts), NO_HISTOGRAM)
            node_indices[nodes[batch]] = indices
            if not run_search(
                search_input._replace(histograms=Histograms(node_indices, histograms.sums)),
                nodes[batch],
                self.sample_counts[nodes[batch]],
                config.slice_nodes(batch),
                result._replace(records=result.records[batch]),
                ThreadPool(1),
            ):
                return False
        return True

    def compute_branch_sizes(
        self, nodes: Ints, questions: QuestionArrays, child_offsets: Ints, sum_bounds: Floats
    ) -> tuple[Ints, Floats]:
        if (questions.records["kind"] == LINEAR).any():
            raise create_row_access_error("A question on several columns")
        if self._branch_sizes is None or self._branch_sizes.questions is not questions:
            reader, all_indices = self.cluster.reader, np.arange(len(nodes))
            batch_sizes = [
                sum_branch_sizes(reader, histograms, indices, questions.take(all_indices[batch]))
                for batch, histograms, indices in self._iter_batches(nodes, None)
            ]
            sample_counts, weights = map(np.concatenate, zip(*batch_sizes, strict=True))
            self._branch_sizes = _BranchSizes(questions, sample_counts, weights)
        return self._branch_sizes.sample_counts, self._branch_sizes.weights

    def partition(
        self, nodes: Ints, questions: QuestionArrays, routes: RoutingTable, sum_bounds: Floats
    ) -> RemoteStore:
        cluster, prefetcher, depth = self.cluster, self.prefetcher, self.depth + 1
        task = make_delayed(cluster.reader.partition_shard, nodes, questions, routes)
        samples = cluster.map_shards(task, self.samples)
        stages = StatisticsStages(cluster.reader, prefetcher.statistics, self.has_integer_weights)
        # Fractional weights need more stages, so count those if any row might be divided.
        may_divide_rows = not np.isin(routes.fallback_fractions, (0, 1)).all()
        worst_case = evolve(stages, parent_has_integer_weights=False) if may_divide_rows else stages
        stage_count = worst_case.count_stages(cluster.stats.empty_block)
        parents = ParentHistograms(self.histogram_indices[nodes], routes.child_offsets)
        (statistics, plan, accumulated), futures = _run_depth_round(
            cluster, prefetcher, stages, stage_count, samples, depth, parents
        )
        histograms = complete_histograms(plan, accumulated, self.histograms)
        return RemoteStore(
            cluster, prefetcher, depth, futures, statistics, plan.indices, histograms
        )

    def get_node_dataset(self, node: int, depth: int, path: LazyPath) -> NoReturn:
        raise create_row_access_error("A step that calls frontier.data")

    def _iter_batches(
        self, nodes: Ints, compute_contributions: ContributionFunction | None
    ) -> Iterator[tuple[slice, HistogramArrays, Ints]]:
        """Yield slices of `nodes`, each with histograms and the index of each node among them.

        If `compute_contributions` is None, they are the criterion's, which may be prefetched.
        Otherwise each batch takes a round.
        """
        indices = self.histogram_indices[nodes]
        if compute_contributions is None and NO_HISTOGRAM not in indices:
            yield slice(None), self.histograms, indices
            return
        cluster = self.cluster
        request = self.prefetcher.create_request(self.statistics, nodes, compute_contributions)
        batch_size = self.prefetcher.get_batch_size(request)
        for start in range(0, len(nodes), batch_size):
            batch = slice(start, start + batch_size)
            batch_request = evolve(request, nodes=nodes[batch])
            task = make_delayed(accumulate_shard, cluster.reader, batch_request)
            total = cluster.merge_shards(merge_histograms, cluster.map_shards(task, self.samples))
            histograms, _ = cluster.run_round(total)
            yield batch, histograms, np.arange(len(batch_request.nodes))


def _run_depth_round(
    cluster: Cluster,
    prefetcher: HistogramPrefetcher,
    stages: StatisticsStages,
    stage_count: int,
    samples: list[Remote] | None,
    depth: int,
    parents: ParentHistograms,
) -> tuple[DepthResult, list[Remote]]:
    """Compute `samples`, their node statistics and their histograms, all in one graph.

    Return the result, and the futures that keep `samples` on the workers.
    """
    stage_results: list[Remote] = []
    for _ in range(stage_count):
        results = cluster.map_shards(make_delayed(stages.run_stage), samples, stage_results.copy())
        stage_results.append(cluster.merge_shards(merge_stage_results, results))
    plan = make_delayed(prefetcher.plan_depth, stages, depth, parents)(stage_results)
    results = cluster.map_shards(make_delayed(_accumulate_planned, cluster.reader), samples, plan)
    accumulated = cluster.merge_shards(merge_histograms, results)
    return cluster.run_round(make_delayed(_create_depth_result)(plan, accumulated), samples or ())


def _accumulate_planned(
    reader: BlockReader, shard: ShardBlocks, samples: ShardSamples, plan: PrefetchPlan
) -> HistogramArrays:
    return accumulate_shard(reader, plan.request, shard, samples)


def _create_depth_result(plan: PrefetchPlan, accumulated: HistogramArrays) -> DepthResult:
    return DepthResult(plan.statistics, plan.histogram_plan, accumulated)
