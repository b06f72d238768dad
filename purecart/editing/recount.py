"""Recompute a tree's summaries by routing rows through it one depth at a time."""

from collections.abc import Callable, Sequence

import numpy as np
from attrs import evolve

from purecart._gc import pause_gc
from purecart.arrays import Floats, Ints, Mask
from purecart.growth import Frontier
from purecart.growth.build_tree import build_tree
from purecart.growth.candidates import create_choices
from purecart.growth.contingency_tables import compute_contributions
from purecart.growth.frontier import DepthRecord, create_trusted
from purecart.growth.grow import make_leaves, partition_frontier
from purecart.growth.score_questions import score_questions
from purecart.growth.steps import apply_missing
from purecart.kernels.questions import RoutingTable, concatenate_questions
from purecart.tree import Counts, Estimate, Leaf, Node, Split, Tree
from purecart.tree.arrays import select_routes
from purecart.tree.replace_nodes import replace_nodes
from purecart.tree.summary import Summary
from purecart.tree.to_arrays import encode_routes, list_breadth_first


def recompute_summaries(
    root: Node, frontier: Frontier, rerouted: Sequence[int], fit_models: Callable[[Tree], Tree]
) -> Tree:
    """Return the tree of `root`, recounted from a one-node `frontier` and passed to `fit_models`.

    Splits at and below the breadth-first indices in `rerouted` get their surrogates and fallback
    from the strategy's missing-value policy; the others keep theirs. Unchanged subtrees are shared.
    """
    nodes = list_breadth_first(root)
    routes = encode_routes(nodes, frontier.setting.schema)
    branch_counts = np.diff(routes.child_offsets)
    reroute_mask = np.zeros(len(nodes), bool)
    reroute_mask[list(rerouted)] = True
    depth_records: list[DepthRecord | None] = []
    start, stop = 0, 1
    while len(split_indices := branch_counts[start:stop].nonzero()[0]):
        splits = start + split_indices
        parents = create_trusted(Frontier, **vars(frontier) | {"nodes": split_indices})
        frontier = _partition_by_routes(
            parents, select_routes(routes, splits), reroute_mask[splits]
        )
        start, stop = stop, routes.child_offsets.item(stop)
        reroute_mask[start:stop] |= reroute_mask[splits].repeat(branch_counts[splits])
        depth_records.append(frontier.above)
    depth_records.append(make_leaves(frontier).above)
    tree = fit_models(build_tree(frontier.setting, [record for record in depth_records if record]))
    return Tree(_reuse_unchanged_nodes(nodes, tree.nodes, routes.child_offsets), *tree._metadata)


def _partition_by_routes(frontier: Frontier, routes: RoutingTable, reroute_mask: Mask) -> Frontier:
    """Score the questions of one depth's splits, and return the frontier of their children."""
    criterion = frontier.setting.criterion
    questions = routes.questions.take(routes.question_offsets[:-1])
    records = score_questions(
        criterion, frontier, questions, compute_contributions(criterion, frontier), 0
    )
    gain = np.where(records["gain"] > -np.inf, records["gain"], 0)
    scores = gain * frontier.mass + 0.0
    questions.records["score"] = scores
    routes.questions.records["score"][routes.question_offsets[:-1]] = scores
    choices = create_choices(frontier, questions, gain, records["side"].astype(np.int64))
    # The policy cannot be applied where every row has a missing value.
    reroute_mask = reroute_mask & (np.add.reduceat(choices.branch_sizes[0], choices.first[:-1]) > 0)
    if reroute_mask.any():
        new_routes = apply_missing(frontier.setting.strategy.missing, choices.only(reroute_mask))
        routes = _replace_routes(routes, reroute_mask, new_routes)
    return partition_frontier(choices, routes)


def _replace_routes(old: RoutingTable, replace_mask: Mask, new: RoutingTable) -> RoutingTable:
    """Return `old` with the routes selected by `replace_mask` replaced by those of `new`."""
    combined = RoutingTable(
        np.concatenate(
            [old.question_offsets[:-1], old.question_offsets[-1] + new.question_offsets]
        ),
        concatenate_questions([old.questions, new.questions]),
        np.concatenate([old.child_offsets[:-1], old.child_offsets[-1] + new.child_offsets]),
        np.concatenate([old.fallback_fractions, new.fallback_fractions]),
    )
    old_indices = np.arange(len(replace_mask))
    new_indices = len(replace_mask) + replace_mask.cumsum() - 1
    return select_routes(combined, np.where(replace_mask, new_indices, old_indices))


def _reuse_unchanged_nodes(old: Sequence[Node], new: Sequence[Node], child_offsets: Ints) -> Node:
    """Return the root of `new`, reusing each node of `old` that is unchanged.

    A split keeps its old gain if its own and its children's summaries are unchanged, because select
    steps may have subtracted a penalty from it.
    """
    is_unchanged = [
        _are_summaries_close(old_node.summary, new_node.summary)
        for old_node, new_node in zip(old, new, strict=True)
    ]
    offsets = child_offsets.tolist()
    replacements: dict[int, Node] = {}
    with pause_gc():
        for i, (old_node, new_node) in enumerate(zip(old, new, strict=True)):
            summary = _drop_shares(old_node.summary) if is_unchanged[i] else new_node.summary
            if isinstance(old_node, Leaf) or isinstance(new_node, Leaf):
                if summary is not old_node.summary:
                    replacements[i] = Leaf(summary)
                continue
            gain_is_unchanged = is_unchanged[i] and all(is_unchanged[offsets[i] : offsets[i + 1]])
            routing_is_unchanged = old_node.surrogates == new_node.surrogates and (
                _are_sums_close(old_node.fallback, new_node.fallback)
            )
            if not (gain_is_unchanged and routing_is_unchanged and summary is old_node.summary):
                gain = old_node.gain if gain_is_unchanged else new_node.gain
                fields = summary, new_node.fallback, new_node.surrogates, gain
                replacements[i] = Split(old_node.question, old_node.children, *fields)
    return replace_nodes(old, child_offsets, replacements)[0]


def _drop_shares(summary: Summary) -> Summary:
    """Return `summary` without probabilities that override its counts, such as shrunk ones."""
    if isinstance(summary, Counts) and summary.shares is not None:
        return evolve(summary, shares=None)
    return summary


def _are_sums_close(old: Sequence[float] | Floats, new: Sequence[float]) -> bool:
    """Return whether sums are equal up to summation order, which subtree raising changes."""
    return old == new or (
        len(old) == len(new) and all(abs(a - b) <= 1e-13 * b for a, b in zip(old, new, strict=True))
    )


def _are_summaries_close(old: Summary, new: Summary) -> bool:
    if isinstance(old, Counts) and isinstance(new, Counts):
        return _are_sums_close(old.counts, new.counts) and abs(old.impurity - new.impurity) <= 1e-13
    if isinstance(old, Estimate) and isinstance(new, Estimate):
        # A node with a model holds that model's error, which `LinearLeaves` recomputes.
        has_same_impurity = old.model is not None or old.impurity == new.impurity
        return has_same_impurity and (old.value, old.weight) == (new.value, new.weight)
    return False
