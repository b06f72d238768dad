"""Every subtree that a search has grown, and the best tree that can be assembled from them."""

from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from purecart.arrays import Floats, Ints, compute_offsets, concatenate_ranges
from purecart.errors import SettingError
from purecart.growth.ties import round_for_ties
from purecart.kernels.questions import QuestionArrays, RoutingTable, concatenate_questions
from purecart.kernels.subtree_graph import (
    NO_OPTION,
    RISK_COUNT,
    GraphLinks,
    RiskTables,
    fill_risk_tables,
    trace_subtrees,
    write_table_lengths,
)
from purecart.lookahead.objective import Objective
from purecart.tree.arrays import TreeArrays
from purecart.tree.summary import SummaryArrays

#: The maximum number of table entries, of 32 bytes each.
MAX_TABLE_SIZE = 2**26


class Subtrees(NamedTuple):
    """Subtrees of a graph as one forest, in breadth-first order.

    Attributes:
        arrays: The nodes; node i is the root of subtree i.
        owners: The graph's node for the rows of each.
        sizes: The number of leaves that each may add; 0 if there is no budget.
    """

    arrays: TreeArrays
    owners: Ints
    sizes: Ints

    @property
    def root_count(self) -> int:
        """The number of subtrees."""
        return int(self.arrays.routes.child_offsets[0])

    def locate_nodes(self) -> tuple[Ints, Ints]:
        """Return the root of each node, and its depth below that root."""
        branch_counts, roots = self.arrays.branch_counts, [np.arange(self.root_count)]
        for start, stop in pairwise(self.arrays.depth_offsets):
            roots.append(roots[-1].repeat(branch_counts[start:stop]))
        return np.concatenate(roots), np.arange(len(roots)).repeat(list(map(len, roots)))


@frozen(eq=False)
class SubtreeGraph:
    """A tree in which a node may have several splits, called options. See `kernels/subtree_graph`.

    Attributes:
        objective: Gives the risks of nodes.
        max_leaves: The budget of leaves, if any.
        links: The children and the owner of each node.
        leaf_risks: The risks of each node as a leaf.
        summaries: The summary of each node.
        question_counts: The number of questions of each node: the primary one and its surrogates.
        questions: The questions of all nodes.
        fallback_fractions: The fraction that each node has in its parent's fallback.
    """

    objective: Objective
    max_leaves: int | None
    links: GraphLinks
    leaf_risks: Floats
    summaries: SummaryArrays
    question_counts: Ints
    questions: QuestionArrays
    fallback_fractions: Floats

    @classmethod
    def from_forest(
        cls, objective: Objective, max_leaves: int | None, forest: TreeArrays, offset: int = 0
    ) -> SubtreeGraph:
        """Return the graph of `forest`, with its nodes numbered from `offset`."""
        question_offsets, questions, child_offsets, fractions = forest.routes
        branch_counts = forest.branch_counts
        links = GraphLinks(
            first_children=child_offsets[:-1] + offset,
            branch_counts=branch_counts,
            owners=np.arange(offset, offset + len(branch_counts)),
            split_sizes=np.maximum(branch_counts - 1, 0) * (max_leaves is not None),
        )
        risks, counts = objective.compute_risks(forest.summaries), np.diff(question_offsets)
        return cls(
            objective, max_leaves, links, risks, forest.summaries, counts, questions, fractions
        )

    def __len__(self) -> int:
        return len(self.leaf_risks)

    @property
    def max_size(self) -> int:
        """The number of leaves that the root may add; 0 if there is no budget."""
        return (self.max_leaves or 1) - 1

    def add_options(self, forest: TreeArrays, owners: Ints) -> SubtreeGraph:
        """Return the graph in which root i of `forest` is another option of `owners[i]`."""
        added = SubtreeGraph.from_forest(self.objective, self.max_leaves, forest, len(self))
        added.links.owners[: len(owners)] = owners
        return evolve(
            self,
            links=GraphLinks(*map(np.concatenate, zip(self.links, added.links, strict=True))),
            leaf_risks=np.concatenate([self.leaf_risks, added.leaf_risks]),
            summaries=SummaryArrays(
                *map(np.concatenate, zip(self.summaries, added.summaries, strict=True))
            ),
            question_counts=np.concatenate([self.question_counts, added.question_counts]),
            questions=concatenate_questions([self.questions, added.questions]),
            fallback_fractions=np.concatenate([self.fallback_fractions, added.fallback_fractions]),
        )

    @cached_property
    def _question_offsets(self) -> Ints:
        return compute_offsets(self.question_counts)

    @cached_property
    def _tables(self) -> RiskTables:
        lengths = np.ones((2, len(self)), np.int64)
        write_table_lengths(self.links, self.max_size, *lengths)
        best_offsets, prefix_offsets = map(compute_offsets, lengths)
        best_count, prefix_count = best_offsets.item(-1), prefix_offsets.item(-1)
        if best_count + prefix_count > MAX_TABLE_SIZE:
            raise SettingError(
                f"max_leaves={self.max_leaves:,} needs {best_count + prefix_count:,} table entries "
                f"for lookahead, above the limit of {MAX_TABLE_SIZE:,}; lower it."
            )
        tables = RiskTables(
            best_offsets,
            np.empty((best_count, RISK_COUNT)),
            np.empty(best_count, np.int64),
            prefix_offsets,
            np.empty((prefix_count, RISK_COUNT)),
            np.empty(prefix_count, np.int64),
        )
        fill_risk_tables(self.links, self.leaf_risks, tables, np.empty((1, RISK_COUNT)))
        return tables

    def get_primary_questions(self, options: Ints) -> QuestionArrays:
        """Return the question of each of `options`."""
        return self.questions.take(self._question_offsets[options])

    def get_best_risks(self, owners: Ints, sizes: Ints) -> Floats:
        """Return the risks of the best subtree of each owner within its size."""
        tables = self._tables
        return tables.best_risks[_find_entries(tables.best_offsets, owners, sizes)]

    def get_best_options(self, owners: Ints, sizes: Ints) -> Ints:
        """Return the option at the root of each owner's best subtree, or NO_OPTION."""
        tables = self._tables
        return tables.best_options[_find_entries(tables.best_offsets, owners, sizes)]

    def list_options(self, owners: Ints) -> tuple[Ints, Ints]:
        """Return the options of all `owners`, and for each, the index of its owner in `owners`."""
        owner_indices = np.full(len(self), -1)
        owner_indices[owners] = np.arange(len(owners))
        indices = owner_indices[self.links.owners]
        options = ((indices >= 0) & (self.links.branch_counts > 0)).nonzero()[0]
        return options, indices[options]

    def rank_options(self, owners: Ints, sizes: Ints) -> tuple[Ints, Ints]:
        """Return `list_options` without those that exceed `sizes`: by owner, and best first."""
        (options, indices), links, tables = self.list_options(owners), self.links, self._tables
        child_sizes = sizes[indices] - links.split_sizes[options]
        last_children = links.first_children[options] + links.branch_counts[options] - 1
        entries = _find_entries(tables.prefix_offsets, last_children, np.maximum(child_sizes, 0))
        order = np.lexsort((*round_for_ties(tables.prefix_risks[entries]).T[::-1], indices))
        order = order[child_sizes[order] >= 0]
        return options[order], indices[order]

    def extract_subtrees(self, options: Ints, root_owners: Ints, root_sizes: Ints) -> Subtrees:
        """Return the best subtree that starts with each of the distinct `options`."""
        root_count = len(options)
        buffers = np.empty((3, len(self) + root_count), np.int64)
        buffers[:, :root_count] = options, root_owners, root_sizes
        node_count = trace_subtrees(self.links, self._tables, root_count, *buffers)
        options, owners, sizes = buffers[:, :node_count]
        is_split = options != NO_OPTION
        question_counts = self.question_counts[options] * is_split
        question_indices = concatenate_ranges(self._question_offsets[options], question_counts)
        routes = RoutingTable(
            compute_offsets(question_counts),
            self.questions.take(question_indices),
            compute_offsets(self.links.branch_counts[options] * is_split) + root_count,
            self.fallback_fractions[owners],
        )
        return Subtrees(TreeArrays(routes, self.summaries.take(owners)), owners, sizes)

    def extract_best_subtrees(self, owners: Ints, sizes: Ints) -> Subtrees:
        """Return the best subtree of each owner within its size."""
        return self.extract_subtrees(self.get_best_options(owners, sizes), owners, sizes)


def _find_entries(offsets: Ints, nodes: Ints, sizes: Ints) -> Ints:
    entries: Ints = np.minimum(offsets[nodes] + sizes, offsets[nodes + 1] - 1)
    return entries
