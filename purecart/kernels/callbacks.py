"""Functions that kernels call by address, so that the search compiles once for all criteria."""

import ctypes
from collections.abc import Callable
from functools import cached_property, partial, wraps
from typing import Any, Protocol

import numba
import numpy as np
from attrs import frozen

from purecart.arrays import Floats
from purecart.kernels import tiering
from purecart.kernels._numba_compat import COMPILATION_ERRORS, CachedCFunc
from purecart.kernels.interpreter import interpret
from purecart.kernels.intrinsics import Pointer
from purecart.kernels.jit import IS_JIT_DISABLED, is_jit_helper, kernel
from purecart.kernels.user_functions import reset_jitted_callees

types: Any = numba.types

#: A formula of a criterion, or a function that takes formulas and returns a loop over them.
type Formula = Callable[..., Any]
#: The values of a criterion's parameters, which are the last arguments of its formulas.
type Parameters = tuple[float, ...]

_FLOATS, _INT = types.CPointer(types.float64), types.int64
#: The C signatures of the loops in `score_callbacks.py`, as kernels call them.
SCORER = _INT(_FLOATS, _INT, _INT, _INT, _FLOATS, _FLOATS)
SWEEP = _INT(
    types.CPointer(types.uint32), _INT, types.CPointer(types.int32), _FLOATS, _FLOATS, _INT,
    _FLOATS, _FLOATS,
)  # fmt: skip
_C_FLOATS, _C_INT = ctypes.POINTER(ctypes.c_double), ctypes.c_int64
_CScorer = ctypes.CFUNCTYPE(_C_INT, _C_FLOATS, _C_INT, _C_INT, _C_INT, _C_FLOATS, _C_FLOATS)


class CompilationError(Exception):
    """numba cannot compile a user's formula. The message is numba's."""


class Callback(Protocol):
    """A function that a kernel invokes with `call_address`."""

    @property
    def is_compiled(self) -> bool:
        """Whether `address` can be read without compiling."""

    @property
    def address(self) -> int:
        """The address of the machine code."""

    @property
    def interpreted(self) -> Callable[..., int] | int:
        """What an interpreted kernel calls: the Python source, or else `address`."""


@frozen
class FixedCallback:
    """A callback that is never compiled later."""

    address: int
    interpreted: Callable[..., int] | int
    owner: object = None  # Keeps the machine code alive.
    is_compiled: bool = True


#: The null pointer.
NO_CALLBACK = FixedCallback(0, 0)


@frozen(eq=False, slots=False)
class _BuiltInCallback:
    interpreted: Callable[..., int]
    cfunc: CachedCFunc

    @property
    def is_compiled(self) -> bool:
        return self.cfunc.is_cached

    @cached_property
    def address(self) -> int:
        if not self.is_compiled:
            tiering.announce_compilation()
        return self.cfunc.load_address()


def create_callback(
    create_loop: Formula, signature: Any, formulas: tuple[Formula, ...], parameter_count: int = 0
) -> Callback:
    """Return the callback that runs `create_loop(*formulas)`.

    A user's formulas are compiled at once, even for interpreted kernels: numpy and numba differ in
    rounding and in what they accept, and the tree must not depend on the state of the cache. They
    stay out of the disk cache, which would not notice a change to them.

    The loop's last argument is a tuple of `parameter_count` floats, which `bind_parameters`
    supplies. An empty tuple takes no register or stack slot, so it needs no binding.
    """
    loop, is_built_in = create_loop(*formulas), all(map(is_jit_helper, formulas))
    guard = _guard_scorer if signature is SCORER else _guard_sweep
    signature = signature.return_type(
        *signature.args, types.Tuple([types.float64] * parameter_count)
    )
    if IS_JIT_DISABLED:
        return FixedCallback(0, loop if is_built_in else guard(loop))
    if is_built_in:
        return _BuiltInCallback(loop, CachedCFunc(signature, loop, formulas))
    jit = partial(numba.njit, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
    try:
        jitted = [jit(reset_jitted_callees(formula), boundscheck=True) for formula in formulas]
        cfunc = numba.cfunc(signature, error_model="numpy")(guard(jit(create_loop(*jitted))))
    except COMPILATION_ERRORS as error:
        raise CompilationError(str(error)) from error
    return FixedCallback(cfunc.address, cfunc.address, cfunc)


def _guard_scorer(loop: Formula) -> Formula:
    """Return 0 for an exception, which numba would print to stderr on leaving a C callback."""

    def score(
        tables: Pointer,
        count: int,
        branches: int,
        width: int,
        out: Pointer,
        scratch: Pointer,
        parameters: Parameters = (),
    ) -> Any:
        try:
            return loop(tables, count, branches, width, out, scratch, parameters)
        except Exception:
            return 0

    return score


def _guard_sweep(loop: Formula) -> Formula:
    """Do what `_guard_scorer` does, for a sweep: a C callback cannot take `*args`."""

    def sweep(
        packed_indices: Pointer,
        count: int,
        slots: Pointer,
        contributions: Pointer,
        total: Pointer,
        width: int,
        out: Pointer,
        scratch: Pointer,
        parameters: Parameters = (),
    ) -> Any:
        try:
            return loop(
                packed_indices, count, slots, contributions, total, width, out, scratch, parameters
            )
        except Exception:
            return 0

    return sweep


def capture_failing_tables(scorer: Callback, run_search: Callable[[Callback], object]) -> Floats:
    """Repeat a failed search, and return a batch of tables that `scorer` fails on, if any.

    `run_search` takes the scorer to call.
    """
    call_scorer: Any = scorer.interpreted if IS_JIT_DISABLED else _CScorer(scorer.address)
    batches = []

    def score(tables: Any, count: int, branches: int, width: int, out: Any, scratch: Any) -> int:
        status = call_scorer(tables, count, branches, width, out, scratch)
        if status and all(out[index] < np.inf for index in range(count)):
            return 1
        values = [tables[index] for index in range(count * branches * width)]
        batches.append(np.reshape(values, (count, branches, width)))
        return 0

    c_function = _CScorer(score)
    address = ctypes.cast(c_function, ctypes.c_void_p).value or 0
    run_search(FixedCallback(address, score if IS_JIT_DISABLED else address, c_function))
    return batches[0] if batches else np.empty((0, 0, 0))


def callback_kernel[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Make a `kernel` whose first argument is a tuple of callbacks, which it gets as addresses."""
    compiled_kernel = kernel(function)

    @wraps(function)
    def call(callbacks: tuple[Callback, ...], *arguments: Any) -> Any:
        if IS_JIT_DISABLED:
            run = interpret
        elif all(each.is_compiled for each in callbacks) or not tiering.should_interpret(arguments):
            return compiled_kernel(tuple([each.address for each in callbacks]), *arguments)
        else:
            run = tiering.interpret_timed
        return run(function, tuple(each.interpreted for each in callbacks), *arguments)

    return call
