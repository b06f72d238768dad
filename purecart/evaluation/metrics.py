"""The metrics of held-out predictions, which `sklearn.metrics` computes."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn import metrics

from purecart.arrays import TOLERANCE, Array, Floats
from purecart.data import Dataset
from purecart.growth import Strategy
from purecart.leaf_models.lookup import resolve_leaf_model
from purecart.pruning.leaf_model_losses import sum_node_losses
from purecart.tree.leaf_assignment import find_terminal_nodes
from purecart.tree.predict import predict_outputs
from purecart.tree.tree import Tree


class Predictions(NamedTuple):
    """Held-out rows, and what was predicted for them.

    Attributes:
        targets: Their class indices or targets.
        weights: Their held-out weights.
        outputs: A row of class probabilities or values for each.
        labels: Their predicted class indices; empty without classes.
        leaf_losses: Under a `LeafModel`, the total loss of each fold; otherwise empty.
    """

    targets: Array
    weights: Floats
    outputs: Floats
    labels: Array
    leaf_losses: Floats


type MetricFunction = Callable[[Predictions], float]


def predict_held_out(strategy: Strategy, tree: Tree, rows: Dataset) -> Predictions:
    """Return the predictions for `rows` of a tree that `strategy` has fitted without them."""
    outputs = predict_outputs(tree, rows.stored, find_terminal_nodes(tree, rows.stored, 1), 1)
    labels = tree._predictions.select_labels(outputs) if tree.classes else np.empty(0)
    leaf_losses = np.empty(0)
    if (model := resolve_leaf_model(tree, strategy)) is not None:
        node_losses = sum_node_losses(model, tree, rows, np.ones(len(rows)))[0]
        leaf_losses = node_losses[tree._predictions.is_leaf].sum(keepdims=True)
    return Predictions(rows.y, rows.weights, outputs, labels, leaf_losses)


def select_metrics(tree: Tree) -> Mapping[str, MetricFunction]:
    """Return the metrics that apply to trees like `tree`, by name. The default one is first."""
    if tree.leaf_outputs:
        return {"loss": _compute_leaf_loss}
    if not tree.classes:
        deviance = {"poisson_deviance": _compute_deviance} if tree.criterion == "poisson" else {}
        return {
            "mse": partial(_score_values, metrics.mean_squared_error),
            "rmse": partial(_score_values, metrics.root_mean_squared_error),
            "mae": partial(_score_values, metrics.mean_absolute_error),
            "r2": _compute_r2,
            **deviance,
        }
    if len(tree.classes) == 1:
        return {"accuracy": _compute_accuracy}
    return {
        "accuracy": _compute_accuracy,
        "balanced_accuracy": _compute_balanced_accuracy,
        "roc_auc": _compute_roc_auc,
        "brier": partial(
            _score_probabilities, partial(metrics.brier_score_loss, scale_by_half=False)
        ),
        "log_loss": partial(_score_probabilities, metrics.log_loss),
        **({} if tree.loss is None else {"cost": partial(_compute_cost, tree.loss)}),
    }


def compute_confusion_matrix(rows: Predictions) -> Floats:
    """Return the weight of the rows of each true class (row) and predicted class (column)."""
    if (class_count := rows.outputs.shape[1]) == 1:
        return rows.weights.sum(keepdims=True)[None]
    matrix: Floats = metrics.confusion_matrix(
        rows.targets, rows.labels, labels=np.arange(class_count), sample_weight=rows.weights
    )
    return matrix


def _compute_accuracy(rows: Predictions) -> float:
    return float(metrics.accuracy_score(rows.targets, rows.labels, sample_weight=rows.weights))


def _compute_balanced_accuracy(rows: Predictions) -> float:
    """Return the mean recall of the classes that occur, without warning about the others."""
    options = {"labels": np.unique(rows.targets), "average": "macro", "sample_weight": rows.weights}
    return float(metrics.recall_score(rows.targets, rows.labels, **options))


def _compute_roc_auc(rows: Predictions) -> float:
    """Return the mean area under the ROC curve of each class that occurs against the others."""
    classes = np.unique(rows.targets)
    if len(classes) < 2:
        return math.nan
    areas = [
        metrics.roc_auc_score(rows.targets == k, rows.outputs[:, k], sample_weight=rows.weights)
        for k in (classes[1:] if rows.outputs.shape[1] == 2 else classes)
    ]
    return float(np.mean(areas))


def _compute_cost(loss: tuple[tuple[float, ...], ...], rows: Predictions) -> float:
    return float(np.average(loss, weights=compute_confusion_matrix(rows)))


def _score_probabilities(score: Callable[..., float], rows: Predictions) -> float:
    # A divided row's probability can exceed 1 by rounding error, which scikit-learn rejects.
    probabilities, labels = np.minimum(rows.outputs, 1), np.arange(rows.outputs.shape[1])
    return float(score(rows.targets, probabilities, sample_weight=rows.weights, labels=labels))


def _score_values(score: Callable[..., float], rows: Predictions) -> float:
    return float(score(rows.targets, rows.outputs, sample_weight=rows.weights))


def _compute_r2(rows: Predictions) -> float:
    return _score_values(metrics.r2_score, rows) if len(rows.targets) > 1 else math.nan


def _compute_deviance(rows: Predictions) -> float:
    """Return the Poisson deviance. As in pruning, a predicted rate of 0 keeps it finite."""
    targets = rows.targets.reshape(rows.outputs.shape)
    rates = np.maximum(rows.outputs, np.maximum(TOLERANCE * targets, np.finfo(float).tiny))
    weights = rows.weights.repeat(rows.outputs.shape[1])
    return float(
        metrics.mean_poisson_deviance(targets.ravel(), rates.ravel(), sample_weight=weights)
    )


def _compute_leaf_loss(rows: Predictions) -> float:
    return float(rows.leaf_losses.sum() / rows.weights.sum())
