"""Strategies are values, and errors name the invalid setting."""

import pickle

import attrs
import numpy as np
import pytest
from toolz import compose_left

import purecart as pc

IRIS = pc.dataset(pc.datasets.iris(), "class")
LENGTHS = pc.dataset(pc.datasets.iris(), "sepallength")


@pytest.mark.parametrize(
    "make_strategy",
    [
        pc.id3,
        pc.c45,
        lambda: pc.cart(pc.twoing, 3, 4, 2, "rows", 0.1, [0.5, 0.5], [[0, 1], [2, 0]]),
        lambda: pc.cart(pc.absolute_error, ties=pc.by_name),
        lambda: pc.cart(pc.from_impurity(lambda shares: 1 - shares.max())),
        lambda: pc.Strategy(select=compose_left(pc.at_least_average_gain, pc.gain_ratio)),
    ],
)
def test_strategies_compare_hash_and_pickle(make_strategy):
    assert len({make_strategy(), make_strategy(), pickle.loads(pickle.dumps(make_strategy()))}) == 1
    assert make_strategy() != attrs.evolve(make_strategy(), min_leaf=77)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pc.cart(max_depth=-1), "max_depth"),
        (lambda: pc.cart(max_depth=2.5), "max_depth"),
        (lambda: pc.cart(min_leaf=float("nan")), "min_leaf"),
        (lambda: pc.cart(min_split="3"), "min_split"),
        (lambda: pc.cart(sizes="kilos"), "sizes"),
        (lambda: pc.cart("ginni"), "criterion"),
        (lambda: pc.cart(missing=pc.Surrogates), "missing"),
        (lambda: pc.cart(ties="name"), "ties"),
        (lambda: pc.cart(priors={0.4, 0.6}), "priors"),
        (lambda: pc.c45(confidence=2), "confidence"),
        (lambda: pc.Search(numeric=pc.Subsets()), "numeric"),
        (lambda: pc.Binned(1), "bins"),
        (lambda: pc.grow(pc.cart, IRIS), "strategy"),
        (lambda: pc.grow(pc.cart(), pc.datasets.iris()), "dataset"),
        (lambda: pc.grow(pc.cart(), IRIS, threads=0), "threads"),
        (lambda: pc.grow(pc.cart(), IRIS.take(IRIS.y < 0)), "no rows"),
        (lambda: pc.grow(pc.c45(), LENGTHS), "is for classification"),
        (lambda: pc.grow(pc.cart(pc.poisson), IRIS), "is for regression"),
        (lambda: pc.grow(pc.cart(priors=[0.5, 0.5]), IRIS), "3 classes"),
        (lambda: pc.grow(pc.cart(priors=[0.5] * 3), IRIS), "add up to 1"),
        (lambda: pc.grow(pc.cart(loss=[[0, 1], [1, 0]]), IRIS), "3 by 3"),
        (lambda: pc.grow(pc.cart(loss=[[1] * 3] * 3), IRIS), "diagonal"),
        (lambda: pc.grow(pc.cart(priors=[1]), LENGTHS), "for classification"),
        (lambda: pc.grow(pc.cart(pc.poisson), pc.dataset({"x": [1]}, [-1.0])), "at least 0"),
        (lambda: pc.grow(pc.Strategy(stop=lambda node: len(node) < 5), IRIS), "must return a bool"),
    ],
)
def test_invalid_setting_is_named_in_error(call, message):
    with pytest.raises(pc.PurecartError, match=message) as caught:
        call()
    assert isinstance(caught.value, ValueError | TypeError)


def test_binary_criterion_rejects_multiway_questions():
    weather = pc.dataset(pc.datasets.weather(), "play")
    with pytest.raises(pc.SettingError, match="two branches"):
        pc.grow(attrs.evolve(pc.id3(), criterion=pc.twoing), weather)


def test_percent_of_rows_is_a_strict_limit():
    def get_min_split_weight(percent):
        tree = pc.grow(pc.Strategy(stop=(pc.is_pure, pc.MinPercent(percent))), IRIS)
        return min(node.summary.weight for node in tree.nodes if node.children)

    assert (get_min_split_weight(36), get_min_split_weight(36.1)) == (54, 100)


@pytest.mark.parametrize(("progress", "is_shown"), [(True, True), (None, False), (False, False)])
def test_progress_bar_appears_only_on_request_outside_terminal(
    progress, is_shown, capsys, monkeypatch
):
    monkeypatch.setattr("purecart.growth.progress.PROGRESS_DELAY_SECONDS", 0)
    pc.grow(pc.cart(), IRIS, progress=progress)
    assert ("Growing" in capsys.readouterr().err) == is_shown


def test_incomplete_column_wins_only_without_missing_discount():
    table = {"incomplete": [0, None, None, None, None, 1], "complete": [0, 0, 0, 0, 1, 1]}
    data, strategy = pc.dataset(table, list("aaabbb")), pc.cart(missing=pc.Majority())
    assert pc.grow(strategy, data).root.question.column == "complete"
    assert (
        pc.grow(attrs.evolve(strategy, select=pc.on_known_rows), data).root.question.column
        == "incomplete"
    )


@pytest.mark.parametrize(
    "create_step",
    [
        lambda flag: pc.c45(binary=flag),
        lambda flag: pc.Surrogates(everywhere=flag),
        lambda flag: pc.LevelPenalty(reduce_gain=flag),
        pc.EachValue,
        pc.OneAgainstRest,
    ],
)
def test_flag_accepts_only_booleans(create_step):
    assert create_step(np.True_) == create_step(True)
    for flag in "no", None, np.ones(2):
        with pytest.raises(pc.WrongTypeError, match="must be True or False"):
            create_step(flag)
