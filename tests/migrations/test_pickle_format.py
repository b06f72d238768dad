"""A pickled tree or node holds only public, versioned state."""

import io
import pickle

import pytest
from hypothesis import given

import purecart as pc
from purecart.testing import trees
from tests.migrations.cases import create_trees


def load_with_names(value):
    """Return `value` after a pickle round trip, and the purecart names that the pickle holds."""
    names = set()

    class RecordingUnpickler(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    loaded = RecordingUnpickler(io.BytesIO(pickle.dumps(value))).load()
    return loaded, {name for name in names if name.startswith("purecart")}


def assert_pickles_publicly(tree):
    assert load_with_names(tree) == (tree, {"purecart.tree.restore_tree"})
    assert load_with_names(tree.root) == (tree.root, {"purecart.tree.restore_node"})


@given(trees(hostile=True))
def test_hand_built_tree_names_only_public_loader(tree):
    assert_pickles_publicly(tree)


def test_grown_tree_names_only_public_loader():
    for tree in create_trees().values():
        assert_pickles_publicly(tree)


def test_tree_of_depth_10000_round_trips():
    root = leaf = pc.Leaf(pc.Estimate(1.0))
    for cut in range(10_000):
        root = pc.Split(pc.Threshold("x", cut), [root, leaf], leaf.summary)
    assert_pickles_publicly(pc.Tree(root, pc.Schema([pc.Column("x")], [pc.Column("y")])))


def test_node_without_summaries_round_trips():
    node = pc.Split(pc.Threshold("x", 0), [pc.Leaf(), pc.Leaf()])
    assert pickle.loads(pickle.dumps(node)) == node


def test_newer_version_raises():
    restore_node, (version, state) = pc.Leaf().__reduce__()
    with pytest.raises(pc.TreeError, match="upgrade purecart"):
        restore_node(version + 1, state)
