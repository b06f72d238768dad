"""Random columns and thresholds are seeded and uniform, and leave no splittable node unsplit."""

import pickle
from collections import Counter
from itertools import combinations

import numba
import numpy as np
import pytest
from attrs import evolve

import purecart as pc
from purecart.engine import histogram_cache, local_store
from purecart.engine.storage import get_column_index_cache
from purecart.kernels import thread_pool
from purecart.kernels.hashing import splitmix64
from tests.growth.helpers import make_mixed_dataset
from tests.growth.test_invariance import each_case


def make_table(row_count=200, seed=0):
    rng = np.random.default_rng(seed)
    columns = {name: rng.normal(size=row_count) for name in "abc"}
    columns["b"][::7] = np.nan
    columns |= {"d": rng.choice(list("pqr"), row_count), "e": rng.integers(0, 3, row_count)}
    return {**columns, "y": columns["a"] + rng.normal(size=row_count) > columns["e"] - 1}


def randomize(strategy, seed=0):
    return pc.random_columns(pc.random_cuts(strategy, seed=seed), 2, seed=seed)


@pytest.mark.parametrize("recipe", [pc.cart, pc.c45, pc.id3])
def test_random_tree_depends_only_on_seed(recipe):
    columns, order = make_table(), np.random.default_rng(1).permutation(200)
    shuffled = pc.dataset({name: columns[name][order] for name in reversed(columns)}, "y")
    data, strategy = pc.dataset(columns, "y"), recipe(ties=pc.by_name)
    tree = pc.grow(randomize(strategy), data)
    assert tree.n_leaves > 2
    assert tree.root == pc.grow(randomize(strategy), shuffled, threads=1).root
    assert tree != pc.grow(randomize(strategy, seed=1), data)


def test_random_tree_ignores_thread_count():
    data, strategy = pc.dataset(make_table(20_000), "y"), randomize(pc.cart(max_depth=8))
    assert pc.grow(strategy, data, threads=1) == pc.grow(strategy, data, threads=3)


def test_drawing_all_columns_matches_full_search():
    data = pc.dataset(make_table(), "y")
    assert pc.grow(pc.random_columns(pc.cart(), 5), data) == pc.grow(pc.cart(), data)


def grow_root_questions(wrap, data, count):
    return [pc.grow(wrap(pc.cart(max_depth=1), seed), data).root.question for seed in range(count)]


def test_best_drawn_column_wins():
    y = np.arange(40) % 2
    # Each column misclassifies more rows than the one before.
    data = pc.dataset({f"x{j}": y ^ (np.arange(40) < 4 * j) for j in range(4)}, 1 - y)
    questions = grow_root_questions(
        lambda strategy, seed: pc.random_columns(strategy, 2, seed=seed), data, 900
    )
    counts = Counter(question.column for question in questions)
    assert [counts[f"x{j}"] for j in range(4)] == pytest.approx([450, 300, 150, 0], rel=0.25)


def test_node_without_candidates_draws_another_column():
    constants = {f"c{j}": [0] * 4 for j in range(20)}
    data = pc.dataset({**constants, "good": [0, 0, 1, 1], "poor": list("abbb")}, [1, 1, 0, 0])
    questions = grow_root_questions(
        lambda strategy, seed: pc.random_columns(strategy, 1, seed=seed), data, 100
    )
    assert 35 < sum(question.column == "good" for question in questions) < 65


@pytest.mark.parametrize("row_count", [300, 30_000])
def test_one_column_per_node_fits_training_data(row_count):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, (row_count, 8))
    columns = {f"x{j}": x[:, j].astype(bool if j % 2 else int) for j in range(8)}
    data = pc.dataset(columns, x.sum(1) % 3)
    tree = pc.grow(pc.random_cuts(pc.random_columns(pc.cart(), 1)), data)
    assert (pc.predict(tree, data) == x.sum(1) % 3).all()


def test_random_thresholds_are_uniform_over_range():
    data = pc.dataset({"x": [10, 10.1, 10.2, 20]}, [0, 1, 0, 1])
    questions = grow_root_questions(
        lambda strategy, seed: pc.random_cuts(strategy, seed=seed), data, 300
    )
    quartiles = np.quantile([question.cut for question in questions], [0, 0.25, 0.5, 0.75, 1])
    assert quartiles == pytest.approx([10, 12.5, 15, 17.5, 20], abs=0.8)


@pytest.mark.parametrize("has_infinity", [False, True])
def test_random_thresholds_match_for_weights_and_copies(has_infinity):
    rng = np.random.default_rng(2)
    x, weights = rng.integers(0, 6, (60, 3)).astype(float), rng.integers(1, 4, 60)
    x[x == 5], x[x == 0] = np.nan, -np.inf if has_infinity else 0
    y = np.isnan(x[:, 0]) ^ (rng.random(60) < 0.3)
    weighted, copied = (
        pc.dataset(x, y, weights),
        pc.dataset(x.repeat(weights, 0), y.repeat(weights)),
    )
    for seed in range(20):
        strategy = pc.random_cuts(pc.cart(missing=pc.LearnedSide()), seed=seed)
        assert pc.grow(strategy, weighted) == pc.grow(strategy, copied)


def test_constant_column_with_missing_values_gives_is_missing():
    data = pc.dataset({"x": [1, 1, 1, 1, None, None]}, list("aaaabb"))
    tree = pc.grow(pc.random_cuts(pc.cart(missing=pc.LearnedSide())), data)
    assert tree.root.question == pc.IsMissing("x")


def test_seeded_trees_match_recorded_leaf_counts():
    data, strategy = pc.dataset(pc.datasets.iris(), "class"), pc.cart(min_leaf=5)
    leaves = [pc.grow(randomize(strategy, seed), data).n_leaves for seed in range(8)]
    assert leaves == [11, 11, 8, 9, 13, 10, 12, 16]


def test_splitmix64_matches_published_values():
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    draw = numba.njit(lambda index: splitmix64(1234567, index))
    assert [draw(index) % 2**64 for index in (1, 2, 3)] == published


@each_case
@pytest.mark.parametrize(("count", "has_random_thresholds"), [(2, False), (2, True), (7, True)])
def test_sort_on_demand_matches_presorted_columns(
    strategy, target, weights, count, has_random_thresholds, monkeypatch
):
    for module, name in (
        (thread_pool, "MIN_JOB_COST"),
        (thread_pool, "THREAD_START_COST"),
        (histogram_cache, "MIN_CACHED_SIZE"),
    ):
        monkeypatch.setattr(module, name, 500)
    strategy = pc.random_columns(
        pc.random_cuts(strategy) if has_random_thresholds else strategy, count
    )
    trees = []
    for on_demand in True, False:
        monkeypatch.setattr(
            local_store, "should_sort_on_demand", lambda *_, result=on_demand: result
        )
        trees.append(
            pc.grow(strategy, make_mixed_dataset(3000, target, missing=0.1, weights=weights), 3)
        )
    assert trees[0] == trees[1]
    assert trees[0].n_leaves > 10


@pytest.mark.parametrize("row_count", [19, 20, 70, 5000])
def test_sort_on_demand_is_exact_and_caches_nothing(row_count):
    rng = np.random.default_rng(row_count)
    extremes = [-np.inf, -1e300, -5e-324, 0, 1e300, np.inf, np.nan]
    x = rng.permutation(np.append(1 + np.arange(row_count - 7) * 2.0**-52, extremes))
    y = rng.integers(0, 2, row_count)
    data, strategy = pc.dataset(x[:, None].repeat(8, 1), y), pc.cart(missing=pc.LearnedSide())
    tree, expected = (
        pc.grow(pc.random_columns(strategy, 1), data),
        pc.grow(strategy, data.take(y > -1)),
    )
    assert [node.summary for node in tree.nodes] == [node.summary for node in expected.nodes]
    assert not get_column_index_cache(data)


def test_random_threshold_separates_infinities_first():
    data = pc.dataset({"x": [-np.inf, 1, 2, 3, np.inf]}, list("abcde"))
    for seed in range(10):
        tree = pc.grow(pc.random_cuts(pc.cart(max_depth=2), seed=seed), data)
        assert len(set(pc.apply(tree, data))) == 3
        assert len(set(pc.apply(tree, data)[1:4])) == 1


def test_select_step_receives_drawn_columns():
    subsets = []

    def record_columns(candidates):
        subsets.extend(map(tuple, candidates.columns.tolist()))
        return candidates

    x = np.random.default_rng(0).normal(size=(3000, 5))
    data = pc.dataset(x, np.arange(3000) % 2)
    pc.grow(evolve(pc.random_columns(pc.cart(), 2), select=record_columns), data)
    counts = Counter(subsets)
    assert set(counts) == set(combinations(range(5), 2))
    assert list(counts.values()) == pytest.approx([len(subsets) / 10] * 10, rel=0.35)


def test_random_strategy_hashes_and_pickles():
    strategy = randomize(pc.cart())
    assert len({strategy, pickle.loads(pickle.dumps(strategy)), randomize(pc.cart(), seed=1)}) == 2


def test_invalid_random_settings_raise():
    with pytest.raises(pc.SettingError, match="count"):
        pc.random_columns(pc.cart(), 0)
    with pytest.raises(pc.SettingError, match="already contains RandomColumns"):
        pc.random_columns(pc.random_cuts(pc.random_columns(pc.cart(), 2)), 3)
    with pytest.raises(TypeError, match="seed"):
        pc.random_cuts(pc.cart(), seed=None)
    with pytest.raises(TypeError, match="takes no SearchConstraints"):
        pc.random_cuts(evolve(pc.cart(), propose=lambda criterion, frontier: None))
