"""The pickle format of trees and nodes: a version number, built-in values and NumPy arrays.

A pickle names only `purecart.tree.restore_tree` or `purecart.tree.restore_node`, so classes and
modules can move without breaking it. To change the state, add a version and keep reading
the earlier ones.
"""

from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any

from purecart._gc import pause_gc
from purecart.arrays import Array
from purecart.data.schema import Column, Schema
from purecart.errors import TreeError
from purecart.kernels.questions import QuestionArrays, RoutingTable
from purecart.tree.arrays import TreeArrays
from purecart.tree.nodes import Leaf, Node, Split, walk
from purecart.tree.questions import Groups, IsMissing, Linear, Surrogate, Threshold
from purecart.tree.summary import Counts, Estimate, LinearModel, SummaryArrays
from purecart.tree.tree import Tree

PICKLE_VERSION = 1
#: The version of a tree with `leaf_outputs`, which a reader of version 1 would ignore.
LEAF_MODEL_VERSION = 2

#: The public name of a class, then its constructor arguments.
type Record = tuple[Any, ...]

#: The arrays of a tree, by their name in the state.
_ARRAY_PATHS = {
    "question_offsets": "routes.question_offsets",
    "questions": "routes.questions.records",
    "question_keys": "routes.questions.keys",
    "question_values": "routes.questions.values",
    "child_offsets": "routes.child_offsets",
    "fallback_fractions": "routes.fallback_fractions",
    "values": "summaries.values",
    "weights": "summaries.weight",
    "impurities": "summaries.impurity",
}
_CLASSES = {
    cls.__name__: cls for cls in (Threshold, Groups, IsMissing, Linear, Counts, LinearModel)
}


def get_version(tree: Tree) -> int:
    """Return the earliest version that can hold `tree`."""
    return LEAF_MODEL_VERSION if tree.leaf_outputs else PICKLE_VERSION


def encode_tree(tree: Tree) -> dict[str, Any]:
    """Return the state of `tree`: its arrays if it was built from arrays, else its nodes."""
    encode_column = attrgetter("name", "kind", "levels", "utc", "_has_times")
    state: dict[str, Any] = {
        "columns": list(map(encode_column, tree.schema.columns)),
        "targets": list(map(encode_column, tree.schema.targets)),
        "criterion": tree.criterion,
        "class_weights": tree.class_weights,
        "loss": tree.loss,
        "signs": tree.signs,
    }
    if tree.leaf_outputs:
        state["leaf_outputs"] = tree.leaf_outputs
    if tree._build_state.is_from_arrays:
        arrays = {name: attrgetter(path)(tree._arrays) for name, path in _ARRAY_PATHS.items()}
        return state | {"arrays": arrays}
    return state | {"nodes": encode_nodes(tree.root)}


def restore_tree(version: int, state: Mapping[str, Any]) -> Tree:
    """Return the tree that a pickle describes. `pickle.load` calls this function."""
    _check_version(version, LEAF_MODEL_VERSION)
    schema = Schema(*([Column(*each) for each in state[key]] for key in ("columns", "targets")))
    settings = state["criterion"], state["class_weights"], state["loss"], state["signs"]
    metadata = schema, *settings, state.get("leaf_outputs", ())
    if "arrays" in state:
        return Tree._from_arrays(_decode_arrays(state["arrays"]), *metadata)
    return Tree(restore_node(PICKLE_VERSION, state["nodes"]), *metadata)


def encode_nodes(root: Node) -> list[Record]:
    """Return a record for each node in preorder, so that pickling needs no recursion."""
    with pause_gc():
        return list(map(_encode_value, walk(root)))


def restore_node(version: int, records: list[Record]) -> Node:
    """Return the node that a pickle describes. `pickle.load` calls this function."""
    _check_version(version, PICKLE_VERSION)
    stack: list[Node] = []
    with pause_gc():
        for record in reversed(records):
            if record[0] == "Split":
                _, question, child_count, summary, fallback, surrogates, gain = record
                children = [stack.pop() for _ in range(child_count)]
                question, summary = _decode_value(question), _decode_value(summary)
                surrogates = tuple(map(_decode_value, surrogates))
                stack.append(Split(question, children, summary, fallback, surrogates, gain))
            else:
                stack.append(_decode_value(record))
    return stack[0]


# The public module, which is what a pickle records.
restore_tree.__module__ = restore_node.__module__ = "purecart.tree"


def _check_version(version: int, latest_version: int) -> None:
    if version not in range(1, latest_version + 1):
        raise TreeError(
            f"The pickle has version {version!r}, and this purecart reads up to version "
            f"{latest_version}; upgrade purecart."
        )


def _decode_arrays(arrays: Mapping[str, Array]) -> TreeArrays:
    # The pickle may come from a machine with the other byte order.
    arrays = {name: a.astype(a.dtype.newbyteorder("="), copy=False) for name, a in arrays.items()}

    def select(*names: str) -> Iterable[Array]:
        return map(arrays.__getitem__, names)

    questions = QuestionArrays(*select("questions", "question_keys", "question_values"))
    routes = RoutingTable(
        arrays["question_offsets"], questions, *select("child_offsets", "fallback_fractions")
    )
    return TreeArrays(routes, SummaryArrays(*select("values", "weights", "impurities")))


def _encode_value(value: Any) -> Record:
    """Return the record of a node or of one of its fields. A split records its child count."""
    match value:
        case Counts():
            return "Counts", value.counts, value.impurity, value.shares
        case Estimate():
            return "Estimate", value.value, value.weight, value.impurity, _encode_value(value.model)
        case Threshold():
            return "Threshold", value.column, value.cut
        case Leaf():
            return "Leaf", _encode_value(value.summary)
        case Split():
            question, summary = _encode_value(value.question), _encode_value(value.summary)
            surrogates, child_count = (
                tuple(map(_encode_value, value.surrogates)),
                len(value.children),
            )
            return "Split", question, child_count, summary, value.fallback, surrogates, value.gain
        case Surrogate():
            question = _encode_value(value.question)
            return "Surrogate", question, value.flipped, value.agreement, value.adjusted
        case Groups():
            return "Groups", value.column, value.groups
        case IsMissing():
            return "IsMissing", value.column
        case Linear():
            return "Linear", value.terms, value.cut
        case LinearModel():
            return "LinearModel", value.intercept, value.terms
    # None, or a field of a hand-built node that has not been validated yet.
    return "object", value


def _decode_value(record: Record) -> Any:
    name = record[0]
    if name in _CLASSES:
        return _CLASSES[name](*record[1:])
    if name == "Leaf":
        return Leaf(_decode_value(record[1]))
    if name == "Estimate":
        return Estimate(record[1], record[2], record[3], _decode_value(record[4]))
    if name == "Surrogate":
        return Surrogate(_decode_value(record[1]), *record[2:])
    return record[1]
