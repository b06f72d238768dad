"""The values that are constant while the trees of a frontier grow."""

from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np
from attrs import field, frozen

from purecart.arrays import Array, Floats, Ints
from purecart.criteria import Criterion
from purecart.data import Schema
from purecart.engine.cache import Cache
from purecart.engine.training_stats import TrainingStats
from purecart.kernels.questions import RoutingTable
from purecart.kernels.thread_pool import ThreadPool
from purecart.tree.costs import Loss, Priors

type TrainingStatName = Literal[
    "row_count", "weight", "min_weight", "has_integer_weights", "has_missing"
]


class _MissingPolicy(Protocol):
    """`MissingPolicy`, without the type of its argument, which depends on this module."""

    @property
    def searched(self) -> bool: ...

    def __call__(self, choices: Any, /) -> RoutingTable: ...


class StrategyView(Protocol):
    """The fields of a `Strategy` that steps read. `Strategy` itself imports the steps."""

    @property
    def stop(self) -> tuple[object, ...]: ...
    @property
    def select(self) -> tuple[object, ...]: ...
    @property
    def missing(self) -> _MissingPolicy: ...
    @property
    def min_leaf(self) -> float | None: ...
    @property
    def sizes(self) -> str: ...
    @property
    def priors(self) -> Priors | None: ...
    @property
    def loss(self) -> Loss | None: ...


@frozen(eq=False)
class GrowthContext:
    """The strategy and the training sets of the trees of a frontier.

    There is a training set for each root, or one for all roots. `training`, `class_weights` and
    `class_factors` need there to be one; a step that accepts many roots reads them by node instead,
    through `Frontier.get_training_stat` and `Frontier.class_factors`.

    Attributes:
        strategy: The strategy, with its priors and loss in class order.
        criterion: The strategy's criterion, or the task's default.
        schema: The columns and the target.
        trainings: The statistics of each training set.
        tree_class_weights: For each, the multipliers of class counts that give the priors, or None.
        tree_class_factors: Those in the search, for priors and loss: a row each, or one for all.
        tie_ranks: The rank of each column in the order that breaks ties.
        thread_pool: The threads that run kernels.
        has_class_reweighting: Whether the strategy has priors or a loss matrix.
        cache: What steps derive from the other fields, and which frontier is the latest.
    """

    strategy: StrategyView
    criterion: Criterion
    schema: Schema
    trainings: tuple[TrainingStats, ...]
    tree_class_weights: tuple[Floats | None, ...]
    tree_class_factors: Floats
    tie_ranks: Ints
    thread_pool: ThreadPool
    has_class_reweighting: bool
    cache: Cache = field(factory=Cache)

    @property
    def training(self) -> TrainingStats:
        """The statistics of the only training set."""
        (training,) = self.trainings
        return training

    @property
    def class_weights(self) -> Floats | None:
        """The only item of `tree_class_weights`."""
        (class_weights,) = self.tree_class_weights
        return class_weights

    @property
    def class_factors(self) -> Floats:
        """The only row of `tree_class_factors`."""
        return self.tree_class_factors.squeeze(0)

    @cached_property
    def has_missing(self) -> bool:
        """Whether any training set has a missing value."""
        return any(training.has_missing.any() for training in self.trainings)

    def get_training_stat(self, name: TrainingStatName) -> Array:
        """Return an array with the statistic `name` of each training set."""
        return self.cache.get_or_compute(_stack_training_stat, self.trainings, name, key=name)


def _stack_training_stat(trainings: tuple[TrainingStats, ...], name: TrainingStatName) -> Array:
    return np.array([getattr(training, name) for training in trainings])


def take_by_root[Values: Array](values: Values, roots: Ints | None) -> Values:
    """Return the item of `values` for each of `roots`; a single item is left to broadcast."""
    return values if roots is None or len(values) == 1 else values[roots]  # type: ignore[return-value]
