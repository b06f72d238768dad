"""Compute the summaries of a given tree structure from data: `build` and `refit`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from attrs import evolve

from purecart.data import Dataset
from purecart.data.encoding import encode_dataset
from purecart.editing.inferred_strategy import (
    resolve_strategy,
)
from purecart.editing.recount import recompute_summaries
from purecart.errors import DataError
from purecart.growth import (
    Strategy,
)
from purecart.growth.leaf_stage import apply_leaf
from purecart.growth.start import start_serial_growth
from purecart.growth.strategy import check_strategy
from purecart.linear.leaves import LinearLeaves
from purecart.tree import Node, Tree
from purecart.tree.to_arrays import list_breadth_first
from purecart.tree.tree import check_tree


def build(root: Node, data: Dataset, strategy: Strategy | None = None) -> Tree:
    """Make a tree of `Split`s and bare `Leaf()`s, and count the rows that reach each node.

    The strategy gives the criterion, priors and loss, and its policy sets every split's fallback
    and surrogates. By default missing values follow the majority.

    >>> import purecart as pc
    >>> stump = pc.Split(pc.Threshold("petalwidth", 1), [pc.Leaf(), pc.Leaf()])
    >>> tree = pc.build(stump, pc.dataset(pc.datasets.iris(), target="class"))
    >>> [child.summary.counts for child in tree.root.children]
    [(50.0, 7.0, 0.0), (0.0, 43.0, 50.0)]
    """
    return count_rows(root, data, Strategy() if strategy is None else strategy, [0])


def refit(tree: Tree, data: Any, strategy: Strategy | None = None) -> Tree:
    """Return a tree that routes every row as before, with all its summaries taken from `data`.

    A node that no row reaches predicts as its parent does. The criterion, priors and loss stay the
    tree's own, unless a strategy gives others. A tree grown with a `LeafModel` needs a strategy
    that has one, which is then fitted to `data`.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> tree = pc.grow(pc.cart(), data)
    >>> pc.refit(tree, data) == tree, pc.refit(tree, data.take(slice(120))).root.summary.counts
    (True, (50.0, 50.0, 20.0))
    """
    check_tree(tree)
    return recount_edited_tree(tree, tree.root, data, strategy, [])


def recount_edited_tree(
    tree: Tree, root: Node, data: Any, strategy: Strategy | None, rerouted: Sequence[int]
) -> Tree:
    """Return `tree` with the edited `root`, recounted under `strategy` or the inferred one."""
    rows = encode_dataset(tree.schema, data)
    return restore_class_weights(
        tree, count_rows(root, rows, resolve_strategy(strategy, tree), rerouted)
    )


def count_rows(root: Node, data: Dataset, strategy: Strategy, rerouted: Sequence[int]) -> Tree:
    """Return the tree of `root` with summaries from `data`; see `recompute_summaries`."""
    check_strategy(strategy)
    # Size limits are for growth, and would reject normalised weights.
    frontier = start_serial_growth(evolve(strategy, min_leaf=None), data)
    if not len(frontier):
        raise DataError("data has no rows, so there is nothing to count.")
    steps = strategy.finish
    if isinstance(leaf := strategy.leaf, LinearLeaves):
        # Unchanged nodes keep their linear models, so these are replaced after the recount.
        strategy, steps = evolve(strategy, leaf=None), (leaf, *steps)
    tree = recompute_summaries(root, frontier, rerouted, partial(apply_leaf, strategy, data=data))
    for step in steps or ([] if tree.leaf_outputs else _get_model_refit_steps(root)):
        # A step that removes nodes, such as a leaf budget, would undo the edit.
        finished = step(tree, data)
        tree = finished if len(finished.nodes) == len(tree.nodes) else tree
    return tree


def restore_class_weights(old: Tree, new: Tree) -> Tree:
    """Restore the class weights of `old` if those of `new` differ only by rounding error."""
    old_weights, new_weights = old.class_weights, new.class_weights
    if old_weights and new_weights and np.allclose(old_weights, new_weights, 1e-13, 0):
        return evolve(new, class_weights=old_weights)
    return new


def _get_model_refit_steps(root: Node) -> list[LinearLeaves]:
    """Return the step that fits a tree's linear models again, if it has any."""
    models = [getattr(node.summary, "model", None) for node in list_breadth_first(root)]
    columns = {column for model in models if model for column, _ in model.terms}
    return [LinearLeaves(sorted(columns))] if columns else []
