"""Routing of rows from the root to the leaves."""

from typing import NamedTuple

import numpy as np

from purecart.arrays import Array, Floats, Ints
from purecart.kernels.intrinsics import (
    get_pointer,
    maximum,
    minimum,
    prefetch,
    select,
    to_int64,
    to_pointers,
)
from purecart.kernels.jit import jit_helper, jit_inline, kernel
from purecart.kernels.questions import NO_BRANCH, QuestionArrays, RoutingTable
from purecart.kernels.routing import (
    evaluate_linear_model,
    find_fallback_branch,
    read_feature,
    select_branch,
)
from purecart.kernels.types import FeatureMatrix

#: The fast path out of a node: to `child + (value > threshold)`, or for a missing value to
#: `child + missing_branch`. `packed_column` is `column << 2 | missing_branch`. A NaN threshold, or
#: a `missing_branch` of NEEDS_FULL_ROUTING, defers to `find_next_node`. A leaf leads to itself.
TRANSITION_DTYPE = np.dtype([("threshold", "f8"), ("packed_column", "u4"), ("child", "u4")])
NEEDS_FULL_ROUTING = 2
#: The fast path of a question with two groups of levels, whose `threshold` is infinite. Bit k of
#: `right` is set if level k takes branch 1, and of `unlisted` if it counts as missing. The masks
#: of other nodes are 0.
LEVEL_MASKS_DTYPE = np.dtype([("right", "i8"), ("unlisted", "i8")])
#: The bit that all level codes from this one on share. A question that lists one has no masks.
OVERFLOW_BIT = 63

#: This many rows descend together, one depth at a time, so that their cache misses overlap.
ROW_BLOCK_SIZE = 64
#: The rows of a block that have reached a terminal node are removed after this many depths.
DEPTHS_PER_COMPACTION = 3
#: With at most this many columns, most values are read, so the next block is prefetched.
MAX_PREFETCHED_COLUMNS = 64


class Transitions(NamedTuple):
    """The fast paths out of the nodes of a tree.

    Attributes:
        records: One TRANSITION_DTYPE record per node.
        level_masks: One LEVEL_MASKS_DTYPE record per node; None if all would be 0.
    """

    records: Array
    level_masks: Array | None


class CsrArrays(NamedTuple):
    """The `indptr`, `indices` and `data` of a CSR matrix."""

    offsets: Ints
    columns: Ints
    values: Floats


class LeafFractions(NamedTuple):
    """Samples: `fractions[i]` of the row `rows[i]` reaches the leaf `leaves[i]`."""

    rows: Ints
    leaves: Ints
    fractions: Floats


@jit_helper
def find_next_node(routes: RoutingTable, node: int, features: FeatureMatrix, row: int) -> int:
    """Return the child that takes all of `row`, or `node` if it is a leaf or divides the row."""
    start, stop = routes.question_offsets[node], routes.question_offsets[node + 1]
    branch = select_branch(routes.questions, start, stop, features, row)
    first_child, child_stop = routes.child_offsets[node], routes.child_offsets[node + 1]
    if branch == NO_BRANCH:
        branch = find_fallback_branch(routes.fallback_fractions, first_child, child_stop)
    return node if branch == NO_BRANCH else first_child + branch


@jit_inline
def _read_level_bits(level_masks: Array | None, node: int, value: float) -> tuple[bool, bool]:
    """Return the `right` and `unlisted` bits of `node` for the level code `value`."""
    # numba removes the branch on None only if `level_masks` is a parameter.
    if level_masks is not None:
        masks = level_masks[np.uint64(node)]
        bit = to_int64(maximum(minimum(value, float(OVERFLOW_BIT)), 0.0))
        return masks.right >> bit & 1 != 0, masks.unlisted >> bit & 1 != 0
    return False, False


@jit_inline
def follow_transition(
    transitions: Transitions, node: int, features: FeatureMatrix, row: int
) -> int:
    """Return `find_next_node` without a conditional jump, or -1 if that function is needed."""
    transition = transitions.records[np.uint64(node)]
    threshold, value = (
        transition.threshold,
        read_feature(features, row, transition.packed_column >> 2),
    )
    is_right_level, is_unlisted = _read_level_bits(transitions.level_masks, node, value)
    is_missing, is_right = (value != value) | is_unlisted, (value > threshold) | is_right_level
    branch = select(is_missing, transition.packed_column & 3, to_int64(is_right))
    needs_full_routing = (branch == NEEDS_FULL_ROUTING) | (threshold != threshold)
    return select(needs_full_routing, -1, to_int64(transition.child + branch))


@jit_inline
def _prefetch_rows(features: FeatureMatrix, column_count: int, row: int) -> None:
    """Prefetch the eight rows from `row` on, in either memory order."""
    stride = features.column_stride if features.row_stride == 1 else 8
    for cache_line in range(column_count):
        prefetch(get_pointer(features.values, row * features.row_stride + cache_line * stride))


@jit_helper
def _route_blocks(
    transitions: Transitions,
    routing_table: RoutingTable,
    matrix: FeatureMatrix,
    terminal_nodes: Ints,
    scratch: Ints,
    start: int,
    stop: int,
) -> None:
    active_rows = get_pointer(scratch, 0)
    nodes, previous = get_pointer(scratch, ROW_BLOCK_SIZE), get_pointer(scratch, 2 * ROW_BLOCK_SIZE)
    column_count = len(matrix.values) // maximum(len(terminal_nodes), 1)
    prefetch_count = ROW_BLOCK_SIZE * (column_count <= MAX_PREFETCHED_COLUMNS)
    routes, features = to_pointers((routing_table, matrix))
    for base in range(start, stop, ROW_BLOCK_SIZE):
        count, results = minimum(ROW_BLOCK_SIZE, stop - base), get_pointer(terminal_nodes, base)
        for i in range(count):
            active_rows[i], nodes[i] = i, 0
        prefetch_row, prefetch_stop = base + count, minimum(base + count + prefetch_count, stop)
        while count:
            for _ in range(DEPTHS_PER_COMPACTION):
                if prefetch_row < prefetch_stop:
                    _prefetch_rows(features, column_count, prefetch_row)
                prefetch_row, nodes, previous = prefetch_row + 8, previous, nodes
                # Full routing has a separate loop, so that this one keeps its values in registers.
                node_bits = 0
                for i in range(count):
                    row = base + active_rows[i]
                    node = nodes[i] = follow_transition(transitions, previous[i], features, row)
                    node_bits |= node
                for i in range(count if node_bits < 0 else 0):
                    if np.int32(nodes[i]) < 0:
                        row = base + active_rows[i]
                        nodes[i] = find_next_node(routes, previous[i], features, row)
            # Inside the loop above, these stores would serialise the loads on some processors.
            active_count = 0
            for i in range(count):
                row, node, has_moved = active_rows[i], nodes[i], nodes[i] != previous[i]
                results[row], active_rows[active_count], nodes[active_count] = node, row, node
                active_count += has_moved
            count = active_count


@kernel
def route_dense_rows(
    transitions: Transitions,
    routes: RoutingTable,
    features: FeatureMatrix,
    terminal_nodes: Ints,
    scratch: Ints,
    start: int,
    stop: int,
) -> None:
    """Write the leaf of each row from `start` to `stop`, or the split that first divides it.

    `scratch` has 3 * ROW_BLOCK_SIZE elements.
    """
    _route_blocks(transitions, routes, features, terminal_nodes, scratch, start, stop)


@kernel
def route_sparse_rows(
    transitions: Transitions,
    routes: RoutingTable,
    block: FeatureMatrix,
    terminal_nodes: Ints,
    scratch: Ints,
    matrix: CsrArrays,
    written_indices: Ints,
    start: int,
    stop: int,
) -> None:
    """Do what `route_dense_rows` does, scattering a few rows at a time into `block`.

    `block` is a column-major matrix of zeros; `written_indices` records which elements to reset.
    """
    offsets, columns, values = to_pointers(matrix)
    block_values, block_row_count = get_pointer(block.values, 0), block.column_stride
    for base in range(start, stop, block_row_count):
        count = minimum(block_row_count, stop - base)
        indices = get_pointer(written_indices, -offsets[base])
        for i in range(count):
            k = offsets[base + i]
            while k < offsets[base + i + 1]:
                index = indices[k] = columns[k] * block_row_count + i
                block_values[index], k = block_values[index] + values[k], k + 1
        _route_blocks(transitions, routes, block, terminal_nodes[base:], scratch, 0, count)
        for k in range(offsets[base], offsets[base + count]):
            block_values[indices[k]] = 0.0


@kernel
def write_leaf_fractions(
    transitions: Transitions,
    routing_table: RoutingTable,
    matrix: FeatureMatrix,
    rows: Ints,
    terminal_nodes: Ints,
    start: int,
    stack_nodes: Ints,
    stack_fractions: Floats,
    output: LeafFractions,
) -> tuple[int, int]:
    """Route `rows[start:]` on from their `terminal_nodes`, while `output` can hold another row.

    Return the next `start` and the number of samples written. The stack has one element per leaf.
    """
    routes, features = to_pointers((routing_table, matrix))
    count = 0
    while start < len(rows) and count + len(stack_nodes) <= len(output.rows):
        row, stack_size = rows[start], 1
        stack_nodes[0], stack_fractions[0] = terminal_nodes[row], 1.0
        while stack_size:
            stack_size -= 1
            node, fraction, previous = stack_nodes[stack_size], stack_fractions[stack_size], -1
            while node != previous:
                previous, node = node, follow_transition(transitions, node, features, row)
                node = find_next_node(routes, previous, features, row) if node < 0 else node
            first_child, child_stop = routes.child_offsets[node], routes.child_offsets[node + 1]
            if first_child == child_stop:
                output.rows[count], output.leaves[count] = row, node
                output.fractions[count] = fraction
                count += 1
            for child in range(child_stop - 1, first_child - 1, -1):
                if routes.fallback_fractions[child] > 0:
                    stack_nodes[stack_size] = child
                    stack_fractions[stack_size] = fraction * routes.fallback_fractions[child]
                    stack_size += 1
        start += 1
    return start, count


@kernel
def sum_leaf_outputs(rows: Ints, fractions: Floats, outputs: Floats) -> int:
    """Sum `fractions * outputs` over each run of equal `rows`, and return the number of runs.

    The distinct rows and their sums overwrite the start of `rows` and `outputs`.
    """
    run, previous_row = -1, -1
    for i in range(len(rows)):
        is_new_row, previous_row = rows[i] != previous_row, rows[i]
        run += is_new_row
        rows[run] = previous_row
        for k in range(outputs.shape[1]):
            outputs[run, k] = (
                select(is_new_row, 0.0, outputs[run, k]) + outputs[i, k] * fractions[i]
            )
    return run + 1


@kernel
def apply_linear_models(
    equations: QuestionArrays, models: Ints, features: FeatureMatrix, rows: Ints, outputs: Floats
) -> None:
    """Overwrite `outputs[i]` with the value of model `models[i]` on `rows[i]`, if it is finite."""
    for i in range(len(rows)):
        if models[i] >= 0:
            default = outputs[i, 0]
            outputs[i, 0] = evaluate_linear_model(equations, models[i], features, rows[i], default)


@kernel
def find_deciding_question(
    routes: RoutingTable, node: int, features: FeatureMatrix, row: int
) -> tuple[int, int]:
    """Return the rank of the first question of `node` that routes `row`, and the branch.

    Rank 0 is the primary question. If none routes the row, the branch is NO_BRANCH.
    """
    start = routes.question_offsets[node]
    for index in range(start, routes.question_offsets[node + 1]):
        branch = select_branch(routes.questions, index, index + 1, features, row)
        if branch != NO_BRANCH:
            return index - start, branch
    return 0, NO_BRANCH
