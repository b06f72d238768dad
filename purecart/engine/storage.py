"""The storage options of a strategy: exact search, or search among quantile bins."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol
from weakref import WeakKeyDictionary

import numpy as np
from attrs import field, frozen

from purecart.arrays import Array, Floats, Ints
from purecart.criteria.rank_statistics import MAX_HISTOGRAM_TARGETS
from purecart.data import Dataset, Schema
from purecart.data.hashing import compute_row_hashes
from purecart.data.sparse import is_sparse
from purecart.engine.binning import find_distinct_values
from purecart.engine.column_index import ColumnEdges, ColumnIndex
from purecart.errors import DataError, SettingError, make_range_validator
from purecart.kernels.search.types import SearchConfig
from purecart.kernels.thread_pool import ThreadPool

MAX_BINS = 2**16 - 1
#: The number of distinct rows from which `Binned` estimates quantiles.
QUANTILE_SAMPLE_SIZE = 2**16


class Storage(Protocol):
    """Decides which columns growth sorts and which it bins."""

    def build_column_index(
        self, data: Dataset, supports_histograms: bool, thread_pool: ThreadPool
    ) -> ColumnIndex:
        """Return the index of `data`. Columns may be binned only if `supports_histograms`."""


#: The indexes of one dataset, by storage and `supports_histograms`.
type ColumnIndexCache = dict[tuple[Storage, bool], ColumnIndex]

_COLUMN_INDEX_CACHES: WeakKeyDictionary[Dataset, ColumnIndexCache] = WeakKeyDictionary()


class _Binning(NamedTuple):
    """An index that `Binned` built, and the values that determined its edges."""

    distinct_values: list[Floats | None]
    sample_rows: Ints
    edges: dict[int, ColumnEdges]
    column_index: ColumnIndex


#: The binning of each training set.
_BINNINGS: WeakKeyDictionary[Dataset, dict[Storage, _Binning]] = WeakKeyDictionary()
#: The latest binning among the datasets that share features, by their `_feature_owner`.
_LAST_BINNINGS: WeakKeyDictionary[Dataset, dict[Storage, _Binning]] = WeakKeyDictionary()


def get_column_index_cache(data: Dataset) -> ColumnIndexCache:
    """Return the indexes built for `data`, which are kept until it is garbage-collected."""
    return _COLUMN_INDEX_CACHES.setdefault(data, {})


@frozen
class Exact:
    """Consider every threshold.

    A column with few distinct values gets a histogram bin for each; the others are sorted.
    """

    def build_column_index(
        self, data: Dataset, supports_histograms: bool, thread_pool: ThreadPool
    ) -> ColumnIndex:
        # The index does not depend on the target or the weights.
        data = data._feature_owner
        cache, key = get_column_index_cache(data), (self, supports_histograms)
        if (index := cache.get(key)) is not None:
            return index
        if supports_histograms and is_sparse(data.stored):
            return cache.setdefault(key, ColumnIndex.from_sparse(data.stored, thread_pool))
        # Filtering a sorted column is faster than sorting again, unless few rows are kept.
        if (source := data._source) is not None and 8 * len(source.rows) > len(source.dataset):
            index = get_column_index_cache(source.dataset._feature_owner).get(key)
            if index is None and source.is_reweighting:
                index = self.build_column_index(source.dataset, supports_histograms, thread_pool)
            if index is not None:
                return index.take_rows(source.rows, thread_pool)
        edges = {}
        if supports_histograms and (limit := _get_max_exact_bins(len(data), len(data.classes))):
            for column, values in enumerate(find_distinct_values(data.cells, limit, thread_pool)):
                if values is not None:
                    edges[column] = ColumnEdges(values, values)
        return cache.setdefault(key, ColumnIndex.from_dense(data.cells, edges, thread_pool))


def _get_max_exact_bins(row_count: int, class_count: int) -> int:
    """Return the most distinct values for which a histogram is faster than a sorted column."""
    if row_count < 256:
        return 0
    limit = min(row_count // 32, 128)
    if not class_count:
        return limit
    # More than 128 bins are faster only if each gets many rows and leaves are not single rows.
    return max(limit, min(row_count // max(128, 16 * class_count), 511))


def should_sort_on_demand(config: SearchConfig, row_count: int) -> bool:
    """Return whether a search reads so few columns per node that presorting all would be slower."""
    column_count = len(config.rules.tie_ranks)
    # The cost of sorting a column at each depth, relative to that of keeping it sorted.
    relative_cost = 6.0
    if len(config.constraints.seeds):
        grouped_count = np.count_nonzero(config.rules.level_counts)
        relative_cost = (1 if row_count < 100_000 else 2) + 5 * grouped_count / max(column_count, 1)
    searched_count = config.constraints.columns.shape[1] or column_count
    return 0 < searched_count * relative_cost <= column_count


@frozen
class Binned:
    """Consider only the thresholds between `bins` quantiles of each ordered column.

    A column with at most `bins` distinct values keeps every threshold, as with `Exact`. The
    quantiles come from the 65,536 distinct rows with the smallest hashes, which are the same in
    any row order.

    >>> import attrs, purecart as pc
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> binned = attrs.evolve(pc.cart(), storage=pc.Binned())
    >>> pc.grow(binned, data) == pc.grow(pc.cart(), data)
    True
    """

    bins: int = field(default=255, validator=make_range_validator(2, MAX_BINS, integer=True))

    def build_column_index(
        self, data: Dataset, supports_histograms: bool, thread_pool: ThreadPool
    ) -> ColumnIndex:
        if not supports_histograms:
            raise SettingError(
                f"storage={self!r} needs additive statistics, which absolute_error has only for "
                f"up to {MAX_HISTOGRAM_TARGETS} distinct targets; use Exact()."
            )
        cache, key = get_column_index_cache(data), (self, supports_histograms)
        if key not in cache:
            training_set = data if data.whole is None else data.whole
            binnings = _BINNINGS.setdefault(training_set, {})
            if self not in binnings:
                binnings[self] = self._reuse_or_compute_binning(training_set, thread_pool)
            if data is training_set:
                cache[key] = binnings[self].column_index
            else:
                # A node's rows use the bins of their training set, as they do during growth.
                _check_values_have_bins(data, binnings[self].distinct_values)
                cache[key] = ColumnIndex.from_dense(data.cells, binnings[self].edges, thread_pool)
        return cache[key]

    def _reuse_or_compute_binning(self, data: Dataset, thread_pool: ThreadPool) -> _Binning:
        """Reuse the last binning of the same features, unless the target changes the sample."""
        binnings = _LAST_BINNINGS.setdefault(data._feature_owner, {})
        last = binnings.get(self)
        if last is None:
            distinct_values = find_distinct_values(data.cells, self.bins, thread_pool)
        else:
            distinct_values = last.distinct_values
        needs_sample = any(values is None for values in distinct_values)
        rows = sample_least_hashes(compute_row_hashes(data)) if needs_sample else np.arange(0)
        if last is not None and np.array_equal(rows, last.sample_rows):
            return last
        sample = data.cells.T.take(rows, axis=1)
        edges = self.edges(data.schema, distinct_values, sample, thread_pool)
        index = ColumnIndex.from_dense(data.cells, edges, thread_pool)
        binnings[self] = _Binning(distinct_values, rows, edges, index)
        return binnings[self]

    def edges(
        self, schema: Schema, found: Sequence[Floats | None], sample: Floats, workers: ThreadPool
    ) -> dict[int, ColumnEdges]:
        """Return the (lows, highs) of each column's bins, by column index.

        Args:
            schema: The columns. One with more than 65,535 levels is left out of the result.
            found: The sorted distinct values of each column, or None if it has more than `bins`.
            sample: A row of sampled values for each column, from which quantiles are taken.
            workers: The thread pool.
        """
        edges = {}

        def add_column_edges(column: int) -> None:
            level_count, values = len(schema.columns[column].levels), found[column]
            if values is not None:
                edges[column] = ColumnEdges(values, values)
            elif not level_count:
                edges[column] = _compute_quantile_edges(np.sort(sample[column]), self.bins)
            elif level_count <= MAX_BINS:
                level_indices = np.arange(level_count, dtype=float)
                edges[column] = ColumnEdges(level_indices, level_indices)

        workers.run_jobs(add_column_edges, range(len(found)))
        return dict(sorted(edges.items()))


def _check_values_have_bins(data: Dataset, distinct_values: Sequence[Floats | None]) -> None:
    """Raise DataError if `data` has a value that the `distinct_values` of `data.whole` lack."""
    for index, values in enumerate(distinct_values):
        column = data.column(index)
        if values is not None and not (np.isin(column, values) | np.isnan(column)).all():
            raise DataError(
                f"Binned takes its bins from the dataset's whole, which lacks some values of "
                f"column {data.schema.columns[index].name!r}; pass whole=None."
            )


def get_hash_cutoff(fraction: float) -> int:
    """Return the value that about this `fraction` of uniform 64-bit hashes do not exceed."""
    return min(int(fraction * 2**64), 2**64 - 1)


def sample_least_hashes(hashes: Array) -> Ints:
    """Return one row index for each of the QUANTILE_SAMPLE_SIZE smallest distinct `hashes`."""
    fraction = 1.2 * QUANTILE_SAMPLE_SIZE / max(len(hashes), 1)
    while True:
        rows = (hashes <= get_hash_cutoff(fraction)).nonzero()[0]
        _, first_occurrences = np.unique(hashes[rows], return_index=True)
        if len(first_occurrences) >= QUANTILE_SAMPLE_SIZE or fraction >= 1:
            return np.sort(rows[first_occurrences[:QUANTILE_SAMPLE_SIZE]])
        fraction *= 4


def _compute_quantile_edges(sorted_sample: Floats, bin_count: int) -> ColumnEdges:
    # NaN sorts after infinity, so this excludes both.
    quantiles = values = sorted_sample[: np.searchsorted(sorted_sample, np.inf)]
    if len(values):
        quantiles = np.unique(values[np.arange(1, bin_count) * len(values) // bin_count])
    lows = np.append(-np.inf, np.nextafter(quantiles, np.inf))
    return ColumnEdges(lows, np.append(quantiles, np.inf))
