"""Computing the merit of candidates, and selecting the best of each node."""

import math

import numpy as np

from purecart.arrays import Array, Floats, Ints, Mask
from purecart.kernels.intrinsics import Pointer, get_pointer, maximum, minimum, select
from purecart.kernels.jit import jit_inline, kernel
from purecart.kernels.questions import THRESHOLD
from purecart.kernels.search.scoring import get_tie_threshold


@jit_inline
def find_best_index(
    merit: Pointer, tie_ranks: Pointer, option_count: int, rounding_tolerance: float
) -> int:
    """Return the index of the highest merit, or -1 if all are -inf. Ties go to the lowest rank."""
    max_merit, winner, min_rank = -np.inf, -1, 2**62
    for j in range(option_count):
        max_merit = maximum(merit[j], max_merit)
    for j in range(option_count if max_merit > -np.inf else 0):
        is_better = (get_tie_threshold(merit[j], rounding_tolerance) >= max_merit) & (
            tie_ranks[j] < min_rank
        )
        winner, min_rank = select(is_better, j, winner), select(is_better, tie_ranks[j], min_rank)
    return winner


@kernel
def find_best_candidates(
    merit: Floats,
    tie_ranks: Ints,
    rounding_tolerance: Floats,
    candidates: Array,
    best: Ints,
    sides: Ints,
) -> int:
    """Write the flat index (or -1) and the `side` of each node's best candidate; count the -1s."""
    option_count, no_candidate_count = merit.shape[1], 0
    for node in range(len(merit)):
        node_ranks = get_pointer(tie_ranks, minimum(node, len(tie_ranks) - 1) * option_count)
        winner = find_best_index(
            get_pointer(merit, node * option_count),
            node_ranks,
            option_count,
            rounding_tolerance[node],
        )
        best[node] = node * option_count + winner if winner >= 0 else -1
        sides[node] = candidates[node, winner].side if winner >= 0 else -1
        no_candidate_count += winner < 0
    return no_candidate_count


@jit_inline
def _compute_p_log_p(fraction: float) -> float:
    return fraction * math.log2(fraction) if 0 < fraction < 1 else 0.0


@kernel
def add_split_information(records: Array, information: Floats) -> None:
    """Add each record's entropy of branch fractions, with missing values as one more branch."""
    for i in range(len(records)):
        non_missing, balance = records[i].non_missing_fraction, records[i].branch_balance
        branch_terms = (
            balance
            if records[i].is_multiway
            else _compute_p_log_p(balance) + _compute_p_log_p(non_missing - balance)
        )
        information[i] -= branch_terms + _compute_p_log_p(1 - non_missing)


@kernel
def mask_excluded_merits(old_merit: Floats, new_merit: Floats) -> bool:
    """Set `new_merit` to -inf where `old_merit` is; return False if NaN or inf remains."""
    is_valid = True
    for i in range(len(new_merit)):
        merit = new_merit[i] = select(old_merit[i] > -np.inf, new_merit[i], -np.inf)
        is_valid &= merit < np.inf
    return is_valid


@kernel
def write_weighted_gains(questions: Array, gain: Floats, weight: Floats) -> bool:
    """Set each question's score to `gain * weight`; return whether all gains are finite."""
    is_finite = True
    for i in range(len(questions)):
        questions[i].score = gain[i] * weight[i]
        is_finite &= abs(gain[i]) < np.inf
    return is_finite


@kernel
def divide_gains(gain: Floats, divisor: Floats) -> None:
    """Replace `divisor` by `gain / divisor`, or by -inf where it is not positive."""
    for i in range(len(gain)):
        divisor[i] = gain[i] / divisor[i] if divisor[i] > 0 else -np.inf


@kernel
def subtract_threshold_cost(
    records: Array, weight: Floats, rounding_tolerance: Floats, gain: Floats, merit: Floats
) -> None:
    """Subtract log2(threshold_count) / weight from `gain`, and exclude non-positive results."""
    for node in range(len(gain)):
        for j in range(gain.shape[1]):
            if records[node, j].threshold_count:
                net_gain = (
                    gain[node, j] - math.log2(records[node, j].threshold_count) / weight[node]
                )
                gain[node, j], merit[node, j] = (
                    net_gain,
                    net_gain if net_gain > rounding_tolerance[node] else -np.inf,
                )


@kernel
def mark_average_gains(gain: Floats, mask: Mask) -> None:
    """Replace `mask` by whether each gain reaches its node's mean over `mask`, less C4.5's 1e-3."""
    for node in range(len(gain)):
        total = count = 0.0
        for j in range(gain.shape[1]):
            total += select(mask[node, j], gain[node, j], 0.0)
            count += mask[node, j]
        for j in range(gain.shape[1]):
            mask[node, j] = gain[node, j] >= total / count - 1e-3


@kernel
def lower_thresholds(questions: Array, column: int, values: Floats) -> None:
    """Lower each threshold on `column` to the nearest finite one of the sorted `values`."""
    for i in range(len(questions) if len(values) else 0):
        if questions[i].column == column and questions[i].kind == THRESHOLD:
            threshold, index, remaining = questions[i].cut, 0, len(values)
            while remaining > 1:
                half = remaining >> 1
                index, remaining = (
                    index + half * (values[index + half] <= threshold),
                    remaining - half,
                )
            if -np.inf < values[index] <= threshold:
                questions[i].cut = values[index]


@kernel
def mark_fallback_branches(
    child_offsets: Ints, sizes: Floats, sides: Ints, fallback_fractions: Floats
) -> None:
    """Set the fallback fraction of each node's side, or else of its last largest branch, to 1."""
    for node in range(len(sides)):
        largest = child_offsets[node]
        for branch in range(child_offsets[node], child_offsets[node + 1]):
            largest = branch if sizes[branch] >= sizes[largest] else largest
        fallback_fractions[largest if sides[node] < 0 else child_offsets[node] + sides[node]] = 1.0


@kernel
def find_invalid_column_subset(subsets: Ints, column_count: int) -> int:
    """Return the first row that is not strictly ascending within [0, column_count), or -1."""
    for node in range(len(subsets)):
        previous = -1
        for option in range(subsets.shape[1]):
            if not previous < subsets[node, option] < column_count:
                return node
            previous = subsets[node, option]
    return -1
