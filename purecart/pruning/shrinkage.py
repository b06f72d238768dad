"""Hierarchical shrinkage (Agarwal, Tan, Ronen, Singh and Yu, 2022)."""

from collections.abc import Iterator, Sequence

import numpy as np
from attrs import evolve

from purecart._gc import pause_gc
from purecart.arrays import Floats
from purecart.errors import SettingError, check_number
from purecart.pruning.steps import declare_pruner
from purecart.pruning.subtree_sums import sum_ancestor_rows
from purecart.tree.nodes import Node, Split
from purecart.tree.replace_nodes import replace_nodes
from purecart.tree.summary import Counts
from purecart.tree.traversal import fold_down
from purecart.tree.tree import Tree, check_tree, replace_root
lazy from purecart.pruning.shrinkage_strength import CrossValidatedShrinkage


@declare_pruner(lambda keywords: None if keywords else CrossValidatedShrinkage())
def shrink_leaves(tree: Tree, strength: float) -> Tree:
    """Return a tree whose predictions are shrunk towards those of their ancestors.

    Each split changes the prediction from its own to a child's. Hierarchical shrinkage (Agarwal et
    al., 2022) divides that change by `1 + strength / weight`, where `weight` is the split's
    training weight. The prediction is the class probabilities under the priors, or the value.

    Only `Counts.shares` or `Estimate.value` changes, in splits as in leaves, so a split that is
    pruned later predicts as if it had been pruned first. Shrinking again divides the changes
    again. Monotonic constraints still hold. A tree with linear models is rejected.

    Args:
        tree: The tree to shrink.
        strength: In units of weight. 0 changes nothing, and infinity predicts as the root does.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.cart(), pc.dataset({"x": [0, 0, 1, 1]}, [0.0, 0.0, 8.0, 8.0]))
    >>> pc.predict(pc.shrink_leaves(tree, 4), {"x": [0, 1]}).tolist()
    [2.0, 6.0]
    """
    check_tree(tree)
    check_number("strength", strength)
    if strength == 0:
        return tree
    increments = _compute_increments(tree, [strength])[:, 0]
    child_offsets = tree._arrays.routes.child_offsets

    def add_increment(parent: tuple[int, Floats], _: Split, branch: int) -> tuple[int, Floats]:
        parent_index, parent_output = parent
        index = child_offsets.item(parent_index) + branch
        return index, parent_output + increments[index]

    with pause_gc():
        results = fold_down(add_increment, tree.root, (0, increments[0]))
        return _replace_outputs(tree, np.array([output for _, (_, output) in results]))


def compute_shrunk_outputs(tree: Tree, strengths: Sequence[float]) -> list[Floats]:
    """Return what each node of `shrink_leaves` predicts at each strength; build no nodes."""
    outputs = tree._predictions.outputs
    shrunk: Iterator[Floats] = iter(())
    if positive := [strength for strength in strengths if strength > 0]:
        sums = sum_ancestor_rows(tree._arrays, _compute_increments(tree, positive))
        shrunk = iter(np.ascontiguousarray(_clip_outputs(tree, sums).swapaxes(0, 1)))
    return [next(shrunk) if strength > 0 else outputs for strength in strengths]


def _compute_increments(tree: Tree, strengths: Sequence[float]) -> Floats:
    """Return the root's prediction, then each node's shrunk difference from its parent's.

    The shape is (nodes, strengths, outputs).
    """
    if len(tree._predictions.equations.records):
        raise SettingError(
            f"Shrinkage with strength={strengths[0]:g} needs constant predictions, but the tree "
            "has linear models, which are regularised already; grow it without LinearLeaves."
        )
    outputs, parents = tree._predictions.outputs[:, None], tree._arrays.parents
    weights = tree._arrays.summaries.weight[parents, None]
    factors = weights / (weights + np.array(strengths, float))
    increments: Floats = (outputs - outputs[parents]) * factors[:, :, None]
    increments[0] = outputs[0]
    return increments


def _clip_outputs(tree: Tree, outputs: Floats) -> Floats:
    """Keep `outputs` in the range of the tree's own, which rounding alone can make them leave."""
    original = tree._predictions.outputs
    clipped: Floats = np.clip(outputs, original.min(0), original.max(0))
    return clipped


def _replace_outputs(tree: Tree, outputs: Floats) -> Tree:
    """Return `tree` with these predictions. An empty node keeps predicting as its parent does."""
    outputs = _clip_outputs(tree, outputs)
    if tree.classes:
        outputs /= outputs.sum(1, keepdims=True)
    is_changed = (outputs != tree._predictions.outputs).any(1) & (tree._arrays.summaries.weight > 0)
    is_changed[0] = False
    indices = is_changed.nonzero()[0].tolist()
    replacements = {
        index: _replace_output(tree.nodes[index], output)
        for index, output in zip(indices, outputs[indices].tolist(), strict=True)
    }
    nodes = replace_nodes(tree.nodes, tree._arrays.routes.child_offsets, replacements)
    return replace_root(tree, nodes[0])


def _replace_output(node: Node, output: list[float]) -> Node:
    summary = node.summary
    if isinstance(summary, Counts):
        return evolve(node, summary=Counts(summary.counts, summary.impurity, output))
    value = output if isinstance(summary.value, tuple) else output[0]
    return evolve(node, summary=evolve(summary, value=value))
