"""Pruning to the minimum description length (Quinlan and Rivest, 1989)."""

import numpy as np

from purecart.arrays import TOLERANCE, Floats
from purecart.criteria.mdl import count_leaf_bits, count_split_bits
from purecart.pruning.risk import check_classification_tree, compute_weighted_counts
from purecart.pruning.steps import declare_pruner
from purecart.tree.nodes import Leaf, Node, Split
from purecart.tree.traversal import fold_tree
from purecart.tree.tree import Tree, replace_root

#: A pruned subtree and its description length in bits.
type CodedSubtree = tuple[Node, float]


@declare_pruner()
def prune_mdl(tree: Tree) -> Tree:
    """Return the subtree that describes itself and the training classes in the fewest bits.

    The method is Quinlan and Rivest's (1989); `criteria.mdl` defines the code lengths. Ties
    within 1e-10 prune, and priors and loss reweight the classes.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.cart(), pc.dataset(pc.datasets.iris(), target="class"))
    >>> tree.n_leaves, pc.prune_mdl(tree).n_leaves
    (9, 3)
    """
    check_classification_tree(tree, "prune_mdl")
    leaf_bits = count_leaf_bits(compute_weighted_counts(tree)).tolist()
    question_bits = _count_question_bits(tree).tolist()

    def select_shorter(index: int, split: Split, children: list[CodedSubtree]) -> CodedSubtree:
        split_bits = question_bits[index]
        for _, child_bits in children:
            split_bits += child_bits
        if leaf_bits[index] <= split_bits * (1 + TOLERANCE):
            return Leaf(split.summary), leaf_bits[index]
        return split.with_children([node for node, _ in children]), split_bits

    root, _ = fold_tree(select_shorter, tree, zip(tree.nodes, leaf_bits, strict=True))[0]
    return replace_root(tree, root)


def _count_question_bits(tree: Tree) -> Floats:
    """Return the description length of each split without its children; 0 for a leaf."""
    routes, summaries = tree._arrays
    splits, bits = tree._arrays.branch_counts.nonzero()[0], np.zeros(len(summaries.weight))
    questions = routes.questions.records.take(routes.question_offsets[splits])
    bits[splits] = count_split_bits(questions, summaries.weight[splits], tree.schema)
    return bits
