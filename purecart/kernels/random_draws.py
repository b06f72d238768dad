"""Seeded draws of columns and thresholds."""

import numpy as np

from purecart.arrays import Floats, Ints, Mask
from purecart.kernels.hashing import draw_uniform, splitmix64
from purecart.kernels.intrinsics import get_pointer, maximum, minimum, to_int64
from purecart.kernels.jit import jit_inline, kernel
from purecart.kernels.sort import bit_length, radix_sort

# Each kind of draw has its own random stream, so that all can share one seed.
_COLUMNS, _THRESHOLDS, _CANDIDATES = range(3)


@jit_inline
def _derive_node_seed(seed: int, stream: int, depth: int, node: int) -> int:
    """Return the seed of one random stream at one node."""
    return splitmix64(splitmix64(splitmix64(seed, 1 + stream), 1 + depth), 1 + node)


@kernel
def write_threshold_seeds(seed: int, depth: int, nodes: Ints, seeds: Ints) -> None:
    """Write the seed of the random thresholds of each of `nodes`."""
    for i in range(len(nodes)):
        seeds[i] = _derive_node_seed(seed, _THRESHOLDS, depth, nodes[i])


@kernel
def draw_columns(
    seed: int,
    depth: int,
    nodes: Ints,
    columns_by_rank: Ints,
    is_drawn: Mask,
    scratch: Ints,
    output: Ints,
) -> None:
    """Write a sorted random subset of columns per node, by Floyd's sampling of tie ranks.

    `is_drawn` is all False before and after.
    """
    column_count, subset_size = len(columns_by_rank), output.shape[1]
    ranks, columns = get_pointer(scratch, 0), get_pointer(scratch, subset_size)
    for i in range(len(nodes)):
        node_seed = _derive_node_seed(seed, _COLUMNS, depth, nodes[i])
        for option in range(subset_size):
            last = column_count - subset_size + option
            rank = to_int64(draw_uniform(node_seed, last) * (last + 1))
            rank = ranks[option] = last if is_drawn[rank] else rank
            is_drawn[rank] = True
        for option in range(subset_size):
            columns[option], is_drawn[ranks[option]] = columns_by_rank[ranks[option]], False
        radix_sort(columns, subset_size, 0, bit_length(column_count))
        for option in range(subset_size):
            output[i, option] = columns[option]


@kernel
def draw_candidates(
    seed: int, depth: int, nodes: Ints, tie_ranks: Ints, merit: Floats, indices: Ints
) -> None:
    """Write the index in the flattened `merit` of a random candidate of each node that has any."""
    for i in range(len(nodes)):
        node_seed, min_draw, winner = (
            _derive_node_seed(seed, _CANDIDATES, depth, nodes[i]),
            np.inf,
            0,
        )
        for option in range(merit.shape[1]):
            if merit[i, option] > -np.inf:
                draw = draw_uniform(node_seed, tie_ranks[minimum(i, len(tie_ranks) - 1), option])
                min_draw, winner = (draw, option) if draw < min_draw else (min_draw, winner)
        indices[i] = i * merit.shape[1] + winner


@kernel
def find_nodes_without_candidates(merit: Floats, nodes: Ints) -> int:
    """Write the nodes whose merits are all -inf, and return their count."""
    count = 0
    for node in range(len(merit)):
        nodes[count], max_merit = node, -np.inf
        for column in range(merit.shape[1]):
            max_merit = maximum(merit[node, column], max_merit)
        count += max_merit == -np.inf
    return count
