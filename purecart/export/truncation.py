"""Selection of the nodes to display when a tree is limited by depth or leaf count."""

import heapq
from itertools import pairwise

import numpy as np

from purecart.errors import check_number
from purecart.tree.tree import Tree


def resolve_max_depth(tree: Tree, max_depth: int | None) -> int:
    """Validate `max_depth`, and return the depth of the deepest nodes to display."""
    if max_depth is None:
        return tree.depth
    check_number("max_depth", max_depth, integer=True)
    return min(int(max_depth), tree.depth)


def count_leaves_below(tree: Tree, node: int) -> int:
    """Count the leaves under `node`. Its descendants at each depth have consecutive indices."""
    child_offsets, start, stop, leaf_count = tree._arrays.routes.child_offsets, node, node + 1, 0
    while start < stop:
        leaf_count += int(np.count_nonzero(tree._predictions.is_leaf[start:stop]))
        start, stop = child_offsets.item(start), child_offsets.item(stop)
    return leaf_count


def select_expanded_nodes(tree: Tree, depth: int, max_leaves: int | None) -> dict[int, range]:
    """Return the child indices of each split to expand. The heaviest splits have priority."""
    child_offsets, weights = tree._arrays.routes.child_offsets, tree._arrays.summaries.weight
    if max_leaves is None:
        offsets = child_offsets[: tree._arrays.depth_offsets[depth] + 1].tolist()
        return {
            node: range(*pair) for node, pair in enumerate(pairwise(offsets)) if pair[0] < pair[1]
        }
    check_number("max_leaves", max_leaves, 1, integer=True)
    leaf_budget = max_leaves - 1
    expanded, queue = {}, [(0.0, 0, depth)]
    while queue:
        _, node, remaining_depth = heapq.heappop(queue)
        children = range(child_offsets.item(node), child_offsets.item(node + 1))
        if remaining_depth and 0 < len(children) <= leaf_budget + 1:
            expanded[node], leaf_budget = children, leaf_budget + 1 - len(children)
            for child in children:
                heapq.heappush(queue, (-weights.item(child), child, remaining_depth - 1))
    return expanded
