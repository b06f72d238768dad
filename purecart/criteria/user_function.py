"""Users' functions as values that compare, hash and pickle."""

import pickle
from collections.abc import Callable
from types import FunctionType
from typing import Any

import cloudpickle
from attrs import frozen

from purecart.errors import WrongTypeError
from purecart.kernels.user_functions import snapshot_dependencies


def _get_equality_key(function: Any) -> object:
    """Return a key that is equal for a function and its unpickled copy."""
    if not hasattr(function, "__code__") or hasattr(function, "__self__"):
        return function
    captured_values = [cell.cell_contents for cell in function.__closure__ or ()]
    captured_values += [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    return (
        function.__module__,
        function.__code__,
        cloudpickle.dumps(captured_values) if captured_values else b"",
    )


@frozen(eq=False, repr=False, getstate_setstate=False)
class UserFunction:
    """A function that is equal to another with the same code, captured values and globals.

    pickle finds a function by its name, which a lambda lacks and a decorator rebinds; such a
    function is pickled by value.
    """

    function: Callable[..., Any]

    @property
    def name(self) -> str:
        """The function's name."""
        return str(getattr(self.function, "__name__", type(self.function).__name__))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, UserFunction):
            return NotImplemented
        functions = self.function, other.function
        if _get_equality_key(functions[0]) != _get_equality_key(functions[1]):
            return False
        scopes = [getattr(function, "__globals__", None) for function in functions]
        return scopes[0] is scopes[1] or len(set(map(snapshot_dependencies, functions))) == 1

    def __hash__(self) -> int:
        return hash(_get_equality_key(self.function))

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_user_function, (cloudpickle.dumps(self.function),)

    def __deepcopy__(self, _: object) -> UserFunction:
        return self

    def __repr__(self) -> str:
        return self.name


def _restore_user_function(pickled: bytes) -> UserFunction:
    """Rebuild a function. Saved pickles refer to this function by name."""
    return UserFunction(pickle.loads(pickled))


def to_user_function(function: Callable[..., Any] | UserFunction) -> UserFunction:
    """Wrap `function`, unwrapping a numba dispatcher to its Python function."""
    if isinstance(function, UserFunction):
        return function
    if not callable(function):
        raise WrongTypeError(f"Expected a function, but got {function!r}.")
    return UserFunction(_drop_unresolvable_annotations(getattr(function, "py_func", function)))


def _drop_unresolvable_annotations(function: Any) -> Any:
    """Drop annotations that cannot be resolved, since numba and cloudpickle evaluate them."""
    if isinstance(function, FunctionType):
        try:
            function.__annotations__  # noqa: B018
        except NameError, AttributeError:
            bindings = function.__defaults__, function.__closure__, function.__kwdefaults__
            return FunctionType(
                function.__code__, function.__globals__, function.__name__, *bindings
            )
    return function
