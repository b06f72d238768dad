"""The loops that apply a criterion's formulas, which the search calls by address.

The search is compiled once for all criteria; a new criterion compiles only these short loops.

A *scorer* takes `count` tables of `branch_count` rows and `width` statistics, all with the same
column totals, and writes the score of each. For tables of one branch, it writes their impurities.

A *sweep* takes a node's items in sorted order, and writes the score of the split before each item
that starts a new value. It is optional, and avoids reading a wide table for every split.

Both pass the criterion's `parameters` to each formula, and return 1, or 0 if one raised.
"""

from purecart.arrays import SMALLEST_FLOAT
from purecart.kernels.callbacks import Formula, Parameters
from purecart.kernels.intrinsics import (
    PREFETCH_DISTANCE,
    Pointer,
    get_pointer,
    maximum,
    minimum,
    prefetch,
    view_array,
)
from purecart.kernels.types import INDEX_SHIFT, NEW_VALUE_FLAG


def make_impurity_scorer(impurity: Formula) -> Formula:
    """Return a scorer of the decrease in `impurity(probabilities)`."""

    def score(
        tables: Pointer,
        count: int,
        branch_count: int,
        width: int,
        output: Pointer,
        scratch: Pointer,
        parameters: Parameters = (),
    ) -> int:
        probabilities, parent, total = view_array(scratch, (width,)), 0.0, 0.0
        if branch_count > 1:
            for k in range(width):
                scratch[k] = 0.0
                for branch in range(branch_count):
                    scratch[k] += tables[branch * width + k]
                total += scratch[k]
        if total > 0:
            for k in range(width):
                scratch[k] /= total
            parent = total * impurity(probabilities, *parameters)
        if branch_count == 2 and width == 2:
            # A constant shape for the common case lets the formula's loops unroll.
            for i in range(count):
                decrease = parent
                for first in range(4 * i, 4 * i + 4, 2):
                    branch_weight = tables[first] + tables[first + 1]
                    if branch_weight > 0:
                        scratch[0], scratch[1] = (
                            tables[first] / branch_weight,
                            tables[first + 1] / branch_weight,
                        )
                        decrease -= branch_weight * impurity(view_array(scratch, (2,)), *parameters)
                output[i] = decrease / total
            return 1
        for i in range(count):
            weighted_impurity = 0.0
            for branch in range(branch_count):
                row, weight = get_pointer(tables, (i * branch_count + branch) * width), 0.0
                for k in range(width):
                    weight += row[k]
                if weight > 0:
                    for k in range(width):
                        scratch[k] = row[k] / weight
                    weighted_impurity += (weight if branch_count > 1 else 1.0) * impurity(
                        probabilities, *parameters
                    )
            output[i] = (
                (parent - weighted_impurity) / total if branch_count > 1 else weighted_impurity
            )
        return 1

    return score


def make_class_sum_scorer(term: Formula, weighted_impurity: Formula) -> Formula:
    """Return a scorer of the decrease in `weighted_impurity(weight, sum of term(count))`."""

    def score(
        tables: Pointer,
        count: int,
        branch_count: int,
        width: int,
        output: Pointer,
        scratch: Pointer,
        parameters: Parameters = (),
    ) -> int:
        total, terms = 0.0, 0.0
        for k in range(width):
            class_total = 0.0
            for branch in range(branch_count):
                class_total += tables[branch * width + k]
            total, terms = total + class_total, terms + term(class_total, *parameters)
        parent, scale = weighted_impurity(total, terms, *parameters), 1 / total
        if branch_count == 2 and width == 2:
            for i in range(count):
                a, b, c, d = tables[4 * i], tables[4 * i + 1], tables[4 * i + 2], tables[4 * i + 3]
                left, right = (
                    weighted_impurity(
                        a + b, term(a, *parameters) + term(b, *parameters), *parameters
                    ),
                    weighted_impurity(
                        c + d, term(c, *parameters) + term(d, *parameters), *parameters
                    ),
                )
                output[i] = (parent - (left + right)) * scale
            return 1
        for i in range(count):
            children, weight = 0.0, 0.0
            for branch in range(branch_count):
                row, weight, terms = (
                    get_pointer(tables, (i * branch_count + branch) * width),
                    0.0,
                    0.0,
                )
                for k in range(width):
                    weight, terms = weight + row[k], terms + term(row[k], *parameters)
                children += weighted_impurity(weight, terms, *parameters)
            output[i] = (
                (parent - children) * scale
                if branch_count > 1
                else children / maximum(weight, SMALLEST_FLOAT)
            )
        return 1

    return score


def make_class_sum_sweep(term: Formula, weighted_impurity: Formula) -> Formula:
    """Return the sweep for `make_class_sum_scorer`, which updates one class per item."""

    def sweep(
        packed_indices: Pointer,
        count: int,
        slots: Pointer,
        contributions: Pointer,
        total: Pointer,
        width: int,
        output: Pointer,
        scratch: Pointer,
        parameters: Parameters = (),
    ) -> int:
        left, left_term = scratch, get_pointer(scratch, width)
        right_term = get_pointer(scratch, 2 * width)
        weight = left_weight = left_terms = right_terms = 0.0
        for k in range(width):
            left[k], left_term[k], right_term[k] = 0.0, 0.0, term(total[k], *parameters)
            weight, right_terms = weight + total[k], right_terms + right_term[k]
        parent, scale, refresh_weight = (
            weighted_impurity(weight, right_terms, *parameters),
            1 / weight,
            weight / 16,
        )
        for index in range(count):
            if packed_indices[index] & NEW_VALUE_FLAG:
                if weight - left_weight < refresh_weight:
                    # A decreasing sum keeps its earlier rounding errors, so recompute it.
                    right_terms, refresh_weight = 0.0, (weight - left_weight) / 16
                    for k in range(width):
                        right_terms += right_term[k]
                children = weighted_impurity(
                    left_weight, left_terms, *parameters
                ) + weighted_impurity(weight - left_weight, right_terms, *parameters)
                output[index] = (parent - children) * scale
            item = packed_indices[index] >> INDEX_SHIFT
            later_item = (
                packed_indices[minimum(index + 3 * PREFETCH_DISTANCE, count - 1)] >> INDEX_SHIFT
            )
            prefetch(get_pointer(slots, later_item))
            prefetch(get_pointer(contributions, later_item))
            k = slots[item]
            left[k] += contributions[item]
            new_left_term, new_right_term = (
                term(left[k], *parameters),
                term(total[k] - left[k], *parameters),
            )
            left_weight += contributions[item]
            left_terms += new_left_term - left_term[k]
            right_terms += new_right_term - right_term[k]
            left_term[k], right_term[k] = new_left_term, new_right_term
        return 1

    return sweep


def make_table_scorer(formula: Formula) -> Formula:
    """Return a scorer that calls `formula(table)`."""

    def score(
        tables: Pointer,
        count: int,
        branch_count: int,
        width: int,
        output: Pointer,
        scratch: Pointer,
        parameters: Parameters = (),
    ) -> int:
        if branch_count == 2 and width == 2:
            # A constant shape for the common case lets the formula's loops unroll.
            for i in range(count):
                output[i] = formula(view_array(get_pointer(tables, 4 * i), (2, 2)), *parameters)
        else:
            for i in range(count):
                output[i] = formula(
                    view_array(
                        get_pointer(tables, i * branch_count * width), (branch_count, width)
                    ),
                    *parameters,
                )
        return 1

    return score
