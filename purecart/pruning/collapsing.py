"""C4.5's collapsing of subtrees that correct no training error."""

import numpy as np

from purecart.arrays import TOLERANCE
from purecart.pruning.collapse_nodes import collapse_nodes
from purecart.pruning.risk import check_classification_tree, compute_losses
from purecart.pruning.steps import declare_pruner
from purecart.pruning.subtree_sums import sum_subtrees
from purecart.tree.tree import Tree

#: A subtree is kept only if it reduces the training errors by more than this.
MIN_ERROR_DECREASE = 1e-3


@declare_pruner()
def prune_collapse(tree: Tree) -> Tree:
    """Collapse, from the root down, each split whose leaves make no fewer training errors.

    As in C4.5 (Quinlan, 1993), saving a thousandth of an error is not enough. Under priors and
    loss, errors count by their cost, and the unit is the costliest error.

    >>> import purecart as pc
    >>> data = pc.dataset({"x": [0, 0, 0, 0, 1, 1, 1]}, list("aaaaaab"))
    >>> tree = pc.grow(pc.cart(), data)
    >>> tree.n_leaves, pc.prune_collapse(tree).n_leaves
    (2, 1)
    """
    check_classification_tree(tree, "prune_collapse")
    leaf_errors = compute_losses(tree) / (1 if tree.loss is None else max(map(max, tree.loss)))
    subtree_errors = sum_subtrees(tree._arrays, np.where(tree._predictions.is_leaf, leaf_errors, 0))
    return collapse_nodes(
        tree, subtree_errors >= leaf_errors * (1 - TOLERANCE) - MIN_ERROR_DECREASE
    )
