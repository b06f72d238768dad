"""Targets, weights and extras, and datasets as values."""

import copy
import pickle
import subprocess
import sys
from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import purecart as pc
from purecart import datasets
from purecart.data.hashing import compute_row_hashes
from purecart.engine.storage import get_column_index_cache
from tests.data.helpers import LIBRARIES, assert_datasets_equal


@pytest.mark.parametrize(
    ("y", "task", "classes"),
    [
        ([1, 0], None, (0, 1)),
        ([1.0, 0.0], None, ()),
        ([Decimal("0.5"), Decimal(1)], None, ()),
        ([True, False], None, (False, True)),
        (["10", "9"], None, ("10", "9")),
        (pd.Categorical(["a", "b"], ["c", "b", "a"], ordered=True), None, ("c", "b", "a")),
        ([1, 0], "regression", ()),
        ([True, False], "regression", ()),
        ([1.5, 0.5], "classification", (0.5, 1.5)),
    ],
)
def test_target_dtype_determines_task(y, task, classes):
    data = pc.dataset({"x": [1, 2]}, y, task=task)
    assert data.schema.targets == (pc.Column("y", "nominal" if classes else "numeric", classes),)
    assert data.y.dtype == (np.int32 if classes else np.float64)
    assert data["y"].tolist() == list(y)


def test_many_integer_targets_require_task():
    x = np.zeros((1000, 1))
    assert len(pc.dataset(x, np.arange(1000) % 50).classes) == 50
    assert len(pc.dataset(x, np.arange(1000), task="classification").classes) == 1000
    assert pc.dataset(x, np.arange(1000), kinds={"y": "numeric"}).schema.task == "regression"
    with pytest.raises(pc.DataError, match=r"'y'.*51 distinct.*task="):
        pc.dataset(x, np.arange(1000) % 51)


def test_multiple_targets_are_selected_by_name_or_value():
    table = {"x": [1, 2], "a": [3, 4], "b": [5, 6]}
    named = pc.dataset(table, ["a", "b"])
    assert named.y.tolist() == [[3, 5], [4, 6]]
    assert_datasets_equal(pc.dataset(pd.DataFrame(table), pd.DataFrame(table)[["a", "b"]]), named)
    for y in named.y, named.y.tolist():
        assert pc.dataset({"x": [1, 2]}, y)["y1"].tolist() == [5, 6]
    assert pc.dataset({"x": [1, 2]}, named.y[:, :1])["y"].tolist() == [3, 4]


def test_target_values_equal_to_column_names_are_classes():
    assert pc.dataset({"a": [1, 2, 3], "b": [1, 2, 3]}, ["a", "b", "a"]).classes == ("a", "b")
    assert pc.dataset(pd.DataFrame(2 * np.eye(2, 3)), [0, 1]).classes == (0, 1)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_target_series_from_table_is_not_a_feature(frame):
    table = frame({"x": [1, 2], "y": [0, 1]})
    assert_datasets_equal(pc.dataset(table, table["y"]), pc.dataset(table, "y"))
    with pytest.raises(pc.DataError, match="would leak the target"):
        pc.dataset(table, table["y"] + 1)
    other = pc.dataset(table, [2, 1])
    assert (other["y"].tolist(), other["y_"].tolist()) == ([0, 1], [2, 1])


@pytest.mark.parametrize("library", ["dict", "pandas nullable", "polars", "pyarrow"])
def test_zero_weight_row_is_dropped(library):
    table = {"x": ["a", "z", "b"], "n": [2**53, 2**53 + 1, 0], "y": [0, None, 1], "w": [2, 0, 3]}
    data = pc.dataset(LIBRARIES[library](table), "y", "w")
    assert_datasets_equal(
        data, pc.dataset({name: values[::2] for name, values in table.items()}, "y", "w")
    )
    assert data.positions.tolist() == [0, 2]
    assert data.classes == (0, 1)


def test_zero_weight_row_is_not_validated():
    assert pc.dataset({"x": [1, "?", 2]}, [0, 1, 0], [1, 0, 1])["x"].tolist() == [1, 2]


def test_extras_follow_rows_and_are_not_features():
    table = {"x": [1, 2, 3], "event": [True, False, False], "site": ["1", "2", "3"], "y": [0, 1, 1]}
    data = pc.dataset(table, "y", [1, 0, 1], extras=["event", "site"])
    assert list(data.schema.positions) == ["x"]
    assert data.extras["event"].dtype == bool
    assert data.take([1])["site"].tolist() == ["3"]
    by_value = pc.dataset(table, "y", [1, 0, 1], extras={"site": np.eye(3)})
    assert by_value["site"].tolist() == [[1, 0, 0], [0, 0, 1]]


@pytest.mark.parametrize("order", "CF")
def test_dataset_shares_no_memory_with_input(order):
    x, y, weights, extra = np.ones((4, 2), order=order), np.ones(4), np.ones(4), np.ones(4)
    for table in x, {"a": x[:, 0]}, pd.DataFrame(x, copy=False):
        data = pc.dataset(table, y, weights, extras={"e": extra})
        for stored in data.cells, data.y, data.weights, data["e"]:
            assert not stored.flags.writeable
            for original in x, y, weights, extra:
                assert original.flags.writeable
                assert not np.shares_memory(stored, original)


@pytest.mark.parametrize(
    "pair",
    [
        (1e-9, 2e-9),
        (1_700_000_000, 1_700_000_001),
        (2**53, 2**53 + 2),
        (1e308, 1.7e308),
        (1, np.inf),
        (datetime(2023, 11, 14), datetime(2023, 11, 14) + timedelta(microseconds=1)),
        np.array([1_700_000_000_000_000_123, 1_700_000_000_000_001_123], "M8[ns]"),
        np.array([1, 2], "m8[ns]"),
    ],
)
def test_close_and_large_values_stay_distinct(pair):
    low, high = pc.dataset({"x": pair}, ["a", "b"]).cells[:, 0]
    assert low < high


def test_degenerate_tables_are_accepted():
    assert pc.dataset({"x": [None], "c": ["a"]}, ["only"]).cells.shape == (1, 2)
    assert pc.dataset({"y": [0.5, 0.5]}, "y").cells.shape == (2, 0)
    assert pc.dataset(np.empty((2, 0)), [0, 1]).cells.shape == (2, 0)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copy_is_equal_and_drops_caches(clone):
    data = pc.dataset(datasets.labor(), "class", extras=["duration"]).take(np.arange(9))
    get_column_index_cache(data)["unpicklable"] = lambda: None
    assert data.schema.column("pension").codes["none"] == 1
    cloned = clone(data)
    assert_datasets_equal(cloned, data)
    assert hash(cloned.schema) == hash(data.schema)
    assert (get_column_index_cache(cloned), cloned._source) == ({}, None)
    assert cloned.cells.flags.f_contiguous
    assert not any(
        a.flags.writeable for a in (cloned.cells, cloned.y, cloned.weights, cloned["duration"])
    )


def test_row_hashes_ignore_order_and_weights():
    table = datasets.labor()
    reversed_table = {name: values[::-1] for name, values in reversed(table.items())}
    hashes = compute_row_hashes(pc.dataset(table, "class"))
    assert (
        compute_row_hashes(pc.dataset(reversed_table, "class", np.arange(1, 58)))[::-1] == hashes
    ).all()
    nans = pc.dataset({"x": np.array([np.nan, -np.nan, 0.0, -0.0])}, np.zeros(4))
    assert len(set(compute_row_hashes(nans))) == 2


def test_row_hashes_are_uniform_for_one_bit_differences():
    bits = np.arange(2**14)[:, None] >> np.arange(14) & 1
    hashes = compute_row_hashes(pc.dataset(bits, 0))
    assert len(set(hashes.tolist())) == len(hashes)
    bit_frequencies = (hashes[:, None] >> np.arange(64, dtype=np.uint64) & 1).mean(axis=0)
    assert np.abs(bit_frequencies - 0.5).max() < 0.03


def test_row_hashes_are_equal_in_process_without_frame_libraries():
    code = (
        "import sys; sys.modules.update(pandas=None, polars=None, pyarrow=None)\n"
        "import purecart as pc, purecart.datasets as tables\n"
        "from purecart.data.hashing import compute_row_hashes\n"
        "print(compute_row_hashes(pc.dataset(tables.labor(), 'class')).tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == str(
        compute_row_hashes(pc.dataset(datasets.labor(), "class")).tolist()
    )
