"""Hierarchical shrinkage, the choice of its strength, and the grid of sizes and strengths."""

import math
from functools import partial

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given

import purecart as pc
from purecart.pruning.grid_errors import compute_grid_error_sums
from purecart.pruning.metrics import Metric, Trial
from purecart.pruning.shrinkage_strength import list_strengths
from purecart.testing import trees
from tests.pruning.oracles import compute_row_scores
from tests.pruning.test_sizes import ROW_COUNT, STRATEGIES, make_table


def get_outputs(tree):
    return tree._predictions.outputs


@given(tree=trees())
def test_fold_down_follows_node_order(tree):
    results = pc.fold_down(lambda path, split, branch: (*path, branch), tree.root, ())
    assert [node for node, _ in results] == list(tree.nodes)
    assert all(pc.node_at(tree.root, path) is node for node, path in results)


@pytest.mark.parametrize("name", STRATEGIES)
def test_shrinkage_matches_telescoping_sum(name):
    tree = pc.grow(STRATEGIES[name], pc.dataset(*make_table(name)))

    def compute_mean(node):
        if not tree.classes:
            return np.array([node.summary.value])
        counts = np.multiply(node.summary.counts, tree.class_weights or 1)
        return counts / counts.sum()

    def descend(value, split, branch):
        change = compute_mean(split.children[branch]) - compute_mean(split)
        return value + change / (1 + 7 / split.summary.weight)

    expected = [value for _, value in pc.fold_down(descend, tree.root, compute_mean(tree.root))]
    shrunk = pc.shrink_leaves(tree, 7)
    np.testing.assert_allclose(get_outputs(shrunk), expected, atol=1e-12)
    assert pc.from_json(pc.to_json(shrunk)) == shrunk
    assert '"format": 1' in pc.to_json(shrunk)
    pruned_first = pc.shrink_leaves(pc.snip(tree, (0,)), 7)
    np.testing.assert_allclose(get_outputs(pc.snip(shrunk, (0,))), get_outputs(pruned_first))


@pytest.mark.parametrize("name", ["costs", "squared_error"])
def test_exported_function_predicts_shrunk_tree(name):
    data = pc.dataset(*make_table(name))
    shrunk, namespace = pc.shrink_leaves(pc.grow(STRATEGIES[name], data), 30), {}
    exec(pc.to_python(shrunk), namespace)
    rows = [dict(zip(data.schema.positions, row, strict=True)) for row in data.cells.tolist()]
    assert list(map(namespace["predict"], rows)) == pytest.approx(pc.predict(shrunk, data))


@given(tree=trees())
def test_extreme_strengths(tree):
    assert pc.shrink_leaves(tree, 0) is tree
    if not any(getattr(node.summary, "model", None) for node in tree.nodes):
        outputs = get_outputs(pc.shrink_leaves(tree, math.inf))
        np.testing.assert_allclose(outputs, get_outputs(tree)[[0] * len(outputs)])


@pytest.mark.parametrize("y", [[0.0, 0.0, 1.0, 1.0], list("aabb")])
def test_shrinking_again_divides_changes_again(y):
    tree = pc.grow(pc.cart(), pc.dataset({"x": [0, 0, 1, 1]}, y))
    twice = pc.shrink_leaves(pc.shrink_leaves(tree, 4), 4)
    assert get_outputs(twice)[:, -1].tolist() == [0.5, 0.375, 0.625]


@pytest.mark.parametrize("is_classification", [False, True])
def test_shrinkage_keeps_monotonic_constraint(is_classification):
    random = np.random.default_rng(0)
    features = random.integers(0, 12, (300, 2))
    y = features[:, 0] * np.sin(features[:, 1]) ** 2 + 3 * random.normal(size=300)
    data = pc.dataset({"a": features[:, 0], "b": features[:, 1]}, y > 3 if is_classification else y)
    shrunk = pc.shrink_leaves(pc.grow(pc.monotonic(pc.cart(), {"a": 1}), data), 5)
    grid = {"a": np.arange(144) // 12, "b": np.arange(144) % 12}
    values = pc.predict_proba(shrunk, grid)[:, 1] if is_classification else pc.predict(shrunk, grid)
    assert shrunk.signs == (("a", 1),)
    assert np.diff(values.reshape(12, 12), axis=0).min() >= 0 < np.ptp(values)


def test_invalid_shrinkage_raises():
    data = pc.dataset({"x": range(40)}, np.arange(40.0))
    linear = pc.grow(evolve(pc.cart(max_depth=1), finish=pc.LinearLeaves()), data)
    with pytest.raises(pc.SettingError, match="linear models"):
        pc.shrink_leaves(linear, 1)
    for strength in -1, math.nan, "1":
        with pytest.raises(pc.PurecartError, match="strength must be a number"):
            pc.shrink_leaves(linear, strength)
    with pytest.raises(pc.WrongTypeError, match="prune takes a step"):
        pc.CrossValidatedShrinkage(5)


@pytest.mark.parametrize(
    ("name", "scoring"),
    [*((name, "error") for name in STRATEGIES), ("costs", "brier"), ("c45", "log_loss")],
)
def test_grid_matches_built_trees(name, scoring):
    data = pc.dataset(*make_table(name))
    tree, held_out = pc.grow(STRATEGIES[name], data.take(range(60))), data.take(range(60, 90))
    limits, strengths, metric = [40, 5, 2, 1], [0, 3, 50], Metric.from_tree(tree, scoring)
    sums = compute_grid_error_sums(Trial(tree, held_out, np.ones(30)), limits, strengths, metric)
    for i, j in np.ndindex(4, 3):
        if name != "poisson" or j:
            built = pc.shrink_leaves(pc.prune_to_size(tree, limits[i]), strengths[j])
            expected = compute_row_scores(built, held_out, scoring) @ held_out.weights
            assert sums[0, i, j] * metric.error_scale == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "scoring", "prune"),
    [("c45", "brier", pc.ErrorBased()), ("squared_error", "error", None)],
)
def test_step_selects_strength_of_least_held_out_error(name, scoring, prune):
    features, y, weights = make_table(name)
    data, labels = pc.dataset(features, y, weights), np.arange(ROW_COUNT) % 3
    fit = partial(pc.fit, evolve(STRATEGIES[name], prune=prune))
    folds = [(fit(data.take(labels != k)), data.take(labels == k)) for k in range(3)]

    def sum_errors(strength):
        return sum(
            compute_row_scores(pc.shrink_leaves(tree, strength), rows, scoring) @ rows.weights
            for tree, rows in folds
        )

    strength = min(list_strengths(data), key=sum_errors)
    strategy = evolve(STRATEGIES[name], prune=pc.CrossValidatedShrinkage(prune, folds=labels))
    assert strength > 0
    assert pc.fit(strategy, data) == pc.shrink_leaves(fit(data), strength)


def test_step_ignores_row_order_and_weight_scale():
    features, y, weights = make_table("squared_error")
    strategy = evolve(pc.cart(), prune=pc.shrink_leaves)
    tree = pc.fit(strategy, pc.dataset(features, y, weights))
    assert tree == pc.fit(strategy, pc.dataset(features[::-1], y[::-1], weights[::-1]))
    scaled = pc.fit(strategy, pc.dataset(features, y, weights / 1024))
    np.testing.assert_allclose(get_outputs(scaled), get_outputs(tree))


def test_step_uses_leaf_model_loss():
    data = pc.dataset(*make_table("squared_error"))
    leaf = pc.LeafModel(
        fit=lambda rows: np.average(rows.y, weights=rows.weights),
        loss=lambda value, rows: (rows.y - value) ** 2,
    )
    strategy = evolve(pc.cart(max_depth=3), prune=pc.CrossValidatedShrinkage(folds=3))
    tree = pc.fit(evolve(strategy, leaf=leaf), data)
    assert tree != pc.grow(evolve(strategy, leaf=leaf), data)
    np.testing.assert_allclose(get_outputs(tree), get_outputs(pc.fit(strategy, data)))


@pytest.mark.parametrize("strategy", [pc.cart(), pc.c45()], ids=["cart", "c45"])
def test_recounting_removes_shrinkage_from_every_node(strategy):
    data = pc.dataset(pc.datasets.iris(), "class")
    tree = pc.grow(strategy, data)
    shrunk, question = pc.shrink_leaves(tree, 10), pc.Threshold("sepalwidth", 3)
    assert pc.refit(shrunk, data) == tree
    assert pc.force(shrunk, data, (1,), question) == pc.force(tree, data, (1,), question)
