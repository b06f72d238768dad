"""Scoring given questions as the split search would, to make candidates of them."""

import numpy as np

from purecart.arrays import SMALLEST_FLOAT, TOLERANCE, Array, Ints, compute_offsets, set_read_only
from purecart.criteria import Criterion
from purecart.growth.candidates import Candidates, create_candidates
from purecart.growth.contingency_tables import (
    compute_branch_tables,
    compute_contributions,
    score_contingency_tables,
)
from purecart.growth.frontier import Frontier
from purecart.kernels.contingency import ContingencyTables
from purecart.kernels.questions import NO_BRANCH, QuestionArrays
from purecart.kernels.search.types import CANDIDATE_DTYPE, SIZE_TOLERANCE
from purecart.kernels.types import RowContributions


def rate_questions(
    criterion: Criterion, frontier: Frontier, questions: QuestionArrays, counts: Ints
) -> Candidates:
    """Return `questions` as candidates. Each open node in turn has `counts[node]` of them."""
    offsets = compute_offsets(counts)[:-1]
    contributions = compute_contributions(criterion, frontier)
    records = create_empty_records(len(frontier), int(counts.max()))
    question_indices, columns = np.zeros((2, *records.shape), np.int64)
    min_leaf = frontier.setting.strategy.min_leaf or 0
    for slot in range(counts.max()):
        has_slot = counts > slot
        question_indices[has_slot, slot] = offsets[has_slot] + slot
        slot_questions = questions.take(question_indices[has_slot, slot])
        records[has_slot, slot] = score_questions(
            criterion, frontier.only(has_slot), slot_questions, contributions, min_leaf
        )
        columns[has_slot, slot] = slot_questions.records["column"]

    def get_questions(indices: Ints) -> QuestionArrays:
        return questions.take(question_indices.take(indices))

    gain = set_read_only(records["gain"].copy())
    return create_candidates(frontier, records, columns, get_questions, gain, gain)


def create_empty_records(node_count: int, slot_count: int) -> Array:
    """Return a table of candidate records whose gains are all -inf."""
    records = np.zeros((node_count, slot_count), CANDIDATE_DTYPE)
    records["gain"] = -np.inf
    return records


def score_questions(
    criterion: Criterion,
    frontier: Frontier,
    questions: QuestionArrays,
    contributions: RowContributions,
    min_leaf: float,
) -> Array:
    """Return the candidate record of one question for each open node.

    The gain is -inf unless two branches have rows, and a size of at least `min_leaf`.
    """
    tables = compute_branch_tables(frontier, questions, contributions)
    records = _create_records(criterion, tables, min_leaf)
    records["side"], records["kind"] = NO_BRANCH, questions.records["kind"]
    needs_side = (tables.missing_weights > 0) & (questions.records["branches"] == 2)
    if frontier.setting.strategy.missing.searched and needs_side.any():
        right, left = (
            _create_records(
                criterion, compute_branch_tables(frontier, questions, contributions, side), min_leaf
            )
            for side in (1, 0)
        )
        right["side"], margin = 1, 1 + TOLERANCE * np.sign(right["gain"])
        best = np.where(left["gain"] > right["gain"] * margin + frontier.noise, left, right)
        best["kind"] = records["kind"]
        records[needs_side] = best[needs_side]
    return records


def _create_records(criterion: Criterion, tables: ContingencyTables, min_leaf: float) -> Array:
    min_size = max(min_leaf * (1 - SIZE_TOLERANCE), SMALLEST_FLOAT)
    is_valid = tables.sum_by_question(tables.sizes >= min_size) >= 2
    non_missing_weight = tables.sum_by_question(tables.weights)
    weight = np.maximum(non_missing_weight + tables.missing_weights, SMALLEST_FLOAT)
    fractions = tables.weights / weight.repeat(np.diff(tables.branch_offsets))
    records = np.zeros(len(weight), CANDIDATE_DTYPE)
    records["non_missing_fraction"] = non_missing_weight / weight
    records["is_multiway"] = 1
    records["branch_balance"] = tables.sum_by_question(
        fractions * np.log2(np.where(fractions > 0, fractions, 1))
    )
    scores = score_contingency_tables(tables, criterion, is_valid)
    records["gain"] = scores * np.where(is_valid, records["non_missing_fraction"], 1)
    return records
