"""`prune_to_size`."""

from functools import partial

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given

import purecart as pc
from purecart.pruning.risk import compute_risks
from purecart.testing import trees
from tests.pruning.oracles import compute_risk, is_pruning_of, iter_prunings, list_leaves


def compute_keys(tree, root):
    pruned = evolve(tree, root=root)
    impurity = compute_risks(pruned, "impurity")[pruned._arrays.branch_counts == 0].sum()
    return compute_risks(pruned, "loss")[pruned._arrays.branch_counts == 0].sum(), impurity


def assert_equals_brute_force(tree):
    candidates = [
        (*compute_keys(tree, root), len(list_leaves(root))) for root in iter_prunings(tree.root)
    ]
    for max_leaves in range(1, tree.n_leaves + 2):
        best = np.array([keys for keys in candidates if keys[2] <= max_leaves])
        for column in range(3):
            best = best[np.isclose(best[:, column], best[:, column].min(), rtol=1e-10, atol=0)]
        pruned = pc.prune_to_size(tree, max_leaves)
        assert is_pruning_of(pruned.root, tree.root)
        np.testing.assert_allclose((*compute_keys(tree, pruned.root), pruned.n_leaves), best[0])


@given(tree=trees())
def test_generated_tree_matches_brute_force(tree):
    assert_equals_brute_force(tree)


@pytest.mark.parametrize(
    "strategy",
    [
        pc.id3(max_depth=2),
        pc.cart(max_depth=4, priors=[0.2, 0.3, 0.5], loss=[[0, 1, 4], [2, 0, 1], [1, 3, 0]]),
        pc.cart(max_depth=4),
    ],
)
def test_grown_tree_matches_brute_force(strategy):
    random = np.random.default_rng(0)
    table = {name: random.choice(list("pqrst")[: 3 + i], 80) for i, name in enumerate("abc")}
    tree = pc.grow(strategy, pc.dataset(table, random.integers(0, 3, 80)))
    assert tree.n_leaves > 9
    assert_equals_brute_force(tree)
    path = pc.cost_complexity_path(tree)
    for leaves, risk in zip(path.leaves, path.risks, strict=True):
        assert compute_risk(tree, pc.prune_to_size(tree, leaves).root) == pytest.approx(risk)


def test_rare_class_gets_requested_size():
    random = np.random.default_rng(0)
    features = random.normal(size=(2000, 3))
    data = pc.dataset(features, random.random(2000) < 0.02 + 0.1 * (features[:, 0] > 1))
    tree = pc.grow(pc.cart(min_leaf=50), data)
    assert pc.prune_cost_complexity(tree, leaves=6).n_leaves == 1
    assert pc.prune_to_size(tree, 6).n_leaves == 6
    step = partial(pc.prune_to_size, max_leaves=6)
    assert pc.fit(evolve(pc.cart(min_leaf=50), prune=step), data) == pc.prune_to_size(tree, 6)


def test_invalid_max_leaves_raises():
    data = pc.dataset({"x": [0, 1]}, ["a", "b"])
    for max_leaves in 0, 2.5, None, True:
        with pytest.raises(pc.PurecartError, match="max_leaves must be an integer"):
            pc.prune_to_size(pc.grow(pc.cart(), data), max_leaves)
    with pytest.raises(pc.SettingError, match="has no max_leaves"):
        pc.fit(evolve(pc.cart(), prune=pc.prune_to_size), data)
