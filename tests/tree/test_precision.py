"""float32 and float16 features are compared with thresholds at their own precision."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from attrs import evolve
from scipy import sparse

import purecart as pc
from purecart.tree.precision import round_thresholds

VALUES = np.repeat([0.1, 0.2, 0.3], 3)
LABELS = list("aaabbbccc")
CONTAINERS = {
    "array": lambda x: x[:, None],
    "dict": lambda x: {"x0": x},
    "scalars": lambda x: {"x0": list(x)},
    "rows": lambda x: [[value] for value in x],
    "pandas": lambda x: pd.DataFrame({"x0": x}),
    "polars": lambda x: pl.DataFrame({"x0": x}),
    "pyarrow": lambda x: pa.table({"x0": x}),
}


@pytest.fixture(scope="module")
def tree():
    return pc.grow(pc.c45(), pc.dataset(VALUES[:, None], LABELS))


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("container", CONTAINERS)
def test_narrow_floats_reach_the_leaves_of_their_float64_rows(tree, container, dtype):
    table = CONTAINERS[container](VALUES.astype(dtype))
    assert pc.predict(tree, table).tolist() == LABELS
    assert pc.apply(tree, table).tolist() == pc.apply(tree, VALUES[:, None]).tolist()


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("container", CONTAINERS)
def test_dataset_keeps_the_precision_of_its_table(tree, container, dtype):
    data = pc.dataset(CONTAINERS[container](VALUES.astype(dtype)), LABELS)
    for derived in (
        data,
        data.take(range(9)),
        data.with_weights(np.arange(9) + 1),
        evolve(data, weights=2 * data.weights),
        pickle.loads(pickle.dumps(data)),
    ):
        assert pc.predict(tree, derived).tolist() == LABELS
        assert pc.prune_reduced_error(tree, derived) == tree


def test_dataset_of_another_schema_keeps_its_precision(tree):
    data = pc.dataset({"other": list("uvw") * 3, "x0": VALUES.astype(np.float32)}, LABELS)
    assert pc.predict(tree, data).tolist() == LABELS


def test_sparse_dataset_keeps_its_precision(tree):
    matrix = sparse.csr_array(np.append(VALUES, np.zeros(90)).astype(np.float32)[:, None])
    data = pc.dataset(matrix, LABELS + ["a"] * 90)
    assert pc.predict(tree, data)[:9].tolist() == LABELS
    assert pc.choose_size(tree, validation=data).errors[0] == 0


def test_replaced_cells_are_compared_exactly(tree):
    data = pc.dataset(VALUES.astype(np.float32)[:, None], LABELS)
    assert pc.predict(tree, evolve(data, cells=data.cells.copy()))[0] == "b"


def test_sparse_and_nullable_float32(tree):
    matrix = VALUES.astype(np.float32)[:, None]
    for table in sparse.csr_array(matrix), pd.DataFrame(matrix, dtype="Float32"):
        assert pc.predict(tree, table).tolist() == LABELS


def test_single_rows_and_explanations(tree):
    value = np.float32(0.1)
    for row in {"x0": value}, [value], np.array([value]), pd.Series({"x0": value}):
        assert pc.predict(tree, row).tolist() == ["a"]
        assert pc.explain(tree, row) == pc.explain(tree, [0.1])


def test_float64_features_are_compared_exactly(tree):
    assert pc.predict(tree, [float(np.float32(0.1))]).tolist() == ["b"]


def test_surrogate_thresholds_are_rounded():
    data = pc.dataset({"x": VALUES[:6], "z": VALUES[:6]}, LABELS[:6])
    grown = pc.grow(pc.cart(min_split=2, min_leaf=1), data)
    surrogate = pc.Surrogate(pc.Threshold("z", 0.1))
    tree = evolve(grown, root=evolve(grown.root, surrogates=(surrogate,)))
    table = {"x": [None, None], "z": np.float32([0.1, 0.2])}
    assert pc.predict(tree, table).tolist() == ["a", "b"]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_adjacent_narrow_floats_stay_separated(dtype):
    values = (1 + np.arange(8) * np.finfo(dtype).eps).astype(dtype)[:, None]
    tree = pc.grow(pc.cart(min_split=2, min_leaf=1), pc.dataset(values, list("abababab")))
    assert pc.predict(tree, values).tolist() == list("abababab")


def test_thresholds_out_of_range_are_not_rounded():
    thresholds = np.array([1e300, -1e300, np.inf, 0.0])
    assert round_thresholds(thresholds, np.float32).tolist() == thresholds.tolist()


def test_held_out_tables_are_routed_as_in_prediction(tree):
    table = {"x0": VALUES.astype(np.float32), "y": LABELS}
    assert pc.prune_reduced_error(tree, table) == tree
