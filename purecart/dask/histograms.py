"""Histograms on Dask: accumulated on the workers, then completed and read on the client."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from attrs import frozen

from purecart.arrays import Floats, Ints, compute_offsets, concatenate_ranges
from purecart.criteria.node_statistics import NodeStatistics, get_no_values
from purecart.criteria.statistics import compute_weighted_contributions
from purecart.dask.blocks import BlockReader, ShardBlocks, ShardSamples
from purecart.data.feature_matrix import to_feature_matrix
from purecart.engine.histograms import HistogramPlan, add_to_histograms, get_sample_ranges
from purecart.engine.local_store import ContributionFunction, LocalStore
from purecart.errors import SettingError
from purecart.kernels.histogram import get_bin_width
from purecart.kernels.jit import to_plain_tuple
from purecart.kernels.partition_rows import assign_branches
from purecart.kernels.questions import QuestionArrays
from purecart.kernels.reproducible_sum import NO_SUM_BOUNDS
from purecart.kernels.types import NodeSamples, RowContributions


class HistogramArrays(NamedTuple):
    """Several histograms, indexed by histogram and then by bin.

    Attributes:
        sums: The size and the statistics that the search reads.
        sizes: The sample count and the weight. If every weight is 1, both equal the size in
            `sums`, and the last axis of this array is empty.
    """

    sums: Floats
    sizes: Floats


@frozen(eq=False)
class HistogramRequest:
    """The histograms that the workers are to accumulate.

    Attributes:
        nodes: The nodes, one per histogram.
        compute_contributions: Gives what each sample adds to its bins.
        width: The number of statistics per bin.
        size_statistics: If `HistogramArrays.sizes` is needed, the statistics that determine the
            rounding grid of the weights; otherwise None.
    """

    nodes: Ints
    compute_contributions: ContributionFunction
    width: int
    size_statistics: NodeStatistics | None

    @property
    def size_width(self) -> int:
        """The length of the last axis of `HistogramArrays.sizes`."""
        return 0 if self.size_statistics is None else 2


def accumulate_shard(
    reader: BlockReader, request: HistogramRequest, shard: ShardBlocks, samples: ShardSamples
) -> HistogramArrays:
    """Return the requested histograms of the samples in `shard`."""
    shape, width = (len(request.nodes), len(reader.bins.lows)), request.width
    sums, sizes = np.zeros((*shape, get_bin_width(width))), np.zeros((*shape, request.size_width))
    for store in reader.iter_stores(shard, samples) if sums.size else ():
        inputs = store.shared.get_column_index(), store.samples
        ranges = get_sample_ranges(store.samples, request.nodes)
        add_to_histograms(sums, width, *inputs, *request.compute_contributions(store), ranges)
        if request.size_statistics is not None:
            weights = _compute_weight_contributions(store, request.size_statistics)
            unit_sizes = store.get_sample_sizes(by_weight=False)
            add_to_histograms(sizes, 1, *inputs, weights, unit_sizes, ranges)
    return HistogramArrays(np.ascontiguousarray(sums[..., : 1 + width]), sizes)


def _compute_weight_contributions(
    store: LocalStore, node_statistics: NodeStatistics
) -> RowContributions:
    if len(node_statistics.sum_bounds):
        return compute_weighted_contributions(store, get_no_values(store), node_statistics)
    slots = np.zeros(len(store.samples.rows), np.int32)
    widths = np.ones(len(store.sample_counts), np.int64)
    return RowContributions(slots, store.samples.weights, widths, slot_width=1, weight_count=1)


def merge_histograms(shard_histograms: Sequence[HistogramArrays]) -> HistogramArrays:
    """Return the elementwise total of the histograms of several shards."""
    sums, sizes = shard_histograms[0].sums.copy(), shard_histograms[0].sizes.copy()
    for histograms in shard_histograms[1:]:
        sums += histograms.sums
        sizes += histograms.sizes
    return HistogramArrays(sums, sizes)


def complete_histograms(
    plan: HistogramPlan, accumulated: HistogramArrays, parents: HistogramArrays
) -> HistogramArrays:
    """Return all histograms of `plan`, subtracting the `accumulated` ones from their `parents`."""
    if not len(plan.subtractions):
        return accumulated

    def complete_array(accumulated_sums: Floats, parent_sums: Floats) -> Floats:
        sums = np.empty((plan.histogram_count, *accumulated_sums.shape[1:]))
        sums[len(plan.subtractions) :] = accumulated_sums
        plan.apply_subtractions(parent_sums, sums)
        return sums

    return HistogramArrays(*map(complete_array, accumulated, parents, strict=True))


def sum_branch_sizes(
    reader: BlockReader, histograms: HistogramArrays, indices: Ints, questions: QuestionArrays
) -> tuple[Ints, Floats]:
    """Return the sample count and weight of each branch. Question i reads histogram `indices[i]`.

    Raises:
        SettingError: If a threshold lies inside a non-empty bin.
    """
    bins, columns, question_count = reader.bins, questions.records["column"], len(indices)
    bin_counts = np.diff(bins.offsets)[columns]
    question_bins = concatenate_ranges(bins.offsets[columns], bin_counts)
    child_offsets = compute_offsets(questions.records["branches"])
    all_sizes = histograms.sizes if histograms.sizes.size else histograms.sums[..., :1]
    bin_sizes = all_sizes[indices.repeat(bin_counts), question_bins]

    def sum_by_branch(edges: Floats, weights: Floats) -> Floats:
        # Each bin is routed as a weighted row that has the value `edges[bin]` in every column.
        rows = question_bins.astype(np.int32)
        samples = NodeSamples(rows, weights.copy(), compute_offsets(bin_counts))
        features = to_feature_matrix(edges[:, None])._replace(column_stride=0)
        child_weights = np.zeros(child_offsets[-1])
        assign_branches(
            to_plain_tuple(samples),
            to_plain_tuple(features),
            np.arange(question_count),
            to_plain_tuple(questions),
            child_offsets,
            NO_SUM_BOUNDS,
            True,
            np.empty(len(rows), np.int32),
            np.zeros(child_offsets[-1] + 1, np.int64),
            child_weights,
            0,
            question_count,
        )
        return child_weights

    sample_counts = sum_by_branch(bins.highs, bin_sizes[:, 0])
    ambiguous_children = (sample_counts != sum_by_branch(bins.lows, bin_sizes[:, 0])).nonzero()[0]
    if len(ambiguous_children):
        question = questions.records[child_offsets.searchsorted(ambiguous_children[0], "right") - 1]
        raise SettingError(
            f"A step of the strategy has cut {reader.schema.columns[question['column']].name!r} "
            f"at {question['cut']:g}, inside a bin, but Dask workers keep only bin indices; "
            "remove that step, or call purecart.grow."
        )
    return sample_counts.astype(np.int64), sum_by_branch(bins.highs, bin_sizes[:, -1])
