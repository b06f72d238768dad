"""Several trees in one set of arrays, so that one call processes all of them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from purecart.arrays import Ints, compute_offsets, concatenate_ranges
from purecart.kernels.questions import QuestionArrays, RoutingTable, concatenate_questions
from purecart.tree.arrays import TreeArrays
from purecart.tree.summary import SummaryArrays


class Forest(NamedTuple):
    """The nodes of several trees in breadth-first order. Node i is the root of tree i.

    Attributes:
        arrays: The nodes. Those of one depth are grouped by tree.
            `parents` assumes one root; `depth_offsets` does not.
        roots: The root of each node.
    """

    arrays: TreeArrays
    roots: Ints


def split_forest(forest: Forest) -> list[TreeArrays]:
    """Return the arrays of each tree of `forest`. They share no memory with it."""
    routes, summaries = _take_nodes(forest.arrays, forest.roots.argsort(kind="stable"), 0)
    question_offsets, (records, keys, values), child_offsets, fractions = routes
    node_bounds = compute_offsets(np.bincount(forest.roots))
    question_bounds = question_offsets[node_bounds]
    key_bounds = compute_offsets(records["count"])[question_bounds]
    records["start"] -= key_bounds[:-1].repeat(np.diff(question_bounds))
    # Copying bytes is several times faster than copying records, which goes field by field.
    record_bytes = records.view(np.uint8).reshape(len(records), records.itemsize)
    trees = []
    for start, stop in pairwise(np.stack([node_bounds, question_bounds, key_bounds], 1).tolist()):
        nodes, question_range, key_range = map(slice, start, stop, strict=True)
        bounds = slice(nodes.start, nodes.stop + 1)
        tree_records = record_bytes[question_range].flatten().view(records.dtype)
        tree_routes = RoutingTable(
            question_offsets[bounds] - question_range.start,
            QuestionArrays(tree_records, keys[key_range].copy(), values[key_range].copy()),
            child_offsets[bounds] - (child_offsets.item(nodes.start) - 1),
            fractions[nodes].copy(),
        )
        trees.append(TreeArrays(tree_routes, SummaryArrays(*[a[nodes].copy() for a in summaries])))
    return trees


def merge_trees(trees: Sequence[TreeArrays]) -> Forest:
    """Return the forest of `trees`, the inverse of `split_forest`."""
    question_offsets, questions, child_offsets, fractions = zip(
        *(tree.routes for tree in trees), strict=True
    )
    routes = RoutingTable(
        _concatenate_offsets(question_offsets),
        concatenate_questions(questions),
        _concatenate_offsets(child_offsets),
        np.concatenate(fractions),
    )
    arrays = TreeArrays(routes, concatenate_summaries([tree.summaries for tree in trees]))
    levels = [
        (depth, root, stop - start)
        for root, tree in enumerate(trees)
        for depth, (start, stop) in enumerate(pairwise(tree.depth_offsets))
    ]
    depths, roots, node_counts = np.array(levels).T
    order = depths.repeat(node_counts).argsort(kind="stable")
    return Forest(_take_nodes(arrays, order, len(trees)), roots.repeat(node_counts)[order])


def _concatenate_offsets(offset_arrays: Sequence[Ints]) -> Ints:
    """Return the offsets, from 0, of all the ranges in `offset_arrays`."""
    return compute_offsets(np.concatenate([each[1:] - each[:-1] for each in offset_arrays]))


def _take_nodes(arrays: TreeArrays, order: Ints, first_child: int) -> TreeArrays:
    """Return the nodes in another `order`, with their children numbered from `first_child`."""
    question_offsets, questions, _, fractions = arrays.routes
    question_counts = np.diff(question_offsets)[order]
    routes = RoutingTable(
        compute_offsets(question_counts),
        questions.take(concatenate_ranges(question_offsets[order], question_counts)),
        compute_offsets(arrays.branch_counts[order]) + first_child,
        fractions[order],
    )
    return TreeArrays(routes, SummaryArrays(*[a.take(order, 0) for a in arrays.summaries]))


def concatenate_summaries(summaries: Sequence[SummaryArrays]) -> SummaryArrays:
    """Return the nodes of all `summaries`, in order."""
    return SummaryArrays(*map(np.concatenate, zip(*summaries, strict=True)))
