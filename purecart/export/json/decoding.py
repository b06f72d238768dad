"""Conversion of validated JSON records to a `Tree`."""

from collections.abc import Iterable
from itertools import compress, islice
from typing import Any

from msgspec import UNSET
from msgspec.structs import astuple

from purecart.data.scalars import format_value
from purecart.data.schema import Column, Level, Schema
from purecart.errors import TreeError
from purecart.export.json.document import (
    ColumnRecord,
    Document,
    InfiniteLevel,
    LevelRecord,
    NodeRecord,
    QuestionRecord,
    SurrogateRecord,
)
from purecart.tree._bulk_init import create_instances, set_fields
from purecart.tree.arrays import check_node_count
from purecart.tree.nodes import Leaf, Node, Split
from purecart.tree.questions import Groups, IsMissing, Linear, Question, Surrogate, Threshold
from purecart.tree.summary import Counts, Estimate, LinearModel, Summary
from purecart.tree.to_arrays import to_tree_arrays
from purecart.tree.tree import Tree


def decode_tree(document: Document[Any]) -> Tree:
    """Return the tree that `document` describes, raising PurecartError if it is malformed."""
    schema = Schema(map(_decode_column, document.columns), map(_decode_column, document.targets))
    nodes = _decode_nodes(document.nodes, bool(schema.classes) and not document.leaf_outputs)
    signs = (document.signs or {}).items()
    costs = document.class_weights, document.loss
    tree = Tree(nodes[0], schema, document.criterion, *costs, signs, document.leaf_outputs)
    return tree._set_cached_arrays(nodes, to_tree_arrays(nodes, schema, tree._output_schema))


def _decode_column(record: ColumnRecord) -> Column:
    kind: Any = record.kind  # `Column` validates it.
    return Column(record.name, kind, _decode_levels(record.levels or ()), bool(record.utc))


def _decode_levels(records: Iterable[LevelRecord]) -> list[Level]:
    return [float(each.value) if type(each) is InfiniteLevel else each for each in records]


def _decode_nodes(records: list[Any], has_counts: bool) -> tuple[Node, ...]:
    """Return the nodes in breadth-first order, initialised in bulk for speed."""
    check_node_count(len(records))
    _check_topology(records)
    summaries = _decode_summaries(records, has_counts)
    split_records = [record for record in records if record.question is not UNSET]
    leaf_summaries = [summaries[record.id] for record in records if record.question is UNSET]
    splits = create_instances(
        Split,
        len(split_records),
        question=_decode_questions([record.question for record in split_records]),
        summary=[summaries[record.id] for record in split_records],
        fallback=[record.fallback for record in split_records],
        surrogates=_decode_surrogates([record.surrogates or [] for record in split_records]),
        gain=[float(record.gain) for record in split_records],
    )
    next_split = iter(splits).__next__
    next_leaf = iter(create_instances(Leaf, len(leaf_summaries), summary=leaf_summaries)).__next__
    nodes = tuple([next_leaf() if record.question is UNSET else next_split() for record in records])
    children = [nodes[record.children[0] : record.children[-1] + 1] for record in split_records]
    set_fields(Split, splits, children=children)
    return nodes


def _check_topology(records: list[NodeRecord]) -> None:
    """Raise TreeError unless `records` are leaves and splits, numbered in breadth-first order."""
    next_child = 1
    for index, record in enumerate(records):
        question, children = record.question, record.children
        fallback, gain = record.fallback, record.gain
        if record.id != index:
            raise TreeError(
                f"Node {index} has the id {format_value.repr(record.id)}; ids count from 0."
            )
        if question is children is fallback is gain is UNSET:
            if record.surrogates is None:
                continue
            raise TreeError(f"Node {index} has the field 'surrogates' but no 'question'.")
        if children is UNSET or question is UNSET or fallback is UNSET or gain is UNSET:
            raise TreeError(
                f"Node {index} has only some of the fields 'question', 'children', 'fallback' and "
                "'gain'; a split has all of them and a leaf has none."
            )
        first_child, next_child = next_child, next_child + len(children)
        if not index < first_child < next_child or children != [*range(first_child, next_child)]:
            raise TreeError(
                f"Node {index} has the children {format_value.repr(children)}. Nodes are numbered "
                "in breadth-first order, so that none is shared, unreachable or its own ancestor."
            )
    if next_child != len(records):
        raise TreeError(f"Its splits require {next_child} node(s), but it lists {len(records)}.")


def _decode_summaries(records: list[Any], has_counts: bool) -> list[Summary]:
    impurities = [record.impurity for record in records]
    if has_counts:
        return create_instances(
            Counts,
            len(records),
            counts=[record.counts for record in records],
            impurity=impurities,
            shares=[record.shares for record in records],
        )
    return create_instances(
        Estimate,
        len(records),
        value=[record.value for record in records],
        weight=[record.weight for record in records],
        impurity=impurities,
        model=[record.model and LinearModel(*astuple(record.model)) for record in records],
    )


def _decode_surrogates(lists: list[list[SurrogateRecord]]) -> list[tuple[Surrogate, ...]]:
    """Return the surrogates of each split."""
    records = [*each for each in lists]
    surrogates = create_instances(
        Surrogate,
        len(records),
        question=_decode_questions([record.question for record in records]),
        flipped=[record.flipped for record in records],
        agreement=[float(record.agreement) for record in records],
        adjusted=[float(record.adjusted) for record in records],
    )
    iterator = iter(surrogates)
    return [tuple(islice(iterator, len(each))) if each else () for each in lists]


def _decode_questions(records: list[Any]) -> list[Question]:
    """Return the questions. Thresholds, the most common type, are initialised in bulk."""
    is_threshold = [
        record.groups is record.terms is record.missing is UNSET
        and record.column is not UNSET is not record.cut
        for record in records
    ]
    threshold_records = list(compress(records, is_threshold))
    thresholds = create_instances(
        Threshold,
        len(threshold_records),
        column=[record.column for record in threshold_records],
        cut=[float(record.cut) for record in threshold_records],
    )
    next_threshold = iter(thresholds).__next__
    return [
        next_threshold() if flag else _decode_other_question(record)
        for record, flag in zip(records, is_threshold, strict=True)
    ]


def _decode_other_question(record: Any) -> Question:
    fields = [
        name for name in QuestionRecord.__struct_fields__ if getattr(record, name) is not UNSET
    ]
    match fields:
        case ["column", "groups"]:
            return Groups(record.column, map(_decode_levels, record.groups))
        case ["cut", "terms"]:
            return Linear(record.terms, record.cut)
        case ["missing"]:
            return IsMissing(record.missing)
    raise TreeError(
        f"A question has the fields {fields}; expected 'column' and 'cut', 'column' and 'groups', "
        "'terms' and 'cut', or 'missing'."
    )
