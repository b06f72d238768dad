"""The histograms of large nodes, which local growth keeps for subtraction at the next depth."""

from functools import partial

import numpy as np

from purecart.arrays import Floats, Ints
from purecart.engine.column_index import ColumnIndex
from purecart.engine.histograms import (
    NO_PARENT_HISTOGRAMS,
    ParentHistograms,
    add_to_histograms,
    get_sample_ranges,
    plan_histograms,
)
from purecart.kernels.histogram import Histograms, allocate_histogram, get_bin_width
from purecart.kernels.thread_pool import ThreadPool
from purecart.kernels.types import NodeSamples, PartitionMap, RowContributions

#: A node with fewer binned values than this gets only temporary histograms, during its search.
MIN_CACHED_SIZE = 6_000
#: Subtraction needs a histogram for every sibling, so it is limited to this many branches.
MAX_SUBTRACTION_BRANCHES = 4

NO_HISTOGRAMS = Histograms(np.empty(0, np.int64), np.empty((0, 0, 0)))


def compute_cached_histograms(
    nodes: Ints,
    samples: NodeSamples,
    sample_counts: Ints,
    contributions: RowContributions,
    sizes: Floats,
    column_index: ColumnIndex,
    parent_histograms: Histograms,
    partition_map: PartitionMap | None,
    thread_pool: ThreadPool,
) -> Histograms:
    """Return the histograms of the large ones among `nodes`.

    `contributions` must be integers, and the same as those summed in `parent_histograms`.
    """
    width, column_count = contributions.widths.item(0), column_index.bin_indices.shape[1]
    bin_count, bin_width = len(column_index.bins.lows), get_bin_width(width)
    min_sample_count = max(MIN_CACHED_SIZE, 3 * bin_count * bin_width) // column_count
    large_nodes = nodes[sample_counts[nodes] >= min_sample_count]
    if not len(large_nodes):
        return NO_HISTOGRAMS
    parents = NO_PARENT_HISTOGRAMS
    if partition_map is not None and len(parent_histograms.indices):
        parent_indices = parent_histograms.indices[partition_map.nodes]
        parents = ParentHistograms(parent_indices, partition_map.child_offsets)
    plan = plan_histograms(sample_counts, large_nodes, parents, MAX_SUBTRACTION_BRANCHES)

    ranges = get_sample_ranges(samples, plan.accumulated_nodes, len(plan.subtractions))
    sample_count = sum(sample_counts[plan.accumulated_nodes].tolist())
    job_count = thread_pool.get_job_count(sample_count * column_count)
    jobs, destinations = _divide_into_jobs(ranges, sample_count, job_count, plan.histogram_count)
    total_count = plan.histogram_count + len(destinations)
    sums = allocate_histogram(total_count * bin_count * bin_width)
    sums = sums.reshape(total_count, bin_count, bin_width)
    task = partial(add_to_histograms, sums, width, column_index, samples, contributions, sizes)
    thread_pool.run_jobs(task, jobs)
    for partial_index, destination in enumerate(destinations, plan.histogram_count):
        sums[destination] += sums[partial_index]
    plan.apply_subtractions(parent_histograms.sums, sums)
    return Histograms(plan.indices, sums)


def _divide_into_jobs(
    ranges: Ints, sample_count: int, job_count: int, histogram_count: int
) -> tuple[list[Ints], list[int]]:
    """Divide `ranges`, of `sample_count` samples in all, into jobs of equal size.

    A range that crosses into the next job continues in a partial histogram, numbered from
    `histogram_count`. Return the jobs, and the histogram that each partial one must be added to.
    """
    if job_count == 1:
        return [ranges], []
    capacity = job_size = sample_count // job_count + 1
    jobs: list[list[tuple[int, int, int]]] = [[]]
    destinations: list[int] = []
    for destination, start, stop in ranges.tolist():
        index = destination
        while stop - start > capacity:
            jobs[-1].append((index, start, start + capacity))
            jobs.append([])
            index, start, capacity = histogram_count + len(destinations), start + capacity, job_size
            destinations.append(destination)
        jobs[-1].append((index, start, stop))
        capacity -= stop - start
    return list(map(np.array, jobs)), destinations
