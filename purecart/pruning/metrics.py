"""How held-out errors are measured, and their means and standard errors."""

import math
from typing import Literal, NamedTuple, get_args

import numpy as np

from purecart.arrays import Floats, Ints
from purecart.data import Dataset
from purecart.errors import SettingError, check_choice
from purecart.kernels.pruning.path_errors import BASELINE
from purecart.kernels.pruning.validation_error import (
    BRIER,
    LOG_LOSS,
    MIN_PROBABILITY,
    ErrorEvaluator,
)
from purecart.leaf_models.leaf_model import LeafModel
from purecart.pruning.risk import compute_risks, get_class_weights
from purecart.pruning.validation_error import create_error_evaluator
from purecart.tree.tree import Tree

type Scoring = Literal["error", "brier", "log_loss"]


def check_scoring(scoring: object) -> None:
    """Raise SettingError unless `scoring` is a valid `Scoring`."""
    check_choice("scoring", scoring, get_args(Scoring.__value__))


class Metric(NamedTuple):
    """How held-out errors are measured.

    Attributes:
        scoring: The tree's own error, the Brier score or the log loss.
        class_weights: The factor by which the priors multiply each class's errors.
        error_scale: The divisor of all errors, which keeps their squares finite.
        leaf_model: Gives the error of each row, if the tree was grown with one.
    """

    scoring: Scoring
    class_weights: Floats
    error_scale: float
    leaf_model: LeafModel | None = None

    @classmethod
    def from_tree(cls, tree: Tree, scoring: Scoring, leaf_model: LeafModel | None = None) -> Metric:
        """Return the metric for `tree`, which was grown on all rows, and for its folds' trees."""
        if scoring != "error" and not tree.classes:
            raise SettingError(
                f"scoring={scoring!r} needs classes, but the tree predicts the number "
                f"{tree._output_schema.targets[0].name!r}; pass scoring='error'."
            )
        error_scale = abs(float(compute_risks(tree, "loss")[0])) or 1.0
        return cls(scoring, get_class_weights(tree), error_scale, leaf_model)


class Trial(NamedTuple):
    """A tree, and rows that it was not grown on.

    `observation_fractions[i]` is the fraction of all held-out weight that is in the independent
    observation to which row i belongs.
    """

    tree: Tree
    held_out: Dataset
    observation_fractions: Floats


def prepare_scoring(
    trial: Trial, metric: Metric, start_nodes: Ints | None = None
) -> tuple[ErrorEvaluator, Floats]:
    """Return the `evaluator` and `row_terms` with which kernels compute the error sums of `trial`.

    The sums are those of w e, w s d and w s d d. For each row, w is its weight, s its observation
    fraction and e its error. For a score of probabilities, d is e minus the root's error on that
    row; otherwise it is e. `start_nodes` gives each row another node as its root.
    """
    tree, data, fractions = trial
    evaluator = create_error_evaluator(tree, data)._replace(class_weights=metric.class_weights)
    row_terms = np.stack([data.weights, data.weights * fractions, np.zeros(len(data))], 1)
    if metric.scoring == "error":
        return evaluator, row_terms
    numerators, denominators = tree._predictions.numerators, tree._predictions.denominators
    roots = 0 if start_nodes is None else start_nodes
    root_count = np.max(roots) + 1
    outputs = numerators[:root_count] / denominators[:root_count, None]
    if metric.scoring == "brier":
        squares = np.square(outputs).sum(1)
        kind, root_errors = BRIER, squares[roots] - 2 * outputs[roots, data.y] + 1
    else:
        kind, root_errors = LOG_LOSS, -np.log(np.maximum(outputs[roots, data.y], MIN_PROBABILITY))
    row_terms[:, BASELINE] = root_errors * metric.class_weights[data.y] / metric.error_scale
    return evaluator._replace(kind=kind, outputs=numerators, denominators=denominators), row_terms


class HeldOutRows(NamedTuple):
    """The rows that a set of trials holds out.

    Attributes:
        data: All rows.
        weights: Each row's held-out weight, summed over the trials.
        observation_fractions: As in `Trial`. A row that is held out again is the same observation.
    """

    data: Dataset
    weights: Floats
    observation_fractions: Floats

    @classmethod
    def from_coverage(
        cls, data: Dataset, observation_weights: Floats, coverage: Floats | float = 1.0
    ) -> HeldOutRows:
        """Return the rows of `data`, of which row i is held out `coverage[i]` times."""
        weights = data.weights * coverage
        return cls(data, weights, observation_weights * coverage / math.fsum(weights.tolist()))

    def estimate_errors(self, sums: Floats, metric: Metric) -> tuple[Floats, Floats]:
        """Return the mean errors and their standard errors, from the error sums of all trials.

        For a score of probabilities, the last tree in `sums` must be the root alone.
        """
        weight = math.fsum(self.weights.tolist())
        means, linear, square = sums / weight
        centres = means if metric.scoring == "error" else means - means.flat[-1]
        constant = math.fsum((self.weights * self.observation_fractions).tolist()) / weight
        variances = np.maximum(square - 2 * centres * linear + centres * centres * constant, 0)
        scale = metric.error_scale
        if len(metric.class_weights):
            prior_weights = self.weights * metric.class_weights[self.data.y]
            scale *= weight / (math.fsum(prior_weights.tolist()) or weight)
        return means * scale, np.sqrt(variances) * scale
