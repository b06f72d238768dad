"""The laws of lookahead, and the trees that it must find."""

import pickle
from itertools import product

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import purecart as pc
from purecart.lookahead import graph, rollouts
from purecart.sklearn import TreeClassifier
from purecart.testing import datasets, schemas, strategies
from tests.growth.helpers import make_mixed_dataset

IRIS = pc.dataset(pc.datasets.iris(), target="class")
LOSS = [[0, 1, 4], [2, 0, 1], [6, 1, 0]]


def compute_root_impurity(proportions):
    return np.sqrt(proportions).sum() - 1


def avoid_first_column(candidates):
    return candidates.only(np.arange(7) > 0)


def stop_at_five_nodes(frontier):
    return np.full(len(frontier), len(frontier) >= 5)


stop_at_five_nodes.needs_whole_tree = True


def is_small(frontier):
    return frontier.rows < 40


#: By name: the strategy without limits, the target, and other arguments of `make_mixed_dataset`.
CASES = {
    "two classes": (pc.cart(), 2, {}),
    "weights": (pc.cart(), 3, {"weights": "real"}),
    "loss and priors": (pc.cart(loss=LOSS, priors=[0.5, 0.2, 0.3]), 3, {}),
    "regression": (pc.cart(), "real", {"weights": "real", "missing": 0.1}),
    "absolute error": (pc.cart("absolute_error"), "real", {}),
    "poisson": (pc.cart("poisson"), "count", {}),
    "surrogates": (pc.cart(), 3, {"missing": 0.2}),
    "learned side": (pc.cart(missing=pc.LearnedSide()), 3, {"missing": 0.2}),
    "majority": (pc.cart(missing=pc.Majority()), 3, {"missing": 0.2}),
    "fractional": (pc.cart(missing=pc.Fractional()), 3, {"missing": 0.2}),
    "id3": (pc.id3(), 3, {}),
    "c45": (pc.c45(), 3, {"missing": 0.1}),
    "user's criterion": (pc.cart(pc.from_impurity(compute_root_impurity)), 3, {}),
    "user's steps": (evolve(pc.cart(), stop=is_small, select=avoid_first_column), 3, {}),
    "binned": (evolve(pc.cart(), storage=pc.Binned(8)), 3, {}),
    "ctree": (pc.ctree(), 3, {}),
    "linear cuts": (evolve(pc.cart(), propose=pc.Together(pc.Search(), pc.LinearCuts())), 2, {}),
    "random columns": (pc.random_columns(pc.cart(), 3), 3, {}),
}


def limit_depth(strategy, max_depth):
    return (
        strategy
        if max_depth is None
        else evolve(strategy, stop=(*strategy.stop, pc.MaxDepth(max_depth)))
    )


def compute_loss(tree, data):
    """Return the loss of the tree's predictions, or in regression, the impurity of its leaves."""
    if not data.classes:
        leaves = [node.summary for node in tree.nodes if not node.children]
        return sum(leaf.weight * leaf.impurity for leaf in leaves)
    labels = [data.classes.index(label) for label in pc.predict(tree, data)]
    costs = np.array(tree.loss or 1 - np.eye(len(data.classes)))[data.y, labels]
    return (
        costs * data.weights * np.array(tree.class_weights or [1] * len(data.classes))[data.y]
    ).sum()


def list_leaf_weights(tree):
    return [node.summary.weight for node in tree.nodes if not node.children]


@pytest.mark.parametrize(("max_depth", "max_leaves"), [(3, None), (None, 7), (3, 6)])
@pytest.mark.parametrize("case", CASES)
def test_loss_is_never_above_the_greedy_loss_in_any_row_order(case, max_depth, max_leaves):
    base, target, options = CASES[case]
    greedy, data = limit_depth(base, max_depth), make_mixed_dataset(240, target, **options)
    strategy = pc.with_lookahead(greedy, max_leaves)
    tree, greedy_tree = pc.grow(strategy, data), pc.grow(greedy, data)
    if max_leaves:
        greedy_tree = pc.prune_to_size(greedy_tree, max_leaves)
    assert tree.depth <= (max_depth or np.inf)
    assert tree.n_leaves <= (max_leaves or np.inf)
    assert compute_loss(tree, data) <= compute_loss(greedy_tree, data) * (1 + 1e-9)
    shuffled = data.take(np.random.default_rng(0).permutation(len(data)))
    assert pc.to_json(pc.grow(strategy, shuffled, threads=1)) == pc.to_json(tree)
    assert pc.from_json(pc.to_json(tree)) == tree


# The test of `ctree` leaves one candidate at each node.
@pytest.mark.parametrize("case", [case for case in CASES if case != "ctree"])
def test_loss_is_lower_than_the_greedy_loss_on_some_table(case):
    base, target, options = CASES[case]
    strategies = pc.with_lookahead(limit_depth(base, 3)), limit_depth(base, 3)
    tables = (make_mixed_dataset(240, target, seed=seed, **options) for seed in range(3))
    losses = ([compute_loss(pc.grow(s, data), data) for s in strategies] for data in tables)
    assert any(loss < 0.995 * greedy_loss for loss, greedy_loss in losses)


@pytest.mark.parametrize("case", ["weights", "regression", "surrogates", "learned side", "c45"])
def test_summaries_are_those_of_the_rows_that_reach_each_node(case):
    base, target, options = CASES[case]
    data = make_mixed_dataset(240, target, **options)
    pending = [(pc.grow(pc.with_lookahead(base, 9), data).root, data)]
    while pending:
        node, rows = pending.pop()
        assert node.summary.weight == pytest.approx(rows.weights.sum())
        if len(rows):
            assert node.summary.impurity == pytest.approx(pc.summarise(base, rows).impurity)
        if node.children:
            pending += zip(node.children, pc.partition(rows, node), strict=True)


def test_gains_are_the_criterions_and_every_level_of_a_node_is_listed():
    rng = np.random.default_rng(0)
    table = {name: rng.choice(list("abcdefghijkl"), 150) for name in "uvw"}
    data = pc.dataset(table, rng.integers(0, 2, 150))
    tree = pc.grow(pc.with_lookahead(pc.cart(max_depth=4)), data)
    for split in (node for node in tree.nodes if node.children):
        risks = [n.summary.weight * n.summary.impurity for n in (split, *split.children)]
        # A level that is treated as missing would lower the gain.
        assert split.gain == pytest.approx(risks[0] - sum(risks[1:]))


@pytest.mark.parametrize(
    ("name", "target", "optimum"), [("iris", "class", 1), ("kyphosis", "Kyphosis", 7)]
)
def test_reaches_the_proven_optimum_at_depth_three(name, target, optimum):
    data = pc.dataset(getattr(pc.datasets, name)(), target=target)
    assert compute_loss(pc.grow(pc.with_lookahead(pc.cart(max_depth=3)), data), data) == optimum


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(("max_depth", "max_leaves"), [(2, None), (None, 4)])
def test_finds_xor_among_noise(task, max_depth, max_leaves):
    x = np.random.default_rng(1).uniform(-1, 1, (600, 5))
    data = pc.dataset(x, (x[:, 1] * x[:, 3] > 0) * 1, task=task)
    greedy = pc.cart(max_depth=max_depth)
    assert compute_loss(pc.prune_to_size(pc.grow(greedy, data), 4), data) > 50
    assert compute_loss(pc.grow(pc.with_lookahead(greedy, max_leaves), data), data) == 0


@pytest.mark.parametrize(
    "settings",
    [
        {"min_leaf": 25},
        {"propose": pc.Search(min_weight=25)},
        {"min_leaf": 25, "missing": pc.LearnedSide()},
    ],
)
def test_every_leaf_meets_the_size_limit(settings):
    for seed, max_leaves in product(range(3), (None, 6)):
        strategy = pc.with_lookahead(evolve(pc.cart(max_depth=3), **settings), max_leaves)
        tree = pc.grow(strategy, make_mixed_dataset(300, 3, missing=0.1, seed=seed))
        assert min(list_leaf_weights(tree)) >= 25


def test_every_split_passes_the_stop_and_select_steps():
    strategy = evolve(pc.cart(), stop=is_small, select=(avoid_first_column, pc.MinGain(0.01)))
    tree = pc.grow(pc.with_lookahead(strategy, 12), make_mixed_dataset(300, 3))
    assert tree.n_leaves > 4
    for split in (node for node in tree.nodes if node.children):
        assert split.summary.weight >= 40
        assert split.question.column != "smooth"
        assert split.gain > 0.01 * split.summary.weight


def avoid_used_columns(candidates):
    return candidates.only(~candidates.frontier.used_columns)


@pytest.mark.parametrize(("max_depth", "max_leaves"), [(4, None), (None, 10)])
def test_a_step_sees_the_whole_path_of_a_node(max_depth, max_leaves):
    strategy = evolve(pc.cart(max_depth=max_depth), select=avoid_used_columns)
    tree = pc.grow(pc.with_lookahead(strategy, max_leaves), make_mixed_dataset(300, "real"))
    assert tree.depth >= 4
    pending = [(tree.root, set())]
    while pending:
        node, used = pending.pop()
        if node.children:
            assert node.question.column not in used
            pending += ((child, used | {node.question.column}) for child in node.children)


def test_an_identifier_is_not_chosen_for_its_training_loss():
    table = {"id": [f"F{index}" for index in range(150)], **pc.datasets.iris()}
    tree = pc.grow(pc.with_lookahead(pc.cart(max_depth=3)), pc.dataset(table, target="class"))
    assert "id" not in {node.question.column for node in tree.nodes if node.children}


@pytest.mark.parametrize("target", [3, "real"])
def test_integer_weights_give_the_splits_of_repeated_rows(target):
    data = make_mixed_dataset(200, target, weights="integer")
    rows = np.arange(len(data)).repeat(data.weights.astype(int))
    repeated = data.take(rows).with_weights(np.ones(len(rows)))
    trees = [pc.grow(pc.with_lookahead(pc.cart(max_depth=3)), each) for each in (data, repeated)]
    weighted, expected = ([n.question for n in tree.nodes if n.children] for tree in trees)
    assert weighted == expected


def test_threads_and_batch_size_change_nothing(monkeypatch):
    strategy, data = pc.with_lookahead(pc.cart(), 6), make_mixed_dataset(9000, 3, weights="real")
    expected = pc.grow(strategy, data, threads=1)
    assert pc.grow(strategy, data, threads=3) == expected
    monkeypatch.setattr(rollouts, "MAX_BATCH_SIZE", 1)
    assert pc.grow(strategy, data, threads=1) == expected


def test_sparse_data_gives_the_tree_of_dense_data():
    rng = np.random.default_rng(0)
    x = rng.integers(1, 9, (300, 60)) * (rng.random((300, 60)) < 0.04)
    y = (x[:, :20].sum(1) > 2) ^ (x[:, 20:30].sum(1) > 0)
    strategy = pc.with_lookahead(pc.cart(max_depth=3))
    trees = [
        pc.grow(strategy, pc.dataset(each, y)) for each in (x * 1.0, sparse.csr_array(x * 1.0))
    ]
    assert trees[0].root == trees[1].root


def test_the_budget_of_best_first_applies_in_either_order():
    data = make_mixed_dataset(240, 3)
    greedy_loss = compute_loss(pc.grow(pc.best_first(pc.cart(), 5), data), data)
    inner, outer = pc.best_first(pc.cart(), 5), pc.with_lookahead(pc.cart(), 9)
    for strategy in pc.with_lookahead(inner), pc.best_first(outer, 5):
        tree = pc.grow(strategy, data)
        assert tree.n_leaves <= 5
        assert compute_loss(tree, data) < greedy_loss


def test_degenerate_limits_and_tables_give_a_leaf():
    constant = pc.dataset({"x": [1, 1, 1]}, list("aab"))
    assert pc.grow(pc.with_lookahead(pc.cart(), 1), IRIS).n_leaves == 1
    assert pc.grow(pc.with_lookahead(pc.cart(max_depth=0)), IRIS).n_leaves == 1
    assert pc.grow(pc.with_lookahead(pc.cart(max_depth=2)), constant).n_leaves == 1
    assert pc.grow(pc.with_lookahead(pc.cart(), 4), IRIS.take([0])).n_leaves == 1


def test_works_through_every_entry_point():
    strategy = pc.with_lookahead(pc.cart(max_depth=3), 6, candidate_count=4)
    assert pickle.loads(pickle.dumps(strategy)) == strategy
    assert pc.strategy_from_json(pc.strategy_to_json(strategy)) == strategy
    halves = [IRIS.take(range(start, 150, 2)) for start in (0, 1)]
    assert pc.grow_many(strategy, halves) == tuple(pc.grow(strategy, half) for half in halves)
    tree = pc.grow(strategy, IRIS)
    assert pickle.loads(pickle.dumps(tree)) == tree
    assert pc.fit(strategy, IRIS).n_leaves <= tree.n_leaves
    assert pc.regrow(pc.grow(pc.cart(max_depth=1), IRIS), IRIS, (), strategy) == tree
    estimator = TreeClassifier(evolve(strategy, prune=None)).fit(IRIS.cells, IRIS["class"])
    assert estimator.score(IRIS.cells, IRIS["class"]) == pytest.approx(
        1 - compute_loss(tree, IRIS) / 150
    )


@pytest.mark.parametrize(
    ("strategy", "settings", "message"),
    [
        (pc.cart(), {}, "max_leaves=None and the strategy has no max_depth"),
        (pc.cart(), {"max_leaves": 0}, "max_leaves"),
        (pc.cart(), {"max_leaves": 2.5}, "max_leaves"),
        (pc.cart(max_depth=2), {"candidate_count": 0}, "candidate_count"),
        (evolve(pc.cart(), stop=stop_at_five_nodes), {"max_leaves": 4}, "stop_at_five_nodes in"),
        (pc.cart, {"max_leaves": 4}, "strategy"),
        (pc.monotonic(pc.cart(max_depth=2), {"x": 1}), {}, "monotonic"),
        (evolve(pc.cart(max_depth=2), leaf=pc.LinearLeaves()), {}, "leaf=LinearLeaves"),
    ],
)
def test_bad_settings_raise_by_name(strategy, settings, message):
    with pytest.raises(pc.PurecartError, match=message):
        pc.with_lookahead(strategy, **settings)


def test_unsupported_uses_raise_by_name(monkeypatch):
    from purecart.dask.validation import resolve_binning

    strategy = pc.with_lookahead(pc.cart(max_depth=2))
    with pytest.raises(pc.SettingError, match=r"Lookahead.*needs the whole tree"):
        pc.grow_node(strategy, IRIS)
    with pytest.raises(pc.SettingError, match=r"Lookahead.*needs the rows"):
        resolve_binning(strategy)
    with pytest.raises(pc.SettingError, match="needs a size limit"):
        pc.grow(evolve(strategy, stop=pc.is_pure), IRIS)
    monkeypatch.setattr(graph, "MAX_TABLE_SIZE", 10)
    with pytest.raises(pc.SettingError, match="max_leaves=8 needs"):
        pc.grow(pc.with_lookahead(pc.cart(), 8), IRIS)


@settings(max_examples=30)
@given(st.data(), st.sampled_from(["classification", "regression"]), st.sampled_from([None, 2, 5]))
def test_loss_is_never_above_the_greedy_loss_on_generated_inputs(draws, task, max_leaves):
    data = draws.draw(datasets(schemas(task=task)))
    greedy = limit_depth(draws.draw(strategies(task)), 3)
    tree = pc.grow(pc.with_lookahead(greedy, max_leaves), data)
    greedy_tree = pc.prune_to_size(pc.grow(greedy, data), max_leaves or 10_000)
    assert compute_loss(tree, data) <= compute_loss(greedy_tree, data) * (1 + 1e-9)
    reversed_rows = data.take(slice(None, None, -1))
    assert pc.grow(pc.with_lookahead(greedy, max_leaves), reversed_rows) == tree
