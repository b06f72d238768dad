"""Sequential passes over the arrays of a tree, whose nodes are in breadth-first order."""

from typing import NamedTuple

from purecart.arrays import TOLERANCE, Floats, Ints, Mask
from purecart.kernels.jit import kernel
from purecart.kernels.questions import LINEAR, QuestionArrays


@kernel
def accumulate_importances(
    question_offsets: Ints, questions: QuestionArrays, totals: Floats
) -> None:
    """Add each split's gain to `totals` for the columns of its question and surrogates."""
    for node in range(len(question_offsets) - 1):
        primary = question_offsets[node]
        for index in range(primary, question_offsets[node + 1]):
            question, gain = questions.records[index], questions.records[primary].score
            importance = gain if index == primary else gain * question.score
            if question.kind != LINEAR:
                totals[question.column] += importance
                continue
            for term in range(question.start, question.start + question.count):
                totals[questions.keys[term]] += importance / question.count


@kernel
def propagate_sums(sums: Floats, sources: Ints, targets: Ints) -> None:
    """Add `sums[sources[i]]` to `sums[targets[i]]` for each i in turn, so that updates cascade."""
    for i in range(len(sources)):
        sums[targets[i]] += sums[sources[i]]


@kernel
def mark_cheaper_leaves(child_offsets: Ints, costs: Floats, margin: float, mask: Mask) -> None:
    """Set `mask` for the nodes that cost at most `margin` more as a leaf than as a pruned subtree.

    `costs` holds each node's cost as a leaf, and is overwritten with that of its pruned subtree.
    """
    for node in range(len(costs) - 1, -1, -1):
        split_cost = 0.0
        for child in range(child_offsets[node], child_offsets[node + 1]):
            split_cost += costs[child]
        is_leaf = child_offsets[node] == child_offsets[node + 1]
        mask[node] = is_leaf or costs[node] <= split_cost * (1 + TOLERANCE) + margin
        if not mask[node]:
            costs[node] = split_cost


class NodeNumbering(NamedTuple):
    """For each node: its id in a decision path, its parent, and the length of its path."""

    numbers: Ints
    parents: Ints
    lengths: Ints


@kernel
def write_decision_paths(
    numbering: NodeNumbering, leaves: Ints, path_offsets: Ints, paths: Ints, start: int, stop: int
) -> None:
    """Write the node ids from the root to `leaves[row]`, for the rows `start` to `stop`."""
    for row in range(start, stop):
        node = leaves[row]
        for index in range(path_offsets[row + 1] - 1, path_offsets[row] - 1, -1):
            paths[index], node = numbering.numbers[node], numbering.parents[node]
