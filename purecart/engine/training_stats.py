"""Statistics of the entire training set, on which decisions at a node depend."""

from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

import numpy as np
from attrs import frozen

from purecart.arrays import Floats, Mask
from purecart.criteria.node_statistics import compute_class_statistics
from purecart.data import Dataset
from purecart.engine.local_store import LocalStore
from purecart.engine.storage import Exact, Storage, get_column_index_cache
from purecart.errors import SettingError
from purecart.kernels.thread_pool import ThreadPool
from purecart.tree.tree import check_costs


class TrainingStats(Protocol):
    """Statistics of the training set, whether it is in this process or on Dask workers."""

    @property
    def row_count(self) -> int:
        """The number of rows."""

    @property
    def weight(self) -> float:
        """The total weight."""

    @property
    def min_weight(self) -> float:
        """The minimum weight of a row."""

    @property
    def has_integer_weights(self) -> bool:
        """Whether all weights are integers."""

    @property
    def class_counts(self) -> Floats:
        """The total weight of each class."""

    @property
    def has_missing(self) -> Mask:
        """Whether each column has missing values."""

    def get_sorted_values(self, column: int) -> Floats:
        """Return the sorted values of `column`; if it is binned, the upper edges of its bins."""


@frozen(eq=False)
class LocalTrainingStats:
    """The `TrainingStats` of a dataset, each computed on first use.

    `is_known_complete` states that no value is missing, which saves reading the features.
    """

    data: Dataset
    storage: Storage
    supports_histograms: bool
    thread_pool: ThreadPool
    is_known_complete: bool = False

    @property
    def row_count(self) -> int:
        return len(self.data)

    @cached_property
    def weight(self) -> float:
        # Sorting makes the rounding independent of the row order.
        return float(np.sort(self.data.weights).sum())

    @cached_property
    def min_weight(self) -> float:
        return float(self.data.weights.min())

    @cached_property
    def has_integer_weights(self) -> bool:
        return bool((self.data.weights == np.rint(self.data.weights)).all())

    @cached_property
    def class_counts(self) -> Floats:
        store = LocalStore.from_dataset(
            self.data, self.storage, self.supports_histograms, self.thread_pool
        )
        class_counts: Floats = compute_class_statistics(store).summaries.values[0]
        return class_counts

    @cached_property
    def has_missing(self) -> Mask:
        if self.is_known_complete:
            return np.zeros(len(self.data.schema.columns), bool)
        features = self.data.stored
        if not isinstance(features, np.ndarray):
            missing_columns = features.indices[np.isnan(features.data)]
            return np.bincount(missing_columns, minlength=features.shape[1]) > 0
        has_missing: Mask = np.isnan(np.minimum.reduce(features, 0))
        return has_missing

    def get_sorted_values(self, column: int) -> Floats:
        if column not in self._sorted_values:
            self._sorted_values[column] = np.sort(self.data.column(column))
        return self._sorted_values[column]

    @cached_property
    def _sorted_values(self) -> dict[int, Floats]:
        """The cache of `get_sorted_values`, which starts with the binned columns."""
        data, storage = self.data, self.storage
        if isinstance(storage, Exact):
            # A subset's index is not cached. Its bins are its source's, with other rows' values.
            cache = get_column_index_cache(data._feature_owner)
            if (index := cache.get((storage, self.supports_histograms))) is None:
                return {}
        else:
            index = storage.build_column_index(data, self.supports_histograms, self.thread_pool)
        binned_columns = index.column_order[len(index.packed_indices) :].tolist()
        offsets, _, highs = index.bins
        return {
            column: highs[offsets[j] : offsets[j + 1]] for j, column in enumerate(binned_columns)
        }


def compute_class_factors(
    priors: Sequence[float] | None,
    loss: Sequence[Sequence[float]] | None,
    class_count: int,
    training: TrainingStats,
) -> tuple[Floats | None, Floats]:
    """Return the factors on class counts that give `priors`, and those for the split search.

    The first is None without `priors`. For the search, each prior is also multiplied by the cost
    of misclassifying its class: the altered priors of Breiman et al. (1984, section 4.4).
    """
    if priors is None and loss is None:
        return None, np.ones(class_count)
    if not class_count:
        raise SettingError(
            "priors and loss are for classification, but the target is numeric; remove them, or "
            'pass task="classification" to `dataset`.'
        )
    class_priors = frequencies = training.class_counts / training.class_counts.sum()
    if priors is not None:
        class_priors = check_costs("priors", priors, (class_count,), SettingError)
    if abs(class_priors.sum() - 1) > 1e-6 or (class_priors[frequencies > 0] == 0).any():
        raise SettingError(f"priors must be above 0 and add up to 1, but they are {priors!r}.")
    altered_priors = class_priors
    if loss is not None:
        costs = check_costs("loss", loss, (class_count, class_count), SettingError)
        if costs.diagonal().any() or not costs.sum(1).all():
            raise SettingError(
                f"loss must be 0 on its diagonal and above 0 somewhere in each row: {loss!r}."
            )
        expected_costs = class_priors * costs.sum(1)
        altered_priors = expected_costs / expected_costs.sum()
    # An absent class gets the factor 0.
    divisors = np.where(frequencies > 0, frequencies, np.inf)
    return None if priors is None else class_priors / divisors, altered_priors / divisors
