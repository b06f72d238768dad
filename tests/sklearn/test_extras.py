"""`extras` reach the strategy of `TreeClassifier` and `TreeRegressor`."""

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, cross_val_score

import purecart as pc
from purecart.sklearn import TreeClassifier, TreeRegressor

rng = np.random.default_rng(0)
X = pd.DataFrame({"size": rng.permutation(60) * 1.0, "noise": rng.random(60)})
y = (X["size"] >= 30) * 1.0
EXTRAS = pd.DataFrame({"double": X["size"] * 2})


@pc.StopIf
def has_small_range(node):
    """Stop on an extra, after checking that its rows are aligned with the features."""
    assert (node["double"] == 2 * node["size"]).all()
    return np.ptp(node["double"]) < 10


STRATEGY = attrs.evolve(pc.cart(), stop=[pc.is_pure, has_small_range], prune=None)
ARGUMENTS = {
    "pandas": (X, EXTRAS),
    "polars": (pl.from_pandas(X), pl.from_pandas(EXTRAS)),
    "series": (X, EXTRAS["double"]),
    "names": (X.join(EXTRAS), ["double"]),
    "polars name": (pl.from_pandas(X.join(EXTRAS)), "double"),
}


@pytest.mark.parametrize(
    ("table", "extras"),
    [*ARGUMENTS.values(), (X, {"double": EXTRAS["double"].to_numpy()})],
    ids=[*ARGUMENTS, "dict"],
)
def test_fit_equals_purecart_fit_and_extras_are_not_features(table, extras):
    target, weights = rng.random(60), np.arange(60) % 4
    model = TreeRegressor(STRATEGY).fit(table, target, weights, extras=extras)
    expected = pc.fit(STRATEGY, pc.dataset(X, target, weights, extras=dict(EXTRAS)))
    assert model.tree_.root == expected.root
    assert model.feature_names_in_.tolist() == ["size", "noise"]
    for rows in (table, X):
        np.testing.assert_array_equal(model.predict(rows), pc.predict(expected, X))


@pytest.mark.parametrize("estimator_class", [TreeClassifier, TreeRegressor])
@pytest.mark.parametrize(("table", "extras"), ARGUMENTS.values(), ids=ARGUMENTS)
def test_cross_validation_splits_extras_with_the_rows(estimator_class, table, extras):
    model, options = estimator_class(STRATEGY), {"cv": 2, "error_score": "raise"}
    assert cross_val_score(model, table, y, params={"extras": extras}, **options).min() > 0.5
    search = GridSearchCV(model, {"strategy__min_leaf": [1, 40]}, **options)
    assert search.fit(table, y, extras=extras).best_params_ == {"strategy__min_leaf": 1}


def test_extras_can_be_requested_by_metadata_routing():
    with config_context(enable_metadata_routing=True):
        model = TreeClassifier(STRATEGY).set_fit_request(extras=True)
        assert cross_val_score(model, X, y, params={"extras": EXTRAS}, cv=2).min() > 0.5


def test_invalid_extras_are_refused():
    model = TreeRegressor(STRATEGY)
    with pytest.raises(pc.DataError, match=r"'double' has 60 values, but X has 48 .* data frame"):
        cross_val_score(model, X, y, params={"extras": dict(EXTRAS)}, error_score="raise")
    with pytest.raises(pc.DataError, match="no column 'sise'; did you mean 'size'"):
        model.fit(X, y, extras=["sise"])
    with pytest.raises(pc.WrongTypeError, match="extras must be a data frame"):
        model.fit(X, y, extras=np.arange(60))
