"""The nodes of one depth that the search is improving, with their samples."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from toolz import unique

from purecart.arrays import Ints
from purecart.data.path import PathLink
from purecart.growth.path_state import extend_path
from purecart.kernels.questions import QuestionArrays, RoutingTable
from purecart.kernels.reproducible_sum import NO_SUM_BOUNDS
from purecart.kernels.types import NodeSamples
from purecart.lookahead.graph import SubtreeGraph, Subtrees
from purecart.lookahead.rollouts import RolloutGrower
from purecart.lookahead.samples import Roots, take_nodes
from purecart.tree.from_arrays import decode_questions

#: A subtree without loss is searched for a smaller one only if it has at most this many leaves.
MAX_SIMPLIFIED_LEAVES = 64


class OpenNodes(NamedTuple):
    """Some nodes of one depth.

    Attributes:
        owners: Their indices in the graph.
        sizes: The number of leaves that each may add; 0 if there is no budget.
        samples: Their samples.
        depth: The number of splits above them.
        paths: The path of each; empty unless `RolloutGrower.has_user_steps`.
    """

    owners: Ints
    sizes: Ints
    samples: NodeSamples
    depth: int
    paths: Sequence[PathLink]

    def take_roots(self, nodes: Ints) -> Roots:
        """Return the roots for a batch of `nodes`, which is one node if there are `paths`."""
        path = self.paths[nodes.item()] if self.paths else None
        return Roots(take_nodes(self.samples, nodes), self.depth, path)


def keep_improvable(graph: SubtreeGraph, open_nodes: OpenNodes) -> OpenNodes | None:
    """Return the nodes of `open_nodes` that may get less loss or fewer leaves, or None."""
    owners, sizes, samples, depth, paths = open_nodes
    may_split = (sizes > 0) | (graph.max_leaves is None)
    losses, _, leaf_counts = graph.get_best_risks(owners, sizes).T
    may_shrink = (leaf_counts > 2) & (leaf_counts <= MAX_SIMPLIFIED_LEAVES)
    kept = (may_split & ((losses > 0) | may_shrink)).nonzero()[0]
    if not len(kept):
        return None
    paths = [paths[node] for node in kept.tolist()] if paths else ()
    return OpenNodes(owners[kept], sizes[kept], take_nodes(samples, kept), depth, paths)


def select_options(graph: SubtreeGraph, open_nodes: OpenNodes, count: int) -> tuple[Ints, Ints]:
    """Return each node's `count` best options, and the index in `open_nodes` of the node of each.

    A node's options are on different columns, since close thresholds lead to the same subtrees.
    """
    options, nodes = graph.rank_options(open_nodes.owners, open_nodes.sizes)
    columns = graph.get_primary_questions(options).records["column"]
    keys = list(zip(nodes.tolist(), columns.tolist(), strict=True))
    distinct = np.fromiter(unique(range(len(keys)), keys.__getitem__), np.int64)
    options, nodes = options[distinct], nodes[distinct]
    is_selected = np.arange(len(nodes)) - nodes.searchsorted(nodes) < count
    return options[is_selected], nodes[is_selected]


def find_next_level(
    graph: SubtreeGraph, grower: RolloutGrower, open_nodes: OpenNodes, option_count: int
) -> OpenNodes | None:
    """Return the improvable children of each node's `option_count` best options, or None."""
    if open_nodes.depth + 1 == grower.max_depth:
        return None
    options, nodes = select_options(graph, open_nodes, option_count)
    if not (count := len(options)):
        return None
    subtrees = graph.extract_subtrees(options, open_nodes.owners[nodes], open_nodes.sizes[nodes])
    question_offsets, questions, child_offsets, fractions = subtrees.arrays.routes
    children = slice(count, child_offsets[count])
    routes = RoutingTable(
        question_offsets[: count + 1], questions, child_offsets[: count + 1] - count,
        fractions[children],
    )  # fmt: skip
    store = grower.store.select_samples(take_nodes(open_nodes.samples, nodes))
    primary = graph.get_primary_questions(options)
    samples = store.partition(np.arange(count), primary, routes, NO_SUM_BOUNDS).samples
    owners, sizes = subtrees.owners[children], subtrees.sizes[children]
    paths: list[PathLink] = []
    if open_nodes.paths:
        for node, question in zip(
            nodes.tolist(), decode_questions(primary, store.schema), strict=True
        ):
            paths += (
                extend_path(open_nodes.paths[node], question, k) for k in range(question.branches)
            )
    return keep_improvable(graph, OpenNodes(owners, sizes, samples, open_nodes.depth + 1, paths))


def compute_depth_limits(graph: SubtreeGraph, subtrees: Subtrees, depth: int) -> Ints | None:
    """Return where the rollouts that compete with each subtree end; None without a leaf budget.

    That is one split below the subtree, since the budget would prune most deeper splits.
    """
    if graph.max_leaves is None:
        return None
    roots, depths = subtrees.locate_nodes()
    heights = np.zeros(subtrees.root_count, np.int64)
    np.maximum.at(heights, roots, depths)
    limits: Ints = depth + np.minimum(heights + 1, subtrees.sizes[: len(heights)])
    return limits


def list_question_keys(questions: QuestionArrays) -> list[Hashable]:
    """Return a value for each question, which is equal for equal questions."""
    keys, values = questions.keys.tolist(), questions.values.tolist()
    fields = (
        questions.records[name].tolist() for name in ("kind", "column", "cut", "start", "count")
    )
    return [
        (kind, column, cut, *keys[start : start + count], *values[start : start + count])
        for kind, column, cut, start, count in zip(*fields, strict=True)
    ]
