"""The validation error of a tree while its splits are collapsed one at a time."""

import numpy as np
from attrs import frozen

from purecart.arrays import Ints, compute_offsets, set_read_only
from purecart.data import Dataset
from purecart.kernels.jit import PlainTuple, to_plain_tuple
from purecart.kernels.pruning.collapse_errors import (
    ValidationSamples,
    commit_collapse,
    evaluate_collapse,
    initialise_predictions,
)
from purecart.kernels.pruning.validation_error import ErrorEvaluator
from purecart.pruning.subtree_sums import sum_ancestors, sum_subtrees
from purecart.pruning.validation_error import create_error_evaluator, iter_leaf_assignments
from purecart.tree.arrays import TreeArrays
from purecart.tree.tree import Tree


@frozen(eq=False)
class CollapseEvaluator:
    """The predictions for the validation rows, which `commit_collapse` updates in place.

    A divided row's prediction combines leaves of several subtrees, so the error in one subtree
    depends on the collapses already committed in others.

    Attributes:
        evaluator: An `ErrorEvaluator`.
        samples: A `ValidationSamples`.
        starts: The start of each node's range of samples.
        stops: The end of that range.
    """

    evaluator: PlainTuple
    samples: PlainTuple
    starts: list[int]
    stops: list[int]

    @classmethod
    def from_tree(cls, tree: Tree, data: Dataset) -> CollapseEvaluator:
        """Route `data` through the unpruned `tree`."""
        batches = zip(*iter_leaf_assignments(tree, data), strict=True)
        rows, leaves, fractions = map(np.concatenate, batches)
        starts, stops = _compute_sample_ranges(tree._arrays, leaves)
        order = np.argsort(starts[leaves], kind="stable")
        evaluator, rows = _renumber_rows(create_error_evaluator(tree, data), rows[order])
        predictions, trials = np.zeros((2, len(data), evaluator.outputs.shape[1]))
        samples = ValidationSamples(
            rows, leaves[order], fractions[order], predictions, trials, np.zeros(len(data), bool)
        )
        initialise_predictions(evaluator, samples)
        fields = (
            to_plain_tuple(field) if isinstance(field, tuple) else field for field in evaluator
        )
        return cls(tuple(fields), to_plain_tuple(samples), starts.tolist(), stops.tolist())

    def evaluate_collapse(self, node: int) -> tuple[float, float]:
        """Return the error of the rows that reach `node`, with it as a split and as a leaf."""
        start, stop = self.starts[node], self.stops[node]
        if start == stop:
            return 0.0, 0.0
        return evaluate_collapse(self.evaluator, self.samples, node, start, stop)

    def commit_collapse(self, node: int) -> None:
        """Make `node`, which must be the split last evaluated, a leaf."""
        start, stop = self.starts[node], self.stops[node]
        if start < stop:
            commit_collapse(self.samples, node, start, stop)


def _compute_sample_ranges(arrays: TreeArrays, leaves: Ints) -> tuple[Ints, Ints]:
    """Return each node's range of samples, once they are sorted by their `leaves` in preorder."""
    sizes = sum_subtrees(arrays, np.bincount(leaves, minlength=len(arrays.parents))).astype(int)
    offsets, first_siblings = compute_offsets(sizes), arrays.routes.child_offsets[arrays.parents]
    offsets_in_parent = np.maximum(offsets[:-1] - offsets[first_siblings], 0)
    starts = sum_ancestors(arrays, offsets_in_parent).astype(int)
    return starts, starts + sizes


def _renumber_rows(evaluator: ErrorEvaluator, rows: Ints) -> tuple[ErrorEvaluator, Ints]:
    """Renumber the rows in sample order, so that those below one node are adjacent in memory."""
    sample_indices, new_indices = np.arange(len(rows)), np.empty(len(evaluator.rows), np.int64)
    new_indices[rows] = sample_indices
    distinct_rows = rows[new_indices[rows] == sample_indices]
    new_indices[distinct_rows] = np.arange(len(distinct_rows))
    reordered = evaluator._replace(
        rows=distinct_rows,
        targets=evaluator.targets[distinct_rows],
        weights=set_read_only(evaluator.weights[distinct_rows]),
    )
    return reordered, new_indices[rows]
