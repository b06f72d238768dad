"""Pessimistic error pruning (Quinlan, 1987)."""

import math

from purecart.arrays import TOLERANCE
from purecart.pruning.risk import check_classification_tree, compute_weighted_counts
from purecart.pruning.steps import declare_pruner
from purecart.tree.nodes import Leaf, Node, Split
from purecart.tree.traversal import fold_tree
from purecart.tree.tree import Tree, replace_root

#: A pruned subtree, and the corrected errors of its leaves before pruning. Passing those upwards
#: makes each decision independent of the decisions below it, as in a pass from the root down.
type ScoredSubtree = tuple[Node, float]


@declare_pruner()
def prune_pessimistic(tree: Tree) -> Tree:
    """Collapse, from the root down, each split that gains no more than one standard error.

    A leaf's corrected errors are its training errors plus 1/2. A node of weight n, whose leaves
    have E corrected errors in total, becomes a leaf if its own are at most
    E + sqrt(E (n - E) / n) (Quinlan, 1987). Priors and loss reweight the classes.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.cart(), pc.dataset(pc.datasets.iris(), target="class"))
    >>> tree.n_leaves, pc.prune_pessimistic(tree).n_leaves
    (9, 4)
    """
    check_classification_tree(tree, "prune_pessimistic")
    counts = compute_weighted_counts(tree)
    weights = counts.sum(1).tolist()
    leaf_errors = (counts.sum(1) - counts.max(1) + 0.5).tolist()

    def prune_split(index: int, split: Split, children: list[ScoredSubtree]) -> ScoredSubtree:
        errors, weight = 0.0, weights[index]
        for _, child_errors in children:
            errors += child_errors
        variance = errors * ((weight - errors) / weight) if weight > errors else 0.0
        if leaf_errors[index] <= (errors + math.sqrt(variance)) * (1 + TOLERANCE):
            return Leaf(split.summary), errors
        return split.with_children([node for node, _ in children]), errors

    root, _ = fold_tree(prune_split, tree, zip(tree.nodes, leaf_errors, strict=True))[0]
    return replace_root(tree, root)
