"""Splitters, index pairs, groups, repeats and scoring."""

import math
from functools import partial

import numpy as np
import pytest
from attrs import evolve
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit

import purecart as pc
from purecart.pruning import trials
from purecart.pruning.folds import make_folds
from tests.pruning.oracles import compute_row_scores
from tests.pruning.test_sizes import ROW_COUNT, STRATEGIES, make_table

RARE = pc.dataset({"x": [0] * 100 + [1] * 100}, list("a" * 99 + "b" + "a" * 70 + "b" * 30))


@pytest.mark.parametrize(
    ("name", "scoring", "splitter"),
    [
        ("squared_error", "error", TimeSeriesSplit(3)),
        ("gini", "error", ShuffleSplit(4, test_size=0.4, train_size=0.5, random_state=0)),
        ("gini", "brier", KFold(3)),
        ("c45", "log_loss", TimeSeriesSplit(3, gap=5)),
    ],
)
def test_errors_match_per_fold_pruning(name, scoring, splitter):
    strategy, data = STRATEGIES[name], pc.dataset(*make_table(name))
    choice = pc.cross_validate(strategy, data, folds=splitter, scoring=scoring, rule="min")
    pairs = list(splitter.split(data.cells))
    assert choice == pc.cross_validate(
        strategy, data, folds=iter(pairs), scoring=scoring, rule="min"
    )
    step = pc.CrossValidated(iter(pairs), "min", scoring=scoring)
    assert choice.tree == pc.fit(evolve(strategy, prune=step), data)
    alphas = [*np.sqrt(np.multiply(choice.alphas[:-1], choice.alphas[1:])), math.inf]
    prune = partial(pc.prune_cost_complexity, risk="loss" if scoring == "error" else "impurity")
    totals, weight = np.zeros(len(alphas)), 0
    for training, held_out in pairs:
        tree, rows = pc.grow(strategy, data.take(training)), data.take(held_out)
        totals += [
            compute_row_scores(prune(tree, alpha=a), rows, scoring) @ rows.weights for a in alphas
        ]
        weight += rows.weights.sum()
    assert choice.scoring == scoring
    np.testing.assert_allclose(choice.errors, totals / weight)


def test_repeating_folds_does_not_narrow_standard_errors():
    data = pc.dataset(*make_table("gini"))
    pairs = list(KFold(3).split(data.cells))
    once, thrice = (pc.cross_validate(pc.cart(), data, folds=pairs * k) for k in (1, 3))
    assert once == pc.cross_validate(pc.cart(), data, folds=np.arange(ROW_COUNT) // 30)
    np.testing.assert_allclose(thrice.standard_errors, once.standard_errors)


def test_repeats_draw_distinct_partitions():
    data = pc.dataset(*make_table("gini"))
    folds, single = make_folds(data, 5, 3, repeats=4), make_folds(data, 5, 3)
    held_out = np.array([folds.count_held_out(fold) for fold in range(folds.count)])
    assert len(np.unique(held_out, axis=0)) == 20
    assert (held_out.reshape(4, 5, -1).sum(1) == 1).all()
    assert (held_out[:5] == [single.count_held_out(fold) for fold in range(5)]).all()
    choice = pc.cross_validate(pc.cart(), data, folds=3, repeats=2)
    assert choice == pc.cross_validate(pc.cart(), data.take(range(89, -1, -1)), folds=3, repeats=2)


def test_index_pairs_of_table_skip_dropped_rows():
    data = pc.dataset({"x": range(6)}, list("ababab"), [1, 0, 1, 1, 1, 1])
    folds = make_folds(data, [([0], [1]), ([0, 1, 2], [3]), ([0, 0, 3], [4, 5])], 0)
    splits = [folds.split(data, fold) for fold in range(folds.count)]
    positions = [[rows.positions.tolist() for rows in split] for split in splits]
    assert positions == [[[0, 2], [3]], [[0, 3], [4, 5]]]
    assert splits[1][0].weights.tolist() == [2, 1]


@pytest.mark.parametrize("setting", ["groups", GroupKFold(10)])
def test_groups_are_held_out_whole(setting):
    random = np.random.default_rng(0)
    groups = random.integers(0, 40, 400)
    table = {"x": groups + random.random(400), "groups": [f"g{group}" for group in groups]}
    data = pc.dataset(table, random.integers(0, 2, 40)[groups], extras=["groups"])
    folds = make_folds(data, setting, 0)
    assert folds.count == 10
    for fold in range(10):
        training, held_out = folds.split(data, fold)
        assert not set(training["groups"]) & set(held_out["groups"])
    choice = pc.cross_validate(pc.cart(), data, folds=setting)
    assert choice == pc.cross_validate(pc.cart(), data.take(random.permutation(400)), folds=setting)
    assert min(choice.errors) > 0.2 > min(pc.cross_validate(pc.cart(), data).errors)


@pytest.mark.parametrize("max_size", [0, 2**19])
def test_brier_fallback_grows_each_fold_once(monkeypatch, max_size):
    monkeypatch.setattr(trials, "MAX_DEFERRED_SIZE", max_size)
    grown = []
    choice = pc.choose_size(
        pc.grow(pc.cart(), RARE), RARE, lambda rows: grown.append(rows) or pc.grow(pc.cart(), rows)
    )
    assert len(grown) == 10
    assert choice == pc.cross_validate(pc.cart(), RARE, scoring="brier")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"folds": "x"}, "'x' is not one of"),
        ({"folds": "site"}, "none missing"),
        ({"folds": [([0, 1], [1, 2])]}, "both trains on and holds out row 1"),
        ({"folds": [([0, 1], [])]}, r"Each side of folds\[0\]"),
        ({"folds": [([0, 1], [-1])]}, r"Each side of folds\[0\]"),
        ({"folds": [([0, 1], [2]), 3]}, r"folds\[1\] must be a pair"),
        ({"folds": [([0, 1], [4])]}, "index 4"),
        ({"folds": KFold}, "folds must be"),
        ({"folds": KFold(5)}, "cannot split"),
        ({"folds": GroupKFold(2)}, "extras column 'groups'"),
        ({"folds": KFold(2), "repeats": 2}, "repeats=2"),
        ({"repeats": 0}, "repeats must be"),
        ({"scoring": "auc"}, "scoring must be one of"),
        ({"scoring": "brier"}, "needs classes"),
    ],
)
def test_invalid_settings_raise(settings, message):
    table = {"x": range(4), "site": ["a", "b", None, "a"]}
    data = pc.dataset(table, [0.5, 1, 2, 3], extras=["site"])
    with pytest.raises(pc.PurecartError, match=message):
        pc.cross_validate(pc.cart(), data, **settings)


def test_index_pairs_that_fit_both_the_dataset_and_its_table_raise():
    weights = np.ones(20)
    weights[0] = 0
    data = pc.dataset({"x": np.arange(20)}, np.arange(20.0) % 3, weights)
    with pytest.raises(pc.SettingError, match="19 rows of the dataset or the 20 of its table"):
        pc.cross_validate(pc.cart(), data, folds=[(range(10), range(10, 15))])
