"""The `missing` policies, which turn the chosen questions into a routing table."""

from typing import ClassVar, Protocol

import numpy as np
from attrs import field, frozen

from purecart.arrays import Floats
from purecart.errors import make_range_validator, validate_flag
from purecart.growth.candidates import Choices
from purecart.growth.capabilities import trusted
from purecart.growth.surrogates import add_surrogates
from purecart.kernels.questions import RoutingTable
from purecart.kernels.selection import mark_fallback_branches


class MissingPolicy(Protocol):
    """How a split routes missing values and unseen levels."""

    @property
    def searched(self) -> bool:
        """Whether the search tries missing values on each side, or leaves them out."""

    def __call__(self, choices: Choices, /) -> RoutingTable: ...


@trusted("missing", many_roots=True)
@frozen
class Majority:
    """Send missing values down the branch with the most non-missing weight; on a tie, the last."""

    searched: ClassVar[bool] = False

    def __call__(self, choices: Choices) -> RoutingTable:
        return _route_to_one_branch(choices, choices.branch_sizes[1])


@trusted("missing", many_roots=True)
@frozen
class LearnedSide:
    """Send missing values to the side that scores best, as scikit-learn does.

    They are tried on the right, then alone against the other values, then on the left. Where a
    node had none, they go down its largest branch; on a tie, the last.
    """

    searched: ClassVar[bool] = True

    def __call__(self, choices: Choices) -> RoutingTable:
        row_counts, weights = choices.branch_sizes
        by_weight = choices.frontier.setting.strategy.sizes == "weight"
        return _route_to_one_branch(choices, weights if by_weight else row_counts.astype(float))


@trusted("missing", many_roots=True)
@frozen
class Fractional:
    """Divide missing values among the branches in proportion to their weights, as C4.5 does."""

    searched: ClassVar[bool] = False

    def __call__(self, choices: Choices) -> RoutingTable:
        weights, offsets = choices.branch_sizes[1], choices.first
        totals = np.add.reduceat(weights, offsets[:-1])
        return _create_routes(choices, weights / totals.repeat(offsets[1:] - offsets[:-1]))


@trusted("missing", many_roots=True)
@frozen
class Surrogates:
    """Route missing values by the questions on other columns that agree most, then by `Majority`.

    A surrogate must agree better than the majority does (Breiman et al., 1984, section 5.3).

    Attributes:
        limit: The most surrogates to keep for a split.
        everywhere: Whether to search for them at every two-way split, and not only where its
            column has missing training values.
    """

    limit: int = field(default=5, validator=make_range_validator(integer=True))
    everywhere: bool = field(default=False, validator=validate_flag)
    searched: ClassVar[bool] = False

    def __call__(self, choices: Choices) -> RoutingTable:
        majority_routes = _route_to_one_branch(choices, choices.branch_sizes[1])
        return add_surrogates(choices, majority_routes, self.limit, self.everywhere)


def _route_to_one_branch(choices: Choices, branch_sizes: Floats) -> RoutingTable:
    """Fall back to the side that the search chose, or else to the last of the largest branches."""
    fallback_fractions = np.zeros(len(branch_sizes))
    mark_fallback_branches(choices.first, branch_sizes, choices.sides, fallback_fractions)
    return _create_routes(choices, fallback_fractions)


def _create_routes(choices: Choices, fallback_fractions: Floats) -> RoutingTable:
    question_offsets = np.arange(len(choices.first))
    return RoutingTable(question_offsets, choices.questions, choices.first, fallback_fractions)
