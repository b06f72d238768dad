"""The estimators keep scikit-learn's conventions, and work inside its other estimators."""

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import tree as theirs
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris, make_classification
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import purecart as pc
from purecart.kernels.thread_pool import get_default_thread_count
from purecart.sklearn import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    TreeClassifier,
    TreeRegressor,
)

ESTIMATORS = [DecisionTreeClassifier(), DecisionTreeRegressor(), TreeClassifier(), TreeRegressor()]
X, y = make_classification(400, 5, n_informative=3, n_redundant=0, shuffle=False, random_state=0)
X = X.astype(np.float32)


@parametrize_with_checks([*ESTIMATORS, TreeClassifier(pc.c45()), TreeClassifier(pc.id3())])
def test_estimator_passes_sklearn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_default_parameters_match_sklearn(kind):
    assert kind().get_params() == getattr(theirs, kind.__name__)().get_params()


@pytest.mark.parametrize(
    "wrap",
    [
        lambda stump: make_pipeline(StandardScaler(), stump),
        lambda stump: BaggingClassifier(stump, 5, max_features=0.8, random_state=0),
        lambda stump: AdaBoostClassifier(stump, n_estimators=8),
        lambda stump: CalibratedClassifierCV(stump, cv=3),
    ],
    ids=["pipeline", "bagging", "boosting", "calibration"],
)
def test_meta_estimator_results_match_sklearn(wrap):
    settings = {"max_depth": 2, "min_samples_leaf": 30, "criterion": "entropy"}
    ours, expected = (
        wrap(kind(**settings)).fit(X, y).predict_proba(X + np.float32(1e-3))
        for kind in (DecisionTreeClassifier, theirs.DecisionTreeClassifier)
    )
    np.testing.assert_allclose(ours, expected, atol=1e-6)


def test_boosting_rescales_normalised_weights():
    stump = TreeClassifier(pc.c45(max_depth=1))
    boosted = AdaBoostClassifier(stump, n_estimators=20).fit(X, y)
    assert boosted.estimators_[0].tree_.root.summary.weight == pytest.approx(len(y))
    assert boosted.score(X, y) > stump.fit(X, y).score(X, y)


def test_bagging_reseeds_strategy():
    stump = TreeClassifier(pc.random_cuts(pc.id3(max_depth=1)))
    bag = BaggingClassifier(stump, 4, bootstrap=False, random_state=0).fit(X, y)
    assert len({member.tree_ for member in bag.estimators_}) == 4


def test_inspection_finds_the_informative_columns():
    model = DecisionTreeRegressor(max_depth=3).fit(X, 3 * X[:, 1])
    importances = permutation_importance(model, X, 3 * X[:, 1], random_state=0).importances_mean
    assert importances.nonzero()[0].tolist() == [1]
    assert np.diff(partial_dependence(model, X, [1], grid_resolution=5).average).min() >= 0


def test_parallel_grid_search_matches_serial():
    grid = {"strategy__prune__confidence": [0.01, 0.4], "strategy__max_depth": [1, None]}
    serial, parallel = (
        GridSearchCV(TreeClassifier(pc.c45()), grid, cv=3, n_jobs=jobs, error_score="raise").fit(
            *load_iris(return_X_y=True)
        )
        for jobs in (1, 2)
    )
    assert parallel.best_params_["strategy__max_depth"] is None
    assert parallel.best_estimator_.tree_ == serial.best_estimator_.tree_
    assert (parallel.cv_results_["mean_test_score"] == serial.cv_results_["mean_test_score"]).all()


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_joblib_workers_limit_thread_count(backend):
    pool = joblib.Parallel(2, backend=backend)
    threads = pool(joblib.delayed(get_default_thread_count)() for _ in range(2))
    assert sum(threads) <= max(2, get_default_thread_count())


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_clone_and_joblib_preserve_model(estimator, tmp_path):
    model = clone(estimator).fit(pd.DataFrame(X).add_prefix("c"), y)
    joblib.dump(model, tmp_path / "model")
    assert joblib.load(tmp_path / "model").tree_ == model.tree_
    assert not hasattr(clone(model), "tree_")


def test_only_sample_weight_is_routed():
    with sklearn.config_context(enable_metadata_routing=True):
        routing = DecisionTreeClassifier().get_metadata_routing()
    assert routing.fit.requests == {"sample_weight": None}
    assert routing.predict.requests == routing.predict_proba.requests == {}
