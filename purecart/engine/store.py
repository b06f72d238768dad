"""The interface through which growth reads and partitions the samples of one depth."""

from typing import Protocol

from purecart.arrays import Floats, Ints
from purecart.criteria.node_sums import Store
from purecart.data import Dataset
from purecart.data.path import LazyPath
from purecart.engine.local_store import ContributionFunction
from purecart.engine.search_scheduler import SearchResult
from purecart.kernels.questions import QuestionArrays, RoutingTable
from purecart.kernels.search.types import SearchConfig, SearchInput


class FrontierStore(Store, Protocol):
    """The samples of every node of one depth: a `LocalStore`, or on Dask a `RemoteStore`."""

    @property
    def sample_counts(self) -> Ints:
        """The number of samples of each node."""

    def prepare_search(
        self,
        nodes: Ints,
        compute_contributions: ContributionFunction,
        can_reuse_histograms: bool,
        config: SearchConfig | None = None,
    ) -> SearchInput:
        """Return the input for the split search of `nodes`.

        `can_reuse_histograms` states that a sample contributes the same integers at every depth.
        If `config` is given, columns that it excludes may be left unsorted.
        """

    def search(
        self, search_input: SearchInput, nodes: Ints, config: SearchConfig, result: SearchResult
    ) -> bool:
        """Fill in `result` from the latest `prepare_search`. Return False if scoring fails."""

    def compute_branch_sizes(
        self, nodes: Ints, questions: QuestionArrays, child_offsets: Ints, sum_bounds: Floats
    ) -> tuple[Ints, Floats]:
        """Return the sample count and weight of each branch. Question i is that of `nodes[i]`."""

    def partition(
        self, nodes: Ints, questions: QuestionArrays, routes: RoutingTable, sum_bounds: Floats
    ) -> FrontierStore:
        """Return the store of the children of `nodes`.

        `questions` has each node's primary question; `routes` adds its surrogates and fallback.
        """

    def get_node_dataset(self, node: int, depth: int, path: LazyPath) -> Dataset:
        """Return the samples of `node` as a dataset."""
