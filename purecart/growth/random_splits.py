"""Seeded random columns and thresholds, as in random forests and extremely randomised trees.

A draw is keyed by the seed, the depth and the node's index within its tree's depth. That index
depends on the other nodes, so these steps declare `needs_whole_tree`.
"""

from functools import partial
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from attrs import evolve, field, frozen

from purecart.arrays import Array, Ints, Mask, create_filled_ints, set_read_only
from purecart.criteria import Criterion
from purecart.errors import SettingError, WrongTypeError, make_range_validator
from purecart.growth.candidates import Candidates, create_candidates
from purecart.growth.capabilities import has_capability, iter_steps, trusted
from purecart.growth.frontier import Frontier
from purecart.growth.select import exclude_chance_candidates
from purecart.growth.sparse_batches import list_stored_columns
from purecart.growth.steps import apply_propose
from purecart.growth.strategy import Strategy, check_strategy
from purecart.kernels.questions import QuestionArrays, concatenate_questions
from purecart.kernels.random_draws import (
    draw_candidates,
    draw_columns,
    find_nodes_without_candidates,
    write_threshold_seeds,
)
from purecart.kernels.search.types import NO_CONSTRAINTS, SearchConstraints
from purecart.kernels.sort import RADIX_SIZE

#: Seeds are reduced modulo this, to fit an int64.
_SEED_MODULUS = 2**63


def random_columns(strategy: Strategy, count: int, *, seed: int = 0) -> Strategy:
    """Return a strategy that searches `count` columns at each node, drawn anew (Breiman, 2001).

    If none of them gives a question, the node draws further columns until one does. A column that
    gains no more than its `LevelPenalty`, such as an identifier, gives none. The same seed gives
    the same tree for any order of the rows and any number of threads.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> stumps = [pc.random_columns(pc.cart(max_depth=1), 1, seed=seed) for seed in range(20)]
    >>> len({pc.grow(stump, data).root.question.column for stump in stumps})
    4
    """
    check_strategy(strategy)
    if any(isinstance(step, RandomColumns) for _, step in iter_steps(strategy.propose)):
        raise SettingError("The strategy already contains RandomColumns; call random_columns once.")
    return evolve(strategy, propose=RandomColumns(strategy.propose, count, seed))


def random_cuts(strategy: Strategy, *, seed: int = 0) -> Strategy:
    """Return a strategy that tries one random threshold per ordered column (Geurts et al., 2006).

    The threshold is uniform between the node's minimum and maximum, so infinite values are split
    off first. Columns that are split by level are searched as before. The same seed gives the same
    tree for any order of the rows.

    >>> import purecart as pc
    >>> data = pc.dataset({"x": [0, 10]}, ["a", "b"])
    >>> cuts = {pc.grow(pc.random_cuts(pc.cart(), seed=s), data).root.question.cut for s in (0, 1)}
    >>> len(cuts), all(0 <= cut < 10 for cut in cuts)
    (2, True)
    """
    check_strategy(strategy)
    return evolve(strategy, propose=RandomCuts(strategy.propose, seed))


class ConstrainedProposer(Protocol):
    """`Search`, or a proposer that passes constraints on to it."""

    def __call__(
        self, criterion: Criterion, frontier: Frontier, limits: SearchConstraints = NO_CONSTRAINTS
    ) -> Candidates: ...


def check_accepts_constraints(proposer: Any) -> ConstrainedProposer:
    """Return `proposer`, or raise WrongTypeError if it does not declare `accepts_constraints`."""
    if not has_capability(proposer, "accepts_constraints"):
        raise WrongTypeError(
            "random_columns, random_cuts and monotonic constrain a Search, but strategy.propose="
            f"{proposer!r} takes no SearchConstraints. If it does pass a third argument on to a "
            "Search, give it the attribute accepts_constraints = True."
        )
    return proposer  # type: ignore[no-any-return]


@trusted("propose", many_roots=True)
@frozen
class RandomColumns:
    """Restrict `search` to `count` random columns for each node."""

    search: ConstrainedProposer = field(converter=check_accepts_constraints)
    count: int = field(validator=make_range_validator(1, integer=True))
    seed: int = field(validator=make_range_validator(integer=True))
    accepts_constraints: ClassVar[bool] = True
    needs_all_columns: ClassVar[bool] = True
    needs_whole_tree: ClassVar[bool] = True

    def __call__(
        self, criterion: Criterion, frontier: Frontier, limits: SearchConstraints = NO_CONSTRAINTS
    ) -> Candidates:
        if self.count >= len(frontier.setting.tie_ranks):
            return apply_propose(self.search, criterion, frontier, limits)
        constraints = SearchConstraints(self._draw_columns(frontier), *limits[1:])
        candidates = self._search_columns(criterion, frontier, constraints)
        failed = np.empty(len(frontier.nodes), np.int64)
        failed = failed[: find_nodes_without_candidates(candidates.merit, failed)]
        return (
            self._redraw_columns(criterion, candidates, failed, limits)
            if len(failed)
            else candidates
        )

    def _search_columns(
        self, criterion: Criterion, frontier: Frontier, limits: SearchConstraints
    ) -> Candidates:
        # A penalty only lowers the rank, so an identifier that is drawn alone would still win.
        return exclude_chance_candidates(apply_propose(self.search, criterion, frontier, limits))

    def _draw_columns(self, frontier: Frontier) -> Ints:
        """Return a row of `count` column indices for each open node."""
        context, nodes = frontier.setting, frontier.indices_in_tree
        buffers = context.cache.get_or_compute(_create_draw_buffers, context.tie_ranks)
        scratch = np.empty(3 * self.count + RADIX_SIZE, np.int64)
        columns = np.empty((len(nodes), self.count), np.int64)
        draw_columns(self.seed % _SEED_MODULUS, frontier.depth, nodes, *buffers, scratch, columns)
        return set_read_only(columns)

    def _redraw_columns(
        self, criterion: Criterion, candidates: Candidates, failed: Ints, limits: SearchConstraints
    ) -> Candidates:
        """Give a candidate to the `failed` nodes, whose drawn columns gave none.

        Drawing until a column gives a question is the same as drawing one of those that do.
        """
        frontier = candidates.frontier.only(failed)
        constraints = SearchConstraints(
            list_stored_columns(frontier),
            _take_nodes(limits.seeds, failed),
            limits.signs,
            _take_nodes(limits.bounds, failed),
        )
        extra = self._search_columns(criterion, frontier, constraints)
        ranks, extra_indices = frontier.setting.tie_ranks[extra.columns], np.empty_like(failed)
        seed = self.seed % _SEED_MODULUS
        draw_candidates(
            seed, frontier.depth, frontier.indices_in_tree, ranks, extra.merit, extra_indices
        )
        return _merge_candidates(candidates, failed, extra, extra_indices)


@trusted("propose", many_roots=True)
@frozen
class RandomCuts:
    """Restrict `search` to one random threshold on each column of each node."""

    search: ConstrainedProposer = field(converter=check_accepts_constraints)
    seed: int = field(validator=make_range_validator(integer=True))
    accepts_constraints: ClassVar[bool] = True
    needs_whole_tree: ClassVar[bool] = True

    def __call__(
        self, criterion: Criterion, frontier: Frontier, limits: SearchConstraints = NO_CONSTRAINTS
    ) -> Candidates:
        seeds = np.empty(len(frontier.nodes), np.int64)
        write_threshold_seeds(
            self.seed % _SEED_MODULUS, frontier.depth, frontier.indices_in_tree, seeds
        )
        constraints = SearchConstraints(limits.columns, seeds, limits.signs, limits.bounds)
        return apply_propose(self.search, criterion, frontier, constraints)


class _DrawBuffers(NamedTuple):
    """The columns in tie order, and a mask that `draw_columns` clears again after each node."""

    columns_by_rank: Ints
    is_drawn: Mask


def _create_draw_buffers(tie_ranks: Ints) -> _DrawBuffers:
    return _DrawBuffers(tie_ranks.argsort(kind="stable"), np.zeros(len(tie_ranks), bool))


def _take_nodes[Constraint: Array](constraint: Constraint, nodes: Ints) -> Constraint:
    """Return the rows `nodes` of a per-node constraint; an empty one stays empty."""
    return constraint[nodes] if len(constraint) else constraint  # type: ignore[return-value]


def _merge_candidates(
    base: Candidates, nodes: Ints, extra: Candidates, extra_indices: Ints
) -> Candidates:
    """Replace the first candidate of each of `nodes` by that at a flat index of `extra`."""

    def merge_tables(base_table: Array, extra_table: Array) -> Array:
        table = base_table.copy()
        # `columns` can have a single row for all nodes.
        table[nodes, 0] = extra_table.take(extra_indices % extra_table.size)
        return set_read_only(table)

    return create_candidates(
        base.frontier,
        merge_tables(base.records, extra.records),
        merge_tables(base.columns, extra.columns),
        partial(_get_merged_questions, base, nodes, extra, extra_indices),
        merge_tables(base.gain, extra.gain),
        merge_tables(base.merit, extra.merit),
    )


def _get_merged_questions(
    base: Candidates, nodes: Ints, extra: Candidates, extra_indices: Ints, indices: Ints
) -> QuestionArrays:
    sources = create_filled_ints(len(base.merit), -1)
    sources[nodes] = extra_indices
    sources = sources[indices // base.merit.shape[1]]
    is_extra = sources >= 0
    questions = concatenate_questions(
        [base.questions(indices[~is_extra]), extra.questions(sources[is_extra])]
    )
    return questions.take(is_extra.argsort(kind="stable").argsort())
