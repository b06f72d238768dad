"""`RowStatistics(per_node=True)`."""

import pickle

import numpy as np
import pytest
from attrs import evolve

import purecart as pc

RNG = np.random.default_rng(0)
FEATURES = RNG.normal(size=(120, 3))
TARGET = np.round(FEATURES[:, 0] * FEATURES[:, 1] + RNG.normal(size=120), 1)
WEIGHTS = RNG.uniform(0.5, 2, 120)


def score_between(table):
    return table[0, 1] ** 2 / table[0, 0] + table[1, 1] ** 2 / table[1, 0]


def compute_residuals(node):
    return [node.y - np.average(node.y, weights=node.weights)]


def create_strategy(rows):
    criterion = pc.from_table_score(score_between, pc.RowStatistics(rows, per_node=True))
    return pc.cart(criterion, max_depth=3, min_leaf=8)


def list_questions(node):
    if isinstance(node, pc.Leaf):
        return []
    return [node.question, *map(list_questions, node.children)]


def test_node_residuals_give_the_squared_error_tree():
    data = pc.dataset(FEATURES, TARGET, weights=WEIGHTS)
    actual = pc.grow(create_strategy(compute_residuals), data)
    expected = pc.grow(pc.cart(max_depth=3, min_leaf=8), data)
    assert list_questions(actual.root) == list_questions(expected.root)
    assert actual.root.summary == expected.root.summary


@pytest.mark.parametrize("missing", [pc.Surrogates(), pc.Fractional()])
def test_tree_is_independent_of_row_order_and_equals_the_recursion(missing):
    features = np.where(np.arange(360).reshape(120, 3) % 11 == 0, np.nan, FEATURES)
    data = pc.dataset(features, TARGET, weights=WEIGHTS)
    # A cumulative sum depends on the order of the rows in more than its rounding.
    strategy = evolve(create_strategy(lambda node: [node.weights.cumsum()]), missing=missing)
    tree = pc.grow(strategy, data)
    assert tree.depth == 3
    assert pc.grow(strategy, data.take(RNG.permutation(120))) == tree
    assert pc.grow_node(pickle.loads(pickle.dumps(strategy)), data) == tree.root


def test_function_is_called_once_for_each_searched_node():
    row_counts = []

    def count_rows(node):
        row_counts.append(len(node))
        return compute_residuals(node)

    strategy = evolve(create_strategy(count_rows), stop=pc.MaxDepth(2))
    tree = pc.grow(strategy, pc.dataset(FEATURES, TARGET))
    sizes = [child.summary.weight for child in tree.root.children]
    assert row_counts == [120, *(size for size in sizes if size >= 16)]


def test_varying_column_count_is_rejected():
    data = pc.dataset({"x": np.arange(100)}, np.arange(100.0) ** 2)
    with pytest.raises(pc.SettingError, match="equally many columns"):
        pc.grow(create_strategy(lambda node: [node.y] * (1 + (node.y.min() > 0))), data)
