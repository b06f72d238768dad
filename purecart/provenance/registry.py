"""The names under which saved strategies refer to built-in steps.

A step's name in `purecart.__all__` is its name in the format, so exporting a step registers it.
"""

from collections.abc import Mapping
from functools import cache

import attrs

from purecart.criteria import Criterion
from purecart.criteria.rank_statistics import RankStatistics
from purecart.criteria.statistics import (
    ClassCountStatistics,
    DeviationStatistics,
    PoissonStatistics,
)
from purecart.kernels.score_callbacks import (
    make_class_sum_scorer,
    make_class_sum_sweep,
    make_impurity_scorer,
    make_table_scorer,
)
lazy import purecart

#: Internal values that strategies hold. The keys are part of the format, and must not change.
_INTERNAL_DEFINITIONS: Mapping[str, object] = {
    "ClassCountStatistics": ClassCountStatistics,
    "DeviationStatistics": DeviationStatistics,
    "PoissonStatistics": PoissonStatistics,
    "RankStatistics": RankStatistics,
    "class_terms_scorer": make_class_sum_scorer,
    "class_terms_sweep": make_class_sum_sweep,
    "impurity_scorer": make_impurity_scorer,
    "table_scorer": make_table_scorer,
}


@cache
def _get_definitions() -> Mapping[str, object]:
    public = {name: getattr(purecart, name) for name in purecart.__all__}
    return {**public, **_INTERNAL_DEFINITIONS}


@cache
def get_step_classes() -> Mapping[str, type]:
    """Return the attrs classes with value equality, which are all that loading may instantiate."""
    return {
        name: value
        for name, value in _get_definitions().items()
        if isinstance(value, type) and attrs.has(value) and attrs.inspect(value).added_eq
    }


@cache
def get_constants() -> Mapping[str, object]:
    """Return the functions and criteria, which loading refers to but never calls."""
    return {
        name: value
        for name, value in _get_definitions().items()
        if isinstance(value, Criterion) or (callable(value) and not isinstance(value, type))
    }


@cache
def _get_names_by_id() -> Mapping[int, str]:
    return {id(value): name for name, value in {**get_step_classes(), **get_constants()}.items()}


def find_name(value: object) -> str | None:
    """Return the name of a built-in class, function or criterion; None for any other value."""
    if isinstance(value, Criterion):
        # An unpickled criterion is equal to the built-in one, but not identical.
        return value.name if get_constants().get(value.name) == value else None
    return _get_names_by_id().get(id(value))
