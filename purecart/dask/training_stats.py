"""The mergeable statistics of binned rows, which the client receives in place of the rows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from purecart.arrays import Ints, Mask
from purecart.dask.blocks import Block
from purecart.dask.graphs import release_memory


class BlockStats(NamedTuple):
    """Statistics of the rows of one or more blocks.

    Attributes:
        row_count: The number of rows.
        weight: The total weight.
        min_weight: The minimum weight of a row.
        has_integer_weights: Whether all weights are integers.
        is_unweighted: Whether all weights are 1.
        has_missing: Whether each column has missing values.
        empty_block: A block with the same columns and types, and no rows.
    """

    row_count: int
    weight: float
    min_weight: float
    has_integer_weights: bool
    is_unweighted: bool
    has_missing: Mask
    empty_block: Block


def compute_block_stats(missing_bins: Ints, blocks: Sequence[Block]) -> BlockStats | None:
    """Return the statistics of `blocks`, if any, given each column's bin for missing values."""
    # The task that binned these blocks has only now released its partition.
    release_memory()
    block_stats = []
    for block in blocks:
        weights = np.ones(len(block.y)) if block.weights is None else block.weights
        stats = BlockStats(
            row_count=len(weights),
            weight=float(weights.sum()),
            min_weight=float(weights.min()),
            has_integer_weights=bool((weights == np.rint(weights)).all()),
            is_unweighted=block.weights is None,
            has_missing=block.bin_indices.max(0) == missing_bins,
            empty_block=block.copy_without_rows(),
        )
        block_stats.append(stats)
    return merge_block_stats(block_stats) if block_stats else None


def merge_block_stats(block_stats: Sequence[BlockStats]) -> BlockStats:
    """Return the statistics of the union of the rows."""
    return BlockStats(
        row_count=sum(stats.row_count for stats in block_stats),
        weight=math.fsum(stats.weight for stats in block_stats),
        min_weight=min(stats.min_weight for stats in block_stats),
        has_integer_weights=all(stats.has_integer_weights for stats in block_stats),
        is_unweighted=all(stats.is_unweighted for stats in block_stats),
        has_missing=np.any([stats.has_missing for stats in block_stats], 0),
        empty_block=block_stats[0].empty_block,
    )
