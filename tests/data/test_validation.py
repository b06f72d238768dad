"""Invalid input raises a PurecartError that names the column and the value."""

import contextlib
from datetime import date
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import purecart as pc
from purecart.data.encoding import encode_dataset, encode_features
from purecart.data.schema import KINDS

X = {"x": [1, 2]}
LARGE_INTEGERS = [2**53, 2**53 + 1]
TIMESTAMPS = np.array([1_700_000_000_000_000_001, 1_700_000_000_000_000_002], "M8[ns]")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"x": [], "y": []}, "y"), "no rows"),
        (({"x": [1, 2], "z": [1], "y": [0, 1]}, "y"), "'z' has 1 values"),
        (([[1, 2], [3]], [0, 1]), "'x1' is ragged"),
        ((pd.DataFrame([[1, 2, 3]], columns=["a", "a", "y"]), "y"), "named 'a'"),
        ((pa.table([[1], [2], [3]], ["a", "a", "y"]), "y"), "named 'a'"),
        (({1: [1], "1": [2]}, [0]), "named '1'"),
        (({"play": [1], "x": [1]}, "paly"), "'paly'; did you mean 'play'"),
        (({"PLAY": [1], "x": [1]}, "play"), "did you mean 'PLAY'"),
        (({"outlook;windy;play": ["sunny;no;yes"]}, "play"), "separator"),
        (({"x": ["01.02.2024", "03.04.2024"]}, [0, 1]), "'x' holds dates"),
        (({"x": [[1], [2]]}, [0, 1]), r"'x' holds the list \[1\]"),
        (({"x": [(1,), (2,)]}, [0, 1]), r"'x' holds the tuple"),
        ((pl.DataFrame({"x": [[1], [2]]}), [0, 1]), "'x' holds the list"),
        ((pd.DataFrame({"x": [np.ones(2), {}]}), [0, 1]), "'x' holds the ndarray"),
        (({"x": np.array([1j, 2])}, [0, 1]), "'x' holds the complex"),
        (({"x": [1, 2, "?"]}, [0, 1, 1]), r"'x' mixes values like 1 with '\?'"),
        (({"x": [date.min, 2]}, [0, 1]), "'x' mixes"),
        (({"x": 1}, [0]), "'x' must be a list"),
        (({"x": {1, 2}}, [0, 1]), "'x' must be a list"),
        (({"x": pl.DataFrame(X)}, [0, 1]), "'x' has the shape"),
        (({"x": pd.MultiIndex.from_tuples([(1, 2)])}, [0]), "'x' holds the tuple"),
        ((np.ones(3), [0, 1, 1]), "reshape"),
        (("table.csv", "y"), "pandas or polars"),
        ((pl.LazyFrame(X), "x"), "collect"),
        ((X, None), "target must be"),
        ((X, [0, 1, 2]), "'y' has 3 values"),
        ((X, ["a", None]), "'y' in row 1 is missing"),
        ((X, [None, None]), "'y' in row 0 is missing"),
        ((X, [0.5, np.nan]), "'y' in row 1 is missing"),
        ((X, [0.5, np.inf]), "'y' in row 1 is inf"),
        ((X, [0.5, np.inf], None, "classification"), "'y' holds an infinite"),
        ((X, [0.0, 1e151]), r"'y' in row 1 is 1e\+151"),
        ((X, [0.0, 1e-151]), "'y' spans only 1e-151"),
        ((X, [date.min, date.max]), "'y' holds a datetime"),
        ((X, ["a", "b"], None, "regression"), "'y' is numeric, but holds 'a'"),
        ((X, [0, 1], None, "ranking"), "task must be"),
        ((X, np.eye(2), None, "classification"), "2 targets"),
        ((X, [0, 1], [1, -1]), "row 1 has -1"),
        ((X, [0, 1], [np.nan, 1]), "row 0 has nan"),
        ((X, [0, 1], [1, np.inf]), "row 1 has inf"),
        ((X, [0, 1], [0, 0]), "add up to 0"),
        ((X, [0, 1], [1e150, 1e150]), r"add up to 2e\+150"),
        ((X, [0, 1], [1.7e308, 1.7e308]), "row 0"),
        ((X, [0, 1], [1]), "'weights' has 1 values"),
        ((np.broadcast_to(0.0, (2**29 + 1, 1)), "x0"), "rows, and the limit"),
        (({"x": range(2**40)}, "x"), "rows, and the limit"),
        ((np.broadcast_to(0.0, (1, 2**21)), "x0"), "columns, and the limit"),
        ((np.broadcast_to(0.0, (2**20, 2**20)), "x0"), "cells, and the limit"),
        ((scipy.sparse.coo_array((10**6, 10**4)), "x0"), "cells, and the limit"),
        ((scipy.sparse.coo_array((10**5, 10**4), dtype=bool), "x0"), "sparse matrix"),
        ((np.ones((70_000, 1)), np.arange(70_000), None, "classification"), "classes, and the"),
    ],
)
def test_invalid_table_raises(arguments, message):
    with pytest.raises(pc.PurecartError, match=message) as caught:
        pc.dataset(*arguments)
    assert isinstance(caught.value, ValueError | TypeError)


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ({"z": "nominal"}, "no column 'z'"),
        ({"x": "text"}, r"kinds\['x'\] must be one of"),
        ({"x": "datetime"}, "'x' is datetime, but holds 1"),
        ({"x": pc.Column("x", "ordinal", [1, 3])}, "'x' holds 2, which is not among"),
        ({"y": "duration"}, "target 'y'"),
        (["x"], "kinds must be"),
    ],
)
def test_invalid_kinds_raise(kinds, message):
    with pytest.raises(pc.PurecartError, match=message):
        pc.dataset(X, [0, 1], kinds=kinds)


@pytest.mark.parametrize(
    "table",
    [
        {"x0": LARGE_INTEGERS},
        {"x0": [*LARGE_INTEGERS, None]},
        {"x0": [*LARGE_INTEGERS, 0.5]},
        {"x0": [10**30, 10**30 + 1]},
        {"x0": list(map(Decimal, LARGE_INTEGERS))},
        np.array(LARGE_INTEGERS)[:, None],
        -np.array(LARGE_INTEGERS)[:, None],
        np.array(LARGE_INTEGERS, np.uint64)[:, None],
        pd.DataFrame({"x0": pd.array([*LARGE_INTEGERS, None])}),
        pl.DataFrame({"x0": [*LARGE_INTEGERS, None]}),
        pa.table({"x0": [*LARGE_INTEGERS, None]}),
        {"x0": TIMESTAMPS},
        {"x0": list(TIMESTAMPS)},
        {"x0": list(pd.Series(TIMESTAMPS))},
        pl.DataFrame({"x0": TIMESTAMPS}),
    ],
)
def test_float64_collision_raises(table):
    rows = len(table["x0"] if isinstance(table, dict) else table)
    with pytest.raises(pc.DataError, match=r"'x0'.*float64"):
        pc.dataset(table, np.zeros(rows))


CLOSE_DECIMALS = [Decimal("0.1"), Decimal("0.10000000000000000001")]
LONG_DOUBLES = 1 + np.arange(2) * np.finfo(np.longdouble).eps
requires_long_double = pytest.mark.skipif(
    LONG_DOUBLES.itemsize == 8, reason="Long doubles are float64s here."
)


@pytest.mark.parametrize("kind", ["numeric", "nominal"])
@pytest.mark.parametrize(
    "values",
    [
        CLOSE_DECIMALS,
        pa.array(CLOSE_DECIMALS),
        pl.Series(CLOSE_DECIMALS, dtype=pl.Decimal(30, 20)),
        pd.Categorical(CLOSE_DECIMALS),
        [Fraction(1, 3), 1 / 3],
        pytest.param(LONG_DOUBLES, marks=requires_long_double),
        pytest.param(list(LONG_DOUBLES), marks=requires_long_double),
    ],
)
def test_extended_precision_collision_raises(values, kind):
    for target in "x", "y":
        with pytest.raises(pc.DataError, match=r"'x'.*float64.*round it,"):
            pc.dataset({"x": values, "y": [0, 1]}, target, kinds={"x": kind})


@requires_long_double
def test_long_double_matrix_collision_raises():
    with pytest.raises(pc.DataError, match=r"'x0'.*float64"):
        pc.dataset(LONG_DOUBLES[:, None], [0, 1])


def test_extended_precision_values_without_collision_are_rounded():
    values = [Decimal(1) / 3, Decimal("0.10"), 0.1, Fraction(2, 3), np.longdouble(1) / 7]
    data = pc.dataset({"x": values, "level": values, "y": values}, "y", kinds={"level": "nominal"})
    for name in "x", "level", "y":
        assert data[name].tolist() == [1 / 3, 0.1, 0.1, 2 / 3, 1 / 7]
    assert pc.dataset({"y": [Decimal(1) / 3, 1]}, "y").schema.task == "regression"


def test_zero_weight_target_causes_no_collision():
    assert len(pc.dataset({"y": [*LARGE_INTEGERS, None]}, "y", [1, 0, 0], "regression")) == 1


@pytest.mark.parametrize("library", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    ("values", "invalid_value"),
    [
        (["1,5", "2", "3"], "1,5"),
        (["1", " 3", "2"], " 3"),
        (["1.5", "?", "2.5"], "?"),
        (["1", "2", "three", "4"], "three"),
        (["1", "", "1"], ""),
        (["$1,200.50", "$3.00"], "$1,200.50"),
        (["12 %", "5 %"], "12 %"),
        (["01", "02"], "01"),
        ([f"{i}.5 kg" for i in range(40)], "0.5 kg"),
        (["2024-01-05", "2024-02-01T10:00:00Z", "?"], "?"),
        (["1/2/2024", "n/a"], "n/a"),
        (["5 Jan 2024", "Mar 3, 2023"], "5 Jan 2024"),
        (["10:30", "11:45:01"], "10:30"),
        *(
            ([form.format(i) for i in range(10, 50)], form.format(10))
            for form in (
                *("kr {}.5", "C${}.50", "{}.5 m2", '"{}.5"', '="{}"', "{}.5 kilometres"),
                *("20{}-01", "Jan 19{}", "{} days 03:00:00", "2024-01-01 10:00:{} EST"),
            )
        ),
    ],
)
def test_numbers_and_dates_as_text_raise_unless_declared(library, values, invalid_value):
    table, y = library({"price": values}), np.zeros(len(values))
    with pytest.raises(pc.DataError, match=r"'price'.*as text") as caught:
        pc.dataset(table, y)
    assert repr(invalid_value) in str(caught.value)
    declared = pc.dataset(table, y, kinds={"price": "nominal"})
    assert declared["price"].tolist() == [value.strip() for value in values]
    assert pc.dataset({"price": pd.Categorical(values)}, y).schema == declared.schema


def test_numeric_text_target_with_placeholder_raises():
    table = {"price": [f"{i}.5" for i in range(199)] + ["?"]}
    with pytest.raises(pc.DataError, match=r"'price' holds numbers as text, and the value '\?'"):
        pc.dataset(table, "price")
    assert len(pc.dataset(table, "price", task="classification").classes) == 200


@pytest.mark.parametrize(
    "values",
    [["2", "4", "more"] * 10, ["10-19", "20-29"], ["<=50K", ">50K"], ["A1", "B2", "3"], ["?", ""]],
)
def test_levels_containing_digits_are_accepted(values):
    assert pc.dataset({"x": values}, np.zeros(len(values)))["x"].tolist() == values


def test_declared_text_is_parsed_only_if_unambiguous():
    table = {"n": [" 3", "1e2"], "d": ["2024-01-05", "2024-01-06 10:00"]}
    data = pc.dataset(table, [0, 1], kinds={"n": "numeric", "d": "datetime"})
    assert (data["n"].tolist(), data["d"][1].hour) == ([3, 100], 10)
    for value, kind in ("1,5", "numeric"), ("01/02/2024", "datetime"):
        with pytest.raises(pc.DataError, match=value):
            pc.dataset({"x": [value]}, [0], kinds={"x": kind})


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: pc.Column(1), "name must be a str"),
        (lambda: pc.Column("x", "text"), "must be one of"),
        (lambda: pc.Column("x", "numeric", ["a"]), "has levels"),
        (lambda: pc.Column("x", "nominal", "abc"), "list or a tuple"),
        (lambda: pc.Column("x", "nominal", ["a", "a"]), "'a' twice"),
        (lambda: pc.Column("x", "nominal", [np.nan]), "level nan"),
        (lambda: pc.Column("x", "nominal", [[1]]), r"level \[1\]"),
        (lambda: pc.Column("x", utc=True), "datetimes only"),
        (lambda: pc.Schema(["x"], [pc.Column("y")]), "must be a Column"),
        (lambda: pc.Schema([pc.Column("x")] * 2, [pc.Column("y")]), "named 'x'"),
        (lambda: pc.Schema([], []), "target"),
        (lambda: pc.Schema([], pc.Column("y")), "list or a tuple"),
        (lambda: pc.Schema([], [pc.Column("y", "nominal")]), "classes"),
        (lambda: pc.dataset(X, [0, 1]).schema.column("z"), "no column 'z'"),
        (lambda: pc.dataset(X, [0, 1])["z"], "no column 'z'"),
        (lambda: pc.dataset(X, [0, 1]).take([2]), "rows must be"),
    ],
)
def test_invalid_constructor_or_method_argument_raises(build, message):
    with pytest.raises(pc.PurecartError, match=message):
        build()


SCALARS = [
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text("1,. a?-:", max_size=4),
    st.binary(max_size=2),
    st.decimals(),
    st.fractions(),
    st.complex_numbers(),
    st.dates(),
    st.datetimes(timezones=st.none() | st.timezones()),
    st.times(),
    st.timedeltas(),
    st.sampled_from([pd.NA, pd.NaT, pd.Timestamp.max, pd.Timedelta.min, 10**400, object(), [], {}]),
    arrays.scalar_dtypes().flatmap(arrays.from_dtype),
]
ANYTHING = st.recursive(
    st.one_of(SCALARS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("aby"), inner),
    max_leaves=6,
)
LISTS = st.lists(st.sampled_from(SCALARS), min_size=1, max_size=2).flatmap(
    lambda kinds: st.lists(st.one_of(kinds), min_size=3, max_size=3)
)
DTYPES = arrays.scalar_dtypes() | arrays.unicode_string_dtypes() | arrays.nested_dtypes()
COLUMNS = LISTS | LISTS.map(lambda v: pd.Series(v, dtype=object)) | arrays.arrays(DTYPES, 3)
TABLES = st.one_of(
    st.fixed_dictionaries({"a": COLUMNS, "b": COLUMNS, "y": st.just([0, 1, 0]) | COLUMNS}),
    st.lists(LISTS, max_size=3),
    arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0, max_side=3)),
    ANYTHING,
)


@settings(max_examples=300)
@given(
    TABLES,
    st.sampled_from(["y", [0, 1, 0], ["a", "y"]]) | COLUMNS | ANYTHING,
    st.none() | st.just("b") | COLUMNS | ANYTHING,
    st.sampled_from([None, "classification", "regression"]),
    st.none() | st.dictionaries(st.sampled_from("aby"), st.sampled_from(KINDS), max_size=1),
    st.just(()) | st.just(["b"]) | ANYTHING,
)
def test_dataset_of_arbitrary_input_is_valid_or_raises_purecart_error(
    table, target, weights, task, kinds, extras
):
    for arguments, options in [
        (([0, 1, 0],), {"kinds": kinds}),
        ((target, None, task), {}),
        ((target, weights, task), {"kinds": kinds, "extras": extras}),
    ]:
        with contextlib.suppress(pc.PurecartError):
            data = pc.dataset(table, *arguments, **options)
            assert data.cells.shape == (len(data.y), len(data.schema.columns))
            assert np.isfinite(data.y).all()
            assert (data.weights > 0).all()


@settings(max_examples=300)
@given(TABLES | COLUMNS, st.sampled_from(KINDS), st.sampled_from([(), (0,), (0, 1)]))
def test_encoding_of_arbitrary_input_is_valid_or_raises_purecart_error(
    table, kind, required_indices
):
    levels = [1, "a"] if kind in ("nominal", "ordinal") else []
    columns = [pc.Column("a", kind, levels), pc.Column("b")]
    schema = pc.Schema(columns, [pc.Column("y", "nominal", [0, 1])])
    with contextlib.suppress(pc.PurecartError):
        values = encode_features(schema, table, required_indices)
        assert values.shape[1] == 2
        assert values.flags.forc
        assert values.dtype in (np.float32, np.float64)
    with contextlib.suppress(pc.PurecartError):
        assert encode_dataset(schema, table).schema == schema


def test_missing_column_error_does_not_suggest_another_training_column():
    table = {"wage_1": [1, 1, 2, 2], "wage_2": [1, 2, 1, 2]}
    tree = pc.grow(pc.cart(), pc.dataset(table, list("aaab")))
    with pytest.raises(pc.DataError, match=r"no column 'wage_2'; it has \['wage_1'\]"):
        pc.predict(tree, {"wage_1": 2})
    with pytest.raises(pc.DataError, match="did you mean 'Wage_2'"):
        pc.predict(tree, {"wage_1": 2, "Wage_2": 2})


def test_duration_beyond_the_range_of_seconds_raises():
    durations = np.array([2**40, 1], "timedelta64[Y]")
    with pytest.raises(pc.DataError, match="beyond 2"):
        pc.dataset({"x": durations}, ["a", "b"])
