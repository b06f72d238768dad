"""Split criteria: scores for the quality of a question."""

from purecart.criteria.classification import (
    entropy,
    gini,
    misclassification,
    ordered_twoing,
    pearson,
    phi,
    phi_of_parent,
    twoing,
    variance_impurity,
)
from purecart.criteria.criterion import Criterion, from_class_terms, from_impurity, from_table_score
from purecart.criteria.regression import absolute_error, poisson, squared_error
from purecart.criteria.statistics import RowStatistics
from purecart.errors import check_choice, check_type

__all__ = [
    "Criterion",
    "RowStatistics",
    "absolute_error",
    "entropy",
    "from_class_terms",
    "from_impurity",
    "from_table_score",
    "gini",
    "misclassification",
    "ordered_twoing",
    "pearson",
    "phi",
    "phi_of_parent",
    "poisson",
    "squared_error",
    "twoing",
    "variance_impurity",
]

#: The built-in criteria by name. A tree records only the name of its criterion.
BUILT_IN = {
    criterion.name: criterion
    for criterion in tuple(globals().values())
    if isinstance(criterion, Criterion)
}


def to_criterion(criterion: Criterion | str) -> Criterion:
    """Return `criterion`, or the built-in criterion of that name."""
    if isinstance(criterion, str):
        check_choice("criterion", criterion, tuple(BUILT_IN))
        return BUILT_IN[criterion]
    remedy = 'pass one such as purecart.gini or "gini", or wrap a function in `from_impurity`'
    check_type("criterion", criterion, Criterion, remedy)
    return criterion


def get_recorded_name(criterion: Criterion) -> str:
    """Return `criterion.name`, prefixed by "custom" if a different built-in has that name."""
    built_in = BUILT_IN.get(criterion.name, criterion)
    is_same = built_in is criterion or (
        (built_in.formulas, built_in.statistics) == (criterion.formulas, criterion.statistics)
    )
    return criterion.name if is_same else f"custom {criterion.name}"
