"""The binned rows that a worker keeps, and the temporary `LocalStore` that a task wraps them in."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from attrs import define, frozen

from purecart.arrays import Array, Floats, Ints, compute_offsets, set_read_only
from purecart.criteria.node_sums import MergeFunction, RowValueFunction
from purecart.criteria.statistics import Statistics
from purecart.data import Dataset, Schema
from purecart.data.dataset import create_trusted_dataset
from purecart.data.feature_matrix import to_feature_matrix
from purecart.engine.binning import bin_columns
from purecart.engine.column_index import ColumnIndex
from purecart.engine.local_store import BranchAssignment, LocalStore, SharedGrowthData
from purecart.engine.storage import Binned
from purecart.kernels.binning import BinEdges, decode_bin_indices
from purecart.kernels.questions import QuestionArrays, RoutingTable
from purecart.kernels.reproducible_sum import NO_SUM_BOUNDS
from purecart.kernels.thread_pool import ThreadPool
from purecart.kernels.types import NodeSamples


# `Block` and `BlockSamples` are tuples, so that Dask can measure them when it spills or moves data.
class Block(NamedTuple):
    """Binned rows, which stay unchanged on a worker while a tree grows.

    Attributes:
        bin_indices: A matrix of rows by columns.
        y: The targets; class indices in the smallest integer type that holds them.
        weights: The weights, or None if all are 1.
        row_values: The criterion's cache of `LocalStore.get_row_values`.
    """

    bin_indices: Array
    y: Array
    weights: Floats | None
    row_values: dict[RowValueFunction, Floats]

    @classmethod
    def from_dataset(cls, data: Dataset, bins: BinEdges, statistics: Statistics) -> Block:
        """Bin the rows of `data`."""
        thread_pool = ThreadPool(1)
        store = LocalStore.from_dataset(data, Binned(), True, thread_pool)
        # This fills `row_values`, which may depend on the features and extras that are dropped.
        statistics.compute_node_statistics(store)
        weights = store.samples.weights
        return cls(
            bin_columns(data.cells, np.arange(data.cells.shape[1]), bins, thread_pool),
            data.y.astype(np.min_scalar_type(len(data.classes))) if data.classes else data.y,
            None if weights is store.shared.unit_weights else weights,
            store.shared.row_values,
        )

    def copy_without_rows(self) -> Block:
        """Return a block with the same columns and types, and no rows."""
        row_values = {key: values[:0].copy() for key, values in self.row_values.items()}
        return Block(self.bin_indices[:0].copy(), self.y[:0].copy(), None, row_values)


class BlockSamples(NamedTuple):
    """The samples of one block at one depth.

    Attributes:
        rows: The row of each sample, grouped by node.
        weights: The weight of each sample, or None if all are 1.
        sample_counts: The number of samples of each node.
        has_divided_rows: Whether the latest partition divided any sample among branches.
    """

    rows: Ints
    weights: Floats | None
    sample_counts: Ints
    has_divided_rows: bool = False


#: The input of one task: the blocks of each of several partitions.
type ShardBlocks = Sequence[Sequence[Block]]
#: The samples of each block of a shard; None at the root.
type ShardSamples = Sequence[BlockSamples] | None


@frozen(eq=False)
class BlockReader:
    """Opens blocks as stores, given the schema and the bins that all blocks share."""

    schema: Schema
    bins: BinEdges

    def open_store(self, block: Block, samples: BlockSamples | None, buffer: Floats) -> BinnedStore:
        """Return a store of `block`, at the root if `samples` is None.

        `buffer` receives decoded features, and needs an element for each of `block.bin_indices`.
        """
        row_count, column_count = block.bin_indices.shape
        unit_weights = np.ones(row_count)
        if samples is None:
            rows = np.arange(row_count, dtype=np.int32)
            samples = BlockSamples(rows, block.weights, np.array([row_count]))
        y = block.y.astype(np.int32) if self.schema.classes else block.y.view()
        row_weights = unit_weights if block.weights is None else block.weights
        data = create_trusted_dataset(
            self.schema, np.empty((row_count, 0)), y, row_weights.view(), np.arange(row_count)
        )
        decoded_features = buffer[: row_count * column_count]
        shared = SharedGrowthData(
            data,
            storage=Binned(),
            supports_histograms=True,
            thread_pool=ThreadPool(1),
            features=to_feature_matrix(decoded_features.reshape(column_count, row_count).T),
            unit_weights=unit_weights,
            row_values={key: set_read_only(v.view()) for key, v in block.row_values.items()},
            column_index=ColumnIndex.from_bins(block.bin_indices, self.bins),
        )
        weights = unit_weights if samples.weights is None else samples.weights
        return BinnedStore(
            shared,
            NodeSamples(samples.rows, weights, compute_offsets(samples.sample_counts)),
            samples.sample_counts,
            has_integer_weights=False,
            has_divided_rows=samples.has_divided_rows,
            decoded_features=decoded_features,
        )

    def iter_stores(self, shard: ShardBlocks, samples: ShardSamples) -> Iterator[BinnedStore]:
        """Yield a store per block. They share a buffer, so each is valid only until the next."""
        blocks = [block for partition in shard for block in partition]
        buffer = np.empty(max(block.bin_indices.size for block in blocks))
        for index, block in enumerate(blocks):
            yield self.open_store(block, None if samples is None else samples[index], buffer)

    def map_reduce[Result](
        self,
        merge: MergeFunction[Result],
        task: Callable[..., Result],
        arguments: Sequence[object],
        shard: ShardBlocks,
        samples: ShardSamples,
    ) -> Result:
        """Merge the results of `task(store, *arguments)` on the blocks of `shard`."""
        results = (task(store, *arguments) for store in self.iter_stores(shard, samples))
        return reduce(lambda left, right: merge([left, right]), results)

    def partition_shard(
        self,
        nodes: Ints,
        questions: QuestionArrays,
        routes: RoutingTable,
        shard: ShardBlocks,
        samples: ShardSamples,
    ) -> list[BlockSamples]:
        """Return the samples of each block of `shard` in the children of `nodes`."""
        stores = self.iter_stores(shard, samples)
        return [store.partition_block(nodes, questions, routes) for store in stores]


@define(eq=False, kw_only=True)
class BinnedStore(LocalStore):
    """A store that decodes feature values from bin indices when questions read them.

    The upper edge of a bin stands for its values, since no threshold lies inside a non-empty bin.

    Attributes:
        decoded_features: The writable memory of `shared.features`.
    """

    decoded_features: Floats

    def assign_branches(
        self, nodes: Ints, questions: QuestionArrays, child_offsets: Ints, sum_bounds: Floats
    ) -> BranchAssignment:
        self._decode_features(nodes, np.arange(len(nodes) + 1), questions)
        return super().assign_branches(nodes, questions, child_offsets, sum_bounds)

    def partition_block(
        self, nodes: Ints, questions: QuestionArrays, routes: RoutingTable
    ) -> BlockSamples:
        """Return the samples of the children of `nodes`."""
        has_surrogates = len(routes.questions.records) > len(nodes)
        if has_surrogates:
            self._decode_features(nodes, routes.question_offsets, routes.questions)
        children = self.partition(nodes, questions, routes, NO_SUM_BOUNDS)
        rows, weights, _ = children.samples
        return BlockSamples(
            rows,
            None if weights is self.shared.unit_weights else weights,
            children.sample_counts,
            children.has_divided_rows,
        )

    def _decode_features(self, nodes: Ints, offsets: Ints, questions: QuestionArrays) -> None:
        index, columns = self.shared.get_column_index(), questions.records["column"].copy()
        inputs = self.samples, nodes, offsets, columns, index.bin_indices, index.bins
        decode_bin_indices(*inputs, self.decoded_features)
