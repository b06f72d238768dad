"""Replacement of nodes by index."""

from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import purecart as pc
from purecart.testing import trees
from purecart.tree.replace_nodes import replace_nodes
from purecart.tree.traversal import replace_at


@given(tree=trees(), data=st.data())
def test_replace_nodes_matches_replacement_by_path(tree, data):
    paths = sorted((path for path, _ in pc.paths(tree.root)), key=lambda path: (len(path), path))
    replacements, expected = {}, tree.root
    for index in sorted(data.draw(st.sets(st.integers(0, len(paths) - 1))), reverse=True):
        node = pc.node_at(expected, paths[index])
        if node.children and data.draw(st.booleans()):
            replacements[index], node = evolve(tree.nodes[index], gain=7), evolve(node, gain=7)
        else:
            replacements[index] = node = pc.Leaf()
        expected = replace_at(expected, paths[index], node)
    nodes = replace_nodes(tree.nodes, tree._arrays.routes.child_offsets, replacements)
    assert nodes[0] == expected
    for path, old, new in zip(paths, tree.nodes, nodes, strict=True):
        assert (new is old) == all(paths[index][: len(path)] != path for index in replacements)
