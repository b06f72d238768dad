"""The class counts and moments of each node.

A `sums` array has two halves along its first axis, the high and low parts of compensated sums.
"""

import math

import numpy as np

from purecart.arrays import Floats, Ints, Mask
from purecart.kernels.intrinsics import get_pointer, maximum, minimum, select
from purecart.kernels.jit import PlainTuple, jit_inline, kernel
from purecart.kernels.reproducible_sum import (
    LOWER_BOUND,
    SAMPLE_COUNT,
    UPPER_BOUND,
    WEIGHT_BOUND,
    add_compensated,
    get_rounding_constants,
)
from purecart.kernels.types import NodeSamples


@jit_inline
def get_sum_origin(sum_bounds: Floats, node: int, column: int) -> float:
    """Return the point of a column's range nearest 0. Sums measured from it lose the least."""
    lower = sum_bounds[node, LOWER_BOUND + 2 * column]
    upper = sum_bounds[node, UPPER_BOUND + 2 * column]
    origin: float = minimum(maximum(lower, 0.0), upper)
    return origin


@kernel
def write_sum_bounds(
    plain_samples: PlainTuple,
    row_values: Floats,
    sum_bounds: Floats,
    node_start: int,
    node_stop: int,
) -> None:
    """Write each node's sample count, maximum weight, and range of each column of `row_values`."""
    samples = NodeSamples(*plain_samples)
    rows, weights = get_pointer(samples.rows, 0), get_pointer(samples.weights, 0)
    column_count = row_values.shape[1]
    for node in range(node_start, node_stop):
        start, stop = samples.offsets[node], samples.offsets[node + 1]
        max_weight = 0.0
        for sample in range(start, stop):
            max_weight = maximum(max_weight, weights[sample])
        sum_bounds[node, SAMPLE_COUNT], sum_bounds[node, WEIGHT_BOUND] = stop - start, max_weight
        for j in range(column_count):
            column, upper, lower = get_pointer(row_values, j), -np.inf, np.inf
            for sample in range(start, stop):
                value = column[rows[sample] * column_count]
                upper, lower = maximum(upper, value), minimum(lower, value)
            sum_bounds[node, UPPER_BOUND + 2 * j] = upper
            sum_bounds[node, LOWER_BOUND + 2 * j] = lower


@kernel
def write_class_sums(
    plain_samples: PlainTuple,
    y: Ints,
    sum_bounds: Floats,
    sums: Floats,
    node_start: int,
    node_stop: int,
) -> None:
    """Add each sample's weight to `sums[:, node, label]`, which must start as zeros.

    `sum_bounds` is empty if the weights are integers, whose sums are exact.
    """
    samples = NodeSamples(*plain_samples)
    rows, weights = get_pointer(samples.rows, 0), get_pointer(samples.weights, 0)
    labels, class_count = get_pointer(y, 0), sums.shape[2]
    for node in range(node_start, node_stop):
        start, stop = samples.offsets[node], samples.offsets[node + 1]
        high = get_pointer(sums, node * class_count)
        low = get_pointer(high, sums.size // 2)
        if len(sum_bounds) == 0 and class_count == 2:
            total_weight = positive_weight = 0.0
            for sample in range(start, stop):
                total_weight += weights[sample]
                positive_weight += weights[sample] * labels[rows[sample]]
            high[0], high[1] = total_weight - positive_weight, positive_weight
        elif len(sum_bounds) == 0:
            # Alternating between the two halves shortens the chain of dependent additions.
            for sample in range(start, stop):
                select(sample & 1 == 0, high, low)[labels[rows[sample]]] += weights[sample]
        else:
            count = sum_bounds[node, SAMPLE_COUNT]
            constants = get_rounding_constants(count * sum_bounds[node, WEIGHT_BOUND], count)
            for sample in range(start, stop):
                label, weight = labels[rows[sample]], weights[sample]
                high[label], low[label] = add_compensated(
                    high[label], low[label], weight, constants
                )


@kernel
def write_moment_sums(
    plain_samples: PlainTuple,
    row_values: Floats,
    sum_bounds: Floats,
    sums: Floats,
    node_start: int,
    node_stop: int,
) -> None:
    """Write to `sums[:, node, j, k]` the sum of `weight * deviation**k`, for k of 0, 1 and 2.

    The deviation is that of column j of `row_values` from its `get_sum_origin`.
    """
    samples = NodeSamples(*plain_samples)
    rows, weights = get_pointer(samples.rows, 0), get_pointer(samples.weights, 0)
    column_count = row_values.shape[1]
    for node in range(node_start, node_stop):
        count = sum_bounds[node, SAMPLE_COUNT]
        weight_bound = count * sum_bounds[node, WEIGHT_BOUND]
        for j in range(column_count):
            column, origin = get_pointer(row_values, j), get_sum_origin(sum_bounds, node, j)
            value_range = maximum(
                sum_bounds[node, UPPER_BOUND + 2 * j] - sum_bounds[node, LOWER_BOUND + 2 * j], 0.0
            )
            constants0 = get_rounding_constants(weight_bound, count)
            constants1 = get_rounding_constants(weight_bound * value_range, count)
            constants2 = get_rounding_constants(weight_bound * value_range * value_range, count)
            high0 = low0 = high1 = low1 = high2 = low2 = 0.0
            for sample in range(samples.offsets[node], samples.offsets[node + 1]):
                weight, deviation = weights[sample], column[rows[sample] * column_count] - origin
                term = weight * deviation
                high0, low0 = add_compensated(high0, low0, weight, constants0)
                high1, low1 = add_compensated(high1, low1, term, constants1)
                high2, low2 = add_compensated(high2, low2, term * deviation, constants2)
            high = get_pointer(sums, 3 * (node * column_count + j))
            low = get_pointer(high, sums.size // 2)
            high[0], high[1], high[2] = high0, high1, high2
            low[0], low[1], low[2] = low0, low1, low2


@kernel
def summarise_class_sums(
    sums: Floats,
    class_counts: Floats,
    weights: Floats,
    is_pure: Mask,
    sum_bounds: Floats,
    rounding_tolerance: Floats,
) -> None:
    """Write each node's statistics from its class `sums`, and tighten `sum_bounds` in place."""
    for node in range(len(weights)):
        weight, present_count = 0.0, 0
        for label in range(class_counts.shape[1]):
            count = class_counts[node, label] = sums[0, node, label] + sums[1, node, label]
            weight, present_count = weight + count, present_count + (count > 0)
        weights[node], is_pure[node], rounding_tolerance[node] = weight, present_count < 2, 1e-15
        if len(sum_bounds):
            sum_bounds[node, WEIGHT_BOUND] = weight / maximum(sum_bounds[node, SAMPLE_COUNT], 1.0)


@kernel
def summarise_moment_sums(
    sums: Floats,
    means: Floats,
    weights: Floats,
    variances: Floats,
    is_pure: Mask,
    sum_bounds: Floats,
) -> None:
    """Write each node's statistics from its moment `sums`, and tighten `sum_bounds` in place.

    `variances`, which must start as zeros, receives the mean variance of the columns.
    """
    for node in range(len(weights)):
        count = sum_bounds[node, SAMPLE_COUNT]
        weight = weights[node] = sums[0, node, 0, 0] + sums[1, node, 0, 0]
        is_pure[node], sum_bounds[node, WEIGHT_BOUND] = True, weight / maximum(count, 1.0)
        for j in range(means.shape[1]):
            means[node, j] = 0.0
            if count:
                first_moment = (sums[0, node, j, 1] + sums[1, node, j, 1]) / weight
                second_moment = (sums[0, node, j, 2] + sums[1, node, j, 2]) / weight
                mean = means[node, j] = get_sum_origin(sum_bounds, node, j) + first_moment
                variance = maximum(second_moment - first_moment * first_moment, 0.0)
                variances[node] += variance / means.shape[1]
                lower = sum_bounds[node, LOWER_BOUND + 2 * j]
                upper = sum_bounds[node, UPPER_BOUND + 2 * j]
                is_pure[node] &= upper <= lower
                # The variance, the mean and the weights all have rounding errors.
                margin = 1e-15 * (abs(mean) + count * (upper - lower))
                radius = math.sqrt(variance + 1e-15 * second_moment) + margin
                sum_bounds[node, LOWER_BOUND + 2 * j] = maximum(lower, mean - radius)
                sum_bounds[node, UPPER_BOUND + 2 * j] = minimum(upper, mean + radius)


@kernel
def set_impurity(values: Floats, impurity: Floats, rounding_tolerance: Floats) -> None:
    """Copy `values` to `impurity`, and add their rounding error to `rounding_tolerance`.

    This runs at every depth, where one kernel call replaces four numpy calls.
    """
    for node in range(len(values)):
        value = impurity[node] = values[node]
        rounding_tolerance[node] += 1e-12 * abs(value)
