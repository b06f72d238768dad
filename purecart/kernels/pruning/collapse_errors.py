"""The validation error of the rows below one split, with the split kept and collapsed."""

from typing import NamedTuple

from purecart.arrays import Floats, Ints, Mask
from purecart.kernels.jit import PlainTuple, kernel
from purecart.kernels.pruning.validation_error import (
    ErrorEvaluator,
    accumulate_prediction,
    compute_row_error,
)
from purecart.kernels.questions import QuestionArrays
from purecart.kernels.types import FeatureMatrix


class ValidationSamples(NamedTuple):
    """Fractions of validation rows, ordered so that those below each node are contiguous.

    Attributes:
        rows: Each sample's row.
        leaves: The node that is its leaf in the tree as pruned so far.
        fractions: Its fraction of the row.
        predictions: Each row's prediction from all its samples.
        trial_predictions: Each row's prediction if the split last evaluated were collapsed.
        is_visited: A scratch flag for each row; false between calls.
    """

    rows: Ints
    leaves: Ints
    fractions: Floats
    predictions: Floats
    trial_predictions: Floats
    is_visited: Mask


@kernel
def initialise_predictions(evaluator: ErrorEvaluator, samples: ValidationSamples) -> None:
    """Add the output of every sample's leaf to `samples.predictions`."""
    for i in range(len(samples.rows)):
        row, leaf, fraction = samples.rows[i], samples.leaves[i], samples.fractions[i]
        accumulate_prediction(evaluator, samples.predictions, row, row, leaf, fraction)


@kernel
def evaluate_collapse(
    plain_evaluator: PlainTuple, plain_samples: PlainTuple, node: int, start: int, stop: int
) -> tuple[float, float]:
    """Return the errors with `node` as a split and as a leaf, on the samples `start` to `stop`.

    A row's error is that of its complete prediction, which includes its samples outside `node`.
    """
    kind, outputs, denominators, models, equations, features = plain_evaluator[:6]
    evaluator = ErrorEvaluator(
        kind,
        outputs,
        denominators,
        models,
        QuestionArrays(*equations),
        FeatureMatrix(*features),
        *plain_evaluator[6:],
    )
    rows, leaves, fractions, predictions, trials, is_visited = plain_samples
    for i in range(start, stop):
        row = rows[i]
        if not is_visited[row]:
            is_visited[row] = True
            for k in range(predictions.shape[1]):
                trials[row, k] = predictions[row, k]
        accumulate_prediction(evaluator, trials, row, row, leaves[i], -fractions[i])
        accumulate_prediction(evaluator, trials, row, row, node, fractions[i])
    split_error = leaf_error = 0.0
    for i in range(start, stop):
        row = rows[i]
        if is_visited[row]:
            is_visited[row], weight = False, evaluator.weights[row]
            split_error += weight * compute_row_error(evaluator, predictions, row, row)
            leaf_error += weight * compute_row_error(evaluator, trials, row, row)
    return split_error, leaf_error


@kernel
def commit_collapse(plain_samples: PlainTuple, node: int, start: int, stop: int) -> None:
    """Adopt the trial predictions that `evaluate_collapse` has just computed for `node`."""
    rows, leaves, _, predictions, trials, _ = plain_samples
    for i in range(start, stop):
        leaves[i] = node
        for k in range(predictions.shape[1]):
            predictions[rows[i], k] = trials[rows[i], k]
