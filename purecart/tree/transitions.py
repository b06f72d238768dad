"""Construction of the compact records through which prediction routes most rows."""

import numpy as np

from purecart.arrays import Array, Ints, set_read_only
from purecart.kernels.predict import (
    LEVEL_MASKS_DTYPE,
    NEEDS_FULL_ROUTING,
    OVERFLOW_BIT,
    TRANSITION_DTYPE,
    Transitions,
)
from purecart.kernels.questions import GROUPS, THRESHOLD, QuestionArrays, RoutingTable


def build_transitions(routes: RoutingTable, splits: Ints) -> Transitions:
    """Return the fast path out of each node; `splits` are the indices of the internal nodes."""
    question_offsets, questions, child_offsets, fractions = routes
    primary_indices, first_children = question_offsets[splits], child_offsets[splits]
    primary = questions.records.take(primary_indices)
    records = np.zeros(len(child_offsets) - 1, TRANSITION_DTYPE)
    records["threshold"], records["child"] = np.inf, np.arange(len(records))
    records["threshold"][splits] = np.where(primary["kind"] == THRESHOLD, primary["cut"], np.nan)
    left, right = fractions[first_children], fractions[first_children + 1]
    has_surrogates = question_offsets[splits + 1] - primary_indices > 1
    missing_branches = np.where(has_surrogates | (left * right > 0), NEEDS_FULL_ROUTING, right > 0)
    records["packed_column"][splits] = primary["column"] << 2 | missing_branches
    records["child"][splits] = first_children

    maskable = _find_maskable_questions(primary, questions.keys)
    if not len(maskable):
        return Transitions(set_read_only(records), None)
    level_masks = np.zeros(len(records), LEVEL_MASKS_DTYPE)
    level_masks[splits[maskable]] = _compute_level_masks(questions.take(primary_indices[maskable]))
    records["threshold"][splits[maskable]] = np.inf
    return Transitions(set_read_only(records), set_read_only(level_masks))


def _find_maskable_questions(records: Array, keys: Ints) -> Ints:
    """Return the indices of the questions with two groups of level codes below OVERFLOW_BIT."""
    indices = ((records["kind"] == GROUPS) & (records["branches"] == 2)).nonzero()[0]
    last_keys = keys[records["start"][indices] + records["count"][indices] - 1]
    maskable: Ints = indices[last_keys < OVERFLOW_BIT]
    return maskable


def _compute_level_masks(questions: QuestionArrays) -> Array:
    bits, starts = 1 << questions.keys.astype(np.int64), questions.records["start"]
    masks = np.empty(len(starts), LEVEL_MASKS_DTYPE)
    masks["right"] = np.bitwise_or.reduceat(bits * (questions.values == 1), starts)
    masks["unlisted"] = ~np.bitwise_or.reduceat(bits, starts)
    return masks
