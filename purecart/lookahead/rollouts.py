"""Growing many trial subtrees of one training set, as the roots of one frontier."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from purecart.arrays import Floats, Ints, Mask, concatenate_ranges
from purecart.criteria import from_impurity
from purecart.criteria.statistics import ClassCountStatistics
from purecart.engine.local_store import LocalStore
from purecart.growth.build_tree import build_forest
from purecart.growth.candidates import Choices, select_best_per_node
from purecart.growth.capabilities import (
    accepts_many_roots,
    is_trusted,
    iter_depth_steps,
)
from purecart.growth.context import GrowthContext
from purecart.growth.contingency_tables import get_local_store
from purecart.growth.frontier import DepthRecord, Frontier
from purecart.growth.grow import expand, make_leaves
from purecart.growth.pipeline import apply_stop_rules
from purecart.growth.propose import Search
from purecart.growth.select import LevelPenalty
from purecart.growth.strategy import Strategy
from purecart.kernels.jit import jit_inline
from purecart.kernels.questions import QuestionArrays
from purecart.kernels.types import NodeSamples
from purecart.lookahead.given_questions import GivenQuestions
from purecart.lookahead.samples import Roots, iter_node_batches
from purecart.tree.arrays import TreeArrays

#: About the maximum number of samples times columns in one frontier.
MAX_BATCH_SIZE = 2**21


@jit_inline
def _compute_error_impurity(proportions: Floats) -> float:
    largest = squares = 0.0
    for class_index in range(len(proportions)):
        largest = max(largest, proportions[class_index])
        squares += proportions[class_index] * proportions[class_index]
    return 1 - largest + (1 - squares) / 64


#: The error rate, with some Gini impurity to break its many ties.
_ERROR_RATE = evolve(from_impurity(_compute_error_impurity), convex=True)


class Templates(NamedTuple):
    """The subtrees whose questions some rollouts repeat below their roots.

    Attributes:
        forest: The subtrees.
        roots: The root in `forest` of each rollout.
        is_flipped: Whether the rollout's two branches take the subtrees of that root in reverse.
    """

    forest: TreeArrays
    roots: Ints
    is_flipped: Mask


@frozen(eq=False)
class RolloutGrower:
    """Grows subtrees on any samples of one training set.

    Attributes:
        strategy: Supplies the steps.
        context: The context of the training set.
        store: The store whose one node is the training set.
        max_depth: The strategy's depth limit, if any.
        is_column_penalised: Whether `LevelPenalty` applies to each column. Such a column lowers
            the training loss by chance, so it is used only where greedy growth chooses it.
        has_user_steps: Whether a step may read the path of a node. Roots then grow one at a time.
    """

    strategy: Strategy
    context: GrowthContext
    store: LocalStore
    max_depth: int | None
    is_column_penalised: Mask
    has_user_steps: bool

    @classmethod
    def from_frontier(
        cls, strategy: Strategy, origin: Frontier, max_depth: int | None
    ) -> RolloutGrower:
        """Return the grower for the training set of `origin`, a frontier of `start_growth`."""
        context, column_count = origin.setting, len(origin.setting.tie_ranks)
        is_penalised = np.zeros(column_count, bool)
        for step in strategy.select:
            if isinstance(step, LevelPenalty) and (masks := step.get_columns(context)) is not None:
                is_penalised |= masks[0]
        has_user_steps = not all(
            is_trusted(step, field) and accepts_many_roots(step)
            for field, step in iter_depth_steps(strategy)
        )
        return cls(
            strategy, context, get_local_store(origin), max_depth, is_penalised, has_user_steps
        )

    @property
    def plain_search(self) -> Search | None:
        """The proposer if it is a `Search`, which can then find questions for other scores too."""
        propose = self.strategy.propose
        return propose if type(propose) is Search else None

    def iter_batches(self, samples: NodeSamples, nodes: Ints) -> Iterator[Ints]:
        """Yield the indices of as many of `nodes` as one frontier may have as roots."""
        batch_size = (
            0 if self.has_user_steps else MAX_BATCH_SIZE // (len(self.context.tie_ranks) + 4)
        )
        return iter_node_batches(samples, nodes, batch_size + 1)

    def open_frontier(self, roots: Roots) -> Frontier:
        """Return the frontier with `roots` as its nodes. The previous one becomes invalid."""
        store = self.store.select_samples(roots.samples, roots.path)
        return Frontier.of(self.context, store, roots.depth, None)

    def minimises_errors(self, depth: int) -> bool:
        """Return whether splits at `depth` are the last ones, and are chosen by their errors."""
        return (
            depth + 1 == self.max_depth
            and self.plain_search is not None
            and type(self.context.criterion.statistics) is ClassCountStatistics
            and not self.is_column_penalised.any()
        )

    def choose_by_errors(self, frontier: Frontier) -> Choices:
        """Return the question with the fewest errors for each open node."""
        return select_best_per_node(self.strategy.propose(_ERROR_RATE, frontier))

    def grow_greedy_rollouts(
        self, roots: Roots, questions: QuestionArrays, depth_limits: Ints | None
    ) -> TreeArrays:
        """Return a subtree for each of `roots`: its item of `questions`, then greedy splits.

        A root is a leaf if the strategy's steps reject its question. `depth_limits`, if given, has
        a further limit for each root.
        """
        frontier = self._expand_with(self.open_frontier(roots), questions)
        while len(frontier):
            if depth_limits is not None:
                indices = (
                    0 * frontier.nodes if frontier.roots is None else frontier.roots[frontier.nodes]
                )
                frontier = frontier.only(depth_limits[indices] > frontier.depth)
            # Errors take a second pass over the rows, which does not pay in deeper rollouts.
            if frontier.depth == roots.depth + 1 and self.minimises_errors(frontier.depth):
                frontier = self._expand_by_errors(frontier)
            else:
                frontier = expand(self.strategy, frontier)
        return _build_rollouts(frontier)

    def grow_from_templates(
        self, roots: Roots, questions: QuestionArrays, templates: Templates
    ) -> TreeArrays:
        """Return `grow_greedy_rollouts`, but with the questions of `templates` below the roots."""
        frontier = self._expand_with(self.open_frontier(roots), questions)
        routes, template_nodes = templates.forest.routes, templates.roots
        while len(frontier):
            if self.minimises_errors(frontier.depth):
                return _build_rollouts(self._expand_by_errors(frontier))
            assert frontier.above is not None
            template_nodes = _find_template_children(templates, template_nodes, frontier.above)
            frontier = frontier.only(
                templates.forest.branch_counts[template_nodes[frontier.nodes]] > 0
            )
            question_indices = routes.question_offsets[template_nodes[frontier.nodes]]
            frontier = self._expand_with(frontier, routes.questions.take(question_indices))
        return _build_rollouts(frontier)

    def _expand_by_errors(self, frontier: Frontier) -> Frontier:
        if not len(frontier := apply_stop_rules(self.strategy, frontier)):
            return make_leaves(frontier)
        choices = self.choose_by_errors(frontier)
        return self._expand_with(choices.frontier, choices.questions)

    def _expand_with(self, frontier: Frontier, questions: QuestionArrays) -> Frontier:
        propose = GivenQuestions(questions, frontier.nodes, self.plain_search)
        return expand(evolve(self.strategy, propose=propose), frontier)


def _build_rollouts(frontier: Frontier) -> TreeArrays:
    """Return the forest above `frontier`, with its open nodes as leaves."""
    records, record = [], (make_leaves(frontier) if len(frontier) else frontier).above
    while record is not None:
        records.append(record)
        record = record.parent
    return build_forest(records[::-1]).arrays


def _find_template_children(templates: Templates, parents: Ints, record: DepthRecord) -> Ints:
    """Return the template node of each child of `record`, given those of its own nodes."""
    child_offsets, parents = templates.forest.routes.child_offsets, parents[record.nodes]
    branch_counts = np.diff(record.routes.child_offsets)
    branches = concatenate_ranges(0 * parents, branch_counts)
    if record.parent is None:
        branches ^= templates.is_flipped[record.nodes].repeat(branch_counts)
    # A refine step may have added branches.
    children: Ints = np.minimum(
        child_offsets[parents].repeat(branch_counts) + branches,
        child_offsets[parents + 1].repeat(branch_counts) - 1,
    )
    return children
