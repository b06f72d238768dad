"""Error-based pruning with subtree raising; `kernels.pruning.subtree_raising` has the traversal."""

import numpy as np
from attrs import evolve

from purecart.arrays import Ints, concatenate_ranges
from purecart.criteria import Criterion, gini
from purecart.data import Dataset
from purecart.data.feature_matrix import to_feature_matrix
from purecart.kernels.pruning.error_bound import ConfidenceBound
from purecart.kernels.pruning.repartition import SampleStack
from purecart.kernels.pruning.subtree_raising import (
    NodeState,
    RaisingInput,
    RaisingState,
    TraversalStack,
    continue_pruning,
)
from purecart.pruning.collapse_nodes import rebuild_tree, select_nodes
from purecart.tree.arrays import TreeArrays
from purecart.tree.tree import Tree


def prune_with_raising(
    tree: Tree, data: Dataset, bound: ConfidenceBound, criterion: Criterion | None
) -> Tree:
    """Return `tree` pruned with raising. `criterion` computes the impurities of new counts."""
    arrays, state = tree._arrays, _create_state(tree._arrays, data, bound)
    pending_count = 1
    while pending_count:
        pending_count, is_full = continue_pruning(state, pending_count)
        if is_full:
            state = state._replace(stack=state.stack.resize(2 * state.stack.capacity))

    nodes, positions = state.nodes, _list_kept_positions(arrays, state.nodes)
    if len(positions) == len(nodes.is_leaf):
        return tree
    kept_indices = nodes.node_at_position[positions]
    is_recounted = nodes.is_recounted[kept_indices] > 0
    summaries, counts = (
        arrays.summaries.take(kept_indices),
        nodes.counts[kept_indices[is_recounted]],
    )
    summaries.values[is_recounted], summaries.weight[is_recounted] = counts, counts.sum(1)
    if criterion is None and len(counts):
        # The tree's own criterion is unavailable, and impurities of two criteria must not mix.
        criterion, tree = gini, evolve(tree, criterion=gini.name)
        is_recounted[:] = True
    if criterion is not None:
        weighted_counts = summaries.values[is_recounted] * bound.class_weights
        summaries.impurity[is_recounted] = criterion.impurities(weighted_counts)
    fractions = state.traversal.ranges.fallback_fractions[positions]
    pruned = select_nodes(
        arrays, kept_indices, nodes.is_leaf[kept_indices] > 0, fractions, summaries
    )
    return rebuild_tree(tree, pruned, kept_indices, is_recounted)


def _create_state(arrays: TreeArrays, data: Dataset, bound: ConfidenceBound) -> RaisingState:
    """Return the state in which the root is pending, with every row."""
    routes, branch_counts = arrays.routes, arrays.branch_counts
    node_count, class_count = arrays.summaries.values.shape
    counts, undivided_counts = np.zeros((2, node_count + 1, class_count))
    is_pruned, is_recounted = np.zeros((2, node_count), np.int8)
    is_leaf, errors = (branch_counts == 0).astype(np.int8), np.zeros(node_count)
    traversal = TraversalStack.from_fractions(routes.fallback_fractions)
    traversal.ranges.stops[0] = traversal.tops[0] = len(data)
    return RaisingState(
        RaisingInput(routes, to_feature_matrix(data.stored), data.y, bound),
        NodeState(
            np.arange(node_count),
            counts,
            undivided_counts,
            errors,
            is_leaf,
            is_pruned,
            is_recounted,
        ),
        SampleStack.from_weights(data.weights, max(2 * class_count, int(branch_counts.max()))),
        traversal,
        TraversalStack.from_fractions(routes.fallback_fractions),
        np.empty(node_count, np.int64),
    )


def _list_kept_positions(arrays: TreeArrays, nodes: NodeState) -> Ints:
    """Return the positions that remain in the pruned tree, in its breadth-first order."""
    branch_counts = np.where(nodes.is_leaf, 0, arrays.branch_counts)
    by_depth: list[Ints] = [np.zeros(1, np.int64)]
    while len(parents := nodes.node_at_position[by_depth[-1]]):
        first_children = arrays.routes.child_offsets[parents]
        by_depth.append(concatenate_ranges(first_children, branch_counts[parents]))
    return np.concatenate(by_depth)
