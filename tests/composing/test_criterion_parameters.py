"""`parameters=` of the criterion constructors."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numba.core import event
from sklearn.model_selection import GridSearchCV

import purecart as pc
from purecart.sklearn import TreeClassifier

IRIS = pc.dataset(pc.datasets.iris(), target="class")


def tsallis(shares, q):
    total = 0.0
    for share in shares:
        total += share**q
    return (1 - total) / (q - 1)


def create_tsallis(q):
    return pc.from_impurity(tsallis, parameters={"q": q})


def test_other_values_are_not_compiled():
    assert create_tsallis(2).impurity([1, 3]) == 0.375
    with event.install_recorder("numba:compile") as recorder:
        for q in 0.5, 1.5, 3:
            assert create_tsallis(q).impurity([1, 3]) == pytest.approx(tsallis([0.25, 0.75], q))
    assert not recorder.buffer


def test_parameters_are_part_of_the_value():
    criterion = create_tsallis(2)
    assert criterion == create_tsallis(2.0) == pickle.loads(pickle.dumps(criterion))
    assert criterion.with_parameters(q=3) == create_tsallis(3) != criterion
    assert len({criterion, create_tsallis(2.0), create_tsallis(3)}) == 2
    assert repr(criterion) == "tsallis(q=2.0)"


def test_class_terms_pass_parameters_to_the_scorer_and_the_sweep():
    criterion = pc.from_class_terms(
        "power",
        lambda count, q, scale: count**q,
        lambda weight, terms, q, scale: weight and scale * (weight - terms / weight ** (q - 1)),
        parameters={"scale": 3, "q": 2},
    )
    actual, expected = (pc.best_split(pc.cart(each), IRIS) for each in (criterion, pc.gini))
    assert actual.question == expected.question
    assert actual.gain == pytest.approx(3 * expected.gain)


def test_table_score_takes_parameters():
    criterion = pc.from_table_score(lambda table, a: a * table[0, 0], parameters={"a": -2})
    assert criterion.score([[3, 1], [0, 4]]) == -6


def test_convexity_is_tested_per_value():
    criterion = pc.from_impurity(lambda p, sign: sign * p[0] * p[1], parameters={"sign": 1})
    assert criterion.is_convex
    assert not criterion.with_parameters(sign=-1).is_convex


def test_values_on_two_threads_do_not_interfere():
    def grow_tree(q):
        return pc.grow(pc.cart(create_tsallis(q)), IRIS)

    values = [0.5, 4.0] * 10
    with ThreadPoolExecutor(2) as executor:
        assert list(executor.map(grow_tree, values)) == [grow_tree(0.5), grow_tree(4.0)] * 10
    assert grow_tree(0.5) != grow_tree(4.0)


def test_grid_search_sets_parameters():
    estimator = TreeClassifier(pc.cart(create_tsallis(2), max_depth=2))
    assert estimator.get_params()["strategy__criterion__q"] == 2
    search = GridSearchCV(estimator, {"strategy__criterion__q": [1.5, 3]}, cv=2)
    search.fit(IRIS.cells, IRIS.y)
    best_q = search.best_params_["strategy__criterion__q"]
    assert search.best_estimator_.strategy.criterion == create_tsallis(best_q)


@pytest.mark.parametrize(
    "parameters", [{"p": 2}, {"q": 2, "r": 1}, {"q": "2"}, {"q": np.nan}, {1: 2}, [2]]
)
def test_invalid_parameters_are_rejected(parameters):
    with pytest.raises(pc.PurecartError, match="parameters"):
        pc.from_impurity(tsallis, parameters=parameters)


def test_unknown_parameter_is_named():
    with pytest.raises(pc.SettingError, match="no parameter 'r'"):
        create_tsallis(2).with_parameters(r=1)
