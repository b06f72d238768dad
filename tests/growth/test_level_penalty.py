"""Identifiers and other columns with many levels."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from attrs import evolve

import purecart as pc

IRIS = pd.DataFrame(pc.datasets.iris())
ADULT = Path(os.environ.get("PURECART_REFERENCE", "")) / "large" / "adult.parquet"


def add_id(table):
    return pd.concat(
        [pd.Series([f"F{i:03}" for i in table.index], table.index, name="id"), table], axis=1
    )


def list_split_columns(tree):
    return {node.question.column for node in tree.nodes if isinstance(node, pc.Split)}


def score_regression(table):
    tree, held_out = pc.fit(pc.cart(max_depth=10), pc.dataset(table[:10_000], "y")), table[10_000:]
    return 1 - np.mean((pc.predict(tree, held_out) - held_out.y) ** 2) / held_out.y.var()


def make_regression_table(level_count, effect):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(15_000, 3)), columns=list("abc"))
    codes = rng.integers(0, level_count, len(table))
    noise = rng.normal(size=len(table)) + effect * rng.normal(size=level_count)[codes]
    return table.assign(y=table.a + table.b * table.c + noise, code=[f"k{code}" for code in codes])


@pytest.mark.parametrize(
    "strategy",
    [
        pc.cart(),
        pc.cart(pc.entropy),
        pc.cart(pc.phi),
        pc.cart(missing=pc.Surrogates(everywhere=True)),
        pc.cart(priors="balanced"),
        pc.c45(),
        pc.best_first(pc.cart(), 4),
        pc.monotonic(pc.cart(), {"petallength": 1}),
        pc.random_columns(pc.cart(max_depth=2), 2),
        evolve(pc.cart(), storage=pc.Binned()),
    ],
)
def test_identifier_is_neither_question_nor_surrogate(strategy):
    table = add_id(IRIS[50:])
    tree = pc.grow(strategy, pc.dataset(table, "class", 2 + table.index % 2))
    splits = [node for node in tree.nodes if isinstance(node, pc.Split)]
    assert splits
    assert "id" not in {each.question.column for s in splits for each in (s, *s.surrogates)}


def test_iris_accuracy_ignores_identifier():
    tree = pc.fit(pc.cart(), pc.dataset(add_id(IRIS), "class"))
    assert np.mean(pc.predict(tree, IRIS.assign(id="new")) == IRIS["class"]) >= 0.96
    assert pc.fit(pc.cart(level_penalty=False), pc.dataset(add_id(IRIS), "class")).n_leaves == 1


def test_small_table_questions_ignore_identifier():
    weather = pd.DataFrame(pc.datasets.weather())
    trees = [pc.grow(pc.cart(), pc.dataset(table, "play")) for table in (weather, add_id(weather))]
    assert trees[0].root == trees[1].root


def test_id3_splits_on_identifier():
    assert pc.grow(pc.id3(), pc.dataset(add_id(IRIS), "class")).n_leaves == 150


def test_one_against_rest_is_not_penalised():
    strategy = evolve(pc.cart(), propose=pc.Search(nominal=pc.OneAgainstRest()))
    data = pc.dataset(add_id(IRIS), "class")
    assert pc.grow(strategy, data) == pc.grow(evolve(strategy, select=()), data)


def test_unrelated_column_keeps_accuracy():
    table = make_regression_table(5000, 0)
    assert score_regression(table) > score_regression(table.drop(columns="code")) - 0.02


def test_informative_column_improves_accuracy():
    table = make_regression_table(500, 1)
    assert score_regression(table) > score_regression(table.drop(columns="code")) + 0.1


def test_unrelated_column_ranks_below_informative_surrogate():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    codes = [f"k{code}" for code in rng.integers(0, 1500, 2000)]
    data = pc.dataset({"x": x, "code": codes, "proxy": x + rng.normal(size=2000)}, x > 0)
    root = pc.grow(pc.cart(missing=pc.Surrogates(everywhere=True)), data).root
    assert root.surrogates[0].question.column == "proxy"


@pytest.mark.skipif(not ADULT.exists(), reason="PURECART_REFERENCE does not hold adult.parquet")
def test_weighted_adult_accuracy_ignores_identifier():
    table = pd.read_parquet(ADULT)
    weights = np.where(table.income == table.income.mode()[0], 1, 3)
    accuracies = []
    for each in table, add_id(table):
        tree = pc.fit(pc.cart(), pc.dataset(each[:24_000], "income", weights[:24_000]))
        accuracies.append(np.mean(pc.predict(tree, each[24_000:]) == each.income[24_000:]))
    assert min(accuracies) > 0.8
    assert accuracies[1] == pytest.approx(accuracies[0], abs=0.01)


@pytest.mark.parametrize("step", [pc.gain_ratio, pc.on_known_rows, pc.charge_for_cuts])
@pytest.mark.parametrize("missing_count", [0, 20])
def test_later_select_steps_keep_the_penalty(step, missing_count):
    table = add_id(IRIS)
    table.loc[table.index[::5][:missing_count], "id"] = None
    strategy = pc.cart(max_depth=2)
    tree = pc.grow(evolve(strategy, select=(*strategy.select, step)), pc.dataset(table, "class"))
    assert list_split_columns(tree) <= {"petallength", "petalwidth"}


@pytest.mark.parametrize("seed", range(5))
def test_random_columns_redraws_an_identifier(seed):
    data = pc.dataset(add_id(IRIS), "class")
    tree = pc.grow(pc.random_columns(pc.cart(), 1, seed=seed), data)
    assert "id" not in list_split_columns(tree)
    assert (pc.predict(tree, IRIS.assign(id="new")) == IRIS["class"]).all()
