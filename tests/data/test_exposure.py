"""Counts with an exposure give the tree of rates weighted by exposure."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import xlogy

import purecart as pc

RNG = np.random.default_rng(0)
X, YEARS = RNG.random(300), RNG.uniform(0.1, 3, 300)
CLAIMS = RNG.poisson(YEARS * np.where(X > 0.5, 4, 1))
TABLE = {"x": X, "years": YEARS, "claims": CLAIMS}
DATA = pc.dataset(TABLE, "claims", exposure="years")


@pytest.mark.parametrize("learn", [pc.grow, pc.fit])
def test_tree_equals_that_of_weighted_rates(learn):
    strategy = pc.cart(pc.poisson, min_leaf=10)
    expected = learn(strategy, pc.dataset({"x": X}, CLAIMS / YEARS, YEARS))
    assert learn(strategy, pc.dataset({"x": X}, CLAIMS, exposure=YEARS)) == expected
    assert learn(strategy, DATA).root == expected.root


@pytest.mark.parametrize("create_frame", [pd.DataFrame, pl.DataFrame])
def test_series_stand_for_their_columns(create_frame):
    frame = create_frame(TABLE)
    data = pc.dataset(frame, frame["claims"], exposure=frame["years"])
    assert pc.fingerprint(data) == pc.fingerprint(DATA)


def test_leaf_predicts_weighted_count_over_weighted_exposure():
    weights = np.arange(300) % 3
    table = TABLE | {"years": np.where(weights, YEARS, np.nan)}
    tree = pc.grow(pc.cart(pc.poisson, 1), pc.dataset(table, "claims", weights, exposure="years"))
    left_weights = weights * (tree.root.question.cut >= X)
    expected = left_weights @ CLAIMS / (left_weights @ YEARS)
    assert tree.root.children[0].summary.value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("sizes", "get_size"), [("rows", len), ("weight", lambda rows: rows.weights.sum())]
)
def test_size_limits_count_rows_or_exposure(sizes, get_size):
    tree = pc.grow(pc.cart(pc.poisson, min_leaf=20, sizes=sizes), DATA)
    assert 20 <= min(pc.map_nodes(lambda _, rows: get_size(rows), tree, DATA)) < 24


def test_cross_validated_size_ignores_unit_of_exposure():
    days = pc.dataset(TABLE | {"years": YEARS * 365}, "claims", exposure="years")
    trees = [pc.fit(pc.cart(pc.poisson), data) for data in (DATA, days)]
    assert [tree.n_leaves for tree in trees] == [2, 2]
    assert pc.predict(trees[0], TABLE) == pytest.approx(365 * pc.predict(trees[1], TABLE))


def test_validation_error_is_poisson_deviance_of_counts():
    tree = pc.grow(pc.cart(pc.poisson, 1), DATA.take(range(200)))
    held_out = {name: values[200:] for name, values in TABLE.items()}
    choice = pc.choose_size(tree, validation=pc.dataset(held_out, "claims", exposure="years"))
    counts, means = CLAIMS[200:], pc.predict(tree, held_out) * YEARS[200:]
    deviance = 2 * (xlogy(counts, counts / means) - counts + means).sum()
    assert choice.errors[0] == pytest.approx(deviance / YEARS[200:].sum())


@pytest.mark.parametrize("counts", [TABLE, pc.dataset(TABLE, "claims", task="regression")])
def test_counts_are_refused_as_validation_data(counts):
    with pytest.raises(pc.DataError, match=r"'claims rate'.*exposure="):
        pc.prune_reduced_error(pc.grow(pc.cart(pc.poisson, 1), DATA), counts)


def test_several_targets_and_extras():
    table = {"x": [1, 2], "a": [1, 2], "b": [4, 0], "t": [2, 4]}
    data = pc.dataset(table, ["a", "b"], exposure="t", extras=["t"])
    assert data.y.tolist() == [[0.5, 2], [0.5, 0]]
    assert data["t"].tolist() == data.weights.tolist() == [2, 4]


@pytest.mark.parametrize("value", [0, -1, None, np.inf, "long"])
def test_invalid_exposure_is_named(value):
    with pytest.raises(pc.DataError, match="'years'"):
        pc.dataset({"x": [1, 2], "years": [1, value]}, [0, 1], exposure="years")


def test_conflicting_arguments_are_named():
    with pytest.raises(pc.SettingError, match=r"exposure.*classification"):
        pc.dataset(TABLE, "claims", task="classification", exposure="years")
    with pytest.raises(pc.SettingError, match="'claims' nominal"):
        pc.dataset(TABLE, "claims", kinds={"claims": "nominal"}, exposure="years")
    with pytest.raises(pc.DataError, match="'claims rate'"):
        pc.dataset(TABLE | {"claims rate": X}, "claims", exposure="years")
