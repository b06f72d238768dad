"""The best split of a sorted sequence of items into a prefix and a suffix.

The split at index i puts the first i items in the left branch.
"""

import math

import numpy as np

from purecart.arrays import TOLERANCE
from purecart.kernels.intrinsics import (
    PREFETCH_DISTANCE,
    Pointer,
    call_address,
    get_pointer,
    maximum,
    minimum,
    prefetch,
    select,
    to_int64,
)
from purecart.kernels.jit import jit_helper, jit_inline
from purecart.kernels.search.scoring import (
    accumulate_items,
    enqueue_table,
    fill_zeros,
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
from purecart.kernels.types import INDEX_SHIFT, NEW_VALUE_FLAG

#: With fewer allowed splits than this, scoring all is faster than bounding chunks.
MIN_BOUNDED_SPLITS = 80
#: The corner tables per chunk, of 4 floats each.
_CORNER_COUNT = 5
CHUNK_STRIDE = 4 * _CORNER_COUNT


@jit_helper
def find_best_threshold(
    items: ColumnItems,
    scoring: ScoringConfig,
    workspace: Workspace,
    packed_indices: Pointer,
    count: int,
    start: int,
    stop: int,
) -> int:
    """Try the splits from `start` to `stop` (exclusive), and return how many were allowed.

    A split is allowed where a new value starts and both branches reach `scoring.min_size`. The
    lowest best one updates `workspace.state`. `workspace.total` must sum all `count` items.
    """
    size, index = 0.0, 0
    while index < count and size < scoring.min_size:
        size, index = size + items.sizes[packed_indices[index] >> INDEX_SHIFT], index + 1
    start, size, index = maximum(start, index), 0.0, count
    while index > 0 and size < scoring.min_size:
        size, index = size + items.sizes[packed_indices[index - 1] >> INDEX_SHIFT], index - 1
    stop, allowed_count = minimum(stop, index + 1), 0
    for index in range(start, stop):
        allowed_count += packed_indices[index] & NEW_VALUE_FLAG
    if allowed_count == 0:
        return 0
    if not items.is_paired:
        if scoring.sweep and allowed_count > 2:
            start = _find_best_by_sweep(
                items, scoring, workspace, packed_indices, count, start, stop
            )
            stop = start + 1
        _scan_splits(items, scoring, workspace, packed_indices, start, stop)
    elif scoring.is_convex and allowed_count >= MIN_BOUNDED_SPLITS:
        _scan_bounded_chunks(items, scoring, workspace, packed_indices, start, stop)
    else:
        left_0 = left_1 = 0.0
        for index in range(start):
            values = get_pointer(items.contributions, 2 * (packed_indices[index] >> INDEX_SHIFT))
            left_0, left_1 = left_0 + values[0], left_1 + values[1]
        _scan_paired_splits(items, scoring, workspace, packed_indices, start, stop, left_0, left_1)
    return allowed_count


@jit_helper
def _scan_splits(
    items: ColumnItems,
    scoring: ScoringConfig,
    workspace: Workspace,
    packed_indices: Pointer,
    start: int,
    stop: int,
) -> None:
    """Score every split from `start` to `stop`, for tables of any width."""
    fill_zeros(workspace.left, scoring.width)
    capacity = maximum(1, TABLE_BUFFER_SIZE // (2 * scoring.width))
    left_count = queue_length = 0
    for index in range(start, stop):
        later_item = packed_indices[minimum(index + PREFETCH_DISTANCE, stop - 1)] >> INDEX_SHIFT
        prefetch(get_pointer(items.slots, later_item))
        prefetch(get_pointer(items.sizes, later_item))
        prefetch(get_pointer(items.contributions, later_item * items.slot_width))
        if packed_indices[index] & NEW_VALUE_FLAG:
            accumulate_items(items, packed_indices, left_count, index, 1.0, workspace.left)
            enqueue_table(scoring, workspace, queue_length, index)
            left_count, queue_length = index, queue_length + 1
        if queue_length == capacity or index + 1 == stop:
            update_best_split(scoring, workspace, queue_length)
            queue_length = 0


@jit_inline
def _scan_paired_splits(
    items: ColumnItems,
    scoring: ScoringConfig,
    workspace: Workspace,
    packed_indices: Pointer,
    start: int,
    stop: int,
    left_0: float,
    left_1: float,
) -> None:
    """Do what `_scan_splits` does for 2 x 2 tables, given the sums of the items before `start`."""
    index, total_0, total_1 = start, workspace.total[0], workspace.total[1]
    while index < stop:
        queue_length = 0
        while index < stop and queue_length < TABLE_BUFFER_SIZE // 4:
            table = get_pointer(workspace.tables, 4 * queue_length)
            _write_table(table, left_0, left_1, total_0, total_1)
            workspace.split_indices[queue_length] = index
            values = get_pointer(items.contributions, 2 * (packed_indices[index] >> INDEX_SHIFT))
            queue_length += packed_indices[index] & NEW_VALUE_FLAG
            left_0, left_1, index = left_0 + values[0], left_1 + values[1], index + 1
        update_best_split(scoring, workspace, queue_length)


@jit_inline
def _write_table(
    table: Pointer, left_0: float, left_1: float, total_0: float, total_1: float
) -> None:
    table[0], table[1], table[2], table[3] = left_0, left_1, total_0 - left_0, total_1 - left_1


@jit_helper
def _scan_bounded_chunks(
    items: ColumnItems,
    scoring: ScoringConfig,
    workspace: Workspace,
    packed_indices: Pointer,
    start: int,
    stop: int,
) -> None:
    """Do what `_scan_paired_splits` does, but only in the chunks that can hold the best split.

    A convex score has its maximum at a corner of any polygon around a chunk's running sums. So one
    pass of additions bounds every chunk, and few splits are scored.
    """
    # This length balances bounding all chunks against scanning a few. The 8 suits short columns.
    chunk_length = to_int64(math.sqrt(stop - start)) + 8
    chunk_count = (stop - start + chunk_length - 1) // chunk_length
    state, left, total = workspace.state, workspace.left, workspace.total
    corners = workspace.corner_tables
    fill_zeros(left, 2)
    accumulate_items(items, packed_indices, 0, start, 1.0, left)
    for chunk in range(chunk_count):
        chunk_start = start + chunk * chunk_length
        chunk_stop = minimum(chunk_start + chunk_length, stop - 1)
        tables = get_pointer(corners, CHUNK_STRIDE * chunk)
        _write_corner_tables(
            items, scoring, workspace, packed_indices, chunk_start, chunk_stop, tables
        )
    last_table = get_pointer(corners, CHUNK_STRIDE * chunk_count)
    _write_table(last_table, left[0], left[1], total[0], total[1])
    score_tables(scoring, workspace, corners, _CORNER_COUNT * chunk_count + 1, 2)
    trial_chunk, max_endpoint_sum = 0, -np.inf
    for chunk in range(chunk_count):
        scores, bound = get_pointer(workspace.scores, _CORNER_COUNT * chunk), -np.inf
        for corner in range(_CORNER_COUNT + 1):
            bound = maximum(bound, select(abs(scores[corner]) < np.inf, scores[corner], np.inf))
        workspace.chunk_bounds[chunk], endpoint_sum = bound, scores[0] + scores[_CORNER_COUNT]
        if max_endpoint_sum < endpoint_sum < np.inf:
            trial_chunk, max_endpoint_sum = chunk, endpoint_sum

    # Score the chunk with the highest endpoint scores first, only to get a lower bound. Then scan
    # in ascending order, so that ties resolve to the lowest threshold.
    best_left = workspace.best_left
    saved_best = state.best_score, state.best_index, best_left[0], best_left[1]
    lower_bound = -np.inf
    for step in range(-1, chunk_count):
        chunk = select(step < 0, trial_chunk, step)
        if workspace.chunk_bounds[chunk] >= lower_bound:
            chunk_start = start + chunk * chunk_length
            chunk_stop = minimum(chunk_start + chunk_length, stop)
            sums = get_pointer(corners, CHUNK_STRIDE * chunk)
            _scan_paired_splits(
                items, scoring, workspace, packed_indices, chunk_start, chunk_stop, sums[0], sums[1]
            )
            # A score this far below the best cannot take part in a chain of ties with it.
            margin = 8 * (TOLERANCE * abs(state.best_score) + scoring.rounding_tolerance)
            lower_bound = maximum(lower_bound, state.best_score - margin)
        if step < 0:
            state.best_score, state.best_index, best_left[0], best_left[1] = saved_best


@jit_helper
def _write_corner_tables(
    items: ColumnItems,
    scoring: ScoringConfig,
    workspace: Workspace,
    packed_indices: Pointer,
    start: int,
    stop: int,
    tables: Pointer,
) -> None:
    """Add a chunk to `workspace.left`, and write the tables at five corners of a bounding hexagon.

    (x, y) are the two running sums of the first branch. They stay in a band along the node's own
    slope, between the intercepts `low` and `high`. Class counts never decrease, which removes two
    tips of the band. The corners are the chunk's first point, then the first and last x on the
    lower edge, then on the upper edge. The sixth is the next chunk's first point.
    """
    left, total_x, total_y = workspace.left, workspace.total[0], workspace.total[1]
    slope = total_y / total_x if scoring.weight_count == 2 and total_x > 0 else 0.0
    x = first_x = left[0]
    y = first_y = left[1]
    low = high = y - slope * x
    for index in range(start, stop):
        values = get_pointer(items.contributions, 2 * (packed_indices[index] >> INDEX_SHIFT))
        x, y = x + values[0], y + values[1]
        intercept = y - slope * x
        low, high = minimum(low, intercept), maximum(high, intercept)
    left[0], left[1] = x, y
    _write_table(tables, first_x, first_y, total_x, total_y)
    for corner in range(4):
        is_last, is_upper = corner & 1 == 1, corner >= 2
        corner_x = select(is_last, x, first_x)
        corner_y = intercept = select(is_upper, high, low)
        if slope:
            intercept += total_y * select(is_upper, 1e-15, -1e-15)  # A margin for rounding.
            corner_y = minimum(maximum(intercept + slope * corner_x, first_y), y)
            if is_last == is_upper:
                corner_x = minimum(maximum((corner_y - intercept) / slope, first_x), x)
        _write_table(get_pointer(tables, 4 + 4 * corner), corner_x, corner_y, total_x, total_y)


@jit_helper
def _find_best_by_sweep(
    items: ColumnItems,
    scoring: ScoringConfig,
    workspace: Workspace,
    packed_indices: Pointer,
    count: int,
    start: int,
    stop: int,
) -> int:
    """Return the best split from `start` to `stop` according to the criterion's sweep.

    Only that split reaches `_apply_constraints`, so every constraint must be repeated here.
    `scoring.sign` is 0, since `Search` rejects signs for the statistics that are swept.
    """
    scores = workspace.scores
    arguments = (
        packed_indices, count, items.slots, items.contributions, workspace.total, scoring.width,
        scores, workspace.criterion_scratch,
    )  # fmt: skip
    if not call_address(scoring.sweep, arguments):
        workspace.state.has_failed = True
    required_score, winner = -np.inf, start
    if scoring.min_weight:
        last_item = get_pointer(packed_indices, count - 1)
        start = maximum(start, _count_to_min_weight(items, scoring, packed_indices, count, 1))
        stop = minimum(stop, count + 1 - _count_to_min_weight(items, scoring, last_item, count, -1))
    for index in range(start, stop):
        if packed_indices[index] & NEW_VALUE_FLAG and not scores[index] <= required_score:
            if not scores[index] < np.inf:
                workspace.state.has_failed = True
            required_score = get_tie_threshold(scores[index], scoring.rounding_tolerance)
            winner = index
    return winner


@jit_helper
def _count_to_min_weight(
    items: ColumnItems, scoring: ScoringConfig, packed_indices: Pointer, count: int, step: int
) -> int:
    """Return how many items, read in the direction `step`, reach `scoring.min_weight`."""
    weight, read_count = 0.0, 0
    while read_count < count and weight < scoring.min_weight:
        item = get_pointer(packed_indices, read_count * step)[0] >> INDEX_SHIFT
        for k in range(scoring.weight_count):
            weight += items.contributions[item * scoring.slot_width + k]
        read_count += 1
    return read_count
