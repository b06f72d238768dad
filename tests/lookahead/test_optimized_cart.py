"""What cross-validation chooses for `optimized_cart`."""

import pickle

import numpy as np
import pytest
from attrs import evolve

import purecart as pc
from purecart.sklearn import TreeClassifier
from tests.growth.helpers import make_mixed_dataset


def list_questions(tree):
    return [node.question for node in tree.nodes if node.children]


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_chooses_lookahead_and_the_true_size_for_xor(task):
    x = np.random.default_rng(0).uniform(-1, 1, (400, 4))
    data = pc.dataset(x, (x[:, 1] * x[:, 3] > 0) * 1, task=task)
    tree = pc.fit(pc.optimized_cart(max_leaves=6), data)
    assert tree.n_leaves == 4
    assert abs(pc.predict(tree, data) - data.y).max() < 0.5


def test_predicts_about_the_base_rate_on_noise():
    rng = np.random.default_rng(0)
    data = pc.dataset(rng.normal(size=(300, 4)), rng.integers(0, 2, 300))
    strategy = pc.optimized_cart(max_leaves=8)
    assert abs(pc.predict_proba(pc.grow(strategy, data), data) - 0.5).max() > 0.3
    assert abs(pc.predict_proba(pc.fit(strategy, data), data) - 0.5).max() < 0.15


def test_equals_the_best_combination_by_brute_force():
    data, labels = make_mixed_dataset(120, "real", seed=3), np.arange(120) % 3
    lookahead = evolve(pc.optimized_cart(max_leaves=5), prune=pc.CrossValidatedSelection(labels))
    errors = {}
    for strategy in evolve(lookahead, lookahead=None), lookahead:
        for fold in range(3):
            tree = pc.grow(strategy, data.take(labels != fold))
            held_out = data.take(labels == fold)
            for size, strength in np.ndindex(5, 9):
                key = strategy, size + 1, 2**strength // 2
                shrunk = pc.shrink_leaves(pc.prune_to_size(tree, key[1]), key[2])
                errors[key] = (
                    errors.get(key, 0) + ((pc.predict(shrunk, held_out) - held_out.y) ** 2).sum()
                )
    strategy, size, strength = min(errors, key=errors.get)
    assert size > 1
    assert strength > 0
    expected = pc.shrink_leaves(pc.prune_to_size(pc.grow(strategy, data), size), strength)
    assert pc.fit(lookahead, data) == expected


def test_learns_the_side_of_missing_values_and_ignores_an_identifier():
    x = np.r_[np.arange(80.0), np.full(10, np.nan)]
    table = {"id": [f"row {index}" for index in range(90)], "x": x}
    tree = pc.fit(pc.optimized_cart(), pc.dataset(table, ~(x >= 20)))
    assert list_questions(tree) == [pc.Threshold("x", 19.5)]
    assert tree.root.fallback == (1, 0)


@pytest.mark.parametrize(("max_depth", "max_leaves"), [(None, 5), (2, None), (2, 3)])
def test_meets_its_limits_in_any_row_order(max_depth, max_leaves):
    data = make_mixed_dataset(200, 3, missing=0.1, weights="real")
    strategy = pc.optimized_cart(max_depth, max_leaves)
    tree = pc.fit(strategy, data)
    assert 1 < tree.n_leaves <= (max_leaves or 4)
    assert tree.depth <= (max_depth or 4)
    assert pc.to_json(pc.fit(strategy, data.take(slice(None, None, -1)))) == pc.to_json(tree)


@pytest.mark.parametrize("row_count", [1, 2, 4])
def test_fits_fewer_rows_than_folds(row_count):
    data = pc.dataset({"x": [0, 1, 2, 3]}, list("abab")).take(range(row_count))
    assert pc.fit(pc.optimized_cart(), data).root.summary.weight == row_count


def test_is_a_value_that_the_estimators_accept():
    strategy = pc.optimized_cart(max_leaves=3)
    assert pickle.loads(pickle.dumps(strategy)) == strategy
    assert pc.strategy_from_json(pc.strategy_to_json(strategy)) == strategy
    data = pc.dataset(pc.datasets.iris(), target="class")
    assert TreeClassifier(strategy).fit(data.cells, data.y).score(data.cells, data.y) == 0.96


def test_needs_a_size_limit():
    with pytest.raises(pc.SettingError, match="max_leaves=None"):
        pc.optimized_cart(max_leaves=None)
