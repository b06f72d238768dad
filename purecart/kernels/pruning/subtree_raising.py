"""Error-based pruning with subtree raising, as one traversal of the training rows.

A `position` indexes the input tree; `node_at_position[position]` is the node there after raising.
A raised node keeps the positions of its children. A row is *fractional* once a missing value has
divided its weight among branches. Other rows stay in their leaves when their subtree is raised, so
a trial of raising routes only fractional rows and rows from sibling subtrees.
"""

from typing import NamedTuple

import numpy as np

from purecart.arrays import TOLERANCE, Floats, Ints
from purecart.kernels.intrinsics import maximum, minimum, to_pointers
from purecart.kernels.jit import jit_helper, kernel
from purecart.kernels.pruning.error_bound import ERROR_MARGIN, ConfidenceBound, estimate_leaf_errors
from purecart.kernels.pruning.repartition import (
    ALWAYS,
    BUFFER_FULL,
    IF_DIVIDED,
    NEVER,
    NodeRanges,
    SampleStack,
    partition_rows,
    sum_branch_weights,
)
from purecart.kernels.questions import RoutingTable
from purecart.kernels.types import FeatureMatrix

#: The kernel returns after about this many samples, so that KeyboardInterrupt can be raised.
MAX_SAMPLES_PER_CALL = 10_000_000


class RaisingInput(NamedTuple):
    """The read-only inputs: the tree, its training rows and the error estimate."""

    routes: RoutingTable
    features: FeatureMatrix
    labels: Ints
    bound: ConfidenceBound


class NodeState(NamedTuple):
    """The tree as pruned so far.

    Attributes:
        node_at_position: The node at each position.
        counts: Each node's class counts; the last row is scratch.
        undivided_counts: The class counts of its rows that are not fractional.
        errors: The estimated errors of its subtree.
        is_leaf: Whether it is a leaf.
        is_pruned: Whether its subtree has been pruned, and has received no rows since.
        is_recounted: Whether it has received rows through raising.
    """

    node_at_position: Ints
    counts: Floats
    undivided_counts: Floats
    errors: Floats
    is_leaf: Ints
    is_pruned: Ints
    is_recounted: Ints


class TraversalStack(NamedTuple):
    """A depth-first traversal: the pending positions, each with the sample stack's top for it."""

    positions: Ints
    tops: Ints
    ranges: NodeRanges

    @classmethod
    def from_fractions(cls, fallback_fractions: Floats) -> TraversalStack:
        """Return a traversal of the tree whose nodes have these `fallback_fractions`."""
        positions, tops = np.zeros((2, len(fallback_fractions)), np.int64)
        return cls(positions, tops, NodeRanges.from_fractions(fallback_fractions))


class RaisingState(NamedTuple):
    """The arguments of `continue_pruning`, which persist between its calls.

    Attributes:
        inputs: The read-only inputs.
        nodes: The tree as pruned so far.
        stack: The samples of the pending positions.
        traversal: The pruning traversal.
        trial: The traversal that evaluates one raise.
        trial_nodes: The nodes whose counts that raise would change.
    """

    inputs: RaisingInput
    nodes: NodeState
    stack: SampleStack
    traversal: TraversalStack
    trial: TraversalStack
    trial_nodes: Ints


@kernel
def continue_pruning(arrays: RaisingState, pending_count: int) -> tuple[int, bool]:
    """Resume the traversal; return the new `pending_count`, and whether the sample stack is full.

    A split's position is visited to partition its samples, and again, stored as `~position`, to
    prune it after its children.
    """
    state = to_pointers(arrays)
    inputs, nodes, stack, traversal, _, _ = state
    ranges, child_offsets, sample_count = traversal.ranges, inputs.routes.child_offsets, 0
    while pending_count and sample_count < MAX_SAMPLES_PER_CALL:
        visit, top = traversal.positions[pending_count - 1], traversal.tops[pending_count - 1]
        position = maximum(visit, ~visit)
        node = nodes.node_at_position[position]
        sample_count += 1 + ranges.stops[position] - ranges.starts[position]
        if visit < 0:
            trial_sample_count = _prune_split(state, position, top)
            if trial_sample_count == BUFFER_FULL:
                return pending_count, True
            sample_count += trial_sample_count
            # Visit the position once more: a node that was raised into it is pruned again.
            traversal.positions[pending_count - 1] = position
        elif nodes.is_pruned[node]:
            pending_count -= 1
        elif nodes.is_leaf[node]:
            for k in range(nodes.undivided_counts.shape[1]):
                nodes.undivided_counts[node, k] = 0.0
            nodes.errors[node] = _count_leaf_classes(inputs, nodes, node, stack, ranges, position)
            nodes.is_pruned[node] = True
        else:
            recompute = ALWAYS if nodes.is_recounted[node] else NEVER
            new_top = partition_rows(
                inputs.routes, inputs.features, stack, ranges, node, position, top, recompute
            )
            if new_top == BUFFER_FULL:
                return pending_count, True
            traversal.positions[pending_count - 1] = ~position
            for child in range(child_offsets[node], child_offsets[node + 1]):
                traversal.positions[pending_count], traversal.tops[pending_count] = child, new_top
                pending_count += 1
    return pending_count, False


@jit_helper
def _prune_split(state: RaisingState, position: int, top: int) -> int:
    """Keep the split at `position`, collapse it, or raise its heaviest child.

    Return the number of samples routed, or BUFFER_FULL.
    """
    inputs, nodes, stack, traversal, trial, trial_nodes = state
    node, ranges = nodes.node_at_position[position], traversal.ranges
    counts, undivided_counts = nodes.counts, nodes.undivided_counts
    for k in range(counts.shape[1]):
        counts[node, k] = undivided_counts[node, k] = 0.0
    first_child = inputs.routes.child_offsets[node]
    split_errors, max_weight, heaviest = 0.0, 0.0, position
    for child_position in range(first_child, inputs.routes.child_offsets[node + 1]):
        child = nodes.node_at_position[child_position]
        for k in range(counts.shape[1]):
            counts[node, k] += counts[child, k]
            undivided_counts[node, k] += undivided_counts[child, k]
        split_errors += nodes.errors[child]
        weight = _get_node_weight(counts, child)
        if weight >= max_weight * (1 - TOLERANCE):
            max_weight, heaviest = weight, child_position
    leaf_errors = raised_errors = estimate_leaf_errors(inputs.bound, counts, node)

    raised_node, node_count, sample_count = nodes.node_at_position[heaviest], 0, 0
    if not nodes.is_leaf[raised_node]:
        if top + ranges.stops[position] - ranges.starts[position] > stack.capacity:
            return BUFFER_FULL
        stop = _copy_rerouted_samples(
            stack, ranges, position, heaviest, heaviest - first_child, top
        )
        trial.ranges.starts[heaviest], trial.ranges.stops[heaviest] = top, stop
        node_count, raised_errors, sample_count = _estimate_raised_errors(state, heaviest)
        if node_count == BUFFER_FULL:
            return BUFFER_FULL

    if leaf_errors <= minimum(split_errors, raised_errors) + ERROR_MARGIN:
        nodes.is_leaf[node], nodes.errors[node] = True, leaf_errors
    elif raised_errors <= split_errors + ERROR_MARGIN:
        nodes.node_at_position[position] = raised_node
        for i in range(node_count):
            nodes.is_pruned[trial_nodes[i]], nodes.is_recounted[trial_nodes[i]] = False, True
    else:
        nodes.errors[node] = split_errors
    nodes.is_pruned[node] = True
    return sample_count


@jit_helper
def _copy_rerouted_samples(
    stack: SampleStack, ranges: NodeRanges, position: int, child: int, branch: int, top: int
) -> int:
    """Push the samples of `position` that are fractional or not in `child`; return the new top."""
    child_start, child_stop = ranges.starts[child], ranges.stops[child]
    has_divided_rows = child_start >= ranges.stops[position]
    for sample in range(ranges.starts[position], ranges.stops[position]):
        row = stack.rows[top] = stack.rows[sample]
        stack.weights[top] = stack.weights[sample]
        if has_divided_rows:
            is_from_sibling = stack.branches[sample] != branch
        else:
            is_from_sibling = (sample < child_start) | (sample >= child_stop)
        top += is_from_sibling | stack.is_fractional[row]
    return top


@jit_helper
def _estimate_raised_errors(state: RaisingState, position: int) -> tuple[int, float, int]:
    """Route the trial samples of `position` through its subtree, adding them to undivided rows.

    List the affected nodes in `state.trial_nodes`. Return their number (or BUFFER_FULL), the
    subtree's estimated errors and the number of samples routed.
    """
    inputs, nodes, stack, _, trial, trial_nodes = state
    ranges, child_offsets, scratch = (
        trial.ranges,
        inputs.routes.child_offsets,
        len(nodes.counts) - 1,
    )
    trial.positions[0], trial.tops[0] = position, ranges.stops[position]
    pending_count, node_count, errors, sample_count = 1, 0, 0.0, 0
    while pending_count:
        pending_count -= 1
        position, top = trial.positions[pending_count], trial.tops[pending_count]
        node = trial_nodes[node_count] = nodes.node_at_position[position]
        node_count += 1
        sample_count += ranges.stops[position] - ranges.starts[position]
        if nodes.is_leaf[node]:
            for k in range(nodes.undivided_counts.shape[1]):
                nodes.undivided_counts[scratch, k] = nodes.undivided_counts[node, k]
            errors += _count_leaf_classes(inputs, nodes, scratch, stack, ranges, position)
            continue
        for child_position in range(child_offsets[node], child_offsets[node + 1]):
            child = nodes.node_at_position[child_position]
            ranges.non_missing_weights[child_position] = _get_node_weight(
                nodes.undivided_counts, child
            )
        new_top = partition_rows(
            inputs.routes, inputs.features, stack, ranges, node, position, top, IF_DIVIDED
        )
        if new_top == BUFFER_FULL:
            return BUFFER_FULL, errors, sample_count
        for child_position in range(child_offsets[node], child_offsets[node + 1]):
            child = nodes.node_at_position[child_position]
            is_empty = ranges.starts[child_position] == ranges.stops[child_position]
            undivided_weight = ranges.non_missing_weights[child_position]
            if is_empty and _get_node_weight(nodes.counts, child) == undivided_weight:
                errors += nodes.errors[child]
            else:
                trial.positions[pending_count], trial.tops[pending_count] = child_position, new_top
                pending_count += 1
    return node_count, errors, sample_count


@jit_helper
def _get_node_weight(counts: Floats, node: int) -> float:
    weight = 0.0
    for k in range(counts.shape[1]):
        weight += counts[node, k]
    return weight


@jit_helper
def _count_leaf_classes(
    inputs: RaisingInput,
    nodes: NodeState,
    node: int,
    stack: SampleStack,
    ranges: NodeRanges,
    position: int,
) -> float:
    """Add the samples of `position` to the undivided counts of `node`; estimate its errors."""
    start, stop, class_count = (
        ranges.starts[position],
        ranges.stops[position],
        nodes.counts.shape[1],
    )
    for sample in range(start, stop):
        row = stack.rows[sample]
        stack.branches[sample] = inputs.labels[row] + class_count * stack.is_fractional[row]
    sum_branch_weights(stack, start, stop, 2 * class_count)
    for k in range(class_count):
        nodes.undivided_counts[node, k] += stack.sums[k]
        nodes.counts[node, k] = nodes.undivided_counts[node, k] + stack.sums[class_count + k]
    return estimate_leaf_errors(inputs.bound, nodes.counts, node)
