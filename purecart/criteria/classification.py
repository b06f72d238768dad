"""The built-in classification criteria."""

import math

import numpy as np
from attrs import evolve

from purecart.arrays import Floats
from purecart.criteria.criterion import Criterion, from_class_terms, from_impurity, from_table_score
from purecart.kernels.intrinsics import to_int64
from purecart.kernels.jit import jit_inline

_COUNT_LOG2_TABLE = np.array([0.0, *(count * math.log2(count) for count in range(1, 4096))])


@jit_inline
def _square(count: float) -> float:
    return count * count


@jit_inline
def _compute_weighted_gini(weight: float, squares: float) -> float:
    return (weight * weight - squares) / weight if weight > 0 else 0.0


@jit_inline
def _compute_weighted_variance(weight: float, squares: float) -> float:
    return _compute_weighted_gini(weight, squares) / 2


@jit_inline
def _compute_entropy_term(count: float) -> float:
    """Return count * log2(count), from a table if the count is a small integer."""
    index = to_int64(count if count < 4095 else 4095.0)
    return _COUNT_LOG2_TABLE[np.uint64(index)] if index == count else count * math.log2(count)


@jit_inline
def _compute_weighted_entropy(weight: float, terms: float) -> float:
    return _compute_entropy_term(weight) - terms


@jit_inline
def _compute_misclassification(proportions: Floats) -> float:
    largest = 0.0
    for class_index in range(len(proportions)):
        largest = max(largest, proportions[class_index])
    return 1 - largest


@jit_inline
def _sum_branch_weights(table: Floats) -> tuple[float, float]:
    left = right = 0.0
    for class_index in range(table.shape[1]):
        left, right = left + table[0, class_index], right + table[1, class_index]
    return left, right


@jit_inline
def _compute_l1_distance(table: Floats, left: float, right: float) -> float:
    distance = 0.0
    for class_index in range(table.shape[1]):
        distance += abs(table[0, class_index] / left - table[1, class_index] / right)
    return distance


@jit_inline
def _compute_balance(left: float, right: float) -> float:
    return left / (left + right) * right / (left + right)


@jit_inline
def _score_twoing(table: Floats) -> float:
    left, right = _sum_branch_weights(table)
    return (
        _compute_balance(left, right) / 4 * _compute_l1_distance(table, left, right) ** 2
        if left * right
        else 0.0
    )


@jit_inline
def _score_ordered_twoing(table: Floats) -> float:
    left, right = _sum_branch_weights(table)
    cumulative_difference = max_difference = 0.0
    for class_index in range(table.shape[1] - 1):
        cumulative_difference += table[0, class_index] / left - table[1, class_index] / right
        max_difference = max(max_difference, abs(cumulative_difference))
    return _compute_balance(left, right) * max_difference**2 if left * right else 0.0


@jit_inline
def _score_phi(table: Floats) -> float:
    left, right = _sum_branch_weights(table)
    return (
        2 * _compute_balance(left, right) * _compute_l1_distance(table, left, right)
        if left * right
        else 0.0
    )


@jit_inline
def _score_phi_of_parent(table: Floats) -> float:
    left, right = _sum_branch_weights(table)
    return (
        2 * _compute_balance(left, right) * _compute_l1_distance(table, left + right, left + right)
    )


@jit_inline
def _score_pearson(table: Floats) -> float:
    total = 0.0
    for branch in range(table.shape[0]):
        weight = squares = 0.0
        for class_index in range(table.shape[1]):
            count, class_weight = table[branch, class_index], 0.0
            for other in range(table.shape[0]):
                class_weight += table[other, class_index]
            weight += count
            squares += count * (count / class_weight) if class_weight > 0 else 0.0
        total += squares / weight if weight > 0 else 0.0
    return total - 1


def _set_metadata(name: str, criterion: Criterion, *, convex: bool = True) -> Criterion:
    return evolve(criterion, name=name, convex=convex)


gini = evolve(from_class_terms("gini", _square, _compute_weighted_gini), convex=True)
"""The drop in Gini impurity, 1 - sum(p ** 2) (Breiman et al., 1984)."""

entropy = evolve(
    from_class_terms("entropy", _compute_entropy_term, _compute_weighted_entropy), convex=True
)
"""The drop in entropy, in bits: the information gain (Quinlan, 1986)."""

variance_impurity = evolve(
    from_class_terms("variance_impurity", _square, _compute_weighted_variance), convex=True
)
"""The drop in p1 * p2, summed over the pairs of classes: half of `gini` (Duda et al., 2001)."""

misclassification = _set_metadata("misclassification", from_impurity(_compute_misclassification))
"""The drop in 1 - max(p)."""

twoing = _set_metadata("twoing", from_table_score(_score_twoing, binary=True))
"""The best drop in p1 * p2 over all groupings of the classes into two (Breiman et al., 1984)."""

ordered_twoing = _set_metadata(
    "ordered_twoing", from_table_score(_score_ordered_twoing, binary=True)
)
"""`twoing` with only the groupings that keep the order of the classes."""

pearson = _set_metadata("pearson", from_table_score(_score_pearson, binary=True))
"""Pearson's chi-square statistic of branch against class, divided by the weight."""

phi = _set_metadata("phi", from_table_score(_score_phi, binary=True))
"""Goodness, 2 P(L) P(R) sum(abs(p(j|L) - p(j|R))), with class proportions within each child."""

phi_of_parent = _set_metadata(
    "phi_of_parent", from_table_score(_score_phi_of_parent, binary=True), convex=False
)
"""`phi` with class counts divided by the parent's rows, as in Dunham (2003)."""
