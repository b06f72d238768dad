"""Linear questions: a direction fitted to the node's rows, and the best threshold along it."""

from typing import ClassVar

import numpy as np
from attrs import field, frozen

from purecart.arrays import (
    SMALLEST_FLOAT,
    Array,
    Floats,
    Ints,
    compute_offsets,
    concatenate_ranges,
    set_read_only,
)
from purecart.criteria import Criterion
from purecart.data import Dataset
from purecart.data.feature_matrix import to_feature_matrix
from purecart.engine.histogram_cache import NO_HISTOGRAMS
from purecart.errors import make_range_validator
from purecart.growth import Candidates, Frontier, Search
from purecart.growth.candidates import create_candidates
from purecart.growth.contingency_tables import compute_contributions, get_local_store
from purecart.growth.propose import select_callbacks
from purecart.growth.score_questions import create_empty_records, rate_questions
from purecart.growth.search_candidates import search_candidates
from purecart.growth.stop import check_weight_scale
from purecart.kernels.binning import NO_BINS
from purecart.kernels.questions import LINEAR, THRESHOLD, QuestionArrays
from purecart.kernels.search.types import SIZE_TOLERANCE, THRESHOLDS, SearchConfig, SearchInput
from purecart.kernels.types import INDEX_SHIFT, MISSING_FLAG, NEW_VALUE_FLAG, NodeSamples
from purecart.linear.terms import (
    compute_projections,
    resolve_term_columns,
    round_significant,
    to_column_names,
)
from purecart.pruning.validation_error import get_canonical_order
from purecart.tree import Linear
from purecart.tree.to_arrays import encode_questions

#: A column is excluded at a node if more than this fraction of its weight is missing.
MAX_MISSING_FRACTION = 0.1
#: A term is dropped if its standardised coefficient is less than this fraction of the largest.
MIN_RELATIVE_COEFFICIENT = 0.01


@frozen
class LinearCuts:
    """Propose a threshold on a weighted sum of columns, for a multivariate tree.

    The direction is Fisher's (1936) first discriminant, or in regression that of least squares,
    on columns standardised within the node. Coefficients keep six digits. The cut is the best
    under the strategy's criterion, and a tie goes to a question on one column. A row that lacks
    any term counts as missing.

    Attributes:
        columns: The columns to combine; by default, all numeric ones.
        ridge: The regularisation added to the diagonal of their correlation matrix.
        size_per_column: A node needs this size for each of those columns to get a proposal.

    >>> import attrs, purecart as pc
    >>> grid = [{"a": a, "b": b, "low": a + b < 10} for a in range(10) for b in range(10)]
    >>> strategy = attrs.evolve(pc.cart(), propose=pc.Together(pc.Search(), pc.LinearCuts()))
    >>> pc.grow(strategy, pc.dataset(grid, target="low")).root.question
    Linear(terms=(('a', 1.0), ('b', 1.0)), cut=9.5)
    """

    columns: tuple[str, ...] | None = field(default=None, converter=to_column_names)
    ridge: float = field(default=1e-3, validator=make_range_validator(1e-12, 1e12))
    size_per_column: float = field(default=3.0, validator=make_range_validator())
    needs_rows: ClassVar[bool] = True

    def __call__(self, criterion: Criterion, frontier: Frontier) -> Candidates:
        context = frontier.setting
        columns = resolve_term_columns(context.schema, self.columns)
        columns = columns[context.tie_ranks[columns].argsort()]
        min_size = self.size_per_column * len(columns)
        check_weight_scale(frontier, min_size)
        is_large_enough = frontier.size >= min_size * (1 - SIZE_TOLERANCE)
        directions = {
            node: question
            for node in (is_large_enough & (len(columns) > 1)).nonzero()[0].tolist()
            if (question := self._fit_direction(frontier, frontier.nodes.item(node), columns))
        }
        nodes = np.array(list(directions), np.int64)
        questions = encode_questions(list(directions.values()), context.schema)
        records = create_empty_records(len(frontier), 1)
        question_indices = np.zeros(len(frontier), np.int64)
        if not directions:
            return rate_questions(criterion, frontier, questions, question_indices)
        candidates = _search_thresholds(criterion, frontier.only(nodes), questions)
        is_valid = (candidates.gain > -np.inf) & (candidates.records["kind"] == THRESHOLD)
        valid_indices = np.flatnonzero(is_valid)
        questions.records["cut"][valid_indices] = candidates.questions(valid_indices).records["cut"]
        records[nodes[valid_indices]] = candidates.records[valid_indices]
        question_indices[nodes] = np.arange(len(nodes))
        records["kind"] = LINEAR
        # Assign the candidate to the column with the last tie rank, so that it loses every tie.
        gain = set_read_only(records["gain"].copy())
        last_column = np.array([[context.tie_ranks.argmax()]])
        return create_candidates(
            frontier,
            records,
            last_column,
            lambda indices: questions.take(question_indices[indices]),
            gain,
            gain,
        )

    def _fit_direction(self, frontier: Frontier, node: int, columns: Ints) -> Linear | None:
        """Return a node's linear question with threshold 0, or None if it has under two terms."""
        store = get_local_store(frontier)
        data, cache = store.data, frontier.setting.cache
        ranks, table, y = cache.get_or_compute(_sort_rows, data, columns, key=self)
        # Sum in canonical row order, so that the result does not depend on the input order.
        span = slice(*store.samples.offsets[node : node + 2])
        rows = ranks[store.samples.rows[span]]
        order = rows.argsort()
        rows, weights = rows[order], store.samples.weights[span][order]
        if data.classes:
            weights = weights * frontier.setting.class_factors[y[rows]]
        coefficients = _compute_coefficients(
            table[rows], y[rows], weights / weights.sum(), self.ridge
        )
        terms = coefficients.nonzero()[0]
        if len(terms) < 2:
            return None
        term_names = [data.schema.columns[column].name for column in columns[terms]]
        return Linear(zip(term_names, round_significant(coefficients[terms], 6), strict=True), 0)


def _standardise_columns(x: Floats, weights: Floats) -> Floats:
    """Standardise the columns of `x` in place, with 0 for missing values; return the scales."""
    is_finite = np.isfinite(x)
    non_missing_fractions = np.ones(x.shape[1])
    origin = x[is_finite.argmax(0), np.arange(x.shape[1])]
    with np.errstate(all="ignore"):
        # Subtracting one of its own values leaves a constant column exactly 0.
        x -= origin
        complete = is_finite.all()
        if not complete:
            x[~is_finite], non_missing_fractions = 0, weights @ is_finite
        x -= weights @ x / non_missing_fractions
        if not complete:
            x[~is_finite] = 0
        scales = 1 / np.sqrt(weights @ (x * x))
        keep_mask = (
            (non_missing_fractions >= 1 - MAX_MISSING_FRACTION - SIZE_TOLERANCE)
            & (scales > 0)
            & (scales < np.inf)
        )
    x[:, ~keep_mask] = 0
    scales = np.where(keep_mask, scales, 0)
    x *= scales
    return scales


def _compute_coefficients(x: Floats, y: Array, weights: Floats, ridge: float) -> Floats:
    """Return the coefficients that best predict the targets, or the classes' indicators.

    The column with the largest standardised coefficient gets 1, and excluded columns get 0.
    """
    scales = _standardise_columns(x, weights)
    weighted = x * weights[:, None]
    if y.dtype.kind == "i":
        class_sums = np.stack([np.bincount(y, column) for column in weighted.T])
        cross = class_sums / np.sqrt(np.maximum(np.bincount(y, weights), SMALLEST_FLOAT))
    else:
        cross = weighted.T @ (y - y[0]).reshape(len(y), -1)
    cholesky_factor = np.linalg.cholesky(weighted.T @ x + ridge * np.eye(len(scales)))
    singular_vectors, singular_values, _ = np.linalg.svd(
        np.linalg.solve(cholesky_factor, cross), full_matrices=False
    )
    if not singular_values[0] > 1e-9 * (1 if y.dtype.kind == "i" else np.ptp(y, axis=0).max()):
        return np.zeros(len(scales))
    standardised = np.linalg.solve(cholesky_factor.T, singular_vectors[:, 0])
    magnitudes = abs(standardised) / abs(standardised).max()
    coefficients = np.where(magnitudes >= MIN_RELATIVE_COEFFICIENT, standardised * scales, 0)
    return coefficients / coefficients[(magnitudes > 1 - 1e-6).argmax()]  # type: ignore[no-any-return]


def _search_thresholds(
    criterion: Criterion, frontier: Frontier, questions: QuestionArrays
) -> Candidates:
    """Search each open node for a threshold, with its projection as the only column."""
    store, context = get_local_store(frontier), frontier.setting
    samples, sample_counts = store.samples, store.sample_counts[frontier.nodes]
    sample_indices = concatenate_ranges(samples.offsets[frontier.nodes], sample_counts)
    node_indices = np.arange(len(sample_counts)).repeat(sample_counts)
    values = np.zeros((len(samples.rows), 1))
    packed_indices = np.zeros((1, len(samples.rows)), np.uint32)
    values[sample_indices, 0] = x = compute_projections(
        questions, node_indices, store.data.stored, samples.rows[sample_indices]
    )
    order = np.lexsort((x, node_indices))
    x, missing = x[order], np.isnan(x[order])
    is_new_value = np.append(True, (x[1:] != x[:-1]) & ~missing[:-1])
    is_new_value[compute_offsets(sample_counts)[:-1]] = True
    packed_indices[0, sample_indices] = (
        sample_indices[order] << INDEX_SHIFT
        | missing * MISSING_FLAG
        | is_new_value * NEW_VALUE_FLAG
    )
    columns = SearchInput(
        NodeSamples(np.arange(len(samples.rows), dtype=np.int32), samples.weights, samples.offsets),
        compute_contributions(criterion, frontier),
        store.get_sample_sizes(context.strategy.sizes == "weight"),
        to_feature_matrix(values),
        np.zeros(1, np.int64),
        np.zeros(1, np.int64),
        packed_indices,
        np.empty((len(samples.rows), 0), np.uint8),
        NO_BINS,
        NO_HISTOGRAMS,
    )
    rules = Search(nominal=None).rules(criterion, context)
    rules = rules._replace(modes=np.array([THRESHOLDS]), max_grouped_levels=0)
    config = SearchConfig(select_callbacks(criterion, context), rules, frontier.noise)
    return search_candidates(criterion, frontier, columns, config)


def _sort_rows(data: Dataset, columns: Ints) -> tuple[Ints, Floats, Array]:
    """Return each row's canonical rank, then `columns` and the targets in that order."""
    order = get_canonical_order(data)
    return order.argsort(), np.ascontiguousarray(data.cells[:, columns][order]), data.y[order]
