"""`purecart.curried` gives the results of `purecart`, with the data or the tree last."""

import inspect
import pickle

import pytest
from attrs import evolve
from toolz import curry, pipe

import purecart as pc
from purecart import curried

DATA = pc.dataset(pc.datasets.iris(), "class")


@pytest.fixture(scope="module")
def tree():
    return pc.grow(pc.cart(), DATA)


@pytest.mark.parametrize("name", pc.__all__)
def test_every_public_name_is_present_and_curried_if_it_takes_data_or_a_tree(name):
    original, value = getattr(pc, name), getattr(curried, name)
    assert name in curried.__all__
    assert (value.func if isinstance(value, curry) else value) is original
    names = set(inspect.signature(original).parameters) if inspect.isfunction(original) else set()
    if len(names) > 1 and names & {"tree", "data", "datasets", "table"}:
        assert isinstance(value, curry)


def test_pipeline_equals_nested_calls(tree):
    steps = curried.grow(pc.cart()), curried.prune_mdl, curried.to_text
    assert pipe(DATA, *pickle.loads(pickle.dumps(steps))) == pc.to_text(pc.prune_mdl(tree))


@pytest.mark.parametrize(
    ("name", "arguments", "keywords"),
    [
        ("prune_cost_complexity", (), {"leaves": 3}),
        ("prune_reduced_error", (DATA.take(range(0, 150, 7)),), {}),
        ("prune_error_based", (DATA, 0.01), {"raising": False}),
        ("snip", ((1,),), {}),
        ("to_sql", ("duckdb",), {}),
        ("to_text", (), {"max_depth": 1}),
        ("to_json", (pc.cart(),), {"data": DATA}),
    ],
)
def test_tree_comes_last(tree, name, arguments, keywords):
    function, expected = getattr(curried, name), getattr(pc, name)(tree, *arguments, **keywords)
    assert function(*arguments, **keywords)(tree) == expected
    assert function(*arguments, tree, **keywords) == expected
    assert function(tree, *arguments, **keywords) == expected


def test_prediction_takes_tree_or_table_last(tree):
    expected = pc.predict(tree, DATA).tolist()
    assert pipe(DATA, curried.predict(tree)).tolist() == expected
    assert pipe(tree, pickle.loads(pickle.dumps(curried.predict(DATA)))).tolist() == expected


def test_wrong_types_raise_instead_of_currying():
    with pytest.raises(pc.WrongTypeError, match="tree"):
        pipe(DATA, curried.to_text)
    with pytest.raises(pc.WrongTypeError, match="tree"):
        pipe(DATA, curried.to_sql("duckdb"))
    with pytest.raises(pc.WrongTypeError, match="strategy"):
        pipe(DATA, curried.grow(pc.cart))


def test_curried_pruner_is_a_prune_step(tree):
    strategy = evolve(pc.cart(), prune=curried.prune_cost_complexity(leaves=3))
    assert pc.fit(strategy, DATA) == pc.prune_cost_complexity(tree, leaves=3)
    assert pc.strategy_from_json(pc.strategy_to_json(strategy)) == strategy
