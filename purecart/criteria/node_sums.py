"""Sums over the samples of each node, computed per shard and then merged.

The sums do not depend on the order of the samples or on how they are sharded;
kernels/reproducible_sum.py gives the method and the layout of `sum_bounds`.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

import numpy as np

from purecart.arrays import Array, Floats
from purecart.data import Dataset, Schema
from purecart.kernels.jit import to_plain_tuple
from purecart.kernels.node_statistics import write_class_sums, write_moment_sums, write_sum_bounds
from purecart.kernels.reproducible_sum import LOWER_BOUND, NO_SUM_BOUNDS, SAMPLE_COUNT, UPPER_BOUND
from purecart.kernels.thread_pool import RangeTask
from purecart.kernels.types import NodeSamples

#: Computes a read-only matrix with a row for each row of a dataset. It is used as a cache key, also
#: across processes, so it must be a module-level function or compare by value.
type RowValueFunction = Callable[[Dataset], Floats]
#: Returns a read-only matrix with a row for each row of a shard's dataset.
type RowValueGetter = Callable[[Shard], Floats]
#: Combines the results of one task on several shards.
type MergeFunction[Result] = Callable[[Sequence[Result]], Result]


class Shard(Protocol):
    """The samples of one depth that one process holds."""

    @property
    def data(self) -> Dataset:
        """The dataset that `samples.rows` indexes."""

    @property
    def samples(self) -> NodeSamples:
        """The samples, grouped by node."""

    def get_row_values(self, compute: RowValueFunction) -> Floats:
        """Return `compute(data)`, which is evaluated once per tree."""

    def run_by_node(self, task: RangeTask, sample_cost: float) -> None:
        """Call `task(start, stop)` on ranges of nodes; it takes `sample_cost` ns per sample."""

    def sort_by_target(self) -> Array:
        """Return the packed indices of the samples, sorted by the single target in each node."""


class Store(Protocol):
    """The samples of one depth, in one or more shards."""

    @property
    def schema(self) -> Schema:
        """The schema of the training set."""

    @property
    def has_integer_weights(self) -> bool:
        """Whether all weights are integers, whose sums are exact without rounding to a grid."""

    def map_reduce[Result](
        self, merge: MergeFunction[Result], task: Callable[..., Result], *arguments: object
    ) -> Result:
        """Merge the results of `task(shard, *arguments)` on all shards."""


def merge_sums(shard_sums: Sequence[Array]) -> Array:
    """Return the elementwise total of the sums of several shards."""
    return sum(shard_sums[1:], shard_sums[0])


def merge_bounds(shard_bounds: Sequence[Floats]) -> Floats:
    """Return the `sum_bounds` of the union of several shards."""
    stacked = np.stack(shard_bounds)
    sum_bounds: Floats = stacked.max(0)
    sum_bounds[:, SAMPLE_COUNT] = stacked[..., SAMPLE_COUNT].sum(0)
    sum_bounds[:, LOWER_BOUND::2] = stacked[..., LOWER_BOUND::2].min(0)
    return sum_bounds


def compute_sum_bounds(shard: Shard, get_values: RowValueGetter) -> Floats:
    """Return each node's `sum_bounds` for the columns of `get_values(shard)`."""
    samples, values = shard.samples, get_values(shard)
    sum_bounds = np.empty((len(samples.offsets) - 1, UPPER_BOUND + 2 * values.shape[1]))
    shard.run_by_node(partial(write_sum_bounds, to_plain_tuple(samples), values, sum_bounds), 2)
    return sum_bounds


def compute_class_sums(shard: Shard, sum_bounds: Floats | None) -> Floats:
    """Return the high and low parts of each node's class weights.

    `sum_bounds` is None if the weights are integers.
    """
    samples, data = shard.samples, shard.data
    sums = np.zeros((2, len(samples.offsets) - 1, len(data.schema.classes)))
    bounds = NO_SUM_BOUNDS if sum_bounds is None else sum_bounds
    shard.run_by_node(partial(write_class_sums, to_plain_tuple(samples), data.y, bounds, sums), 2)
    return sums


def compute_moment_sums(shard: Shard, get_values: RowValueGetter, sum_bounds: Floats) -> Floats:
    """Return the sums of `write_moment_sums` for each node and column of `get_values(shard)`."""
    values = get_values(shard)
    sums = np.empty((2, len(sum_bounds), values.shape[1], 3))
    task = partial(write_moment_sums, to_plain_tuple(shard.samples), values, sum_bounds, sums)
    shard.run_by_node(task, 4)
    return sums
