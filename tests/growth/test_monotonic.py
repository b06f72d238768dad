"""Predictions follow their signs, whatever the recipe and however the tree is pruned."""

import pickle

import numpy as np
import pytest

import purecart as pc

SIGNS = {"up": 1, "down": -1}
STRATEGIES = {
    "cart": pc.cart(),
    "priors": pc.cart(priors=[0.2, 0.8], loss=[[0, 3], [1, 0]]),
    "c45": pc.c45(),
    "id3": pc.id3(),
    "best first": pc.best_first(pc.cart(missing=pc.LearnedSide()), 25),
    "random": pc.random_columns(pc.random_cuts(pc.cart()), 2),
    "squared error": pc.cart(pc.squared_error),
    "poisson": pc.cart(pc.poisson, missing=pc.Fractional()),
}


def make_table(seed, row_count):
    rng = np.random.default_rng(seed)
    up, down, noise, free = rng.normal(size=(4, row_count))
    kind = rng.choice(list("pqr"), row_count)
    y = up - down + 2 * np.sin(4 * up) + 2 * np.sin(4 * down) + noise + (kind == "p") + free
    columns = {"up": up, "down": down, "free": free - up}
    with_missing = {
        name: np.where(rng.random(row_count) < 0.2, np.nan, x) for name, x in columns.items()
    }
    return {**with_missing, "kind": kind}, y


def compute_prediction_deltas(tree, name):
    """Return the differences between predictions along a grid on column `name`."""
    rows, grid = make_table(99, 60)[0], np.linspace(-3, 3, 80)
    grid_rows = {**{key: x.repeat(len(grid)) for key, x in rows.items()}, name: np.tile(grid, 60)}
    values = (
        pc.predict_proba(tree, grid_rows)[:, 1] if tree.classes else pc.predict(tree, grid_rows)
    )
    return np.diff(values.reshape(60, -1))


@pytest.mark.parametrize("name", STRATEGIES)
@pytest.mark.parametrize("seed", range(3))
def test_predictions_are_monotone_before_and_after_pruning(name, seed):
    columns, y = make_table(seed, 800)
    data = pc.dataset(columns, {"squared error": y, "poisson": np.exp(y / 3)}.get(name, y > 0))
    unconstrained = pc.grow(STRATEGIES[name], data)
    assert (
        min(
            (sign * compute_prediction_deltas(unconstrained, column)).min()
            for column, sign in SIGNS.items()
        )
        < 0
    )
    strategy = pc.monotonic(STRATEGIES[name], SIGNS)
    full = pc.grow(strategy, data)
    assert compute_prediction_deltas(full, "up").max() > 0
    for tree in (full, pc.fit(strategy, data), pc.prune_cost_complexity(full, leaves=9)):
        for column, sign in SIGNS.items():
            assert (sign * compute_prediction_deltas(tree, column)).min() >= -1e-12


def test_tree_ignores_wrapper_order():
    data = pc.dataset(*make_table(0, 300))

    def wrap(strategy):
        return pc.best_first(pc.random_columns(strategy, 1), 12)

    inside, outside = wrap(pc.monotonic(pc.cart(), SIGNS)), pc.monotonic(wrap(pc.cart()), SIGNS)
    assert pc.grow(inside, data) == pc.grow(outside, data)


def test_column_is_split_only_in_direction_of_sign():
    data = pc.dataset({"x": np.arange(50)}, np.arange(50.0) ** 1.5)
    assert pc.grow(pc.monotonic(pc.cart(), {"x": 1}), data).n_leaves > 25
    assert pc.grow(pc.monotonic(pc.cart(), {"x": -1}), data).n_leaves == 1


def test_single_class_gives_leaf():
    data = pc.dataset({"x": [1, 2]}, ["a", "a"])
    assert pc.grow(pc.monotonic(pc.cart(), {"x": 1}), data).n_leaves == 1


def test_monotonic_strategy_hashes_and_pickles():
    strategy = pc.monotonic(pc.c45(), SIGNS)
    same = pc.monotonic(pc.c45(), {"down": -1, "free": 0, "up": 1})
    assert len({strategy, same, pickle.loads(pickle.dumps(strategy)), pc.c45()}) == 2


@pytest.mark.parametrize(
    ("strategy", "signs", "y", "message"),
    [
        (pc.cart(), {"x": 2}, [0, 0, 1], "sign of 'x'"),
        (pc.cart(), {"z": 1}, [0, 0, 1], "no column 'z'"),
        (pc.cart(), {"name": 1}, [0, 0, 1], "'name' is nominal"),
        (pc.id3(), {"size": 1}, [0, 0, 1], "thresholds on 'size'"),
        (pc.cart(), {"x": 1}, [0, 1, 2], "3 classes"),
        (pc.cart(), {"x": 1}, np.eye(3), "several targets"),
        (pc.cart(pc.absolute_error), {"x": 1}, [0.0, 1.0, 2.0], "its mean"),
        (pc.monotonic(pc.cart(), {"x": 1}), {"size": 1}, [0, 0, 1], "already"),
    ],
)
def test_unsupported_monotonic_constraint_raises(strategy, signs, y, message):
    columns = {"size": [1, 2, 3], "x": [1, 2, 3], "name": list("abc")}
    data = pc.dataset(columns, y, kinds={"size": "ordinal"})
    with pytest.raises(pc.PurecartError, match=message):
        pc.grow(pc.monotonic(strategy, signs), data)


def test_empty_branch_stays_monotonic():
    data = pc.dataset({"x": [0, 1, 2, 3]}, [0.0, 1.0, 2.0, 3.0])
    tree = pc.refit(pc.grow(pc.monotonic(pc.cart(), {"x": 1}), data), data.take([2, 3]))
    assert pc.predict(tree, data).tolist() == [2.5, 2.5, 2.5, 3]


def test_surrogate_on_constrained_column_raises():
    data = pc.dataset({"a": [0, 1, 2, 3, None], "x": [3, 2, 1, 0, 0]}, [0.0, 0.0, 1.0, 1.0, 0.0])
    unconstrained = pc.grow(pc.cart(max_depth=1), data)
    with pytest.raises(pc.SettingError, match="surrogate on 'x'"):
        pc.refit(unconstrained, data, pc.monotonic(pc.cart(), {"x": 1}))
