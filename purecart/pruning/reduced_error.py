"""Reduced-error pruning (Quinlan, 1987)."""

from typing import Any

from purecart.arrays import TOLERANCE
from purecart.data import Dataset
from purecart.leaf_models.lookup import resolve_leaf_model
from purecart.pruning.collapse_errors import CollapseEvaluator
from purecart.pruning.folds import make_folds
from purecart.pruning.leaf_model_losses import prune_by_leaf_loss
from purecart.pruning.steps import Grow, declare_pruner
from purecart.pruning.validation_error import encode_validation_data
from purecart.tree.nodes import Leaf, Node, Split
from purecart.tree.traversal import fold_tree
from purecart.tree.tree import Tree, check_tree, replace_root

#: As a strategy's step, reduced-error pruning holds out one of this many folds, as J48's -R does.
HOLDOUT_FOLDS = 3


@declare_pruner(lambda keywords: None if keywords else prune_on_holdout)
def prune_reduced_error(tree: Tree, validation: Any, strategy: object = None) -> Tree:
    """Collapse, from the leaves up, each split that does not lower the error on held-out rows.

    A new leaf predicts from its training rows, and ties within 1e-10 prune (Quinlan, 1987). The
    error is that of `predict`, so it never rises, even for rows divided among branches. It is the
    loss under the tree's priors, or the squared error, absolute error or deviance of its criterion.

    Args:
        tree: The tree to prune.
        validation: A dataset, or a table that holds the tree's columns and its target.
        strategy: For a tree grown with a `LeafModel`, the strategy that has it; its loss is then
            the error.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> tree = pc.grow(pc.cart(), data.take(range(0, 150, 2)))
    >>> tree.n_leaves, pc.prune_reduced_error(tree, data.take(range(1, 150, 2))).n_leaves
    (6, 4)
    """
    check_tree(tree)
    data = encode_validation_data(tree, validation)
    if (leaf_model := resolve_leaf_model(tree, strategy)) is not None:
        return prune_by_leaf_loss(leaf_model, tree, data)
    evaluator = CollapseEvaluator.from_tree(tree, data)

    def prune_split(index: int, split: Split, children: list[Node]) -> Node:
        split_error, leaf_error = evaluator.evaluate_collapse(index)
        if leaf_error <= split_error * (1 + TOLERANCE):
            evaluator.commit_collapse(index)
            return Leaf(split.summary)
        return split.with_children(children)

    return replace_root(tree, fold_tree(prune_split, tree, tree.nodes)[0])


def prune_on_holdout(tree: Tree, data: Dataset, grow: Grow) -> Tree:
    """Grow a tree on two thirds of `data`, and apply `prune_reduced_error` on the other third."""
    if tree.n_leaves == 1:
        return tree
    training, held_out = make_folds(data, min(HOLDOUT_FOLDS, len(data)), seed=0).split(data, 0)
    return prune_reduced_error(grow(training), held_out, grow)
