"""The two estimators that take any strategy."""

from typing import Any, Self

from attrs import evolve

from purecart.arrays import Array
from purecart.data import Dataset
from purecart.errors import SettingError
from purecart.fit import fit
from purecart.growth import LeafModel, Strategy
from purecart.growth.strategy import check_strategy
from purecart.pruning.folds import SPLITTER_GROUPS
from purecart.recipes import cart
from purecart.sklearn.base import Classifier, Regressor, TreeEstimator
from purecart.sklearn.extras import drop_columns, read_extras
from purecart.sklearn.groups import apply_groups
from purecart.sklearn.nested_params import get_nested_params, replace_nested_params
from purecart.sklearn.parameters import resolve_seed
from purecart.tree import Tree
from purecart.tree.predict import PredictionFunction

_PREFIX = "strategy__"


class _AnyStrategy(TreeEstimator):
    """An estimator whose parameters are the settings of its strategy.

    Attributes:
        strategy_: The strategy that grew and pruned the tree.
    """

    #: The names of the extras given to `fit`. A column of X with such a name is no feature.
    _extra_names: tuple[str, ...] = ()

    def __init__(self, strategy: Strategy | None = None, *, random_state: Any = None) -> None:
        self.strategy = strategy
        self.random_state = random_state

    def _get_strategy(self) -> Strategy:
        return cart() if self.strategy is None else self.strategy

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters and, if `deep`, the nested parameters of the strategy."""
        nested_params = get_nested_params(self._get_strategy()) if deep else {}
        return {
            **super().get_params(deep),
            **{_PREFIX + name: value for name, value in nested_params.items()},
        }

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A nested parameter replaces the strategy with a modified copy."""
        nested_params = {
            name.removeprefix(_PREFIX): value
            for name, value in params.items()
            if name.startswith(_PREFIX)
        }
        super().set_params(
            **{name: value for name, value in params.items() if not name.startswith(_PREFIX)}
        )
        if nested_params:
            self.strategy = replace_nested_params(self._get_strategy(), nested_params)
        return self

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        check_input: bool = True,
        *,
        extras: Any = None,
        groups: Any = None,
    ) -> Self:
        """Grow and prune the tree. X may hold NaN, strings, categoricals and dates.

        Args:
            X: The features.
            y: The target.
            sample_weight: A weight for each row.
            check_input: Ignored.
            extras: Columns for the strategy to use, which the tree never splits on: a data frame,
                a named series, names of columns of X, or a mapping from names to values.
                scikit-learn's cross-validation splits all of these but a mapping.
            groups: A label for each row. Cross-validated pruning holds out whole groups. This is
                the same as an extra named "groups".
        """
        extras = read_extras(X, extras)
        if groups is not None:
            extras = {**extras, SPLITTER_GROUPS: groups}
        self._extra_names = tuple(extras)
        return self._fit(drop_columns(X, self._extra_names), y, sample_weight, extras)

    def _run_prediction(self, X: Any, prediction_function: PredictionFunction) -> Array:
        return super()._run_prediction(drop_columns(X, self._extra_names), prediction_function)

    def _fit_tree(self, data: Dataset, row_count: int) -> Tree:
        check_strategy(strategy := self._get_strategy())
        if data.classes and isinstance(strategy.leaf, LeafModel):
            raise SettingError(
                "TreeClassifier predicts classes, but the strategy's leaf is a LeafModel, which "
                "predicts numbers; use TreeRegressor or purecart.fit."
            )
        if self.random_state is not None:
            seed_names = [name for name in get_nested_params(strategy) if name.endswith("__seed")]
            strategy = replace_nested_params(
                strategy, dict.fromkeys(seed_names, resolve_seed(self.random_state))
            )
        # Boosting normalises weights to sum to 1, but size limits and pruning treat them as counts.
        if abs(data.weights.sum() - 1) < 1e-6:
            data = evolve(data, weights=data.weights * len(data))
        self.strategy_ = strategy = apply_groups(strategy, data)
        return fit(strategy, data, progress=False)


class TreeClassifier(Classifier, _AnyStrategy):
    """A classifier that calls `purecart.fit` with any strategy, and holds the result as `tree_`.

    Size limits count weight, so weights that add up to 1 are scaled to a mean of 1.

    Args:
        strategy: By default `cart()`. `get_params` lists its settings, for searches to vary.
        random_state: If given, it replaces every seed in the strategy, as ensembles expect.

    >>> import purecart as pc
    >>> from sklearn.datasets import load_iris
    >>> from purecart.sklearn import TreeClassifier
    >>> model = TreeClassifier(pc.c45()).set_params(strategy__prune__confidence=0.1)
    >>> model.strategy == pc.c45(confidence=0.1)
    True
    >>> model.fit(*load_iris(return_X_y=True)).get_n_leaves()
    4
    """


class TreeRegressor(Regressor, _AnyStrategy):
    """A regressor that calls `purecart.fit` with any strategy, and holds the result as `tree_`.

    Size limits count weight, so weights that add up to 1 are scaled to a mean of 1.

    Args:
        strategy: By default `cart()`. `get_params` lists its settings, for searches to vary.
        random_state: If given, it replaces every seed in the strategy, as ensembles expect.

    >>> import purecart as pc
    >>> from purecart.sklearn import TreeRegressor
    >>> model = TreeRegressor(pc.cart(pc.absolute_error))
    >>> model.fit([["a"], ["b"]] * 10, [1, 5] * 10).predict([["b"]]).tolist()
    [5.0]
    """
