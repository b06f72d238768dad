"""What is particular to the export to SQL."""

import re
import sqlite3
from datetime import UTC, datetime

import numpy as np
import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st

import purecart as pc
from purecart.testing import schemas, trees
from tests.codegen.databases import get_database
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

X = pc.Column("x")


def predict_values(rows, tree, engine="sqlite"):
    """Predict for a query's rows, whose types are the engine's own choice."""
    connection = (
        sqlite3.connect(":memory:") if engine == "sqlite" else get_database("duckdb").connection
    )
    query = f"WITH t(x) AS (VALUES {rows}) SELECT {pc.to_sql(tree, engine)} FROM t"
    return "".join(label for (label,) in connection.execute(query).fetchall())


def test_an_absent_column_is_an_error_and_not_a_string():
    with pytest.raises(sqlite3.OperationalError, match="no such column: z"):
        predict_values("(1)", make_stump(pc.Column("z"), pc.Threshold("z", 0)))


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_cells_of_other_types_compare_as_float64(engine):
    assert (
        predict_values(
            f"({2**53 + 1}), ({2**53 + 2})", make_stump(X, pc.Threshold("x", 2**53)), engine
        )
        == "ab"
    )
    assert predict_values("('10'), ('9')", make_stump(X, pc.Threshold("x", 9.5)), engine) == "ba"
    mixed = pc.Column("x", "nominal", ["more", 2])
    assert_agrees(engine, make_stump(mixed, pc.Groups("x", [[2], ["more"]])), {"x": ["2", "more"]})


def test_sqlite_reads_every_form_of_iso_8601():
    threshold = datetime(2024, 3, 1, tzinfo=UTC).timestamp() * 1e6
    tree = make_stump(pc.Column("x", "datetime", utc=True), pc.Threshold("x", threshold))
    on = ["2024-03-01", "2024-03-01 00:00", "2024-03-01T00:00:00.000Z", "2024-03-01 02:00+02:00"]
    after = ["2024-03-01T00:00:00.000001", "2024-02-29 22:00:00.5-02:00", "2024-03-02"]
    assert predict_values(", ".join(f"('{text}')" for text in on + after), tree) == "aaaabbb"


@pytest.mark.parametrize(("fallback", "utc"), [((0, 1), True), ((0.5, 0.5), False)])
def test_the_deepest_expressions_can_be_nested_in_a_query(fallback, utc):
    """Datetime conditions in linear sums, at the maximum nesting depth."""
    column = pc.Column("x", "datetime", utc=utc)
    surrogates = [pc.Surrogate(pc.Linear({"x": -1e-300}, 0))]

    def use_linear_question(node):
        if not node.children:
            return node
        return make_split(
            pc.Linear({"x": 1e-300}, node.question.cut), node.children, fallback, surrogates
        )

    tree = pc.Tree(
        pc.rewrite(use_linear_question, make_complete_tree(10, fallback).root), make_schema(column)
    )
    query = f"SELECT * FROM (SELECT {pc.to_sql(tree)} FROM (SELECT NULL AS x))"
    [(label,)] = sqlite3.connect(":memory:").execute(query)
    assert [label] == pc.predict(tree, {"x": None})


@pytest.mark.parametrize("fallback", [(0, 1), (0.5, 0.5)])
def test_size_is_nearly_linear(fallback):
    for shape, small, large in (make_chain, 8, 128), (make_complete_tree, 6, 10):
        sizes = [len(pc.to_sql(shape(size, fallback)).split()) for size in (small, large)]
        assert sizes[1] < 2.5 * 16 * sizes[0]


def test_more_classes_than_a_function_takes_arguments():
    leaves = [make_leaf(k, 130) for k in (129, 7)]
    tree = pc.Tree(
        make_split(pc.Threshold("x", 0), leaves, (0.6, 0.4)), make_schema(X, classes=range(130))
    )
    assert_agrees("sqlite", tree, {"x": [None, 1]})


@settings(max_examples=15)
@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "spark", "databricks"])
@given(st.data())
def test_other_dialects_parse_and_keep_levels_as_text(dialect, data):
    drawn = data.draw(schemas(kinds=["numeric", "nominal", "ordinal"], hostile=True))
    columns = [pc.Column(f"x '{i}", c.kind, c.levels) for i, c in enumerate(drawn.columns)]
    tree = data.draw(trees(pc.Schema(columns, drawn.targets)))
    [parsed] = sqlglot.parse(f"SELECT {pc.to_sql(tree, dialect)} FROM t", dialect)
    literals = [each.name for each in parsed.find_all(sqlglot.exp.Literal) if each.is_string]
    texts = {re.sub(r"\\u(\w{4})", lambda match: chr(int(match[1], 16)), t) for t in literals}
    levels = {level for column in columns for level in column.levels}
    stripped = {level.strip() for level in levels if isinstance(level, str)}
    whitespace = "".join(filter(str.isspace, map(chr, range(0x3001))))
    constants = {"NaN", "Infinity", "-Infinity", "float", "", whitespace}
    constants |= {f" {code}" for code in range(5)}
    assert texts <= {*levels, *stripped, *tree.classes, *constants}


def build_linear_stump(count):
    names = [f"x{k}" for k in range(count)]
    root = make_split(pc.Linear(dict.fromkeys(names, 1), 0), [make_leaf(0), make_leaf(1)], (0, 1))
    return pc.Tree(root, make_schema(*map(pc.Column, names)))


def test_the_longest_sum_runs():
    tree = build_linear_stump(400)
    assert_agrees("sqlite", tree, {name: [-1, 1] for name in tree.schema.positions})


STUMP = make_stump(X, pc.Threshold("x", 0))
MANY_CLASSES = make_split(
    pc.Threshold("x", 0), [make_leaf(0, 1601), make_leaf(1, 1601)], (0.5, 0.5)
)
REFUSALS = [
    (make_chain(257, (0.5, 0.5)), {}, "256 deep"),
    (build_linear_stump(401), {}, "401 terms"),
    (pc.Tree(MANY_CLASSES, make_schema(X, classes=range(1601))), {}, "1,601 classes"),
    (pc.Tree(STUMP.root, make_schema(X, pc.Column("X"))), {}, "'x' and 'X'"),
    (pc.Tree(STUMP.root, make_schema(X, pc.Column("X"))), {"dialect": "duckdb"}, "'x' and 'X'"),
    (pc.Tree(STUMP.root, make_schema(X, classes=["a", "b\0", "c"])), {}, "NUL"),
    (make_stump(pc.Column("x\\"), pc.Threshold("x\\", 0)), {"dialect": "bigquery"}, "backslash"),
    (
        make_stump(pc.Column("x", "time"), pc.Threshold("x", 0)),
        {"dialect": "spark"},
        "time column 'x'",
    ),
    (pc.Tree(STUMP.root, make_schema(X, pc.Column("X"))), {"dialect": "mysql"}, "'x' and 'X'"),
    (pc.Tree(STUMP.root, make_schema(X, classes=[0.5, 1.5, np.inf])), {"dialect": "mysql"}, "inf"),
    *(
        (STUMP, {"dialect": name}, f"'{name}' is not supported")
        for name in ("sqlight", "clickhouse", "trino", "hive", "tsql", "oracle", "")
    ),
    (STUMP, {"output": "probability"}, r"one of \['a', 'b', 'c'\]"),
    (STUMP, {"output": "probability", "of": np.array(["a", "b"])}, "one number"),
    (STUMP, {"of": "a"}, "output='probability'"),
]


@pytest.mark.parametrize(("tree", "options", "message"), REFUSALS, ids=[r[2] for r in REFUSALS])
def test_unsupported_input_raises(tree, options, message):
    with pytest.raises(pc.SettingError, match=message):
        pc.to_sql(tree, **options)


def test_an_empty_string_among_sqlites_numbers_is_missing():
    tree = make_stump(pc.Column("x"), pc.Threshold("x", 0.5), fallback=(0, 1))
    assert predict_labels("sqlite", tree, {"x": ["", None, 0.0]}) == ["b", "b", "a"]
