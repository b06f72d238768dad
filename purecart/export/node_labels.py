"""The node labels that text, DOT, SVG and rule output share."""

import math
from functools import cached_property, partial
from operator import add
from typing import Any

import numpy as np
from attrs import field, frozen

from purecart.data.scalars import format_value
from purecart.data.schema import Level
from purecart.errors import SettingError, check_flag, check_number, check_type
from purecart.export.formatting import (
    format_branches,
    format_float,
    format_level,
    format_linear_sum,
    format_yes_no_question,
    quote_name,
)
from purecart.export.missing_routes import find_complete_columns
from purecart.export.notation import (
    Notation,
    NumberFormats,
    NumberFormatter,
    create_notation,
    find_date_columns,
)
from purecart.tree.nodes import Split
from purecart.tree.questions import IsMissing, Linear, Question
from purecart.tree.tree import Tree, check_tree


def format_significant(value: float, digits: int | None) -> str:
    """Format `value` to `digits` significant digits, keeping all digits before the point."""
    if digits is None or digits > 15:
        return format_float(value)
    text = f"{value:.{digits}g}"
    return f"{value:.0f}" if "e+" in text and abs(value) < 1e15 else text


@frozen(eq=False)
class NodeFormatter:
    """Formats the nodes of one tree, identified by their index in `tree.nodes`.

    Attributes:
        tree: The tree.
        digits: The significant digits of weights, fractions and predicted values; None for all.

    `to_text` describes the other fields. Unlike there, all routes are shown by default.
    """

    tree: Tree
    digits: int | None = 4
    missing_routes: bool | None = True
    probability_of: Level | None = None
    node_numbers: bool = False
    number_format: NumberFormats | None = None
    notation: Notation = field(init=False)
    _counts_cache: dict[tuple[float, ...], str] = field(factory=dict, init=False)

    def __attrs_post_init__(self) -> None:
        tree = self.tree
        check_tree(tree)
        if self.digits is not None:
            check_number("digits", self.digits, 1, integer=True)
        if self.missing_routes is not None:
            check_type("missing_routes", self.missing_routes, bool, "pass True, False or None")
        check_flag("node_numbers", self.node_numbers)
        if self.probability_of is not None:
            _check_class(tree, self.probability_of)
        _ = tree._arrays  # Raises TreeError if the tree is malformed.
        date_columns = frozenset() if self.digits is None else find_date_columns(tree)
        notation = create_notation(tree, self.number_format, date_columns)
        object.__setattr__(self, "notation", notation)

    @cached_property
    def _complete_columns(self) -> frozenset[str]:
        return find_complete_columns(self.tree)

    def shows_routes(self, question: Question) -> bool:
        """Return whether to show where a split on `question` sends missing values."""
        if self.missing_routes is not None:
            return self.missing_routes
        return isinstance(question, Linear) or question.column not in self._complete_columns

    @cached_property
    def target_label(self) -> str:
        """The name of the target, or a tuple of them."""
        return _format_tuple(
            [quote_name(target.name) for target in self.tree._output_schema.targets]
        )

    @cached_property
    def class_labels(self) -> list[str]:
        """The name of each class."""
        return [format_level(self.tree.schema.targets[0], label) for label in self.tree.classes]

    @cached_property
    def _value_digits(self) -> list[int | None]:
        """For each target, `digits` plus the number of leading digits common to all its values."""
        outputs = self.tree._predictions.outputs
        if self.digits is None:
            return [None] * outputs.shape[1]
        magnitudes, half_ranges = abs(outputs).max(0), np.ptp(outputs / 2, axis=0)
        return [
            self.digits + int(max(0, math.log10(magnitude / half_range / 2))) if half_range else 15
            for magnitude, half_range in zip(magnitudes.tolist(), half_ranges.tolist(), strict=True)
        ]

    @cached_property
    def _value_formatters(self) -> list[NumberFormatter]:
        targets = self.tree._output_schema.targets
        return [
            self.notation.get_formatter(target.name) or partial(format_significant, digits=digits)
            for target, digits in zip(targets, self._value_digits, strict=False)
        ]

    def format_values(self, values: list[float]) -> str:
        """Format a value for each target, or for the first target only."""
        pairs = zip(self._value_formatters, values, strict=False)
        return _format_tuple([format_number(value) for format_number, value in pairs])

    def format_prediction(self, node: int) -> str:
        """Format a node's predicted class or constant value."""
        predictions = self.tree._predictions
        if self.class_labels:
            return self.class_labels[predictions.labels.item(node)]
        return self.format_values(predictions.outputs[node].tolist())

    def format_model(self, node: int) -> str:
        """Format a node's linear model; empty if it has none."""
        model_index = self.tree._predictions.models.item(node)
        return "" if model_index < 0 else self._model_labels[model_index]

    @cached_property
    def _model_labels(self) -> list[str]:
        summaries: list[Any] = [node.summary for node in self.tree.nodes]
        return [
            format_linear_sum(each.model.terms, each.model.intercept, self.notation)
            for each in summaries
            if each.model
        ]

    def format_leaf_output(self, node: int) -> str:
        """Format what a node predicts as a leaf, including its linear model."""
        model = self.format_model(node)
        return (
            f"{model}, else {self.format_prediction(node)}"
            if model
            else self.format_prediction(node)
        )

    def get_prediction(self, node: int) -> Any:
        """Return a node's class, its constant value, or a tuple of those for several targets."""
        predictions = self.tree._predictions
        if self.class_labels:
            return self.tree.classes[predictions.labels.item(node)]
        values = predictions.outputs[node].tolist()
        return values[0] if len(values) == 1 else tuple(values)

    def format_class_values(self, class_values: Any) -> str:
        """Format each class whose value is not 0, with that value."""
        digits = self.digits
        return ", ".join(
            [
                f"{name} {format_significant(value, digits)}"
                for name, value in zip(self.class_labels, class_values, strict=True)
                if value
            ]
        )

    def format_counts(self, node: int) -> str:
        """Format a node's training weight, and its probabilities unless the counts imply them."""
        summary: Any = self.tree.nodes[node].summary
        if not self.class_labels:
            return f"n = {format_significant(summary.weight, self.digits)}"
        # Most nodes of a large tree are small, so the same counts recur.
        text = self._counts_cache.get(summary.counts)
        if text is None:
            text = self._counts_cache[summary.counts] = self.format_class_values(summary.counts)
        if text and summary.shares is None and self.tree.class_weights is None:
            return text
        probabilities = self.format_class_values(self.tree._predictions.outputs[node].tolist())
        return f"{text or 'n = 0'}; p: {probabilities}"

    def format_probability(self, node: int) -> str:
        """Format a node's probability of the class `probability_of`; empty if that is None."""
        if self.probability_of is None:
            return ""
        target = self.tree.schema.targets[0]
        class_index = target.codes[self.probability_of]
        probability = self.tree._predictions.outputs.item(node, class_index)
        format_number = self.notation.get_formatter(target.name) or partial(
            format_significant, digits=self.digits
        )
        return f"P({self.class_labels[class_index]}) = {format_number(probability)}"

    def format_details(self, node: int) -> str:
        """Format a node's counts, between its number and its probability if those are shown."""
        number = f"#{node}; " if self.node_numbers else ""
        probability = "" if self.probability_of is None else f"; {self.format_probability(node)}"
        return number + self.format_counts(node) + probability

    def format_fraction(
        self, fraction: float, weight: float = 0.0, digits: int | None = None
    ) -> str:
        """Format `fraction` as a ratio of integer weights if it is one, else as a percentage.

        `digits` overrides `self.digits`, unless that is None.
        """
        if (
            0 < weight < 1e6
            and weight.is_integer()
            and round(fraction * weight) / weight == fraction
        ):
            return f"{fraction * weight:.0f}/{weight:.0f}"
        return format_significant(100 * fraction, self.digits and (digits or self.digits)) + "%"

    def format_fallbacks(self, split: Split, digits: int | None = None) -> list[str]:
        """Format each branch's fraction of a row that no question or surrogate routes."""
        texts = [""] * len(split.fallback)
        if self.shows_routes(split.question) and not isinstance(split.question, IsMissing):
            suffix = "still missing" if split.surrogates else "missing"
            for branch, fraction in enumerate(split.fallback):
                if fraction == 1:
                    texts[branch] = f" or {suffix}"
                elif fraction:
                    fraction_text = self.format_fraction(fraction, split.summary.weight, digits)
                    texts[branch] = f" or {fraction_text} of {suffix}"
        return texts

    def format_branch_labels(self, split: Split) -> list[str]:
        """Format each branch's condition, followed by its fallback fraction."""
        texts = format_branches(self.tree.schema, split.question, self.notation)
        return list(map(add, texts, self.format_fallbacks(split), strict=True))

    def format_surrogates(self, split: Split, branch: int = 0) -> list[str]:
        """Format a split's surrogates in order, as questions for which "yes" means `branch`."""
        return [
            format_yes_no_question(
                self.tree.schema, surrogate.question, branch ^ surrogate.flipped, self.notation
            )
            for surrogate in split.surrogates
        ]

    @property
    def loss_label(self) -> str:
        """The loss matrix as text; empty if the tree has none."""
        if self.tree.loss is None:
            return ""
        rows = ", ".join(f"[{', '.join(map(format_float, row))}]" for row in self.tree.loss)
        return f"loss[true][predicted] = [{rows}] for {', '.join(self.class_labels)}"


def _check_class(tree: Tree, label: Level) -> None:
    if not tree.classes:
        raise SettingError(f"probability_of={label!r} needs a classification tree; omit it.")
    if not np.isscalar(label) or label not in tree.classes:
        raise SettingError(
            f"probability_of must be one of the classes {format_value.repr(list(tree.classes))}, "
            f"but it is {format_value.repr(label)}."
        )


def _format_tuple(texts: list[str]) -> str:
    return texts[0] if len(texts) == 1 else f"({', '.join(texts)})"
