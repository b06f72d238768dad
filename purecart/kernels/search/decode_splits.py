"""Converting candidates to questions, and laying out the `CategoryBuffer` that they refer to."""

import numpy as np

from purecart.arrays import Array, Floats, Ints
from purecart.kernels.intrinsics import bitcast, maximum, minimum
from purecart.kernels.jit import PlainTuple, jit_helper, kernel
from purecart.kernels.questions import GROUPS, THRESHOLD
from purecart.kernels.routing import read_feature
from purecart.kernels.search.types import DECLARED_LEVELS, ONE_VS_REST_MODES
from purecart.kernels.types import FeatureMatrix

_POWERS_OF_TEN = np.array([float(10**power) for power in range(22)])


@jit_helper
def compute_midpoint(low: float, high: float) -> float:
    """Return a threshold t with low <= t < high: the midpoint, and finite if possible.

    Short decimals get their decimal midpoint, so 0.1 and 0.2 give exactly the float 0.15.
    """
    if low == -np.inf:
        below = high - maximum(1.0, -high) if high > -8e307 else bitcast(bitcast(high) + 1)
        return 0.0 if high > 0 else below
    midpoint, magnitude = low / 2 + high / 2, maximum(abs(low), abs(high))
    if 1e-8 <= magnitude < 1e13:
        # 1233 / 4096 is log10(2), so this subtracts the decimal exponent or one more.
        power = 13 - ((bitcast(magnitude) >> 52) - 1022) * 1233 // 4096
        scale = _POWERS_OF_TEN[power + (magnitude * _POWERS_OF_TEN[power] < 1e13)]
        low_digits, high_digits = np.rint(low * scale), np.rint(high * scale)
        if low_digits / scale == low and high_digits / scale == high:
            midpoint = (low_digits + high_digits) / (2 * scale)
    return midpoint + 0.0 if low <= midpoint < high else low


@kernel
def write_questions(
    candidates: Array,
    columns: Ints,
    indices: Ints,
    plain_features: PlainTuple,
    lows: Floats,
    highs: Floats,
    questions: Array,
) -> int:
    """Write the questions at `indices` of the flattened `candidates`; return their level count.

    Their `start` still refers to the `CategoryBuffer`. Return -1 if an index is out of range.
    """
    features, level_count = FeatureMatrix(*plain_features), 0
    for i in range(len(indices)):
        if not 0 <= indices[i] < candidates.size:
            return -1
        node, option = indices[i] // candidates.shape[1], indices[i] % candidates.shape[1]
        column = columns[minimum(node, len(columns) - 1), option]
        candidate, question = candidates[node, option], questions[i]
        question.kind, question.column, question.branches = candidate.kind, column, 2
        if candidate.gain == -np.inf:
            question.kind = THRESHOLD  # There is no candidate, so the other fields are unset.
        elif candidate.kind == GROUPS:
            question.start, question.count = candidate.start, candidate.below
            question.branches, level_count = candidate.above, level_count + candidate.below
        elif candidate.kind == THRESHOLD:
            if candidate.start < 0:
                low = read_feature(features, candidate.below, column)
                high = read_feature(features, candidate.above, column)
            else:
                low = highs[candidate.start + candidate.below]
                high = lows[candidate.start + candidate.above]
            is_random = low <= candidate.cut < high and candidate.cut > -np.inf
            question.cut = candidate.cut if is_random else compute_midpoint(low, high)
    return level_count


@kernel
def copy_question_levels(
    keys: Ints, branches: Floats, questions: Array, output_keys: Ints, output_branches: Floats
) -> None:
    """Copy the levels of `questions` out of a `CategoryBuffer`, and update each `start`."""
    offset = 0
    for i in range(len(questions)):
        question = questions[i]
        for level in range(question.count):
            output_keys[offset + level] = keys[question.start + level]
            output_branches[offset + level] = branches[question.start + level]
        question.start, offset = offset, offset + question.count


@kernel
def assign_category_offsets(
    candidates: Array,
    columns: Ints,
    sample_counts: Ints,
    modes: Ints,
    level_counts: Ints,
    offset: int,
) -> int:
    """Give each candidate a range of the `CategoryBuffer` from `offset` on; return its size."""
    for node in range(len(sample_counts)):
        for option in range(columns.shape[1]):
            column = columns[minimum(node, len(columns) - 1), option]
            candidates[node, option].start = offset
            if modes[column] in ONE_VS_REST_MODES:
                offset += level_counts[column]
            elif modes[column] != DECLARED_LEVELS:
                offset += minimum(sample_counts[node], level_counts[column])
    return offset
