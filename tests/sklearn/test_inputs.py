"""Valid and invalid inputs to fit and predict."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError

import purecart as pc
from purecart.sklearn import DecisionTreeClassifier, DecisionTreeRegressor, TreeClassifier

X = np.arange(8.0).reshape(4, 2)
y = np.array([0, 0, 1, 1])


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["b", "b", "a", "c"]),
        np.array(["b", "b", "a", "c"], object),
        np.array(["10", "10", "9", "2.5"]),
        np.array([2.0, 2.0, -1.0, 1e6], np.float32),
        np.array([True, True, False, False]),
        np.array([200, 200, 3, 255], np.uint8),
        np.array([2**60, 2**60, 2**60 + 1, 0]),
        np.array(["2020-01-02", "2020-01-02", "2019-01-01", "2021-01-01"], "datetime64[D]"),
        pd.Series(pd.Categorical(list("bbac"), list("zcba"))),
        pd.Series([3, 3, 1, 2], dtype="Int64"),
        pl.Series(list("bbac")),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_round_trip(labels):
    model = DecisionTreeClassifier().fit(X, labels)
    assert model.predict(X).tolist() == np.asarray(labels).tolist()
    assert model.classes_.tolist() == np.unique(np.asarray(labels)).tolist()
    assert model.predict(X).dtype == model.classes_.dtype


@pytest.mark.parametrize("targets", [np.arange(4), [True, False, True, True], pd.Series(range(4))])
def test_regressor_accepts_numeric_dtypes(targets):
    predicted = DecisionTreeRegressor().fit(X, targets).predict(X)
    assert predicted.dtype == float
    assert predicted.tolist() == list(targets)


def test_classifier_accepts_many_integer_classes():
    rows = np.arange(200)
    assert DecisionTreeClassifier().fit(rows[:, None], rows // 2).n_classes_ == 100


@pytest.mark.parametrize("strategy", [pc.cart(), pc.c45(), pc.id3()])
def test_zero_weight_class_keeps_probability_column(strategy):
    model = TreeClassifier(strategy).fit(X, list("abbc"), [0, 1, 1, 0])
    assert model.predict_proba(X).tolist() == [[0, 1, 0]] * 4
    assert model.predict_log_proba(X[:1]).tolist() == [[-np.inf, 0, -np.inf]]


def test_one_class_gives_one_leaf():
    model = DecisionTreeClassifier(monotonic_cst=[1, 0], max_leaf_nodes=2).fit(X, ["a"] * 4)
    assert model.predict_proba(X).tolist() == model.decision_path(X).toarray().tolist() == [[1]] * 4
    assert model.apply(X).tolist() == [0] * 4
    assert model.feature_importances_.tolist() == [0, 0]
    assert DecisionTreeClassifier().fit(X, ["a"] * 4).apply(X).tolist() == [0] * 4


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_fit_accepts_data_frames(frame):
    columns = {"y": ["a", "b", "c", None] * 3, "size": [1.5] * 4 + [2.5] * 8}
    labels = [1, 0, 1, 0] + [2] * 8
    model = DecisionTreeClassifier().fit(frame(columns), labels)
    assert model.feature_names_in_.tolist() == ["y", "size"]
    assert model.tree_.schema.targets[0].name == "y_"
    assert model.predict(frame(columns)).tolist() == labels
    assert model.tree_.root.children[0].question == pc.Groups("y", [["a", "c"], ["b"]])
    assert model.predict(frame({"y": ["new"], "size": [1.5]})).tolist() == [0]


def test_estimator_tree_matches_strategy():
    table = pd.DataFrame(pc.datasets.labor())
    model = TreeClassifier(pc.c45()).fit(table.drop(columns="class"), table["class"])
    assert model.tree_ == pc.fit(pc.c45(), pc.dataset(table, "class"))
    assert (model.predict(table.iloc[:, :-1]) == pc.predict(model.tree_, table)).all()
    leaves = [model.tree_.nodes[leaf] for leaf in pc.apply(model.tree_, table)]
    preorder = list(pc.walk(model.tree_.root))
    assert [preorder[number] for number in model.apply(table.iloc[:, :-1])] == leaves


def test_targets_keep_their_names():
    model = DecisionTreeRegressor().fit(X, pd.DataFrame(X, columns=["low", "high"]))
    assert [target.name for target in model.tree_.schema.targets] == ["low", "high"]


@pytest.mark.parametrize(
    "table",
    [
        X.tolist(),
        X.astype(str),
        X.astype(object),
        X.astype(np.float16),
        X > 3,
        sparse.csr_array(X > 3),
        np.where(X > 3, np.inf, X),
        np.array([["a", 1.5], ["a", None], ["b", 2], ["c", pd.NA]], object),
        [["a", 1.5], ["a", 2.5], ["b", 2], ["c", 3]],
        pd.DataFrame(X, columns=[7, 3]),
        pd.DataFrame({"day": pd.date_range("2020-01-01", periods=4)}),
    ],
)
def test_fit_accepts_other_table_types(table):
    assert DecisionTreeClassifier().fit(table, y).predict(table).tolist() == y.tolist()


def test_node_ids_are_recomputed_after_fit():
    rows, model = np.arange(8.0)[:, None], DecisionTreeRegressor()
    assert model.fit(rows[:2], [0, 1]).apply(rows[:2]).tolist() == [1, 2]
    assert model.fit(rows[:3], [0, 1, 9]).apply(rows[:3]).tolist() == [2, 3, 4]
    with pytest.raises(ValueError, match="read-only"):
        model.node_numbers_[0] = 1


def test_predict_accepts_wide_sparse_matrix():
    table = sparse.eye_array(3000, format="coo")
    model = DecisionTreeRegressor().fit(table.tocsr()[[0, 1, 2000, 2999]], [0, 0, 1, 2])
    assert model.predict(table).nonzero()[0].tolist() == [2000, 2999]


def test_unnamed_columns_match_by_index():
    table = pd.DataFrame({"b": [0, 0, 1, 1], "a": [1, 1, 0, 0]})
    with pytest.warns(UserWarning, match="fitted without feature names"):
        assert (DecisionTreeClassifier().fit(table.to_numpy(), y).predict(table) == y).all()
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        assert (DecisionTreeClassifier().fit(table, y).predict(table.to_numpy()) == y).all()
    assert not hasattr(DecisionTreeClassifier().fit(table, y).fit(X, y), "feature_names_in_")


def test_monotonic_cst_applies_to_boolean_column():
    table = pd.DataFrame({"flag": y > 0})
    models = [DecisionTreeRegressor(monotonic_cst=[sign]).fit(table, y) for sign in (1, -1)]
    assert [model.predict(table).tolist() for model in models] == [[0, 0, 1, 1], [0.5] * 4]


def test_decision_path_supports_deep_tree():
    rows = np.arange(1500)
    model = DecisionTreeClassifier().fit(rows[:, None], rows % 2)
    assert model.decision_path(rows[:, None]).sum(1).max() == model.get_depth() + 1 == 1500


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("criterion", "squared_error"),
        ("criterion", pc.gini),
        ("splitter", "worst"),
        ("max_depth", 0),
        ("max_depth", 2.5),
        ("min_samples_split", 1),
        ("min_samples_split", 1.5),
        ("min_samples_leaf", 0),
        ("min_samples_leaf", 1.0),
        ("min_weight_fraction_leaf", 0.6),
        ("max_features", "auto"),
        ("max_features", 0.0),
        ("random_state", "seed"),
        ("max_leaf_nodes", 1),
        ("min_impurity_decrease", -1),
        ("class_weight", "even"),
        ("class_weight", {5: 1}),
        ("ccp_alpha", np.nan),
        ("monotonic_cst", [1]),
        ("monotonic_cst", [0.5, 0]),
    ],
    ids=repr,
)
def test_invalid_parameter_error_names_parameter(name, value):
    model = DecisionTreeClassifier().fit(X, y).set_params(**{name: value})
    with pytest.raises(pc.PurecartError, match=name):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (DecisionTreeClassifier(), (X, np.c_[y, y]), "multi-output classification"),
        (DecisionTreeClassifier(), (X, y + 0.5), "continuous"),
        (DecisionTreeClassifier(), (X, ["a", None, "b", "b"]), "row 1 is missing"),
        (DecisionTreeClassifier(), (X, y[:3]), "y has 3"),
        (DecisionTreeClassifier(), (X, y, [1, -1, 1, 1]), "row 1 has -1"),
        (DecisionTreeClassifier(), (pd.DataFrame({"a": list("1234")}), y), "categorical column"),
        (DecisionTreeClassifier(), (pd.DataFrame(index=y), y), "no columns"),
        (DecisionTreeClassifier(), (pd.DataFrame({"a": X[:0, 0]}), y[:0]), "no rows"),
        (DecisionTreeClassifier(monotonic_cst=[1, 0]), (X, [0, 1, 2, 2]), "multiclass"),
        (DecisionTreeRegressor(monotonic_cst=[1, 0]), (X, X), "multiple outputs"),
        (DecisionTreeRegressor(criterion="absolute_error"), (X, X), "absolute_error"),
        (DecisionTreeRegressor(criterion="poisson"), (X, -y), "poisson"),
        (DecisionTreeRegressor(), (X, list("abcd")), "'y'"),
        (TreeClassifier(pc.c45), (X, y), "strategy must be a Strategy"),
    ],
)
def test_unsupported_input_raises(model, arguments, message):
    with pytest.raises(pc.PurecartError, match=message):
        model.fit(*arguments)


def test_drop_in_treats_booleans_as_numeric():
    model = DecisionTreeClassifier().fit(pd.DataFrame({"flag": [False, True]}), [0, 1])
    assert model.predict(pd.DataFrame({"flag": [0.1, 0.9]})).tolist() == [0, 1]
    assert model.predict(pd.DataFrame({"flag": [True, False]})).tolist() == [1, 0]


def test_column_may_equal_target():
    X = np.array([[0, 5], [1, 5]])
    assert DecisionTreeClassifier().fit(X, X[:, 0]).predict(X).tolist() == [0, 1]


def test_labels_are_kept_exactly():
    X, y = np.arange(3)[:, None], ["a", " a", "A"]
    assert DecisionTreeClassifier().fit(X, y).predict(X).tolist() == y


def test_empty_rows_are_ignored():
    frame = pd.DataFrame({"x": [1, None, 2], "y": ["a", None, "b"]})
    model = DecisionTreeClassifier().fit(frame[["x"]], frame["y"])
    assert model.tree_.root.summary.counts == (1, 1)
