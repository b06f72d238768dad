"""Naive reference implementations that the laws compare the engine with."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from attrs import evolve

from purecart.arrays import Floats, Mask
from purecart.criteria import Criterion
from purecart.data import Column, Dataset, Schema
from purecart.growth import MaxDepth, Strategy, grow
from purecart.tree import Groups, IsMissing, Linear, Node, Question, Split, Tree


def select_branch(schema: Schema, question: Question, row: list[float]) -> int | None:
    """Return the branch of an encoded `row`, or None if its value is missing or in no group."""
    if isinstance(question, Linear):
        value = 0.0
        for name, coefficient in question.terms:
            value += coefficient * row[schema.positions[name]]
    else:
        value = row[schema.positions[question.column]]
    if isinstance(question, IsMissing):
        return int(math.isnan(value))
    if math.isnan(value):
        return None
    if isinstance(question, Groups):
        level = schema.column(question.column).levels[int(value)]
        return next((index for index, group in enumerate(question.groups) if level in group), None)
    return int(value > question.cut)


def compute_branch_fractions(schema: Schema, split: Split, row: list[float]) -> tuple[float, ...]:
    """Return the fraction of `row` in each branch, from the question, surrogates or fallback."""
    questions = [(split.question, False), *((s.question, s.flipped) for s in split.surrogates)]
    for question, flipped in questions:
        if (branch := select_branch(schema, question, row)) is not None:
            return tuple(float(index == branch ^ flipped) for index in range(len(split.children)))
    return split.fallback


def iter_node_weights(tree: Tree, data: Dataset) -> Iterator[tuple[Node, Floats]]:
    """Yield each node with the weight of each row that reaches it."""
    rows, pending = data.cells.tolist(), [(tree.root, data.weights)]
    while pending:
        node, weights = pending.pop()
        yield node, weights
        if isinstance(node, Split):
            child_weights = (
                np.array([compute_branch_fractions(tree.schema, node, row) for row in rows]).T
                * weights
            )
            pending += zip(node.children, child_weights, strict=True)


def iter_binary_partitions(data: Dataset) -> Iterator[tuple[str, Mask]]:
    """Yield a description and a mask for every threshold and level subset of complete `data`."""
    for column, features in zip(data.schema.columns, data.cells.T, strict=True):
        values = np.unique(features).tolist()
        if column.kind == "nominal":
            for size in range(1, len(values)):
                for group in combinations(values[1:], size):
                    levels = [column.levels[int(code)] for code in group]
                    yield f"{column.name} in {levels}", np.isin(features, group)
        else:
            for value in values[:-1]:
                yield f"{column.name} > {value}", features > value


def grow_stump(criterion: Criterion, data: Dataset) -> Node:
    """Return the root of a tree with at most one split, whose gain may be 0."""
    return grow(Strategy(criterion=criterion, stop=MaxDepth(1)), data).root


def compute_partition_gain(criterion: Criterion, data: Dataset, goes_right: Mask) -> float:
    """Return the gain of one partition, or -inf if it is forbidden.

    The partition is made the only column, so that there is nothing to search or to skip, and so
    that any criterion can score it from statistics of its own.
    """
    schema = Schema([Column("branch")], data.schema.targets)
    extras = {**{name: data[name] for name in data.schema.positions}, **data.extras}
    branch_data = Dataset(
        schema, goes_right[:, None].astype(float), data.y, data.weights, data.positions, extras
    )
    root = grow_stump(criterion, branch_data)
    return root.gain if isinstance(root, Split) else -math.inf


def compute_fractional_gain(criterion: Criterion, data: Dataset, left_fractions: Floats) -> float:
    """Return the gain of sending `left_fractions` of each row's weight left, and the rest right."""
    doubled = data.take(np.tile(np.arange(len(data)), 2))
    weights = doubled.weights * np.concatenate([left_fractions, 1 - left_fractions])
    goes_right = np.arange(len(doubled)) >= len(data)
    return compute_partition_gain(criterion, evolve(doubled, weights=weights), goes_right)


def replace_fields(data: Dataset, **fields: Any) -> Dataset:
    """Return a copy of `data` with `fields` replaced, detached from its source's caches."""
    return evolve(data, source=None, **fields)
