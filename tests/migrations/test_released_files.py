"""Pickles and JSON written by purecart 0.1.0 load with the same fingerprints and predictions."""

import json
import pickle
import subprocess
import sys
from importlib import import_module

import joblib
import pytest
from sklearn.base import clone

import purecart as pc
from purecart.migrations import MOVED_NAMES
from tests.migrations import cases

EXPECTED = json.loads((cases.FIXTURE_DIRECTORY / "expected.json").read_text())
# scikit-learn warns about estimators that another version of it pickled.
pytestmark = pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")


@pytest.fixture(scope="module", params=["pickle", "joblib"])
def objects(request):
    load = {"pickle": pickle.load, "joblib": joblib.load}[request.param]
    with (cases.FIXTURE_DIRECTORY / f"objects.{request.param}").open("rb") as file:
        return load(file)


@pytest.mark.parametrize("name", EXPECTED["trees"])
def test_tree_keeps_fingerprint_and_predictions(objects, name):
    tree, text = objects["trees"][name], EXPECTED["json"][name]
    assert cases.describe_tree(tree) == EXPECTED["trees"][name]
    assert tree == pc.from_json(text) == pickle.loads(pickle.dumps(tree))
    assert pc.to_json(tree) == text


def test_bare_node_equals_root_of_its_tree(objects):
    assert objects["root"] == objects["trees"]["grown"].root


def test_strategies_equal_current_ones(objects):
    for name, expected in cases.create_strategies().items():
        assert objects["strategies"][name] == expected, name
        assert pickle.loads(pickle.dumps(objects["strategies"][name])) == expected, name


def test_size_choice_gets_defaults_for_new_fields(objects):
    choice = objects["size_choice"]
    assert choice.scoring == "error"
    assert choice.tree.n_leaves == choice.leaves[choice.chosen]


@pytest.mark.parametrize("name", EXPECTED["estimators"])
def test_estimator_keeps_predictions_and_can_be_refitted(objects, name):
    estimator = objects["estimators"][name]
    assert cases.describe_estimator(estimator) == EXPECTED["estimators"][name]
    repickled = pickle.loads(pickle.dumps(estimator))
    assert cases.describe_estimator(repickled) == EXPECTED["estimators"][name]
    expected = cases.fit_estimator(cases.create_estimators()[name])
    assert cases.fit_estimator(clone(estimator)).tree_ == expected.tree_


def test_pickle_loads_without_prior_import():
    script = "import pickle, sys; pickle.load(open(sys.argv[1], 'rb'))"
    path = cases.FIXTURE_DIRECTORY / "objects.pickle"
    subprocess.run([sys.executable, "-c", script, path], check=True)


def test_moved_names_resolve_and_leave_public_names_unchanged():
    packages = pc.composing, pc.criteria, pc.data, pc.growth, pc.pruning, pc.tree
    for module_name, resolvers in MOVED_NAMES.items():
        module = import_module(f"purecart.{module_name}")
        assert all(callable(getattr(module, name)) for name in resolvers)
        assert not hasattr(module, "unknown_name")
    for package in packages:
        assert all(getattr(package, name) is getattr(pc, name) for name in package.__all__)
