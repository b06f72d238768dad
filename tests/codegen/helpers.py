"""Execution of exported code, and trees of extreme shapes."""

import random

import numpy as np

import purecart as pc
from tests.codegen.databases import get_database


def to_rows(table):
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def compile_predict(tree, **options):
    module = {}
    exec(pc.to_python(tree, **options), module)
    return module["predict"]


def run_python(tree, table, **options):
    return list(map(compile_predict(tree, **options), to_rows(table)))


def predict_labels(engine, tree, table, column_type=None):
    """Return the predictions of the exported code. `column_type` overrides every SQL type."""
    if engine == "python":
        return run_python(tree, table)
    rows = get_database(engine).select(tree.schema, table, [pc.to_sql(tree, engine)], column_type)
    return [row[0] for row in rows]


def assert_close(actual, expected):
    actual = np.array(actual, float).reshape(expected.shape)
    np.testing.assert_allclose(actual, expected, rtol=1e-12, atol=1e-12)


def assert_agrees(engine, tree, table):
    """Assert that an export returns the labels, probabilities or values that `predict` returns."""
    expected = pc.predict(tree, table)
    if engine == "python":
        predictions = run_python(tree, table)
        numbers = run_python(tree, table, output="probability") if tree.classes else predictions
    else:
        options = [{"of": target.name} for target in tree.schema.targets]
        if tree.classes:
            options = [{}, *({"output": "probability", "of": label} for label in tree.classes)]
        expressions = [pc.to_sql(tree, engine, **each) for each in options]
        rows = get_database(engine).select(tree.schema, table, expressions)
        predictions = [row[0] for row in rows]
        numbers = [row[bool(tree.classes) :] for row in rows]
    if tree.classes:
        assert predictions == expected.tolist()
        # SQLite and MariaDB have no boolean type.
        if engine not in ("sqlite", "mariadb") or expected.dtype != bool:
            assert list(map(type, predictions)) == list(map(type, expected.tolist()))
        expected = pc.predict_proba(tree, table)
    assert_close(numbers, expected)


def make_schema(*columns, classes="abc"):
    return pc.Schema(columns, [pc.Column("y", "nominal", list(classes))])


def make_leaf(k, classes=3):
    return pc.Leaf(pc.Counts([1.0 + 2 * (j == k % classes) for j in range(classes)]))


def make_split(question, children, fallback, surrogates=()):
    children = list(children)
    counts = np.sum([child.summary.counts for child in children], axis=0)
    return pc.Split(question, children, pc.Counts(counts), fallback, surrogates)


def make_stump(column, question, fallback=(0, 1)):
    return pc.Tree(
        make_split(question, [make_leaf(0), make_leaf(1)], fallback), make_schema(column)
    )


def make_chain(depth, fallback, column=None):
    """Return a tree with one leaf per integer x, whose deep branch alternates between sides."""
    node, low, high = make_leaf(0), 0, 0
    for k in range(1, depth + 1):
        if k % 3:
            low -= 1
            node = make_split(pc.Threshold("x", low + 0.5), [make_leaf(k), node], fallback)
        else:
            high += 1
            node = make_split(pc.Threshold("x", high - 0.5), [node, make_leaf(k)], fallback[::-1])
    return pc.Tree(node, make_schema(column or pc.Column("x")))


def make_complete_tree(depth, fallback, classes=3):
    """Return a complete binary tree with one leaf for each x in range(2 ** depth)."""
    draw = random.Random(0)
    nodes = [make_leaf(draw.randrange(classes), classes) for _ in range(2**depth)]
    for width in 2 ** np.arange(depth):
        nodes = [
            make_split(pc.Threshold("x", (k + 1) * width - 0.5), nodes[k : k + 2], fallback)
            for k in range(0, len(nodes), 2)
        ]
    return pc.Tree(nodes[0], make_schema(pc.Column("x"), classes="abc"[:classes]))
