"""Each pruner, edit and export, on each kind of grow_case tree."""

import datetime as dt
import pickle
from functools import cache, partial
from xml.etree import ElementTree

import numpy as np
import pytest
from attrs import evolve

import purecart as pc
from purecart.testing import is_pruning_of
from tests.codegen.helpers import assert_agrees, to_rows
from tests.export.parsers import assert_agrees_with_predict, iter_rule_leaves, iter_text_leaves

ROW_COUNT = 120
INCREASING = {"R&D <5": 1}
SHALLOW = pc.cart(max_depth=5)


@pc.from_impurity
def cubic(shares):
    return 1 - (shares**3).sum()


#: A strategy, and the kind of target that it is grow_case on.
CASES = {
    "id3": (pc.id3(), "three"),
    "c45": (pc.c45(), "three"),
    "c45, binary": (pc.c45(binary=True), "two"),
    "surrogates": (SHALLOW, "three"),
    "a learned side": (evolve(SHALLOW, missing=pc.LearnedSide()), "two"),
    "priors and loss": (evolve(SHALLOW, priors=[0.3, 0.7], loss=[[0, 1], [3, 0]]), "two"),
    "twoing": (evolve(SHALLOW, criterion=pc.twoing), "three"),
    "a user's impurity": (evolve(SHALLOW, criterion=cubic), "three"),
    "linear questions": (evolve(SHALLOW, propose=pc.Together(pc.Search(), pc.LinearCuts())), "two"),
    "monotonic classes": (pc.monotonic(SHALLOW, INCREASING), "two"),
    "best first, random": (pc.best_first(pc.random_cuts(pc.cart()), 12), "two"),
    "binned": (evolve(SHALLOW, storage=pc.Binned(8)), "two"),
    "one leaf": (pc.cart(max_depth=0), "two"),
    "squared error": (SHALLOW, "number"),
    "blended regression": (evolve(SHALLOW, missing=pc.Fractional(), min_leaf=2), "number"),
    "absolute error": (evolve(SHALLOW, criterion=pc.absolute_error), "number"),
    "poisson": (evolve(SHALLOW, criterion=pc.poisson), "number"),
    "linear leaves": (evolve(SHALLOW, min_leaf=15, finish=pc.LinearLeaves()), "number"),
    "monotonic numbers": (pc.monotonic(SHALLOW, INCREASING), "number"),
    "two targets": (SHALLOW, "numbers"),
}
for_each_case = pytest.mark.parametrize("case", CASES)


def create_table(seed):
    """Return columns of every kind, with 10% missing values, and a signal."""
    rng = np.random.default_rng(seed)
    x, codes = rng.normal(size=(3, ROW_COUNT)).round(2), rng.integers(0, 3, ROW_COUNT)
    columns = {
        "R&D <5": x[0].tolist(),
        'a"b': x[1].tolist(),
        "day": [dt.datetime(2024, 1, 1) + dt.timedelta(round(30 * z)) for z in x[2]],
        "</svg>": [["O'Hara", "天氣", "two\nlines"][code] for code in codes],
        "flag": (x[1] > 0.5).tolist(),
    }
    with_missing = {
        name: [None if rng.random() < 0.1 else v for v in c] for name, c in columns.items()
    }
    return with_missing, x.sum(0) + codes + rng.normal(size=ROW_COUNT) / 2


@cache
def grow_case(case):
    (strategy, kind), (columns, signal) = CASES[case], create_table(0)
    y = {
        "two": signal > 1,
        "three": np.array(["low", "mid", "top"])[np.digitize(signal, [0, 2])],
        "number": np.exp(signal / 3),
        "numbers": np.column_stack([signal, abs(signal)]),
    }[kind]
    data = pc.dataset(columns, y, np.resize([1, 0.5, 2.25], ROW_COUNT))
    return strategy, data, pc.grow(strategy, data)


def assert_valid_tree(tree, data):
    """Assert the JSON round trip, consistent weights, and agreement of the Python export."""
    assert pc.from_json(pc.to_json(tree)) == tree
    assert tree.root.summary.weight == pytest.approx(data.weights.sum())
    for node in tree.nodes:
        child_weight = sum(child.summary.weight for child in node.children)
        assert not node.children or child_weight == pytest.approx(node.summary.weight)
    assert_agrees("python", tree, create_table(1)[0])


@for_each_case
def test_exports_match_predict(case):
    _, data, tree = grow_case(case)
    columns = create_table(1)[0]
    columns["</svg>"][::7] = ["unseen"] * len(columns["</svg>"][::7])
    rows = to_rows(columns)[:30]
    assert_valid_tree(tree, data)
    for engine in ("sqlite", "duckdb"):
        assert_agrees(engine, tree, columns)
    assert_agrees_with_predict(tree, rows, pc.to_text(tree, digits=None), iter_text_leaves)
    assert_agrees_with_predict(tree, rows, str(pc.rules(tree, digits=None)), iter_rule_leaves)
    for row in rows:
        np.testing.assert_array_equal(pc.explain(tree, row).prediction, pc.predict(tree, row)[0])
    assert ElementTree.fromstring(pc.to_svg(tree, row=rows[0])).tag.endswith("svg")
    assert not pc.diff(tree, pickle.loads(pickle.dumps(tree)))


@for_each_case
def test_pruners_return_valid_prunings(case):
    strategy, data, tree = grow_case(case)
    pruners = [
        partial(pc.prune_cost_complexity, cp=0.02),
        partial(pc.prune_cost_complexity, leaves=4, risk="impurity"),
        partial(pc.prune_reduced_error, validation=data.take(range(30))),
        lambda _: pc.cross_validate(strategy, data, folds=3).tree,
    ]
    if tree.classes:
        pruners += [pc.prune_chi_square, pc.prune_collapse, pc.prune_error_based, pc.prune_mdl]
        pruners += [pc.prune_pessimistic, pc.prune_same_class, pc.prune_siblings]
        assert_valid_tree(pc.prune_error_based(tree, data), data)
    for prune in pruners:
        pruned = prune(tree)
        assert is_pruning_of(pruned, tree)
        assert_valid_tree(pruned, data)


@pytest.mark.parametrize("case", [case for case in CASES if case != "one leaf"])
def test_edits_return_valid_trees(case):
    strategy, data, tree = grow_case(case)
    assert pc.refit(tree, data, strategy) == tree
    assert_valid_tree(pc.refit(tree, half := data.take(range(60)), strategy), half)
    for edited in (
        pc.snip(tree, (0,)),
        pc.force(tree, data, (), "day", strategy),
        pc.force(tree, data, (1,), pc.IsMissing("flag"), strategy),
        pc.graft(tree, data, (0,), tree.root.children[1], strategy),
        pc.regrow(tree, data, (1,), strategy),
    ):
        assert_valid_tree(edited, data)


@pytest.mark.parametrize("case", ["monotonic classes", "monotonic numbers"])
def test_monotonic_constraint_survives_editing_and_raising(case):
    _, data, tree = grow_case(case)
    trees = [pc.refit(tree, data), pc.refit(tree, data.take(range(60)))]
    trees += [
        pc.refit(tree, data.take(range(9))),
        pc.force(tree, data, (), pc.Threshold("R&D <5", -9)),
    ]
    trees += [pc.prune_error_based(tree, data)] if tree.classes else []
    for each in trees:
        for row in to_rows(create_table(1)[0]):
            line = [row | {"R&D <5": x} for x in np.linspace(-3, 3, 25)]
            predictions = (
                pc.predict_proba(each, line)[:, 1] if tree.classes else pc.predict(each, line)
            )
            assert (np.diff(predictions) >= 0).all()
