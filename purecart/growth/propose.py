"""Proposing the best question on each column."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from attrs import Attribute, define, field, frozen

from purecart.arrays import Floats, Ints, get_max_int, set_read_only
from purecart.criteria import Criterion
from purecart.criteria.node_statistics import NodeStatistics
from purecart.criteria.rank_statistics import RankStatistics
from purecart.criteria.statistics import ClassCountStatistics, Statistics, drop_absent_classes
from purecart.engine.local_store import LocalStore
from purecart.errors import (
    SettingError,
    WrongTypeError,
    check_type,
    make_range_validator,
    validate_flag,
)
from purecart.growth.candidates import Candidates
from purecart.growth.capabilities import trusted
from purecart.growth.context import GrowthContext
from purecart.growth.formatting import format_step
from purecart.growth.frontier import Frontier
from purecart.growth.search_candidates import search_candidates
from purecart.kernels.callbacks import NO_CALLBACK
from purecart.kernels.search.types import (
    DECLARED_LEVELS,
    MULTIWAY_MODES,
    NO_CONSTRAINTS,
    ONE_VS_REST,
    ONE_VS_REST_BY_RATIO,
    PRESENT_LEVELS,
    SKIP_COLUMN,
    SUBSETS,
    THRESHOLDS,
    CriterionCallbacks,
    SearchConfig,
    SearchConstraints,
    SearchInput,
    SplitRules,
)
from purecart.kernels.selection import find_invalid_column_subset
from purecart.kernels.types import RowContributions

__all__ = [
    "NO_CONSTRAINTS",
    "CriterionContributions",
    "EachValue",
    "OneAgainstRest",
    "Proposer",
    "Search",
    "SearchConstraints",
    "Subsets",
    "Thresholds",
    "search_candidates",
    "select_callbacks",
]
#: A sweep over classes needs every weight to exceed this fraction of the mean weight.
MIN_SWEEP_WEIGHT_RATIO = 1e-8


@frozen
class Thresholds:
    """Split by `x <= t`, midway between two adjacent values. On a tie, the lowest threshold wins.

    Besides the strategy's `min_leaf`, each branch needs the fraction `share` of the non-missing
    size per class, up to a maximum of `cap`. C4.5 uses 0.1 and 25.
    """

    share: float = field(default=0.0, validator=make_range_validator(0, 1))
    cap: float = field(default=np.inf, validator=make_range_validator(), repr=format_step)


@frozen
class Subsets:
    """Partition the levels present in a node into the two groups with the best score.

    With two classes or one target, sorting the levels by their means finds the best partition.
    Otherwise all subsets are tried for up to `exhaustive` levels (6 for absolute error). With more,
    the levels are sorted by each of the 8 classes of most weight, or each of the first 8 means.

    A sorted search tries only prefixes of the order, as rpart does, so under `min_leaf` it can miss
    an allowed partition. If a `Search` has two `Subsets`, the lower `exhaustive` applies to both.
    """

    exhaustive: int = field(default=12, validator=make_range_validator(2, 24, integer=True))


@frozen
class EachValue:
    """Give each declared level a branch, or with `empty=False`, each level present in the node.

    At least two branches must reach the strategy's `min_leaf`.
    """

    empty: bool = field(default=True, validator=validate_flag)


@frozen
class OneAgainstRest:
    """Separate one level from the others: the first with the best score, or gain ratio."""

    by_ratio: bool = field(default=False, validator=validate_flag)


type QuestionType = Thresholds | Subsets | EachValue | OneAgainstRest | None


def _get_search_mode(question_type: QuestionType) -> int:
    match question_type:
        case Thresholds():
            return THRESHOLDS
        case Subsets():
            return SUBSETS
        case EachValue(empty):
            return DECLARED_LEVELS if empty else PRESENT_LEVELS
        case OneAgainstRest(by_ratio):
            return ONE_VS_REST_BY_RATIO if by_ratio else ONE_VS_REST
    return SKIP_COLUMN


def _make_type_validator(*types: type) -> Callable[[object, Attribute[Any], object], None]:
    def validate(_: object, attribute: Attribute[Any], value: object) -> None:
        if value is not None and not isinstance(value, types):
            names = ", ".join(f"{allowed.__name__}()" for allowed in types)
            raise WrongTypeError(
                f"Search's {attribute.name} must be {names} or None, not {value!r}."
            )

    return validate


class Proposer(Protocol):
    """A step that proposes questions for all open nodes."""

    def __call__(self, criterion: Criterion, frontier: Frontier, /) -> Candidates: ...


@trusted("propose", many_roots=True)
@frozen
class Search:
    """Propose the best question on each column, scored on the rows that have a value there.

    Attributes:
        numeric: The questions for numbers and dates; None skips those columns.
        nominal: The questions for nominal columns; None skips them.
        ordinal: The questions for ordinal columns; None means the same as `numeric`.
        min_weight: The minimum weight of a branch, for use when `min_leaf` counts rows.
    """

    numeric: Thresholds | None = field(
        default=Thresholds(), validator=_make_type_validator(Thresholds)
    )
    nominal: Subsets | EachValue | OneAgainstRest | None = field(
        default=Subsets(), validator=_make_type_validator(Subsets, EachValue, OneAgainstRest)
    )
    ordinal: Subsets | EachValue | OneAgainstRest | None = field(
        default=None, validator=_make_type_validator(Subsets, EachValue, OneAgainstRest)
    )
    min_weight: float = field(default=0.0, validator=make_range_validator())
    accepts_constraints: ClassVar[bool] = True

    def __call__(
        self, criterion: Criterion, frontier: Frontier, limits: SearchConstraints = NO_CONSTRAINTS
    ) -> Candidates:
        return search_candidates(
            criterion, frontier, *self._prepare_search(criterion, frontier, limits)
        )

    def _prepare_search(
        self, criterion: Criterion, frontier: Frontier, limits: SearchConstraints
    ) -> tuple[SearchInput, SearchConfig]:
        check_type("frontier", frontier, Frontier, "pass the one that the step was given")
        frontier.check_current()
        frontier.check_criterion(criterion)
        context, statistics = frontier.setting, criterion.statistics
        plan = context.cache.get_or_compute(
            _create_plan, self, criterion, context, key=(id(self), id(criterion))
        )
        compute_contributions = CriterionContributions(
            statistics,
            frontier.tally,
            frontier.class_factors,
            context.strategy.sizes == "weight",
            frontier.nodes,
        )
        can_reuse_histograms = (
            not context.has_class_reweighting
            and frontier.store.has_integer_weights
            and type(statistics) is ClassCountStatistics
        )
        if limits is not NO_CONSTRAINTS:
            limits = _validate_constraints(limits, frontier)
        config = SearchConfig(plan.callbacks, plan.rules, frontier.noise, limits)
        search_input = frontier.store.prepare_search(
            frontier.nodes, compute_contributions, can_reuse_histograms, config
        )
        is_paired = search_input.contributions.slot_width == 2
        has_single_mean = is_paired and not isinstance(statistics, RankStatistics)
        if len(limits.signs) and not has_single_mean:
            raise SettingError(
                "Monotonic constraints need two classes, or one target scored by its mean, but "
                f"criterion={criterion.name} and class_count={len(context.schema.classes)}."
            )
        # Cached histograms have a slot for every class, so their nodes cannot drop any.
        if criterion._is_class_sum and not len(search_input.histograms.sums):
            drop_absent_classes(search_input.samples, search_input.contributions)
        return search_input, config

    def rules(self, criterion: Criterion, setting: GrowthContext) -> SplitRules:
        """Return which splits to try on each column of `setting.schema`, and which to allow."""
        schema, strategy = setting.schema, setting.strategy
        question_types = {"nominal": self.nominal, "ordinal": self.ordinal or self.numeric}
        modes = np.full(len(schema.columns), _get_search_mode(self.numeric), np.int64)
        level_counts, multiway_levels = np.zeros(len(schema.columns), np.int64), 0
        for index in schema.coded:
            column = schema.columns[index]
            mode = modes[index] = _get_search_mode(question_types.get(column.kind, self.numeric))
            if mode > THRESHOLDS:
                level_counts[index] = len(column.levels)
            if mode in MULTIWAY_MODES:
                multiway_levels = max(multiway_levels, len(column.levels))
        criterion._check_branch_count(multiway_levels)
        exhaustive_limit = min(
            (int(each.exhaustive) for each in question_types.values() if isinstance(each, Subsets)),
            default=2,
        )
        if isinstance(criterion.statistics, RankStatistics):
            exhaustive_limit = min(exhaustive_limit, 6)
        thresholds, class_count = self.numeric or Thresholds(), len(schema.classes)
        return SplitRules(
            modes=modes,
            level_counts=level_counts,
            tie_ranks=setting.tie_ranks,
            is_convex=class_count in (0, 2) and criterion.is_convex,
            min_size=float(strategy.min_leaf or 0),
            max_grouped_levels=get_max_int(level_counts),
            max_multiway_levels=multiway_levels,
            searches_missing=bool(strategy.missing.searched),
            exhaustive_limit=exhaustive_limit,
            min_weight=float(self.min_weight),
            min_size_fraction=thresholds.share / max(class_count, 1),
            min_size_cap=float(thresholds.cap),
        )


class _SearchPlan(NamedTuple):
    """What a search reuses at every depth. `owners` keeps the ids in its cache key unique."""

    callbacks: CriterionCallbacks
    rules: SplitRules
    owners: tuple[Search, Criterion]


def _create_plan(search: Search, criterion: Criterion, context: GrowthContext) -> _SearchPlan:
    rules = search.rules(criterion, context)
    return _SearchPlan(select_callbacks(criterion, context), rules, (search, criterion))


def select_callbacks(criterion: Criterion, context: GrowthContext) -> CriterionCallbacks:
    """Return the criterion's scorer, and its sweep if that is faster and equally reproducible."""
    uses_sweep = criterion.sweep is not None and (
        isinstance(criterion.statistics, RankStatistics)
        or (len(context.schema.classes) > 2 and _is_sweep_rounding_negligible(context))
    )
    sweep = criterion._sweep_callback if uses_sweep else NO_CALLBACK
    return CriterionCallbacks(criterion._scorer_callback, sweep)


def _is_sweep_rounding_negligible(context: GrowthContext) -> bool:
    """Return whether every row's weight exceeds the rounding error of a sweep over classes.

    That error depends on the order of tied rows, unlike the scores of complete tables.
    """
    return all(
        training.min_weight * training.row_count > MIN_SWEEP_WEIGHT_RATIO * training.weight
        for training in context.trainings
    )


@define(eq=False)
class CriterionContributions:
    """The `ContributionFunction` of a criterion's statistics."""

    statistics: Statistics
    node_statistics: NodeStatistics
    class_factors: Floats
    by_weight: bool
    nodes: Ints

    def __call__(self, store: LocalStore) -> tuple[RowContributions, Floats]:
        contributions = self.statistics.compute_contributions(
            store, self.node_statistics, self.class_factors, self.nodes
        )
        return contributions, store.get_sample_sizes(self.by_weight)


def _validate_constraints(limits: SearchConstraints, frontier: Frontier) -> SearchConstraints:
    """Validate `limits` for the kernel, and subtract each node's centre from its bounds."""
    node_count, column_count = len(frontier.nodes), len(frontier.setting.tie_ranks)
    columns, seeds, signs, bounds = limits
    subset_size = max(columns.shape[-1], 1)
    shapes = (node_count, subset_size), (node_count,), (column_count,), (node_count, 2)
    for name, array, shape in zip(SearchConstraints._fields, limits, shapes, strict=True):
        if len(array) and array.shape != shape:
            raise SettingError(f"limits.{name} must have the shape {shape}, not {array.shape}.")
    columns = _validate_subsets(columns, column_count) if len(columns) else NO_CONSTRAINTS.columns
    if len(signs):
        bounds = bounds if len(bounds) else np.tile([-np.inf, np.inf], (node_count, 1))
        # A target that can have a sign has one column of centres.
        signs, bounds = signs.copy(), bounds - frontier.tally.centres[frontier.nodes, :1]
    return SearchConstraints(columns, seeds, signs, bounds)


def _validate_subsets(columns: Ints, column_count: int) -> Ints:
    """Return `limits.columns` as a read-only int64 array, if each row has valid column indices."""
    if columns.dtype.kind not in "iu":
        raise SettingError(f"limits.columns must have an integer dtype, not {columns.dtype}.")
    if columns.flags.writeable or not columns.flags.c_contiguous or columns.dtype != np.int64:
        columns = set_read_only(columns.astype(np.int64, order="C"))
    if (node := find_invalid_column_subset(columns, column_count)) >= 0:
        raise SettingError(
            f"limits.columns[{node}]={columns[node]} must be distinct column indices from 0 to "
            f"{column_count - 1}, in ascending order."
        )
    return columns
