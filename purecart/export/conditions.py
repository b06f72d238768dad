"""The conditions of rules: all of a path's questions on one column, merged."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from attrs import field, frozen

from purecart.data.schema import CATEGORICAL_KINDS, Column, Level, format_abbreviated
from purecart.export.formatting import (
    format_level,
    format_level_set,
    format_membership,
    format_subject,
    format_threshold,
)
from purecart.export.node_labels import NodeFormatter
from purecart.export.notation import Notation
from purecart.tree.nodes import Split
from purecart.tree.questions import Groups, IsMissing, Question

#: The fraction of a row that passes, or None where surrogates decide.
type PassFraction = float | None


@frozen
class Condition:
    """The requirement of a rule on one column.

    Attributes:
        column: The column's name. For linear questions, their sum as text.
        low: A non-missing value passes if it is above this. None is no bound.
        high: It must also be at most this. Both bounds are encoded like `Threshold.cut`.
        levels: The levels that pass, instead of bounds; empty if no non-missing value passes.
        missing: The fraction of a row that passes if the value is missing or an unseen level.
            None if surrogates decide, as the `note` says.
        unlisted: The levels that some question treats as missing, each with its fraction or None.
        note: The number of the note in `Rules.notes`, if `text` cites one.
        text: The condition as text, which `str` returns.
    """

    column: str
    low: float | None
    high: float | None
    levels: tuple[Level, ...] | None = field(
        repr=lambda levels: "None" if levels is None else format_abbreviated(levels)
    )
    missing: PassFraction
    unlisted: tuple[tuple[Level, PassFraction], ...] = field(repr=format_abbreviated)
    note: int | None
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


class ColumnConstraint(NamedTuple):
    """The values of one column that pass all the questions on a path.

    Attributes:
        low: The exclusive lower bound of non-missing values.
        high: Their inclusive upper bound.
        level_fractions: Instead of the bounds, the passing fraction by level code.
        missing: The passing fraction of a missing value.
        last_child: The index of the node that the latest question led to, ignoring `IsMissing`.
        weight: The weight of the node that has the first such question.
    """

    low: float | None = None
    high: float | None = None
    level_fractions: dict[int, PassFraction] | None = None
    missing: PassFraction = 1.0
    last_child: int | None = None
    weight: float = 0.0

    def is_within_bounds(self, code: int) -> bool:
        """Return whether the level with this code is between `low` and `high`."""
        return (self.low is None or code > self.low) and (self.high is None or code <= self.high)

    def get_level_fractions(self, column: Column) -> dict[int, PassFraction]:
        """Return the passing fraction by level code, omitting the levels that cannot pass."""
        if self.level_fractions is not None:
            return self.level_fractions
        count = len(column.levels)
        start, stop = (
            default if bound is None else math.floor(min(max(bound, -1), count - 1)) + 1
            for bound, default in ((self.low, 0), (self.high, count))
        )
        return dict.fromkeys(range(start, stop), 1.0)


def iter_child_constraints(
    parent: ColumnConstraint, split: Split, column: Column, first_child: int
) -> Iterator[ColumnConstraint]:
    """Yield the constraint of each child of `split`, given that of the split itself."""
    question = split.question
    if isinstance(question, IsMissing):
        yield parent._replace(missing=0.0)
        yield parent._replace(level_fractions={})
        return

    def apply_fallback(fraction: PassFraction, branch: int) -> PassFraction:
        if split.surrogates:
            return 0.0 if fraction == 0 else None
        fallback = split.fallback[branch]
        return fallback * fraction if fraction is not None else None if fallback else 0.0

    if isinstance(question, Groups):
        *branch_fractions, unlisted = _partition_levels(
            parent.get_level_fractions(column), question, column
        )
        children = [
            parent._replace(
                level_fractions=listed
                | {code: apply_fallback(fraction, branch) for code, fraction in unlisted.items()}
            )
            if apply_fallback(1.0, branch) != 0
            else parent._replace(level_fractions=listed)
            for branch, listed in enumerate(branch_fractions)
        ]
    else:
        children = [_apply_bounds(side) for side in _split_interval(parent, question.cut)]
    for branch, child in enumerate(children):
        yield child._replace(
            missing=apply_fallback(parent.missing, branch),
            last_child=first_child + branch,
            weight=parent.weight or split.summary.weight,
        )


def _split_interval(
    parent: ColumnConstraint, threshold: float
) -> tuple[ColumnConstraint, ColumnConstraint]:
    high = threshold if parent.high is None else min(threshold, parent.high)
    low = threshold if parent.low is None else max(threshold, parent.low)
    return parent._replace(high=high), parent._replace(low=low)


def _apply_bounds(constraint: ColumnConstraint) -> ColumnConstraint:
    """Remove the levels that are out of bounds, or all non-missing values if low >= high."""
    low, high, level_fractions = constraint[:3]
    if level_fractions is not None:
        return constraint._replace(
            level_fractions={
                code: fraction
                for code, fraction in level_fractions.items()
                if constraint.is_within_bounds(code)
            }
        )
    is_empty = low is not None and high is not None and low >= high
    return constraint._replace(level_fractions={}) if is_empty else constraint


def _partition_levels(
    fractions: dict[int, PassFraction], question: Groups, column: Column
) -> list[dict[int, PassFraction]]:
    """Partition levels by branch of `question`. The last partition holds the unlisted levels."""
    branches = {
        column.codes[level]: branch
        for branch, group in enumerate(question.groups)
        for level in group
    }
    partitions: list[dict[int, PassFraction]] = [{} for _ in range(question.branches + 1)]
    for code, fraction in fractions.items():
        partitions[branches.get(code, -1)][code] = fraction
    return partitions


def build_condition(
    formatter: NodeFormatter, column: Column, question: Question, constraint: ColumnConstraint
) -> Condition:
    """Return `constraint`, which applies to the subject of `question`, as a `Condition`."""
    name = format_subject(question, formatter.notation)
    low, high, level_fractions, missing, last_child, weight = constraint
    levels, unlisted = None, []
    if level_fractions is not None or column.kind in CATEGORICAL_KINDS:
        fractions = [
            (column.levels[code], fraction)
            for code, fraction in sorted(constraint.get_level_fractions(column).items())
        ]
        levels = tuple(level for level, fraction in fractions if fraction == 1)
        low = high = None
        unlisted = [(level, fraction) for level, fraction in fractions if fraction != 1]
    levels_by_fraction: dict[PassFraction, list[Level]] = defaultdict(list)
    for level, fraction in unlisted:
        levels_by_fraction[fraction].append(level)
    alternatives = [
        (format_level_set(column, group), fraction)
        for fraction, group in levels_by_fraction.items()
    ]
    alternatives += [] if missing == 0 else [("missing", missing)]
    # A condition that only missing values pass has nothing else to show.
    if levels != () and not formatter.shows_routes(question):
        alternatives = []

    def format_alternative(values_text: str, fraction: PassFraction) -> str:
        if fraction is None:
            return f"{values_text} by note {last_child}"
        if fraction == 1:
            return values_text
        return f"{formatter.format_fraction(fraction, weight)} of {values_text}"

    parts = [format_alternative(*alternative) for alternative in alternatives]
    if levels == () and parts:
        text = f"{name} is {' or '.join(parts)}"
    else:
        text = " or ".join(
            [_format_non_missing(column, name, constraint, levels, formatter.notation), *parts]
        )
    note = last_child if any(fraction is None for _, fraction in alternatives) else None
    return Condition(column.name, low, high, levels, missing, tuple(unlisted), note, text)


def _format_non_missing(
    column: Column,
    name: str,
    constraint: ColumnConstraint,
    levels: tuple[Level, ...] | None,
    notation: Notation,
) -> str:
    """Format the part of a condition that applies to non-missing values."""
    low, high, level_fractions = constraint[:3]
    if low is None and high is None and level_fractions is None:
        return f"{name} is known"
    if levels is not None:
        if level_fractions is None and len(levels) > 4:
            return (
                f"{format_level(column, levels[0])} <= {name} <= {format_level(column, levels[-1])}"
            )
        return format_membership(column, levels) if levels else f"{name} in {{}}"
    if high is None:
        assert low is not None
        return " ".join([name, *format_threshold(column, low, notation)[1:]])
    upper_operator, _, bound = format_threshold(column, high, notation)
    if low is None:
        return f"{name} {upper_operator} {bound}"
    _, lower_operator, lower = format_threshold(column, low, notation)
    return f"{lower} {lower_operator.replace('>', '<')} {name} {upper_operator} {bound}"
