"""Ridge regression for many groups of rows at once, from their moments alone."""

import numpy as np

from purecart.arrays import Floats, Ints
from purecart.kernels.linear import Moments

#: The penalties tried, per unit of weight, for columns scaled to unit spread over the dataset.
PENALTIES = np.append(0, np.geomspace(1e-8, 10, 28))
#: How many rows each degree of freedom counts for in generalised cross-validation. Plain GCV has
#: 1, and then overfits small groups.
GCV_DOF_PENALTY = 2.0
#: The minimum weight of a group that gets slopes.
MIN_GROUP_WEIGHT = 6


def fit_ridge_slopes(moments: Moments) -> tuple[Ints, Floats]:
    """Return the groups whose slopes predict the last column better than its mean, and the slopes.

    Each group takes the penalty of least generalised cross-validation error (Golub et al., 1979).
    The penalty is never below the residual variance, which is what a prior of unit variance on
    each slope implies: a column that hardly varies in a group then gets no steep slope from noise.
    """
    is_valid = np.isfinite(moments.products).all((1, 2)) & (moments.products[:, -1, -1] > 0)
    groups = (is_valid & (moments.weights >= MIN_GROUP_WEIGHT * (1 - 1e-9))).nonzero()[0]
    products, weights = moments.products[groups], moments.weights[groups, None]
    gram = products[:, :-1, :-1]
    cross_products = products[:, :-1, -1]
    total_squares = products[:, -1, -1:]
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    is_nonzero = eigenvalues > 1e-12 * eigenvalues[:, -1:]
    eigenvalues = np.where(is_nonzero, eigenvalues, 1)
    rotated_cross = np.einsum("gja,gj->ga", eigenvectors, cross_products) * is_nonzero
    penalties = weights * PENALTIES
    shrinkage = (
        is_nonzero[:, None] * eigenvalues[:, None] / (eigenvalues[:, None] + penalties[..., None])
    )
    explained = (
        shrinkage * (2 - shrinkage) * (rotated_cross * (rotated_cross / eigenvalues))[:, None]
    ).sum(2)
    # A residual below 1e-13 of the total is rounding error, and counts as a perfect fit.
    residual = np.maximum(total_squares - explained - 1e-13 * total_squares, 0)
    residual_dof = weights - GCV_DOF_PENALTY * (1 + shrinkage.sum(2))
    is_allowed = (residual_dof > 1) & (penalties * (weights - 1 - shrinkage.sum(2)) >= residual)
    gcv_errors = np.where(is_allowed, residual / np.maximum(residual_dof, 1) ** 2, np.inf)
    group_indices, best_penalty = np.arange(len(groups)), gcv_errors.argmin(1)
    slopes = np.einsum(
        "gja,ga->gj",
        eigenvectors,
        shrinkage[group_indices, best_penalty] * rotated_cross / eigenvalues,
    )
    slopes[slopes**2 * gram.diagonal(0, 1, 2) <= 1e-20 * total_squares] = 0
    beats_mean = (
        gcv_errors[group_indices, best_penalty]
        < (total_squares / (weights - GCV_DOF_PENALTY) ** 2)[:, 0]
    ) & slopes.any(1)
    return groups[beats_mean], slopes[beats_mean]
