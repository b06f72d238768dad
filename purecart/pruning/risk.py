"""The training risk of each node of a tree as a leaf."""

from typing import Literal, get_args

import numpy as np

from purecart.arrays import Floats, Ints, sum_rows
from purecart.errors import SettingError, check_choice
from purecart.tree.row_batches import map_row_batches
from purecart.tree.tree import Tree, check_tree

type Risk = Literal["loss", "impurity"]


def check_risk(risk: object) -> None:
    """Raise SettingError unless `risk` is a valid `Risk`."""
    check_choice("risk", risk, get_args(Risk.__value__))


def check_classification_tree(tree: Tree, pruner_name: str) -> None:
    """Raise an error that names `pruner_name` unless `tree` is a classification tree."""
    check_tree(tree)
    if not tree.classes:
        raise SettingError(
            f"{pruner_name} needs classes, but the tree predicts the number "
            f"{tree._output_schema.targets[0].name!r}; prune a regression tree with "
            "prune_cost_complexity or prune_reduced_error."
        )


def get_class_weights(tree: Tree) -> Floats:
    """Return the factor by which the priors multiply each class's counts."""
    return np.array(tree.class_weights or np.ones(len(tree.classes)))


def compute_altered_priors(tree: Tree) -> Floats:
    """Return class weights that combine the priors and the loss, and keep the total weight.

    These are Breiman's altered priors: each class counts by the sum of its row of the loss matrix.
    """
    class_weights, counts = get_class_weights(tree), tree._arrays.summaries.values[0]
    if tree.loss is not None:
        class_weights *= np.sum(tree.loss, 1)
    total = counts @ class_weights
    is_reweighted = total and (class_weights != 1).any()
    return class_weights * (counts.sum() / total) if is_reweighted else class_weights


def compute_weighted_counts(tree: Tree) -> Floats:
    """Return each node's class counts under `compute_altered_priors`."""
    return tree._arrays.summaries.values * compute_altered_priors(tree)


def compute_losses(tree: Tree) -> Floats:
    """Return the loss of each node's label, summed over its rows under the priors."""
    class_weights, predictions = get_class_weights(tree), tree._predictions

    def sum_losses(counts: Floats, labels: Ints) -> Floats:
        losses = counts * class_weights
        if predictions.loss is None:
            losses[np.arange(len(labels)), labels] = 0
        else:
            losses *= predictions.loss.T[labels]
        return sum_rows(losses)

    return map_row_batches(sum_losses, tree._arrays.summaries.values, predictions.labels)


def compute_risks(tree: Tree, risk: Risk) -> Floats:
    """Return each node's risk, per unit of the root's weight. Regression ignores `risk`."""
    check_tree(tree)
    check_risk(risk)
    counts, weight, impurity = tree._arrays.summaries
    if tree.classes and risk == "loss":
        return compute_losses(tree) / float(counts[0] @ get_class_weights(tree) or 1)
    if tree.classes:
        priors = compute_altered_priors(tree)
        weight = map_row_batches(lambda rows: (rows * priors).sum(1), counts)
    weighted: Floats = weight / (weight[0] or 1) * impurity
    return weighted
