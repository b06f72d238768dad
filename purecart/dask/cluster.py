"""The binned training set on the workers, and the rounds that run on it.

A round is one task graph, and one wait at the client.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from attrs import frozen
from distributed import Client
from toolz import groupby

from purecart.arrays import Floats, Mask
from purecart.criteria.node_statistics import compute_class_statistics
from purecart.criteria.node_sums import MergeFunction
from purecart.dask.binning import PartitionEncoder
from purecart.dask.blocks import BlockReader
from purecart.dask.graphs import DaskFrame, Remote, make_delayed, map_partitions, merge_results
from purecart.dask.training_stats import BlockStats, compute_block_stats, merge_block_stats
from purecart.data import Schema
from purecart.engine.local_store import MAX_INTEGER_WEIGHT
from purecart.errors import DataError
from purecart.kernels.binning import BinEdges

#: The approximate limit on the binned values of a shard, which one task needs in memory at once.
MAX_SHARD_SIZE = 2**27


@frozen(eq=False)
class Cluster:
    """The binned partitions of a frame, grouped into shards.

    A shard is a set of partitions that were binned on one worker. That is only a locality hint: if
    the worker is lost, Dask bins them again elsewhere, and replays the partitioning of their rows.

    Attributes:
        client: The Dask client.
        reader: Opens the blocks.
        stats: The statistics of all rows.
        shards: The futures of each shard's partitions.
        worker_offsets: Worker i has the shards from `worker_offsets[i]` up to the next offset.
    """

    client: Client
    reader: BlockReader
    stats: BlockStats
    shards: list[list[Remote]]
    worker_offsets: list[int]

    @classmethod
    def from_frame(
        cls,
        client: Client,
        frame: DaskFrame,
        encoder: PartitionEncoder,
        bins: BinEdges,
        expected_row_count: int,
    ) -> Cluster:
        """Bin the partitions of `frame`, and keep them on the workers."""
        partitions = map_partitions(frame, encoder.bin_partition, bins)
        stats_tasks = map(make_delayed(compute_block_stats, np.diff(bins.offsets) - 1), partitions)
        futures = client.compute([*partitions, *stats_tasks])
        results = zip(futures, client.gather(futures[len(partitions) :]), strict=False)
        partition_stats = {future: stats for future, stats in results if stats is not None}
        row_count = sum(stats.row_count for stats in partition_stats.values())
        if row_count != expected_row_count:
            raise DataError(
                f"The frame gave {expected_row_count:,} rows when it was first read, and then "
                f"{row_count:,}; seed any random step, or call frame.persist()."
            )

        locations, thread_counts = client.who_has(list(partition_stats)), client.nthreads()
        by_worker = groupby(lambda future: min(locations[future.key], default=""), partition_stats)
        shards, worker_offsets = [], [0]
        for worker, worker_futures in by_worker.items():
            worker_row_count = sum(partition_stats[future].row_count for future in worker_futures)
            min_count = math.ceil(worker_row_count * len(encoder.schema.columns) / MAX_SHARD_SIZE)
            shard_count = min(len(worker_futures), max(thread_counts.get(worker, 1), min_count))
            shards += [worker_futures[index::shard_count] for index in range(shard_count)]
            worker_offsets.append(len(shards))
        stats = merge_block_stats(list(partition_stats.values()))
        return cls(client, BlockReader(encoder.schema, bins), stats, shards, worker_offsets)

    @property
    def schema(self) -> Schema:
        """The schema of the training set."""
        return self.reader.schema

    @property
    def has_integer_weights(self) -> bool:
        """Whether all weights are integers, whose sums are exact without rounding to a grid."""
        return self.stats.has_integer_weights and self.stats.weight < MAX_INTEGER_WEIGHT

    def map_reduce[Result](
        self,
        merge: MergeFunction[Result],
        task: Callable[..., Result],
        *arguments: object,
        samples: Sequence[Remote] | None = None,
    ) -> Result:
        """Merge the results of `task(store, *arguments)` on every block, in a round of its own."""
        shard_task = make_delayed(self.reader.map_reduce, merge, task, arguments)
        result: Result
        result, _ = self.run_round(self.merge_shards(merge, self.map_shards(shard_task, samples)))
        return result

    def map_shards(
        self, task: Callable[..., Remote], samples: Sequence[Remote] | None, *arguments: Remote
    ) -> list[Remote]:
        """Return `task(shard, shard_samples, *arguments)` for each shard."""
        shard_samples = [None] * len(self.shards) if samples is None else samples
        return [task(*pair, *arguments) for pair in zip(self.shards, shard_samples, strict=True)]

    def merge_shards[Result](
        self, merge: MergeFunction[Result], results: Sequence[Remote]
    ) -> Remote:
        """Merge a result per shard, first within each worker, so that a worker sends only one."""
        ranges = pairwise(self.worker_offsets)
        worker_results = [merge_results(merge, results[start:stop]) for start, stop in ranges]
        return merge_results(merge, worker_results)

    def run_round(
        self, output: Remote, persisted: Sequence[Remote] = ()
    ) -> tuple[Any, list[Remote]]:
        """Compute one graph. Return the value of `output`, and futures for `persisted`."""
        output_future, *futures = self.client.compute([output, *persisted])
        return self.client.gather(output_future), futures


@frozen(eq=False)
class RemoteTrainingStats:
    """The `TrainingStats` of the rows on a cluster."""

    cluster: Cluster

    @property
    def row_count(self) -> int:
        return self.cluster.stats.row_count

    @property
    def weight(self) -> float:
        return self.cluster.stats.weight

    @property
    def min_weight(self) -> float:
        return self.cluster.stats.min_weight

    @property
    def has_integer_weights(self) -> bool:
        return self.cluster.stats.has_integer_weights

    @cached_property
    def class_counts(self) -> Floats:
        class_counts: Floats = compute_class_statistics(self.cluster).summaries.values[0]
        return class_counts

    @property
    def has_missing(self) -> Mask:
        return self.cluster.stats.has_missing

    def get_sorted_values(self, column: int) -> Floats:
        offsets, _, highs = self.cluster.reader.bins
        return highs[offsets[column] : offsets[column + 1]]
