"""The validation error of several prunings of one tree, which need not be nested."""

from purecart.arrays import Floats, Ints
from purecart.kernels.jit import kernel
from purecart.kernels.predict import LeafFractions
from purecart.kernels.pruning.path_errors import BASELINE, VARIANCE_WEIGHT, WEIGHT
from purecart.kernels.pruning.validation_error import (
    ErrorEvaluator,
    accumulate_prediction,
    compute_row_error,
)


@kernel
def accumulate_pruning_errors(
    evaluator: ErrorEvaluator,
    representatives: Ints,
    samples: LeafFractions,
    prediction: Floats,
    error_scale: float,
    row_terms: Floats,
    sums: Floats,
) -> None:
    """Add the three sums of `accumulate_path_errors` to `sums[pruning]`, for each pruning.

    In it, the node `representatives[pruning, leaf]` predicts in place of `leaf`. A row's samples
    are adjacent. `prediction` is a scratch row.
    """
    rows, leaves, fractions = samples
    stop = 0
    while stop < len(rows):
        start, row, error = stop, rows[stop], 0.0
        while stop < len(rows) and rows[stop] == row:
            stop += 1
        for pruning in range(len(representatives)):
            # Consecutive prunings differ in few leaves, so most rows keep their error.
            is_changed = pruning == 0
            for sample in range(start, stop):
                leaf = leaves[sample]
                if pruning and representatives[pruning, leaf] != representatives[pruning - 1, leaf]:
                    is_changed = True
            if is_changed:
                for k in range(prediction.shape[1]):
                    prediction[0, k] = 0.0
                for sample in range(start, stop):
                    node = representatives[pruning, leaves[sample]]
                    accumulate_prediction(evaluator, prediction, 0, row, node, fractions[sample])
                error = compute_row_error(evaluator, prediction, 0, row) / error_scale
            difference = error - row_terms[row, BASELINE]
            sums[pruning, 0] += row_terms[row, WEIGHT] * error
            sums[pruning, 1] += row_terms[row, VARIANCE_WEIGHT] * difference
            sums[pruning, 2] += row_terms[row, VARIANCE_WEIGHT] * difference * difference
