"""The row loops of linear splits and linear leaves."""

from typing import NamedTuple

import numpy as np

from purecart.arrays import Floats, Ints
from purecart.kernels.intrinsics import get_pointer
from purecart.kernels.jit import kernel
from purecart.kernels.questions import QuestionArrays
from purecart.kernels.routing import evaluate_linear_terms
from purecart.kernels.types import FeatureMatrix


@kernel
def project_samples(
    questions: QuestionArrays,
    question_indices: Ints,
    features: FeatureMatrix,
    rows: Ints,
    results: Floats,
) -> None:
    """Write the weighted sum of question `question_indices[i]` for `rows[i]` to `results[i]`."""
    for i in range(len(rows)):
        results[i] = evaluate_linear_terms(questions, question_indices[i], features, rows[i])


class Moments(NamedTuple):
    """For each group: its weight, its means and its summed products of deviations from them."""

    weights: Floats
    means: Floats
    products: Floats

    @classmethod
    def create_empty(cls, group_count: int, column_count: int) -> Moments:
        """Return the moments of groups that have no rows yet."""
        return cls(
            np.zeros(group_count),
            np.zeros((group_count, column_count)),
            np.zeros((group_count, column_count, column_count)),
        )

    def add(self, groups: Ints, weights: Floats, rows: Floats) -> None:
        """Add `rows[i]`, with weight `weights[i]`, to group `groups[i]`."""
        accumulate_moments(self, groups, weights, rows, np.empty(rows.shape[1]))

    def merge(self, groups: Ints, subgroups: Moments) -> None:
        """Add subgroup `i` to group `groups[i]` (Chan et al., 1979)."""
        self.add(groups, subgroups.weights, subgroups.means)
        nonzero_indices = np.flatnonzero(subgroups.products.any((1, 2)))
        np.add.at(self.products, groups[nonzero_indices], subgroups.products[nonzero_indices])


@kernel
def accumulate_moments(
    moments: Moments, groups: Ints, weights: Floats, rows: Floats, deviations: Floats
) -> None:
    """Update `moments` in place by Welford's (1962) method, which avoids cancellation.

    `deviations` is scratch space with one element per column.
    """
    width = len(deviations)
    for i in range(len(groups)):
        if weights[i] == 0:
            continue
        previous_weight, means = (
            moments.weights[groups[i]],
            get_pointer(moments.means, groups[i] * width),
        )
        moments.weights[groups[i]] = previous_weight + weights[i]
        fraction = weights[i] / (previous_weight + weights[i])
        for j in range(width):
            deviations[j] = rows[i, j] - means[j]
            means[j] += fraction * deviations[j]
        for j in range(width):
            products = get_pointer(moments.products, (groups[i] * width + j) * width)
            factor = previous_weight * fraction * deviations[j]
            for k in range(width):
                products[k] += factor * deviations[k]
