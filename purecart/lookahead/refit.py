"""Refitting a split with its two subtrees fixed: a step of tree alternating optimisation.

It is the split search, with each sample's better branch as its class, and the difference between
its two losses as its weight (Carreira-Perpiñán and Tavallali, 2018).
"""

from typing import NamedTuple

import numpy as np

from purecart.arrays import Floats, Ints, Mask, create_filled_ints
from purecart.growth.candidates import select_best_per_node
from purecart.growth.contingency_tables import compute_branch_tables
from purecart.growth.propose import Search
from purecart.growth.search_candidates import search_candidates
from purecart.growth.surrogates import AGREEMENT
from purecart.kernels.branch_leaves import find_branch_leaves
from purecart.kernels.callbacks import NO_CALLBACK
from purecart.kernels.questions import NO_QUESTIONS, QuestionArrays
from purecart.kernels.search.types import (
    MULTIWAY_MODES,
    SKIP_COLUMN,
    CriterionCallbacks,
    SearchConfig,
    SplitRules,
)
from purecart.kernels.types import NodeSamples, RowContributions
from purecart.lookahead.objective import Objective
from purecart.lookahead.rollouts import RolloutGrower
from purecart.lookahead.samples import Roots
from purecart.tree.arrays import TreeArrays
from purecart.tree.transitions import build_transitions


class RefittedQuestions(NamedTuple):
    """A question for each of some `roots`, and whether it swaps the root's two subtrees."""

    roots: Ints
    questions: QuestionArrays
    is_flipped: Mask


def refit_roots(
    grower: RolloutGrower,
    search: Search,
    objective: Objective,
    forest: TreeArrays,
    samples: NodeSamples,
) -> RefittedQuestions:
    """Return the best question for each two-way root of `forest`, whose samples are `samples`."""
    leaves = np.empty((2, len(samples.rows)), np.int64)
    transitions = build_transitions(forest.routes, forest.branch_counts.nonzero()[0])
    find_branch_leaves(transitions, forest.routes, grower.store.shared.features, samples, leaves)
    differences = objective.compute_loss_differences(
        grower.store.data, samples.rows, forest.summaries, leaves
    )
    # Without the samples that are indifferent, a threshold lies midway between those that are not.
    kept = differences.nonzero()[0]
    if not len(kept):
        return RefittedQuestions(kept, NO_QUESTIONS, np.empty(0, bool))
    samples = NodeSamples(
        samples.rows[kept], samples.weights[kept], kept.searchsorted(samples.offsets)
    )
    contributions = _create_contributions(differences[kept] * samples.weights, samples.offsets)

    frontier = grower.open_frontier(Roots(samples, 0))
    sizes = np.ones(len(kept))
    search_input = frontier.store.prepare_search(
        frontier.nodes, lambda store: (contributions, sizes), False
    )
    callbacks = CriterionCallbacks(AGREEMENT._scorer_callback, NO_CALLBACK)
    rules = grower.context.cache.get_or_compute(_create_refit_rules, grower, search)
    config = SearchConfig(callbacks, rules, np.zeros(len(frontier)))
    choices = select_best_per_node(search_candidates(AGREEMENT, frontier, search_input, config))
    if not len(choices.gain):
        return RefittedQuestions(choices.frontier.nodes, NO_QUESTIONS, np.empty(0, bool))
    tables = compute_branch_tables(choices.frontier, choices.questions, contributions)
    is_flipped = tables.sums.reshape(-1, 4) @ (1, -1, -1, 1) < 0
    return RefittedQuestions(choices.frontier.nodes, choices.questions, is_flipped)


def _create_contributions(preferences: Floats, offsets: Ints) -> RowContributions:
    """Return a weight in class 0 for each positive preference, and in class 1 for the others.

    The weights are scaled to integers within each node, whose sums are exact in any row order.
    """
    sample_counts, magnitudes = np.diff(offsets), abs(preferences)
    is_filled = sample_counts > 0
    bounds = np.maximum.reduceat(magnitudes, offsets[:-1][is_filled]) * sample_counts[is_filled]
    exponents = (48 - np.frexp(bounds)[1]).repeat(sample_counts[is_filled])
    weights = np.ceil(np.ldexp(magnitudes, exponents))
    values = np.empty((len(weights), 2))
    np.multiply(weights, preferences > 0, out=values[:, 0])
    np.subtract(weights, values[:, 0], out=values[:, 1])
    slots, widths = np.zeros(len(weights), np.int32), create_filled_ints(len(sample_counts), 2)
    return RowContributions(slots, values.ravel(), widths, slot_width=2, weight_count=2)


def _create_refit_rules(grower: RolloutGrower, search: Search) -> SplitRules:
    """Return the two-way questions of `search`. The rollout checks sizes, on all the samples."""
    rules = search.rules(AGREEMENT, grower.context)
    is_skipped = np.isin(rules.modes, MULTIWAY_MODES) | grower.is_column_penalised
    return rules._replace(
        modes=np.where(is_skipped, SKIP_COLUMN, rules.modes),
        is_convex=True,
        min_size=0.0,
        max_multiway_levels=0,
        min_weight=0.0,
        min_size_fraction=0.0,
    )
