"""The best grouping of a column's levels.

Here a level is an index among those present in the node. Each search reads
`workspace.level_offsets`, updates `workspace.state`, and writes `workspace.level_branches`.
"""

import math

import numpy as np

from purecart.kernels.intrinsics import Pointer, get_pointer, maximum, minimum, to_int64
from purecart.kernels.jit import jit_helper, jit_inline
from purecart.kernels.presort import to_ordered_integer
from purecart.kernels.search.numeric import find_best_threshold
from purecart.kernels.search.scoring import (
    accumulate_items,
    copy_values,
    enqueue_table,
    fill_zeros,
    get_row_weight,
    get_tie_threshold,
    score_tables,
    update_best_split,
)
from purecart.kernels.search.workspace import (
    TABLE_BUFFER_SIZE,
    ColumnItems,
    ScoringConfig,
    Workspace,
)
from purecart.kernels.sort import heapsort
from purecart.kernels.types import INDEX_SHIFT, NEW_VALUE_FLAG

#: Beyond the exhaustive limit, levels are sorted by at most this many statistics, one at a time.
MAX_ORDERINGS = 8
#: A sort key has a level or a class in this many low bits, and a float's leading bits above them.
_INDEX_BITS = 24
_INDEX_MASK = (1 << _INDEX_BITS) - 1


@jit_helper
def find_level_offsets(packed_indices: Pointer, count: int, level_offsets: Pointer) -> int:
    """Write where each distinct value starts, followed by `count`; return the number of values."""
    level_count = 0
    for index in range(count):
        level_offsets[level_count] = index
        level_count += packed_indices[index] & NEW_VALUE_FLAG
    level_offsets[level_count] = count
    return level_count


@jit_inline
def _accumulate_level(
    items: ColumnItems,
    workspace: Workspace,
    packed_indices: Pointer,
    level: int,
    sign: float,
    row: Pointer,
) -> float:
    """Add `sign` times the items of `level` to `row`, and return their signed size."""
    offsets = workspace.level_offsets
    return accumulate_items(items, packed_indices, offsets[level], offsets[level + 1], sign, row)


@jit_helper
def score_multiway_split(
    items: ColumnItems,
    scoring: ScoringConfig,
    workspace: Workspace,
    packed_indices: Pointer,
    level_count: int,
    node_weight: float,
) -> float:
    """Score the split with a branch per level, if two branches reach the minimum size and weight.

    Return the sum of p log2 p, where p is a branch's fraction of `node_weight`.
    """
    fill_zeros(workspace.tables, level_count * scoring.width)
    large_count, negative_entropy = 0, 0.0
    for level in range(level_count):
        row = get_pointer(workspace.tables, level * scoring.width)
        size = _accumulate_level(items, workspace, packed_indices, level, 1.0, row)
        weight, workspace.level_branches[level] = get_row_weight(row, scoring), level
        large_count += size >= scoring.min_size and weight >= scoring.min_weight
        if weight > 0:
            negative_entropy += weight / node_weight * math.log2(weight / node_weight)
    if large_count >= 2:
        score_tables(scoring, workspace, workspace.tables, 1, level_count)
        workspace.state.best_score = workspace.scores[0]
        if not workspace.scores[0] < np.inf:
            workspace.state.has_failed = True
    return negative_entropy


@jit_helper
def search_one_against_rest(
    items: ColumnItems,
    scoring: ScoringConfig,
    workspace: Workspace,
    packed_indices: Pointer,
    level_count: int,
    size: float,
    by_ratio: bool,
) -> None:
    """Separate the best level from the others, by gain ratio or by gain."""
    state, left = workspace.state, workspace.left
    node_weight = get_row_weight(workspace.node_total, scoring)
    required_merit, best_level = -np.inf, -1
    searched_weight = get_row_weight(workspace.total, scoring)
    for step in range(level_count + 1):
        # The last step scores the best level again, to restore its score and table.
        level, left_size = step if step < level_count else best_level, 0.0
        fill_zeros(left, scoring.width)
        if level >= 0:
            left_size = _accumulate_level(items, workspace, packed_indices, level, 1.0, left)
        state.best_score = -np.inf
        if minimum(left_size, size - left_size) >= scoring.min_size:
            enqueue_table(scoring, workspace, 0, level)
            update_best_split(scoring, workspace, 1)
        information, left_weight = 0.0 if by_ratio else 1.0, get_row_weight(left, scoring)
        for weight in (left_weight, searched_weight - left_weight, node_weight - searched_weight):
            if by_ratio and weight > 0:
                information -= weight / node_weight * math.log2(weight / node_weight)
        merit = state.best_score / information
        if merit > required_merit and step < level_count:
            required_merit, best_level = get_tie_threshold(merit, scoring.rounding_tolerance), level
    for level in range(level_count):
        workspace.level_branches[level] = level != best_level


@jit_helper
def search_all_subsets(
    items: ColumnItems,
    scoring: ScoringConfig,
    workspace: Workspace,
    packed_indices: Pointer,
    level_count: int,
    size: float,
) -> None:
    """Try every partition into two groups, in Gray-code order so that one level moves at a time."""
    left, subset_count = workspace.left, 1 << (level_count - 1)
    fill_zeros(left, scoring.width)
    capacity, queue_length, left_size = maximum(1, TABLE_BUFFER_SIZE // (2 * scoring.width)), 0, 0.0
    for step in range(1, subset_count):
        left_mask, level = step ^ (step >> 1), 0
        while not step >> level & 1:
            level += 1
        sign = 1.0 if left_mask >> level & 1 else -1.0
        left_size += _accumulate_level(items, workspace, packed_indices, level, sign, left)
        if minimum(left_size, size - left_size) >= scoring.min_size:
            enqueue_table(scoring, workspace, queue_length, left_mask)
            queue_length += 1
        if queue_length == capacity or step + 1 == subset_count:
            update_best_split(scoring, workspace, queue_length)
            queue_length = 0
    for level in range(level_count):
        workspace.level_branches[level] = 1 - (workspace.state.best_index >> level & 1)


@jit_helper
def search_ordered_subsets(
    items: ColumnItems,
    scoring: ScoringConfig,
    workspace: Workspace,
    packed_indices: Pointer,
    level_count: int,
) -> None:
    """Sort the levels by a class's probability or a statistic's mean, and try every prefix.

    For a convex score of two statistics, one ordering finds the best subset (Fisher, 1958).
    """
    state, offsets, keys = workspace.state, workspace.level_offsets, workspace.level_keys
    is_classification, count = scoring.weight_count == scoring.slot_width, offsets[level_count]
    ordering_count = scoring.width if scoring.slot_width == 1 else scoring.slot_width - 1
    class_key = to_int64(2**63 - 1)
    for ordering in range(minimum(ordering_count, MAX_ORDERINGS)):
        statistic = ordering if is_classification else ordering + 1
        if scoring.slot_width == 1:
            class_key = _find_next_class_key(workspace.total, scoring.width, class_key)
            if class_key < 0:
                return
            statistic = class_key & _INDEX_MASK
        _sort_levels(items, scoring, workspace, packed_indices, level_count, statistic)
        previous_score = state.best_score
        find_best_threshold(items, scoring, workspace, workspace.reordered_indices, count, 1, count)
        index = 0
        for rank in range(level_count if state.best_score > previous_score else 0):
            level = keys[rank] & _INDEX_MASK
            workspace.level_branches[level] = index >= state.best_index
            index += offsets[level + 1] - offsets[level]
    # A lowest mean of 0 can be a level without events, which Poisson deviance treats apart.
    if not is_classification and scoring.slot_width == 2 and keys[0] >> _INDEX_BITS == 0:
        _extend_zero_levels(items, scoring, workspace, packed_indices, level_count)


@jit_inline
def _find_next_class_key(class_weights: Pointer, class_count: int, previous_key: int) -> int:
    """Return the largest (weight, class) key below `previous_key` with a positive weight, or -1."""
    next_key = -1
    for k in range(class_count):
        key = to_ordered_integer(class_weights[k]) >> _INDEX_BITS << _INDEX_BITS | k
        next_key = key if next_key < key < previous_key and class_weights[k] > 0 else next_key
    return next_key


@jit_inline
def _sort_levels(
    items: ColumnItems,
    scoring: ScoringConfig,
    workspace: Workspace,
    packed_indices: Pointer,
    level_count: int,
    statistic: int,
) -> None:
    """Write `workspace.level_keys` and `reordered_indices` by ascending mean of `statistic`."""
    offsets, keys = workspace.level_offsets, workspace.level_keys
    for level in range(level_count):
        weight = total = 0.0
        for index in range(offsets[level], offsets[level + 1]):
            item = packed_indices[index] >> INDEX_SHIFT
            values = get_pointer(items.contributions, item * scoring.slot_width)
            weight += values[0] + (values[1] if scoring.weight_count == 2 else 0.0)
            if scoring.slot_width > 1:
                total += values[statistic]
            elif items.slots[item] == statistic:
                total += values[0]
        mean = total / weight if weight > 0 else 0.0
        rounded_mean = (to_ordered_integer(mean) + (1 << _INDEX_BITS - 1)) >> _INDEX_BITS
        keys[level] = rounded_mean << _INDEX_BITS | level
    heapsort(keys, level_count)
    target = workspace.reordered_indices
    for rank in range(level_count):
        level = keys[rank] & _INDEX_MASK
        length = offsets[level + 1] - offsets[level]
        copy_values(get_pointer(packed_indices, offsets[level]), target, length)
        target = get_pointer(target, length)


@jit_helper
def _extend_zero_levels(
    items: ColumnItems,
    scoring: ScoringConfig,
    workspace: Workspace,
    packed_indices: Pointer,
    level_count: int,
) -> None:
    """Try the levels whose sum is 0 with each other level, if they may not form a branch alone.

    Poisson deviance forbids a branch without events. Under that constraint the best subset is a
    prefix of the sorted levels, or one of these. `workspace.level_keys` must be sorted.
    """
    state, keys, left = workspace.state, workspace.level_keys, workspace.left
    fill_zeros(left, 2)
    zero_count, zero_size = 0, 0.0
    while zero_count < level_count and keys[zero_count] >> _INDEX_BITS == 0:
        level = keys[zero_count] & _INDEX_MASK
        zero_size += _accumulate_level(items, workspace, packed_indices, level, 1.0, left)
        zero_count += 1
    if zero_count + 1 >= level_count:
        return
    enqueue_table(scoring, workspace, 0, 0)
    score_tables(scoring, workspace, workspace.tables, 1, 2)
    if workspace.scores[0] > -np.inf:
        return
    count, previous_score = workspace.level_offsets[level_count], state.best_score
    size = accumulate_items(items, packed_indices, 0, count, 1.0, workspace.tables)
    for rank in range(zero_count + 1, level_count):
        level = keys[rank] & _INDEX_MASK
        level_size = _accumulate_level(items, workspace, packed_indices, level, 1.0, left)
        left_size = zero_size + level_size
        if minimum(left_size, size - left_size) >= scoring.min_size:
            enqueue_table(scoring, workspace, 0, rank)
            update_best_split(scoring, workspace, 1)
        _accumulate_level(items, workspace, packed_indices, level, -1.0, left)
    for rank in range(level_count if state.best_score > previous_score else 0):
        is_right = rank >= zero_count and rank != state.best_index
        workspace.level_branches[keys[rank] & _INDEX_MASK] = is_right


@jit_helper
def assign_levels_by_majority(
    items: ColumnItems,
    scoring: ScoringConfig,
    workspace: Workspace,
    packed_indices: Pointer,
    level_count: int,
) -> None:
    """Send each level to the branch of its majority class; on a tie, of the node's majority class.

    There are two classes. A level without weight gets the branch -1.
    """
    row, left, branches = workspace.tables, workspace.left, workspace.level_branches
    majority = to_int64(workspace.total[1] >= workspace.total[0])
    fill_zeros(left, 2)
    for level in range(level_count):
        fill_zeros(row, 2)
        _accumulate_level(items, workspace, packed_indices, level, 1.0, row)
        is_tied = maximum(row[0], row[1]) <= get_tie_threshold(minimum(row[0], row[1]), 0.0)
        branches[level] = -1 if row[0] + row[1] == 0 else majority if is_tied else row[1] > row[0]
        if branches[level] == 0:
            left[0], left[1] = left[0] + row[0], left[1] + row[1]
    enqueue_table(scoring, workspace, 0, 0)
    update_best_split(scoring, workspace, 1)
