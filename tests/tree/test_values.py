"""Trees are values, at any depth."""

import copy
import pickle
import weakref

import attrs
import numpy as np
import pytest
from hypothesis import given

import purecart as pc
from purecart.testing import trees

SCHEMA = pc.Schema(
    [pc.Column("x"), pc.Column("kind", "nominal", ["p", "q", "r"])],
    [pc.Column("y", "nominal", ["a", "b"])],
)
A, B, BOTH = pc.Leaf(pc.Counts((1, 0))), pc.Leaf(pc.Counts((0, 1))), pc.Counts((1, 1))
QUESTION = pc.Threshold("x", 0)


def make_chain(depth, last=B):
    node = last
    for cut in reversed(range(depth)):
        node = pc.Split(pc.Threshold("x", cut), [A, node], BOTH)
    return pc.Tree(node, SCHEMA)


def test_tree_operations_handle_depth_10000():
    tree, duplicate = make_chain(10_000), make_chain(10_000)
    assert tree == duplicate != make_chain(10_000, last=A)
    assert hash(tree) == hash(duplicate)
    assert repr(tree.root).endswith("… 20,001 nodes; `walk` yields them all)")
    assert pickle.loads(pickle.dumps(tree)) == copy.deepcopy(tree) == tree
    assert (tree.depth, tree.n_leaves) == (10_000, 10_001)
    assert pc.fold(lambda _, child_results: 1 + sum(child_results), tree.root) == 20_001
    assert (
        pc.rewrite(lambda node: A if node == B else node, tree.root) == make_chain(10_000, A).root
    )
    assert pc.node_at(tree.root, [1] * 10_000) is B
    assert pc.predict(tree, {"x": [9_999, 10_000, None]}).tolist() == ["a", "b", "b"]


@given(trees(hostile=True))
def test_arrays_pickle_and_repr_round_trip(tree):
    assert pickle.loads(pickle.dumps(tree)) == tree
    assert eval(repr(tree.root), {**vars(pc), "inf": np.inf}) == tree.root
    rebuilt = pc.Tree._from_arrays(tree._arrays, tree.schema)
    for actual, expected in zip(
        rebuilt._arrays.summaries, attrs.evolve(rebuilt)._arrays.summaries, strict=True
    ):
        np.testing.assert_array_equal(actual, expected)
    assert [n.question for n in rebuilt.nodes if n.children] == [
        n.question for n in tree.nodes if n.children
    ]


@given(trees())
def test_paths_match_walk(tree):
    path_nodes = list(pc.paths(tree.root))
    assert [node for _, node in path_nodes] == list(pc.walk(tree.root))
    assert all(pc.node_at(tree.root, path) is node for path, node in path_nodes)


def test_nodes_are_frozen_and_support_pattern_matching():
    tree = pc.grow(pc.cart(), pc.dataset({"x": [0, 1]}, ["a", "b"]))
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        tree.root.question = QUESTION
    with pytest.raises(ValueError, match="read-only"):
        tree._arrays.summaries.values[0] = 0
    match tree.root:
        case pc.Split(pc.Threshold("x", cut), (pc.Leaf(pc.Counts(left)), pc.Leaf())):
            assert (cut, left) == (0.5, (1, 0))
        case _:
            pytest.fail("no match")


@pytest.mark.parametrize(
    ("root", "message"),
    [
        (pc.Split(QUESTION, [A, B, A], BOTH), "one child for each branch"),
        (pc.Split(QUESTION, [A], BOTH), "two or more children"),
        (pc.Split(QUESTION, [A, B], BOTH, (0.5, 0.6)), "add up to 1"),
        (pc.Split(QUESTION, [A, "leaf"], BOTH, (1, 0)), "Leaf or a Split"),
        (pc.Split(QUESTION, [A, pc.Leaf()], BOTH), "`build`"),
        (pc.Split(pc.Threshold("z", 0), [A, B], BOTH), "'z'"),
        (pc.Split(pc.Threshold("kind", 0), [A, B], BOTH), "is nominal"),
        (pc.Split(pc.Threshold("x", np.nan), [A, B], BOTH), "NaN"),
        (pc.Split(pc.Groups("kind", ["p", "s"]), [A, B], BOTH), "no level 's'"),
        (pc.Split(pc.Groups("kind", [["p", "q"], ["q"]]), [A, B], BOTH), "share no level"),
        (pc.Leaf(pc.Counts((-1, 2))), "below 0"),
        (pc.Leaf(pc.Estimate(1.0)), "needs Counts"),
    ],
)
def test_ill_formed_tree_raises_tree_error(root, message):
    with pytest.raises(pc.TreeError, match=message):
        pc.predict(pc.Tree(root, SCHEMA), {"x": [1], "kind": ["p"]})


@pytest.mark.parametrize("signs", [None, {"x": "up"}, {"x": 1.7}, {"z": 1}])
def test_invalid_signs_raise_tree_error(signs):
    with pytest.raises(pc.TreeError, match="signs"):
        pc.Tree(A, SCHEMA, signs=signs)


def test_retained_tree_shares_nodes_with_its_prunings():
    kept = []
    strategy = attrs.evolve(pc.cart(), prune=lambda tree, *_: kept.append(tree) or tree)
    data = pc.dataset(pc.datasets.iris(), "class")
    for tree in pc.fit(strategy, data), kept[0], pc.fit(pc.c45(), data):
        assert pc.prune_cost_complexity(tree, leaves=3).root.children[0] is tree.root.children[0]


def test_pruning_step_shares_nodes_that_it_has_read():
    def prune(tree, *_):
        first = tree.root.children[0]
        pruned = pc.prune_cost_complexity(tree, leaves=3)
        shared.append(pruned.root.children[0] is first)
        return pruned

    shared = []
    pc.fit(attrs.evolve(pc.cart(), prune=prune), pc.dataset(pc.datasets.iris(), "class"))
    assert shared == [True]


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_large_tree_shares_summaries_and_matches_arrays(task):
    rng = np.random.default_rng(0)
    data = pc.dataset(rng.integers(0, 30, (6000, 4)), rng.integers(0, 3, 6000), task=task)
    tree = pc.grow(pc.cart(), data)
    assert len({id(node.summary) for node in tree.nodes}) < len(tree.nodes) / 2
    assert len(set(map(id, tree.nodes))) == len(tree.nodes)
    recomputed = attrs.evolve(tree, root=tree.root)._arrays
    assert all(map(np.array_equal, recomputed.summaries, tree._arrays.summaries, strict=True))
    for field in "column", "cut", "score":
        actual, expected = (
            arrays.routes.questions.records[field] for arrays in (recomputed, tree._arrays)
        )
        assert actual.tolist() == expected.tolist()


def test_building_nodes_does_not_block_garbage_collection():
    class Cycle:
        pass

    x = np.random.default_rng(0).normal(size=(3000, 1))
    data, references = pc.dataset(x, x[:, 0], task="regression"), []
    for _ in range(60):
        cycle = Cycle()
        cycle.itself = cycle
        references.append(weakref.ref(cycle))
        assert len(pc.grow(pc.cart(), data).nodes) == 5999
    assert sum(reference() is not None for reference in references) < 30
