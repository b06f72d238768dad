"""Pearson's chi-square test of independence between branch and class."""

import numpy as np
lazy from scipy.special import chdtrc

from purecart.arrays import Floats, Ints


def compute_chi_square(tables: Floats) -> tuple[Floats, Ints]:
    """Return Pearson's statistic and its degrees of freedom for each table of branches by classes.

    Branches and classes without weight do not count, so tables may be padded with zeros.

    >>> compute_chi_square(np.array([[[5.0, 2, 0, 0, 0], [0, 0, 3, 3, 2]]]))
    (array([15.]), array([4]))
    """
    branch_totals, class_totals = tables.sum(2, keepdims=True), tables.sum(1, keepdims=True)
    total = branch_totals.sum(1, keepdims=True)
    expected = branch_totals * (class_totals / np.where(total > 0, total, 1))
    residuals = tables - expected
    statistic = (residuals * (residuals / np.where(expected > 0, expected, 1))).sum((1, 2))
    rows, columns = (
        np.maximum((sums > 0).sum((1, 2)) - 1, 0) for sums in (branch_totals, class_totals)
    )
    return statistic, rows * columns


def compute_p_values(tables: Floats) -> Floats:
    """Return the p-value of `compute_chi_square` for each table; 1 without degrees of freedom."""
    statistic, degrees_of_freedom = compute_chi_square(tables)
    return np.where(
        degrees_of_freedom > 0, chdtrc(np.maximum(degrees_of_freedom, 1), statistic), 1.0
    )
