"""Conversion of scikit-learn's X, y and sample_weight to datasets and feature matrices.

scikit-learn's validators run once on each input that is not already a numeric array.
"""

from contextlib import suppress
from itertools import compress
from typing import Any

import numpy as np
from attrs import evolve
from narwhals.dependencies import is_into_dataframe, is_pandas_dataframe
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.validation import validate_data

from purecart.arrays import Array, Floats
from purecart.data import Column, Dataset, Schema
from purecart.data.build import build_dataset, check_table
from purecart.data.column_readers import read_column
from purecart.data.column_selection import find_targets
from purecart.data.empty_rows import find_empty_rows
from purecart.data.schema import Kind
from purecart.data.series import CategoricalSeries, get_non_missing
from purecart.data.series_encoding import encode_series
from purecart.data.sparse import is_sparse
from purecart.data.table_adapters import as_table, convert_float_rows, wrap_encoded
from purecart.data.targets import encode_targets, infer_target
from purecart.errors import DataError, SettingError, WrongTypeError
from purecart.sklearn._sklearn_compat import get_categorical_mask
from purecart.sklearn.extras import Extras
from purecart.tree import Tree


def validate_training_table(estimator: Any, X: Any) -> Any:
    """Return X in a form that `dataset` accepts; set `n_features_in_` and `feature_names_in_`."""
    if _is_numeric_matrix(X := convert_float_rows(X)):
        vars(estimator).pop("feature_names_in_", None)
        estimator.n_features_in_ = X.shape[1]
        return X
    table = _validate_table(estimator, X, reset=True, has_categorical=False)
    if not estimator.n_features_in_:
        raise DataError("X has no columns; pass at least one.")
    return table


def validate_prediction_table(estimator: Any, tree: Tree, X: Any) -> Any:
    """Return X in a form that `tree` accepts. Columns are matched by index."""
    schema, X = tree.schema, convert_float_rows(X)
    has_feature_names = "feature_names_in_" in vars(estimator)
    if (
        has_feature_names
        and is_pandas_dataframe(X)
        and X.columns.tolist() == [*estimator.feature_names_in_]
    ):
        return X
    if has_feature_names or not _is_numeric_matrix(X) or X.shape[1] != len(schema.columns):
        X = _validate_table(estimator, X, reset=False, has_categorical=bool(schema.coded))
        if not has_feature_names and is_into_dataframe(X):
            table = as_table(X)
            return {
                schema.columns[i].name: table.get_native_column(i)
                for i in tree._predictions.required_columns or [0]
            }
    return X


def _is_numeric_matrix(X: Any) -> bool:
    is_matrix = X.ndim == 2 if type(X) is np.ndarray else is_sparse(X)
    return is_matrix and X.dtype.kind in "fiu" and 0 not in X.shape


def _validate_table(estimator: Any, X: Any, *, reset: bool, has_categorical: bool) -> Any:
    """Return a data frame unchanged, and other input as a matrix, numeric if possible."""
    if is_into_dataframe(X):
        return validate_data(estimator, X, reset=reset, skip_check_array=True)
    # numpy would turn the numbers in a list that also holds strings into text.
    dtype = object if isinstance(X, list | tuple) else None
    options = {"accept_sparse": True, "ensure_all_finite": False, "dtype": dtype}
    matrix = validate_data(estimator, X, reset=reset, **options)
    if matrix.dtype.kind in "fiumM" or has_categorical:
        return matrix
    if reset and (kinds := get_categorical_kinds(estimator, matrix)):
        matrix = matrix.astype(object)
        for name, values in zip(as_table(matrix).names, matrix.T, strict=True):
            if name not in kinds:
                with suppress(TypeError, ValueError):
                    values[:] = values.astype(np.float64)
        return matrix
    with suppress(TypeError, ValueError):
        return matrix.astype(np.float64)
    for value in matrix.flat:
        if isinstance(value, dict | list | set | tuple):
            raise WrongTypeError(
                f"Each value in the X argument must be a string, a number or a date, not {value!r}."
            )
    return matrix


def validate_target(estimator: Any, y: Any, row_count: int) -> tuple[Array, list[str]]:
    """Return y as an array of length `row_count`, and the name of each of its columns."""
    if y is None:
        raise DataError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    is_frame = type(y) is not np.ndarray and is_into_dataframe(y)
    names = list(as_table(y).names) if is_frame else [getattr(y, "name", None) or "y"]
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "c"):
        y = check_array(y, ensure_2d=False, dtype=None, ensure_all_finite=False, input_name="y")
    if len(y) != row_count:
        raise DataError(f"X has {row_count:,} rows, but y has {len(y):,}; pass one target per row.")
    if y.ndim == 2 and y.shape[1] != len(set(names)):
        names = [f"y{i}" for i in range(y.shape[1])]
    return y, list(map(str, names))


def validate_sample_weight(sample_weight: Any, row_count: int) -> Floats | None:
    """Return `row_count` weights, or None. `dataset` validates their range."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape not in ((), (row_count,)):
        raise DataError(
            f"sample_weight must be a number or have the shape {(row_count,)}, not {weights.shape}."
        )
    if not weights.any():
        raise DataError("Every sample_weight is zero; give some row a weight above zero.")
    return weights if weights.ndim else np.full(row_count, weights)


def encode_classes(y: Array, name: str) -> tuple[Column, Array, Array]:
    """Return the target column, each row's class index, and the classes in y's dtype.

    A class is kept even if its total weight is 0, so that ensemble members have the same classes.
    """
    if y.ndim == 2 and y.shape[1] > 1:
        raise DataError(
            f"y has {y.shape[1]} columns, but multi-output classification is not supported; "
            "wrap the estimator in sklearn.multioutput.MultiOutputClassifier."
        )
    y = y if y.ndim == 1 else column_or_1d(y, warn=True)
    if y.dtype.kind == "f" and len(fractions := y[np.floor(y) < y]):
        raise DataError(
            f"Unknown label type: continuous. y holds {fractions[0]}, but classes must be "
            "integers or strings; use a regressor, or turn the labels into strings."
        )
    series, declared_column = read_column(name, y, len(y)), None
    if isinstance(series, CategoricalSeries) and set(map(type, get_non_missing(series))) == {str}:
        # scikit-learn's metrics compare labels exactly, so they are neither stripped nor merged.
        declared_column = Column(name, "nominal", sorted(get_non_missing(series)))
    column, labels = infer_target(name, series, declared_column, "classification")
    codes = encode_targets([column], [labels], np.arange(len(y)))
    classes = np.empty(len(column.levels), y.dtype)
    classes[codes.astype(np.intp)] = y
    return column, codes, classes


def get_categorical_kinds(estimator: Any, table: Any) -> dict[str, Kind] | None:
    """Map each column in the estimator's `categorical_features`, if any, to "nominal"."""
    features = getattr(estimator, "categorical_features", None)
    if features is None:
        return None
    if np.ndim(features) != 1 and not (isinstance(features, str) and features == "from_dtype"):
        raise SettingError(
            "categorical_features must be a list of names, positions or booleans, or "
            f'"from_dtype", not {features!r}.'
        )
    if (mask := get_categorical_mask(table, features)) is None:
        return None
    return dict.fromkeys(compress(as_table(table).names, mask), "nominal")


def build_training_dataset(
    estimator: Any,
    table: Any,
    y: Array,
    targets: list[Column],
    weights: Floats | None,
    extras: Extras,
) -> Dataset:
    """Return the training dataset. `y` holds numeric targets or class indices."""
    kinds, source = get_categorical_kinds(estimator, table), as_table(table)
    check_table(source)
    try:
        # Unlike `dataset`, this accepts a column of X that equals y, as scikit-learn does.
        target_columns = find_targets(source, y)
        data = build_dataset(
            source, len(source.names), target_columns, weights, "regression", kinds, extras
        )
    except DataError as error:
        if "kinds=" in str(error):
            raise DataError(f"{error} For an estimator, make it a categorical column.") from None
        raise
    while any(target.name in data.schema.positions for target in targets):
        targets = [evolve(target, name=f"{target.name}_") for target in targets]
    y = data.y.astype(np.int32) if targets[0].levels else data.y
    data = evolve(data, schema=Schema(data.schema.columns, targets), y=y)
    return _convert_booleans(data, kinds or {}) if estimator._has_numeric_booleans else data


def _convert_booleans(data: Dataset, kinds: dict[str, Kind]) -> Dataset:
    """Make the boolean columns outside `kinds` numeric, as they are in scikit-learn."""
    indices = [
        index
        for index in data.schema.coded
        if (column := data.schema.columns[index]).name not in kinds
        and set(map(type, column.levels)) == {bool}
    ]
    if not indices:
        return data
    columns, cells = list(data.schema.columns), data.cells.copy(order="F")
    for index in indices:
        numeric = Column(columns[index].name)
        encode_series(numeric, wrap_encoded(columns[index], cells[:, index]), cells[:, index])
        columns[index] = numeric
    return evolve(data, schema=Schema(columns, data.schema.targets), cells=cells)


def mask_empty_rows(
    table: Any, y: Array, weights: Floats | None
) -> tuple[Array, Floats | None, int]:
    """Return y and the weights with rows that are empty in X and y masked, and the others' count.

    An empty row gets the weight 0 and another row's target, so that it adds no class.
    """
    targets = (read_column("y", column, len(y)) for column in np.atleast_2d(y.T))
    empty_rows = find_empty_rows(as_table(table), targets)
    if empty_rows.all() or not empty_rows.any():
        return y, weights, len(y)
    y = y.copy()
    y[empty_rows] = y[empty_rows.argmin()]
    weights = np.where(empty_rows, 0.0, 1.0 if weights is None else weights)
    return y, weights, int(np.count_nonzero(~empty_rows))
