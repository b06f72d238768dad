import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import purecart as pc
from purecart.testing import schemas, trees
from purecart.tree.traversal import replace_at
from tests.export.helpers import make_chain, make_leaf, make_split, make_tree

COLUMNS = pc.Column("x"), pc.Column("z")
INNER = make_split(pc.Threshold("z", 1), make_leaf(2, 0), make_leaf(0, 2))
TREE = make_tree(make_split(pc.Threshold("x", 5), make_leaf(1, 0), INNER), *COLUMNS)
SCHEMA = st.shared(schemas())


def test_diff_rejects_malformed_tree():
    with pytest.raises(pc.TreeError, match="a fallback share for each"):
        pc.diff(TREE, evolve(TREE, root=evolve(TREE.root, fallback=[1])))


@given(trees(SCHEMA, max_splits=3), trees(SCHEMA, max_splits=3) | trees(max_splits=3))
def test_diff_is_empty_only_for_equal_trees(a, b):
    actual = pc.diff(a, b)
    assert not pc.diff(a, a)
    assert bool(actual) == (a != b)
    assert all(difference.left != difference.right for difference in actual)
    mirrored = [(d.kind, d.nodes[::-1], d.right, d.left) for d in pc.diff(b, a)]
    assert mirrored == [(d.kind, d.nodes, d.left, d.right) for d in actual]


@pytest.mark.parametrize(
    ("new", "kind", "right"),
    [
        (make_leaf(2, 2), "shape", "→ a"),
        (evolve(INNER, question=pc.Threshold("z", 1.5)), "cut", "z <= 1.5 | z > 1.5"),
        (evolve(INNER, question=pc.Threshold("x", 7)), "question", "x <= 7 | x > 7"),
        (evolve(INNER, fallback=(1, 0)), "missing", "z <= 1 or missing | z > 1"),
        (evolve(INNER, summary=pc.Counts((2, 3))), "statistics", "[a 2, b 3]"),
    ],
)
def test_diff_locates_changed_node(new, kind, right):
    [actual] = pc.diff(TREE, evolve(TREE, root=replace_at(TREE.root, [1], new)))
    assert (actual.kind, actual.nodes, actual.depth) == (kind, (2, 2), 1)
    assert (actual.where, actual.right) == ("x > 5", right)


def test_diff_reports_statistics_once_and_last():
    inner = make_split(pc.Threshold("z", 1), make_leaf(0, 3), make_leaf(0, 4))
    actual = pc.diff(
        TREE, make_tree(make_split(pc.Threshold("x", 5), make_leaf(2, 0), inner), *COLUMNS)
    )
    locations = [(difference.kind, difference.where) for difference in actual]
    assert locations == [("answer", "x > 5 and z <= 1"), ("statistics", "the root")]


def test_diff_names_differing_columns_and_settings():
    other = evolve(make_tree(TREE.root, *COLUMNS, pc.Column("w")), criterion="entropy")
    actual = [(difference.kind, difference.right) for difference in pc.diff(TREE, other)]
    assert actual == [("schema", "w (numeric)"), ("settings", "criterion='entropy'")]


def test_diff_text_is_bounded_on_deep_tree():
    tree = make_chain(10_000)
    [actual] = pc.diff(
        tree, evolve(tree, root=replace_at(tree.root, [1] * 10_000, make_leaf(0, 1)))
    )
    assert (actual.kind, actual.depth) == ("answer", 10_000)
    assert len(str(actual)) < 150


def test_diff_reports_unreachable_fallback_as_statistics():
    a, b = (
        make_tree(
            make_split(pc.IsMissing("x"), make_leaf(1, 0), make_leaf(0, 1), fallback=fractions)
        )
        for fractions in [(1, 0), (0, 1)]
    )
    [actual] = pc.diff(a, b)
    assert actual.kind == "statistics"
    assert "fallback=(0.0, 1.0)" in actual.right
