"""Linear models in the nodes of a regression tree, fitted from moments merged bottom-up."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from attrs import field, frozen

from purecart.arrays import Floats, Ints
from purecart.data import Dataset
from purecart.data.encoding import encode_dataset
from purecart.errors import SettingError
from purecart.kernels.linear import Moments
from purecart.leaf_models.node_models import NodeModels, attach_models
from purecart.linear.least_squares import fit_ridge_slopes
from purecart.linear.terms import (
    compute_projections,
    resolve_term_columns,
    round_significant,
    to_column_names,
)
from purecart.pruning.validation_error import iter_leaf_assignments
from purecart.tree import Linear, LinearModel, Tree
from purecart.tree.to_arrays import encode_questions
from purecart.tree.tree import check_tree

#: The maximum number of moments held for one depth.
MAX_MOMENT_COUNT = 2**28
#: Unless columns are named, those with most missing values are dropped until this fraction of
#: the weight is complete.
MIN_COMPLETE_FRACTION = 0.75


@frozen
class LinearLeaves:
    """Give the nodes of a regression tree linear models, as in Quinlan's (1992) model trees.

    It is a step for a strategy's `leaf` or `finish`, and can be called on a tree and its data.
    Inner nodes get models too, and a node's impurity becomes its model's mean squared error, so
    that pruning weighs one model against several.

    Each model is a ridge regression on the node's complete rows, with the penalty chosen by
    generalised cross-validation. A node with too few rows or no clear slope keeps its mean, which
    is also the prediction for rows with a missing term.

    Attributes:
        columns: The terms; by default the numeric columns, except those with the most missing
            values if they would leave more than a quarter of the rows incomplete.

    >>> import attrs, purecart as pc
    >>> x = list(range(-20, 21))
    >>> data = pc.dataset({"x": x}, [2.0 * v + (100 if v > 0 else 0) for v in x])
    >>> tree = pc.grow(attrs.evolve(pc.cart(max_depth=1), finish=pc.LinearLeaves()), data)
    >>> tree.root.children[1].summary.model
    LinearModel(intercept=100.0, terms=(('x', 2.0),))
    """

    columns: tuple[str, ...] | None = field(default=None, converter=to_column_names)

    def __call__(self, tree: Tree, data: Dataset) -> Tree:
        _check_squared_error_tree(tree)
        return attach_models(tree, self.fit_nodes(tree, encode_dataset(tree.schema, data)))

    def fit_nodes(self, tree: Tree, data: Dataset) -> NodeModels:
        """Return the linear models of `tree` on `data`; they replace any that it has."""
        _check_squared_error_tree(tree)
        rows, leaves, fractions = map(
            np.concatenate, zip(*iter_leaf_assignments(tree, data), strict=True)
        )
        order = leaves.argsort(kind="stable")
        rows, leaves, weights = rows[order], leaves[order], (fractions * data.weights[rows])[order]
        columns = resolve_term_columns(tree.schema, self.columns)
        x = data.cells[:, columns][rows]
        if self.columns is None:
            kept_indices = _select_complete_columns(x, weights)
            columns, x = columns[kept_indices], x[:, kept_indices]
        table = np.column_stack([x, data.y[rows]])
        terms = [tree.schema.columns[column].name for column in columns]
        # Weights that average less than 1 are normalised, so rescale them to row counts.
        counts = weights * max(1, len(data) / weights.sum())
        models = dict(_fit_models(tree, terms, table, leaves, counts))
        errors = _compute_node_errors(tree, models, data, rows, leaves, weights)
        means, _, impurities = tree._arrays.summaries
        is_changed = tree._predictions.models >= 0
        is_changed[list(models)] = True
        return NodeModels(means, np.where(is_changed, errors, impurities), linear_models=models)


def _check_squared_error_tree(tree: Tree) -> None:
    check_tree(tree)
    if tree.leaf_outputs:
        raise SettingError("LinearLeaves would replace the tree's LeafModel; use only one of them.")
    if tree.classes or len(tree.schema.targets) > 1:
        targets = [target.name for target in tree.schema.targets]
        raise SettingError(f"LinearLeaves needs one numeric target, but the tree has {targets}.")
    if tree.criterion in ("absolute_error", "poisson"):
        raise SettingError(
            f"LinearLeaves fits least squares, but the tree measures {tree.criterion}; grow it "
            "with squared_error."
        )


def _select_complete_columns(x: Floats, weights: Floats) -> Ints:
    """Return the columns to keep, added greedily in order of increasing missing weight."""
    is_finite, complete, kept_indices = np.isfinite(x), np.ones(len(x), bool), []
    missing_weights = [weights[~mask].sum() for mask in is_finite.T]
    for column in np.argsort(missing_weights, kind="stable"):
        if weights[complete & is_finite[:, column]].sum() >= MIN_COMPLETE_FRACTION * weights.sum():
            complete &= is_finite[:, column]
            kept_indices.append(column)
    return np.array(sorted(kept_indices), np.int64)


def _compute_robust_scaling(table: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return each column's median and a scale from its quantiles, both robust to outliers."""
    quantiles = [0.159, 0.5, 0.841]
    low, middle, high = np.quantile(table, quantiles, 0, method="inverted_cdf", weights=weights)
    scales = np.where(high > low, high / 2 - low / 2, table.max(0) / 2 - table.min(0) / 2)
    return middle, np.where(scales > 0, scales, 1)


def _fit_models(
    tree: Tree, terms: list[str], table: Floats, leaves: Ints, weights: Floats
) -> Iterator[tuple[int, LinearModel]]:
    """Yield `(node index, model)`, deepest first. `table` holds the terms, then the target."""
    complete = np.isfinite(table).all(1)
    if not terms or not complete.any():
        return
    table, leaves, weights = table[complete], leaves[complete], weights[complete]
    depth_offsets, parents = tree._arrays.depth_offsets, tree._arrays.parents
    if (size := np.diff(depth_offsets).max() * table.shape[1] ** 2) > MAX_MOMENT_COUNT:
        raise SettingError(
            f"Models of {len(terms):,} columns need {size:,} sums at one depth, above the limit "
            f"of {MAX_MOMENT_COUNT:,}; name fewer columns, or grow a smaller tree."
        )
    origins, scales = _compute_robust_scaling(table, weights)
    table = np.ascontiguousarray((table - origins) / scales)
    child_moments = Moments.create_empty(0, table.shape[1])
    for start, stop in reversed(list(pairwise(depth_offsets))):
        leaf_rows = slice(*leaves.searchsorted([start, stop]))
        moments = Moments.create_empty(stop - start, len(scales))
        moments.add(leaves[leaf_rows] - start, weights[leaf_rows], table[leaf_rows])
        moments.merge(parents[stop : stop + len(child_moments.weights)] - start, child_moments)
        for node, slopes in zip(*fit_ridge_slopes(moments), strict=True):
            means = origins + moments.means[node] * scales
            model = _create_model(terms, slopes * scales[-1] / scales[:-1], means, scales[-1])
            yield start + int(node), model
        child_moments = moments


def _create_model(
    terms: list[str], slopes: Floats, means: Floats, target_scale: float
) -> LinearModel:
    """Return the rounded model with `slopes` through `means`, whose last is the target's."""
    coefficients = round_significant(slopes, 10)
    intercept = float(means[-1] - (means[:-1] * coefficients).sum())
    pairs = zip(terms, coefficients, strict=True)
    nonzero_terms = [(term, coefficient) for term, coefficient in pairs if coefficient]
    return LinearModel(round(intercept, 10 - int(np.log10(target_scale))), nonzero_terms)


def _compute_node_errors(
    tree: Tree,
    models: dict[int, LinearModel],
    data: Dataset,
    rows: Ints,
    leaves: Ints,
    weights: Floats,
) -> Floats:
    """Return each node's mean squared error, moving the rows up one depth at a time.

    The moments cover only complete rows, and would lose the error to cancellation.
    """
    means, parents = tree._arrays.summaries.values[:, 0], tree._arrays.parents
    questions = encode_questions(
        [Linear(model.terms, model.intercept) for model in models.values()], tree.schema
    )
    model_indices, errors, nodes = np.full(len(means), -1), np.zeros(len(means)), leaves.copy()
    model_indices[list(models)], y = np.arange(len(models)), data.y[rows]
    for start, stop in reversed(list(pairwise(tree._arrays.depth_offsets))):
        active = slice(leaves.searchsorted(start), None)
        node_indices, predicted = nodes[active], means[nodes[active]]
        has_model = model_indices[node_indices] >= 0
        row_models = model_indices[node_indices[has_model]]
        values = questions.records["cut"][row_models] + compute_projections(
            questions, row_models, data.stored, rows[active][has_model]
        )
        predicted[has_model] = np.where(np.isfinite(values), values, predicted[has_model])
        model_errors, mean_errors, totals = (
            np.bincount(node_indices - start, weights[active] * terms, stop - start)
            for terms in ((predicted - y[active]) ** 2, (means[node_indices] - y[active]) ** 2, 1)
        )
        # Treat the rounding error of a perfect fit as 0, so that pruning removes its splits.
        np.divide(
            model_errors, totals, out=errors[start:stop], where=model_errors > 1e-17 * mean_errors
        )
        nodes[active] = parents[node_indices]
    return errors
