"""The best split on one column of one node, whatever its storage mode."""

import math
import sys

import numpy as np

from purecart.arrays import SMALLEST_FLOAT
from purecart.kernels.hashing import draw_uniform
from purecart.kernels.intrinsics import Pointer, get_pointer, maximum, minimum, select, to_int64
from purecart.kernels.jit import jit_helper, jit_inline
from purecart.kernels.questions import GROUPS, IS_MISSING, THRESHOLD
from purecart.kernels.search.categorical import (
    assign_levels_by_majority,
    find_level_offsets,
    score_multiway_split,
    search_all_subsets,
    search_one_against_rest,
    search_ordered_subsets,
)
from purecart.kernels.search.numeric import find_best_threshold
from purecart.kernels.search.scoring import (
    accumulate_items,
    copy_values,
    fill_zeros,
    get_row_weight,
)
from purecart.kernels.search.types import (
    DECLARED_LEVELS,
    MAJORITIES,
    MULTIWAY_MODES,
    ONE_VS_REST_BY_RATIO,
    ONE_VS_REST_MODES,
    SIZE_TOLERANCE,
    SKIP_COLUMN,
    THRESHOLDS,
    Candidate,
    CategoryBuffer,
    SplitRules,
)
from purecart.kernels.search.workspace import (
    ColumnItems,
    JobContext,
    NodeContext,
    ScoringConfig,
    SortedColumn,
    Workspace,
)
from purecart.kernels.types import INDEX_SHIFT, MISSING_FLAG

_MAX_FLOAT = sys.float_info.max


@jit_inline
def search_column(
    job: JobContext,
    node: NodeContext,
    column: SortedColumn,
    threshold: float,
    split_index: int,
    workspace: Workspace,
    categories: CategoryBuffer | None,
) -> None:
    """Write the best split on `column` to its record in `job.candidates`, if any is allowed.

    `threshold` is NaN, unless the caller has drawn a random one and partitioned the column by it
    at `split_index`.
    """
    option, items, packed_indices, item_count, bin_offset = column
    rules, state, column_index = job.rules, workspace.state, node.columns[option]
    mode, non_missing_count = rules.modes[column_index], item_count
    while non_missing_count and packed_indices[non_missing_count - 1] & MISSING_FLAG:
        non_missing_count -= 1
    if (non_missing_count == 0) | (mode == SKIP_COLUMN) | state.has_failed:
        return
    if state.node_size < 0:
        compute_node_total(items, packed_indices, item_count, node.width, workspace)

    size, searched_count = state.node_size, item_count
    if non_missing_count < item_count and (mode in MULTIWAY_MODES or not rules.searches_missing):
        searched_count = non_missing_count
        size += accumulate_items(
            items, packed_indices, non_missing_count, item_count, -1.0, workspace.total
        )
    proportional_size = minimum(rules.min_size_cap, rules.min_size_fraction * size)
    min_size = maximum(rules.min_size, select(mode == THRESHOLDS, proportional_size, 0.0))
    scoring = ScoringConfig(
        scorer=job.scorer,
        sweep=job.sweep,
        is_convex=rules.is_convex,
        width=node.width,
        slot_width=items.slot_width,
        weight_count=job.contributions.weight_count,
        rounding_tolerance=node.rounding_tolerance,
        min_size=maximum(min_size * (1 - SIZE_TOLERANCE), SMALLEST_FLOAT),
        min_weight=rules.min_weight * (1 - SIZE_TOLERANCE),
        sign=job.signs[column_index] if job.has_signs else 0.0,
        lower_bound=node.lower_bound,
        upper_bound=node.upper_bound,
    )

    output_column = select(job.has_column_subsets, option, column_index)
    candidate, state.best_score = job.candidates[node.output_row, output_column], -np.inf
    if mode == THRESHOLDS:
        candidate.start, candidate.cut, random_index = bin_offset, threshold, split_index
        if job.has_seeds and math.isnan(threshold):
            candidate.cut, random_index = _locate_random_threshold(
                node.seed, rules.tie_ranks[column_index], items, packed_indices, non_missing_count
            )
        _search_thresholds(
            items, scoring, workspace, packed_indices, non_missing_count, searched_count,
            random_index, candidate,
        )  # fmt: skip
    elif categories is not None:
        _search_groups(
            items, scoring, workspace, packed_indices, non_missing_count, searched_count, size,
            rules, column_index, categories, candidate,
        )  # fmt: skip

    if state.best_score > -np.inf:
        node_weight, fraction = get_row_weight(workspace.node_total, scoring), 1.0
        if searched_count < item_count:
            fraction = get_row_weight(workspace.total, scoring) / node_weight
        candidate.non_missing_fraction, candidate.gain = fraction, state.best_score * fraction
        if not candidate.is_multiway:
            candidate.branch_balance = get_row_weight(workspace.best_left, scoring) / node_weight
    if searched_count < item_count:
        copy_values(workspace.node_total, workspace.total, node.width)


@jit_inline
def compute_node_total(
    items: ColumnItems, packed_indices: Pointer, count: int, width: int, workspace: Workspace
) -> None:
    """Set the `node_total`, `total` and `state.node_size` of `workspace` from a node's items."""
    total = workspace.node_total
    fill_zeros(total, width)
    workspace.state.node_size = accumulate_items(items, packed_indices, 0, count, 1.0, total)
    copy_values(total, workspace.total, width)


@jit_inline
def draw_threshold(seed: int, tie_rank: int, low: float, high: float) -> float:
    """Return a uniform threshold in [low, high), or NaN if that is empty.

    An infinite bound counts as the largest finite float.
    """
    fraction = draw_uniform(seed, tie_rank)
    value: float = maximum(low, -_MAX_FLOAT) * (1 - fraction) + minimum(high, _MAX_FLOAT) * fraction
    return select(low < high, select((low < value) & (value < high), value, low), np.nan)


@jit_helper
def _locate_random_threshold(
    seed: int, tie_rank: int, items: ColumnItems, packed_indices: Pointer, count: int
) -> tuple[float, int]:
    """Draw a threshold for `count` sorted items; return it and the index of the first above it."""
    low = items.highs[items.value_indices[packed_indices[0] >> INDEX_SHIFT]]
    high = items.lows[items.value_indices[packed_indices[count - 1] >> INDEX_SHIFT]]
    threshold, below, remaining = draw_threshold(seed, tie_rank, low, high), 0, count
    while remaining > 1:
        half = remaining >> 1
        value = items.lows[items.value_indices[packed_indices[below + half] >> INDEX_SHIFT]]
        below, remaining = below + select(value <= threshold, half, 0), remaining - half
    return threshold, below + 1


@jit_inline
def _search_thresholds(
    items: ColumnItems,
    scoring: ScoringConfig,
    workspace: Workspace,
    packed_indices: Pointer,
    non_missing_count: int,
    count: int,
    random_index: int,
    candidate: Candidate,
) -> None:
    """Try every threshold, or if `candidate.cut` is not NaN, only the split at `random_index`.

    The missing items among the first `count` are tried on the right, then alone (unless the
    threshold is random), then on the left.
    """
    is_random, missing_count = not math.isnan(candidate.cut), count - non_missing_count
    first = select(is_random, random_index, 1)
    last = select(is_random, random_index, non_missing_count - 1)
    candidate.side, candidate.threshold_count, split_index = -1, 0, 0
    # `side` is the branch of the missing items: 1, then 0 if there are any.
    for side in range(1, select(missing_count > 0, -1, 0), -1):
        order, shift, previous_score = packed_indices, 0, workspace.state.best_score
        if side == 0:
            order, shift = workspace.reordered_indices, missing_count
            copy_values(get_pointer(packed_indices, non_missing_count), order, missing_count)
            copy_values(packed_indices, get_pointer(order, missing_count), non_missing_count)
        tries_missing_alone = side == 1 and missing_count > 0 and not is_random
        stop = last + shift + tries_missing_alone + 1
        allowed_count = find_best_threshold(
            items, scoring, workspace, order, count, first + shift, stop
        )
        candidate.threshold_count = maximum(candidate.threshold_count, allowed_count)
        if workspace.state.best_score > previous_score:
            split_index = workspace.state.best_index - shift
            candidate.side = select(missing_count > 0, side, -1)
    if split_index:
        left, total = workspace.best_left, workspace.total
        candidate.is_flipped = 2 * left[0] - total[0] < 2 * left[1] - total[1]
        candidate.kind = select(split_index == non_missing_count, IS_MISSING, THRESHOLD)
        candidate.below = items.value_indices[packed_indices[split_index - 1] >> INDEX_SHIFT]
        candidate.above = items.value_indices[packed_indices[split_index] >> INDEX_SHIFT]


@jit_helper
def _search_groups(
    items: ColumnItems,
    scoring: ScoringConfig,
    workspace: Workspace,
    packed_indices: Pointer,
    non_missing_count: int,
    count: int,
    size: float,
    rules: SplitRules,
    column_index: int,
    categories: CategoryBuffer,
    candidate: Candidate,
) -> None:
    """Find the best grouping of the first `count` items, whose total size is `size`.

    The missing items among them form one more level.
    """
    level_count = find_level_offsets(packed_indices, count, workspace.level_offsets)
    if level_count < 2:
        return
    mode, node_weight = rules.modes[column_index], get_row_weight(workspace.node_total, scoring)
    is_ordering_exact = scoring.is_convex and scoring.width == 2
    if mode in MULTIWAY_MODES:
        candidate.is_multiway = True
        candidate.branch_balance = score_multiway_split(
            items, scoring, workspace, packed_indices, level_count, node_weight
        )
    elif mode in ONE_VS_REST_MODES:
        by_ratio = mode == ONE_VS_REST_BY_RATIO
        search_one_against_rest(
            items, scoring, workspace, packed_indices, level_count, size, by_ratio
        )
    elif mode == MAJORITIES:
        assign_levels_by_majority(items, scoring, workspace, packed_indices, level_count)
    elif level_count > rules.exhaustive_limit or (is_ordering_exact and level_count > 2):
        search_ordered_subsets(items, scoring, workspace, packed_indices, level_count)
    else:
        search_all_subsets(items, scoring, workspace, packed_indices, level_count, size)
    if workspace.state.best_score > -np.inf:
        _write_groups(
            items, workspace, packed_indices, level_count, count > non_missing_count, mode,
            rules.level_counts[column_index], categories, candidate,
        )  # fmt: skip


@jit_inline
def _write_groups(
    items: ColumnItems,
    workspace: Workspace,
    packed_indices: Pointer,
    level_count: int,
    has_missing: bool,
    mode: int,
    declared_count: int,
    categories: CategoryBuffer,
    candidate: Candidate,
) -> None:
    """Write `workspace.level_branches` to `candidate` and to its range of `categories`."""
    is_multiway, is_one_vs_rest = mode in MULTIWAY_MODES, mode in ONE_VS_REST_MODES
    candidate.kind, candidate.side, candidate.threshold_count = GROUPS, -1, 0
    candidate.cut = 0 if is_one_vs_rest else level_count
    if mode == DECLARED_LEVELS:
        # `categories` starts with 0, 1, 2, ..., which sends each level to its own branch.
        candidate.start, candidate.below, candidate.above = 0, declared_count, declared_count
        return
    keys = get_pointer(categories.keys, candidate.start)
    branches = get_pointer(categories.branches, candidate.start)
    level_branches, present_count = workspace.level_branches, level_count - has_missing
    # Of two subsets, the one with the lowest level is the first branch.
    flip = 0 if is_multiway or is_one_vs_rest or mode == MAJORITIES else level_branches[0]
    for code in range(declared_count if is_one_vs_rest else 0):
        keys[code], branches[code] = code, 1
    written_count = right_count = 0
    for level in range(present_count):
        item = packed_indices[workspace.level_offsets[level]] >> INDEX_SHIFT
        code = to_int64(items.lows[items.value_indices[item]])
        if level_branches[level] >= 0:
            index = code if is_one_vs_rest else written_count
            keys[index], branches[index] = code, level_branches[level] ^ flip
            written_count, right_count = written_count + 1, right_count + (branches[index] > 0)
    candidate.below = declared_count if is_one_vs_rest else written_count
    candidate.above = present_count if is_multiway else 2
    if has_missing:
        candidate.side = level_branches[present_count] ^ flip
    if right_count in (0, written_count):
        # All non-missing levels are in one branch, so this is `IsMissing`, or no split.
        candidate.kind = IS_MISSING
        if not has_missing:
            workspace.state.best_score = -np.inf
