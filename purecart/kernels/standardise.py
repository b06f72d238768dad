"""Centring and scaling a variable within each node."""

import math

from purecart.arrays import Floats, Ints
from purecart.kernels.intrinsics import get_pointer, maximum, minimum
from purecart.kernels.jit import kernel


@kernel
def standardise_by_node(
    sample_values: Floats, sample_weights: Floats, offsets: Ints, is_varying: Ints
) -> None:
    """Shift and scale each node's finite values in place, to weighted moments 0 and 1.

    Those are the sum and the sum of squares. A constant node gets zeros, and 0 in `is_varying`.
    """
    for node in range(len(is_varying)):
        count, values = offsets[node + 1] - offsets[node], get_pointer(sample_values, offsets[node])
        weights = get_pointer(sample_weights, offsets[node])
        low = high = values[0]
        for index in range(count):
            low, high = minimum(low, values[index]), maximum(high, values[index])
        # Mapping the range to [-1, 1] avoids overflow and underflow in the squares.
        centre, radius = low / 2 + high / 2, high / 2 - low / 2
        weight = total = squares = 0.0
        for index in range(count):
            value = values[index] = (values[index] - centre) / radius if radius > 0 else 0.0
            weight, total = weight + weights[index], total + weights[index] * value
        mean = total / weight
        for index in range(count):
            squares += weights[index] * (values[index] - mean) * (values[index] - mean)
        is_varying[node], scale = squares > 0, 1 / math.sqrt(squares) if squares > 0 else 0.0
        for index in range(count):
            values[index] = (values[index] - mean) * scale
