"""A brute-force reference search that shares no code with the engine."""

from itertools import combinations

import numpy as np

import purecart as pc


def _compute_probabilities(y, w):
    counts = np.bincount(y, w)
    return counts[counts > 0] / w.sum()


def _compute_deviance(y, w):
    rate = np.average(y, weights=w)
    if rate == 0:
        return np.inf
    return 2 * np.average(y * np.log(np.where(y > 0, y, 1) / rate), weights=w)


IMPURITIES = {
    "gini": lambda y, w: 1 - (_compute_probabilities(y, w) ** 2).sum(),
    "entropy": lambda y, w: (
        -(_compute_probabilities(y, w) * np.log2(_compute_probabilities(y, w))).sum()
    ),
    "misclassification": lambda y, w: 1 - _compute_probabilities(y, w).max(),
    "squared_error": lambda y, w: np.average((y - np.average(y, weights=w)) ** 2, weights=w),
    "absolute_error": lambda y, w: (abs(y[:, None] - y) @ w).min() / w.sum(),
    "poisson": _compute_deviance,
}


def compute_gain(impurity, y, w, left, right, min_size):
    """Return the impurity decrease over the rows in `left` or `right`, per unit of all weight."""
    if min(w[left].sum(), w[right].sum()) < max(min_size * (1 - 1e-9), 1e-300):
        return -np.inf

    def compute_weighted_impurity(rows):
        return w[rows].sum() * impurity(y[rows], w[rows])

    children = compute_weighted_impurity(left) + compute_weighted_impurity(right)
    return (
        (compute_weighted_impurity(left | right) - children) / w.sum()
        if children < np.inf
        else -np.inf
    )


def iter_binary_splits(x, is_nominal, searches_missing):
    """Yield (left, right) for every question on a column."""
    non_missing = ~np.isnan(x)
    values = np.unique(x[non_missing])
    if is_nominal:
        groups = [c for k in range(1, len(values)) for c in combinations(values, k)]
        lefts = [np.isin(x, group) for group in groups]
    else:
        lefts = [x <= value for value in values[:-1]]
    for left in lefts:
        if searches_missing:
            yield left, ~left
            yield left | ~non_missing, non_missing & ~left
        else:
            yield left, non_missing & ~left
    if searches_missing:
        yield non_missing, ~non_missing


def assign_branches(question, schema, features):
    """Return each row's branch, or -1."""
    x = features[:, schema.positions[question.column]]
    match question:
        case pc.Threshold(_, threshold):
            return np.where(np.isnan(x), -1, x > threshold)
        case pc.IsMissing():
            return np.isnan(x).astype(int)
    result = np.full(len(x), -1)
    for branch, group in enumerate(question.groups):
        result[np.isin(x, [schema.column(question.column).codes[v] for v in group])] = branch
    return result


def iter_node_weights(tree, data):
    """Yield each node with the weight that each training row has in it."""
    pending = [(tree.root, data.weights)]
    while pending:
        node, w = pending.pop()
        yield node, w
        if node.children:
            branch = assign_branches(node.question, data.schema, data.cells)
            for surrogate in node.surrogates:
                other = assign_branches(surrogate.question, data.schema, data.cells)
                branch = np.where((branch < 0) & (other >= 0), other ^ surrogate.flipped, branch)
            for k, child in enumerate(node.children):
                pending.append((child, w * np.where(branch < 0, node.fallback[k], branch == k)))
