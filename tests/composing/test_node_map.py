"""`map_nodes` gives each node the rows that reach it."""

import pytest

import purecart as pc

LABOR = pc.dataset(pc.datasets.labor(), "class")


def describe_rows(rows):
    return rows.depth, rows.positions.tolist(), rows.weights.tolist()


@pytest.mark.parametrize("strategy", [pc.id3(), pc.c45(), pc.cart()])
@pytest.mark.parametrize("data", [LABOR, LABOR.take([0]), pc.datasets.labor()])
def test_rows_equal_those_of_rows_at(strategy, data):
    tree = pc.grow(strategy, LABOR)
    breadth_first = sorted(pc.paths(tree.root), key=lambda pair: len(pair[0]))
    expected = [(node, describe_rows(pc.rows_at(tree, data, path))) for path, node in breadth_first]
    actual = pc.map_nodes(lambda node, rows: (node, describe_rows(rows)), tree, data)
    assert list(actual) == expected


def test_depth_may_exceed_recursion_limit():
    data = pc.dataset({"x": [-1, 0]}, [0.5, 1.5])
    node = leaf = pc.Leaf(pc.Estimate(0.0))
    for cut in range(1500):
        node = pc.Split(pc.Threshold("x", cut), [node, leaf], leaf.summary)
    sizes = pc.map_nodes(lambda _, rows: (rows.depth, len(rows)), pc.Tree(node, data.schema), data)
    assert sizes[-2:] == ((1500, 2), (1500, 0))


def test_swapped_arguments_are_named():
    with pytest.raises(pc.WrongTypeError, match="function must be callable"):
        pc.map_nodes(pc.grow(pc.id3(), LABOR), LABOR, len)
