"""Structural comparison of two trees."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

from attrs import asdict, filters, frozen

from purecart.data.schema import Column
from purecart.export.formatting import format_branches, format_level_set, quote_name
from purecart.export.node_labels import NodeFormatter
from purecart.tree.nodes import Node, Split
from purecart.tree.questions import Groups, Threshold
from purecart.tree.tree import Tree

type Kind = Literal[
    "schema", "settings", "shape", "question", "cut", "missing", "answer", "statistics"
]

# The maximum number of conditions in `Difference.where`. The node indices identify the rest.
_MAX_PATH_CONDITIONS = 4


@frozen
class Difference:
    """One difference between two trees at one pair of nodes.

    Attributes:
        kind: "shape" for a leaf against a split; "question"; "cut" for another threshold on the
            same column; "missing" for another fallback or other surrogates; "answer" for leaves
            that predict differently; "statistics" for other counts, impurities or gains; and, for
            the entire trees, "schema" and "settings" (criterion, class weights, loss and signs).
        nodes: The index of the node in each tree's `nodes`.
        depth: Its depth.
        where: The last conditions on the path to it.
        left: The first tree's node, as text.
        right: The second tree's node, as text.
    """

    kind: Kind
    nodes: tuple[int, int]
    depth: int
    where: str
    left: str
    right: str

    def __str__(self) -> str:
        return f"{self.kind} at {self.where}:\n  - {self.left}\n  + {self.right}"


class Diff(tuple[Difference, ...]):
    """The differences between two trees. It is empty, and so false, only if they are equal."""

    __slots__ = ()

    def __repr__(self) -> str:
        return "\n".join(map(str, self)) or "The trees are equal."


class _NodePair(NamedTuple):
    """Two nodes to compare, with the kinds of difference already reported for their ancestors."""

    indices: tuple[int, int]
    depth: int
    path: tuple[str, ...]
    reported: frozenset[Kind]


def diff(left: Tree, right: Tree) -> Diff:
    """Return the nodes at which two trees first differ, traversing both from the root.

    Nothing is compared below a difference of shape, question or cut, and a difference of another
    kind is not repeated below the node that first shows it. The shallowest come first, except
    that differences of statistics alone come last.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.weather(), target="play")
    >>> print(pc.diff(pc.grow(pc.id3(), data), pc.grow(pc.id3(max_depth=1), data))[0])
    shape at outlook = rainy:
      - windy = FALSE | windy = TRUE
      + → yes
    """
    rounded = NodeFormatter(left), NodeFormatter(right)
    unrounded = NodeFormatter(left, None), NodeFormatter(right, None)
    differences = list(_compare_metadata(left, right))
    queue = deque([_NodePair((0, 0), 0, (), frozenset())])
    while queue:
        indices, depth, path, reported = queue.popleft()
        kinds = [
            kind for kind in _iter_difference_kinds(*unrounded, *indices) if kind not in reported
        ]
        for kind in kinds:
            # Rounded numbers are easier to read, unless they hide the difference.
            for formatters in (rounded, unrounded):
                left_text, right_text = map(_FORMATTERS[kind], formatters, indices, strict=True)
                if left_text != right_text:
                    break
            where = " and ".join(["…"] * (depth > _MAX_PATH_CONDITIONS) + list(path)) or "the root"
            differences.append(Difference(kind, indices, depth, where, left_text, right_text))
        split = left.nodes[indices[0]]
        if isinstance(split, Split) and not {"shape", "question", "cut"}.intersection(kinds):
            left_child = left._arrays.routes.child_offsets.item(indices[0])
            right_child = right._arrays.routes.child_offsets.item(indices[1])
            for branch, condition in enumerate(format_branches(left.schema, split.question)):
                queue.append(
                    _NodePair(
                        (left_child + branch, right_child + branch),
                        depth + 1,
                        (*path, condition)[-_MAX_PATH_CONDITIONS:],
                        reported.union(kinds),
                    )
                )
    return Diff(sorted(differences, key=lambda difference: difference.kind == "statistics"))


def _compare_metadata(left: Tree, right: Tree) -> Iterator[Difference]:
    """Yield the differences between the schemas and the settings of the trees."""
    if left.schema != right.schema:
        texts = _format_differing_columns(left, right), _format_differing_columns(right, left)
        yield Difference("schema", (0, 0), 0, "the root", *texts)
    settings = "criterion", "class_weights", "loss", "signs", "leaf_outputs"
    names = [name for name in settings if getattr(left, name) != getattr(right, name)]
    if names:
        left_text, right_text = (
            ", ".join(f"{name}={getattr(tree, name)!r}" for name in names) for tree in (left, right)
        )
        yield Difference("settings", (0, 0), 0, "the root", left_text, right_text)


def _format_differing_columns(tree: Tree, other: Tree) -> str:
    """Format the columns that `other` lacks, or all of them if only their order differs."""
    columns, other_columns = (each.schema.columns + each.schema.targets for each in (tree, other))
    common = set(columns).intersection(other_columns)
    shown = (
        columns
        if len(common) == len(set(columns + other_columns))
        else [column for column in columns if column not in common]
    )
    return ", ".join(map(_format_column, shown)) or "no other column"


def _format_column(column: Column) -> str:
    levels = f" {format_level_set(column, column.levels)}" if column.levels else ""
    return f"{quote_name(column.name)} ({column.kind}{' UTC' if column.utc else ''}{levels})"


def _iter_difference_kinds(
    left: NodeFormatter, right: NodeFormatter, left_index: int, right_index: int
) -> Iterator[Kind]:
    left_node, right_node = left.tree.nodes[left_index], right.tree.nodes[right_index]
    if isinstance(left_node, Split) and isinstance(right_node, Split):
        if _normalise_question(left.tree, left_node) != _normalise_question(right.tree, right_node):
            left_question, right_question = left_node.question, right_node.question
            is_same_column = (
                isinstance(left_question, Threshold)
                and isinstance(right_question, Threshold)
                and left_question.column == right_question.column
            )
            yield "cut" if is_same_column else "question"
            return
        if _get_missing_routing(left_node) != _get_missing_routing(right_node) and (
            _format_missing_routing(left, left_index) != _format_missing_routing(right, right_index)
        ):
            yield "missing"
        elif _get_node_fields(left_node) != _get_node_fields(right_node):
            yield "statistics"
    elif isinstance(left_node, Split) or isinstance(right_node, Split):
        yield "shape"
    elif left.format_leaf_output(left_index) != right.format_leaf_output(right_index):
        yield "answer"
    elif left_node != right_node:
        yield "statistics"


def _get_missing_routing(split: Split) -> object:
    """Return the fields that determine how `split` routes a missing value."""
    return split.fallback, [(each.question, each.flipped) for each in split.surrogates]


def _normalise_question(tree: Tree, split: Split) -> object:
    """Return a key for a question that ignores level order and threshold encoding."""
    question = split.question
    if isinstance(question, Groups):
        return question.column, list(map(set, question.groups))
    return format_branches(tree.schema, question)


def _format_question_or_output(formatter: NodeFormatter, node_index: int) -> str:
    node = formatter.tree.nodes[node_index]
    if isinstance(node, Split):
        return " | ".join(format_branches(formatter.tree.schema, node.question))
    return f"→ {formatter.format_leaf_output(node_index)}"


def _format_missing_routing(formatter: NodeFormatter, node_index: int) -> str:
    split = formatter.tree.nodes[node_index]
    assert isinstance(split, Split)
    surrogates = (
        f"; if missing: {' '.join(formatter.format_surrogates(split))}" if split.surrogates else ""
    )
    return " | ".join(formatter.format_branch_labels(split)) + surrogates


def _format_statistics(formatter: NodeFormatter, node_index: int) -> str:
    if formatter.digits is not None:
        return f"[{formatter.format_counts(node_index)}]"
    return ", ".join(
        f"{name}={value!r}"
        for name, value in _get_node_fields(formatter.tree.nodes[node_index]).items()
    )


def _get_node_fields(node: Node) -> dict[str, Any]:
    """Return the fields of `node`, except its children."""
    return asdict(node, recurse=False, filter=filters.exclude("children"))


_FORMATTERS: dict[Kind, Callable[[NodeFormatter, int], str]] = {
    "shape": _format_question_or_output,
    "question": _format_question_or_output,
    "cut": _format_question_or_output,
    "answer": _format_question_or_output,
    "missing": _format_missing_routing,
    "statistics": _format_statistics,
}
