"""The forms in which formulas define a criterion, and their evaluation in plain Python."""

from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from purecart.arrays import Floats
from purecart.kernels.callbacks import Formula
from purecart.kernels.score_callbacks import (
    make_class_sum_scorer,
    make_impurity_scorer,
    make_table_scorer,
)


class CriterionKind(Enum):
    """The meaning of a criterion's `formulas`."""

    #: `(impurity,)`, a function of class proportions.
    IMPURITY = auto()
    #: `(term, mass)`, an impurity that is a sum over classes.
    CLASS_TERMS = auto()
    #: `(score,)`, a function of the contingency table, with no impurity.
    TABLE_SCORE = auto()
    #: Formulas that only the criterion's own scorer interprets, as in `absolute_error`.
    OTHER = auto()


_KIND_BY_SCORER: dict[Formula, CriterionKind] = {
    make_impurity_scorer: CriterionKind.IMPURITY,
    make_class_sum_scorer: CriterionKind.CLASS_TERMS,
    make_table_scorer: CriterionKind.TABLE_SCORE,
}


def get_kind(scorer: Formula) -> CriterionKind:
    """Return the kind of formulas that `scorer` takes."""
    return _KIND_BY_SCORER.get(scorer, CriterionKind.OTHER)


def reproduce_exception(
    kind: CriterionKind, formulas: Sequence[Formula], table: Floats
) -> Exception | None:
    """Run `formulas` on `table` in Python, and return the exception that they raise, if any.

    Compiled code cannot propagate an exception or its traceback through the search.
    """
    try:
        with np.errstate(all="ignore"):
            _evaluate_formulas(kind, formulas, table)
    except Exception as error:
        return error
    return None


def _evaluate_formulas(kind: CriterionKind, formulas: Sequence[Formula], table: Floats) -> None:
    node_counts = [table.sum(0), *table]
    match kind, formulas:
        case CriterionKind.TABLE_SCORE, [score]:
            score(table.copy())
        case CriterionKind.IMPURITY, [impurity]:
            for counts in node_counts:
                if counts.sum() > 0:
                    impurity(counts / counts.sum())
        case CriterionKind.CLASS_TERMS, [term, mass]:
            for counts in node_counts:
                mass(counts.sum(), np.float64(sum(map(term, counts))))
