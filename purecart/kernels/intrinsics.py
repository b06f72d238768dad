"""Single machine instructions for kernels, each written as its Python equivalent.

The bodies run when a kernel is interpreted. Compiled code uses the instructions in `lowering.py`.

Inner loops index pointers and not arrays: numba tests every signed array index for being negative,
which prevents vectorisation.
"""

import ctypes
import math
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from purecart.kernels import lowering
from purecart.kernels.interpreter import CheckedArray, CheckedPointer
from purecart.kernels.lowering import lowered_by

#: The address of an array element. Compiled code indexes it without bounds checks.
type Pointer = Any

#: Converts a number or a bool to int64.
to_int64 = cast(Callable[[Any], int], np.int64)

#: How many rows ahead a loop should `prefetch`.
PREFETCH_DISTANCE = 16

_UINT64_MASK = 2**64 - 1


@lowered_by(lowering.define_get_pointer)
def get_pointer(base: Any, offset: Any) -> Pointer:
    """Return a pointer `offset` elements into a C-contiguous array, or past another pointer."""
    return base.get_pointer(offset)


@lowered_by(lowering.define_to_pointers)
def to_pointers[Arrays](arrays: Arrays) -> Arrays:
    """Replace each one-dimensional numeric array in a nested tuple by a pointer to its start."""
    if isinstance(arrays, tuple):
        return cast(Arrays, tuple.__new__(type(arrays), map(to_pointers, arrays)))
    if isinstance(arrays, CheckedArray) and arrays.array.ndim == 1 and not arrays.array.dtype.names:
        return cast(Arrays, arrays.get_pointer(0))
    return arrays


@lowered_by(lowering.define_view_array)
def view_array(pointer: Pointer, shape: tuple[int, ...]) -> NDArray[Any]:
    """Return the read-only array of `shape` that starts at `pointer`."""
    array: NDArray[Any] = pointer.array[pointer.offset :][: math.prod(shape)].reshape(shape)
    array.setflags(write=False)
    return array


@lowered_by(lowering.define_call_address)
def call_address(address: Any, arguments: tuple[Any, ...]) -> int:
    """Call a callback (see `callbacks.py`) with pointers and integers, and return its status."""
    if callable(address):
        return to_int64(address(*arguments))
    argument_types = [
        ctypes.c_void_p if isinstance(value, CheckedPointer) else ctypes.c_int64
        for value in arguments
    ]
    values = [value.address if isinstance(value, CheckedPointer) else value for value in arguments]
    return to_int64(ctypes.CFUNCTYPE(ctypes.c_int64, *argument_types)(int(address))(*values))


@lowered_by(lowering.define_select)
def select[Value](condition: Any, if_true: Value, if_false: Value) -> Value:
    """Return `if_true if condition else if_false` without a branch, which could be mispredicted."""
    return if_true if condition else if_false


@lowered_by(partial(lowering.define_extremum, ">"))
def maximum(first: Any, second: Any) -> Any:
    """Return the greater of two numbers, or `second` if either is NaN. It is one instruction."""
    return first if first > second else second


@lowered_by(partial(lowering.define_extremum, "<"))
def minimum(first: Any, second: Any) -> Any:
    """Return the lesser of two numbers, or `second` if either is NaN."""
    return first if first < second else second


@lowered_by(lowering.define_bitcast)
def bitcast(value: Any) -> Any:
    """Return the bits of a float64 as an int64, or those of an int64 as a float64."""
    if isinstance(value, float):
        return np.float64(value).view(np.int64)
    return np.int64(value).view(np.float64)


@lowered_by(partial(lowering.define_zero_count, "ctlz"))
def count_leading_zeros(value: int) -> int:
    """Return the number of zero bits above the highest set bit of an int64."""
    return 64 - (int(value) & _UINT64_MASK).bit_length()


@lowered_by(partial(lowering.define_zero_count, "cttz"))
def count_trailing_zeros(value: int) -> int:
    """Return the number of zero bits below the lowest set bit of an int64."""
    return ((int(value) & -int(value)) - 1 & _UINT64_MASK).bit_length()


@lowered_by(lowering.define_prefetch)
def prefetch(pointer: Pointer) -> None:
    """Start to load the target of `pointer` into the cache. The address need not be valid."""


@lowered_by(lowering.define_add_vector)
def add_vector(pointer: Pointer, terms: tuple[float, ...]) -> None:
    """Add a tuple of floats to those that start at `pointer`, in one vector instruction."""
    for index, term in enumerate(terms):
        pointer[index] += term
