"""Outer cross-validation, comparison and stability of strategies. They need the extra `sklearn`."""

# ruff: noqa: E402

from purecart.errors import require_extra

require_extra("sklearn", "sklearn")

from purecart.evaluation.comparison import Comparison, PairedTest, compare_strategies
from purecart.evaluation.outer_folds import Evaluation, evaluate
from purecart.evaluation.stability import Stability, measure_stability

__all__ = [
    "Comparison",
    "Evaluation",
    "PairedTest",
    "Stability",
    "compare_strategies",
    "evaluate",
    "measure_stability",
]
