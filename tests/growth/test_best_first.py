"""Best-first growth makes the splits that a priority queue would."""

import pickle

import numpy as np
import pytest
from attrs import evolve

import purecart as pc

RECIPES = [pc.cart(), pc.c45(), pc.id3()]


def make_dataset(seed, row_count=150):
    rng = np.random.default_rng(seed)
    x = np.where(rng.random((3, row_count)) < 0.1, np.nan, rng.normal(size=(3, row_count)).round(1))
    columns = {"a": x[0], "b": x[1], "c": x[2], "d": rng.choice(list("pqrs"), row_count)}
    signal = (x[0] > 0) ^ (x[1] > 0) ^ (columns["d"] == "p")
    return pc.dataset(columns, signal ^ (rng.random(row_count) < 0.15))


def grow_with_queue(tree, leaves):
    """Expand the frontier node of the full tree with the highest gain, one at a time."""
    nodes, expanded, frontier = dict(pc.paths(tree.root)), set(), [()]
    while splits := [path for path in frontier if nodes[path].children]:
        max_gain = max(nodes[path].gain for path in splits)
        best = min(
            (len(path), path)
            for path in splits
            if nodes[path].gain >= max_gain - 1e-11 * abs(max_gain)
        )[1]
        children = [(*best, k) for k in range(len(nodes[best].children))]
        if len(frontier) - 1 + len(children) > leaves:
            break
        expanded.add(best)
        frontier = [path for path in frontier if path != best] + children

    def build_subtree(path):
        node = nodes[path]
        if path not in expanded:
            return pc.Leaf(node.summary)
        return node.with_children(build_subtree((*path, k)) for k in range(len(node.children)))

    return evolve(tree, root=build_subtree(()))


@pytest.mark.parametrize("recipe", RECIPES, ids=["cart", "c45", "id3"])
@pytest.mark.parametrize("seed", range(4))
def test_best_first_matches_priority_queue(recipe, seed):
    data = make_dataset(seed)
    full = pc.grow(recipe, data)
    for leaves in (1, 2, 3, 5, 8, 13, 21, full.n_leaves - 1, full.n_leaves, 1000):
        assert pc.grow(pc.best_first(recipe, leaves), data) == grow_with_queue(full, leaves)


def test_best_first_tie_goes_to_first_node():
    data = pc.dataset({"x": [0, 1, 2, 3]}, [0.1, 0.2, 10.1, 10.2])
    left, right = pc.grow(pc.best_first(pc.cart(), 3), data).root.children
    assert (len(left.children), len(right.children)) == (2, 0)


def test_best_first_searches_few_discarded_nodes():
    searched = []

    def record_node_count(candidates):
        searched.append(len(candidates.frontier))
        return candidates

    data = make_dataset(0, row_count=3000)
    pc.grow(pc.best_first(evolve(pc.cart(), select=record_node_count), 6), data)
    assert sum(searched) < 40 < pc.grow(pc.cart(), data).n_leaves / 10


def test_best_first_strategy_hashes_and_pickles():
    strategy = pc.best_first(pc.c45(), 4)
    assert len({strategy, pickle.loads(pickle.dumps(strategy)), pc.best_first(pc.c45(), 5)}) == 2


@pytest.mark.parametrize("leaves", [0, 2.5, None, True])
def test_best_first_rejects_invalid_leaves(leaves):
    with pytest.raises(pc.PurecartError, match="leaves"):
        pc.best_first(pc.cart(), leaves)
