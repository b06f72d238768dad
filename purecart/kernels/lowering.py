"""The LLVM code of each function in `intrinsics.py`.

A definition takes the numba types of the arguments, and returns the call's signature and a
function that emits its instructions.
"""

from collections.abc import Callable
from functools import wraps
from itertools import accumulate
from typing import Any

import numba
from llvmlite import ir
from numba.extending import lower_builtin, type_callable

from purecart.kernels._numba_compat import get_struct_value

types: Any = numba.types

type Definition = tuple[Any, Callable[[Any, Any, Any], Any]]


def lowered_by[Function: Callable[..., Any]](
    define: Callable[..., Definition],
) -> Callable[[Function], Function]:
    """Make compiled code run the instructions of `define` instead of the decorated function."""

    def register(function: Function) -> Function:
        @wraps(function)
        def infer_signature(*argument_types: Any) -> Any:
            return define(*argument_types)[0]

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return define(*signature.args)[1](context, builder, arguments)

        type_callable(function)(lambda _: infer_signature)
        lower_builtin(function, types.VarArg(types.Any))(lower)
        return function

    return register


def _check_contiguous(value_type: Any) -> None:
    if isinstance(value_type, types.Array) and value_type.layout != "C":
        raise numba.TypingError(f"A pointer needs a C-contiguous array, not {value_type}.")


def _unpack_tuple(builder: Any, value: Any) -> list[Any]:
    return [builder.extract_value(value, index) for index in range(len(value.type.elements))]


def define_get_pointer(base: Any, offset: Any) -> Definition:
    _check_contiguous(base)

    def emit(context: Any, builder: Any, arguments: Any) -> Any:
        start = arguments[0]
        if isinstance(base, types.Array):
            start = context.make_array(base)(context, builder, start).data
        return builder.gep(start, [arguments[1]])

    return types.CPointer(base.dtype)(base, types.intp), emit


def define_to_pointers(arrays: Any) -> Definition:
    def convert_type(value_type: Any) -> Any:
        if isinstance(value_type, types.BaseTuple):
            tuple_class = getattr(value_type, "instance_class", None)
            return types.BaseTuple.from_types(list(map(convert_type, value_type)), tuple_class)
        is_vector = isinstance(value_type, types.Array) and value_type.ndim == 1
        if not (is_vector and value_type.dtype in types.number_domain):
            return value_type
        _check_contiguous(value_type)
        return types.CPointer(value_type.dtype)

    def convert_value(context: Any, builder: Any, value_type: Any, value: Any) -> Any:
        if convert_type(value_type) == value_type:
            return value
        if isinstance(value_type, types.Array):
            return context.make_array(value_type)(context, builder, value).data
        items = zip(value_type, _unpack_tuple(builder, value), strict=True)
        converted = [convert_value(context, builder, *item) for item in items]
        return context.make_tuple(builder, convert_type(value_type), converted)

    def emit(context: Any, builder: Any, arguments: Any) -> Any:
        return convert_value(context, builder, arrays, arguments[0])

    return convert_type(arrays)(arrays), emit


def define_view_array(pointer: Any, shape: Any) -> Definition:
    array_type = types.Array(pointer.dtype, len(shape), "C", readonly=True)

    def emit(context: Any, builder: Any, arguments: Any) -> Any:
        lengths = _unpack_tuple(builder, arguments[1])
        itemsize = context.get_constant(types.intp, pointer.dtype.bitwidth // 8)
        strides = list(accumulate(lengths[:0:-1], builder.mul, initial=itemsize))[::-1]
        array = context.make_array(array_type)(context, builder)
        context.populate_array(
            array,
            data=arguments[0],
            shape=lengths,
            strides=strides,
            itemsize=itemsize,
            meminfo=None,
        )
        return get_struct_value(array)

    return array_type(pointer, types.UniTuple(types.intp, len(shape))), emit


def define_call_address(address: Any, arguments: Any) -> Definition:
    def emit(context: Any, builder: Any, values: Any) -> Any:
        unpacked = _unpack_tuple(builder, values[1])
        function_type = ir.FunctionType(ir.IntType(64), [value.type for value in unpacked])
        return builder.call(builder.inttoptr(values[0], function_type.as_pointer()), unpacked)

    return types.int64(types.intp, types.Tuple(list(map(types.unliteral, arguments)))), emit


def define_select(condition: Any, if_true: Any, if_false: Any) -> Definition:
    def emit(context: Any, builder: Any, arguments: Any) -> Any:
        selection = builder.select(*arguments)
        selection.set_metadata("unpredictable", builder.module.add_metadata([]))
        return selection

    result_type = types.unliteral(if_true)
    return result_type(types.boolean, result_type, result_type), emit


def define_extremum(operator: str, first: Any, second: Any) -> Definition:
    result_type = types.float64 if types.float64 in (first, second) else types.int64

    def emit(context: Any, builder: Any, arguments: Any) -> Any:
        compare = builder.fcmp_ordered if result_type == types.float64 else builder.icmp_signed
        return builder.select(compare(operator, *arguments), *arguments)

    return result_type(result_type, result_type), emit


def define_bitcast(value: Any) -> Definition:
    result_type = types.int64 if value == types.float64 else types.float64

    def emit(context: Any, builder: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result_type))

    return result_type(types.unliteral(value)), emit


def define_zero_count(instruction: str, value: Any) -> Definition:
    def emit(context: Any, builder: Any, arguments: Any) -> Any:
        zero_is_undefined = ir.IntType(1)(0)
        return getattr(builder, instruction)(arguments[0], zero_is_undefined)

    return types.int64(types.int64), emit


def define_prefetch(pointer: Any) -> Definition:
    def emit(context: Any, builder: Any, arguments: Any) -> Any:
        int32, address = ir.IntType(32), builder.bitcast(arguments[0], ir.IntType(8).as_pointer())
        function_type = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=function_type)
        builder.call(hint, [address, int32(0), int32(3), int32(1)])  # Read data into every cache.
        return context.get_dummy_value()

    return types.none(pointer), emit


def define_add_vector(pointer: Any, terms: Any) -> Definition:
    vector_type = ir.VectorType(ir.DoubleType(), len(terms))

    def emit(context: Any, builder: Any, arguments: Any) -> Any:
        vector, address = vector_type(None), builder.bitcast(arguments[0], vector_type.as_pointer())
        for lane, term in enumerate(_unpack_tuple(builder, arguments[1])):
            vector = builder.insert_element(vector, term, ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(address, align=8), vector), address, align=8)
        return context.get_dummy_value()

    return types.none(pointer, types.UniTuple(types.float64, len(terms))), emit
