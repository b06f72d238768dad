"""Estimators for scikit-learn, and conversion from and to its fitted trees."""

# ruff: noqa: E402

from purecart.errors import require_extra

require_extra("sklearn", "sklearn")

from purecart.sklearn.any_strategy import TreeClassifier, TreeRegressor
from purecart.sklearn.convert import from_sklearn
from purecart.sklearn.drop_in import DecisionTreeClassifier, DecisionTreeRegressor
from purecart.sklearn.export import to_sklearn

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "TreeClassifier",
    "TreeRegressor",
    "from_sklearn",
    "to_sklearn",
]
