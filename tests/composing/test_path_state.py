"""The questions above a node, on a `Dataset` and on a `Frontier`."""

import pickle

import numpy as np
import pytest
from attrs import evolve

import purecart as pc

RNG = np.random.default_rng(0)
FEATURES = RNG.normal(size=(120, 4))
DATA = pc.dataset(
    {**dict(zip("abcd", FEATURES.T, strict=True)), "e": RNG.choice(list("xyz"), 120)},
    FEATURES.sum(1) + 2 * FEATURES[:, 0] > 0,
)


@pc.Select
def select_unused_by_node(node, candidates):
    unused = (each for each in candidates.ranked if each.question.column not in node.used_columns)
    return next(unused, None)


def select_unused(candidates):
    return candidates.only(~candidates.frontier.used_columns)


@pytest.mark.parametrize("propose", [pc.Search(), pc.Search(None, pc.EachValue()), pc.LinearCuts()])
def test_frontier_and_node_paths_are_those_of_the_tree(propose):
    observed = []

    def record_paths(frontier):
        for index, path in enumerate(frontier.paths):
            names = np.array(list("abcde"))[frontier.used_columns[index]]
            observed.append((frontier.data(index), path, set(names)))
        return frontier.weight < 20

    tree = pc.grow(pc.Strategy(stop=record_paths, propose=propose), DATA)
    assert len(observed) > 3
    for node, path, names in observed:
        branches = [branch for _, branch in path]
        expected = pc.rows_at(tree, DATA, branches)
        assert node.path == path == expected.path
        assert node.used_columns == names == expected.used_columns
        assert node.positions.tolist() == expected.positions.tolist()
        assert [step.question for step in path] == [
            pc.node_at(tree.root, branches[:depth]).question for depth in range(node.depth)
        ]


@pytest.mark.parametrize("step", [select_unused, select_unused_by_node])
def test_grow_node_regrow_and_inspect_node_agree_with_grow(step):
    strategy = evolve(pc.cart(), select=step)
    tree = pc.grow(strategy, DATA)
    assert 2 < tree.depth <= 5 < pc.grow(pc.cart(), DATA).n_leaves
    assert pc.grow_node(strategy, DATA) == tree.root
    assert pc.regrow(pc.snip(tree, (0,)), DATA, (0,), strategy) == tree
    best = pc.inspect_node(tree, DATA, (0,), strategy).candidates.best
    assert best.question == tree.root.children[0].question
    assert best.question.column != tree.root.question.column


def test_batched_growth_keeps_the_path_of_each_root():
    def stop_after_b(frontier):
        return frontier.used_columns[:, 1]

    stop_after_b.accepts_many_roots = True
    strategy = pc.Strategy(stop=(pc.is_pure, stop_after_b))
    nodes = [pc.partition(DATA, pc.Threshold(name, 0))[0] for name in "aabb"]
    trees = list(pc.grow_many(strategy, nodes))
    assert trees == [pc.grow(strategy, node) for node in nodes]
    assert [tree.n_leaves > 1 for tree in trees] == [True, True, False, False]


def test_node_dataset_keeps_its_path_and_features_when_copied():
    node = pc.partition(DATA, pc.Threshold("a", 0))[1]
    expected = DATA.take(DATA["a"] > 0)
    assert node["b"].tolist() == expected["b"].tolist()
    for copy in pickle.loads(pickle.dumps(node)), evolve(node), node:
        assert (copy.path, copy.used_columns) == (((pc.Threshold("a", 0), 1),), {"a"})
        assert copy["b"].tolist() == expected["b"].tolist()
        assert np.array_equal(copy.cells, expected.cells)
    assert (DATA.path, DATA.used_columns) == ((), set())
