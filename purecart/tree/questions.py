"""The questions that a split can ask. Each gives a row one branch, or none."""

import reprlib
from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np
from attrs import field, frozen

from purecart.data.schema import Level, format_abbreviated
from purecart.errors import TreeError

type Terms = tuple[tuple[str, float], ...]


def create_field_error(expected: str, value: object) -> TreeError:
    """Return the error for a field of a question, summary or node that has the wrong type."""
    return TreeError(f"Expected {expected}, but got {reprlib.repr(value)}.")


def to_float(value: float) -> float:
    """Return a plain float, and 0.0 for -0.0, so that equal trees are serialised identically."""
    try:
        return float(value) + 0.0
    except (TypeError, ValueError, OverflowError) as error:
        raise create_field_error("a number", value) from error


def to_terms(pairs: Mapping[str, float] | Iterable[tuple[str, float]]) -> Terms:
    """Return (column, coefficient) pairs as a tuple."""
    items = pairs.items() if isinstance(pairs, Mapping) else pairs
    try:
        return tuple((column, to_float(coefficient)) for column, coefficient in items)
    except (TypeError, ValueError) as error:
        raise create_field_error("(column, coefficient) pairs", pairs) from error


def _to_groups(groups: Iterable[Iterable[Level]]) -> tuple[tuple[Level, ...], ...]:
    try:
        level_lists = ([group] if isinstance(group, str) else group for group in groups)
        result = tuple(
            tuple(level.item() if isinstance(level, np.generic) else level for level in levels)
            for levels in level_lists
        )
        hash(result)
    except TypeError as error:
        raise create_field_error("a list of levels for each branch", groups) from error
    return result


@frozen(weakref_slot=False)
class Threshold:
    """Branch 0 if `column <= cut`, else branch 1. The cut is encoded like the column's values."""

    column: str
    cut: float = field(converter=to_float)

    @property
    def branches(self) -> int:
        """The number of branches."""
        return 2


@frozen
class Groups:
    """Branch k if the column's level is in `groups[k]`. A level in no group counts as missing.

    Two groups make CART's subset question, and a group for each level makes ID3's.
    """

    column: str
    groups: tuple[tuple[Level, ...], ...] = field(
        converter=_to_groups, repr=partial(format_abbreviated, format_item=format_abbreviated)
    )

    @property
    def branches(self) -> int:
        """The number of branches."""
        return len(self.groups)


@frozen
class IsMissing:
    """Branch 0 if the column's value is present, branch 1 if it is missing."""

    column: str

    @property
    def branches(self) -> int:
        """The number of branches."""
        return 2


@frozen
class Linear:
    """Branch 0 if the sum of `coefficient * column`, taken in order, is at most `cut`.

    A row for which the sum is NaN counts as missing.
    """

    terms: Terms = field(converter=to_terms)
    cut: float = field(converter=to_float)

    @property
    def branches(self) -> int:
        """The number of branches."""
        return 2


Question = Threshold | Groups | IsMissing | Linear
"""Any kind of question."""


@frozen(weakref_slot=False)
class Surrogate:
    """A two-way question that replaces a split's question for a row that it cannot route.

    Attributes:
        question: The surrogate question.
        flipped: Whether its branch 0 leads to the split's branch 1, and vice versa.
        agreement: The fraction of the weight that both questions send to the same branch.
        adjusted: (agreement - m) / (1 - m), where m is the majority rule's agreement.
    """

    question: Question
    flipped: bool = field(default=False, converter=bool)
    agreement: float = field(default=0.0, converter=to_float)
    adjusted: float = field(default=0.0, converter=to_float)
