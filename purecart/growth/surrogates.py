"""The search for surrogates: the split search, with each row's branch as its class."""

from functools import partial

import numpy as np

from purecart.arrays import Floats, Ints, create_filled_ints, get_max_int
from purecart.criteria import from_table_score
from purecart.engine.local_store import LocalStore
from purecart.growth.candidates import Candidates, Choices
from purecart.growth.context import GrowthContext
from purecart.growth.search_candidates import search_candidates
from purecart.growth.select import LevelPenalty
from purecart.kernels.callbacks import NO_CALLBACK
from purecart.kernels.questions import QUESTION_DTYPE, QuestionArrays, RoutingTable
from purecart.kernels.search.types import (
    MAJORITIES,
    THRESHOLDS,
    CriterionCallbacks,
    SearchConfig,
    SplitRules,
)
from purecart.kernels.surrogates import (
    compute_agreement,
    find_eligible_splits,
    interleave_surrogates,
    select_surrogates,
    write_branch_contributions,
)
from purecart.kernels.types import RowContributions

#: Scores a question by its agreement with a class of 0 or 1, either way round.
AGREEMENT = from_table_score(compute_agreement, convex=True)


def add_surrogates(
    choices: Choices, routing: RoutingTable, limit: int, everywhere: bool
) -> RoutingTable:
    """Return `routing` with up to `limit` surrogates after each primary question, best first.

    Unless `everywhere`, only questions on columns with missing training values get surrogates.
    """
    context, primary = choices.frontier.setting, choices.questions
    if not limit or not (everywhere or context.has_missing):
        return routing
    split_count, column_count = len(primary.records), len(context.tie_ranks)
    required_mask = (
        np.ones((1, column_count), bool) if everywhere else context.get_training_stat("has_missing")
    )
    required_mask = choices.frontier.take_by_root(required_mask)
    splits, is_unused = np.empty(split_count, np.int64), np.empty((split_count, column_count), bool)
    eligible_count = find_eligible_splits(primary, required_mask, splits, is_unused)
    if not eligible_count:
        return routing

    splits, limit = splits[:eligible_count], min(limit, column_count)
    candidates = _search_surrogates(choices, splits)
    agreements = _discount_agreements(candidates, choices, splits)
    agreements = np.where(is_unused[:eligible_count], agreements, -np.inf)
    indices = np.empty(eligible_count * limit, np.int64)
    offsets = np.zeros(len(routing.question_offsets), np.int64)
    child_offsets, child_weights = choices.first, choices.branch_sizes[1]
    surrogate_count = select_surrogates(
        agreements, context.tie_ranks, splits, child_offsets, child_weights, limit, indices, offsets
    )

    surrogates = candidates.questions(indices[:surrogate_count])
    questions = QuestionArrays(
        np.empty(split_count + surrogate_count, QUESTION_DTYPE),
        np.concatenate([primary.keys, surrogates.keys]),
        np.concatenate([primary.values, surrogates.values]),
    )
    interleave_surrogates(
        primary, surrogates.records, candidates.records, indices, offsets, child_offsets,
        child_weights, questions.records,
    )  # fmt: skip
    return RoutingTable(offsets, questions, routing.child_offsets, routing.fallback_fractions)


def _discount_agreements(candidates: Candidates, choices: Choices, splits: Ints) -> Floats:
    """Return the agreements, less the chance agreement of the columns that a penalty covers."""
    for step in choices.frontier.setting.strategy.select:
        chance = (
            step.estimate_chance_fractions(candidates) if isinstance(step, LevelPenalty) else None
        )
        if chance is not None:
            weights = choices.branch_sizes[1][choices.first[splits, None] + np.arange(2)]
            # Agreement is linear in the levels' deviations, whereas impurity is quadratic.
            discount: Floats = np.sqrt(chance) * (weights.min(1) / weights.sum(1))[:, None]
            return candidates.gain - discount
    return candidates.gain


def _search_surrogates(choices: Choices, splits: Ints) -> Candidates:
    """Return, for each of `splits` and each column, the question with the highest agreement."""
    frontier, context = choices.frontier.only(splits), choices.frontier.setting
    compute_contributions = partial(
        _compute_branch_contributions,
        choices.frontier.nodes,
        choices.questions,
        choices.first,
        frontier.tally.sum_bounds,
        frontier.nodes,
        context.strategy.sizes == "weight",
    )
    search_input = frontier.store.prepare_search(frontier.nodes, compute_contributions, False)
    config = SearchConfig(
        CriterionCallbacks(AGREEMENT._scorer_callback, NO_CALLBACK),
        context.cache.get_or_compute(_create_surrogate_rules, context),
        np.zeros(len(splits)),
    )
    min_sizes = frontier.group_nodes(context.cache.get_or_compute(_compute_min_sizes, context))
    return search_candidates(AGREEMENT, frontier, search_input, config, min_sizes)


def _compute_min_sizes(context: GrowthContext) -> Floats:
    """Return each training set's size for a branch of two rows, even if rows weigh less than 1."""
    if context.strategy.sizes != "weight":
        return np.array([2.0])
    return 2.0 * np.minimum(1.0, context.get_training_stat("min_weight"))


def _create_surrogate_rules(context: GrowthContext) -> SplitRules:
    columns = context.schema.columns
    level_counts = np.array([len(column.levels) * (column.kind == "nominal") for column in columns])
    return SplitRules(
        modes=np.where(level_counts, MAJORITIES, THRESHOLDS),
        level_counts=level_counts,
        tie_ranks=context.tie_ranks,
        is_convex=True,
        min_size=2.0,
        max_grouped_levels=get_max_int(level_counts),
    )


def _compute_branch_contributions(
    split_nodes: Ints,
    questions: QuestionArrays,
    child_offsets: Ints,
    sum_bounds: Floats,
    searched_nodes: Ints,
    by_weight: bool,
    store: LocalStore,
) -> tuple[RowContributions, Floats]:
    """Return the contributions and sizes of samples whose class is their primary branch."""
    branches = store.assign_branches(split_nodes, questions, child_offsets, sum_bounds).branches
    sample_count, widths = len(store.samples.rows), create_filled_ints(len(store.sample_counts), 2)
    values, sizes = np.empty(2 * sample_count), np.empty(sample_count)
    write_branch_contributions(
        store.samples, searched_nodes, branches, sum_bounds, by_weight, values, sizes
    )
    slots = np.zeros(sample_count, np.int32)
    return RowContributions(slots, values, widths, slot_width=2, weight_count=2), sizes
