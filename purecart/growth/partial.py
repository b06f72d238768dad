"""`functools.partial` with value equality."""

from collections.abc import Hashable
from functools import partial
from typing import Any

from toolz import curry

from purecart.growth.formatting import format_step


class Partial(partial[Any]):
    """A `functools.partial` that equals another with the same function and arguments.

    A strategy converts a `partial` or a `toolz.curry` among its steps to one, so that it equals its
    saved copy. Unhashable arguments, such as frames, are compared by identity.

    >>> import attrs, functools, purecart as pc
    >>> attrs.evolve(pc.cart(), prune=functools.partial(pc.prune_siblings, merges=2)).prune
    Partial(prune_siblings, merges=2)
    """

    def __eq__(self, other: object) -> bool:
        return isinstance(other, partial) and _get_equality_key(self) == _get_equality_key(other)

    def __hash__(self) -> int:
        return hash((len(self.args), frozenset(self.keywords)))

    def __repr__(self) -> str:
        return format_step(self)


def _get_equality_key(function: partial[Any]) -> dict[object, object]:
    arguments = [*enumerate((function.func, *function.args)), *function.keywords.items()]
    return {
        key: value if isinstance(value, Hashable | list | dict) else id(value)
        for key, value in arguments
    }


def convert_partial(step: Any) -> Any:
    """Return a `partial` or a `curry` as a `Partial`, and any other step unchanged."""
    # Attributes of a `partial` may declare capabilities, which conversion would drop.
    if isinstance(step, curry) or (type(step) is partial and not vars(step)):
        return Partial(step.func, *step.args, **(step.keywords or {}))
    return step
