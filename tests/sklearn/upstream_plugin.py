"""A pytest plugin that runs scikit-learn's installed tests with the drop-ins as its tree classes.

It writes the outcome of each test, and whether it fits a drop-in, to the JSON file `--outcomes`.
"""

import functools
import inspect
import json
import re
from pathlib import Path

import pytest
import sklearn.ensemble._bagging
import sklearn.ensemble._weight_boosting
import sklearn.inspection
import sklearn.tree

import purecart.sklearn
from purecart.kernels.tiering import start_compiling
from purecart.sklearn.base import TreeEstimator

#: The modules that tests import the classes from, or whose ensembles default to them.
PATCHED_MODULES = (sklearn.tree, sklearn.ensemble._bagging, sklearn.ensemble._weight_boosting)

outcomes = {}
drop_in_calls = []


def pytest_addoption(parser):
    parser.addoption("--outcomes", type=Path)


def pytest_configure():
    start_compiling()
    for module in PATCHED_MODULES:
        for name in ("DecisionTreeClassifier", "DecisionTreeRegressor"):
            setattr(module, name, getattr(purecart.sklearn, name))

    fit = TreeEstimator.fit

    @functools.wraps(fit)
    def record_fit(estimator, *args, **kwargs):
        drop_in_calls.append(type(estimator))
        return fit(estimator, *args, **kwargs)

    TreeEstimator.fit = record_fit


def may_fit_drop_in(item):
    """Return False for tests of other estimators, which would take most of the time."""
    if re.search("ExtraTree|Forest|test_sparse_(classification|regression)", item.name):
        return False
    if "inspection" not in item.module.__name__:
        return True
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return "DecisionTree" in inspect.getsource(item.function) + repr(parameters)


def pytest_collection_modifyitems(items):
    items[:] = filter(may_fit_drop_in, items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.when == "setup":
        drop_in_calls.clear()
    if call.when == "call" or not report.passed:
        outcomes[f"{item.path.stem}::{item.name}"] = {
            "outcome": report.outcome,
            "uses_drop_in": bool(drop_in_calls),
            "error": call.excinfo.exconly() if report.failed and call.excinfo else "",
        }
    return report


def pytest_sessionfinish(session):
    session.config.getoption("outcomes").write_text(json.dumps(outcomes, indent=1))
