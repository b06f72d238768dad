"""`to_sklearn` keeps predictions, and refuses by name what scikit-learn cannot hold."""

import ast
import pickle
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.tree
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris, load_wine

import purecart as pc
import purecart.sklearn
from purecart.sklearn import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    TreeClassifier,
    TreeRegressor,
    from_sklearn,
    to_sklearn,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

BINARY = pc.cart(missing=pc.LearnedSide())
ESTIMATORS = [
    DecisionTreeClassifier(max_leaf_nodes=8, class_weight="balanced"),
    DecisionTreeClassifier(splitter="random", random_state=0),
    DecisionTreeRegressor(criterion="poisson", max_depth=6),
    DecisionTreeRegressor(monotonic_cst=[1] + [0] * 9, max_depth=5),
    TreeClassifier(pc.cart(missing=pc.Majority(), priors="balanced")),
    TreeRegressor(BINARY),
]


def fit_with_missing_values(estimator):
    """Return a fitted clone of `estimator`, and its X."""
    X, y = (load_wine if hasattr(estimator, "predict_proba") else load_diabetes)(return_X_y=True)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    return clone(estimator).fit(X, y), X


def make_boundary_rows(X, model):
    """Return float32 rows in which each column takes values at and beside its thresholds."""
    rng, rows = np.random.default_rng(0), np.tile(X, (10, 1)).astype(np.float32)
    is_finite = np.isfinite(model.tree_.threshold)
    for index, column in enumerate(rows.T):
        thresholds = model.tree_.threshold[is_finite & (model.tree_.feature == index)].astype("f4")
        values = [thresholds, *(np.nextafter(thresholds, limit) for limit in (-np.inf, np.inf))]
        column[:] = rng.choice(np.concatenate([*values, np.float32([np.nan])]), len(rows))
    return rows


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_predictions_and_node_ids_are_equal(estimator):
    estimator, X = fit_with_missing_values(estimator)
    model = pickle.loads(pickle.dumps(to_sklearn(estimator)))
    assert type(model) in (sklearn.tree.DecisionTreeClassifier, sklearn.tree.DecisionTreeRegressor)
    for rows in (X, make_boundary_rows(X, model)):
        np.testing.assert_array_equal(model.predict(rows), estimator.predict(rows), strict=True)
        np.testing.assert_array_equal(model.apply(rows), estimator.apply(rows))
        if hasattr(model, "classes_"):
            np.testing.assert_allclose(model.predict_proba(rows), estimator.predict_proba(rows))
    assert (model.get_depth(), model.get_n_leaves()) == (
        estimator.get_depth(),
        estimator.get_n_leaves(),
    )


def test_drop_in_keeps_its_parameters_and_fitted_attributes():
    X, y = load_iris(return_X_y=True, as_frame=True)
    estimator = DecisionTreeClassifier(max_depth=3, criterion="entropy").fit(X, y, X.iloc[:, 0])
    model = to_sklearn(estimator)
    assert model.get_params() == estimator.get_params()
    assert vars(model).keys() == vars(clone(model).fit(X, y)).keys()
    assert model.feature_names_in_.tolist() == X.columns.tolist()
    assert model.tree_.n_node_samples[0] == 150
    np.testing.assert_allclose(model.feature_importances_, estimator.feature_importances_)


def test_round_trip_keeps_predictions_for_several_targets():
    X, y = load_diabetes(return_X_y=True)
    expected = sklearn.tree.DecisionTreeRegressor(random_state=0).fit(X, np.c_[y, X[:, 0]])
    actual = to_sklearn(from_sklearn(expected))
    for rows in (X, make_boundary_rows(X, actual)):
        np.testing.assert_array_equal(actual.predict(rows), expected.predict(rows))


def test_value_equal_to_a_threshold_goes_left_although_float32_rounds_it_up():
    tree = pc.grow(BINARY, pc.dataset([[0.0], [0.2]], ["left", "right"]))
    assert float(np.float32(0.1)) > tree.root.question.cut == 0.1
    assert to_sklearn(tree).predict([[0.1], [0.1000001]]).tolist() == ["left", "right"]


def test_near_tie_keeps_its_class():
    data = pc.dataset([[0]] * 3, ["a", "b", "b"], weights=[0.3, 0.1, 0.2 + 1e-13])
    tree = pc.grow(BINARY, data)
    assert pc.predict_proba(tree, [[0]]).argmax() == 1
    assert to_sklearn(tree).predict([[0]]).tolist() == pc.predict(tree, [[0]]).tolist() == ["a"]


@pytest.mark.parametrize("convert_frame", [pd.DataFrame, pl.from_pandas], ids=["pandas", "polars"])
def test_nominal_ordinal_and_boolean_columns_keep_predictions(convert_frame):
    def make_table(seed, extra_levels):
        rng = np.random.default_rng(seed)
        return pd.DataFrame(
            {
                "city": rng.choice([*(f"c{i}" for i in range(40)), None, *extra_levels], 600),
                "size": rng.normal(size=600).astype(np.float32),
                "code": rng.choice([30, 7, 100], 600),
                "grade": pd.Categorical(rng.choice([*"smlx", None], 600), [*"smlx"], ordered=True),
                "member": rng.random(600) < 0.5,
            }
        )

    kinds = {"code": pc.Column("code", "nominal", [30, 7, 100])}
    kinds["member"] = pc.Column("member", "nominal", [True, False])
    labels = np.random.default_rng(0).choice([*"abc"], 600)
    tree = pc.grow(BINARY, pc.dataset(make_table(1, []), labels, kinds=kinds))
    assert all(pc.importances(tree).values())
    with pytest.warns(UserWarning, match=r"levels of \['city', 'code', 'grade'\]"):
        model = to_sklearn(tree)
    table = convert_frame(make_table(2, ["unseen"]))
    assert model.is_categorical_.tolist() == [True, False, True, True, False]
    np.testing.assert_array_equal(model.predict(table), pc.predict(tree, table))
    np.testing.assert_array_equal(pc.predict(from_sklearn(model), table), pc.predict(tree, table))


def test_deep_tree_converts():
    data = pc.dataset([[0.0], [1.0]], [0.0, 1.0])
    node = pc.Leaf(pc.Estimate(-1.0))
    for cut in range(10_000):
        children = node, pc.Leaf(pc.Estimate(cut))
        node = pc.Split(pc.Threshold("x0", cut), children, pc.Estimate(0.0))
    model = to_sklearn(pc.Tree(node, data.schema))
    assert model.predict([[-1], [0.5], [9_999.5]]).tolist() == [-1, 0, 9_999]


def grow_unsupported_trees():
    iris = pc.dataset(pc.datasets.iris(), "class")
    schema, leaf = pc.dataset([[0.0], [1.0]], [0.0, 1.0]).schema, pc.Leaf(pc.Estimate(0.0))
    linear_split = pc.Split(pc.Linear({"x0": 2}, 1), (leaf, leaf), leaf.summary)
    linear_leaf = pc.Leaf(pc.Estimate(0.0, model=pc.LinearModel(0, {"x0": 2})))
    days = {"day": pd.date_range("2024-01-01", periods=2)}
    codes = {"code": [f"c{i}" for i in range(300)] * 2}
    stump = pc.grow(pc.cart(max_depth=1, missing=pc.Majority()), iris)
    return {
        "multiway splits": pc.grow(pc.id3(), pc.dataset(pc.datasets.weather(), "play")),
        "surrogates": fit_with_missing_values(TreeClassifier())[0],
        "fractional routing": pc.grow(pc.c45(), iris),
        "linear splits": pc.Tree(linear_split, schema),
        "linear leaves": pc.Tree(linear_leaf, schema),
        "loss=": attrs.evolve(stump, loss=[[0, 1, 1], [1, 0, 9], [1, 9, 0]]),
        "datetime column 'day'": pc.grow(BINARY, pc.dataset(days, [0.0, 1.0])),
        "'code' has 300 levels": pc.grow(BINARY, pc.dataset(codes, [0.0, 1.0] * 300)),
        "'x0' are equal in float32": pc.grow(
            BINARY, pc.dataset(1.7e9 + np.arange(3.0)[:, None], [0.0, 1.0, 0.0])
        ),
    }


def test_unsupported_features_are_refused_by_name():
    for message, tree in grow_unsupported_trees().items():
        with pytest.raises(pc.TreeError, match=message):
            to_sklearn(tree)


def test_other_arguments_are_refused():
    with pytest.raises(pc.SettingError, match="not fitted"):
        to_sklearn(TreeClassifier())
    with pytest.raises(pc.WrongTypeError, match=r"tree_or_estimator must be .* not sklearn"):
        to_sklearn(sklearn.tree.DecisionTreeClassifier())


def test_only_the_compatibility_module_imports_private_sklearn_names():
    importers = {
        path.name
        for path in Path(purecart.sklearn.__file__).parents[1].rglob("*.py")
        if "from sklearn" in (source := path.read_text())
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("sklearn")
        for alias in node.names
        if "._" in f"{node.module}.{alias.name}"
    }
    assert importers == {"_sklearn_compat.py"}


def test_leaf_model_with_several_outputs_becomes_a_multi_output_regressor():
    X, y = load_diabetes(return_X_y=True)
    leaf = pc.LeafModel(
        fit=lambda rows: np.quantile(rows.y, [0.1, 0.9]),
        loss=lambda value, rows: abs(rows.y - value[0]),
    )
    tree = pc.grow(attrs.evolve(pc.cart(max_depth=2), leaf=leaf), pc.dataset(X, y))
    np.testing.assert_array_equal(to_sklearn(tree).predict(X), pc.predict(tree, X), strict=True)
