"""Monotonic constraints: predictions that never decrease, or never increase, along a column."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np
from attrs import evolve, field, frozen

from purecart.arrays import TOLERANCE, Floats, compute_offsets
from purecart.criteria import Criterion
from purecart.data import Dataset, Schema
from purecart.errors import SettingError, check_type
from purecart.growth.candidates import Candidates, Choices
from purecart.growth.capabilities import trusted
from purecart.growth.context import take_by_root
from purecart.growth.frontier import DepthRecord, Frontier
from purecart.growth.missing import MissingPolicy
from purecart.growth.random_splits import ConstrainedProposer, check_accepts_constraints
from purecart.growth.steps import apply_missing, apply_propose
from purecart.growth.strategy import Strategy, check_strategy
from purecart.kernels.questions import RoutingTable
from purecart.kernels.search.types import NO_CONSTRAINTS, SearchConstraints
from purecart.tree.monotonic_bounds import (
    clip_to_bounds,
    compute_child_bounds,
    compute_node_means,
    create_infinite_bounds,
    get_column_signs,
    get_question_signs,
)
from purecart.tree.summary import SummaryArrays
from purecart.tree.tree import Signs, Tree


def monotonic(strategy: Strategy, signs: Mapping[Any, int]) -> Strategy:
    """Return a strategy whose predictions follow a sign, 1 or -1, along each of some columns.

    What must not fall (1) or rise (-1) is the target, or the second of two classes' probability.
    As in scikit-learn, a threshold on such a column must have its children's means in that order,
    and the midpoint of those means then bounds every value below it. The columns serve as no
    surrogates. The tree holds the signs, so pruning and editing keep the constraints.

    >>> import purecart as pc
    >>> data = pc.dataset({"x": [1, 2, 3, 4]}, [0.0, 5.0, 3.0, 9.0])
    >>> tree = pc.grow(pc.monotonic(pc.cart(), {"x": 1}), data)
    >>> pc.predict(tree, data).tolist()
    [0.0, 4.0, 4.0, 9.0]
    """
    check_strategy(strategy)
    check_type("signs", signs, Mapping, "write {column: 1} or {column: -1}")
    if is_monotonic(strategy):
        raise SettingError("The strategy is monotonic already; give all the signs in one call.")
    for name, sign in signs.items():
        if np.ndim(sign) or sign not in (-1, 0, 1):
            raise SettingError(f"The sign of {name!r} must be 1, -1 or 0, but it is {sign!r}.")
    pairs = tuple(sorted((str(name), int(sign)) for name, sign in signs.items() if sign))
    if not pairs:
        return strategy
    return evolve(
        strategy,
        propose=Monotonic(strategy.propose, pairs),
        missing=ExcludeConstrainedSurrogates(strategy.missing, pairs),
        finish=(*strategy.finish, Clip(pairs)),
    )


@trusted("propose", many_roots=True)
@frozen
class Monotonic:
    """Restrict `search`, on a column with a sign, to child means that are ordered and in bounds."""

    search: ConstrainedProposer = field(converter=check_accepts_constraints)
    signs: Signs
    accepts_constraints: ClassVar[bool] = True
    needs_whole_tree: ClassVar[bool] = True

    def __call__(
        self, criterion: Criterion, frontier: Frontier, limits: SearchConstraints = NO_CONSTRAINTS
    ) -> Candidates:
        context = frontier.setting
        signs = get_column_signs(self.signs, context.schema)
        step = partial(_compute_next_bounds, signs, context.schema, context.tree_class_factors)
        bounds = frontier.inherited(self.signs, create_infinite_bounds(1), step)
        bounds = (
            bounds[frontier.nodes]
            if frontier.above is not None
            else bounds.repeat(len(frontier), 0)
        )
        # A mean that is on its bound must not be pushed out by rounding.
        tolerance = TOLERANCE * np.sqrt(abs(frontier.impurity))[:, None] * (-1, 1)
        constraints = limits._replace(signs=signs, bounds=bounds + tolerance)
        return apply_propose(self.search, criterion, frontier, constraints)


@trusted("missing", many_roots=True)
@frozen
class ExcludeConstrainedSurrogates:
    """Follow `policy` without the surrogates on columns with a sign, which could cross a bound."""

    policy: MissingPolicy
    signs: Signs

    @property
    def searched(self) -> bool:
        return self.policy.searched

    def __call__(self, choices: Choices) -> RoutingTable:
        routes = apply_missing(self.policy, choices)
        if len(routes.questions.records) == len(choices.frontier):
            return routes
        signs = get_column_signs(self.signs, choices.frontier.setting.schema)
        keep_mask = signs[routes.questions.records["column"]] == 0
        keep_mask[routes.question_offsets[:-1]] = True
        questions = routes.questions.take(keep_mask.nonzero()[0])
        return routes._replace(
            question_offsets=compute_offsets(keep_mask)[routes.question_offsets],
            questions=questions,
        )


@frozen
class Clip:
    """Give a tree its signs, and keep its values within the bounds that they set."""

    signs: Signs
    needs_rows: ClassVar[bool] = False

    def __call__(self, tree: Tree, data: Dataset) -> Tree:
        return clip_to_bounds(
            evolve(tree, signs=self.signs)._set_cached_arrays(tree.nodes, tree._arrays)
        )


def is_monotonic(strategy: Strategy) -> bool:
    """Return whether `strategy` has monotonic constraints."""
    return any(isinstance(step, Clip) for step in strategy.finish)


def _compute_next_bounds(
    signs: Floats,
    schema: Schema,
    tree_class_factors: Floats,
    bounds: Floats,
    record: DepthRecord,
    child_summaries: SummaryArrays,
) -> Floats:
    """Return the bounds of the children of the nodes in `record`, whose own are `bounds`.

    All roots share one row of `bounds`.
    """
    questions = record.routes.questions.take(record.routes.question_offsets[:-1])
    class_factors = take_by_root(tree_class_factors, record.compute_child_roots())
    return compute_child_bounds(
        bounds[record.nodes] if record.parent is not None else bounds.repeat(len(record.nodes), 0),
        get_question_signs(signs, questions, schema),
        questions.records["branches"],
        compute_node_means(child_summaries, class_factors),
    )
