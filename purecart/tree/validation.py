"""Validation of the array form of questions and trees, which kernels read without bounds checks."""

import numpy as np

from purecart.arrays import Array, Ints, concatenate_ranges
from purecart.data.schema import Schema
from purecart.errors import TreeError
from purecart.kernels.questions import (
    GROUPS,
    LINEAR,
    QUESTION_DTYPE,
    THRESHOLD,
    QuestionArrays,
    RoutingTable,
)
from purecart.tree.arrays import TreeArrays
from purecart.tree.summary import SummaryArrays


def _check_condition(condition: object, requirement: str) -> None:
    if not condition:
        raise TreeError(f"{requirement}.")


def _check_array(name: str, array: object, dtype: object, shape: tuple[int, ...] | None) -> None:
    """Require an array of this dtype and shape; None allows any one dimension."""
    if not isinstance(array, np.ndarray):
        raise TreeError(f"{name} must be an array, not {type(array).__name__}.")
    if array.dtype != dtype or array.shape != (shape or (array.size,)):
        raise TreeError(
            f"{name} must be a {dtype} array of shape {shape or '(n,)'}, but has dtype "
            f"{array.dtype} and shape {array.shape}."
        )


def _is_in_range(values: Array, stop: int | Array) -> bool:
    return bool(((values >= 0) & (values < stop)).all())


def check_questions(questions: QuestionArrays, schema: Schema, count: int) -> None:
    """Raise TreeError unless there are `count` questions whose indices are all in range."""
    _check_condition(
        isinstance(questions, QuestionArrays),
        f"Expected QuestionArrays, not {type(questions).__name__}",
    )
    records, keys, values = questions
    _check_array("questions.records", records, QUESTION_DTYPE, (count,))
    _check_array("questions.keys", keys, "int32", None)
    _check_array("questions.values", values, "float64", keys.shape)
    kinds, branches, counts = records["kind"], records["branches"], records["count"]
    is_valid = (
        _is_in_range(kinds, LINEAR + 1)
        and _is_in_range(records["column"], len(schema.columns))
        and _is_in_range(records["flipped"], 1 + (branches == 2))
        and _is_in_range(counts, len(keys) + 1)
        and _is_in_range(records["start"], len(keys) - counts + 1)
        and np.where(kinds == GROUPS, (branches >= 2) & (counts >= branches), branches == 2).all()
        and not np.isnan(records["cut"][kinds == THRESHOLD]).any()
    )
    _check_condition(
        is_valid, "A question's kind, column, cut or number of branches is out of range"
    )
    if not len(keys):
        return
    key_indices, question_indices = (
        concatenate_ranges(records["start"], counts),
        np.arange(count).repeat(counts),
    )
    keys, values, is_level = (
        keys[key_indices],
        values[key_indices],
        kinds[question_indices] == GROUPS,
    )
    level_counts = np.array([len(schema.columns[j].levels) for j in records["column"].tolist()])
    is_valid = (
        _is_in_range(keys, np.where(is_level, level_counts[question_indices], len(schema.columns)))
        and np.isfinite(values).all()
        and _is_in_range(values[is_level], branches[question_indices][is_level])
        and (np.diff(keys) > 0)[is_level[1:] & (np.diff(question_indices) == 0)].all()
    )
    _check_condition(
        is_valid, "A question's levels, branches or terms are out of range or out of order"
    )


def check_branches(routes: RoutingTable) -> None:
    """Raise TreeError unless each split's children match its questions and its fallback."""
    question_offsets, questions, child_offsets, fractions = routes
    branch_counts, question_branches = np.diff(child_offsets), questions.records["branches"]
    child_counts = branch_counts.repeat(np.diff(question_offsets))
    for index in (question_branches != child_counts).nonzero()[0]:
        raise TreeError(
            "A split needs one child for each branch of its question and surrogates, but one has "
            f"{child_counts[index]} children for {question_branches[index]} branches."
        )
    splits = branch_counts.nonzero()[0]
    totals = np.add.reduceat(np.where(fractions >= 0, fractions, np.nan), child_offsets[splits])
    for node in splits[~(abs(totals - 1) < 1e-9)]:
        fallback = fractions[child_offsets[node] : child_offsets[node + 1]].tolist()
        raise TreeError(
            f"A split's fallback shares must be at least 0 and add up to 1, but node {node} has "
            f"fallback={fallback}."
        )


def check_routes(routes: RoutingTable, schema: Schema, child_offsets: Ints) -> None:
    """Raise TreeError unless `routes` is valid for `schema` and has these `child_offsets`."""
    _check_condition(
        isinstance(routes, RoutingTable), f"Expected RoutingTable, not {type(routes).__name__}"
    )
    question_offsets = routes.question_offsets
    _check_array("routes.question_offsets", question_offsets, "int64", child_offsets.shape)
    _check_array("routes.child_offsets", routes.child_offsets, "int64", child_offsets.shape)
    is_valid = (
        np.array_equal(routes.child_offsets, child_offsets)
        and question_offsets[0] == 0
        and np.array_equal(np.sign(np.diff(question_offsets)), np.diff(child_offsets) > 0)
    )
    _check_condition(is_valid, "routes must have a question and the branches of each split")
    shape = (child_offsets.item(-1),)
    _check_array("routes.fallback_fractions", routes.fallback_fractions, "float64", shape)
    check_questions(routes.questions, schema, question_offsets.item(-1))
    check_branches(routes)


def check_tree_arrays(arrays: TreeArrays, schema: Schema, output_schema: Schema) -> None:
    """Raise TreeError unless `arrays` is the array form of a tree over `schema`."""
    is_valid = isinstance(arrays, TreeArrays) and tuple(map(type, arrays)) == (
        RoutingTable,
        SummaryArrays,
    )
    _check_condition(is_valid, f"arrays must be a TreeArrays, not {type(arrays).__name__}")
    child_offsets = arrays.routes.child_offsets
    _check_array("routes.child_offsets", child_offsets, "int64", None)
    node_count = len(child_offsets) - 1
    is_valid = bool(
        node_count > 0
        and (child_offsets[0], child_offsets[-1]) == (1, node_count)
        and (np.diff(child_offsets) >= 0).all()
        and (child_offsets[:-1] > np.arange(node_count)).all()
    )
    _check_condition(
        is_valid, "A tree's nodes must be in breadth-first order, each with one parent"
    )
    check_routes(arrays.routes, schema, child_offsets)
    question_offsets, questions, _, fractions = arrays.routes
    buffers = question_offsets, child_offsets, fractions, *questions
    _check_condition(
        all(array.flags.c_contiguous for array in buffers), "routes must be C-contiguous"
    )
    width = len(output_schema.classes or output_schema.targets)
    shapes = (node_count, width), (node_count,), (node_count,)
    for name, array, shape in zip(SummaryArrays._fields, arrays.summaries, shapes, strict=True):
        _check_condition(np.shape(array) == shape, f"summaries.{name} must have shape {shape}")
