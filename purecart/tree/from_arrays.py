"""Conversion of arrays to `Leaf` and `Split`. Most equal summaries and questions are shared."""

from collections.abc import Iterable
from itertools import repeat
from operator import getitem
from typing import Any

import numpy as np

from purecart._gc import pause_gc
from purecart.arrays import Array, Ints, compute_offsets, concatenate_ranges
from purecart.data.schema import Schema
from purecart.kernels.questions import GROUPS, LINEAR, THRESHOLD, QuestionArrays, RoutingTable
from purecart.tree._bulk_init import (
    allocate_instances,
    create_instances,
    deduplicate_rows,
    iter_row_tuples,
    set_fields,
    to_interned_floats,
    to_object_array,
)
from purecart.tree.arrays import TreeArrays
from purecart.tree.nodes import Leaf, Node, Split
from purecart.tree.questions import Groups, IsMissing, Linear, Question, Surrogate, Threshold
from purecart.tree.summary import Counts, Estimate, Summary, SummaryArrays

_UNDIVIDED_FALLBACKS = to_object_array([(1.0, 0.0), (0.0, 1.0)])


def build_nodes(arrays: TreeArrays, schema: Schema, output_schema: Schema) -> tuple[Node, ...]:
    """Return the nodes that `arrays` describes, in breadth-first order."""
    routes, is_split = arrays.routes, arrays.branch_counts > 0
    leaves, splits = (~is_split).nonzero()[0], is_split.nonzero()[0]
    nodes, primary_indices = np.empty(len(is_split), object), routes.question_offsets[splits]
    with pause_gc():
        questions = decode_questions(routes.questions, schema)
        summaries = decode_summaries(arrays.summaries, output_schema)
        leaf_nodes = create_instances(Leaf, len(leaves), summary=summaries.take(leaves).tolist())
        split_nodes = allocate_instances(Split, len(splits))
        nodes[leaves], nodes[splits] = to_object_array(leaf_nodes), to_object_array(split_nodes)
        children, fallbacks = _decode_branches(routes, nodes, splits)
        set_fields(
            Split,
            split_nodes,
            question=questions.take(primary_indices).tolist(),
            children=children,
            summary=summaries.take(splits).tolist(),
            fallback=fallbacks,
            surrogates=_decode_surrogates(routes, questions, splits),
            gain=routes.questions.records["score"][primary_indices].tolist(),
        )
        return tuple(nodes.tolist())


def _decode_branches(
    routes: RoutingTable, nodes: Array, splits: Ints
) -> tuple[Iterable[tuple[Node, ...]], Iterable[tuple[float, ...]]]:
    """Return the children and the fallback of each of `splits`; binary trees take a fast path."""
    starts, stops = routes.child_offsets[splits], routes.child_offsets[splits + 1]
    fallbacks = _iter_slices(routes.fallback_fractions, starts, stops)
    if np.count_nonzero(stops - starts != 2):
        return _iter_slices(nodes, starts, stops), fallbacks
    left, right = routes.fallback_fractions[starts], routes.fallback_fractions[starts + 1]
    if not np.count_nonzero(left * right):
        fallbacks = _UNDIVIDED_FALLBACKS.take(right > 0).tolist()
    return zip(nodes.take(starts).tolist(), nodes.take(starts + 1).tolist(), strict=True), fallbacks


def _iter_slices(
    items: Array | tuple[Any, ...], starts: Ints, stops: Ints
) -> Iterable[tuple[Any, ...]]:
    """Yield `tuple(items[start:stop])` for each of `starts` and `stops`."""
    slices = map(slice, starts.tolist(), stops.tolist(), strict=True)
    sequence = items if isinstance(items, tuple) else tuple(items.tolist())
    yield from map(sequence.__getitem__, slices)


def decode_summaries(summaries: SummaryArrays, schema: Schema) -> Array:
    """Return an object array of the `Counts` or `Estimate` of each node."""
    distinct, inverse = deduplicate_rows(*summaries.values.T, summaries.weight, summaries.impurity)
    (values, weight, impurity), count = summaries.take(distinct), len(distinct)
    decoded: list[Any]
    if schema.task == "classification":
        decoded = create_instances(
            Counts,
            count,
            counts=iter_row_tuples(values),
            impurity=to_interned_floats(impurity),
            shares=repeat(None),
        )
    else:
        decoded = create_instances(
            Estimate,
            count,
            value=values[:, 0].tolist() if values.shape[1] == 1 else iter_row_tuples(values),
            weight=to_interned_floats(weight),
            impurity=to_interned_floats(impurity),
            model=repeat(None),
        )
    return to_object_array(decoded).take(inverse)


def decode_summary(summaries: SummaryArrays, node: int, schema: Schema) -> Summary:
    """Return the summary of one node."""
    summary: Summary = decode_summaries(summaries.take(np.array([node])), schema)[0]
    return summary


def decode_questions(questions: QuestionArrays, schema: Schema) -> Array:
    """Return an object array of the questions."""
    records = questions.records
    columns, thresholds = records["column"], records["cut"].copy()
    distinct, inverse = deduplicate_rows(columns.astype(float), thresholds)
    names = to_object_array(list(schema.positions)).take(columns[distinct]).tolist()
    decoded = to_object_array(
        create_instances(Threshold, len(distinct), column=names, cut=thresholds[distinct].tolist())
    )[inverse]
    other_indices = (records["kind"] != THRESHOLD).nonzero()[0]
    if len(other_indices):
        is_grouping = records["kind"][other_indices] == GROUPS
        if len(indices := other_indices[is_grouping]):
            decoded[indices] = to_object_array(_decode_groups(questions.take(indices), schema))
        for index in other_indices[~is_grouping].tolist():
            decoded[index] = _decode_linear_or_missing(questions, index, schema)
    return decoded


def _decode_groups(questions: QuestionArrays, schema: Schema) -> list[Groups]:
    """Decode the result of `QuestionArrays.take` on questions of the kind GROUPS."""
    records, keys, branches = questions
    columns = list(map(schema.columns.__getitem__, records["column"].tolist()))
    group_offsets = compute_offsets(records["branches"])
    group_indices = group_offsets[:-1].repeat(records["count"]) + branches.astype(np.int64)
    # Sorting by group moves a key only within its own question.
    sorted_keys = keys[group_indices.argsort(kind="stable")]
    column_levels = to_object_array([column.levels for column in columns]).repeat(records["count"])
    levels = tuple(map(getitem, column_levels.tolist(), sorted_keys.tolist(), strict=True))
    level_offsets = compute_offsets(np.bincount(group_indices, minlength=group_offsets[-1]))
    groups = tuple(_iter_slices(levels, level_offsets[:-1], level_offsets[1:]))
    return create_instances(
        Groups,
        len(records),
        column=[column.name for column in columns],
        groups=_iter_slices(groups, group_offsets[:-1], group_offsets[1:]),
    )


def _decode_linear_or_missing(questions: QuestionArrays, index: int, schema: Schema) -> Question:
    record = questions.records[index]
    if record["kind"] != LINEAR:
        return IsMissing(schema.columns[record["column"]].name)
    terms = slice(record["start"], record["start"] + record["count"])
    names = [schema.columns[key].name for key in questions.keys[terms].tolist()]
    return Linear(zip(names, questions.values[terms].tolist(), strict=True), record["cut"])


def _decode_surrogates(
    routes: RoutingTable, questions: Array, splits: Ints
) -> Iterable[tuple[Any, ...]]:
    if len(questions) == len(splits):
        return repeat(())
    counts = routes.question_offsets[splits + 1] - routes.question_offsets[splits] - 1
    question_indices = concatenate_ranges(routes.question_offsets[splits] + 1, counts)
    records = routes.questions.records.take(question_indices)
    surrogates = create_instances(
        Surrogate,
        len(question_indices),
        question=questions.take(question_indices).tolist(),
        flipped=(records["flipped"] != 0).tolist(),
        agreement=records["agreement"].tolist(),
        adjusted=records["score"].tolist(),
    )
    offsets, indices = compute_offsets(counts), counts.nonzero()[0]
    slices = _iter_slices(to_object_array(surrogates), offsets[indices], offsets[indices + 1])
    by_split = to_object_array([()]).repeat(len(splits))
    by_split[indices] = to_object_array(list(slices))
    return by_split
