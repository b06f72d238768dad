"""Running the split search: selecting the storage modes, and dividing the work among threads."""

from itertools import pairwise
from threading import get_ident
from typing import NamedTuple

import numpy as np

from purecart.arrays import Array, Ints, get_max_int
from purecart.engine.search_buffers import BufferSizes, reserve_buffers
from purecart.errors import SettingError
from purecart.kernels.jit import PlainTuple, to_plain_tuple
from purecart.kernels.questions import NO_QUESTIONS, QUESTION_DTYPE, QuestionArrays
from purecart.kernels.search.decode_splits import copy_question_levels, write_questions
from purecart.kernels.search.driver import JobRange, SearchArguments, search_nodes
from purecart.kernels.search.histogram_items import HistogramStorage
from purecart.kernels.search.presorted import PresortedStorage
from purecart.kernels.search.sort_on_demand import UnsortedStorage
from purecart.kernels.search.sparse import SparseStorage
from purecart.kernels.search.types import CategoryBuffer, SearchConfig, SearchInput
from purecart.kernels.thread_pool import ThreadPool, compute_balanced_ranges
from purecart.kernels.tiering import start_compiling

#: The maximum number of floats in the histogram that a job computes for each of its nodes.
MAX_JOB_HISTOGRAM_SIZE = 2**17
#: Trying all subsets of more levels than this is too slow to interpret, even on a small table.
MAX_INTERPRETED_LEVELS = 12
#: The fixed cost of searching a column of a node, relative to the cost of one sample.
_NODE_COST = 60


class SearchResult(NamedTuple):
    """A candidate for each node and column. `categories` is None if no column groups levels."""

    records: Array
    categories: CategoryBuffer | None


class _StorageArguments(NamedTuple):
    """The storage arguments of `search_nodes`. Those that are None are not compiled."""

    presorted: PlainTuple | None
    unsorted: PlainTuple | None
    histograms: PlainTuple | None
    sparse: PlainTuple | None


def run_search(
    search_input: SearchInput,
    nodes: Ints,
    sample_counts: Ints,
    config: SearchConfig,
    result: SearchResult,
    thread_pool: ThreadPool,
) -> bool:
    """Write the candidates of `nodes` to `result`, and return whether the criterion succeeded."""
    rules, subset_size = config.rules, config.constraints.columns.shape[1]
    option_count = subset_size or len(search_input.column_order)
    if not option_count:
        return True
    if min(rules.max_grouped_levels, rules.exhaustive_limit) > MAX_INTERPRETED_LEVELS:
        start_compiling()
    storage, bin_offsets = _select_storage(search_input), search_input.bins.offsets
    sizes = _compute_buffer_sizes(search_input, storage, sample_counts, config)
    sorted_count = len(search_input.packed_indices)
    arguments = SearchArguments(
        nodes,
        search_input.samples.rows,
        search_input.samples.offsets,
        to_plain_tuple(search_input.contributions),
        search_input.sizes,
        search_input.column_order,
        search_input.column_ranks,
        sorted_count,
        to_plain_tuple(rules),
        to_plain_tuple(config.constraints),
        config.rounding_tolerance,
        result.records,
    )
    # Column subsets get their histograms one column at a time, and others all of a job's at once.
    total_bins = len(search_input.bins.lows) if storage.histograms and not subset_size else 0
    failed_jobs: list[JobRange] = []

    def run_job(job: JobRange) -> None:
        job_sizes, thread = sizes, get_ident()
        if total_bins and job.stop_option > sorted_count:
            first_bin = bin_offsets.item(max(job.first_option - sorted_count, 0))
            bin_count = bin_offsets.item(job.stop_option - sorted_count) - first_bin
            job_sizes = BufferSizes(bin_count, *sizes[1:])
        # A job that fails may leave its buffers dirty, so they are put back only on success.
        buffers = reserve_buffers(thread_pool.thread_buffers.pop(thread, None), job_sizes)
        if search_nodes(
            config.callbacks,
            to_plain_tuple(arguments),
            *storage,
            result.categories,
            buffers.workspace,
            buffers.column_buffers,
            to_plain_tuple(job),
        ):
            thread_pool.thread_buffers[thread] = buffers
        else:
            failed_jobs.append(job)

    cost = _estimate_cost(search_input, storage, config, len(nodes), option_count, sizes.width)
    job_count = thread_pool.get_job_count(cost)
    min_column_ranges = 1 + total_bins * sizes.width // MAX_JOB_HISTOGRAM_SIZE
    if job_count == min_column_ranges == 1:
        run_job(JobRange(0, len(nodes), 0, option_count))
    else:
        jobs = _plan_jobs(sample_counts + _NODE_COST, option_count, job_count, min_column_ranges)
        thread_pool.run_jobs(run_job, jobs)
    return not failed_jobs


def _select_storage(search_input: SearchInput) -> _StorageArguments:
    """Return the arguments of the storage modes that the input uses.

    Each combination compiles the whole search again. So a dense table without sorted columns still
    gets the presorted mode, which is small, and shares its kernel with tables that have some.
    """
    features, packed_indices = search_input.features, search_input.packed_indices
    bins, sparse_bins = search_input.bins, search_input.sparse_bins
    presorted = unsorted = histograms = sparse = None
    if len(packed_indices) and not packed_indices.size:
        unsorted = to_plain_tuple(UnsortedStorage(features.values, features.column_stride))
    elif len(packed_indices) or not sparse_bins:
        presorted = to_plain_tuple(
            PresortedStorage(features.values, features.column_stride, packed_indices)
        )
    if sparse_bins:
        sparse = to_plain_tuple(SparseStorage(to_plain_tuple(sparse_bins), *bins))
    elif len(packed_indices) < len(search_input.column_order):
        histograms = to_plain_tuple(
            HistogramStorage(search_input.bin_indices, *bins, *search_input.histograms)
        )
    return _StorageArguments(presorted, unsorted, histograms, sparse)


def _compute_buffer_sizes(
    search_input: SearchInput, storage: _StorageArguments, sample_counts: Ints, config: SearchConfig
) -> BufferSizes:
    """Return the sizes for a job that computes the histogram of one column at a time."""
    contributions, sparse_bins = search_input.contributions, search_input.sparse_bins
    width, bin_offsets = get_max_int(contributions.widths), search_input.bins.offsets
    samples = get_max_int(sample_counts) if len(search_input.packed_indices) or sparse_bins else 0
    bin_count = get_max_int(bin_offsets[1:] - bin_offsets[:-1]) if storage.histograms else 0
    statistics, marks = bin_count * width, bin_count // 64
    sort_keys = samples if storage.unsorted else 0
    if sparse_bins:
        statistics = (samples + width) * contributions.slot_width
        sort_keys = max(sort_keys, len(sparse_bins.bin_indices))
        marks = max(len(search_input.column_order), len(search_input.bin_indices))
    levels = config.rules.max_grouped_levels, config.rules.max_multiway_levels
    return BufferSizes(bin_count, width, samples, statistics, sort_keys, marks, *levels)


def _estimate_cost(
    search_input: SearchInput,
    storage: _StorageArguments,
    config: SearchConfig,
    node_count: int,
    option_count: int,
    width: int,
) -> int:
    """Return the cost of a search, where one presorted value of a two-class table costs 1."""
    sample_count = len(search_input.samples.rows)
    if sparse_bins := search_input.sparse_bins:
        stored_count = len(sparse_bins.bin_indices) * sample_count // len(search_input.bin_indices)
        searched_count = stored_count * option_count // len(search_input.column_order)
        return 20 * (searched_count + option_count * node_count)
    sample_cost = 1 if width == 2 else min(4 + width // 16, 12)
    if storage.unsorted:
        sample_cost += 3 if len(config.constraints.seeds) else 15
    return option_count * (sample_count * sample_cost + _NODE_COST * node_count)


def _plan_jobs(
    node_costs: Ints, option_count: int, job_count: int, min_column_ranges: int
) -> list[JobRange]:
    """Divide the work by nodes, and also by columns where a node is too large for one job."""
    jobs, total_cost = [], node_costs.sum()
    for start, stop in compute_balanced_ranges(node_costs, job_count):
        range_count = int(job_count * node_costs[start:stop].sum() / total_cost + 0.8)
        range_count = min(option_count, max(min_column_ranges, range_count))
        bounds = [option_count * index // range_count for index in range(range_count + 1)]
        jobs += [JobRange(start, stop, *options) for options in pairwise(bounds)]
    return jobs


def decode_candidates(
    result: SearchResult, columns: Ints, search_input: SearchInput, indices: Ints
) -> QuestionArrays:
    """Return the questions at `indices` of the flattened `result.records`."""
    if not isinstance(indices, np.ndarray) or indices.ndim != 1 or indices.dtype.kind not in "iu":
        raise SettingError(f"questions takes an array of integer indices, not {indices!r}.")
    indices = np.ascontiguousarray(indices, np.int64)
    (candidates, categories), bins = result, search_input.bins
    records, features = np.zeros(len(indices), QUESTION_DTYPE), search_input.features
    level_count = write_questions(
        candidates, columns, indices, to_plain_tuple(features), bins.lows, bins.highs, records
    )
    if level_count < 0:
        raise SettingError(f"questions takes indices below {candidates.size}, not {indices}.")
    if categories is None or not level_count:
        return QuestionArrays(records, NO_QUESTIONS.keys, NO_QUESTIONS.values)
    questions = QuestionArrays(records, np.empty(level_count, np.int32), np.empty(level_count))
    copy_question_levels(*categories, records, questions.keys, questions.values)
    return questions
