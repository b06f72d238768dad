"""Permutation tests of independence between one column and the target, for many nodes at once.

Each statistic is the quadratic form of Strasser and Weber (1999), which is asymptotically
chi-square. For a total weight n, it is (n - 1) times the sum of the squared canonical correlations
between the two variables, where a nominal variable stands for its indicator columns.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from attrs import frozen
lazy from scipy.special import chdtrc, gammaln

from purecart.arrays import Array, Floats, Ints, compute_offsets
from purecart.kernels.standardise import standardise_by_node

#: The continued fraction converges to float64 precision within this many terms where it is used.
_FRACTION_TERM_COUNT = 30


class NumericVariable(NamedTuple):
    """Each sample's deviation from its node's mean, scaled to a weighted sum of squares of 1."""

    deviations: Floats
    degrees_of_freedom: Ints


class NominalVariable(NamedTuple):
    """Each sample's group, which is a level within a node, and each group's node and weight."""

    groups: Ints
    group_nodes: Ints
    group_weights: Floats
    degrees_of_freedom: Ints


#: In each node, a variable has 0 degrees of freedom if it is constant.
type Variable = NumericVariable | NominalVariable


@frozen(eq=False)
class WeightedSamples:
    """The weights of samples that are grouped by node. Every node has a sample."""

    weights: Floats
    sample_counts: Ints

    @cached_property
    def _node_weights(self) -> Floats:
        return self.sum_by_node(self.weights)

    def sum_by_node(self, values: Floats) -> Floats:
        """Return the sum of `values` over the samples of each node."""
        sums: Floats = np.add.reduceat(values, compute_offsets(self.sample_counts)[:-1])
        return sums

    def encode_numeric(self, values: Array) -> NumericVariable:
        """Return the variable of finite `values`."""
        deviations, is_varying = values.astype(float), np.empty(len(self.sample_counts), np.int64)
        standardise_by_node(
            deviations, self.weights, compute_offsets(self.sample_counts), is_varying
        )
        return NumericVariable(deviations, is_varying)

    def encode_nominal(self, codes: Ints) -> NominalVariable:
        """Return the variable of level `codes`."""
        nodes = np.arange(len(self.sample_counts)).repeat(self.sample_counts)
        groups, group_nodes, _ = _number_pairs(nodes, codes)
        group_weights = np.bincount(groups, self.weights)
        return NominalVariable(groups, group_nodes, group_weights, np.bincount(group_nodes) - 1)

    def compute_statistics(self, first: Variable, second: Variable) -> Floats:
        """Return each node's test statistic."""
        return (self._node_weights - 1) * self._sum_squared_correlations(first, second)

    def _sum_squared_correlations(self, first: Variable, second: Variable) -> Floats:
        if isinstance(first, NumericVariable):
            if isinstance(second, NominalVariable):
                return self._sum_squared_correlations(second, first)
            return self.sum_by_node(self.weights * first.deviations * second.deviations) ** 2
        if isinstance(second, NumericVariable):
            sums = np.bincount(first.groups, self.weights * second.deviations)
            return np.bincount(first.group_nodes, sums * sums / first.group_weights)
        cells, rows, columns = _number_pairs(
            first.groups, second.groups - _get_first_groups(second)
        )
        columns += compute_offsets(second.degrees_of_freedom + 1)[first.group_nodes[rows]]
        observed = np.bincount(cells, self.weights)
        terms = observed / first.group_weights[rows] * observed / second.group_weights[columns]
        return np.bincount(first.group_nodes[rows], terms) - 1


def _get_first_groups(variable: NominalVariable) -> Ints:
    """Return, for each sample, the first group of its node."""
    return compute_offsets(variable.degrees_of_freedom + 1)[variable.group_nodes[variable.groups]]


def _number_pairs(major: Ints, minor: Ints) -> tuple[Ints, Ints, Ints]:
    """Number the distinct pairs in ascending order; return those numbers, and the pairs' parts."""
    base = int(minor.max()) + 1
    keys = major * base + minor
    if keys.max() > 4 * len(keys):
        distinct, numbers = np.unique(keys, return_inverse=True)
    else:
        is_present = np.bincount(keys) > 0
        distinct, numbers = is_present.nonzero()[0], (is_present.cumsum() - 1)[keys]
    return numbers, distinct // base, distinct % base


def compute_log_p_values(statistics: Floats, degrees_of_freedom: Ints) -> Floats:
    """Return the logarithm of the chi-square tail probability, even where that underflows.

    >>> compute_log_p_values(np.array([2.0, 4000.0]), np.array([2, 2])).round(9).tolist()
    [-1.0, -2000.0]
    """
    p_values = chdtrc(degrees_of_freedom, statistics)
    is_tiny = p_values < 1e-300
    log_p_values: Floats = np.log(np.where(is_tiny, 1, p_values))
    if is_tiny.any():
        # Legendre's continued fraction for the upper incomplete gamma function.
        shape, x, tail = degrees_of_freedom[is_tiny] / 2, statistics[is_tiny] / 2, np.zeros(1)
        for k in range(_FRACTION_TERM_COUNT, 0, -1):
            tail = k * (k - shape) / (x + 2 * k + 1 - shape - tail)
        log_numerator = shape * np.log(x) - x - gammaln(shape)
        log_p_values[is_tiny] = log_numerator - np.log(x + 1 - shape - tail)
    return log_p_values
