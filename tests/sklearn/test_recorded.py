"""The estimators give the trees, predictions and figures recorded from scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from attrs import evolve

from purecart.sklearn import DecisionTreeClassifier, DecisionTreeRegressor
from tests.conformance.cases import load_cases
from tests.conformance.compare import is_close, iter_node_differences

#: Balanced classes tie at the root, whose label scikit-learn leaves to rounding error. No row
#: gets that label, since the root is split.
TIED_LABELS = {"sklearn-credit-g-balanced": ["(): prediction is good, not bad"]}


@pytest.mark.parametrize("case", load_cases("sklearn"), ids=repr)
def test_estimator_matches_recorded_case(case):
    kind = DecisionTreeClassifier if case["classes"] else DecisionTreeRegressor
    table, recorded, extras = pd.DataFrame(case.table), case["predictions"], case["extras"]
    y = case.data[case["target"]]
    if case["classes"]:
        y = np.array([case["classes"].index(label) for label in y])
    training = table.iloc[case["train_rows"]], y, case["weights"]
    model = kind(**case["options"]["params"]).fit(*training)

    if case["classes"]:
        assert np.take(case["classes"], model.predict(table)).tolist() == recorded["prediction"]
        assert is_close(model.predict_proba(table), recorded["proba"])
        model.tree_ = set_class_labels(model.tree_, case["classes"])
    else:
        assert is_close(model.predict(table), recorded["prediction"])
    assert list(iter_node_differences(case, model.tree_)) == TIED_LABELS.get(repr(case), [])
    assert is_close(model.feature_importances_, [extras["importance"].get(c, 0) for c in table])

    if extras["pruning_path"]:
        path = model.cost_complexity_pruning_path(*training)
        alphas, impurities = (np.array(extras["pruning_path"][key]) for key in path)
        # scikit-learn cuts tied links one at a time.
        last = np.diff(alphas, append=np.inf) > 1e-10 * alphas + 1e-15
        assert is_close([path.ccp_alphas, path.impurities], [alphas[last], impurities[last]])


def set_class_labels(tree, classes):
    """Replace class indices with `classes`, which need not be sorted."""
    target = evolve(tree.schema.targets[0], levels=classes)
    return evolve(tree, schema=evolve(tree.schema, targets=[target]))
