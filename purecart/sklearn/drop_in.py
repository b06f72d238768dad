"""The two estimators that have scikit-learn's own parameters."""

from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np
import sklearn.tree
from sklearn.base import clone
from sklearn.utils import Bunch, compute_sample_weight

from purecart.arrays import Array, Floats, Ints, Mask
from purecart.data import Dataset
from purecart.errors import SettingError
from purecart.fit import fit
from purecart.kernels.tree_arrays import NodeNumbering
from purecart.pruning import cost_complexity_path
from purecart.sklearn._sklearn_compat import PartialDependenceMixin
from purecart.sklearn.base import Classifier, Regressor, TreeEstimator
from purecart.sklearn.extras import Extras
from purecart.sklearn.node_ids import (
    IdFunction,
    compute_best_first_ids,
    compute_depth_first_ids,
    get_node_numbering,
)
from purecart.sklearn.parameters import build_strategy, get_impurity_scale, resolve_max_features
from purecart.sklearn.partial_dependence import compute_partial_dependence
from purecart.sklearn.tree_view import TreeView, count_node_rows
from purecart.tree import Tree

#: The `tree_` of each estimator. Its state holds the plain tree, which pickles without a view.
_VIEW_CACHE: WeakKeyDictionary[TreeEstimator, TreeView] = WeakKeyDictionary()


class _DecisionTree(TreeEstimator):
    """An estimator whose parameters describe its strategy.

    Attributes:
        strategy_: That strategy.
        max_features_: The number of columns sampled at each node.
    """

    _has_numeric_booleans: ClassVar[bool] = True
    #: The fitted tree, and the number of training rows in each node, if rows were weighted.
    _row_counts: tuple[Tree, Ints] | None = None

    @property
    def tree_(self) -> Tree:
        """The fitted `Tree`, which also has the read-only arrays of scikit-learn's `tree_`."""
        tree = self._get_tree()
        if (view := _VIEW_CACHE.get(self)) is None or view._tree is not tree:
            counted_tree, row_counts = self._row_counts or (None, None)
            row_counts = row_counts if counted_tree is tree else None
            view = _VIEW_CACHE[self] = TreeView(tree, self._get_id_function(), row_counts)
        return view

    @tree_.setter
    def tree_(self, tree: Tree) -> None:
        self.__dict__["tree_"] = tree._tree if isinstance(tree, TreeView) else tree

    def _fit_tree(self, data: Dataset, row_count: int) -> Tree:
        self.max_features_ = resolve_max_features(self.max_features, len(data.schema.columns))
        self.strategy_ = build_strategy(self, data, row_count)
        # scikit-learn renumbers the nodes of a pruned tree in depth-first order.
        self._in_queue_order = self.max_leaf_nodes is not None and not self.ccp_alpha
        tree = fit(self.strategy_, data, progress=False)
        is_weighted = (data.weights != 1).any()
        self._row_counts = (tree, count_node_rows(tree, data)) if is_weighted else None
        return tree

    def _get_id_function(self) -> IdFunction:
        return compute_best_first_ids if self._in_queue_order else compute_depth_first_ids

    def _get_numbering(self) -> NodeNumbering:
        return get_node_numbering(self._get_tree(), self._get_id_function())

    @property
    def is_categorical_(self) -> Mask | None:
        """A mask of the nominal columns, or None if there are none."""
        mask = np.array([column.kind == "nominal" for column in self._get_tree().schema.columns])
        return mask if mask.any() else None

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Return the distinct effective `ccp_alphas`, and the `impurities` of their subtrees."""
        tree = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight).tree_
        path = cost_complexity_path(tree, risk="impurity")
        scale = get_impurity_scale(self.criterion)
        return Bunch(
            ccp_alphas=np.divide(path.alphas, scale), impurities=np.divide(path.risks, scale)
        )


class DecisionTreeClassifier(Classifier, _DecisionTree):
    """`sklearn.tree.DecisionTreeClassifier`, with a purecart tree as `tree_`.

    The parameters mean what they do in scikit-learn 1.10. Thresholds are float64, and ties resolve
    to the lowest threshold, then the first column, regardless of `random_state`.

    >>> from sklearn.datasets import load_iris
    >>> from purecart.sklearn import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = DecisionTreeClassifier(max_depth=2).fit(X, y)
    >>> model.score(X, y), model.tree_.root.question
    (0.96, Threshold(column='x2', cut=2.45))
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.random_state = random_state
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.class_weight = class_weight
        self.ccp_alpha = ccp_alpha
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features

    def _build_dataset(
        self, table: Any, y: Array, target_names: list[str], weights: Floats | None, extras: Extras
    ) -> Dataset:
        if self.class_weight is not None:
            try:
                class_weights = compute_sample_weight(self.class_weight, y)
            except (TypeError, ValueError) as error:
                raise SettingError(
                    f"class_weight={self.class_weight!r} is invalid for y: {error}"
                ) from error
            weights = class_weights if weights is None else weights * class_weights
        return super()._build_dataset(table, y, target_names, weights, extras)


class DecisionTreeRegressor(Regressor, _DecisionTree, PartialDependenceMixin):
    """`sklearn.tree.DecisionTreeRegressor`, with a purecart tree as `tree_`.

    The parameters mean what they do in scikit-learn 1.10. Thresholds are float64, and ties resolve
    to the lowest threshold, then the first column, regardless of `random_state`.

    >>> from purecart.sklearn import DecisionTreeRegressor
    >>> model = DecisionTreeRegressor(max_leaf_nodes=2).fit([[0], [1], [2], [3]], [0, 1, 10, 11])
    >>> model.predict([[0.7], [2.2]]).tolist()
    [0.5, 10.5]
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.random_state = random_state
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features

    def _compute_partial_dependence(self, grid: Array, column_indices: Ints) -> Floats:
        return compute_partial_dependence(self._get_tree(), grid, column_indices)


# `plot_tree` and `export_text` check isinstance. A virtual subclass inherits none of the code.
sklearn.tree.DecisionTreeClassifier.register(DecisionTreeClassifier)
sklearn.tree.DecisionTreeRegressor.register(DecisionTreeRegressor)
