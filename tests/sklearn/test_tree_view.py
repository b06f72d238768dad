"""The `tree_` of the drop-ins has scikit-learn's arrays, and is still a purecart tree."""

import copy
import pickle

import attrs
import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.inspection import partial_dependence

import purecart as pc
import purecart.sklearn
from purecart.sklearn import DecisionTreeClassifier, DecisionTreeRegressor
from purecart.sklearn.node_arrays import NodeArrays

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 4)).astype(np.float32)
y = np.exp(X[:, 0] + X[:, 1] * X[:, 2] / 2 + rng.normal(size=400) / 2)
weights = rng.uniform(0.5, 2, 400) * (rng.random(400) > 0.1)
X[rng.random(400) < 0.2, 1] = np.nan

CASES = {
    "gini": ("DecisionTreeClassifier", np.digitize(y, [0.7, 2]), {"max_depth": 3}),
    "best first": ("DecisionTreeClassifier", y > 1, {"max_leaf_nodes": 6, "criterion": "entropy"}),
    "poisson": ("DecisionTreeRegressor", y, {"max_depth": 3, "criterion": "poisson"}),
    "pruned": ("DecisionTreeRegressor", y, {"max_leaf_nodes": 9, "ccp_alpha": 0.05}),
    "two targets": ("DecisionTreeRegressor", np.c_[y, X[:, 3]], {"max_depth": 3}),
}


@pytest.fixture(params=CASES)
def models(request):
    """A drop-in and scikit-learn's estimator, fitted where no two splits tie."""
    name, targets, params = CASES[request.param]
    return [
        getattr(module, name)(min_samples_leaf=25, **params).fit(X, targets, weights)
        for module in (purecart.sklearn, sklearn.tree)
    ]


def test_attributes_and_methods_equal_those_of_sklearn(models):
    actual, expected = (model.tree_ for model in models)
    for name in NodeArrays._fields:
        # At a leaf, scikit-learn's missing_go_to_left and split_kind are arbitrary.
        nodes = (
            expected.feature >= 0 if name in ("missing_go_to_left", "split_kind") else slice(None)
        )
        arrays = (getattr(tree, name)[nodes] for tree in (actual, expected))
        np.testing.assert_allclose(*arrays, 1e-9, strict=True, err_msg=name)
        assert not getattr(actual, name).flags.writeable
    sizes = "node_count capacity max_depth n_leaves n_features n_outputs n_classes max_n_classes"
    for name in sizes.split():
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name), name)
    for name, args in [
        ("apply", [X]),
        ("predict", [X]),
        ("compute_node_depths", []),
        ("compute_feature_importances", [True]),
        ("compute_feature_importances", [False]),
    ]:
        results = (getattr(tree, name)(*args) for tree in (actual, expected))
        np.testing.assert_allclose(*results, 1e-9, strict=True, err_msg=name)
    assert (actual.decision_path(X) != expected.decision_path(X)).nnz == 0


def test_sklearn_exports_equal_those_of_its_own_tree(models):
    def list_plot_labels(model):
        axes = FigureCanvasAgg(Figure()).figure.add_subplot()
        annotations = sklearn.tree.plot_tree(model, filled=True, ax=axes)
        return [annotation.get_text() for annotation in annotations]

    for export in (sklearn.tree.export_text, sklearn.tree.export_graphviz, list_plot_labels):
        assert export(models[0]) == export(models[1])


def test_view_behaves_as_the_plain_tree(models):
    view = models[0].tree_
    plain = pc.from_json(pc.to_json(view))
    assert type(plain) is pc.Tree
    assert isinstance(view, pc.Tree)
    assert view is models[0].tree_
    assert view == plain
    assert plain == view
    for function in (hash, repr, str, pc.fingerprint, pc.to_svg, pc.to_python, pc.importances):
        assert function(view) == function(plain)
    assert pc.prune_cost_complexity(view, leaves=2) == pc.prune_cost_complexity(plain, leaves=2)
    assert type(attrs.evolve(view, criterion="")) is pc.Tree
    with pytest.raises(AttributeError):
        view.threshold = None


def test_pickles_hold_the_plain_tree_and_estimators_keep_their_arrays(models):
    model = models[0]
    expected = model.tree_.n_node_samples
    assert b"sklearn" not in pickle.dumps(model.tree_)
    assert b"tree_view" not in pickle.dumps(model)
    for restored in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        np.testing.assert_array_equal(restored.tree_.n_node_samples, expected)


def test_arrays_follow_an_assigned_tree_and_a_refit():
    model = DecisionTreeRegressor(max_depth=3).fit(X, y, np.full(400, 2.0))
    assert model.tree_.n_node_samples[0] == 400
    model.tree_ = pc.prune_cost_complexity(model.tree_, leaves=2)
    assert model.tree_.node_count == len(model.tree_.n_node_samples) == model.get_n_leaves() * 2 - 1
    assert model.fit(X[:50], y[:50]).tree_.n_node_samples[0] == 50
    assert not hasattr(DecisionTreeRegressor(), "tree_")


def test_nominal_split_has_the_arrays_of_a_categorical_split():
    table = pd.DataFrame({"colour": pd.Categorical(list("abcabc"))})
    actual, expected = (
        estimator(categorical_features="from_dtype").fit(table, [1, 0, 1] * 2).tree_
        for estimator in (DecisionTreeClassifier, sklearn.tree.DecisionTreeClassifier)
    )
    np.testing.assert_array_equal(actual.threshold, expected.threshold)
    np.testing.assert_array_equal(actual.split_kind, expected.split_kind)


@pytest.mark.parametrize("features", [[0], [0, 2]])
def test_partial_dependence_equals_that_of_sklearn(features):
    actual, expected = (
        partial_dependence(
            module.DecisionTreeRegressor(max_depth=4, min_samples_leaf=20).fit(X, y, weights),
            X,
            features,
            grid_resolution=7,
        ).average
        for module in (purecart.sklearn, sklearn.tree)
    )
    np.testing.assert_allclose(actual, expected, 1e-9)


@pytest.mark.parametrize("column", ["size", "day", "grade"])
def test_partial_dependence_methods_agree_on_a_factorial_design(column):
    levels = {
        "size": [1.0, 2.0],
        "day": pd.to_datetime(["2024-01-01", "2024-06-01"]),
        "grade": pd.CategoricalIndex(["low", "high"], ["low", "high"], ordered=True),
        "colour": ["red", "green", "blue"],
        "note": [1.0, np.nan],
    }
    table = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    model = DecisionTreeRegressor().fit(table, np.c_[y[:48], y[48:96]])
    recursion, brute = (
        partial_dependence(model, table, [column], method=method, categorical_features=[column])
        for method in ("recursion", "brute")
    )
    np.testing.assert_allclose(recursion.average, brute.average)
