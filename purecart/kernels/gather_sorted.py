"""Deriving the sorted columns of several samples of a table from those of the table."""

from purecart.arrays import Array, Ints
from purecart.kernels.intrinsics import get_pointer, to_int64
from purecart.kernels.jit import kernel
from purecart.kernels.types import INDEX_SHIFT, MISSING_FLAG, NEW_VALUE_FLAG


@kernel
def group_samples_by_row(
    rows: Ints, sample_offsets: Ints, row_cursors: Ints, samples_by_row: Ints
) -> None:
    """Write a (sample, node) pair per sample to `samples_by_row`, grouped by row.

    `row_cursors[row]` is the next free index of a row, and is advanced in place.
    """
    for node in range(len(sample_offsets) - 1):
        for sample in range(sample_offsets[node], sample_offsets[node + 1]):
            index = row_cursors[rows[sample]]
            row_cursors[rows[sample]] = index + 1
            samples_by_row[index, 0], samples_by_row[index, 1] = sample, node


@kernel
def gather_sorted_columns(
    table_indices: Array,
    row_offsets: Ints,
    samples_by_row: Ints,
    sample_offsets: Ints,
    output_indices: Array,
    node_states: Ints,
    column_start: int,
    column_stop: int,
) -> None:
    """Write the packed indices of each node's samples, in the order of their rows in the table.

    Row r has the pairs of `samples_by_row` from `row_offsets[r]` up to the next offset.
    `node_states` is scratch for two numbers per node: its cursor, and the rank of its last value.
    """
    pairs, states = get_pointer(samples_by_row, 0), get_pointer(node_states, 0)
    offsets = get_pointer(row_offsets, 0)
    for column in range(column_start, column_stop):
        source = get_pointer(table_indices, column * table_indices.shape[1])
        output = get_pointer(output_indices, column * output_indices.shape[1])
        for node in range(len(sample_offsets) - 1):
            states[2 * node], states[2 * node + 1] = sample_offsets[node], -1
        value_rank = 0
        for index in range(len(row_offsets) - 1):
            packed = to_int64(source[index])
            row = packed >> INDEX_SHIFT
            value_rank += packed & NEW_VALUE_FLAG
            for pair in range(offsets[row], offsets[row + 1]):
                sample, state = (
                    to_int64(pairs[2 * pair]),
                    get_pointer(states, 2 * pairs[2 * pair + 1]),
                )
                cursor, is_new_value = state[0], value_rank != state[1]
                output[cursor] = sample << INDEX_SHIFT | packed & MISSING_FLAG | is_new_value
                state[0], state[1] = cursor + 1, value_rank
