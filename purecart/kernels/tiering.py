"""When a kernel that numba's disk cache lacks is interpreted, and when it is compiled.

Compiling a first fit takes seconds, and interpreting a textbook table a fraction of one. So a
process interprets until an argument is large or the interpreted time adds up, then only compiles.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import define

from purecart.kernels.interpreter import interpret

#: An array argument with more elements than this starts compilation.
MAX_INTERPRETED_SIZE = 2**15
#: Compilation starts once a process has interpreted kernels for this long.
MAX_INTERPRETED_SECONDS = 3.0


@define
class _ProcessState:
    is_compiling: bool = False
    has_announced: bool = False
    interpreted_seconds: float = 0.0


_STATE = _ProcessState()


def start_compiling() -> None:
    """Compile every kernel from now on, for work whose cost its array sizes do not show."""
    _STATE.is_compiling = True


def should_interpret(arguments: tuple[Any, ...]) -> bool:
    """Return whether an uncached kernel is to be interpreted for these arguments."""
    if not _STATE.is_compiling and (
        _STATE.interpreted_seconds > MAX_INTERPRETED_SECONDS
        or _get_max_array_size(arguments) > MAX_INTERPRETED_SIZE
    ):
        start_compiling()
    return not _STATE.is_compiling


def interpret_timed(function: Callable[..., Any], *arguments: Any) -> Any:
    """Interpret a kernel, and count its time towards `MAX_INTERPRETED_SECONDS`."""
    start_time = time.perf_counter()
    try:
        return interpret(function, *arguments)
    finally:
        _STATE.interpreted_seconds += time.perf_counter() - start_time


def announce_compilation() -> None:
    """Explain the wait, once per process, in a terminal or notebook."""
    if _STATE.has_announced or sys.stderr is None:
        return
    _STATE.has_announced = True
    if "ipykernel" in sys.modules or sys.stderr.isatty():
        message = "purecart: compiling kernels, which takes some seconds; the result is cached."
        print(message, file=sys.stderr, flush=True)


def _get_max_array_size(value: Any) -> int:
    if isinstance(value, tuple):
        return max(map(_get_max_array_size, value), default=0)
    return value.size if isinstance(value, np.ndarray) else 0
