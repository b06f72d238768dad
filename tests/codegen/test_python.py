"""What is particular to the export to Python."""

import ast
import sys
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given

import purecart as pc
from purecart.testing import trees
from tests.codegen.helpers import (
    assert_agrees,
    compile_predict,
    make_chain,
    make_complete_tree,
    make_stump,
)


@given(trees(hostile=True))
def test_only_the_standard_library_is_imported(tree):
    nodes = list(ast.walk(ast.parse(pc.to_python(tree))))
    assert not any(isinstance(node, ast.Import) for node in nodes)
    assert {n.module for n in nodes if isinstance(n, ast.ImportFrom)} <= sys.stdlib_module_names


def test_fractional_tree_of_depth_5000_agrees_with_predict():
    assert_agrees("python", make_chain(5000, (0.001, 0.999)), {"x": [-3000, 0, 1000, None]})


@pytest.mark.parametrize("fallback", [(0, 1), (0.5, 0.5)])
@pytest.mark.parametrize(
    ("shape", "small", "large"), [(make_chain, 200, 3200), (make_complete_tree, 6, 10)]
)
def test_size_is_linear(shape, small, large, fallback):
    sizes = [len(pc.to_python(shape(size, fallback)).split()) for size in (small, large)]
    assert sizes[1] < 17 * sizes[0]


Sky = Enum("Sky", "sun rain")
NOON = datetime(2024, 3, 1, 12)
MISSING_CELLS = [
    None,
    float("nan"),
    np.float32("nan"),
    pd.NA,
    pd.NaT,
    np.datetime64("NaT", "s"),
    Decimal("NaN"),
]
EAST = timezone(timedelta(hours=2))
CELLS = [
    ([1, 2], [True, "1.5", "1.6", Decimal("1.5"), np.int8(2), np.float32(1.5), "nan"]),
    (["rain", "sun"], [Sky.rain, Sky.sun, b"rain", np.str_("rain"), " rain\n", "snow"]),
    ([False, True], [0, 1.0, "FALSE", "true", np.False_, "0"]),
    (pd.Categorical([2, 3]), ["2", 2.0, Decimal(2), np.uint8(2), "2.0"]),
    (pd.Categorical(["01", "A1"]), [1, 1.0, "1", 2]),
    ([0.0999999, 0.1000001], [np.float32(0.1), 0.10000000149011612]),
    ([0.2999999, 0.3000001], [np.float16(0.3), np.float32("inf"), np.float32("-inf")]),
    (pd.Categorical(["2", "more"]), [2, 2.0, np.float64(2)]),
    (
        pd.Categorical([date(2024, 3, 1), date(2024, 3, 2)]),
        [date(2024, 3, 1), np.datetime64("2024-03-01")],
    ),
    (
        [NOON, NOON + timedelta(microseconds=1)],
        [NOON.date(), "2024-03-01T12:00:01", np.datetime64("2024-03"), np.datetime64(NOON, "ns")]
        + [pd.Timestamp(NOON) + pd.Timedelta(k, "ns") for k in (400, 900)],
    ),
    (
        [NOON.replace(tzinfo=UTC), NOON.replace(hour=13, tzinfo=UTC)],
        [NOON.replace(hour=14, tzinfo=EAST), "2024-03-01T12:00:00-02:00"],
    ),
    ([time(8), time(10)], ["09:00", time(9, 0, 0, 1), time(9, tzinfo=EAST)]),
    ([timedelta(1), timedelta(3)], [np.timedelta64(2, "D"), pd.Timedelta(days=2, microseconds=1)]),
]


@pytest.mark.parametrize(("training_cells", "cells"), CELLS)
def test_cells_are_read_as_predict_reads_them(training_cells, cells):
    grown = pc.grow(pc.cart(), pc.dataset({"x": training_cells}, ["a", "b"]))
    tree = make_stump(grown.schema.columns[0], grown.root.question, (0.5, 0.5))
    predict = compile_predict(tree, output="probability")
    for cell in cells + MISSING_CELLS:
        assert predict({"x": cell}) == pytest.approx(pc.predict_proba(tree, {"x": cell})[0]), cell


@pytest.mark.parametrize(
    ("levels", "cell"),
    [
        (["Oslo", "Rome"], " OSLO"),
        (["Malmö", "Rome"], "Malmo\u0308"),
        (["01", "1"], 1),
        *((["Oslo", "Rome"], cell) for cell in ("Oslo\u200b", "\ufeffOslo", "\uff2fslo")),
    ],
)
def test_an_ambiguous_spelling_is_an_error(levels, cell):
    tree = make_stump(pc.Column("x", "nominal", levels), pc.Groups("x", levels))
    with pytest.raises(pc.DataError):
        pc.predict(tree, {"x": [cell]})
    with pytest.raises(ValueError, match="level"):
        compile_predict(tree)({"x": cell})


def test_integer_column_names_and_absent_columns():
    predict = compile_predict(make_stump(pc.Column("0"), pc.Threshold("0", 1)))
    assert [predict({0: 1}), predict({"0": 2, "extra": []})] == ["a", "b"]
    with pytest.raises(KeyError, match="'0'"):
        predict({"x": 1})


def test_invalid_arguments_raise():
    tree = pc.grow(pc.cart(), pc.dataset({"x": [1, 2]}, [0.5, 1.5]))
    with pytest.raises(pc.SettingError, match="regression"):
        pc.to_python(tree, output="probability")
    with pytest.raises(pc.SettingError, match="'proba'"):
        pc.to_python(tree, output="proba")
    with pytest.raises(TypeError, match="Tree"):
        pc.to_python(tree.root)


MONTHS = pd.period_range("2024-01", periods=8, freq="M")


@pytest.mark.parametrize("column", [MONTHS, pd.Categorical(MONTHS), pd.cut(np.arange(8), 4)])
def test_periods_and_intervals_mean_the_same_in_a_row_and_through_arrow(column):
    frame, y = pd.DataFrame({"x": column, "k": 1}), list("aabbaabb")
    tree = pc.grow(pc.cart(), pc.dataset(frame, y))
    rows, arrow = frame.to_dict("records"), pa.Table.from_pandas(frame)
    assert pc.grow(pc.cart(), pc.dataset(arrow, y)) == tree
    assert pc.predict(tree, arrow).tolist() == pc.predict(tree, rows).tolist() == y
    assert [pc.predict(tree, frame.iloc[i]).item() for i in range(8)] == y
    assert list(map(compile_predict(tree), rows)) == y
