"""Cached compilation of a criterion's formulas to callbacks."""

from functools import lru_cache
from typing import Any

from purecart.criteria.user_function import UserFunction
from purecart.errors import SettingError
from purecart.kernels.bind_parameters import bind_parameters
from purecart.kernels.callbacks import CompilationError, Formula, Parameters, create_callback
from purecart.kernels.user_functions import snapshot_dependencies


def compile_loop(
    loop: Formula, signature: Any, formulas: tuple[UserFunction, ...], parameters: Parameters
) -> Any:
    """Compile `loop(*formulas)`, cached by the formulas and the global values that they read.

    Other values of `parameters` reuse the compiled loop.
    """
    callback = _compile_cached(
        loop,
        signature,
        formulas,
        len(parameters),
        tuple(snapshot_dependencies(formula.function) for formula in formulas),
    )
    return _bind_cached(callback, signature, parameters) if parameters else callback


_bind_cached = lru_cache(maxsize=256)(bind_parameters)


@lru_cache(maxsize=256)
def _compile_cached(
    loop: Formula,
    signature: Any,
    formulas: tuple[UserFunction, ...],
    parameter_count: int,
    dependency_snapshot: object,
) -> Any:
    """Compile the callback. `dependency_snapshot` only extends the cache key."""
    try:
        functions = tuple(formula.function for formula in formulas)
        return create_callback(loop, signature, functions, parameter_count)
    except CompilationError as error:
        raise SettingError(
            f"{formulas[0].name} cannot be compiled. It must return a float, and use only numbers, "
            f"loops, math, numpy and functions marked numba.njit. numba says: {str(error)[:700]}"
        ) from error
