"""The path of one row through a tree, and the reason for each step."""

import math
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from attrs import field, frozen

from purecart.arrays import Array
from purecart.data.encoding import encode_with_dtypes
from purecart.data.feature_matrix import to_feature_matrix
from purecart.data.schema import CATEGORICAL_KINDS, MICROSECONDS_PER_DAY, Schema
from purecart.errors import DataError
from purecart.export.formatting import format_branches, format_encoded_value, format_subject
from purecart.export.node_labels import NodeFormatter
from purecart.export.notation import EXACT_NOTATION, NumberFormats
from purecart.export.text import MAX_INDENT
from purecart.kernels.predict import find_deciding_question
from purecart.kernels.questions import NO_BRANCH
from purecart.kernels.routing import find_fallback_branch
from purecart.tree.leaf_assignment import find_terminal_nodes
from purecart.tree.nodes import Split
from purecart.tree.precision import adapt_thresholds, snap_to_thresholds
from purecart.tree.predict import compute_node_outputs, predict_outputs
from purecart.tree.questions import Groups, IsMissing, Linear, Question, Surrogate, Threshold
from purecart.tree.tree import Tree


@frozen
class Step:
    """A row's move from a split to one of its children.

    Attributes:
        node: The split's index in `tree.nodes`.
        child: The child's index.
        by: What decided: the split's "question", a "surrogate", its "fallback" branch, or a
            "blend" of several branches.
        surrogate: The surrogate that decided, if one did.
        share: The fraction of the row that reaches the child.
        text: The step as text, which `str` returns.
    """

    node: int
    child: int
    by: Literal["question", "surrogate", "fallback", "blend"]
    surrogate: Surrogate | None
    share: float
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


@frozen(repr=False)
class Explanation:
    """The path of one row through a tree.

    Attributes:
        prediction: The result of `predict`; a tuple if there are several targets.
        probabilities: The result of `predict_proba`; empty in regression.
        steps: The steps in preorder: each branch of a blend is completed before the next.
        leaves: The index in `tree.nodes` of each leaf reached, with its fraction of the row.
        text: All of this as text, which `str` returns.
    """

    prediction: Any
    probabilities: tuple[float, ...]
    steps: tuple[Step, ...]
    leaves: tuple[tuple[int, float], ...]
    text: str

    def __repr__(self) -> str:
        return self.text


def explain(
    tree: Tree, row: Any, *, digits: int | None = 4, number_format: NumberFormats | None = None
) -> Explanation:
    """Return the path of one row, naming any surrogate, fallback or blend that it needed.

    Args:
        tree: The tree.
        row: One row in any form that `predict` takes, or a table of one row.
        digits: The significant digits of the printed weights, fractions and values; None for all.
        number_format: The format of thresholds and predictions, as in `to_text`.

    >>> import purecart as pc
    >>> tree = pc.fit(pc.c45(), pc.dataset(pc.datasets.weather(), target="play"))
    >>> pc.explain(tree, {"outlook": "sunny", "humidity": "high", "windy": None})
    play = no [p: no 1]
      outlook = sunny
      humidity = high
      → no [no 3]
    """
    formatter = NodeFormatter(tree, digits, number_format=number_format)
    features, narrow_columns = encode_with_dtypes(
        tree.schema, row, tree._predictions.required_columns
    )
    features = features.astype(np.float64) + 0.0  # Converts -0.0 to 0.0.
    if len(features) != 1:
        raise DataError(
            f"row must be a single row, but it has {len(features):,}; pass one of them."
        )
    adapted = adapt_thresholds(tree, narrow_columns)
    output = predict_outputs(adapted, features, find_terminal_nodes(adapted, features))
    values = output[0].tolist()
    if tree.classes:
        label = tree._predictions.select_labels(output).item()
        prediction, prediction_text = tree.classes[label], formatter.class_labels[label]
        prediction_text += f" [p: {formatter.format_class_values(values)}]" + (
            ", the least loss" if tree.loss else ""
        )
    else:
        prediction = values[0] if len(values) == 1 else tuple(values)
        prediction_text = formatter.format_values(values)
    steps, leaves, lines = _trace_row(formatter, snap_to_thresholds(tree, features, narrow_columns))
    text = "\n".join([f"{formatter.target_label} = {prediction_text}", *lines])
    return Explanation(prediction, tuple(values) if tree.classes else (), steps, leaves, text)


def _trace_row(
    formatter: NodeFormatter, features: Array
) -> tuple[tuple[Step, ...], tuple[tuple[int, float], ...], list[str]]:
    """Return the steps of a row, the leaves that it reaches, and a line of text for each."""
    steps, leaves, lines = [], [], []
    stack: list[tuple[Step | None, int]] = [(None, 1)]
    while stack:
        step, indent = stack.pop()
        node_index, fraction = (step.child, step.share) if step else (0, 1.0)
        if step:
            steps.append(step)
            lines.append("  " * indent + step.text)
            indent = min(indent + (step.by == "blend"), MAX_INDENT)
        node = formatter.tree.nodes[node_index]
        if isinstance(node, Split):
            stack += [
                (child_step, indent)
                for child_step in _iter_steps(formatter, features, node_index, node, fraction)
            ][::-1]
        else:
            leaves.append((node_index, fraction))
            lines.append("  " * indent + _format_leaf(formatter, features, node_index, fraction))
    return tuple(steps), tuple(leaves), lines


def _iter_steps(
    formatter: NodeFormatter, features: Array, node_index: int, split: Split, fraction: float
) -> Iterator[Step]:
    """Yield the steps from `split` to each child that receives some of the row."""
    schema, routes = formatter.tree.schema, formatter.tree._arrays.routes
    first_child, conditions = (
        routes.child_offsets.item(node_index),
        format_branches(schema, split.question, formatter.notation),
    )
    question_index, branch = find_deciding_question(
        routes, node_index, to_feature_matrix(features), 0
    )
    if branch != NO_BRANCH and question_index == 0:
        text = _format_satisfied_condition(formatter, split.question, branch, features)
        yield Step(node_index, first_child + branch, "question", None, fraction, text)
        return
    reason = _format_missing_reason(schema, split.question, features)
    if branch != NO_BRANCH:
        surrogate = split.surrogates[question_index - 1]
        condition = _format_satisfied_condition(
            formatter, surrogate.question, branch ^ surrogate.flipped, features
        )
        text = f"{reason}; the surrogate {condition} stands in for {conditions[branch]}"
        yield Step(node_index, first_child + branch, "surrogate", surrogate, fraction, text)
        return
    reason += ", and no surrogate can answer" if split.surrogates else ""
    branch = find_fallback_branch(split.fallback, 0, len(split.fallback))
    if branch != NO_BRANCH:
        text = f"{reason}; the fallback is {conditions[branch]}"
        yield Step(node_index, first_child + branch, "fallback", None, fraction, text)
        return
    for branch, branch_fraction in enumerate(split.fallback):
        if branch_fraction > 0:
            fraction_text = formatter.format_fraction(branch_fraction, split.summary.weight)
            text = f"{reason}; a blend sends {fraction_text} to {conditions[branch]}"
            yield Step(
                node_index,
                first_child + branch,
                "blend",
                None,
                fraction * branch_fraction,
                text,
            )


def _format_row_value(schema: Schema, name: str, features: Array) -> str | None:
    encoded = features.item(0, schema.positions[name])
    return None if math.isnan(encoded) else format_encoded_value(schema.column(name), encoded)


def _format_satisfied_condition(
    formatter: NodeFormatter, question: Question, branch: int, features: Array
) -> str:
    """Format the condition of `branch`, with the row's value unless the condition implies it."""
    schema, notation = formatter.tree.schema, formatter.notation
    # A threshold without its time of day could contradict a value that has one.
    if (
        isinstance(question, Threshold)
        and question.column in notation.date_columns
        and features.item(0, schema.positions[question.column]) % MICROSECONDS_PER_DAY
    ):
        notation = EXACT_NOTATION
    condition = format_branches(schema, question, notation)[branch]
    if isinstance(question, Linear):
        values = ", ".join(
            str(_format_row_value(schema, name, features)) for name, _ in question.terms
        )
        return f"{condition} (they are {values})"
    value = _format_row_value(schema, question.column, features)
    is_single_level = isinstance(question, Groups) and len(question.groups[branch]) == 1
    return condition if is_single_level or value is None else f"{condition} (it is {value})"


def _format_missing_reason(schema: Schema, question: Question, features: Array) -> str:
    """Format the reason why `question` cannot route the row."""
    name = format_subject(question)
    if isinstance(question, Linear | IsMissing):
        return f"{name} is missing"
    if (value := _format_row_value(schema, question.column, features)) is not None:
        return f"{name} is {value}, which no branch lists"
    has_levels = schema.column(question.column).kind in CATEGORICAL_KINDS
    return f"{name} is missing or unseen" if has_levels else f"{name} is missing"


def _format_leaf(formatter: NodeFormatter, features: Array, leaf: int, fraction: float) -> str:
    text = formatter.format_leaf_output(leaf)
    if formatter.format_model(leaf):
        [values] = compute_node_outputs(formatter.tree, features, None, np.array([leaf])).tolist()
        text += f", here {formatter.format_values(values)}"
    suffix = "" if fraction == 1 else f" for {formatter.format_fraction(fraction)} of the row"
    return f"→ {text} [{formatter.format_counts(leaf)}]{suffix}"
