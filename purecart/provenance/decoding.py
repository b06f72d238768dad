"""Conversion of JSON values to a strategy. It imports nothing, and calls only step constructors."""

from collections.abc import Iterable, Mapping
from typing import Any

from attrs import frozen

from purecart.criteria import Criterion
from purecart.criteria.user_function import to_user_function
from purecart.data.scalars import format_value
from purecart.errors import SettingError, WrongTypeError
from purecart.growth import Partial
from purecart.growth.together import Together
from purecart.provenance.encoding import Json, StepEncoder
from purecart.provenance.registry import get_constants, get_step_classes

#: The user's objects that a saved strategy names: in the order of the text, or by recorded name.
type UserObjects = Iterable[object] | Mapping[str, object]


@frozen
class StepDecoder:
    """Decodes what `StepEncoder` wrote.

    Attributes:
        user_objects: The user's functions, or steps and criteria that hold them, by name.
    """

    user_objects: Mapping[str, object]

    def decode(self, value: Json) -> Any:
        """Return the step or setting that `value` encodes."""
        match value:
            case None | bool() | int() | float() | str():
                return value
            case list():
                return tuple(map(self.decode, value))
            case {"float": "Infinity" | "-Infinity" | "NaN" as text} if len(value) == 1:
                return float(text)
            case {"list": list(items)} if len(value) == 1:
                return list(self.decode(items))
            case {"mapping": list(pairs)} if len(value) == 1:
                return frozendict(self.decode(pairs))
            case {"partial": list(call), "keywords": list(pairs)} if len(value) == 2:
                return Partial(*self.decode(call), **dict(self.decode(pairs)))
            case {"builtin": str(name)} if len(value) == 1:
                return _get_definition(get_constants(), name)
            case {"class": str(name), "fields": dict(fields)} if len(value) == 2:
                return self._decode_instance(_get_definition(get_step_classes(), name), fields)
            case {"user": str(name)} if len(value) == 1:
                return self._get_user_object(name)
        raise SettingError(f"The saved strategy is damaged: {format_value.repr(value)} is no step.")

    def _decode_instance(self, step_class: type, fields: Mapping[str, Json]) -> object:
        arguments = {name: self.decode(value) for name, value in fields.items()}
        if step_class is Together:
            return Together(*arguments.pop("proposers", ()), **arguments)
        if step_class is Criterion:
            arguments["formulas"] = tuple(map(to_user_function, arguments.get("formulas", ())))
        return step_class(**arguments)

    def _get_user_object(self, name: str) -> object:
        if name not in self.user_objects:
            raise SettingError(
                f"The saved strategy uses {name}, which is not part of purecart and was saved by "
                f"name only; pass it in functions=[...], or as functions={{{name!r}: ...}}."
            )
        # A decorator such as `from_impurity` binds the function's name to an object that holds it.
        contents = _collect_user_objects([self.user_objects[name]])
        if name in contents:
            return contents[name]
        return next(iter(contents.values())) if len(contents) == 1 else self.user_objects[name]


def create_decoder(functions: UserObjects) -> StepDecoder:
    """Return a decoder that resolves the names of the user's objects in `functions`."""
    if isinstance(functions, Mapping):
        return StepDecoder(functions)
    if isinstance(functions, str | bytes) or not isinstance(functions, Iterable):
        raise WrongTypeError(
            "functions must be a list of functions, or a mapping from their names to them, but it "
            f"is {format_value.repr(functions)}."
        )
    return StepDecoder(_collect_user_objects(functions))


def _collect_user_objects(values: Iterable[object]) -> dict[str, object]:
    encoder = StepEncoder()
    encoder.encode(tuple(values))
    return encoder.user_objects


def _get_definition[Definition](definitions: Mapping[str, Definition], name: str) -> Definition:
    if name not in definitions:
        raise SettingError(
            f"The saved strategy names the step {format_value.repr(name)}, which this purecart "
            "does not have; upgrade purecart, or correct the name."
        )
    return definitions[name]
