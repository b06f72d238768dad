"""The validation error of every member of a cost-complexity path."""

from purecart.arrays import Floats, Ints
from purecart.kernels.jit import jit_helper, kernel
from purecart.kernels.pruning.skew_heap import EMPTY_HEAP, SkewHeaps, pop_heap, push_heap
from purecart.kernels.pruning.validation_error import (
    ErrorEvaluator,
    accumulate_prediction,
    compute_row_error,
)

#: The columns of `row_terms`: a row's weight, that times its observation fraction, and the
#: baseline error that is subtracted in the variance terms.
WEIGHT, VARIANCE_WEIGHT, BASELINE = range(3)


@jit_helper
def _add_to_range(
    segment_tree: Floats, start: int, stop: int, row_terms: Floats, row: int, error: float
) -> None:
    """Add the three sums for one row's `error` to the alpha indices `start` to `stop`.

    Segment i covers segments 2 i and 2 i + 1. A cumulative sum of differences would be faster, but
    one huge error would destroy the precision of all later sums.
    """
    start, stop = start + len(segment_tree) // 2, stop + len(segment_tree) // 2
    weight, variance_weight = row_terms[row, WEIGHT], row_terms[row, VARIANCE_WEIGHT]
    difference = error - row_terms[row, BASELINE]
    while start < stop and (error > 0 or difference != 0):
        for segment, is_odd in (start, start & 1), (stop - 1, stop & 1):
            segment_tree[segment, 0] += is_odd * weight * error
            segment_tree[segment, 1] += is_odd * variance_weight * difference
            segment_tree[segment, 2] += is_odd * variance_weight * difference * difference
        start, stop = (start + 1) >> 1, stop >> 1


@kernel
def accumulate_path_errors(
    evaluator: ErrorEvaluator,
    parents: Ints,
    collapse_indices: Ints,
    rows: Ints,
    nodes: Ints,
    fractions: Floats,
    heaps: SkewHeaps,
    prediction: Floats,
    error_scale: float,
    row_terms: Floats,
    segment_tree: Floats,
) -> None:
    """Add each row's error at each alpha, divided by `error_scale`, to `segment_tree`.

    Sample i is `fractions[i]` of `rows[i]` at the leaf `nodes[i]`; a row's samples are adjacent.
    `collapse_indices[node]` is the first alpha index at which `node` is not a split. As alpha
    rises, samples move towards the root, in heap order. `prediction` is a scratch row.
    """
    sample, alpha_count = 0, len(segment_tree) // 2
    while sample < len(rows):
        row, heap, first_sample = rows[sample], EMPTY_HEAP, sample
        for k in range(prediction.shape[1]):
            prediction[0, k] = 0.0
        while sample < len(rows) and rows[sample] == row:
            accumulate_prediction(evaluator, prediction, 0, row, nodes[sample], fractions[sample])
            heap = push_heap(heaps, heap, sample, -1.0 * collapse_indices[parents[nodes[sample]]])
            sample += 1
        alpha_index, range_start, range_error = 0, 0, 0.0
        while alpha_index < alpha_count:
            while heap != EMPTY_HEAP and heaps.keys[heap] == -alpha_index:
                moved, heap = heap, pop_heap(heaps, heap)
                ancestor, fraction = nodes[moved], fractions[moved]
                while ancestor and collapse_indices[parents[ancestor]] == alpha_index:
                    ancestor = parents[ancestor]
                accumulate_prediction(evaluator, prediction, 0, row, nodes[moved], -fraction)
                accumulate_prediction(evaluator, prediction, 0, row, ancestor, fraction)
                nodes[moved] = ancestor
                if ancestor:
                    heap = push_heap(heaps, heap, moved, -1.0 * collapse_indices[parents[ancestor]])
            if len(evaluator.equations.records):
                # A linear model's output can be so large that subtracting it cancels the others.
                for k in range(prediction.shape[1]):
                    prediction[0, k] = 0.0
                for i in range(first_sample, sample):
                    accumulate_prediction(evaluator, prediction, 0, row, nodes[i], fractions[i])
            error = compute_row_error(evaluator, prediction, 0, row) / error_scale
            if error != range_error:
                _add_to_range(segment_tree, range_start, alpha_index, row_terms, row, range_error)
                range_start, range_error = alpha_index, error
            alpha_index = alpha_count if heap == EMPTY_HEAP else int(-heaps.keys[heap])
        _add_to_range(segment_tree, range_start, alpha_count, row_terms, row, range_error)
