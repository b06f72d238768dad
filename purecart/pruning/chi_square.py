"""Chi-square pruning (Quinlan, 1986)."""

import numpy as np

from purecart.arrays import Floats
from purecart.criteria.chi_square import compute_p_values
from purecart.errors import check_number
from purecart.pruning.risk import check_classification_tree
from purecart.pruning.steps import declare_pruner
from purecart.tree.nodes import Leaf, Node, Split
from purecart.tree.traversal import fold_tree
from purecart.tree.tree import Tree, replace_root


@declare_pruner()
def prune_chi_square(tree: Tree, *, significance: float = 0.05) -> Tree:
    """Collapse, from the leaves up, each split whose branches may be independent of the class.

    A split stays if the p-value of its table of branches by classes is below `significance`
    (Quinlan, 1986), or if some split below it stays. The test takes the counts as they were
    observed, whatever the priors and loss.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.id3(), pc.dataset(pc.datasets.weather(), target="play"))
    >>> [pc.prune_chi_square(tree, significance=level).n_leaves for level in (0.05, 0.01)]
    [5, 1]
    """
    check_classification_tree(tree, "prune_chi_square")
    check_number("significance", significance, 0, 1)
    p_values = _compute_split_p_values(tree).tolist()

    def prune_split(index: int, split: Split, children: list[Node]) -> Node:
        if p_values[index] < significance or Split in map(type, children):
            return split.with_children(children)
        return Leaf(split.summary)

    return replace_root(tree, fold_tree(prune_split, tree, tree.nodes)[0])


def _compute_split_p_values(tree: Tree) -> Floats:
    """Return the p-value of each node's table of branches by classes; 1 for a leaf."""
    arrays, branch_counts = tree._arrays, tree._arrays.branch_counts
    p_values = np.ones(len(branch_counts))
    for branch_count in np.unique(branch_counts[branch_counts > 0]):
        splits = (branch_counts == branch_count).nonzero()[0]
        children = arrays.routes.child_offsets[splits, None] + np.arange(branch_count)
        p_values[splits] = compute_p_values(arrays.summaries.values[children])
    return p_values
