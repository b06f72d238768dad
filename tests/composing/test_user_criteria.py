"""Users' criteria: recompilation, names that built-ins have, failures and false convexity."""

import pickle
from types import ModuleType

import numba
import numpy as np
import pytest

import purecart as pc
from purecart.testing import check_criterion

IRIS = pc.dataset(pc.datasets.iris(), target="class")
config = ModuleType("config")
config.power = POWER = 2


def read_module_attribute(shares):
    return 1 - shares[0] ** config.power - shares[1] ** config.power


def read_in_nested_function(shares):
    def get_term(share):
        return share**POWER

    return 1 - get_term(shares[0]) - get_term(shares[1])


@numba.njit
def get_jitted_term(share):
    return share**POWER


def read_in_jitted_callee(shares):
    return 1 - get_jitted_term(shares[0]) - get_jitted_term(shares[1])


@pytest.mark.parametrize(
    "impurity", [read_module_attribute, read_in_nested_function, read_in_jitted_callee]
)
def test_changed_global_is_used_by_same_criterion(impurity, monkeypatch):
    strategy, data = pc.cart(pc.from_impurity(impurity)), pc.dataset({"x": [1, 2]}, ["a", "b"])
    assert pc.grow(strategy, data).root.summary.impurity == 0.5
    monkeypatch.setattr(config, "power", 3)
    monkeypatch.setitem(globals(), "POWER", 3)
    assert pc.grow(strategy, data).root.summary.impurity == 0.75


def test_criteria_that_read_different_globals_are_unequal(monkeypatch):
    criterion = pc.from_impurity(lambda shares: 1 - (shares**POWER).sum())
    copy = pickle.loads(pickle.dumps(criterion))
    assert copy == criterion
    monkeypatch.setitem(globals(), "POWER", 3)
    assert copy != criterion


def test_built_in_does_not_replace_criterion_of_same_name():
    @pc.from_impurity
    def gini(shares):
        return 1 - shares[0] ** 3 - shares[1] ** 3 - shares[2] ** 3

    tree = pc.grow(pc.cart(gini), IRIS)
    assert tree.criterion == "custom gini"
    assert pc.refit(tree, IRIS, pc.cart(gini)) == tree
    assert pc.prune_error_based(tree, IRIS).root.summary.impurity == pytest.approx(8 / 9)
    with pytest.raises(pc.SettingError, match="pass a strategy"):
        pc.refit(tree, IRIS)


def raise_on_three(table):
    if table[0, 0] == 3:
        raise ValueError("three rows")
    return table[0, 0]


def return_nan_on_three(table):
    return np.nan if table[0, 0] == 3 else table[0, 0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("score", "cause"),
    [(raise_on_three, "ValueError('three rows')"), (return_nan_on_three, "None")],
)
def test_failure_shows_table_and_cause(score, cause, capfd):
    data = pc.dataset({"x": range(6)}, list("aaabbb"))
    with pytest.raises(pc.SettingError, match=r"\[\[3.0, 0.0\], \[0.0, 3.0\]\]") as caught:
        pc.grow(pc.cart(pc.from_table_score(score)), data)
    assert repr(caught.value.__cause__) == cause
    assert not capfd.readouterr().err


def test_failure_in_class_terms_has_cause():
    def square_unless_seven(count):
        if count == 7:
            raise ValueError("seven rows")
        return count * count

    criterion = pc.from_class_terms("own", square_unless_seven, lambda w, s: w and w - s / w)
    with pytest.raises(pc.SettingError, match=r"seven rows.*7\.0") as caught:
        pc.grow(pc.cart(criterion), IRIS)
    assert isinstance(caught.value.__cause__, ValueError)


def test_check_criterion_rejects_false_convexity():
    def score_balance(table):
        share = table[0].sum() / table.sum()
        return share * (1 - share)

    with pytest.raises(AssertionError, match="is not convex"):
        check_criterion(pc.from_table_score(score_balance, convex=True))
