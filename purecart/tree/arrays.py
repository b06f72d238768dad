"""A tree as arrays in breadth-first order."""

from typing import NamedTuple

import numpy as np

from purecart.arrays import Floats, Ints, compute_offsets, concatenate_ranges, set_read_only
from purecart.errors import TreeError
from purecart.kernels.questions import RoutingTable
from purecart.tree.summary import SummaryArrays

#: The maximum number of nodes in a tree.
MAX_NODES = 2**26


class TreeArrays(NamedTuple):
    """The nodes of a tree in breadth-first order, so that parents precede their children."""

    routes: RoutingTable
    summaries: SummaryArrays

    @property
    def branch_counts(self) -> Ints:
        """The number of children of each node."""
        child_offsets = self.routes.child_offsets
        return child_offsets[1:] - child_offsets[:-1]

    @property
    def parents(self) -> Ints:
        """The parent of each node; the root is its own."""
        branch_counts = self.branch_counts
        return np.concatenate([[0], np.repeat(np.arange(len(branch_counts)), branch_counts)])

    @property
    def depth_offsets(self) -> list[int]:
        """The index of the first node of each depth, followed by the number of nodes."""
        child_offsets, offsets = self.routes.child_offsets, [0]
        while offsets[-1] < len(child_offsets) - 1:
            offsets.append(child_offsets.item(offsets[-1]))
        return offsets

    def estimate_size(self) -> int:
        """Return about how many numbers the arrays hold."""
        values = self.summaries.values
        return values.size + 16 * len(values)

    def find_nonempty_ancestors(self, weight: Floats) -> Ints:
        """Return each node's index or, if its `weight` is 0, its nearest non-empty ancestor's."""
        nodes = np.arange(len(weight))
        if np.count_nonzero(weight) < len(weight):
            nodes = np.where(weight > 0, nodes, self.parents)
            while ((ancestors := nodes[nodes]) != nodes).any():
                nodes = ancestors
        return nodes

    def set_read_only(self) -> TreeArrays:
        """Make every array read-only."""
        question_offsets, questions, child_offsets, fractions = self.routes
        for array in (question_offsets, child_offsets, fractions, *questions, *self.summaries):
            set_read_only(array)
        return self


def select_routes(routes: RoutingTable, splits: Ints) -> RoutingTable:
    """Return the routes of the nodes in `splits`, with child offsets starting from 0."""
    question_offsets, child_offsets = routes.question_offsets, routes.child_offsets
    question_counts = question_offsets[splits + 1] - question_offsets[splits]
    branch_counts = child_offsets[splits + 1] - child_offsets[splits]
    questions = routes.questions.take(concatenate_ranges(question_offsets[splits], question_counts))
    fallback_fractions = routes.fallback_fractions[
        concatenate_ranges(child_offsets[splits], branch_counts)
    ]
    return RoutingTable(
        compute_offsets(question_counts),
        questions,
        compute_offsets(branch_counts),
        fallback_fractions,
    )


def check_node_count(node_count: int) -> None:
    """Raise TreeError if `node_count` exceeds MAX_NODES."""
    if node_count > MAX_NODES:
        raise TreeError(f"The tree has more than {MAX_NODES:,} nodes, which is the limit.")
