"""The values that numba freezes into a user's function: globals, module attributes and closures."""

from collections.abc import Hashable
from functools import lru_cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numba
from numba.extending import is_jitted


@lru_cache(maxsize=1024)
def _list_names(code: CodeType) -> tuple[str, ...]:
    """Return the global and attribute names in `code` and in the functions nested in it."""
    nested = (_list_names(value) for value in code.co_consts if isinstance(value, CodeType))
    return tuple(sorted(set(code.co_names).union(*nested)))


def snapshot_dependencies(
    value: Any, names: tuple[str, ...] = (), ancestors: tuple[int, ...] = ()
) -> Hashable:
    """Return a key that changes when `value`, or anything that it reads, changes.

    Args:
        value: A function, or a value that one reads.
        names: The attribute names that the reading function uses.
        ancestors: The ids of the functions and modules being visited, which ends cycles.
    """
    value = value.py_func if is_jitted(value) else value
    if id(value) in ancestors:
        return ancestors.index(id(value))
    if value is None or isinstance(value, int | float | str):
        return repr(value)
    if isinstance(value, ModuleType):
        scope, captured = vars(value), []
    elif isinstance(value, FunctionType) and not _is_library_function(value):
        scope, names = value.__globals__, _list_names(value.__code__)
        captured = [cell.cell_contents for cell in value.__closure__ or ()]
        captured += [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
    elif callable(value) and isinstance(value, Hashable):
        return value
    else:
        try:
            return bytes(cloudpickle.dumps(value))
        except Exception:  # numba cannot read such a value either.
            return id(value)
    values = [*captured, *(scope[name] for name in names if name in scope)]
    keys = (snapshot_dependencies(each, names, (*ancestors, id(value))) for each in values)
    return getattr(value, "__code__", value), *keys


def _is_library_function(function: FunctionType) -> bool:
    package = str(function.__globals__.get("__name__")).partition(".")[0]
    return package in ("numba", "numpy", "purecart", "scipy")


def reset_jitted_callees(function: Any, clones: dict[Any, Any] | None = None) -> Any:
    """Return a copy of `function` whose `numba.njit` callees have not been compiled yet.

    A callee that has been compiled keeps the values that its globals had at that time.
    """
    if not isinstance(function, FunctionType) or _is_library_function(function):
        return function
    known = {} if clones is None else clones
    scope = dict(function.__globals__)
    cells = tuple(CellType(cell.cell_contents) for cell in function.__closure__ or ())
    clone = FunctionType(function.__code__, scope, function.__name__, function.__defaults__, cells)
    clone.__kwdefaults__ = function.__kwdefaults__
    known[function] = clone

    def reset_callee(value: Any) -> Any:
        if not is_jitted(value):
            return value
        source = known.get(value.py_func) or reset_jitted_callees(value.py_func, known)
        if source not in known:
            known[source] = numba.jit(locals=value.locals, **value.targetoptions)(source)
        return known[source] if source is not value.py_func else value

    for name in scope.keys() & _list_names(function.__code__):
        scope[name] = reset_callee(scope[name])
    for cell in cells:
        cell.cell_contents = reset_callee(cell.cell_contents)
    return clone
