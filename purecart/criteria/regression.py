"""The built-in regression criteria: squared error, absolute error and Poisson deviance."""

import math

import numpy as np
from attrs import evolve

from purecart.arrays import Floats
from purecart.criteria.criterion import Criterion, from_table_score
from purecart.criteria.rank_statistics import RankStatistics
from purecart.criteria.statistics import DeviationStatistics, PoissonStatistics
from purecart.criteria.user_function import to_user_function
from purecart.kernels.jit import jit_inline
from purecart.kernels.running_median import (
    compute_median_deviation,
    make_median_scorer,
    make_median_sweep,
)


@jit_inline
def _sum_column(table: Floats, column: int) -> float:
    total = 0.0
    for branch in range(table.shape[0]):
        total += table[branch, column]
    return total


@jit_inline
def _score_squared_error(table: Floats) -> float:
    scale, decrease, target_count = 1 / _sum_column(table, 0), 0.0, int(table.shape[1]) - 1
    for target in range(1, 1 + target_count):
        mean = _sum_column(table, target) * scale
        for branch in range(table.shape[0]):
            excess = table[branch, target] - mean * table[branch, 0]
            decrease += excess * (excess / table[branch, 0]) if table[branch, 0] > 0 else 0.0
    return decrease * scale / target_count


@jit_inline
def _compute_half_deviance(events: float, expected: float) -> float:
    """Return events * log(events / expected) - (events - expected), without cancellation."""
    excess = events - expected
    ratio = excess / (events + expected)
    if abs(ratio) > 0.01:
        return events * math.log(events / expected) - excess
    # The logarithm is 2 * atanh(ratio), whose first term cancels (Loader, 2000).
    square = ratio * ratio
    series = square * (1 / 3 + square * (1 / 5 + square * (1 / 7 + square / 9)))
    return ratio * (excess + 2 * events * series)


@jit_inline
def _score_poisson(table: Floats) -> float:
    weight, decrease, target_count = _sum_column(table, 0), 0.0, int(table.shape[1]) - 1
    for target in range(1, 1 + target_count):
        rate = _sum_column(table, target) / weight
        for branch in range(table.shape[0]):
            events, exposure = table[branch, target], table[branch, 0]
            if events > 0:
                decrease += 2 * _compute_half_deviance(events, exposure * rate)
            elif exposure > 0:
                return -np.inf
    return decrease / (weight * target_count)


squared_error = evolve(
    from_table_score(_score_squared_error, DeviationStatistics(), convex=True), name="squared_error"
)
"""The drop in variance, averaged over the targets. Leaves predict the mean."""

poisson = evolve(from_table_score(_score_poisson, PoissonStatistics(), convex=True), name="poisson")
"""The drop in mean Poisson deviance. Leaves predict the rate.

A branch without events is forbidden, since a rate of 0 makes any later event infinitely unlikely.
"""

absolute_error = Criterion(
    "absolute_error",
    RankStatistics(),
    (to_user_function(compute_median_deviation),),
    make_median_scorer,
    make_median_sweep,
)
"""The drop in mean absolute deviation. Leaves predict the weighted median."""
