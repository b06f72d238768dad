"""Users' criteria grow, prune and cross-validate as the built-in ones do."""

import pickle

import numpy as np
import pytest

import purecart as pc
from tests.composing.helpers import IRIS, list_questions, make_dataset, shuffle_rows


@pc.from_impurity
def custom_gini(shares):
    return 1 - (shares * shares).sum()


@pc.from_table_score
def custom_twoing(table):
    left, right, distance = table[0].sum(), table[1].sum(), 0.0
    for k in range(table.shape[1]):
        distance += abs(table[0, k] / left - table[1, k] / right)
    return left * right / (left + right) ** 2 / 4 * distance**2


def compute_effect_statistics(data):
    treated = data.extras["treated"]
    return [treated, treated * data.y, (1 - treated) * data.y]


def compute_effect(row):
    return row[2] / row[1] - row[3] / (row[0] - row[1])


def score_effect_difference(table):
    difference = 0.0
    for branch in range(2):
        weight, treated, treated_sum, control_sum = table[branch]
        if min(treated, weight - treated) < 10:
            return -np.inf
        difference = treated_sum / treated - control_sum / (weight - treated) - difference
    return table[0, 0] * table[1, 0] / (table[0, 0] + table[1, 0]) ** 2 * difference**2


uplift = pc.from_table_score(
    score_effect_difference,
    pc.RowStatistics(compute_effect_statistics, compute_effect),
    binary=True,
)


def make_trial_data():
    rng = np.random.default_rng(0)
    age, income = rng.uniform(size=(2, 1000))
    treated = rng.integers(0, 2, 1000)
    y = 3 * income + 2 * treated * (age > 0.6) + rng.normal(size=1000) / 5
    return pc.dataset({"income": income, "age": age}, y, extras={"treated": treated})


@pytest.mark.parametrize(
    ("custom", "built_in"), [(custom_gini, pc.gini), (custom_twoing, pc.twoing)]
)
@pytest.mark.parametrize("classes", [2, 4])
def test_custom_criterion_matches_built_in(custom, built_in, classes):
    data = make_dataset(0, 200, classes=classes, weighted=True)
    for fit_tree in pc.grow, pc.fit:
        actual, expected = (fit_tree(pc.cart(criterion), data) for criterion in (custom, built_in))
        assert list_questions(actual) == list_questions(expected) != []


@pytest.mark.parametrize("criterion", [custom_gini, custom_twoing, uplift])
def test_strategy_with_custom_criterion_is_a_value(criterion):
    strategy = pc.cart(criterion)
    assert len({strategy, pickle.loads(pickle.dumps(strategy)), pc.cart()}) == 2


def test_uplift_tree_finds_effect_threshold():
    data, strategy = make_trial_data(), pc.cart(uplift, max_depth=1)
    tree = pc.grow(strategy, data)
    assert pc.grow(pc.cart(max_depth=1), data).root.question.column == "income"
    assert (tree.root.question.column, tree.root.question.cut) == (
        "age",
        pytest.approx(0.6, abs=0.02),
    )
    assert [leaf.summary.value for leaf in tree.root.children] == pytest.approx([0, 2], abs=0.2)
    assert pc.grow(strategy, shuffle_rows(data)) == pc.refit(tree, data, strategy) == tree


def test_extra_columns_stay_aligned_in_steps_and_folds():
    data, strategy = make_trial_data(), pc.cart(uplift, max_depth=2)
    tree = pc.grow(strategy, data)
    children = pc.best_split(strategy, pc.rows_at(tree, data, (0,)))
    assert children == tree.root.children[0]
    with pytest.raises(pc.SettingError, match="a value of their own"):
        pc.fit(strategy, data)
    declared = pc.from_table_score(
        score_effect_difference, pc.RowStatistics(compute_effect_statistics, compute_effect, True)
    )
    assert pc.cross_validate(pc.cart(declared, max_depth=2), data, folds=3).leaves[-1] == 1


def test_uplift_refit_handles_absent_level():
    data, strategy = make_trial_data(), pc.cart(uplift, max_depth=2)
    tree = pc.snip(pc.grow(strategy, data), (1,))
    refitted = pc.refit(tree, pc.rows_at(tree, data, (1,)), strategy)
    assert refitted.root.children[0].summary.weight == 0
    assert refitted.root.children[1] == tree.root.children[1]


def test_missing_extra_column_error_names_column():
    with pytest.raises(pc.DataError, match=r"'treated'.*extras="):
        pc.grow(pc.cart(uplift), make_dataset(0, classes=0))


def read_file(shares):
    return float(open("shares.txt").read())


def return_nan(shares):
    return -(shares[0] * np.log(shares[0]))


def raise_on_absent_class(shares):
    if shares[0] == 0:
        raise ValueError("no rows of the first class")
    return shares[0]


@pytest.mark.parametrize(
    ("impurity", "message"),
    [
        (read_file, "read_file cannot be compiled"),
        (return_nan, "return_nan returned NaN"),
        (raise_on_absent_class, "raise_on_absent_class raised ValueError.* on the table"),
    ],
)
def test_invalid_impurity_error_names_function(impurity, message):
    with pytest.raises(pc.SettingError, match=message):
        pc.grow(pc.cart(pc.from_impurity(impurity)), IRIS)
