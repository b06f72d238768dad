"""`to_sql(output="leaf")`, when executed, returns what `apply` returns."""

import itertools

import numpy as np
import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st

import purecart as pc
from purecart.testing import tables, trees
from tests.codegen.databases import ENGINES, get_database
from tests.codegen.helpers import make_chain, make_complete_tree, make_leaf, make_schema

each_engine = pytest.mark.parametrize("engine", ENGINES)


def assert_equals_apply(engine, tree, table):
    rows = get_database(engine).select(tree.schema, table, [pc.to_sql(tree, engine, output="leaf")])
    assert [leaf for (leaf,) in rows] == pc.apply(tree, table).tolist()
    assert {type(leaf) for (leaf,) in rows} == {int}


@each_engine
@settings(max_examples=30)
@given(data=st.data(), tree=trees())
def test_leaf_of_arbitrary_tree_equals_apply(engine, data, tree):
    assert_equals_apply(engine, tree, data.draw(tables(tree)))


@each_engine
def test_leaves_tied_up_to_rounding_equal_apply(engine):
    rng = np.random.default_rng(0)
    columns = {"u": [*"abcd"], "v": [*"pqr"], "w": [0.0, 1.0, 2.0, 3.0]}
    training = {name: rng.choice(values, 70).tolist() for name, values in columns.items()}
    tree = pc.grow(pc.c45(min_leaf=1), pc.dataset(training, rng.choice([*"abc"], 70)))
    rows = itertools.product(*([*values, None] for values in columns.values()))
    assert tree.n_leaves > 15
    assert_equals_apply(engine, tree, dict(zip(columns, zip(*rows, strict=True), strict=True)))


@each_engine
def test_leaf_of_extreme_trees_equals_apply(engine):
    table = {"x": [-30, 0, 7, None]}
    assert_equals_apply(engine, pc.Tree(make_leaf(0), make_schema(pc.Column("x"))), table)
    assert_equals_apply(engine, make_complete_tree(7, (0.5, 0.5)), table)
    assert_equals_apply(engine, make_chain(1000, (0, 1)), table)
    # The fraction of the deepest leaf is 1e-480, which underflows without scaling.
    assert_equals_apply(engine, make_chain(40, (1 - 1e-12, 1e-12)), table)


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "spark", "databricks"])
def test_leaf_expression_parses(dialect):
    sql = pc.to_sql(make_chain(3, (0.25, 0.75)), dialect, output="leaf")
    assert isinstance(sqlglot.parse_one(sql, dialect), sqlglot.exp.Coalesce)


def test_leaf_output_rejects_invalid_settings_and_sizes():
    with pytest.raises(pc.SettingError, match="of='a'"):
        pc.to_sql(make_chain(2, (0, 1)), output="leaf", of="a")
    with pytest.raises(pc.SettingError, match="over 256 deep"):
        pc.to_sql(make_chain(257, (0.5, 0.5)), output="leaf")
    with pytest.raises(pc.SettingError, match="16,000,000 characters"):
        pc.to_sql(make_complete_tree(13, (0.5, 0.5)), output="leaf")
