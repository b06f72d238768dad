"""The samples of one depth of a growing tree, held in this process."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from attrs import define, evolve, field

from purecart.arrays import Array, Floats, Ints, Mask, compute_offsets
from purecart.criteria.node_sums import MergeFunction, RowValueFunction
from purecart.data import Dataset, Schema
from purecart.data.dataset import take_deferred
from purecart.data.feature_matrix import to_feature_matrix
from purecart.data.path import LazyPath, PathLink
from purecart.data.sparse import is_sparse
from purecart.engine.column_index import ColumnIndex
from purecart.engine.histogram_cache import (
    MIN_CACHED_SIZE,
    NO_HISTOGRAMS,
    compute_cached_histograms,
)
from purecart.engine.presort import sort_columns
from purecart.engine.search_scheduler import SearchResult, run_search
from purecart.engine.sorted_columns import SortedColumns
from purecart.engine.stacking import SourceRows, Stack
from purecart.engine.storage import Exact, Storage, should_sort_on_demand
from purecart.errors import DataError
from purecart.kernels.histogram import Histograms
from purecart.kernels.jit import to_plain_tuple
from purecart.kernels.partition_rows import (
    assign_branches,
    assign_missing_branches,
    partition_samples,
)
from purecart.kernels.questions import QuestionArrays, RoutingTable
from purecart.kernels.search.types import SearchConfig, SearchInput
from purecart.kernels.thread_pool import RangeTask, ThreadPool
from purecart.kernels.types import FeatureMatrix, NodeSamples, PartitionMap, RowContributions

#: The most samples that a depth can have, since a packed index has 30 bits for the sample.
MAX_SAMPLES = 2**30
#: Integer weights with a total below this are summed without rounding to a grid.
MAX_INTEGER_WEIGHT = 2**40

_FIRST_COLUMN = np.zeros(1, np.int64)

#: Returns the contributions and the size of each sample of a store.
type ContributionFunction = Callable[[LocalStore], tuple[RowContributions, Floats]]


class BranchAssignment(NamedTuple):
    """The result of evaluating one question per node.

    Attributes:
        questions: The questions.
        branches: The branch of each sample of those nodes, or NO_BRANCH.
        child_counts: The number of samples assigned to each child.
        child_weights: Their total weight.
        has_unassigned: Whether any sample has NO_BRANCH.
    """

    questions: QuestionArrays
    branches: Ints
    child_counts: Ints
    child_weights: Floats
    has_unassigned: bool


def _are_small_integers(weights: Floats) -> bool:
    return bool((weights == np.rint(weights)).all() and weights.sum() < MAX_INTEGER_WEIGHT)


@define(eq=False)
class SharedGrowthData:
    """The data and caches that the stores of all depths share.

    Attributes:
        data: The training set, or the concatenation of those of several roots.
        storage: Builds the column index.
        supports_histograms: Whether the criterion allows columns to be binned.
        thread_pool: Runs the kernels.
        features: The features of `data`.
        unit_weights: A 1 for each row. Unweighted samples use this very array as their weights.
        source: The table that all those were taken from, if any. The index's sorted columns are
            then those of that table.
        root_path: The path of the roots, if it is not that of `data`.
        row_values: The cache of `LocalStore.get_row_values`.
    """

    data: Dataset
    storage: Storage
    supports_histograms: bool
    thread_pool: ThreadPool
    features: FeatureMatrix
    unit_weights: Floats
    source: SourceRows | None = None
    root_path: PathLink | None = None
    row_values: dict[RowValueFunction, Floats] = field(factory=dict)
    _column_index: ColumnIndex | None = None
    _unsorted_index: ColumnIndex | None = None

    def get_column_index(self, config: SearchConfig | None = None) -> ColumnIndex:
        """Return the column index, which is built on first use.

        Until then, a search whose `config` favours sorting on demand gets an unsorted index.
        """
        if self._column_index is not None:
            return self._column_index
        data = self.data
        if config is not None:
            if self._unsorted_index is not None:
                return self._unsorted_index
            is_dense_exact = isinstance(self.storage, Exact) and not is_sparse(data.stored)
            if is_dense_exact and should_sort_on_demand(config, len(data)):
                self._unsorted_index = ColumnIndex.create_unsorted(*data.cells.shape)
                return self._unsorted_index
        table = data if self.source is None else self.source.table
        index = self.storage.build_column_index(table, self.supports_histograms, self.thread_pool)
        if self.source is not None:
            index = evolve(index, bin_indices=index.bin_indices.take(self.source.rows, axis=0))
        self._column_index = index
        return index


@define(eq=False)
class DepthCache:
    """The results of one depth from which the next depth derives its own."""

    sorted_features: SortedColumns | None = None
    sorted_target: SortedColumns | None = None
    histograms: Histograms = NO_HISTOGRAMS


@define(eq=False)
class LocalStore:
    """The samples of every node of one depth. It is a `FrontierStore`, and its own only `Shard`.

    Attributes:
        shared: The data and caches of all depths.
        samples: The samples, grouped by node.
        sample_counts: The number of samples of each node.
        has_integer_weights: Whether all weights are integers.
        partition_map: The mapping from the parent depth; None at the root.
        has_divided_rows: Whether that partition divided any sample among branches.
        parent_cache: A copy of the parent's `depth_cache`. Sorted columns are removed on use.
        depth_cache: The results of this depth.
        assignment: The latest result of `assign_branches`.
        is_whole_table: Whether there is one node, whose samples are the rows of `data` in order.
    """

    shared: SharedGrowthData
    samples: NodeSamples
    sample_counts: Ints
    has_integer_weights: bool
    partition_map: PartitionMap | None = None
    has_divided_rows: bool = False
    parent_cache: DepthCache = field(factory=DepthCache)
    depth_cache: DepthCache = field(factory=DepthCache)
    assignment: BranchAssignment | None = None
    is_whole_table: bool = False

    @classmethod
    def from_dataset(
        cls,
        data: Dataset,
        storage: Storage,
        supports_histograms: bool,
        thread_pool: ThreadPool,
    ) -> LocalStore:
        """Return a store with one node, which has every row of `data`."""
        row_count, unit_weights = len(data), np.ones(len(data))
        is_unweighted = not np.count_nonzero(data.weights != 1)
        weights = unit_weights if is_unweighted else data.weights.copy()
        has_integer_weights = is_unweighted or _are_small_integers(weights)
        features = to_feature_matrix(data.stored)
        shared = SharedGrowthData(
            data, storage, supports_histograms, thread_pool, features, unit_weights
        )
        rows, offsets = np.arange(row_count, dtype=np.int32), np.array([0, row_count])
        samples = NodeSamples(rows, weights, offsets)
        return cls(shared, samples, offsets[1:], has_integer_weights, is_whole_table=True)

    @classmethod
    def from_stack(
        cls, stack: Stack, storage: Storage, supports_histograms: bool, thread_pool: ThreadPool
    ) -> LocalStore:
        """Return a store with a root for each of the stacked datasets."""
        store = cls.from_dataset(stack.table, storage, supports_histograms, thread_pool)
        store.shared.source, samples = stack.source, store.samples._replace(offsets=stack.offsets)
        return cls(store.shared, samples, np.diff(stack.offsets), store.has_integer_weights)

    def select_samples(self, samples: NodeSamples, root_path: PathLink | None = None) -> LocalStore:
        """Return a store with a root for each node of `samples`, which index the same `data`."""
        # The copy would otherwise build an index of its own.
        self.shared.get_column_index()
        shared, weights = (
            evolve(self.shared, root_path=root_path),
            samples.weights[: len(samples.rows)],
        )
        if is_unweighted := not np.count_nonzero(weights != 1):
            shared.unit_weights = samples.weights
        has_integer_weights = is_unweighted or _are_small_integers(weights)
        return LocalStore(shared, samples, np.diff(samples.offsets), has_integer_weights)

    @property
    def data(self) -> Dataset:
        """The dataset that `samples.rows` indexes."""
        return self.shared.data

    @property
    def schema(self) -> Schema:
        """The schema of `data`."""
        return self.shared.data.schema

    def get_row_values(self, compute: RowValueFunction) -> Floats:
        """Return `compute(data)`, which is evaluated once per tree."""
        values = self.shared.row_values.get(compute)
        if values is None:
            values = self.shared.row_values[compute] = compute(self.data)
        return values

    def get_sample_sizes(self, by_weight: bool) -> Floats:
        """Return an array that starts with each sample's size: its weight if `by_weight`, or 1."""
        if by_weight:
            return self.samples.weights
        sample_count, unit_weights = len(self.samples.rows), self.shared.unit_weights
        return unit_weights if sample_count <= len(unit_weights) else np.ones(sample_count)

    def get_node_dataset(self, node: int, depth: int, path: LazyPath) -> Dataset:
        """Return the samples of `node` as a dataset, in the order of their rows."""
        rows, weights, offsets = self.samples
        samples = offsets[node] + rows[offsets[node] : offsets[node + 1]].argsort(kind="stable")
        data, node_rows = self.data, rows[samples].astype(np.int64)
        whole = data if data.whole is None else data.whole
        return take_deferred(data, node_rows, weights[samples], depth, whole, path)

    def run_by_node(self, task: RangeTask, sample_cost: float) -> None:
        """Call `task(start, stop)` on ranges of nodes; it takes `sample_cost` ns per sample."""
        cost = sample_cost * len(self.samples.rows)
        self.shared.thread_pool.run_balanced(task, self.sample_counts, cost)

    def map_reduce[Result](
        self, merge: MergeFunction[Result], task: Callable[..., Result], *arguments: object
    ) -> Result:
        """Return `task(self, *arguments)`: there is one shard, and nothing to merge."""
        return task(self, *arguments)

    def prepare_search(
        self,
        nodes: Ints,
        compute_contributions: ContributionFunction,
        can_reuse_histograms: bool,
        config: SearchConfig | None = None,
    ) -> SearchInput:
        """Return the input for the split search of `nodes` (see `FrontierStore`)."""
        column_index = self.shared.get_column_index(config)
        contributions, sizes = compute_contributions(self)
        histograms = NO_HISTOGRAMS
        if can_reuse_histograms and column_index.bin_indices.size >= 4 * MIN_CACHED_SIZE:
            histograms = compute_cached_histograms(
                nodes,
                self.samples,
                self.sample_counts,
                contributions,
                sizes,
                column_index,
                self.parent_cache.histograms,
                self.partition_map,
                self.shared.thread_pool,
            )
            if histograms is not NO_HISTOGRAMS:
                self.depth_cache.histograms = histograms
        features, packed_indices = self.shared.features, self._sort_features(column_index, nodes)
        if features.sparse_index and len(packed_indices):
            # The search reads the values of a sorted column by row, which needs a dense matrix.
            features = to_feature_matrix(self.data.cells)
        return SearchInput(
            self.samples,
            contributions,
            sizes,
            features,
            column_index.column_order,
            column_index.column_ranks,
            packed_indices,
            column_index.bin_indices,
            column_index.bins,
            histograms,
            column_index.sparse_bins,
        )

    def search(
        self, search_input: SearchInput, nodes: Ints, config: SearchConfig, result: SearchResult
    ) -> bool:
        """Fill in `result`; return False if the criterion fails."""
        sample_counts, thread_pool = self.sample_counts[nodes], self.shared.thread_pool
        return run_search(search_input, nodes, sample_counts, config, result, thread_pool)

    def sort_by_target(self) -> Array:
        """Return the packed indices of the samples, sorted by the single target in each node."""
        cache = self.depth_cache
        if cache.sorted_target is None:
            y = self.data.y[:, None]
            if self.partition_map is None:
                sorted_y = sort_columns(y, _FIRST_COLUMN, self.shared.thread_pool)
                cache.sorted_target = self._sort_roots(*sorted_y, None)
            else:
                parent, self.parent_cache.sorted_target = self.parent_cache.sorted_target, None
                nodes = self.sample_counts.nonzero()[0]
                cache.sorted_target = self._derive_sorted(parent, None, y, _FIRST_COLUMN, nodes)
        return cache.sorted_target.packed_indices

    def _sort_features(self, column_index: ColumnIndex, nodes: Ints) -> Array:
        """Return the packed indices of the sorted columns, valid for `nodes`."""
        root_indices, cache = column_index.packed_indices, self.depth_cache
        if not root_indices.size:
            return root_indices
        if self.partition_map is None:
            if cache.sorted_features is None or not len(cache.sorted_features.is_valid):
                has_ties, source = column_index.has_ties, self.shared.source
                cache.sorted_features = self._sort_roots(root_indices, has_ties, source)
        else:
            parent, self.parent_cache.sorted_features = self.parent_cache.sorted_features, None
            columns = column_index.column_order[: len(root_indices)]
            cache.sorted_features = self._derive_sorted(
                parent, cache.sorted_features, self.data.cells, columns, nodes
            )
        return cache.sorted_features.packed_indices

    def _sort_roots(
        self, packed_indices: Array, has_ties: Mask, source: SourceRows | None
    ) -> SortedColumns:
        """Return the sorted columns of the roots, from those of `source` or else of `data`."""
        if self.is_whole_table:
            return SortedColumns.from_root(packed_indices, has_ties)
        table, (rows, _, offsets) = self.data, self.samples
        if source is not None:
            table, rows = source.table, source.rows[rows]
        thread_pool = self.shared.thread_pool
        return SortedColumns.gather_samples(packed_indices, len(table), rows, offsets, thread_pool)

    def _derive_sorted(
        self,
        parent: SortedColumns | None,
        current: SortedColumns | None,
        values: Floats,
        columns: Ints,
        nodes: Ints,
    ) -> SortedColumns:
        """Return `values[:, columns]` sorted within each of `nodes`.

        This partitions the `parent` columns if they are valid, and otherwise completes `current`.
        """
        partition_map, offsets = self.partition_map, self.samples.offsets
        thread_pool = self.shared.thread_pool
        if partition_map and parent and parent.is_valid_for(partition_map.nodes):
            required_mask = np.zeros(len(self.sample_counts), bool)
            required_mask[nodes] = True
            return parent.partition(
                partition_map, offsets, required_mask, self.has_divided_rows, thread_pool
            )
        # A user's step may search a node whose parent was never searched.
        if current is None or not len(current.is_valid):
            current = SortedColumns.allocate_columns(len(columns), offsets)
        current.sort_nodes(nodes, self.samples, values, columns, thread_pool)
        return current

    def assign_branches(
        self, nodes: Ints, questions: QuestionArrays, child_offsets: Ints, sum_bounds: Floats
    ) -> BranchAssignment:
        """Evaluate question i on the samples of `nodes[i]`. The latest result is cached."""
        if self.assignment is None or self.assignment.questions is not questions:
            samples, shared, child_count = self.samples, self.shared, child_offsets.item(-1)
            branches = np.empty(len(samples.rows), np.int32)
            counts, weights = np.zeros(child_count + 1, np.int64), np.zeros(child_count)
            task = partial(
                assign_branches,
                to_plain_tuple(samples),
                to_plain_tuple(shared.features),
                nodes,
                to_plain_tuple(questions),
                child_offsets,
                sum_bounds,
                samples.weights is not shared.unit_weights,
                branches,
                counts,
                weights,
            )
            shared.thread_pool.run_balanced(task, self.sample_counts, 2 * len(branches), nodes)
            self.assignment = BranchAssignment(
                questions, branches, counts[:-1], weights, counts.item(-1) > 0
            )
        return self.assignment

    def compute_branch_sizes(
        self, nodes: Ints, questions: QuestionArrays, child_offsets: Ints, sum_bounds: Floats
    ) -> tuple[Ints, Floats]:
        """Return the sample count and weight of each branch of `questions`."""
        assignment = self.assign_branches(nodes, questions, child_offsets, sum_bounds)
        return assignment.child_counts, assignment.child_weights

    def partition(
        self, nodes: Ints, questions: QuestionArrays, routes: RoutingTable, sum_bounds: Floats
    ) -> LocalStore:
        """Return the store of the children of `nodes` (see `FrontierStore`)."""
        samples, shared, cache = self.samples, self.shared, self.depth_cache
        assignment = self.assign_branches(nodes, questions, routes.child_offsets, sum_bounds)
        # The assignment's arrays are modified below, so it must not stay cached.
        branches, child_counts, self.assignment = assignment.branches, assignment.child_counts, None
        has_divided_rows = assignment.has_unassigned and bool(
            assign_missing_branches(samples, shared.features, nodes, routes, branches, child_counts)
        )
        offsets = compute_offsets(child_counts)
        sample_count = offsets.item(-1)
        if sample_count > MAX_SAMPLES:
            raise DataError(
                f"Dividing rows with missing values among branches gave {sample_count:,} samples, "
                f"above the limit of {MAX_SAMPLES:,}; raise min_leaf, or choose another missing=."
            )
        is_weighted = has_divided_rows or samples.weights is not shared.unit_weights
        weights = np.empty(sample_count) if is_weighted else samples.weights
        child_samples = NodeSamples(np.empty(sample_count, np.int32), weights, offsets)
        fractions = np.ascontiguousarray(routes.fallback_fractions)
        new_indices = np.empty(len(branches), np.int32)
        partition_map = PartitionMap(
            samples.offsets, nodes, routes.child_offsets, fractions, branches, new_indices
        )
        task = partial(
            partition_samples,
            to_plain_tuple(samples),
            to_plain_tuple(partition_map),
            to_plain_tuple(child_samples),
            is_weighted,
            offsets.copy(),
        )
        shared.thread_pool.run_balanced(task, self.sample_counts, 2 * len(branches), nodes)
        return LocalStore(
            shared,
            child_samples,
            child_counts,
            self.has_integer_weights and not has_divided_rows,
            partition_map,
            has_divided_rows,
            DepthCache(cache.sorted_features, cache.sorted_target, cache.histograms),
        )
