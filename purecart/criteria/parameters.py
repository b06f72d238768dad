"""The named numbers that a criterion passes to its formulas."""

import inspect
import math
from collections.abc import Mapping, Sequence

from purecart.criteria.user_function import UserFunction
from purecart.errors import SettingError, check_number, check_type


def validate_parameters(parameters: Mapping[str, float]) -> Mapping[str, float]:
    """Return `parameters` as an immutable mapping of floats, so that all values compile alike."""
    check_type("parameters", parameters, Mapping, 'pass numbers by name, such as {"q": 1.5}')
    for name, value in parameters.items():
        if not isinstance(name, str) or not name.isidentifier() or "__" in name:
            raise SettingError(
                f"A key of parameters must be an argument name without '__', but it is {name!r}."
            )
        check_number(f"parameters[{name!r}]", value, -math.inf)
    return frozendict({name: float(value) + 0.0 for name, value in parameters.items()})


def order_parameters(
    parameters: Mapping[str, float] | None,
    formulas: Sequence[UserFunction],
    leading_counts: Sequence[int],
) -> Mapping[str, float]:
    """Return `parameters` in the order of the formulas' arguments.

    They are passed by position, after `leading_counts[i]` other arguments of `formulas[i]`.
    """
    if parameters is None or not (parameters := validate_parameters(parameters)):
        return frozendict()
    orders = [
        list(inspect.signature(formula.function).parameters)[count : count + len(parameters)]
        for formula, count in zip(formulas, leading_counts, strict=True)
    ]
    for formula, count, names in zip(formulas, leading_counts, orders, strict=True):
        if set(names) != set(parameters) or names != orders[0]:
            raise SettingError(
                f"parameters has {list(parameters)}, but the arguments of {formula.name} after "
                f"its first {count} are {names}; each function of a criterion must take all the "
                "parameters, under those names and in one order."
            )
    return frozendict({name: parameters[name] for name in orders[0]})
