"""A converted tree predicts exactly what scikit-learn's does."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

import purecart as pc
from purecart.sklearn import from_sklearn

rng = np.random.default_rng(0)
X = rng.normal(size=(300, 3)) * [1, 1e-3, 1e9]
score = X[:, 0] + 1e3 * X[:, 1] + rng.normal(size=300)
X[(score > 1) & (rng.random(300) < 0.5), 2] = np.nan
X[::9, 0] = np.nan
labels, weights = np.where(score > 0, "high", "low"), rng.uniform(0.1, 2, 300)


def make_boundary_rows(model):
    """Return rows that reach each split, with values on and next to its threshold."""
    source, path_matrix, rows = model.tree_, model.decision_path(X).tocsc(), [X]
    for node in np.flatnonzero((source.children_left > 0) & np.isfinite(source.threshold)):
        threshold = np.float32(source.threshold[node])
        float32_values = np.array(
            [np.nextafter(threshold, -np.inf), threshold, np.nextafter(threshold, np.inf)], float
        )
        marks = np.r_[
            float32_values, (float32_values[1:] + float32_values[:-1]) / 2, source.threshold[node]
        ]
        values = np.r_[marks, np.nextafter(marks, -np.inf), np.nextafter(marks, np.inf), np.nan]
        moved = np.tile(X[path_matrix.indices[path_matrix.indptr[node]]], (len(values), 1))
        moved[:, source.feature[node]] = values
        rows.append(moved)
    return np.concatenate(rows)


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(random_state=0).fit(X, labels),
        DecisionTreeClassifier(max_leaf_nodes=9, random_state=0).fit(X, labels, weights),
        DecisionTreeClassifier(monotonic_cst=[-1, -1, 0], random_state=0).fit(X, labels),
        ExtraTreeClassifier(ccp_alpha=0.003, random_state=0).fit(X, score.round()),
        RandomForestClassifier(1, random_state=0).fit(X, labels).estimators_[0],
        DecisionTreeRegressor(random_state=0).fit(X, np.c_[score, weights]),
        DecisionTreeRegressor(criterion="poisson", random_state=0).fit(X, np.exp(score)),
        ExtraTreeRegressor(random_state=0).fit(X, score),
        GradientBoostingRegressor(n_estimators=1).fit(np.nan_to_num(X), score).estimators_[0, 0],
        DecisionTreeRegressor().fit(X, np.ones(300)),
    ],
    ids=range(10),
)
def test_predictions_match_at_threshold_boundaries(model):
    tree, rows = from_sklearn(model), make_boundary_rows(model)
    assert (tree.n_leaves, tree.depth) == (model.get_n_leaves(), model.get_depth())
    np.testing.assert_array_equal(pc.predict(tree, rows), model.predict(rows))
    if tree.classes:
        np.testing.assert_array_equal(pc.predict_proba(tree, rows), model.predict_proba(rows))
    np.testing.assert_allclose(list(pc.importances(tree).values()), model.feature_importances_)


def test_conversion_preserves_rounding_tie():
    model = DecisionTreeClassifier().fit([[0]] * 3, [0, 1, 1], [0.3, 0.1, 0.2])
    assert pc.predict(from_sklearn(model), [[0]]).tolist() == model.predict([[0]]).tolist() == [1]


def test_converted_tree_supports_pruning_and_export():
    table, settings = pd.DataFrame(X, columns=list("abc")), {"max_depth": 4, "random_state": 0}
    tree = from_sklearn(DecisionTreeClassifier(**settings).fit(table, labels), target="level")
    pruned = DecisionTreeClassifier(ccp_alpha=0.01, **settings).fit(table, labels)
    assert tree.root.summary.counts == tuple(np.unique(labels, return_counts=True)[1])
    assert pc.prune_cost_complexity(tree, alpha=0.01, risk="impurity") == from_sklearn(
        pruned, target="level"
    )
    assert pc.prune_error_based(tree, pc.dataset(table, pd.Series(labels, name="level"))) != tree
    assert f"{tree.root.question.column} <=" in pc.to_text(tree)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (RandomForestClassifier(), {}, "estimators_"),
        (DecisionTreeClassifier(), {}, "not fitted"),
        (DecisionTreeClassifier().fit(X, np.c_[labels, labels]), {}, "multi-output"),
        (DecisionTreeClassifier().fit(X, labels), {"names": ["a"]}, "3 columns"),
    ],
)
def test_invalid_model_raises(model, options, message):
    with pytest.raises(pc.PurecartError, match=message):
        from_sklearn(model, **options)
