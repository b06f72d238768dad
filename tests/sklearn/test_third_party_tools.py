"""SHAP, skl2onnx, skops and dtreeviz accept the result of `to_sklearn`."""

import shutil

import numpy as np
import pytest
from sklearn.datasets import load_iris

from purecart.sklearn import DecisionTreeClassifier, to_sklearn
from tests.sklearn.test_to_sklearn import ESTIMATORS, fit_with_missing_values, make_boundary_rows


@pytest.fixture(params=ESTIMATORS, ids=repr)
def case(request):
    """The converted model, float32 rows around its thresholds, and purecart's outputs for them."""
    estimator, X = fit_with_missing_values(request.param)
    model = to_sklearn(estimator)
    rows = np.r_[X[:100].astype(np.float32), make_boundary_rows(X, model)[:200]]
    return model, rows, getattr(estimator, "predict_proba", estimator.predict)(rows)


def test_shap_values_add_up_to_the_prediction(case):
    shap = pytest.importorskip("shap")
    model, rows, expected = case
    explanation = shap.TreeExplainer(model)(rows)
    actual = explanation.values.sum(1) + explanation.base_values
    np.testing.assert_allclose(actual, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("module", "session_class"),
    [("onnx.reference", "ReferenceEvaluator"), ("onnxruntime", "InferenceSession")],
)
def test_onnx_model_makes_the_same_predictions(case, module, session_class):
    skl2onnx = pytest.importorskip("skl2onnx")
    runtime = pytest.importorskip(module, reason=f"{module} is not installed for this Python")
    model, rows, expected = case
    options = {"zipmap": False} if hasattr(model, "classes_") else None
    graph = skl2onnx.to_onnx(model, rows[:1], options=options)
    outputs = getattr(runtime, session_class)(graph.SerializeToString()).run(None, {"X": rows})
    np.testing.assert_allclose(outputs[-1].reshape(expected.shape), expected, 1e-6, 1e-6)


def test_skops_round_trip_keeps_the_predictions(case):
    skops_io = pytest.importorskip("skops.io")
    model, rows, expected = case
    restored = skops_io.loads(skops_io.dumps(model), trusted=["sklearn.tree._tree.Tree"])
    np.testing.assert_allclose(getattr(restored, "predict_proba", restored.predict)(rows), expected)


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_dtreeviz_draws_the_tree():
    dtreeviz = pytest.importorskip("dtreeviz")
    X, y = load_iris(return_X_y=True)
    model = to_sklearn(DecisionTreeClassifier(max_depth=1).fit(X, y))
    visualizer = dtreeviz.model(model, X, y, feature_names=list("abcd"), target_name="species")
    assert "c < 2.45" in visualizer.explain_prediction_path(X[0])
    assert "<svg" in visualizer.view().svg()
