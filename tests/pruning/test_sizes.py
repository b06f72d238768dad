"""Folds, cross-validation and the choice of size."""

import math
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from attrs import evolve
from hypothesis import assume, given
from hypothesis import strategies as st

import purecart as pc
from purecart.pruning.folds import make_folds
from purecart.testing import datasets
from tests.pruning.oracles import compute_total_error, is_pruning_of

ROW_COUNT = 90
STRATEGIES = {
    "gini": pc.cart(),
    "costs": pc.cart(priors=[0.2, 0.3, 0.5], loss=[[0, 1, 4], [2, 0, 1], [1, 3, 0]]),
    "c45": pc.c45(),
    "squared_error": pc.cart(),
    "absolute_error": pc.cart(criterion=pc.absolute_error),
    "poisson": pc.cart(criterion=pc.poisson),
}


def make_table(name):
    random = np.random.default_rng(1)
    features = random.integers(0, 8, (ROW_COUNT, 3)).astype(float)
    y = random.poisson(1 + features[:, 0] + 4 * (features[:, 1] > 4)).astype(float)
    features[random.random(features.shape) < 0.1] = np.nan
    is_classification = name in ("gini", "costs", "c45")
    return (
        features,
        np.digitize(y, [4, 8]) if is_classification else y,
        random.uniform(0.5, 2, ROW_COUNT),
    )


def choose_size(strategy, data, **settings):
    grow = partial(pc.grow, strategy)
    return pc.choose_size(grow(data), data, grow, **settings)


@pytest.mark.parametrize("name", STRATEGIES)
def test_cross_validation_error_matches_per_fold_pruning(name):
    strategy, data = STRATEGIES[name], pc.dataset(*make_table(name))
    labels = np.arange(ROW_COUNT) % 4
    choice = choose_size(strategy, data, folds=labels)
    alphas = [*np.sqrt(np.multiply(choice.alphas[:-1], choice.alphas[1:])), math.inf]
    factors, totals = choice.tree.class_weights, np.zeros(len(alphas))
    for fold in range(4):
        tree, held_out = pc.grow(strategy, data.take(labels != fold)), data.take(labels == fold)
        for i, alpha in enumerate(alphas):
            pruned = pc.prune_cost_complexity(tree, alpha=alpha)
            # The fold's own priors choose its labels, and those of all data weight its errors.
            scale = np.divide(factors, tree.class_weights)[data.y[labels == fold]] if factors else 1
            totals[i] += compute_total_error(
                pruned, evolve(held_out, weights=held_out.weights * scale)
            )
    assert len(alphas) > 2
    assert choice.errors == pytest.approx(totals / data.weights.sum())


@pytest.mark.parametrize("name", STRATEGIES)
def test_cross_validation_row_order_invariance(name):
    table, order = make_table(name), np.random.default_rng(0).permutation(ROW_COUNT)
    shuffled = pc.dataset(*(item[order] for item in table))
    assert choose_size(STRATEGIES[name], shuffled) == choose_size(
        STRATEGIES[name], pc.dataset(*table)
    )


@pytest.mark.parametrize("name", ["gini", "squared_error"])
def test_frequency_weights_equal_repeated_rows(name):
    features, y, _ = make_table(name)
    copies = np.arange(ROW_COUNT) % 13
    weighted = choose_size(pc.cart(), pc.dataset(features, y, copies), frequency_weights=True)
    expanded = pc.dataset(features.repeat(copies, 0), y.repeat(copies))
    repeated = choose_size(pc.cart(), expanded, frequency_weights=True)
    assert (weighted.leaves, weighted.chosen) == (repeated.leaves, repeated.chosen)
    assert weighted.errors == pytest.approx(repeated.errors)
    assert weighted.standard_errors == pytest.approx(repeated.standard_errors)


def test_rules_select_smallest_tree_within_bound():
    data = pc.dataset(*make_table("squared_error"))
    minimum, one_se = (choose_size(pc.cart(), data, rule=rule) for rule in ("min", "1se"))
    errors = np.array(minimum.errors)
    bound = errors.min() + minimum.standard_errors[minimum.chosen]
    assert minimum.chosen == errors.argmin()
    assert minimum.chosen < one_se.chosen == np.flatnonzero(errors <= bound)[-1]
    assert one_se.tree.n_leaves == one_se.leaves[one_se.chosen]
    assert one_se.tree == pc.fit(pc.cart(), data)


def test_standard_errors_are_invariant_to_weight_normalisation():
    features, y, _ = make_table("squared_error")
    normalised = choose_size(pc.cart(), pc.dataset(features, y, np.full(ROW_COUNT, 1 / 128)))
    assert normalised.standard_errors == pytest.approx(
        choose_size(pc.cart(), pc.dataset(features, y)).standard_errors
    )


def test_folds_are_stratified_and_divide_frequent_rows():
    data = pc.dataset({"x": [0] * 40 + [1] * 25}, ["a"] * 40 + ["b"] * 25)
    folds = make_folds(data, 5, 0)
    splits = [folds.split(data, fold) for fold in range(5)]
    assert all(np.bincount(held_out.y).tolist() == [8, 5] for _, held_out in splits)
    assert all(len({*a.positions, *b.positions}) == len(a) + len(b) == 65 for a, b in splits)
    assert len({row for _, held_out in splits for row in held_out.positions}) == 65


def test_weights_and_duplicates_do_not_leak_between_folds():
    rng = np.random.default_rng(0)
    features, noise = rng.normal(size=(300, 3)), rng.integers(0, 2, 300)
    weighted = pc.dataset(features, noise, rng.integers(50, 5000, 300))
    for data in weighted, pc.dataset(features.repeat(4, 0), noise.repeat(4)):
        assert min(choose_size(pc.cart(), data).errors) > 0.4


@pytest.mark.parametrize("columns", ["one", "binary"])
def test_repeated_or_weighted_noise_is_not_learned(columns):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(400, 1)) if columns == "one" else rng.integers(0, 2, (400, 10))
    noise = rng.integers(0, 2, 400)
    for data in (
        pc.dataset(features, noise, np.full(400, 5)),
        pc.dataset(features.repeat(5, 0), noise.repeat(5)),
        pc.dataset(features, noise, rng.integers(500, 1500, 400)),
    ):
        assert min(choose_size(pc.cart(), data).errors) > 0.35


def test_frequently_repeated_items_are_learned():
    item = np.random.default_rng(0).integers(0, 20, 2000)
    table = {"sku": [chr(65 + i) for i in item], "price": item + 0.5}
    assert pc.fit(pc.cart(), pc.dataset(table, item % 2)).n_leaves == 2


def test_folds_stratify_distinct_rows():
    data = pc.dataset({"x": np.arange(100).repeat(3)}, np.arange(100).repeat(3) < 30)
    folds = make_folds(data, 10, 0)
    assert {tuple(np.bincount(folds.split(data, fold)[1].y)) for fold in range(10)} == {(21, 9)}


def test_frequency_table_is_divided_by_copy():
    xor = pc.dataset({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, [0, 1, 1, 0], [30, 20, 25, 40])
    assert choose_size(pc.cart(), xor, folds=4, frequency_weights=True).tree.n_leaves == 4


def test_seed_changes_folds():
    data = pc.dataset(*make_table("squared_error"))
    assert (
        choose_size(pc.cart(), data, seed=1).errors != choose_size(pc.cart(), data, seed=2).errors
    )


def test_fold_labels_align_with_table_rows():
    features, y, weights = make_table("gini")
    weights[::7], labels = 0, np.array(list("pqr") * 30)
    present = weights > 0
    full_choice = choose_size(pc.cart(), pc.dataset(features, y, weights), folds=pd.Series(labels))
    filtered = pc.dataset(features[present], y[present], weights[present])
    assert full_choice == choose_size(pc.cart(), filtered, folds=labels[present])


@pytest.mark.parametrize(
    "pool", [ThreadPoolExecutor, partial(ProcessPoolExecutor, mp_context=get_context("spawn"))]
)
def test_executor_does_not_change_choice(pool):
    data = pc.dataset(*make_table("squared_error"))
    with pool(1) as executor:
        assert choose_size(pc.cart(), data, executor=executor) == choose_size(pc.cart(), data)


@pytest.mark.parametrize(
    ("x", "y", "settings", "leaves"),
    [
        ([0], ["a"], {}, 1),
        ([0, 1], ["a", "b"], {}, 1),
        ([0, 0, 0], [1.0, 2.0, 3.0], {}, 1),
        ([0] * 4 + [1] * 4, list("aaaabbbb"), {}, 2),
        (range(21), list("a" * 10 + "b" * 10 + "c"), {"priors": [0.45, 0.45, 0.1]}, 2),
        (range(4), [0.0, 0.0, 0.0, 5.0], {"criterion": pc.poisson}, 1),
    ],
)
def test_default_fit_handles_tiny_data(x, y, settings, leaves):
    assert pc.fit(pc.cart(**settings), pc.dataset({"x": list(x)}, y)).n_leaves == leaves


def test_size_table_prints_and_converts_to_frame():
    choice = choose_size(pc.cart(), pc.dataset(*make_table("squared_error")))
    frame, lines = pd.DataFrame(choice.table), str(choice).splitlines()
    assert list(frame) == ["alpha", "leaves", "error", "standard_error"]
    assert tuple(frame["error"]) == choice.errors
    [marked] = [line for line in lines if "chosen" in line]
    assert int(marked.split()[1]) == choice.tree.n_leaves
    assert len(lines) < len(frame)


def test_pruning_steps_are_hashable_and_picklable():
    for item in pc.CrossValidated(np.arange(4) % 2), pc.ErrorBased(None), pc.CostComplexity(cp=0):
        assert {pickle.loads(pickle.dumps(item))} == {item}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"folds": 10}, "10 folds need at least 10 rows, but the data has 6"),
        ({"folds": 1}, "folds must be.*at least 2"),
        ({"folds": 2.5}, "folds must be an integer"),
        ({"folds": "abcabc"}, "folds must be"),
        ({"folds": [0, 1, 0, 1, 0, None]}, "none missing"),
        ({"folds": [0, 1, 0]}, "folds has 3 labels"),
        ({"folds": [0, 1] * 4}, "folds has 8 labels"),
        ({"folds": [0] * 6}, "two or more folds"),
        ({"folds": 2, "validation": {"x": [0], "y": ["a"]}}, "folds and validation"),
        ({"rule": "best"}, "rule must be one of"),
        ({"seed": -1}, "seed must be"),
        ({"frequency_weights": "yes"}, "frequency_weights must be"),
        ({"executor": 2}, "executor must be"),
    ],
)
def test_invalid_settings_raise_with_parameter_name(settings, message):
    data = pc.dataset({"x": range(6), "y": list("aaabbb")}, "y")
    with pytest.raises(pc.PurecartError, match=message):
        choose_size(pc.cart(), data, **settings)


@given(data=datasets(), min_leaf=st.sampled_from([None, 1]))
def test_fit_returns_pruning_of_grown_tree(data, min_leaf):
    assume(min_leaf is None or data.weights.sum() >= 2)
    strategy = pc.cart(min_leaf=min_leaf)
    assert is_pruning_of(pc.fit(strategy, data).root, pc.grow(strategy, data).root)
