"""The held-out error of a tree at every combination of size and shrinkage."""

from collections.abc import Sequence

import numpy as np

from purecart.arrays import TOLERANCE, Floats, Ints
from purecart.kernels.pruning.pruning_errors import accumulate_pruning_errors
from purecart.leaf_models.leaf_model import LeafModel
from purecart.pruning.leaf_model_losses import sum_node_losses
from purecart.pruning.metrics import Metric, Trial, prepare_scoring
from purecart.pruning.shrinkage import compute_shrunk_outputs, shrink_leaves
from purecart.pruning.size_limit import find_best_prunings
from purecart.pruning.validation_error import iter_leaf_assignments
from purecart.tree.node_predictions import compute_negative_expected_loss


def compute_grid_error_sums(
    trial: Trial, leaf_limits: Sequence[int] | None, strengths: Sequence[float], metric: Metric
) -> Floats:
    """Return the sums of `prepare_scoring`, with the shape (3, leaf limits, strengths).

    Element `[:, i, j]` is for `shrink_leaves(prune_to_size(tree, leaf_limits[i]), strengths[j])`;
    None is one row for the unpruned tree. The rows are routed once and no tree is built, except
    under a `LeafModel`. Add the results of all trials and pass them to
    `HeldOutRows.estimate_errors`, whose standard errors for a score of probabilities need the last
    limit to be 1 or the last strength to be infinite.
    """
    tree = trial.tree
    representatives: Ints
    if leaf_limits is None:
        representatives = np.arange(len(tree._predictions.outputs))[None]
    else:
        representatives = find_best_prunings(tree, leaf_limits)
    if metric.leaf_model is not None:
        return _sum_leaf_model_losses(metric.leaf_model, trial, representatives, strengths, metric)
    evaluator, row_terms = prepare_scoring(trial, metric)
    loss = tree._predictions.loss if metric.scoring == "error" else None
    evaluators = [
        evaluator.with_outputs(compute_negative_expected_loss(outputs, loss))
        for outputs in compute_shrunk_outputs(tree, strengths)
    ]
    sums = np.zeros((len(strengths), len(representatives), 3))
    prediction = np.empty((1, evaluator.outputs.shape[1]))
    for samples in iter_leaf_assignments(tree, trial.held_out):
        for shrunk, strength_sums in zip(evaluators, sums, strict=True):
            accumulate_pruning_errors(
                shrunk,
                representatives,
                samples,
                prediction,
                metric.error_scale,
                row_terms,
                strength_sums,
            )
    return sums.T


def _sum_leaf_model_losses(
    model: LeafModel,
    trial: Trial,
    representatives: Ints,
    strengths: Sequence[float],
    metric: Metric,
) -> Floats:
    tree, held_out, fractions = trial
    leaves = [np.unique(row[tree._predictions.is_leaf]) for row in representatives]
    sums = np.empty((3, len(leaves), len(strengths)))
    for index, strength in enumerate(strengths):
        shrunk = shrink_leaves(tree, strength)
        node_sums = sum_node_losses(model, shrunk, held_out, fractions, metric.error_scale)
        sums[:, :, index] = np.transpose([node_sums[:, nodes].sum(1) for nodes in leaves])
    return sums


def find_first_minimum(errors: Floats) -> int:
    """Return the index of the first error that is within 1e-10, relatively, of the least."""
    return int((errors <= errors.min() + TOLERANCE * abs(errors.min())).argmax())
