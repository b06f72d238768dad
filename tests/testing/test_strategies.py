"""The strategies draw valid values, reach every feature and shrink to tiny cases."""

import numpy as np
import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

import purecart as pc
from purecart.testing import datasets, schemas, tables, trees


def list_splits(tree):
    return [node for node in tree.nodes if node.children]


@given(st.data(), trees(hostile=True))
def test_generated_tree_predicts_generated_table(data, tree):
    table = data.draw(tables(tree))
    assert len(pc.predict(tree, table)) == len(next(iter(table.values())))


@given(trees())
def test_child_summaries_sum_to_parent(tree):
    for split in list_splits(tree):
        child_summaries = [child.summary for child in split.children]
        assert split.summary.weight == sum(summary.weight for summary in child_summaries)
        if tree.classes:
            assert split.summary.counts == tuple(
                np.sum([s.counts for s in child_summaries], axis=0)
            )


@given(st.data(), schemas(hostile=True, max_targets=2))
def test_dataset_has_requested_schema(data, schema):
    drawn = data.draw(datasets(schema, missing=False, weights=False))
    assert drawn.schema == schema
    assert not np.isnan(drawn.cells).any()
    assert (drawn.weights == 1).all()


FEATURES = {
    "linear": lambda t: any(isinstance(s.question, pc.Linear) for s in list_splits(t)),
    "is missing": lambda t: any(isinstance(s.question, pc.IsMissing) for s in list_splits(t)),
    "multiway": lambda t: any(len(s.children) > 2 for s in list_splits(t)),
    "flipped": lambda t: any(each.flipped for s in list_splits(t) for each in s.surrogates),
    "blend": lambda t: any(max(s.fallback) < 1 for s in list_splits(t)),
    "empty": lambda t: any(not node.summary.weight for node in t.nodes),
    "shares": lambda t: any(getattr(node.summary, "shares", None) for node in t.nodes),
    "model": lambda t: any(getattr(node.summary, "model", None) for node in t.nodes),
    "costs": lambda t: t.loss and t.class_weights,
    "targets": lambda t: len(t.schema.targets) > 1,
}


@pytest.mark.parametrize("feature", FEATURES)
def test_trees_cover_every_feature(feature):
    quick_settings = settings(max_examples=500, phases=[Phase.generate])
    assert find(trees(), FEATURES[feature], settings=quick_settings)


def test_values_shrink_to_minimal_cases():
    assert len(find(trees(), lambda tree: tree.depth > 0).nodes) == 3
    assert find(datasets(max_rows=8), lambda data: len(set(data.y)) > 1).cells.shape == (2, 1)


def test_tables_contain_tree_thresholds():
    schema = pc.Schema([pc.Column("x")], [pc.Column("y")])
    leaf = pc.Leaf(pc.Estimate(0))
    tree = pc.Tree(pc.Split(pc.Threshold("x", 0.123), [leaf, leaf], pc.Estimate(0, 2)), schema)
    assert find(tables(tree), lambda table: 0.123 in table["x"]) == {"x": [0.123]}
