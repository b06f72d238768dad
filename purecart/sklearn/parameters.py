"""Translation of scikit-learn's tree parameters to a `Strategy`."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from purecart.criteria import Criterion, absolute_error, entropy, gini, poisson, squared_error
from purecart.data import Dataset
from purecart.errors import SettingError, check_choice, check_number
from purecart.growth import (
    LearnedSide,
    MaxDepth,
    MinDecrease,
    MinSize,
    Search,
    Strategy,
    best_first,
    is_pure,
    monotonic,
    random_columns,
    random_cuts,
)
from purecart.pruning import CostComplexity

CLASSIFICATION_CRITERIA = {"gini": gini, "entropy": entropy, "log_loss": entropy}
REGRESSION_CRITERIA = {
    "squared_error": squared_error,
    "friedman_mse": squared_error,
    "absolute_error": absolute_error,
    "poisson": poisson,
}


def get_impurity_scale(criterion: str) -> float:
    """Return the ratio of purecart's impurity to scikit-learn's, which halves Poisson deviance."""
    return 2.0 if criterion == "poisson" else 1.0


def build_strategy(estimator: Any, data: Dataset, row_count: int) -> Strategy:
    """Return the strategy that the estimator's parameters describe for `row_count` rows."""
    criteria: Mapping[str, Criterion] = (
        CLASSIFICATION_CRITERIA if data.classes else REGRESSION_CRITERIA
    )
    check_choice("criterion", estimator.criterion, tuple(criteria))
    check_choice("splitter", estimator.splitter, ("best", "random"))
    check_number(
        "min_weight_fraction_leaf",
        min_weight_fraction := estimator.min_weight_fraction_leaf,
        0,
        0.5,
    )
    check_number("min_impurity_decrease", decrease := estimator.min_impurity_decrease)
    check_number("ccp_alpha", alpha := estimator.ccp_alpha)
    _check_random_state(estimator.random_state)
    scale = get_impurity_scale(estimator.criterion)
    min_leaf = _resolve_sample_count("min_samples_leaf", estimator.min_samples_leaf, 1, row_count)
    min_split = max(
        _resolve_sample_count("min_samples_split", estimator.min_samples_split, 2, row_count),
        2 * min_leaf,
    )
    stop: list[Any] = [is_pure, MinSize(min_split)] if min_split > 2 else [is_pure]
    if estimator.max_depth is not None:
        check_number("max_depth", estimator.max_depth, 1, integer=True)
        stop.append(MaxDepth(estimator.max_depth))
    strategy = Strategy(
        criterion=criteria[estimator.criterion],
        stop=stop,
        propose=Search(
            min_weight=min_weight_fraction and min_weight_fraction * math.fsum(data.weights)
        ),
        select=MinDecrease(scale * decrease) if decrease else (),
        missing=LearnedSide(),
        min_leaf=min_leaf if min_leaf > 1 else None,
        sizes="rows",
        prune=CostComplexity(alpha=scale * alpha, risk="impurity") if alpha else None,
    )
    if estimator.monotonic_cst is not None:
        strategy = monotonic(strategy, _parse_monotonic_cst(estimator, data))
    if estimator.splitter == "random":
        strategy = random_cuts(strategy, seed=resolve_seed(estimator.random_state))
    if estimator.max_features_ < len(data.schema.columns):
        seed = resolve_seed(estimator.random_state)
        strategy = random_columns(strategy, estimator.max_features_, seed=seed)
    if estimator.max_leaf_nodes is not None:
        check_number("max_leaf_nodes", estimator.max_leaf_nodes, 2, integer=True)
        strategy = best_first(strategy, estimator.max_leaf_nodes)
    return strategy


def resolve_max_features(max_features: Any, column_count: int) -> int:
    """Return the number of columns that `max_features` selects out of `column_count`."""
    if max_features is None:
        return column_count
    if isinstance(max_features, str):
        check_choice("max_features", max_features, ("sqrt", "log2"))
        return max(1, int((math.sqrt if max_features == "sqrt" else math.log2)(column_count)))
    if _is_fraction("max_features", max_features, 1):
        return max(1, int(max_features * column_count))
    return int(max_features)


def resolve_seed(random_state: Any) -> int:
    """Return an integer unchanged, or draw a seed from a generator (numpy's global one if None)."""
    _check_random_state(random_state)
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def _check_random_state(value: Any) -> None:
    if not (value is None or value is np.random or isinstance(value, np.random.RandomState)):
        check_number("random_state", value, 0, 2**32 - 1, integer=True)


def _resolve_sample_count(name: str, value: Any, minimum: int, row_count: int) -> int:
    """Return `value` as a number of rows; a fraction is relative to `row_count`."""
    if not _is_fraction(name, value, minimum):
        return int(value)
    if value == minimum:
        raise SettingError(f"{name}={value!r} would mean every row; write {name}=1 for one row.")
    return math.ceil(value * row_count)  # type: ignore[no-any-return]


def _is_fraction(name: str, value: Any, minimum: int) -> bool:
    """Return True for a fraction in (0, 1] and False for an integer >= `minimum`; else raise."""
    is_integer = isinstance(value, Integral)
    if not (
        isinstance(value, Real)
        and (minimum <= float(value) if is_integer else 0 < float(value) <= 1)
    ):
        raise SettingError(
            f"{name} must be an integer of at least {minimum}, or a fraction above 0 and up "
            f"to 1, but it is {value!r}."
        )
    return not is_integer


def _parse_monotonic_cst(estimator: Any, data: Dataset) -> dict[str, int]:
    value, schema = estimator.monotonic_cst, data.schema
    signs = np.asarray(value)
    if signs.shape != (len(schema.columns),) or not np.isin(signs, (-1, 0, 1)).all():
        raise SettingError(
            f"monotonic_cst must list -1, 0 or 1 for each of the {len(schema.columns)} columns, "
            f"but it is {value!r}."
        )
    unsupported = {
        "multiclass classification": len(schema.classes) > 2,
        "multiple outputs": len(schema.targets) > 1,
        "criterion='absolute_error'": estimator.criterion == "absolute_error" and signs.any(),
    }
    for feature, is_used in unsupported.items():
        if is_used:
            raise SettingError(f"monotonic_cst is not supported with {feature}; pass None.")
    return dict(zip(schema.positions, signs.tolist(), strict=True))
