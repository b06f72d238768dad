"""Every use of numba's private interfaces. `pyproject.toml` caps numba at the tested version."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, cast

import numba
from numba.core import caching, compiler, errors
from numba.core.ccallback import CFunc
from numba.extending import lower_builtin, type_callable

from purecart._gc import pause_gc
from purecart.kernels.source_hash import hash_sources

types: Any = numba.types

#: What numba raises for a function that it cannot compile.
COMPILATION_ERRORS = errors.NumbaError, errors.UnsupportedBytecodeError, TypeError

#: Kernels divide as numpy does, and never allocate, so they need no reference counting.
_OPTIONS = {"error_model": "numpy", "_nrt": False}


def register_helper(function: Callable[..., Any], result_type: Any, *, inline: bool) -> None:
    """Let compiled code call `function`, which is lowered into the calling kernel's library.

    The public `register_jitable` optimises a function and emits machine code for it again at each
    level of nesting, which doubles the compile time of a first fit.
    """

    @wraps(function)
    def infer_signature(*argument_types: Any) -> Any:
        return result_type(*map(_widen_type, argument_types))

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        library, key = context.active_code_library, (function, signature.args)
        descriptors = vars(library).setdefault("helper_descriptors", {})
        if key not in descriptors:
            flags = compiler.Flags()
            flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
            flags.error_model, flags.forceinline = "numpy", inline
            descriptors[key] = compiler.compile_extra(
                context.typing_context, context, function, signature.args, result_type, flags, {},
                library,
            ).fndesc  # fmt: skip
            library.get_function(descriptors[key].mangled_name).linkage = "linkonce_odr"
        return context.call_internal(builder, descriptors[key], signature, arguments)

    type_callable(function)(lambda _: infer_signature)
    lower_builtin(function, types.VarArg(types.Any))(lower)


def _widen_type(argument_type: Any) -> Any:
    is_integer = isinstance(argument_type, types.Integer)
    return types.int64 if is_integer else types.unliteral(argument_type)


def get_struct_value(proxy: Any) -> Any:
    """Return the LLVM value of a structure that `context.make_array` built."""
    return proxy._getvalue()


def create_dispatcher(
    function: Callable[..., Any], on_cache_miss: Callable[[tuple[Any, ...]], Any]
) -> Any:
    """Return numba's dispatcher for a kernel, with a disk cache and a hook before compilation.

    `on_cache_miss(arguments)` returns a function to call instead, or None to compile. Calls of
    machine code that is already loaded never reach the hook, and so pay nothing for it.
    """
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    compile_for_arguments = dispatcher._compile_for_args

    @cache
    def attach_cache() -> Any:
        dispatcher._cache = _open_cache(function)
        return _list_cached_signatures(dispatcher._cache, dispatcher.targetctx)

    def resolve_call(*arguments: Any) -> Any:
        signatures = attach_cache()
        is_cached = signatures and tuple(map(dispatcher.typeof_pyval, arguments)) in signatures
        substitute = None if is_cached else on_cache_miss(arguments)
        with pause_gc():
            return substitute or compile_for_arguments(*arguments)

    dispatcher._compile_for_args = resolve_call
    return dispatcher


class CachedCFunc:
    """A C callback that is compiled, or loaded from the disk cache, on demand.

    `function` is a closure over `formulas`, which are registered helpers.
    """

    def __init__(self, signature: Any, function: Any, formulas: tuple[Any, ...]) -> None:
        c_signature = signature.args, signature.return_type
        self._cfunc = cast(Any, CFunc(function, c_signature, {}, dict(_OPTIONS)))
        # numba names the cache file after the function, and all closures of a loop share a name.
        function.__qualname__ += "".join(f".{formula.__name__}" for formula in formulas)
        self._cfunc._cache = _open_cache(function, *formulas)
        target_context = self._cfunc._targetdescr.target_context
        self.is_cached = bool(_list_cached_signatures(self._cfunc._cache, target_context))

    def load_address(self) -> int:
        """Return the address of the machine code."""
        if self._cfunc.address is None:
            with pause_gc():
                self._cfunc.compile()
            self.is_cached = True
        return int(self._cfunc.address)


class _SourceKeyedCache(caching.FunctionCache):  # type: ignore[misc]
    """numba's disk cache, which is valid for one version of all the source that a kernel can call.

    numba's own stamp covers only the file that defines the function.
    """

    def __init__(self, function: Any, callees: tuple[Any, ...]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = hash_sources(function, *callees)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # The base method first imports all that compilation needs, which takes 0.3 s.
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def _open_cache(function: Any, *callees: Any) -> Any:
    try:
        return _SourceKeyedCache(function, callees)
    except RuntimeError:  # No directory is writable.
        return caching.NullCache()


def _list_cached_signatures(disk_cache: Any, target_context: Any) -> set[Any]:
    """Return the signatures that a cache holds for this processor."""
    if isinstance(disk_cache, caching.NullCache):
        return set()
    index = disk_cache._cache_file._load_index()
    return {key[0] for key in index if key[1] == target_context.codegen().magic_tuple()}
