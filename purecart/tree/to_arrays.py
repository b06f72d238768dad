"""Validation and conversion of `Leaf` and `Split` objects to arrays."""

import math
from collections.abc import Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np

from purecart.arrays import Array, Floats, Ints, compute_offsets
from purecart.data.schema import Column, Schema
from purecart.errors import TreeError
from purecart.kernels.questions import (
    GROUPS,
    IS_MISSING,
    LINEAR,
    QUESTION_DTYPE,
    THRESHOLD,
    QuestionArrays,
    RoutingTable,
)
from purecart.tree.arrays import TreeArrays, check_node_count
from purecart.tree.nodes import Leaf, Node, Split
from purecart.tree.questions import Groups, IsMissing, Linear, Question, Threshold
from purecart.tree.summary import Counts, Estimate, SummaryArrays
from purecart.tree.validation import check_branches


def list_breadth_first(root: Node) -> tuple[Node, ...]:
    """Return every node in breadth-first order."""
    nodes = [root]
    for node in nodes:
        if type(node) is Split:
            nodes += node.children
            check_node_count(len(nodes))
        elif type(node) is not Leaf:
            raise TreeError(f"A node must be a Leaf or a Split, but the tree holds {node!r}.")
    return tuple(nodes)


def to_tree_arrays(nodes: Sequence[Node], schema: Schema, output_schema: Schema) -> TreeArrays:
    """Return breadth-first `nodes` as arrays; raise TreeError if any is ill formed."""
    routes = encode_routes(nodes, schema)
    return TreeArrays(
        routes, _encode_summaries([node.summary for node in nodes], output_schema)
    ).set_read_only()


def encode_routes(nodes: Sequence[Node], schema: Schema) -> RoutingTable:
    """Return the routing table of breadth-first `nodes`, whose summaries are ignored."""
    splits = [node for node in nodes if type(node) is Split]
    branch_counts = np.array([len(node.children) if type(node) is Split else 0 for node in nodes])
    is_split, fallbacks = branch_counts > 0, [split.fallback for split in splits]
    if branch_counts[branch_counts > 1].tolist() != list(map(len, fallbacks)):
        split = next(s for s in splits if not 2 <= len(s.children) == len(s.fallback))
        raise TreeError(
            f"The split on {split.question!r} has len(children)={len(split.children)} and "
            f"len(fallback)={len(split.fallback)}; it needs two or more children, and a fallback "
            "share for each."
        )
    question_counts = is_split.astype(np.int64)
    question_counts[is_split] += np.array([len(split.surrogates) for split in splits], int)
    question_offsets = compute_offsets(question_counts)
    child_offsets = compute_offsets(branch_counts) + 1
    questions = _encode_split_questions(splits, question_offsets[:-1][is_split], schema)
    fractions = np.fromiter(chain([1.0], chain.from_iterable(fallbacks)), float)
    routes = RoutingTable(question_offsets, questions, child_offsets, fractions)
    check_branches(routes)
    return routes


def _encode_split_questions(
    splits: list[Split], primary_indices: Ints, schema: Schema
) -> QuestionArrays:
    """Return the question and then the surrogates of each split."""
    questions: list[Question] = []
    for split in splits:
        questions.append(split.question)
        if split.surrogates:
            questions += [surrogate.question for surrogate in split.surrogates]
    encoded = encode_questions(questions, schema)
    records = encoded.records
    records["score"][primary_indices] = [split.gain for split in splits]
    is_surrogate = np.ones(len(questions), bool)
    is_surrogate[primary_indices] = False
    surrogates = [surrogate for split in splits for surrogate in split.surrogates]
    for name, attribute in (
        ("flipped", "flipped"),
        ("agreement", "agreement"),
        ("score", "adjusted"),
    ):
        records[name][is_surrogate] = list(map(attrgetter(attribute), surrogates))
    for index in (is_surrogate & (records["branches"] != 2)).nonzero()[0]:
        raise TreeError(
            f"Only two-way questions can be or have surrogates, not {questions[index]!r}."
        )
    return encoded


def encode_questions(questions: Sequence[Question], schema: Schema) -> QuestionArrays:
    """Return `questions` as arrays; raise TreeError if any is invalid for `schema`."""
    ordered_indices = {c.name: i for i, c in enumerate(schema.columns) if c.kind != "nominal"}
    pairs: list[tuple[int, float]] = []
    fields: list[float] = []
    for question in questions:
        if (
            type(question) is Threshold
            and isinstance(question.column, str)
            and question.column in ordered_indices
        ):
            fields += THRESHOLD, ordered_indices[question.column], question.cut, 2, 0
        else:
            kind, column, cut, question_pairs = _encode_question(question, schema)
            fields += kind, column, cut, question.branches, len(question_pairs)
            pairs += question_pairs
    records, table = (
        np.zeros(len(questions), QUESTION_DTYPE),
        np.fromiter(fields, float).reshape(-1, 5),
    )
    for name, field in zip(("kind", "column", "cut", "branches", "count"), table.T, strict=True):
        records[name] = field
    records["start"] = compute_offsets(records["count"])[:-1]
    keys, values = np.array(pairs, float).reshape(-1, 2).T
    if np.isnan(records["cut"]).any() or not np.isfinite(values).all():
        raise TreeError("A question has a cut that is NaN or a coefficient that is not finite.")
    return QuestionArrays(records, keys.astype(np.int32), values.copy())


def _encode_question(
    question: Question, schema: Schema
) -> tuple[int, int, float, list[tuple[int, float]]]:
    """Return a question's kind, column and cut, and its levels' branches or its terms."""
    if type(question) is Groups:
        column = _get_column_index(question.column, schema)
        return GROUPS, column, 0.0, _encode_groups(question, schema.columns[column])
    if type(question) is IsMissing:
        return IS_MISSING, _get_column_index(question.column, schema), 0.0, []
    if type(question) is Linear and question.terms:
        terms = [
            (_get_ordered_column_index(name, schema), coefficient)
            for name, coefficient in question.terms
        ]
        return LINEAR, terms[0][0], question.cut, terms
    if type(question) is Threshold:
        _get_ordered_column_index(question.column, schema)  # Raises the error for the column.
    raise TreeError(f"{question!r} is not a Threshold, Groups, IsMissing or Linear with terms.")


def _get_column_index(name: str, schema: Schema) -> int:
    if not isinstance(name, str) or name not in schema.positions:
        raise TreeError(f"A question asks about {name!r}, which is not one of the columns.")
    return schema.positions[name]


def _get_ordered_column_index(name: str, schema: Schema) -> int:
    if schema.columns[_get_column_index(name, schema)].kind == "nominal":
        raise TreeError(f"Column {name!r} is nominal and has no order; ask about it with Groups.")
    return schema.positions[name]


def _encode_groups(question: Groups, column: Column) -> list[tuple[int, float]]:
    codes, groups = column.codes, question.groups
    unknown_levels = [level for group in groups for level in group if level not in codes]
    if unknown_levels:
        raise TreeError(f"Column {column.name!r} has no level {unknown_levels[0]!r}.")
    branches = {codes[level]: branch for branch, group in enumerate(groups) for level in group}
    if len(groups) < 2 or not all(groups) or len(branches) < sum(map(len, groups)):
        raise TreeError(
            f"A question on {column.name!r} needs two or more groups that are not empty and "
            f"share no level, but has {groups!r}."
        )
    return sorted(branches.items())


def _encode_summaries(summaries: list[Any], schema: Schema) -> SummaryArrays:
    is_classification = schema.task == "classification"
    kind, width = (
        (Counts, len(schema.classes)) if is_classification else (Estimate, len(schema.targets))
    )
    get_values = attrgetter("counts" if is_classification else "value")
    values: list[Any] = [get_values(s) if type(s) is kind else () for s in summaries]
    is_scalar = not is_classification and width == 1
    types = set(map(type, values))
    if types != {float if is_scalar else tuple} or not (
        is_scalar or set(map(len, values)) == {width}
    ):
        raise TreeError(
            f"Every node needs {kind.__name__} with {width} number(s) as its summary; "
            "`build` gives a tree made by hand its summaries from data."
        )
    table = np.fromiter(values if is_scalar else chain.from_iterable(values), float).reshape(
        -1, width
    )
    with np.errstate(over="ignore", invalid="ignore"):
        weight: Floats = table.sum(1) if is_classification else _collect_floats(summaries, "weight")
    impurity = _collect_floats(summaries, "impurity")
    is_finite = all(np.isfinite(array).all() for array in (table, weight, impurity))
    if (
        not is_finite
        or (table if is_classification else weight).min() < 0
        or not 0 < weight[0] < math.inf
    ):
        raise TreeError("Summaries must be finite, with no weight below 0 and some at the root.")
    return SummaryArrays(table, weight, impurity)


def _collect_floats(summaries: list[Any], name: str) -> Array:
    return np.fromiter(map(attrgetter(name), summaries), float, len(summaries))
