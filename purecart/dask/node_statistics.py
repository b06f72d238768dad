"""Computing the node statistics of one depth inside a task graph.

A criterion computes them by a few calls of `map_reduce`, each of which may depend on the results
of the previous ones. To turn those calls into stages of one graph, every stage runs the criterion
again, replaying the results so far, and interrupts it at the first call that has no result.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from attrs import define, frozen

from purecart.arrays import Ints
from purecart.criteria.node_statistics import NodeStatistics
from purecart.criteria.node_sums import MergeFunction, merge_sums
from purecart.criteria.statistics import Statistics
from purecart.dask.blocks import Block, BlockReader, ShardBlocks, ShardSamples
from purecart.data import Schema
from purecart.engine.local_store import LocalStore


class StageResult(NamedTuple):
    """The result of one `map_reduce` call on some shards, and the function that merges it."""

    merge: MergeFunction[Any]
    value: object


class DepthStatistics(NamedTuple):
    """The outcome of all stages of one depth.

    Attributes:
        sample_counts: The number of samples of each node.
        has_integer_weights: Whether all weights are integers.
        node_statistics: The criterion's statistics.
        recorded_results: The results of the criterion's `map_reduce` calls, in order.
    """

    sample_counts: Ints
    has_integer_weights: bool
    node_statistics: NodeStatistics
    recorded_results: list[object]


@frozen(eq=False)
class StatisticsStages:
    """The stages that compute the `DepthStatistics` of one depth.

    Attributes:
        reader: Opens the blocks.
        statistics: The criterion's statistics.
        parent_has_integer_weights: Whether all weights were integers at the parent depth.
    """

    reader: BlockReader
    statistics: Statistics
    parent_has_integer_weights: bool

    def replay_results(self, results: Iterable[StageResult | None]) -> DepthStatistics:
        """Return the statistics that follow from the `results` of all stages."""
        values = [result.value for result in results if result is not None]
        store = _ReplayStore(self.reader.schema, self.parent_has_integer_weights, values.copy())
        counts = store.map_reduce(merge_sums, _count_samples)
        sample_counts, divided_block_count = counts[:-1], counts[-1]
        store.has_integer_weights &= not divided_block_count
        statistics = self.statistics.compute_node_statistics(store)
        return DepthStatistics(sample_counts, store.has_integer_weights, statistics, values[1:])

    def run_stage(
        self, shard: ShardBlocks, samples: ShardSamples, results: Sequence[StageResult | None]
    ) -> StageResult | None:
        """Run the stage after `results` on `shard`. Return None if no stage is left."""
        try:
            self.replay_results(results)
        except _PendingCall as call:
            merge, task, arguments = call.args
            value = self.reader.map_reduce(merge, task, arguments, shard, samples)
            return StageResult(merge, value)
        return None

    def count_stages(self, empty_block: Block) -> int:
        """Return the number of stages, by running them on `empty_block`."""
        results: list[StageResult] = []
        while (result := self.run_stage([[empty_block]], None, results)) is not None:
            results.append(result)
        return len(results)


def merge_stage_results(results: Sequence[StageResult | None]) -> StageResult | None:
    """Merge the results of one stage on several shards. Either all or none of them are None."""
    if results[0] is None:
        return None
    merge = results[0].merge
    return StageResult(merge, merge([result.value for result in results if result is not None]))


class _PendingCall(Exception):
    """Carries the merge function, task and arguments of a `map_reduce` call without a result."""


@define
class _ReplayStore:
    """A `Store` whose `map_reduce` returns recorded `results`, then raises `_PendingCall`."""

    schema: Schema
    has_integer_weights: bool
    results: list[object]

    def map_reduce[Result](
        self, merge: MergeFunction[Result], task: Callable[..., Result], *arguments: object
    ) -> Result:
        if not self.results:
            raise _PendingCall(merge, task, arguments)
        return cast(Result, self.results.pop(0))


def _count_samples(store: LocalStore) -> Ints:
    """Return the sample count of each node, followed by `has_divided_rows` as 0 or 1."""
    return np.append(store.sample_counts, store.has_divided_rows)
