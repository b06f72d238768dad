"""The routing rule that growth, pruning, prediction and the exports share.

A row follows a split's question; failing that, the first surrogate that gives a branch; and failing
those, the fallback.
"""

import math

from purecart.arrays import Floats, Ints
from purecart.kernels.intrinsics import (
    PREFETCH_DISTANCE,
    Pointer,
    get_pointer,
    maximum,
    minimum,
    prefetch,
    select,
    to_int64,
)
from purecart.kernels.jit import jit_helper, jit_inline
from purecart.kernels.questions import (
    GROUPS,
    IS_MISSING,
    LINEAR,
    NO_BRANCH,
    THRESHOLD,
    QuestionArrays,
)
from purecart.kernels.types import FeatureMatrix


@jit_inline
def _read_dense_or_sparse(
    values: Pointer, sparse_index: tuple[Ints, Ints] | None, row: int, column: int
) -> float:
    # numba removes the branch on None only if `sparse_index` is a parameter.
    if sparse_index is not None:
        offsets, columns = get_pointer(sparse_index[0], row), get_pointer(sparse_index[1], 0)
        index, remaining = to_int64(offsets[0]), to_int64(offsets[1] - offsets[0])
        while remaining > 1:
            half = remaining >> 1
            index += select(columns[index + half] <= column, half, 0)
            remaining -= half
        return values[index] if remaining and columns[index] == column else 0.0
    return values[0]  # type: ignore[no-any-return]


@jit_inline
def read_feature(features: FeatureMatrix, row: int, column: int) -> float:
    """Return the value at `row` and `column`."""
    values = get_pointer(
        features.values, row * features.row_stride + column * features.column_stride
    )
    return _read_dense_or_sparse(values, features.sparse_index, row, column)


@jit_helper
def evaluate_linear_terms(
    questions: QuestionArrays, index: int, features: FeatureMatrix, row: int
) -> float:
    """Return the sum of the terms of the linear question `index` for `row`."""
    question = questions.records[index]
    total = 0.0
    for term in range(question.start, question.start + question.count):
        total += questions.values[term] * read_feature(features, row, questions.keys[term])
    return total


@jit_inline
def evaluate_linear_model(
    models: QuestionArrays, index: int, features: FeatureMatrix, row: int, default: float
) -> float:
    """Return the intercept (`cut`) plus the terms of model `index`, or `default` if not finite."""
    value = models.records[index].cut + evaluate_linear_terms(models, index, features, row)
    return value if abs(value) < math.inf else default


@jit_inline
def _compare_threshold(value: float, threshold: float) -> int:
    """Return 0 if `value <= threshold`, 1 if it is greater, and NO_BRANCH if it is NaN."""
    return to_int64(value > threshold) - to_int64(value != value)


@jit_inline
def _find_level_branch(code: float, keys: Pointer, branches: Pointer, count: int) -> int:
    """Return the branch of the level `code` among `count` ascending `keys`, or NO_BRANCH."""
    index, remaining = 0, count
    if keys[count - 1] == count - 1:
        # The keys are 0 to count - 1, so no search is needed.
        index, remaining = to_int64(maximum(minimum(code, count - 1.0), 0.0)), 1
    while remaining > 1:
        half = remaining >> 1
        index += select(keys[index + half] <= code, half, 0)
        remaining -= half
    return select(keys[index] == code, to_int64(branches[index]), NO_BRANCH)


@jit_inline
def evaluate_question(
    questions: QuestionArrays, index: int, features: FeatureMatrix, row: int
) -> int:
    """Return the branch that question `index` gives `row`, or NO_BRANCH."""
    question = questions.records[index]
    if question.kind == LINEAR:
        total = evaluate_linear_terms(questions, index, features, row)
        return _compare_threshold(total, question.cut)
    value = read_feature(features, row, question.column)
    if question.kind == GROUPS:
        keys = get_pointer(questions.keys, question.start)
        level_branches = get_pointer(questions.values, question.start)
        return _find_level_branch(value, keys, level_branches, question.count)
    if question.kind == IS_MISSING:
        return to_int64(value != value)
    return _compare_threshold(value, question.cut)


@jit_helper
def evaluate_question_on_rows(
    questions: QuestionArrays,
    index: int,
    features: FeatureMatrix,
    rows: Pointer,
    row_count: int,
    branches: Pointer,
) -> None:
    """Write `evaluate_question` of each of `rows` to `branches`, decoding the question once."""
    question, stride = questions.records[index], features.row_stride
    # A sparse matrix has stride 0, and takes the general case.
    kind, threshold, level_count = question.kind if stride else -1, question.cut, question.count
    keys = get_pointer(questions.keys, question.start)
    level_branches = get_pointer(questions.values, question.start)
    column = get_pointer(features.values, question.column * features.column_stride)
    # Two groups of level codes below 63 are looked up in bit masks.
    is_binary_grouping = kind == GROUPS and question.branches == 2
    use_masks = is_binary_grouping and keys[level_count - 1] < 63 and row_count > level_count
    listed_mask = right_mask = 0
    for level in range(level_count if use_masks else 0):
        listed_mask |= 1 << keys[level]
        right_mask |= to_int64(level_branches[level]) << keys[level]
    for i in range(row_count):
        prefetch(get_pointer(column, rows[minimum(i + PREFETCH_DISTANCE, row_count - 1)] * stride))
        if kind == THRESHOLD:
            branches[i] = _compare_threshold(column[rows[i] * stride], threshold)
        elif use_masks:
            code = to_int64(maximum(minimum(column[rows[i] * stride], 63.0), 0.0))
            branches[i] = (right_mask >> code & 1) + (listed_mask >> code & 1) - 1
        elif kind == GROUPS:
            value = column[rows[i] * stride]
            branches[i] = _find_level_branch(value, keys, level_branches, level_count)
        else:
            branches[i] = evaluate_question(questions, index, features, rows[i])


@jit_inline
def select_branch(
    questions: QuestionArrays, start: int, stop: int, features: FeatureMatrix, row: int
) -> int:
    """Return the first branch that the questions `start` to `stop` give `row`, or NO_BRANCH."""
    for index in range(start, stop):
        branch = evaluate_question(questions, index, features, row)
        if branch != NO_BRANCH:
            return branch ^ questions.records[index].flipped  # type: ignore[no-any-return]
    return NO_BRANCH


@jit_inline
def find_fallback_branch(fractions: Floats | tuple[float, ...], start: int, stop: int) -> int:
    """Return the branch that takes all of a row that no question routes, or NO_BRANCH.

    `fractions[start:stop]` is a split's fallback. NO_BRANCH means that the row is divided among
    the branches with a positive fraction. Fractions sum to 1 only within a tolerance, so a branch
    takes the row if its fraction is 1 or is the only positive one. Python code may call this too.
    """
    positive_count, branch = 0, NO_BRANCH
    for index in range(start, stop):
        if fractions[index] == 1:
            return index - start
        if fractions[index] > 0:
            positive_count, branch = positive_count + 1, index - start
    return branch if positive_count == 1 else NO_BRANCH
