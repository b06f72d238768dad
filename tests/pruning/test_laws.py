"""Properties of every pruner, on any tree."""

import pickle
from functools import partial

import numpy as np
import pytest
from hypothesis import given

import purecart as pc
from purecart.testing import trees
from tests.pruning.oracles import assert_caches_match, is_pruning_of

CLASSIFICATION_PRUNERS = {
    "chi_square": partial(pc.prune_chi_square, significance=0.3),
    "collapse": pc.prune_collapse,
    "error_based": pc.prune_error_based,
    "mdl": pc.prune_mdl,
    "pessimistic": pc.prune_pessimistic,
    "same_class": pc.prune_same_class,
    "siblings": pc.prune_siblings,
}
PRUNERS = {
    **CLASSIFICATION_PRUNERS,
    "to_size": partial(pc.prune_to_size, max_leaves=4),
    "cost_complexity": partial(pc.prune_cost_complexity, cp=0.05),
}


def assert_unchanged_subtrees_shared(pruned, original):
    if pruned == original:
        assert pruned is original
    for pair in zip(pruned.children, original.children, strict=False):
        assert_unchanged_subtrees_shared(*pair)


@given(tree=trees(task="classification"))
def test_pruners_share_subtrees_and_preserve_input(tree):
    before = pickle.dumps(tree)
    for prune in PRUNERS.values():
        pruned = prune(tree)
        assert is_pruning_of(pruned.root, tree.root)
        assert (pruned.loss, pruned.class_weights) == (tree.loss, tree.class_weights)
        assert_unchanged_subtrees_shared(pruned.root, tree.root)
        assert_caches_match(pruned)
    assert pickle.loads(before) == tree


@pytest.fixture(scope="module")
def chain():
    """A tree 10,000 deep whose leaves have weight 20 and alternating classes, and its data."""
    depth = 10_000
    data = pc.dataset({"x": np.arange(depth + 1)}, np.arange(depth + 1) % 2, [20] * (depth + 1))
    node = pc.Leaf(pc.Counts((20, 0)))
    for x in reversed(range(depth)):
        leaf = pc.Leaf(pc.Counts(20 * np.eye(2)[x % 2]))
        counts = pc.Counts(np.add(leaf.summary.counts, node.summary.counts))
        node = pc.Split(pc.Threshold("x", x + 0.5), [leaf, node], counts)
    return pc.Tree(node, data.schema), data


@pytest.mark.parametrize("name", PRUNERS)
def test_pruner_handles_depth_10000(chain, name):
    pruned = PRUNERS[name](chain[0])
    assert pruned.n_leaves == pruned.depth + 1
    assert pruned.root.summary == chain[0].root.summary


def test_shrinkage_handles_depth_10000(chain):
    tree, data = chain
    probabilities = pc.predict_proba(pc.shrink_leaves(tree, 40), data.take([-1]))
    assert 0.7 < probabilities[0, 0] < 0.8


def test_data_pruners_handle_depth_10000(chain):
    tree, data = chain
    assert pc.prune_error_based(tree, data) is tree
    last = data.take([-2, -1])
    assert pc.prune_reduced_error(tree, last) is tree
    assert pc.choose_size(tree, validation=last, rule="min").tree == tree


@pytest.mark.parametrize("name", CLASSIFICATION_PRUNERS)
def test_classification_pruner_rejects_regression_tree(name):
    tree = pc.Tree(pc.Leaf(pc.Estimate(1.0)), pc.dataset({"x": [0], "cost": [1.0]}, "cost").schema)
    with pytest.raises(pc.SettingError, match=f"prune_{name} needs classes.*'cost'"):
        CLASSIFICATION_PRUNERS[name](tree)


@pytest.mark.parametrize("name", PRUNERS)
def test_pruner_rejects_node_argument(name):
    with pytest.raises(TypeError, match="tree must be a Tree"):
        PRUNERS[name](pc.Leaf())
