"""Proposing given questions, so that they pass the same steps as those that a search finds."""

import numpy as np
from attrs import frozen

from purecart.arrays import Ints, Mask, compute_offsets, set_read_only
from purecart.criteria import Criterion
from purecart.growth.candidates import Candidates, create_candidates
from purecart.growth.capabilities import trusted
from purecart.growth.contingency_tables import (
    compute_branch_tables,
    compute_contributions,
    get_local_store,
)
from purecart.growth.frontier import Frontier
from purecart.growth.propose import Search
from purecart.growth.score_questions import create_empty_records, rate_questions
from purecart.kernels.questions import GROUPS, NO_BRANCH, THRESHOLD, QuestionArrays
from purecart.kernels.search.types import SIZE_TOLERANCE


@trusted("propose", many_roots=True)
@frozen(eq=False)
class GivenQuestions:
    """Propose one question for each node.

    Attributes:
        questions: The question of each of `nodes`.
        nodes: Ascending node indices, which include those of all open nodes.
        search: The `Search` whose size limits and table shape apply, if this step replaces one.
    """

    questions: QuestionArrays
    nodes: Ints
    search: Search | None

    def __call__(self, criterion: Criterion, frontier: Frontier) -> Candidates:
        questions = self.questions.take(self.nodes.searchsorted(frontier.nodes))
        if len(questions.keys):
            questions = _add_unlisted_levels(frontier, questions)
        candidates = rate_questions(criterion, frontier, questions, np.ones_like(frontier.nodes))
        if (search := self.search) is None:
            return candidates
        candidates = _spread_over_columns(candidates, questions)
        if search.min_weight or (search.numeric and search.numeric.share):
            return candidates.only(_meets_limits(search, frontier, questions)[:, None])
        return candidates


def _spread_over_columns(candidates: Candidates, questions: QuestionArrays) -> Candidates:
    """Return a table with a slot for each column, which select steps may expect of a `Search`."""
    frontier, column_count = candidates.frontier, len(candidates.frontier.setting.tie_ranks)
    records = create_empty_records(len(frontier), column_count)
    records[np.arange(len(frontier)), questions.records["column"]] = candidates.records[:, 0]
    gain, columns = set_read_only(records["gain"].copy()), np.arange(column_count)[None]
    return create_candidates(
        frontier,
        records,
        columns,
        lambda indices: questions.take(indices // column_count),
        gain,
        gain,
    )


def _add_unlisted_levels(frontier: Frontier, questions: QuestionArrays) -> QuestionArrays:
    """Add to its heaviest branch each level of a node's rows that its question does not list.

    A question that was found on other rows would treat those levels as missing values.
    """
    store, nodes, records = get_local_store(frontier), frontier.nodes, questions.records
    branch_offsets = compute_offsets(records["branches"])
    assignment = store.assign_branches(nodes, questions, branch_offsets, frontier.tally.sum_bounds)
    if not assignment.has_unassigned:
        return questions
    rows, _, offsets = store.samples
    keys, values, records = [], [], records.copy()
    for index, (node, record) in enumerate(zip(nodes.tolist(), records, strict=True)):
        listed = slice(record["start"], record["start"] + record["count"])
        levels, branches = questions.keys[listed], questions.values[listed]
        if record["kind"] == GROUPS:
            node_range = slice(offsets[node], offsets[node + 1])
            unrouted = rows[node_range][assignment.branches[node_range] == NO_BRANCH]
            codes = store.data.column(record["column"])[unrouted]
            if len(codes := codes[codes >= 0]):
                added = np.unique(codes).astype(levels.dtype)
                weights = assignment.child_weights[
                    branch_offsets[index] : branch_offsets[index + 1]
                ]
                indices = levels.searchsorted(added)
                levels = np.insert(levels, indices, added)
                branches = np.insert(branches, indices, weights.argmax())
        keys.append(levels)
        values.append(branches)
    records["count"] = list(map(len, keys))
    records["start"] = compute_offsets(records["count"])[:-1]
    return QuestionArrays(records, np.concatenate(keys), np.concatenate(values))


def _meets_limits(search: Search, frontier: Frontier, questions: QuestionArrays) -> Mask:
    """Return whether two branches of each question meet `search.min_weight` and `Thresholds`."""
    context = frontier.setting
    rules = search.rules(context.criterion, context)
    contributions = compute_contributions(context.criterion, frontier)
    tables = compute_branch_tables(frontier, questions, contributions)
    min_sizes = np.minimum(
        rules.min_size_fraction * tables.sum_by_question(tables.sizes), rules.min_size_cap
    ) * (questions.records["kind"] == THRESHOLD)
    is_large = (
        tables.sizes >= min_sizes.repeat(questions.records["branches"]) * (1 - SIZE_TOLERANCE)
    ) & (tables.weights >= rules.min_weight * (1 - SIZE_TOLERANCE))
    meets_limits: Mask = tables.sum_by_question(is_large) >= 2
    return meets_limits
