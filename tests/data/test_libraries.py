"""Equal values give an equal dataset, in any library and row order."""

from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import purecart as pc
from purecart import datasets
from purecart.data.encoding import encode_features
from purecart.data.scalars import decode_value
from tests.data.helpers import LIBRARIES, assert_datasets_equal, to_records

MIXED = {
    "float": [0.5, None, -0.0, float("inf")],
    "int": [3, None, -7, 3],
    "word": ["b", None, "a", "天氣"],
    "flag": [True, None, False, True],
    "day": [date(2024, 2, 29), None, date(1969, 1, 1), date(2000, 1, 1)],
    "moment": [datetime(2024, 2, 29, 1, 2, 3, 4), None, datetime(1969, 1, 1), datetime(2000, 1, 1)],
    "zoned": [datetime(2024, 1, 1, tzinfo=UTC), None, *[datetime(1999, 1, 1, tzinfo=UTC)] * 2],
    "clock": [time(1, 2, 3, 4), None, time(0), time(23, 59)],
    "span": [timedelta(days=-1, microseconds=5), None, timedelta(0), timedelta(hours=1)],
    "money": [Decimal("0.10"), None, Decimal("2.25"), Decimal("-3.00")],
    "empty": [None] * 4,
    "y": ["no", "yes", "no", "yes"],
}


def make_single_column_dataset(column, **options):
    return pc.dataset({"x": column}, np.zeros(len(column)), **options)


def test_each_type_infers_kind_and_round_trips():
    data = pc.dataset(MIXED, "y")
    assert [column.kind for column in data.schema.columns] == [
        *["numeric"] * 2, *["nominal"] * 2, *["datetime"] * 3, "time", "duration", *["numeric"] * 2
    ]  # fmt: skip
    for name in "word", "flag", "moment", "zoned", "clock", "span", "y":
        assert data[name].tolist() == MIXED[name]
    np.testing.assert_array_equal(data["money"], [0.1, np.nan, 2.25, -3])
    assert data["day"][0] == datetime(2024, 2, 29)
    assert not np.signbit(data["float"][2])


@pytest.mark.parametrize("library", LIBRARIES)
def test_all_libraries_give_equal_dataset_and_encoding(library):
    data, table = pc.dataset(MIXED, "y"), LIBRARIES[library](MIXED)
    assert_datasets_equal(pc.dataset(table, "y"), data)
    np.testing.assert_array_equal(encode_features(data.schema, table, range(11)), data.cells)


def test_single_row_encoding_matches_table():
    data, frame = pc.dataset(MIXED, "y"), pd.DataFrame(MIXED)
    tuples = list(frame.itertuples())
    for i, row in enumerate(to_records(MIXED)):
        for single_row in row, frame.iloc[i], list(row.values())[:-1], tuples[i]:
            np.testing.assert_array_equal(
                encode_features(data.schema, single_row, range(11)), data.cells[[i]]
            )


VALUE_STRATEGIES = [
    st.floats(),
    st.integers(-5, 5),
    st.booleans(),
    st.text("ab\0 ", max_size=2),
    st.dates(),
    st.datetimes(datetime(1700, 1, 1), datetime(2200, 1, 1)),
    st.times(),
    st.timedeltas(timedelta(days=-9999), timedelta(days=9999)),
]


@given(
    st.sampled_from(VALUE_STRATEGIES).flatmap(
        lambda values: st.lists(st.none() | values, min_size=1)
    ),
    st.sampled_from(list(LIBRARIES)),
    st.sampled_from([None, {"x": "nominal"}]),
    st.data(),
)
def test_dataset_is_invariant_to_library_and_row_order(values, library, kinds, draw):
    order = draw.draw(st.permutations(range(len(values))))
    shuffled = LIBRARIES[library]({"x": [values[i] for i in order]})
    texts = [
        value.strip(" ") for value in set(values) if isinstance(value, str) and value.strip(" ")
    ]
    if kinds is None and len(set(texts)) < len(texts):
        for table in shuffled, {"x": values}:
            with pytest.raises(pc.DataError, match="only in the spaces"):
                pc.dataset(table, np.zeros(len(values)))
        return
    assert_datasets_equal(
        pc.dataset(shuffled, np.zeros(len(values)), kinds=kinds),
        make_single_column_dataset(values, kinds=kinds).take(order),
    )


def test_undeclared_categories_are_sorted():
    texts = ["z", "a", None, "m"]
    pl.Series(["m", "unused", "z"], dtype=pl.Categorical)
    chunks = pa.chunked_array([pa.array(w).dictionary_encode() for w in (texts[:1], texts[1:])])
    for column in (
        pl.Series(texts, dtype=pl.Categorical),
        chunks,
        pd.Series(texts, dtype="category"),
    ):
        assert_datasets_equal(make_single_column_dataset(column), make_single_column_dataset(texts))


def test_declared_levels_keep_order_and_unused_levels():
    levels, texts = ["s", "m", "l", "xl"], ["l", "s", None]
    ordered = pd.Categorical(texts, levels, ordered=True)
    expected = make_single_column_dataset(texts, kinds={"x": pc.Column("x", "ordinal", levels)})
    assert expected.schema.columns == (pc.Column("x", "ordinal", levels),)
    np.testing.assert_array_equal(expected.cells[:, 0], [2, 0, np.nan])
    for column in ordered, pl.Series(texts, dtype=pl.Enum(levels)), pa.array(ordered):
        assert_datasets_equal(make_single_column_dataset(column), expected)
    assert make_single_column_dataset(pd.Categorical(texts, levels)).schema.columns == (
        pc.Column("x", "nominal", levels),
    )


def test_intervals_are_levels_in_declared_order():
    bins = pd.cut(pd.Series([1, 50, 7]), [0, 5, 10, 100])
    data = make_single_column_dataset(bins)
    assert data.schema.columns[0].levels == ("(0, 5]", "(5, 10]", "(10, 100]")
    assert encode_features(data.schema, {"x": bins[1]}, (0,)).tolist() == [[2]]


@pytest.mark.parametrize("unit", ["D", "s", "ms", "us", "ns"])
def test_encoding_is_invariant_to_time_unit(unit):
    days = np.array(["2024-02-29", "NaT", "1901-01-01"], f"M8[{unit}]")
    assert_datasets_equal(
        make_single_column_dataset(days),
        make_single_column_dataset([date(2024, 2, 29), None, date(1901, 1, 1)]),
    )
    assert_datasets_equal(make_single_column_dataset(list(days)), make_single_column_dataset(days))
    assert_datasets_equal(
        make_single_column_dataset(days - days[0]),
        make_single_column_dataset(list(pd.Series(days - days[0]))),
    )


def test_time_zones_convert_to_utc_and_naive_mix_raises():
    timestamps = pd.Series(pd.to_datetime(["2024-03-31 00:30", "2024-03-31 01:30"], utc=True))
    data, berlin = make_single_column_dataset(timestamps), timestamps.dt.tz_convert("Europe/Berlin")
    offset = [timestamp.astimezone(timezone(timedelta(hours=-5))) for timestamp in timestamps]
    for column in berlin, pl.from_pandas(berlin), pa.array(berlin), offset:
        assert_datasets_equal(make_single_column_dataset(column), data)
    for naive in timestamps.dt.tz_localize(None), datetime(2024, 1, 1):
        with pytest.raises(pc.DataError, match=r"'x'.*time zone"):
            encode_features(data.schema, {"x": naive}, (0,))
    with pytest.raises(pc.DataError, match=r"'x'.*time zone"):
        make_single_column_dataset([timestamps[0], datetime(2024, 1, 1)])


def test_repeated_dst_hour_stays_distinct():
    first = datetime(2024, 10, 27, 2, 30, tzinfo=ZoneInfo("Europe/Berlin"))
    assert np.diff(make_single_column_dataset([first, first.replace(fold=1)]).cells[:, 0]) == 3600e6


@pytest.mark.parametrize("library", LIBRARIES)
def test_text_is_compared_exactly(library):
    texts = ["a", "a\0", "a\0b", "a b", "A", "", "O'\nHara"]
    data = pc.dataset(LIBRARIES[library]({"x": texts}), np.zeros(7), kinds={"x": "nominal"})
    assert data["x"].tolist() == texts


def test_levels_are_builtin_values():
    for column, levels in [
        (np.array([2.0, np.nan, 1.0], np.float32), (1, 2)),
        (np.array([-128, 127] * 200, np.int8), (-128, 127)),
        (np.array([2**64 - 1, 2**64 - 2], np.uint64), (2**64 - 2, 2**64 - 1)),
        ([np.str_("b"), b"a"], ("a", "b")),
        ([1, 2.5], (1.0, 2.5)),
        ([True, 1, 0], (0, 1)),
        (["?", 1], (1, "?")),
        ([date(2024, 1, 2)], ("2024-01-02",)),
    ]:
        actual = make_single_column_dataset(column, kinds={"x": "nominal"}).schema.columns[0].levels
        assert [(type(level), level) for level in actual] == [(type(v), v) for v in levels]


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        scipy.sparse.csr_array,
        scipy.sparse.coo_matrix,
        np.ma.array,
        lambda matrix: matrix.astype(np.float32),
        lambda matrix: matrix.astype(">i4"),
        lambda matrix: matrix.astype(object),
        lambda matrix: np.repeat(matrix, 2, axis=1)[:, ::2],
        lambda matrix: np.rec.fromarrays(matrix.T, names="x0,x1,x2"),
        lambda matrix: nw.from_native(pd.DataFrame(matrix, columns=["x0", "x1", "x2"])),
        lambda matrix: pd.DataFrame(matrix, columns=["x0", "x1", "x2"]).astype("Sparse[float]"),
    ],
)
def test_all_matrix_types_give_equal_dataset(convert):
    matrix, y = np.arange(12.0).reshape(4, 3) % 5, [0, 1, 0, 1]
    data = pc.dataset(convert(matrix), y)
    assert_datasets_equal(data, pc.dataset(matrix, y))
    np.testing.assert_array_equal(encode_features(data.schema, convert(matrix), (0, 1, 2)), matrix)


@pytest.mark.parametrize("value", [None, 3, True, "a", 2**53 + 1, -0.0, np.nan, np.float32(0.1)])
def test_rows_starting_with_floats_match_columns(value):
    rows, kinds = [[0.5, 2.0**53], [1.5, 2.0], [2.5, value]], {"x1": "nominal"}
    columns = dict(zip(["x0", "x1"], map(list, zip(*rows, strict=True)), strict=True))
    assert_datasets_equal(*(pc.dataset(table, [0, 1, 0], kinds=kinds) for table in (rows, columns)))


def test_ragged_float_rows_raise():
    with pytest.raises(pc.DataError, match="Row 1 has 1 values"):
        pc.dataset([[0.0, 1.0], [2.0], [3.0, 4.0, 5.0]], [0, 1, 0])


@pytest.mark.parametrize("labels", [[1, True], [slice(0, 5), "a"]])
def test_label_selecting_several_columns_raises(labels):
    frame = pd.DataFrame([[1.0, 2.0]], columns=pd.Index(labels, dtype=object))
    with pytest.raises(pc.DataError, match="has the shape"):
        pc.dataset(frame, ["a"])


def test_series_subclass_is_read_as_series():
    class CustomSeries(pd.Series):
        pass

    levels, y = pd.Categorical([3, 1, 2]), [0, 1, 0]
    data = pc.dataset({"x": CustomSeries(levels)}, y)
    assert data.schema.columns[0].kind == "nominal"
    assert_datasets_equal(data, pc.dataset({"x": pd.Series(levels)}, y))


def test_masked_values_are_missing():
    data = pc.dataset(np.ma.masked_equal([[1, 9], [9, 2]], 9), [0, 1])
    np.testing.assert_array_equal(data.cells, [[1, np.nan], [np.nan, 2]])


@pytest.mark.parametrize("shape", [(40_000, 7), (300, 900), (3, 20_000)])
@pytest.mark.parametrize("order", "CF")
def test_matrix_with_many_tiles_is_copied_exactly(shape, order):
    random = np.random.default_rng(0)
    matrix = np.asarray(random.random(shape), order=order)
    weights = np.arange(shape[0]) % 3
    np.testing.assert_array_equal(pc.dataset(matrix, -matrix[:, 0]).cells, matrix)
    np.testing.assert_array_equal(pc.dataset(matrix, 1).cells, np.delete(matrix, 1, 1))
    np.testing.assert_array_equal(pc.dataset(matrix, -1, weights).cells, matrix[weights > 0, :-1])


def test_integer_labels_and_index_affect_only_names():
    frame = pd.DataFrame({2: [1.5, 2.5], 0: ["a", "b"], 1: [0, 1]}, index=[7, 3])
    assert_datasets_equal(
        pc.dataset(frame, 1), pc.dataset({"2": [1.5, 2.5], "0": ["a", "b"], "1": [0, 1]}, "1")
    )


def test_absent_record_key_is_missing_in_any_order():
    rows = [{"b": 1, "y": 0}, {"a": 2, "b": 3, "y": 1}]
    assert_datasets_equal(pc.dataset(rows[::-1], "y"), pc.dataset(rows, "y").take([1, 0]))
    np.testing.assert_array_equal(pc.dataset(rows, "y")["a"], [np.nan, 2])


@pytest.mark.parametrize("name", datasets.__all__)
def test_bundled_tables_match_their_docstrings(name):
    load = getattr(datasets, name)
    table = load()
    data = pc.dataset(table, list(table)[-1])
    assert load.__doc__.startswith(f"Return {len(data)} ")
    assert f'"{data.schema.targets[0].name}"' in load.__doc__
    assert_datasets_equal(pc.dataset(pd.DataFrame(table), list(table)[-1]), data)


def test_id_column_is_opt_in():
    assert list(datasets.heights(ids=True)) == ["name", *datasets.heights()]


def test_decode_value_floors_and_clips():
    column = pc.Column("t", "datetime")
    assert decode_value(column, -0.5) == datetime(1969, 12, 31, 23, 59, 59, 999_999)
    assert decode_value(column, 1e300) == datetime.max
    assert decode_value(column, np.nan) is None


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize("frequent_values", [["a", "b", None], [None]])
def test_long_polars_text_column_keeps_its_rare_levels(dtype, frequent_values):
    values = frequent_values * 9000
    values[1001], values[2003], values[5003] = "rare", "other", "rare"
    data = pc.dataset(
        pl.DataFrame({"x": pl.Series(values, dtype=dtype)}), np.arange(len(values)) % 2
    )
    assert data["x"].tolist() == values
