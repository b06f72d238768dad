"""Assembling trees from the records of their depths."""

from collections.abc import Sequence

import numpy as np

from purecart.arrays import Floats, Ints, compute_offsets
from purecart.criteria import get_recorded_name
from purecart.growth.context import GrowthContext
from purecart.growth.frontier import DepthRecord
from purecart.kernels.questions import (
    NO_QUESTIONS,
    RoutingTable,
    concatenate_questions,
)
from purecart.tree.arrays import TreeArrays, check_node_count
from purecart.tree.forest import Forest, concatenate_summaries, split_forest
from purecart.tree.tree import Tree, create_trusted_tree

NO_ROUTES = RoutingTable(np.zeros(1, np.int64), NO_QUESTIONS, np.zeros(1, np.int64), np.empty(0))


def build_tree(context: GrowthContext, records: Sequence[DepthRecord]) -> Tree:
    """Concatenate the `records` of one root into a tree. The last record must have no splits."""
    return _create_tree(context, _concatenate_records(records), context.class_weights)


def build_trees(context: GrowthContext, records: Sequence[DepthRecord]) -> list[Tree]:
    """Return a tree for each root of `records`, which has its own training set in `context`."""
    if records[0].roots is None:
        return [build_tree(context, records)]
    trees = zip(split_forest(build_forest(records)), context.tree_class_weights, strict=True)
    return [_create_tree(context, arrays, class_weights) for arrays, class_weights in trees]


def build_forest(records: Sequence[DepthRecord]) -> Forest:
    """Concatenate `records` into a forest. The last record must have no splits."""
    arrays = _concatenate_records(records)
    roots = [record.roots for record in records if record.roots is not None]
    node_count = len(arrays.summaries.weight)
    return Forest(arrays, np.concatenate(roots) if roots else np.zeros(node_count, np.int64))


def _create_tree(context: GrowthContext, arrays: TreeArrays, class_weights: Floats | None) -> Tree:
    metadata = get_recorded_name(context.criterion), class_weights, context.strategy.loss
    return create_trusted_tree(arrays, context.schema, *metadata)


def _concatenate_records(records: Sequence[DepthRecord]) -> TreeArrays:
    summaries = concatenate_summaries([record.summaries for record in records])
    check_node_count(len(summaries.weight))
    nodes, root_count = [record.nodes for record in records], len(records[0].summaries.weight)
    depth_offsets = compute_offsets(np.array([len(record.summaries.weight) for record in records]))
    splits = np.concatenate(nodes) + depth_offsets[:-1].repeat(list(map(len, nodes)))
    question_counts, branch_counts = np.zeros((2, len(summaries.weight)), np.int64)
    question_counts[splits] = _get_range_lengths(
        [record.routes.question_offsets for record in records]
    )
    branch_counts[splits] = _get_range_lengths([record.routes.child_offsets for record in records])
    fractions = (record.routes.fallback_fractions for record in records)
    routes = RoutingTable(
        compute_offsets(question_counts),
        concatenate_questions([record.routes.questions for record in records]),
        compute_offsets(branch_counts) + root_count,
        np.concatenate([[1.0] * root_count, *fractions]),
    )
    routes.questions.records["score"] += 0.0  # No -0.0.
    return TreeArrays(routes, summaries)


def _get_range_lengths(offset_arrays: Sequence[Ints]) -> Ints:
    """Return the length of each range in `offset_arrays`; no range may be empty."""
    # The difference between the end of one array and the start of the next is not positive.
    offsets = np.concatenate(offset_arrays)
    lengths: Ints = offsets[1:] - offsets[:-1]
    return lengths[lengths > 0]
