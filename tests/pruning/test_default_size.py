"""The size that `fit(cart())` chooses on weighted, duplicated and imbalanced tables."""

import numpy as np
import pandas as pd
import pytest
from attrs import evolve
from scipy import sparse

import purecart as pc
from purecart.pruning.folds import make_folds

SEEDS = range(3)
RARE = pc.dataset({"x": [0] * 100 + [1] * 100}, list("a" * 99 + "b" + "a" * 70 + "b" * 30))


def count_leaves(data, criterion=None):
    return pc.fit(pc.cart(criterion), data).n_leaves


def make_imbalanced_table(seed):
    rng = np.random.default_rng(seed)
    features = rng.integers(0, 4, (600, 5))
    y = rng.random(600) < np.where(features[:, 0] == 3, 0.3, 0.04)
    return features, y, np.where(y, 9, 1)


@pytest.mark.parametrize("seed", SEEDS)
def test_class_weights_and_oversampling_do_not_leak_across_folds(seed):
    features, y, weights = make_imbalanced_table(seed)
    assert count_leaves(pc.dataset(features, y, weights)) == 2
    assert count_leaves(pc.dataset(features.repeat(weights, 0), y.repeat(weights))) == 2


@pytest.mark.parametrize("seed", SEEDS)
def test_poisson_noise_gives_one_leaf_at_any_exposure_scale(seed):
    rng = np.random.default_rng(seed)
    grid, exposure = np.indices((4, 4, 4)).reshape(3, -1).T, rng.integers(20, 700, 64)
    rate = rng.poisson(0.1 * exposure) / exposure
    for scale in 1, 1e-3, 1e3:
        assert count_leaves(pc.dataset(grid, rate, exposure * scale), pc.poisson) == 1


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_size_choice_is_invariant_to_weight_scale(scale):
    features, y, weights = make_imbalanced_table(0)
    expected = pc.cross_validate(pc.cart(), pc.dataset(features, y, weights))
    scaled = pc.cross_validate(pc.cart(), pc.dataset(features, y, weights * scale))
    assert (scaled.leaves, scaled.chosen) == (expected.leaves, expected.chosen)
    assert scaled.errors == pytest.approx(expected.errors)
    assert scaled.standard_errors == pytest.approx(expected.standard_errors)


@pytest.mark.parametrize("columns", ["continuous", "one", "mixed", "binary"])
@pytest.mark.parametrize("repeats", [2, 10, 50, 1 + np.arange(200) % 30], ids=np.max)
def test_repeated_noise_is_not_learned(columns, repeats):
    rng = np.random.default_rng(1)
    table = {
        "continuous": pd.DataFrame(rng.normal(size=(200, 3))),
        "one": pd.DataFrame({"x": rng.normal(size=200)}),
        "mixed": pd.DataFrame({"c": rng.choice(list("abc"), 200), "x": rng.integers(0, 999, 200)}),
        "binary": pd.DataFrame(rng.integers(0, 2, (200, 12))),
    }[columns]
    rows = np.arange(200).repeat(repeats)
    labels, numbers = rng.integers(0, 2, 200)[rows], rng.normal(size=200)[rows]
    assert min(pc.cross_validate(pc.cart(), pc.dataset(table.iloc[rows], labels)).errors) > 0.35
    choice = pc.cross_validate(pc.cart(), pc.dataset(table.iloc[rows], numbers))
    assert min(choice.errors) > 0.85 * numbers.var()


@pytest.mark.parametrize("repeats", [2, 10, 100])
def test_small_table_of_repeated_noise_is_not_learned(repeats):
    rng = np.random.default_rng(0)
    features, y = rng.normal(size=(30, 3)), rng.normal(size=30)
    choice = pc.cross_validate(
        pc.cart(), pc.dataset(features.repeat(repeats, 0), y.repeat(repeats))
    )
    assert min(choice.errors) > 0.5 * y.var()


@pytest.mark.parametrize("bit_count", [2, 6])
def test_sampled_parity_is_learned(bit_count):
    bits = np.random.default_rng(0).integers(0, 2, (1000, bit_count))
    assert count_leaves(pc.dataset(bits, bits.sum(1) % 2)) == 2**bit_count


def test_lookup_tables_are_learned():
    rng = np.random.default_rng(0)
    items = rng.integers(0, 100, 2000)
    assert count_leaves(pc.dataset({"sku": [f"s{item}" for item in items]}, items % 2)) == 2
    assert count_leaves(pc.dataset(np.eye(3).repeat(5, 0), list("aaaaabbbbbccccc"))) == 3
    sales = 10 * (items % 2) + rng.normal(size=2000)
    assert min(pc.cross_validate(pc.cart(), pc.dataset({"area": items + 0.5}, sales)).errors) < 2


def test_frequent_continuous_value_is_learned():
    x = np.append(np.zeros(80), np.random.default_rng(0).uniform(1, 2, 120))
    assert count_leaves(pc.dataset({"x": x}, x > 0)) == 2


def test_frequency_weights_are_divided_among_folds():
    data = pc.dataset({"x": [0, 0, 1, 1]}, list("abab"), [99, 1, 70, 30])
    strategy = evolve(pc.cart(), prune=pc.CrossValidated(frequency_weights=True))
    assert pc.fit(strategy, data).n_leaves == 2
    choice = pc.cross_validate(pc.cart(), data, frequency_weights=True)
    assert choice.errors == pytest.approx(pc.cross_validate(pc.cart(), RARE).errors)
    with pytest.raises(pc.SettingError, match=r"integer weights, but one is 0\.5"):
        pc.fit(strategy, evolve(data, weights=data.weights / 2))


def test_rare_class_split_is_kept():
    tree = pc.fit(pc.cart(), RARE)
    assert [leaf.summary.counts for leaf in tree.root.children] == [(99, 1), (70, 30)]


def test_two_rare_classes_split_is_kept():
    y = list("a" * 296 + "bbcc" + "a" * 200 + "b" * 50 + "c" * 50)
    table = {"noise": np.random.default_rng(0).normal(size=600), "x": [0] * 300 + [1] * 300}
    tree = pc.fit(pc.cart(), pc.dataset(table, y))
    assert (tree.root.question.column, tree.n_leaves) == ("x", 2)


def test_brier_table_has_scores_and_paired_standard_errors():
    tree = pc.grow(pc.cart(), RARE)
    choice = pc.choose_size(tree, validation=RARE)
    split, root = (
        ((np.asarray(pc.predict_proba(member, RARE)) - np.eye(2)[RARE.y]) ** 2).sum(1)
        for member in pc.cost_complexity_path(tree, risk="impurity")
    )
    assert (choice.scoring, choice.leaves, choice.chosen) == ("brier", (2, 1), 0)
    assert choice.errors == pytest.approx([split.mean(), root.mean()])
    assert choice.standard_errors == pytest.approx([(split - root).std() / 200**0.5, 0], abs=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_random_rare_class_gives_one_leaf(seed):
    rng = np.random.default_rng(seed)
    assert count_leaves(pc.dataset(rng.normal(size=(500, 3)), rng.random(500) < 0.1)) == 1


@pytest.mark.parametrize("value", [np.nan, 7.0, [f"F{index}" for index in range(57)]])
def test_uninformative_column_does_not_change_folds(value):
    table = pd.DataFrame(pc.datasets.labor())
    expected = pc.cross_validate(pc.cart(), pc.dataset(table, "class"))
    choice = pc.cross_validate(pc.cart(), pc.dataset(table.assign(empty=value), "class"))
    assert (choice.table, choice.chosen) == (expected.table, expected.chosen)


def test_sparse_and_dense_tables_have_equal_folds():
    rng = np.random.default_rng(0)
    features, y = rng.normal(size=(80, 40)) * (rng.random((80, 40)) < 0.03), rng.integers(0, 2, 80)
    features[:, 0], features[:, 1], features[:, 2] = np.nan, 7, 0
    dense = make_folds(pc.dataset(features, y), 5, 0).starts
    assert (
        make_folds(pc.dataset(sparse.csr_array(features), y), 5, 0).starts.tolist()
        == dense.tolist()
    )


@pytest.mark.parametrize("rows", [range(120), range(30, 150), range(119, -1, -1)])
def test_subset_accepts_fold_labels_of_source_table(rows):
    data, labels = pc.dataset(pc.datasets.iris(), "class").take(rows), np.arange(150) % 7
    expected = pc.cross_validate(pc.cart(), data, folds=labels[rows])
    assert pc.cross_validate(pc.cart(), data, folds=labels) == expected


def test_few_duplicates_in_a_small_table_are_held_out_together():
    rng = np.random.default_rng(0)
    features, y = rng.normal(size=(12, 3)), rng.normal(size=12)
    choice = pc.cross_validate(pc.cart(), pc.dataset(features.repeat(3, 0), y.repeat(3)))
    assert min(choice.errors) > 0.5 * y.var()
