"""Best-first growth: the splits of highest gain, up to a maximum number of leaves."""

from collections.abc import Sequence
from heapq import heappop, heappush
from typing import ClassVar, NamedTuple

import numpy as np
from attrs import evolve, field, frozen

from purecart.arrays import Floats, Ints, Mask, compute_offsets
from purecart.data import Dataset
from purecart.errors import check_number, make_range_validator
from purecart.growth.capabilities import trusted
from purecart.growth.frontier import DepthRecord, Frontier
from purecart.growth.strategy import Strategy, check_strategy
from purecart.growth.ties import round_for_ties
from purecart.kernels.questions import RoutingTable
from purecart.tree.nodes import Leaf
from purecart.tree.replace_nodes import replace_nodes
from purecart.tree.summary import SummaryArrays
from purecart.tree.tree import Tree


def best_first(strategy: Strategy, leaves: int) -> Strategy:
    """Return a strategy that always splits the leaf of highest gain, until there are `leaves`.

    The gain is `Split.gain`, which counts the node's weight (Friedman, Hastie and Tibshirani,
    2000). On a tie the shallowest node wins, then the first. Growth ends at the first split that
    would make too many leaves, so multiway splits may give fewer than `leaves`.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> pc.grow(pc.best_first(pc.cart(), leaves=4), data).n_leaves
    4
    """
    check_strategy(strategy)
    check_number("leaves", leaves, 1, integer=True)
    stop, finish = (*strategy.stop, LeafBudgetStop(leaves)), (KeepBest(leaves), *strategy.finish)
    return evolve(strategy, stop=stop, finish=finish)


@trusted("stop", many_roots=True)
@frozen
class LeafBudgetStop:
    """Stop at nodes whose parent best-first growth would not split within `leaves - 1` leaves.

    `best_first` adds it. Splits found later can only move earlier ones back in the queue, so no
    such node is needed. Splitting the node itself takes at least one more leaf, hence the `- 1`.
    """

    leaves: int = field(validator=make_range_validator(1, integer=True))
    needs_whole_tree: ClassVar[bool] = True

    def __call__(self, frontier: Frontier) -> Mask:
        if frontier.inherited(LeafBudgetStop, 1, _update_max_leaf_count) < self.leaves:
            return np.zeros(len(frontier), bool)
        branch_counts, gains, roots = _list_grown_nodes(frontier)
        nodes = frontier.nodes + len(roots) - len(frontier.tally.is_pure)
        order, offsets = roots.argsort(kind="stable"), compute_offsets(np.bincount(roots))
        leaf_counts, is_stopped = np.bincount(roots, branch_counts == 0), np.zeros(len(roots), bool)
        for root in set(roots[nodes].tolist()):
            if leaf_counts[root] >= self.leaves:
                tree = order[offsets[root] : offsets[root + 1]]
                is_stopped[tree] = ~self._mark_reached_nodes(branch_counts[tree], gains[tree])
        return is_stopped[nodes]

    def _mark_reached_nodes(self, branch_counts: Ints, gains: Floats) -> Mask:
        """Return the mask of one tree's nodes whose parent is split within the budget."""
        is_selected = np.zeros(len(branch_counts), bool)
        is_selected[list_best_first_splits(branch_counts, gains, self.leaves - 1)] = True
        # The root has no parent.
        return np.concatenate([[False], is_selected.repeat(branch_counts)])


@frozen
class KeepBest:
    """The finish step of `best_first`: keep the splits that a priority queue makes for `leaves`."""

    leaves: int = field(validator=make_range_validator(1, integer=True))
    needs_rows: ClassVar[bool] = False

    def __call__(self, tree: Tree, data: Dataset) -> Tree:
        if tree.n_leaves <= self.leaves:
            return tree
        arrays, nodes = tree._arrays, tree.nodes
        gains, is_selected = get_split_gains(arrays.routes), np.zeros(len(nodes), bool)
        is_selected[list_best_first_splits(arrays.branch_counts, gains, self.leaves)] = True
        is_reached = is_selected[arrays.parents]
        is_reached[0] = True
        collapsed = (is_reached & ~is_selected & (arrays.branch_counts > 0)).nonzero()[0]
        leaves = {index: Leaf(nodes[index].summary) for index in collapsed.tolist()}
        return evolve(tree, root=replace_nodes(nodes, arrays.routes.child_offsets, leaves)[0])


def get_split_gains(routes: RoutingTable) -> Floats:
    """Return the gain of each node's question, or 0 at a leaf."""
    offsets = routes.question_offsets
    gains, is_split = np.zeros(len(offsets) - 1), offsets[1:] > offsets[:-1]
    gains[is_split] = routes.questions.records["score"][offsets[:-1][is_split]]
    return gains


def list_best_first_splits(branch_counts: Ints, gains: Floats, max_leaves: int) -> Sequence[int]:
    """Return the nodes that a priority queue splits, in order. Nodes are indexed breadth-first."""
    keys = (-round_for_ties(gains)).tolist()
    child_offsets, counts = (compute_offsets(branch_counts) + 1).tolist(), branch_counts.tolist()
    splits, queue, leaf_count = [], [(keys[0], 0)] if counts[0] else [], 1
    while queue:
        _, node = heappop(queue)
        leaf_count += counts[node] - 1
        if leaf_count > max_leaves:
            break
        splits.append(node)
        for child in range(child_offsets[node], child_offsets[node + 1]):
            if counts[child]:
                heappush(queue, (keys[child], child))
    return splits


def _update_max_leaf_count(count: int, record: DepthRecord, child_summaries: SummaryArrays) -> int:
    """Return an upper bound on the leaves of any one tree, which is exact if there is one root."""
    if record.roots is None:
        return count + len(child_summaries.weight) - len(record.nodes)
    new_leaf_counts = np.diff(record.routes.child_offsets) - 1
    return count + int(np.bincount(record.roots[record.nodes], new_leaf_counts).max(initial=0))


class _NodeSplits(NamedTuple):
    """The branch count, the gain and the root of some nodes; the first two are 0 at a leaf."""

    branch_counts: Ints
    gains: Floats
    roots: Ints


def _list_grown_nodes(frontier: Frontier) -> _NodeSplits:
    """Return all nodes down to the depth of `frontier`, in breadth-first order."""
    depths = [_create_leaves(len(frontier.tally.is_pure), frontier.roots)]
    record = frontier.above
    while record is not None:
        splits = _create_leaves(len(record.summaries.weight), record.roots)
        offsets = record.routes.child_offsets
        splits.branch_counts[record.nodes] = offsets[1:] - offsets[:-1]
        splits.gains[record.nodes] = get_split_gains(record.routes)
        depths.append(splits)
        record = record.parent
    return _NodeSplits(*map(np.concatenate, zip(*reversed(depths), strict=True)))


def _create_leaves(count: int, roots: Ints | None) -> _NodeSplits:
    roots = np.zeros(count, np.int64) if roots is None else roots
    return _NodeSplits(np.zeros(count, np.int64), np.zeros(count), roots)
