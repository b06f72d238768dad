"""Trees and datasets as data frames."""

from datetime import UTC, datetime, time, timedelta

import narwhals
import numpy as np
import pytest
import scipy.sparse
from attrs import evolve
from hypothesis import given, settings

import purecart as pc
from purecart.testing import datasets
from tests.export.helpers import fit_weather_tree, make_chain

each_library = pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])


def get_columns(frame):
    return narwhals.from_native(frame).to_dict(as_series=False)


def assert_equal_datasets(actual, expected):
    assert actual.schema == expected.schema
    for name in "cells", "y", "weights":
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name))


@each_library
def test_frame_has_a_row_for_each_node(library):
    tree = fit_weather_tree()
    columns = get_columns(pc.to_frame(tree, library=library))
    assert columns["node"] == list(range(8))
    assert tuple(pc.node_at(tree, path) for path in columns["path"]) == tree.nodes
    assert {name: values[2] for name, values in columns.items() if name != "path"} == {
        "node": 2,
        "depth": 1,
        "is_leaf": False,
        "condition": "outlook = rainy",
        "weight": 5,
        "impurity": pytest.approx(0.97095, 1e-5),
        "prediction": "yes",
        "count_no": 2,
        "count_yes": 3,
        "probability_no": 0.4,
        "probability_yes": 0.6,
    }


@each_library
def test_single_leaf_converts(library):
    columns = get_columns(pc.to_frame(pc.snip(fit_weather_tree(), 0), library=library))
    assert [list(path) for path in columns["path"]] == [[]]


def test_error_equals_that_of_the_snipped_node():
    labor = pc.dataset(pc.datasets.labor(), target="class")
    weighted = labor.with_weights(np.arange(1.0, len(labor) + 1))
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 2))
    numbers = pc.dataset(x, 1e9 + x.sum(1) + rng.normal(size=60))
    linear = evolve(pc.cart(max_depth=2), finish=pc.LinearLeaves())
    for strategy, data in (pc.c45(), weighted), (pc.cart(max_depth=3), numbers), (linear, numbers):
        tree, held_out = pc.grow(strategy, data.take(slice(0, None, 2))), data.take(slice(1, 99, 2))
        frame = pc.to_frame(tree, held_out)
        assert frame.equals(pc.to_frame(tree, held_out.take(slice(None, None, -1))))
        assert frame["rows"][frame["is_leaf"]].sum() == pytest.approx(len(held_out))
        for number, node in enumerate(tree.nodes):
            rows = pc.rows_at(tree, held_out, number)
            if not len(rows):
                assert frame["rows"][number] == 0 and np.isnan(frame["error"][number])
                continue
            predictions = pc.predict(evolve(tree, root=pc.Leaf(node.summary)), rows)
            errors = predictions != rows["class"] if tree.classes else (predictions - rows.y) ** 2
            assert frame["error"][number] == pytest.approx(np.average(errors, weights=rows.weights))


def test_error_uses_priors_and_loss():
    table = {"x": [0, 0, 0, 0], "y": [*"aaab"]}
    tree = pc.grow(pc.cart(priors="balanced", loss=[[0, 3], [5, 0]]), pc.dataset(table, "y"))
    assert pc.to_frame(tree, table).loc[0, ["prediction", "error"]].tolist() == ["b", 1.5]


def test_several_targets_have_a_value_column_each():
    data = pc.dataset({"x": [0, 1], "u": [0.0, 2], "v": [0.0, 4]}, ["u", "v"])
    frame = pc.to_frame(pc.grow(pc.cart(), data), data)
    assert frame.loc[0, ["value_u", "value_v", "error"]].tolist() == [1, 2, 2.5]


def test_leaf_model_gives_values_and_error():
    leaf = pc.LeafModel(
        lambda rows: [rows.y.min(), rows.y.max()],
        lambda value, rows: value[1] - rows.y,
        ["low", "high"],
    )
    data = pc.dataset({"x": [0, 0, 1, 1]}, [1.0, 2.0, 10.0, 14.0])
    strategy = evolve(pc.cart(), leaf=leaf)
    tree = pc.grow(strategy, data)
    frame = pc.to_frame(tree, data, strategy=strategy)
    assert frame.loc[2, ["value_low", "value_high", "rows", "error"]].tolist() == [10, 14, 2, 2]
    assert "→ (10, 14.0)" in pc.to_text(tree, number_format={"high": ".1f"})
    with pytest.raises(pc.SettingError, match="strategy="):
        pc.to_frame(tree, data)


def test_deep_tree_converts():
    frame = pc.to_frame(make_chain(1500), {"x": [2000], "z": [0], "y": ["a"]})
    assert frame["depth"].max() == 1500 and frame["rows"].sum() == 1501


@settings(max_examples=40)
@given(datasets())
def test_pandas_frame_reads_back_to_an_equal_dataset(data):
    frame, names = pc.to_frame(data), [target.name for target in data.schema.targets]
    weights = "weight" if "weight" in frame else None
    assert_equal_datasets(pc.dataset(frame, names if len(names) > 1 else names[0], weights), data)


@each_library
def test_every_kind_reads_back(library):
    table = {
        "weight": [1.5, None, 3],
        "text": ["1", None, "2024-01-01"],
        "flag": [True, None, False],
        "size": ["small", "large", None],
        "local": np.array(["1970-01-01T00:00:00.000000001", "NaT", "1969-12-31"], "M8[ns]"),
        "zoned": [datetime(2024, 1, 1, 5, tzinfo=UTC), None, datetime(1950, 1, 1, tzinfo=UTC)],
        "time": [time(1, 2, 3, 4), None, time(23)],
        "duration": [timedelta(days=-1), None, timedelta(microseconds=1)],
        "y": [30, 10, 30],
    }
    kinds = {"text": "nominal", "size": pc.Column("size", "ordinal", ["small", "medium", "large"])}
    data = pc.dataset(table, "y", [1, 2, 0.5], kinds=kinds, extras={"group": [*"pqp"]})
    actual = pc.dataset(data.to_frame(library), "y", "weight_", extras=["group"])
    assert_equal_datasets(actual, data)
    assert actual["group"].tolist() == [*"pqp"]


def test_sparse_dataset_converts_to_a_writable_frame():
    data = pc.dataset(scipy.sparse.eye_array(20).tocsr(), np.arange(20.0))
    frame = data.to_frame()
    assert_equal_datasets(pc.dataset(frame, data.schema.targets[0].name), data)
    frame.iloc[0, 0] = 7
    assert data["x0"][0] == 1


def test_invalid_arguments_are_rejected():
    data = pc.dataset(pc.datasets.weather(), target="play")
    with pytest.raises(pc.SettingError, match="library"):
        pc.to_frame(fit_weather_tree(), library="excel")
    with pytest.raises(pc.SettingError, match="data applies only to a tree"):
        pc.to_frame(data, "polars")
    with pytest.raises(pc.WrongTypeError, match="tree must be a Tree"):
        pc.to_frame(fit_weather_tree().root)
