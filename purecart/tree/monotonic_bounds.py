"""The bounds that monotonic constraints set on the values of a tree's nodes."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from attrs import evolve

from purecart.arrays import SMALLEST_FLOAT, Floats, Ints, compute_offsets
from purecart.data import Schema
from purecart.errors import SettingError
from purecart.kernels.questions import GROUPS, LINEAR, QuestionArrays
from purecart.tree.nodes import Node
from purecart.tree.replace_nodes import replace_nodes
from purecart.tree.summary import Counts, SummaryArrays
from purecart.tree.tree import Tree


def clip_to_bounds(tree: Tree) -> Tree:
    """Clip each node's value, or its class probabilities, to the bounds set by its ancestors."""
    if not tree.signs:
        return tree
    signs, arrays = get_column_signs(tree.signs, tree.schema), tree._arrays
    if len(tree._predictions.equations.records):
        raise SettingError("Monotonic constraints cannot bound the linear models in leaves.")
    if len(tree.classes) == 1:
        return tree
    question_offsets, questions, child_offsets, _ = arrays.routes
    branch_counts, depth_offsets = arrays.branch_counts, arrays.depth_offsets
    primary_indices = question_offsets[:-1][branch_counts > 0]
    surrogate_columns = np.delete(questions.records["column"], primary_indices)
    for column in surrogate_columns[signs[surrogate_columns] != 0]:
        raise SettingError(
            f"A surrogate on {tree.schema.columns[column].name!r} would break its monotonic "
            "constraint; grow the tree under the constraint, or `build` it from its root."
        )
    class_weights = np.array(tree.class_weights or [1.0] * len(tree.classes))
    means = compute_node_means(arrays.summaries, class_weights)
    means = means[arrays.find_nonempty_ancestors(arrays.summaries.weight)]
    bounds = create_infinite_bounds(len(means))
    for (start, stop), (_, child_stop) in pairwise(pairwise(depth_offsets)):
        splits, children = start + branch_counts[start:stop].nonzero()[0], slice(stop, child_stop)
        split_signs = get_question_signs(
            signs, questions.take(question_offsets[splits]), tree.schema
        )
        bounds[children] = compute_child_bounds(
            bounds[splits], split_signs, branch_counts[splits], means[children]
        )
    values = np.clip(means, *bounds.T)
    is_changed = (values != tree._predictions.outputs[:, -1]) & (arrays.summaries.weight > 0)
    if not is_changed.any():
        return tree
    replacements = {
        index: _replace_value(tree.nodes[index], values.item(index))
        for index in is_changed.nonzero()[0].tolist()
    }
    return evolve(tree, root=replace_nodes(tree.nodes, child_offsets, replacements)[0])


def get_column_signs(signs: Iterable[tuple[str, int]], schema: Schema) -> Floats:
    """Return the sign of each column; raise SettingError if `signs` cannot apply to `schema`."""
    if len(schema.classes) > 2 or len(schema.targets) > 1:
        found = f"{len(schema.classes)} classes" if schema.classes else "several targets"
        raise SettingError(f"Monotonic constraints need two classes or one target, not {found}.")
    column_signs = np.zeros(len(schema.columns))
    for name, sign in signs:
        if schema.column(name).kind == "nominal":
            raise SettingError(
                f"Column {name!r} is nominal, so it has no order for a monotonic constraint to "
                "follow; make it ordinal or numeric."
            )
        column_signs[schema.position(name)] = sign
    return column_signs


def get_question_signs(signs: Floats, questions: QuestionArrays, schema: Schema) -> Floats:
    """Return the sign of each question's column; a constrained column allows only thresholds."""
    columns, kinds = questions.records["column"], questions.records["kind"]
    non_threshold_columns = np.append(
        columns[kinds == GROUPS], questions.take((kinds == LINEAR).nonzero()[0]).keys
    )
    for column in non_threshold_columns[signs[non_threshold_columns] != 0]:
        raise SettingError(
            f"A monotonic constraint needs thresholds on {schema.columns[column].name!r}, but a "
            "question groups its levels or adds it to other columns; use Search(ordinal=None)."
        )
    question_signs: Floats = signs[columns]
    return question_signs


def create_infinite_bounds(node_count: int) -> Floats:
    """Return a (lower, upper) row of infinite bounds for each node."""
    return np.tile([-np.inf, np.inf], (node_count, 1))


def compute_node_means(summaries: SummaryArrays, class_weights: Floats) -> Floats:
    """Return each node's target mean or, given `class_weights`, its probability of class 1."""
    if not class_weights.size:
        return summaries.values[:, 0].copy()
    counts = summaries.values * class_weights
    probabilities: Floats = counts[:, 1] / np.maximum(counts.sum(1), SMALLEST_FLOAT)
    return probabilities


def compute_child_bounds(
    bounds: Floats, signs: Floats, branch_counts: Ints, means: Floats
) -> Floats:
    """Return the children's bounds, from the splits' `bounds` and the children's `means`."""
    constrained = signs.nonzero()[0]
    left, is_decreasing = compute_offsets(branch_counts)[constrained], signs[constrained] < 0
    # Rows that were routed after the search can take a mean out of its bounds.
    midpoints = np.clip(means[left] / 2 + means[left + 1] / 2, *bounds[constrained].T)
    child_bounds = bounds.repeat(branch_counts, 0)
    child_bounds[left + is_decreasing, 1] = child_bounds[left + ~is_decreasing, 0] = midpoints
    return child_bounds


def _replace_value(node: Node, value: float) -> Node:
    if isinstance(node.summary, Counts):
        return evolve(node, summary=evolve(node.summary, shares=(1 - value, value)))
    return evolve(node, summary=evolve(node.summary, value=value))
