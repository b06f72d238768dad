"""A strategy for well-formed trees, drawn directly and without growth."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen
from hypothesis import strategies as st

from purecart.data import Column, Schema
from purecart.data.schema import CATEGORICAL_KINDS, Task
from purecart.errors import check_number
from purecart.testing.data import draw_if_strategy, grid_values, schemas
from purecart.tree import (
    Counts,
    Estimate,
    Groups,
    IsMissing,
    Leaf,
    Linear,
    LinearModel,
    Node,
    Question,
    Split,
    Surrogate,
    Threshold,
    Tree,
)
from purecart.tree.summary import Summary

_WEIGHTS = st.sampled_from([1.0, 0.0, 2.0, 3.0, 7.0, 0.5, 0.25])
_NUMBERS = st.sampled_from([0.0, 1.0, -1.0, 2.5, 0.1, -1 / 3, 100.0])
_COEFFICIENTS = st.sampled_from([1.0, -1.0, 0.5, 0.1, -3.0, 0.0])
_AGREEMENTS = st.sampled_from([1.0, 0.75, 2 / 3])
_RARE_EVENTS = st.sampled_from([False, False, False, True])


@frozen
class _TreeGenerator:
    """Draws the nodes, questions and summaries of one tree."""

    draw: st.DrawFn
    schema: Schema
    plain: bool

    @property
    def ordered_columns(self) -> list[Column]:
        return [column for column in self.schema.columns if column.kind != "nominal"]

    def draw_rare_event(self) -> bool:
        return not self.plain and self.draw(_RARE_EVENTS)

    def draw_node(self, split_count: int, allow_empty: bool) -> Node:
        """Draw a subtree with `split_count` splits; its weight is positive unless `allow_empty`."""
        if not split_count:
            return Leaf(self.draw_prediction_override(self.draw_leaf_summary(allow_empty)))
        question = self.draw_question(binary=False)
        count = question.branches
        split_branches = [self.draw(st.integers(0, count - 1)) for _ in range(split_count - 1)]
        nonempty_branch = self.draw(st.integers(0, count - 1))
        children = [
            self.draw_node(split_branches.count(branch), allow_empty or branch != nonempty_branch)
            for branch in range(count)
        ]
        child_summaries = [child.summary for child in children]
        summary = _merge_summaries(child_summaries)
        gain = summary.weight * summary.impurity - sum(
            child.weight * child.impurity for child in child_summaries
        )
        surrogate_count = self.draw(st.integers(0, 2)) if count == 2 else 0
        surrogates = [self.draw_surrogate() for _ in range(surrogate_count)]
        fallback = self.draw_fallback(child_summaries)
        return Split(
            question,
            children,
            self.draw_prediction_override(summary),
            fallback,
            surrogates,
            max(gain, 0),
        )

    def draw_surrogate(self) -> Surrogate:
        question, agreement = self.draw_question(binary=True), self.draw(_AGREEMENTS)
        return Surrogate(question, self.draw(st.booleans()), agreement, 2 * agreement - 1)

    def draw_fallback(self, child_summaries: Sequence[Summary]) -> list[float]:
        total = sum(summary.weight for summary in child_summaries)
        if total and self.draw(st.booleans()):
            return [summary.weight / total for summary in child_summaries]
        chosen = self.draw(st.integers(0, len(child_summaries) - 1))
        return [float(branch == chosen) for branch in range(len(child_summaries))]

    def draw_question(self, binary: bool) -> Question:
        column = self.draw(st.sampled_from(self.schema.columns))
        if self.draw_rare_event():
            if self.draw(st.booleans()) and self.ordered_columns:
                return Linear(self.draw_terms(), self.draw(_NUMBERS))
            return IsMissing(column.name)
        if column.kind in CATEGORICAL_KINDS and len(column.levels) < 2:
            return IsMissing(column.name)
        if column.kind == "nominal" or (column.kind == "ordinal" and self.draw_rare_event()):
            return self.draw_groups(column, binary)
        return Threshold(column.name, self.draw_threshold(column))

    def draw_threshold(self, column: Column) -> float:
        if column.kind == "ordinal":
            return self.draw(st.integers(0, len(column.levels) - 2)) + 0.5
        if column.kind == "numeric" and self.draw_rare_event():
            return self.draw(st.floats(allow_nan=False))
        return self.draw(grid_values(column)) + self.draw(st.sampled_from([0.5, 0.0, 0.1]))

    def draw_groups(self, column: Column, binary: bool) -> Groups:
        levels = self.draw(st.permutations(column.levels))
        count = 2 if binary else self.draw(st.integers(2, len(levels)))
        # Branch index `count` means that the level is in no group.
        other_branches = [self.draw(st.integers(0, count)) for _ in levels[count:]]
        branches = dict(zip(levels, [*range(count), *other_branches], strict=True))
        return Groups(
            column.name,
            [
                [level for level in column.levels if branches[level] == branch]
                for branch in range(count)
            ],
        )

    def draw_terms(self) -> list[tuple[str, float]]:
        columns = st.lists(
            st.sampled_from(self.ordered_columns), min_size=1, max_size=3, unique=True
        )
        return [(column.name, self.draw(_COEFFICIENTS)) for column in self.draw(columns)]

    def draw_weights(self, count: int, allow_empty: bool) -> list[float]:
        weights = [self.draw(_WEIGHTS) for _ in range(count)]
        return weights if allow_empty or any(weights) else [1.0, *weights[1:]]

    def draw_leaf_summary(self, allow_empty: bool) -> Summary:
        if classes := len(self.schema.classes):
            is_empty = allow_empty and self.draw_rare_event()
            return _create_counts(
                [0.0] * classes if is_empty else self.draw_weights(classes, allow_empty)
            )
        [weight] = self.draw_weights(1, allow_empty)
        values = [self.draw(_NUMBERS) for _ in self.schema.targets]
        variance = abs(self.draw(_NUMBERS)) if weight else 0
        return Estimate(values if len(values) > 1 else values[0], weight, variance)

    def draw_prediction_override(self, summary: Summary) -> Summary:
        """Occasionally add explicit class probabilities or a linear model to `summary`."""
        if not self.draw_rare_event():
            return summary
        if isinstance(summary, Counts):
            smoothed = np.add(summary.counts, 1)
            return evolve(summary, shares=smoothed / smoothed.sum())
        if self.ordered_columns and len(self.schema.targets) == 1:
            return evolve(summary, model=LinearModel(self.draw(_NUMBERS), self.draw_terms()))
        return summary

    def draw_costs(self) -> dict[str, Any]:
        classes = range(len(self.schema.classes))
        costs: dict[str, Any] = {}
        cost_values = st.sampled_from([1.0, 2.0, 0.3])
        if classes and self.draw_rare_event():
            costs["class_weights"] = [self.draw(cost_values) for _ in classes]
        if len(classes) > 1 and self.draw_rare_event():
            costs["loss"] = [
                [0 if i == j else self.draw(cost_values) for j in classes] for i in classes
            ]
        return costs


def _create_counts(counts: Sequence[float]) -> Counts:
    total = math.fsum(counts)
    return Counts(counts, 1 - sum((count / total) ** 2 for count in counts) if total else 0)


def _merge_summaries(summaries: Sequence[Any]) -> Summary:
    if isinstance(summaries[0], Counts):
        return _create_counts(np.sum([summary.counts for summary in summaries], axis=0).tolist())
    weights = np.array([summary.weight for summary in summaries])
    if not weights.any():
        return Estimate(summaries[0].value, 0)
    values = np.array([summary.value for summary in summaries])
    mean = np.average(values, 0, weights)
    between_variance = ((values - mean) ** 2).reshape(len(summaries), -1).mean(1)
    variance = np.average(
        between_variance + [summary.impurity for summary in summaries], 0, weights
    )
    return Estimate(mean.tolist(), weights.sum(), float(variance))


@st.composite
def trees(
    draw: st.DrawFn,
    schema: Schema | st.SearchStrategy[Schema] | None = None,
    *,
    task: Task | None = None,
    max_splits: int = 8,
    hostile: bool = False,
    plain: bool = False,
) -> Tree:
    """Draw a well-formed tree whose children add up to their parent. It shrinks to one leaf.

    Splits use all four kinds of question, with surrogates and with one-hot or proportional
    fallbacks. Some nodes are empty, or predict from explicit `shares` or a linear model, and some
    trees have class weights or a loss matrix. Impurities are Gini's index or the variance.

    Args:
        draw: Supplied by Hypothesis.
        schema: A schema or a strategy for one; by default any, with up to two targets.
        task: "classification" or "regression", if no schema is given; either by default.
        max_splits: The maximum number of splits, up to 100.
        hostile: Whether names and levels may hold quotes and markup, if no schema is given.
        plain: Whether to keep to thresholds and groups, and to leaves that predict from their
            counts or their value, as `id3`, `c45` and `cart` do by default.
    """
    check_number("max_splits", max_splits, 0, 100, integer=True)
    default = schemas(task=task, max_targets=1 if plain else 2, hostile=hostile)
    drawn_schema = draw_if_strategy(draw, default if schema is None else schema)
    generator = _TreeGenerator(draw, drawn_schema, plain)
    root = generator.draw_node(
        draw(st.integers(0, max_splits if drawn_schema.columns else 0)), allow_empty=False
    )
    return Tree(
        root,
        drawn_schema,
        "gini" if drawn_schema.classes else "squared_error",
        **generator.draw_costs(),
    )
