"""Partitioning of a node's training rows among its children, for subtree raising."""

from typing import NamedTuple

import numpy as np

from purecart.arrays import Floats, Ints
from purecart.kernels.intrinsics import Pointer, get_pointer, maximum
from purecart.kernels.jit import jit_helper
from purecart.kernels.questions import NO_BRANCH, RoutingTable
from purecart.kernels.reproducible_sum import add_compensated, get_rounding_constants
from purecart.kernels.routing import evaluate_question_on_rows, find_fallback_branch, select_branch
from purecart.kernels.types import FeatureMatrix

#: The result of `partition_rows` when the stack's capacity is too small.
BUFFER_FULL = -1
#: When `partition_rows` recomputes fallback fractions. A trial needs them only to divide rows.
NEVER, ALWAYS, IF_DIVIDED = range(3)


class SampleStack(NamedTuple):
    """A stack of samples, which are rows with weights.

    Attributes:
        rows: Each sample's row.
        weights: Its weight.
        branches: Its branch at the split that last partitioned it.
        capacity: The length of those three arrays.
        is_fractional: For each row of the data, whether it has been divided among branches.
        cursors: Scratch: one integer for NO_BRANCH, then one for each branch.
        sums: Scratch: two floats for NO_BRANCH, then two for each branch.
    """

    rows: Ints
    weights: Floats
    branches: Ints
    capacity: int
    is_fractional: Ints
    cursors: Ints
    sums: Floats

    @classmethod
    def from_weights(cls, weights: Floats, max_branches: int) -> SampleStack:
        """Return a stack that contains every row, with scratch for `max_branches` branches."""
        rows, is_fractional = np.arange(len(weights)), np.zeros(len(weights), np.int8)
        cursors, sums = np.empty(1 + max_branches, np.int64), np.empty(2 + 2 * max_branches)
        return cls(rows, weights, rows, 0, is_fractional, cursors, sums).resize(3 * len(rows))

    def resize(self, capacity: int) -> SampleStack:
        """Return a stack with the same samples and a greater `capacity`."""
        (rows, branches), weights = np.empty((2, capacity), np.int32), np.empty(capacity)
        for new, old in (rows, self.rows), (weights, self.weights), (branches, self.branches):
            new[: len(old)] = old
        return self._replace(rows=rows, weights=weights, branches=branches, capacity=capacity)


class NodeRanges(NamedTuple):
    """For each tree position: its range of the stack, fallback fraction and non-missing weight."""

    starts: Ints
    stops: Ints
    fallback_fractions: Floats
    non_missing_weights: Floats

    @classmethod
    def from_fractions(cls, fallback_fractions: Floats) -> NodeRanges:
        """Return empty ranges with a copy of `fallback_fractions`."""
        starts, stops = np.zeros((2, len(fallback_fractions)), np.int64)
        return cls(starts, stops, fallback_fractions.copy(), np.zeros(len(fallback_fractions)))


@jit_helper
def sum_branch_weights(stack: SampleStack, start: int, stop: int, branch_count: int) -> None:
    """Write to `stack.sums` the weight of each branch in a range, independently of sample order."""
    max_weight, sums = 0.0, get_pointer(stack.sums, 2)
    for k in range(2 + 2 * branch_count):
        stack.sums[k] = 0.0
    for sample in range(start, stop):
        max_weight = maximum(stack.weights[sample], max_weight)
    constants = get_rounding_constants(max_weight * (stop - start), 1.0 * (stop - start))
    for sample in range(start, stop):
        pair = get_pointer(sums, 2 * stack.branches[sample])
        pair[0], pair[1] = add_compensated(pair[0], pair[1], stack.weights[sample], constants)
    for branch in range(branch_count):
        stack.sums[branch] = sums[2 * branch] + sums[2 * branch + 1]


@jit_helper
def _copy_samples(
    rows: Pointer, weights: Pointer, source: int, destination: int, count: int, factor: float
) -> None:
    for i in range(count):
        rows[destination + i] = rows[source + i]
        weights[destination + i] = weights[source + i] * factor


@jit_helper
def _partition_binary(
    rows: Pointer, weights: Pointer, branches: Pointer, start: int, stop: int, top: int
) -> int:
    """Move branch 0's samples before branch 1's, and return the boundary.

    Return NO_BRANCH, and move nothing, if any sample has no branch. The loop is branch-free: it
    writes each sample to both destinations and advances one of them.
    """
    branch_bits = right_count = 0
    for sample in range(start, stop):
        branch_bits |= branches[sample]
    if branch_bits < 0:
        return NO_BRANCH
    for sample in range(start, stop):
        row, weight, branch = rows[sample], weights[sample], branches[sample]
        rows[sample - right_count], weights[sample - right_count] = row, weight
        rows[top + right_count], weights[top + right_count] = row, weight
        right_count += branch
    _copy_samples(rows, weights, top, stop - right_count, right_count, 1.0)
    return stop - right_count


@jit_helper
def _update_fractions(
    added_weights: Pointer, weights: Pointer, fractions: Pointer, count: int
) -> None:
    """Set `fractions` in proportion to `weights + added_weights`, unless those are all 0."""
    total = 0.0
    for branch in range(count):
        total += weights[branch] + added_weights[branch]
    for branch in range(count if total > 0 else 0):
        fractions[branch] = (weights[branch] + added_weights[branch]) / total


@jit_helper
def _assign_branches(
    routes: RoutingTable,
    features: FeatureMatrix,
    stack: SampleStack,
    node: int,
    start: int,
    stop: int,
    fallback_branch: int,
) -> None:
    """Write `stack.branches[start:stop]` from the question, surrogates and fallback of `node`."""
    primary, question_stop = routes.question_offsets[node], routes.question_offsets[node + 1]
    rows, branches = get_pointer(stack.rows, start), get_pointer(stack.branches, start)
    evaluate_question_on_rows(routes.questions, primary, features, rows, stop - start, branches)
    if primary + 1 < question_stop or fallback_branch != NO_BRANCH:
        for i in range(stop - start):
            if branches[i] == NO_BRANCH:
                branch = select_branch(
                    routes.questions, primary + 1, question_stop, features, rows[i]
                )
                branches[i] = fallback_branch if branch == NO_BRANCH else branch


@jit_helper
def partition_rows(
    routes: RoutingTable,
    features: FeatureMatrix,
    stack: SampleStack,
    ranges: NodeRanges,
    node: int,
    position: int,
    top: int,
    recompute: int,
) -> int:
    """Partition the samples of `position` among the children of `node`, and set their `ranges`.

    Return the new stack top, or BUFFER_FULL. The samples are permuted in place, unless rows are
    divided: then the children's samples are pushed at `top`, and the parent's keep their order and
    `branches`. `recompute` selects when fallback fractions are recomputed, from the non-missing
    weight of these samples plus the children's `ranges.non_missing_weights`.
    """
    start, stop = ranges.starts[position], ranges.stops[position]
    first_child, child_stop = routes.child_offsets[node], routes.child_offsets[node + 1]
    branch_count = child_stop - first_child
    rows, weights = get_pointer(stack.rows, 0), get_pointer(stack.weights, 0)
    branches, cursors = get_pointer(stack.branches, 0), get_pointer(stack.cursors, 1)
    starts, stops = get_pointer(ranges.starts, first_child), get_pointer(ranges.stops, first_child)
    fractions = get_pointer(ranges.fallback_fractions, first_child)
    cursors[NO_BRANCH] = 0
    for branch in range(branch_count):
        cursors[branch], fractions[branch] = 0, routes.fallback_fractions[first_child + branch]

    fallback_branch = find_fallback_branch(routes.fallback_fractions, first_child, child_stop)
    _assign_branches(routes, features, stack, node, start, stop, fallback_branch)
    if branch_count == 2 and recompute != ALWAYS and top + stop - start <= stack.capacity:
        boundary = _partition_binary(rows, weights, branches, start, stop, top)
        if boundary != NO_BRANCH:
            starts[0], stops[0], starts[1], stops[1] = start, boundary, boundary, stop
            return top

    # Counting sort into the space above `top`, with the divided samples last.
    for sample in range(start, stop):
        cursors[branches[sample]] += 1
    divided_count, end = cursors[NO_BRANCH], top
    needs_fractions = recompute == ALWAYS or (recompute == IF_DIVIDED and divided_count > 0)
    if fallback_branch == NO_BRANCH and needs_fractions:
        sum_branch_weights(stack, start, stop, branch_count)
        non_missing_weights = get_pointer(ranges.non_missing_weights, first_child)
        _update_fractions(stack.sums, non_missing_weights, fractions, branch_count)
    for branch in range(branch_count):
        size = cursors[branch] + divided_count * (fractions[branch] > 0)
        starts[branch], cursors[branch], stops[branch], end = end, end, end + size, end + size
    if end + divided_count > stack.capacity:
        return BUFFER_FULL
    cursors[NO_BRANCH] = end
    for sample in range(start, stop):
        index = cursors[branches[sample]]
        rows[index], weights[index] = rows[sample], weights[sample]
        cursors[branches[sample]] = index + 1

    if not divided_count:
        _copy_samples(rows, weights, top, start, stop - start, 1.0)
        for branch in range(branch_count):
            starts[branch] += start - top
            stops[branch] += start - top
        return top
    for branch in range(branch_count):
        count = stops[branch] - cursors[branch]
        _copy_samples(rows, weights, end, cursors[branch], count, fractions[branch])
    if recompute != IF_DIVIDED:
        for sample in range(end, end + divided_count):
            stack.is_fractional[rows[sample]] = True
    return end
