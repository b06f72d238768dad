"""Scoring and selecting surrogate splits."""

import numpy as np

from purecart.arrays import TOLERANCE, Array, Floats, Ints, Mask
from purecart.kernels.intrinsics import Pointer, get_pointer, maximum
from purecart.kernels.jit import jit_inline, kernel
from purecart.kernels.questions import IS_MISSING, LINEAR, NO_BRANCH, QuestionArrays
from purecart.kernels.reproducible_sum import (
    SAMPLE_COUNT,
    WEIGHT_BOUND,
    get_rounding_constant,
    round_weight_to_grid,
)
from purecart.kernels.selection import find_best_index
from purecart.kernels.types import NodeSamples


@kernel
def find_eligible_splits(
    questions: QuestionArrays, required_mask: Mask, splits: Ints, is_unused: Mask
) -> int:
    """Write the indices of the binary splits on a column of `required_mask`; return their count.

    `required_mask` has a row for each split, or one for all.
    For each, a row of `is_unused` marks the columns that its question does not read.
    """
    count = 0
    for i in range(len(splits)):
        question = questions.records[i]
        mask_row = i if len(required_mask) > 1 else 0
        for column in range(required_mask.shape[1]):
            is_unused[count, column] = column != question.column
        is_required = required_mask[mask_row, question.column]
        for term in range(question.count if question.kind == LINEAR else 0):
            column = questions.keys[question.start + term]
            is_unused[count, column] = False
            is_required |= required_mask[mask_row, column]
        splits[count] = i
        count += is_required & (question.branches == 2) & (question.kind != IS_MISSING)
    return count


@jit_inline
def _compute_adjusted_agreement(agreement: float, child_weights: Pointer) -> float:
    """Rescale `agreement` so that the majority rule's is 0, and perfect agreement is 1."""
    majority = maximum(child_weights[0], child_weights[1]) / (child_weights[0] + child_weights[1])
    adjusted: float = (agreement - majority) / maximum(1 - majority, 1e-300)
    return adjusted


@kernel
def select_surrogates(
    agreements: Floats,
    tie_ranks: Ints,
    splits: Ints,
    child_offsets: Ints,
    child_weights: Floats,
    limit: int,
    indices: Ints,
    question_offsets: Ints,
) -> int:
    """Select up to `limit` candidates per split that beat the majority rule; return their count.

    Write their `indices` in the flattened `agreements`, best first, and the new `question_offsets`.
    """
    count, column_count = 0, len(tie_ranks)
    for i in range(len(splits)):
        row = get_pointer(agreements, i * column_count)
        weights = get_pointer(child_weights, child_offsets[splits[i]])
        for _ in range(limit):
            best = find_best_index(row, get_pointer(tie_ranks, 0), column_count, 0.0)
            if best < 0 or not _compute_adjusted_agreement(row[best], weights) > TOLERANCE:
                break
            indices[count], row[best], count = i * column_count + best, -np.inf, count + 1
            question_offsets[splits[i] + 1] += 1
    for split in range(1, len(question_offsets)):
        question_offsets[split] += question_offsets[split - 1] + 1
    return count


@kernel
def interleave_surrogates(
    primary: QuestionArrays,
    surrogates: Array,
    candidates: Array,
    indices: Ints,
    question_offsets: Ints,
    child_offsets: Ints,
    child_weights: Floats,
    records: Array,
) -> None:
    """Write each primary question to `records`, followed by its surrogates."""
    for split in range(len(primary.records)):
        records[question_offsets[split]] = primary.records[split]
        for index in range(question_offsets[split] + 1, question_offsets[split + 1]):
            surrogate = index - split - 1
            candidate = candidates[
                indices[surrogate] // candidates.shape[1], indices[surrogate] % candidates.shape[1]
            ]
            records[index] = surrogates[surrogate]
            record = records[index]
            record.start += len(primary.keys)
            record.agreement, record.flipped = candidate.gain, candidate.is_flipped
            record.score = _compute_adjusted_agreement(
                candidate.gain, get_pointer(child_weights, child_offsets[split])
            )


@kernel
def write_branch_contributions(
    samples: NodeSamples,
    nodes: Ints,
    branches: Ints,
    sum_bounds: Floats,
    by_weight: bool,
    values: Floats,
    sizes: Floats,
) -> None:
    """Write each sample's size, and its weight as a contribution to the class of its branch."""
    for i in range(len(nodes)):
        node = nodes[i]
        rounding_constant = (
            get_rounding_constant(sum_bounds[node, SAMPLE_COUNT] * sum_bounds[node, WEIGHT_BOUND])
            if len(sum_bounds)
            else 0.0
        )
        for sample in range(samples.offsets[node], samples.offsets[node + 1]):
            weight, branch = (
                round_weight_to_grid(samples.weights[sample], rounding_constant),
                branches[sample],
            )
            values[2 * sample] = weight * (branch == 0)
            values[2 * sample + 1] = weight * (branch == 1)
            # A sample without a branch has no weight, but its value still bounds the thresholds.
            sizes[sample] = 1e-300 if branch == NO_BRANCH else weight if by_weight else 1.0


@jit_inline
def compute_agreement(table: Floats) -> float:
    """Return the larger of a 2 x 2 table's two diagonals, as a fraction of its weight."""
    diagonal, off_diagonal = table[0, 0] + table[1, 1], table[0, 1] + table[1, 0]
    total = diagonal + off_diagonal
    return max(diagonal, off_diagonal) / total if total > 0 else 0.0
