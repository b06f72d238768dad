"""The node and the rows at the end of a path, which lists the branches taken from the root."""

from typing import Any

from purecart.data import Dataset
from purecart.data.encoding import encode_dataset
from purecart.growth.recursive import partition
from purecart.tree import Split, Tree
from purecart.tree.traversal import Path, PathOrNumber, list_path_nodes, to_path
from purecart.tree.tree import check_tree


def resolve_path(tree: Tree, path: PathOrNumber) -> Path:
    """Validate `tree`, and return `path`, or the path to the node of that number, as a tuple."""
    check_tree(tree)
    return to_path(tree.root, path)


def rows_at(tree: Tree, data: Any, path: PathOrNumber) -> Dataset:
    """Return the rows that reach a node, given by its path or its number.

    `data` is a dataset, or a table that holds the target.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.weather(), target="play")
    >>> pc.rows_at(pc.grow(pc.id3(), data), data, (2, 0))["play"].tolist()
    ['no', 'no', 'no']
    """
    path = resolve_path(tree, path)
    path_nodes, rows = list_path_nodes(tree.root, path), encode_dataset(tree.schema, data)
    for split, branch in zip(path_nodes, path, strict=False):
        assert isinstance(split, Split)
        rows = partition(rows, split)[branch]
    return rows
