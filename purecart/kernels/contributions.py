"""What each sample adds to the contingency table of its node (see `RowContributions`)."""

from purecart.arrays import Floats, Ints
from purecart.kernels.intrinsics import get_pointer, maximum
from purecart.kernels.jit import PlainTuple, kernel
from purecart.kernels.reproducible_sum import (
    LOWER_BOUND,
    SAMPLE_COUNT,
    UPPER_BOUND,
    WEIGHT_BOUND,
    get_rounding_constant,
    round_to_grid,
    round_weight_to_grid,
)
from purecart.kernels.types import NodeSamples


@kernel
def write_class_contributions(
    plain_samples: PlainTuple,
    y: Ints,
    class_factors: Floats,
    node_weights: Floats,
    sum_bounds: Floats,
    output_slots: Ints,
    output_values: Floats,
    node_start: int,
    node_stop: int,
) -> None:
    """Write each sample's class and weight; for two classes, its weight in each of them.

    Weights are multiplied by `class_factors`, which has a row for each node or one for all, and
    rounded to a grid. `sum_bounds` is empty if the weights are integers.
    """
    samples = NodeSamples(*plain_samples)
    rows, weights = get_pointer(samples.rows, 0), get_pointer(samples.weights, 0)
    labels, factors = get_pointer(y, 0), get_pointer(class_factors, 0)
    slots, values = get_pointer(output_slots, 0), get_pointer(output_values, 0)
    class_count, max_factor, is_reweighted = class_factors.shape[1], 0.0, False
    for node in range(node_start, node_stop):
        if node == node_start or len(class_factors) > 1:
            factors = get_pointer(class_factors, node % len(class_factors) * class_count)
            max_factor, is_reweighted = 0.0, False
            for label in range(class_count):
                max_factor = maximum(max_factor, factors[label])
                is_reweighted |= factors[label] != 1
        rounding_constant = 0.0
        if is_reweighted:
            # This grid does not depend on whether the weights of other nodes are integers.
            rounding_constant = get_rounding_constant(node_weights[node] * max_factor)
        elif len(sum_bounds):
            weight_bound = sum_bounds[node, SAMPLE_COUNT] * sum_bounds[node, WEIGHT_BOUND]
            rounding_constant = get_rounding_constant(weight_bound)
        for sample in range(samples.offsets[node], samples.offsets[node + 1]):
            label, weight = labels[rows[sample]], weights[sample]
            if rounding_constant:
                weight = round_weight_to_grid(weight * factors[label], rounding_constant)
            if class_count == 2:
                values[2 * sample], values[2 * sample + 1] = weight * (1 - label), weight * label
            else:
                slots[sample], values[sample] = label, weight


@kernel
def renumber_present_classes(
    sample_offsets: Ints, sample_slots: Ints, widths: Ints, scratch: Ints
) -> None:
    """Renumber `sample_slots` in place to skip the classes absent from a node; update `widths`.

    `scratch` has an element per class.
    """
    slots, new_slots = get_pointer(sample_slots, 0), get_pointer(scratch, 0)
    for node in range(len(widths)):
        for label in range(len(scratch)):
            new_slots[label] = 0
        for sample in range(sample_offsets[node], sample_offsets[node + 1]):
            new_slots[slots[sample]] = 1
        present_count = 0
        for label in range(len(scratch)):
            new_slots[label], present_count = present_count, present_count + new_slots[label]
        for sample in range(sample_offsets[node], sample_offsets[node + 1]):
            slots[sample] = new_slots[slots[sample]]
        widths[node] = maximum(present_count, 1)


@kernel
def write_weighted_contributions(
    plain_samples: PlainTuple,
    row_values: Floats,
    sum_bounds: Floats,
    centres: Floats,
    output_values: Floats,
    node_start: int,
    node_stop: int,
) -> None:
    """Write each sample's weight w, then `w * (value - centre)` for each column of `row_values`.

    Each is rounded to a grid on which its node's sums are exact.
    """
    samples = NodeSamples(*plain_samples)
    rows, weights = get_pointer(samples.rows, 0), get_pointer(samples.weights, 0)
    column_count, slot_width = row_values.shape[1], row_values.shape[1] + 1
    rounded_weights = get_pointer(output_values, 0)
    for node in range(node_start, node_stop):
        start, stop = samples.offsets[node], samples.offsets[node + 1]
        weight_bound = sum_bounds[node, SAMPLE_COUNT] * sum_bounds[node, WEIGHT_BOUND]
        constant = get_rounding_constant(weight_bound)
        for sample in range(start, stop):
            rounded_weights[sample * slot_width] = round_weight_to_grid(weights[sample], constant)
        for j in range(column_count):
            column, centre = get_pointer(row_values, j), centres[node, j]
            output = get_pointer(output_values, 1 + j)
            deviation_bound = maximum(
                sum_bounds[node, UPPER_BOUND + 2 * j] - centre,
                centre - sum_bounds[node, LOWER_BOUND + 2 * j],
            )
            constant = get_rounding_constant(weight_bound * deviation_bound)
            for sample in range(start, stop):
                deviation = column[rows[sample] * column_count] - centre
                term = rounded_weights[sample * slot_width] * deviation
                output[sample * slot_width] = round_to_grid(term, constant)
