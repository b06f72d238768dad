"""The errors that purecart raises, and the argument checks shared by its packages."""

import importlib
import math
from collections.abc import Callable
from numbers import Integral, Real
from types import ModuleType
from typing import Any

__all__ = [
    "DataError",
    "MissingExtraError",
    "PurecartError",
    "SettingError",
    "TreeError",
    "WrongTypeError",
]


class PurecartError(Exception):
    """The base of every error that purecart raises for bad input."""


class DataError(PurecartError, ValueError):
    """A table, column or value cannot be used."""


class SettingError(PurecartError, ValueError):
    """An argument or a strategy's step has a value that cannot be used."""


class TreeError(PurecartError, ValueError):
    """A tree, built by hand or loaded, is not well formed."""


class WrongTypeError(PurecartError, TypeError):
    """An argument is of the wrong type."""


class MissingExtraError(PurecartError, ImportError):
    """An optional dependency is not installed."""


def require_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or raise MissingExtraError with the install command."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{module} is not installed. In a clone of purecart, run: pip install '.[{extra}]'"
        ) from error


def check_type(name: str, value: object, expected: type, remedy: str) -> None:
    """Raise WrongTypeError unless `value` is an instance of `expected`."""
    if not isinstance(value, expected):
        raise WrongTypeError(
            f"{name} must be a {expected.__name__}, not {type(value).__name__}; {remedy}."
        )


def check_number(
    name: str, value: Any, low: float = 0, high: float = math.inf, *, integer: bool = False
) -> None:
    """Raise unless `value` is a number from `low` to `high`; with `integer`, an integer."""
    expected = "an integer" if integer else "a number"
    # The built-in types come first, because a check against an abstract class is slow.
    types = (int, Integral) if integer else (int, float, Real)
    if isinstance(value, bool) or not isinstance(value, types):
        raise WrongTypeError(f"{name} must be {expected}, but it is {value!r}.")
    if not low <= float(value) <= high:
        bounds = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise SettingError(f"{name} must be {expected} {bounds}, but it is {value!r}.")


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    """Raise SettingError unless `value` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        formatted_choices = ", ".join(map(repr, choices))
        raise SettingError(f"{name} must be one of {formatted_choices}, but it is {value!r}.")


def check_flag(name: str, value: object) -> None:
    """Raise WrongTypeError unless `value` is a scalar that equals True or False."""
    if getattr(value, "shape", ()) != () or value not in (True, False):
        raise WrongTypeError(f"{name} must be True or False, but it is {value!r}.")


def validate_flag(instance: Any, attribute: Any, value: object) -> None:
    """Apply `check_flag` as an attrs validator."""
    check_flag(f"{type(instance).__name__}'s {attribute.name}", value)


def make_range_validator(
    low: float = 0, high: float = math.inf, *, integer: bool = False
) -> Callable[[Any, Any, Any], None]:
    """Return an attrs validator that applies `check_number`."""

    def validate(instance: Any, attribute: Any, value: Any) -> None:
        check_number(
            f"{type(instance).__name__}'s {attribute.name}", value, low, high, integer=integer
        )

    return validate
