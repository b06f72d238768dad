"""C4.5's estimate of the errors that a leaf will make."""

import math
from statistics import NormalDist
from typing import NamedTuple

from purecart.arrays import Floats
from purecart.kernels.intrinsics import maximum
from purecart.kernels.jit import jit_helper, kernel

#: The simpler tree is selected unless its estimated errors are greater by more than this.
ERROR_MARGIN = 0.1


class ConfidenceBound(NamedTuple):
    """A confidence factor, its standard normal deviate, and the weight of each class."""

    confidence: float
    z: float
    class_weights: Floats

    @classmethod
    def from_confidence(cls, confidence: float, class_weights: Floats) -> ConfidenceBound:
        """Return the bound for an upper tail probability of `confidence`."""
        return cls(float(confidence), -NormalDist().inv_cdf(confidence), class_weights)


@jit_helper
def _compute_wilson_limit(weight: float, errors: float, z: float) -> float:
    """Return `weight` times Wilson's upper limit of the error rate, with continuity correction."""
    if errors + 0.5 >= weight:
        return weight if weight > errors else errors
    corrected = errors + 0.5
    half_width = z * math.sqrt(corrected * (1 - corrected / weight) + z * z / 4)
    return (corrected + z * z / 2 + half_width) / (1 + z * z / weight)


@jit_helper
def estimate_leaf_errors(bound: ConfidenceBound, counts: Floats, node: int) -> float:
    """Return the weight of `counts[node]` times the upper confidence limit of its error rate."""
    weight = majority_weight = 0.0
    for label in range(counts.shape[1]):
        count = counts[node, label] * bound.class_weights[label]
        weight, majority_weight = weight + count, maximum(majority_weight, count)
    errors = weight - majority_weight
    if weight <= 0:
        return 0.0
    if errors >= 1:
        return _compute_wilson_limit(weight, errors, bound.z)
    # The normal approximation fails below one error, so interpolate from the exact limit for zero.
    zero_limit = -weight * math.expm1(math.log(bound.confidence) / weight)
    return zero_limit + errors * (_compute_wilson_limit(weight, 1.0, bound.z) - zero_limit)


@kernel
def write_leaf_error_estimates(bound: ConfidenceBound, counts: Floats, estimates: Floats) -> None:
    """Write `estimate_leaf_errors` of each row of `counts` to `estimates`."""
    for node in range(len(estimates)):
        estimates[node] = estimate_leaf_errors(bound, counts, node)
