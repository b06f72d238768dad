"""The scorer and sweep of least absolute deviation, for tables of `RankStatistics`."""

import numpy as np

from purecart.kernels.callbacks import Formula, Parameters
from purecart.kernels.intrinsics import (
    Pointer,
    bitcast,
    count_leading_zeros,
    count_trailing_zeros,
    get_pointer,
    select,
    to_int64,
)
from purecart.kernels.jit import jit_helper, jit_inline
from purecart.kernels.types import INDEX_SHIFT, NEW_VALUE_FLAG

RADIX_BITS = 4
# A lookup table, since a product with a comparison would be compiled to a branch.
_SIGNS = np.array([0.0, 1.0, -1.0])


@jit_inline
def _compute_deviation(
    total: tuple[float, float], below: tuple[float, float], median: float
) -> float:
    """Return the total deviation from `median`, given (weight, sum) overall and below it."""
    return total[1] - 2 * below[1] - median * (total[0] - 2 * below[0])


@jit_helper
def compute_median_deviation(row: Pointer, width: int) -> tuple[float, float]:
    """Return the weight in a row of a table, and its summed deviation from its median."""
    weight = total = below_weight = below_sum = 0.0
    for k in range(0, width - 1, 2):
        weight, total = weight + row[k], total + row[k + 1]
    for k in range(0, width - 1 if weight > 0 else 0, 2):
        if 2 * (below_weight + row[k]) >= weight:
            return weight, _compute_deviation(
                (weight, total), (below_weight, below_sum), row[k + 1] / row[k]
            )
        below_weight, below_sum = below_weight + row[k], below_sum + row[k + 1]
    return 0.0, 0.0


def make_median_scorer(deviation: Formula) -> Formula:
    """Return a scorer of the decrease in `deviation`, per unit of weight."""

    def score(
        tables: Pointer,
        count: int,
        branch_count: int,
        width: int,
        output: Pointer,
        scratch: Pointer,
        parameters: Parameters = (),
    ) -> int:
        for k in range(width):
            scratch[k] = 0.0
        for branch in range(branch_count):
            for k in range(width):
                scratch[k] += tables[branch * width + k]
        weight, parent = deviation(scratch, width)
        for i in range(count):
            children = 0.0
            for row in range(i * branch_count, (i + 1) * branch_count):
                children += deviation(get_pointer(tables, row * width), width)[1]
            output[i] = (parent - children if branch_count > 1 else children) / weight
        return 1

    return score


@jit_inline
def _get_block_offset(slot: int, height: int, size: int) -> int:
    """Return the offset of the sums of the aligned block of 16**height slots around `slot`."""
    return 2 * ((size + slot) >> (RADIX_BITS * height))


@jit_helper
def _write_running_deviations(
    packed_indices: Pointer,
    count: int,
    prefix_length: int,
    step: int,
    slots: Pointer,
    contributions: Pointer,
    slot_count: int,
    output: Pointer,
    sums: Pointer,
) -> None:
    """Add `prefix_length` items in the direction `step`; write their deviation at each split.

    The median moves through a tree of block sums, so that one item costs O(log n) at worst.
    """
    height_count = 1
    while slot_count >> (RADIX_BITS * height_count):
        height_count += 1
    # The blocks of height h start at size / 16**h, with `size` a multiple of the largest block.
    # The gap between heights 0 and 1 holds a bitmap of the occupied slots.
    size = ((slot_count >> (RADIX_BITS * (height_count - 1))) + 1) << (
        RADIX_BITS * (height_count - 1)
    )
    for height in range(height_count):
        for i in range(_get_block_offset(0, height, size), _get_block_offset(size, height, size)):
            sums[i] = 0.0
    occupied = get_pointer(sums, 3 * size // 2)
    for i in range(size // 64 + 1):
        occupied[i] = 0.0
    median, weight, total, below_weight, below_sum = 0, 0.0, 0.0, 0.0, 0.0
    for added_count in range(prefix_length):
        index = added_count if step > 0 else count - 1 - added_count
        item = packed_indices[index] >> INDEX_SHIFT
        slot, item_weight, item_sum = (
            slots[item],
            contributions[2 * item],
            contributions[2 * item + 1],
        )
        for height in range(height_count):
            sums[_get_block_offset(slot, height, size)] += item_weight
            sums[_get_block_offset(slot, height, size) + 1] += item_sum
        occupied[slot >> 6] = bitcast(bitcast(occupied[slot >> 6]) | 1 << (slot & 63))
        weight, total = weight + item_weight, total + item_sum
        is_below = _SIGNS[to_int64(slot < median)]
        below_weight, below_sum = (
            below_weight + item_weight * is_below,
            below_sum + item_sum * is_below,
        )
        split_index = index + 1 if step > 0 else index
        if not packed_indices[split_index] & NEW_VALUE_FLAG:
            continue
        # One step to the next occupied slot usually suffices, and is taken without a branch.
        bits = bitcast(occupied[median >> 6])
        lower, upper = bits << 63 - (median & 63) << 1, bits >> (median & 63) >> 1
        moves_down = (2 * below_weight >= weight) & (lower != 0)
        moves_up = (2 * (below_weight + sums[_get_block_offset(median, 0, size)]) < weight) & (
            upper != 0
        )
        crossed_slot = median - select(moves_down, 1 + count_leading_zeros(lower), 0)
        block, sign = (
            get_pointer(sums, _get_block_offset(crossed_slot, 0, size)),
            _SIGNS[to_int64(moves_up) - moves_down],
        )
        below_weight, below_sum = below_weight + sign * block[0], below_sum + sign * block[1]
        median = crossed_slot + select(moves_up, 1 + count_trailing_zeros(upper), 0)
        while 2 * below_weight >= weight:
            height = 0
            while height + 1 < height_count and not median & ((1 << RADIX_BITS * (height + 1)) - 1):
                if (
                    2 * (below_weight - sums[_get_block_offset(median - 1, height + 1, size)])
                    < weight
                ):
                    break
                height += 1
            block = get_pointer(sums, _get_block_offset(median - 1, height, size))
            below_weight, below_sum = below_weight - block[0], below_sum - block[1]
            median -= 1 << RADIX_BITS * height
        while 2 * (below_weight + sums[_get_block_offset(median, 0, size)]) < weight:
            height = 0
            while height + 1 < height_count and not median & ((1 << RADIX_BITS * (height + 1)) - 1):
                if 2 * (below_weight + sums[_get_block_offset(median, height + 1, size)]) >= weight:
                    break
                height += 1
            block = get_pointer(sums, _get_block_offset(median, height, size))
            below_weight, below_sum = below_weight + block[0], below_sum + block[1]
            median += 1 << RADIX_BITS * height
        block = get_pointer(sums, _get_block_offset(median, 0, size))
        output[split_index] = _compute_deviation(
            (weight, total), (below_weight, below_sum), block[1] / block[0]
        )


@jit_inline
def _write_centred_deviations(
    packed_indices: Pointer, count: int, step: int, contributions: Pointer, output: Pointer
) -> int:
    """Write, for each split, the deviation of one branch's items from the node's median.

    That is the branch's own deviation wherever the two medians are equal, which holds for most
    splits if many targets are tied. Return the item count of the last branch where they differ.
    """
    total_deviation = weight = signed_weight = nonzero_weight = 0.0
    prefix_length = 0
    for added_count in range(count - 1):
        index = added_count if step > 0 else count - 1 - added_count
        split_index, values = (
            index + (step > 0),
            get_pointer(contributions, 2 * (packed_indices[index] >> INDEX_SHIFT)),
        )
        sign = _SIGNS[to_int64(values[1] > 0) + 2 * (values[1] < 0)]
        weight, signed_weight, nonzero_weight = (
            weight + values[0],
            signed_weight + sign * values[0],
            nonzero_weight + abs(sign) * values[0],
        )
        total_deviation = output[split_index] = total_deviation + abs(values[1])
        prefix_length = select(
            (abs(signed_weight) > weight - nonzero_weight)
            & (packed_indices[split_index] & NEW_VALUE_FLAG),
            added_count + 1,
            prefix_length,
        )
    return prefix_length


def make_median_sweep(deviation: Formula) -> Formula:
    """Return the sweep for `make_median_scorer`."""

    def sweep(
        packed_indices: Pointer,
        count: int,
        slots: Pointer,
        contributions: Pointer,
        total: Pointer,
        width: int,
        output: Pointer,
        scratch: Pointer,
        parameters: Parameters = (),
    ) -> int:
        weight, parent = deviation(total, width)
        for step, deviations in (1, output), (-1, scratch):
            prefix_length = _write_centred_deviations(
                packed_indices, count, step, contributions, deviations
            )
            if prefix_length:
                sums = get_pointer(scratch, count)
                _write_running_deviations(
                    packed_indices,
                    count,
                    prefix_length,
                    step,
                    slots,
                    contributions,
                    width // 2,
                    deviations,
                    sums,
                )
        for index in range(1, count):
            output[index] = (parent - output[index] - scratch[index]) / weight
        return 1

    return sweep
