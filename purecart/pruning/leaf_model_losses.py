"""The held-out loss of a tree whose nodes hold the values of a `LeafModel`.

A divided row counts in each leaf with its fraction, so a tree's loss is the sum of its leaves'.
"""

import numpy as np

from purecart.arrays import TOLERANCE, Floats, Ints
from purecart.data import Dataset
from purecart.leaf_models.leaf_model import LeafModel
from purecart.leaf_models.node_rows import iter_node_rows
from purecart.pruning.collapse_nodes import collapse_nodes
from purecart.pruning.subtree_sums import sum_children
from purecart.tree.traversal import fold_tree
from purecart.tree.tree import Tree


def sum_node_losses(
    leaf_model: LeafModel, tree: Tree, data: Dataset, row_factors: Floats, scale: float = 1.0
) -> Floats:
    """Return the sums of w e, w s e and w s e e over each node's rows, with a column per node.

    For each row, w is its weight in the node, s its `row_factors` and e its loss over `scale`.
    """
    outputs = tree._predictions.outputs
    sums = np.zeros((3, len(outputs)))
    for node, rows, row_indices in iter_node_rows(tree, data):
        losses = leaf_model.compute_losses(outputs[node], rows) / scale
        weighted = rows.weights * losses
        scaled = weighted * row_factors[row_indices]
        sums[:, node] = weighted.sum(), scaled.sum(), (scaled * losses).sum()
    return sums


def sum_path_losses(
    tree: Tree, node_sums: Floats, collapse_indices: Ints, member_count: int
) -> Floats:
    """Return the total of each row of `node_sums` over the leaves of each nested subtree.

    Node i is a leaf or removed from member `collapse_indices[i]` on, which is 0 for a leaf.
    """
    increases = (sums - sum_children(tree._arrays, sums) for sums in node_sums)
    totals = [np.bincount(collapse_indices, each, member_count).cumsum() for each in increases]
    return np.array(totals)[:, :member_count]


def prune_by_leaf_loss(leaf_model: LeafModel, tree: Tree, validation: Dataset) -> Tree:
    """Return the smallest subtree of least loss on `validation`; ties within 1e-10 prune."""
    losses = sum_node_losses(leaf_model, tree, validation, np.ones(len(validation)))[0].tolist()
    is_collapsed = np.zeros(len(losses), bool)

    def select_lower_loss(index: int, _: object, child_losses: list[float]) -> float:
        leaf_loss, split_loss = losses[index], sum(child_losses)
        is_collapsed[index] = leaf_loss <= split_loss + TOLERANCE * abs(split_loss)
        return float(leaf_loss if is_collapsed[index] else split_loss)

    fold_tree(select_lower_loss, tree, losses)
    return collapse_nodes(tree, is_collapsed)
