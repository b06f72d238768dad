"""What a step declares about itself, and the traversal that finds every step of a strategy.

A class declares a capability as a class attribute, and a function with `declare`. The default of
each is False:

- `needs_rows`: it reads the rows of a node, so it cannot run on Dask. For a `finish` step, the
  default is True.
- `needs_whole_tree`: its result for a node depends on other nodes, so `grow_node` cannot run it.
- `needs_all_columns`: it must be offered every column, even those that are 0 throughout a node.
- `accepts_constraints`: it is a proposer that takes `SearchConstraints` as a third argument.
- `accepts_many_roots`: it treats nodes independently, so a frontier may mix several trees.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Literal, NamedTuple, TypedDict, Unpack, get_args

import attrs

type StepField = Literal["stop", "propose", "select", "refine", "missing"]
type Capability = Literal[
    "needs_rows",
    "needs_whole_tree",
    "needs_all_columns",
    "accepts_constraints",
    "accepts_many_roots",
]


class Capabilities(TypedDict, total=False):
    """The keyword arguments of `declare`."""

    needs_rows: bool
    needs_whole_tree: bool
    needs_all_columns: bool
    accepts_constraints: bool
    accepts_many_roots: bool


def declare[Function](**capabilities: Unpack[Capabilities]) -> Callable[[Function], Function]:
    """Return a decorator that sets `capabilities` as attributes of a function."""

    def set_capabilities(function: Function) -> Function:
        vars(function).update(capabilities)
        return function

    return set_capabilities


def has_capability(step: object, capability: Capability, default: bool = False) -> bool:
    """Return the value that `step` itself declares for `capability`, or `default`."""
    return bool(getattr(step, capability, default))


class _Trust(NamedTuple):
    """The function or class that was marked as trusted, and the field that it is a step for."""

    definition: object
    field: StepField
    accepts_many_roots: bool


def trusted[Definition](
    field: StepField, *, many_roots: bool = False
) -> Callable[[Definition], Definition]:
    """Return a decorator for a built-in step whose result in `field` needs no validation.

    The marker refers to the decorated function or class. A subclass inherits the marker and
    `functools.wraps` copies it, but there it refers to another object, so neither is trusted.
    A step that contains other steps must call them through `steps.py`. `many_roots` declares
    `accepts_many_roots` for the step itself, and not for a subclass or a wrapper.
    """

    def mark_trusted(definition: Definition) -> Definition:
        definition._trust = _Trust(definition, field, many_roots)  # type: ignore[attr-defined]
        return definition

    return mark_trusted


def is_trusted(step: object, field: StepField) -> bool:
    """Return whether `step`, or its exact class, was marked as `trusted` for `field`."""
    trust = getattr(step, "_trust", None)
    return (
        type(trust) is _Trust
        and trust.field == field
        and (trust.definition is step or trust.definition is type(step))
    )


def accepts_many_roots(step: object) -> bool:
    """Return whether `step` may be given a frontier with the nodes of several trees."""
    trust = getattr(step, "_trust", None)
    if type(trust) is _Trust and is_trusted(step, trust.field):
        return trust.accepts_many_roots
    return has_capability(step, "accepts_many_roots")


def get_step_name(step: object) -> str:
    """Return a function's name, or another step's repr, for display."""
    return str(getattr(step, "__name__", None) or repr(step))


class NestedStep(NamedTuple):
    """A step or one of its parameters, with the member names that lead to it from the root."""

    path: tuple[str, ...]
    step: object


def get_members(value: object) -> Mapping[str, object]:
    """Return the direct members of a tuple, a `partial` or an attrs instance, by name."""
    if isinstance(value, tuple):
        return {str(index): member for index, member in enumerate(value)}
    if isinstance(value, partial):
        return {"func": value.func, "args": value.args, "keywords": (*value.keywords.values(),)}
    if attrs.has(value_type := type(value)):
        return {field.name: getattr(value, field.name, None) for field in attrs.fields(value_type)}
    return {}


def iter_steps(
    root: object,
    get_members: Callable[[object], Mapping[str, object]] = get_members,
    path: tuple[str, ...] = (),
) -> Iterator[NestedStep]:
    """Yield `root`, a strategy or a step, and every step and parameter within it, in preorder."""
    yield NestedStep(path, root)
    for name, member in get_members(root).items():
        yield from iter_steps(member, get_members, (*path, name))


def iter_depth_steps(strategy: object) -> Iterator[tuple[StepField, object]]:
    """Yield each step of `strategy` that runs at every depth, nested or not, after its field."""
    for field in get_args(StepField.__value__):
        for _, step in iter_steps(getattr(strategy, field)):
            if callable(step):
                yield field, step
