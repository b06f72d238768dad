"""The path from the root to a node, as a linked list that siblings share."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from attrs import frozen


class PathStep(NamedTuple):
    """A split above a node.

    Attributes:
        question: The split's question, such as a `Threshold`.
        branch: The index of the branch that leads to the node.
    """

    question: Any  # `Question` is defined in a higher layer.
    branch: int


@frozen(eq=False, repr=False)
class PathLink:
    """The last step of a path and the link before it; both are None at the root."""

    parent: PathLink | None
    step: PathStep | None
    used_columns: frozenset[str]

    def append_step(self, step: PathStep, columns: Iterable[str]) -> PathLink:
        """Return the path of a child. `columns` are those that the step's question reads."""
        used = self.used_columns
        return PathLink(self, step, used if used.issuperset(columns) else used.union(columns))

    def list_steps(self) -> tuple[PathStep, ...]:
        """Return the steps from the root down."""
        steps, link = [], self
        while link.parent is not None and link.step is not None:
            steps.append(link.step)
            link = link.parent
        return tuple(reversed(steps))

    def __reduce__(self) -> tuple[object, ...]:
        return _restore_link, (self.list_steps(), self.used_columns)


def _restore_link(steps: tuple[PathStep, ...], used_columns: frozenset[str]) -> PathLink:
    """Rebuild a path without recursion. Only the last link's `used_columns` is ever read."""
    link = ROOT_LINK
    for step in steps:
        link = PathLink(link, step, used_columns)
    return link


ROOT_LINK = PathLink(None, None, frozenset())

#: A path, or a function that computes it when it is first read.
type LazyPath = PathLink | Callable[[], PathLink]
