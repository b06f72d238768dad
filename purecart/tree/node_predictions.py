"""The prediction of each node of a tree, computed once for prediction, pruning and the exports."""

from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
from attrs import frozen

from purecart.arrays import (
    TOLERANCE,
    Array,
    Floats,
    Ints,
    Mask,
    set_read_only,
    sum_rows,
)
from purecart.data.encoding import NarrowColumns
from purecart.errors import TreeError
from purecart.kernels.predict import Transitions
from purecart.kernels.questions import (
    LINEAR,
    QUESTION_DTYPE,
    QuestionArrays,
    RoutingTable,
)
from purecart.tree.questions import Linear
from purecart.tree.row_batches import map_row_batches
from purecart.tree.summary import LinearModel
from purecart.tree.to_arrays import encode_questions
from purecart.tree.transitions import build_transitions
lazy from purecart.tree.tree import Tree

_NO_EQUATIONS = QuestionArrays(np.empty(0, QUESTION_DTYPE), np.empty(0, np.int32), np.empty(0))


@frozen(eq=False)
class NodePredictions:
    """What each of `tree.nodes` predicts as a leaf.

    Attributes:
        numerators: `outputs` before division by `denominators`. It is usually the tree's own
            counts or targets, so that pruning needs no second matrix of that size.
        denominators: The divisor of each row of `numerators`.
        loss: The tree's loss matrix, if it has one.
        classes: The class labels.
        is_leaf: Whether each node is a leaf.
        models: For each node, the index of its model in `equations`, or -1.
        equations: The linear models, each with its intercept as `cut`.
        routes: The tree's routing table.
    """

    numerators: Floats
    denominators: Floats
    loss: Floats | None
    classes: Array
    is_leaf: Mask
    models: Ints
    equations: QuestionArrays
    routes: RoutingTable

    @classmethod
    def from_tree(cls, tree: Tree) -> NodePredictions:
        """Compute the predictions; raise TreeError if a summary's shares or model are invalid."""
        arrays = tree._arrays
        if tree.classes:
            numerators, denominators, weights = _compute_probability_terms(tree)
            models, equations = np.full(len(weights), -1), _NO_EQUATIONS
        else:
            numerators, weights, _ = arrays.summaries
            denominators = np.ones(len(weights))
            models, equations = _encode_models(tree)
        if np.count_nonzero(weights) < len(weights):
            sources = arrays.find_nonempty_ancestors(weights)
            numerators, denominators = numerators.take(sources, 0), denominators[sources]
            models = models[sources]
        is_numeric = len(set(map(type, tree.classes))) == 1 and not isinstance(tree.classes[0], str)
        return cls(
            numerators=set_read_only(np.ascontiguousarray(numerators)),
            denominators=set_read_only(denominators),
            loss=None if tree.loss is None else set_read_only(np.array(tree.loss)),
            classes=set_read_only(np.array(tree.classes, None if is_numeric else object)),
            is_leaf=set_read_only(arrays.branch_counts == 0),
            models=set_read_only(models),
            equations=QuestionArrays(*map(set_read_only, equations)),
            routes=arrays.routes,
        )

    @cached_property
    def outputs(self) -> Floats:
        """A row of class probabilities or targets per node. An empty node has its parent's."""
        return set_read_only(self.numerators / self.denominators[:, None])

    @cached_property
    def transitions(self) -> Transitions:
        """The fast path out of each node."""
        return build_transitions(self.routes, (~self.is_leaf).nonzero()[0])

    @cached_property
    def required_columns(self) -> tuple[int, ...]:
        """The indices of the columns that prediction can read."""
        leaf_models = self.equations.take(self.models[self.is_leaf & (self.models >= 0)])
        columns = [*_list_columns(self.routes.questions), *_list_columns(leaf_models)]
        return tuple(np.unique(np.concatenate(columns)).tolist())

    # attrs reads the annotation of a cached property before `Tree` exists.
    @cached_property
    def adapted_trees(self) -> "dict[NarrowColumns, Tree]":  # noqa: UP037
        """The cache of `adapt_thresholds`."""
        return {}

    @cached_property
    def labels(self) -> Ints:
        """The index of each node's predicted class."""

        def select_batch_labels(numerators: Floats, denominators: Floats) -> Ints:
            return self.select_labels(numerators / denominators[:, None])

        return set_read_only(
            map_row_batches(select_batch_labels, self.numerators, self.denominators)
        )

    def select_labels(self, probabilities: Floats) -> Ints:
        """Return the class index of least expected loss for each row; the first within 1e-10."""
        scores = compute_negative_expected_loss(probabilities, self.loss)
        # numpy is slow to reduce many short rows, unless they are stored by column.
        best_scores = np.asfortranarray(scores).max(1, keepdims=True)
        labels: Ints = (scores >= best_scores - TOLERANCE).argmax(1)
        return labels


def compute_negative_expected_loss(probabilities: Floats, loss: Floats | None) -> Floats:
    """Return a score for each row and class. The first within TOLERANCE of the best is predicted.

    The score is minus the expected loss, in units of `loss.max()`; without `loss`, the probability.
    It is linear in `probabilities`, so a divided row's is the weighted mean of its leaves' scores.
    """
    return probabilities if loss is None else probabilities @ (loss / -loss.max())


def _list_columns(questions: QuestionArrays) -> list[Array]:
    records = questions.records
    return [records["column"], questions.take((records["kind"] == LINEAR).nonzero()[0]).keys]


def _compute_probability_terms(tree: Tree) -> tuple[Floats, Floats, Floats]:
    """Return each node's `numerators` and `denominators`, and its weight under the priors."""
    numerators, overrides = tree._arrays.summaries.values, _collect_optional_field(tree, "shares")
    if tree.class_weights or overrides:
        numerators = numerators * (tree.class_weights or 1.0)
    weights = map_row_batches(sum_rows, numerators)
    denominators = np.where(weights > 0, weights, 1)
    for node, shares in overrides:
        is_distribution = abs(sum(shares) - 1) < 1e-9 and min(shares) >= 0
        if len(shares) != len(tree.classes) or not is_distribution:
            raise TreeError(
                f"Node {node} has shares={shares!r}; they must be {len(tree.classes)} class "
                "probabilities that add up to 1."
            )
        numerators[node], denominators[node] = shares, 1.0
    return numerators, denominators, weights


def _encode_models(tree: Tree) -> tuple[Ints, QuestionArrays]:
    """Return each node's model index, or -1, and the models."""
    node_count, target_count = tree._arrays.summaries.values.shape
    model_indices = np.full(node_count, -1)
    equations: list[Linear] = []
    for node, model in _collect_optional_field(tree, "model"):
        if not isinstance(model, LinearModel):
            raise TreeError(f"An Estimate's model must be a LinearModel, but it is {model!r}.")
        model_indices[node] = len(equations)
        equations.append(Linear(model.terms, model.intercept))
    if equations and target_count > 1:
        raise TreeError(f"A linear model predicts one target, but the tree has {target_count}.")
    return model_indices, encode_questions(equations, tree.schema)


def _collect_optional_field(tree: Tree, name: str) -> list[tuple[int, Any]]:
    """Return (node index, value) where the summary field `name` is set. Arrays never store it."""
    values = map(
        attrgetter(f"summary.{name}"), () if tree._build_state.is_from_arrays else tree.nodes
    )
    return [(node, value) for node, value in enumerate(values) if value is not None]
