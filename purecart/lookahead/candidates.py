"""The questions that the search tries at each node."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from attrs import astuple, evolve
from toolz import groupby, interleave, unique

from purecart.arrays import Ints
from purecart.criteria import Criterion
from purecart.growth.candidates import Candidates
from purecart.growth.capabilities import trusted
from purecart.growth.context import GrowthContext
from purecart.growth.pipeline import apply_stop_rules, rate_candidates
from purecart.growth.propose import Search
from purecart.growth.ties import round_for_ties
from purecart.kernels.questions import NO_QUESTIONS, QuestionArrays, concatenate_questions
from purecart.kernels.search.types import SplitRules
from purecart.lookahead.graph import SubtreeGraph, Subtrees
from purecart.lookahead.open_nodes import OpenNodes, list_question_keys
from purecart.lookahead.rollouts import RolloutGrower

#: The fraction of a node that each side of a balanced threshold has at least.
MIN_BALANCED_FRACTION = 0.3


class NodeQuestions(NamedTuple):
    """Questions, and for each, the index of its node in a `OpenNodes`."""

    nodes: Ints
    questions: QuestionArrays


@trusted("propose", many_roots=True)
class _BalancedSearch(Search):
    """A `Search` for thresholds near the median.

    Where a column gains nothing by itself, as in XOR, its best threshold cuts off a few outlying
    rows, and leaves nothing for the next split to find.
    """

    def rules(self, criterion: Criterion, setting: GrowthContext) -> SplitRules:
        rules = super().rules(criterion, setting)
        return rules._replace(min_size_fraction=MIN_BALANCED_FRACTION, min_size_cap=np.inf)


def list_candidates(
    graph: SubtreeGraph,
    grower: RolloutGrower,
    open_nodes: OpenNodes,
    subtrees: Subtrees,
    count: int,
) -> NodeQuestions:
    """Return up to `count` questions for each node, without those that have been rolled out.

    They are taken in turn from the best split of each column, in order of merit; the best balanced
    split of each; and the splits of the node's best subtree in `subtrees`, from the top down.
    """
    sources = list(_iter_searched_questions(grower, open_nodes, count))
    # Another proposer might not offer here what it offered below.
    if grower.plain_search is not None:
        sources.append(_list_subtree_splits(grower, subtrees))
    source_indices = [index for index, source in enumerate(sources) for _ in source.nodes]
    nodes = np.concatenate([open_nodes.owners[:0], *(source.nodes for source in sources)])
    questions = concatenate_questions([NO_QUESTIONS, *(source.questions for source in sources)])
    keys = list(zip(nodes.tolist(), list_question_keys(questions), strict=True))

    # Rollouts from above these depths end with the criterion's splits, so may yet be improved.
    tried = set()
    if not grower.minimises_errors(open_nodes.depth + 1):
        options, option_nodes = graph.list_options(open_nodes.owners)
        option_keys = list_question_keys(graph.get_primary_questions(options))
        tried = set(zip(option_nodes.tolist(), option_keys, strict=True))

    selected: list[int] = []
    for indices in groupby(lambda index: keys[index][0], range(len(keys))).values():
        by_source = groupby(source_indices.__getitem__, indices).values()
        distinct = islice(unique(interleave(by_source), keys.__getitem__), count)
        selected += (index for index in distinct if keys[index] not in tried)
    selected_indices = np.array(selected, np.int64)
    return NodeQuestions(nodes[selected_indices], questions.take(selected_indices))


def _iter_searched_questions(
    grower: RolloutGrower, open_nodes: OpenNodes, count: int
) -> Iterator[NodeQuestions]:
    """Yield ranked lists of up to `count` questions for each node, a batch of nodes at a time."""
    strategies = [grower.strategy]
    if (search := grower.plain_search) is not None:
        balanced_search = _BalancedSearch(*astuple(search, recurse=False))
        strategies.append(evolve(grower.strategy, propose=balanced_search))
    for batch in grower.iter_batches(open_nodes.samples, np.arange(len(open_nodes.owners))):
        frontier = grower.open_frontier(open_nodes.take_roots(batch))
        if not len(frontier := apply_stop_rules(grower.strategy, frontier)):
            continue
        if grower.minimises_errors(open_nodes.depth):
            choices = grower.choose_by_errors(frontier)
            yield NodeQuestions(batch[choices.frontier.nodes], choices.questions)
            continue
        for strategy in strategies[: 1 if open_nodes.depth + 1 == grower.max_depth else None]:
            nodes, questions = _take_best_candidates(
                grower, rate_candidates(strategy, frontier), count
            )
            yield NodeQuestions(batch[nodes], questions)


def _take_best_candidates(
    grower: RolloutGrower, candidates: Candidates, count: int
) -> NodeQuestions:
    merit = round_for_ties(candidates.only(~grower.is_column_penalised[candidates.columns]).merit)
    node_count, width = merit.shape
    tie_ranks = np.broadcast_to(grower.context.tie_ranks[candidates.columns], merit.shape)
    indices = np.lexsort((tie_ranks, -merit))[:, :count] + width * np.arange(node_count)[:, None]
    indices = indices[merit.take(indices) > -np.inf]
    return NodeQuestions(
        candidates.frontier.nodes[indices // max(width, 1)], candidates.questions(indices)
    )


def _list_subtree_splits(grower: RolloutGrower, subtrees: Subtrees) -> NodeQuestions:
    routes, splits = subtrees.arrays.routes, subtrees.arrays.branch_counts.nonzero()[0]
    columns = routes.questions.records["column"][routes.question_offsets[splits]]
    splits = splits[~grower.is_column_penalised[columns]]
    roots, _ = subtrees.locate_nodes()
    return NodeQuestions(roots[splits], routes.questions.take(routes.question_offsets[splits]))
