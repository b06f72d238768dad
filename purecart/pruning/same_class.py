"""Merging of leaves that predict the same class."""

from purecart.pruning.risk import check_classification_tree
from purecart.pruning.steps import declare_pruner
from purecart.pruning.subtree_sums import sum_children
from purecart.tree.nodes import Leaf, Node, Split
from purecart.tree.traversal import fold_tree
from purecart.tree.tree import Tree, replace_root


@declare_pruner()
def prune_same_class(tree: Tree) -> Tree:
    """Collapse each split below which every node predicts the same class as it does.

    Probabilities get coarser, but no row that reaches a single leaf changes its label.

    >>> import purecart as pc
    >>> data = pc.dataset({"x": [0, 0, 0, 0, 1, 1, 1, 2]}, list("aaaaaabb"))
    >>> tree = pc.grow(pc.cart(), data)
    >>> tree.n_leaves, pc.prune_same_class(tree).n_leaves
    (3, 2)
    """
    check_classification_tree(tree, "prune_same_class")
    labels, arrays = tree._predictions.labels, tree._arrays
    is_leaf = tree._predictions.is_leaf
    changes_label = sum_children(arrays, labels != labels[arrays.parents]) > 0
    if (is_leaf | changes_label | (sum_children(arrays, ~is_leaf) > 0)).all():
        return tree  # Every split over leaves alone changes the label, so nothing can collapse.

    def prune_split(index: int, split: Split, children: list[Node]) -> Node:
        if changes_label[index] or Split in map(type, children):
            return split.with_children(children)
        return Leaf(split.summary)

    return replace_root(tree, fold_tree(prune_split, tree, tree.nodes)[0])
