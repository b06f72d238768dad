"""The held-out error of every member of a cost-complexity path, in one pass over the rows."""

import numpy as np

from purecart.arrays import TOLERANCE, Floats
from purecart.kernels.pruning.path_errors import accumulate_path_errors
from purecart.kernels.pruning.skew_heap import SkewHeaps
from purecart.pruning.cost_complexity import compute_node_alphas, compute_subtree_alphas
from purecart.pruning.joined_trials import JoinedTrials
from purecart.pruning.leaf_model_losses import sum_node_losses, sum_path_losses
from purecart.pruning.metrics import Metric, Trial, prepare_scoring
from purecart.pruning.risk import Risk
from purecart.pruning.validation_error import iter_leaf_assignments


def compute_path_error_sums(
    trial: Trial | JoinedTrials, risk: Risk, alphas: Floats, metric: Metric
) -> Floats:
    """Return the sums of `prepare_scoring` for the tree pruned at the ascending `alphas`."""
    if isinstance(trial, JoinedTrials):
        trial, start_nodes, root_weights = trial
        node_alphas = compute_subtree_alphas(trial.tree, risk, root_weights)
    else:
        start_nodes, node_alphas = None, compute_node_alphas(trial.tree, risk)
    tree, data, parents = trial.tree, trial.held_out, trial.tree._arrays.parents
    collapse_indices = np.searchsorted(alphas * (1 + TOLERANCE), node_alphas)
    if start_nodes is not None:
        collapse_indices[0] = len(alphas)  # Even an infinite alpha keeps the added root's split.
    if (model := metric.leaf_model) is not None:
        node_sums = sum_node_losses(model, *trial, metric.error_scale)
        return sum_path_losses(tree, node_sums, collapse_indices, len(alphas))
    evaluator, row_terms = prepare_scoring(trial, metric, start_nodes)
    segment_tree = np.zeros((2 * len(alphas), 3))
    prediction = np.empty((1, evaluator.outputs.shape[1]))
    for samples in iter_leaf_assignments(tree, data, start_nodes):
        heaps = SkewHeaps.allocate(len(samples.rows))
        accumulate_path_errors(
            evaluator,
            parents,
            collapse_indices,
            *samples,
            heaps,
            prediction,
            metric.error_scale,
            row_terms,
            segment_tree,
        )
    # Add each segment to its two halves; the second half of the array then has one row per alpha.
    for depth in range(1, len(segment_tree).bit_length()):
        segments = segment_tree[2**depth : 2 ** (depth + 1)]
        segments += segment_tree[2 ** (depth - 1) : 2**depth].repeat(2, 0)[: len(segments)]
    return segment_tree[len(alphas) :].T
