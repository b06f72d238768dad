"""Sums that do not depend on the order of their terms (Demmel and Nguyen, 2013).

Each term is first rounded to a grid so coarse that every partial sum is exact: adding a large
constant and subtracting it again drops the low bits. The constant follows from a bound on the sum.
A compensated sum adds up the dropped bits in the same way, which restores float64 precision.
"""

import numpy as np

from purecart.kernels.intrinsics import bitcast, maximum
from purecart.kernels.jit import jit_inline

#: The columns of `sum_bounds`, an array with a row per node. SAMPLE_COUNT times WEIGHT_BOUND bounds
#: the node's total weight. Summed value j has its range at `UPPER_BOUND + 2 * j` and
#: `LOWER_BOUND + 2 * j`. `write_sum_bounds` gives the extremes; `NodeStatistics` has tighter ones.
SAMPLE_COUNT, WEIGHT_BOUND, UPPER_BOUND, LOWER_BOUND = range(4)

#: The `sum_bounds` of integer weights, which need no rounding.
NO_SUM_BOUNDS = np.empty((0, UPPER_BOUND))


@jit_inline
def get_rounding_constant(bound: float) -> float:
    """Return the rounding constant for terms whose absolute values sum to at most `bound`.

    It is 6 times the largest power of 2 that does not exceed `bound`.
    """
    constant: float = bitcast((bitcast(bound) & 0x7FF0000000000000) + 0x0028000000000000)
    return constant


@jit_inline
def get_rounding_constants(bound: float, count: float) -> tuple[float, float]:
    """Return the rounding constants of `count` terms and of their rounding errors."""
    constant = get_rounding_constant(bound)
    return constant, get_rounding_constant(constant * 2.0**-53 * count)


@jit_inline
def round_to_grid(term: float, constant: float) -> float:
    """Round `term` to the grid of a rounding `constant`."""
    return (term + constant) - constant


@jit_inline
def round_weight_to_grid(weight: float, constant: float) -> float:
    """Round `weight` to the grid of a rounding `constant`. A positive weight stays positive."""
    grid_step = constant / (1.5 * 2.0**52)
    return maximum(round_to_grid(weight, constant), grid_step) if weight > 0 else 0.0


@jit_inline
def add_compensated(
    high: float, low: float, term: float, constants: tuple[float, float]
) -> tuple[float, float]:
    """Add `term` to the sum `high + low`, given the result of `get_rounding_constants`."""
    rounded = round_to_grid(term, constants[0])
    return high + rounded, low + round_to_grid(term - rounded, constants[1])
