"""Steps as Python expressions, which evaluate to equal steps in the namespace of `purecart`."""

import math
from functools import partial

import attrs
import numpy as np

from purecart.criteria.user_function import UserFunction
from purecart.growth.capabilities import get_step_name


def format_step(value: object) -> str:
    """Format a step or a setting. A function appears by name, which is equal in every process."""
    match value:
        case UserFunction():
            return format_step(value.function)
        case np.generic():
            return format_step(value.item())
        case float() if not math.isfinite(value):
            return f"float('{value}')"
        case tuple() if type(value) is tuple:
            return f"({', '.join(map(format_step, value))}{',' * (len(value) == 1)})"
        case frozendict():
            items = (f"{format_step(key)}: {format_step(item)}" for key, item in value.items())
            return f"frozendict({{{', '.join(items)}}})"
        case partial():
            keywords = (f"{name}={format_step(item)}" for name, item in value.keywords.items())
            arguments = *map(format_step, (value.func, *value.args)), *keywords
            return f"{type(value).__name__}({', '.join(arguments)})"
    # A subclass without its own decorator inherits `__attrs_attrs__`, and may define a repr.
    if "__attrs_props__" in vars(type(value)) and attrs.inspect(type(value)).added_repr:
        return format_constructor_call(value)
    return get_step_name(value)


def format_constructor_call(step: object) -> str:
    """Format an attrs instance as a call of its class, with a keyword for each field."""
    arguments = (
        f"{field.alias}={format_step(getattr(step, field.name))}"
        for field in attrs.fields(type(step))  # type: ignore[arg-type]
        if field.init and field.repr
    )
    return f"{type(step).__name__}({', '.join(arguments)})"
