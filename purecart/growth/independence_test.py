"""Selecting a node's column by a test of independence, as conditional inference trees do."""

from typing import ClassVar

import numpy as np
from attrs import evolve, field, frozen

from purecart.arrays import TOLERANCE, Array, Floats, Ints, Mask, concatenate_ranges
from purecart.criteria import Criterion, pearson
from purecart.criteria.association import Variable, WeightedSamples, compute_log_p_values
from purecart.errors import SettingError, make_range_validator
from purecart.growth.candidates import Candidates
from purecart.growth.contingency_tables import get_local_store
from purecart.growth.frontier import Frontier
from purecart.kernels.questions import LINEAR


@frozen
class IndependenceTest:
    """Keep the best question on the column with the lowest p-value (Hothorn et al., 2006).

    Each column is tested for independence of the target on the node's rows where it is finite. An
    ordinal column is scored by its level index. Weights count as repeated rows, and priors and loss
    are ignored. A p-value is adjusted to 1 - (1 - p) ** m for the m columns that can be tested.
    Columns that an earlier step ruled out, or that `random_columns` did not draw, are not tested.

    The merit is -log(p) before adjustment. Within 1e-10, the strategy's `ties` decide. If the
    strategy has no criterion, this step makes `pearson` the default for classes.

    Attributes:
        alpha: The adjusted p-value must be below this.
        attempts: How many columns to try, by ascending p-value, until one has a question.

    >>> import attrs, purecart as pc
    >>> strategy = attrs.evolve(pc.cart(), select=pc.IndependenceTest(0.01))
    >>> table = pc.candidates(strategy, pc.dataset(pc.datasets.kyphosis(), target="Kyphosis"))
    >>> table.best.column, round(table.best.p_value, 5)
    ('Start', 0.0002)
    """

    alpha: float = field(default=0.05, validator=make_range_validator(0, 1))
    attempts: int = field(default=2, validator=make_range_validator(1, integer=True))
    needs_rows: ClassVar[bool] = True
    default_class_criterion: ClassVar[Criterion] = pearson

    def __call__(self, candidates: Candidates) -> Candidates:
        _check_candidates(candidates)
        frontier, is_active = candidates.frontier, candidates.merit > -np.inf
        columns = np.broadcast_to(candidates.columns, is_active.shape)
        log_p_values = _test_columns(frontier, _find_tested_columns(candidates, columns))
        p_values = _adjust_p_values(log_p_values)
        remaining = np.where(p_values < self.alpha, log_p_values, np.inf)
        nodes, is_kept = np.arange(len(frontier)), np.zeros_like(is_active)
        for _ in range(min(self.attempts, p_values.shape[1])):
            best = _find_lowest(remaining, frontier.setting.tie_ranks)
            is_attempted = (remaining[nodes, best] < np.inf) & ~is_kept.any(1)
            is_kept |= is_active & (columns == best[:, None]) & is_attempted[:, None]
            remaining[nodes, best] = np.inf
        # One winner is left, since the rounding tolerance of a gain does not apply to a p-value.
        winners = candidates.only(is_kept).best()[0]
        is_winner = np.arange(is_kept.size).reshape(is_kept.shape) == winners[:, None]
        merit = np.where(is_winner, -np.take_along_axis(log_p_values, columns, 1), -np.inf)
        return evolve(candidates, merit=merit, p_values=np.take_along_axis(p_values, columns, 1))


def _check_candidates(candidates: Candidates) -> None:
    if not isinstance(candidates, Candidates):
        raise SettingError("IndependenceTest rates candidates; pass it as select=.")
    if (target_count := len(candidates.frontier.setting.schema.targets)) > 1:
        raise SettingError(
            f"IndependenceTest, as in ctree(), takes one target, but the dataset has "
            f"{target_count}; grow a tree for each, or use cart()."
        )
    if (candidates.records["kind"][candidates.merit > -np.inf] == LINEAR).any():
        raise SettingError(
            "IndependenceTest tests single columns, but a candidate is a Linear question; remove "
            "the step that proposes it."
        )


def _find_tested_columns(candidates: Candidates, columns: Ints) -> Mask:
    """Return, for each node and each column of the schema, whether to test it."""
    column_count, is_active = len(candidates.frontier.setting.tie_ranks), candidates.merit > -np.inf
    if np.array_equal(candidates.columns, [np.arange(column_count)]):
        # A column without a question within the size limits still counts in the adjustment.
        has_no_question: Mask = candidates.records["gain"] == -np.inf
        return is_active | has_no_question
    is_tested = np.zeros((len(columns), column_count), bool)
    is_tested[is_active.nonzero()[0], columns[is_active]] = True
    return is_tested


def _test_columns(frontier: Frontier, is_tested: Mask) -> Floats:
    """Return log(p) for each open node and column, or NaN where there is no test."""
    store, schema = get_local_store(frontier), frontier.setting.schema
    indices = concatenate_ranges(store.samples.offsets[frontier.nodes], frontier.rows)
    rows = store.samples.rows[indices].astype(np.int64)
    all_samples = WeightedSamples(store.samples.weights[indices], frontier.rows)
    # The index of one of two classes is its own indicator, and a numeric variable is faster.
    targets, is_target_nominal = store.data.y[rows], len(schema.classes) > 2
    all_targets = _encode_variable(all_samples, targets, is_target_nominal)
    statistics, degrees_of_freedom = np.zeros(is_tested.shape), np.zeros(is_tested.shape, np.int64)
    for column in is_tested.any(0).nonzero()[0].tolist():
        values = store.data.column(column).take(rows)
        samples, target, has_samples = all_samples, all_targets, np.ones(len(frontier), bool)
        if not (is_finite := np.isfinite(values)).all():
            counts = all_samples.sum_by_node(is_finite.astype(float)).astype(np.int64)
            if not (has_samples := counts > 0).any():
                continue
            samples = WeightedSamples(all_samples.weights[is_finite], counts[has_samples])
            values = values[is_finite]
            target = _encode_variable(samples, targets[is_finite], is_target_nominal)
        feature = _encode_variable(samples, values, schema.columns[column].kind == "nominal")
        statistics[has_samples, column] = samples.compute_statistics(feature, target)
        degrees_of_freedom[has_samples, column] = (
            feature.degrees_of_freedom * target.degrees_of_freedom
        )
    log_p_values, is_valid = np.full(is_tested.shape, np.nan), is_tested & (degrees_of_freedom > 0)
    log_p_values[is_valid] = compute_log_p_values(
        statistics[is_valid].clip(0), degrees_of_freedom[is_valid]
    )
    return log_p_values


def _encode_variable(samples: WeightedSamples, values: Array, is_nominal: bool) -> Variable:
    if is_nominal:
        return samples.encode_nominal(values.astype(np.int64))
    return samples.encode_numeric(values)


def _adjust_p_values(log_p_values: Floats) -> Floats:
    """Return 1 - (1 - p) ** m, where m is the number of tests in the node."""
    test_counts = np.count_nonzero(~np.isnan(log_p_values), axis=1, keepdims=True)
    with np.errstate(divide="ignore"):
        p_values: Floats = -np.expm1(test_counts * np.log1p(-np.exp(log_p_values)))
    return p_values


def _find_lowest(log_p_values: Floats, tie_ranks: Ints) -> Ints:
    """Return each row's column of lowest value; among ties, that of lowest rank."""
    lowest = log_p_values.min(1, keepdims=True)
    is_tied = log_p_values <= lowest * (1 - TOLERANCE) + TOLERANCE
    columns: Ints = np.where(is_tied, tie_ranks, np.inf).argmin(1)
    return columns
