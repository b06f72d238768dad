"""Assigning samples to branches, and partitioning them among child nodes."""

from purecart.arrays import Floats, Ints
from purecart.kernels.intrinsics import (
    PREFETCH_DISTANCE,
    get_pointer,
    minimum,
    prefetch,
    select,
    to_int64,
    to_pointers,
)
from purecart.kernels.jit import PlainTuple, kernel
from purecart.kernels.questions import NO_BRANCH, QuestionArrays, RoutingTable
from purecart.kernels.reproducible_sum import (
    SAMPLE_COUNT,
    WEIGHT_BOUND,
    get_rounding_constant,
    round_weight_to_grid,
)
from purecart.kernels.routing import evaluate_question_on_rows, find_fallback_branch, select_branch
from purecart.kernels.types import FeatureMatrix, NodeSamples, PartitionMap

#: How many nodes ahead `assign_branches` prefetches feature values.
NODE_PREFETCH_DISTANCE = 3


@kernel
def assign_branches(
    plain_samples: PlainTuple,
    plain_features: PlainTuple,
    nodes: Ints,
    plain_questions: PlainTuple,
    child_offsets: Ints,
    sum_bounds: Floats,
    is_weighted: bool,
    sample_branches: Ints,
    child_counts: Ints,
    child_weights: Floats,
    node_start: int,
    node_stop: int,
) -> None:
    """Evaluate question i on the samples of `nodes[i]`, for i from `node_start` to `node_stop`.

    Write each sample's branch, and add to the sample count and weight of each child.
    `child_counts` has one extra element, which is set to 1 if any sample gets NO_BRANCH.
    """
    rows, weights, offsets = to_pointers(NodeSamples(*plain_samples))
    features = to_pointers(FeatureMatrix(*plain_features))
    questions = to_pointers(QuestionArrays(*plain_questions))
    branches = get_pointer(sample_branches, 0)
    for i in range(node_start, node_stop):
        node = nodes[i]
        start, stop = offsets[node], offsets[node + 1]
        counts = get_pointer(child_counts, child_offsets[i])
        totals = get_pointer(child_weights, child_offsets[i])
        rounding_constant = 0.0
        if len(sum_bounds):
            weight_bound = sum_bounds[node, SAMPLE_COUNT] * sum_bounds[node, WEIGHT_BOUND]
            rounding_constant = get_rounding_constant(weight_bound)
        later = i + NODE_PREFETCH_DISTANCE
        if later < node_stop:
            # `evaluate_question_on_rows` prefetches within a node, which is too late in small ones.
            column = questions.records[later].column
            values = get_pointer(features.values, column * features.column_stride)
            first_sample, last_sample = offsets[nodes[later]], offsets[nodes[later] + 1] - 1
            for sample in range(first_sample, first_sample + PREFETCH_DISTANCE // 2):
                row = rows[minimum(sample, last_sample)]
                prefetch(get_pointer(values, row * features.row_stride))
        node_rows, node_branches = get_pointer(rows, start), get_pointer(branches, start)
        evaluate_question_on_rows(questions, i, features, node_rows, stop - start, node_branches)
        if questions.records[i].branches == 2 and not is_weighted:
            left_count = right_count = 0
            for sample in range(start, stop):
                left_count += branches[sample] == 0
                right_count += branches[sample] == 1
            counts[0], counts[1] = left_count, right_count
            totals[0], totals[1] = left_count, right_count
            assigned_count = left_count + right_count
        else:
            assigned_count = 0
            for sample in range(start, stop):
                branch = branches[sample]
                if branch != NO_BRANCH:
                    counts[branch] += 1
                    totals[branch] += round_weight_to_grid(weights[sample], rounding_constant)
                    assigned_count += 1
        if assigned_count < stop - start:
            child_counts[len(child_counts) - 1] = 1


@kernel
def assign_missing_branches(
    samples: NodeSamples,
    features: FeatureMatrix,
    nodes: Ints,
    routes: RoutingTable,
    branches: Ints,
    child_counts: Ints,
) -> int:
    """Route the samples with NO_BRANCH by surrogates, then by the fallback.

    Update `branches` and `child_counts`, and return the number of samples that keep NO_BRANCH and
    so are divided. Each of those goes to at least two children: later kernels detect division only
    by the children having more samples than their parent.
    """
    total_divided_count = 0
    for i in range(len(nodes)):
        start, stop = samples.offsets[nodes[i]], samples.offsets[nodes[i] + 1]
        first_child, child_stop = routes.child_offsets[i], routes.child_offsets[i + 1]
        unassigned_count = stop - start
        for child in range(first_child, child_stop):
            unassigned_count -= child_counts[child]
        if not unassigned_count:
            continue
        fallback_branch = find_fallback_branch(routes.fallback_fractions, first_child, child_stop)
        first_surrogate = routes.question_offsets[i] + 1
        surrogate_stop = routes.question_offsets[i + 1]
        divided_count = 0
        for sample in range(start, stop):
            if branches[sample] == NO_BRANCH:
                row = to_int64(samples.rows[sample])
                branch = select_branch(
                    routes.questions, first_surrogate, surrogate_stop, features, row
                )
                branches[sample] = fallback_branch if branch == NO_BRANCH else branch
                if branches[sample] == NO_BRANCH:
                    divided_count += 1
                else:
                    child_counts[first_child + branches[sample]] += 1
        for child in range(first_child, child_stop):
            child_counts[child] += divided_count * (routes.fallback_fractions[child] > 0)
        total_divided_count += divided_count
    return total_divided_count


@kernel
def partition_samples(
    plain_parent_samples: PlainTuple,
    plain_partition_map: PlainTuple,
    plain_child_samples: PlainTuple,
    is_weighted: bool,
    child_cursors: Ints,
    node_start: int,
    node_stop: int,
) -> None:
    """Write the child samples of `partition_map.nodes[node_start:node_stop]`, and `new_indices`.

    Weights are written only if `is_weighted`. `child_cursors[child]` is the next free index of a
    child, and may be advanced in place.
    """
    rows, weights, offsets = to_pointers(NodeSamples(*plain_parent_samples))
    new_rows, new_weights, new_offsets = to_pointers(NodeSamples(*plain_child_samples))
    partition_map = to_pointers(PartitionMap(*plain_partition_map))
    _, nodes, child_offsets, fractions, branches, new_indices = partition_map
    cursors = get_pointer(child_cursors, 0)
    for i in range(node_start, node_stop):
        start, stop = offsets[nodes[i]], offsets[nodes[i] + 1]
        first_child, child_stop = child_offsets[i], child_offsets[i + 1]
        left, right = new_offsets[first_child], new_offsets[first_child + 1]
        if child_stop - first_child == 2 and new_offsets[child_stop] - left == stop - start:
            # Two cursors fit in registers, so a sample does not wait for the previous one's store.
            for sample in range(start, stop):
                index = select(branches[sample] == 0, left, right)
                new_indices[sample], new_rows[index] = index, rows[sample]
                left, right = left + 1 - branches[sample], right + branches[sample]
            if is_weighted:
                for sample in range(start, stop):
                    new_weights[new_indices[sample]] = weights[sample]
            continue
        divided_count = 0
        for sample in range(start, stop):
            if branches[sample] != NO_BRANCH:
                child = first_child + branches[sample]
                index = cursors[child]
                cursors[child] = index + 1
                new_indices[sample], new_rows[index] = index, rows[sample]
                if is_weighted:
                    new_weights[index] = weights[sample]
                continue
            divided_count += 1
            new_indices[sample] = divided_count
            for child in range(first_child, child_stop):
                if fractions[child] > 0:
                    index = new_offsets[child + 1] - divided_count
                    new_rows[index] = rows[sample]
                    new_weights[index] = weights[sample] * fractions[child]
