"""Partial dependence by weighted tree traversal (Friedman, 2001)."""

import numpy as np

from purecart.arrays import Array, Floats, Ints
from purecart.kernels.questions import IS_MISSING, THRESHOLD
from purecart.tree import Tree
from purecart.tree.predict import predict_outputs, run_prediction
from purecart.tree.tree import create_trusted_tree


def compute_partial_dependence(tree: Tree, grid: Array, column_indices: Ints) -> Floats:
    """Return a targets-by-points array of mean predictions.

    Each row of `grid` holds values of the columns at `column_indices`. At a split on any other
    column, the point is divided among the children in proportion to their training weight.
    """
    arrays = tree._arrays
    routes, weights, parents = arrays.routes, arrays.summaries.weight, arrays.parents
    records = routes.questions.records.copy()
    is_averaged = ~np.isin(records["column"], column_indices)
    # The other columns are passed as missing, so their questions must defer to the fallback.
    records["kind"][is_averaged & (records["kind"] == IS_MISSING)] = THRESHOLD
    children = 1 + np.flatnonzero(is_averaged[routes.question_offsets[parents[1:]]])
    fractions = routes.fallback_fractions.copy()
    fractions[children] = weights[children] / weights[parents[children]]
    routes = routes._replace(
        questions=routes.questions._replace(records=records), fallback_fractions=fractions
    )
    averaging_tree = create_trusted_tree(arrays._replace(routes=routes), *tree._metadata)
    names = list(tree.schema.positions)
    table = dict.fromkeys(names, np.full(len(grid), np.nan))
    table.update(zip((names[index] for index in column_indices), grid.T, strict=True))
    return run_prediction(averaging_tree, table, predict_outputs).T
