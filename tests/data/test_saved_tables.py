"""Tables as people save them give the clean table's result, or an error that names the cause."""

import unicodedata
from datetime import date, datetime, time

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import purecart as pc
from purecart.data.encoding import encode_dataset
from tests.data.helpers import LIBRARIES, assert_datasets_equal

each_library = pytest.mark.parametrize("library", LIBRARIES.values(), ids=LIBRARIES)
LABELS = list("aabb")
CITIES = {"city": ["Oslo", "Oslo", "Malmö", "Malmö"], "y": LABELS}
DECOMPOSED = unicodedata.normalize("NFD", "Malmö")


def grow_tree(table, **options):
    return pc.grow(pc.id3(), pc.dataset(table, "y", **options))


@each_library
def test_surrounding_whitespace_is_ignored(library):
    padded = {"city": [" Oslo", "Oslo\t", "Malmö\xa0", "Malmö"], "y": ["a", "a ", " b", "b"]}
    assert_datasets_equal(pc.dataset(library(padded), "y"), pc.dataset(CITIES, "y"))
    assert pc.predict(grow_tree(CITIES), library(padded)).tolist() == LABELS


def test_padded_categories_are_merged():
    city = pd.Categorical(["Oslo", " Oslo", "Rome ", "Rome"])
    assert pc.dataset({"city": city}, LABELS).schema.columns[0].levels == ("Oslo", "Rome")


def test_declared_levels_with_padding_match_exactly_first():
    table = {"x": ["p", " p", " q"], "y": list("abc")}
    tree = grow_tree(table, kinds={"x": pc.Column("x", "nominal", table["x"])})
    assert pc.predict(tree, {"x": ["p", " p", " q", "q"]}).tolist() == list("abcc")


@each_library
@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("OSLO", "'OSLO' and 'Oslo'.*case"),
        ("\uff2fslo", r"uff2fslo.*Unicode"),
        ("Oslo\u200b", r"u200b.*Unicode"),
        (DECOMPOSED, r"Malmo\\u0308.*Malm\\xf6.*Unicode"),
    ],
)
def test_alternative_level_spelling_raises(library, spelling, message):
    table = CITIES | {"city": ["Oslo", spelling, "Malmö", "Malmö"]}
    with pytest.raises(pc.DataError, match=message):
        pc.predict(grow_tree(CITIES), library(table))
    with pytest.raises(pc.DataError, match=message):
        pc.dataset(library(table), "y")
    tree = grow_tree(library(table), kinds={"city": "nominal"})
    assert len(tree.schema.columns[0].levels) == 3


@each_library
def test_text_code_matches_parsed_number(library):
    tree = grow_tree({"code": ["01", "A1", "A1", "B2"], "y": list("abbb")})
    assert pc.predict(tree, library({"code": [1, 1]})).tolist() == ["a", "a"]
    tree = grow_tree({"code": ["01", "1", "A1", "B2"], "y": LABELS}, kinds={"code": "nominal"})
    with pytest.raises(pc.DataError, match=r"'code' holds 1.*'01', '1'"):
        pc.predict(tree, library({"code": [1, 1]}))


@each_library
@pytest.mark.parametrize("blank", [None, "", " "])
@pytest.mark.parametrize("target", [LABELS, [0, 0, 1, 1], [0.5, 1.5, 2.5, 2.5]])
def test_empty_rows_are_ignored(library, blank, target):
    clean = CITIES | {"x": [1, 2, 3, 4], "w": [1, 2, 1, 1], "y": target}
    table = {
        name: [*values[:2], blank if isinstance(values[0], str) else None, *values[2:]]
        for name, values in clean.items()
    }
    data = pc.dataset(library(table), "y", "w")
    assert_datasets_equal(data, pc.dataset(clean, "y", "w"))
    assert data.positions.tolist() == [0, 1, 3, 4]
    assert encode_dataset(data.schema, library(table)).positions.tolist() == [0, 1, 3, 4]


def test_blank_lines_among_rows_are_ignored():
    for rows in [[], [1, "a"], [2, "b"]], [{}, {"x0": 1, "x1": "a"}, {"x0": 2, "x1": "b"}]:
        assert_datasets_equal(pc.dataset(rows, "x1"), pc.dataset(rows[1:], "x1"))


@each_library
def test_rows_missing_only_target_are_counted_in_error(library):
    table = {"x": [1, 2, 3, None], "y": ["a", None, "", None]}
    with pytest.raises(pc.DataError, match=r"'y' in row 1 is missing.*empty in 2 of 3 rows"):
        pc.dataset(library(table), "y")


@each_library
@pytest.mark.parametrize("suffix", ["", " 10:00:00.5", "T10:00:00Z", "T10:00+02:00"])
def test_iso_dates_as_text_equal_parsed_dates(library, suffix):
    texts = [f"2024-01-0{day}{suffix}" for day in (1, 2, 3)]
    parsed = pc.dataset({"day": [*map(datetime.fromisoformat, texts), None], "y": LABELS}, "y")
    table = library({"day": [*texts, ""], "y": LABELS})
    assert_datasets_equal(pc.dataset(table, "y"), parsed)
    assert_datasets_equal(encode_dataset(parsed.schema, table), parsed)


def make_chunks(*dictionaries, ordered):
    arrays = [
        pa.DictionaryArray.from_arrays(pa.array(range(len(d)), pa.int8()), d, ordered=ordered)
        for d in dictionaries
    ]
    return pa.table({"x": pa.chunked_array(arrays)})


def test_ordered_arrow_chunks_keep_their_order():
    data = pc.dataset(make_chunks(["S", "L"], ["S", "M", "L"], ordered=True), np.zeros(5))
    assert data.schema.columns[0] == pc.Column("x", "ordinal", ["S", "M", "L"])
    assert data["x"].tolist() == list("SLSML")
    table = make_chunks(["S", "L"], ["S", "M"], ordered=True)
    with pytest.raises(pc.DataError, match="chunks of column 'x' disagree"):
        pc.dataset(table, LABELS)
    assert pc.dataset(table, LABELS, kinds={"x": data.schema.columns[0]})["x"][3] == "M"


def test_arrow_chunks_may_exceed_their_index_type():
    levels = [f"c{index:03}" for index in range(200)]
    data = pc.dataset(make_chunks(levels[:100], levels[100:], ordered=False), np.zeros(200))
    assert data["x"].tolist() == levels


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["9007199254740992", "9007199254740993"], "numeric"),
        (["0.1", "0.10000000000000000001"], "numeric"),
        (["2024-01-01 00:00:00.000000001", "2024-01-01 00:00:00.000000002"], "datetime"),
        (["10:00+01:00", "10:00+02:00"], "time"),
        ([time.fromisoformat("10:00+01:00"), time.fromisoformat("10:00+02:00")], "time"),
        ([time.fromisoformat("10:00+01:00"), time.fromisoformat("11:00+02:00")], "time"),
    ],
)
def test_distinct_text_and_time_collision_raises(values, kind):
    with pytest.raises(pc.DataError, match=r"'x'.*float64"):
        pc.dataset({"x": values}, [0, 1], kinds={"x": kind})


def test_equal_numbers_in_different_notation_are_one_value():
    values = ["9007199254740992", "9007199254740992.0", "nan", ""]
    data = pc.dataset({"x": values}, LABELS, kinds={"x": "numeric"})
    np.testing.assert_array_equal(data["x"], [2**53, 2**53, np.nan, np.nan])


@each_library
@pytest.mark.parametrize(
    "values", [LABELS, [0, 0, 1, 1], [True, False] * 2, [0.5, 1.5, 2.5, 3.5]], ids=str
)
def test_target_equal_to_column_raises(library, values):
    table = library({"day": [date(2024, 1, 1)] * 4, "label": values})
    for target in values, np.array(values), pa.chunked_array([values]):
        with pytest.raises(pc.DataError, match=r"equals column 'label'.*target='label'"):
            pc.dataset(table, target)


def test_leakage_check_compares_all_rows():
    matrix = np.random.default_rng(0).normal(size=(100, 3))
    for target in matrix[:, 1], matrix[:, 1:]:
        with pytest.raises(pc.DataError, match="target='x1'"):
            pc.dataset(matrix, target)
    assert len(pc.dataset(matrix, np.append(matrix[:-1, 1], 0))) == 100
    assert len(pc.dataset(matrix[:, 1:2], matrix[:, 1])) == 100


def test_replaced_target_is_not_a_feature():
    data = pc.dataset({"x": [1, 2, 3], "price": [1.5, 2.5, 4.0]}, "price")
    assert pc.dataset(data, data.y - 2).schema.columns == data.schema.columns


@pytest.mark.parametrize("target", [[5, 5, 9], [*range(50)], [*range(1, 51)], [7], ["2", "1"]])
def test_small_integer_sets_are_classes(target):
    assert pc.dataset({"y": target}, "y").classes == tuple(sorted(set(target)))


@each_library
@pytest.mark.parametrize(
    ("target", "message"),
    [
        ([*range(100, 130)], "30 distinct integers.*task="),
        ([*range(50, 72), *range(50, 60)], "22 distinct integers.*task="),
        ([100, 250, 300], "3 distinct integers.*task="),
        (["1.5", "2.5", "NA", "3.5"], "numbers as text, and the value 'NA'"),
        (["0", "1", "?", "1"], r"numbers as text, and the value '\?'"),
        (["yes", "Yes", "no", ""], "'Yes' and 'yes'"),
        (["yes", "no", " "], "row 2 is missing.*empty"),
    ],
)
def test_ambiguous_target_raises(library, target, message):
    with pytest.raises(pc.DataError, match=message):
        pc.dataset(library({"x": [0.5] * len(target), "y": target}), "y")
