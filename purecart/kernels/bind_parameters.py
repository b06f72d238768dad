"""Binding the values of a criterion's parameters to its compiled loop.

Kernels call a bare address. So each tuple of values gets a trampoline: a function that appends them
to its arguments and calls the loop. Threads share no mutable state, and numba is not run again.
"""

from functools import partial
from typing import Any

from llvmlite import binding, ir
from numba.core.compiler_lock import global_compiler_lock

from purecart.kernels.callbacks import Callback, FixedCallback, Parameters

_INT64, _FLOAT64 = ir.IntType(64), ir.DoubleType()
_TRAMPOLINE_NAME = "call_with_parameters"


def bind_parameters(callback: Callback, signature: Any, parameters: Parameters) -> Callback:
    """Return a callback of `signature` that calls `callback` with `parameters` appended."""
    if callable(callback.interpreted):
        return FixedCallback(0, partial(callback.interpreted, parameters=parameters))
    source = _write_trampoline(callback.address, signature, parameters)
    with global_compiler_lock:
        target = binding.Target.from_triple(binding.get_process_triple())
        machine = target.create_target_machine(opt=0, jit=True)
        engine = binding.create_mcjit_compiler(binding.parse_assembly(source), machine)
        engine.finalize_object()
        address = engine.get_function_address(_TRAMPOLINE_NAME)
    return FixedCallback(address, address, (engine, callback))


def _write_trampoline(loop_address: int, signature: Any, parameters: Parameters) -> str:
    """Return the LLVM source of the trampoline. `signature` has only pointers and int64s."""
    argument_types = [
        _INT64 if each == signature.return_type else ir.PointerType() for each in signature.args
    ]
    values = ir.Constant(ir.ArrayType(_FLOAT64, len(parameters)), parameters)
    module = ir.Module()
    trampoline = ir.Function(module, ir.FunctionType(_INT64, argument_types), _TRAMPOLINE_NAME)
    builder = ir.IRBuilder(trampoline.append_basic_block())
    loop_type = ir.FunctionType(_INT64, [*argument_types, values.type])
    loop = builder.inttoptr(_INT64(loop_address), loop_type.as_pointer())
    builder.ret(builder.call(loop, [*trampoline.args, values]))
    return str(module)
