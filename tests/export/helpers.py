"""Trees and rows for the tests of the readable exports."""

from functools import cache

import numpy as np
from hypothesis import strategies as st

import purecart as pc
from purecart.testing import tables, trees

HOSTILE_NAMES = (
    *("R&D <5", 'a"b', "</svg>", "O'Hara", "two\nlines", "天氣", "nul\x00\x1b", "\ud800\uffff"),
    *("&amp;", "\\N\\", "<script>alert(1)</script>", "]]>", "missing", "a or b", "x, y", ""),
)


@st.composite
def trees_with_rows(draw):
    tree = draw(trees(hostile=True))
    table = draw(tables(tree, min_rows=4, max_rows=8))
    return tree, [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def make_leaf(*counts):
    return pc.Leaf(pc.Counts(counts))


def make_split(question, *children, **rest):
    counts = np.sum([child.summary.counts for child in children], axis=0)
    return pc.Split(question, children, pc.Counts(counts), **rest)


def make_tree(root, *columns, classes=("a", "b")):
    return pc.Tree(
        root, pc.Schema(columns or [pc.Column("x")], [pc.Column("y", "nominal", classes)])
    )


def make_stump(column, threshold):
    return make_tree(
        make_split(pc.Threshold(column.name, threshold), make_leaf(1, 0), make_leaf(0, 1)), column
    )


def make_hostile_tree():
    node = make_leaf(*[1] * len(HOSTILE_NAMES))
    columns = [pc.Column(name, "nominal", HOSTILE_NAMES) for name in HOSTILE_NAMES]
    for k, name in enumerate(HOSTILE_NAMES):
        question = pc.Groups(name, [[name], [level for level in HOSTILE_NAMES if level != name]])
        node = make_split(question, make_leaf(*np.eye(len(HOSTILE_NAMES))[k]), node)
    return make_tree(node, *columns, classes=HOSTILE_NAMES)


@cache
def make_chain(depth):
    """Return a tree with alternating classes, and a blend and a surrogate at each split."""
    node, surrogates = make_leaf(1, 0), [pc.Surrogate(pc.Threshold("z", 0))]
    for x in reversed(range(depth)):
        counts = pc.Counts((depth - x, 1))
        children = make_leaf(1 - x % 2, x % 2), node
        node = pc.Split(pc.Threshold("x", x + 0.5), children, counts, (0.25, 0.75), surrogates)
    return make_tree(node, pc.Column("x"), pc.Column("z"))


@cache
def fit_weather_tree():
    return pc.fit(pc.c45(), pc.dataset(pc.datasets.weather(), target="play"))
