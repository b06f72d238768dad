"""Compiled prediction against the routing rule written out in Python."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import purecart as pc
from purecart.data.encoding import encode_features
from purecart.testing import tables, trees
from purecart.tree import leaf_assignment
from tests.growth.helpers import make_mixed_dataset


def evaluate_question(question, row, schema):
    if isinstance(question, pc.Linear):
        x = 0.0
        for name, factor in question.terms:
            x += factor * row[name]
    else:
        x = row[question.column]
    if isinstance(question, pc.IsMissing):
        return int(x != x)
    if x != x:
        return None
    if isinstance(question, pc.Groups):
        level = schema.column(question.column).levels[int(x)]
        return next((k for k, group in enumerate(question.groups) if level in group), None)
    return int(x > question.cut)


def route_row(tree, index, row, fraction=1.0):
    node = tree.nodes[index]
    if not node.children:
        return [(index, fraction)]
    fractions = node.fallback
    for question, flipped in [
        (node.question, 0),
        *((s.question, s.flipped) for s in node.surrogates),
    ]:
        if (branch := evaluate_question(question, row, tree.schema)) is not None:
            fractions = [k == branch ^ flipped for k in range(len(fractions))]
            break
    first_child = tree._arrays.routes.child_offsets[index]
    return [
        x
        for k, s in enumerate(fractions)
        if s
        for x in route_row(tree, first_child + k, row, fraction * s)
    ]


@given(st.data())
def test_prediction_matches_reference_routing(data):
    tree = data.draw(trees(task="classification"))
    table = data.draw(tables(tree))
    features = encode_features(tree.schema, table, tuple(range(len(tree.schema.columns))))
    rows = [dict(zip(tree.schema.positions, row, strict=True)) for row in features.tolist()]
    reached = [route_row(tree, 0, row) for row in rows]
    expected = [
        sum(s * tree._predictions.outputs[leaf] for leaf, s in samples) for samples in reached
    ]
    np.testing.assert_allclose(pc.predict_proba(tree, table), expected, atol=1e-12)
    assert pc.apply(tree, table).tolist() == [max(r, key=lambda x: x[1])[0] for r in reached]


def test_prediction_is_invariant_to_batching_and_threads(monkeypatch):
    data = make_mixed_dataset(4000, 3, missing=0.3)
    tree = pc.grow(pc.c45(), data)
    expected = pc.predict_proba(tree, data, threads=1)
    row_by_row = [pc.predict_proba(tree, data.take([row]))[0] for row in range(0, 4000, 40)]
    np.testing.assert_array_equal(expected[::40], row_by_row)
    monkeypatch.setattr(leaf_assignment, "LEAF_BATCH_SIZE", 1)
    monkeypatch.setattr("purecart.kernels.thread_pool.MIN_JOB_COST", 100)
    monkeypatch.setattr("purecart.kernels.thread_pool.THREAD_START_COST", 200)
    np.testing.assert_array_equal(pc.predict_proba(tree, data, threads=3), expected)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
@pytest.mark.parametrize("order", "CF")
def test_prediction_is_invariant_to_array_layout(dtype, order):
    x = np.random.default_rng(0).integers(0, 1000, (500, 4))
    y = x[:, 0] * x[:, 3] * 1.0
    tree, given = pc.grow(pc.cart(), pc.dataset(x, y)), np.array(x, dtype, order=order)
    np.testing.assert_array_equal(pc.predict(tree, given), y)
    np.testing.assert_array_equal(pc.predict(tree, given[::2]), y[::2])
    assert given.flags.writeable


def test_label_minimises_loss_and_empty_leaf_uses_parent():
    schema = pc.Schema([pc.Column("x")], [pc.Column("y", "nominal", ["a", "b"])])
    children = pc.Leaf(pc.Counts((3, 1))), pc.Leaf(pc.Counts((0, 0)))
    root = pc.Split(pc.Threshold("x", 0), children, pc.Counts((3, 1)))
    tree = pc.Tree(root, schema, loss=[[0, 1], [4, 0]])
    assert pc.predict_proba(tree, {"x": [0, 1]}).tolist() == [[0.75, 0.25]] * 2
    assert pc.predict(tree, {"x": [0, 1]}).tolist() == ["b", "b"]


@pytest.mark.parametrize("fallback", [(1e-12, 1), (0, 1 - 1e-12)])
def test_fallback_within_tolerance_of_one_branch_does_not_divide_row(fallback):
    schema = pc.Schema([pc.Column("x")], [pc.Column("y")])
    children = pc.Leaf(pc.Estimate(1e12)), pc.Leaf(pc.Estimate(2.0))
    tree = pc.Tree(pc.Split(pc.Threshold("x", 0), children, pc.Estimate(0.0), fallback), schema)
    assert pc.predict(tree, {"x": None}).tolist() == [2]
    assert pc.explain(tree, {"x": None}).leaves == ((2, 1.0),)


def test_predict_proba_rejects_regression_tree():
    with pytest.raises(pc.SettingError, match="regression"):
        pc.predict_proba(pc.grow(pc.cart(), pc.dataset({"x": [0, 1]}, [0.5, 1.5])), {"x": 0})


@pytest.mark.parametrize("last_level", [5, 62, 63, 64, 99])
@pytest.mark.parametrize("fallback", [(1, 0), (0, 1), (0.25, 0.75)])
def test_two_groups_route_every_level_code(last_level, fallback):
    levels = [f"level {code:02}" for code in range(100)]
    schema = pc.dataset({"x": levels}, np.arange(100.0)).schema
    left, right = [levels[1], levels[4]], [levels[0], levels[last_level]]
    leaves = [pc.Leaf(pc.Estimate(value)) for value in (0, 1)]
    root = pc.Split(pc.Groups("x", [left, right]), leaves, pc.Estimate(0.5, 2), fallback)
    values = [*levels, None, "unseen"]
    expected = [0 if value in left else 1 if value in right else fallback[1] for value in values]
    assert pc.predict(pc.Tree(root, schema), {"x": values}).tolist() == expected
