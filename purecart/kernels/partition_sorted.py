"""The stable partition of presorted columns among child nodes."""

from purecart.arrays import Array, Ints, Mask
from purecart.kernels.intrinsics import Pointer, get_pointer, select, to_int64
from purecart.kernels.jit import PlainTuple, jit_inline, kernel
from purecart.kernels.questions import NO_BRANCH
from purecart.kernels.types import INDEX_SHIFT, MISSING_FLAG, NEW_VALUE_FLAG, PartitionMap


@jit_inline
def _partition_binary(
    source: Pointer,
    count: int,
    new_indices: Pointer,
    left: Pointer,
    right_start: int,
    right: Pointer,
    has_ties: bool,
) -> int:
    """Write the samples with a new index below `right_start` to `left`, and the rest to `right`.

    Return the number written to `right`. Each sample is written to both outputs and only one
    cursor advances, because a branch here would be mispredicted.
    """
    right_count = 0
    if not has_ties:
        for index in range(count):
            sample = to_int64(new_indices[source[index] >> INDEX_SHIFT])
            left[index - right_count] = right[right_count] = sample << INDEX_SHIFT | NEW_VALUE_FLAG
            right_count += sample >= right_start
        return right_count
    # A sample starts a new value if any sample did since the previous one on the same side.
    left_flag = right_flag = 0
    for index in range(count):
        packed = to_int64(source[index])
        sample = to_int64(new_indices[packed >> INDEX_SHIFT])
        repacked = sample << INDEX_SHIFT | packed & (MISSING_FLAG | NEW_VALUE_FLAG)
        is_right = sample >= right_start
        left[index - right_count], right[right_count] = repacked | left_flag, repacked | right_flag
        left_flag = select(is_right, left_flag | packed & NEW_VALUE_FLAG, 0)
        right_flag = select(is_right, 0, right_flag | packed & NEW_VALUE_FLAG)
        right_count += is_right
    return right_count


@jit_inline
def _append_to_child(
    output: Pointer, state: Pointer, sample: int, packed: int, value_rank: int
) -> None:
    """Append `sample` to a child, whose `state` is its cursor and the rank of its last value."""
    index, is_new_value = state[0], value_rank != state[1]
    output[index] = sample << INDEX_SHIFT | packed & MISSING_FLAG | is_new_value
    state[0], state[1] = index + 1, value_rank


@kernel
def partition_sorted_columns(
    packed_indices: Array,
    has_ties: Mask,
    plain_partition_map: PlainTuple,
    sample_offsets: Ints,
    required_mask: Mask,
    output_indices: Array,
    index_buffer: Array,
    branch_states: Ints,
    column_start: int,
    column_stop: int,
) -> None:
    """Partition the sorted columns from `column_start` to `column_stop` into `output_indices`.

    `sample_offsets` and `required_mask` describe the children; a split with no required child is
    skipped. The output may be `packed_indices` itself if no sample was divided. The scratch arrays
    are `index_buffer`, with an element per sample, and `branch_states`, with two per branch.
    """
    partition_map = PartitionMap(*plain_partition_map)
    new_indices = get_pointer(partition_map.new_indices, 0)
    branches, buffer = get_pointer(partition_map.branches, 0), get_pointer(index_buffer, 0)
    for i in range(len(partition_map.nodes)):
        node, first_child = partition_map.nodes[i], partition_map.child_offsets[i]
        branch_count = partition_map.child_offsets[i + 1] - first_child
        is_required = False
        for child in range(first_child, first_child + branch_count):
            is_required |= required_mask[child]
        if not is_required:
            continue
        start = partition_map.parent_offsets[node]
        count = partition_map.parent_offsets[node + 1] - start
        offsets = get_pointer(sample_offsets, first_child)
        fractions = get_pointer(partition_map.fallback_fractions, first_child)
        is_undivided_binary = branch_count == 2 and offsets[2] - offsets[0] == count
        for column in range(column_start, column_stop):
            source = get_pointer(packed_indices, column * packed_indices.shape[1] + start)
            output = get_pointer(output_indices, column * output_indices.shape[1])
            if is_undivided_binary:
                left, right = get_pointer(output, offsets[0]), get_pointer(output, offsets[1])
                right_count = _partition_binary(
                    source, count, new_indices, left, offsets[1], buffer, has_ties[column]
                )
                for index in range(right_count):
                    right[index] = buffer[index]
                continue
            for index in range(count):
                buffer[index] = source[index]
            for branch in range(branch_count):
                state = get_pointer(branch_states, 2 * branch)
                state[0], state[1] = offsets[branch], 0
            value_rank = 0
            for index in range(count):
                packed = to_int64(buffer[index])
                sample_branch = branches[packed >> INDEX_SHIFT]
                new_index = to_int64(new_indices[packed >> INDEX_SHIFT])
                value_rank += packed & NEW_VALUE_FLAG
                if sample_branch != NO_BRANCH:
                    state = get_pointer(branch_states, 2 * sample_branch)
                    _append_to_child(output, state, new_index, packed, value_rank)
                    continue
                for branch in range(branch_count):
                    if fractions[branch] > 0:
                        state = get_pointer(branch_states, 2 * branch)
                        sample = offsets[branch + 1] - new_index
                        _append_to_child(output, state, sample, packed, value_rank)
