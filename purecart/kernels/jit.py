"""The decorators that make a Python function a kernel, and the rules that kernels follow.

A `kernel` is called from Python; a `jit_helper` or `jit_inline` function from kernels and other
helpers. One source runs two ways: compiled by numba, or as bounds-checked Python
(`interpreter.py`). `tiering.py` chooses, and `NUMBA_DISABLE_JIT=1` always interprets, so that pdb
and coverage work.

- A kernel never allocates. The caller passes the output arrays and scratch buffers.
- A kernel does not call another kernel.
- numba compiles a kernel once per combination of argument types, and the read-only flag is part of
  an array's type. So each parameter of a kernel must be always read-only or always writable.
"""

from collections.abc import Callable
from functools import partial, wraps
from operator import itemgetter
from typing import Any, cast

import numba

from purecart.kernels import tiering
from purecart.kernels._numba_compat import create_dispatcher, register_helper
from purecart.kernels.interpreter import interpret

types: Any = numba.types

#: Whether `NUMBA_DISABLE_JIT` is set.
IS_JIT_DISABLED = bool(numba.config.DISABLE_JIT)

#: The fields of a named tuple without their names.
type PlainTuple = tuple[Any, ...]

#: numba takes 0.2 µs per field to type a named tuple at each call. So the kernels that run at
#: every depth take plain tuples, and restore the names in their first lines.
to_plain_tuple: Callable[[tuple[Any, ...]], PlainTuple] = itemgetter(slice(None))

_HELPERS: set[Callable[..., Any]] = set()
_RESULT_TYPES = {None: types.none, bool: types.boolean, int: types.int64, float: types.float64}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Make `function` callable from Python. When compiled, it runs without the GIL."""
    if IS_JIT_DISABLED:
        return cast(Function, wraps(function)(partial(interpret, function)))

    def on_cache_miss(arguments: tuple[Any, ...]) -> Callable[..., Any] | None:
        if tiering.should_interpret(arguments):
            return partial(tiering.interpret_timed, function)
        tiering.announce_compilation()
        return None

    return cast(Function, create_dispatcher(function, on_cache_miss))


def jit_helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels call `function`.

    Its return annotation must be None, bool, int, float or a tuple of those.
    """
    return _register(function, force_inline=False)


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels call `function`, and always inline its body. `jit_helper` gives the rules."""
    return _register(function, force_inline=True)


def is_jit_helper(function: object) -> bool:
    """Return whether `function` is decorated with `jit_helper` or `jit_inline`."""
    return type(function) is type(jit_helper) and function in _HELPERS


def _register[Function: Callable[..., Any]](function: Function, *, force_inline: bool) -> Function:
    annotation = function.__annotations__["return"]
    result_type = _RESULT_TYPES.get(annotation) or types.Tuple(
        [_RESULT_TYPES[item] for item in annotation.__args__]
    )
    register_helper(function, result_type, inline=force_inline)
    _HELPERS.add(function)
    return function
