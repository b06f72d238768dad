import math
import pickle
from itertools import pairwise

import pytest
from hypothesis import given, settings

import purecart as pc
from purecart.testing import trees
from tests.pruning.oracles import (
    assert_caches_match,
    compute_risk,
    is_pruning_of,
    iter_prunings,
    list_leaves,
)


@settings(max_examples=100)
@given(tree=trees())
def test_path_members_are_smallest_optimal_subtrees(tree):
    path = pc.cost_complexity_path(tree)
    candidates = [
        (compute_risk(tree, root), len(list_leaves(root))) for root in iter_prunings(tree.root)
    ]
    for i, (low, high) in enumerate(pairwise((*path.alphas, 2 * path.alphas[-1] + 1))):
        member = path[i]
        assert_caches_match(member)
        assert path.leaves[i] == member.n_leaves
        assert path.risks[i] == pytest.approx(compute_risk(tree, member.root))
        for alpha in low, (low + high) / 2:
            min_cost = min(risk + alpha * size for risk, size in candidates)
            optimal = [
                size for risk, size in candidates if risk + alpha * size <= min_cost * (1 + 1e-12)
            ]
            assert path.risks[i] + alpha * member.n_leaves == pytest.approx(min_cost)
            assert member.n_leaves == min(optimal)
            assert pc.prune_cost_complexity(tree, alpha=alpha) == member


@given(tree=trees())
def test_path_is_nested_and_ends_at_root(tree):
    for risk in "loss", "impurity":
        path = pc.cost_complexity_path(tree, risk=risk)
        assert (path.alphas[0], path.leaves[-1]) == (0, 1)
        assert all(a < b for a, b in pairwise(path.alphas))
        for larger, smaller in pairwise(path):
            assert smaller.n_leaves < larger.n_leaves
            assert is_pruning_of(smaller.root, larger.root)
        assert pickle.loads(pickle.dumps(path)) == path


@given(tree=trees())
def test_cp_and_leaves_select_path_members(tree):
    path = pc.cost_complexity_path(tree)
    for i, alpha in enumerate(path.alphas):
        assert pc.prune_cost_complexity(tree, cp=alpha and alpha / path.risks[-1]) == path[i]
    for max_leaves in range(1, tree.n_leaves + 2):
        size = pc.prune_cost_complexity(tree, leaves=max_leaves).n_leaves
        assert size == max(n for n in path.leaves if n <= max_leaves)
    assert pc.prune_cost_complexity(tree, alpha=math.inf).n_leaves == 1
    assert pc.prune_cost_complexity(tree, cp=math.inf).n_leaves == 1


@pytest.mark.parametrize("scale", [1, 1e-9, 0.1, 1e30])
def test_tied_links_are_pruned_together_at_any_scale(scale):
    data = pc.dataset({"x": [0, 1, 2, 3]}, [scale * y for y in (0.0, 1.0, 10.0, 11.0)])
    path = pc.cost_complexity_path(pc.grow(pc.cart(), data))
    assert path.leaves == (4, 2, 1)
    assert [alpha / scale**2 for alpha in path.alphas] == pytest.approx([0, 0.125, 25])


def test_impurity_risk_keeps_split_with_equal_labels():
    tree = pc.grow(pc.cart(), pc.dataset({"x": [0, 0, 0, 0, 1, 1, 1]}, list("aaaaaab")))
    assert pc.prune_cost_complexity(tree, alpha=0).n_leaves == 1
    assert pc.prune_cost_complexity(tree, alpha=0, risk="impurity") is tree


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "exactly one.*none"),
        ({"alpha": 1, "cp": 2}, "alpha=1 and cp=2"),
        ({"alpha": -1}, "alpha must be.*-1"),
        ({"alpha": math.nan}, "alpha must be.*nan"),
        ({"cp": "1"}, "cp must be a number"),
        ({"leaves": 0}, "leaves must be.*at least 1"),
        ({"leaves": 2.5}, "leaves must be an integer"),
        ({"alpha": 0, "risk": "gini"}, "risk must be one of"),
    ],
)
def test_invalid_settings_raise_with_parameter_name(settings, message):
    tree = pc.Tree(pc.Leaf(pc.Counts((1,))), pc.dataset({"x": [0]}, ["a"]).schema)
    with pytest.raises(pc.PurecartError, match=message):
        pc.prune_cost_complexity(tree, **settings)
    with pytest.raises(pc.PurecartError, match=message):
        pc.CostComplexity(**settings)
