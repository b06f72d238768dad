"""A map over the nodes of a tree with the rows that reach them."""

from collections import deque
from collections.abc import Callable
from typing import Any

from purecart.data import Dataset
from purecart.data.encoding import encode_dataset
from purecart.errors import WrongTypeError
from purecart.growth.recursive import partition
from purecart.tree import Node, Split, Tree
from purecart.tree.tree import check_tree


def map_nodes[Result](
    function: Callable[[Node, Dataset], Result], tree: Tree, data: Any
) -> tuple[Result, ...]:
    """Return `function(node, rows)` for each of `tree.nodes`, which are in breadth-first order.

    `data` is a dataset, or a table that holds the target. `rows` is what `rows_at` returns for the
    node, and may be empty. Each depth takes one pass over the rows.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.weather(), target="play")
    >>> pc.map_nodes(lambda node, rows: len(rows), pc.grow(pc.id3(), data), data)
    (14, 4, 5, 5, 3, 2, 3, 2)
    """
    if not callable(function):
        raise WrongTypeError(
            f"function must be callable, not {type(function).__name__}; write "
            "map_nodes(function, tree, data)."
        )
    check_tree(tree)
    results, pending_rows = [], deque([encode_dataset(tree.schema, data)])
    for node in tree.nodes:
        rows = pending_rows.popleft()
        results.append(function(node, rows))
        if isinstance(node, Split):
            pending_rows += partition(rows, node)
    return tuple(results)
