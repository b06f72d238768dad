"""On data without ties, the estimators give scikit-learn's model for every parameter."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import tree as theirs

from purecart import sklearn as ours

SETTINGS = [
    {},
    {"max_depth": 3},
    {"min_samples_split": 60},
    {"min_samples_split": 0.21},
    {"min_samples_leaf": 0.061},
    {"min_weight_fraction_leaf": 0.07},
    {"max_leaf_nodes": 11},
    {"max_leaf_nodes": 14, "max_depth": 4},
    {"max_leaf_nodes": 14, "ccp_alpha": 0.008},
    {"min_impurity_decrease": 0.008},
    {"ccp_alpha": 0.008},
    {"max_features": 1.0},
    {"monotonic_cst": [1, -1, 0, 0]},
    {"monotonic_cst": [1, 0, 1, -1], "max_leaf_nodes": 9},
    {"monotonic_cst": [1, -1, 0, 0], "ccp_alpha": 0.004},
]
CRITERIA = ["gini", "entropy", "log_loss", "squared_error", "poisson", "absolute_error"]


def make_problem(criterion, seed, *, missing_fraction=0.0, classes=2, row_count=400):
    """Return X, y and weights. The weights are all different, so that scores seldom tie."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 4)).astype(np.float32)
    y = X[:, 0] - X[:, 1] + np.sin(3 * X[:, 0] * X[:, 2]) + 1.5 * rng.normal(size=row_count)
    X[rng.random(X.shape) < missing_fraction] = np.nan
    weights = rng.uniform(0.5, 2, row_count) * (rng.random(row_count) > 0.1)
    if criterion in CRITERIA[:3]:
        return X, np.digitize(y, np.linspace(-2, 2, classes + 1)[1:-1]), weights
    return X, np.exp(y / 3), weights


def fit_both_estimators(criterion, X, y, weights, **settings):
    name = "DecisionTreeClassifier" if criterion in CRITERIA[:3] else "DecisionTreeRegressor"
    settings = {"criterion": criterion, "min_samples_leaf": 15, "random_state": 0, **settings}
    return [getattr(module, name)(**settings).fit(X, y, weights) for module in (ours, theirs)]


def assert_same_model(model, expected, X):
    assert model.get_n_leaves() == expected.get_n_leaves() > 1
    assert model.get_depth() == expected.get_depth()
    np.testing.assert_array_equal(model.apply(X), expected.apply(X))
    paths, expected_paths = model.decision_path(X), expected.decision_path(X)
    assert type(paths) is type(expected_paths)
    assert (paths != expected_paths).nnz == 0
    for method in ("predict", "predict_proba"):
        if hasattr(expected, method):
            actual, expected_value = getattr(model, method)(X), getattr(expected, method)(X)
            np.testing.assert_allclose(actual, expected_value, rtol=1e-9, atol=1e-12, strict=True)
    np.testing.assert_allclose(model.feature_importances_, expected.feature_importances_, atol=1e-9)


@pytest.mark.parametrize("missing_fraction", [0, 0.1])
@pytest.mark.parametrize(
    ("criterion", "settings"),
    [
        (criterion, settings)
        for criterion in CRITERIA
        for settings in SETTINGS
        if not (criterion == "absolute_error" and "monotonic_cst" in settings)
    ],
    ids=str,
)
def test_parameter_matches_sklearn(criterion, settings, missing_fraction):
    seed = SETTINGS.index(settings)
    model, expected = fit_both_estimators(
        criterion, *make_problem(criterion, seed, missing_fraction=missing_fraction), **settings
    )
    assert_same_model(model, expected, make_problem(criterion, 99, missing_fraction=0.1)[0])


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3, 2: 0.5}, {0: 0, 1: 1, 2: 1}], ids=str)
def test_class_weight_matches_sklearn(class_weight):
    X, y, weights = make_problem("gini", 0, classes=3)
    settings = {"class_weight": class_weight, "min_weight_fraction_leaf": 0.05}
    assert_same_model(*fit_both_estimators("gini", X, y, weights, **settings), X)


@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
@pytest.mark.parametrize("settings", [{}, {"ccp_alpha": 0.004}, {"min_impurity_decrease": 0.004}])
def test_multiple_targets_match_sklearn(criterion, settings):
    X, y, weights = make_problem(criterion, 0)
    assert_same_model(
        *fit_both_estimators(criterion, X, np.c_[y, np.exp(X[:, 3])], weights, **settings), X
    )


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_input_matches_sklearn(kind):
    X, y, weights = make_problem("squared_error", 0)
    X = kind(np.where(abs(X) < 0.5, 0, X))
    assert_same_model(*fit_both_estimators("squared_error", X, y, weights), X)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_pruning_path_matches_sklearn(criterion):
    X, y, weights = make_problem(criterion, 1, classes=3)
    path, expected = (
        model.cost_complexity_pruning_path(X, y, weights)
        for model in fit_both_estimators(criterion, X, y, weights, ccp_alpha=0.01)
    )
    np.testing.assert_allclose(path.ccp_alphas, expected.ccp_alphas, rtol=1e-8)
    np.testing.assert_allclose(path.impurities, expected.impurities, rtol=1e-8)


@pytest.mark.parametrize("max_features", [None, "sqrt", "log2", 3, 0.35, 0.01, 50])
def test_max_features_matches_sklearn(max_features):
    X = np.random.default_rng(0).normal(size=(40, 30))
    model, expected = fit_both_estimators("gini", X, X[:, 0] > 0, None, max_features=max_features)
    assert model.max_features_ == expected.max_features_


@pytest.mark.parametrize("settings", [{"splitter": "random"}, {"max_features": 2}], ids=str)
def test_random_trees_are_seeded_and_match_sklearn_on_average(settings):
    X, y, weights = make_problem("squared_error", 0, row_count=150)

    def grown(state):
        return fit_both_estimators(
            "squared_error", X, y, weights, max_depth=2, random_state=state, **settings
        )

    pairs = [grown(seed) for seed in range(150)]
    probabilities = np.mean([[model.feature_importances_ for model in pair] for pair in pairs], 0)
    np.testing.assert_allclose(*probabilities, atol=0.1)
    assert grown(3)[0].tree_ == pairs[3][0].tree_
    generator = np.random.RandomState(0)
    assert len({grown(generator)[0].tree_ for _ in range(10)}) > 1
