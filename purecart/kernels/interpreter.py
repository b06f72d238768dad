"""Running a kernel's source as bounds-checked Python, with the arithmetic of compiled code.

numba widens narrow integers to int64 and float32 to float64, and truncates when it stores them.
numpy scalars do neither, so the arguments are wrapped in views that do.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_WIDE_TYPES: dict[np.dtype[Any], Any] = {
    **{np.dtype(code): np.int64 for code in ("i1", "i2", "i4", "u1", "u2", "u4")},
    np.dtype("f4"): np.float64,
}


def interpret(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call the Python source of a kernel, and return plain numbers as compiled code does."""
    with np.errstate(all="ignore"):
        result = function(*map(_wrap_argument, arguments))
    return tuple(map(_to_builtin, result)) if isinstance(result, tuple) else _to_builtin(result)


def _to_builtin(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _wrap_argument(value: Any) -> Any:
    match value:
        case np.ndarray():
            return CheckedArray(value)
        case tuple():
            return tuple.__new__(type(value), map(_wrap_argument, value))
        case bool():
            return value
        case int() | np.integer():
            return np.int64(value)
        case float():
            return np.float64(value)
    return value


def _widen_scalar(value: Any) -> Any:
    wide_type = _WIDE_TYPES.get(value.dtype)
    return value if wide_type is None else wide_type(value)


def _store_truncated(target: Any, key: Any, value: Any) -> None:
    try:
        target[key] = value
    except OverflowError:
        target[key] = np.int64(value).astype(target[key].dtype)


class CheckedRecord:
    """One element of a structured array, whose fields are attributes."""

    __slots__ = ("_record",)
    _record: np.void

    def __init__(self, record: np.void) -> None:
        object.__setattr__(self, "_record", record)

    def __getattr__(self, name: str) -> Any:
        return _widen_scalar(self._record[name])

    def __setattr__(self, name: str, value: Any) -> None:
        _store_truncated(self._record, name, value)

    def __repr__(self) -> str:
        return repr(self._record)


class CheckedArray:
    """The part of the array interface that kernels use."""

    __slots__ = ("array", "shape", "size")

    def __init__(self, array: NDArray[Any]) -> None:
        self.array, self.shape, self.size = array, array.shape, array.size

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, key: Any) -> Any:
        value = self.array[key]
        if isinstance(value, np.ndarray):
            return CheckedArray(value)
        return CheckedRecord(value) if isinstance(value, np.void) else _widen_scalar(value)

    def __setitem__(self, key: Any, value: Any) -> None:
        _store_truncated(
            self.array, key, value._record if isinstance(value, CheckedRecord) else value
        )

    def __repr__(self) -> str:
        return repr(self.array)

    def get_pointer(self, offset: int) -> CheckedPointer:
        """Return a pointer to element `offset` of the flattened array."""
        if not self.array.flags.c_contiguous:
            raise TypeError(f"A pointer needs a C-contiguous array; strides={self.array.strides}.")
        return CheckedPointer(self.array.reshape(-1), int(offset))


class CheckedPointer:
    """An offset into a one-dimensional array. Access outside the array raises IndexError."""

    __slots__ = ("array", "offset")

    def __init__(self, array: NDArray[Any], offset: int) -> None:
        self.array, self.offset = array, offset

    def __getitem__(self, index: int) -> Any:
        return _widen_scalar(self.array[self._resolve_index(index)])

    def __setitem__(self, index: int, value: Any) -> None:
        _store_truncated(self.array, self._resolve_index(index), value)

    def __repr__(self) -> str:
        return f"<pointer to element {self.offset} of {self.array!r}>"

    @property
    def address(self) -> int:
        """The memory address, for a call of compiled code."""
        return self.array.ctypes.data + self.offset * self.array.itemsize

    def get_pointer(self, offset: int) -> CheckedPointer:
        """Return the pointer `offset` elements further on."""
        return CheckedPointer(self.array, self.offset + int(offset))

    def _resolve_index(self, index: int) -> int:
        resolved = self.offset + int(index)
        if not 0 <= resolved < len(self.array):
            raise IndexError(f"Pointer index {resolved} is outside size={len(self.array)}.")
        return resolved
