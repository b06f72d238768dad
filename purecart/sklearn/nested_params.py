"""The parameters of a strategy and its steps, under names such as "prune__confidence"."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import attrs

from purecart.criteria import Criterion
from purecart.errors import SettingError
from purecart.growth import MaxDepth, MinGain, MinSize, Strategy
from purecart.growth.capabilities import iter_steps


class _LimitStep(NamedTuple):
    """The strategy's field and the step type that a recipe's argument stands for."""

    field: str
    step_type: type[MaxDepth | MinSize | MinGain]


#: The recipes' arguments that are also parameters of a strategy. None removes the step.
_LIMIT_STEPS = {
    "max_depth": _LimitStep("stop", MaxDepth),
    "min_split": _LimitStep("stop", MinSize),
    "min_gain": _LimitStep("select", MinGain),
}


def get_nested_params(root: object) -> dict[str, Any]:
    """Return every parameter of `root`, a strategy or a step, and of the steps within it."""
    return {"__".join(path): value for path, value in iter_steps(root, _get_params) if path}


def replace_nested_params(root: Any, changes: Mapping[str, Any], prefix: str = "strategy") -> Any:
    """Return `root` with `changes` applied: its direct parameters first, then the nested ones."""
    params = _get_params(root)
    direct_changes: dict[str, Any] = {}
    nested_changes: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, value in changes.items():
        name, separator, suffix = key.partition("__")
        if name not in params:
            detail = f"it has {', '.join(params)}" if params else f"it is {root!r}"
            raise SettingError(f"{prefix} has no setting {name!r}; {detail}.")
        if separator:
            nested_changes[name][suffix] = value
        else:
            direct_changes[name] = value
    root = _replace_params(root, direct_changes)
    params = _get_params(root)
    replacements = {
        name: replace_nested_params(params[name], member_changes, f"{prefix}__{name}")
        for name, member_changes in nested_changes.items()
    }
    return _replace_params(root, replacements)


def _has_params(value: object) -> bool:
    return attrs.has(type(value))


def _get_step_indices(steps: tuple[object, ...]) -> dict[str, int]:
    """Return the index of each step under its type's lowercase name, as `make_pipeline` does."""
    return {type(step).__name__.lower(): i for i, step in enumerate(steps) if _has_params(step)}


def _get_params(value: Any) -> dict[str, Any]:
    """Return the direct parameters of a strategy, a step or a tuple of steps."""
    if isinstance(value, tuple):
        return {name: value[index] for name, index in _get_step_indices(value).items()}
    if isinstance(value, Criterion):
        return dict(value.parameters)
    if not _has_params(value):
        return {}
    params = {f.alias: getattr(value, f.name) for f in attrs.fields(type(value)) if f.init}
    if isinstance(value, Strategy):
        for name, (field, step_type) in _LIMIT_STEPS.items():
            params[name] = next((s.limit for s in params[field] if type(s) is step_type), None)
    return params


def _replace_params(value: Any, changes: Mapping[str, Any]) -> Any:
    """Return `value` with some of its direct parameters replaced."""
    if not changes:
        return value
    if isinstance(value, tuple):
        replacements = {_get_step_indices(value)[name]: step for name, step in changes.items()}
        return tuple(replacements.get(index, step) for index, step in enumerate(value))
    if isinstance(value, Criterion):
        return value.with_parameters(**changes)
    limit_steps = _LIMIT_STEPS if isinstance(value, Strategy) else {}
    value = attrs.evolve(value, **{k: v for k, v in changes.items() if k not in limit_steps})
    for name, (field, step_type) in limit_steps.items():
        if name in changes:
            steps = list(getattr(value, field))
            index = [*map(type, steps), step_type].index(step_type)
            steps[index : index + 1] = [] if changes[name] is None else [step_type(changes[name])]
            value = attrs.evolve(value, **{field: steps})
    return value
