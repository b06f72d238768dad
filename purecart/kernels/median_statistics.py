"""The weighted median and target ranks of each node. `packed_indices` is the sorted target."""

from purecart.arrays import TOLERANCE, Array, Floats, Ints, Mask
from purecart.kernels.intrinsics import Pointer, get_pointer, maximum, select, to_pointers
from purecart.kernels.jit import jit_helper, kernel
from purecart.kernels.reproducible_sum import (
    LOWER_BOUND,
    SAMPLE_COUNT,
    UPPER_BOUND,
    WEIGHT_BOUND,
    add_compensated,
    get_rounding_constants,
)
from purecart.kernels.types import INDEX_SHIFT, NEW_VALUE_FLAG, NodeSamples


@jit_helper
def _write_distinct_targets(
    samples: NodeSamples,
    packed_indices: Pointer,
    count: int,
    y: Pointer,
    targets: Pointer,
    weights: Pointer,
) -> int:
    """Write the distinct targets of `count` samples and the weight of each; return their number."""
    max_weight = high = low = 0.0
    for index in range(count):
        max_weight = maximum(samples.weights[packed_indices[index] >> INDEX_SHIFT], max_weight)
    constants, rank = get_rounding_constants(count * max_weight, count), -1
    for index in range(count):
        sample = packed_indices[index] >> INDEX_SHIFT
        is_new_value = packed_indices[index] & NEW_VALUE_FLAG
        high, low = select(is_new_value, 0.0, high), select(is_new_value, 0.0, low)
        high, low = add_compensated(high, low, samples.weights[sample], constants)
        rank += is_new_value
        targets[rank], weights[rank] = y[samples.rows[sample]], high + low
    return rank + 1


@kernel
def summarise_medians(
    samples: NodeSamples,
    packed_indices: Array,
    y: Floats,
    scratch: Floats,
    medians: Floats,
    node_weights: Floats,
    mean_deviations: Floats,
    is_pure: Mask,
    sum_bounds: Floats,
) -> None:
    """Write each node's weighted median, its mean absolute deviation, and its other statistics.

    If two targets qualify, the median is their midpoint. `scratch` has two rows of an element per
    sample.
    """
    targets, weights = get_pointer(scratch, 0), get_pointer(scratch, scratch.shape[1])
    for node in range(len(is_pure)):
        start, count = samples.offsets[node], samples.offsets[node + 1] - samples.offsets[node]
        node_indices = get_pointer(packed_indices, start)
        distinct_count = _write_distinct_targets(
            to_pointers(samples), node_indices, count, get_pointer(y, 0), targets, weights
        )
        is_pure[node] = distinct_count < 2
        if not count:
            continue
        total_weight = total_deviation = 0.0
        for rank in range(distinct_count):
            total_weight += weights[rank]
        median_rank, cumulative_weight = 0, weights[0]
        while cumulative_weight < total_weight * (0.5 - TOLERANCE):
            median_rank += 1
            cumulative_weight += weights[median_rank]
        median = targets[median_rank] + 0.0  # Adding 0.0 turns -0.0 into 0.0.
        if cumulative_weight <= total_weight * (0.5 + TOLERANCE):
            median = (median + targets[median_rank + 1]) / 2 + 0.0
        for rank in range(distinct_count):
            total_deviation += weights[rank] * abs(targets[rank] - median)
        mean_deviation = mean_deviations[node] = total_deviation / total_weight
        medians[node, 0], node_weights[node] = median, total_weight
        # The median and the weights have rounding errors.
        margin = 1e-15 * (abs(median) + count * (targets[distinct_count - 1] - targets[0]))
        sum_bounds[node, SAMPLE_COUNT], sum_bounds[node, WEIGHT_BOUND] = count, total_weight / count
        sum_bounds[node, LOWER_BOUND] = median - (mean_deviation + margin)
        sum_bounds[node, UPPER_BOUND] = median + (mean_deviation + margin)


@kernel
def rank_targets(sample_offsets: Ints, packed_indices: Array, slots: Ints, widths: Ints) -> None:
    """Set each sample's slot to its target's dense rank in its node. A slot is 2 columns wide."""
    packed, ranks = get_pointer(packed_indices, 0), get_pointer(slots, 0)
    for node in range(len(widths)):
        distinct_count = 0
        for index in range(sample_offsets[node], sample_offsets[node + 1]):
            distinct_count += packed[index] & NEW_VALUE_FLAG
            ranks[packed[index] >> INDEX_SHIFT] = distinct_count - 1
        widths[node] = 2 * distinct_count
