"""Conversion of a strategy to JSON values, in the format that docs/provenance.md describes."""

import json
import math
import re
from collections.abc import Mapping
from functools import partial

import attrs
import numpy as np
from attrs import Attribute, define, field

from purecart.criteria.user_function import UserFunction, to_user_function
from purecart.growth.formatting import format_step
from purecart.provenance.registry import find_name

type Json = bool | int | float | str | list[Json] | dict[str, Json] | None

_MEMORY_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


@define
class StepEncoder:
    """Encodes steps and their settings, and collects the user's objects among them.

    Attributes:
        is_canonical: Whether to encode for a fingerprint, which writes 2.0 as 2 and omits fields
            that have their default, so that a new field changes no existing fingerprint.
        user_objects: The functions and other objects that are not built in, by recorded name.
    """

    is_canonical: bool = False
    user_objects: dict[str, object] = field(factory=dict)

    def encode(self, value: object) -> Json:
        """Return `value` as a JSON value."""
        match value:
            case np.generic() if value.dtype.kind in "biufU":
                return self.encode(float(value) if value.dtype.kind == "f" else value.item())
            case None | bool() | int() | str():
                return value
            case float() if not math.isfinite(value):
                return {"float": json.dumps(value)}
            case float():
                return int(value) if self.is_canonical and value.is_integer() else value + 0.0
            case tuple() if type(value) is tuple:
                return list(map(self.encode, value))
            case list():
                return {"list": list(map(self.encode, value))}
            case Mapping():
                return {"mapping": self._encode_items(value)}
            case UserFunction():
                return self.encode(value.function)
            case partial():
                call = self.encode((value.func, *value.args))
                return {"partial": call, "keywords": self._encode_items(value.keywords)}
        if not isinstance(value, type) and (name := find_name(value)):
            return {"builtin": name}
        if name := find_name(type(value)):
            return {"class": name, "fields": self._encode_fields(value)}
        return {"user": self._register_user_object(value)}

    def _encode_items[Key](self, mapping: Mapping[Key, object]) -> Json:
        """Return key-value pairs. Canonical ones are sorted: equal mappings may differ in order."""
        items = list(mapping.items())
        if self.is_canonical:
            items.sort(key=lambda item: json.dumps(_encode_canonical(item[0])))
        return list(map(self.encode, items))

    def _encode_fields(self, step: object) -> Json:
        return {
            attribute.alias: self.encode(getattr(step, attribute.name))
            for attribute in attrs.fields(type(step))  # type: ignore[arg-type]
            if attribute.init and not (self.is_canonical and _has_default(step, attribute))
        }

    def _register_user_object(self, value: object) -> str:
        """Return the name of `value`. Different objects of one name get "#2", "#3" and so on."""
        name = base_name = _MEMORY_ADDRESS.sub("", format_step(value))
        count = 1
        while not _is_same_object(self.user_objects.setdefault(name, value), value):
            count += 1
            name = f"{base_name}#{count}"
        return name


def _encode_canonical(value: object) -> Json:
    return StepEncoder(is_canonical=True).encode(value)


def _has_default(step: object, attribute: Attribute[object]) -> bool:
    default = attribute.default
    if isinstance(default, attrs.Factory):  # type: ignore[arg-type]
        default = default.factory(*[step] * default.takes_self)  # type: ignore[attr-defined]
    return default is not attrs.NOTHING and (
        _encode_canonical(getattr(step, attribute.name)) == _encode_canonical(default)
    )


def _is_same_object(left: object, right: object) -> bool:
    """Compare callables as `UserFunction` does, and the rest, such as arrays, by identity."""
    if left is right:
        return True
    return callable(left) and callable(right) and to_user_function(left) == to_user_function(right)
