"""New rows are encoded as the training rows were."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import purecart as pc
from purecart.data.encoding import encode_dataset, encode_features
from tests.data.helpers import LIBRARIES, assert_datasets_equal

TABLE = {
    "sky": ["sun", "rain", "sun"],
    "zone": [1, 2, 3],
    "heat": [9.5, 3.0, None],
    "y": list("aba"),
}
DATA = pc.dataset(TABLE, "y", kinds={"zone": "nominal"})
NUMERIC = pc.dataset(np.eye(3), [0, 1, 1]).schema
ALL = (0, 1, 2)


@pytest.mark.parametrize("library", LIBRARIES)
def test_columns_match_by_name_and_levels_by_value(library):
    table = {"other": ["1,5", "?"], "heat": [1, 2], "zone": [1.0, 7.0], "sky": ["fog", "sun"]}
    encoded = encode_features(DATA.schema, LIBRARIES[library](table), ALL)
    assert_array_equal(encoded, [[np.nan, 0, 1], [1, np.nan, 2]])


def test_category_codes_are_ignored():
    sky = pd.Categorical(TABLE["sky"], ["fog", "sun", "rain"])
    assert_array_equal(encode_features(DATA.schema, TABLE | {"sky": sky}, ALL), DATA.cells)


def test_level_matches_across_reader_dtypes():
    table = {"doors": ["2", "5more"], "windy": ["FALSE", "TRUE"], "n": [1, 2]}
    schema = pc.dataset(table, [0, 1], kinds=dict.fromkeys(table, "nominal")).schema
    encoded = encode_features(
        schema, {"doors": [2.0, 7.0], "windy": [True, False], "n": ["2", "x"]}, ALL
    )
    assert_array_equal(encoded, [[0, 1, 1], [np.nan, 0, np.nan]])


def test_unused_columns_are_not_read():
    for table in {"heat": [4]}, {"sky": [[]], "heat": [4]}, {"sky": [], "heat": 4}, [[{}, {}, 4]]:
        assert encode_features(DATA.schema, table, (2,))[:, 2].tolist() == [4]
    assert encode_features(DATA.schema, pl.DataFrame({"other": [1, 2]}), ()).shape == (2, 3)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"sky": ["sun"], "zone": [1]}, "no column 'heat'"),
        ({"sky": "sun", "zone": 1}, "no column 'heat'"),
        (pd.Series({"sky": "sun", "zone": 1}), "no column 'heat'"),
        (TABLE | {"heat": ["1,5", "2", "3"]}, "'heat' is numeric, but holds '1,5'"),
        (TABLE | {"heat": [1]}, "'heat' has 1 values"),
        (pd.DataFrame([["sun", 1, 2, 3]], columns=["sky", "zone", "heat", "heat"]), "named 'heat'"),
        (np.ones((2, 3)), "'sky' holds 1.0, but its levels are strings"),
        (np.ones((2, 4)), "4 columns, but the tree has 3"),
        (pd.DataFrame(np.ones((2, 2))), "2 columns"),
        (["sun", 1], "2 columns"),
    ],
)
def test_incompatible_table_raises(table, message):
    with pytest.raises(pc.DataError, match=message):
        encode_features(DATA.schema, table, ALL)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_contiguous_float_array_is_not_copied(order, dtype):
    matrix = np.ones((4, 3), dtype, order)
    assert encode_features(NUMERIC, matrix, ALL) is matrix
    assert encode_features(NUMERIC, matrix[::2], ALL).flags.forc


def test_unlabelled_table_matches_by_index():
    rows = [["rain", 3, 0.5], ["sun", 1, 1.5]]
    for table in rows, np.array(rows, object), pd.DataFrame(rows):
        assert encode_features(DATA.schema, table, ALL).tolist() == [[0, 2, 0.5], [1, 0, 1.5]]
    assert encode_features(NUMERIC, np.arange(3), ALL).tolist() == [[0, 1, 2]]


def test_integer_labels_in_schema_are_names():
    frame = pd.DataFrame({1: [10.0], 0: [20.0]})
    schema = pc.dataset(frame, [0.5]).schema
    for table in frame[[0, 1]], {0: 20, 1: 10}, frame.iloc[0]:
        assert encode_features(schema, table, (0, 1)).tolist() == [[10, 20]]


def test_empty_table_encodes_to_zero_rows():
    for table in [], pd.DataFrame(TABLE)[:0], pl.DataFrame(TABLE)[:0], np.empty((0, 3)):
        assert encode_features(DATA.schema, table, ALL).shape == (0, 3)


def test_dataset_with_other_schema_is_reencoded():
    kinds = {
        "sky": pc.Column("sky", "ordinal", ["sun", "fog", "rain"]),
        "y": pc.Column("y", "nominal", ["c", "b", "a"]),
    }
    other = pc.dataset({"more": [1, 2, 3]} | dict(reversed(TABLE.items())), "y", kinds=kinds)
    assert_array_equal(encode_features(DATA.schema, other, ALL), DATA.cells)
    assert_datasets_equal(encode_dataset(DATA.schema, other), DATA)
    assert_datasets_equal(encode_dataset(DATA.schema, pl.DataFrame(TABLE)), DATA)
    assert encode_dataset(DATA.schema, DATA) is DATA


def test_encode_dataset_keeps_weights_and_extras():
    other = pc.dataset(TABLE, "y", [0, 2, 3], extras={"e": [4, 5, 6]})
    data = encode_dataset(DATA.schema, other)
    assert_array_equal(data.cells, DATA.cells[1:])
    assert [a.tolist() for a in (data.weights, data.positions, data["e"])] == [
        [2, 3],
        [1, 2],
        [5, 6],
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (TABLE | {"y": list("abc")}, "'y' in row 2 is 'c', which is not among the classes"),
        (TABLE | {"y": ["a", None, "b"]}, "row 1 is missing"),
        ({"sky": ["sun"], "y": ["a"]}, "no column 'zone'"),
        ({"sky": ["sun"]}, "no column 'y'"),
        (pc.dataset(TABLE | {"y": [0.5] * 3}, "y"), "task='classification'"),
        (np.ones((2, 4)), "names no target"),
    ],
)
def test_encode_dataset_rejects_incompatible_data(data, message):
    with pytest.raises(pc.DataError, match=message):
        encode_dataset(DATA.schema, data)
