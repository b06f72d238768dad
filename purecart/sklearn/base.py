"""Base classes of the estimators: input validation, prediction and fitted attributes."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from purecart.arrays import Array, Floats, Ints
from purecart.data import Column, Dataset
from purecart.kernels.tree_arrays import NodeNumbering
from purecart.sklearn.extras import Extras, check_extra_lengths
from purecart.sklearn.inputs import (
    build_training_dataset,
    encode_classes,
    mask_empty_rows,
    validate_prediction_table,
    validate_sample_weight,
    validate_target,
    validate_training_table,
)
from purecart.sklearn.node_ids import (
    build_path_matrix,
    compute_depth_first_ids,
    get_node_numbering,
)
from purecart.tree import Tree, importances
from purecart.tree.predict import (
    PredictionFunction,
    find_dominant_leaves,
    predict_class_indices,
    predict_outputs,
    run_prediction,
)

_NOT_METADATA = {"check_input": UNUSED}


class TreeEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator that holds a purecart tree.

    `check_input` is accepted wherever scikit-learn has it, and ignored: input is always validated.

    Attributes:
        tree_: The fitted `Tree`.
        n_features_in_: The number of columns.
        feature_names_in_: Their names, if X was a frame whose labels are all strings.
        n_outputs_: The number of targets.
    """

    tree_: Tree
    #: Whether boolean columns are numeric, as in scikit-learn, instead of nominal.
    _has_numeric_booleans: ClassVar[bool] = False
    __metadata_request__fit: ClassVar = _NOT_METADATA
    __metadata_request__predict: ClassVar = _NOT_METADATA

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow and prune the tree. X may hold NaN, strings, categoricals and dates."""
        return self._fit(X, y, sample_weight, {})

    def _fit(self, X: Any, y: Any, sample_weight: Any, extras: Extras) -> Self:
        self.__dict__.pop("tree_", None)
        table = validate_training_table(self, X)
        row_count = table.shape[0]
        check_extra_lengths(extras, row_count)
        y, target_names = validate_target(self, y, row_count)
        y, weights, row_count = mask_empty_rows(
            table, y, validate_sample_weight(sample_weight, row_count)
        )
        data = self._build_dataset(table, y, target_names, weights, extras)
        self.n_outputs_ = len(data.schema.targets)
        self.tree_ = self._fit_tree(data, row_count)
        return self

    def _build_dataset(
        self, table: Any, y: Array, target_names: list[str], weights: Floats | None, extras: Extras
    ) -> Dataset:
        """Encode validated inputs, and set the fitted attributes that describe the target."""
        raise NotImplementedError

    def _fit_tree(self, data: Dataset, row_count: int) -> Tree:
        """Return the fitted tree. `row_count` includes zero-weight rows, which `data` omits."""
        raise NotImplementedError

    def _get_tree(self) -> Tree:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        tree: Tree = vars(self)["tree_"]
        return tree

    def _get_numbering(self) -> NodeNumbering:
        return get_node_numbering(self._get_tree(), compute_depth_first_ids)

    def _run_prediction(self, X: Any, prediction_function: PredictionFunction) -> Array:
        tree = self._get_tree()
        return run_prediction(tree, validate_prediction_table(self, tree, X), prediction_function)

    def apply(self, X: Any, check_input: bool = True) -> Ints:
        """Return the id of the leaf that each row reaches; see `node_numbers_`."""
        leaf_indices = self._run_prediction(X, find_dominant_leaves)
        return self.node_numbers_.take(leaf_indices)

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """Return a sparse rows-by-nodes indicator matrix of the path to each row's leaf."""
        leaf_indices = self._run_prediction(X, find_dominant_leaves)
        return build_path_matrix(self._get_numbering(), leaf_indices)

    def get_depth(self) -> int:
        """Return the maximum depth of any leaf."""
        return self._get_tree().depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return self._get_tree().n_leaves

    @property
    def node_numbers_(self) -> Ints:
        """The id that scikit-learn would give to each of `tree_.nodes`."""
        return self._get_numbering().numbers

    @property
    def feature_importances_(self) -> Floats:
        """Each column's fraction of the total gain; see `purecart.importances`."""
        return np.array(list(importances(self._get_tree()).values()))

    def __sklearn_is_fitted__(self) -> bool:
        return "tree_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


class Classifier(ClassifierMixin, TreeEstimator):  # type: ignore[misc]
    """An estimator whose tree predicts classes.

    Attributes:
        classes_: The labels, sorted.
        n_classes_: Their number.
    """

    __metadata_request__predict_proba: ClassVar = _NOT_METADATA

    def _build_dataset(
        self, table: Any, y: Array, target_names: list[str], weights: Floats | None, extras: Extras
    ) -> Dataset:
        target, codes, self.classes_ = encode_classes(y, target_names[0])
        self.n_classes_ = len(self.classes_)
        return build_training_dataset(self, table, codes, [target], weights, extras)

    def predict(self, X: Any, check_input: bool = True) -> Array:
        """Return each row's class; on a tie, the first."""
        class_indices = self._run_prediction(X, predict_class_indices)
        return self.classes_.take(class_indices)

    def predict_proba(self, X: Any, check_input: bool = True) -> Floats:
        """Return each row's class probabilities, in the order of `classes_`."""
        return self._run_prediction(X, predict_outputs)

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithms of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


class Regressor(RegressorMixin, TreeEstimator):  # type: ignore[misc]
    """An estimator whose tree predicts one or more numeric targets."""

    def _build_dataset(
        self, table: Any, y: Array, target_names: list[str], weights: Floats | None, extras: Extras
    ) -> Dataset:
        targets = y.astype(np.float64, copy=False) if y.dtype.kind == "b" else y
        return build_training_dataset(
            self, table, targets, list(map(Column, target_names)), weights, extras
        )

    def predict(self, X: Any, check_input: bool = True) -> Floats:
        """Return each row's value, or its row of values if there are several targets."""
        values = self._run_prediction(X, predict_outputs)
        return values[:, 0] if values.shape[1] == 1 else values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
