"""Accumulating, scoring and comparing the contingency tables of candidate splits."""

import numpy as np

from purecart.arrays import TOLERANCE
from purecart.kernels.intrinsics import Pointer, call_address, get_pointer, minimum, select
from purecart.kernels.jit import jit_helper, jit_inline
from purecart.kernels.search.workspace import ColumnItems, ScoringConfig, Workspace
from purecart.kernels.types import INDEX_SHIFT


@jit_inline
def get_tie_threshold(score: float, rounding_tolerance: float) -> float:
    """Return the value that another score must exceed to be better than `score`."""
    magnitude: float = minimum(abs(score), 1e308)
    return score + TOLERANCE * magnitude + rounding_tolerance


@jit_inline
def copy_values(source: Pointer, target: Pointer, count: int) -> None:
    """Copy `count` numbers."""
    if count == 2:
        target[0], target[1] = source[0], source[1]
        return
    for index in range(count):
        target[index] = source[index]


@jit_inline
def fill_zeros(target: Pointer, count: int) -> None:
    """Set `count` floats to 0."""
    for index in range(count):
        target[index] = 0.0


@jit_helper
def accumulate_items(
    items: ColumnItems, packed_indices: Pointer, start: int, stop: int, sign: float, row: Pointer
) -> float:
    """Add `sign` times the items from `start` to `stop` to `row`; return their signed size."""
    size, slot_width = 0.0, items.slot_width
    if items.is_paired:
        sum_0 = sum_1 = 0.0
        for index in range(start, stop):
            item = packed_indices[index] >> INDEX_SHIFT
            values = get_pointer(items.contributions, 2 * item)
            size, sum_0, sum_1 = size + items.sizes[item], sum_0 + values[0], sum_1 + values[1]
        row[0], row[1] = row[0] + sign * sum_0, row[1] + sign * sum_1
        return sign * size
    for index in range(start, stop):
        item = packed_indices[index] >> INDEX_SHIFT
        slot = get_pointer(row, items.slots[item] * slot_width)
        values = get_pointer(items.contributions, item * slot_width)
        size += items.sizes[item]
        slot[0] += sign * values[0]
        if slot_width == 2:
            slot[1] += sign * values[1]
        elif slot_width > 2:
            for k in range(1, slot_width):
                slot[k] += sign * values[k]
    return sign * size


@jit_inline
def get_row_weight(row: Pointer, scoring: ScoringConfig) -> float:
    """Return the total weight in a row of a table."""
    step = select(scoring.weight_count == scoring.slot_width, 1, scoring.slot_width)
    weight, k = 0.0, 0
    while k < scoring.width:
        weight, k = weight + row[k], k + step
    return weight


@jit_inline
def enqueue_table(
    scoring: ScoringConfig, workspace: Workspace, queue_index: int, split_index: int
) -> None:
    """Write the table (`left`, `total - left`) to the queue `workspace.tables`.

    `split_index` identifies the split to the caller: an item index, a level or a bit mask.
    """
    width, left = scoring.width, workspace.left
    table = get_pointer(workspace.tables, 2 * width * queue_index)
    for k in range(width):
        table[k], table[width + k] = left[k], workspace.total[k] - left[k]
    workspace.split_indices[queue_index] = split_index


@jit_inline
def score_tables(
    scoring: ScoringConfig, workspace: Workspace, tables: Pointer, count: int, branch_count: int
) -> None:
    """Write the scores of `count` tables to `workspace.scores`."""
    scores, scratch = workspace.scores, workspace.criterion_scratch
    if not call_address(
        scoring.scorer, (tables, count, branch_count, scoring.width, scores, scratch)
    ):
        workspace.state.has_failed = True


@jit_helper
def update_best_split(scoring: ScoringConfig, workspace: Workspace, count: int) -> None:
    """Score `count` queued tables in order, and keep each allowed one that beats the best."""
    state, tolerance = workspace.state, scoring.rounding_tolerance
    if count == 0 or state.has_failed:
        return
    score_tables(scoring, workspace, workspace.tables, count, 2)
    if scoring.min_weight or scoring.sign:
        _apply_constraints(scoring, workspace, count)
    # The loop is branch-free, since a new maximum is unpredictable.
    required_score, winner, is_valid = get_tie_threshold(state.best_score, tolerance), -1, True
    for index in range(count):
        score = workspace.scores[index]
        is_valid &= score < np.inf
        raised = select(score > required_score, get_tie_threshold(score, tolerance), required_score)
        winner, required_score = select(raised > required_score, index, winner), raised
    if not is_valid:
        state.has_failed = True
    if winner >= 0:
        state.best_score = workspace.scores[winner]
        state.best_index = workspace.split_indices[winner]
        table = get_pointer(workspace.tables, 2 * scoring.width * winner)
        copy_values(table, workspace.best_left, scoring.width)


@jit_helper
def _apply_constraints(scoring: ScoringConfig, workspace: Workspace, count: int) -> None:
    """Set the score to -inf for each queued table that violates `min_weight` or monotonicity."""
    for index in range(count):
        left = get_pointer(workspace.tables, 2 * scoring.width * index)
        right = get_pointer(left, scoring.width)
        left_weight, right_weight = get_row_weight(left, scoring), get_row_weight(right, scoring)
        # With a sign, a row is (weight, summed deviation) or (class 0, class 1).
        low, high = left[1] / left_weight, right[1] / right_weight
        if scoring.sign < 0:
            low, high = high, low
        if minimum(left_weight, right_weight) < scoring.min_weight or (
            scoring.sign and not scoring.lower_bound <= low <= high <= scoring.upper_bound
        ):
            workspace.scores[index] -= np.inf  # NaN stays NaN, so that it is reported.
