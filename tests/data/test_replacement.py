"""`with_target` and `with_weights` equal a new dataset, and reuse the column index."""

import pickle
from unittest.mock import Mock

import attrs
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import purecart as pc
from purecart.engine.column_index import ColumnIndex
from purecart.pruning.folds import make_folds
from tests.data.helpers import assert_datasets_equal

RNG = np.random.default_rng(0)
# Duplicate rows make the quantile sample of `Binned` depend on the target.
FEATURES = RNG.normal(size=(200, 3))[RNG.integers(0, 200, 300)]
LABELS = (FEATURES[:, 0] > 0).astype(int)
RESIDUALS = FEATURES[:, 1] + RNG.normal(size=300)
COUNTS = RNG.integers(0, 4, 300)
EXACT = pc.cart(max_depth=4)
BINNED = attrs.evolve(EXACT, storage=pc.Binned(8))


@pytest.fixture
def index_builder(monkeypatch):
    """Return a spy on the function that sorts and bins the columns."""
    spy = Mock(wraps=ColumnIndex.from_dense)
    monkeypatch.setattr(ColumnIndex, "from_dense", spy)
    return spy


@pytest.mark.parametrize("strategy", [EXACT, BINNED], ids=["exact", "binned"])
@pytest.mark.parametrize("weights", [None, COUNTS + 0.5, COUNTS], ids=["none", "positive", "zeros"])
@pytest.mark.parametrize("y", [RESIDUALS, 1 - LABELS], ids=["regression", "classification"])
def test_replacement_grows_same_tree_as_new_dataset(strategy, weights, y):
    data = pc.dataset(FEATURES, LABELS)
    pc.grow(strategy, data)
    actual, expected = data.with_target(y), pc.dataset(FEATURES, y, weights)
    actual = actual if weights is None else actual.with_weights(weights)
    assert_datasets_equal(actual, expected)
    assert actual.positions.tolist() == expected.positions.tolist()
    assert pc.grow(strategy, actual) == pc.grow(strategy, expected)


@pytest.mark.parametrize("weights", [COUNTS + 1, COUNTS], ids=["positive", "zeros"])
def test_boosting_loop_sorts_once(index_builder, weights):
    data = pc.dataset(FEATURES, LABELS)
    for shift in range(3):
        data = data.with_target(np.roll(RESIDUALS, shift))
        pc.grow(EXACT, data.with_weights(np.roll(weights, shift)))
    pc.grow(EXACT, data)
    pc.grow(EXACT, data.take(COUNTS > 0))
    assert index_builder.call_count == 1


def test_boosting_loop_bins_once(index_builder):
    data = pc.dataset(FEATURES, LABELS)
    for shift in range(3):
        pc.grow(BINNED, data.with_target(np.roll(RESIDUALS, shift)).with_weights(COUNTS + 1))
    assert index_builder.call_count == 1


def test_replacement_keeps_sparse_features_and_extras():
    matrix = scipy.sparse.csr_array(FEATURES * (FEATURES > 1.5))
    data = pc.dataset(matrix, LABELS, extras={"e": COUNTS}).with_target(np.c_[RESIDUALS, COUNTS])
    assert scipy.sparse.issparse(data.stored)
    assert_datasets_equal(data, pc.dataset(matrix, np.c_[RESIDUALS, COUNTS]))
    assert data.with_weights(COUNTS)["e"].tolist() == COUNTS[COUNTS > 0].tolist()


def test_replacement_copies_its_argument():
    values = np.arange(1.0, 301.0)
    data = pc.dataset(FEATURES, LABELS).with_target(values).with_weights(values)
    values[0] = 7
    assert (data.y[0], data.weights[0]) == (1, 1)


def test_with_target_accepts_task_and_previous_name():
    data = pc.dataset({"x": [1, 2], "price": [0.5, 1.5]}, "price")
    replaced = data.with_target(pd.Series([1, 0], name="price"), "regression")
    assert replaced.schema.targets == (pc.Column("price"),)


@pytest.mark.parametrize(
    ("method", "argument", "message"),
    [
        ("with_target", [0.5, 1.5], "'y' has 2 values"),
        ("with_target", [0.5, None, 1.5], "row 1 is missing"),
        ("with_target", [1.0, 2.0, 4.0], "equals column 'a'"),
        ("with_target", "a", "y must have one value per row"),
        ("with_target", ["a"], "y names the feature 'a'"),
        ("with_weights", [1, -1, 1], "row 1 has -1"),
        ("with_weights", [0, 0, 0], "add up to 0"),
        ("with_weights", [1, 1], "'weights' has 2 values"),
        ("with_weights", None, "weights must have one value per row"),
    ],
)
def test_invalid_replacement_raises(method, argument, message):
    data = pc.dataset({"a": [1, 2, 4], "b": [0, 0, 1]}, list("pqp"))
    with pytest.raises(pc.PurecartError, match=message):
        getattr(data, method)(argument)


@pytest.mark.parametrize(
    "data",
    [
        pc.dataset({"x": [1, 2, 3, 4]}, list("abab"), [1, 1, 1, 0]),
        pc.dataset({"x": [1, 2, 3, None], "y": [*"aba", None]}, "y"),
        pc.dataset({"x": [1, 2, 3, 4]}, list("abab")).with_weights([1, 1, 1, 0]),
    ],
)
def test_fold_labels_may_cover_dropped_last_rows(data):
    for derived in data, data.take([0, 1, 2]), data.with_target([0.5] * 3):
        restored = pickle.loads(pickle.dumps(derived))
        assert make_folds(restored, [0, 1, 1, 0], 0).count_held_out(1).tolist() == [0, 1, 1]
        with pytest.raises(pc.SettingError, match="5 labels"):
            make_folds(restored, [0, 1, 1, 0, 1], 0)
