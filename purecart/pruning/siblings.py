"""Merging of the sibling leaves that add least entropy (Duda, Hart and Stork, 2001)."""

from itertools import repeat

import numpy as np

from purecart.arrays import TOLERANCE, Ints
from purecart.criteria import entropy
from purecart.errors import check_number
from purecart.pruning.risk import check_classification_tree, compute_weighted_counts
from purecart.pruning.steps import declare_pruner
from purecart.pruning.subtree_sums import merge_near_ties, sum_children
from purecart.tree.nodes import Leaf, Split
from purecart.tree.replace_nodes import replace_nodes
from purecart.tree.traversal import fold_tree
from purecart.tree.tree import Tree, replace_root


@declare_pruner()
def prune_siblings(tree: Tree, *, merges: int = 1) -> Tree:
    """Collapse the split over leaves alone that raises the tree's entropy least, `merges` times.

    The increase is the split's information gain times its fraction of the weight (Duda et al.,
    2001). Among increases that agree within 1e-10, the first split in `tree.nodes` is selected.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.cart(), pc.dataset(pc.datasets.iris(), target="class"))
    >>> tree.n_leaves, pc.prune_siblings(tree, merges=2).n_leaves
    (9, 7)
    """
    check_classification_tree(tree, "prune_siblings")
    check_number("merges", merges, integer=True)
    ranks = _rank_entropy_increases(tree).tolist()

    # A split is merged after the splits below it, so its turn comes with the highest rank in its
    # subtree. Splits that share that rank lie on one path, and are merged deepest first.
    def find_max_rank(index: int, split: Split, child_ranks: list[int]) -> int:
        return max(ranks[index], *child_ranks)  # type: ignore[no-any-return]

    max_ranks = np.array(fold_tree(find_max_rank, tree, repeat(-1, len(ranks))))
    splits = tree._arrays.branch_counts.nonzero()[0][::-1]
    merged = splits[np.argsort(max_ranks[splits], kind="stable")[:merges]]
    leaves = {index: Leaf(tree.nodes[index].summary) for index in merged.tolist()}
    return replace_root(
        tree, replace_nodes(tree.nodes, tree._arrays.routes.child_offsets, leaves)[0]
    )


def _rank_entropy_increases(tree: Tree) -> Ints:
    """Return each node's rank by the entropy that collapsing it adds; ties rank by node index."""
    counts = compute_weighted_counts(tree)
    bits = counts.sum(1) * entropy.impurities(counts)
    gains = bits - sum_children(tree._arrays, bits)
    increases = merge_near_ties(np.where(gains > TOLERANCE * bits, gains, 0))
    ranks = np.empty(len(bits), np.int64)
    ranks[np.argsort(increases, kind="stable")] = np.arange(len(bits))
    return ranks
