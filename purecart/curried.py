"""Every name of `purecart`, with its functions curried for `pipe`, as in `toolz.curried`.

A function returns a function until it has its required arguments. One that starts with a tree also
takes the tree last, after its other positional arguments.

>>> from purecart.curried import cart, dataset, datasets, grow, pipe, prune_mdl, to_text
>>> data = pipe(datasets.iris(), dataset(target="class"))
>>> pipe(data, grow(cart(max_depth=1)), prune_mdl, to_text, print)
class [Iris-setosa 50, Iris-versicolor 50, Iris-virginica 50]
├─ petallength <= 2.45 → Iris-setosa [Iris-setosa 50]
└─ petallength > 2.45 or missing → Iris-versicolor [Iris-versicolor 50, Iris-virginica 50]
"""

from annotationlib import Format
from collections.abc import Callable
from inspect import Parameter, isfunction, signature
from typing import TYPE_CHECKING, Any

from toolz import curry, pipe

import purecart
from purecart.tree import Tree

__all__ = ["pipe"]
__all__ += purecart.__all__


def _list_parameters(function: Callable[..., Any]) -> list[Parameter]:
    # Evaluating the annotations would trigger lazy imports.
    return list(signature(function, annotation_format=Format.STRING).parameters.values())


class _TreeLastCurry(curry):  # type: ignore[misc]
    """Curries `function(tree, ...)`. Positional arguments before the tree are bound by name."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if self.args or not arguments or isinstance(arguments[0], Tree):
            return super().__call__(*arguments, **keywords)
        unbound_names = [
            parameter.name
            for parameter in _list_parameters(self.func)[1:]
            if parameter.kind is Parameter.POSITIONAL_OR_KEYWORD
            and parameter.name not in self.keywords | keywords
        ]
        leading = arguments[:-1] if isinstance(arguments[-1], Tree) else arguments
        settings = dict(zip(unbound_names, leading, strict=False))
        return super().__call__(*arguments[len(settings) :], **settings, **keywords)


def _curry_function(value: Any) -> Any:
    """Curry a function with several parameters, the first required; return other values as is."""
    parameters = _list_parameters(value) if isfunction(value) else []
    if len(parameters) < 2 or parameters[0].default is not Parameter.empty:
        return value
    return _TreeLastCurry(value) if parameters[0].name == "tree" else curry(value)


globals().update({name: _curry_function(getattr(purecart, name)) for name in purecart.__all__})

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
