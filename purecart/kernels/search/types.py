"""The inputs and outputs of the split search."""

from typing import NamedTuple, Protocol

import numpy as np

from purecart.arrays import Array, Floats, Ints, set_read_only
from purecart.kernels.binning import BinEdges, SparseBins
from purecart.kernels.callbacks import Callback
from purecart.kernels.histogram import Histograms
from purecart.kernels.types import FeatureMatrix, NodeSamples, RowContributions

# The search modes: which splits to try on a column. Those above THRESHOLDS group levels.
SKIP_COLUMN = 0
THRESHOLDS = 1
DECLARED_LEVELS = 2  # A branch for each level of the column.
PRESENT_LEVELS = 3  # A branch for each level that occurs in the node.
SUBSETS = 4  # The best partition into two groups.
MAJORITIES = 5  # Each level follows its majority class, as a surrogate does.
ONE_VS_REST = 6
ONE_VS_REST_BY_RATIO = 7
MULTIWAY_MODES = DECLARED_LEVELS, PRESENT_LEVELS
ONE_VS_REST_MODES = ONE_VS_REST, ONE_VS_REST_BY_RATIO

#: The relative shortfall with which a size still meets a limit, as 3 * (1 / 3) must meet 1.
SIZE_TOLERANCE = 1e-9


class SearchInput(NamedTuple):
    """The samples of one depth, and the columns in their storage modes.

    Attributes:
        samples: The samples of each node.
        contributions: What each sample adds to a contingency table.
        sizes: The size of each sample, as `min_leaf` counts it.
        features: The values of the sorted columns.
        column_order: All column indices: the sorted columns, then the binned ones.
        column_ranks: The index of each column in `column_order`.
        packed_indices: A row per sorted column. The rows are empty if it is sorted on demand.
        bin_indices: The bin of each row in each binned column.
        bins: The edges of those bins.
        histograms: The histograms that are already computed.
        sparse_bins: The stored values of a sparse table, which replace `bin_indices`.
    """

    samples: NodeSamples
    contributions: RowContributions
    sizes: Floats
    features: FeatureMatrix
    column_order: Ints
    column_ranks: Ints
    packed_indices: Array
    bin_indices: Array
    bins: BinEdges
    histograms: Histograms
    sparse_bins: SparseBins | None = None


class CriterionCallbacks(NamedTuple):
    """A criterion's compiled loops (see `score_callbacks.py`). `sweep` may be `NO_CALLBACK`."""

    scorer: Callback
    sweep: Callback


class SplitRules(NamedTuple):
    """Which splits to try and which to allow. They are the same at every depth.

    Attributes:
        modes: The search mode of each column.
        level_counts: The declared levels of each column whose mode groups levels, else 0.
        tie_ranks: Each column's rank in the order that breaks ties, which also keys its draws.
        is_convex: Whether the score is convex, so that bounds and ordered levels are exact.
        min_size: The minimum size of a branch.
        max_grouped_levels: The maximum of `level_counts`.
        max_multiway_levels: The maximum of `level_counts` over the multiway modes.
        searches_missing: Whether missing values are tried in each branch, or excluded.
        exhaustive_limit: The maximum level count for which every subset is tried.
        min_weight: The minimum weight of a branch.
        min_size_fraction: Each side of a threshold also needs this fraction of the searched size.
        min_size_cap: The maximum size that `min_size_fraction` can require.
    """

    modes: Ints
    level_counts: Ints
    tie_ranks: Ints
    is_convex: bool
    min_size: float
    max_grouped_levels: int
    max_multiway_levels: int = 0
    searches_missing: bool = False
    exhaustive_limit: int = 0
    min_weight: float = 0.0
    min_size_fraction: float = 0.0
    min_size_cap: float = 0.0


class SearchConstraints(NamedTuple):
    """The restrictions on one search. An empty array restricts nothing.

    Attributes:
        columns: For each node, the indices of the columns to search, in ascending order.
        seeds: For each node, the seed of the one random threshold to try on each column.
        signs: For each column, 1 if the mean (or the second class's probability) must not decrease
            as the column increases, -1 if it must not increase, else 0.
        bounds: For each node, the minimum and maximum mean of a branch on a column with a sign.
            The kernel takes them relative to `NodeStatistics.centres`; `Search` subtracts those.
    """

    columns: Ints = set_read_only(np.empty((0, 0), np.int64))
    seeds: Ints = np.empty(0, np.int64)
    signs: Floats = np.empty(0)
    bounds: Floats = np.empty((0, 0))


NO_CONSTRAINTS = SearchConstraints()


class SearchConfig(NamedTuple):
    """All settings of one search. `rounding_tolerance` has each node's error bound on a score."""

    callbacks: CriterionCallbacks
    rules: SplitRules
    rounding_tolerance: Floats
    constraints: SearchConstraints = NO_CONSTRAINTS

    def slice_nodes(self, nodes: slice) -> SearchConfig:
        """Return the settings for a slice of the searched nodes."""
        columns, seeds, signs, bounds = self.constraints
        constraints = SearchConstraints(columns[nodes], seeds[nodes], signs, bounds[nodes])
        return SearchConfig(self.callbacks, self.rules, self.rounding_tolerance[nodes], constraints)


class Candidate(Protocol):
    """The best split on one column of one node: a record of `CANDIDATE_DTYPE`.

    Attributes:
        gain: The score times `non_missing_fraction`. If it is -inf, there is no split.
        non_missing_fraction: The fraction of the node's weight that the split sends to a branch.
        branch_balance: The first branch's weight fraction p; if `is_multiway`, the sum of p log2 p.
        cut: A random threshold, or NaN for the midpoint. For groups, the number of levels
            searched, which `LevelPenalty` reads; 0 for one against the rest, which it exempts.
        start: The offset of the column's bins, or -1 if it has none. For groups, the offset of
            the levels in the `CategoryBuffer`.
        below: The row or bin just below the threshold. For groups, the number of levels.
        above: The row or bin just above the threshold. For groups, the number of branches.
        threshold_count: How many thresholds were allowed.
        kind: The kind of question, from `questions.py`.
        side: The branch of missing values, or -1 if they were excluded.
        is_flipped: Whether a 2 x 2 table has more weight off its diagonal than on it.
        is_multiway: Whether `branch_balance` holds the sum of p log2 p, as it must for more than
            two branches.
    """

    gain: float
    non_missing_fraction: float
    branch_balance: float
    cut: float
    start: int
    below: int
    above: int
    threshold_count: int
    kind: int
    side: int
    is_flipped: int
    is_multiway: int


CANDIDATE_DTYPE = np.dtype(
    [
        ("gain", "f8"),
        ("non_missing_fraction", "f8"),
        ("branch_balance", "f8"),
        ("cut", "f8"),
        ("start", "i8"),
        ("below", "i4"),
        ("above", "i4"),
        ("threshold_count", "i4"),
        ("kind", "i1"),
        ("side", "i1"),
        ("is_flipped", "i1"),
        ("is_multiway", "i1"),
    ]
)


class CategoryBuffer(NamedTuple):
    """The level codes of all candidates that group levels, and the branch of each."""

    keys: Ints
    branches: Floats
