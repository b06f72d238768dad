"""The `select` steps, which rate the candidates or rule some out."""

import numpy as np
from attrs import field, frozen

from purecart.arrays import TOLERANCE, Floats, Ints, Mask, get_max_int
from purecart.errors import make_range_validator, validate_flag
from purecart.growth.candidates import Candidates, create_choices
from purecart.growth.capabilities import trusted
from purecart.growth.context import GrowthContext
from purecart.kernels.questions import GROUPS
from purecart.kernels.selection import divide_gains, mark_average_gains, subtract_threshold_cost
from purecart.tree.questions import IsMissing
from purecart.tree.to_arrays import encode_questions

#: A table's size alone never makes `LevelPenalty` apply to a column with this few levels.
MAX_EXEMPT_LEVELS = 6


@trusted("select", many_roots=True)
@frozen
class MinGain:
    """Rule out candidates whose gain does not exceed `limit`."""

    limit: float = field(default=0.0, validator=make_range_validator(-np.inf))

    def __call__(self, candidates: Candidates) -> Candidates:
        min_gain = self.limit + TOLERANCE * abs(self.limit) + candidates.frontier.noise
        return candidates.only(candidates.gain > min_gain[:, None])


@trusted("select", many_roots=True)
@frozen
class MinDecrease:
    """Rule out candidates whose gain, times the node's fraction of all weight, is below `limit`."""

    limit: float = field(validator=make_range_validator())

    def __call__(self, candidates: Candidates) -> Candidates:
        frontier = candidates.frontier
        total_weight = frontier.get_training_stat("weight")
        min_gain = self.limit * (1 - TOLERANCE) * total_weight / frontier.mass
        return candidates.only(candidates.gain >= (min_gain - frontier.noise)[:, None])


@trusted("select", many_roots=True)
@frozen
class LevelPenalty:
    """Rank a nominal column with many levels by its gain minus about what it gains by chance.

    The penalty is impurity * (levels in the node - 2) / (rows in the node - 2), so an identifier
    ranks below every question that gains anything. No candidate is ruled out. `Surrogates`
    discounts the same columns.

    Attributes:
        max_levels: Columns with more declared levels are penalised. So are those with more than 6
            levels and more than 3 for every 4 training rows, such as a small table's identifier.
        reduce_gain: Whether to subtract the penalty from the gain too, which later steps read.

    >>> import purecart as pc
    >>> table = {"id": [f"F{index}" for index in range(150)], **pc.datasets.iris()}
    >>> data = pc.dataset(table, target="class")
    >>> [pc.grow(pc.cart(level_penalty=on), data).root.question.column for on in (True, False)]
    ['petallength', 'id']
    """

    max_levels: int = field(default=32, validator=make_range_validator(2, integer=True))
    reduce_gain: bool = field(default=False, validator=validate_flag)

    def __call__(self, candidates: Candidates) -> Candidates:
        penalty = self._compute_penalty(candidates)
        if penalty is None:
            return candidates
        if self.reduce_gain:
            return candidates.rated(candidates.merit - penalty, candidates.gain - penalty)
        return candidates.rated(candidates.merit - penalty)._replace_penalty(penalty)

    def _compute_penalty(self, candidates: Candidates) -> Floats | None:
        fractions = self.estimate_chance_fractions(candidates)
        if fractions is None:
            return None
        # A score that is not a drop in impurity can exceed the impurity.
        return fractions * np.maximum(candidates.frontier.impurity[:, None], candidates.gain)

    def get_columns(self, context: GrowthContext) -> Mask | None:
        """Return a mask of the penalised columns for each training set, or None if none has any."""
        return context.cache.get_or_compute(
            _find_large_columns, context, self.max_levels, key=self.max_levels
        )

    def estimate_chance_fractions(self, candidates: Candidates) -> Floats | None:
        """Return the fraction of impurity due to chance, or None if no column is penalised."""
        records, is_large = candidates.records, self.get_columns(candidates.frontier.setting)
        if is_large is None:
            return None
        is_penalised = _take_columns(is_large, candidates) & (records["kind"] == GROUPS)
        nodes, columns = np.divmod(np.flatnonzero(is_penalised), records.shape[1])
        level_counts, row_counts = records["cut"][nodes, columns], candidates.frontier.rows[nodes]
        ratios = np.where(row_counts > 2, (level_counts - 2) / np.maximum(row_counts - 2, 1), 1.0)
        fractions = np.zeros(records.shape)
        fractions[nodes, columns] = np.where(level_counts >= 2, ratios, 0.0)
        return fractions


def exclude_chance_candidates(candidates: Candidates) -> Candidates:
    """Rule out the candidates that gain no more than the strategy's `LevelPenalty` subtracts."""
    for step in candidates.frontier.setting.strategy.select:
        penalty = step._compute_penalty(candidates) if isinstance(step, LevelPenalty) else None
        if penalty is not None:
            min_gain = penalty + candidates.frontier.noise[:, None]
            return candidates.only((penalty == 0) | (candidates.gain > min_gain))
    return candidates


def _subtract_penalty(candidates: Candidates) -> Floats:
    return candidates.gain if candidates.penalty is None else candidates.gain - candidates.penalty


def _find_large_columns(context: GrowthContext, max_levels: int) -> Mask | None:
    """Return the columns that `LevelPenalty` applies to in each training set, or None if none."""
    level_counts = _count_nominal_levels(context)
    if get_max_int(level_counts) <= min(max_levels, MAX_EXEMPT_LEVELS):
        return None
    row_counts = context.get_training_stat("row_count")[:, None]
    is_large = level_counts > np.minimum(
        max_levels, np.maximum(MAX_EXEMPT_LEVELS, 0.75 * row_counts)
    )
    return is_large if is_large.any() else None


def _count_nominal_levels(context: GrowthContext) -> Ints:
    return np.array([len(c.levels) * (c.kind == "nominal") for c in context.schema.columns], int)


def _take_columns(column_masks: Mask, candidates: Candidates) -> Mask:
    """Given a mask of columns for each training set, return its value for each candidate."""
    if len(column_masks) == 1:
        return column_masks[0][candidates.columns]  # type: ignore[no-any-return]
    return np.take_along_axis(candidates.frontier.take_by_root(column_masks), candidates.columns, 1)


@trusted("select", many_roots=True)
def on_known_rows(candidates: Candidates) -> Candidates:
    """Score each question on its non-missing rows, with no discount for the missing ones."""
    gain = _divide_gains(candidates.gain, candidates.known)
    if candidates.penalty is None:
        return candidates.rated(gain, gain)
    # A candidate with no known rows has no penalty.
    penalty = np.maximum(_divide_gains(candidates.penalty, candidates.known), 0)
    return candidates.rated(gain - penalty, gain)._replace_penalty(penalty)


@trusted("select", many_roots=True)
def charge_for_cuts(candidates: Candidates) -> Candidates:
    """Subtract the cost of encoding a threshold from its gain; rule it out if no gain remains.

    This is the correction of C4.5 release 8 (Quinlan, 1996): log2(threshold count) / weight.
    """
    gain = np.array(candidates.gain, float, order="C")
    merit, frontier = np.array(_subtract_penalty(candidates), order="C"), candidates.frontier
    subtract_threshold_cost(candidates.records, frontier.weight, frontier.noise, gain, merit)
    return candidates.rated(merit, gain)


@trusted("select", many_roots=True)
def enough_rows_to_cut(candidates: Candidates) -> Candidates:
    """Rule out a threshold if fewer than twice `min_leaf` rows have a value, of any weight.

    This is J48's rule. Integer weights represent copies of rows, which always meet it.
    """
    frontier, context = candidates.frontier, candidates.frontier.setting
    has_integer_weights = frontier.get_training_stat("has_integer_weights")
    if has_integer_weights.all():
        return candidates
    # Column 0 of `row_counts` serves all the columns that have no missing values.
    incomplete_columns = context.get_training_stat("has_missing").any(0).nonzero()[0]
    row_counts = np.tile(frontier.rows[:, None], 1 + len(incomplete_columns))
    count_indices, zeros = np.zeros_like(context.tie_ranks), np.zeros(len(frontier), np.int64)
    for index, column in enumerate(incomplete_columns, 1):
        is_missing = IsMissing(context.schema.columns[column].name)
        questions = encode_questions([is_missing], context.schema).take(zeros)
        choices = create_choices(frontier, questions, zeros.astype(float), zeros)
        row_counts[:, index], count_indices[column] = choices.branch_sizes[0][::2], index
    non_missing_counts = np.take_along_axis(row_counts, count_indices[candidates.columns], 1)
    has_enough_rows = non_missing_counts >= 2 * (context.strategy.min_leaf or 0)
    return candidates.only(
        has_enough_rows | (candidates.cuts_tried == 0) | has_integer_weights[:, None]
    )


@trusted("select", many_roots=True)
def at_least_average_gain(candidates: Candidates) -> Candidates:
    """Rule out candidates whose gain is more than 0.001 below the node's average (Quinlan, 1993).

    Nominal columns with at least 0.3 levels a training row are left out of the average, unless
    all columns are like that.
    """
    context = candidates.frontier.setting
    is_averaged = context.cache.get_or_compute(_find_averaged_columns, context)
    is_counted = (candidates.merit > -np.inf) & _take_columns(is_averaged, candidates)
    mark_average_gains(candidates.gain, is_counted)
    return candidates.only(is_counted)


def _find_averaged_columns(context: GrowthContext) -> Mask:
    sizes = context.get_training_stat(
        "weight" if context.strategy.sizes == "weight" else "row_count"
    )
    has_many_levels: Mask = _count_nominal_levels(context) >= 0.3 * sizes[:, None] * (1 - TOLERANCE)
    return ~has_many_levels | has_many_levels.all(1, keepdims=True)


@trusted("select", many_roots=True)
def gain_ratio(candidates: Candidates) -> Candidates:
    """Rate each candidate by its gain over its split information (Quinlan, 1986)."""
    gain = _subtract_penalty(candidates)
    return candidates.rated(_divide_gains(gain, candidates.split_information))


def _divide_gains(gain: Floats, divisor: Floats) -> Floats:
    ratio = divisor.copy()
    divide_gains(gain.ravel(), ratio.ravel())
    return ratio
