"""The best tree in a graph of alternative subtrees: a knapsack over an AND/OR tree.

An option is a node of the graph that has children. Its owner is the node whose rows it splits:
itself, or an earlier node. Children follow their parent, so one backward pass solves the graph.
"""

from typing import NamedTuple

from purecart.arrays import TOLERANCE, Floats, Ints
from purecart.kernels.intrinsics import maximum, minimum
from purecart.kernels.jit import jit_inline, kernel

#: The option of an owner that is best left a leaf.
NO_OPTION = -1
#: A row of risks has the loss, the weighted impurity and the leaf count, in order of priority.
RISK_COUNT = 3


class GraphLinks(NamedTuple):
    """The structure of the graph, with an item for each node.

    Attributes:
        first_children: The index of the first child.
        branch_counts: The number of children.
        owners: The node that this one is an alternative to, or its own index.
        split_sizes: How much of the budget the node's split takes; 0 if there is no budget.
    """

    first_children: Ints
    branch_counts: Ints
    owners: Ints
    split_sizes: Ints


class RiskTables(NamedTuple):
    """The least risks within each size. A table ends where a larger size would change nothing.

    Attributes:
        best_offsets: The entry for size j of node i is at `best_offsets[i] + j`.
        best_risks: The risks of the best subtree for the rows of an owner.
        best_options: The option at the root of that subtree, or NO_OPTION.
        prefix_offsets: Like `best_offsets`, for the two arrays below.
        prefix_risks: The total risks of the best subtrees of a node and of its earlier siblings.
        prefix_choices: The part of that total size that the node's own subtree has.
    """

    best_offsets: Ints
    best_risks: Floats
    best_options: Ints
    prefix_offsets: Ints
    prefix_risks: Floats
    prefix_choices: Ints


@jit_inline
def _compare_risks(first: Floats, first_entry: int, second: Floats, second_entry: int) -> int:
    """Return -1, 0 or 1 as the first row of risks precedes, ties with or follows the second."""
    for column in range(RISK_COUNT):
        difference = first[first_entry, column] - second[second_entry, column]
        if abs(difference) > TOLERANCE * abs(first[first_entry, column]):
            return 1 if difference > 0 else -1
    return 0


@jit_inline
def _find_entry(offsets: Ints, node: int, size: int) -> int:
    return minimum(offsets[node] + size, offsets[node + 1] - 1)  # type: ignore[no-any-return]


@kernel
def write_table_lengths(
    links: GraphLinks, max_size: int, best_lengths: Ints, prefix_lengths: Ints
) -> None:
    """Raise the lengths of each node's tables, which must be 1, to cover every useful size."""
    first_children, branch_counts, owners, split_sizes = links
    for node in range(len(owners) - 1, -1, -1):
        size = 0
        for child in range(first_children[node], first_children[node] + branch_counts[node]):
            size = minimum(size + best_lengths[child] - 1, max_size)
            prefix_lengths[child] = size + 1
        length = minimum(size + split_sizes[node], max_size) + 1
        best_lengths[owners[node]] = maximum(best_lengths[owners[node]], length)


@kernel
def fill_risk_tables(
    links: GraphLinks, leaf_risks: Floats, tables: RiskTables, sums: Floats
) -> None:
    """Fill `tables`. Ties go to a leaf, then to the earliest option. `sums` is a scratch row."""
    first_children, branch_counts, owners, split_sizes = links
    best_offsets, best_risks, best_options, prefix_offsets, prefix_risks, prefix_choices = tables
    for node in range(len(owners)):
        for entry in range(best_offsets[node], best_offsets[node + 1]):
            best_options[entry] = NO_OPTION
            for column in range(RISK_COUNT):
                best_risks[entry, column] = leaf_risks[node, column]
    for node in range(len(owners) - 1, -1, -1):
        if not branch_counts[node]:
            continue
        first_child, owner = first_children[node], owners[node]
        last_child = first_child + branch_counts[node] - 1
        for child in range(first_child, last_child + 1):
            own_length = best_offsets[child + 1] - best_offsets[child]
            previous_length = 1
            if child > first_child:
                previous_length = prefix_offsets[child] - prefix_offsets[child - 1]
            for total in range(prefix_offsets[child + 1] - prefix_offsets[child]):
                entry, min_size = (
                    prefix_offsets[child] + total,
                    maximum(total + 1 - previous_length, 0),
                )
                for size in range(min_size, minimum(total + 1, own_length)):
                    for column in range(RISK_COUNT):
                        sums[0, column] = best_risks[best_offsets[child] + size, column]
                        if child > first_child:
                            previous = prefix_offsets[child - 1] + total - size
                            sums[0, column] += prefix_risks[previous, column]
                    if size == min_size or _compare_risks(sums, 0, prefix_risks, entry) < 0:
                        prefix_choices[entry] = size
                        for column in range(RISK_COUNT):
                            prefix_risks[entry, column] = sums[0, column]
        for size in range(split_sizes[node], best_offsets[owner + 1] - best_offsets[owner]):
            source = _find_entry(prefix_offsets, last_child, size - split_sizes[node])
            entry = best_offsets[owner] + size
            order = _compare_risks(prefix_risks, source, best_risks, entry)
            if order < 0 or (order == 0 and best_options[entry] != NO_OPTION):
                best_options[entry] = node
                for column in range(RISK_COUNT):
                    best_risks[entry, column] = prefix_risks[source, column]


@kernel
def trace_subtrees(
    links: GraphLinks, tables: RiskTables, root_count: int, options: Ints, owners: Ints, sizes: Ints
) -> int:
    """Extend the three arrays from their roots to the best subtrees, breadth-first.

    Each node gets its option or NO_OPTION, its owner, and its part of the size. Return the count.
    """
    index, node_count = 0, root_count
    while index < node_count:
        option = options[index]
        if option != NO_OPTION:
            remaining_size = sizes[index] - links.split_sizes[option]
            for branch in range(links.branch_counts[option] - 1, -1, -1):
                child = links.first_children[option] + branch
                entry = _find_entry(tables.prefix_offsets, child, remaining_size)
                size = tables.prefix_choices[entry]
                options[node_count + branch] = tables.best_options[
                    tables.best_offsets[child] + size
                ]
                owners[node_count + branch], sizes[node_count + branch] = child, size
                remaining_size -= size
            node_count += links.branch_counts[option]
        index += 1
    return node_count
