"""Leaves and splits. Comparing, hashing, printing and pickling them needs no recursion."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from operator import is_
from typing import Any

import numpy as np
from attrs import Factory, field, fields_dict, frozen

from purecart.tree.questions import Question, Surrogate, create_field_error, to_float
from purecart.tree.summary import Counts, Summary, to_floats
lazy from purecart.tree import pickling

#: The summary of a node built by hand, until `build` gives it one from data.
UNCOUNTED = Counts(())
#: A split whose `repr` would be longer is abbreviated.
MAX_REPR_LENGTH = 50_000


@frozen(weakref_slot=False)
class Leaf:
    """A terminal node, which predicts from its summary."""

    summary: Summary = UNCOUNTED

    @property
    def children(self) -> tuple[Node, ...]:
        """No children."""
        return ()

    def __reduce__(self) -> tuple[Any, ...]:
        return pickling.restore_node, (pickling.PICKLE_VERSION, pickling.encode_nodes(self))


# attrs reads a converter's annotations before `Node` exists.
def _to_children(nodes: "Iterable[Node]") -> "tuple[Node, ...]":  # noqa: UP037
    try:
        return tuple(nodes)
    except TypeError as error:
        raise create_field_error("a list of child nodes", nodes) from error


def _to_surrogates(surrogates: Iterable[Surrogate]) -> tuple[Surrogate, ...]:
    if np.iterable(surrogates):
        surrogates = tuple(surrogates)
        if all(isinstance(surrogate, Surrogate) for surrogate in surrogates):
            return surrogates
    raise create_field_error("a list of Surrogate", surrogates)


def _create_default_fallback(split: Split) -> tuple[float, ...]:
    try:
        weights = [child.summary.weight for child in split.children]
    except AttributeError as error:
        raise create_field_error("Leaf or Split children with summaries", split.children) from error
    heaviest = max(reversed(range(len(weights))), key=weights.__getitem__, default=0)
    return tuple(float(branch == heaviest) for branch in range(len(weights)))


@frozen(eq=False, repr=False, getstate_setstate=False, weakref_slot=False)
class Split:
    """An internal node, which routes each row to its children.

    A row follows the question; if that cannot route it, the first surrogate that can; and
    failing those, every branch in the shares that `fallback` gives.

    Attributes:
        question: The primary question.
        children: One node for each branch of the question.
        summary: The statistics of its training rows, so that collapsing needs no data.
        fallback: Shares that add up to 1. By default all goes to the heaviest child, the last
            on a tie.
        surrogates: Surrogates for the question, best first.
        gain: The criterion's score of the question, times the node's weight.
    """

    question: Question
    children: tuple[Node, ...] = field(converter=_to_children)
    summary: Summary = UNCOUNTED
    fallback: tuple[float, ...] = field(
        default=Factory(_create_default_fallback, takes_self=True), converter=to_floats
    )
    surrogates: tuple[Surrogate, ...] = field(default=(), converter=_to_surrogates)
    gain: float = field(default=0.0, converter=to_float)

    def with_children(self, children: Iterable[Node]) -> Split:
        """Return this split with other `children`, or itself if they are identical objects."""
        children = tuple(children)
        if len(children) == len(self.children) and all(map(is_, children, self.children)):  # noqa: B912
            return self
        # The fields are already converted, and `__init__` would take several times as long.
        split = object.__new__(Split)
        set_question, set_children, set_summary, set_fallback, set_surrogates, set_gain = _SETTERS
        set_question(split, self.question)
        set_children(split, children)
        set_summary(split, self.summary)
        set_fallback(split, self.fallback)
        set_surrogates(split, self.surrogates)
        set_gain(split, self.gain)
        return split

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Split):
            return NotImplemented
        return self is other or all(
            a == b for a, b in zip_longest(_iter_node_fields(self), _iter_node_fields(other))
        )

    def __hash__(self) -> int:
        return hash(tuple(_iter_node_fields(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return pickling.restore_node, (pickling.PICKLE_VERSION, pickling.encode_nodes(self))

    def __deepcopy__(self, _: object) -> Split:
        return self

    def __repr__(self) -> str:
        fragments: list[str] = []
        pending: list[object] = [self]
        length = 0
        while pending and length < MAX_REPR_LENGTH:
            match pending.pop():
                case Split(question, children, summary, fallback, surrogates, gain):
                    fragments.append(f"Split({question=}, children=(")
                    pending.append(f"), {summary=}, {fallback=}, {surrogates=}, {gain=})")
                    pending += [item for child in children[::-1] for item in (child, ", ")][:-1]
                case other:
                    fragments.append(other if isinstance(other, str) else repr(other))
            length += len(fragments[-1])
        if not pending:
            return "".join(fragments)
        node_count = sum(1 for _ in walk(self))
        return f"{''.join(fragments)[:800]} … {node_count:,} nodes; `walk` yields them all)"


#: The slot setters of `Split`, in field order, which bypass its converters.
_SETTERS = tuple(getattr(Split, name).__set__ for name in fields_dict(Split))

Node = Leaf | Split
"""Either kind of node."""


def walk(node: Node) -> Iterator[Node]:
    """Yield a node and its descendants in preorder: each split before its children."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Split):
            pending += node.children[::-1]


def _iter_node_fields(root: Node) -> Iterator[Any]:
    """Yield each node in preorder, a split as its fields with a count for `children`."""
    for node in walk(root):
        if isinstance(node, Split):
            yield (
                node.question,
                len(node.children),
                node.summary,
                node.fallback,
                node.surrogates,
                node.gain,
            )
        else:
            yield node
