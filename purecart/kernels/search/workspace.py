"""The argument types and scratch buffers of the search kernel's functions."""

from typing import NamedTuple, Protocol

import numpy as np

from purecart.arrays import Array
from purecart.kernels.intrinsics import Pointer
from purecart.kernels.search.types import SplitRules
from purecart.kernels.types import RowContributions

#: The capacity, in floats, of the queue of tables that one call of the scorer takes.
TABLE_BUFFER_SIZE = 1024


class SearchState(Protocol):
    """The mutable scalars of a job: a record of `SEARCH_STATE_DTYPE`.

    Attributes:
        best_score: The best score on the current column, or -inf.
        best_index: The split index (see `enqueue_table`) with that score.
        node_size: The size of the current node; -1 until `Workspace.node_total` is computed.
        has_failed: Whether the criterion raised an exception, or returned NaN or inf.
    """

    best_score: float
    best_index: int
    node_size: float
    has_failed: bool


SEARCH_STATE_DTYPE = np.dtype(
    [("best_score", "f8"), ("best_index", "i8"), ("node_size", "f8"), ("has_failed", "?")],
    align=True,
)


class Workspace(NamedTuple):
    """The scratch buffers of `search_column`. The first four buffers hold one table row each.

    Attributes:
        state: The best split so far.
        node_total: The statistics of the node.
        total: The statistics of the searched items: `node_total`, less excluded missing values.
        left: The statistics of the first branch of the current split.
        best_left: `left` for the best split so far.
        tables: The queue of contingency tables to score.
        split_indices: The split index of each queued table.
        scores: The output of the criterion.
        criterion_scratch: The scratch buffer of the criterion.
        chunk_bounds: An upper bound on the scores in each chunk of a column.
        corner_tables: The tables from which those bounds are computed.
        reordered_indices: A column's packed indices in another order.
        level_offsets: Where each level starts in a column's packed indices.
        level_keys: The sort key of each level.
        level_branches: The branch of each level in the best split, or -1.
    """

    state: SearchState
    node_total: Pointer
    total: Pointer
    left: Pointer
    best_left: Pointer
    tables: Pointer
    split_indices: Pointer
    scores: Pointer
    criterion_scratch: Pointer
    chunk_bounds: Pointer
    corner_tables: Pointer
    reordered_indices: Pointer
    level_offsets: Pointer
    level_keys: Pointer
    level_branches: Pointer


class ColumnBuffers(NamedTuple):
    """The scratch buffers in which a column that is not presorted is converted to sorted items.

    Attributes:
        packed_indices: The order of the items.
        slots: `ColumnItems.slots` of a binned column.
        contributions: `ColumnItems.contributions` of a binned column.
        sizes: `ColumnItems.sizes` of a binned column.
        value_indices: `ColumnItems.value_indices` of a binned column.
        histogram: The histogram of a node without a cached one. It is zero between nodes.
        nonempty_bins: The bins of one column that have samples.
        marks: A bit per bin, or an integer per row or column. It is zero between uses.
        values: A node's values in a column that is sorted on demand.
        sort_keys: The buffer of `radix_sort`.
    """

    packed_indices: Pointer
    slots: Pointer
    contributions: Pointer
    sizes: Pointer
    value_indices: Pointer
    histogram: Pointer
    nonempty_bins: Pointer
    marks: Pointer
    values: Pointer
    sort_keys: Pointer


class JobContext(NamedTuple):
    """What is the same for all nodes of one call of `search_nodes`.

    Attributes:
        scorer: The address of the criterion's scorer.
        sweep: The address of its sweep, or 0.
        rules: The split rules, with pointers for arrays.
        rows: The row of each sample.
        contributions: What each sample adds to a table, with pointers for arrays.
        sizes: The size of each sample.
        column_ranks: `SearchInput.column_ranks`.
        sorted_column_count: The columns of lower rank are sorted, and the others binned.
        has_column_subsets: Whether each node has its own `SearchConstraints.columns`.
        has_seeds: Whether thresholds are random.
        has_signs: Whether `signs` and the nodes' bounds apply.
        signs: `SearchConstraints.signs`.
        first_option: The start of the range of `NodeContext.columns` to search.
        stop_option: The end of that range, exclusive.
        candidates: The output, with a row per node.
    """

    scorer: int
    sweep: int
    rules: SplitRules
    rows: Pointer
    contributions: RowContributions
    sizes: Pointer
    column_ranks: Pointer
    sorted_column_count: int
    has_column_subsets: bool
    has_seeds: bool
    has_signs: bool
    signs: Pointer
    first_option: int
    stop_option: int
    candidates: Array


class NodeContext(NamedTuple):
    """What is the same for all columns of one node.

    Attributes:
        output_row: The node's row in `JobContext.candidates`.
        node_id: Its index among all nodes of its depth.
        start: Its first sample.
        stop: The end of its samples, exclusive.
        columns: The column index of each option.
        width: The number of statistics in a row of its tables.
        is_paired: Whether a row is one slot of two statistics.
        rounding_tolerance: Scores that differ by no more than this are tied.
        seed: The seed of its random thresholds.
        lower_bound: The minimum centred mean of a branch on a column with a sign.
        upper_bound: The maximum of that mean.
    """

    output_row: int
    node_id: int
    start: int
    stop: int
    columns: Pointer
    width: int
    is_paired: bool
    rounding_tolerance: float
    seed: int
    lower_bound: float
    upper_bound: float


class ColumnItems(NamedTuple):
    """The items of one column. An item is a sample, or the sum of those in one bin and slot.

    Item i has the size `sizes[i]`. It adds the `slot_width` numbers from
    `contributions[i * slot_width]` on to a table row, at `slots[i] * slot_width`. Its values lie
    from `lows[value_indices[i]]` to `highs[value_indices[i]]`.
    """

    slots: Pointer
    contributions: Pointer
    sizes: Pointer
    value_indices: Pointer
    lows: Pointer
    highs: Pointer
    slot_width: int
    is_paired: bool


class SortedColumn(NamedTuple):
    """One column of one node, in the form that every storage mode passes to `search_column`.

    Attributes:
        option: The column's index in `NodeContext.columns`.
        items: What `packed_indices` refers to.
        packed_indices: The items by ascending value, with the missing ones last.
        item_count: The length of `packed_indices`.
        bin_offset: The offset of the column's bins, or -1 if its items are samples.
    """

    option: int
    items: ColumnItems
    packed_indices: Pointer
    item_count: int
    bin_offset: int


class ScoringConfig(NamedTuple):
    """How the tables of one column of one node are scored, and which are allowed.

    Attributes:
        scorer: The address of the criterion's scorer.
        sweep: The address of its sweep, or 0.
        is_convex: Whether the score is convex.
        width: The number of statistics in a table row.
        slot_width: The number of statistics in a slot.
        weight_count: How many of a slot's statistics are weights.
        rounding_tolerance: Scores that differ by no more than this are tied.
        min_size: The minimum size of a branch.
        min_weight: The minimum weight of a branch.
        sign: 1 or -1 if the branches' means must increase or decrease, else 0.
        lower_bound: The minimum centred mean of a branch, if `sign` is not 0.
        upper_bound: The maximum of that mean.
    """

    scorer: int
    sweep: int
    is_convex: bool
    width: int
    slot_width: int
    weight_count: int
    rounding_tolerance: float
    min_size: float
    min_weight: float
    sign: float
    lower_bound: float
    upper_bound: float
