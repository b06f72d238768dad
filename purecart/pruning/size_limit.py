"""The pruning of least loss with at most a given number of leaves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from purecart.arrays import Ints, compute_offsets
from purecart.errors import SettingError, check_number
from purecart.kernels.pruning.size_limit import SizeTables, fill_size_tables, trace_pruning
from purecart.pruning.collapse_nodes import collapse_nodes
from purecart.pruning.risk import compute_risks
from purecart.pruning.steps import declare_pruner
from purecart.pruning.subtree_sums import sum_ancestors, sum_subtrees
from purecart.tree.arrays import TreeArrays
from purecart.tree.tree import Tree, check_tree

#: The maximum number of table entries, of about 20 bytes each. A tree 10,000 deep needs fewer.
MAX_TABLE_SIZE = 2**27


def _check_step_keywords(keywords: dict[str, Any]) -> None:
    if "max_leaves" not in keywords:
        raise SettingError(
            "prune=prune_to_size has no max_leaves; pass "
            "functools.partial(prune_to_size, max_leaves=8)."
        )


@declare_pruner(_check_step_keywords)
def prune_to_size(tree: Tree, max_leaves: int) -> Tree:
    """Return the pruning of least training loss that has at most `max_leaves` leaves.

    Every size is considered (Bohanec and Bratko, 1994), whereas the cost-complexity path skips
    some. Among losses that agree within 1e-10, the least impurity wins, so a rare class that is no
    leaf's label still gets its splits. Then the fewest leaves win, then the earliest branches.
    The time is at most proportional to the number of nodes times `max_leaves`.

    Args:
        tree: The tree to prune. Its loss is that under its priors and loss matrix or, in
            regression, its impurity.
        max_leaves: The maximum number of leaves, at least 1.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.cart(), pc.dataset(pc.datasets.iris(), target="class"))
    >>> pc.prune_to_size(tree, 6).n_leaves, pc.prune_cost_complexity(tree, leaves=6).n_leaves
    (6, 4)
    """
    check_tree(tree)
    check_number("max_leaves", max_leaves, 1, integer=True)
    [representatives] = find_best_prunings(tree, [max_leaves])
    mask = np.zeros(len(representatives), bool)
    mask[representatives[tree._arrays.branch_counts == 0]] = True
    return collapse_nodes(tree, mask)


def find_best_prunings(tree: Tree, leaf_limits: Sequence[int]) -> Ints:
    """Return a row for `prune_to_size` at each of `leaf_limits`, with an element for each node.

    The element is the node's own index, or that of the ancestor that became a leaf.
    """
    arrays, limits = tree._arrays, [min(int(limit), tree.n_leaves) for limit in leaf_limits]
    tables = _allocate_tables(arrays, max(limits))
    leaf_risks = np.stack([compute_risks(tree, "loss"), compute_risks(tree, "impurity")], 1)
    fill_size_tables(arrays.routes.child_offsets, leaf_risks, tables)
    sizes = np.empty(len(leaf_risks), np.int64)
    representatives = np.empty((len(limits), len(leaf_risks)), np.int64)
    for limit, row in zip(limits, representatives, strict=True):
        trace_pruning(arrays.routes.child_offsets, tables, limit - 1, sizes, row)
    return representatives


def _allocate_tables(arrays: TreeArrays, max_leaves: int) -> SizeTables:
    """Return tables with an entry for each size that fits both the subtrees and `max_leaves`."""
    parents, split_sizes = arrays.parents, np.maximum(arrays.branch_counts - 1, 0)
    budgets = max_leaves - 1 - (sum_ancestors(arrays, split_sizes) - split_sizes)
    full_sizes = sum_subtrees(arrays, split_sizes)
    cumulative_sizes = compute_offsets(full_sizes.astype(np.int64))
    prefix_sizes = cumulative_sizes[1:] - cumulative_sizes[arrays.routes.child_offsets[parents]]
    subtree_offsets, prefix_offsets = (
        compute_offsets(np.maximum(np.minimum(sizes, budgets) + 1, 0).astype(np.int64))
        for sizes in (full_sizes, prefix_sizes)
    )
    if (entry_count := subtree_offsets[-1] + prefix_offsets[-1]) > MAX_TABLE_SIZE:
        raise SettingError(
            f"max_leaves={max_leaves:,} needs {entry_count:,} table entries for this tree, above "
            f"the limit of {MAX_TABLE_SIZE:,}; lower it, or use prune_cost_complexity(leaves=)."
        )
    return SizeTables(
        subtree_offsets,
        np.full((subtree_offsets[-1], 2), np.inf),
        prefix_offsets,
        np.full((prefix_offsets[-1], 2), np.inf),
        np.zeros(prefix_offsets[-1], np.int32),
    )
