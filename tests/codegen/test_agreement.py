"""Exported code, when executed, returns what `predict` returns."""

import math
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import purecart as pc
from purecart.testing import datasets, tables, trees
from tests.codegen.databases import ENGINES
from tests.codegen.helpers import (
    assert_agrees,
    make_chain,
    make_complete_tree,
    make_leaf,
    make_schema,
    make_split,
    make_stump,
    predict_labels,
)

pytestmark = pytest.mark.parametrize("engine", ["python", *ENGINES])
ONE_HOT, FRACTIONAL = (0, 1), (0.125, 0.875)


def has_linear_terms(tree):
    return any(
        isinstance(getattr(node, "question", None), pc.Linear)
        or getattr(node.summary, "model", None)
        or any(isinstance(each.question, pc.Linear) for each in getattr(node, "surrogates", ()))
        for node in tree.nodes
    )


@settings(max_examples=60)
@given(data=st.data(), tree=trees(hostile=True))
def test_arbitrary_tree_agrees_with_predict(engine, data, tree):
    if engine == "mariadb":
        # It cannot create a column whose name ends in whitespace or has a character above U+FFFF.
        assume(all(max(n) <= "\uffff" and n[-1] not in " \t\r" for n in tree.schema.positions))
    table = data.draw(tables(tree))
    if engine == "postgres" and has_linear_terms(tree):
        # As documented, it raises an error for a product that overflows or underflows float64.
        magnitudes = [abs(v) for column in table.values() for v in column if isinstance(v, float)]
        assume(not any(0 < size < 1e-250 or 1e250 < size < math.inf for size in magnitudes))
    if engine == "mariadb":
        # Its TIMESTAMP type cannot store a zoned datetime outside this range of seconds.
        values = [v for column in table.values() for v in column if isinstance(v, datetime)]
        assume(all(1 <= v.timestamp() < 2**31 for v in values if v.tzinfo))
    assert_agrees(engine, tree, table)


def test_float_classes_are_returned_as_floats(engine):
    table = {"x": [0.0, 1.0]}
    tree = pc.grow(pc.cart(), pc.dataset(table, [0.1, 2.0], task="classification"))
    assert_agrees(engine, tree, table)


@settings(max_examples=20)
@given(data=st.data(), rows=datasets(task="classification"))
def test_grown_tree_agrees_with_predict(engine, data, rows):
    tree = pc.grow(data.draw(st.sampled_from([pc.cart(), pc.c45(min_leaf=0.1)])), rows)
    assert_agrees(engine, tree, data.draw(tables(tree)))


THRESHOLDS = [
    0.15000000000000002,
    37.0258699,
    27.578695544196,
    7.647937079434959e-292,
    5e-324,
    1.5e-9,
]
THRESHOLDS += [1.090013094881268e304, 1.7976931348623157e308, math.inf, 0.0, 2.0**53, 1e22, 1 / 3]


@pytest.mark.parametrize("threshold", [*THRESHOLDS, -37.0258699, -5e-324, -math.inf])
def test_value_equal_to_threshold_goes_left(engine, threshold):
    tree = make_stump(pc.Column("x"), pc.Threshold("x", threshold))
    neighbours = [math.nextafter(threshold, -math.inf), math.nextafter(threshold, math.inf)]
    assert pc.predict(tree, {"x": threshold}) == ["a"]
    cells = [threshold, *neighbours, math.inf, -math.inf, math.nan, None]
    if engine == "mariadb":
        cells = [cell for cell in cells if cell not in (math.inf, -math.inf)]
    assert_agrees(engine, tree, {"x": cells})


@pytest.mark.parametrize("last", "ab")
def test_missing_values_follow_the_tree(engine, last):
    table = {"x": [1, 2, 3, 4, math.nan]}
    assert_agrees(engine, pc.grow(pc.cart(), pc.dataset(table, [*"aabb", last])), table)


@pytest.mark.parametrize("year", [1900, 1969, 2023])
def test_datetimes_are_compared_to_the_microsecond(engine, year):
    timestamp, step = datetime(year, 12, 31, 23, 59, 59, 999_999), timedelta(microseconds=1)
    table = {"x": [timestamp + k * step for k in range(-2, 3)]}
    assert_agrees(engine, pc.grow(pc.cart(), pc.dataset(table, list("ababa"))), table)


def test_non_finite_sums_agree_with_predict(engine):
    schema = pc.Schema([pc.Column("u"), pc.Column("v")], [pc.Column("y")])
    terms = {"u": 3, "v": -3}
    leaves = [pc.Leaf(pc.Estimate(k, model=pc.LinearModel(k, terms))) for k in (1, 2)]
    tree = pc.Tree(pc.Split(pc.Linear(terms, 0), leaves, pc.Estimate(0, 2), FRACTIONAL), schema)
    u = [math.inf, math.inf, -math.inf, 1e308, 1e308, 1, None]
    rows = list(zip(u, [math.inf, 1, 1, 1e308, 1, 2, 1], strict=True))
    # These servers raise an error on overflow, and MariaDB cannot store an infinity.
    rows = {"postgres": rows[:3] + rows[5:], "mariadb": rows[5:]}.get(engine, rows)
    assert_agrees(engine, tree, dict(zip("uv", map(list, zip(*rows, strict=True)), strict=True)))


@pytest.mark.parametrize("classes", [2, 3])
def test_a_blend_within_the_tolerance_is_a_tie(engine, classes):
    for margin, label in (1e-11, "a"), (1e-9, "b"):
        leaves = [make_leaf(0, classes), make_leaf(1, classes)]
        root = make_split(pc.Threshold("x", 0), leaves, (0.5 - margin, 0.5 + margin))
        tree = pc.Tree(root, make_schema(pc.Column("x"), classes="abc"[:classes]))
        assert pc.predict(tree, {"x": None}) == [label]
        assert_agrees(engine, tree, {"x": [None]})


def test_tree_of_depth_5000_agrees_with_predict(engine):
    tree, table = make_chain(5000, ONE_HOT), {"x": [*range(-3400, 1700, 97), 0, None]}
    assert predict_labels(engine, tree, table) == pc.predict(tree, table).tolist()


def test_deep_blends_agree_with_predict(engine):
    # DuckDB takes many seconds to plan the deepest.
    depth = 60 if engine == "duckdb" else 256
    assert_agrees(engine, make_chain(depth, (0.01, 0.99)), {"x": [*range(-180, 90, 7), 0, None]})


@pytest.mark.parametrize("fallback", [ONE_HOT, FRACTIONAL])
def test_complete_tree_agrees_with_predict(engine, fallback):
    tree = make_complete_tree(7 if engine == "duckdb" else 10, fallback, classes=2)
    assert_agrees(engine, tree, {"x": [*range(0, 1024, 13), None]})


@pytest.mark.parametrize("is_fractional", [False, True])
def test_wide_split_agrees_with_predict(engine, is_fractional):
    count = 3000 if engine == "python" else 150
    column = pc.Column("x", "nominal", [f"v{k}" for k in range(count + 1)])
    fractions = np.arange(count) % 7 if is_fractional else np.arange(count) == 5
    question = pc.Groups("x", column.levels[:count])
    tree = pc.Tree(
        make_split(question, map(make_leaf, range(count)), fractions / fractions.sum()),
        make_schema(column),
    )
    assert_agrees(engine, tree, {"x": [*column.levels[::50], "v1", "other", None]})


@pytest.mark.parametrize("count", [3, 30])
@pytest.mark.parametrize("threshold", [-1, 1, 1.5, 99])
def test_any_ordinal_threshold_agrees_with_predict(engine, count, threshold):
    column = pc.Column("x", "ordinal", [f"v{-k}" for k in range(count)])
    tree = make_stump(column, pc.Threshold("x", threshold), FRACTIONAL)
    assert_agrees(engine, tree, {"x": [*column.levels, "other", None]})


def test_column_names_do_not_shadow_generated_names(engine):
    names = [
        "score0",
        "SCORE1",
        "cutoff",
        "true",
        "share1",
        "share2",
        "row",
        "is_known",
        "nan",
        "if",
    ]
    names += ["1st", "a b", "a_b", "a-b", "LEVELS_0", "\ufb01", "fi", "7", "leaves", "dict"]
    node = make_leaf(0)
    for k, name in enumerate(names):
        node = make_split(pc.Threshold(name, 0.5), [make_leaf(k), node], FRACTIONAL)
    table = {
        name: [None, *(int(i != k) for i in range(len(names)))] for k, name in enumerate(names)
    }
    assert_agrees(engine, pc.Tree(node, make_schema(*map(pc.Column, names))), table)
