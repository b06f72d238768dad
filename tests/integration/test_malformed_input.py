"""Malformed arguments and step results give a PurecartError or a sound tree, and nothing else."""

import pickle
from contextlib import suppress

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import purecart as pc
from purecart.testing.oracles import iter_node_weights

ROW_COUNT = 12
DATA = pc.dataset(
    {"x": [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, None, 12], "level": list("abcabcaabbcc")},
    list("ppqqpqrrpqrr"),
)
TREE = pc.grow(pc.cart(), DATA)
FLOATS = st.sampled_from([np.nan, np.inf, -np.inf, -1.0, 0.0, 0.5, 1.0, 2.0, 1e9])
INTEGERS = st.sampled_from([-(2**31), -2, -1, 0, 1, 2, 3, 2**31 - 1])
SHAPES = array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=3) | st.sampled_from(
    [(ROW_COUNT,), (ROW_COUNT, 2), (1,), (2,), (1, 2), (2, 2)]
)
VALUES = st.one_of(
    st.sampled_from([None, "x", {}, [[1], [1, 2]], [None], ["x"], slice(None, None, -1), TREE]),
    FLOATS,
    INTEGERS,
    st.lists(INTEGERS, max_size=3),
    arrays(float, SHAPES, elements=FLOATS),
    arrays(np.int64, SHAPES, elements=INTEGERS),
    arrays(bool, SHAPES),
)


def assert_sound(tree, data):
    for node, weights in iter_node_weights(tree, data):
        assert node.summary.weight == pytest.approx(weights.sum())
    assert pc.from_json(pc.to_json(tree)) == tree


def create_policy(transform):
    def policy(choices):
        return transform(choices, pc.Majority()(choices))

    policy.searched = False
    return policy


def replace_question_field(choices, name, value):
    records = choices.questions.records.copy()
    records[name] = value
    return evolve(choices, questions=choices.questions._replace(records=records))


def replace_in_search(name, value):
    return lambda criterion, frontier: pc.Search()(criterion, evolve(frontier, **{name: value}))


STEPS = {
    "stop result": lambda v: {"stop": lambda f: v},
    "propose result": lambda v: {"propose": lambda c, f: v},
    "select result": lambda v: {"select": lambda c: v},
    "refine result": lambda v: {"refine": lambda c: v},
    "missing result": lambda v: {"missing": create_policy(lambda c, r: v)},
    "finish result": lambda v: {"finish": lambda t, d: v},
    "Together": lambda v: {"propose": pc.Together(pc.Search(), lambda c, f: v)},
    "Propose": lambda v: {"propose": pc.Propose(lambda node: v)},
    "Select": lambda v: {"select": pc.Select(lambda node, table: v)},
    "RowStatistics": lambda v: {
        "criterion": evolve(pc.squared_error, statistics=pc.RowStatistics(lambda data: v))
    },
    "Search criterion": lambda v: {"propose": lambda c, f: pc.Search()(v, f)},
    "frontier.only": lambda v: {"propose": lambda c, f: pc.Search()(c, f.only(v))},
    "frontier.without": lambda v: {"propose": lambda c, f: pc.Search()(c, f.without(v))},
    "frontier.data": lambda v: {"stop": lambda f: f.rows > len(f.data(v))},
    "candidates.only": lambda v: {"select": lambda c: c.only(v)},
    "candidates.rated": lambda v: {"select": lambda c: c.rated(v)},
    "candidates.rated gain": lambda v: {"select": lambda c: c.rated(c.merit, v)},
    "candidates.questions": lambda v: {"select": lambda c: c.questions(v) and c},
    "choices.only": lambda v: {"refine": lambda c: c.only(v)},
}
STEPS |= {
    f"frontier {name}": lambda v, name=name: {"propose": replace_in_search(name, v)}
    for name in ("setting", "store", "tally", "nodes", "depth", "above")
}
STEPS |= {
    f"candidates {name}": lambda v, name=name: {"select": lambda c: evolve(c, **{name: v})}
    for name in ("frontier", "records", "columns", "questions", "gain", "merit")
}
STEPS |= {
    f"choices {name}": lambda v, name=name: {"refine": lambda c: evolve(c, **{name: v})}
    for name in ("frontier", "questions", "gain", "sides")
}
STEPS |= {
    f"routes {name}": lambda v, name=name: {
        "missing": create_policy(lambda c, routes: routes._replace(**{name: v}))
    }
    for name in ("question_offsets", "questions", "child_offsets", "fallback_fractions")
}


@pytest.mark.parametrize("name", STEPS)
@settings(max_examples=30)
@given(value=VALUES)
def test_malformed_step_gives_error_or_valid_tree(name, value):
    with suppress(pc.PurecartError):
        assert_sound(pc.grow(evolve(pc.cart(), **STEPS[name](value)), DATA), DATA)


@pytest.mark.parametrize(
    "name", ["schema", "cells", "y", "weights", "positions", "extras", "depth", "whole", "source"]
)
@given(value=VALUES)
def test_malformed_dataset_gives_error_or_valid_tree(name, value):
    with suppress(pc.PurecartError):
        data = evolve(DATA, **{name: value})
        assert_sound(pc.grow(pc.cart(), data), data)


@given(rows=VALUES)
def test_malformed_rows_give_error_or_valid_tree(rows):
    with suppress(pc.PurecartError):
        data = DATA.take(rows)
        assert_sound(pc.grow(pc.cart(), data), data)


NUMBERS = DATA.with_target(np.arange(ROW_COUNT) % 5 * 0.5)
ROWS = np.arange(ROW_COUNT)


def grow_with(data=NUMBERS, **fields):
    return pc.grow(evolve(pc.cart(max_depth=2), **fields), data)


def fit_leaf_model(fit=lambda rows: rows.y.mean(), loss=lambda value, rows: rows.y, names=None):
    model = pc.LeafModel(fit, loss, names)
    return pc.fit(evolve(pc.cart(max_depth=1), leaf=model, prune=pc.CrossValidated(2)), NUMBERS)


def grow_per_node(rows):
    statistics = pc.RowStatistics(rows, per_node=True)
    return grow_with(criterion=evolve(pc.squared_error, statistics=statistics))


def compute_tsallis(shares, q):
    return 1 - (shares**q).sum()


def grow_with_parameters(parameters):
    return grow_with(DATA, criterion=pc.from_impurity(compute_tsallis, parameters=parameters))


def choose_with_folds(folds):
    return pc.cross_validate(pc.cart(max_depth=1), DATA, folds=folds).tree


CALLS = {
    "grow_many": lambda v: pc.grow_many(pc.cart(), v),
    "grow_many item": lambda v: pc.grow_many(pc.cart(), [DATA, v]),
    "grow_many subset": lambda v: pc.grow_many(pc.cart(), [DATA, DATA.take(v), NUMBERS]),
    "fit_many": lambda v: pc.fit_many(pc.c45(), v),
    "fit_many subset": lambda v: pc.fit_many(pc.c45(), [DATA.take(v), DATA]),
    "with_target": lambda v: [grow_with(DATA.with_target(v))],
    "with_target task": lambda v: [grow_with(DATA.with_target(ROWS % 2, v))],
    "with_weights": lambda v: [grow_with(DATA.with_weights(v))],
    "prune_to_size": lambda v: [pc.prune_to_size(TREE, v)],
    "prune_to_size tree": lambda v: [pc.prune_to_size(v, 2)],
    "shrink_leaves": lambda v: [pc.shrink_leaves(TREE, v)],
    "shrink_leaves tree": lambda v: [pc.shrink_leaves(v, 2)],
    "LeafModel fit": lambda v: [fit_leaf_model(fit=v)],
    "LeafModel value": lambda v: [fit_leaf_model(fit=lambda rows: v)],
    "LeafModel loss": lambda v: [fit_leaf_model(loss=lambda value, rows: v)],
    "LeafModel row losses": lambda v: [fit_leaf_model(loss=lambda value, rows: [v] * len(rows))],
    "LeafModel names": lambda v: [fit_leaf_model(names=v)],
    "parameters": lambda v: [grow_with_parameters(v)],
    "parameter value": lambda v: [grow_with_parameters({"q": v})],
    "per_node root": lambda v: [grow_per_node(lambda rows: v)],
    "per_node child": lambda v: [
        grow_per_node(lambda rows: [rows.y, rows.y**2] if len(rows) == ROW_COUNT else v)
    ],
    "folds": lambda v: [choose_with_folds(v)],
    "training indices": lambda v: [choose_with_folds([(v, ROWS[:4])])],
    "held-out indices": lambda v: [choose_with_folds([(ROWS[4:], v)])],
}


@pytest.mark.parametrize("name", CALLS)
@settings(max_examples=30)
@given(value=VALUES)
def test_malformed_argument_gives_error_or_valid_trees(name, value):
    with suppress(pc.PurecartError):
        for tree in CALLS[name](value):
            assert np.isfinite([node.summary.weight for node in tree.nodes]).all()
            assert len(pc.predict(tree, DATA)) == ROW_COUNT
            assert pc.from_json(pc.to_json(tree)) == tree


NODE_LISTINGS = {
    "map_nodes function": lambda v: pc.map_nodes(v, TREE, DATA),
    "map_nodes tree": lambda v: pc.map_nodes(lambda node, rows: len(rows), v, DATA),
    "map_nodes data": lambda v: pc.map_nodes(lambda node, rows: len(rows), TREE, v),
    "map_nodes subset": lambda v: pc.map_nodes(lambda node, rows: len(rows), TREE, DATA.take(v)),
    "to_frame tree": pc.to_frame,
    "to_frame data": lambda v: pc.to_frame(TREE, v),
    "to_frame subset": lambda v: pc.to_frame(TREE, DATA.take(v)),
    "to_frame library": lambda v: pc.to_frame(TREE, library=v),
    "to_frame strategy": lambda v: pc.to_frame(TREE, DATA, strategy=v),
}


@pytest.mark.parametrize("name", NODE_LISTINGS)
@settings(max_examples=30)
@given(value=VALUES)
def test_malformed_argument_gives_error_or_one_result_per_node(name, value):
    with suppress(pc.PurecartError):
        assert len(NODE_LISTINGS[name](value)) == len(TREE.nodes)


@pytest.mark.parametrize("storage", [pc.Exact(), pc.Binned(2), pc.Binned()], ids=repr)
@settings(max_examples=30)
@given(x=arrays(float, 4, elements=FLOATS), rows=arrays(int, 4, elements=st.integers(0, 11)))
def test_unrelated_whole_gives_error_or_valid_tree(storage, x, rows):
    whole = DATA.take(rows)
    data = evolve(DATA, whole=evolve(whole, cells=np.column_stack([x, whole.column(1)])))
    with suppress(pc.PurecartError):
        assert_sound(pc.grow(evolve(pc.cart(), storage=storage), data), data)


def test_binned_rejects_values_that_whole_lacks():
    data = evolve(DATA, whole=DATA.take([0, 1, 2]))
    with pytest.raises(pc.DataError, match=r"lacks some values of column 'x'; pass whole=None"):
        pc.grow(evolve(pc.cart(), storage=pc.Binned()), data)


def replace_root(**fields):
    return evolve(TREE, root=evolve(TREE.root, **fields))


TREES = {
    "threshold column": lambda v: replace_root(question=pc.Threshold(v, 1)),
    "threshold cut": lambda v: replace_root(question=pc.Threshold("x", v)),
    "groups": lambda v: replace_root(question=pc.Groups("level", v)),
    "terms": lambda v: replace_root(question=pc.Linear(v, 0)),
    "counts": lambda v: replace_root(summary=pc.Counts(v)),
    "shares": lambda v: replace_root(summary=pc.Counts((4, 4, 4), shares=v)),
    "default fallback": lambda v: evolve(TREE, root=pc.Split(TREE.root.question, v)),
    "from_flat": lambda v: pc.Tree._from_arrays(v, TREE.schema),
}
TREES |= {
    name: lambda v, name=name: replace_root(**{name: v})
    for name in ("question", "children", "summary", "fallback", "surrogates", "gain")
}
TREES |= {
    name: lambda v, name=name: evolve(TREE, **{name: v})
    for name in ("root", "schema", "criterion", "class_weights", "loss", "signs")
}


@pytest.mark.parametrize("name", TREES)
@settings(max_examples=30)
@given(value=VALUES)
def test_malformed_tree_gives_error_or_probabilities(name, value):
    with suppress(pc.PurecartError):
        assert pc.predict_proba(TREES[name](value), DATA).sum(1) == pytest.approx(1)


@given(value=VALUES, method=st.sampled_from(["score", "scores", "impurity", "impurities"]))
def test_malformed_table_gives_error_or_numbers(value, method):
    with suppress(pc.PurecartError):
        assert not np.isnan(getattr(pc.gini, method)(value)).any()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"y": DATA.y[:10]}, r"y must be .* shape \(12,\)"),
        ({"y": DATA.y + 1}, "3 levels .* row 6 has 3"),
        ({"weights": DATA.weights * np.nan}, "weights must be above 0 .* nan"),
        ({"cells": DATA.cells + 0.5}, "3 levels of 'level', but row 0 has 0.5"),
        ({"extras": {"z": np.ones(3)}}, "must have 12 rows"),
    ],
)
def test_dataset_error_names_field_and_value(fields, message):
    with pytest.raises(pc.DataError, match=message):
        evolve(DATA, **fields)


def test_dataset_copies_writable_arrays_and_shares_its_own():
    y = DATA.y.copy()
    view = y.view()
    view.flags.writeable = False
    datasets = evolve(DATA, y=y), evolve(DATA, y=view)
    y[:] = 99
    for data in datasets:
        assert pc.grow(pc.cart(), data) == TREE
        assert data.stored is DATA.stored


def test_unpickling_validates_dataset():
    payload = pickle.dumps(DATA)
    assert pc.grow(pc.cart(), pickle.loads(payload)) == TREE
    with pytest.raises(pc.DataError, match="y must be"):
        pickle.loads(payload.replace(DATA.y.tobytes(), (DATA.y + 9).tobytes()))


def test_replaced_cells_do_not_reuse_cached_sort_order():
    subset = DATA.take(np.arange(10))
    cells = subset.cells[::-1]
    expected = pc.Dataset(DATA.schema, cells, subset.y, subset.weights, subset.positions)
    assert pc.grow(pc.cart(), evolve(subset, cells=cells)) == pc.grow(pc.cart(), expected)


@pytest.mark.parametrize("field", ["select", "refine"])
def test_result_of_earlier_depth_is_refused(field):
    history = []

    def return_first(value):
        history.append(value)
        return history[0]

    with pytest.raises(pc.SettingError, match=f"{field} step return_first .* depth 1"):
        pc.grow(evolve(pc.cart(), **{field: return_first}), DATA)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (STEPS["frontier.only"]([0, 0]), "strictly increasing"),
        (STEPS["frontier.without"](np.zeros(5, bool)), "each of the 1 nodes"),
        (STEPS["choices.only"]([0]), "must be a mask"),
        (STEPS["select result"](None), "must return Candidates"),
        (STEPS["routes fallback_fractions"](np.array([0.5, 0.2])), "add up to 1"),
        (STEPS["Search criterion"](pc.squared_error), "other statistics"),
        ({"stop": lambda f: f.nodes.fill(9) or f.nodes < 0}, "modified frontier.nodes"),
        ({"refine": lambda c: c.sides.fill(9) or c}, "sides must be"),
        ({"refine": lambda c: replace_question_field(c, "column", 9)}, "out of range"),
        ({"refine": lambda c: replace_question_field(c, "cut", 99)}, "down one branch"),
    ],
)
def test_step_error_names_cause(fields, message):
    with pytest.raises(pc.SettingError, match=message):
        pc.grow(evolve(pc.cart(), **fields), DATA)


def test_valid_user_steps_grow_the_same_tree():
    strategy = evolve(
        pc.cart(),
        propose=lambda criterion, f: pc.Search()(criterion, f.only(list(range(len(f))))),
        select=(lambda c: evolve(c, merit=2 * c.merit), *pc.cart().select),
        refine=lambda c: evolve(c.only(c.gain > -1)),
        missing=create_policy(lambda choices, routes: routes),
    )
    assert pc.grow(strategy, DATA) == pc.grow(evolve(pc.cart(), missing=pc.Majority()), DATA)
