"""Edits of one subtree. Each returns a new tree that shares the unchanged subtrees.

`data` is a dataset or a table that holds the target. `path` lists the branches from the root, or
is a node number.
"""

from typing import Any

import numpy as np
from attrs import evolve, frozen

from purecart.data import Dataset
from purecart.data.encoding import encode_dataset
from purecart.editing.inferred_strategy import (
    infer_strategy,
    inherit_monotonic_constraints,
    resolve_strategy,
)
from purecart.editing.paths import resolve_path, rows_at
from purecart.editing.refit import (
    count_rows,
    recount_edited_tree,
    restore_class_weights,
)
from purecart.errors import DataError, SettingError, WrongTypeError
from purecart.growth import (
    Candidates,
    Strategy,
    grow,
)
from purecart.growth.recursive import best_split
from purecart.kernels.questions import LINEAR
from purecart.leaf_models.lookup import resolve_leaf_model
from purecart.tree import Leaf, Node, Question, Split, Tree
from purecart.tree.to_arrays import list_breadth_first
from purecart.tree.traversal import Path, PathOrNumber, node_at, replace_at


def snip(tree: Tree, path: PathOrNumber) -> Tree:
    """Make a leaf of a node, given by its path or its number.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.id3(), pc.dataset(pc.datasets.weather(), target="play"))
    >>> tree.n_leaves, pc.snip(tree, (2,)).n_leaves
    (5, 4)
    """
    path = resolve_path(tree, path)
    node = node_at(tree, path)
    if isinstance(node, Leaf):
        return tree
    return evolve(tree, root=replace_at(tree.root, path, Leaf(node.summary)))


def graft(
    tree: Tree,
    data: Any,
    path: PathOrNumber,
    subtree: Tree | Node,
    strategy: Strategy | None = None,
) -> Tree:
    """Put a subtree, grown or made by hand, at a path or node number, and count the rows again.

    The strategy's policy sets the fallback and surrogates of the subtree's splits. Without a
    strategy, the tree keeps its criterion, priors and loss, and the policy is inferred from it.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.weather(), target="play")
    >>> tree = pc.grow(pc.id3(), data)
    >>> grafted = pc.graft(tree, data, (0,), pc.node_at(tree.root, (2,)))
    >>> [leaf.summary.counts for leaf in pc.node_at(grafted.root, (0,)).children]
    [(0.0, 2.0), (0.0, 2.0)]
    """
    path = resolve_path(tree, path)
    if isinstance(subtree, Tree):
        _check_compatible_columns(subtree, tree)
        subtree = subtree.root
    if not isinstance(subtree, Node):
        raise WrongTypeError(f"subtree must be a Tree, a Split or a Leaf, not {subtree!r}.")
    root = replace_at(tree.root, path, subtree)
    return recount_edited_tree(tree, root, data, strategy, [_get_breadth_first_index(root, path)])


def force(
    tree: Tree,
    data: Any,
    path: PathOrNumber,
    question: Question | str,
    strategy: Strategy | None = None,
) -> Tree:
    """Set the question at a path or node number, to a given one or the best on a named column.

    If the node had as many branches as the question has, its subtrees stay; otherwise it gets
    leaves. All below it is counted again, as `graft` does. Stopping rules and select steps are
    ignored, but a named column's question must meet the strategy's `min_leaf`.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> pc.force(pc.grow(pc.cart(), data), data, (), "sepallength").root.question
    Threshold(column='sepallength', cut=5.45)
    """
    path = resolve_path(tree, path)
    children = node_at(tree, path).children
    data = encode_dataset(tree.schema, data)
    if isinstance(question, str | int):
        question = _find_best_question(
            question, resolve_strategy(strategy, tree), rows_at(tree, data, path)
        )
    if not isinstance(question, Question):
        raise WrongTypeError(
            f"question must be a column's name or a question such as Threshold, not {question!r}."
        )
    if len(children) != question.branches:
        children = (Leaf(),) * question.branches
    return graft(tree, data, path, Split(question, children), strategy)


def regrow(tree: Tree, data: Any, path: PathOrNumber, strategy: Strategy) -> Tree:
    """Grow the subtree at a path or node number again, under any strategy and without pruning.

    Depth limits count from the tree's root, and a budget of leaves is the subtree's own. The new
    nodes are summarised under the tree's criterion, priors and loss, so that the result can be
    pruned.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> stump = pc.grow(pc.cart(max_depth=1), data)
    >>> pc.regrow(stump, data, (1,), pc.cart()) == pc.grow(pc.cart(), data)
    True
    """
    path = resolve_path(tree, path)
    strategy = inherit_monotonic_constraints(strategy, tree)
    data = encode_dataset(tree.schema, data)
    rows = rows_at(tree, data, path)
    resolve_leaf_model(tree, strategy)
    subtree = grow(evolve(strategy, leaf=None), rows).root if len(rows) else Leaf()
    counting_strategy = evolve(
        infer_strategy(tree, strategy), leaf=strategy.leaf, finish=strategy.finish
    )
    return restore_class_weights(
        tree, count_rows(replace_at(tree.root, path, subtree), data, counting_strategy, [])
    )


def _get_breadth_first_index(root: Node, path: Path) -> int:
    """Return the breadth-first index of the node at the end of `path`."""
    child_offsets = np.cumsum([1, *(len(node.children) for node in list_breadth_first(root))])
    index = 0
    for branch in path:
        index = child_offsets.item(index) + branch
    return index


def _check_compatible_columns(subtree: Tree, tree: Tree) -> None:
    """Raise DataError if a column that `subtree` tests is encoded differently in `tree`."""
    records = subtree._arrays.routes.questions.records
    for column_index in np.unique(records["column"]).tolist():
        subtree_column = subtree.schema.columns[column_index]
        tree_column = tree.schema.column(subtree_column.name)
        if (
            subtree_column != tree_column
            and not subtree_column.kind == tree_column.kind == "nominal"
        ):
            raise DataError(
                f"The subtree has {subtree_column}, but the tree has {tree_column}; grow the "
                "subtree from rows that `rows_at` returns."
            )


def _find_best_question(name: str, strategy: Strategy, rows: Dataset) -> Question:
    """Return the best question on column `name`, ignoring stopping rules and select steps."""
    column_strategy = evolve(
        strategy, leaf=None, stop=(), select=_SelectColumn(rows.schema.position(name))
    )
    # Refine steps may move the threshold, but may not reject the split.
    unrefined_strategy = evolve(column_strategy, refine=())
    split = best_split(column_strategy, rows) or best_split(unrefined_strategy, rows)
    if split is None:
        raise SettingError(
            f"No question on {name!r} splits the node's {len(rows):,} rows within the strategy's "
            "size limits; name another column, or pass a question."
        )
    return split.question


@frozen
class _SelectColumn:
    """A select step that keeps only the single-column candidates of one column."""

    column_index: int

    def __call__(self, candidates: Candidates) -> Candidates:
        is_on_column = candidates.columns == self.column_index
        return candidates.only(is_on_column & (candidates.records["kind"] != LINEAR))
