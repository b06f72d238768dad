"""The best pruning of each size: a knapsack over the tree (Bohanec and Bratko, 1994).

A pruning's size is its number of added leaves, which is one less than its number of leaves.
"""

import math
from typing import NamedTuple

from purecart.arrays import TOLERANCE, Floats, Ints
from purecart.kernels.jit import jit_inline, kernel

#: The columns of a table of risks, in order of priority.
LOSS, IMPURITY = range(2)


class SizeTables(NamedTuple):
    """The least risks by exact size; infinite where no pruning has that size.

    Attributes:
        subtree_offsets: The entry for size j of node i is at `subtree_offsets[i] + j`.
        subtree_risks: The risks of the node's subtree. Size 0 is the node as a leaf.
        prefix_offsets: Like `subtree_offsets`, for the two arrays below.
        prefix_risks: The total risks of the subtrees of the node and of its earlier siblings.
        prefix_choices: The part of that total size that the node's own subtree has.
    """

    subtree_offsets: Ints
    subtree_risks: Floats
    prefix_offsets: Ints
    prefix_risks: Floats
    prefix_choices: Ints


@jit_inline
def _is_better(loss: float, impurity: float, risks: Floats, entry: int) -> bool:
    """Return whether the pair precedes `risks[entry]` by more than rounding error."""
    if loss == math.inf:
        return False
    if abs(loss - risks[entry, LOSS]) > TOLERANCE * abs(loss):
        return bool(loss < risks[entry, LOSS])
    return bool(risks[entry, IMPURITY] - impurity > TOLERANCE * abs(impurity))


@kernel
def fill_size_tables(child_offsets: Ints, leaf_risks: Floats, tables: SizeTables) -> None:
    """Fill `tables`, whose risks must be infinite. On a tie, earlier branches get more leaves."""
    subtree_offsets, subtree_risks, prefix_offsets, prefix_risks, prefix_choices = tables
    for node in range(len(leaf_risks) - 1, -1, -1):
        first_child, child_stop = child_offsets[node], child_offsets[node + 1]
        for child in range(first_child, child_stop):
            start, length = prefix_offsets[child], prefix_offsets[child + 1] - prefix_offsets[child]
            previous = prefix_offsets[child - 1]
            previous_length = 1 if child == first_child else start - previous
            for size in range(subtree_offsets[child + 1] - subtree_offsets[child]):
                for previous_size in range(min(previous_length, length - size)):
                    loss = subtree_risks[subtree_offsets[child] + size, LOSS]
                    impurity = subtree_risks[subtree_offsets[child] + size, IMPURITY]
                    if child > first_child:
                        loss += prefix_risks[previous + previous_size, LOSS]
                        impurity += prefix_risks[previous + previous_size, IMPURITY]
                    entry = start + previous_size + size
                    if _is_better(loss, impurity, prefix_risks, entry):
                        prefix_risks[entry, LOSS], prefix_risks[entry, IMPURITY] = loss, impurity
                        prefix_choices[entry] = size
        start, split_size = subtree_offsets[node], child_stop - first_child - 1
        for size in range(subtree_offsets[node + 1] - start):
            for column in range(2):
                if size == 0:
                    subtree_risks[start, column] = leaf_risks[node, column]
                elif size >= split_size:
                    entry = prefix_offsets[child_stop - 1] + size - split_size
                    subtree_risks[start + size, column] = prefix_risks[entry, column]


@kernel
def trace_pruning(
    child_offsets: Ints, tables: SizeTables, max_size: int, sizes: Ints, representatives: Ints
) -> None:
    """Write each node's representative in the best pruning of at most `max_size`.

    That is the node itself, or the ancestor that became a leaf. `sizes` is a scratch array.
    """
    subtree_offsets, risks, prefix_offsets, _, prefix_choices = tables
    sizes[0] = representatives[0] = 0
    for size in range(1, min(max_size + 1, subtree_offsets[1])):
        if _is_better(risks[size, LOSS], risks[size, IMPURITY], risks, sizes[0]):
            sizes[0] = size
    for node in range(len(sizes)):
        first_child, child_stop = child_offsets[node], child_offsets[node + 1]
        remaining_size = sizes[node] - (child_stop - first_child - 1)
        for child in range(child_stop - 1, first_child - 1, -1):
            if sizes[node] == 0:
                sizes[child], representatives[child] = 0, representatives[node]
            else:
                sizes[child] = prefix_choices[prefix_offsets[child] + remaining_size]
                representatives[child] = child
                remaining_size -= sizes[child]
