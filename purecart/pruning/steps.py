"""How a pruning function declares its behaviour as a strategy's `prune` step."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import FunctionType
from typing import Any, Protocol, runtime_checkable

from purecart.data import Dataset
from purecart.tree.tree import Tree

type Grow = Callable[[Dataset], Tree]
type PruneStep = Callable[[Tree, Dataset, Grow], Tree]
#: Returns the step for a pruner with these keyword arguments bound, or None if the pruner needs
#: no argument but the tree.
type StepFactory = Callable[[dict[str, Any]], PruneStep | None]

# `functools.wraps` would copy a function attribute to a wrapper with another signature.
_STEP_FACTORIES: dict[object, StepFactory] = {}


@runtime_checkable
class BatchGrow(Protocol):
    """A `Grow` that is faster on several datasets at once, as the one that `fit` passes is."""

    @property
    def strategy(self) -> object: ...

    def __call__(self, data: Dataset, /) -> Tree: ...

    def grow_many(self, datasets: Iterable[Dataset], /) -> Iterator[Tree]: ...


def grow_each(grow: Grow, datasets: Iterable[Dataset]) -> Iterator[Tree]:
    """Lazily return `grow(data)` for each dataset, in batches if `grow` supports them."""
    return grow.grow_many(datasets) if isinstance(grow, BatchGrow) else map(grow, datasets)


def declare_pruner[Pruner](
    create_step: StepFactory = lambda keywords: None,
) -> Callable[[Pruner], Pruner]:
    """Return a decorator that lets a function, or a `partial` of it, be a strategy's `prune`."""

    def register_pruner(pruner: Pruner) -> Pruner:
        _STEP_FACTORIES[pruner] = create_step
        return pruner

    return register_pruner


def to_prune_step(prune: Callable[..., Tree]) -> PruneStep:
    """Adapt a declared pruner to `(tree, data, grow)`; return any other callable unchanged."""
    function, keywords = (prune.func, prune.keywords) if isinstance(prune, partial) else (prune, {})
    if not isinstance(function, FunctionType) or function not in _STEP_FACTORIES:
        return prune
    return _STEP_FACTORIES[function](keywords) or (lambda tree, data, grow: prune(tree))
