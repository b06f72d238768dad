"""The error of one prediction on one validation row."""

import math
from typing import NamedTuple

from purecart.arrays import TOLERANCE, Floats, Ints, set_read_only
from purecart.kernels.intrinsics import maximum
from purecart.kernels.jit import jit_inline
from purecart.kernels.questions import QuestionArrays
from purecart.kernels.routing import evaluate_linear_model
from purecart.kernels.types import FeatureMatrix

LOSS, SQUARED, ABSOLUTE, POISSON, BRIER, LOG_LOSS = range(6)

#: The log loss raises smaller probabilities to this one, as scikit-learn's does.
MIN_PROBABILITY = 2.0**-52


class ErrorEvaluator(NamedTuple):
    """The node outputs and validation rows from which kernels compute errors.

    Attributes:
        kind: The error measure: LOSS, SQUARED, ABSOLUTE, POISSON, BRIER or LOG_LOSS.
        outputs: For each node, its predicted targets; for LOSS, the result of
            `compute_negative_expected_loss`; for BRIER and LOG_LOSS, its class probabilities.
        denominators: For each node, the divisor that its `outputs` still need; empty if none do.
        models: For each node, the index of its model in `equations`, or -1.
        equations: The linear models.
        features: The validation features.
        rows: For each validation row, its row in `features`.
        targets: Their targets, or their class indices in one column.
        weights: Their weights.
        class_weights: The factor by which the priors multiply each class's errors.
        loss: The loss matrix; empty if every misclassification costs 1.
    """

    kind: int
    outputs: Floats
    denominators: Floats
    models: Ints
    equations: QuestionArrays
    features: FeatureMatrix
    rows: Ints
    targets: Floats
    weights: Floats
    class_weights: Floats
    loss: Floats

    def with_outputs(self, outputs: Floats) -> ErrorEvaluator:
        """Return the evaluator with other `outputs`, which need no division."""
        return self._replace(outputs=set_read_only(outputs), denominators=self.denominators[:0])


@jit_inline
def accumulate_prediction(
    evaluator: ErrorEvaluator, predictions: Floats, slot: int, row: int, node: int, fraction: float
) -> None:
    """Add `fraction` times the output of `node` for `row` to `predictions[slot]`.

    In regression the target is subtracted first, so `predictions` holds residuals.
    """
    denominator = evaluator.denominators[node] if len(evaluator.denominators) else 1.0
    for k in range(predictions.shape[1]):
        output = evaluator.outputs[node, k] / denominator
        if SQUARED <= evaluator.kind <= POISSON:
            model = evaluator.models[node]
            if model >= 0:
                output = evaluate_linear_model(
                    evaluator.equations, model, evaluator.features, evaluator.rows[row], output
                )
            output -= evaluator.targets[row, k]
        predictions[slot, k] += fraction * output


@jit_inline
def compute_row_error(evaluator: ErrorEvaluator, predictions: Floats, slot: int, row: int) -> float:
    """Return the unweighted error of `predictions[slot]`, whose fractions must sum to 1."""
    output_count = predictions.shape[1]
    if evaluator.kind == LOSS:
        best_score, predicted, actual = -math.inf, 0, int(evaluator.targets[row, 0])
        for k in range(output_count):
            best_score = maximum(best_score, predictions[slot, k])
        while predictions[slot, predicted] < best_score - TOLERANCE:
            predicted += 1
        loss = (
            evaluator.loss[actual, predicted]
            if len(evaluator.loss)
            else 1.0 * (predicted != actual)
        )
        return loss * evaluator.class_weights[actual]  # type: ignore[no-any-return]
    if evaluator.kind == LOG_LOSS:
        actual = int(evaluator.targets[row, 0])
        log_loss = -math.log(maximum(predictions[slot, actual], MIN_PROBABILITY))
        return log_loss * evaluator.class_weights[actual]  # type: ignore[no-any-return]
    total = 0.0
    if evaluator.kind == BRIER:
        actual = int(evaluator.targets[row, 0])
        for k in range(output_count):
            total += (predictions[slot, k] - (k == actual)) ** 2
        return total * evaluator.class_weights[actual]  # type: ignore[no-any-return]
    for k in range(output_count):
        residual, target = predictions[slot, k], evaluator.targets[row, k]
        if evaluator.kind == SQUARED:
            total += residual * residual
        elif evaluator.kind == ABSOLUTE:
            total += abs(residual)
        elif target > 0:
            # A fold without events predicts a rate of 0, whose deviance must stay finite.
            total += 2 * (residual - target * math.log1p(maximum(residual / target, TOLERANCE - 1)))
        else:
            total += 2 * abs(residual)
    return total / output_count  # type: ignore[no-any-return]
