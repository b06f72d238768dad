"""Row statistics that a user's function recomputes from the rows of each node."""

from collections.abc import Callable

import numpy as np
from attrs import frozen

from purecart.arrays import Array, Floats, Ints, set_read_only
from purecart.criteria.node_sums import MergeFunction, RowValueFunction, Shard
from purecart.data import Dataset, Schema
from purecart.data.dataset import take_deferred
from purecart.data.hashing import sort_by_content
from purecart.errors import SettingError
from purecart.kernels.thread_pool import RangeTask
from purecart.kernels.types import NodeSamples


def compute_sample_values(shard: Shard, nodes: Ints, compute: RowValueFunction) -> Floats:
    """Return a row for each sample: that of `compute(node)` in `nodes`, and zeros elsewhere.

    A node's rows are passed in canonical order, since the rounding of the function's own sums
    depends on their order.
    """
    (rows, weights, offsets), data = shard.samples, shard.data
    whole = data if data.whole is None else data.whole
    ranks = shard.get_row_values(_compute_canonical_ranks)[:, 0]
    values = np.zeros((len(rows), 1))
    for index, node in enumerate(nodes.tolist()):
        start, stop = offsets[node : node + 2]
        samples = start + ranks[rows[start:stop]].argsort()
        node_rows = rows[samples].astype(np.int64)
        node_values = compute(take_deferred(data, node_rows, weights[samples], whole=whole))
        if not index:
            values = np.zeros((len(rows), node_values.shape[1]))
        elif node_values.shape[1] != values.shape[1]:
            raise SettingError(
                f"With per_node=True, rows must return equally many columns for every node, but "
                f"returned {values.shape[1]} and then {node_values.shape[1]}."
            )
        values[samples] = node_values
    return set_read_only(values)


def _compute_canonical_ranks(data: Dataset) -> Floats:
    """Return each row's index in the order of `sort_by_content`."""
    ranks = np.empty((len(data), 1))
    ranks[sort_by_content(data), 0] = np.arange(len(data))
    return set_read_only(ranks)


@frozen(eq=False)
class SampleShard:
    """A view of `source` in which sample i has row i, so that kernels read values by sample.

    It is also a `Store`, of itself only.
    """

    source: Shard
    samples: NodeSamples
    has_integer_weights: bool = False

    @classmethod
    def from_shard(cls, shard: Shard) -> SampleShard:
        """Return the view of `shard`."""
        rows = np.arange(len(shard.samples.rows), dtype=np.int32)
        return cls(shard, shard.samples._replace(rows=rows))

    @property
    def schema(self) -> Schema:
        return self.source.data.schema

    @property
    def data(self) -> Dataset:
        return self.source.data

    def get_row_values(self, compute: RowValueFunction) -> Floats:
        return set_read_only(self.source.get_row_values(compute)[self.source.samples.rows])

    def sort_by_target(self) -> Array:
        return self.source.sort_by_target()

    def run_by_node(self, task: RangeTask, sample_cost: float) -> None:
        self.source.run_by_node(task, sample_cost)

    def map_reduce[Result](
        self, merge: MergeFunction[Result], task: Callable[..., Result], *arguments: object
    ) -> Result:
        return task(self, *arguments)
