"""`categorical_features` means what it does in scikit-learn, in estimators and in conversion."""

import numpy as np
import pandas as pd
import pytest
from sklearn import tree as theirs
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

import purecart as pc
from purecart import sklearn as ours


def make_problem(seed, levels=70, row_count=600):
    """Return a numeric column, codes with missing values, and a non-monotonic target."""
    rng = np.random.default_rng(seed)
    codes, number = (
        rng.integers(levels, size=row_count),
        rng.normal(size=row_count).astype(np.float32),
    )
    missing_mask = rng.random(row_count) < 0.1
    y = np.where(missing_mask, rng.normal(0, 3), rng.normal(size=levels)[codes]) + rng.normal(
        number
    )
    return np.c_[number, np.where(missing_mask, np.nan, 3 * codes)], y


def make_rows_for_all_levels(X, levels):
    return np.array([[number, level] for number in X[:40, 0] for level in [*levels, -1, np.nan]])


@pytest.mark.parametrize("chosen", [[1], [False, True], ["code"]])
def test_categorical_groups_match_sklearn(chosen):
    X, y = make_problem(0)
    table = pd.DataFrame(X, columns=["number", "code"])
    settings = {"categorical_features": chosen, "max_depth": 3}
    model = ours.DecisionTreeRegressor(**settings).fit(table, y)
    expected = theirs.DecisionTreeRegressor(**settings).fit(table, y)
    assert model.is_categorical_.tolist() == expected.is_categorical_.tolist() == [False, True]
    np.testing.assert_allclose(model.predict(table), expected.predict(table))


def test_code_array_supports_many_classes():
    X, y = np.array([[1], [2], [3], [4], [5]]), ["a", "b", "a", "c", "a"]
    model = ours.DecisionTreeClassifier(categorical_features=[0]).fit(X, y)
    assert model.get_n_leaves() == 3
    assert model.predict(X).tolist() == y


def test_from_dtype_ignores_category_order():
    table = pd.DataFrame({"size": pd.Categorical(list("SML"), list("SML"), ordered=True)})
    model = ours.DecisionTreeClassifier(categorical_features="from_dtype").fit(table, [0, 1, 0])
    assert model.get_n_leaves() == 2


@pytest.mark.parametrize("chosen", [[2], [True], ["code"], [0.5], "code", 1, True, {1}])
def test_invalid_categorical_features_raise(chosen):
    with pytest.raises(ValueError, match="categorical_features"):
        ours.DecisionTreeRegressor(categorical_features=chosen).fit(*make_problem(0))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("levels", [1, 3, 70])
@pytest.mark.parametrize("kind", [theirs.DecisionTreeRegressor, theirs.ExtraTreeRegressor])
def test_converted_tree_routes_all_levels_like_sklearn(kind, levels, seed):
    X, y = make_problem(seed, levels)
    model = kind(categorical_features=[1], random_state=seed).fit(X, y)
    row_count = make_rows_for_all_levels(X, range(0, 3 * levels, 3))
    np.testing.assert_array_equal(
        pc.predict(ours.from_sklearn(model), row_count), model.predict(row_count)
    )


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
def test_ensemble_member_accepts_codes(kind):
    X, y = make_problem(0, 5)
    forest = kind(1, categorical_features=[1], random_state=0).fit(X, y)
    tree = ours.from_sklearn(forest.estimators_[0])
    np.testing.assert_array_equal(pc.predict(tree, X / [1, 3]), forest.predict(X))


def test_conversion_keeps_string_levels_and_rejects_none():
    model, y = theirs.DecisionTreeClassifier(categorical_features=["sky"]), [0, 1, 0]
    tree = ours.from_sklearn(model.fit(pd.DataFrame({"sky": ["fog", "rain", "sun"]}), y))
    assert set(tree.root.question.groups) == {("fog", "sun"), ("rain",)}
    model.fit(pd.DataFrame({"sky": ["fog", None, "sun"]}, dtype=object), y)
    with pytest.raises(pc.SettingError, match="None as a level of 'sky'"):
        ours.from_sklearn(model)


@pytest.mark.parametrize("levels", [["01", "02", "1", "1.0"], [2**60 + i for i in range(4)]])
@pytest.mark.parametrize("form", [list, lambda row_count: np.array(row_count, object)])
def test_numeric_string_levels_are_preserved(levels, form):
    X, y = form([[0.5, level] for level in levels]), [3.0, 1.0, 4.0, 2.0]
    model = ours.DecisionTreeRegressor(categorical_features=[1]).fit(X, y)
    assert model.predict(X).tolist() == y


@pytest.mark.parametrize("values", [np.arange(3).astype(unit) for unit in ("M8[ns]", "m8[ns]")])
def test_conversion_rejects_date_levels(values):
    table = pd.DataFrame({"day": values})
    model = theirs.DecisionTreeRegressor(categorical_features=[0]).fit(table, [0, 1, 2])
    with pytest.raises(pc.SettingError, match="dates or durations as the levels of 'day'"):
        ours.from_sklearn(model)


@pytest.mark.parametrize(
    "X",
    [
        np.array([["0.5", "1"], ["1.5", "01"], ["2.5", "1"]]),
        np.array([[True, "a"], [False, "b"], [False, "a"]], object),
        np.array([[True, False], [False, True], [False, False]]),
    ],
)
def test_unselected_array_columns_are_numeric(X):
    before = X.astype(str).tolist()
    model = ours.DecisionTreeRegressor(categorical_features=[1]).fit(X, [1, 2, 3])
    assert model.is_categorical_.tolist() == [False, True]
    assert model.predict(X).tolist() == [1, 2, 3]
    assert X.astype(str).tolist() == before


def test_categorical_booleans_stay_nominal_with_monotonic_cst():
    table = pd.DataFrame({"a": [False, False, True, True], "b": [True, False, True, False]})
    model = ours.DecisionTreeRegressor(categorical_features=["b"], monotonic_cst=[1, 0])
    assert model.fit(table, [0, 1, 2, 3]).is_categorical_.tolist() == [False, True]
