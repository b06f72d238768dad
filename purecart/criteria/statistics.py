"""The additive statistics of criteria: what is summed per branch, and how a node is summarised.

A criterion scores a contingency table with a row per branch. Each class here defines its columns.
"""

from functools import partial
from typing import Any, Protocol

import numpy as np
from attrs import asdict, converters, field, frozen

from purecart.arrays import SMALLEST_FLOAT, Floats, Ints, create_filled_ints, set_read_only
from purecart.criteria.node_statistics import (
    NodeStatistics,
    compute_class_statistics,
    compute_moment_statistics,
)
from purecart.criteria.node_sums import Shard, Store
from purecart.criteria.per_node_values import SampleShard, compute_sample_values
from purecart.criteria.user_function import UserFunction, to_user_function
from purecart.data import Dataset
from purecart.errors import DataError, SettingError, check_flag
from purecart.kernels.contributions import (
    renumber_present_classes,
    write_class_contributions,
    write_weighted_contributions,
)
from purecart.kernels.jit import to_plain_tuple
from purecart.kernels.types import NodeSamples, RowContributions
from purecart.tree.summary import SummaryArrays

#: The exclusive limit on the magnitude of a user's row statistic, whose square must stay finite.
MAX_ROW_VALUE = 1e150


class Statistics(Protocol):
    """The additive statistics of a criterion."""

    def check_dataset(self, data: Dataset, criterion_name: str) -> None:
        """Raise a PurecartError if the criterion cannot be used on `data`."""

    def compute_node_statistics(self, store: Store) -> NodeStatistics:
        """Summarise each node. In classification, the criterion fills in the impurities later."""

    def compute_contributions(
        self, shard: Shard, node_statistics: NodeStatistics, class_factors: Floats, nodes: Ints
    ) -> RowContributions:
        """Return the contributions of every sample, with classes reweighted by `class_factors`.

        `class_factors` has a row for each node, or one for all. Only the contributions of the
        samples of `nodes` will be read.
        """


def require_task(data: Dataset, criterion_name: str, task: str) -> None:
    """Raise SettingError if the task of `data` is not `task`."""
    if data.schema.task != task:
        raise SettingError(
            f"The criterion {criterion_name} is for {task}, but target "
            f"{data.schema.targets[0].name!r} has task={data.schema.task!r}; choose another "
            "criterion, or pass task= to `dataset`."
        )


def get_targets(shard: Shard) -> Floats:
    """Return the targets as a matrix with a column per target."""
    y = shard.data.y
    return y[:, None] if y.ndim == 1 else y


def compute_weighted_contributions(
    shard: Shard, row_values: Floats, node_statistics: NodeStatistics
) -> RowContributions:
    """Return each sample's weight w, then `w * (value - centre)` per column of `row_values`."""
    samples, slot_width = shard.samples, 1 + row_values.shape[1]
    sum_bounds, centres = node_statistics.sum_bounds, np.ascontiguousarray(node_statistics.centres)
    slots, values = np.zeros(len(samples.rows), np.int32), np.empty(len(samples.rows) * slot_width)
    arguments = to_plain_tuple(samples), row_values, sum_bounds, centres, values
    shard.run_by_node(partial(write_weighted_contributions, *arguments), slot_width)
    widths = create_filled_ints(len(node_statistics.is_pure), slot_width)
    return RowContributions(slots, values, widths, slot_width, 1)


@frozen
class ClassCountStatistics:
    """A table row has the weight of each class."""

    def check_dataset(self, data: Dataset, criterion_name: str) -> None:
        require_task(data, criterion_name, "classification")

    def compute_node_statistics(self, store: Store) -> NodeStatistics:
        return compute_class_statistics(store)

    def compute_contributions(
        self, shard: Shard, node_statistics: NodeStatistics, class_factors: Floats, nodes: Ints
    ) -> RowContributions:
        samples, sum_bounds = shard.samples, node_statistics.sum_bounds
        node_count, class_count = len(node_statistics.is_pure), class_factors.shape[-1]
        # Two classes share one slot, which lets the search keep both sums in registers.
        sample_count, slot_width = len(samples.rows), 2 if class_count == 2 else 1
        slots, values = np.zeros(sample_count, np.int32), np.empty(sample_count * slot_width)
        factors, weights = class_factors.reshape(-1, class_count), node_statistics.summaries.weight
        inputs = to_plain_tuple(samples), shard.data.y, factors, weights, sum_bounds
        arguments = *inputs, slots, values
        shard.run_by_node(partial(write_class_contributions, *arguments), 1.5)
        widths = create_filled_ints(node_count, class_count)
        return RowContributions(slots, values, widths, slot_width, slot_width)


def drop_absent_classes(samples: NodeSamples, contributions: RowContributions) -> None:
    """Restrict `contributions` in place to each node's classes. The score must ignore the rest."""
    slots, _, widths, slot_width, _ = contributions
    if slot_width == 1 and widths[0] > 4:
        renumber_present_classes(samples.offsets, slots, widths, np.zeros(widths[0], np.int32))


@frozen
class DeviationStatistics:
    """A table row has the weight, then the summed deviation of each target from the node's mean."""

    def check_dataset(self, data: Dataset, criterion_name: str) -> None:
        require_task(data, criterion_name, "regression")

    def compute_node_statistics(self, store: Store) -> NodeStatistics:
        return compute_moment_statistics(store, get_targets)

    def compute_contributions(
        self, shard: Shard, node_statistics: NodeStatistics, class_factors: Floats, nodes: Ints
    ) -> RowContributions:
        return compute_weighted_contributions(shard, get_targets(shard), node_statistics)


@frozen
class PoissonStatistics:
    """A table row has the weight, then the sum of each target. The impurity is the deviance."""

    def check_dataset(self, data: Dataset, criterion_name: str) -> None:
        require_task(data, criterion_name, "regression")
        if len(data) and data.y.min() < 0:
            raise DataError(
                f"The criterion {criterion_name} needs targets of at least 0, but "
                f"{data.schema.targets[0].name!r} has {data.y.min():g}; use squared_error."
            )

    def compute_node_statistics(self, store: Store) -> NodeStatistics:
        moments = compute_moment_statistics(store, _get_poisson_terms)
        rates, mean_log_terms = np.hsplit(moments.summaries.values, 2)
        deviances = 2 * (mean_log_terms - _compute_x_log_x(rates))
        # For nearly constant targets that difference cancels, and variance / rate is more accurate.
        has_cancellation = deviances < 1e-10 * (abs(mean_log_terms) + rates)
        has_cancellation &= ~moments.is_pure[:, None]
        for target in has_cancellation.any(0).nonzero()[0].tolist():
            target_moments = compute_moment_statistics(store, partial(_get_target, target))
            estimates = target_moments.summaries.impurity / np.maximum(
                rates[:, target], SMALLEST_FLOAT
            )
            np.copyto(deviances[:, target], estimates, where=has_cancellation[:, target])
        deviance, rate = np.where(moments.is_pure, 0, deviances.mean(1)), rates.mean(1)
        summaries = SummaryArrays(rates.copy(), moments.summaries.weight, deviance)
        # Rounding a sum of targets changes a score in proportion to their standard deviation.
        tolerance = 1e-15 * np.minimum(rate, 10 * np.sqrt(rate * deviance))
        return NodeStatistics(summaries, moments.is_pure, moments.sum_bounds, 0 * rates, tolerance)

    def compute_contributions(
        self, shard: Shard, node_statistics: NodeStatistics, class_factors: Floats, nodes: Ints
    ) -> RowContributions:
        return compute_weighted_contributions(shard, get_targets(shard), node_statistics)


def _get_poisson_terms(shard: Shard) -> Floats:
    return shard.get_row_values(_compute_poisson_terms)


def _compute_poisson_terms(data: Dataset) -> Floats:
    """Return a column for each target y, then one for each y log y."""
    return set_read_only(np.column_stack([data.y, _compute_x_log_x(data.y)]))


def _get_target(index: int, shard: Shard) -> Floats:
    return set_read_only(get_targets(shard)[:, index : index + 1].copy())


def _compute_x_log_x(x: Floats) -> Floats:
    return x * np.log(np.where(x > 0, x, 1))


@frozen
class RowStatistics:
    """A table row has the branch's weight, then its weighted sum of each user-defined statistic.

    Attributes:
        rows: Takes a `Dataset` and returns the statistics of each row, as a list of columns. It
            can read `data.y`, `data.extras[name]` and `data[name]`, and must treat rows
            independently unless `per_node` is set.
        value: In regression, maps a node's table row to its prediction, which replaces the mean
            target. As under a `LeafModel`, a node whose value is not finite takes its parent's.
        estimates_target: Whether `value` estimates the target, so that cross-validation may
            measure its error against the target.
        per_node: Whether to call `rows` on the rows of each node that is searched, so that it can
            return scores, residuals or gradients of a model fitted there. The order of the rows
            depends only on their content. The dataset has no `depth` or `path`, and copies only
            the features that are read.
    """

    rows: UserFunction = field(converter=to_user_function)
    value: UserFunction | None = field(
        default=None, converter=converters.optional(to_user_function)
    )
    estimates_target: bool = False
    per_node: bool = field(default=False, kw_only=True)

    def __attrs_post_init__(self) -> None:
        check_flag("per_node", self.per_node)
        if self.per_node and self.value is not None:
            raise SettingError(
                "value= reads sums of fixed row statistics, so it cannot be combined with "
                "per_node=True; set a LeafModel as the strategy's leaf."
            )

    def __getstate__(self) -> dict[str, Any]:
        return asdict(self, recurse=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The constructor supplies the fields that a pickle of purecart 0.1.0 lacks.
        RowStatistics.__init__(self, **state)

    @property
    def needs_rows(self) -> bool:
        """Whether all the rows of a node must be in one process."""
        return self.per_node

    def check_dataset(self, data: Dataset, criterion_name: str) -> None:
        if self.value is not None:
            require_task(data, f"{criterion_name}, which sets value=,", "regression")

    def compute_node_statistics(self, store: Store) -> NodeStatistics:
        if store.schema.classes:
            target_statistics = compute_class_statistics(store)
        else:
            target_statistics = compute_moment_statistics(store, get_targets)
        if self.per_node:
            return target_statistics
        moments = compute_moment_statistics(store, self._get_row_values)
        summaries = target_statistics.summaries
        if self.value is not None:
            values = _compute_node_values(self.value, summaries, moments.centres)
            summaries = summaries._replace(values=values)
        return moments._replace(
            summaries=summaries, is_pure=target_statistics.is_pure, centres=0 * moments.centres
        )

    def compute_contributions(
        self, shard: Shard, node_statistics: NodeStatistics, class_factors: Floats, nodes: Ints
    ) -> RowContributions:
        if (class_factors != 1).any():
            raise SettingError(
                f"priors and loss reweight class counts, but the criterion sums "
                f"RowStatistics({self.rows.name}); remove priors and loss, or pass row weights."
            )
        if not self.per_node:
            values = self._get_row_values(shard)
            return compute_weighted_contributions(shard, values, node_statistics)
        values = compute_sample_values(shard, nodes, _UserRowValues(self.rows))
        by_sample = SampleShard.from_shard(shard)
        moments = compute_moment_statistics(by_sample, lambda _: values)
        moments = moments._replace(centres=0 * moments.centres)
        return compute_weighted_contributions(by_sample, values, moments)

    def _get_row_values(self, shard: Shard) -> Floats:
        return shard.get_row_values(_UserRowValues(self.rows))


@frozen
class _UserRowValues:
    """The `RowValueFunction` that calls `RowStatistics.rows` and validates its result."""

    rows: UserFunction

    def __call__(self, data: Dataset) -> Floats:
        try:
            columns = self.rows.function(data)
        except KeyError as error:
            raise DataError(
                f"{self.rows.name} reads the column {error}; name it in extras= of `dataset`."
            ) from error
        requirement = (
            f"{self.rows.name} must return a list of columns, each of {len(data)} finite numbers"
        )
        try:
            values = np.array(columns, float, ndmin=2)
        except (TypeError, ValueError) as error:
            raise SettingError(f"{requirement}: {error}") from error
        if not len(values) or values.shape[1:] != (len(data),):
            raise SettingError(f"{requirement}, but returned the shape {values.shape}.")
        if len(invalid := values[~(abs(values) < MAX_ROW_VALUE)]):
            raise SettingError(
                f"{requirement} of magnitude below {MAX_ROW_VALUE:g}, but returned {invalid[0]:g}."
            )
        return set_read_only(np.ascontiguousarray(values.T))


def _compute_node_values(value: UserFunction, summaries: SummaryArrays, means: Floats) -> Floats:
    """Apply `RowStatistics.value` to each non-empty node, given the `means` of its statistics."""
    table_rows = np.column_stack([np.ones(len(means)), means]) * summaries.weight[:, None]
    values: Floats = summaries.values.copy()
    for node in np.flatnonzero(table_rows[:, 0]):
        result = value.function(table_rows[node])
        try:
            values[node] = np.ravel(result)
        except (TypeError, ValueError) as error:
            raise SettingError(
                f"{value.name} must return a number for each of the {values.shape[1]} targets, "
                f"but returned {result!r}."
            ) from error
    return values
