"""Scoring the small trees of several folds in one pass, as the subtrees of an added root."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from purecart.arrays import Floats, Ints
from purecart.engine.grouping import group_by_size
from purecart.engine.stacking import is_stackable, stack_datasets
from purecart.kernels.questions import (
    NO_QUESTIONS,
    QUESTION_DTYPE,
    QuestionArrays,
    RoutingTable,
    concatenate_questions,
)
from purecart.pruning.metrics import Trial
from purecart.tree.arrays import TreeArrays
from purecart.tree.forest import concatenate_summaries, merge_trees
from purecart.tree.summary import SummaryArrays
from purecart.tree.tree import create_trusted_tree

#: The limit on the summed `_estimate_size` of the trials that are joined.
MAX_JOINED_SIZE = 2**18


class JoinedTrials(NamedTuple):
    """Several trials as one, whose tree has theirs as the children of its root.

    That root has the weight 1 and a placeholder question. No row passes through it.

    Attributes:
        trial: That tree, and the held-out rows of all the trials.
        start_nodes: For each of those rows, the root of its own tree.
        root_weights: For each node, the weight of the root of its own tree.
    """

    trial: Trial
    start_nodes: Ints
    root_weights: Floats


def join_small_trials(trials: Iterable[Trial]) -> Iterator[Trial | JoinedTrials]:
    """Lazily return `trials` in order, with each run of small ones joined."""
    return map(_join_trials, group_by_size(trials, _estimate_size, MAX_JOINED_SIZE, _can_join))


def _can_join(first: Trial, second: Trial) -> bool:
    has_equal_metadata = first.tree._metadata == second.tree._metadata
    return has_equal_metadata and _is_joinable(first) and _is_joinable(second)


def _is_joinable(trial: Trial) -> bool:
    """Return whether each node's prediction and risk follow from its own summary arrays."""
    tree = trial.tree
    has_costs = tree.class_weights is not None or tree.loss is not None
    has_models = not tree._build_state.is_from_arrays or bool(tree.leaf_outputs)
    return not (has_costs or has_models) and is_stackable(trial.held_out)


def _estimate_size(trial: Trial) -> int:
    """Return about how many numbers joining `trial` copies."""
    held_out = trial.held_out
    return trial.tree._arrays.estimate_size() + len(held_out) * len(held_out.schema.columns)


def _join_trials(trials: list[Trial]) -> Trial | JoinedTrials:
    if len(trials) == 1:
        return trials[0]
    trees, held_out, fractions = zip(*trials, strict=True)
    arrays, roots = merge_trees([tree._arrays for tree in trees])
    tree = create_trusted_tree(_add_root(arrays), *trees[0]._metadata)
    return JoinedTrials(
        Trial(tree, stack_datasets(held_out).table, np.concatenate(fractions)),
        np.arange(1, 1 + len(trees)).repeat(list(map(len, held_out))),
        np.append(1.0, arrays.summaries.weight[roots]),
    )


def _add_root(forest: TreeArrays) -> TreeArrays:
    question_offsets, questions, child_offsets, fractions = forest.routes
    placeholder = QuestionArrays(np.zeros(1, QUESTION_DTYPE), *NO_QUESTIONS[1:])
    routes = RoutingTable(
        np.append(0, question_offsets + 1),
        concatenate_questions([placeholder, questions]),
        np.append(1, child_offsets + 1),
        np.append(1.0, fractions),
    )
    root = SummaryArrays(np.eye(1, forest.summaries.values.shape[1]), np.ones(1), np.zeros(1))
    return TreeArrays(routes, concatenate_summaries([root, forest.summaries]))
