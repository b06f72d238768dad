"""Folds and rewrites. None is recursive, so tree depth is unlimited."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Integral
from typing import cast

import numpy as np

from purecart._gc import pause_gc
from purecart.errors import SettingError, WrongTypeError
from purecart.tree.nodes import Leaf, Node, Split, walk
from purecart.tree.tree import Tree

#: The branches to take from the root to a node; the root's is ().
type Path = tuple[int, ...]
#: A node's path, or its index in `tree.nodes`.
type PathOrNumber = Sequence[int] | int


def fold[Result](combine: Callable[[Node, tuple[Result, ...]], Result], node: Node) -> Result:
    """Combine each node with its children's results, from the leaves up.

    >>> import purecart as pc
    >>> stump = pc.Split(pc.Threshold("x", 0.5), [pc.Leaf(), pc.Leaf()])
    >>> pc.fold(lambda node, below: 1 + sum(below), stump)
    3
    """
    results: list[Result] = []
    for current in reversed(list(walk(node))):
        start = len(results) - len(current.children)
        results[start:] = [combine(current, tuple(results[start:][::-1]))]
    return results[0]


def fold_down[Result](
    descend: Callable[[Result, Split, int], Result], node: Node, initial: Result
) -> list[tuple[Node, Result]]:
    """Return each node with a result computed from its parent's, from the root down.

    The result of `node` is `initial`, and that of a child is `descend(parent_result, parent,
    branch)`. The order is breadth-first, so for a tree's root it is that of `tree.nodes`.

    >>> import purecart as pc
    >>> stump = pc.Split(pc.Threshold("x", 0.5), [pc.Leaf(), pc.Leaf()])
    >>> [depth for _, depth in pc.fold_down(lambda depth, split, branch: depth + 1, stump, 0)]
    [0, 1, 1]
    """
    results = [(node, initial)]
    for parent, result in results:
        if isinstance(parent, Split):
            for branch, child in enumerate(parent.children):
                results.append((child, descend(result, parent, branch)))
    return results


def rewrite(change: Callable[[Node], Node], node: Node) -> Node:
    """Apply `change` to each node after its children. Unchanged subtrees are shared.

    >>> import purecart as pc
    >>> stump = pc.Split(pc.Threshold("x", 0.5), [pc.Leaf(), pc.Leaf()])
    >>> pc.rewrite(lambda node: node, stump) is stump
    True
    """

    def rewrite_node(current: Node, children: tuple[Node, ...]) -> Node:
        return change(current if isinstance(current, Leaf) else current.with_children(children))

    return fold(rewrite_node, node)


def paths(node: Node) -> Iterator[tuple[Path, Node]]:
    """Yield the path to each node, with the node, in preorder."""
    pending: list[tuple[Path, Node]] = [((), node)]
    while pending:
        path, node = pending.pop()
        yield path, node
        pending += [((*path, k), child) for k, child in enumerate(node.children)][::-1]


def to_path(root: Node, path: PathOrNumber) -> Path:
    """Return `path` as a tuple. A number is a node's index in breadth-first order from `root`."""
    if isinstance(path, Integral) and not isinstance(path, bool):
        return _find_path(root, int(path))
    is_sequence = isinstance(path, Sequence | np.ndarray) and not isinstance(path, str | bytes)
    if not is_sequence or not all(isinstance(branch, Integral) for branch in cast(Path, path)):
        raise WrongTypeError(
            "path must list the branches to take, such as (0, 1) or () for the root, or be a node "
            f"number, but it is {path!r}."
        )
    return tuple(cast(Path, path))


def _find_path(root: Node, number: int) -> Path:
    nodes, parent_links = [root], [(0, 0)]
    for index, node in enumerate(nodes):
        if 0 <= number < len(nodes):
            break
        nodes += node.children
        parent_links += [(index, branch) for branch in range(len(node.children))]
    if not 0 <= number < len(nodes):
        raise SettingError(
            f"path is the node number {number}, but the nodes are numbered 0 to {len(nodes) - 1}; "
            "`to_text(tree, node_numbers=True)` shows them."
        )
    branches = []
    while number:
        number, branch = parent_links[number]
        branches.append(branch)
    return tuple(reversed(branches))


def list_path_nodes(node: Node, path: Sequence[int]) -> list[Node]:
    """Return the nodes along a path, from `node` itself to the path's end."""
    nodes = [node]
    for depth, branch in enumerate(path):
        children = nodes[-1].children
        if branch not in range(len(children)):
            raise SettingError(
                f"path takes branch {branch!r} at depth {depth}, where the node has "
                f"{len(children)} branches, counted from 0; `paths` lists every path."
            )
        nodes.append(children[branch])
    return nodes


def node_at(node: Node | Tree, path: PathOrNumber) -> Node:
    """Return the node at the end of a path, or the node of a number, in a tree or below a node.

    Nodes are numbered breadth first from `node`, so a tree's node number is the index in `nodes`.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.id3(), pc.dataset(pc.datasets.weather(), target="play"))
    >>> pc.node_at(tree, 6) is pc.node_at(tree, (2, 0)) is tree.nodes[6]
    True
    """
    root = node.root if isinstance(node, Tree) else node
    return list_path_nodes(root, to_path(root, path))[-1]


def replace_at(node: Node, path: Sequence[int], new: Node) -> Node:
    """Return `node` with `new` at the end of a path. Summaries stay as they are."""
    for parent, branch in reversed(list(zip(list_path_nodes(node, path), path, strict=False))):
        assert isinstance(parent, Split)
        new = parent.with_children((*parent.children[:branch], new, *parent.children[branch + 1 :]))
    return new


def fold_tree[Result](
    combine: Callable[[int, Split, list[Result]], Result],
    tree: Tree,
    leaf_results: Iterable[Result],
) -> list[Result]:
    """Return the result of a fold for each of `tree.nodes`; the root's is first.

    A leaf's result is its element of `leaf_results`, which has one for every node. A split's is
    `combine(index, split, child_results)`, called in descending order of index. Unlike `fold`, this
    gives `combine` the index in `tree.nodes`, so it can read values that numpy computed in bulk.
    """
    offsets = tree._arrays.routes.child_offsets.tolist()
    splits = tree._arrays.branch_counts.nonzero()[0][::-1].tolist()
    with pause_gc():
        nodes, results = cast(Sequence[Split], tree.nodes), list(leaf_results)
        for index in splits:
            child_results = results[offsets[index] : offsets[index + 1]]
            results[index] = combine(index, nodes[index], child_results)
    return results
